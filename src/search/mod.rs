//! Searching a space that is too large to sweep. Strategies only propose points; [`run`] owns the
//! budgets and takes its evaluations from a callback.

mod descent;
mod driver;
mod moves;
mod pareto;
mod replay;
mod state;
mod strategies;
#[cfg(test)]
mod tests;

pub use driver::{Outcome, Plan, Stop, run, sample};
pub use pareto::fittest;
pub use replay::Replay;
pub use state::{Search, Trial};
pub use strategies::StrategyName;

/// A way to choose the points of a search.
pub trait Strategy {
    /// [Offers](Search::offer) the next points, about [`Search::batch`] of them. They are evaluated
    /// side by side, and are the last [trials](Search::trials) at the next call. Offering none ends the search.
    ///
    /// A strategy that takes all its randomness from `search` gives the same run for the same seed.
    fn propose(&mut self, search: &mut Search);
}
