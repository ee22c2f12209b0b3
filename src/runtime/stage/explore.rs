//! A staged kernel in an experiment: swept, searched or tuned on any evaluator.

use super::cache::FLAGS;
use super::kernel::Kernel;
use super::parameter::Parameters;
use super::program::{FILE, FUNCTION};
use super::step::Step;
use crate::base::error::Result;
use crate::base::results::Row;
use crate::explore::evaluate::Evaluator;
use crate::explore::experiment::{self, Experiment};
use crate::explore::search::Plan;
use crate::explore::store::OutputFolder;
use crate::explore::sweep::{Options, Session, Variants};
use crate::explore::tune::{Allowance, Destination, Menu, Tuning};
use crate::lang::{KernelSpec, Source};
use crate::report::summary::Results;
use std::path::Path;

const EXPERIMENT: &str = "kernel.toml";

impl<P: Parameters, R: Default + Clone> Kernel<P, R> {
    /// Saves the kernel in `folder` as `kernel.c` and `kernel.toml`, and gives that experiment. It has the steps
    /// taken so far, and then `steps`, whose keys may be `"$parameters"`.
    ///
    /// `settings` are written as for `--set`. They give each length and scalar a value, as in `kernel.args.n=512`,
    /// and each parameter its values, as in `space.tile=[16, 32]`.
    pub fn experiment(
        &self,
        folder: impl AsRef<Path>,
        steps: &[Step],
        settings: &[&str],
    ) -> Result<Experiment> {
        let own = self
            .steps
            .iter()
            .map(|step| toml::Table::try_from(step).unwrap_or_default());
        let steps = own.chain(steps.iter().map(|step| step.0.clone())).collect();
        self.save(folder.as_ref(), toml::Table::new(), steps, settings)
    }

    /// The kernel with the steps that a row of its [`experiment`](Self::experiment) has.
    pub fn at(&self, experiment: &Experiment, row: &Row) -> Result<Self> {
        let mut kernel = self.clone();
        kernel.take(experiment.steps(&row.values)?)?;
        Ok(kernel)
    }

    /// Does what `itercomp tune` does, within the plan's budget and time, and takes the winner's steps in place
    /// of those so far. If nothing beats the kernel as it was built, it has none.
    ///
    /// `settings` are those of an [`experiment`](Self::experiment). The evaluator is the one given, or else that of
    /// the settings, or else `native` with the flags that [`compile`](Self::compile) uses.
    pub fn tune(
        &mut self,
        options: Options,
        settings: &[&str],
        plan: &Plan,
        evaluator: Option<&dyn Evaluator>,
    ) -> Result<Results> {
        let allowance = Allowance::starting(plan.time_limit, plan.budget);
        let is_host = !settings
            .iter()
            .any(|own| own.starts_with("machine") || own.starts_with("evaluator.kind"));
        let flags = format!("compiler.flags={FLAGS:?}");
        let native = ["evaluator.kind=native", &flags]
            .into_iter()
            .filter(|_| is_host);
        let settings = Vec::from_iter(native.chain(settings.iter().copied()));
        let plain = self.save(&options.out, toml::Table::new(), Vec::new(), &settings)?;
        let destination = Destination::of(
            &plain.platform(&[])?,
            plain.evaluator_spec()?.kind,
            plain.machine_name(),
        )?;
        let setup = Variants::new(&plain).base(&[])?.setup.clone();
        let menu = Menu::propose(
            &setup.workload,
            setup.workload.profile().as_ref(),
            &destination,
        );
        let experiment = self.save(&options.out, menu.space(), menu.steps(), &settings)?;
        let (session, own) = (
            Session::open(&experiment, options)?,
            experiment.evaluator()?,
        );
        let tuning = Tuning {
            session: &session,
            menu: &menu,
            destination: &destination,
            plan,
            allowance,
        };
        let conclusion = tuning.run(evaluator.unwrap_or(&*own))?;
        let gainer = conclusion.verdict.best().filter(|best| best.beats_original);
        self.steps = gainer.map_or(Ok(Vec::new()), |best| experiment.steps(&best.row.values))?;
        session.publish(conclusion, None)
    }

    fn save(
        &self,
        folder: &Path,
        space: toml::Table,
        steps: Vec<toml::Table>,
        settings: &[&str],
    ) -> Result<Experiment> {
        let spec = KernelSpec {
            function: Some(FUNCTION.to_owned()),
            ..KernelSpec::of(FILE)
        };
        let settings = Vec::from_iter(settings.iter().map(|own| (*own).to_owned()));
        let text =
            experiment::compose("Built with itercomp::stage", &spec, space, steps, &settings)?;
        let (path, source) = (folder.join(EXPERIMENT), &self.proved.source);
        let experiment = Experiment::parse(&path, text, &[] as &[&str])?;
        let folder = OutputFolder::open_for(folder, &path, false)?;
        folder.write(FILE, source.render(source.kernel())?)?;
        folder.write(EXPERIMENT, experiment.text())?;
        Ok(experiment)
    }
}
