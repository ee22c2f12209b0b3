//! Tiles for the caches: a size for each loop, at one or two levels.

use super::core::{Core, Stride};
use super::{Knob, Proposer, Scheme, Start};
use crate::loops::transform::Step;
use crate::loops::transform::step::OneOrEach;

const SIZES: [u32; 16] = [
    4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048,
];
/// The tiles around the tiles are at least this long.
const LEAST_OUTER: u32 = 192;
/// Only the innermost loops are tiled.
const BAND_LIMIT: usize = 3;
/// The innermost side stays so many times as long as the others, since whole lines and vectors lie along it.
const INNER_LEAD: f64 = 4.0;

/// The sizes that cut a loop of so many trips.
pub fn sizes(trips: f64) -> Vec<u32> {
    let cuts = |size: &u32| f64::from(*size) < trips;
    SIZES.into_iter().filter(cuts).collect()
}

pub fn tile(name: &str, size: u32, outside: Option<&str>) -> Step {
    Step::Tile {
        loops: vec![name.to_owned()],
        size: OneOrEach::One(size),
        outside: outside.filter(|outside| *outside != name).map(String::from),
    }
}

impl Proposer<'_> {
    /// `core` has its loops in the order that `earlier` gives them.
    pub(super) fn add_tiles(&self, scheme: &mut Scheme, core: &Core, earlier: &[Step]) {
        let [near, ..] = self.processor.caches[..] else {
            return;
        };
        let all = Vec::from_iter(0..core.uses.len());
        let bytes_from = |top: usize| core.footprint(&all, &core.trips(top));
        let is_large = |top: &usize| bytes_from(*top) > near as f64 / 2.0;
        // A tile that is of no use is not attempted, since its refusal would be shown as the obstacle.
        let widest = Some(core.loops.len().saturating_sub(BAND_LIMIT)).filter(is_large);
        let Some(top) = widest
            .and_then(|_| self.band(core, earlier))
            .filter(is_large)
        else {
            return;
        };
        let (band, outside) = (&core.loops[top..], &*core.loops[top].name);
        let (bytes, cache) = (
            bytes_from(top),
            self.processor.caches[self.processor.caches.len() - 1],
        );
        let has_two_levels = self.processor.caches.len() > 1 && bytes > cache as f64;
        for level in band.iter().filter(|_| has_two_levels && band.len() > 2) {
            let mut sizes = sizes(level.trips);
            sizes.retain(|size| *size >= LEAST_OUTER);
            let knob = Knob::new("outer", &level.name, sizes, level.trips / 2.0, Start::Off);
            scheme.add(tile(&level.name, 1, Some(outside)), Some("size"), [knob]);
        }
        let sides = core.fitting(top, cache);
        // The outermost loop goes last, so that the others' tiles lie around its own.
        for (level, side) in band.iter().zip(sides).rev() {
            let (is_cut, sizes) = (side < level.trips, sizes(level.trips));
            let wanted = if is_cut { side } else { level.trips / 4.0 };
            let knob = Knob::new("tile", &level.name, sizes, wanted, Start::on_if(is_cut));
            scheme.add(tile(&level.name, 1, Some(outside)), Some("size"), [knob]);
        }
    }

    /// The depth of the outermost loop that another's tiles may go around.
    fn band(&self, core: &Core, earlier: &[Step]) -> Option<usize> {
        let depth = core.loops.len();
        (depth.saturating_sub(BAND_LIMIT)..depth - 1).find(|&top| {
            let outside = Some(&*core.loops[top].name);
            let mut inner = core.loops[top + 1..].iter();
            inner.any(|level| self.allows(earlier, tile(&level.name, 3, outside)))
        })
    }
}

impl Core {
    pub(super) fn trips(&self, from: usize) -> Vec<f64> {
        self.loops[from..].iter().map(|own| own.trips).collect()
    }

    /// The sides of a tile, from depth `top` inward, in which what that loop uses again fills half of the cache.
    pub(super) fn fitting(&self, top: usize, cache: u64) -> Vec<f64> {
        let (outer, inner) = (&self.loops[top], self.innermost());
        let is_transposed =
            |at: usize| (outer.strides[at], inner.strides[at]) == (Stride::Next, Stride::Far);
        let is_reused = |&at: &usize| outer.strides[at] == Stride::Same || is_transposed(at);
        let reused: Vec<usize> = (0..self.uses.len()).filter(is_reused).collect();
        let mut sides = self.trips(top);
        let last = sides.len() - 1;
        while self.footprint(&reused, &sides) > cache as f64 / 2.0 {
            let length = |at: usize| sides[at] / if at == last { INNER_LEAD } else { 1.0 };
            match (0..=last)
                .filter(|&at| at > 0 || reused.iter().any(|&own| is_transposed(own)))
                .max_by(|&a, &b| length(a).total_cmp(&length(b)))
            {
                Some(longest) if sides[longest] > f64::from(SIZES[0]) => sides[longest] /= 2.0,
                _ => break,
            }
        }
        sides
    }
}
