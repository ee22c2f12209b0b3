//! Compiled kernels on disk. They are loaded into the program, so nobody but its owner may write there.

use super::call::Entry;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::key::Key;
use crate::base::toolchain::{self, Tool};
use crate::explore::evaluate::host_processor;
use crate::runtime::private;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Part of every file's key, so that another format never meets these files.
const FORMAT: &str = "itercomp-stage 1";
pub const ENTRY: &CStr = c"itercomp_enter";
/// Without contraction, every variant gives the same bits, and so does the same arithmetic in Rust.
pub const FLAGS: [&str; 3] = ["-O3", "-march=native", "-ffp-contract=off"];
/// A step's buffer must not reach past the guard of a small stack, and the kernel's name is nobody else's.
const LIBRARY_FLAGS: [&str; 4] = [
    "-shared",
    "-fPIC",
    "-fstack-clash-protection",
    "-Wl,-Bsymbolic",
];
/// A file is its library, and then this many digits of that library's hash.
const HASH_DIGITS: usize = 64;

/// A folder of compiled kernels.
#[derive(Clone, Debug)]
pub struct Cache(PathBuf);

impl Cache {
    /// `itercomp/stage` in `$XDG_CACHE_HOME`, or else in `~/.cache`.
    pub fn of_user() -> Result<Self> {
        let folder = private::in_cache("stage");
        Self::at(folder.ok_or(Error::input("there is no home folder: set XDG_CACHE_HOME"))?)
    }

    /// Creates the folder, for its owner alone. One that others can write to is refused.
    pub fn at(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        private::open(folder, "the cache")?;
        std::path::absolute(folder)
            .map(Self)
            .map_err(|cause| Error::file("open", folder, cause))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    /// The function [`ENTRY`] of this C, which stays loaded until the program ends.
    pub(super) fn load(&self, text: &str) -> Result<Entry> {
        let compiler = toolchain::host_compiler()?;
        let key = Key::of_all([
            FORMAT,
            &toolchain::identity_of(compiler.clone())?,
            &host_processor(),
            text,
        ]);
        let path = self.0.join(format!(
            "{}.so",
            key.and(FLAGS.concat()).and(private::host_features())
        ));
        if !files::read(&path).is_ok_and(|bytes| is_whole(&bytes)) {
            let library = compile(Tool::new(compiler), text)?;
            files::write(
                &path,
                [&library[..], Key::of(&library).to_string().as_bytes()].concat(),
            )?;
        }
        open(&path)
    }
}

fn is_whole(bytes: &[u8]) -> bool {
    let (library, hash) = bytes.split_at(bytes.len().saturating_sub(HASH_DIGITS));
    Key::of(library).to_string().as_bytes() == hash
}

fn compile(compiler: Tool, text: &str) -> Result<Vec<u8>> {
    let folder = files::scratch()?;
    let threads = text.contains("#pragma omp").then_some("-fopenmp");
    let compiler = compiler
        .args(FLAGS)
        .args(LIBRARY_FLAGS)
        .args(threads)
        .dir(folder.path());
    compiler
        .args(["-xc", "-", "-o", "kernel.so", "-lm"])
        .input(text)
        .run_ok()?;
    files::read(&folder.path().join("kernel.so"))
}

fn open(path: &Path) -> Result<Entry> {
    let name = CString::new(path.as_os_str().as_bytes())
        .map_err(|cause| Error::file("load", path, cause))?;
    // SAFETY: the file is whole, and was compiled from our own C, which gives the symbol this type and has no
    // constructor. It is never closed. `dlerror` has a message once one of the other two calls has failed.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        let symbol = if library.is_null() {
            library
        } else {
            libc::dlsym(library, ENTRY.as_ptr())
        };
        match symbol.is_null() {
            true => Err(Error::file(
                "load",
                path,
                CStr::from_ptr(libc::dlerror()).to_string_lossy(),
            )),
            false => Ok(std::mem::transmute::<*mut libc::c_void, Entry>(symbol)),
        }
    }
}
