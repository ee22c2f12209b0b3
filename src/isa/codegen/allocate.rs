//! Gives the values that are not spilled the machine's registers, and moves the others through them.

use super::code::{Code, Inst, Register, negated};
use super::spill::Life;
use super::target::Target;
use super::twins;
use crate::hardware::sim::Op;

/// Afterwards the registers are the fixed ones, the machine's integer ones and its floating ones.
pub fn allocate(code: &mut Code, target: &Target) {
    let lives = twins::lives(code, target.registers);
    let mut assigner = Assigner::new(code, &lives, target);
    let mut position = 0;
    let blocks: Vec<_> = (code.blocks.iter())
        .map(|block| {
            assigner.output = Vec::with_capacity(block.insts.len() + 8);
            assigner.disturbed = false;
            assigner.contents.fill(Register::ZERO);
            assigner.note_reads(&block.insts, position);
            for inst in &block.insts {
                assigner.rewrite(inst, position);
                position += 1;
            }
            (std::mem::take(&mut assigner.output), assigner.disturbed)
        })
        .collect();
    code.frame_bytes = assigner.frame_bytes;
    for (index, (block, (insts, disturbed))) in code.blocks.iter_mut().zip(blocks).enumerate() {
        (block.insts, block.disturbed) = (insts, disturbed || block.loop_end == Some(index));
    }
    code.is_float = vec![false; Register::FIXED + target.registers[0]];
    code.is_float
        .extend(std::iter::repeat_n(true, target.registers[1]));
}

struct Assigner<'a> {
    is_float: &'a [bool],
    lives: &'a [Life],
    /// The machine's register for each, once it has one.
    homes: Vec<Register>,
    slots: Vec<Option<i64>>,
    /// The load that brings back each spilled value that has no slot.
    rereads: Vec<Option<Inst>>,
    frame_bytes: i64,
    /// For each of the machine's registers, the position from which it can be written again.
    free_from: Vec<u32>,
    /// What each was last given to in this block. A spilled value may still be there.
    contents: Vec<Register>,
    /// The time at which this block last reads each spilled value.
    last_reads: Vec<u32>,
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
            rereads: vec![None; lives.len()],
            frame_bytes: code.frame_bytes,
            free_from: vec![0; end],
            contents: vec![Register::ZERO; end],
            last_reads: vec![0; lives.len()],
            files: [Register::FIXED..floats, floats..end],
            output: Vec::new(),
            disturbed: false,
        }
    }

    fn note_reads(&mut self, insts: &[Inst], start: u32) {
        for (position, inst) in (start..).zip(insts) {
            for source in inst
                .reads()
                .filter(|source| self.lives[source.index()].spilled)
            {
                self.last_reads[source.index()] = 2 * position;
            }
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
        let is_free = |&index: &usize| self.free_from[index] <= time;
        // Spill code takes the first too, as in gcc, so that little of it can be reordered.
        // A spilled value that is still there and will be read again is spared if it can be.
        let wanted_until = |&index: &usize| self.last_reads[self.contents[index].index()];
        let found = (wish.filter(is_free))
            .or_else(|| {
                file.clone()
                    .find(|index| is_free(index) && wanted_until(index) <= time)
            })
            .or_else(|| file.filter(is_free).max_by_key(wanted_until));
        let found = found.expect("spilling leaves a register free");
        (self.free_from[found], self.contents[found]) = (until, like);
        Register(found as u32)
    }

    /// Brings a spilled value into a register for one instruction, unless it is still in one.
    fn reload(&mut self, source: Register, slot: i64, time: u32) -> Register {
        let last = self.homes[source.index()];
        if self.contents[last.index()] == source {
            self.free_from[last.index()] = time + 1;
            return last;
        }
        let register = self.take(source, Register::ZERO, time, time + 1);
        let float = self.is_float[source.index()];
        self.output.push(match self.rereads[source.index()] {
            Some(load) => Inst {
                dest: register,
                ..load
            },
            None => Inst::reload(float, register, slot),
        });
        self.homes[source.index()] = register;
        register
    }

    /// Leaves out the load of a spilled value that will be read where it is wanted. False if it is no such load.
    fn leave_out(&mut self, inst: &Inst) -> bool {
        let (dest, base) = (inst.dest.index(), inst.sources[0].index());
        let life = self.lives[dest];
        if !life.spilled || !life.is_rereadable || self.lives[base].spilled {
            return false;
        }
        let mut load = *inst;
        load.sources[0] = self.homes[base];
        (self.rereads[dest], self.slots[dest]) = (Some(load), Some(0));
        self.disturbed = true;
        true
    }

    fn rewrite(&mut self, inst: &Inst, position: u32) {
        if self.leave_out(inst) {
            return;
        }
        let (before, after) = (2 * position, 2 * position + 1);
        let float = self.is_float[inst.dest.index()];
        let dest_slot = self.slot(inst.dest);
        let mut new = *inst;
        for (index, source) in inst.sources.into_iter().enumerate() {
            new.sources[index] = match self.slot(source) {
                Some(slot) => self.reload(source, slot, before),
                None => self.homes[source.index()],
            };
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
        // The result may replace the condition only if that is the value that stays.
        if first != unmoved {
            self.free_from[first.index()] = self.free_from[first.index()].max(time + 1);
        }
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
