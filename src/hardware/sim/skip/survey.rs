//! The misses of one run of a loop, from a few of its windows.
//!
//! Some windows are observed, access by access. The others are only swept, and taken to have the
//! same surplus. How much that varies decides how many are observed.

use std::ops::{Range, RangeInclusive};

use super::effort::Effort;
use super::guards::Digest;
use super::misses::Misses;
use super::surplus::{self, Surplus};
use super::terrain::{MOST_PHASES, Terrain, Trial};

/// The standard error allowed in each kind of miss, relative to its count.
const COUNTER_ERROR: f64 = 0.03;
/// However much they vary, at most this many times the usual number of windows are observed.
const MOST_OBSERVED: f64 = 8.0;
/// A window is replaced if the lines that it found, or did not, may be this share of its misses or its cycles.
const DOUBTFUL_MISSES: f64 = 0.04;
const DOUBTFUL_CYCLES: f64 = 0.001;
/// Where first-level misses take this share of the time, rare conflicts add little to them.
const BUSY: f64 = 0.05;
/// The misses that the pipeline may count on the wrong side of a window's end. In L1, two too many are more often a conflict.
const BLUR: [RangeInclusive<i64>; 2] = [-4..=1, -4..=4];

/// A window that was observed.
pub struct Observation {
    pub pass: u64,
    pub trial: Trial,
    pub misses: Misses,
    /// Whether it went through the pipeline.
    pub is_sample: bool,
    /// What it took, in accesses replayed.
    pub work: f64,
}

pub struct Survey {
    passes: Range<u64>,
    /// The passes in a window.
    window: u64,
    pub effort: Effort,
    /// Differs between runs, so that they do not all observe the same windows.
    seed: Digest,
    surplus: [Surplus; 2],
    /// The windows observed, where the latest ends, and what they took.
    observed: u64,
    seen_until: u64,
    work: f64,
    /// How many should be observed in all, and the pass with which the next begins.
    wanted: u64,
    pub due: u64,
    /// The passes that were only swept, and what that found.
    swept: u64,
    found: Misses,
}

impl Survey {
    pub fn new(passes: Range<u64>, window: u64, effort: Effort, seed: Digest) -> Self {
        Self {
            window,
            effort,
            seed,
            surplus: Default::default(),
            observed: 0,
            seen_until: passes.start,
            work: 0.0,
            wanted: 1,
            due: passes.start,
            swept: 0,
            found: Misses::default(),
            passes,
        }
    }

    fn windows(&self) -> u64 {
        ((self.passes.end - self.passes.start) / self.window).max(1)
    }

    /// The effort that the next observed window deserves.
    pub fn effort_of_window(&self) -> Effort {
        (self.effort).of_window(self.windows(), self.wanted.max(self.observed + 1))
    }

    pub fn observe(&mut self, terrain: &Terrain, seen: Observation) {
        // Where streams drift, a window stands for the swept ones before it too. So the first, in which
        // arrays of like sizes often meet in the same sets, soon counts for little.
        let gap = (seen.pass - self.seen_until) / self.window;
        let weight = 1 + if terrain.cycle > MOST_PHASES { gap } else { 0 };
        let cycles = self.effort_of_window().cycles;
        for (kind, level) in terrain.levels.iter().enumerate() {
            let Some(level) = level else { continue };
            let real = seen.misses.by_level()[kind];
            let blur = if seen.is_sample {
                BLUR[kind].clone()
            } else {
                0..=0
            };
            let swept = surplus::foretold(level, seen.trial[kind], real, blur);
            let unusual_lines = match self.observed {
                0 if !level.is_roomy => level.old_lines,
                _ if level.is_blind && seen.pass > self.seen_until => level.trailing_lines,
                _ => 0.0,
            };
            let doubt = unusual_lines.min(real.0 as f64) / 2.0;
            let is_doubtful = doubt > DOUBTFUL_MISSES * real.0 as f64
                || doubt * self.effort.prices[kind] > DOUBTFUL_CYCLES * cycles;
            self.surplus[kind].add(real, swept, weight as f64, is_doubtful);
        }
        (self.observed, self.work) = (self.observed + 1, self.work + seen.work);
        self.seen_until = seen.pass + self.window;
        self.wanted = self.windows_wanted(terrain);
        self.due = self.next_due(terrain);
    }

    /// How many windows of an endless loop would bring the error within bounds: in cycles, and in each count.
    fn windows_for_errors(&self, terrain: &Terrain) -> (f64, f64) {
        let allowed = self.effort.allowed_cycles() / self.windows() as f64;
        let (mut for_cycles, mut for_counts) = (0.0, 0.0f64);
        for (kind, level) in terrain.levels.iter().enumerate() {
            let Some(level) = level else { continue };
            let (surplus, price) = (&self.surplus[kind], self.effort.prices[kind]);
            let (variance, usual) = (
                surplus.variance(level),
                surplus.usual().max(allowed / price),
            );
            for_cycles += variance * (price / allowed).powi(2);
            for_counts = for_counts.max(variance / (COUNTER_ERROR * usual).powi(2));
        }
        (for_cycles, for_counts)
    }

    fn windows_wanted(&self, terrain: &Terrain) -> u64 {
        let (effort, kinds) = (&self.effort, self.windows().min(terrain.cycle) as f64);
        let (for_cycles, for_counts) = self.windows_for_errors(terrain);
        let needed = 1.0 / (1.0 / for_cycles.max(for_counts * effort.share.sqrt()) + 1.0 / kinds);
        let stalls = self.surplus[0].usual() * effort.prices[0] * self.windows() as f64;
        let is_even = stalls > BUSY * effort.cycles && for_counts < 0.25;
        let affordable = effort.work() * self.observed as f64 / self.work.max(1.0);
        let usual = effort.windows().max(affordable.min(kinds));
        let least = if is_even {
            usual.min(effort.boost())
        } else {
            usual
        };
        (needed.min(MOST_OBSERVED * usual).max(least.min(kinds)) + 0.5) as u64
    }

    /// Spreads the windows that are still wanted evenly over the rest, and over the phases.
    fn next_due(&self, terrain: &Terrain) -> u64 {
        let (pass, window) = (self.seen_until, self.window);
        let (next, left) = (
            (pass - self.passes.start) / window,
            (self.passes.end - pass) / window,
        );
        let (more, phases) = match terrain.cycle {
            cycle @ ..=MOST_PHASES => (self.wanted.saturating_sub(self.observed), cycle),
            // Samples that followed each other say no more of the rest than one does.
            _ => {
                let share = left as f64 / (next + left) as f64;
                ((self.wanted as f64 * share) as u64, terrain.phases())
            }
        };
        let mut levels = terrain.levels.iter().flatten();
        let would_doubt_again =
            levels.any(|level| level.is_blind && level.trailing_lines > 0.1 * level.lines);
        let is_doubtful = self.surplus.iter().any(Surplus::is_doubtful);
        if is_doubtful && (self.observed > 1 || more == 0 || would_doubt_again) {
            return pass;
        }
        if more == 0 || left == 0 {
            return u64::MAX;
        }
        let stratum = left.div_ceil(more);
        let gap = stratum / 2 + self.seed.and(pass).0 % stratum.div_ceil(2);
        let gap = gap.min(left.saturating_sub(more));
        let past_phase = (next + gap + phases - self.observed % phases) % phases;
        pass + gap.saturating_sub(past_phase) * window
    }

    /// Which levels have missed no more than their sweeps.
    pub fn holds(&self) -> [bool; 2] {
        self.surplus.each_ref().map(Surplus::is_zero)
    }

    /// Notes what a sweep of so many passes found. Gives their misses, as far as the surplus is known by now.
    pub fn add_swept(&mut self, passes: u64, found: Misses) -> Misses {
        (self.swept, self.found) = (self.swept + passes, self.found + found);
        self.with_surplus(found, passes)
    }

    /// Those of all the passes that were only swept.
    pub fn swept_misses(&self) -> Misses {
        self.with_surplus(self.found, self.swept)
    }

    fn with_surplus(&self, found: Misses, passes: u64) -> Misses {
        let (found, windows) = (found.by_level(), passes as f64 / self.window as f64);
        Misses::of_caches([0, 1].map(|kind| self.surplus[kind].added_to(found[kind], windows)))
    }
}
