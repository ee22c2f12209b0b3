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
        Vec::from_iter(orders.filter_map(|(shape, outer)| self.block(core, shape, outer)))
    }

    /// `outer` has the two blocked loops in the order wanted.
    fn block(&self, core: &Core, shape: Shape, outer: [usize; 2]) -> Option<Scheme> {
        let top = core.loops.len() - 3;
        let depths = Vec::from_iter((0..top).chain(outer).chain([shape.across]));
        let [tall, wide, across] = [shape.tall, shape.wide, shape.across].map(|at| &core.loops[at]);
        let earlier = Vec::from_iter(interchange(core, &depths));
        let step = block(&[&tall.name, &wide.name], &across.name);
        self.allows(&earlier, step.clone()).then_some(())?;
        let (lanes, sides) = (self.lanes(core), self.sides(core, shape));
        let width = sides[1].as_ref()?.usual;
        sides[0].as_ref()?;
        let ordered = core.in_order(&depths);
        let mut scheme = Scheme::new("block", &ordered.names(top)[..2], &earlier);
        scheme.list_first(&sides);
        self.add_panel_tiles(&mut scheme, &ordered, outer[0] == shape.wide, width.into());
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
        scheme.estimate = core.least_cycles(lanes.into());
        Some(scheme)
    }

    /// One block of rows for all of these cores, which lie side by side in the same loop over rows.
    pub(super) fn shared_block(&self, cores: &[&Core]) -> Option<Scheme> {
        let rows = &cores[0].loops[Shape::of(cores[0])?.tall].name;
        let (mut scheme, mut steps) = (Scheme::new("block", &[rows.to_string()], &[]), Vec::new());
        for core in cores {
            let shape = Shape::of(core).filter(|own| core.loops[own.tall].name == *rows)?;
            // The first step leaves the other cores in a short loop over the block's rows.
            let tall = format!("{rows}{}", if steps.is_empty() { "" } else { ".block" });
            steps.push(block(
                &[&tall, &core.loops[shape.wide].name],
                &core.loops[shape.across].name,
            ));
            self.attempt(&steps).ok()?;
            let sides = self.sides(core, shape);
            sides.iter().all(Option::is_some).then_some(())?;
            scheme.add(steps.last()?.clone(), Some("size"), sides);
        }
        Some(scheme)
    }

    pub(super) fn lanes(&self, core: &Core) -> u32 {
        (self.processor.vector_bytes / core.bytes()).max(1) as u32
    }

    /// The knobs for its height and its width.
    fn sides(&self, core: &Core, shape: Shape) -> [Option<Knob>; 2] {
        let (lanes, results) = (
            self.lanes(core),
            f64::from(self.processor.registers) * FOR_RESULTS,
        );
        // Without vectors, a square loads the least. Integers and addresses then compete for the registers.
        let (height, vectors) = match lanes {
            1 => ((results / 2.0).sqrt(), (results / 2.0).sqrt()),
            _ => (results / VECTORS, VECTORS),
        };
        [(shape.tall, 1, height), (shape.wide, lanes, vectors)].map(|(at, lanes, count)| {
            let level = &core.loops[at];
            Knob::new(
                "block",
                &level.name,
                sides(lanes, level.trips),
                count * f64::from(lanes),
                Start::Required,
            )
        })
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

pub fn block(loops: &[&str], across: &str) -> Step {
    Step::RegisterBlock {
        loops: loops.iter().map(|name| (*name).to_owned()).collect(),
        size: OneOrEach::One(2),
        across: across.to_owned(),
    }
}

/// Whole numbers of vectors that fit the loop, and at most 8 of them.
pub fn sides(lanes: u32, trips: f64) -> Vec<u32> {
    let sides = SIDES
        .into_iter()
        .filter(|side| lanes == 1 || *side <= 8)
        .map(|side| side * lanes);
    sides.filter(|side| f64::from(*side) <= trips).collect()
}
