//! Loop transformations that keep what a kernel computes, bit for bit.
//!
//! `lift` turns each nest into the form of [`crate::loops::dependence`], where bounds cannot overflow. Each
//! file in `steps` rewrites that form. `emit` turns it back into C, in types that are wide enough.

mod assume;
mod callees;
mod directed;
mod disguise;
mod emit;
mod fold;
mod idle;
mod in_range;
mod legality;
mod lift;
mod names;
mod openmp;
mod per_thread;
mod plan;
pub mod propose;
mod race;
mod repeat;
mod size;
mod state;
mod step;
mod steps;
#[cfg(test)]
mod tests;
mod trip_count;
mod warning;
mod weigh;
mod words;

use std::sync::Arc;

use crate::base::cache::Cache;
use crate::base::error::Error;
use crate::loops::dependence::Memory;
use crate::loops::ir::{self, Kernel, Storage, Type};
use crate::loops::refusal::{Failure, Result};
pub use callees::{bodies_with_callees, with_callees};
pub use openmp::covered_loops;
pub use plan::Plan;
pub use race::Race;
use state::State;

pub use step::{Step, kinds};
pub use warning::{Shortfall, Warning};

/// The most steps in one variant.
const STEP_LIMIT: usize = 100;

/// The most nodes that remembered states may hold together: some tens of megabytes.
const MEMORY_LIMIT: usize = 100_000;

/// Makes the variants of one kernel, and shares proofs between them. It is `Sync`.
pub struct Transformer {
    memory: Memory,
    original: Arc<State>,
    /// What the first steps of earlier variants gave, as the points of a sweep differ mostly in the last.
    prefixes: Cache<Vec<Step>, Result<Arc<State>>>,
    /// If the kernel has OpenMP of its own, these take the steps.
    routes: Option<directed::Routes>,
}

impl Transformer {
    /// The kernel carries the user's `no_alias` and `reassociate`.
    pub fn new(kernel: &Kernel) -> Self {
        Self::directed(kernel)
    }

    fn undirected(kernel: &Kernel, keeps_directives: bool) -> Self {
        let memory = Memory::new(kernel);
        let original = Arc::new(lift::kernel(kernel, &memory, keeps_directives));
        Self {
            memory,
            original,
            routes: None,
            prefixes: Cache::new(MEMORY_LIMIT, |_, state| {
                state.as_deref().map_or(1, State::size)
            }),
        }
    }

    /// The kernel after the steps. A step that makes no sense, such as one on an unknown loop, is an
    /// `Input` error; one that cannot be proved right is `Illegal`. Both name `file.c:line`.
    pub fn apply(&self, steps: &[Step]) -> Result<Kernel, Error> {
        Ok(self.attempt(steps)?)
    }

    /// Like [`Transformer::apply`], with a refusal as data.
    pub fn attempt(&self, steps: &[Step]) -> Result<Kernel> {
        if steps.len() > STEP_LIMIT {
            let origin = &self.original.kernel.origin;
            return Err(Failure::input(format!(
                "{origin}: {} steps are more than the limit of {STEP_LIMIT}",
                steps.len()
            )));
        }
        if let Some(routes) = &self.routes {
            return routes.attempt(steps, &self.original);
        }
        let Some((last, earlier)) = steps.split_last() else {
            return Ok(self.original.kernel.clone());
        };
        let variant = self.finish(&self.then(&*self.state_after(earlier)?, last, None)?)?;
        // The verifier costs half as much as the rewrite, and the last step is the one that a sweep repeats.
        if cfg!(debug_assertions) {
            ir::check(&variant)?;
        }
        Ok(variant)
    }

    /// What the user should know of the steps. There is nothing if they are refused.
    pub fn warnings(&self, steps: &[Step]) -> Vec<Warning> {
        let state = (steps.len() <= STEP_LIMIT).then(|| self.state_after(steps).ok());
        state
            .flatten()
            .map_or_else(Vec::new, |state| state.warnings.clone())
    }

    /// The kernel after the steps and then `tile`, whose size is not its own but a new last parameter.
    /// The tiling is proved for every size from 1, and the kernel must be called with such a one.
    pub fn tile_by_parameter(&self, steps: &[Step], tile: &Step, name: &str) -> Result<Kernel> {
        let before = self.state_after(steps)?;
        let mut state = before.with(before.nests.clone());
        let size = state.kernel.fresh(name, Type::INT);
        let size = size.with(|var| var.storage = Storage::Param);
        state.kernel.params.push(size.clone());
        self.finish(&self.then(&state, tile, Some(&size))?)
    }

    fn then(&self, state: &State, step: &Step, tile_size: Option<&ir::Var>) -> Result<State> {
        self.assuming_more(state, |before| {
            let mut next = before.with(before.nests.clone());
            steps::apply(
                step,
                &mut next,
                (&self.memory, &before.jam_proofs),
                tile_size,
            )?;
            idle::note_if_idle(step, before, &mut next);
            Ok(next)
        })
    }

    fn finish(&self, state: &State) -> Result<Kernel> {
        self.assuming_more(state, |state| emit::kernel(state, &self.memory))
    }

    /// Tries refused work again under conditions that the output will test. The first refusal stands.
    fn assuming_more<T>(&self, state: &State, work: impl Fn(&State) -> Result<T>) -> Result<T> {
        match work(state) {
            Err(refusal @ Failure::Refused(_)) => assume::helpful(&state.nests, &self.memory)
                .find_map(|nests| work(&state.with(nests)).ok())
                .ok_or(refusal),
            done => done,
        }
    }

    fn state_after(&self, steps: &[Step]) -> Result<Arc<State>> {
        let Some((last, earlier)) = steps.split_last() else {
            return Ok(self.original.clone());
        };
        self.prefixes.get(steps.to_vec(), |_| {
            let state = self.then(&*self.state_after(earlier)?, last, None)?;
            // A later step may yet make a pragma true, so a refusal to emit does not count here.
            if let Ok(kernel) = emit::kernel(&state, &self.memory) {
                ir::check(&kernel)?;
            }
            Ok(Arc::new(state))
        })
    }
}
