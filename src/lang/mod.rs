//! Source languages: from the user's file to the IR and back, and the harness around a kernel.

pub mod c;
mod comment;
mod compile_commands;
pub mod flags;
pub mod foreign;
pub mod fortran;
pub mod harness;
pub mod link;
mod spec;
mod target;

pub use compile_commands::CompileCommand;
pub use spec::{CaptureSpec, DataSpec, KernelSpec, Literal, is_fortran};
pub use target::Target;

use crate::Result;
use crate::loops::ir::{Constant, Expr, Function, Kernel, Type, Var, VarId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Reads the kernel's file, in the language that its name says.
pub fn load(spec: &KernelSpec) -> Result<Arc<dyn Source>> {
    Ok(match is_fortran(&spec.source) {
        true => Arc::new(fortran::FortranSource::load(spec)?),
        false => Arc::new(c::CSource::load(spec)?),
    })
}

/// Like [`load`], with `bytes` in place of the file's contents.
pub fn from_bytes(spec: &KernelSpec, bytes: Vec<u8>) -> Result<Arc<dyn Source>> {
    Ok(match is_fortran(&spec.source) {
        true => Arc::new(fortran::FortranSource::from_bytes(spec, bytes)?),
        false => Arc::new(c::CSource::from_bytes(spec, bytes)?),
    })
}

/// A kernel in some language, read and analysed.
pub trait Source: Send + Sync {
    /// What it was loaded from, and for which target.
    fn spec(&self) -> &KernelSpec;

    /// The kernel as written.
    fn kernel(&self) -> &Kernel;

    /// What the file and the experiment say about the kernel's arguments.
    fn inputs(&self) -> &Inputs;

    /// A hash of all that decides the kernel's meaning, the user's word on it too.
    fn fingerprint(&self) -> &str;

    /// A hash of the preprocessed text alone, which must be the same in every release.
    fn expansion(&self) -> &str {
        self.fingerprint()
    }

    /// The whole file, with what `variant` changed spliced in. It is bytes because the user's
    /// comments may be in any encoding. Compile it with [`KernelSpec::compiler_flags`].
    fn render(&self, variant: &Kernel) -> Result<Vec<u8>>;

    /// The text of a `variant`, with these lines as a comment where it starts to differ from the `original`'s.
    fn with_comment(&self, original: &[u8], variant: &[u8], lines: &[String]) -> Vec<u8> {
        comment::in_c(original, variant, lines)
    }

    /// [`Source::render`], in a form that can stand between other text of its language.
    fn render_embedded(&self, variant: &Kernel) -> Result<Vec<u8>>;

    /// `variant` for a microcontroller, with a function `itercomp_call` that calls it, or else the
    /// `init` function, on the data at the addresses that `driver` gives.
    fn bare_program(
        &self,
        variant: &Kernel,
        driver: &harness::Driver,
        is_init: bool,
    ) -> Result<Vec<u8>>;

    /// What the user's own program needs of other files.
    fn whole_program(&self) -> Result<Arc<link::Linked>> {
        Ok(self.inputs().linked.clone())
    }

    /// Runs the user's own program up to the call that the experiment's `capture` names.
    fn snapshot(&self) -> Result<Arc<harness::Snapshot>> {
        Err(crate::Error::input(
            "only a C program's data can be captured; leave `--capture` out, and give sizes with `--arg`",
        ))
    }

    /// For a language that is not C: `variant` in files of its own, and as the text a function `itercomp_call`
    /// that calls it on the data at the addresses that `driver` gives.
    fn apart_from_c(
        &self,
        _variant: &Kernel,
        _driver: &harness::Driver,
    ) -> Result<Option<harness::Program>> {
        Ok(None)
    }

    /// The program that runs `variant` on the host, on the data that `driver` lays out.
    fn program(&self, variant: &Kernel, driver: &harness::Driver) -> Result<harness::Program>;

    /// The original file, made so that its assembly gives a [`harness::Sight`]. None if it has no call to tell of.
    fn probe(&self, _driver: &harness::Driver) -> Option<harness::Program> {
        None
    }

    /// [`Source::program`] for timing: its compiler knows of the input what `sight` says.
    fn timed_program(
        &self,
        variant: &Kernel,
        driver: &harness::Driver,
        _sight: &harness::Sight,
    ) -> Result<harness::Timed> {
        Ok(harness::Timed {
            program: self.program(variant, driver)?,
            support: String::new(),
        })
    }

    /// The user's own program with `variant` in it, which calls `itercomp_enter()` at its start and
    /// `itercomp_leave(any pointer)` at its end. The error says why there is none.
    fn own_program(
        &self,
        _variant: &Kernel,
        _driver: &harness::Driver,
    ) -> Result<harness::Program> {
        Err(crate::Error::input("only programs in C are tried"))
    }
}

/// The raw material of a workload.
#[derive(Debug, Default)]
pub struct Inputs {
    /// The function that is passed for each parameter that points to one.
    pub functions: BTreeMap<VarId, String>,
    /// If it has such a parameter, the file's functions whose address is taken.
    pub passable: Vec<String>,
    /// The experiment's `args`, as expressions that may name the kernel's parameters.
    pub args: BTreeMap<String, Expr>,
    /// Its `extents`, likewise.
    pub extents: BTreeMap<String, Expr>,
    /// The values that parameters and globals have where the file calls the kernel.
    pub passed: FxHashMap<VarId, Constant>,
    /// The sizes of the arrays and allocations that the file passes there.
    pub passed_bytes: FxHashMap<VarId, u64>,
    /// The experiment's `init` function, and its arguments.
    pub init: Option<(Function, Vec<InitArgument>)>,
    /// Functions of other files that the kernel calls only outside its region, such as a timer's.
    pub idle_calls: Vec<String>,
    /// The globals that the file declares but does not define.
    pub undefined: FxHashSet<VarId>,
    /// What those of `idle_calls` return that give neither an integer nor nothing.
    pub idle_results: BTreeMap<String, Type>,
    /// The first bytes of the globals that another file defines with an initialiser.
    pub initial: FxHashMap<VarId, Arc<[u8]>>,
    /// The file's other variables that it may reach, through code that the IR does not show.
    pub mentioned: Vec<Var>,
    /// The other files and the libraries that it needs.
    pub linked: Arc<link::Linked>,
    /// If a call is captured, the variables of other files that get their values from it.
    pub foreign: BTreeMap<VarId, Foreign>,
}

/// A variable that the kernel's file does not declare.
#[derive(Clone, Debug)]
pub enum Foreign {
    Global(String),
    Static(link::Shown),
}

impl Foreign {
    /// Its global name.
    pub fn symbol(&self) -> String {
        match self {
            Self::Global(name) => name.clone(),
            Self::Static(shown) => shown.symbol(),
        }
    }
}

/// What one parameter of the `init` function is given.
#[derive(Clone, Debug)]
pub enum InitArgument {
    /// The value of one of the kernel's parameters, or of a global.
    Same(Var),
    /// Its address, so that `init` can set it.
    Address(Var),
    Value(Expr),
}
