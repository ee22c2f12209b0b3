//! From the user's Fortran file to the IR, and back.

mod anchors;
mod compiler;
mod driver;
mod file;
mod intrinsics;
mod layout;
mod listing;
mod lower;
mod pins;
mod print;
mod procedures;
mod splice;
mod syntax;
#[cfg(test)]
mod tests;
mod types;

pub use listing::Listing;
pub use procedures::{Procedure, Site, procedures};

use super::harness::{Driver, Program, Workload};
use super::{DataSpec, Inputs, KernelSpec, Source, c};
use crate::base::files;
use crate::base::key::Key;
use crate::loops::ir::{Kernel, Storage, Var};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A Fortran file, read and analysed.
pub struct FortranSource {
    spec: KernelSpec,
    file: file::File,
    analysis: lower::Analysis,
    expansions: pins::Expansions,
    expansion: String,
    fingerprint: String,
}

impl FortranSource {
    /// Preprocesses and parses the file, and lowers its kernel.
    pub fn load(spec: &KernelSpec) -> Result<Self> {
        Self::from_bytes(spec, files::read(&spec.resolve(&spec.source))?)
    }

    /// Like [`Self::load`], with `bytes` in place of the file's contents.
    pub fn from_bytes(spec: &KernelSpec, bytes: Vec<u8>) -> Result<Self> {
        Self::of(spec, file::File::new(spec, bytes)?)
    }

    fn of(spec: &KernelSpec, file: file::File) -> Result<Self> {
        if spec.target.isa.is_some() {
            return Err(no_microcontrollers(spec));
        }
        let mut spec = KernelSpec {
            args: in_lower_case(&spec.args),
            extents: in_lower_case(&spec.extents),
            data: in_lower_case(&spec.data),
            ..spec.clone()
        };
        let analysis = lower::analyse(&file, &spec)?;
        let (kernel, program) = (&analysis.kernel, &file.program);
        for var in kernel
            .params
            .iter()
            .chain(&kernel.globals)
            .filter(|var| var.storage != Storage::LocalStatic)
        {
            if var
                .ty
                .element()
                .is_some_and(|own| types::is_logical(own.dimensions().1))
            {
                let either = DataSpec {
                    range: Some([0.0, 1.0]),
                    ..DataSpec::default()
                };
                spec.data.entry(var.name.to_string()).or_insert(either);
            }
        }
        let texts = program
            .statements
            .iter()
            .map(|own| format!("{:?} {}", own.label, own.text));
        let linked = linked(&spec).into_iter().map(|path| files::read(&path));
        let expansion = linked
            .collect::<Result<Vec<_>>>()?
            .iter()
            .fold(Key::of_all(texts), Key::and)
            .to_string();
        let word = format!(
            "{} {} {:?}",
            kernel.name, kernel.reassociate, file.reading.reals
        );
        Ok(Self {
            expansions: pins::expansions(&file, &spec, &analysis)?,
            fingerprint: Key::of(&expansion)
                .and(word)
                .and([u8::from(kernel.no_alias)])
                .to_string(),
            expansion,
            spec,
            file,
            analysis,
        })
    }

    fn edits(&self, variant: &Kernel) -> Result<Vec<layout::Edit>> {
        splice::edits(&self.file, &self.analysis, &self.expansions, variant)
    }

    fn wrapper<'a>(&'a self, driver: &'a Driver) -> driver::Wrapper<'a> {
        driver::Wrapper {
            file: &self.file,
            analysis: &self.analysis,
            driver,
        }
    }

    /// The variant and the files that it needs, beside the C in `text`.
    fn beside(&self, text: String, variant: &Kernel, driver: &Driver) -> Result<Program> {
        let source = self.wrapper(driver).source(self.edits(variant)?)?;
        let name = self.spec.named(Program::STEM);
        let others = self
            .file
            .others
            .iter()
            .cloned()
            .chain([name.clone().into()])
            .chain(linked(&self.spec));
        let inputs = others.map(|path| path.display().to_string());
        // Another file may have a main program.
        let linking = ["-Wl,--allow-multiple-definition".to_owned()];
        Ok(Program {
            text: text.into_bytes(),
            flags: inputs
                .chain(compiler::needed_flags(&self.spec))
                .chain(linking)
                .collect(),
            files: vec![files::File::new(name, source)],
        })
    }
}

/// The arguments that neither the experiment nor a call in the file gave, and all options: `n=300`, `trans=N`.
pub fn chosen_arguments(workload: &Workload) -> Vec<String> {
    let (source, inputs) = (workload.source(), workload.source().inputs());
    let chosen = |param: &Var| {
        let (name, value) = (&param.name, workload.scalar(param)?);
        Some(match value.as_int() {
            _ if inputs.args.contains_key(&**name) => return None,
            Some(letter) if param.ty == types::CHARACTER => {
                format!("{name}={}", char::from(letter as u8))
            }
            _ if types::is_logical(&param.ty) => format!("{name}={}", value.is_true()),
            _ if inputs.passed.contains_key(&param.id) => return None,
            Some(whole) => format!("{name}={whole}"),
            None => format!("{name}={}", value.as_f64()),
        })
    };
    source.kernel().params.iter().filter_map(chosen).collect()
}

/// Those of `sources` that are only handed to the compiler: C, objects and libraries.
fn linked(spec: &KernelSpec) -> Vec<PathBuf> {
    let paths = spec
        .sources
        .iter()
        .filter(|path| !super::is_fortran(path))
        .map(|path| spec.resolve(path));
    paths
        .filter(|path| !path.is_dir())
        .map(|path| std::path::absolute(&path).unwrap_or(path))
        .collect()
}

fn in_lower_case<T: Clone>(table: &BTreeMap<String, T>) -> BTreeMap<String, T> {
    table
        .iter()
        .map(|(name, value)| (name.to_lowercase(), value.clone()))
        .collect()
}

fn no_microcontrollers(spec: &KernelSpec) -> Error {
    Error::input(format!(
        "{} is Fortran, which is not built for microcontrollers; choose another machine",
        spec.source.display()
    ))
}

impl Source for FortranSource {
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
        Ok(layout::apply(&self.file, self.edits(variant)?))
    }

    /// A comment may stand before any line, unless the preprocessor joins that to the one before.
    fn with_comment(&self, original: &[u8], variant: &[u8], lines: &[String]) -> Vec<u8> {
        let lines: Vec<String> = lines
            .iter()
            .map(|line| format!("! {}", line.replace("/*", "/ *")))
            .collect();
        let is_clear = |before: &[u8]| {
            let next = &variant[before.len()..];
            // In the sixth column, a `!` continues a statement.
            let is_mark =
                self.file.reading.form.is_fixed && next.len() - next.trim_ascii_start().len() == 5;
            !is_mark && !before.trim_ascii_end().ends_with(b"\\")
        };
        super::comment::insert(original, variant, &lines, is_clear)
    }

    fn render_embedded(&self, _: &Kernel) -> Result<Vec<u8>> {
        Err(Error::input(format!(
            "{} is Fortran, which cannot stand within C",
            self.spec.source.display()
        )))
    }

    fn bare_program(&self, _: &Kernel, _: &Driver, _: bool) -> Result<Vec<u8>> {
        Err(no_microcontrollers(&self.spec))
    }

    fn apart_from_c(&self, variant: &Kernel, driver: &Driver) -> Result<Option<Program>> {
        self.beside(self.wrapper(driver).bare_call()?, variant, driver)
            .map(Some)
    }

    fn program(&self, variant: &Kernel, driver: &Driver) -> Result<Program> {
        let text = c::driver::harness(driver) + &self.wrapper(driver).calls();
        let mut program = self.beside(text, variant, driver)?;
        let source = program.files[0].bytes.to_ascii_lowercase();
        let has_openmp = source.windows(4).any(|word| word == b"$omp");
        // Procedures that the kernel does not reach are dropped, so what they call need not exist.
        let more = [
            "-ffunction-sections",
            "-fdata-sections",
            "-Wl,--gc-sections",
        ]
        .into_iter();
        program.flags.extend(
            more.chain(has_openmp.then_some("-fopenmp"))
                .map(String::from),
        );
        program.flags.extend(self.spec.libraries.iter().cloned());
        Ok(program)
    }
}
