//! What a kernel runs on, the C around it, and comparing two runs.

use crate::frontend::Source;
use crate::ir::{Constant, Kernel, Type, Var};
use crate::{Error, Result};
use std::sync::Arc;

/// The address of the first array.
pub const DATA_START: u64 = 0x1_4000_0000;

/// The input of a kernel and all its variants: arguments, extents and data. It is `Send + Sync`.
pub struct Workload {
    source: Arc<Source>,
    fingerprint: String,
}

/// Where a variant's data lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// By rising address, each on a 64-byte boundary: the arrays in declaration order, then the
    /// global scalars. Local arrays are not among them: they belong on the stack.
    pub objects: Vec<Object>,
}

/// A piece of memory that exists before the kernel starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// The global that it is, or the pointer (an argument or a global) that leads to it.
    pub var: Var,
    /// How many pointers lie between `var` and it: 0 for a global itself.
    pub depth: usize,
    /// With constant extents.
    pub ty: Type,
    pub address: u64,
    pub bytes: u64,
    /// How many bytes into it the pointer points: not 0 where the kernel reads `p[-1]`.
    pub entry: u64,
}

impl Layout {
    /// The address of a global variable, or the value of a pointer argument.
    pub fn address(&self, var: &Var) -> Option<u64> {
        let depth = usize::from(!var.is_static());
        let object = self
            .objects
            .iter()
            .find(|object| object.var.id == var.id && object.depth == depth)?;
        Some(object.address + object.entry)
    }

    /// The address after the last object.
    pub fn end(&self) -> u64 {
        self.objects
            .last()
            .map_or(DATA_START, |object| object.address + object.bytes)
    }
}

impl Workload {
    /// Works out the arguments and extents. It makes no data yet.
    pub fn new(source: Arc<Source>) -> Result<Self> {
        Ok(Self {
            source,
            fingerprint: String::new(),
        })
    }

    /// The file that it is for.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The value of an arithmetic argument, or that of an arithmetic global when the kernel starts.
    pub fn scalar(&self, _var: &Var) -> Option<Constant> {
        None
    }

    /// Where the data of `variant` lies, following its padded declarations.
    pub fn layout(&self, _variant: &Kernel) -> Result<Layout> {
        Err(Error::input("the harness is not built yet"))
    }

    /// The initial bytes of one of `layout`'s objects, little-endian. They are made on first use.
    pub fn bytes(&self, _layout: &Layout, _object: &Object) -> Result<Arc<[u8]>> {
        Err(Error::input("the harness is not built yet"))
    }

    /// A hash of the arguments, the extents and all that decides the data.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }
}

/// Runs `variant` beside the original, which is built and run only once. A difference is an error
/// of the kind `Wrong`.
pub fn verify(_workload: &Workload, _variant: &Kernel) -> Result<()> {
    Err(Error::input("the harness is not built yet"))
}
