//! The Fortran compiler, and what its flags say about a file.

use super::syntax::form::Form;
use crate::base::toolchain::Tool;
use crate::lang::KernelSpec;
use crate::{Error, Result};
use std::path::Path;

/// The starts of the flags that change types in ways that are not followed.
const REFUSED: [&str; 8] = [
    "-fdefault-integer-8",
    "-fdefault-real-10",
    "-fdefault-real-16",
    "-finteger-",
    "-freal-4-",
    "-freal-8-",
    "-fno-automatic",
    "-fdec",
];

/// The flags that any build of the file or a variant needs. Macros may make a line longer than the
/// standard allows.
pub fn needed_flags(spec: &KernelSpec) -> Vec<String> {
    let flags = spec
        .compiler_flags()
        .into_iter()
        .map(|flag| match flag.strip_prefix("-iquote") {
            Some(folder) => format!("-I{folder}"),
            None => flag,
        });
    ["-w", "-ffree-line-length-none"]
        .map(String::from)
        .into_iter()
        .chain(flags)
        .collect()
}

/// The compiler, with all the flags that give the file its meaning.
pub fn tool(spec: &KernelSpec) -> Result<Tool> {
    Ok(Tool::new(spec.compiler()?)
        .args(needed_flags(spec))
        .args(&spec.target.flags))
}

fn given(spec: &KernelSpec) -> Result<Vec<String>> {
    Ok([
        spec.compiler()?.leading,
        spec.flags.clone(),
        spec.target.flags.clone(),
    ]
    .concat())
}

/// How the compiler reads one file.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub form: Form,
    pub is_preprocessed: bool,
    /// The kinds of `real` and `double precision`.
    pub reals: [i64; 2],
}

impl Reading {
    pub fn of(path: &Path, spec: &KernelSpec) -> Result<Self> {
        let flags = given(spec)?;
        if let Some(flag) = flags
            .iter()
            .find(|flag| REFUSED.iter().any(|start| flag.starts_with(start)))
        {
            return Err(Error::input(format!(
                "{}: Fortran built with {flag} is not supported",
                path.display()
            )));
        }
        let chosen = |on: &str, off: &str| {
            flags
                .iter()
                .rfind(|flag| *flag == on || *flag == off)
                .map(|flag| flag == on)
        };
        let has = |flag: &str| flags.iter().any(|own| own == flag);
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let columns = flags
            .iter()
            .filter_map(|flag| flag.strip_prefix("-ffixed-line-length-"))
            .next_back();
        let columns = columns.map(|count| {
            count
                .parse()
                .ok()
                .filter(|count| *count > 0)
                .unwrap_or(usize::MAX)
        });
        let usual = Form::of(path);
        Ok(Self {
            form: Form {
                is_fixed: chosen("-ffixed-form", "-ffree-form").unwrap_or(usual.is_fixed),
                columns: columns.unwrap_or(usual.columns),
                ..usual
            },
            is_preprocessed: chosen("-cpp", "-nocpp")
                .unwrap_or(extension.starts_with('F') || extension == "fpp"),
            reals: match (has("-fdefault-real-8"), has("-fdefault-double-8")) {
                (false, _) => [4, 8],
                (true, true) => [8, 8],
                (true, false) => [8, 16],
            },
        })
    }
}
