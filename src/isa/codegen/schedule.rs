//! List scheduling of each block: longest path first, blind to register pressure as gcc's is.

use super::code::{Block, Code, Inst};
use super::target::{Class, Target};
use std::collections::BinaryHeap;

/// After this many loads and stores, the next is ordered behind all of them. It is gcc's
/// `max-pending-list-length`, and it keeps the dependence graph linear in size.
const MOST_PENDING_ACCESSES: usize = 32;

const NONE: u32 = u32::MAX;

/// Schedules the blocks that have changed.
pub fn schedule(code: &mut Code, target: &Target) {
    if !target.level.schedules() {
        return;
    }
    let mut graph = Dependences::new(target, code.is_float.len());
    let mut list = List::new(target);
    for block in &mut code.blocks {
        if std::mem::take(&mut block.disturbed) && block.insts.len() > 1 {
            graph.build(&block.insts);
            list.run(&mut graph, &block.insts);
            reorder(block, &list.order, &graph);
        }
    }
}

fn reorder(block: &mut Block, order: &[(u32, bool)], graph: &Dependences) {
    for &(access, increment) in &graph.movable {
        if graph.nodes[increment as usize].place < graph.nodes[access as usize].place {
            block.insts[access as usize].immediate -= block.insts[increment as usize].immediate;
        }
    }
    let placed = |&(index, joins_cycle): &(u32, bool)| Inst {
        joins_cycle,
        ..block.insts[index as usize]
    };
    block.insts = order.iter().map(placed).collect();
}

#[derive(Clone, Copy, Default)]
struct Node {
    first_edge: u32,
    last_successor: u32,
    successors: u32,
    /// Predecessors that are not scheduled yet.
    waits_for: u32,
    /// The length of the longest path from here.
    priority: u32,
    earliest_cycle: u32,
    /// Its index in the new order.
    place: u32,
}

#[derive(Clone, Copy)]
struct Edge {
    to: u32,
    cycles: u32,
    next: u32,
}

/// The last write of a register in the block, and a list of the reads since.
#[derive(Clone, Copy)]
struct Usage {
    writer: u32,
    first_reader: u32,
}

const UNUSED: Usage = Usage {
    writer: NONE,
    first_reader: NONE,
};

struct Dependences<'a> {
    target: &'a Target,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    usage: Vec<Usage>,
    /// Each reader, and the next in its list.
    readers: Vec<(u32, u32)>,
    loads: Vec<u32>,
    stores: Vec<u32>,
    barrier: Option<u32>,
    /// Accesses that an increment of their base may overtake, at a change of displacement.
    movable: Vec<(u32, u32)>,
}

impl<'a> Dependences<'a> {
    fn new(target: &'a Target, registers: usize) -> Self {
        Self {
            target,
            nodes: Vec::new(),
            edges: Vec::new(),
            usage: vec![UNUSED; registers],
            readers: Vec::new(),
            loads: Vec::new(),
            stores: Vec::new(),
            barrier: None,
            movable: Vec::new(),
        }
    }

    fn build(&mut self, insts: &[Inst]) {
        self.clear(insts.len());
        for (index, inst) in (0..).zip(insts) {
            self.follow_sources(insts, index);
            if inst.is_load() || inst.is_store() {
                self.follow_accesses(insts, index);
            }
            if !inst.dest.is_fixed() {
                self.overwrite(insts, index);
            }
            if inst.class == Class::Branch {
                (0..index).for_each(|earlier| self.link(earlier, index, 0));
            }
        }
        for inst in insts {
            self.usage[inst.dest.index()] = UNUSED;
            inst.reads()
                .for_each(|source| self.usage[source.index()] = UNUSED);
        }
        self.rank(insts);
    }

    fn clear(&mut self, count: usize) {
        let node = Node {
            first_edge: NONE,
            last_successor: NONE,
            ..Node::default()
        };
        self.nodes.clear();
        self.nodes.resize(count, node);
        self.edges.clear();
        self.readers.clear();
        self.loads.clear();
        self.stores.clear();
        self.movable.clear();
        self.barrier = None;
    }

    fn link(&mut self, from: u32, to: u32, cycles: u32) {
        let node = &mut self.nodes[from as usize];
        if node.last_successor == to {
            let edge = &mut self.edges[node.first_edge as usize];
            edge.cycles = edge.cycles.max(cycles);
        } else if from != to {
            let next = std::mem::replace(&mut node.first_edge, self.edges.len() as u32);
            node.last_successor = to;
            node.successors += 1;
            self.edges.push(Edge { to, cycles, next });
            self.nodes[to as usize].waits_for += 1;
        }
    }

    fn follow_sources(&mut self, insts: &[Inst], index: u32) {
        let inst = &insts[index as usize];
        for source in inst.reads() {
            let usage = &mut self.usage[source.index()];
            self.readers.push((index, usage.first_reader));
            usage.first_reader = self.readers.len() as u32 - 1;
            let writer = usage.writer;
            if let Some(producer) = insts.get(writer as usize) {
                let is_address = inst.is_store() && source == inst.sources[0];
                let class = if is_address { Class::Load } else { inst.class };
                self.link(writer, index, self.target.latency(producer.class, class));
                if producer.increments() {
                    self.follow_overtaken(writer, index);
                }
            }
        }
    }

    /// What needs an increment still waits for the accesses that the increment may overtake.
    fn follow_overtaken(&mut self, increment: u32, index: u32) {
        let start = self
            .movable
            .partition_point(|&(_, later)| later < increment);
        for place in start
            ..self
                .movable
                .partition_point(|&(_, later)| later <= increment)
        {
            self.link(self.movable[place].0, index, 0);
        }
    }

    fn overwrite(&mut self, insts: &[Inst], index: u32) {
        let inst = &insts[index as usize];
        let usage = self.usage[inst.dest.index()];
        let increments = inst.increments();
        let mut next = usage.first_reader;
        while let Some(&(reader, rest)) = self.readers.get(next as usize) {
            let read = &insts[reader as usize];
            let only_as_base = (read.is_load() || read.is_store()) && read.sources[1] != inst.dest;
            if increments && only_as_base {
                self.movable.push((reader, index));
                self.nodes[reader as usize].successors += 1;
            } else {
                self.link(reader, index, 0);
            }
            next = rest;
        }
        if usage.writer != NONE {
            self.link(usage.writer, index, 1);
        }
        self.usage[inst.dest.index()] = Usage {
            writer: index,
            first_reader: if increments { usage.first_reader } else { NONE },
        };
    }

    fn follow_accesses(&mut self, insts: &[Inst], index: u32) {
        let inst = &insts[index as usize];
        let full = self.loads.len() + self.stores.len() >= MOST_PENDING_ACCESSES;
        let conflicts = |earlier: u32| {
            full || insts[earlier as usize]
                .footprint
                .may_overlap(&inst.footprint)
        };
        if let Some(barrier) = self.barrier {
            self.link(barrier, index, 0);
        }
        let (mut loads, mut stores) = (
            std::mem::take(&mut self.loads),
            std::mem::take(&mut self.stores),
        );
        for &store in stores.iter().filter(|&&store| conflicts(store)) {
            self.link(store, index, 1);
        }
        if inst.is_store() || full {
            for &load in loads.iter().filter(|&&load| conflicts(load)) {
                self.link(load, index, 0);
            }
        }
        if full {
            loads.clear();
            stores.clear();
            self.barrier = Some(index);
        } else if inst.is_store() {
            stores.push(index);
        } else {
            loads.push(index);
        }
        (self.loads, self.stores) = (loads, stores);
    }

    fn rank(&mut self, insts: &[Inst]) {
        for (index, inst) in insts.iter().enumerate().rev() {
            let mut next = self.nodes[index].first_edge;
            let mut priority = match next {
                NONE => self.target.latency(inst.class, inst.class),
                _ => 0,
            };
            while let Some(edge) = self.edges.get(next as usize) {
                let rest = self.nodes[edge.to as usize].priority;
                priority = priority.max(rest.saturating_add(edge.cycles));
                next = edge.next;
            }
            self.nodes[index].priority = priority;
        }
    }
}

/// An instruction that could issue. The greatest goes first: by priority, then by the number of
/// its successors, then in the old order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate(u64);

impl Candidate {
    const INDEX_BITS: u32 = 28;
    const INDEX_MASK: u64 = (1 << Self::INDEX_BITS) - 1;

    fn new(node: &Node, index: u32) -> Self {
        let rank = u64::from(node.priority) << 8 | u64::from(node.successors.min(255));
        Self(rank << Self::INDEX_BITS | u64::from(!index) & Self::INDEX_MASK)
    }

    fn index(self) -> u32 {
        (!self.0 & Self::INDEX_MASK) as u32
    }
}

struct List<'a> {
    target: &'a Target,
    ready: [BinaryHeap<Candidate>; Class::COUNT],
    /// The classes of which an instruction is ready.
    ready_classes: Vec<Class>,
    /// Instructions whose predecessors are scheduled, but not done.
    waiting: Vec<u32>,
    blocked_until: [u32; Class::COUNT],
    cycle: u32,
    /// Each instruction, and whether it joins the cycle of the one before.
    order: Vec<(u32, bool)>,
}

impl<'a> List<'a> {
    fn new(target: &'a Target) -> Self {
        Self {
            target,
            ready: Default::default(),
            ready_classes: Vec::new(),
            waiting: Vec::new(),
            blocked_until: [0; Class::COUNT],
            cycle: 0,
            order: Vec::new(),
        }
    }

    fn run(&mut self, graph: &mut Dependences, insts: &[Inst]) {
        self.order.clear();
        self.blocked_until = [0; Class::COUNT];
        self.cycle = 0;
        let free = |&index: &u32| graph.nodes[index as usize].waits_for == 0;
        self.waiting.extend((0..insts.len() as u32).filter(free));
        while self.order.len() < insts.len() {
            self.wake(graph, insts);
            self.fill_cycle(graph, insts);
            self.cycle += 1;
        }
    }

    fn wake(&mut self, graph: &Dependences, insts: &[Inst]) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|&index| !self.offer(graph, insts, index));
        self.waiting = waiting;
    }

    /// Makes the instruction ready, if its time has come.
    fn offer(&mut self, graph: &Dependences, insts: &[Inst], index: u32) -> bool {
        let node = &graph.nodes[index as usize];
        if node.earliest_cycle > self.cycle {
            return false;
        }
        let class = insts[index as usize].class;
        if self.ready[class as usize].is_empty() {
            self.ready_classes.push(class);
        }
        self.ready[class as usize].push(Candidate::new(node, index));
        true
    }

    fn fill_cycle(&mut self, graph: &mut Dependences, insts: &[Inst]) {
        let mut taken = 0;
        for issued in 0..self.target.width {
            let Some(mut class) = self.best(|class| self.join(class, taken).is_some()) else {
                return;
            };
            if issued == 0 && self.target.issues_aligned_pairs {
                class = self.better_opener(class).unwrap_or(class);
            }
            taken = self.join(class, taken).unwrap_or(taken);
            self.issue(graph, insts, class, issued > 0);
        }
    }

    fn join(&self, class: Class, taken: u64) -> Option<u64> {
        self.target.issue(class).join(taken)
    }

    /// The class of the best instruction among the classes that pass `test`.
    fn best(&self, test: impl Fn(Class) -> bool) -> Option<Class> {
        let classes = self.ready_classes.iter().copied();
        classes
            .filter(|&class| self.blocked_until[class as usize] <= self.cycle && test(class))
            .max_by_key(|&class| self.ready[class as usize].peek())
    }

    /// The runner-up, if `best` would issue alone but can follow that.
    fn better_opener(&self, best: Class) -> Option<Class> {
        let follows = |first, second| self.join(second, self.join(first, 0)?);
        let runner_up = self.best(|class| class != best)?;
        follows(runner_up, best)?;
        let own = self.ready[best as usize].as_slice();
        let own_runner_up = own.iter().skip(1).take(2).max();
        let is_second = own_runner_up < self.ready[runner_up as usize].peek();
        let has_partner = self.best(|class| follows(best, class).is_some()).is_some();
        (is_second && !has_partner).then_some(runner_up)
    }

    fn issue(&mut self, graph: &mut Dependences, insts: &[Inst], class: Class, joins: bool) {
        let ready = &mut self.ready[class as usize];
        let Some(index) = ready.pop().map(Candidate::index) else {
            return;
        };
        if ready.is_empty() {
            self.ready_classes.retain(|&other| other != class);
        }
        self.blocked_until[class as usize] = self.cycle + self.target.issue(class).blocks;
        graph.nodes[index as usize].place = self.order.len() as u32;
        self.order.push((index, joins));
        let mut next = graph.nodes[index as usize].first_edge;
        while let Some(&edge) = graph.edges.get(next as usize) {
            let node = &mut graph.nodes[edge.to as usize];
            node.earliest_cycle = node.earliest_cycle.max(self.cycle + edge.cycles);
            node.waits_for -= 1;
            if node.waits_for == 0 && !self.offer(graph, insts, edge.to) {
                self.waiting.push(edge.to);
            }
            next = edge.next;
        }
    }
}
