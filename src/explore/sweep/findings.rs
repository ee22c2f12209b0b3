//! How a search went, in terms of its rows.

use super::choices::Choices;
use crate::base::results::{Bound, Objective, Row, Table, Verdict};
use crate::explore::experiment::space::Space;
use crate::explore::search::{Outcome, Plan, Stop};

/// A finished search. Its indices are into `rows`.
pub struct Findings {
    pub objectives: Vec<Objective>,
    pub bounds: Vec<Bound>,
    /// The points, in the order tried.
    pub rows: Vec<Row>,
    /// Those that keep the bounds: the verdict's best, then the others by their figures.
    pub ranking: Vec<usize>,
    /// Those of them that no other beats in every objective.
    pub front: Vec<usize>,
    /// Those that lack a figure that the search needs.
    pub failed: Vec<usize>,
    /// Why it stopped.
    pub stop: String,
    /// What a fast evaluator did before it.
    pub screening: Option<String>,
    pub choices: Choices,
    pub tuned: Option<Tuned>,
}

/// What a run of `tune` found, beyond its table and verdict.
pub struct Tuned {
    /// What `best.c` is for.
    pub machine: String,
    /// What was done, in words. Nothing, if `best.c` is the original.
    pub steps: Vec<String>,
    pub original: Vec<u8>,
    /// The text of `best.toml`.
    pub experiment: String,
    /// The rows around the best variant, for the heatmaps.
    pub plane: Option<Table>,
    /// A refusal that the user can lift.
    pub obstacle: Option<String>,
}

impl Findings {
    /// `table` has the outcome's rows as they stand after verifying them, behind any originals.
    pub fn new(
        space: &Space,
        plan: &Plan,
        outcome: &Outcome,
        table: &Table,
        verdict: &Verdict,
    ) -> Self {
        let outcome = outcome.revised(plan, table.points().cloned().collect());
        let is_goal_missed = !plan.goals.is_empty() && outcome.stop != Stop::Goal;
        let goal = is_goal_missed.then_some(", short of the goal");
        let failed = (0..outcome.rows.len()).filter(|&index| outcome.trials[index].has_failed());
        let mut ranking = outcome.ranking();
        let best = verdict.best().map(|best| &best.row.values);
        ranking.sort_by_key(|&index| Some(&outcome.rows[index].values) != best);
        Self {
            objectives: plan.objectives.clone(),
            bounds: plan.bounds.clone(),
            ranking,
            front: outcome.front(),
            failed: failed.collect(),
            stop: format!("{}{}", outcome.stop, goal.unwrap_or_default()),
            screening: None,
            tuned: None,
            choices: Choices::of(space, &outcome),
            rows: outcome.rows,
        }
    }

    /// The best row that keeps the bounds.
    pub fn best(&self) -> Option<&Row> {
        Some(&self.rows[*self.ranking.first()?])
    }
}
