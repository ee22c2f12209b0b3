//! Specialisation, where the expected calls repay the compilation.

use super::Planner;
use crate::base::error::Result;
use crate::runtime::compose::costs::Costs;
use crate::runtime::compose::graph::Graph;
use crate::runtime::compose::plan::Plan;

/// Gives each call the variant with its layouts that takes the least time over all the graph's
/// [repeats](Graph::repeats), compiling included.
pub struct Specialisation;

impl Planner for Specialisation {
    fn improve(&self, graph: &Graph, plan: &mut Plan, costs: &Costs) -> Result<()> {
        for (at, call) in graph.calls.iter().enumerate() {
            let (variants, now) = (call.component.variants(), plan.variant(graph, at));
            let rivals = Vec::from_iter(
                (0..variants.len()).filter(|own| variants[*own].communicates_like(now)),
            );
            if rivals.len() == 1 {
                continue;
            }
            let twins = graph
                .calls
                .iter()
                .filter(|own| own.component.fingerprint() == call.component.fingerprint());
            let (count, mut least) = (graph.repeats as f64 * twins.count() as f64, f64::INFINITY);
            for variant in rivals {
                let cost = costs.of_variant(at, variant)?;
                let total = cost.compile_s + count * cost.run_s;
                if total < least {
                    (least, plan.variants[at]) = (total, variant);
                }
            }
        }
        Ok(())
    }
}
