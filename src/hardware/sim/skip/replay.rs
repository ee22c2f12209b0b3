//! Takes a nest's accesses through the tags of the caches, in program order and in no time.

use std::ops::Range;

use super::effort::Effort;
use super::guards::Digest;
use super::misses::Misses;
use super::nest::{Loop, Nest};
use super::patterns::Patterns;
use super::streams::{Echo, Stream, Streamer};
use super::survey::{Observation, Survey};
use super::terrain::{self, Terrain, Trial};
use crate::hardware::sim::deadline::Deadline;
use crate::hardware::sim::hierarchy::Hierarchy;

/// A longer loop is replayed in pieces, between which the run can be stopped.
const MOST_PASSES_AT_ONCE: u64 = 1 << 17;
/// The accesses in a window of an inner loop, and in a loop for which a survey is worth setting up.
const WINDOW_ACCESSES: f64 = 1200.0;
const LONG_ACCESSES: f64 = 12_000.0;

/// What replays work on, and with.
pub struct Site<'a> {
    pub hierarchy: &'a mut Hierarchy,
    pub patterns: &'a Patterns,
    pub deadline: &'a Deadline,
    pub streamer: &'a mut Streamer,
    /// The accesses that the run has replayed, and the like.
    pub work: &'a mut f64,
}

impl Site<'_> {
    /// Gives the misses in L2 that replays have left open.
    pub fn flush(&mut self) -> Misses {
        self.streamer.requests.flush(&mut self.hierarchy.backing)
    }
}

/// How an inner loop is replayed.
enum Way {
    Whole,
    /// By a survey, which needs a terrain.
    Surveyed(Option<Box<Terrain>>),
}

pub struct Replay {
    pub nest: Nest,
    /// For each loop; or empty, if all are replayed whole.
    ways: Vec<Way>,
}

impl Replay {
    pub fn new(nest: Nest, is_whole: bool) -> Self {
        let way =
            |own: &Loop| match own.times > 2 && own.times as f64 * own.accesses >= LONG_ACCESSES {
                true => Way::Surveyed(None),
                false => Way::Whole,
            };
        let ways = nest.loops.iter().filter(|_| !is_whole).map(way).collect();
        Self { nest, ways }
    }

    pub fn try_out(&self, number: usize, terrain: &Terrain, pass: u64, site: &mut Site) -> Trial {
        let streams = self.nest.streams(number);
        terrain.try_out(streams, pass, site.hierarchy)
    }

    /// Replays the window of a loop that begins with this pass.
    pub fn observe(
        &mut self,
        number: usize,
        terrain: &Terrain,
        effort: Effort,
        pass: u64,
        site: &mut Site,
    ) -> Observation {
        let (trial, before) = (self.try_out(number, terrain, pass, site), *site.work);
        let misses = self.run(number, pass..pass + terrain.window, effort, site) + site.flush();
        Observation {
            pass,
            trial,
            misses,
            is_sample: false,
            work: *site.work - before,
        }
    }

    /// Sweeps passes of a loop, for its survey.
    pub fn pass_over(
        &self,
        number: usize,
        terrain: &mut Terrain,
        survey: &mut Survey,
        passes: Range<u64>,
        site: &mut Site,
    ) -> Misses {
        let (streams, before) = (self.nest.streams(number), site.hierarchy.swept_lines());
        let found = terrain.sweep(streams, passes.clone(), survey.holds(), site.hierarchy);
        let lines = site.hierarchy.swept_lines() - before;
        *site.work += lines as f64;
        site.deadline.has_passed(lines);
        survey.add_swept(passes.end - passes.start, found)
    }

    /// All passes of a long inner loop: by a survey, unless it has too few windows for one.
    fn run_long(&mut self, number: usize, effort: Effort, site: &mut Site) -> Misses {
        let Loop {
            times, accesses, ..
        } = self.nest.loops[number];
        let terrain = match std::mem::replace(&mut self.ways[number], Way::Whole) {
            Way::Surveyed(Some(known)) => Some(known),
            _ => {
                let streams = self.nest.streams(number);
                let period =
                    terrain::period(streams.iter().map(|own| own.step as i64), site.hierarchy);
                let window = terrain::window(period, WINDOW_ACCESSES / accesses);
                let terrain = || Terrain::of(streams, window, site.patterns, site.hierarchy);
                (2 * window <= times).then(terrain).flatten().map(Box::new)
            }
        };
        let Some(mut terrain) = terrain else {
            return self.run(number, 0..times, effort, site);
        };
        let misses = site.flush() + self.survey(number, &mut terrain, effort, site);
        self.ways[number] = Way::Surveyed(Some(terrain));
        misses
    }

    fn survey(
        &mut self,
        number: usize,
        terrain: &mut Terrain,
        effort: Effort,
        site: &mut Site,
    ) -> Misses {
        let (times, window) = (self.nest.loops[number].times, terrain.window);
        let mut survey = Survey::new(0..times, window, effort, Digest(site.work.to_bits()));
        let (mut misses, mut pass) = (Misses::default(), 0);
        while pass < times && !site.deadline.has_passed(1) {
            let due = if survey.due > times - window {
                times
            } else {
                survey.due
            };
            if due > pass {
                self.pass_over(number, terrain, &mut survey, pass..due, site);
                pass = due;
            } else {
                let seen = self.observe(number, terrain, survey.effort_of_window(), pass, site);
                misses += seen.misses;
                survey.observe(terrain, seen);
                pass += window;
            }
        }
        misses + survey.swept_misses()
    }

    /// Replays these passes, which deserve `effort` together. Some misses in L2 may be left to a later flush.
    pub fn run(
        &mut self,
        number: usize,
        passes: Range<u64>,
        effort: Effort,
        site: &mut Site,
    ) -> Misses {
        let Loop {
            inner,
            lingers,
            accesses,
            ..
        } = self.nest.loops[number];
        if inner == 0 {
            return self.run_innermost(number, passes, site);
        }
        let each = effort.part(1.0 / ((passes.end - passes.start) as f64 * accesses));
        let (mut misses, mut echo, mut pass) = (Misses::default(), Echo::default(), passes.start);
        while pass < passes.end && !site.deadline.has_passed(1) {
            let stays = |most, stream: &Stream| stream.stays(pass, self.nest.line_bytes, most);
            let alike = if lingers {
                (self.nest.streams(number).iter()).fold(passes.end - pass, stays)
            } else {
                1
            };
            let first = self.run_inner_loops(number, pass, each, site);
            misses += first;
            if alike > 1 {
                let repeated = echo.after(first, || {
                    misses += site.flush();
                    self.run_inner_loops(number, pass, each, site) + site.flush()
                });
                misses += repeated.times(alike - 1);
            }
            pass += alike;
        }
        misses
    }

    #[inline(always)]
    fn run_innermost(&self, number: usize, passes: Range<u64>, site: &mut Site) -> Misses {
        let (streams, mut misses, mut pass) =
            (self.nest.streams(number), Misses::default(), passes.start);
        loop {
            let end = passes.end.min(pass + MOST_PASSES_AT_ONCE);
            let accesses = (end - pass) * streams.len() as u64;
            misses += site.streamer.replay(streams, pass..end, site.hierarchy);
            (pass, *site.work) = (end, *site.work + accesses as f64);
            if site.deadline.has_passed(accesses) || pass == passes.end {
                return misses;
            }
        }
    }

    /// Each access of the pass deserves the effort `each`.
    fn run_inner_loops(
        &mut self,
        number: usize,
        pass: u64,
        each: Effort,
        site: &mut Site,
    ) -> Misses {
        let (mut misses, mut child) = (Misses::default(), number);
        while let Some(next) = self.nest.next_child(number, child) {
            child = next;
            self.nest.enter(child, pass);
            let Loop {
                times,
                inner,
                accesses,
                ..
            } = self.nest.loops[child];
            let effort = || each.part(times as f64 * accesses);
            misses += match (self.ways.get(child), inner) {
                (Some(Way::Surveyed(_)), _) => self.run_long(child, effort(), site),
                (_, 0) => self.run_innermost(child, 0..times, site),
                _ => self.run(child, 0..times, effort(), site),
            };
        }
        misses
    }
}
