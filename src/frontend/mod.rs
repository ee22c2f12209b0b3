//! From the user's C file to the IR, and back.

mod spec;

pub use spec::{DataSpec, KernelSpec, Literal};

use crate::ir::Kernel;
use crate::{Error, Result};

/// A C file, read and analysed. It is `Send + Sync`.
pub struct Source {
    spec: KernelSpec,
    kernel: Kernel,
    fingerprint: String,
}

impl Source {
    /// Preprocesses and parses the file, and lowers its kernel.
    pub fn load(spec: &KernelSpec) -> Result<Self> {
        Err(Error::file(
            "read",
            &spec.source,
            "the front end is not built yet",
        ))
    }

    /// What it was loaded from.
    pub fn spec(&self) -> &KernelSpec {
        &self.spec
    }

    /// The kernel as written.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The whole file, with what `variant` changed spliced in. It is bytes because the user's
    /// comments may be in any encoding. Compile it with [`KernelSpec::compiler_flags`].
    pub fn render(&self, variant: &Kernel) -> Result<Vec<u8>> {
        Err(Error::input(format!("cannot print {}", variant.name)))
    }

    /// A hash of the preprocessed source, the function's name and the user's word on it.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }
}
