//! `itercomp search`

mod options;
mod publish;
mod replay;
mod ssdl;

use super::options::{RunArgs, resumable};
use super::{draft, sweep};
use crate::base::error::{Error, Result};
use crate::explore::evaluate::Kind;
use crate::explore::experiment::Experiment;
use crate::explore::sweep::{Screen, Session, Variants};
use options::SearchArgs;
pub use options::duration;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// Evaluate chosen points of a space that is too large to sweep
#[derive(clap::Args)]
#[command(
    after_help = "Examples:
  itercomp search mxm.toml --budget 300 --seed 1
  itercomp search mxm.toml --objective energy_j --within 'code_bytes <= 4096'
  itercomp search mxm.toml --evaluator binary --screen 2000 --budget 40
  itercomp search dg.ssdl --budget 100
  itercomp search --replay convolution.t4.json.gz --strategy genetic",
    mut_arg("out", |out| out.help("The output folder [default: notebooks-out/NAME-search, or NAME-replay]"))
)]
pub struct Args {
    /// An experiment file, or an SSDL file, which runs commands as a Makefile does
    #[arg(value_name = "FILE", required_unless_present = "replay")]
    file: Option<PathBuf>,
    /// Take the space and its results from a table: CSV, Parquet, JSON or T4
    #[arg(long, value_name = "TABLE", conflicts_with_all = ["file", "screen", "evaluator", "set", "machine", "verify", "keep", "retry"])]
    replay: Option<PathBuf>,
    /// Search N points on the model first, and start --evaluator on its best [default there: binary]
    #[arg(long, value_name = "N")]
    screen: Option<NonZeroUsize>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn run(args: Args) -> Result<()> {
    match (&args.file, &args.replay) {
        (Some(file), _) if ssdl::is_ssdl(file) => resumable(|| ssdl::run(file, &args)),
        (Some(file), _) => resumable(|| search_experiment(file, &args)),
        (None, table) => replay::run(table.as_ref().expect("clap asks for one of the two"), &args),
    }
}

fn search_experiment(file: &Path, args: &Args) -> Result<()> {
    check_kind_of(file)?;
    let experiment = Experiment::load_with(file, &args.run.changes.all())?;
    let (variants, sample) = (Variants::new(&experiment), experiment.sample()?);
    variants.check(&sample)?;
    variants
        .warnings(&sample)
        .iter()
        .for_each(super::console::warning);
    let checked = |kind| sweep::checked_evaluator(&experiment, &variants, &sample, kind);
    let evaluator = checked(match args.run.kind(&experiment)? {
        Kind::Model if args.screen.is_some() => Kind::Binary,
        kind => kind,
    })?;
    let (plan, name) = (args.search.plan(), args.search.strategy());
    let screen = |budget: NonZeroUsize| {
        checked(Kind::Model).map(|evaluator| Screen {
            evaluator,
            strategy: name.strategy(),
            budget: budget.get(),
        })
    };
    let screen = args.screen.map(screen).transpose()?;
    let folder = args.run.folder(&format!("{}-search", experiment.name()));
    let options = args.run.options(folder, plan.objectives.first().cloned());
    let session = Session::with_variants(&experiment, variants, options)?;
    let mut strategy = name.strategy();
    let conclusion = session.search_after(screen, &*evaluator, &plan, &mut *strategy)?;
    sweep::show(&session.publish(conclusion, None)?)
}

/// Other commands take these files in this place, so it is an easy mistake.
fn check_kind_of(file: &Path) -> Result<()> {
    let advice = if draft::is_c_file(file) {
        "it has no space to search: `itercomp tune` plans its own, and `itercomp init` writes an experiment for a C file"
    } else if crate::base::table_file::Format::of(file).is_some() {
        "it is a table: put --replay before it"
    } else {
        return Ok(());
    };
    Err(Error::input(advice).at(file.display()))
}
