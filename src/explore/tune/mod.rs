//! `itercomp tune`: a search over the structure of a kernel's loops as well as their numbers.
//!
//! The proposed schemes become one experiment, in which each step has a condition. So its points go through the
//! same runner, store and verdict as any other's.

mod allowance;
mod climb;
mod destination;
mod gains;
mod menu;
mod moves;
mod plane;
mod tuned;

use crate::base::error::{ErrorKind, Result};
use crate::explore::evaluate::{Basis, Evaluator, EvaluatorSpec};
use crate::explore::experiment::space::Point;
use crate::explore::search::{self, Outcome, Plan};
use crate::explore::sweep::{Conclusion, Runner, Session};
pub use allowance::Allowance;
use climb::Climb;
pub use destination::Destination;
pub use menu::Menu;
use std::path::Path;

/// The experiment that repeats the winner.
pub const BEST_EXPERIMENT: &str = "best.toml";
/// The share of the time that a fast evaluator may take before a slow one.
const SCREEN_SHARE: f64 = 0.25;
/// The points that it may take for each of the budget.
const SCREEN_POINTS: usize = 10;

/// One run of `tune`, on the experiment that `menu` gave.
pub struct Tuning<'a> {
    pub session: &'a Session<'a>,
    pub menu: &'a Menu,
    pub destination: &'a Destination,
    pub plan: &'a Plan,
    pub allowance: Allowance,
}

impl Tuning<'_> {
    pub fn run(&self, evaluator: &dyn Evaluator) -> Result<Conclusion> {
        self.session.folder.check(&[BEST_EXPERIMENT])?;
        let (runner, plan) = self.begin(evaluator, self.plan)?;
        let mut climb = self.climb(self.allowance, evaluator);
        let is_screened = self.destination.has_model && evaluator.basis() != Basis::Kernel;
        let screening = match is_screened.then(|| self.screen(&mut climb)) {
            Some(Err(error)) if error.kind() == ErrorKind::Interrupted => return Err(error),
            // The model may lack the objective, or be unable to run the kernel. Then it has no advice.
            screening => screening.and_then(Result::ok),
        };
        let outcome = self.drive(&runner, &plan, &mut climb)?;
        let mut conclusion = runner.conclude_search(&plan, &outcome, screening)?;
        let tuned = self.tuned(&conclusion)?;
        if let Some(findings) = &mut conclusion.findings {
            findings.tuned = Some(tuned);
        }
        Ok(conclusion)
    }

    fn begin<'a>(
        &'a self,
        evaluator: &'a dyn Evaluator,
        plan: &Plan,
    ) -> Result<(Runner<'a>, Plan)> {
        (self.session).begin_at(&[self.menu.unchanged()], evaluator, plan)
    }

    fn climb(&self, allowance: Allowance, evaluator: &dyn Evaluator) -> Climb<'_> {
        Climb::new(
            self.menu,
            &self.session.variants,
            allowance,
            self.session.jobs(),
            // The model has no C library.
            evaluator.basis() != Basis::Kernel,
        )
    }

    /// Searches on the model, and lets each scheme of `climb` start from the best that it found.
    fn screen(&self, climb: &mut Climb) -> Result<String> {
        let screen = &*EvaluatorSpec::default().create(Path::new(""))?;
        let budget = (self.plan.budget).map(|budget| budget.saturating_mul(SCREEN_POINTS));
        let allowance = self.allowance.share(SCREEN_SHARE, budget);
        let rough = Plan {
            budget,
            ..self.plan.clone()
        };
        let (runner, rough) = self.begin(screen, &rough)?;
        let mut first = self.climb(allowance, screen);
        let count = self.drive(&runner, &rough, &mut first)?.rows.len();
        climb.learn_from(&first);
        Ok(format!(
            "the {} screened {count} points first",
            screen.name()
        ))
    }

    fn drive(&self, runner: &Runner, plan: &Plan, climb: &mut Climb) -> Result<Outcome> {
        let (allowance, jobs) = (climb.allowance(), self.session.jobs());
        let plan = Plan {
            time_limit: allowance.time_left(),
            ..plan.clone()
        };
        let mut tried = 0;
        let mut evaluate = |points: &[Point]| {
            let cells: Vec<_> = points.iter().map(|point| self.menu.cells(point)).collect();
            tried += points.len();
            let rows = runner.evaluate(&cells);
            runner.progress.expect(allowance.expected(tried));
            rows
        };
        search::run(
            self.session.experiment.space(),
            &plan,
            climb,
            jobs,
            &mut evaluate,
        )
    }
}
