//! What an evaluator is given.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::hardware::Device;
use crate::lang::harness::Workload;
use crate::lang::link::Linked;
use crate::lang::{CompileCommand, KernelSpec, flags};
use crate::loops::ir::Kernel;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// Comes before the user's flags, so that any `-O` of theirs replaces it.
pub const DEFAULT_OPTIMISATION: &str = "-O2";

/// The compiler that builds variants, for the evaluators that use one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compiler {
    /// The compiler's name or path. Each evaluator has its own default.
    pub program: Option<PathBuf>,
    /// Its flags, one argument each.
    #[serde(default)]
    pub flags: Vec<String>,
    /// A `compile_commands.json`, or its folder. The source's entry gives the default `program`, and
    /// flags that come before `flags`.
    #[serde(default, skip_serializing)]
    pub compile_commands: Option<PathBuf>,
    /// The sources, objects and libraries that stood among the flags.
    #[serde(skip)]
    pub inputs: Vec<String>,
}

impl Compiler {
    /// With what the compilation database says of the kernel's file. Its `defines` replace the database's.
    pub fn completed(mut self, spec: &KernelSpec) -> Result<Self> {
        (self.inputs, self.flags) = flags::split_inputs(&flags::anchored(&self.flags, &spec.base));
        let Some(database) = &self.compile_commands else {
            return Ok(self);
        };
        let found = CompileCommand::find(&spec.resolve(database), &spec.resolve(&spec.source))?;
        self.flags.splice(..0, found.flags_for(spec));
        self.program.get_or_insert(found.compiler);
        Ok(self)
    }

    /// The flags that a variant's C `needs`, with the user's last, so that they override the others.
    pub fn flags_after(&self, needs: Vec<String>) -> Vec<String> {
        // Any `-O` of theirs replaces this one.
        [&[DEFAULT_OPTIMISATION.to_owned()], &needs[..], &self.flags].concat()
    }
}

/// All about a point but its transformations: the kernel with its input, the machine and the compiler.
pub struct Setup {
    pub(crate) workload: Arc<Workload>,
    pub(crate) machine: Device,
    pub(crate) compiler: Compiler,
    /// For every outside program that builds or runs a variant.
    pub(crate) environment: BTreeMap<String, String>,
}

impl Setup {
    /// The name of the kernel's function.
    pub fn function(&self) -> &str {
        &self.workload.source().kernel().name
    }

    /// The `-D` and `-I` flags that any compiler needs for a variant's C.
    pub fn preprocessor_flags(&self) -> Vec<String> {
        self.workload.source().spec().compiler_flags()
    }

    /// The other files and the libraries that the kernel needs.
    pub(crate) fn linked(&self) -> &Linked {
        &self.workload.source().inputs().linked
    }

    /// The experiment's `[compiler] flags`.
    pub fn compiler_flags(&self) -> &[String] {
        &self.compiler.flags
    }

    /// The experiment's `[environment]`.
    pub fn environment(&self) -> &BTreeMap<String, String> {
        &self.environment
    }
}

/// The kernel as transformed at one point.
pub struct Variant {
    pub(crate) setup: Arc<Setup>,
    pub(crate) kernel: Kernel,
    /// Where `--keep` wants this variant's files.
    pub(crate) keep_in: Option<PathBuf>,
    pub(crate) is_original: bool,
}

impl Variant {
    /// The error of its run, with advice if the original has crashed or does not end. Running out of room is no crash.
    pub(super) fn crashed(&self, error: Error) -> Error {
        let is_crash = matches!(error.kind(), ErrorKind::Failed | ErrorKind::Timeout)
            && !error.to_string().contains(" fit ");
        match self.is_original && is_crash {
            true => self.setup.workload.blame_data(error),
            false => error,
        }
    }

    /// A kernel that is evaluated outside any experiment.
    pub(crate) fn alone(workload: Workload, kernel: Kernel, machine: Device) -> Self {
        let is_original = kernel == *workload.source().kernel();
        let setup = Arc::new(Setup {
            workload: Arc::new(workload),
            machine,
            compiler: Default::default(),
            environment: Default::default(),
        });
        Self {
            setup,
            kernel,
            keep_in: None,
            is_original,
        }
    }

    /// The user's whole file with this variant in it. It is bytes because comments may be in any encoding.
    pub fn source(&self) -> Result<Vec<u8>> {
        self.setup.workload.source().render(&self.kernel)
    }

    /// What it shares with the other transformations of the same kernel.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Saves a file, such as assembly or a raw report, if the user asked to keep them.
    pub fn keep(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let Some(folder) = &self.keep_in else {
            return Ok(());
        };
        files::create_folder(folder)?;
        files::write(&folder.join(name), content)
    }
}
