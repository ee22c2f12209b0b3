//! What stays the same each time that a loop runs: its windows, their footprint, and how the caches hold it.

use std::ops::Range;

use super::footprint::{self, Patch, cycle};
use super::level::{Count, Ground, Level};
use super::misses::Misses;
use super::patterns::Patterns;
use super::streams::Stream;
use crate::hardware::sim::hierarchy::Hierarchy;
use crate::hardware::sim::pipeline::Timing;

/// A window is made up to this many times as long if its rows then keep their place in a line.
const MOST_STRETCHING: f64 = 2.0;
/// The times that the pipeline is filled before it has found a loop's pace.
const FILLINGS: f64 = 2.8;
/// Windows take turns among at most so many ways of falling into lines and sets.
pub const MOST_PHASES: u64 = 8;

/// For each level, what a sweep of a window would find; or nothing, where its lines plainly have room.
pub type Trial = [Option<Count>; 2];

pub struct Terrain {
    /// In passes.
    pub window: u64,
    patches: Vec<Patch>,
    /// As [`Hierarchy::data_caches`] gives them.
    pub levels: [Option<Level>; 2],
    /// The windows after which all streams share lines and sets in the same way again.
    pub cycle: u64,
}

impl Terrain {
    /// With windows of so many passes.
    pub fn of(
        streams: &[Stream],
        window: u64,
        patterns: &Patterns,
        hierarchy: &mut Hierarchy,
    ) -> Option<Self> {
        let l1 = &hierarchy.data.cache.tags;
        let (line_bytes, sets) = (l1.line_bytes(), l1.sets());
        let patches = footprint::of(streams, patterns, line_bytes)?;
        let ground = Ground {
            patches: &patches,
            streams,
        };
        let levels = (hierarchy.data_caches()).map(|tags| Some(Level::new(ground, window, tags?)));
        // L2 has more sets than any loop goes round in a few windows.
        let is_tight_behind = (levels[1].iter()).any(|l2| !l2.is_roomy && !l2.is_blind);
        let shifts = (patches.iter()).map(|patch| streams[patch.stream].step.wrapping_mul(window));
        let anchor = shifts.clone().next().unwrap_or(0);
        let own_cycle = |shift: u64| match shift != 0 && is_tight_behind {
            true => u64::MAX,
            false => cycle(shift.wrapping_sub(anchor) as i64, sets * line_bytes)
                .max(cycle(shift as i64, line_bytes)),
        };
        let cycle = shifts.map(own_cycle).max().unwrap_or(1);
        Some(Self {
            window,
            patches,
            levels,
            cycle,
        })
    }

    /// The lines that a window brings into L1, conflicts aside.
    pub fn new_lines(&self) -> f64 {
        self.levels[0]
            .as_ref()
            .map_or(0.0, |l1| l1.lines - l1.old_lines)
    }

    /// In how many ways windows fall into the lines of L1.
    pub fn phases(&self) -> u64 {
        self.levels[0]
            .as_ref()
            .map_or(1, |l1| l1.alignment.min(MOST_PHASES))
    }

    /// Of the window that begins with this pass. It changes no cache.
    pub fn try_out(&self, streams: &[Stream], pass: u64, hierarchy: &mut Hierarchy) -> Trial {
        let (patches, mut found) = (&self.patches[..], [None; 2]);
        for (kind, tags) in hierarchy.data_caches().into_iter().enumerate() {
            if let (Some(level), Some(tags)) = (&self.levels[kind], tags)
                && (kind == 0 || !level.is_roomy)
            {
                found[kind] = Some(level.try_out(Ground { patches, streams }, pass, tags));
            }
        }
        found
    }

    /// The lines of the window that begins with this pass which L2 lacks now.
    pub fn missing(&self, streams: &[Stream], pass: u64, hierarchy: &Hierarchy) -> Option<i64> {
        let (level, l2) = (self.levels[1].as_ref()?, hierarchy.backing.l2.as_ref()?);
        level.missing(streams, pass, &l2.tags)
    }

    /// Sweeps these passes. `holds` says which levels were seen to miss no more than sweeps do.
    pub fn sweep(
        &mut self,
        streams: &[Stream],
        passes: Range<u64>,
        holds: [bool; 2],
        hierarchy: &mut Hierarchy,
    ) -> Misses {
        let (patches, mut found) = (&self.patches[..], [(0, 0); 2]);
        for (kind, tags) in hierarchy.data_caches().into_iter().enumerate() {
            if let (Some(level), Some(tags)) = (&mut self.levels[kind], tags) {
                let ground = Ground { patches, streams };
                found[kind] = level.pass_over(ground, passes.clone(), holds[kind], tags);
            }
        }
        Misses::of_caches(found)
    }
}

/// The instructions that fill the pipeline, so that it has forgotten what came before them.
pub fn lead(timing: &Timing) -> u64 {
    (FILLINGS * timing.in_flight() as f64) as u64
}

/// The passes in a window, which are at least `least`, and whole periods if that is not too many.
pub fn window(period: u64, least: f64) -> u64 {
    let most = 1 << ((least * MOST_STRETCHING) as u64).max(1).ilog2();
    (least.ceil() as u64)
        .max(1)
        .next_multiple_of(period.min(most))
}

/// The passes after which streams with these steps fall into the lines of the last cache in the same way again.
pub fn period(steps: impl Iterator<Item = i64>, hierarchy: &Hierarchy) -> u64 {
    let last = (hierarchy.backing.l2.as_ref()).unwrap_or(&hierarchy.data.cache);
    cycle(
        steps.fold(0, |bits, step| bits | step),
        last.tags.line_bytes(),
    )
}
