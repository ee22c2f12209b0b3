//! Windows that went through the pipeline, and what they say of the time that other passes take.
//!
//! A pass takes a time that depends on its route, plus a price for each miss. Both are fitted to a loop's
//! samples by weighted least squares, which also gives the standard error of a prediction.

use super::guards::Digest;
use super::misses::Misses;
use crate::hardware::machine::{Activity, Unit};
use crate::hardware::sim::hierarchy::Hierarchy;

/// The share by which windows with the same route and misses differ, until the samples show more.
const NOISE: f64 = 0.003;
/// The share of the cycles ascribed to further misses that stays in doubt, as misses overlap.
const CURVATURE: f64 = 0.5;
/// And that which is added for misses beyond the most, or short of the fewest, that a sample had.
const EXTRAPOLATION: f64 = 0.25;
/// A guess at the price of a miss is at most this share of its latency, and this share of that if it hits in L2.
const MOST_EXPOSED: f64 = 0.8;
const EXPOSED_OF_L1: f64 = 0.4;
/// The guess may be off by this share of the latency, plus that share of itself.
const LEAST_GUESS_ERROR: f64 = 0.13;
const GUESS_ERROR: f64 = 0.25;
/// A first pass brings in what all share, and may so take this share longer than its misses suggest.
const FIRST_PASS: f64 = 0.04;
/// So many of a sample's misses may overlap with nothing, however well the others do.
const LONE_MISSES: f64 = 4.0;
/// Misses in L2 are unlike the samples' if the difference is worth this share of the cycles.
const GAP: f64 = 0.015;
/// The share by which a loop's pace differs between visits, whose streams fall into lines and sets in other ways.
const OTHER_VISIT: f64 = 0.02;
/// The share of its latency by which the price of a lone miss is in doubt.
const LONE_DOUBT: f64 = 0.4;
/// The latest samples, from which all other counts are taken.
const BLENDED: usize = 6;
const MOST_SAMPLES: usize = 24;

/// Misses in L1, L2 and the TLB; or their prices.
type Three = [f64; 3];

pub struct Sample {
    pub route: Digest,
    pub passes: u64,
    pub activity: Activity,
    /// The cycles by which it may be off for reasons of the moment, such as an untrained predictor.
    pub doubt: f64,
    /// Whether it has the loop's first pass or what that finds in the pipeline, and has not been doubted for that yet.
    pub is_first: bool,
    /// The cycles that it added to the backlog of stores.
    pub backlog: u64,
    /// The count of instructions at which its visit began.
    pub visit: u64,
}

fn counts(misses: Misses) -> Three {
    misses.by_level().map(|(count, _)| count as f64)
}

fn dot(a: Three, b: Three) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn beyond(misses: Three, usual: Three, passes: f64) -> Three {
    std::array::from_fn(|kind| misses[kind] - usual[kind] * passes)
}

impl Sample {
    fn per_pass(&self) -> Pass {
        let (passes, cycles) = (self.passes as f64, self.activity.cycles as f64);
        let noise = NOISE * cycles;
        Pass {
            weight: passes.powi(2) / (noise * noise + self.doubt * self.doubt + 1.0),
            cycles: cycles / passes,
            misses: counts(Misses::of(&self.activity)).map(|count| count / passes),
        }
    }
}

/// A sample, or all those of a route, averaged to one pass.
#[derive(Clone, Copy, Default)]
struct Pass {
    /// The inverse of the variance of its cycles.
    weight: f64,
    cycles: f64,
    misses: Three,
}

impl Pass {
    fn and(self, other: Self) -> Self {
        let weight = self.weight + other.weight;
        let share = other.weight / weight;
        let towards = |old: f64, new: f64| old + (new - old) * share;
        Self {
            weight,
            cycles: towards(self.cycles, other.cycles),
            misses: std::array::from_fn(|kind| towards(self.misses[kind], other.misses[kind])),
        }
    }
}

/// How a sample's pass differs from the mean of its route.
struct Deviation {
    weight: f64,
    cycles: f64,
    misses: Three,
    /// The cycles that a few lone misses would add, which would be wrong to take for the price of all.
    lone: f64,
}

/// What is known of one loop.
#[derive(Default)]
pub struct Costs {
    /// The latest first.
    samples: Vec<(Pass, Box<Sample>)>,
    /// Those of each route.
    means: Vec<(Digest, Pass)>,
    /// The route, number and misses of the passes that were charged last.
    pub charged: Option<(Digest, u64, Misses)>,
    prices: Three,
    covariance: [Three; 3],
    /// The prices; or the guess at them if that is more, since misses that hid each other need not do so again.
    pub stakes: Three,
    /// How many times the expected variance the samples show; at least 1.
    scatter: f64,
    /// What a miss in L2 takes if nothing overlaps it.
    memory_cycles: f64,
    /// The count of instructions at which the present visit began.
    pub visit: u64,
}

impl Costs {
    fn of(&self, route: Digest) -> impl Iterator<Item = (&Pass, &Sample)> {
        let all = self.samples.iter().map(|(pass, sample)| (pass, &**sample));
        all.filter(move |(_, sample)| sample.route == route)
    }

    pub fn knows(&self, route: Digest) -> bool {
        self.of(route).next().is_some()
    }

    pub fn knows_only_first(&self, route: Digest) -> bool {
        self.of(route).all(|(_, sample)| sample.is_first)
    }

    fn mean(&self, route: Digest) -> Pass {
        let found = self.means.iter().find(|mean| mean.0 == route);
        found.map_or_else(Pass::default, |mean| mean.1)
    }

    fn average(&mut self) {
        self.means.clear();
        for (pass, sample) in &self.samples {
            match self.means.iter_mut().find(|mean| mean.0 == sample.route) {
                Some((_, mean)) => *mean = mean.and(*pass),
                None => self.means.push((sample.route, *pass)),
            }
        }
    }

    pub fn add(&mut self, sample: Sample, hierarchy: &Hierarchy) {
        let (guess, spread) = guess_prices(&sample.activity, hierarchy);
        self.memory_cycles = hierarchy.backing.memory_cycles as f64;
        self.make_room();
        self.samples
            .insert(0, (sample.per_pass(), Box::new(sample)));
        self.doubt_first_passes();
        self.average();
        let lone = LONE_MISSES * (self.memory_cycles - guess[1]);
        let deviations: Vec<Deviation> = (self.samples.iter())
            .map(|(pass, sample)| {
                let mean = self.mean(sample.route);
                Deviation {
                    weight: pass.weight,
                    cycles: pass.cycles - mean.cycles,
                    misses: beyond(pass.misses, mean.misses, 1.0),
                    lone: lone / sample.passes as f64,
                }
            })
            .collect();
        let repeats = deviations.iter().filter(|own| own.cycles != 0.0).count();
        self.scatter = 1.0;
        // The second fit trusts the samples only as far as they agreed with the first.
        for _ in 0..2 {
            self.fit(&deviations, guess, spread);
            let square =
                |own: &Deviation| own.weight * (own.cycles - dot(self.prices, own.misses)).powi(2);
            let squares: f64 = deviations.iter().map(square).sum();
            self.scatter = (squares / (repeats.max(2) - 1) as f64).max(1.0);
        }
    }

    /// Of the older samples, the least certain goes. Or else each visit's first would in time push out all typical ones.
    fn make_room(&mut self) {
        let certainty = |&place: &usize| {
            let (pass, _) = self.samples[place];
            pass.weight * pass.cycles * pass.cycles
        };
        let older = (MOST_SAMPLES / 2..self.samples.len()).rev();
        let least = older.min_by(|a, b| certainty(a).total_cmp(&certainty(b)));
        if let Some(place) = least.filter(|_| self.samples.len() == MOST_SAMPLES) {
            self.samples.remove(place);
        }
    }

    /// Once a route has a sample of later passes, those of its first pass count for less.
    fn doubt_first_passes(&mut self) {
        let route = self.samples[0].1.route;
        if self.knows_only_first(route) {
            return;
        }
        for (pass, sample) in &mut self.samples {
            if sample.route == route && std::mem::take(&mut sample.is_first) {
                sample.doubt += FIRST_PASS * pass.cycles;
                *pass = sample.per_pass();
            }
        }
    }

    /// Starts from the guess, and lets each sample correct it.
    fn fit(&mut self, deviations: &[Deviation], guess: Three, spread: Three) {
        let mut prices = guess;
        let mut covariance: [Three; 3] = std::array::from_fn(|row| {
            std::array::from_fn(|column| f64::from(row == column) * spread[row].powi(2))
        });
        for &Deviation {
            weight,
            cycles,
            misses,
            lone,
        } in deviations
        {
            let gain = covariance.map(|row| dot(row, misses));
            let variance = dot(gain, misses) + self.scatter / weight + lone * lone;
            prices = beyond(prices, gain, (dot(prices, misses) - cycles) / variance);
            covariance =
                std::array::from_fn(|row| beyond(covariance[row], gain, gain[row] / variance));
        }
        (self.prices, self.covariance) = (prices.map(|price| price.max(0.0)), covariance);
        self.stakes = std::array::from_fn(|kind| prices[kind].max(guess[kind]));
    }

    /// The cycles of so many passes with these misses, and their standard error. The nearest samples count most.
    pub fn predict(&self, route: Digest, passes: u64, misses: Option<Misses>) -> (f64, f64) {
        let (mean, passes) = (self.mean(route), passes as f64);
        let own = misses.map_or(mean.misses, |all| counts(all).map(|count| count / passes));
        let (mut cycles, mut weight) = (0.0, 0.0);
        let (mut lowest, mut highest) = ([f64::MAX; 3], [0.0f64; 3]);
        for (pass, sample) in self.of(route) {
            let (time, misses) = (pass.cycles, pass.misses);
            let excess = beyond(own, misses, 1.0);
            let bend = CURVATURE * dot(self.stakes, excess.map(f64::abs));
            let drift = f64::from(sample.visit != self.visit) * OTHER_VISIT * time;
            let nearness = 1.0 / (self.scatter / pass.weight + bend * bend + drift * drift);
            cycles += nearness * (time + dot(self.prices, excess));
            weight += nearness;
            lowest = std::array::from_fn(|kind| lowest[kind].min(misses[kind]));
            highest = std::array::from_fn(|kind| highest[kind].max(misses[kind]));
        }
        let outside = std::array::from_fn(|kind| {
            (own[kind] - own[kind].clamp(lowest[kind], highest[kind])).abs()
        });
        let excess = beyond(own, mean.misses, 1.0);
        let window = self.of(route).next().map_or(1, |own| own.1.passes);
        let lone = outside[1].min(LONE_MISSES / window as f64);
        let variance = 1.0 / weight
            + (LONE_DOUBT * self.memory_cycles * lone).powi(2)
            + dot(excess, self.covariance.map(|row| dot(row, excess)))
            + (EXTRAPOLATION * dot(self.stakes, outside)).powi(2);
        (passes * cycles / weight, passes * variance.sqrt())
    }

    /// If passes that each miss so often in L2 are unlike the samples: the samples' misses, and how many more these are.
    pub fn gap_in_l2(&self, route: Digest, misses: f64) -> Option<(f64, f64)> {
        let mean = self.mean(route);
        let gap = misses - mean.misses[1];
        (gap.abs() * self.stakes[1] > GAP * mean.cycles).then_some((mean.misses[1], gap))
    }

    /// What so many passes add to the backlog of stores.
    pub fn backlog(&self, route: Digest, passes: u64) -> u64 {
        let growing = self
            .of(route)
            .map(|own| own.1)
            .take_while(|sample| sample.backlog > 0);
        let (cycles, sampled) = growing.fold((0, 0), |sums, own| {
            (sums.0 + own.backlog, sums.1 + own.passes)
        });
        (cycles as f64 * passes as f64 / sampled.max(1) as f64) as u64
    }

    /// All that so many passes with these misses count.
    pub fn activity(&self, route: Digest, passes: u64, misses: Misses, has_l2: bool) -> Activity {
        let (mut all, latest) = (Activity::default(), || self.of(route).take(BLENDED));
        let weight: f64 = latest().map(|(pass, _)| pass.weight).sum();
        for (pass, sample) in latest() {
            let times = passes as f64 / sample.passes as f64;
            all.add_share(&sample.activity, times * pass.weight / weight);
        }
        if let Some((_, sample)) = self.of(route).next() {
            let (own, exactly) = (&sample.activity, |count| count / sample.passes * passes);
            all.instructions = exactly(own.instructions);
            (all.loads, all.stores) = (exactly(own.loads), exactly(own.stores));
            (all.branches, all.spill_accesses) =
                (exactly(own.branches), exactly(own.spill_accesses));
        }
        as_skipped(
            all,
            self.predict(route, passes, Some(misses)).0,
            misses,
            has_l2,
        )
    }
}

/// Makes a multiple of samples the activity of skipped passes, with these cycles and misses.
pub fn as_skipped(mut all: Activity, cycles: f64, misses: Misses, has_l2: bool) -> Activity {
    all.skipped_instructions = all.instructions;
    let busiest = all.units.iter().map(|usage| usage.busy_cycles).max();
    all.cycles = (cycles as u64).max(busiest.unwrap_or(0));
    if has_l2 {
        let (more, l2) = (misses - Misses::of(&all), &mut all[Unit::L2]);
        l2.accesses = (l2.accesses).saturating_add_signed(more.l1 + more.l1_writebacks);
        l2.busy_cycles = l2.busy_cycles.saturating_add_signed(more.l1);
    }
    misses.put_into(&mut all);
    all
}

/// The cycles that so many more misses would add to a sample, as far as it alone tells; and the error of that.
pub fn guess_cycles(sample: &Activity, more: Misses, hierarchy: &Hierarchy) -> (f64, f64) {
    let (prices, spread) = guess_prices(sample, hierarchy);
    (
        dot(prices, counts(more)),
        dot(spread, counts(more).map(f64::abs)),
    )
}

/// What a miss of each kind takes if nothing overlaps it.
pub fn latencies(hierarchy: &Hierarchy) -> Three {
    let Hierarchy { data, backing, .. } = hierarchy;
    let l1 = (backing.l2.as_ref()).map_or(backing.memory_cycles, |l2| l2.hit_cycles);
    let tlb = data.tlb.as_ref().map_or(0, |tlb| tlb.miss_cycles);
    [l1, backing.memory_cycles, tlb].map(|cycles| cycles as f64)
}

/// Further misses are taken to show for as much of their latency as a sample's own did, and those that hit
/// in L2, which other work hides more easily, for less. Also gives how far off that may be.
fn guess_prices(activity: &Activity, hierarchy: &Hierarchy) -> (Three, Three) {
    let latencies = latencies(hierarchy);
    let idle = (activity.cycles).saturating_sub(activity[Unit::WindowSelection].busy_cycles);
    let serial = dot(latencies, counts(Misses::of(activity)));
    let exposed = (idle as f64 / serial.max(1.0)).min(MOST_EXPOSED);
    let mut guess = latencies.map(|latency| latency * exposed);
    if hierarchy.backing.l2.is_some() && serial > 0.0 {
        guess[0] *= EXPOSED_OF_L1;
    }
    (
        guess,
        latencies.map(|latency| latency * (LEAST_GUESS_ERROR + GUESS_ERROR * exposed)),
    )
}
