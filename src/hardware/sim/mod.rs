//! A small RISC program form and what runs it: caches, TLBs, a branch predictor and a pipeline.

mod blocks;
mod cache;
mod deadline;
mod execute;
mod feeder;
mod hierarchy;
mod memo;
mod memory;
mod pipeline;
mod predictor;
mod program;
mod run;
mod shape;
mod skip;
mod slice;
#[cfg(test)]
mod tests;
mod values;

#[cfg(test)]
pub use execute::execute;
pub use memory::Image;
pub use program::{
    Condition, FloatOp, Format, Function, Instruction, IntOp, Op, Program, Reg, Unit,
};
pub use run::run;
pub use values::{narrow, widen};
pub(super) use {cache::Tags, deadline::Deadline, execute::too_long};

/// How to run a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Fail rather than run more instructions than this.
    pub max_instructions: u64,
    pub shortcuts: Shortcuts,
    /// Fail rather than take longer than this.
    pub timeout: std::time::Duration,
}

/// Which of the shortcuts in `docs/simulator.md` a run takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcuts {
    /// Every instruction goes through the pipeline. This is the oracle of the tests.
    None,
    /// Those that change no figure.
    Exact,
    /// Also skipping passes of loops.
    All,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_instructions: 100_000_000_000,
            shortcuts: Shortcuts::All,
            timeout: std::time::Duration::MAX,
        }
    }
}

impl Options {
    /// These without the shortcut that changes figures, if they have it.
    pub fn exact(self) -> Option<Self> {
        let shortcuts = Shortcuts::Exact;
        (self.shortcuts == Shortcuts::All).then_some(Self { shortcuts, ..self })
    }

    /// What of them can change a figure.
    pub fn identity(&self) -> &'static str {
        match self.shortcuts {
            Shortcuts::All => "",
            _ => "exact",
        }
    }
}
