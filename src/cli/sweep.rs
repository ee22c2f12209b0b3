//! `itercomp sweep`

use super::options::{self, KernelArgs, RunArgs};
use super::spread::{self, SpreadArgs, Work};
use super::{console, draft};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::base::results::{Bound, Objective};
use crate::explore::cluster::Array;
use crate::explore::evaluate::{Evaluator, Kind};
use crate::explore::experiment::Experiment;
use crate::explore::sweep::{Cells, Session, Variants, sample};
use crate::report::summary::Results;
use std::path::{Path, PathBuf};

/// Evaluate every point of an experiment's space
#[derive(clap::Args)]
#[command(after_help = "Examples:
  itercomp sweep mxm.toml
  itercomp sweep mxm.toml --set kernel.defines.N=64 --refine 10 --evaluator binary
  itercomp sweep gemm.c -I utilities -D MINI_DATASET --no-alias
  itercomp sweep fir.c --machine cortex-m4f --compile-commands build -- -Os")]
pub struct Args {
    /// Experiment files, or C files, for which a plan is made and saved. With several, each gets a folder in --out
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Evaluate only the points that this table lists
    #[arg(long, value_name = "FILE.csv")]
    points: Option<PathBuf>,
    /// The column that best.c has least of; max:COLUMN for most [default: edp_js]
    #[arg(long, value_name = "COLUMN")]
    objective: Option<String>,
    /// A bound that best.c must keep: 'code_bytes <= 512', 'cycles <= original' or 'cycles <= 5%' above the least (repeatable)
    #[arg(long, value_name = "BOUND")]
    within: Vec<Bound>,
    /// Sweep on the model, then evaluate its N best points on --evaluator [default there: binary]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    refine: Option<u32>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    kernel: KernelArgs,
    #[command(flatten)]
    spread: SpreadArgs,
}

/// An experiment whose input, tools and output folder have been checked.
struct Sweep<'a> {
    session: Session<'a>,
    points: Vec<Cells>,
    kind: Kind,
    evaluator: Box<dyn Evaluator>,
    /// The slower evaluator, and how many points it gets.
    refinement: Option<(Box<dyn Evaluator>, usize)>,
}

pub fn run(args: Args) -> Result<()> {
    options::resumable(|| {
        args.check_files()?;
        if args.spread.slurm {
            Array::check_tools()?;
        }
        let experiments: Vec<Experiment> = args
            .files
            .iter()
            .map(|file| args.load(file))
            .collect::<Result<_>>()?;
        // A mistake in the last experiment should not wait for the first to finish.
        let sweeps: Vec<Sweep> = experiments
            .iter()
            .map(|experiment| args.prepare(experiment))
            .collect::<Result<_>>()?;
        run_all(sweeps, &args)
    })
}

/// An experiment that fails does not keep the others from running; the last failure is the result.
fn run_all(sweeps: Vec<Sweep>, args: &Args) -> Result<()> {
    let mut outcome = Ok(());
    for sweep in sweeps {
        match sweep.run(args) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                std::mem::replace(&mut outcome, Err(error)).unwrap_or_else(console::error)
            }
            Ok(()) => {}
        }
    }
    outcome
}

/// An evaluator whose tools are there for these points.
pub fn checked_evaluator(
    experiment: &Experiment,
    variants: &Variants,
    sample: &[Cells],
    kind: Kind,
) -> Result<Box<dyn Evaluator>> {
    let evaluator = options::evaluator(experiment, kind)?;
    variants.identity(&*evaluator, sample).map(|_| evaluator)
}

/// Prints the summary, and fails if the run has no best point.
pub fn show(results: &Results) -> Result<()> {
    console::line(results)?;
    results.best().map(drop)
}

impl Args {
    fn check_files(&self) -> Result<()> {
        for (index, file) in self.files.iter().enumerate() {
            if let Some(twin) = self.files[..index]
                .iter()
                .find(|other| other.file_stem() == file.file_stem())
            {
                let (twin, file) = (twin.display(), file.display());
                return Err(Error::input(format!(
                    "{twin} and {file} would share an output folder: sweep them one at a time"
                )));
            }
        }
        if self.kernel != KernelArgs::default()
            && !self.files.iter().any(|file| draft::is_c_file(file))
        {
            return Err(Error::input(
                "-I, -D, --arg, --extent, --function, --no-alias and --reassociate go with a C file; \
                 for an experiment, use --set, as in --set kernel.defines.N=64",
            ));
        }
        Ok(())
    }

    fn folder(&self, file: &Path) -> PathBuf {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        match &self.run.out {
            Some(out) if self.files.len() > 1 => out.join(&*name),
            _ => self.run.folder(&name),
        }
    }

    fn load(&self, file: &Path) -> Result<Experiment> {
        if draft::is_c_file(file) {
            return draft::experiment(self.kernel.spec(file), &self.folder(file), &self.run);
        }
        if files::has_extension(file, &["ssdl"]) {
            return Err(Error::input(format!(
                "an SSDL file is searched, not swept: itercomp search {}",
                file.display()
            )));
        }
        Experiment::load_with(file, &self.run.changes.all())
    }

    fn prepare<'a>(&self, experiment: &'a Experiment) -> Result<Sweep<'a>> {
        let points = experiment.points(self.points.as_deref())?;
        let (variants, sample) = (Variants::new(experiment), sample(&points));
        variants.check(&sample)?;
        variants.warnings(&sample).iter().for_each(console::warning);
        let asked = self.run.kind(experiment)?;
        let (kind, slower) = match (self.refine, asked) {
            (None, _) => (asked, None),
            (Some(count), Kind::Model) => (Kind::Model, Some((Kind::Binary, count as usize))),
            (Some(count), _) => (Kind::Model, Some((asked, count as usize))),
        };
        let checked = |kind| checked_evaluator(experiment, &variants, &sample, kind);
        let evaluator = checked(kind)?;
        let refinement = slower
            .map(|(kind, count)| checked(kind).map(|evaluator| (evaluator, count)))
            .transpose()?;
        let mut options = self.run.options(
            self.folder(experiment.path()),
            self.objective.as_deref().map(Objective::from),
        );
        options.bounds.clone_from(&self.within);
        options.store = self
            .spread
            .shard
            .map(|part| part.path(&options.out, "sqlite"));
        Ok(Sweep {
            session: Session::with_variants(experiment, variants, options)?,
            points,
            kind,
            evaluator,
            refinement,
        })
    }
}

impl Sweep<'_> {
    fn run(self, args: &Args) -> Result<()> {
        let (session, evaluator) = (&self.session, self.evaluator.as_ref());
        let work = Work {
            session,
            kind: self.kind,
            evaluator,
            points: &self.points,
            points_file: args.points.as_deref(),
        };
        let first = match args.spread.shard {
            Some(part) => return spread::run_shard(&work, part),
            None if args.spread.slurm => args.spread.run_on_slurm(&work)?,
            None => session.evaluate_all(evaluator, &self.points)?,
        };
        let refinement = self.refinement.as_ref().filter(|_| first.failure.is_none());
        let refined =
            refinement.map(|(evaluator, count)| session.refine(&first, evaluator.as_ref(), *count));
        show(&session.publish(first, refined.transpose()?)?)
    }
}
