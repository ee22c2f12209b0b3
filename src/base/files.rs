//! Reading and writing whole files, with errors that name them.

use crate::base::error::{Error, Result};
use crate::base::temporary;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

pub use temporary::scratch;

/// A file that is yet to be saved.
#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let (name, bytes) = (name.into(), bytes.into());
        Self { name, bytes }
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|cause| Error::file("read", path, cause))
}

/// Whether the file's name ends in one of these, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    extensions.iter().any(|one| own.eq_ignore_ascii_case(one))
}

/// A UTF-8 text file's content.
pub fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|cause| Error::file("read", path, cause))
}

/// Replaces the file in one step, so that a killed run leaves the old content or the new, never half.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| file.write_all(bytes.as_ref()))
}

/// [`write`], for content that is too large to hold.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
) -> Result<()> {
    let replace = || {
        let usual = std::fs::Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new()
            .permissions(usual)
            .tempfile_in(folder_of(path))?;
        let mut buffered = std::io::BufWriter::new(&mut file);
        fill(&mut buffered).and_then(|()| buffered.flush())?;
        drop(buffered);
        file.persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    replace().map_err(|cause| write_error("write", path, cause))
}

/// Like [`Error::file`], for something that needs room.
fn write_error(verb: &str, path: &Path, cause: std::io::Error) -> Error {
    match temporary::is_lack_of_room(&cause) && temporary::names_scratch(&path.to_string_lossy()) {
        true => temporary::full(),
        false => Error::file(verb, path, cause),
    }
}

/// Creates a folder and those above it.
pub fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(|cause| write_error("create the folder", path, cause))
}

/// The folder that holds `path`: `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// The relative path that leads from one existing folder to another.
pub fn way_from(start: &Path, goal: &Path) -> Result<PathBuf> {
    let real = |path: &Path| {
        path.canonicalize()
            .map_err(|cause| Error::file("find", path, cause))
    };
    let (start, goal) = (real(start)?, real(goal)?);
    let shared = start
        .components()
        .zip(goal.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = start
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    Ok(up.chain(goal.components().skip(shared)).collect())
}

/// Whether both paths lead to one existing file.
pub fn are_same(a: &Path, b: &Path) -> bool {
    a.canonicalize()
        .is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
