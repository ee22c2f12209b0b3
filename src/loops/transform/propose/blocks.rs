//! Register blocks: a few results are held in registers while an inner loop adds to all of them.

use super::core::{Core, Stride};
use super::orders::interchange;
use super::{Knob, Proposer, Scheme, Start, inner, tiles};
use crate::loops::transform::Step;
use crate::loops::transform::step::OneOrEach;

const SIDES: [u32; 9] = [1, 2, 3, 4, 5, 6, 8, 12, 16];
/// A block's first width, in vectors. With a power of two, gcc vectorises a packed block along the wrong loop.
const VECTORS: f64 = 3.0;
/// The share of the registers that the results take at first. The operands need the rest.
const FOR_RESULTS: f64 = 0.75;
/// Skews that may make the rows of a block independent.
const SKEWS: std::ops::RangeInclusive<u32> = 1..=4;

/// The loops of a block, as depths in the core.
#[derive(Clone, Copy)]
struct Shape {
    tall: usize,
    /// The loop along which the results lie side by side.
    wide: usize,
    /// The loop that adds to them.
    across: usize,
}

impl Proposer<'_> {
    pub(super) fn blocks(&self, core: &Core) -> Vec<Scheme> {
        let orders = Shape::of(core)
            .into_iter()
            .flat_map(|own| [(own, [own.wide, own.tall]), (own, [own.tall, own.wide])]);
        let mut schemes =
            Vec::from_iter(orders.filter_map(|(shape, outer)| self.block(core, shape, outer)));
        schemes.extend(self.rows(core));
        schemes
    }

    /// `outer` has the two blocked loops in the order wanted.
    fn block(&self, core: &Core, shape: Shape, outer: [usize; 2]) -> Option<Scheme> {
        let top = core.loops.len() - 3;
        let depths = Vec::from_iter((0..top).chain(outer).chain([shape.across]));
        let [tall, wide, across] = [shape.tall, shape.wide, shape.across].map(|at| &core.loops[at]);
        let earlier = Vec::from_iter(interchange(core, &depths));
        let step = block(&[&tall.name, &wide.name], &across.name);
        self.allows(&earlier, step.clone()).then_some(())?;
        let lanes = (self.processor.vector_bytes / core.bytes()).max(1) as u32;
        let results = f64::from(self.processor.registers) * FOR_RESULTS;
        let vectors = if lanes > 1 {
            VECTORS
        } else {
            (results / 2.0).sqrt()
        };
        let height = results / vectors / if lanes > 1 { 1.0 } else { 2.0 };
        let sides = [
            Knob::new(
                "block",
                &tall.name,
                sides(1, tall.trips),
                height,
                Start::Required,
            ),
            Knob::new(
                "block",
                &wide.name,
                sides(lanes, wide.trips),
                vectors * f64::from(lanes),
                Start::Required,
            ),
        ];
        let ordered = core.in_order(&depths);
        let mut scheme = Scheme::new("block", &ordered.names(top)[..2], &earlier);
        scheme.list_first(&sides);
        self.add_panel_tiles(
            &mut scheme,
            &ordered,
            outer[0] == shape.wide,
            vectors * f64::from(lanes),
        );
        scheme.add(step, Some("size"), sides);
        let pack = Step::Pack {
            r#loop: tall.name(),
            array: None,
        };
        let can_pack = !self.processor.caches.is_empty();
        scheme.add(
            pack,
            None,
            [Knob::switch("pack", &tall.name, Start::On).filter(|_| can_pack)],
        );
        inner::add_unrolling(
            &mut scheme,
            &across.name,
            across.trips,
            Start::on_if(lanes == 1),
        );
        scheme.estimate =
            core.least_cycles(lanes.into()) * if outer[0] == shape.wide { 1.0 } else { 1.1 };
        Some(scheme)
    }

    /// Tiles that keep in a cache what the blocks read again: one panel of this width, if `is_by_panels`.
    fn add_panel_tiles(&self, scheme: &mut Scheme, ordered: &Core, is_by_panels: bool, width: f64) {
        let (caches, top) = (&self.processor.caches, ordered.loops.len() - 3);
        let (Some(&near), Some(&far)) = (caches.first(), caches.last()) else {
            return;
        };
        let [outer, middle, across] = [0, 1, 2].map(|at| &ordered.loops[top + at]);
        let elements = |cache: u64| (cache / ordered.bytes()) as f64;
        let depth = elements(near) / width;
        let length = elements(far) / 2.0 / across.trips.min(depth);
        // The multiples of any width are among these sizes, so that tiles leave no narrow blocks.
        for (level, wanted, is_on) in [
            (across, depth, across.trips > 2.0 * depth),
            (middle, length, !is_by_panels && middle.trips > length),
        ] {
            let mut sizes = tiles::sizes(level.trips);
            sizes.retain(|size| level.name == across.name || size % 3 == 0);
            let knob = Knob::new(
                "tile",
                &level.name,
                sizes,
                wanted.min(level.trips / 2.0),
                Start::on_if(is_on),
            );
            scheme.add(
                tiles::tile(&level.name, 1, Some(&outer.name)),
                Some("size"),
                [knob],
            );
        }
    }

    /// Where each iteration waits for the one before, several rows run side by side. If a row waits for the one
    /// above too, it runs some iterations behind that: a wavefront.
    pub(super) fn rows(&self, core: &Core) -> Option<Scheme> {
        let mut scheme = Scheme::new(
            "rows",
            &core.names(core.loops.len().checked_sub(2)?)[..1],
            &[],
        );
        self.add_rows(&mut scheme, core, &[]).then_some(scheme)
    }

    /// False if that is no use or not legal after `earlier`.
    pub(super) fn add_rows(&self, scheme: &mut Scheme, core: &Core, earlier: &[Step]) -> bool {
        let [.., outer, inner] = &core.loops[..] else {
            return false;
        };
        let step = block(&[&outer.name], &inner.name);
        let skew = |factor: u32| Step::Skew {
            r#loop: inner.name(),
            by: outer.name(),
            factor: factor as i32,
        };
        let is_legal =
            |factor: &u32| self.allows(&[earlier, &[skew(*factor)]].concat(), step.clone());
        let rows = self.processor.latency.max(2.0) * 1.5;
        let knob = Knob::new(
            "block",
            &outer.name,
            inner::factors(outer.trips, SIDES[SIDES.len() - 1]),
            rows,
            Start::Required,
        );
        if !inner.is_chain || knob.is_none() {
            return false;
        }
        scheme.list_first(std::slice::from_ref(&knob));
        if !self.allows(earlier, step.clone()) {
            let Some(least) = SKEWS.into_iter().find(is_legal) else {
                return false;
            };
            // At the least skew, a row still waits for the row above in the same iteration.
            let knob = Knob::new(
                "skew",
                &inner.name,
                Vec::from_iter(least..=2 * least + 2),
                f64::from(least + 1),
                Start::Required,
            );
            scheme.add(skew(1), Some("factor"), [knob]);
        }
        scheme.add(step, Some("size"), [knob]);
        inner::add_unrolling(
            scheme,
            &inner.name,
            inner.trips,
            Start::on_if(self.processor.vector_bytes == 0),
        );
        scheme.estimate = core
            .least_cycles(1.0)
            .max(core.cycles(self.processor, &[]) / rows)
            * 1.5;
        true
    }
}

impl Shape {
    /// Of the three innermost loops, one must add to results that the other two tell apart.
    fn of(core: &Core) -> Option<Self> {
        let band = core.loops.len().checked_sub(3)?..core.loops.len();
        let written = Vec::from_iter((0..core.uses.len()).filter(|&at| core.uses[at].writes));
        let stride = |depth: usize, wanted: Stride| {
            written
                .iter()
                .any(|&at| core.loops[depth].strides[at] == wanted)
        };
        let holds_results =
            |&depth: &usize| core.loops[depth].is_chain || stride(depth, Stride::Same);
        let across = band.clone().rev().find(holds_results)?;
        let others = Vec::from_iter(band.filter(|&depth| depth != across));
        let is_side_by_side = |depth: usize| stride(depth, Stride::Next);
        let (tall, wide) = match is_side_by_side(others[0]) && !is_side_by_side(others[1]) {
            true => (others[1], others[0]),
            false => (others[0], others[1]),
        };
        // Only what stays the same along a side is loaded once for the whole side.
        let shares = |depth: usize| core.loops[depth].strides.contains(&Stride::Same);
        (shares(tall) && shares(wide)).then_some(Self { tall, wide, across })
    }
}

fn block(loops: &[&str], across: &str) -> Step {
    Step::RegisterBlock {
        loops: loops.iter().map(|name| (*name).to_owned()).collect(),
        size: OneOrEach::One(2),
        across: across.to_owned(),
    }
}

/// Whole numbers of vectors that fit the loop, and at most 8 of them.
fn sides(lanes: u32, trips: f64) -> Vec<u32> {
    let sides = SIDES
        .into_iter()
        .filter(|side| lanes == 1 || *side <= 8)
        .map(|side| side * lanes);
    sides.filter(|side| f64::from(*side) <= trips).collect()
}
