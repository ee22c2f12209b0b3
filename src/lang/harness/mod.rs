//! What a kernel runs on, the program around it, and comparing two runs.

mod capture;
mod clocks;
mod compare;
mod contents;
mod data;
mod driver;
mod execute;
mod layout;
mod memory;
mod pointee;
mod reach;
mod sizing;
#[cfg(test)]
mod tests;
mod threads;
mod timed;
mod verification;
mod verify;

pub use capture::{RECORDER_FLAGS, Snapshot, captured_functions, record, write_recorder};
pub use clocks::steady_clocks;
pub use driver::{Driver, Program, Simulator};
pub use execute::Build;
pub use layout::{DATA_START, Layout, Object};
pub use timed::{Sight, Timed};
pub use verification::{Caveat, Verification};
#[cfg(test)]
pub use verify::run;
pub use verify::{result_of_original, verify};

use crate::base::cache::Cache;
use crate::base::key::Key;
use crate::lang::Source;
use crate::loops::analysis::Profile;
use crate::loops::ir::{Constant, Kernel, Var};
use crate::loops::transform::Race;
use crate::{Error, Result};
use memory::Memory;
use std::sync::{Arc, OnceLock};

/// Each holds all the data. One verification may need the strict build, the user's, and three remedies.
const BUILDS_KEPT: usize = 5;

/// What follows the message of a crash on such data.
pub const MADE_UP: &str = "its data are made up, and pointers to functions or to the next node may be null: \
    take them from a run of your program with `--capture`, and name the file of its `main` with `--source FILE`";

/// The input of a kernel and all its variants: arguments, extents and data. It is `Send + Sync`.
pub struct Workload {
    source: Arc<dyn Source>,
    /// What runs its code, unless the host does.
    simulator: Option<Arc<dyn Simulator>>,
    memory: Memory,
    /// Each region's bytes, in the original's shape.
    contents: Vec<OnceLock<Arc<[u8]>>>,
    /// What the original leaves behind, under each build.
    expected: Cache<Build, Result<Arc<verify::Expected>>>,
    fingerprint: String,
    race: OnceLock<Option<Race>>,
}

impl Workload {
    /// Works out the arguments and extents, and checks that the kernel stays within them. It makes
    /// no data yet, unless the experiment has an `init` function.
    pub fn new(source: Arc<dyn Source>) -> Result<Self> {
        Self::run_by(source, None)
    }

    /// The same, for a source whose target's code needs a simulator.
    pub fn run_by(source: Arc<dyn Source>, simulator: Option<Arc<dyn Simulator>>) -> Result<Self> {
        let of = |memory| Self::of(memory, source.clone(), simulator.clone());
        let mut workload = of(sizing::sizes(&*source)?);
        if source.inputs().init.is_some() {
            workload = of(verify::initialised(&workload)?);
        }
        // The program itself has made that call.
        if !workload.memory.is_as_captured {
            sizing::check(&*source, &workload.memory)?;
        }
        Ok(workload)
    }

    fn of(memory: Memory, source: Arc<dyn Source>, simulator: Option<Arc<dyn Simulator>>) -> Self {
        Self {
            source,
            simulator,
            contents: vec![OnceLock::new(); memory.regions.len()],
            expected: Cache::new(BUILDS_KEPT, |_, _| 1),
            fingerprint: Key::of_all(memory.identity()).to_string(),
            memory,
            race: OnceLock::new(),
        }
    }

    /// A crash of the original, with advice if its data were made up.
    pub fn blame_data(&self, error: Error) -> Error {
        match self.source.spec().capture {
            None => Error::new(error.kind(), format!("{error}; {MADE_UP}")),
            Some(_) => error,
        }
    }

    /// The file that it is for.
    pub fn source(&self) -> &dyn Source {
        &*self.source
    }

    /// The value of an arithmetic argument, or that of an arithmetic global when the kernel starts.
    pub fn scalar(&self, var: &Var) -> Option<Constant> {
        self.memory.scalar(var)
    }

    /// The function that is passed for a parameter that points to one.
    pub fn function(&self, param: &Var) -> Option<&String> {
        let chosen = &self.source.inputs().functions;
        self.memory
            .functions
            .get(&param.id)
            .or(chosen.get(&param.id))
    }

    /// How often the original's loops run on this input, if that can be told.
    pub fn profile(&self) -> Option<Profile> {
        Profile::of(self.source.kernel(), &self.memory)
    }

    /// Whether it is certain that no loop runs on this input. A [`Self::profile`] passes over some calls,
    /// so what the program itself was seen to do comes first.
    pub fn is_idle(&self, profile: Option<&Profile>) -> bool {
        let spec = self.source.spec();
        let is_unchanged = spec.args.is_empty() && spec.data.is_empty();
        match self.memory.loops_ran.filter(|_| is_unchanged) {
            Some(ran) => !ran,
            None => profile.is_some_and(|own| own.is_exact && own.is_idle()),
        }
    }

    /// Where the data of `variant` lies, following its padded declarations.
    pub fn layout(&self, variant: &Kernel) -> Result<Layout> {
        Layout::new(&self.memory, variant, &self.source.spec().target)
    }

    /// The initial bytes of one of `layout`'s objects, little-endian. They are made on first use.
    pub fn bytes(&self, layout: &Layout, object: &Object) -> Result<Arc<[u8]>> {
        let plain =
            self.contents[object.region].get_or_init(|| self.memory.contents(object.region).into());
        let width = self.source.kernel().model.ptrdiff.bytes() as usize;
        Ok(layout.placed(&self.memory, object, plain, width))
    }

    /// A hash of the arguments, the extents and all that decides the data.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }
}
