//! Variants compiled for this host, and timed.

mod build;
mod own_program;
mod race;
mod rapl;
mod timing;
mod turns;

pub use timing::Rules;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;

use rayon::prelude::*;

use super::host::{self, Host};
use super::tools::Launcher;
use super::{Evaluator, Rematch, Setup, Variant};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::key::Key;
use crate::base::lock;
use crate::base::results::{Confirmation, Measurement, label};
use crate::base::toolchain::Tool;
use build::{Builder, Executable};
use race::Race;
use rapl::Rapl;
use timing::{Round, Timing};

/// Compilers share the host; a timing has it alone, since they would take its caches and its memory's bandwidth.
static HOST: RwLock<()> = RwLock::new(());

const ROUND: Duration = Duration::from_millis(10);

pub struct Native {
    builder: Builder,
    launcher: Launcher,
    rules: Rules,
    /// The counters, or why there are none.
    rapl: Result<Rapl, String>,
    /// One for each problem: a text with an input.
    races: Mutex<HashMap<Key, Race<Executable>>>,
}

impl Native {
    pub fn new(rules: Rules, launcher: Launcher) -> Self {
        Self {
            builder: Builder::new(Host::new(launcher.clone())),
            launcher,
            rules,
            rapl: Rapl::open(Path::new(rapl::POWERCAP)),
            races: Mutex::default(),
        }
    }

    /// Why energy cannot be measured here, if it cannot.
    fn energy_problem(&self) -> Option<&str> {
        self.rapl.as_ref().err().map(String::as_str)
    }

    fn build(&self, variant: &Variant) -> Result<Executable> {
        let _shared = HOST.read().unwrap_or_else(PoisonError::into_inner);
        self.builder.timed(variant)
    }

    /// Runs one round, which fails if a call takes over `limit_s`. The caller holds [`HOST`].
    fn round(&self, program: &Executable, limit_s: f64) -> Result<Round> {
        let is_limited = limit_s < self.launcher.timeout.as_secs_f64();
        let limit_ns = if is_limited { limit_s * 1e9 } else { 0.0 };
        let tool = self
            .launcher
            .prepare(Tool::new(program.path()), &program.setup)
            .dir(program.folder.path())
            .args(program.input())
            .args([ROUND.as_nanos().to_string(), limit_ns.to_string()]);
        let rapl = self.rapl.as_ref().ok();
        let start = rapl.map(Rapl::read).transpose().map_err(Error::failed)?;
        let output = tool.run()?;
        if !output.status.success() {
            let kernel = &program.setup.workload.source().kernel().name;
            return Err(Error::failed(format!("`{kernel}` {}", output.complaint())));
        }
        let joules = rapl
            .zip(start)
            .map(|(rapl, start)| rapl.joules_since(&start));
        let joules = joules.transpose().map_err(Error::failed)?;
        let printed = output.stdout_text();
        if is_limited && printed.ends_with("\ncut\n") {
            let message = format!(
                "cut off after {}, over {} times the best time (`cutoff`)",
                label::quantity("time_s", limit_s),
                self.rules.cutoff
            );
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Round::read(&printed, output.elapsed, joules.unwrap_or_default())
    }

    fn measurement(&self, timing: &Timing, remark: &str) -> Measurement {
        let mut measurement = timing.measurement();
        measurement.add_note(remark);
        if measurement.get("energy_j").is_none() {
            measurement.add_note(&format!(
                "no energy: {}",
                self.energy_problem()
                    .unwrap_or("the RAPL counters did not move")
            ));
        }
        measurement
    }
}

impl Evaluator for Native {
    fn name(&self) -> &str {
        "native"
    }

    fn identity(&self, setup: &Setup) -> Result<String> {
        Ok(format!(
            "{}; on {}; {:?}; RAPL {}",
            self.builder.host.identity(setup)?,
            host::name(),
            self.rules,
            self.rapl.is_ok()
        ))
    }

    fn harness(&self, variant: &Variant) -> Result<Key> {
        self.builder.key(variant)
    }

    fn evaluate(&self, variant: &Variant) -> Result<Measurement> {
        let program = self.build(variant)?;
        let workload = &variant.setup().workload;
        let problem = Key::of(workload.fingerprint()).and(workload.source().expansion());
        let _alone = HOST.write().unwrap_or_else(PoisonError::into_inner);
        let mut races = lock(&self.races);
        let (timing, remark) = races.entry(problem).or_default().time(
            program,
            variant.is_original,
            &self.rules,
            &|program, limit_s| {
                self.round(program, limit_s)
                    .map_err(|error| variant.crashed(error))
            },
        )?;
        variant.keep("report.txt", timing.report())?;
        Ok(self.measurement(&timing, &remark))
    }

    fn remarks(&self, _setup: &Setup) -> Vec<String> {
        self.energy_problem()
            .map(|problem| format!("energy is not measured: {problem}"))
            .into_iter()
            .collect()
    }

    fn rematch_size(&self) -> usize {
        self.rules.leaders
    }

    fn rematch(&self, original: &Variant, leaders: &[Variant]) -> Result<Rematch> {
        let field: Vec<&Variant> = std::iter::once(original).chain(leaders).collect();
        let programs = field.par_iter().map(|variant| self.build(variant));
        let programs = programs.collect::<Result<Vec<_>>>()?;
        let _alone = HOST.write().unwrap_or_else(PoisonError::into_inner);
        let timings = turns::in_turns(programs.len(), &self.rules, |index| {
            self.round(&programs[index], f64::INFINITY)
        })?;
        let rounds: Vec<&[f64]> = timings.iter().map(|timing| &timing.rounds[..]).collect();
        let (notes, remarks) = turns::verdicts(
            &rounds,
            |index| field[index].is_original,
            self.rules.precision,
        );
        let measurements = timings
            .iter()
            .zip(notes)
            .map(|(timing, note)| self.measurement(timing, &note));
        Ok(Rematch {
            measurements: measurements.collect(),
            remarks,
        })
    }

    fn confirm(&self, original: &Variant, winner: &Variant) -> Result<Option<Confirmation>> {
        let _alone = HOST.write().unwrap_or_else(PoisonError::into_inner);
        let pair = [original, winner];
        own_program::confirm(&self.builder, &self.launcher, &self.rules, pair).map(Some)
    }
}
