//! The `[evaluator]` table of an experiment.

use super::Evaluator;
use crate::error::{Error, Result};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The built-in evaluators.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Deserialize,
    Serialize,
    schemars::JsonSchema,
    clap::ValueEnum,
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
#[derive(Clone, Debug, Default, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EvaluatorSpec {
    /// Which evaluator.
    #[serde(default)]
    pub kind: Kind,
}

impl EvaluatorSpec {
    /// The evaluator; paths in the table are relative to `folder`.
    pub fn create(&self, _folder: &Path) -> Result<Box<dyn Evaluator>> {
        Err(Error::input(format!(
            "the {:?} evaluator is not built yet",
            self.kind
        )))
    }
}
