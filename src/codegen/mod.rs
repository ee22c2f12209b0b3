//! A small optimising compiler from the loop IR to the simulator's programs.
//!
//! Its aim is not the best code but gcc's: the shape of a parameter space comes from what a real
//! compiler keeps in registers, how it orders instructions, and when it starts to spill.

mod alias;
mod allocate;
mod assemble;
mod code;
mod emit;
mod graph;
mod library;
mod listing;
mod lower;
mod schedule;
mod spill;
mod steps;
mod target;
#[cfg(test)]
mod tests;
mod tidy;

pub use listing::listing;
pub use target::Target;

use crate::Result;
use crate::harness::{Layout, Workload};
use crate::ir::Kernel;
use crate::sim::Program;

/// A program that calls `kernel` once on the workload's arguments, with its data where `layout` says.
pub fn compile(
    kernel: &Kernel,
    workload: &Workload,
    layout: &Layout,
    target: &Target,
) -> Result<Program> {
    let routine = lower::lower(kernel, workload, layout)?;
    let stack_top = routine.stack_top;
    let mut code = emit::emit(routine, target);
    tidy::tidy(&mut code);
    schedule::schedule(&mut code, target);
    allocate::allocate(&mut code, target);
    schedule::schedule(&mut code, target);
    Ok(assemble::assemble(&code, target, stack_top))
}
