//! Steps that are legal, but do not do what their names promise.

use std::fmt;

use super::step::Step;
use crate::loops::ir::{Name, Origin};

/// What the user should know of a step.
#[derive(Clone, Debug)]
pub struct Warning {
    pub origin: Origin,
    pub shortfall: Shortfall,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shortfall {
    /// The code is as it was before the step.
    NoChange(Step),
    /// Each copy of a jammed loop has kept an inner loop to itself. The origin is that loop's.
    LoopsApart { jammed: Name, why: Name },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", self.origin)?;
        match &self.shortfall {
            Shortfall::LoopsApart { jammed, why } => write!(
                f,
                "jamming `{jammed}` leaves the copies of this loop apart: {why}"
            ),
            Shortfall::NoChange(step) => {
                write!(f, "the step \"{}\" changes nothing", step.in_words())?;
                why_idle(step).map_or(Ok(()), |why| write!(f, ": {why}"))
            }
        }
    }
}

fn why_idle(step: &Step) -> Option<&'static str> {
    Some(match step {
        Step::ScalarReplace { .. } => {
            "no element that is sure to be used stays the same in the loop, or is used twice in an iteration"
        }
        Step::Carry { .. } => {
            "no statement directly in the loop is sure to read an element that an earlier iteration touched"
        }
        Step::Interchange { .. } => "they are in that order",
        Step::Specialize { .. } => "no nest uses these values",
        _ => return None,
    })
}
