//! A counted loop's header, in values of the graph.

use super::jam::JAMMED_COPIES;
use crate::hardware::sim::Condition;
use crate::isa::codegen::graph::Value;
use crate::loops::ir::Var;

/// A variable that goes from `start` by `stride` while it is short of `limit`, and never wraps.
#[derive(Clone, Copy)]
pub struct Count<'a> {
    pub var: &'a Var,
    pub start: Value,
    pub limit: Value,
    pub stride: i64,
    pub unrolling: Unrolling,
}

/// How many iterations of the source one of a loop's makes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unrolling {
    /// One, unless its body shows that more would pay.
    Open,
    Copies(i64),
    Jammed,
    /// One, in the loop that follows the copies. It carries no elements along a row.
    Epilogue,
    /// One, in a loop of at most so many trips, which is written out once its invariants have left.
    Peeled(usize),
    /// One, after it has changed places with its inner loop, which has this start and limit.
    Interchanged(Value, Value),
}

impl Unrolling {
    pub fn copies(self) -> i64 {
        match self {
            Self::Open | Self::Epilogue | Self::Peeled(_) | Self::Interchanged(..) => 1,
            Self::Copies(copies) => copies,
            Self::Jammed => JAMMED_COPIES,
        }
    }
}

impl Count<'_> {
    pub fn order(&self) -> Condition {
        match self.stride > 0 {
            true => Condition::Less,
            false => Condition::Greater,
        }
    }

    /// The greater and the lesser end.
    pub fn ends(&self) -> (Value, Value) {
        match self.stride > 0 {
            true => (self.limit, self.start),
            false => (self.start, self.limit),
        }
    }
}
