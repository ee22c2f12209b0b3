//! From the user's C file to the IR, and back.

mod branches;
mod capture;
pub(super) mod driver;
mod extras;
mod file;
mod functions;
pub mod lex;
mod lower;
mod macros;
mod map;
mod names;
mod outline;
mod parse;
mod pins;
mod preprocess;
mod probe;
mod reliance;
pub(super) mod splice;
mod standard;
pub mod state_words;
mod surroundings;
#[cfg(test)]
mod tests;

pub use functions::{FileFunction, functions};

use super::harness::{Driver, Program, Sight, Snapshot, Timed};
use super::link::{Extras, Linked};
use super::{Inputs, KernelSpec, Source};
use crate::base::key::Key;
use crate::loops::ir::Kernel;
use crate::{Error, Result};
use std::sync::{Arc, OnceLock};

/// lang-c and its trees recurse once for each operator of a long expression.
const STACK_BYTES: usize = 512 << 20;

/// A C file, read and analysed.
pub struct CSource {
    spec: KernelSpec,
    file: file::File,
    analysis: lower::Analysis,
    outline: outline::Outline,
    expansion: String,
    fingerprint: String,
    /// What follows the file in a program.
    ending: String,
    extras: Extras,
    whole_program: OnceLock<Result<Arc<Linked>>>,
}

impl CSource {
    /// Preprocesses and parses the file, and lowers its kernel.
    pub fn load(spec: &KernelSpec) -> Result<Self> {
        Self::from_bytes(spec, preprocess::read(spec)?)
    }

    /// Like [`Self::load`], with `bytes` in place of the file's contents.
    pub fn from_bytes(spec: &KernelSpec, bytes: Vec<u8>) -> Result<Self> {
        let mut source = Self::linked_with(spec, bytes, Extras::default())?;
        // What a captured function reaches may hold pointers to more.
        loop {
            let wanted = extras::wanted(&source, &source.extras);
            if wanted == source.extras {
                return Ok(source);
            }
            source = Self::linked_with(spec, source.file.bytes, wanted)?;
        }
    }

    fn linked_with(spec: &KernelSpec, bytes: Vec<u8>, extras: Extras) -> Result<Self> {
        let work = || {
            let (mut file, analysis) = analysed(spec, bytes, &extras)?;
            let linked = &file.others.linked;
            let (ending, linked_key) = (names::external_definitions(&file, linked), linked.key);
            let reached: Vec<_> = linked
                .own
                .iter()
                .chain(&analysis.inputs.passable)
                .cloned()
                .collect();
            let outline = outline::Outline::of(&file, &analysis.kernel.name, &reached);
            file.parsed.items.clear();
            let words = file.expanded.words(0..file.expanded.tokens.len());
            let expansion = (linked_key.into_iter().fold(Key::of_all(words), Key::and)).to_string();
            let fingerprint = fingerprint(&expansion, &analysis.kernel);
            Ok(Self {
                spec: KernelSpec {
                    target: spec.target.with_model(file.model),
                    ..spec.clone()
                },
                file,
                analysis,
                outline,
                expansion,
                fingerprint,
                ending,
                extras,
                whole_program: OnceLock::new(),
            })
        };
        on_large_stack(spec, work)
    }
}

fn analysed(
    spec: &KernelSpec,
    bytes: Vec<u8>,
    extras: &Extras,
) -> Result<(file::File, lower::Analysis)> {
    let mut file = file::File::new(spec, bytes)?;
    file.check_defines(spec)?;
    file.others = Arc::new(file::Others::new(spec, link(&file, spec, extras)?));
    let analysis = lower::analyse(&file, spec)?;
    Ok((file, analysis))
}

fn on_large_stack<T: Send>(
    spec: &KernelSpec,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        let thread = thread.map_err(|cause| Error::file("parse", &spec.source, cause))?;
        thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Source for CSource {
    fn spec(&self) -> &KernelSpec {
        &self.spec
    }

    fn kernel(&self) -> &Kernel {
        &self.analysis.kernel
    }

    fn inputs(&self) -> &Inputs {
        &self.analysis.inputs
    }

    fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    fn expansion(&self) -> &str {
        &self.expansion
    }

    fn render(&self, variant: &Kernel) -> Result<Vec<u8>> {
        splice::render(&self.file, &self.analysis, variant)
    }

    fn render_embedded(&self, variant: &Kernel) -> Result<Vec<u8>> {
        let text = preprocess::named(&self.spec, &self.render(variant)?);
        Ok([&text, self.ending.as_bytes()].concat())
    }

    fn bare_program(&self, variant: &Kernel, driver: &Driver, is_init: bool) -> Result<Vec<u8>> {
        let call = driver::bare_call(driver, is_init);
        Ok([self.reached_part(variant)?, call.into_bytes()].concat())
    }

    fn program(&self, variant: &Kernel, driver: &Driver) -> Result<Program> {
        let text = self.reached_part(variant)?;
        Ok(driver::program(driver, &text, self.has_openmp()))
    }

    fn whole_program(&self) -> Result<Arc<Linked>> {
        let link = || {
            let file = file::File::new(&self.spec, self.file.bytes.clone())?;
            names::Names::of(&file)
                .link(&self.spec, &["main"], &Extras::default())
                .map(Arc::new)
        };
        (self
            .whole_program
            .get_or_init(|| on_large_stack(&self.spec, link)))
        .clone()
    }

    fn snapshot(&self) -> Result<Arc<Snapshot>> {
        capture::snapshot(&self.spec, &self.file.bytes, self.kernel())
    }

    fn probe(&self, driver: &Driver) -> Option<Program> {
        let code = driver::timed::probe(self.kernel(), |name| self.outline.declares(name));
        let is_asked = self.outline.calls_kernel && !code.is_empty();
        is_asked.then(|| self.starting_with(self.kernel(), driver, &code).ok())?
    }

    fn timed_program(&self, variant: &Kernel, driver: &Driver, sight: &Sight) -> Result<Timed> {
        let text = self.reached_part(variant)?;
        Ok(driver::timed::program(
            driver,
            &text,
            self.has_openmp(),
            sight,
        ))
    }

    fn own_program(&self, variant: &Kernel, driver: &Driver) -> Result<Program> {
        if !self.outline.has_main
            && (self.spec.capture.is_none() || self.whole_program()?.definer("main").is_none())
        {
            return Err(Error::input(format!("{} has no `main`", self.file.name)));
        }
        self.starting_with(variant, driver, driver::timed::STOPWATCH)
    }
}

impl CSource {
    /// Whether the file was read with `_OPENMP` defined.
    fn has_openmp(&self) -> bool {
        let mut definitions = self.file.expanded.macros.definitions("_OPENMP");
        definitions.next().is_some()
    }

    /// The file with `variant` in it, such that no code is made for the functions that are never reached.
    fn reached_part(&self, variant: &Kernel) -> Result<Vec<u8>> {
        Ok((self.outline).without_spare(&self.file, &self.render_embedded(variant)?))
    }

    /// The whole file as the user builds it, with `code` first in `variant`.
    fn starting_with(&self, variant: &Kernel, driver: &Driver, code: &str) -> Result<Program> {
        let text = self.render_embedded(variant)?;
        let flags = driver::flags(driver, &text, self.has_openmp());
        let text = self.outline.starting_with(&self.file, &text, code);
        let lacking = || Error::input("a macro makes the kernel's opening brace");
        Ok(Program {
            text: text.ok_or_else(lacking)?,
            flags,
            files: Vec::new(),
        })
    }
}

/// What the kernel and the `init` function need of other files.
fn link(file: &file::File, spec: &KernelSpec, extras: &Extras) -> Result<Linked> {
    let kernel = file
        .kernel(spec)?
        .function_name(&file.expanded, &file.parsed.hidden);
    let roots: Vec<&str> = kernel.into_iter().chain(spec.init.as_deref()).collect();
    names::Names::of(file).link(spec, &roots, extras)
}

fn fingerprint(expansion: &str, kernel: &Kernel) -> String {
    let word = format!(
        "{} {} {} {:?}",
        kernel.name, kernel.no_alias, kernel.reassociate, kernel.model
    );
    Key::of(expansion).and(word).to_string()
}
