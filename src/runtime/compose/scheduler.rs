//! From a graph to its values: plan it or recall its plan, make sure that all ranks agree, and run it.

use super::agreement::Agreement;
use super::costs::Costs;
use super::execute::{Copies, Prepared};
use super::graph::{Graph, Signature};
use super::plan::Plan;
use super::planners::{self, Planner};
use crate::base::error::Result;
use crate::runtime::stage::Cache;
use rustc_hash::FxHashMap;

/// With more plans than this, all are forgotten. Every rank does so at the same moment.
const MOST_PLANS: usize = 1024;

pub struct Scheduler {
    planners: Vec<Box<dyn Planner>>,
    /// The user's, unless the program names another.
    pub cache: Option<Cache>,
    plans: FxHashMap<Signature, Prepared>,
    /// Each plan that was made, in words.
    pub history: Vec<String>,
}

impl Scheduler {
    pub fn new() -> Self {
        Self {
            planners: planners::usual(),
            cache: None,
            plans: FxHashMap::default(),
            history: Vec::new(),
        }
    }

    pub fn planners(&mut self) -> &mut Vec<Box<dyn Planner>> {
        self.plans.clear();
        &mut self.planners
    }

    pub fn run(
        &mut self,
        graph: &Graph,
        values: Vec<Copies>,
        agreement: &Agreement,
    ) -> Result<Vec<Copies>> {
        let signature = graph.signature();
        if !self.plans.contains_key(&signature) {
            agreement.propose(&signature);
            let prepared = self
                .plan(graph, agreement)
                .map_err(|error| agreement.fail(error))?;
            if self.history.len() == MOST_PLANS {
                self.plans.clear();
                self.history.clear();
            }
            self.history.push(prepared.plan.describe(graph));
            self.plans.insert(signature.clone(), prepared);
        }
        let prepared = &self.plans[&signature];
        agreement.propose((&signature, &prepared.plan));
        prepared.run(graph, values, agreement)
    }

    fn plan(&self, graph: &Graph, agreement: &Agreement) -> Result<Prepared> {
        let cache = || self.cache.clone().map_or_else(Cache::of_user, Ok);
        let (mut plan, costs) = (
            Plan::in_order(graph),
            Costs {
                graph,
                agreement,
                cache: &cache,
            },
        );
        for planner in &self.planners {
            planner.improve(graph, &mut plan, &costs)?;
            plan.check(graph)?;
        }
        Prepared::new(graph, plan, &cache)
    }
}
