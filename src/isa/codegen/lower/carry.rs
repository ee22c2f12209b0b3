//! Keeps array elements in registers from one iteration to the next.
//!
//! A load from one place is dropped if the iteration before ends with its value at hand, as for a
//! sum in `y[i]`. A store to one place that nothing else in the loop may touch is made once, after it.

use super::Lowering;
use crate::isa::codegen::alias::Footprint;
use crate::isa::codegen::graph::{Node, Terms, Value};
use crate::isa::codegen::steps::{Access, Addressing, Copies, Step};

/// Longer bodies are left alone, which bounds the time that the search for aliases takes.
const MOST_ACCESSES: usize = 1024;

/// What moved out of a loop.
#[derive(Default)]
pub struct Moved {
    /// Each value that is now carried, with the load that gives it for the first iteration.
    pub loads: Vec<(Value, Access)>,
    /// The stores to make afterwards.
    pub stores: Vec<(Value, Access)>,
    pub carried: Copies,
    /// How many copies of the body would let its values take turns in their registers, where one
    /// body has to move each along to the next.
    pub rotation: usize,
}

impl Moved {
    pub fn is_empty(&self) -> bool {
        self.carried.is_empty()
    }
}

/// An access somewhere in the body, under the step with this index.
pub struct Touch {
    pub step: usize,
    pub is_store: bool,
    pub footprint: Footprint,
}

fn collect(step: &Step, index: usize, touches: &mut Vec<Touch>) {
    match step {
        Step::Load(_, access) | Step::Store(_, access) => touches.push(Touch {
            step: index,
            is_store: matches!(step, Step::Store(..)),
            footprint: access.footprint,
        }),
        Step::Loop(inner) => (inner.body.iter()).for_each(|step| collect(step, index, touches)),
        _ => {}
    }
}

/// Whether a store before the step with this index may change what the access reads.
pub fn follows_store(index: usize, access: &Access, stores: &[&Touch]) -> bool {
    let mut earlier = stores.iter().take_while(|store| store.step < index);
    earlier.any(|store| store.footprint.may_overlap(&access.footprint))
}

impl Lowering<'_> {
    /// To be called at the end of the body. Stores stay in a loop that `leaves` early. Loads that
    /// advance with it stay too, unless it `commons` them.
    pub(super) fn carry_elements(&mut self, leaves: bool, commons: bool) -> Moved {
        let mut moved = Moved::default();
        let mut touches = Vec::new();
        let is_movable = |step: &Step| match step {
            Step::Load(_, access) | Step::Store(_, access) => access.is_movable,
            _ => false,
        };
        if self.steps.iter().any(is_movable) {
            for (index, step) in self.steps.iter().enumerate() {
                collect(step, index, &mut touches);
            }
        }
        if touches.is_empty() || touches.len() > MOST_ACCESSES {
            return moved;
        }
        if !self.level.compares_subscripts() {
            self.pin_neighbours(&touches);
        }
        let stores: Vec<_> = touches.iter().filter(|touch| touch.is_store).collect();
        for index in 0..self.steps.len() {
            self.carry_load(index, &stores, &mut moved);
        }
        if commons {
            self.common_loads(&touches, &stores, &mut moved);
        }
        touches.retain(|touch| !matches!(self.steps[touch.step], Step::Nothing));
        for index in (0..self.steps.len()).filter(|_| !leaves) {
            self.sink_store(index, &touches, &mut moved);
        }
        moved
    }

    /// Keeps the accesses to `y[i]` in the loop if it also has one to `y[i + 1]`.
    fn pin_neighbours(&mut self, touches: &[Touch]) {
        for step in &mut self.steps {
            if let Step::Load(_, access) | Step::Store(_, access) = step {
                let own = access.footprint;
                let is_neighbour = |other: &Touch| {
                    other.footprint.base == own.base && other.footprint.offset != own.offset
                };
                let has_subscript = self.graph.terms(Terms(own.base)).nth(1).is_some();
                access.is_movable &= !(has_subscript && touches.iter().any(is_neighbour));
            }
        }
    }

    fn carry_load(&mut self, index: usize, stores: &[&Touch], moved: &mut Moved) -> Option<()> {
        let Step::Load(value, access) = self.steps[index] else {
            return None;
        };
        let depth = self.depth();
        let stride = self.graph.stride(Terms(access.footprint.base), depth)?;
        if stride != 0 || !access.is_movable || follows_store(index, &access, stores) {
            return None;
        }
        let handed_on = self.known.value(&access)?;
        let first = match self.graph.depth(access.address) < depth {
            true => Access {
                addressing: Addressing::Own,
                ..access
            },
            false => self.in_first_iteration(access, 0)?,
        };
        self.steps[index] = Step::Nothing;
        moved.loads.push((value, first));
        moved.carried.push((value, handed_on));
        Some(())
    }

    /// The access to what lies `beyond` the place that this one has in the first iteration.
    pub(super) fn in_first_iteration(&mut self, mut access: Access, beyond: i64) -> Option<Access> {
        let start = self.graph.evolution(access.address, self.depth())?.start;
        let start = self.graph.sum(start);
        let mut linear = self.graph.expand(start);
        linear.constant = linear.constant.wrapping_add(beyond);
        let address = self.graph.sum(linear);
        (access.footprint.base, access.footprint.offset) = (linear.terms.0, linear.constant);
        Some(Access { address, ..access })
    }

    fn sink_store(&mut self, index: usize, touches: &[Touch], moved: &mut Moved) {
        let Step::Store(value, access) = self.steps[index] else {
            return;
        };
        let meets =
            |touch: &Touch| touch.step != index && touch.footprint.may_overlap(&access.footprint);
        let depth = self.depth();
        if !access.is_movable
            || self.graph.depth(access.address) == depth
            || touches.iter().any(meets)
        {
            return;
        }
        let holder = moved.carried.iter().find(|&&(_, next)| next == value);
        let cell = match holder.map(|&(holder, _)| self.graph.node(holder)) {
            Some(Node::Given(cell)) => cell,
            _ => self.graph.cell(),
        };
        let last = self.graph.given(cell, depth - 1, self.graph.traits(value));
        if holder.is_none() {
            moved.carried.push((last, value));
        }
        self.steps[index] = Step::Nothing;
        let addressing = Addressing::Own;
        moved.stores.push((
            last,
            Access {
                addressing,
                ..access
            },
        ));
    }
}
