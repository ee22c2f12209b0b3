//! The `[kernel]` table of an experiment.

use crate::base::files;
use crate::base::toolchain::{self, Invocation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

/// The C function to study, and the input that it runs on.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KernelSpec {
    /// The C or Fortran file.
    pub source: PathBuf,
    /// Further C files, objects and libraries that hold what the kernel calls, or folders of C files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<PathBuf>,
    /// The function's name. Optional where only one function is a candidate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Macros, as with `-D`. `true` defines one as 1, and `false` leaves it undefined.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub defines: BTreeMap<String, Literal>,
    /// Folders to search for headers, as with `-I`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<PathBuf>,
    /// Values of scalar arguments and global scalars: numbers or C constant expressions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub args: BTreeMap<String, Literal>,
    /// Pointer arguments do not overlap, though they are not declared `restrict`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_alias: bool,
    /// Floating-point reductions may be reordered. Results then agree within `tolerance`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reassociate: bool,
    /// The relative difference allowed under `reassociate`. The default is 1e-9 for `double` and
    /// 1e-4 for `float`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// The number of elements behind a pointer: a number, or a C expression of the arguments.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub extents: BTreeMap<String, Literal>,
    /// The seed of the random data. The default is 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The least and the greatest random value, for every array that `data` does not name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// The contents of single arrays.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub data: BTreeMap<String, DataSpec>,
    /// A function of the file that fills the arrays. Its parameters are matched to the kernel's by
    /// name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub init: Option<String>,
    /// Takes the arguments and the data from a run of the user's own program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capture: Option<CaptureSpec>,
    /// The folder that relative paths start from.
    #[serde(skip)]
    pub base: PathBuf,
    /// More flags that the file is compiled with.
    #[serde(skip)]
    pub flags: Vec<String>,
    /// The flags that name libraries to link it with.
    #[serde(skip)]
    pub libraries: Vec<String>,
    /// A compilation database, whose other files may hold what the kernel calls.
    #[serde(skip)]
    pub database: Option<PathBuf>,
    /// What it is compiled for.
    #[serde(skip)]
    pub target: super::Target,
}

/// How the user's program is run, and which of its calls of the kernel gives the data.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, such as {} or { args = [100] }"
)]
pub struct CaptureSpec {
    /// The program's arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<Literal>,
    /// Which call, counted from 1. The default is the first in which a loop runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<NonZeroU64>,
    /// A file for its standard input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<PathBuf>,
    /// The folder that it runs in. The default is the experiment's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
}

/// The contents of one array. Give one of `range`, `values` and `file`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DataSpec {
    /// The least and the greatest random value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// Puts the random values in rising order, as the row starts of a sparse matrix are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sorted: bool,
    /// Every value, in memory order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub values: Option<Vec<f64>>,
    /// A text file of numbers, or the array's bytes if the name ends in `.bin`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
}

/// A number, a switch, or C text. It displays as C.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "a number, or C in quotes")]
pub enum Literal {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{}", u8::from(*value)),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// Whether the file's name says that it is Fortran.
pub fn is_fortran(path: &Path) -> bool {
    files::has_extension(
        path,
        &["f", "for", "ftn", "fpp", "f90", "f95", "f03", "f08"],
    )
}

impl KernelSpec {
    /// The name for a variant's file: `best.c`, or `best.F90` with a Fortran source's own extension.
    pub(crate) fn named(&self, stem: &str) -> String {
        let own = self.source.extension().filter(|_| is_fortran(&self.source));
        format!("{stem}.{}", own.unwrap_or("c".as_ref()).display())
    }

    /// The compiler for its language on this host: `$CC` or `cc`, or `$FC` or `gfortran`.
    pub(crate) fn host_compiler(&self) -> crate::Result<Invocation> {
        match is_fortran(&self.source) {
            true => toolchain::compiler_named_by("FC", "gfortran", "gfortran"),
            false => toolchain::host_compiler(),
        }
    }

    /// That of its target, or else the host's.
    pub(crate) fn compiler(&self) -> crate::Result<Invocation> {
        (self.target.compiler.as_ref()).map_or_else(|| self.host_compiler(), |path| Ok(path.into()))
    }

    /// The file `source`, with every other key at its default.
    pub fn of(source: impl Into<PathBuf>) -> Self {
        Self {
            source: source.into(),
            ..Self::default()
        }
    }

    /// One of its paths, as seen from the working directory.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.base.join(path)
    }

    /// The `defines` that are not switched off.
    pub fn defined(&self) -> impl Iterator<Item = (&String, &Literal)> {
        let all = self.defines.iter();
        all.filter(|(_, value)| **value != Literal::Bool(false))
    }

    /// The `-D` and `-I` flags that any compiler needs for the file or a variant of it. The paths are
    /// absolute, and the source's own folder is among them.
    pub fn compiler_flags(&self) -> Vec<String> {
        let absolute = |path: &Path| {
            let path = self.resolve(path);
            std::path::absolute(&path).unwrap_or(path)
        };
        let source = absolute(&self.source);
        let defines = self
            .defined()
            .map(|(name, value)| format!("-D{name}={value}"));
        let own = source
            .parent()
            .map(|folder| format!("-iquote{}", folder.display()));
        let folders = self
            .include
            .iter()
            .map(|folder| format!("-I{}", absolute(folder).display()));
        defines
            .chain(own)
            .chain(folders)
            .chain(self.flags.iter().cloned())
            .collect()
    }
}
