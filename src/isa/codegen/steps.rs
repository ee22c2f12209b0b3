//! What is left of a kernel once its values are in the graph: memory accesses and control flow.

use super::alias::Footprint;
use super::code::Label;
use super::graph::{Graph, Value};
use crate::hardware::sim::Format;

pub struct Routine {
    pub graph: Graph,
    pub steps: Vec<Step>,
    /// What each jump copies.
    pub edges: Vec<Copies>,
    pub label_count: u32,
    /// The lowest address of the local arrays.
    pub stack_top: u64,
}

/// Cells, each by a value that it holds, and what to put in them all at once.
pub type Copies = Vec<(Value, Value)>;

pub enum Step {
    Load(Value, Access),
    Store(Value, Access),
    /// Computes the value here, though nothing needs it yet.
    Compute(Value),
    /// Hands the value to code that is not compiled, such as the caller, so that it is never dead.
    Keep(Value),
    Copy(Copies),
    /// Goes forward: always, or unless a value is true.
    Jump {
        label: Label,
        unless: Option<Value>,
        edge: usize,
    },
    Label(Label),
    Loop(Box<Loop>),
    /// In the place of a step that proved needless.
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub address: Value,
    pub format: Format,
    /// With the expanded address as its base and offset.
    pub footprint: Footprint,
    pub addressing: Addressing,
    /// Whether it happens in every iteration of its loop, and is not `volatile`.
    pub is_movable: bool,
}

/// How the address of an access that advances with its loop is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// As a displacement from a pointer that its neighbours use too.
    Shared,
    /// The same, where gcc has jammed the loop itself and so knows how far apart its rows are.
    Expanded,
    /// By a pointer of its own, as gcc does for an element that an inner loop keeps in a register.
    Own,
    /// From the subscripts, as gcc does in the copies of a peeled remainder loop.
    Afresh,
}

/// A loop whose test is at the bottom.
pub struct Loop {
    pub body: Vec<Step>,
    /// What each iteration hands to the next.
    pub carried: Copies,
    pub repeat: Repeat,
    /// The most iterations that it makes, if it is to be written out with a test after each.
    pub peeled: Option<usize>,
    /// Whether a subscript such as `i + 1` has left it, so that row `i + 1` seems unrelated to row `i`.
    pub parts_rows: bool,
}

pub enum Repeat {
    While(Value),
    /// While the counter, once advanced, is short of the limit.
    Counted {
        counter: Value,
        limit: Value,
        /// The number of iterations, unless that takes a division.
        trips: Option<Value>,
    },
}

/// The loads and stores among the steps, each with whether it is a store.
pub fn accesses(steps: &[Step]) -> impl Iterator<Item = (bool, &Access)> + Clone {
    steps.iter().filter_map(|step| match step {
        Step::Load(_, access) => Some((false, access)),
        Step::Store(_, access) => Some((true, access)),
        _ => None,
    })
}
