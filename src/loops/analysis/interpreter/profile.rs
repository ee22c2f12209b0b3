//! How often each loop runs on the kernel's input.

use super::{Flow, Interpreter, Run, Stop};
use crate::loops::analysis::Inputs;
use crate::loops::ir::{Kernel, Origin, Stmt};
use rustc_hash::FxHashMap;

/// Some hundredths of a second's worth.
const STEPS: u64 = 500_000;
/// Where iterations are sampled, a loop that cannot be counted ahead is left after this many.
pub const MOST_SAMPLED_TRIPS: u64 = 64;

#[derive(Clone, Copy, Debug, Default)]
pub struct Runs {
    /// How often the loop is reached.
    pub entries: f64,
    /// Its iterations in all.
    pub passes: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// By the place of each loop's first token.
    loops: FxHashMap<usize, Runs>,
    /// Whether all of the kernel was run. If not, the counts are estimates.
    pub is_exact: bool,
}

impl Profile {
    /// Runs the whole kernel if that is quick, or else each loop's first and last iterations.
    pub fn of(kernel: &Kernel, inputs: &dyn Inputs) -> Option<Self> {
        [false, true].into_iter().find_map(|is_sampling| {
            let mut run = Interpreter::start(kernel, inputs, is_sampling).ok()?;
            run.most_steps = STEPS;
            run.profile = Some(Self {
                is_exact: !is_sampling,
                ..Self::default()
            });
            run.block(&kernel.body).ok().and(run.profile)
        })
    }

    pub fn runs(&self, origin: &Origin) -> Runs {
        let place = origin
            .place()
            .and_then(|place| self.loops.get(&place.offset));
        place.copied().unwrap_or_default()
    }

    pub fn is_idle(&self) -> bool {
        self.loops.values().all(|runs| runs.passes == 0.0)
    }

    /// The iterations of the busiest loop.
    pub fn most_passes(&self) -> f64 {
        self.loops
            .values()
            .map(|runs| runs.passes)
            .fold(0.0, f64::max)
    }

    pub(super) fn count(&mut self, stmt: &Stmt, entries: f64, passes: f64) {
        if let Some(place) = stmt.origin().place() {
            let runs = self.loops.entry(place.offset).or_default();
            (runs.entries, runs.passes) = (runs.entries + entries, runs.passes + passes);
        }
    }
}

impl Interpreter<'_> {
    /// Runs a statement. An estimate passes over one that cannot be followed, such as a library's call.
    pub(super) fn lenient(&mut self, stmt: &Stmt) -> Run<Flow> {
        let outcome = self.stmt(stmt);
        let is_estimate = self.is_sampling && self.profile.is_some();
        match outcome {
            Err(_) if is_estimate && stmt.any(&mut Stmt::is_loop) => Err(Stop::Undecided),
            Err(_) if is_estimate && self.steps <= self.most_steps => Ok(Flow::Next),
            outcome => outcome,
        }
    }
}
