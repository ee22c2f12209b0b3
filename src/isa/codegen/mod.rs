//! A small optimising compiler from the loop IR to the simulator's programs.
//!
//! Its aim is not the best code but gcc's: the shape of a parameter space comes from what a real
//! compiler keeps in registers, how it orders instructions, and when it starts to spill.

mod alias;
mod allocate;
mod assemble;
mod code;
mod dead;
mod emit;
mod graph;
mod level;
mod library;
mod listing;
mod lower;
mod nested;
mod schedule;
mod spill;
mod steps;
mod target;
mod template;
#[cfg(test)]
mod tests;
mod tidy;
mod twins;

pub use level::Level;
pub use listing::listing;

use crate::Result;
use crate::hardware::machine::Machine;
use crate::hardware::sim::Program;
use crate::lang::harness::{Layout, Workload};
use crate::loops::ir::Kernel;
use target::Target;
use template::Templates;

/// Compiles for one machine at one level, and shares work between variants. It is `Sync`.
pub struct Compiler {
    target: Target,
    templates: Templates,
}

impl Compiler {
    pub fn new(machine: &Machine, level: Level) -> Self {
        Self {
            target: Target::new(machine).at(level),
            templates: Templates::default(),
        }
    }

    /// A program that calls `kernel` once on the workload's arguments, with its data where `layout` says.
    pub fn compile(
        &self,
        kernel: &Kernel,
        workload: &Workload,
        layout: &Layout,
    ) -> Result<Program> {
        let target = &self.target;
        let mut code = emit::emit(lower::lower(kernel, workload, layout, target)?, target);
        tidy::tidy(&mut code);
        Ok(self.templates.program(code, |mut code| {
            schedule::schedule(&mut code, target);
            allocate::allocate(&mut code, target);
            schedule::schedule(&mut code, target);
            assemble::assemble(&code, target)
        }))
    }
}
