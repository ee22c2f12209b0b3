//! The search of an experiment: the points that a strategy chooses.

use super::conclusion::Conclusion;
use super::findings::{Findings, Tuned};
use super::runner::Runner;
use super::session::Session;
use super::variants::{Cells, cells_of};
use crate::base::error::{Error, Result};
use crate::base::label;
use crate::base::results::{Objective, Rules, Table, Verdict};
use crate::explore::evaluate::Evaluator;
use crate::explore::experiment::Experiment;
use crate::explore::experiment::space::Point;
use crate::explore::search::{self, Outcome, Plan, Strategy};

/// How many points are looked at for a fault that all of them have.
const SAMPLE: usize = 32;
/// How many of the screen's best points go on, where there is no budget to take half of.
const SHORTLIST: usize = 50;

/// A search on a fast evaluator, whose best points the real search tries first.
pub struct Screen {
    pub evaluator: Box<dyn Evaluator>,
    pub strategy: Box<dyn Strategy>,
    pub budget: usize,
}

impl Plan {
    /// The verdict on a search that has no experiment behind it, in which all points compete.
    pub(crate) fn verdict(&self, table: &Table) -> Verdict {
        let objective = self.objectives[0].clone();
        Verdict::decide(
            table,
            Rules::new(table, objective, self.bounds.clone(), Vec::new()),
        )
    }

    /// The plan with its columns spelt as in `measured`, with figures for its limits, and with `default` if it has no objective.
    /// A table with no figures at all, such as that of an original that failed, rules nothing out.
    pub(crate) fn resolved(&self, measured: &Table, default: Objective) -> Result<Plan> {
        let mut plan = self.clone();
        if plan.objectives.is_empty() {
            plan.objectives.push(default);
        }
        if !label::measured(measured).is_empty() {
            for column in plan.columns_mut() {
                *column = label::figure(measured, column)?;
            }
        }
        for bound in plan.bounds.iter_mut().chain(&mut plan.goals) {
            bound.fix_limit(measured)?;
        }
        Ok(plan)
    }
}

impl Experiment {
    /// Some random points of the space; at least one.
    pub(crate) fn sample(&self) -> Result<Vec<Cells>> {
        let points = search::sample(self.space(), SAMPLE)
            .map_err(|error| error.at(self.path().display()))?;
        Ok(points
            .iter()
            .map(|point| cells_of(self.space(), point))
            .collect())
    }
}

impl Session<'_> {
    pub(crate) fn search_after(
        &self,
        screen: Option<Screen>,
        evaluator: &dyn Evaluator,
        plan: &Plan,
        strategy: &mut dyn Strategy,
    ) -> Result<Conclusion> {
        let (runner, mut plan) = self.begin(evaluator, plan)?;
        let screening = screen
            .map(|screen| self.screen(screen, &mut plan))
            .transpose()?;
        let outcome = self.drive(&runner, &plan, strategy)?;
        runner.conclude_search(&plan, &outcome, screening)
    }

    fn begin<'a>(
        &'a self,
        evaluator: &'a dyn Evaluator,
        plan: &Plan,
    ) -> Result<(Runner<'a>, Plan)> {
        self.begin_at(&self.experiment.sample()?, evaluator, plan)
    }

    /// Checks the run at these points, and the plan's columns against what the evaluator measures.
    pub(crate) fn begin_at<'a>(
        &'a self,
        sample: &[Cells],
        evaluator: &'a dyn Evaluator,
        plan: &Plan,
    ) -> Result<(Runner<'a>, Plan)> {
        let runner = Runner::new(self, evaluator);
        let size = usize::try_from(self.experiment.space().size()).unwrap_or(usize::MAX);
        let objective = runner.start(sample, plan.budget.unwrap_or(size).min(size))?;
        let measured = Table::new(Vec::new(), runner.originals(&sample[..1])?);
        let plan = plan
            .resolved(&measured, objective)
            .map_err(|error: Error| error.at(format!("on `{}`", evaluator.name())))?;
        Ok((runner, plan))
    }

    fn drive(&self, runner: &Runner, plan: &Plan, strategy: &mut dyn Strategy) -> Result<Outcome> {
        let space = self.experiment.space();
        let mut evaluate = |points: &[Point]| {
            runner.evaluate(
                &points
                    .iter()
                    .map(|point| cells_of(space, point))
                    .collect::<Vec<_>>(),
            )
        };
        search::run(space, plan, strategy, self.jobs(), &mut evaluate)
    }

    /// Gives half of the plan's budget to the screen's best points. The screen may use half of the time. Says what it did.
    fn screen(&self, mut screen: Screen, plan: &mut Plan) -> Result<String> {
        let started = std::time::Instant::now();
        let rough = Plan {
            budget: Some(screen.budget),
            goals: Vec::new(),
            time_limit: plan.time_limit.map(|limit| limit / 2),
            ..plan.clone()
        };
        let (runner, rough) = self.begin(screen.evaluator.as_ref(), &rough)?;
        let mut trials = self
            .drive(&runner, &rough, screen.strategy.as_mut())?
            .trials;
        let screened = trials.len();
        trials.retain(|trial| !trial.has_failed());
        let shortlist = search::fittest(
            &trials,
            (0..trials.len()).collect(),
            plan.budget.map_or(SHORTLIST, |budget| budget.div_ceil(2)),
        );
        plan.starts = shortlist
            .into_iter()
            .map(|index| trials[index].point.clone())
            .collect();
        plan.time_limit = plan
            .time_limit
            .map(|limit| limit.saturating_sub(started.elapsed()));
        Ok(format!(
            "the {} screened {screened} points, and its best {} came first",
            screen.evaluator.name(),
            plan.starts.len()
        ))
    }
}

impl Runner<'_> {
    /// `screening` says what a fast evaluator did first.
    pub(crate) fn conclude_search(
        &self,
        plan: &Plan,
        outcome: &Outcome,
        screening: Option<String>,
    ) -> Result<Conclusion> {
        let (objective, bounds) = (plan.objectives[0].clone(), plan.bounds.clone());
        let mut conclusion = self.conclude(outcome.rows.clone(), objective, bounds)?;
        let (space, Conclusion { table, verdict, .. }) =
            (self.session.experiment.space(), &conclusion);
        let findings = Findings::new(space, plan, outcome, table, verdict);
        conclusion.findings = Some(Findings {
            screening,
            ..findings
        });
        Ok(conclusion)
    }
}

impl Conclusion {
    pub fn tuned(&self) -> Option<&Tuned> {
        self.findings.as_ref()?.tuned.as_ref()
    }
}
