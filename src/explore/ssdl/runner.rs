//! From cases to rows: each is built and run in its own copy of the program's folder, unless the store has it.

use super::directives::Case;
use super::directives::Kind;
use super::measure::{self, Readings};
use super::program::Program;
use super::rewrite::{Rewritten, Sources};
use super::script::Script;
use super::snapshot::Snapshot;
use crate::base::cache::Cache;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files::{self, File};
use crate::base::results::{Measurement, Row, Status};
use crate::base::toolchain::{self, Tool};
use crate::base::value::Value;
use crate::explore::store::{Entry, Inputs, Key, Outcome, Place, Store};
use crate::explore::sweep::{json, outcome_of};
use std::path::Path;

const EVALUATOR: &str = "ssdl";
/// Raise it when a script's output is read in a new way, so that the same run gives other readings.
const READING: &str = "1";
/// The variables by which a Makefile usually names its compilers.
const COMPILER_VARIABLES: [&str; 4] = ["CC", "CXX", "FC", "F77"];

pub struct Runner<'a> {
    program: &'a Program,
    /// For the directives that all cases share.
    all: Case,
    snapshot: Snapshot,
    sources: Sources,
    versions: Cache<String, Result<String>>,
    reference: Readings,
}

/// A case that is ready to run.
struct Job {
    script: Script,
    rewritten: Rewritten,
    key: Key,
    place: Place<'static>,
}

impl Job {
    /// The case's row. It is made from the readings in every run, and stored only for the store's table.
    fn row(&self, values: Vec<Option<Value>>, outcome: Outcome, store: &Store) -> Result<Row> {
        let key = self.key.and(json(&(outcome.0.name(), &values)));
        let entry = store.recall(key, Some(&self.place), |_| false, || Ok(outcome))?;
        let (status, measurement) = entry.outcome;
        Ok(Row {
            values,
            status,
            measurement,
            evaluator: EVALUATOR.to_owned(),
        })
    }
}

impl<'a> Runner<'a> {
    /// Reads the program's folder, and checks SRCGEN against it. Runs nothing.
    pub fn new(program: &'a Program, out: &Path) -> Result<Self> {
        let (all, snapshot) = (program.everything(), Snapshot::take(&program.path, out)?);
        let sources = Sources::read(snapshot.path(), &all).map_err(|fault| program.error(fault))?;
        if [Kind::Clean, Kind::Build, Kind::Execute]
            .iter()
            .flat_map(|&kind| all.of(kind))
            .any(|chosen| chosen.word.text == "make")
        {
            toolchain::require("make", "make")?;
        }
        Ok(Self {
            program,
            all,
            snapshot,
            sources,
            versions: Cache::default(),
            reference: Readings::new(),
        })
    }

    /// Runs the reference case, which must work, and gives its `original` row.
    pub fn start(&mut self, store: &Store) -> Result<Row> {
        let case = self.program.reference();
        let values = vec![None; self.program.space.names().len()];
        let job = self.job(
            &case,
            Script::of_reference(&case),
            Rewritten::default(),
            &values,
            true,
        );
        let readings = self.readings(&job, store, true)?;
        let checked = readings
            .map_err(|(_, measurement)| Error::input(measurement.note()))
            .and_then(|readings| {
                measure::verify(&readings, &readings, &self.all).map(|()| readings)
            });
        self.reference = checked.map_err(|error| {
            Error::input(format!(
                "{}: the reference case fails: {error}",
                self.program.path.display()
            ))
        })?;
        job.row(
            values,
            (Status::Original, measure::figures(&self.reference)),
            store,
        )
    }

    pub fn evaluate(&self, point: &[u64], store: &Store, retry: bool) -> Result<Row> {
        let (case, values) = self.program.case(point);
        let job = self.job(
            &case,
            Script::of_case(&case),
            self.sources.rewrite(&case)?,
            &values,
            false,
        );
        let (status, mut measurement) = match self.readings(&job, store, retry)? {
            Ok(readings) => measure::verify(&readings, &self.reference, &self.all)
                .map_or_else(outcome_of, |()| {
                    Ok((Status::Ok, measure::figures(&readings)))
                })?,
            Err(failure) => failure,
        };
        job.rewritten
            .skipped
            .iter()
            .for_each(|reason| measurement.add_note(reason));
        job.row(values, (status, measurement), store)
    }

    /// The key covers all that the case's run sees, and not this build, so its readings outlast an upgrade.
    fn job(
        &self,
        case: &Case,
        script: Script,
        rewritten: Rewritten,
        values: &[Option<Value>],
        is_original: bool,
    ) -> Job {
        let measures: Vec<String> = self
            .all
            .of(Kind::Measure)
            .map(ToString::to_string)
            .collect();
        let (measures, tools) = (json(&(READING, measures)), json(&self.tools(case)));
        let steps = rewritten.files.iter().fold(
            Key::of(&script.text).and(json(&script.timeout)),
            |key, (name, bytes)| key.and(name).and(bytes),
        );
        let key = self.snapshot.key.and(&measures).and(&tools).and(steps);
        let inputs = Inputs::default()
            .with(Inputs::SETTING, &tools)
            .with("program's files", self.snapshot.key)
            .with("measures", measures)
            .with("compilers or host", tools)
            .with(Inputs::STEPS, steps);
        let names = self.program.space.names();
        let place = Place::new(EVALUATOR, names, values, is_original, inputs);
        Job {
            script,
            rewritten,
            key,
            place,
        }
    }

    /// What the case printed, or how it failed. Cases with the same sources and script are run once.
    fn readings(&self, job: &Job, store: &Store, retry: bool) -> Result<Result<Readings, Outcome>> {
        let run = || {
            store.count_loss(&job.place)?;
            match self.run(&job.script, &job.rewritten) {
                Ok(readings) => Ok(Entry {
                    outcome: (Status::Ok, Measurement::new()),
                    text: json(&readings),
                }),
                Err(error) => outcome_of(error).map(Entry::from),
            }
        };
        let entry = store.recall(job.key, None, |status| status == Status::Ok || !retry, run)?;
        Ok(serde_json::from_str(&entry.text).map_err(|_| entry.outcome))
    }

    /// The host, and the versions of the compilers that the case is known to use.
    fn tools(&self, case: &Case) -> Vec<String> {
        let named = case
            .of(Kind::Build)
            .flat_map(|build| COMPILER_VARIABLES.map(|variable| build.value(variable)))
            .flatten();
        let version = |program: &str| {
            self.versions
                .get(program.to_owned(), |_| {
                    toolchain::identity_of(
                        toolchain::find_command(program).unwrap_or(program.into()),
                    )
                })
                .unwrap_or_default()
        };
        let host = self.versions.get(String::new(), |_| {
            Ok(Tool::new("uname")
                .arg("-nm")
                .run_ok()?
                .stdout_text()
                .into_owned())
        });
        named
            .map(|word| word.text.as_str())
            .chain(["cc"])
            .map(version)
            .chain(host)
            .collect()
    }

    fn run(&self, script: &Script, rewritten: &Rewritten) -> Result<Readings> {
        let copy = self.snapshot.copy()?;
        rewritten
            .files
            .iter()
            .try_for_each(|(name, bytes)| files::write(&copy.path().join(name), bytes))?;
        let output = Tool::new("sh")
            .args(["-c", &script.text])
            .dir(copy.path())
            .timeout(script.timeout)
            .run()
            .map_err(|error| match error.kind() {
                ErrorKind::Timeout => Error::new(
                    error.kind(),
                    format!(
                        "stopped after {} s; EXECUTE's timeout_s sets that",
                        script.timeout.as_secs_f64()
                    ),
                ),
                _ => error,
            })?;
        if !output.status.success() {
            return Err(Error::failed(format!("its script {}", output.complaint())));
        }
        measure::read(&output.stdout_text(), &self.all, script.is_timed)
    }

    /// The names of the files that repeat the best case.
    pub fn file_names(&self) -> Vec<String> {
        ["reference.sh", "best.sh"]
            .map(String::from)
            .into_iter()
            .chain(self.sources.names().map(|name| self.best_name(name)))
            .collect()
    }

    fn best_name(&self, source: &str) -> String {
        if self.sources.names().count() == 1 {
            crate::lang::KernelSpec::of(source).named("best")
        } else {
            format!("best-{}", source.replace('/', "-"))
        }
    }

    /// The reference's script, and a case's script and changed sources.
    pub fn files(&self, point: &[u64]) -> Result<Vec<File>> {
        let (case, _) = self.program.case(point);
        let scripts = [
            (
                "reference.sh",
                Script::of_reference(&self.program.reference()),
            ),
            ("best.sh", Script::of_case(&case)),
        ];
        let scripts = scripts.map(|(name, script)| File {
            name: name.to_owned(),
            bytes: script.text.into_bytes(),
        });
        let sources = self
            .sources
            .rewrite(&case)?
            .files
            .into_iter()
            .map(|(name, bytes)| File {
                name: self.best_name(&name),
                bytes,
            });
        Ok(scripts.into_iter().chain(sources).collect())
    }
}
