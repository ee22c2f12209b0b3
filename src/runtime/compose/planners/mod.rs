//! The composition metaprograms: each improves a plan from the calls' metadata.

mod alignment;
mod communication;
mod loops;
mod specialisation;

use super::costs::Costs;
use super::graph::Graph;
use super::plan::Plan;
use crate::base::error::Result;
pub use alignment::Alignment;
pub use communication::CommunicationFusion;
pub use loops::LoopFusion;
pub use specialisation::Specialisation;

/// A way to improve plans.
pub trait Planner {
    /// Changes the plan that the planners before it made. It must go by its arguments alone: if the ranks' plans
    /// differ, each of them gets an error.
    fn improve(&self, graph: &Graph, plan: &mut Plan, costs: &Costs) -> Result<()>;
}

/// The built-in planners, in the order in which they build on each other.
pub fn usual() -> Vec<Box<dyn Planner>> {
    vec![
        Box::new(Alignment),
        Box::new(Specialisation),
        Box::new(CommunicationFusion),
        Box::new(LoopFusion),
    ]
}
