//! The `[evaluator]` table of an experiment.

use super::Evaluator;
use super::binary::Binary;
use super::command::Command;
use super::model::Model;
use super::native::{Native, Rules};
use super::simplescalar::SimpleScalar;
use super::tools::Launcher;
use crate::base::error::{Error, Result};
use crate::hardware::sim;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The built-in evaluators.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The built-in compiler and processor model; needs no set-up
    #[default]
    Model,
    /// A real cross compiler's code on the built-in simulator
    Binary,
    /// Your own sim-outorder, with or without Wattch
    Simplescalar,
    /// Any other simulator, described by a file
    Command,
    /// Compiled for this machine, and timed
    Native,
}

/// How variants are evaluated. Keys that another kind uses are allowed, so that `--evaluator` can switch.
#[derive(Clone, Debug, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluatorSpec {
    /// Which evaluator.
    pub kind: Kind,
    /// How long any one outside program or simulation may run.
    pub timeout_s: f64,
    /// `model` and `binary`: simulate every pass of every loop, which is far slower.
    pub exact: bool,
    /// `simplescalar`: the name or path of `sim-outorder`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub simulator: Option<PathBuf>,
    /// `simplescalar`: further options, one argument each. They override the machine's.
    pub simulator_flags: Vec<String>,
    /// `command`: the file that describes the simulator, as a bundled name or a path. By default `cachegrind`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    /// `native`: repeat until the time is known to within this share of itself.
    pub precision: f64,
    /// `native`: stop repeating a variant after this long, stable or not.
    pub max_time_s: f64,
    /// `native`: cut a call short that takes this many times the best time so far. With `inf`, all variants are timed in full.
    pub cutoff: f64,
    /// `native`: how many of the best variants are timed again, in turns, before a winner is named.
    pub leaders: usize,
}

impl Default for EvaluatorSpec {
    fn default() -> Self {
        Self {
            kind: Kind::default(),
            timeout_s: 600.0,
            exact: false,
            simulator: None,
            simulator_flags: Vec::new(),
            config: None,
            precision: 0.01,
            max_time_s: 0.25,
            cutoff: 4.0,
            leaders: 5,
        }
    }
}

impl EvaluatorSpec {
    /// The evaluator; paths in the table are relative to `folder`.
    pub fn create(&self, folder: &Path) -> Result<Box<dyn Evaluator>> {
        let launcher = Launcher {
            folder: folder.to_owned(),
            timeout: duration("timeout_s", self.timeout_s)?,
        };
        let rules = self.rules()?;
        let simulation = sim::Options {
            shortcuts: match self.exact {
                true => sim::Shortcuts::Exact,
                false => sim::Shortcuts::All,
            },
            timeout: launcher.timeout,
            ..Default::default()
        };
        Ok(match self.kind {
            Kind::Model => Box::new(Model::new(simulation)),
            Kind::Binary => Box::new(Binary::new(simulation)),
            Kind::Simplescalar => Box::new(SimpleScalar::new(
                self.simulator.as_deref(),
                &self.simulator_flags,
                launcher,
            )?),
            Kind::Command => Box::new(Command::new(self.config.as_deref(), launcher)?),
            Kind::Native => Box::new(Native::new(rules, launcher)),
        })
    }

    fn rules(&self) -> Result<Rules> {
        Ok(Rules {
            precision: within(
                "precision",
                self.precision,
                0.0..=0.5,
                "a share from 0 to 0.5, such as 0.01 for 1%",
            )?,
            max_time: duration("max_time_s", self.max_time_s)?,
            cutoff: within(
                "cutoff",
                self.cutoff,
                1.0..=f64::INFINITY,
                "at least 1, or inf for no cut-off",
            )?,
            leaders: self.leaders,
        })
    }
}

fn duration(key: &str, seconds: f64) -> Result<Duration> {
    within(key, seconds, 0.001..=1e7, "from 0.001 to 10000000 seconds").map(Duration::from_secs_f64)
}

fn within(key: &str, value: f64, range: RangeInclusive<f64>, rule: &str) -> Result<f64> {
    match range.contains(&value) {
        true => Ok(value),
        false => Err(Error::input(format!(
            "`evaluator.{key}` is {value}, but must be {rule}"
        ))),
    }
}
