//! The values that a kernel computes, each once.
//!
//! Equal expressions are one node, which removes common subexpressions. A node knows the innermost
//! loop in which it changes and is computed there, which hoists invariants.

mod divide;
mod fold;
mod linear;

pub use linear::{Evolution, Linear, Terms, sign};

use super::alias::Object;
use crate::hardware::sim::{Condition, Function, IntOp, Op};
use rustc_hash::FxHashMap;

/// The integers below this are the first values, and need no search.
const SMALL_INTEGERS: i64 = 33;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    /// Also the floating-point zero, and what a variable holds before it is set.
    pub const ZERO: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A register that steps write. The values of a variable in and after a loop share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Int(i64),
    Float(u64),
    /// An argument or the address of a variable, whose bits the compiler must not rely on.
    Input(u64),
    /// What a load or a copy puts in the cell.
    Given(Cell),
    /// The counter of a loop, with its first value and its stride.
    Counter(Cell, Value, i64),
    /// A sum, difference or product that does not overflow, in 64 bits if the flag is set.
    Exact(IntOp, bool, Value, Value),
    Pure(Op, Value, Value),
    /// The second value if the first is not zero, and otherwise the third.
    Select(Value, Value, Value),
    /// The first value if it meets the condition against the second, and otherwise the second.
    Extreme(Condition, Value, Value),
    /// Anything with the low bits that were loaded for this value.
    Unextended(Value),
}

/// The least and the greatest that a register may hold, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range(pub i64, pub i64);

impl Range {
    pub const ANY: Self = Self(i64::MIN, i64::MAX);
    pub const INT: Self = Self(i32::MIN as i64, i32::MAX as i64);
    pub const TRUTH: Self = Self(0, 1);

    /// The range between two numbers in either order, unless they take more than 64 bits.
    pub fn between(a: i128, b: i128) -> Self {
        match (a.min(b).try_into(), a.max(b).try_into()) {
            (Ok(least), Ok(greatest)) => Self(least, greatest),
            _ => Self::ANY,
        }
    }

    pub fn within(self, other: Self) -> bool {
        other.0 <= self.0 && self.1 <= other.1
    }

    pub fn hull(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }
}

/// What is known of a value besides how it is computed.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub is_float: bool,
    pub range: Range,
    /// Of a pointer.
    pub object: Option<Object>,
}

impl Traits {
    pub const FLOAT: Self = Self {
        is_float: true,
        ..Self::int(Range::ANY)
    };

    pub const fn int(range: Range) -> Self {
        Self {
            is_float: false,
            range,
            object: None,
        }
    }

    pub const fn pointer(object: Object) -> Self {
        Self {
            object: Some(object),
            ..Self::int(Range::ANY)
        }
    }

    /// What holds for a value that may be either.
    pub fn either(self, other: Self) -> Self {
        Self {
            is_float: self.is_float || other.is_float,
            range: self.range.hull(other.range),
            object: match self.object == other.object {
                true => self.object,
                false => Some(Object::Anything),
            },
        }
    }
}

struct Entry {
    node: Node,
    traits: Traits,
    depth: u16,
    /// The length of the longest chain of operands under it.
    height: u16,
    /// How many values have it as an operand.
    uses: u8,
}

pub struct Graph {
    entries: Vec<Entry>,
    known: FxHashMap<Node, Value>,
    cells: u32,
    forms: linear::Forms,
}

impl Graph {
    pub fn new() -> Self {
        const USUAL_SIZE: usize = 896;
        let mut graph = Self {
            entries: Vec::with_capacity(USUAL_SIZE),
            known: FxHashMap::with_capacity_and_hasher(USUAL_SIZE, Default::default()),
            cells: 0,
            forms: linear::Forms::new(),
        };
        for constant in 0..SMALL_INTEGERS {
            graph.push(
                Node::Int(constant),
                Traits::int(Range(constant, constant)),
                0,
                0,
            );
        }
        graph
    }

    pub fn node(&self, value: Value) -> Node {
        self.entries[value.index()].node
    }

    pub fn traits(&self, value: Value) -> Traits {
        self.entries[value.index()].traits
    }

    pub fn range(&self, value: Value) -> Range {
        self.traits(value).range
    }

    /// The number of loops around the place where it is computed.
    pub fn depth(&self, value: Value) -> usize {
        self.entries[value.index()].depth.into()
    }

    /// Whether it is an operand more than once.
    pub fn is_shared(&self, value: Value) -> bool {
        self.entries[value.index()].uses > 1
    }

    pub fn compares_floats(&self, value: Value) -> bool {
        matches!(self.node(value), Node::Pure(Op::Compare(condition), ..) if condition.is_float())
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        match self.node(value) {
            Node::Int(constant) => Some(constant),
            _ => None,
        }
    }

    /// The number of values, which are numbered in the order that they were made.
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    /// The values made since the graph had that size.
    pub fn since(&self, size: usize) -> impl Iterator<Item = Value> + use<> {
        (size as u32..self.size() as u32).map(Value)
    }

    pub fn cell_count(&self) -> usize {
        self.cells as usize
    }

    pub fn int(&mut self, constant: i64) -> Value {
        if (0..SMALL_INTEGERS).contains(&constant) {
            return Value(constant as u32);
        }
        self.intern(Node::Int(constant), &[], |_| {
            Traits::int(Range(constant, constant))
        })
    }

    pub fn float(&mut self, bits: u64) -> Value {
        self.intern(Node::Float(bits), &[], |_| Traits::FLOAT)
    }

    /// An input that exists only within `depth` loops, as a variable declared there does.
    pub fn input(&mut self, bits: u64, depth: usize, traits: Traits) -> Value {
        self.push(Node::Input(bits), traits, depth, 0)
    }

    pub fn cell(&mut self) -> Cell {
        self.cells += 1;
        Cell(self.cells - 1)
    }

    /// What `cell` holds at some place within `depth` loops.
    pub fn given(&mut self, cell: Cell, depth: usize, traits: Traits) -> Value {
        self.push(Node::Given(cell), traits, depth, 0)
    }

    pub fn counter(&mut self, start: Value, stride: i64, depth: usize, range: Range) -> Value {
        let node = Node::Counter(self.cell(), start, stride);
        self.push(node, Traits::int(range), depth, 0)
    }

    /// A call of the library. It may set `errno`, so it is neither hoisted nor shared.
    pub fn call(&mut self, function: &'static Function, a: Value, b: Value, depth: usize) -> Value {
        let height = self.entries[a.index()]
            .height
            .max(self.entries[b.index()].height);
        self.push(
            Node::Pure(Op::Apply(function), a, b),
            Traits::FLOAT,
            depth,
            height.saturating_add(1),
        )
    }

    /// Whether so long a chain hangs on it that it should be computed now, to bound recursion.
    pub fn cut_if_tall(&mut self, value: Value) -> bool {
        const TALLEST: u16 = 64;
        let height = &mut self.entries[value.index()].height;
        *height > TALLEST && std::mem::take(height) > 0
    }

    fn intern(
        &mut self,
        node: Node,
        operands: &[Value],
        traits: impl FnOnce(&Self) -> Traits,
    ) -> Value {
        let next = Value(self.entries.len() as u32);
        let value = *self.known.entry(node).or_insert(next);
        if value == next {
            let (mut depth, mut height) = (0, 0);
            for operand in operands {
                let entry = &mut self.entries[operand.index()];
                entry.uses = entry.uses.saturating_add(1);
                depth = entry.depth.max(depth);
                height = entry.height.saturating_add(1).max(height);
            }
            self.push(node, traits(self), depth.into(), height);
        }
        value
    }

    fn push(&mut self, node: Node, traits: Traits, depth: usize, height: u16) -> Value {
        self.entries.push(Entry {
            node,
            traits,
            depth: depth as u16,
            height,
            uses: 0,
        });
        Value(self.entries.len() as u32 - 1)
    }
}
