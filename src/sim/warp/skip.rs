//! Skipping periods: the caches are kept up to date, and must miss about as often as in the sample.

use std::ops::Range;

use super::nest::{Misses, Nest};
use super::periods::{Periods, Steady};
use super::sample::Sample;
use crate::machine::Activity;
use crate::sim::hierarchy::Hierarchy;

/// A replay that may have to be undone covers about this many accesses.
const BATCH_ACCESSES: f64 = 2000.0;

/// What an average of misses must rest on, and the relative error that it may have.
const LEAST_MISSES: f64 = 500.0;
const STANDARD_ERROR: f64 = 0.003;

pub struct Skipper<'v> {
    pub periods: Periods,
    pub steady: Option<&'v Steady>,
    pub nest: &'v mut Nest,
    pub period_accesses: f64,
    pub sample: &'v Sample,
}

/// Misses of the first-level cache since it settled, and in how many samples' worth of periods.
#[derive(Default)]
struct Average {
    misses: Misses,
    times: u64,
/// The sum of the squares of the first-level misses.
squares: f64,
    /// How many have been taken to be like them.
    assumed: u64,
}

impl Average {
    fn add(&mut self, misses: Misses) {
        (self.misses, self.times) = (self.misses + misses, self.times + 1);
        self.squares += (misses.l1 as f64).powi(2);
    }

    /// Whether it rests on enough misses, and its standard error is small.
    fn is_reliable(&self) -> bool {
        let (times, sum) = (self.times as f64, self.misses.l1 as f64);
        let variance_of_sum = (times * self.squares - sum * sum) / (times - 1.0);
        self.times >= 2 && sum >= LEAST_MISSES && variance_of_sum <= (STANDARD_ERROR * sum).powi(2)
    }

    /// The next sample's worth, rounded so that the sum stays right.
    fn assume(&mut self) -> Misses {
        self.assumed += 1;
        let up_to = |count: i64, assumed: u64| count * assumed as i64 / self.times as i64;
        self.misses.zip(self.misses, |count, _| up_to(count, self.assumed) - up_to(count, self.assumed - 1))
    }
}

impl Skipper<'_> {
    /// From period `from`, skips whole samples' worth for as long as they resemble the sample.
    /// Gives the periods skipped, and their activity.
    pub fn skip(&mut self, from: u64, hierarchy: &mut Hierarchy) -> (u64, Activity) {
        let (sample, usual) = (self.sample, self.sample.misses());
        let most = (self.periods.count - from) / sample.periods;
        let (mut times, mut excess, mut average) = (0, Misses::default(), Average::default());
        if self.has_settled(from - sample.periods) {
            average.add(usual);
        }
        let mut batch = if self.steady.is_some() { 1 } else { (BATCH_ACCESSES / self.period_accesses) as u64 / sample.periods };
        while times < most {
            let now = if times == 0 { 1 } else { batch.clamp(1, most - times) };
            let periods = from + times * sample.periods..from + (times + now) * sample.periods;
            let misses = self.replay(periods, &mut average, hierarchy);
            let with_these = excess + misses.zip(usual, |found, usual| found - usual * now as i64);
            if sample.tolerates(with_these, most + 1, hierarchy) {
                hierarchy.keep();
                (times, excess) = (times + now, with_these);
                continue;
            }
            hierarchy.undo();
            if cfg!(dbg) { eprintln!("   REJ {:?} {:?}", excess, with_these); }
            if now == 1 {
                break;
            }
            batch = 1;
        }
        if let (Some(steady), Some(l2), 1..) = (self.steady, &mut hierarchy.backing.l2, average.assumed) {
            steady.footprint.restore_fixed(&mut l2.tags);
            hierarchy.keep();
        }
        if cfg!(dbg) { eprint!("assumed {} {:?} ", average.assumed, self.steady.map(|s| (s.settling, s.is_rigid))); }
        (times * sample.periods, sample.repeated(times, excess, hierarchy))
    }

    fn has_settled(&self, period: u64) -> bool {
        self.steady.is_some_and(|steady| period + 1 >= steady.settling)
    }

    /// Where the first-level cache is steady, it is left out until shortly before the end.
    fn replay(&mut self, periods: Range<u64>, average: &mut Average, hierarchy: &mut Hierarchy) -> Misses {
        let passes = self.periods.first_pass(periods.start)..self.periods.first_pass(periods.end);
        let is_known = |steady: &&Steady| (steady.is_rigid && average.times > 0 || average.is_reliable()) && periods.end + steady.settling <= self.periods.count;
        if let Some(steady) = self.steady.filter(is_known) {
            let (behind, pages) = steady.footprint.replay(passes, hierarchy);
            let assumed = average.assume();
            // More misses than pages: they push each other out within a pass, which a footprint cannot show.
            let tlb = if assumed.tlb > pages { assumed.tlb } else { behind.tlb };
            return Misses { l1: assumed.l1, l1_writebacks: assumed.l1_writebacks, tlb, ..behind };
        }
        let misses = self.nest.replay(passes, hierarchy);
        if average.assumed == 0 && self.has_settled(periods.start) {
            average.add(misses);
        }
        misses
    }
}
