//! Running a variant beside the original: built strictly, and then as the user builds it.

use super::compare::{self, Outcome};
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
    let strict = Build::strict(&original);
    expected(&original, &strict)?;
    let mut trial = Trial {
        driver: Driver::new(workload, variant)
            .map_err(|error| with_kind(error, ErrorKind::Failed))?,
        original,
        variant,
        passed: Vec::new(),
        varying: Vec::new(),
    };
    let mut caveat = None;
    if variant != kernel {
        trial.under(&strict)?;
        let keeps_state =
            |var: &Var| var.storage == Storage::LocalStatic && !var.qualifiers.is_const;
        let may_hide = &*kernel.name == "main" || kernel.globals.iter().any(keeps_state);
        let unseen = (may_hide && workload.simulator.is_some()).then_some(Caveat::Unseen);
        caveat = trial.as_built_by_user(own)?.or(unseen);
        caveat = (!trial.varying.is_empty())
            .then_some(Caveat::Varies(trial.varying))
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
}

impl Trial<'_> {
    /// The first difference between the two, if they were built so.
    fn difference(&mut self, build: &Build) -> Result<Option<String>> {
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
        let difference = differences.into_iter().next().map(|own| own.message);
        if difference.is_none() {
            self.passed
                .push((expected.compiler.clone(), build.all_flags(&self.original)));
        }
        Ok(difference)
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
