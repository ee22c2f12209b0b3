//! Steps on a kernel that has OpenMP of its own.
//!
//! The steps themselves know only sequential code and `omp parallel for`. So the kernel is prepared for them:
//! a shared loop that they tile or unroll is first dealt out in [`portions`]. A loop around a construct is no
//! nest at all, and is unrolled after them, by [`repeat`].

mod portions;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::names::{self, Catalogue};
use super::openmp::is_directive;
use super::repeat;
use super::state::{State, Tie};
use super::step::{Factor, OneOrEach};
use super::{Step, Transformer};
use crate::base::cache::Cache;
use crate::loops::ir::{Kernel, Name, Stmt};
use crate::loops::refusal::{Action, Attempt, Cause, Result};
use portions::{LARGEST, Shared, in_portions, shared_loops};

/// A sweep needs one for each tile size.
const ROUTES_KEPT: usize = 32;
/// The portions that plans reckon with.
const USUAL_PORTION: u32 = 128;

/// The ways in which a kernel can be prepared.
pub struct Routes {
    source: Kernel,
    shared: Vec<Shared>,
    /// For each of `shared`, whether steps can reach it only in portions.
    is_closed: Vec<bool>,
    prepared: Cache<Route, Arc<Transformer>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Route {
    /// Whether steps are kept off every `omp parallel for`, so that none is worded anew.
    keeps_directives: bool,
    /// By the number of a shared loop.
    portions: BTreeMap<usize, u32>,
}

/// The texts of the kernel's directives.
fn directives(kernel: &Kernel) -> Vec<&Name> {
    let mut found = Vec::new();
    kernel.walk(&mut |stmt| found.extend(stmt.pragmas().iter().filter(|it| is_directive(it))));
    found
}

/// The loops that a step groups the iterations of, each with the size of a group.
fn groups(step: &Step, catalogue: &Catalogue) -> Vec<(Name, u32)> {
    let (typed, sizes) = match step {
        Step::Unroll {
            r#loop,
            factor: Factor::Copies(factor),
            ..
        }
        | Step::UnrollAndJam { r#loop, factor, .. } => (vec![r#loop.clone()], vec![*factor]),
        Step::Tile { loops, size, .. } | Step::RegisterBlock { loops, size, .. } => match size {
            OneOrEach::One(size) => (loops.clone(), vec![*size; loops.len()]),
            OneOrEach::Each(sizes) => (loops.clone(), sizes.clone()),
        },
        _ => return Vec::new(),
    };
    let only = |typed: &String| match &catalogue.meanings(typed).ok()?[..] {
        [name] => Some(name.clone()),
        _ => None,
    };
    let names: Vec<Option<Name>> = match catalogue.nested(&typed) {
        Ok(names) => names.into_iter().map(Some).collect(),
        Err(_) => typed.iter().map(only).collect(),
    };
    let pairs = names.into_iter().zip(sizes);
    pairs
        .filter_map(|(name, size)| Some((name?, size)))
        .collect()
}

impl Transformer {
    /// For a kernel with directives. Its own state, which plans and reports read, shows every loop that a route reaches.
    pub(super) fn directed(kernel: &Kernel) -> Self {
        let plain = Self::undirected(kernel, false);
        let has_fixed = (plain.original.fixed.iter()).any(|own| own.tie != Tie::Uncounted);
        if !has_fixed && directives(kernel).is_empty() {
            return plain;
        }
        let shared = shared_loops(kernel, &plain.memory);
        let is_fixed = |own: &Shared| plain.original.fixed.iter().any(|it| it.stmt.is(&own.stmt));
        let is_closed: Vec<bool> = shared.iter().map(is_fixed).collect();
        let opened = (shared.iter().zip(&is_closed))
            .filter(|(own, is_closed)| **is_closed && own.obstacle.is_none())
            .map(|(own, _)| (&own.stmt, USUAL_PORTION));
        let mut view = Self::undirected(&in_portions(kernel, &opened.collect::<Vec<_>>()), false);
        view.explain(&shared);
        view.routes = Some(Routes {
            source: kernel.clone(),
            shared,
            is_closed,
            prepared: Cache::new(ROUTES_KEPT, |_, _| 1),
        });
        view
    }

    /// Gives each shared loop that must stay as it is the reason why portions do not help.
    fn explain(&mut self, shared: &[Shared]) {
        let mut state = self.original.with(self.original.nests.clone());
        let mut fixed = state.fixed.to_vec();
        for own in &mut fixed {
            let names = names::of_stmt(&own.stmt);
            let found = shared.iter().find(|it| names::of_stmt(&it.stmt) == names);
            if let Some(why) = found.and_then(|it| it.obstacle.clone()) {
                own.why = why;
            }
        }
        state.fixed = fixed.into();
        self.original = Arc::new(state);
    }
}

impl Routes {
    /// The kernel after the steps. `view` is the state of the transformer that these routes belong to.
    pub fn attempt(&self, steps: &[Step], view: &State) -> Result<Kernel> {
        let catalogue = Catalogue::new(view);
        let (mut early, mut late, mut portions) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut tiled = Vec::new();
        for step in steps {
            let groups = groups(step, &catalogue);
            let is_tile = matches!(step, Step::Tile { .. });
            let is_unrolling = matches!(step, Step::Unroll { .. } | Step::UnrollAndJam { .. });
            let is_idle = is_unrolling && matches!(groups[..], [(_, 1)]);
            let mut is_shared = false;
            for (name, size) in &groups {
                let Some(number) = self.number_of(name, view)? else {
                    continue;
                };
                is_shared = true;
                // After a tiling, the name is that of the loop within a tile.
                if !is_idle && !tiled.contains(&number) {
                    let portion = portions.entry(number).or_insert(1u32);
                    *portion = portion.saturating_mul(*size).clamp(1, LARGEST);
                }
                tiled.extend(is_tile.then_some(number));
            }
            let is_around = |name: &Name| {
                let mut around = view.fixed.iter().filter(|own| own.tie == Tie::Construct);
                around.any(|own| names::of_stmt(&own.stmt).contains(name))
            };
            match (step, &groups[..]) {
                (_, [(name, _)]) if is_idle && (is_shared || is_around(name)) => {}
                (Step::Unroll { .. }, [group]) if is_around(&group.0) => late.push(group.clone()),
                _ => early.push(step.clone()),
            }
        }
        let mut kernel = self.by_best_route(&early, portions)?;
        for (name, factor) in late {
            kernel.body = repeat::unrolled(&kernel.body, &name, factor)?;
        }
        Ok(kernel)
    }

    /// The number of the shared loop of that name, if it can be dealt out. It is refused if it has no other way.
    fn number_of(&self, name: &Name, view: &State) -> Result<Option<usize>> {
        let has_name = |stmt: &Stmt| names::of_stmt(stmt).contains(name);
        let Some(number) = self.shared.iter().position(|own| has_name(&own.stmt)) else {
            return Ok(None);
        };
        let Shared { stmt, obstacle } = &self.shared[number];
        match obstacle {
            None => Ok(Some(number)),
            Some(why) if view.fixed.iter().any(|own| has_name(&own.stmt)) => {
                let attempt = Attempt::new(Action::Any, std::slice::from_ref(name), stmt.origin());
                Err(attempt.refuse(Cause::Uncounted(why.clone())))
            }
            Some(_) => Ok(None),
        }
    }

    /// Steps on an `omp parallel for` itself give the plainest code. Where that would change a
    /// directive's words, portions are preferred.
    fn by_best_route(&self, steps: &[Step], portions: BTreeMap<usize, u32>) -> Result<Kernel> {
        let mut needed = portions.clone();
        needed.retain(|&number, _| self.is_closed[number]);
        let direct = self.take(steps, false, needed);
        let has_all = |variant: &Kernel| {
            let kept = directives(variant);
            directives(&self.source).iter().all(|it| kept.contains(it))
        };
        let adds_directive =
            |step: &Step| matches!(step, Step::Parallel { .. } | Step::Pragma { .. });
        if direct.as_ref().is_ok_and(has_all) || steps.iter().any(adds_directive) {
            return direct;
        }
        self.take(steps, true, portions).or(direct)
    }

    fn take(
        &self,
        steps: &[Step],
        keeps_directives: bool,
        portions: BTreeMap<usize, u32>,
    ) -> Result<Kernel> {
        let route = Route {
            keeps_directives,
            portions,
        };
        let prepared = self.prepared.get(route, |route| {
            let sizes = route.portions.iter();
            let loops: Vec<_> = sizes
                .map(|(&at, &size)| (&self.shared[at].stmt, size))
                .collect();
            let kernel = in_portions(&self.source, &loops);
            Arc::new(Transformer::undirected(&kernel, keeps_directives))
        });
        prepared.attempt(steps)
    }
}
