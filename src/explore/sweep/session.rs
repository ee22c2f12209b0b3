//! An experiment together with its output folder, its store and its threads.

use super::variants::Variants;
use crate::base::error::{Error, Result};
use crate::base::results::{Bound, Objective};
use crate::explore::experiment::Experiment;
use crate::explore::store::{OutputFolder, STORE_FILE, Store};
use std::path::PathBuf;

/// Every file that a sweep or a search may write, beside the store.
pub const OUTPUT_FILES: [&str; 15] = [
    "results.csv",
    "refined.csv",
    "best.c",
    "verdict.json",
    "cycles.png",
    "energy.png",
    "edp.png",
    "time.png",
    "code.png",
    "objective.png",
    "report.html",
    "convergence.png",
    "choices.csv",
    "front.csv",
    "front.png",
];

/// [`OUTPUT_FILES`], with the best variant in the language of the experiment's kernel.
pub fn output_files(experiment: &Experiment) -> [String; OUTPUT_FILES.len()] {
    OUTPUT_FILES.map(|name| match name {
        "best.c" => experiment.first_kernel().named("best"),
        _ => name.to_owned(),
    })
}

/// How an experiment is run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The output folder. It holds the store, from which an interrupted run resumes.
    pub out: PathBuf,
    /// The number of threads; by default, one for each core.
    pub jobs: Option<usize>,
    /// What `best.c` is chosen by; by default, the experiment's `objective`, or else the least EDP.
    pub objective: Option<Objective>,
    /// Limits that the best point of a sweep must keep. A search has its [`Plan`](crate::Plan)'s.
    pub bounds: Vec<Bound>,
    /// Run every variant beside the original, not only the best ones.
    pub verify_all: bool,
    /// Save each variant's C and the evaluator's files under `variants/`.
    pub keep: bool,
    /// Evaluate again the points whose stored status is `failed` or `timeout`.
    pub retry: bool,
    /// Replace files in the output folder that are not this experiment's own.
    pub overwrite: bool,
    /// Show progress and notes on stderr.
    pub verbose: bool,
    /// The `--set` assignments that the experiment was read with, for the report.
    pub(crate) overrides: Vec<String>,
    /// The store's file, if it is not the output folder's own.
    pub(crate) store: Option<PathBuf>,
    /// The command line, for the report.
    pub(crate) command: Option<String>,
}

impl Options {
    /// A quiet run into this folder.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            jobs: None,
            objective: None,
            bounds: Vec::new(),
            verify_all: false,
            keep: false,
            retry: false,
            overwrite: false,
            verbose: false,
            overrides: Vec::new(),
            store: None,
            command: None,
        }
    }
}

/// An experiment that is ready to run. No other run can use its output folder meanwhile.
pub struct Session<'a> {
    pub(crate) experiment: &'a Experiment,
    pub(crate) options: Options,
    pub(crate) folder: OutputFolder,
    pub(crate) variants: Variants<'a>,
    pub(super) store: Store,
    pub(crate) pool: rayon::ThreadPool,
}

impl<'a> Session<'a> {
    /// Creates the output folder, and checks that nothing of the user's is in the way.
    pub fn open(experiment: &'a Experiment, options: Options) -> Result<Self> {
        Self::with_variants(experiment, Variants::new(experiment), options)
    }

    pub(crate) fn with_variants(
        experiment: &'a Experiment,
        variants: Variants<'a>,
        options: Options,
    ) -> Result<Self> {
        let folder = OutputFolder::open_for(&options.out, experiment.path(), options.overwrite)?;
        folder.check(&output_files(experiment))?;
        let store = options
            .store
            .clone()
            .unwrap_or(options.out.join(STORE_FILE));
        crate::base::files::create_folder(crate::base::files::folder_of(&store))?;
        let store = Store::open(&store)?;
        let pool = thread_pool(options.jobs.unwrap_or(0))?;
        Ok(Self {
            experiment,
            options,
            folder,
            variants,
            store,
            pool,
        })
    }

    /// The number of points that are evaluated at once.
    pub(crate) fn jobs(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The objective that the user chose, if any.
    pub(crate) fn objective(&self) -> Option<Objective> {
        self.options
            .objective
            .clone()
            .or_else(|| self.experiment.objective())
    }
}

/// `jobs` threads that can work on the IR; with 0, one for each core.
pub fn thread_pool(jobs: usize) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(jobs)
        .stack_size(crate::STACK_BYTES)
        .build();
    pool.map_err(|cause| {
        Error::input(format!(
            "cannot start the threads: {cause}; ask for fewer --jobs"
        ))
    })
}
