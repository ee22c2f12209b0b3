//! Running a variant beside the original: built strictly, and then as the user builds it.

use super::compare::{self, Difference, Outcome};
use super::data::{self, Fill};
use super::execute::{Build, execute, execute_original, with_kind};
use super::memory::Memory;
use super::verification::{Caveat, Liberty, Verification};
use super::{Driver, Workload};
use crate::base::key::Key;
use crate::base::list::distinct;
use crate::loops::ir::{self, Kernel, Stmt, StmtKind, Storage, Var};
use crate::{Error, ErrorKind, Result};
use std::sync::Arc;
use std::time::Duration;

/// A variant that takes this many times as long as the original, and the slack, does not end.
const SLOWDOWN: u32 = 50;
const SLACK: Duration = Duration::from_secs(20);

/// How often the original runs again on threads to show a race, before a variant is blamed.
const RERUNS: usize = 4;

/// What the original does under one build.
pub struct Expected {
    outcome: Outcome,
    /// The compiler's name and version.
    compiler: String,
}

/// The original is built and run once for each build. A `main` may keep its results in locals and
/// print them, so its output counts too, unless that varies from run to run or may under `reassociate`.
fn expected(original: &Driver, build: &Build) -> Result<Arc<Expected>> {
    original.workload.expected.get(build.clone(), |_| {
        let kernel = original.workload.source().kernel();
        let run = || execute_original(original, &kernel.name, false, build);
        let mut outcome = run()?;
        if &*kernel.name != "main" || kernel.reassociate || run()?.printed != outcome.printed {
            outcome.printed = None;
        }
        let compiler = build.version(original)?;
        Ok(Arc::new(Expected { outcome, compiler }))
    })
}

/// The bytes of each of the layout's objects after one call of `variant` on the host.
#[cfg(test)]
pub fn run(workload: &Workload, variant: &Kernel) -> Result<Vec<Vec<u8>>> {
    let driver = Driver::new(workload, variant)?;
    let outcome = execute(&driver, variant, false, &Build::strict(&driver), SLACK)?;
    let objects = driver.layout.objects.iter();
    Ok(objects.map(|object| outcome.of(object).to_vec()).collect())
}

/// Checks the IR of `variant`, and runs it beside the original: built strictly, and as `own` says.
///
/// The error is `Wrong` if the variant differs or crashes, `Failed` if it does not build, and
/// `Input` if the original does not build or run.
pub fn verify(workload: &Workload, variant: &Kernel, own: &Build) -> Result<Verification> {
    ir::check(variant)?;
    let kernel = workload.source().kernel();
    let original = Driver::new(workload, kernel)?;
    let strict = Build {
        timeout: own.timeout,
        ..Build::strict(&original)
    };
    expected(&original, &strict)?;
    let mut trial = Trial {
        driver: Driver::new(workload, variant)
            .map_err(|error| with_kind(error, ErrorKind::Failed))?,
        original,
        variant,
        passed: Vec::new(),
        varying: Vec::new(),
        racing: Vec::new(),
    };
    let mut caveat = None;
    if variant != kernel {
        trial.under(&strict)?;
        let keeps_state =
            |var: &Var| var.storage == Storage::LocalStatic && !var.qualifiers.is_const;
        let may_hide = &*kernel.name == "main" || kernel.globals.iter().any(keeps_state);
        let unseen = (may_hide && workload.simulator.is_some()).then_some(Caveat::Unseen);
        caveat = trial.as_built_by_user(own)?.or(unseen);
        let is_mild = matches!(caveat, None | Some(Caveat::MayDiffer(_)));
        caveat = (trial.race().filter(|_| is_mild))
            .or((!trial.varying.is_empty()).then_some(Caveat::Varies(trial.varying)))
            .or(caveat);
    }
    Ok(Verification {
        is_within_tolerance: kernel.reassociate,
        is_simulated: workload.simulator.is_some(),
        builds: trial.passed,
        caveat,
    })
}

struct Trial<'a> {
    original: Driver<'a>,
    driver: Driver<'a>,
    variant: &'a Kernel,
    /// The compilers and flags with which the two agreed.
    passed: Vec<(String, Vec<String>)>,
    /// What differs between two runs of the original itself.
    varying: Vec<String>,
    /// What does so on threads. If anything does, both run on one.
    racing: Vec<String>,
}

impl Trial<'_> {
    /// The first difference between the two, if they were built so.
    fn difference(&mut self, build: &Build) -> Result<Option<String>> {
        let mut differences = Vec::new();
        if self.racing.is_empty() {
            differences = self.differences(build)?;
            self.racing = self.racing_among(build, &differences)?;
        }
        let single = (!self.racing.is_empty()).then(|| build.on_one_thread());
        if let Some(single) = &single {
            differences = self.differences(single)?;
        }
        if differences.is_empty() {
            let compiler = expected(&self.original, single.as_ref().unwrap_or(build))?
                .compiler
                .clone();
            self.passed
                .push((compiler, build.all_flags(&self.original)));
        }
        Ok(differences.into_iter().next().map(|own| own.message))
    }

    fn differences(&mut self, build: &Build) -> Result<Vec<Difference>> {
        let expected = expected(&self.original, build)?;
        let timeout = expected.outcome.elapsed * SLOWDOWN + SLACK;
        let found = execute(&self.driver, self.variant, false, build, timeout)
            .map_err(|error| error.at("the variant does not run"))?;
        let first = (&self.original, &expected.outcome);
        let mut differences = compare::outcomes(first, (&self.driver, &found));
        if !differences.is_empty() && self.may_vary() {
            let name = &self.variant.name;
            let again = execute_original(&self.original, name, false, build)?;
            let varying = compare::outcomes(first, (&self.original, &again));
            self.varying.extend(varying.into_iter().map(|own| own.name));
            self.varying = distinct(std::mem::take(&mut self.varying));
            differences.retain(|own| !self.varying.contains(&own.name));
        }
        Ok(differences)
    }

    /// If the variant has `differences`: what the original's own threads change, by chance or by their number.
    /// Nothing, unless that accounts for all of them.
    fn racing_among(&self, build: &Build, differences: &[Difference]) -> Result<Vec<String>> {
        if differences.is_empty() || !self.has_threads()? {
            return Ok(Vec::new());
        }
        let first = expected(&self.original, build)?;
        let changed = |build: &Build| -> Result<Vec<String>> {
            let again = execute_original(&self.original, &self.variant.name, false, build)?;
            let found =
                compare::outcomes((&self.original, &first.outcome), (&self.original, &again));
            let names = found.into_iter().map(|own| own.name);
            Ok(names.filter(|name| !self.varying.contains(name)).collect())
        };
        let explains = |names: &[String]| differences.iter().all(|own| names.contains(&own.name));
        let mut names = changed(&build.on_one_thread())?;
        for _ in 0..RERUNS {
            if !explains(&names) {
                names.extend(changed(build)?);
            }
        }
        Ok(if explains(&names) {
            distinct(names)
        } else {
            Vec::new()
        })
    }

    /// Whether the original runs on threads of its own.
    fn has_threads(&self) -> Result<bool> {
        let workload = self.original.workload;
        if workload.simulator.is_some() || workload.has_no_single_result() {
            return Ok(false);
        }
        let source = workload.source();
        let flags = source.program(source.kernel(), &self.original)?.flags;
        let mut all = flags.iter().chain(&source.spec().target.flags);
        Ok(all.any(|flag| flag.starts_with("-fopenmp")))
    }

    fn race(&self) -> Option<Caveat> {
        let workload = self.original.workload;
        let plain = workload
            .race()
            .filter(|_| workload.simulator.is_none() && workload.asks_for_threads() != Some(false));
        let plain = plain.map(|race| Caveat::Races {
            race: race.to_string(),
            has_threads: workload.may_thread(),
        });
        plain.or((!self.racing.is_empty()).then(|| Caveat::VariesOnThreads(self.racing.clone())))
    }

    /// Whether code that the IR does not show may read a cycle counter, an address or a device.
    fn may_vary(&self) -> bool {
        let is_opaque = |stmt: &Stmt| matches!(stmt.kind(), StmtKind::Opaque { .. });
        let workload = self.original.workload;
        let mut body = workload.source().kernel().body.iter();
        workload.simulator.is_none() && body.any(|stmt| stmt.any(&mut &is_opaque))
    }

    fn under(&mut self, build: &Build) -> Result<()> {
        self.difference(build)?.map_or(Ok(()), |difference| {
            Err(Error::wrong(format!(
                "the variant differs from the original: {difference}"
            )))
        })
    }

    /// A difference is the variant's fault, unless it goes away with a liberty of the compiler's.
    fn as_built_by_user(&mut self, own: &Build) -> Result<Option<Caveat>> {
        let difference = match self.difference(own) {
            Ok(Some(difference)) => difference,
            Ok(None) if !self.must_round_alike() => return Ok(None),
            Ok(None) => return Ok(own.liberty(&self.original)?.map(Caveat::MayDiffer)),
            Err(error) if error.kind() == ErrorKind::Input => {
                return Ok(Some(Caveat::NotTried(error.to_string())));
            }
            Err(error) => {
                return Err(error.at(format!("with {}", own.all_flags(&self.original).join(" "))));
            }
        };
        let flags = own.all_flags(&self.original);
        for liberty in Liberty::ALL {
            if self.difference(&own.with(liberty.remedy()))?.is_none() {
                return Ok(Some(Caveat::Differs {
                    flags,
                    difference,
                    liberty,
                }));
            }
        }
        Err(Error::wrong(format!(
            "with {}, the variant differs from the original: {difference}",
            flags.join(" ")
        )))
    }

    fn must_round_alike(&self) -> bool {
        let mut has_floats = false;
        for stmt in &self.variant.body {
            stmt.walk_exprs(&mut |node| has_floats |= node.ty().is_float());
        }
        has_floats && !self.variant.reassociate
    }
}

/// The workload's memory after its `init` function has run. The experiment's `args` and `data` stand.
pub fn initialised(workload: &Workload) -> Result<Memory> {
    let (source, mut memory) = (workload.source(), workload.memory.clone());
    let driver = Driver::new(workload, source.kernel())?;
    let name = source.spec().init.as_deref().unwrap_or_default();
    let outcome = execute_original(&driver, name, true, &Build::strict(&driver))?;
    let is_given = |name: &str| {
        source
            .spec()
            .args
            .keys()
            .chain(source.spec().data.keys())
            .any(|key| key.replace("->", ".") == name)
    };
    for object in &driver.layout.objects {
        let region = &mut memory.regions[object.region];
        if !is_given(&region.name) && !is_given(&region.var.name) {
            region.image = Some(outcome.of(object).into());
            region
                .leaves
                .iter_mut()
                .filter(|leaf| !is_given(&leaf.name))
                .for_each(|leaf| leaf.fill = Fill::Open);
        }
    }
    for (var, ty, offset) in driver.extras.iter().filter_map(|&(var, ty, offset)| {
        Some((var.filter(|var| !is_given(&var.name))?, ty, offset))
    }) {
        memory
            .arguments
            .insert(var.id, data::decode(ty, &outcome.image[offset as usize..]));
    }
    Ok(memory)
}

pub fn result_of_original(workload: &Workload) -> Result<Key> {
    let original = Driver::new(workload, workload.source().kernel())?;
    let Expected { outcome, .. } = &*expected(&original, &Build::strict(&original))?;
    Ok(Key::of(&outcome.image).and(outcome.printed.as_deref().unwrap_or_default()))
}
