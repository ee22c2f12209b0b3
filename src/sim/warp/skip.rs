//! Skipping periods: the caches are kept up to date, and must miss about as often as in the sample.

use super::footprint::{Footprint, Group};
use super::nest::{Misses, Nest};
use super::patterns::Patterns;
use super::scout::Stretch;
use crate::machine::{Activity, Unit};
use crate::sim::cache::Tags;
use crate::sim::hierarchy::Hierarchy;
use crate::sim::program::Instruction;

/// Accesses that move alike count for the choice of a period from this share of all accesses.
const HEAVY_SHARE: f64 = 0.05;
/// The share of the cycles that misses beyond the sample's, or short of them, may be worth.
const TOLERANCE: f64 = 0.015;

/// How a stretch is divided. In each period the accesses fall into lines in the same way.
#[derive(Clone, Copy, Debug)]
pub struct Periods {
    /// The passes before the first, which warm the caches and the pipeline.
    lead: u64,
    /// In each.
    pub passes: u64,
    pub count: u64,
}

/// The steps from pass to pass of the accesses that make up much of a pass.
fn heavy_steps(stretch: &Stretch, patterns: &Patterns) -> Vec<i64> {
    let mut weights: Vec<(i64, f64)> = Vec::new();
    for &(access, step) in &stretch.accesses {
        let count: f64 = patterns
            .loops(access.pattern)
            .map(|repeat| repeat.times as f64)
            .product();
        match weights.iter_mut().find(|weight| weight.0 == step) {
            Some(weight) => weight.1 += count,
            None => weights.push((step, count)),
        }
    }
    let least = HEAVY_SHARE * weights.iter().map(|weight| weight.1).sum::<f64>();
    weights
        .into_iter()
        .filter(|weight| weight.1 >= least)
        .map(|weight| weight.0)
        .collect()
}

/// The least number of steps that add up to a multiple of the power of two `bytes`.
fn cycle(step: i64, bytes: u64) -> u64 {
    bytes >> step.trailing_zeros().min(bytes.ilog2())
}

fn way_bytes(cache: &Tags) -> u64 {
    cache.sets() * cache.line_bytes()
}

impl Periods {
    pub fn of(stretch: &Stretch, patterns: &Patterns, hierarchy: &Hierarchy) -> Option<Self> {
        let all = stretch.passes + u64::from(stretch.last.is_some());
        let (l1, steps) = (&hierarchy.data.cache.tags, heavy_steps(stretch, patterns));
        let longest = |origin: i64, bytes| {
            steps
                .iter()
                .map(|step| cycle(step.wrapping_sub(origin), bytes))
                .max()
                .unwrap_or(1)
        };
        let same_lines = longest(
            0,
            hierarchy
                .backing
                .l2
                .as_ref()
                .map_or(l1, |l2| &l2.tags)
                .line_bytes(),
        );
        let same_sets = longest(steps.first().copied().unwrap_or(0), way_bytes(l1));
        let same_pages = hierarchy
            .data
            .tlb
            .as_ref()
            .map_or(1, |tlb| longest(0, tlb.tags.line_bytes()));
        let passes = [same_sets, same_pages]
            .into_iter()
            .filter(|&passes| passes <= 4 && passes * 4 <= all)
            .fold(same_lines, u64::max);
        let lead = (all - 1) % passes + 1;
        Some(Self {
            lead,
            passes,
            count: (all - lead) / passes,
        })
        .filter(|periods| periods.count >= 2)
    }

    pub fn first_pass(self, period: u64) -> u64 {
        self.lead + period * self.passes
    }
}

/// When the first-level cache repeats itself, so that periods need not be replayed on it.
struct Steady {
    footprint: Footprint,
    /// The periods that it takes to forget what the cache held; 0 if a fraction of one.
    settling: u64,
    /// The periods over which its misses are averaged.
    averaged: u64,
    pages: u64,
}

pub struct Skipper {
    periods: Periods,
    nest: Nest,
    steady: Option<Steady>,
    pub note: String,
}

impl Steady {
    fn of(
        stretch: &Stretch,
        periods: Periods,
        patterns: &Patterns,
        code: &[Instruction],
        hierarchy: &Hierarchy,
    ) -> Option<Self> {
        let l1 = &hierarchy.data.cache.tags;
        let accesses: f64 = stretch
            .accesses
            .iter()
            .map(|(access, _)| {
                patterns
                    .loops(access.pattern)
                    .map(|repeat| repeat.times as f64)
                    .product::<f64>()
            })
            .sum();
        if accesses * ((periods.passes * periods.count) as f64) < 4.0 * l1.capacity() as f64 {
            return None;
        }
        let footprint = Footprint::of(
            &stretch.accesses,
            patterns,
            code,
            periods.lead,
            periods.passes,
            l1.line_bytes(),
        )?;
        let mut groups = footprint.groups(l1);
        let lines: u64 = groups.iter().map(|group| group.lines).sum();
        let heavy = heavy_steps(stretch, patterns);
        groups.retain(|group| {
            group.lines * 100 > lines || heavy.contains(&(group.shift / periods.passes as i64))
        });
        let keep_places = |groups: &[Group]| {
            groups
                .iter()
                .all(|group| cycle(group.shift.wrapping_sub(groups[0].shift), way_bytes(l1)) == 1)
        };
        let moving = || groups.iter().filter(|group| group.shift != 0);
        let moving_lines = moving().map(|group| group.lines).sum::<u64>().max(1);
        let rotates = moving().any(|group| cycle(group.shift, way_bytes(l1)) > 1);
        let sets = if rotates {
            l1.sets()
        } else {
            moving().map(|group| group.sets).sum::<u64>().min(l1.sets())
        };
        let settling = if lines >= 2 * l1.capacity() {
            0
        } else {
            (l1.capacity() / l1.sets() * sets).div_ceil(moving_lines)
        };
        let averaged = if keep_places(&groups) {
            1
        } else {
            groups.retain(|group| group.sets < l1.sets());
            keep_places(&groups).then(|| (2 * l1.capacity()).div_ceil(moving_lines))?
        };
        let pages = hierarchy
            .data
            .tlb
            .as_ref()
            .map_or(0, |tlb| footprint.pages(&tlb.tags));
        Some(Self {
            footprint,
            settling,
            averaged,
            pages,
        })
    }
}

impl Skipper {
    pub fn new(
        stretch: &Stretch,
        periods: Periods,
        patterns: &Patterns,
        code: &[Instruction],
        hierarchy: &Hierarchy,
    ) -> Self {
        Self {
            periods,
            nest: Nest::of(&stretch.accesses, patterns, code),
            steady: Steady::of(stretch, periods, patterns, code, hierarchy),
            note: String::new(),
        }
    }

    /// From period `from`, skips whole samples' worth for as long as they resemble the sample.
    /// Gives the periods skipped, and their activity.
    pub fn skip(
        &mut self,
        sample: &Sample,
        from: u64,
        hierarchy: &mut Hierarchy,
    ) -> (u64, Activity) {
        let (usual, most) = (
            sample.misses(),
            (self.periods.count - from) / sample.periods,
        );
        let (mut times, mut excess) = (0, Misses::default());
        let (mut known, mut known_times, mut assumed) = (Misses::default(), 0, 0);
        if let Some(steady) = &self.steady
            && from - sample.periods + 1 >= steady.settling
        {
            (known, known_times) = (usual, 1);
        }
        while times < most {
            let periods = from + times * sample.periods..from + (times + 1) * sample.periods;
            let steady = self.steady.as_ref().filter(|steady| {
                known_times * sample.periods >= steady.averaged
                    && periods.end + steady.settling <= self.periods.count
            });
            let misses = if let Some(steady) = steady {
                let behind = periods.clone().fold(Misses::default(), |sum, period| {
                    sum + steady.footprint.replay(period, hierarchy)
                });
                let share = known.zip(known, |count, _| {
                    count * (assumed + 1) / known_times as i64
                        - count * assumed / known_times as i64
                });
                assumed += 1;
                let tlb = if share.tlb as u64 > steady.pages * sample.periods {
                    share.tlb
                } else {
                    behind.tlb
                };
                Misses {
                    l1: share.l1,
                    l1_writebacks: share.l1_writebacks,
                    tlb,
                    ..behind
                }
            } else {
                self.nest.replay(
                    self.periods.first_pass(periods.start)..self.periods.first_pass(periods.end),
                    hierarchy,
                )
            };
            if !sample.tolerates(excess + misses - usual, most + 1, hierarchy) {
                if cfg!(dbg) {
                    self.note = format!("REJ {:?} + {:?}", excess, misses - usual);
                }
                hierarchy.undo();
                break;
            }
            hierarchy.keep();
            if steady.is_none()
                && assumed == 0
                && self
                    .steady
                    .as_ref()
                    .is_some_and(|steady| periods.start + 1 >= steady.settling)
            {
                (known, known_times) = (known + misses, known_times + 1);
            }
            (times, excess) = (times + 1, excess + misses - usual);
        }
        if let (Some(steady), Some(l2), 1..) = (&self.steady, &mut hierarchy.backing.l2, assumed) {
            steady.footprint.restore_fixed(&mut l2.tags);
            hierarchy.keep();
        }
        if cfg!(dbg) {
            self.note += &format!(
                " assumed {assumed} {:?}",
                self.steady.as_ref().map(|s| (s.settling, s.averaged))
            );
        }
        (
            times * sample.periods,
            sample.repeated(times, excess, hierarchy),
        )
    }
}

/// Periods that were simulated.
pub struct Sample {
    pub periods: u64,
    pub activity: Activity,
}

/// The cycles that the misses of each kind would take if none overlapped.
fn serial_cycles(misses: Misses, hierarchy: &Hierarchy) -> [f64; 3] {
    let Hierarchy { data, backing, .. } = hierarchy;
    let l1_cycles = backing
        .l2
        .as_ref()
        .map_or(backing.memory_cycles, |l2| l2.hit_cycles);
    let tlb_cycles = data.tlb.as_ref().map_or(0, |tlb| tlb.miss_cycles);
    [
        (misses.l1, l1_cycles),
        (misses.l2, backing.memory_cycles),
        (misses.tlb, tlb_cycles),
    ]
    .map(|(count, cycles)| count as f64 * cycles as f64)
}

impl Sample {
    fn misses(&self) -> Misses {
        let activity = &self.activity;
        Misses {
            l1: activity.l1d_misses as i64,
            l1_writebacks: activity.l1d_writebacks as i64,
            l2: activity.l2_misses as i64,
            l2_writebacks: activity.l2_writebacks as i64,
            tlb: activity.dtlb_misses as i64,
        }
    }

    /// Whether this many more misses are few beside `times` such samples.
    fn tolerates(&self, excess: Misses, times: u64, hierarchy: &Hierarchy) -> bool {
        let cycles: f64 = serial_cycles(excess, hierarchy)
            .iter()
            .map(|cycles| cycles.abs())
            .sum();
        cycles <= TOLERANCE * times as f64 * self.activity.cycles as f64
    }

    /// The activity of `times` such samples, with some more misses. Those are taken to leave
    /// the pipeline idle for the same share of their latency as the sample's did.
    fn repeated(&self, times: u64, excess: Misses, hierarchy: &Hierarchy) -> Activity {
        let (sample, mut all) = (&self.activity, Activity::default());
        all.add_times(sample, times);
        let serial = |misses| serial_cycles(misses, hierarchy).iter().sum::<f64>();
        let idle = sample
            .cycles
            .saturating_sub(sample[Unit::WindowSelection].busy_cycles) as f64;
        let exposed = (idle / serial(self.misses()).max(1.0)).min(1.0);
        let adjust = |count: &mut u64, more: i64| *count = count.saturating_add_signed(more);
        adjust(&mut all.cycles, (serial(excess) * exposed) as i64);
        adjust(&mut all.l1d_misses, excess.l1);
        adjust(&mut all.l1d_writebacks, excess.l1_writebacks);
        adjust(&mut all.l2_misses, excess.l2);
        adjust(&mut all.l2_writebacks, excess.l2_writebacks);
        adjust(&mut all.dtlb_misses, excess.tlb);
        if hierarchy.backing.l2.is_some() {
            adjust(
                &mut all[Unit::L2].accesses,
                excess.l1 + excess.l1_writebacks,
            );
            adjust(&mut all[Unit::L2].busy_cycles, excess.l1);
        }
        all
    }
}
