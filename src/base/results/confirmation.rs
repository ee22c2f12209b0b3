//! How a winner did against the original in the user's own program.

use super::label;
use serde::{Deserialize, Serialize};
use std::fmt;

/// It displays as one sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Confirmation {
    /// The winner is faster there too. The times are of one call.
    Confirmed { original_s: f64, winner_s: f64 },
    /// It is not.
    Lost { original_s: f64, winner_s: f64 },
    /// The program builds and runs with the original, but not with the winner.
    Broken { why: String },
    /// The program could not be tried.
    NotRun { why: String },
}

impl Confirmation {
    /// Whether the winner's gain does not count.
    pub fn refutes(&self) -> bool {
        matches!(self, Self::Lost { .. } | Self::Broken { .. })
    }
}

impl fmt::Display for Confirmation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let times = |original_s: &f64, winner_s: &f64| {
            let [original, winner] = [original_s, winner_s].map(|&s| label::quantity("time_s", s));
            format!("a call takes {winner}, and the original's {original}")
        };
        match self {
            Self::Confirmed {
                original_s,
                winner_s,
            } => write!(
                f,
                "confirmed in your own program: {}",
                times(original_s, winner_s)
            ),
            Self::Lost {
                original_s,
                winner_s,
            } => write!(
                f,
                "the winner gains nothing in your own program, where {}: keep your file as it is",
                times(original_s, winner_s)
            ),
            Self::Broken { why } => write!(
                f,
                "your own program fails with the winner ({why}): keep your file as it is"
            ),
            Self::NotRun { why } => write!(f, "not confirmed in your own program: {why}"),
        }
    }
}
