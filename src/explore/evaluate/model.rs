//! The built-in compiler's code on the built-in simulator.

use super::{Basis, Evaluation, Evaluator, Setup, Variant};
use crate::base::cache::Cache;
use crate::base::error::{Error, Result};
use crate::base::key::Key;
use crate::base::results::Measurement;
use crate::hardware::sim::{self, Image, Program};
use crate::isa::codegen::{self, Compiler, Level};
use crate::lang::flags;
use crate::lang::harness::{Layout, Workload};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

/// How many machines and layouts are remembered at once.
const MOST_BENCHES: usize = 16;

/// How many instructions the programs that a bench remembers may have together.
const MOST_INSTRUCTIONS: usize = 200_000;

pub struct Model {
    simulation: sim::Options,
    benches: Cache<Placement, Arc<Bench>>,
}

/// A machine with a kernel's data in its memory, and the programs that it has run.
struct Bench {
    setup: Arc<Setup>,
    layout: Layout,
    compiler: Compiler,
    data: Data,
    history: Cache<Program, Result<Measurement>>,
}

/// What a bench depends on: a setup's data, machine and level, and where the data lies.
struct Placement(Arc<Setup>, Layout);

fn level(setup: &Setup) -> Level {
    Level::of(&setup.compiler.flags)
}

impl PartialEq for Placement {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.workload, &other.0.workload)
            && level(&self.0) == level(&other.0)
            && (&self.0.machine, &self.1) == (&other.0.machine, &other.1)
    }
}

impl Eq for Placement {}

impl Hash for Placement {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.1.end().hash(state);
    }
}

/// A workload in the simulator's memory. An array is only made when a run needs its values.
pub struct Data {
    pub image: Image,
    failure: Arc<OnceLock<Error>>,
}

impl Data {
    pub fn new(workload: &Arc<Workload>, layout: &Layout) -> Self {
        let (mut image, failure) = (Image::default(), Arc::new(OnceLock::new()));
        let shared = Arc::new(layout.clone());
        for (index, object) in layout.objects.iter().enumerate() {
            let (workload, layout, failure) = (workload.clone(), shared.clone(), failure.clone());
            image.add_lazy(object.address, object.bytes, move || {
                let made = workload.bytes(&layout, &layout.objects[index]);
                made.map_err(|error| failure.set(error))
                    .map_or_else(|_| Vec::new(), |bytes| bytes.to_vec())
            });
        }
        Self { image, failure }
    }

    /// Fails if an array that a run needed could not be made.
    fn check(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

impl Model {
    pub fn new(simulation: sim::Options) -> Self {
        Self {
            simulation,
            benches: Cache::new(MOST_BENCHES, |_, _| 1),
        }
    }

    /// Gives the simulation that is then left to do.
    fn compile(&self, variant: &Variant) -> Result<Evaluation<'_>> {
        let workload = &variant.setup.workload;
        let bench = self.bench(&variant.setup, workload.layout(&variant.kernel)?)?;
        let program = bench
            .compiler
            .compile(&variant.kernel, workload, &bench.layout)?;
        if variant.keep_in.is_some() {
            variant.keep("variant.s", codegen::listing(&program))?;
        }
        let remainders =
            super::remainders::iterations(&variant.kernel, &|var| workload.scalar(var));
        Ok(Box::new(move || {
            let mut measurement = bench.run(program, &self.simulation)?;
            if let Some(count) = remainders {
                measurement.set("remainder_iterations", count as f64);
            }
            Ok(measurement)
        }))
    }

    fn bench(&self, setup: &Arc<Setup>, layout: Layout) -> Result<Arc<Bench>> {
        let machine = setup.machine.superscalar()?;
        Ok(self
            .benches
            .get(Placement(setup.clone(), layout), |Placement(_, layout)| {
                Arc::new(Bench {
                    setup: setup.clone(),
                    compiler: Compiler::new(machine, level(setup)),
                    data: Data::new(&setup.workload, layout),
                    layout: layout.clone(),
                    history: Cache::new(MOST_INSTRUCTIONS, |program, _| program.code.len()),
                })
            }))
    }
}

impl Bench {
    /// Simulates the program, unless another point compiled to the same.
    fn run(&self, program: Program, options: &sim::Options) -> Result<Measurement> {
        self.history.try_get(program, |program| {
            let machine = self.setup.machine.superscalar()?;
            let activity = sim::run(program, &self.data.image, machine, options);
            self.data.check()?;
            let code_bytes = program.code_bytes();
            let activity = activity?;
            Ok(machine
                .price(&activity)
                .with("code_bytes", code_bytes as f64)
                .with("spill_accesses", activity.spill_accesses as f64))
        })
    }
}

/// The built-in simulator's. The build is in it for the sake of a user's evaluator that wraps this one.
pub fn identity(simulation: &sim::Options) -> String {
    let words = format!(
        "built-in simulator {} {}",
        Key::of_engine().short(),
        simulation.identity()
    );
    words.trim_end().to_owned()
}

impl Evaluator for Model {
    fn name(&self) -> &str {
        "model"
    }

    fn identity(&self, setup: &Setup) -> Result<String> {
        setup.machine.superscalar()?;
        Ok(identity(&self.simulation))
    }

    fn simulation_timeout(&self) -> Option<std::time::Duration> {
        Some(self.simulation.timeout)
    }

    fn exact(&self) -> Option<Box<dyn Evaluator>> {
        Some(Box::new(Self::new(self.simulation.exact()?)))
    }

    fn basis(&self) -> Basis {
        Basis::Kernel
    }

    fn evaluate(&self, variant: &Variant) -> Result<Measurement> {
        self.compile(variant)?()
    }

    fn begin(&self, variant: &Variant) -> Option<Evaluation<'_>> {
        self.compile(variant).ok()
    }

    fn remarks(&self, setup: &Setup) -> Vec<String> {
        let own = &setup.compiler;
        let mut others = flags::of_code(&own.flags);
        others.retain(|flag| !Level::is_named_by(flag));
        if own.program.is_none() && flags::of_meaning(&others) == others {
            return Vec::new();
        }
        vec![format!(
            "the model does not see compiler flags other than -O1, -O2 and -O3: it compiles much as \
             gcc -{:?} does. With `--evaluator binary` they count",
            level(setup)
        )]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::machine::Machine;
    use crate::lang::c::CSource;
    use crate::lang::{KernelSpec, Source};
    use crate::loops::transform::{Step, Transformer};

    #[test]
    fn points_that_compile_alike_are_simulated_once() {
        let text = "double a[40]; void k(void) { for (int i = 0; i < 40; i++) a[i] += 1; }";
        let source = Arc::new(CSource::from_bytes(&KernelSpec::of("k.c"), text.into()).unwrap());
        let (kernel, machine) = (source.kernel().clone(), Machine::parse("").unwrap().into());
        let setup = Variant::alone(Workload::new(source.clone()).unwrap(), kernel, machine).setup;
        let model = Model::new(Default::default());
        let programs_after = |size: u32| {
            let step = format!("kind = 'tile'\nloops = ['i']\nsize = {size}");
            let step = Step::from_table(&step.parse().unwrap()).unwrap();
            let variant = Variant {
                setup: setup.clone(),
                kernel: Transformer::new(source.kernel()).apply(&[step]).unwrap(),
                keep_in: None,
                is_original: false,
            };
            model.evaluate(&variant).unwrap();
            let layout = setup.workload.layout(&variant.kernel).unwrap();
            model.bench(&setup, layout).unwrap().history.weight()
        };
        // A tile of the whole loop or more is no tile.
        assert_eq!(programs_after(40), programs_after(50));
        assert!(programs_after(40) < programs_after(7));
    }
}
