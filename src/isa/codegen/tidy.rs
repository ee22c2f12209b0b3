//! Removes dead instructions, needless copies and needless jumps.

use super::code::{Block, Code, Inst, Register, negated};
use super::dead::remove_dead;
use super::nested::merge_registers;
use crate::hardware::sim::Op;

pub fn tidy(code: &mut Code) {
    remove_dead(code);
    let mut coalescer = Coalescer::new(code);
    for block in &mut code.blocks {
        coalescer.run(block);
    }
    merge_registers(code);
    for index in 0..code.blocks.len() {
        shorten_jump(&mut code.blocks[index..]);
    }
}

/// Computes a value in the register that it would be copied to, where that is free by then.
struct Coalescer {
    /// For each register, the one block that names it, if there is just one and it is set once.
    is_temporary: Vec<bool>,
    reads: Vec<u32>,
    renamed: Vec<Register>,
    /// Positions count in twos across all blocks, to leave room for copies that move up.
    position: usize,
    last_read: Vec<usize>,
    last_write: Vec<usize>,
}

impl Coalescer {
    fn new(code: &Code) -> Self {
        let count = code.is_float.len();
        let mut is_temporary = vec![true; count];
        let mut reads = vec![0; count];
        let mut home = vec![usize::MAX; count];
        for (index, block) in code.blocks.iter().enumerate() {
            for inst in &block.insts {
                for source in inst.reads() {
                    is_temporary[source.index()] &= home[source.index()] == index;
                    reads[source.index()] += 1;
                }
                is_temporary[inst.dest.index()] &= home[inst.dest.index()] == usize::MAX;
                home[inst.dest.index()] = index;
            }
        }
        Self {
            is_temporary,
            reads,
            renamed: (0..count as u32).map(Register).collect(),
            position: 0,
            last_read: vec![0; count],
            last_write: vec![0; count],
        }
    }

    fn run(&mut self, block: &mut Block) {
        if !block.insts.iter().any(Inst::is_copy) {
            return;
        }
        let start = self.position + 2;
        let mut order = Vec::with_capacity(block.insts.len());
        for (index, inst) in block.insts.iter().enumerate() {
            self.position += 2;
            let mut position = self.position;
            if inst.is_copy() {
                let written = self.last_write[inst.sources[0].index()];
                let producer = written.checked_sub(start).map(|at| &block.insts[at / 2]);
                if producer.is_some_and(|producer| self.absorbs(producer, inst)) {
                    continue;
                }
                if producer.is_some_and(|producer| self.is_only_step(producer, inst)) {
                    self.renamed[inst.sources[0].index()] = inst.dest;
                    self.last_read[inst.dest.index()] = position;
                    self.last_write[inst.dest.index()] = position;
                    for (place, _) in order.iter_mut().filter(|(place, _)| *place == written) {
                        *place = position;
                    }
                    continue;
                }
                position = self.free_from(inst.dest).max(written) | 1;
            }
            for source in inst.reads() {
                self.last_read[source.index()] = self.last_read[source.index()].max(position);
            }
            self.last_write[inst.dest.index()] = position;
            order.push((position, index));
        }
        order.sort();
        let rename = |register: Register| self.renamed[register.index()];
        let placed = order.iter().map(|&(_, index)| &block.insts[index]);
        block.insts = placed
            .map(|inst| Inst {
                dest: rename(inst.dest),
                sources: inst.sources.map(rename),
                ..*inst
            })
            .collect();
    }

    fn free_from(&self, register: Register) -> usize {
        self.last_read[register.index()].max(self.last_write[register.index()])
    }

    /// Whether `producer` adds a constant to the destination of `copy` for nothing but that, and so can take its place.
    fn is_only_step(&self, producer: &Inst, copy: &Inst) -> bool {
        let (source, dest) = (copy.sources[0], copy.dest);
        producer.adds_constant()
            && (producer.dest, producer.sources[0]) == (source, dest)
            && self.is_temporary[source.index()]
            && self.reads[source.index()] == 1
            && self.last_write[dest.index()] < self.last_write[source.index()]
    }

    /// Has `producer` write the destination of `copy`, if it can.
    fn absorbs(&mut self, producer: &Inst, copy: &Inst) -> bool {
        let (source, dest) = (copy.sources[0], copy.dest);
        let written = self.last_write[source.index()];
        let tests_dest = matches!(producer.op, Op::MoveIf(_)) && producer.sources[0] == dest;
        let absorbs = self.is_temporary[source.index()]
            && !self.is_temporary[dest.index()]
            && self.free_from(dest) <= written
            && !tests_dest;
        if absorbs {
            self.renamed[source.index()] = dest;
            self.is_temporary[source.index()] = false;
            self.last_write[dest.index()] = written;
        }
        absorbs
    }
}

/// Drops the first block's jump if it leads to the next instruction, and turns a branch over a
/// jump into one branch.
fn shorten_jump(blocks: &mut [Block]) {
    let Some(last) = blocks[0].insts.last().copied() else {
        return;
    };
    let Some(label) = last.label() else {
        return;
    };
    let starts_at_label = |blocks: &[Block]| {
        let stop = |block: &&Block| block.label == Some(label) || !block.insts.is_empty();
        blocks.iter().find(stop).and_then(|block| block.label) == Some(label)
    };
    if starts_at_label(&blocks[1..]) {
        blocks[0].insts.pop();
    } else if let Op::Branch(condition) = last.op
        && let Some(opposite) = negated(condition)
        && let [first, second, rest @ ..] = blocks
        && let [jump] = second.insts[..]
        && (jump.op, second.label) == (Op::Jump, None)
        && starts_at_label(rest)
    {
        second.insts.clear();
        first.insts.pop();
        first.insts.push(Inst {
            op: Op::Branch(opposite),
            immediate: jump.immediate,
            ..last
        });
    }
}
