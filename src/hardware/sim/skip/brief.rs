//! A brief visit to a loop of short passes, too short to repay a survey or a fit.
//!
//! Once the pipeline is full, such a loop takes the same time for each period of its streams. So windows of
//! whole periods are simulated until they repeat, the further whole ones are replayed and charged alike, and the pipeline goes on
//! from where it was with the rest.

use std::ops::Range;
use std::rc::Rc;

use super::Progress;
use super::misses::Misses;
use super::nest::Nest;
use super::patterns::Patterns;
use super::stretch::Stretch;
use super::tally::Tally;
use super::{backlog, sample, terrain};
use crate::hardware::machine::Activity;
use crate::hardware::sim::feeder::Feeder;
use crate::hardware::sim::pipeline::Timing;

/// The least instructions in the window, and the least that are worth skipping.
const BRIEF_WINDOW: u64 = 400;
const LEAST_SKIPPED: u64 = 500;
/// A period of more instructions is longer than what is in flight.
const PACED: u64 = 200;
/// Two windows agree if their cycles are within this share.
const AGREEING: f64 = 0.02;
/// Where the pipeline has a rhythm of its own, a sample may be off by part of a miss. So it lasts for so many.
const LEAST_LATENCIES: u64 = 20;
/// The share of the skipped cycles that may rest on a guess at the price of misses.
const UNEVEN: f64 = 0.1;
/// Longer passes differ too much from each other.
const LONGEST_PASS: u64 = 800;

/// The run at the start of a window.
#[derive(Clone, Copy)]
struct Mark {
    pass: u64,
    activity: Activity,
    lessons: u64,
    /// Of the pipeline, as a hash.
    state: u64,
}

pub struct Brief {
    stretch: Rc<Stretch>,
    tally: Tally,
    /// The passes in a window, and the one that begins at the next mark.
    window: u64,
    pass: u64,
    /// Whether a period is longer than what is in flight, so that its misses set the pipeline's pace.
    is_paced: bool,
    has_stores: bool,
    mark: Option<Mark>,
    /// The cycles of the window before.
    before: Option<u64>,
    pub skipped: u64,
    /// Whether those passes missed so unlike the window that the loop is better left to the pipeline.
    pub was_uneven: bool,
}

impl Brief {
    /// The instructions in the shortest stretch that it can serve.
    pub fn least_instructions(timing: &Timing) -> u64 {
        terrain::lead(timing) + BRIEF_WINDOW + LEAST_SKIPPED
    }

    pub fn plan(
        stretch: Rc<Stretch>,
        timing: &Timing,
        feeder: &Feeder,
        patterns: &Patterns,
    ) -> Option<Self> {
        let (each, hierarchy) = (stretch.pass_instructions, &feeder.hierarchy);
        let period = terrain::period(stretch.accesses.iter().map(|own| own.1), hierarchy);
        let (lead, window) = (
            terrain::lead(timing).div_ceil(each),
            BRIEF_WINDOW.div_ceil(each).next_multiple_of(period),
        );
        let skipped = stretch.passes.checked_sub(lead + window)? / window * window;
        (each <= LONGEST_PASS && skipped * each >= LEAST_SKIPPED).then_some(())?;
        let nest = Nest::of(&stretch, patterns, feeder);
        Some(Self {
            has_stores: nest
                .streams(0)
                .iter()
                .any(|stream| stream.write && !stream.is_constant),
            tally: Tally::whole(nest, stretch.passes, window),
            stretch,
            window,
            pass: lead,
            is_paced: period * each > PACED,
            mark: None,
            before: None,
            skipped: 0,
            was_uneven: false,
        })
    }

    pub fn next_mark(&self) -> u64 {
        self.stretch.start_of(self.pass)
    }

    /// The counts of instructions between which its passes lie.
    pub fn span(&self) -> Range<u64> {
        self.stretch.began..self.stretch.start_of(self.stretch.passes + 1)
    }

    /// At the start of a window, skips if those before can stand for it. False if it needs to hear of no further one.
    pub fn mark(
        &mut self,
        feeder: &mut Feeder,
        progress: &mut Progress,
        patterns: &Patterns,
    ) -> bool {
        // With a backlog of misses, a window does not show what it costs.
        if backlog::now(feeder) > 0 && self.has_stores
            || backlog::is_of_stores(backlog::now(feeder), feeder, progress)
        {
            return false;
        }
        progress.memo.collect(&mut progress.activity);
        let now = Mark {
            pass: self.pass,
            activity: feeder.counted(progress.activity),
            lessons: feeder.predictor.lessons(),
            state: progress.memo.digest(progress.state),
        };
        // What happens only once must not be repeated.
        let is_usual = |mark: &Mark| {
            (mark.lessons, mark.activity.l1i_misses) == (now.lessons, now.activity.l1i_misses)
        };
        let mark = self.mark.take().filter(is_usual).unwrap_or(now);
        let (sample, passes) = (now.activity.since(&mark.activity), now.pass - mark.pass);
        let is_long = sample.cycles >= LEAST_LATENCIES * feeder.hierarchy.backing.memory_cycles;
        // Where lines fight for a set, the pace can change some way into the loop.
        let agrees =
            |before: u64| before.abs_diff(sample.cycles) as f64 <= AGREEING * before as f64;
        let is_steady = mark.state == now.state || self.is_paced && self.before.is_some_and(agrees);
        if passes > 0 && (is_steady || is_long) {
            self.repeat(&sample, passes, feeder, progress, patterns);
            return false;
        }
        self.before = (passes > 0).then_some(sample.cycles);
        self.mark = Some(if self.is_paced { now } else { mark });
        self.pass += self.window;
        self.pass + self.window <= self.stretch.passes
    }

    /// Skips all whole windows that are left, given a sample of so many passes.
    fn repeat(
        &mut self,
        sample: &Activity,
        of: u64,
        feeder: &mut Feeder,
        progress: &mut Progress,
        patterns: &Patterns,
    ) {
        self.skipped = (self.stretch.passes - self.pass) / self.window * self.window;
        let passes = self.pass..self.pass + self.skipped;
        let misses = self
            .tally
            .skip(passes.clone(), &mut progress.site(feeder, patterns));
        let mut all = Activity::default();
        all.add_share(sample, self.skipped as f64 / of as f64);
        let (more, error) =
            sample::guess_cycles(sample, misses - Misses::of(&all), &feeder.hierarchy);
        progress.doubt += error;
        self.was_uneven = error > UNEVEN * all.cycles as f64;
        let has_l2 = feeder.hierarchy.backing.l2.is_some();
        let all = sample::as_skipped(all, all.cycles as f64 + more, misses, has_l2);
        feeder.skipped += &all;
        backlog::carry_over(&all, 0, feeder);
        self.stretch
            .skip(passes, feeder, &mut progress.memo.shapes, patterns);
    }
}
