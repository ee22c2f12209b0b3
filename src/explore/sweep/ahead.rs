//! Making the programs of several points before any of them is simulated.
//!
//! A simulation pushes the transformer's and the compiler's code out of the host's caches and branch predictor.
//! So each of the three takes a few points in a row. This changes no row: what fails here is left to the runner.

use super::runner::{Job, Runner, unless_panicking};
use crate::base::error::Result;
use crate::base::toolchain::interrupt;
use crate::explore::evaluate::{Evaluation, Variant};

/// The points in a row.
pub const AT_ONCE: usize = 25;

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
        variants.into_iter().map(begin).collect()
    }

    /// The variant of a job that is not in the store.
    fn wanted(&self, job: &Job) -> Option<Variant> {
        (!self.session.options.keep && interrupt::check().is_ok()).then_some(())?;
        let is_stored = self.session.store.has(self.key_of(job).ok()?.0).ok()?;
        (!is_stored).then(|| unless_panicking(|| self.variant_of(job)).ok())?
    }
}
