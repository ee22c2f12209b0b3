//! The timings of one variant. A round is one process: processes differ more than calls within
//! one do, so the rounds' medians are what has to agree.

use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::results::Measurement;
use crate::base::statistics::{median, spread, uncertainty};

/// Fewer rounds say nothing about their own scatter.
const ROUNDS_TO_JUDGE: usize = 5;

/// When to stop timing. `EvaluatorSpec` explains each.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub precision: f64,
    pub max_time: Duration,
    pub cutoff: f64,
    pub leaders: usize,
}

/// One run of a variant's program.
pub struct Round {
    /// In seconds. There is at least one.
    pub calls: Vec<f64>,
    /// How long it took, loading included.
    pub elapsed: Duration,
    /// What the host spent meanwhile.
    pub joules: f64,
}

#[derive(Default)]
pub struct Timing {
    /// The median of each round, in seconds.
    pub rounds: Vec<f64>,
    calls: Vec<f64>,
    pub elapsed: Duration,
    joules: f64,
}

impl Round {
    /// From what the timer printed.
    pub fn read(printed: &str, elapsed: Duration, joules: f64) -> Result<Self> {
        let nanoseconds = printed
            .lines()
            .filter_map(|line| line.strip_prefix("ns ")?.parse::<f64>().ok());
        let calls: Vec<f64> = nanoseconds.map(|time| time.max(1.0) / 1e9).collect();
        if calls.is_empty() {
            return Err(Error::failed(
                "the program ended before the kernel returned",
            ));
        }
        Ok(Self {
            calls,
            elapsed,
            joules,
        })
    }
}

impl Timing {
    /// Adds a round with its times multiplied by `pace`, which takes the host's drift out of them.
    pub fn add(&mut self, round: &Round, pace: f64) {
        self.rounds.push(median(&round.calls) * pace);
        self.calls.extend(round.calls.iter().map(|s| s * pace));
        self.elapsed += round.elapsed;
        self.joules += round.joules;
    }

    pub fn seconds(&self) -> f64 {
        median(&self.rounds)
    }

    /// Whether the time is known to within the share `precision`.
    pub fn is_stable(&self, precision: f64) -> bool {
        self.rounds.len() >= ROUNDS_TO_JUDGE
            && uncertainty(&self.rounds) <= precision * self.seconds()
    }

    /// The counters tick too slowly to meter one call, so its energy is the mean power times its time.
    pub fn measurement(&self) -> Measurement {
        let time_s = self.seconds();
        let mut measurement = Measurement::new().with("time_s", time_s);
        if self.calls.len() > 1 {
            measurement = measurement.with("time_spread_s", spread(&self.calls));
        }
        let measurement = measurement.with("repeats", self.calls.len() as f64);
        if self.joules == 0.0 {
            return measurement;
        }
        let energy_j = self.joules / self.elapsed.as_secs_f64() * time_s;
        measurement
            .with("energy_j", energy_j)
            .with("edp_js", energy_j * time_s)
    }

    /// One line for each round.
    pub fn report(&self) -> String {
        self.rounds
            .iter()
            .enumerate()
            .map(|(round, seconds)| format!("round {}: median {seconds:e} s\n", round + 1))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timed(rounds: &[&str], joules: f64) -> Timing {
        let mut timing = Timing::default();
        for printed in rounds {
            let round = Round::read(printed, Duration::from_secs(1), joules);
            timing.add(&round.unwrap(), 1.0);
        }
        timing
    }

    #[test]
    fn a_slow_first_call_does_not_count_and_energy_is_power_times_time() {
        let printed = ["ns 9e9\nns 1e9\nns 2e9\nns 2e9\nns 3e9\n"];
        assert_eq!(timed(&printed, 0.0).measurement().get("energy_j"), None);
        let measurement = timed(&printed, 10.0).measurement();
        let figures: Vec<f64> = measurement.figures().map(|(_, value)| value).collect();
        assert_eq!(figures, [2.0, 1.0, 5.0, 20.0, 40.0]);
    }

    #[test]
    fn only_several_rounds_that_agree_are_stable() {
        let is_stable = |rounds: &[&str]| timed(rounds, 0.0).is_stable(0.01);
        assert!(!is_stable(&["ns 100"; 4]));
        assert!(is_stable(&[
            "ns 100", "ns 100", "ns 900", "ns 100", "ns 100"
        ]));
        assert!(!is_stable(&[
            "ns 100", "ns 110", "ns 120", "ns 130", "ns 140"
        ]));
    }
}
