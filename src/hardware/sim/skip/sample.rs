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
const CURVATURE: f64 = 0.22;
/// And that which is added for misses beyond the most, or short of the fewest, that a sample had.
const EXTRAPOLATION: f64 = 0.25;
/// A guess at the price of a miss is at most this share of its latency, and this share of that if it hits in L2.
const MOST_EXPOSED: f64 = 0.8;
const EXPOSED_OF_L1: f64 = 0.25;
/// The guess may be off by this share of the latency, plus that share of itself.
const LEAST_GUESS_ERROR: f64 = 0.13;
const GUESS_ERROR: f64 = 0.25;
/// A first pass brings in what all share, and may so take this share longer than its misses suggest.
const FIRST_PASS: f64 = 0.04;
/// So many of a sample's misses may overlap with nothing, however well the others do.
const LONE_MISSES: f64 = 4.0;
const MOST_SAMPLES: usize = 24;

/// Misses in L1, L2 and the TLB; or their prices.
type Three = [f64; 3];

pub struct Sample {
    pub route: Digest,
    pub passes: u64,
    pub activity: Activity,
    /// The cycles by which it may be off for reasons of the moment, such as an untrained predictor.
    pub doubt: f64,
    /// Whether it has the loop's first pass, and has not been doubted for that yet.
    pub is_first: bool,
    /// The cycles that it added to the backlog of stores.
    pub backlog: u64,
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
    /// The inverse of the variance of its cycles a pass.
    fn weight(&self) -> f64 {
        let noise = NOISE * self.activity.cycles as f64;
        (self.passes as f64).powi(2) / (noise * noise + self.doubt * self.doubt + 1.0)
    }

    fn per_pass(&self) -> (f64, Three) {
        let (passes, misses) = (self.passes as f64, counts(Misses::of(&self.activity)));
        let cycles = self.activity.cycles as f64;
        (cycles / passes, misses.map(|count| count / passes))
    }
}

/// A route's samples, averaged to one pass.
#[derive(Clone, Copy, Default)]
struct Mean {
    weight: f64,
    cycles: f64,
    misses: Three,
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
    samples: Vec<Sample>,
    /// The route, number and misses of the passes that were charged last.
    pub charged: Option<(Digest, u64, Misses)>,
    prices: Three,
    covariance: [Three; 3],
    /// The prices; or the guess at them if that is more, since misses that hid each other need not do so again.
    pub stakes: Three,
    /// How many times the expected variance the samples show; at least 1.
    scatter: f64,
}

impl Costs {
    fn of(&self, route: Digest) -> impl Iterator<Item = &Sample> {
        (self.samples.iter()).filter(move |sample| sample.route == route)
    }

    pub fn knows(&self, route: Digest) -> bool {
        self.of(route).next().is_some()
    }

    pub fn knows_only_first(&self, route: Digest) -> bool {
        self.of(route).all(|sample| sample.is_first)
    }

    fn mean(&self, route: Digest) -> Mean {
        let mut mean = Mean::default();
        for sample in self.of(route) {
            let (weight, (cycles, misses)) = (sample.weight(), sample.per_pass());
            mean.weight += weight;
            let towards = |old: f64, new: f64| old + (new - old) * weight / mean.weight;
            mean.cycles = towards(mean.cycles, cycles);
            mean.misses = std::array::from_fn(|kind| towards(mean.misses[kind], misses[kind]));
        }
        mean
    }

    pub fn add(&mut self, sample: Sample, hierarchy: &Hierarchy) {
        let (guess, spread) = guess_prices(&sample.activity, hierarchy);
        self.samples.truncate(MOST_SAMPLES - 1);
        self.samples.insert(0, sample);
        self.doubt_first_passes();
        let lone = LONE_MISSES * (hierarchy.backing.memory_cycles as f64 - guess[1]);
        let deviations: Vec<Deviation> = (self.samples.iter())
            .map(|sample| {
                let (mean, (cycles, misses)) = (self.mean(sample.route), sample.per_pass());
                let misses = beyond(misses, mean.misses, 1.0);
                Deviation {
                    weight: sample.weight(),
                    cycles: cycles - mean.cycles,
                    misses,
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

    /// Once a route has a sample of later passes, those of its first pass count for less.
    fn doubt_first_passes(&mut self) {
        let route = self.samples[0].route;
        if self.knows_only_first(route) {
            return;
        }
        for sample in self
            .samples
            .iter_mut()
            .filter(|own| own.route == route && own.is_first)
        {
            sample.doubt += FIRST_PASS * sample.per_pass().0;
            sample.is_first = false;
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
        for sample in self.of(route) {
            let (time, misses) = sample.per_pass();
            let excess = beyond(own, misses, 1.0);
            let bend = CURVATURE * dot(self.stakes, excess.map(f64::abs));
            let nearness = 1.0 / (self.scatter / sample.weight() + bend * bend);
            cycles += nearness * (time + dot(self.prices, excess));
            weight += nearness;
            lowest = std::array::from_fn(|kind| lowest[kind].min(misses[kind]));
            highest = std::array::from_fn(|kind| highest[kind].max(misses[kind]));
        }
        let outside = std::array::from_fn(|kind| {
            (own[kind] - own[kind].clamp(lowest[kind], highest[kind])).abs()
        });
        let excess = beyond(own, mean.misses, 1.0);
        let variance = 1.0 / weight
            + dot(excess, self.covariance.map(|row| dot(row, excess)))
            + (EXTRAPOLATION * dot(self.stakes, outside)).powi(2);
        (passes * cycles / weight, passes * variance.sqrt())
    }

    /// What so many passes add to the backlog of stores.
    pub fn backlog(&self, route: Digest, passes: u64) -> u64 {
        let growing = self.of(route).take_while(|sample| sample.backlog > 0);
        let (cycles, sampled) = growing.fold((0, 0), |sums, own| {
            (sums.0 + own.backlog, sums.1 + own.passes)
        });
        (cycles as f64 * passes as f64 / sampled.max(1) as f64) as u64
    }

    /// All that so many passes with these misses count.
    pub fn activity(&self, route: Digest, passes: u64, misses: Misses, has_l2: bool) -> Activity {
        let (mut all, weight) = (Activity::default(), self.mean(route).weight);
        for sample in self.of(route) {
            let times = passes as f64 / sample.passes as f64;
            all.add_share(&sample.activity, times * sample.weight() / weight);
        }
        if let Some(sample) = self.of(route).next() {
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
