//! Loop transformations that keep what a kernel computes, bit for bit.

mod step;

use crate::error::{Error, Result};
use crate::ir::Kernel;

pub use step::Step;

/// Makes the variants of one kernel, and shares proofs between them. It is `Sync`.
pub struct Transformer {
    kernel: Kernel,
}

impl Transformer {
    /// The kernel carries the user's `no_alias` and `reassociate`.
    pub fn new(kernel: &Kernel) -> Self {
        Self {
            kernel: kernel.clone(),
        }
    }

    /// The kernel after the steps. A step that makes no sense, such as one on an unknown loop, is an
    /// `Input` error; one that cannot be proved right is `Illegal`. Both name `file.c:line`.
    pub fn apply(&self, steps: &[Step]) -> Result<Kernel> {
        match steps {
            [] => Ok(self.kernel.clone()),
            _ => Err(Error::input("transformations are not built yet")),
        }
    }
}
