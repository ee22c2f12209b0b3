//! Finding programs, and telling one build of them from another.

use super::{Invocation, Tool};
use crate::base::error::{Error, Result};
use crate::base::key::Key;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The program's absolute path: looked up in `PATH`, unless it has a slash.
pub fn find(program: impl AsRef<Path>) -> Option<PathBuf> {
    let program = program.as_ref();
    let found = if program.components().count() > 1 {
        Some(program.to_owned()).filter(|path| is_executable(path))
    } else {
        let folders = std::env::var_os("PATH")?;
        std::env::split_paths(&folders)
            .map(|folder| folder.join(program))
            .find(|path| is_executable(path))
    };
    std::path::absolute(found?).ok()
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// [`find`], or an error that names the Debian package that has the program.
pub fn require(program: impl AsRef<Path>, package: &str) -> Result<PathBuf> {
    let program = program.as_ref();
    find(program).ok_or_else(|| {
        Error::input(format!(
            "`{}` was not found: install it (on Debian, `apt install {package}`)",
            program.display()
        ))
    })
}

/// Like [`find`], for a program that may have flags after it or a launcher before it. A path with
/// spaces needs no quotes if it stands alone.
pub fn find_command(command: impl AsRef<Path>) -> Option<Invocation> {
    find(&command).map(Invocation::from).or_else(|| {
        let parsed = Invocation::parse(command.as_ref().to_str()?)?;
        let program = find(&parsed.program)?;
        Some(Invocation { program, ..parsed })
    })
}

/// The C compiler for this machine: `$CC`, or else `cc`.
pub fn host_compiler() -> Result<Invocation> {
    compiler_named_by("CC", "cc", "gcc")
}

/// The command in an environment variable, or else the `usual` program, which `package` has.
pub fn compiler_named_by(variable: &str, usual: &str, package: &str) -> Result<Invocation> {
    let Some(command) =
        std::env::var_os(variable).filter(|text| !text.display().to_string().trim().is_empty())
    else {
        return require(usual, package).map(Invocation::from);
    };
    find_command(&command).ok_or_else(|| {
        let cause = match Invocation::parse(&command.to_string_lossy()) {
            Some(parsed) => format!("`{}` was not found", parsed.program.display()),
            None => "a quote in it is not closed".to_owned(),
        };
        Error::input(format!(
            "{variable} is `{}`, but {cause}: correct {variable}, or unset it to use `{usual}`",
            command.display()
        ))
    })
}

/// The first line of `program --version`, and the words that go with the program, as they change what it makes.
pub fn version_of(program: impl Into<Invocation>) -> Result<String> {
    let program = program.into();
    let output = Tool::new(&program).arg("--version").run_ok()?;
    let text = output.stdout_text();
    let version = text.lines().next().unwrap_or_default();
    Ok(match program.leading.is_empty() {
        true => version.to_owned(),
        false => format!("{version}, with {}", program.leading.join(" ")),
    })
}

/// [`version_of`], and a hash of the command's programs: a wrapper script gives the version of what it wraps.
pub fn identity_of(program: impl Into<Invocation>) -> Result<String> {
    let program = program.into();
    let mut key = Key::of("");
    for path in program.words().filter_map(find) {
        // A program may be allowed to run, and not to be read.
        let bytes = std::fs::read(&path).unwrap_or_default();
        let name = path.file_name().unwrap_or_default();
        key = key.and(name.as_encoded_bytes()).and(bytes);
    }
    Ok(format!("{} [{}]", version_of(program)?, key.short()))
}

/// What a C compiler builds for: the `arm` of `arm-none-eabi`.
pub fn processor_of(compiler: Tool) -> Result<String> {
    let output = compiler.arg("-dumpmachine").run_ok()?;
    let triple = output.stdout_text();
    Ok(triple.split('-').next().unwrap_or_default().to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_program_names_its_package() {
        let error = super::require("no-such-program", "some-package").unwrap_err();
        assert!(
            error.to_string().contains("apt install some-package"),
            "{error}"
        );
        assert!(super::find("sh").unwrap().is_absolute());
    }
}
