//! Files that are in no language that is read.

use std::path::Path;

/// What to say of a file whose name shows it to be C++.
pub fn about_cpp(path: &Path) -> Option<&'static str> {
    let endings = ["cpp", "cc", "cxx", "c++", "cp", "hpp", "hh", "hxx", "cu"];
    crate::base::files::has_extension(path, &endings).then_some(
        "it is C++, which itercomp does not read: move the loops into a function of a `.c` file, \
         and declare that `extern \"C\"`",
    )
}

/// Why a file that is not TOML was no experiment to begin with, if it does not look like one.
pub fn not_an_experiment(path: &Path, text: &str) -> Option<&'static str> {
    let is_meant = crate::base::files::has_extension(path, &["toml"]) || text.contains("[kernel");
    about_cpp(path).or((!is_meant).then_some(
        "it is neither an experiment, which is TOML, nor named like a source file: \
         if it is C, end its name in `.c`",
    ))
}
