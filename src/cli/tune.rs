//! `itercomp tune`

use super::draft::{self, Draft};
use super::options::{self, KernelArgs, RunArgs};
use super::{console, search, sweep};
use crate::base::error::{Error, Result};
use crate::base::number;
use crate::base::results::{Bound, Objective};
use crate::explore::evaluate::Kind;
use crate::explore::experiment::{DEFAULT_MACHINE, Experiment};
use crate::explore::search::Plan;
use crate::explore::sweep::{Session, Variants};
use crate::explore::tune::{Allowance, Destination, Menu, Tuning};
use crate::loops::transform;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// Find a faster version of a source file, with no experiment to write
#[derive(clap::Args)]
#[command(
    after_help = "Examples:
  itercomp tune gemm.c --no-alias -- -O3 -march=native
  itercomp tune fir.c --machine cortex-m4f --arg taps=32 --within 'code_bytes <= 512' -- -O2",
    mut_arg("out", |out| out.help("The output folder [default: notebooks-out/NAME-tune]")),
    mut_arg("evaluator", |own| own.help("What measures the variants [default: native; with --machine, that machine's]"))
)]
pub struct Args {
    /// The source file with the kernel
    file: PathBuf,
    /// How long the whole run may take, as in 90s, 10m or 2h [default: 60s, or no limit with --budget]
    #[arg(long, value_name = "TIME", value_parser = search::duration)]
    time_limit: Option<Duration>,
    /// Stop after N evaluations
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroUsize>,
    /// Decides between moves that promise the same
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The column that best.c has least of; max:COLUMN for most [default: edp_js; without it cycles, then time_s]
    #[arg(long, value_name = "COLUMN")]
    objective: Option<String>,
    /// A bound that best.c must keep: 'code_bytes <= 512' or 'cycles <= original' (repeatable)
    #[arg(long, value_name = "BOUND")]
    within: Vec<Bound>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    kernel: KernelArgs,
}

pub fn run(args: Args) -> Result<()> {
    options::resumable(|| args.tune())
}

impl Args {
    fn tune(&self) -> Result<()> {
        let time = self
            .time_limit
            .or(self.budget.is_none().then_some(DEFAULT_TIME));
        let allowance = Allowance::starting(time, self.budget.map(usize::from));
        let (experiment, menu, destination) = self.propose()?;
        let (variants, kind) = (Variants::new(&experiment), self.run.kind(&experiment)?);
        let evaluator =
            sweep::checked_evaluator(&experiment, &variants, &[menu.unchanged()], kind)?;
        let plan = self.plan();
        let options = self.run.options(
            experiment.folder().to_owned(),
            plan.objectives.first().cloned(),
        );
        let session = Session::with_variants(&experiment, variants, options)?;
        let tuning = Tuning {
            session: &session,
            menu: &menu,
            destination: &destination,
            plan: &plan,
            allowance,
        };
        sweep::show(&session.publish(tuning.run(&*evaluator)?, None)?)
    }

    /// Reads the kernel, and saves all that is worth trying on it as an experiment.
    fn propose(&self) -> Result<(Experiment, Menu, Destination)> {
        if !draft::is_c_file(&self.file) {
            let advice = "`tune` takes a source file; an experiment goes to `itercomp search` or `itercomp sweep`";
            return Err(Error::input(advice).at(self.file.display()));
        }
        let draft = Draft::read(self.kernel.spec(&self.file), &self.run)?;
        let (machine, kind) = (self.machine(), self.kind());
        let destination = Destination::of(
            &draft.platform,
            kind.unwrap_or_default(),
            machine.as_deref(),
        )?;
        let menu = Menu::propose(&draft.workload, draft.profile.as_ref(), &destination);
        if menu.parts.is_empty() {
            // The small plan says why a kernel has no loop to work on.
            draft.plan()?;
        }
        let name = format!(
            "{}-tune",
            self.file.file_stem().unwrap_or_default().display()
        );
        let plan = transform::Plan {
            summary: format!("All that `itercomp tune` may try for {}", destination.name),
            space: menu.space(),
            steps: menu.steps(),
        };
        let path = self.run.folder(&name).join(format!("{name}.toml"));
        let experiment = draft.save(plan, &path, kind, self.run.overwrite)?;
        let schemes: usize = menu.parts.iter().map(|part| part.schemes.len()).sum();
        console::note(format!(
            "tuning for {}; structures to try: {}",
            destination.name,
            number::grouped(schemes as i64)
        ));
        Ok((experiment, menu, destination))
    }

    /// The last value that the command line gives this key.
    fn assigned(&self, key: &str) -> Option<String> {
        let value = |own: &String| {
            Some(
                own.strip_prefix(key)?
                    .trim_start()
                    .strip_prefix('=')?
                    .trim()
                    .trim_matches('"')
                    .to_owned(),
            )
        };
        self.run.changes.all().iter().rev().find_map(value)
    }

    /// The machine's name, if the command line describes one.
    fn machine(&self) -> Option<String> {
        let is_changed = self
            .run
            .changes
            .all()
            .iter()
            .any(|own| own.starts_with("machine"));
        let base = self
            .assigned("machine.base")
            .unwrap_or(DEFAULT_MACHINE.to_owned());
        is_changed.then_some(base)
    }

    /// Who names no machine means their own. None leaves it to the machine.
    fn kind(&self) -> Option<Kind> {
        let set = self
            .assigned("evaluator.kind")
            .and_then(|word| toml::Value::from(word).try_into().ok());
        let own = self.machine().is_none().then_some(Kind::Native);
        self.run.evaluator.or(set).or(own)
    }

    fn plan(&self) -> Plan {
        Plan {
            objectives: Vec::from_iter(self.objective.as_deref().map(Objective::from)),
            bounds: self.within.clone(),
            budget: self.budget.map(usize::from),
            seed: self.seed,
            ..Plan::new("".into(), 0)
        }
    }
}
