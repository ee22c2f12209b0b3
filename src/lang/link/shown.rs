//! Giving the harness a name for what is `static` in another file.

use crate::base::key::Key;
use std::path::PathBuf;

/// A function or a variable that gets a second, global name when its file is compiled.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shown {
    /// As [`super::Unit::path`].
    pub file: PathBuf,
    pub name: String,
}

/// What is to be linked beside all that the kernel leads to by name.
#[derive(Clone, Default, PartialEq)]
pub struct Extras {
    pub names: Vec<String>,
    pub shown: Vec<Shown>,
}

impl Shown {
    /// How each such name starts.
    pub const PREFIX: &str = "itercomp_shown_";

    pub fn symbol(&self) -> String {
        let file = Key::of(self.file.as_os_str().as_encoded_bytes()).short();
        format!("{}{file}_{}", Self::PREFIX, self.name)
    }

    /// C to follow its file.
    pub fn alias(&self) -> String {
        let (name, symbol) = (&self.name, self.symbol());
        format!("\nextern __typeof__({name}) {symbol} __attribute__((__alias__(\"{name}\")));\n")
    }
}
