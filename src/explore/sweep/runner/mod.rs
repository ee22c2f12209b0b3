//! From points to rows: in parallel, and through the store.

mod ahead;

use self::ahead::AT_ONCE;
use super::keeping::Keeping;
use super::progress::Progress;
use super::session::Session;
use super::variants::{Base, Cells, json};
use crate::base::cache::Cache;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::label;
use crate::base::results::{Measurement, Objective, Row, Status, Table};
use crate::base::toolchain::{self, interrupt};
use crate::base::value::Value;
use crate::explore::evaluate::{Basis, Evaluation, Evaluator, OwnBuild, Variant};
use crate::explore::store::{Inputs, Key, Outcome, Place};
use crate::loops::transform::Step;
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

/// The longest name of a kept variant's folder that is spelt out.
const FOLDER_NAME_CHARS: usize = 100;

/// A thread takes up to so many points at a time, but gets so many turns that all end at about the same time.
const MOST_IN_BATCH: usize = 100;
const LEAST_BATCHES: usize = 16;

/// Evaluates a session's points with one evaluator.
pub struct Runner<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) evaluator: &'a dyn Evaluator,
    pub(crate) progress: Progress,
    keepings: Cache<Key, Result<Arc<Keeping>>>,
    own_builds: Cache<Key, Result<Arc<OwnBuild>>>,
    verifier: OnceLock<Result<String>>,
}

/// A point that is ready to be transformed.
pub(super) struct Job<'a> {
    cells: &'a [Option<Value>],
    is_original: bool,
    base: Arc<Base>,
    steps: Vec<Step>,
}

impl<'a> Runner<'a> {
    pub fn new(session: &'a Session<'a>, evaluator: &'a dyn Evaluator) -> Self {
        let progress = Progress::new(session.options.verbose, session.experiment.space().names());
        Self {
            session,
            evaluator,
            progress,
            keepings: Cache::default(),
            own_builds: Cache::default(),
            verifier: OnceLock::new(),
        }
    }

    /// Finds what would spoil the whole run (bad input, a missing tool, an objective that is not measured)
    /// on a sample of its points, and starts the progress bar. Returns the objective.
    pub fn start(&self, sample: &[Cells], expected: usize) -> Result<Objective> {
        let session = self.session;
        session.variants.check(sample)?;
        if let Some(remark) = session.store.inheritance()? {
            self.progress.note(&remark);
        }
        let settings = self.settings_of(sample);
        let mut failure = None;
        for setting in settings
            .iter()
            .filter(|setting| session.variants.base(setting).is_ok())
        {
            let base = session.variants.base(setting)?;
            self.identity(&base)?;
            match session
                .pool
                .install(|| self.outcome(&self.job(setting, true)?, None, true))
            {
                Ok(outcome) => {
                    return self.begin(&base, self.row(setting, true, outcome), expected);
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        Err(failure.unwrap_or(Error::input(
            "no point to evaluate: the constraints leave none",
        )))
    }

    fn begin(&self, base: &Base, original: Row, expected: usize) -> Result<Objective> {
        self.evaluator
            .remarks(&base.setup)
            .iter()
            .for_each(|remark| self.progress.note(remark));
        for name in self.session.experiment.unused_parameters() {
            self.progress.note(&format!(
                "the parameter `{name}` changes nothing: refer to it as \"${name}\""
            ));
        }
        let table = Table::new(Vec::new(), vec![original]);
        let objective = match self.session.objective() {
            Some(objective) if table.rows[0].status == Status::Original => {
                label::objective(&table, &objective.to_string()).map_err(|error| {
                    error.at(format!("the objective, on `{}`", self.evaluator.name()))
                })?
            }
            chosen => chosen.unwrap_or(table.default_objective()),
        };
        self.progress.start(
            &format!(
                "{} on {}",
                self.session.experiment.name(),
                self.evaluator.name()
            ),
            expected,
            &objective,
        );
        Ok(objective)
    }

    /// One row for each point, in the same order.
    pub fn evaluate(&self, points: &[Cells]) -> Result<Vec<Row>> {
        self.rows(points, false)
    }

    /// The `original` rows that these points are set against.
    pub fn originals(&self, points: &[Cells]) -> Result<Vec<Row>> {
        self.rows(&self.settings_of(points), true)
    }

    /// The cells of the `original` rows that these points are set against.
    pub fn settings_of(&self, points: &[Cells]) -> Vec<Cells> {
        let mut seen = rustc_hash::FxHashSet::default();
        let settings = points
            .iter()
            .map(|cells| self.session.experiment.setting_of(cells));
        settings
            .filter(|setting| seen.insert(json(setting)))
            .collect()
    }

    fn rows(&self, points: &[Cells], are_originals: bool) -> Result<Vec<Row>> {
        let (order, pool) = (self.order_of(points), &self.session.pool);
        let batch =
            (points.len() / (LEAST_BATCHES * pool.current_num_threads())).clamp(1, MOST_IN_BATCH);
        let evaluate = |indices: &[usize]| {
            let cells: Vec<_> = indices.iter().map(|&index| &points[index][..]).collect();
            let rows = self.evaluate_some(&cells, are_originals)?;
            Ok(indices.iter().copied().zip(rows).collect())
        };
        let evaluate_all = || {
            order
                .chunks(batch)
                .par_bridge()
                .flat_map_iter(|batch| batch.chunks(AT_ONCE).map(evaluate))
                .collect::<Result<Vec<Vec<(usize, Row)>>>>()
        };
        // No run of an outside program is risked, however quick it was.
        let rows = match self.evaluator.basis() {
            Basis::Kernel => self.session.store.in_bulk(|| pool.install(evaluate_all))?,
            _ => pool.install(evaluate_all)?,
        };
        let mut rows: Vec<_> = rows.into_iter().flatten().collect();
        rows.sort_unstable_by_key(|(index, _)| *index);
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    /// Points of one setup follow each other, so that its kernel is read once. Within that, those with
    /// the same last parameter do: it is mostly an unroll factor, so they have the same blocks of
    /// code, which one thread's memo of the pipeline then learns for all.
    fn order_of(&self, points: &[Cells]) -> Vec<usize> {
        let mut ranks = rustc_hash::FxHashMap::default();
        let mut keys = Vec::with_capacity(points.len());
        for cells in points {
            let unused = ranks.len();
            let rank = *ranks.entry(json(&cells.last())).or_insert(unused);
            keys.push((json(&self.session.experiment.setting_of(cells)), rank));
        }
        let mut order: Vec<usize> = (0..points.len()).collect();
        order.sort_by_key(|&index| &keys[index]);
        order
    }

    fn evaluate_some(&self, points: &[&[Option<Value>]], are_originals: bool) -> Result<Vec<Row>> {
        let job = |cells| {
            let job = self.job(cells, are_originals)?;
            self.identity(&job.base).map(|_| job)
        };
        if self.evaluator.basis() != Basis::Kernel {
            let row = |&cells| self.evaluate_one(cells, are_originals, job(cells), None);
            return points.iter().map(row).collect();
        }
        let jobs: Vec<_> = points.iter().copied().map(job).collect();
        let begun = self.begin_all(&jobs);
        (points.iter().zip(jobs).zip(begun))
            .map(|((cells, job), begun)| self.evaluate_one(cells, are_originals, job, begun))
            .collect()
    }

    fn evaluate_one(
        &self,
        cells: &[Option<Value>],
        is_original: bool,
        job: Result<Job>,
        begun: Option<Evaluation>,
    ) -> Result<Row> {
        interrupt::check()?;
        let outcome = match job {
            Ok(job) => self.outcome(&job, begun, false)?,
            Err(error) => {
                let place = self.place(cells, is_original, Inputs::default());
                self.record(&place, outcome_of(error)?)?
            }
        };
        let row = self.row(cells, is_original, outcome);
        if !is_original {
            self.progress.advance(&row);
        }
        Ok(row)
    }

    fn row(
        &self,
        cells: &[Option<Value>],
        is_original: bool,
        (status, measurement): Outcome,
    ) -> Row {
        let mut row = Row {
            values: cells.to_vec(),
            status,
            measurement,
            evaluator: self.evaluator.name().to_owned(),
        };
        // An original that failed is still the original; its note has the reason.
        if is_original {
            row.status = Status::Original;
        }
        row
    }

    pub(super) fn job<'c>(&self, cells: &'c [Option<Value>], is_original: bool) -> Result<Job<'c>> {
        let steps = if is_original {
            Vec::new()
        } else {
            self.session.experiment.steps(cells)?
        };
        Ok(Job {
            cells,
            is_original,
            base: self.session.variants.base(cells)?,
            steps,
        })
    }

    /// The stored outcome, or else a new one. Only what ends the run is an error; bad input does if `is_strict`.
    fn outcome(&self, job: &Job, begun: Option<Evaluation>, is_strict: bool) -> Result<Outcome> {
        let Session { store, options, .. } = self.session;
        let (key, place) = self.key_of(job)?;
        let lacks_files = self.keep_folder(job).is_some_and(|folder| !folder.exists());
        let is_good = |status| match status {
            Status::Failed | Status::Timeout => !options.retry && !is_strict,
            Status::Ok => !lacks_files,
            _ => true,
        };
        let row_of_failure = |error: Error| match error.kind() {
            ErrorKind::Input if is_strict => Err(error),
            _ => outcome_of(error),
        };
        let make = || match begun {
            Some(rest) => self.observe(&place, rest, &row_of_failure),
            None => self.measure(job, &place, &is_good, &row_of_failure),
        };
        let outcome = store.recall(key, Some(&place), is_good, make)?.outcome;
        if options.verify_all && outcome.0 == Status::Ok {
            let verdict = self.verdict(job)?;
            return Ok(if verdict.0 == Status::Ok {
                outcome
            } else {
                verdict
            });
        }
        Ok(outcome)
    }

    pub(super) fn key_of(&self, job: &Job) -> Result<(Key, Place<'a>)> {
        let setting = json(&self.session.experiment.setting_of(job.cells));
        let (key, inputs) = self
            .keeping(&job.base)?
            .of_point(&setting, &json(&job.steps));
        Ok((key, self.place(job.cells, job.is_original, inputs)))
    }

    fn place(&self, cells: &[Option<Value>], is_original: bool, inputs: Inputs) -> Place<'a> {
        let names = self.session.experiment.space().names();
        Place::new(self.evaluator.name(), names, cells, is_original, inputs)
    }

    /// Stores a failure that the evaluator had no part in, so that the store's table has it too.
    fn record(&self, place: &Place, outcome: Outcome) -> Result<Outcome> {
        let key = Key::of(outcome.0.name()).and(outcome.1.note());
        let entry = self
            .session
            .store
            .recall(key, Some(place), |_| true, || Ok(outcome))?;
        Ok(entry.outcome)
    }

    /// Transforms and evaluates a point, unless an outside evaluator has seen the same variant before.
    /// `row_of_failure` gives an error only for what ends the run.
    fn measure(
        &self,
        job: &Job,
        place: &Place,
        is_good: &dyn Fn(Status) -> bool,
        row_of_failure: &dyn Fn(Error) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let (evaluator, store) = (self.evaluator, &self.session.store);
        let (variant, lasting_key) = match unless_panicking(|| self.prepare(job)) {
            Ok(prepared) => prepared,
            Err(error) => return row_of_failure(error),
        };
        let observe = || self.observe(place, || evaluator.observe(&variant), row_of_failure);
        // A failure may have been the earlier build's fault.
        let lasts = |status| status != Status::Failed && is_good(status);
        let (status, mut measurement) = match lasting_key {
            Some(key) => store.recall(key, None, lasts, observe)?.outcome,
            None => observe()?,
        };
        if status == Status::Ok {
            evaluator.derive(variant.setup(), &mut measurement);
        }
        Ok((status, measurement))
    }

    fn observe(
        &self,
        place: &Place,
        evaluate: impl FnOnce() -> Result<Measurement>,
        row_of_failure: &dyn Fn(Error) -> Result<Outcome>,
    ) -> Result<Outcome> {
        self.session.store.count_loss(place)?;
        unless_panicking(evaluate)
            .map_or_else(row_of_failure, |measurement| Ok((Status::Ok, measurement)))
    }

    /// The variant, and the key that outlasts this build if its evaluator is an outside one.
    fn prepare(&self, job: &Job) -> Result<(Variant, Option<Key>)> {
        let variant = self.variant_of(job)?;
        if variant.keep_in.is_some() {
            let name = variant.setup.workload.source().spec().named("variant");
            variant.keep(&name, variant.source()?)?;
        }
        let key = (self.evaluator.basis() == Basis::Outside)
            .then(|| {
                self.keeping(&job.base)?
                    .lasting_key(self.evaluator, &job.base, &variant)
            })
            .transpose()?;
        Ok((variant, key))
    }

    pub(super) fn variant(&self, row: &Row) -> Result<Variant> {
        self.variant_of(&self.job(&row.values, row.status == Status::Original)?)
    }

    fn variant_of(&self, job: &Job) -> Result<Variant> {
        Ok(Variant {
            setup: Arc::clone(&job.base.setup),
            kernel: job.base.apply(&job.steps)?,
            keep_in: self.keep_folder(job),
            is_original: job.is_original,
        })
    }

    /// `variants/model/tile=32,unroll=4`, with a hash where the point cannot be spelt in a file's name.
    fn keep_folder(&self, job: &Job) -> Option<std::path::PathBuf> {
        if !self.session.options.keep {
            return None;
        }
        let names = self.session.experiment.space().names().iter();
        let pairs = names
            .zip(job.cells)
            .filter_map(|(name, cell)| Some(format!("{name}={}", cell.as_ref()?)));
        let words: Vec<String> = job
            .is_original
            .then(|| "original".to_owned())
            .into_iter()
            .chain(pairs)
            .collect();
        let point = if words.is_empty() {
            "variant".to_owned()
        } else {
            words.join(",")
        };
        Some(
            self.session
                .options
                .out
                .join("variants")
                .join(file_name(self.evaluator.name()))
                .join(file_name(&point)),
        )
    }

    /// Runs a row's variant beside the original. Gives `Ok` with a note of what was run and found,
    /// and any caveat again on a second line; or else what the row becomes.
    pub(super) fn verify(&self, row: &Row) -> Result<Outcome> {
        self.verdict(&self.job(&row.values, false)?)
    }

    fn verdict(&self, job: &Job) -> Result<Outcome> {
        let own = self.own_builds.get(job.base.key, |_| {
            OwnBuild::of(&job.base.setup, self.evaluator).map(Arc::new)
        })?;
        let key = job
            .base
            .kernel_key
            .and("verified, with the caveat apart, by")
            .and(self.verifier()?)
            .and(&own.identity)
            .and(json(&job.steps));
        let is_final = |status| matches!(status, Status::Ok | Status::Wrong);
        let verify = || match own.verify(&job.base.setup, &job.base.apply(&job.steps)?) {
            Ok(found) => {
                let caveat = found.caveat.iter().map(|it| one_line(&it.to_string()));
                let lines = [vec![one_line(&found.to_string())], caveat.collect()].concat();
                Ok((Status::Ok, Measurement::noting(&lines.join("\n"))))
            }
            Err(error) if error.kind() == ErrorKind::Input => Err(error),
            Err(error) => outcome_of(error),
        };
        match self
            .session
            .store
            .recall(key, None, is_final, verify)?
            .outcome
        {
            passed @ (Status::Ok, _) => Ok(passed),
            failure => self.record(&self.key_of(job)?.1, failure),
        }
    }

    pub(super) fn identity(&self, base: &Base) -> Result<String> {
        Ok(self.keeping(base)?.identity.clone())
    }

    fn keeping(&self, base: &Base) -> Result<Arc<Keeping>> {
        self.keepings.get(base.key, |_| {
            Keeping::new(self.evaluator, base).map(Arc::new)
        })
    }

    /// The host compiler's version. A microcontroller's sweep needs none.
    pub(super) fn verifier(&self) -> Result<String> {
        let compiler = || self.session.experiment.first_kernel().host_compiler();
        let version = || compiler().map_or(Ok(String::new()), toolchain::version_of);
        self.verifier.get_or_init(version).clone()
    }
}

/// However the run ends, it says which stored results were of no use to it.
impl Drop for Runner<'_> {
    fn drop(&mut self) {
        let losses = self.session.store.losses();
        losses.iter().for_each(|loss| self.progress.note(loss));
    }
}

fn unless_panicking<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::failed(
            "internal error (a panic): please report it with this experiment",
        ))
    })
}

/// A point's failure as its row. After Ctrl-C a failure may be the interruption's doing, so it is not kept.
pub fn outcome_of(error: Error) -> Result<Outcome> {
    interrupt::check()?;
    if error.kind() == crate::ErrorKind::Interrupted {
        return Err(error);
    }
    let measurement = Measurement::noting(&one_line(&error.to_string()));
    Ok((Status::of_error(&error), measurement))
}

/// A message on one line, without the source that it quotes behind a margin of `12 |`.
fn one_line(message: &str) -> String {
    let is_quoted = |line: &str| {
        line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit())
            .starts_with('|')
    };
    let lines: Vec<&str> = message.lines().filter(|line| !is_quoted(line)).collect();
    lines
        .iter()
        .flat_map(|line| line.split_whitespace())
        .collect::<Vec<_>>()
        .join(" ")
}

fn file_name(text: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "=,_+-".contains(c);
    let safe: String = text
        .chars()
        .map(|c| if is_safe(c) { c } else { '_' })
        .take(FOLDER_NAME_CHARS)
        .collect();
    if safe == text {
        safe
    } else {
        format!("{safe}~{}", Key::of(text).short())
    }
}
