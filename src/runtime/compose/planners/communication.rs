//! Communication fusion: all that can be done before a reduction is, so that its sums go out together.

use super::Planner;
use crate::base::error::Result;
use crate::runtime::compose::costs::Costs;
use crate::runtime::compose::graph::Graph;
use crate::runtime::compose::layout::Shape;
use crate::runtime::compose::plan::{Action, Plan};

/// Takes as many reductions as the longest chain of scalars that need each other's sums.
pub struct CommunicationFusion;

impl Planner for CommunicationFusion {
    fn improve(&self, graph: &Graph, plan: &mut Plan, _: &Costs) -> Result<()> {
        // For each value, the reductions that must come before it can be read.
        let mut waits = vec![0; graph.values.len()];
        let mut rounds: Vec<(Vec<Action>, Vec<usize>)> = Vec::new();
        for action in std::mem::take(&mut plan.actions) {
            let read = match &action {
                Action::Reduce(_) => continue,
                Action::Move(value, _) => vec![*value],
                _ => Vec::from_iter(
                    action
                        .calls()
                        .iter()
                        .flat_map(|call| graph.calls[*call].operands.clone()),
                ),
            };
            let round = read.iter().map(|value| waits[*value]).max().unwrap_or(0);
            rounds.resize(rounds.len().max(round + 1), Default::default());
            for &call in action.calls() {
                let result = graph.calls[call].result;
                let is_summed = plan.variant(graph, call).is_partial
                    && graph.values[result].shape == Shape::Scalar;
                waits[result] = round + usize::from(is_summed);
                rounds[round].1.extend(is_summed.then_some(result));
            }
            rounds[round].0.push(action);
        }
        for (actions, sums) in rounds {
            plan.actions.extend(actions);
            plan.actions
                .extend((!sums.is_empty()).then_some(Action::Reduce(sums)));
        }
        Ok(())
    }
}
