//! From a point to its variant. What points share is made once.

use super::headers;
use crate::base::cache::Cache;
use crate::base::error::{ErrorKind, Result};
use crate::base::value::Value;
use crate::explore::evaluate::{Evaluator, Platform, Setup};
use crate::explore::experiment::Experiment;
use crate::explore::experiment::space::Space;
use crate::explore::store::Key;
use crate::lang::harness::Workload;
use crate::loops::ir::Kernel;
use crate::loops::transform::{Step, Transformer, Warning};
use serde::Serialize;
use std::sync::{Arc, OnceLock};

/// A point as a row's parameter cells. The original has none for the transformations' parameters.
pub type Cells = Vec<Option<Value>>;

pub fn cells_of(space: &Space, point: &[u64]) -> Cells {
    space.values(point).into_iter().map(Some).collect()
}

/// A kernel holds its data, and points come grouped by setup, so few are kept.
const KEPT: usize = 8;

type Parsed = (Arc<Workload>, Arc<Transformer>);

pub struct Variants<'a> {
    experiment: &'a Experiment,
    kernels: Cache<String, Result<Parsed>>,
    bases: Cache<String, Result<Arc<Base>>>,
}

/// What the transformations of one setup start from.
pub struct Base {
    pub setup: Arc<Setup>,
    transformer: Arc<Transformer>,
    /// Covers this build, the source and its input.
    pub kernel_key: Key,
    /// Covers the machine, the compiler and the environment too.
    pub key: Key,
    text_key: OnceLock<Result<Key>>,
}

impl Base {
    /// Those that a real compiler gets.
    pub fn flags(&self) -> Vec<String> {
        [
            &self.setup.preprocessor_flags(),
            self.setup.compiler_flags(),
        ]
        .concat()
    }

    /// Covers what a real compiler reads: the user's file and headers, byte for byte. It is the same in every build.
    pub fn text_key(&self) -> Result<Key> {
        let source = self.setup.workload.source();
        let make = || {
            Ok(headers::key(
                &source.render(source.kernel())?,
                &self.flags(),
            ))
        };
        self.text_key.get_or_init(make).clone()
    }

    pub fn apply(&self, steps: &[Step]) -> Result<Kernel> {
        self.transformer.apply(steps)
    }
}

impl<'a> Variants<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        Self {
            experiment,
            kernels: Cache::new(KEPT, |_, _| 1),
            bases: Cache::new(KEPT, |_, _| 1),
        }
    }

    pub fn base(&self, cells: &[Option<Value>]) -> Result<Arc<Base>> {
        self.bases
            .get(json(&self.experiment.setting_of(cells)), |_| {
                self.make_base(cells).map(Arc::new)
            })
    }

    /// The user's whole file as transformed at a point.
    pub fn source(&self, cells: &[Option<Value>]) -> Result<Vec<u8>> {
        let (steps, base) = (self.experiment.steps(cells)?, self.base(cells)?);
        base.setup.workload.source().render(&base.apply(&steps)?)
    }

    /// What the user should know of the steps at these points, each thing once.
    pub fn warnings(&self, points: &[Cells]) -> Vec<Warning> {
        let at = |cells: &Cells| {
            let steps = self.experiment.steps(cells).ok()?;
            Some(self.base(cells).ok()?.transformer.warnings(&steps))
        };
        let mut told = std::collections::BTreeSet::new();
        let all = points.iter().filter_map(at).flatten();
        all.filter(|own| told.insert(own.to_string())).collect()
    }

    /// Refuses an experiment whose fault shows at every one of these points, such as an unknown loop.
    pub fn check(&self, points: &[Cells]) -> Result<()> {
        let mut first_fault = None;
        for cells in points {
            match self
                .experiment
                .steps(cells)
                .and_then(|steps| self.base(cells)?.apply(&steps))
            {
                Err(error) if error.kind() == ErrorKind::Input => {
                    first_fault = first_fault.or(Some(error))
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                _ => return Ok(()),
            }
        }
        first_fault.map_or(Ok(()), Err)
    }

    /// The evaluator's identity at the first of these points that has a setup. Asking for it finds a missing tool.
    pub fn identity(&self, evaluator: &dyn Evaluator, points: &[Cells]) -> Result<String> {
        let base = points.iter().find_map(|cells| self.base(cells).ok());
        base.map_or(Ok(String::new()), |base| evaluator.identity(&base.setup))
    }

    fn make_base(&self, cells: &[Option<Value>]) -> Result<Base> {
        let experiment = self.experiment;
        let (spec, platform) = (experiment.kernel(cells)?, experiment.platform(cells)?);
        let Platform {
            machine,
            compiler,
            environment,
        } = platform.clone();
        // On a microcontroller, these decide what the file means and how it is verified.
        let reading = json(&machine.chip().map(|chip| (chip, &compiler, &environment)));
        let meaning = json(&(&spec, &reading, platform.reading()));
        let (workload, transformer) = self.kernels.get(meaning, |_| {
            let workload = platform.workload(&spec)?;
            let transformer = Transformer::new(workload.source().kernel());
            Ok((Arc::new(workload), Arc::new(transformer)))
        })?;
        let kernel_key = Key::of_engine()
            .and(workload.source().fingerprint())
            .and(workload.fingerprint())
            .and(reading);
        let key = kernel_key.and(json(&(
            &machine,
            &compiler,
            &environment,
            &spec.defines,
            &spec.source,
            &spec.include,
        )));
        let setup = Arc::new(Setup {
            workload,
            machine,
            compiler,
            environment,
        });
        Ok(Base {
            setup,
            transformer,
            kernel_key,
            key,
            text_key: OnceLock::new(),
        })
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("settings are read from TOML, which JSON can hold")
}
