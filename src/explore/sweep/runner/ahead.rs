//! Taking several points through each stage of a built-in evaluation in a row.
//!
//! The transformer, the compiler, the simulator and the store push each other's code out of the host's caches and
//! branch predictor. The order changes no row: a point that fails before its simulation is left to the runner.

use super::{Job, Runner, unless_panicking};
use crate::base::error::Result;
use crate::base::toolchain::interrupt;
use crate::explore::evaluate::{Evaluation, Variant};
use std::time::{Duration, Instant};

/// The points in a row.
pub const AT_ONCE: usize = 50;
/// After so long, results no longer wait for the others, since a killed run loses those that do.
const MOST_HELD: Duration = Duration::from_millis(40);

impl<'a> Runner<'a> {
    /// For each job, what is left of its evaluation, if that could be begun.
    pub(super) fn begin_all(&self, jobs: &[Result<Job>]) -> Vec<Option<Evaluation<'a>>> {
        let variants: Vec<_> = (jobs.iter())
            .map(|job| self.wanted(job.as_ref().ok()?))
            .collect();
        let begin = |variant: Option<Variant>| {
            let (variant, ()) = variant.zip(interrupt::check().ok())?;
            unless_panicking(|| Ok(self.evaluator.begin(&variant))).ok()?
        };
        let begun: Vec<_> = variants.into_iter().map(begin).collect();
        let started = Instant::now();
        let finish = |rest: Evaluation<'a>| -> Evaluation<'a> {
            if started.elapsed() > MOST_HELD {
                return rest;
            }
            let result = unless_panicking(rest);
            Box::new(move || result)
        };
        begun.into_iter().map(|rest| rest.map(finish)).collect()
    }

    /// The variant of a job that is not in the store.
    fn wanted(&self, job: &Job) -> Option<Variant> {
        (!self.session.options.keep && interrupt::check().is_ok()).then_some(())?;
        let is_stored = self.session.store.has(self.key_of(job).ok()?.0).ok()?;
        (!is_stored).then(|| unless_panicking(|| self.variant_of(job)).ok())?
    }
}
