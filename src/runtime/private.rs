//! Folders of code that programs load, which nobody but their owner may write to.

use crate::base::error::{Error, Result};
use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The path in an environment variable, unless that is empty.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    let value = std::env::var_os(variable).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

/// Our folder of this name in the user's cache.
pub fn in_cache(name: &str) -> Option<PathBuf> {
    let cache = path_in("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Some(cache?.join("itercomp").join(name))
}

/// Creates the folder, which a message calls `what`, and checks that it is the user's alone.
pub fn open(folder: &Path, what: &str) -> Result<()> {
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder);
    let found = made.and_then(|()| fs::metadata(folder));
    let found = found.map_err(|cause| Error::file(&format!("create {what}"), folder, cause))?;
    // SAFETY: the call has no arguments and cannot fail.
    if found.uid() != unsafe { libc::geteuid() } || found.mode() & 0o022 != 0 {
        let folder = folder.display();
        return Err(Error::input(format!(
            "others can write to {what} {folder}: it must be yours, with `chmod 700`"
        )));
    }
    Ok(())
}

/// The processor's extensions. Machines that share a home folder may differ in these and not in their name.
pub fn host_features() -> String {
    let description = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let is_list = |line: &&str| line.starts_with("flags") || line.starts_with("Features");
    description
        .lines()
        .find(is_list)
        .unwrap_or_default()
        .to_owned()
}
