//! gcc's own unroll-and-jam: two iterations of an outer loop share one inner loop, if that updates
//! the same elements in both. Each is then loaded and stored half as often.

use super::Lowering;
use super::changes::Changes;
use crate::isa::codegen::graph::{Node, Terms, Value};
use crate::isa::codegen::steps::{Access, Loop, Repeat, Step, accesses};
use crate::loops::ir::Var;

/// gcc's factor for a loop whose reuse is at a distance of one.
pub const JAMMED_COPIES: i64 = 2;

/// At seven operations for each, two copies of more are beyond gcc's `max-unrolled-insns` of 200.
const MOST_STORES: usize = 14;

/// How far the two copies of an outer loop's body have come.
#[derive(Default)]
pub enum Jam {
    #[default]
    Off,
    /// The first copy is to stop at its inner loop.
    First,
    /// The second is to run the inner body for these variables of the first, then for its own.
    Second(Vec<Value>),
}

impl Lowering<'_> {
    /// Whether to jam the loop whose body has just been lowered.
    pub(super) fn gains_by_jam(&self, changes: &Changes) -> bool {
        let Some(inner) = self.only_loop() else {
            return false;
        };
        let sets_little = changes
            .assigned
            .iter()
            .all(|var| Some(var.id) == self.last_counter);
        let stores =
            accesses(&inner.body).filter_map(|(is_store, access)| is_store.then_some(access));
        let stores: Vec<_> = stores.take(MOST_STORES + 1).collect();
        let is_apart = |other: &Access| {
            let region = other.footprint.region;
            !stores
                .iter()
                .any(|store| store.footprint.region.may_overlap(region))
        };
        let is_safe =
            |(_, other)| is_apart(other) || stores.iter().any(|store| store.is_like(other));
        sets_little
            && stores.len() <= MOST_STORES
            && self.repeat_alike(&stores)
            && accesses(&inner.body)
                .chain(accesses(&self.steps))
                .all(is_safe)
    }

    /// The inner loop, if it is straight, the same in each iteration, and all that this one does.
    fn only_loop(&self) -> Option<&Loop> {
        let is_fixed = |value| self.graph.depth(value) < self.depth();
        let mut found = None;
        for step in &self.steps {
            match step {
                Step::Loop(inner) if found.is_none() => found = Some(inner),
                Step::Jump { unless, .. } if found.is_none() && unless.is_some_and(is_fixed) => {}
                Step::Jump { unless: None, .. } if found.is_some() => {}
                Step::Loop(_) | Step::Store(..) | Step::Jump { .. } => return None,
                _ => {}
            }
        }
        let inner = found.filter(|inner| inner.carried.is_empty())?;
        let Repeat::Counted { counter, limit, .. } = inner.repeat else {
            return None;
        };
        let starts_alike =
            matches!(self.graph.node(counter), Node::Counter(_, start, _) if is_fixed(start));
        let is_plain =
            |step: &Step| matches!(step, Step::Load(..) | Step::Store(..) | Step::Nothing);
        (starts_alike && is_fixed(limit) && inner.body.iter().all(is_plain)).then_some(inner)
    }

    /// Whether each inner iteration writes elements of its own, the same for every outer one.
    fn repeat_alike(&self, stores: &[&Access]) -> bool {
        let Some(first) = stores.first().map(|store| store.footprint) else {
            return false;
        };
        let (terms, depth) = (Terms(first.base), self.depth());
        let stride = self.graph.stride(terms, depth + 1).unwrap_or(0);
        let is_near = |a: &Access, b: &Access| {
            let reach = a.footprint.offset.abs_diff(b.footprint.offset);
            reach.saturating_add(a.footprint.bytes.into()) <= stride.unsigned_abs()
        };
        let is_regular = |store: &&Access| {
            store.is_movable
                && store.footprint.base == first.base
                && stores.iter().all(|other| is_near(store, other))
        };
        stores.iter().all(is_regular)
            && self
                .graph
                .terms(terms)
                .all(|(value, _)| self.graph.depth(value) != depth)
    }

    /// True if this is the first copy's inner loop, which waits for the second's.
    pub(super) fn waits_for_jam(&mut self) -> bool {
        let waits = matches!(self.frame().jam, Jam::First);
        if waits {
            self.frame().jam = Jam::Second(self.vars.clone());
            // What follows the loop does nothing, but only because the loop has run.
            self.is_reachable = false;
        }
        waits
    }

    /// At the top of an inner loop: the variables of the outer copy that waits, with its counter.
    pub(super) fn waiting_vars(&mut self, counter: &Var) -> Option<Vec<Value>> {
        let outer = self.depth() - 1;
        let Jam::Second(mut vars) = std::mem::take(&mut self.frames[outer].jam) else {
            return None;
        };
        let index = counter.id.0 as usize;
        vars[index] = self.vars[index];
        Some(vars)
    }
}
