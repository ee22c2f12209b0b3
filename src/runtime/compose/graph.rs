//! The delayed calls, as planners see them.

use super::component::Component;
use super::layout::{Layout, Shape};
use std::rc::Rc;

/// All calls that wait, when a value is needed. Values and calls are known by their places in its lists.
#[non_exhaustive]
pub struct Graph {
    /// What the calls read and define.
    pub values: Vec<Datum>,
    /// In the program's order.
    pub calls: Vec<Call>,
    /// The number of processes.
    pub ranks: usize,
    /// How often the program [expects](super::World::expect_repeats) to make these calls.
    pub repeats: u64,
}

/// A value of a graph.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Datum {
    /// Its size.
    pub shape: Shape,
    /// The layouts that it already has. None, if a call of the graph defines it.
    pub layouts: Vec<Layout>,
    /// Whether the program still holds it, so that it must be there afterwards.
    pub is_kept: bool,
}

/// A use of a component.
#[non_exhaustive]
pub struct Call {
    /// Its metadata.
    pub component: Rc<Component>,
    /// The values that it reads.
    pub operands: Vec<usize>,
    /// The value that it defines.
    pub result: usize,
}

/// Graphs with the same signature have the same plan.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature(Vec<Datum>, Vec<(u64, Vec<usize>)>, u64);

impl Graph {
    pub(super) fn signature(&self) -> Signature {
        let calls =
            (self.calls.iter()).map(|call| (call.component.fingerprint(), call.operands.clone()));
        Signature(self.values.clone(), calls.collect(), self.repeats)
    }

    /// Whether layouts make a difference to this value.
    pub fn is_spread(&self, value: usize) -> bool {
        self.ranks > 1 && self.values[value].shape != Shape::Scalar
    }
}
