//! One visit to a loop: takes samples of its windows until it knows the time of the others.

mod choice;

use std::ops::Range;
use std::rc::Rc;

use super::Progress;
use super::backlog::{self, Trend};
use super::effort::{Effort, WORK_OF_INSTRUCTION, Weight};
use super::footprint::cycle;
use super::misses::Misses;
use super::nest::Nest;
use super::patterns::Patterns;
use super::sample::{self, Costs, Sample};
use super::stretch::Stretch;
use super::tally::{Outset, Tally};
use super::terrain::{self, MOST_PHASES};
use crate::hardware::machine::Activity;
use crate::hardware::sim::feeder::Feeder;

/// With fewer windows of short passes, a loop is better timed whole, in a sample of the loop around it.
const LEAST_SHORT_WINDOWS: f64 = 1.6;
/// The share of inner loops' errors that is taken not to cancel out.
const INHERITED: f64 = 0.4;
/// The share by which the growth of a backlog may differ between windows.
const BACKLOG_ERROR: f64 = 0.1;
/// About what a predictor's counter costs in all, until it is trained.
const LESSON_CYCLES: f64 = 6.0;
/// A predictor that errs once in so many instructions is given so many to settle before any sample counts.
const RESTLESS: u64 = 100;
const SETTLING_INSTRUCTIONS: u64 = 100_000;

/// The run at the start of a window that goes through the pipeline.
struct Mark {
    activity: Activity,
    lessons: u64,
    blunders: u64,
    backlog: u64,
    work: f64,
    doubt: f64,
    /// Whether the pipeline holds the passes just before it.
    is_warm: bool,
    outset: Outset,
}

pub struct Visit {
    stretch: Rc<Stretch>,
    /// Of the stretch, with its last; and the one that begins at the next mark.
    passes: u64,
    pass: u64,
    /// The passes in a window, and the ways in which windows fall into cache lines.
    window: u64,
    phases: u64,
    tally: Tally,
    effort: Effort,
    /// The share of the run that takes its route, and so errs alike if its samples do.
    reach: f64,
    mark: Option<Mark>,
    /// Whether the passes before the next mark only fill the pipeline for a sample.
    is_leading: bool,
    /// The samples that it took, and what they cost.
    samples: u32,
    sample_work: f64,
    /// The instructions that any sample takes through the pipeline.
    least: u64,
    /// Those that fill it before a sample of short passes.
    filling: u64,
    /// The windows that it has let pass since it wanted a sample.
    deferred: u64,
    /// A bit for each phase that they show.
    shown: u8,
    /// The passes that were skipped, and what they were charged.
    pub skipped: u64,
    charged: Activity,
    /// The standard error of those cycles.
    error: f64,
}

impl Visit {
    /// A window has at least `least` instructions, and each of those has the `weight`.
    pub fn plan(
        stretch: Rc<Stretch>,
        least: u64,
        weight: Weight,
        feeder: &mut Feeder,
        progress: &mut Progress,
        patterns: &Patterns,
    ) -> Option<Self> {
        let passes = stretch.all_passes();
        let (steps, hierarchy) = (stretch.accesses.iter().map(|own| own.1), &feeder.hierarchy);
        let period = terrain::period(steps, hierarchy);
        let window = terrain::window(period, least as f64 / stretch.pass_instructions as f64);
        // Short passes overlap, so the first is left to fill the pipeline.
        let lead = u64::from(window > 2);
        let is_long = window == 1 || passes as f64 >= LEAST_SHORT_WINDOWS * window as f64;
        (is_long && passes > lead + window).then_some(())?;
        let instructions = (stretch.passes * stretch.pass_instructions) as f64;
        let effort = Effort {
            share: weight.share * instructions,
            cycles: (passes * stretch.pass_instructions) as f64,
            prices: sample::latencies(hierarchy),
            run: weight.run,
        };
        let phases = cycle(window as i64, period).min(MOST_PHASES);
        let nest = Nest::of(&stretch, patterns, feeder);
        let reach = weight.reach * instructions;
        let filling = terrain::lead(&progress.memo.pipeline.timing);
        let site = &mut progress.site(feeder, patterns);
        Some(Self {
            stretch,
            passes,
            pass: lead,
            window,
            phases,
            tally: Tally::new(nest, lead..passes, window, effort, reach, site)?,
            effort,
            reach,
            mark: None,
            is_leading: false,
            error: 0.0,
            samples: 0,
            least,
            filling,
            deferred: 0,
            sample_work: 0.0,
            shown: 0,
            skipped: 0,
            charged: Activity::default(),
        })
    }

    /// Makes the first pass no sample.
    pub fn leave_first_pass(&mut self) {
        self.pass = 1;
    }

    pub fn next_mark(&self) -> u64 {
        self.stretch.start_of(self.pass)
    }

    /// The counts of instructions between which its passes lie.
    pub fn span(&self) -> Range<u64> {
        self.stretch.began..self.stretch.start_of(self.passes)
    }

    /// That of each instruction before the next mark.
    pub fn weight(&self) -> Weight {
        let instructions = (self.window * self.stretch.pass_instructions) as f64;
        let effort = self.tally.effort_of_window();
        Weight {
            share: effort.share / instructions,
            reach: self.reach / instructions,
            run: effort.run,
        }
    }

    /// At the start of a window, skips what it can. False if it needs to hear of no further one.
    pub fn mark(
        &mut self,
        costs: &mut Costs,
        feeder: &mut Feeder,
        progress: &mut Progress,
        patterns: &Patterns,
    ) -> bool {
        progress.memo.collect(&mut progress.activity);
        costs.visit = self.stretch.began;
        if predictor_may_change(feeder) {
            (self.mark, self.pass) = (None, self.pass + self.window);
            return self.pass + self.window < self.passes;
        }
        if let Some(mark) = self.mark.take() {
            match backlog::trend(mark.backlog, feeder, progress) {
                Trend::Shrinking => self.is_leading = true,
                // One of those loads might miss in a skipped pass, and wait for it all.
                Trend::Growing(_)
                    if feeder.counted(progress.activity).loads > mark.activity.loads =>
                {
                    self.is_leading = true
                }
                trend => self.take_sample(mark, trend, costs, feeder, progress),
            }
        }
        let (from, cycles_before) = (self.pass, self.charged.cycles);
        let has_led = std::mem::take(&mut self.is_leading);
        if costs.knows(self.stretch.route) && !has_led {
            self.appraise(costs, feeder);
            self.skip(costs, &mut progress.site(feeder, patterns));
            let error = self.charge(costs, self.pass - from, feeder);
            progress.doubt += error - std::mem::replace(&mut self.error, error);
        }
        if self.pass > from {
            let more = costs.backlog(self.stretch.route, self.pass - from);
            let mut skipped = self.charged;
            skipped.cycles = skipped.cycles.saturating_sub(cycles_before);
            backlog::carry_over(&skipped, more, feeder);
            self.stretch
                .skip(from..self.pass, feeder, &mut progress.memo.shapes, patterns);
        }
        let is_warm = has_led || self.pass == from && self.samples > 0;
        let lead = if is_warm { 0 } else { self.lead() };
        let goes_on = self.pass + lead + self.window < self.passes;
        if goes_on && lead > 0 {
            (self.pass, self.is_leading) = (self.pass + lead, true);
        } else if goes_on {
            self.begin_sample(is_warm, feeder, progress, patterns);
        }
        goes_on
    }

    fn begin_sample(
        &mut self,
        is_warm: bool,
        feeder: &mut Feeder,
        progress: &mut Progress,
        patterns: &Patterns,
    ) {
        self.mark = Some(Mark {
            activity: feeder.counted(progress.activity),
            lessons: feeder.predictor.lessons(),
            blunders: feeder.predictor.blunders,
            backlog: backlog::now(feeder),
            work: work(feeder, progress),
            doubt: progress.doubt,
            is_warm,
            outset: (self.tally).begin_sample(self.pass, &mut progress.site(feeder, patterns)),
        });
        self.shown |= self.phase();
        if u64::from(self.shown.count_ones()) == self.phases {
            self.shown = 0;
        }
        self.pass += self.window;
    }

    /// The passes that fill the pipeline before a sample.
    fn lead(&self) -> u64 {
        let passes = self.filling.div_ceil(self.stretch.pass_instructions);
        if self.window <= 2 {
            0
        } else if self.pass == 1 {
            passes - 1
        } else {
            passes
        }
    }

    fn phase(&self) -> u8 {
        1 << (self.pass / self.window % self.phases)
    }

    fn take_sample(
        &mut self,
        mark: Mark,
        trend: Trend,
        costs: &mut Costs,
        feeder: &Feeder,
        progress: &Progress,
    ) {
        let (window, hierarchy) = (self.window, &feeder.hierarchy);
        let mut activity = feeder.counted(progress.activity).since(&mark.activity);
        activity.mispredictions -= feeder.predictor.blunders - mark.blunders;
        // Lines of code that fight for a set miss twice in every pass. Fewer misses do not recur.
        activity.l1i_misses *= u64::from(activity.l1i_misses >= 2 * window);
        let (backlog, unsure) = match trend {
            Trend::Growing(more) => (more, more as f64 * BACKLOG_ERROR),
            Trend::Rising(more) if activity.stores > 0 => (0, more as f64),
            _ => (0, 0.0),
        };
        let lessons = (feeder.predictor.lessons() - mark.lessons) as f64;
        // A miss at either end may be counted on one side of it, and waited for on the other.
        // That cancels out best after another sample, and worst at the start of the loop.
        // Long passes have no lead, so their first sample also finishes what came before the loop.
        let is_entry = self.samples == 0 && self.lead() == 0;
        let edge = match (mark.is_warm, is_entry || self.pass <= window + 1) {
            (true, _) => 0.1,
            (_, false) => 0.25,
            (_, true) => 1.2,
        };
        let doubt = edge * hierarchy.backing.memory_cycles as f64
            + lessons * LESSON_CYCLES
            + unsure
            + INHERITED * (progress.doubt - mark.doubt).max(0.0);
        let (route, work) = (self.stretch.route, work(feeder, progress) - mark.work);
        let sample = Sample {
            route,
            passes: window,
            activity,
            doubt,
            is_first: is_entry,
            backlog,
            visit: self.stretch.began,
        };
        costs.add(sample, hierarchy);
        (self.samples, self.sample_work) = (self.samples + 1, self.sample_work + work);
        self.appraise(costs, feeder);
        let (misses, is_whole) = (Misses::of(&activity), activity.skipped_instructions == 0);
        (self.tally).end_sample(mark.outset, self.pass - window, misses, work, is_whole);
    }

    /// Works out what is at stake. No miss is taken to be free, so that each kind stays well counted.
    fn appraise(&mut self, costs: &Costs, feeder: &Feeder) {
        let (effort, latencies) = (&mut self.effort, sample::latencies(&feeder.hierarchy));
        effort.cycles = costs.predict(self.stretch.route, self.passes, None).0;
        effort.prices = std::array::from_fn(|kind| costs.stakes[kind].max(latencies[kind] / 5.0));
        self.tally.set_effort(*effort);
    }

    /// Charges all skipped passes anew, with `more` of them, as every sample tells of the earlier ones too.
    /// Gives the standard error of their cycles.
    fn charge(&mut self, costs: &mut Costs, more: u64, feeder: &mut Feeder) -> f64 {
        self.skipped += more;
        if self.skipped == 0 {
            return 0.0;
        }
        let misses = self.tally.misses();
        let has_l2 = feeder.hierarchy.backing.l2.is_some();
        let all = costs.activity(self.stretch.route, self.skipped, misses, has_l2);
        feeder.skipped = feeder.skipped.since(&self.charged);
        feeder.skipped += &all;
        self.charged = all;
        costs.charged = Some((self.stretch.route, self.skipped, misses));
        costs
            .predict(self.stretch.route, self.skipped, Some(misses))
            .1
    }
}

/// Where a predictor with a history often errs, it takes a while to fall into its lasting pattern.
fn predictor_may_change(feeder: &Feeder) -> bool {
    let (instructions, mispredictions) = feeder.simulated();
    feeder.predictor.has_history()
        && instructions < SETTLING_INSTRUCTIONS
        && mispredictions * RESTLESS > instructions.max(SETTLING_INSTRUCTIONS / 32)
}

/// All that the run has taken so far, in accesses replayed.
fn work(feeder: &Feeder, progress: &Progress) -> f64 {
    progress.work + feeder.simulated().0 as f64 * WORK_OF_INSTRUCTION
}
