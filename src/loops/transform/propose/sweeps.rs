//! Tiles in time, where each pass of an outer loop sweeps over the same grid.

use super::core::{Core, Stride};
use super::{Knob, Proposer, Scheme, Start, tiles};
use crate::loops::transform::Step;

const STEPS: [u32; 10] = [2, 3, 4, 6, 8, 12, 16, 24, 32, 64];
const FIRST_STEPS: f64 = 10.0;
/// The first side of a tile that has two.
const FIRST_ROWS: f64 = 16.0;
const MOST_DIMENSIONS: usize = 2;

impl Proposer<'_> {
    /// `cores` have the same outermost loop.
    pub(super) fn sweeps(&self, cores: &[&Core]) -> Vec<Scheme> {
        let is_sweep = |core: &&Core| {
            core.loops.len() > 1 && core.loops[0].strides.iter().all(|own| *own == Stride::Same)
        };
        let grid = cores.iter().rev().max_by_key(|core| core.loops.len());
        let Some(grid) = grid.filter(|_| cores.iter().all(is_sweep)) else {
            return Vec::new();
        };
        let is_large = self
            .processor
            .caches
            .first()
            .is_some_and(|near| grid.slice(1) > *near as f64);
        let dimensions = 1..=MOST_DIMENSIONS.min(grid.loops.len() - 1);
        dimensions
            .filter(|_| is_large)
            .filter_map(|count| self.in_time(cores, grid, count))
            .collect()
    }

    /// With tiles in so many dimensions of the grid.
    fn in_time(&self, cores: &[&Core], grid: &Core, dimensions: usize) -> Option<Scheme> {
        let (time, caches) = (&grid.loops[0], &self.processor.caches);
        let step = Step::TimeTile {
            r#loop: time.name(),
            size: vec![4; dimensions + 1],
        };
        let earlier = std::slice::from_ref(&step);
        self.attempt(earlier).ok()?;
        let steps = STEPS
            .into_iter()
            .filter(|count| f64::from(*count) < time.trips);
        let steps =
            Vec::from_iter(steps.chain(
                (time.trips <= f64::from(STEPS[STEPS.len() - 1])).then_some(time.trips as u32),
            ));
        let mut knobs = vec![Knob::new(
            "steps",
            &time.name,
            steps,
            FIRST_STEPS,
            Start::Required,
        )];
        // A line can stay in the nearest cache. A tile with rows leans back in time by about as many again.
        let mut room = if grid.loops.len() == 2 {
            caches[0]
        } else {
            caches[caches.len() - 1]
        } as f64
            / 2.0;
        for (at, level) in grid.loops.iter().enumerate().skip(1).take(dimensions) {
            let wanted = if at < dimensions {
                FIRST_ROWS
            } else {
                room / grid.slice(at + 1)
            };
            room /= 2.0 * wanted;
            knobs.push(Knob::new(
                "tile",
                &level.name,
                tiles::sizes(level.trips),
                wanted,
                Start::Required,
            ));
        }
        knobs.iter().all(Option::is_some).then_some(())?;
        let mut scheme = Scheme::new("time", &grid.names(0)[..=dimensions], &[]);
        scheme.add(step.clone(), Some("size"), knobs);
        for core in cores {
            if self.add_rows(&mut scheme, core, earlier).is_none() {
                self.add_inner(&mut scheme, core, earlier, 1);
            }
        }
        Some(scheme)
    }
}

impl Core {
    /// The bytes that the loops from this depth inward touch.
    fn slice(&self, depth: usize) -> f64 {
        self.footprint(&Vec::from_iter(0..self.uses.len()), &self.trips(depth))
    }
}
