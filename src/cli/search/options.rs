//! The flags that make a search's plan.

use crate::base::results::{Bound, Objective};
use crate::explore::search::{Plan, StrategyName};
use std::num::NonZeroUsize;
use std::time::Duration;

/// The budget of a search that has no other reason to stop.
const DEFAULT_BUDGET: usize = 200;
const DEFAULT_FRONT: [&str; 2] = ["cycles", "energy_j"];

#[derive(clap::Args)]
#[command(next_help_heading = "Search")]
pub struct SearchArgs {
    /// How points are chosen [default: surrogate; with several objectives, nsga2]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    pub strategy: Option<StrategyName>,
    /// The column to make least; max:COLUMN for most. Give several for a Pareto front [default: edp_js; with nsga2, cycles,energy_j]
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    objective: Vec<String>,
    /// A bound that the best point must keep, as in 'code_bytes <= 4096' or 'cycles <= original' (repeatable)
    #[arg(long, value_name = "BOUND")]
    within: Vec<Bound>,
    /// Stop after N evaluations [default: 200, or no limit with --time-limit or --goal]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroUsize>,
    /// Start no evaluation after this long, as in 90s, 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,
    /// Stop at a point that reaches this, as in 'cycles <= 2e6' (repeatable)
    #[arg(long, value_name = "BOUND")]
    goal: Vec<Bound>,
    /// The same seed gives the same run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Choose at least N points at a time, to keep N jobs busy
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=4096))]
    batch: u16,
}

impl SearchArgs {
    pub fn strategy(&self) -> StrategyName {
        let fitting = if self.objective.len() > 1 {
            StrategyName::Nsga2
        } else {
            StrategyName::default()
        };
        self.strategy.unwrap_or(fitting)
    }

    /// Its objectives may be none, and its columns are as typed: see `Plan::resolved`.
    pub fn plan(&self) -> Plan {
        let mut objectives: Vec<Objective> = self
            .objective
            .iter()
            .map(|text| text.trim().into())
            .collect();
        if objectives.is_empty() && self.strategy == Some(StrategyName::Nsga2) {
            objectives = DEFAULT_FRONT.map(Objective::from).into();
        }
        let is_open_ended = self.time_limit.is_none() && self.goal.is_empty();
        Plan {
            objectives,
            bounds: self.within.clone(),
            goals: self.goal.clone(),
            budget: self
                .budget
                .map(usize::from)
                .or(is_open_ended.then_some(DEFAULT_BUDGET)),
            time_limit: self.time_limit,
            seed: self.seed,
            batch: self.batch.into(),
            starts: Vec::new(),
            only: None,
        }
    }
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let seconds_each = match &text[number.len()..] {
        "" | "s" => Some(1.0),
        "m" | "min" => Some(60.0),
        "h" => Some(3600.0),
        _ => None,
    };
    let seconds = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(seconds_each)
        .map(|(count, each)| count * each);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("write a time such as 90s, 10m or 1.5h")
}

#[cfg(test)]
mod tests {
    #[test]
    fn times_have_units() {
        let seconds = |text| super::duration(text).ok().map(|time| time.as_secs());
        assert_eq!(
            ["90", "90s", "2 min", "1.5h"].map(seconds),
            [90, 90, 120, 5400].map(Some)
        );
        assert_eq!(["", "-1s", "5d", "1e99h", "1h30m"].map(seconds), [None; 5]);
    }
}
