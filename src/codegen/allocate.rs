//! Register allocation. Where too many values are alive, the least used live on the stack for
//! their whole life; the rest then get registers in one pass.

use super::code::{Code, Inst, Register, negated};
use super::target::Target;
use crate::sim::Op;

/// How many times a loop is taken to run, as a power of two, when uses are weighed.
const LOOP_WEIGHT_BITS: usize = 3;

/// Afterwards the registers are the fixed ones, the machine's integer ones and its floating ones.
pub fn allocate(code: &mut Code, target: &Target) {
    let mut lives = lives(code);
    choose_spills(code, &mut lives, target);
    let mut assigner = Assigner::new(code, &lives, target);
    let mut position = 0;
    let blocks: Vec<_> = (code.blocks.iter())
        .map(|block| {
            assigner.output = Vec::with_capacity(block.insts.len() + 8);
            assigner.disturbed = false;
            for inst in &block.insts {
                assigner.rewrite(inst, position);
                position += 1;
            }
            (std::mem::take(&mut assigner.output), assigner.disturbed)
        })
        .collect();
    code.frame_bytes = assigner.frame_bytes;
    for (block, (insts, disturbed)) in code.blocks.iter_mut().zip(blocks) {
        (block.insts, block.disturbed) = (insts, disturbed);
    }
    code.is_float = vec![false; Register::FIXED + target.registers[0]];
    code.is_float
        .extend(std::iter::repeat_n(true, target.registers[1]));
}

/// When a register holds a value that is needed, in positions of instructions.
#[derive(Clone, Copy)]
struct Life {
    start: u32,
    end: u32,
    /// Its reads and writes, by how often each runs.
    weight: u64,
    spilled: bool,
}

fn lives(code: &Code) -> Vec<Life> {
    let unborn = Life {
        start: u32::MAX,
        end: 0,
        weight: 0,
        spilled: false,
    };
    let mut lives = vec![unborn; code.is_float.len()];
    let mut starts = vec![0];
    for block in &code.blocks {
        starts.push(starts[starts.len() - 1] + block.insts.len() as u32);
    }
    let mut loops: Vec<(u32, u32)> = Vec::new();
    for (block, &start) in code.blocks.iter().zip(&starts) {
        loops.retain(|&(_, end)| start <= end);
        loops.extend(block.loop_end.map(|last| (start, starts[last + 1] - 1)));
        let weight = 1 << (LOOP_WEIGHT_BITS * block.depth.min(12));
        for (position, inst) in (start..).zip(&block.insts) {
            for register in inst.reads().chain([inst.dest]) {
                let life = &mut lives[register.index()];
                life.start = life.start.min(position);
                let entered = loops.iter().find(|&&(first, _)| life.start < first);
                life.end = entered.map_or(position, |&(_, last)| last).max(life.end);
                life.weight += weight;
            }
        }
    }
    lives
}

/// The registers of one file that are alive, and not spilled.
struct Pressure {
    alive: Vec<Register>,
    limit: usize,
    /// No life among them ends before this.
    next_end: u32,
}

impl Pressure {
    /// Spills until there is room for `extra` more, sparing `needed`.
    fn make_room(&mut self, extra: usize, needed: &[Register], lives: &mut [Life]) {
        while self.alive.len() + extra > self.limit {
            let cost = |&index: &usize| {
                let life = &lives[self.alive[index].index()];
                (life.weight, std::cmp::Reverse(life.end - life.start))
            };
            let spare = (0..self.alive.len()).filter(|&index| !needed.contains(&self.alive[index]));
            let Some(cheapest) = spare.min_by_key(cost) else {
                return;
            };
            lives[self.alive.swap_remove(cheapest).index()].spilled = true;
        }
    }

    /// Forgets the lives that end before `position`.
    fn expire(&mut self, position: u32, lives: &[Life]) {
        if self.next_end < position {
            self.alive
                .retain(|register| lives[register.index()].end >= position);
            let ends = self.alive.iter().map(|alive| lives[alive.index()].end);
            self.next_end = ends.min().unwrap_or(u32::MAX);
        }
    }

    /// Like `make_room`, but first forgets what has ended, which is put off while there is room.
    fn fit(&mut self, extra: usize, needed: &[Register], position: u32, lives: &mut [Life]) {
        if self.alive.len() + extra > self.limit {
            self.expire(position, lives);
            self.make_room(extra, needed, lives);
        }
    }
}

fn choose_spills(code: &Code, lives: &mut [Life], target: &Target) {
    let mut files = target.registers.map(|limit| Pressure {
        alive: Vec::with_capacity(limit),
        limit,
        next_end: u32::MAX,
    });
    let file = |register: Register| usize::from(code.is_float[register.index()]);
    for (position, inst) in (0..).zip(code.insts()) {
        let mut reloads = [0; 2];
        for source in inst.reads().filter(|source| lives[source.index()].spilled) {
            reloads[file(source)] += 1;
        }
        for (pressure, reloads) in files.iter_mut().zip(reloads) {
            pressure.fit(reloads, &inst.sources, position, lives);
        }
        let life = lives[inst.dest.index()];
        if inst.dest.is_fixed() || life.start < position && !life.spilled {
            continue;
        }
        let pressure = &mut files[file(inst.dest)];
        if matches!(inst.op, Op::MoveIf(_)) {
            // The result may not take the place of the condition.
            pressure.fit(reloads[file(inst.dest)] + 1, &inst.sources, position, lives);
        } else {
            pressure.fit(1, &[], position + 1, lives);
        }
        if !life.spilled {
            pressure.alive.push(inst.dest);
            pressure.next_end = pressure.next_end.min(life.end);
        }
    }
}

struct Assigner<'a> {
    is_float: &'a [bool],
    lives: &'a [Life],
    /// The machine's register for each, once it has one.
    homes: Vec<Register>,
    slots: Vec<Option<i64>>,
    frame_bytes: i64,
    /// For each of the machine's registers, the position from which it can be written again.
    free_from: Vec<u32>,
    files: [std::ops::Range<usize>; 2],
    output: Vec<Inst>,
    disturbed: bool,
}

impl<'a> Assigner<'a> {
    fn new(code: &'a Code, lives: &'a [Life], target: &Target) -> Self {
        let floats = Register::FIXED + target.registers[0];
        let end = floats + target.registers[1];
        let mut homes = vec![Register::ZERO; lives.len()];
        homes[Register::STACK.index()] = Register::STACK;
        Self {
            is_float: &code.is_float,
            lives,
            homes,
            slots: vec![None; lives.len()],
            frame_bytes: code.frame_bytes,
            free_from: vec![0; end],
            files: [Register::FIXED..floats, floats..end],
            output: Vec::new(),
            disturbed: false,
        }
    }

    /// The stack slot of a spilled register.
    fn slot(&mut self, register: Register) -> Option<i64> {
        if !self.lives[register.index()].spilled {
            return None;
        }
        self.disturbed = true;
        Some(*self.slots[register.index()].get_or_insert_with(|| {
            self.frame_bytes += 8;
            self.frame_bytes - 8
        }))
    }

    /// A register that is free at `time`, which is twice a position, plus one for its result.
    fn take(&mut self, like: Register, wish: Register, time: u32, until: u32) -> Register {
        let file = self.files[usize::from(self.is_float[like.index()])].clone();
        let wish = Some(wish.index()).filter(|wish| file.contains(wish));
        let mut free = wish.into_iter().chain(file);
        let found = free
            .find(|&index| self.free_from[index] <= time)
            .expect("spilling leaves a register free");
        self.free_from[found] = until;
        Register(found as u32)
    }

    fn rewrite(&mut self, inst: &Inst, position: u32) {
        let (before, after) = (2 * position, 2 * position + 1);
        let float = self.is_float[inst.dest.index()];
        let dest_slot = self.slot(inst.dest);
        let mut new = *inst;
        for (index, source) in inst.sources.into_iter().enumerate() {
            new.sources[index] = self.homes[source.index()];
            if let Some(same) = (inst.sources[..index].iter()).position(|&other| other == source) {
                new.sources[index] = new.sources[same];
            } else if let Some(slot) = self.slot(source) {
                new.sources[index] = self.take(source, Register::ZERO, before, after);
                let float = self.is_float[source.index()];
                self.output
                    .push(Inst::reload(float, new.sources[index], slot));
            }
        }
        let life = self.lives[inst.dest.index()];
        if dest_slot.is_some() || life.start == position && !inst.dest.is_fixed() {
            let end = dest_slot.map_or(life.end, |_| position);
            let until = (2 * end + 1).max(after + 1);
            self.homes[inst.dest.index()] = self.take_result(inst.dest, &new, after, until);
        }
        new.dest = self.homes[inst.dest.index()];
        self.push(new, float);
        if let Some(slot) = dest_slot {
            self.output.push(Inst::spill(float, new.dest, slot));
        }
    }

    fn take_result(&mut self, like: Register, inst: &Inst, time: u32, until: u32) -> Register {
        let [first, _, unmoved] = inst.sources;
        if !matches!(inst.op, Op::MoveIf(_)) {
            let wish = if inst.is_copy() {
                first
            } else {
                Register::ZERO
            };
            return self.take(like, wish, time, until);
        }
        self.free_from[first.index()] = self.free_from[first.index()].max(time + 1);
        self.take(like, unmoved, time, until)
    }

    /// Drops a copy to itself, and gives a conditional move its old value.
    fn push(&mut self, mut inst: Inst, float: bool) {
        if let Op::MoveIf(condition) = inst.op {
            let [_, moved, unmoved] = inst.sources;
            if moved == inst.dest
                && let Some(opposite) = negated(condition)
            {
                inst.op = Op::MoveIf(opposite);
                inst.sources[1] = unmoved;
            } else if unmoved != inst.dest {
                self.output.push(Inst::copy(float, inst.dest, unmoved));
                self.disturbed = true;
            }
            inst.sources[2] = inst.dest;
        }
        if inst.is_copy() && inst.dest == inst.sources[0] {
            self.disturbed = true;
        } else {
            self.output.push(inst);
        }
    }
}
