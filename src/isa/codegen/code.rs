//! Machine code in basic blocks, before it has addresses.

use super::alias::Footprint;
use super::library::Cost;
use super::target::Class;
use crate::hardware::sim::{Condition, Format, Op};
use std::hash::{Hash, Hasher};

/// A register. There are any number of them until allocation, which leaves the machine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub u32);

impl Register {
    pub const ZERO: Self = Self(0);
    pub const STACK: Self = Self(1);
    /// The number of registers before the first that holds values.
    pub const FIXED: usize = 2;

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_fixed(self) -> bool {
        self.index() < Self::FIXED
    }
}

/// A place to jump to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

/// An instruction, with the operands of [`crate::hardware::sim::Instruction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub class: Class,
    pub dest: Register,
    /// `a`, `b`, and what a conditional move yields if it does not move.
    pub sources: [Register; 3],
    /// Of a jump: its label.
    pub immediate: i64,
    /// Of a load or a store.
    pub footprint: Footprint,
    /// Whether the scheduler put it in the same cycle as the one before.
    pub joins_cycle: bool,
    /// Whether `immediate` is the number of a constant that is filled in at the end.
    pub is_blank: bool,
    /// The library routine that it stands for.
    pub routine: Option<&'static Cost>,
}

/// The registers tell most instructions apart.
impl Hash for Inst {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.dest, self.sources[0], self.immediate).hash(state);
    }
}

impl Inst {
    /// `float` says that its result, or the value that it stores, is in that file.
    pub fn new(op: Op, float: bool, dest: Register, [a, b]: [Register; 2], immediate: i64) -> Self {
        Self {
            op,
            class: Class::of(op, float),
            dest,
            sources: [a, b, Register::ZERO],
            immediate,
            footprint: Footprint::slot(0),
            joins_cycle: false,
            is_blank: false,
            routine: None,
        }
    }

    pub fn copy(float: bool, dest: Register, source: Register) -> Self {
        Self::new(Op::ADD, float, dest, [source, Register::ZERO], 0)
    }

    /// Stores `value` in the stack slot at `offset`.
    pub fn spill(float: bool, value: Register, offset: i64) -> Self {
        let (op, sources) = (Op::Store(Format::Bits64), [Register::STACK, value]);
        Self::new(op, float, Register::ZERO, sources, offset).touching(Footprint::slot(offset))
    }

    /// Loads the stack slot at `offset`.
    pub fn reload(float: bool, dest: Register, offset: i64) -> Self {
        let (op, sources) = (Op::Load(Format::Bits64), [Register::STACK, Register::ZERO]);
        Self::new(op, float, dest, sources, offset).touching(Footprint::slot(offset))
    }

    /// Goes to `label`: always, or if a register and zero meet a condition.
    pub fn jump(when: Option<(Condition, Register)>, label: Label) -> Self {
        let (op, tested) = match when {
            Some((condition, tested)) => (Op::Branch(condition), tested),
            None => (Op::Jump, Register::ZERO),
        };
        let sources = [tested, Register::ZERO];
        Self::new(op, false, Register::ZERO, sources, label.0.into())
    }

    pub fn touching(self, footprint: Footprint) -> Self {
        Self { footprint, ..self }
    }

    pub fn is_load(&self) -> bool {
        matches!(self.op, Op::Load(_))
    }

    pub fn is_store(&self) -> bool {
        matches!(self.op, Op::Store(_))
    }

    /// Whether it is `dest = a + immediate`.
    pub fn adds_constant(&self) -> bool {
        self.op == Op::ADD && self.sources[1] == Register::ZERO && !self.dest.is_fixed()
    }

    pub fn increments(&self) -> bool {
        self.adds_constant() && self.sources[0] == self.dest
    }

    pub fn is_copy(&self) -> bool {
        self.class != Class::Shift
            && self.adds_constant()
            && self.immediate == 0
            && !self.sources[0].is_fixed()
    }

    /// Where it may jump to.
    pub fn label(&self) -> Option<Label> {
        matches!(self.op, Op::Branch(_) | Op::Jump).then_some(Label(self.immediate as u32))
    }

    /// The registers that it reads, other than the fixed ones.
    pub fn reads(&self) -> impl Iterator<Item = Register> + use<> {
        self.sources.into_iter().filter(|source| !source.is_fixed())
    }
}

/// The condition on integers that holds exactly when this one does not, for comparisons with zero.
pub fn negated(condition: Condition) -> Option<Condition> {
    use Condition::*;
    Some(match condition {
        Equal => NotEqual,
        NotEqual => Equal,
        Less => GreaterOrEqual,
        GreaterOrEqual => Less,
        Greater => LessOrEqual,
        LessOrEqual => Greater,
        _ => return None,
    })
}

/// Instructions of which only the last may jump.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub label: Option<Label>,
    pub insts: Vec<Inst>,
    /// The number of loops around it.
    pub depth: usize,
    /// If a loop starts here, the index of its last block.
    pub loop_end: Option<usize>,
    /// Whether a loop starts here that is not known to end, and so stays even if it does nothing.
    pub may_be_endless: bool,
    /// Whether a loop starts here that makes too few iterations to be worth aligning.
    pub is_brief: bool,
    /// Whether it has changed since it was scheduled.
    pub disturbed: bool,
}

/// A function. Jumps go forward, except the one at the end of each loop.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    pub blocks: Vec<Block>,
    /// For each register, whether it is a floating-point one.
    pub is_float: Vec<bool>,
    pub label_count: u32,
    /// The size of the stack slots.
    pub frame_bytes: i64,
    /// The address below which they lie.
    pub stack_top: u64,
}

impl Code {
    pub fn register(&mut self, float: bool) -> Register {
        self.is_float.push(float);
        Register(self.is_float.len() as u32 - 1)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }
}
