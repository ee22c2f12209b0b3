//! What every evaluator does.

use super::{Setup, Variant};
use crate::base::error::Result;
use crate::base::key::Key;
use crate::base::results::{Confirmation, Measurement};

/// Measures variants. It is called from several threads at once.
pub trait Evaluator: Send + Sync {
    /// The word in the `evaluator` column.
    fn name(&self) -> &str;

    /// All that affects its figures apart from the variant and its setup: its own version and
    /// settings, its tools' versions, the host. Stored results are reused while this, the variant's
    /// text, its headers, flags, data and environment are the same, also by later releases of itercomp.
    ///
    /// It is asked once for each setup, before any variant of it, so a missing tool is reported here.
    fn identity(&self, setup: &Setup) -> Result<String>;

    /// The variant's figures. An error becomes a row with its message, and the run goes on.
    fn evaluate(&self, variant: &Variant) -> Result<Measurement>;

    /// What the user should know before a run with this setup, such as a setting that has no effect.
    fn remarks(&self, _setup: &Setup) -> Vec<String> {
        Vec::new()
    }

    /// How many of the best variants a noisy evaluator wants to [measure again](Self::rematch).
    fn rematch_size(&self) -> usize {
        0
    }

    /// Measures the leaders, best first, again beside the original, before a winner is named.
    ///
    /// Where flags or machines compete, the other originals that matter follow the leaders. Where
    /// no original could be measured, the best leader takes its place.
    fn rematch(&self, _original: &Variant, _leaders: &[Variant]) -> Result<Rematch> {
        Ok(Rematch::default())
    }

    /// Sets a verified winner against its original in the user's own program, if the figures are this host's.
    #[doc(hidden)]
    fn confirm(&self, _original: &Variant, _winner: &Variant) -> Result<Option<Confirmation>> {
        Ok(None)
    }

    /// The limit on a built-in simulation. Running the original can take longer than simulating it, and keeps to it too.
    #[doc(hidden)]
    fn simulation_timeout(&self) -> Option<std::time::Duration> {
        None
    }

    /// The same evaluator without its estimates, on which the leaders are settled.
    #[doc(hidden)]
    fn exact(&self) -> Option<Box<dyn Evaluator>> {
        None
    }

    /// Whether the experiment's compiler and flags are for another processor. If not, a variant is
    /// verified with them too.
    fn cross_compiles(&self) -> bool {
        false
    }

    /// What its figures are made from.
    #[doc(hidden)]
    fn basis(&self) -> Basis {
        Basis::Outside
    }

    /// Covers what an outside tool gets beside the variant's text: the program around it, its data and its machine.
    #[doc(hidden)]
    fn harness(&self, variant: &Variant) -> Result<Key> {
        Ok(Key::of(variant.setup.workload.fingerprint()))
    }

    /// The part of [`evaluate`](Self::evaluate) that outlasts this build.
    #[doc(hidden)]
    fn observe(&self, variant: &Variant) -> Result<Measurement> {
        self.evaluate(variant)
    }

    /// Does the part of [`evaluate`](Self::evaluate) that needs the variant, and gives the rest.
    #[doc(hidden)]
    fn begin(&self, _variant: &Variant) -> Option<Evaluation<'_>> {
        None
    }

    /// Adds the figures that itercomp works out from those [observed](Self::observe).
    #[doc(hidden)]
    fn derive(&self, _setup: &Setup, _observed: &mut Measurement) {}
}

/// What is left to do for a variant's figures.
pub type Evaluation<'a> = Box<dyn FnOnce() -> Result<Measurement> + 'a>;

/// What an evaluator's figures are made from, which decides how long they are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// The kernel's IR, by this build's compiler and simulator.
    Kernel,
    /// The variant's text, by a real compiler and this build's simulator.
    Text,
    /// The variant's text, by tools that an upgrade of itercomp leaves as they are.
    Outside,
}

/// The outcome of [`Evaluator::rematch`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Rematch {
    /// The original's figures, then each leader's. They replace those in the table.
    pub measurements: Vec<Measurement>,
    /// What the summary should add, such as that the leaders cannot be told apart.
    pub remarks: Vec<String>,
}
