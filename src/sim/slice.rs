//! Which instructions must compute their values: those that an address or a branch depends on.
//!
//! Through registers that is exact. Through memory it is a guess, that a load reads only what was
//! stored with the same base register and offset, as a spilled register is. A run checks the guess.

use std::ops::BitOrAssign;

use rustc_hash::FxHashSet;

use super::program::{Instruction, Op, Program, Reg};

/// A set of registers, by index.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers([u64; 4]);

impl Registers {
    fn contains(&self, register: Reg) -> bool {
        self.0[register.index() / 64] >> (register.index() % 64) & 1 == 1
    }

    fn set(&mut self, register: Reg, member: bool) {
        let (word, bit) = (&mut self.0[register.index() / 64], register.index() % 64);
        *word = *word & !(1 << bit) | u64::from(member && register != Reg::ZERO) << bit;
    }

    pub fn indices(self) -> impl Iterator<Item = usize> {
        let without_lowest = |bits: &u64| Some(bits & bits.wrapping_sub(1));
        let bits_of = move |word| {
            std::iter::successors(Some(word), without_lowest).take_while(|&bits| bits != 0)
        };
        (0..4).flat_map(move |word| {
            bits_of(self.0[word]).map(move |bits| word * 64 + bits.trailing_zeros() as usize)
        })
    }
}

impl BitOrAssign for Registers {
    fn bitor_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|word| self.0[word] | other.0[word]);
    }
}

pub struct Slice {
    /// For each instruction, whether its result, or the value that it stores, matters.
    pub needed: Vec<bool>,
    /// For each instruction, the registers that matter before it.
    pub live: Vec<Registers>,
    /// Whether nothing is left out, and so nothing is guessed.
    pub whole: bool,
}

/// What flows other than along direct branches.
#[derive(Default)]
struct Shared {
    /// The base registers and offsets of the loads that matter.
    places: FxHashSet<(Reg, i64)>,
    after_calls: Registers,
    anywhere: Registers,
}

impl Slice {
    pub fn whole(program: &Program) -> Self {
        let length = program.code.len();
        Self {
            needed: vec![true; length],
            live: vec![Registers([u64::MAX; 4]); length],
            whole: true,
        }
    }

    pub fn of(program: &Program) -> Self {
        let length = program.code.len();
        let mut slice = Self {
            needed: vec![false; length],
            live: vec![Registers::default(); length],
            whole: false,
        };
        let mut shared = Shared::default();
        while slice.sweep(&program.code, &mut shared) {}
        slice
    }

    /// Whether a return to this instruction is one that the slice allows for.
    pub fn allows_return_to(&self, program: &Program, index: usize) -> bool {
        self.whole
            || program
                .code
                .get(index.wrapping_sub(1))
                .is_some_and(|before| is_call(before.op))
    }

    /// One pass from the last instruction to the first. True if it found anything new.
    fn sweep(&mut self, code: &[Instruction], shared: &mut Shared) -> bool {
        let mut changed = false;
        for (index, instruction) in code.iter().enumerate().rev() {
            let mut live = self.live_after(index, instruction, shared);
            let place = (instruction.a, instruction.immediate);
            let (op, wanted) = (instruction.op, live.contains(instruction.dest));
            let needed = match op {
                Op::Store(_) => !shared.places.is_empty() && shared.places.contains(&place),
                _ => wanted || op.is_control(),
            };
            if needed && !self.needed[index] && matches!(op, Op::Load(_)) {
                shared.places.insert(place);
            }
            live.set(instruction.dest, wanted && matches!(op, Op::MoveIf(_)));
            if needed || matches!(op, Op::Load(_) | Op::Store(_)) {
                live.set(instruction.a, true);
            }
            if needed {
                live.set(instruction.b, true);
            }
            if index > 0 && is_call(code[index - 1].op) {
                shared.after_calls |= live;
            }
            shared.anywhere |= live;
            changed |= live != self.live[index] || needed != self.needed[index];
            (self.live[index], self.needed[index]) = (live, needed);
        }
        changed
    }

    fn live_after(&self, index: usize, instruction: &Instruction, shared: &Shared) -> Registers {
        let before = |index: usize| self.live.get(index).copied().unwrap_or_default();
        match instruction.op {
            Op::Branch(_) => {
                let mut live = before(index + 1);
                live |= before(instruction.immediate as usize);
                live
            }
            Op::Jump | Op::Call => before(instruction.immediate as usize),
            Op::JumpIndirect | Op::CallIndirect => shared.anywhere,
            Op::Return => shared.after_calls,
            Op::Halt | Op::Unsupported => Registers::default(),
            _ => before(index + 1),
        }
    }
}

fn is_call(op: Op) -> bool {
    matches!(op, Op::Call | Op::CallIndirect)
}
