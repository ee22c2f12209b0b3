//! What a kernel needs of other files, and what a linker is given for that.
//!
//! The user's further sources act as one library: a file is compiled and linked only if the kernel
//! leads to something that it defines. So a whole folder or compilation database costs little.

mod find;
mod object;
mod shown;
mod unit;

pub use find::Mention;
pub use shown::{Extras, Shown};
pub use unit::Unit;

use crate::base::cache::Cache;
use crate::base::files;
use crate::base::key::Key;
use crate::base::toolchain::Tool;
use crate::{Error, ErrorKind, Result};
use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};

/// Two files may each have a `main`, or the body of one `inline` function. The kernel's file comes first.
const FIRST_WINS: &str = "-Wl,--allow-multiple-definition";

/// The files and libraries that a kernel reaches.
#[derive(Default)]
pub struct Linked {
    pub units: Vec<Unit>,
    /// As the linker takes them.
    libraries: Vec<String>,
    /// What the kernel reaches in its own file.
    pub own: BTreeSet<String>,
    /// What it reaches that no source defines, with the place of a use.
    open: BTreeMap<String, String>,
    /// Those of them that the user's libraries have.
    in_libraries: BTreeSet<String>,
    /// Covers the units and the libraries' files. None if there are none.
    pub key: Option<Key>,
    /// The units' objects, by the compiler and flags that made them.
    built: Cache<String, Result<Vec<Arc<[u8]>>>>,
}

/// What follows the kernel's file on a linker's command line.
#[derive(Clone, Debug, Default)]
pub struct LinkInputs {
    pub objects: Vec<String>,
    pub libraries: Vec<String>,
}

impl LinkInputs {
    pub fn all(self) -> Vec<String> {
        [self.objects, self.libraries].concat()
    }
}

impl std::fmt::Debug for Linked {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let paths = self.units.iter().map(|unit| &unit.path);
        f.debug_list().entries(paths).finish()
    }
}

impl Linked {
    /// The number of the unit that defines a function or a variable.
    pub fn definer(&self, name: &str) -> Option<usize> {
        self.units.iter().position(|unit| unit.object.defines(name))
    }

    /// Whether a unit or one of the user's libraries defines it.
    pub fn provides(&self, name: &str) -> bool {
        self.definer(name).is_some() || self.in_libraries.contains(name)
    }

    /// Whether a unit defines or uses it.
    pub fn mentions(&self, name: &str) -> bool {
        self.units.iter().any(|unit| unit.object.mentions(name))
    }

    /// Whether the unit that defines it has another name for the same memory.
    pub fn is_aliased(&self, name: &str) -> bool {
        (self.definer(name)).is_some_and(|number| self.units[number].object.is_aliased(name))
    }

    /// The `static` function or variable of that name, if just one of the C files has one.
    pub fn hidden(&self, name: &str) -> Option<Shown> {
        let has = |unit: &&Unit| unit.is_c() && unit.object.hides(name);
        let mut homes = self.units.iter().filter(has);
        let file = homes.next()?.path.clone();
        (homes.next().is_none()).then(|| Shown {
            file,
            name: name.to_owned(),
        })
    }

    /// The global name of a function that the kernel's own file does not define.
    pub fn symbol_of(&self, name: &str) -> Option<String> {
        let mut shown = self.units.iter().flat_map(|unit| &unit.recipe.shown);
        let is_global = self.provides(name) || self.leaves_open(name);
        (shown.find(|own| own.name == name).map(Shown::symbol))
            .or(is_global.then(|| name.to_owned()))
    }

    /// Whether the kernel reaches it, and leaves it to a library.
    pub fn leaves_open(&self, name: &str) -> bool {
        self.open.contains_key(name)
    }

    /// Whether it calls OpenMP's library.
    pub fn uses_openmp(&self) -> bool {
        self.open.keys().any(|name| name.starts_with("omp_"))
    }

    /// The bytes that a unit's variable starts with, if it has an initialiser with no address in it.
    pub fn initial(&self, name: &str) -> Option<&[u8]> {
        self.units[self.definer(name)?].object.initial(name)
    }

    /// Writes the objects into `folder`, as the compiler that read the kernel made them.
    pub fn inputs(&self, folder: &Path) -> Result<LinkInputs> {
        let objects = self.units.iter().map(Unit::bytes);
        self.write(&objects.collect::<Vec<_>>(), folder)
    }

    /// The same from another compiler, which is called `name`, with the `flags` of the kernel's file.
    pub fn inputs_by(
        &self,
        name: &str,
        compiler: &dyn Fn() -> Tool,
        flags: &[String],
        folder: &Path,
    ) -> Result<LinkInputs> {
        let compile = |unit: &Unit| match unit.is_source() {
            true => unit::compile(
                compiler().args(unit.recipe.flags(flags)),
                &unit.path,
                &unit.recipe,
            ),
            false => Ok(unit.bytes()),
        };
        let all = |_: &_| self.units.iter().map(compile).collect();
        let objects = self.built.try_get(format!("{name} {flags:?}"), all)?;
        self.write(&objects, folder)
    }

    /// For a build that compiles the sources itself.
    pub fn uncompiled(&self) -> LinkInputs {
        let paths = self.units.iter().map(|unit| unit.path.display());
        self.with_objects(paths.map(|path| path.to_string()).collect())
    }

    /// Writes `objects`, which stand for the units, into `folder`.
    pub fn write(&self, objects: &[Arc<[u8]>], folder: &Path) -> Result<LinkInputs> {
        let write = |(number, bytes)| {
            let name = format!("linked-{number}.o");
            files::write(&folder.join(&name), bytes).map(|()| name)
        };
        let names = objects.iter().enumerate().map(write);
        Ok(self.with_objects(names.collect::<Result<_>>()?))
    }

    fn with_objects(&self, mut objects: Vec<String>) -> LinkInputs {
        objects.extend(self.key.map(|_| FIRST_WINS.to_owned()));
        LinkInputs {
            objects,
            libraries: self.libraries.clone(),
        }
    }

    /// A linker's complaint about missing names as advice. Any other error stays as it is.
    pub fn explain(&self, error: Error) -> Error {
        let said = error.to_string();
        let missing = undefined_in(&said);
        if missing.is_empty() || error.kind() != ErrorKind::Failed {
            return error;
        }
        let describe = |name: &&str| match self.open.get(*name) {
            Some(place) => format!("{place}: `{name}` is used here, but no file defines it"),
            None => format!("a library needs `{name}`, but no file defines it"),
        };
        let lines: Vec<_> = missing.iter().map(describe).collect();
        Error::input(format!("{}; {ADVICE}", lines.join("; ")))
    }
}

const ADVICE: &str = "name its file with `--source FILE` (`kernel.sources`), \
    or its library after `--`, as in `-- -LFOLDER -lNAME`";

/// The names that GNU's or LLVM's linker says are missing.
fn undefined_in(said: &str) -> BTreeSet<&str> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"undefined (?:reference to [`'‘]|symbol: )([\w$]+)").expect("a valid pattern")
    });
    let found = MISSING.captures_iter(said);
    found.filter_map(|own| Some(own.get(1)?.as_str())).collect()
}
