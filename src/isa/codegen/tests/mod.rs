//! The compiler's programs: the values that they compute, their instructions, and their figures.

mod dialects;
mod habits;
mod idioms;
mod levels;
mod reference;
mod shapes;
mod tiles;
mod values;

use super::{Compiler, Level};
use crate::base::results::Measurement;
use crate::explore::evaluate::Data;
use crate::hardware::machine::Machine;
use crate::hardware::sim::{self, Program};
use crate::lang::c::CSource;
use crate::lang::harness::{Layout, Workload};
use crate::lang::{KernelSpec, Source};
use crate::loops::ir::Kernel;
use crate::loops::transform::{Step, Transformer};
use std::sync::Arc;

/// A kernel, transformed, with its input.
struct Case {
    workload: Arc<Workload>,
    kernel: Kernel,
    layout: Layout,
}

impl Case {
    /// `keys` are those of a `[kernel]` table, and `steps` is a list of `[[transform]]` tables.
    fn new(text: &str, keys: &str, steps: &str) -> Self {
        let spec: KernelSpec = toml::from_str(&format!("source = 'k.c'\n{keys}")).unwrap();
        let source = Arc::new(CSource::from_bytes(&spec, text.into()).unwrap());
        let steps: toml::Table = format!("steps = [{steps}]").parse().unwrap();
        let tables = steps["steps"].as_array().unwrap().iter();
        let steps: Vec<_> = tables
            .map(|table| Step::from_table(table.as_table().unwrap()).unwrap())
            .collect();
        let kernel = Transformer::new(source.kernel()).apply(&steps).unwrap();
        let workload = Arc::new(Workload::new(source).unwrap());
        Self {
            layout: workload.layout(&kernel).unwrap(),
            workload,
            kernel,
        }
    }

    fn program_at(&self, machine: &Machine, level: Level) -> crate::Result<Program> {
        Compiler::new(machine, level).compile(&self.kernel, &self.workload, &self.layout)
    }

    fn program(&self, machine: &Machine) -> crate::Result<Program> {
        self.program_at(machine, Level::O3)
    }

    fn measure(&self, machine: &Machine) -> Measurement {
        self.measure_at(machine, Level::O3)
    }

    fn measure_at(&self, machine: &Machine, level: Level) -> Measurement {
        let (program, data) = (
            self.program_at(machine, level).unwrap(),
            Data::new(&self.workload, &self.layout),
        );
        machine.price(&sim::run(&program, &data.image, machine, &Default::default()).unwrap())
    }
}

fn machine(keys: &str) -> Machine {
    Machine::parse(keys).unwrap()
}
