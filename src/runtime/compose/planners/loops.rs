//! Loop fusion, at the sizes where it was measured to pay.

use super::Planner;
use crate::base::error::Result;
use crate::runtime::compose::costs::Costs;
use crate::runtime::compose::graph::Graph;
use crate::runtime::compose::plan::{Action, Plan};

/// Makes one loop of neighbouring elementwise calls, if that is faster than they are. The loop is compiled once
/// for all runs of the program, so that time does not count.
pub struct LoopFusion;

impl Planner for LoopFusion {
    fn improve(&self, graph: &Graph, plan: &mut Plan, costs: &Costs) -> Result<()> {
        let fits = |a: &Action, b: &Action| match (a, b) {
            (Action::Call(a), Action::Call(b)) => plan.can_fuse(graph, &[*a, *b]),
            _ => false,
        };
        let mut actions = Vec::new();
        for run in plan.actions.chunk_by(fits) {
            let calls = Vec::from_iter(run.iter().flat_map(Action::calls).copied());
            match run.len() > 1 && pays(plan, &calls, costs)? {
                true => actions.push(Action::Fused(calls)),
                false => actions.extend_from_slice(run),
            }
        }
        plan.actions = actions;
        Ok(())
    }
}

fn pays(plan: &Plan, calls: &[usize], costs: &Costs) -> Result<bool> {
    let apart = calls
        .iter()
        .map(|call| Ok(costs.of_variant(*call, plan.variants[*call])?.run_s));
    Ok(costs.of_fused(plan, calls)?.run_s < apart.sum::<Result<f64>>()?)
}
