//! One visit to a loop: measures a period of its passes, and charges that for those it skips.

use super::Progress;
use super::patterns::Patterns;
use super::scout::Stretch;
use super::skip::Skipper;
use super::nest::Nest;
use super::periods::{Periods, Steady, Weights};
use super::sample::Sample;

use crate::machine::Activity;
use crate::sim::course::Course;
use crate::sim::program::Op;

/// Over this many cycles, it does not matter what was in the pipeline at either end.
const LONG_CYCLES: u64 = 15_000;
const MOST_MARKS: usize = 16;

/// The run at the start of a period.
struct Mark {
    period: u64,
    /// Of the pipeline and of the predictor.
    fingerprints: (u64, u64),
    activity: Activity,  }

pub struct Visit {
    stretch: Stretch,
    /// The count of instructions at the stretch's start.
    began: u64,
    periods: Periods,
    /// The period that begins at the next mark.
    period: u64,
    marks: Vec<Mark>,
    steady: Option<Steady>, nest: Nest, pass_accesses: f64,
}

impl Visit {
    pub fn plan(stretch: Stretch, course: &Course, patterns: &Patterns) -> Option<Self> {
        let (code, l1) = (&course.blocks.program.code, &course.hierarchy.data.cache.tags);
        let weights = Weights::of(&stretch, patterns);
        let periods = Periods::of(&stretch, &weights, &course.hierarchy)?;
        let steady = Steady::of(&stretch, periods, &weights, patterns, code, l1);
Some(Self {
            nest: Nest::of(&stretch.accesses, patterns, code, l1.line_bytes()),
            stretch,
            began: course.instructions(),
            periods,
            period: 0,
            marks: Vec::new(),
            steady,
            pass_accesses: weights.total(),
        })
    }

    /// The count of instructions at the start of a period.
    fn start_of(&self, period: u64) -> u64 {
        self.began + self.periods.first_pass(period) * self.stretch.pass_instructions
    }

    pub fn next_mark(&self) -> u64 {
        self.start_of(self.period)
    }

    pub fn end(&self) -> u64 {
        self.start_of(self.periods.count)
    }

    /// At the start of a period, skips what it can. False if nothing is left to gain.
    pub fn mark(
        &mut self,
        course: &mut Course,
        progress: &mut Progress,
        patterns: &Patterns,
    ) -> bool {
        progress.memo.collect(progress.activity);
        let fingerprints = (
            progress.memo.fingerprint(progress.state),
            course.predictor.fingerprint(),
        );
        let mut mark = Mark {
            period: self.period,
            fingerprints,
            activity: course.counted(*progress.activity) };
        if let Some(sample) = self.sample(&mark) {
            let period_accesses = self.pass_accesses * self.periods.passes as f64;
            let mut skipper = Skipper { periods: self.periods, steady: self.steady.as_ref(), nest: &mut self.nest, period_accesses, sample: &sample };
            let (periods, activity) = skipper.skip(self.period, &mut course.hierarchy);
            if cfg!(dbg) { eprintln!("hdr {} pass {} {:?} from {} x{} skipped {periods} cyc {} l1 {} l2 {} -> l1 {} l2 {}", course.executor.next, self.stretch.pass_instructions, self.periods, self.period, sample.periods, sample.activity.cycles, sample.activity.l1d_misses, sample.activity.l2_misses, activity.l1d_misses, activity.l2_misses); }
            self.marks.clear();
            if periods > 0 {
                course.skipped += &activity;
                self.advance(periods, course, patterns);
                (mark.period, mark.activity) = (self.period, course.counted(*progress.activity));
            }
        }
        if self.marks.len() == MOST_MARKS {
            self.marks.remove(1);
        }
        self.marks.push(mark);
        self.period += 1;
        self.period < self.periods.count
    }

    /// The latest periods, if they left the pipeline and the predictor as they found them, or were long.
    fn sample(&self, end: &Mark) -> Option<Sample> {
        let will_do = |start: &&Mark| {
            start.fingerprints == end.fingerprints
                || end.activity.cycles - start.activity.cycles >= LONG_CYCLES
        };
        let start = self.marks.iter().rfind(will_do)?;
        Some(Sample { periods: end.period - start.period, activity: end.activity.since(&start.activity) })
    }

    /// Moves the program's state on by so many periods.
    fn advance(&mut self, periods: u64, course: &mut Course, patterns: &Patterns) {
        self.period += periods;
        let (passes, executor) = (periods * self.periods.passes, &mut course.executor);
        if let Some(last) = &self.stretch.last
            && self.period == self.periods.count
        {
            (executor.registers, executor.next) = (last.registers, last.next);
            last.slots
                .iter()
                .for_each(|slot| executor.memory.store(slot.format, slot.address, slot.value));
        } else {
            for &(index, step) in &self.stretch.steps.registers {
                executor.registers[index] =
                    executor.registers[index].wrapping_add(step.wrapping_mul(passes));
            }
            for step in &self.stretch.steps.slots {
                let value = executor.memory.load(step.format, step.address);
                executor.memory.store(
                    step.format,
                    step.address,
                    value.wrapping_add(step.value.wrapping_mul(passes)),
                );
            }
        }
        self.widen_spans(course, patterns);
    }

    /// The check of the slice must know of the addresses that were skipped.
    fn widen_spans(&self, course: &mut Course, patterns: &Patterns) {
        let last_pass = self.periods.first_pass(self.period) - 1;
        let code = &course.blocks.program.code;
        for &(access, step) in self.stretch.accesses.iter().filter(|(access, _)| matches!(code[access.index as usize].op, Op::Store(_))) {
            let start = access
                .start
                .wrapping_add((step as u64).wrapping_mul(last_pass));
            let reaches = || {
                patterns
                    .loops(access.pattern)
                    .map(|repeat| repeat.step.wrapping_mul(repeat.times as i64 - 1))
            };
            let span = &mut course.spans[access.index as usize];
            span.include(reaches().fold(start, |low, reach| low.wrapping_add_signed(reach.min(0))));
            span.include(
                reaches().fold(start, |high, reach| high.wrapping_add_signed(reach.max(0))),
            );
        }
    }
}
