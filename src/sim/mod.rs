//! A small RISC program form and what runs it: caches, TLBs, a branch predictor and a pipeline.

mod execute;
mod memory;
mod program;
mod values;

pub use execute::execute;
pub use memory::Image;
pub use program::{
    Condition, FloatOp, Format, Function, INSTRUCTION_BYTES, Instruction, IntOp, Op, Program, Reg,
    Unit,
};
pub use values::{narrow, widen};

/// How to run a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Run it once beforehand, uncounted, to warm the caches, the TLBs and the predictor.
    pub warm: bool,
    /// Fail rather than run more instructions than this.
    pub max_instructions: u64,
    /// Whether to take shortcuts. Without them every instruction goes through the pipeline.
    pub shortcuts: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            warm: false,
            max_instructions: 100_000_000_000,
            shortcuts: true,
        }
    }
}
