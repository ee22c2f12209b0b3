//! Compiling and linking an adaptive program.

use super::Sources;
use super::text::RUNTIME_FILE;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::toolchain::Tool;
use crate::lang::{KernelSpec, flags, is_fortran};
use object::{Object, ObjectSymbol};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

impl Sources {
    /// Compiles and links the program.
    pub fn compile(&self, program: &Path) -> Result<()> {
        let folder = files::scratch()?;
        self.files
            .iter()
            .try_for_each(|(name, content)| files::write(&folder.path().join(name), content))?;
        let units: Vec<_> = self
            .files
            .iter()
            .map(|(name, _)| name)
            .enumerate()
            .filter(|(_, name)| name.ends_with(".c") || is_fortran(name.as_ref()))
            .collect();
        let compile = |&(position, name): &(usize, &String)| {
            let (source, object) = (
                folder.path().join(name),
                folder.path().join(format!("{name}.o")),
            );
            let tool = match self
                .homes
                .get(position)
                .filter(|_| is_fortran(name.as_ref()))
            {
                Some(home) => (Tool::new(KernelSpec::of(name).host_compiler()?)
                    .arg("-J")
                    .arg(folder.path()))
                .arg("-I")
                .arg(home)
                .arg("-ffree-line-length-none")
                .args(without_inputs(&self.flags)),
                None => Tool::new(&self.compiler).args(self.flags_for(position, name)),
            };
            tool.arg("-c")
                .arg(source)
                .arg("-o")
                .arg(&object)
                .run_ok()
                .map(|_| object)
        };
        // A Fortran file may need the modules of those before it.
        let fortran = units.iter().find(|(_, name)| is_fortran(name.as_ref()));
        let linker = fortran.map_or(Ok(self.compiler.clone()), |(_, name)| {
            KernelSpec::of(name).host_compiler()
        })?;
        let linked = units
            .par_iter()
            .with_min_len(fortran.map_or(1, |_| units.len()))
            .map(compile)
            .collect::<Result<Vec<_>>>()
            .and_then(|objects| {
                check_names(&objects[..self.homes.len()], &objects[objects.len() - 1])?;
                Tool::new(&linker)
                    .args(objects)
                    .args(&self.flags)
                    .args(["-pthread", "-ldl", "-lm", "-o"])
                    .arg(program)
                    .run_ok()
            });
        linked.map(drop).map_err(|error| {
            if error.kind() == crate::ErrorKind::Failed {
                Error::input(error.to_string())
            } else {
                error
            }
        })
    }

    /// Our own files get none of the user's macros, and no older standard.
    fn flags_for(&self, position: usize, name: &str) -> Vec<String> {
        if let Some(home) = self.homes.get(position) {
            return [
                vec![format!("-iquote{}", home.display())],
                without_inputs(&self.flags),
            ]
            .concat();
        }
        let is_shared = |flag: &&String| {
            ["-f", "-m", "-g"]
                .iter()
                .any(|start| flag.starts_with(start))
                || ["-Wall", "-Wextra", "-Werror"].contains(&flag.as_str())
        };
        // A sanitizer would take the checkpoint's look at memory for a fault, and -flto would hide the names.
        let level: &[&str] = if name == RUNTIME_FILE {
            &["-O1", "-fno-sanitize=all", "-fno-lto"]
        } else {
            &["-O2"]
        };
        self.flags
            .iter()
            .filter(is_shared)
            .filter(|flag| !flags::is_of_fortran(flag))
            .cloned()
            .chain(
                level
                    .iter()
                    .chain(&["-pthread"])
                    .map(|&flag| flag.to_owned()),
            )
            .collect()
    }
}

/// The flags without objects and libraries, which mean nothing to a compiler that does not link.
pub fn without_inputs(flags: &[String]) -> Vec<String> {
    let is_for_linker = |flag: &&String| {
        ["-l", "-L", "-Wl,"]
            .iter()
            .any(|start| flag.starts_with(start))
            || (!flag.starts_with('-') && [".o", ".a", ".so"].iter().any(|end| flag.ends_with(end)))
    };
    flags
        .iter()
        .filter(|flag| !is_for_linker(flag))
        .cloned()
        .collect()
}

/// Refuses a program whose own global, say `connect`, would stand in for the C library's in the runtime.
fn check_names(objects: &[PathBuf], runtime: &Path) -> Result<()> {
    let globals = |path: &Path, is_defined: bool| -> Vec<String> {
        let bytes = std::fs::read(path).unwrap_or_default();
        let Ok(file) = object::File::parse(&*bytes) else {
            return Vec::new();
        };
        let wanted = file
            .symbols()
            .filter(|symbol| symbol.is_global() && symbol.is_undefined() != is_defined);
        wanted
            .filter_map(|symbol| Some(symbol.name().ok()?.to_owned()))
            .collect()
    };
    // A program may bring its own allocator.
    let used: Vec<_> = globals(runtime, false)
        .into_iter()
        .filter(|name| !name.ends_with("alloc"))
        .collect();
    match objects
        .iter()
        .flat_map(|path| globals(path, true))
        .find(|name| used.contains(name))
    {
        Some(name) => Err(Error::input(format!(
            "the program defines `{name}`, which the runtime needs from the C library: make it `static`, or rename it"
        ))),
        None => Ok(()),
    }
}
