//! gcc's predictive commoning: an element that an earlier iteration loaded or stored is not loaded again.
//!
//! The accesses that meet the same elements form a *chain*. Its *root* meets each first, and the
//! element then moves along a row of registers, one in each iteration, past the loads that want it.

use super::Lowering;
use super::carry::{Moved, Touch, follows_store};
use crate::isa::codegen::graph::{Terms, Value};
use crate::isa::codegen::steps::{Access, Step};

/// A load that is this many iterations behind its root is the root of a chain of its own, as in gcc.
const MOST_DISTANCE: i64 = 8;
/// gcc's `max-unroll-times`.
const MOST_COPIES: usize = 8;

/// A load that advances by a constant.
#[derive(Clone, Copy)]
struct Advancing {
    step: usize,
    value: Value,
    access: Access,
    stride: i64,
}

struct Chain {
    base: u32,
    /// The offsets of the root and of the last load so far.
    root: i64,
    last: i64,
    /// The iterations between those two.
    length: i64,
    last_step: usize,
}

impl Chain {
    /// The registers that it takes: one more if the oldest element is still wanted after the newest has come.
    fn registers(&self, touches: &[Touch]) -> usize {
        let is_root = |touch: &&Touch| {
            (touch.footprint.base, touch.footprint.offset) == (self.base, self.root)
        };
        let root = touches.iter().rfind(is_root);
        self.length as usize + usize::from(root.is_some_and(|root| root.step < self.last_step))
    }
}

/// The least number of copies in which every chain's registers come round, as far as that is few.
fn rotation(registers: impl Iterator<Item = usize>) -> usize {
    registers.fold(1, |copies, count| {
        let mut multiples = (copies..=MOST_COPIES).step_by(copies);
        multiples
            .find(|multiple| multiple % count == 0)
            .unwrap_or(copies)
    })
}

impl Lowering<'_> {
    pub(super) fn common_loads(&mut self, touches: &[Touch], stores: &[&Touch], moved: &mut Moved) {
        let mut chains: Vec<Chain> = Vec::new();
        for load in self.advancing_loads() {
            let Some((gap, source, other)) = self.nearest_ahead(&load, stores) else {
                continue;
            };
            if !self.share_columns(&load, &other) {
                continue;
            }
            let (base, offset) = (load.access.footprint.base, load.access.footprint.offset);
            let ahead = offset + gap * load.stride;
            let joined = chains
                .iter()
                .rposition(|chain| (chain.base, chain.last) == (base, ahead));
            // A store puts other values into the row.
            let is_stored =
                |store: &&Touch| (store.footprint.base, store.footprint.offset) == (base, ahead);
            let joined = joined.filter(|_| !stores.iter().any(is_stored));
            let length = gap + joined.map_or(0, |at| chains[at].length);
            if length >= MOST_DISTANCE || self.hand_along(&load, gap, source, moved).is_none() {
                continue;
            }
            let root = joined.map_or(ahead, |at| chains.remove(at).root);
            chains.push(Chain {
                base,
                root,
                last: offset,
                length,
                last_step: load.step,
            });
        }
        moved.rotation = rotation(chains.iter().map(|chain| chain.registers(touches)));
    }

    /// Within each row, those that meet an element first come first.
    fn advancing_loads(&self) -> Vec<Advancing> {
        let advancing = |(step, load): (usize, &Step)| match *load {
            Step::Load(value, access) if access.is_movable => {
                let stride = self
                    .graph
                    .stride(Terms(access.footprint.base), self.depth())?;
                (stride != 0).then_some(Advancing {
                    step,
                    value,
                    access,
                    stride,
                })
            }
            _ => None,
        };
        let mut loads: Vec<_> = self
            .steps
            .iter()
            .enumerate()
            .filter_map(advancing)
            .collect();
        loads.sort_by_key(|load| {
            let footprint = load.access.footprint;
            (
                footprint.base,
                footprint.offset.wrapping_mul(-load.stride.signum()),
            )
        });
        loads
    }

    /// In how many iterations the load reads the nearest value at hand, that value, and its access.
    fn nearest_ahead(&self, load: &Advancing, stores: &[&Touch]) -> Option<(i64, Value, Access)> {
        let own = load.access.footprint;
        let later = |iterations: i64| {
            let mut access = load.access;
            access.footprint.offset = own
                .offset
                .wrapping_add(load.stride.wrapping_mul(iterations));
            access
        };
        let gap = |(known, value): (&Access, Value)| {
            let gap = (known.footprint.offset.checked_sub(own.offset)?).checked_div(load.stride)?;
            let is_met = (1..MOST_DISTANCE).contains(&gap) && known.is_like(&later(gap));
            is_met.then_some((gap, value, *known))
        };
        let in_array = (self.known.all()).filter(|(known, _)| known.footprint.base == own.base);
        let nearest = in_array.filter_map(gap).min_by_key(|&(gap, ..)| gap)?;
        let is_overwritten = follows_store(load.step, &load.access, stores)
            || (1..nearest.0).any(|between| follows_store(usize::MAX, &later(between), stores));
        (!is_overwritten).then_some(nearest)
    }

    /// gcc compares subscripts one by one, so it only relates two rows that are read in the same columns.
    fn share_columns(&mut self, load: &Advancing, other: &Access) -> bool {
        let depth = self.depth();
        let [own, other] = [load.access.address, other.address]
            .map(|address| Some(self.graph.evolution(address, depth)?.start.constant));
        own.zip(other)
            .is_some_and(|(own, other)| own.wrapping_sub(other) % load.stride == 0)
    }

    /// Replaces the load by `source` as it was `gap` iterations ago.
    fn hand_along(
        &mut self,
        load: &Advancing,
        gap: i64,
        source: Value,
        moved: &mut Moved,
    ) -> Option<()> {
        let mut next = source;
        for ahead in (0..gap).rev() {
            let first = self.in_first_iteration(load.access, ahead * load.stride)?;
            let holder = match ahead {
                0 => load.value,
                _ => {
                    let cell = self.graph.cell();
                    self.graph
                        .given(cell, self.depth(), self.graph.traits(load.value))
                }
            };
            moved.loads.push((holder, first));
            moved
                .carried
                .push((holder, std::mem::replace(&mut next, holder)));
        }
        self.steps[load.step] = Step::Nothing;
        Some(())
    }
}
