//! One further file: how it is compiled, and whether it may hold a definition.

use super::object::Object;
use super::shown::Shown;
use crate::base::files;
use crate::base::toolchain::Tool;
use crate::lang::{KernelSpec, flags};
use crate::{Error, Result};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// With a section for each function, a link keeps only those that are reached.
const FLAGS: [&str; 4] = ["-w", "-ffunction-sections", "-fno-lto", "-c"];

/// A source or an object file that the kernel needs.
pub struct Unit {
    /// Absolute.
    pub path: PathBuf,
    /// As the user wrote it.
    pub name: PathBuf,
    pub recipe: Recipe,
    pub(super) object: Object,
}

/// How a file's flags differ from those of the kernel's, where a compilation database has both, and what it shows.
#[derive(Clone, Default)]
pub struct Recipe {
    pub(super) dropped: Vec<String>,
    pub(super) added: Vec<String>,
    pub(super) shown: Vec<Shown>,
}

impl Recipe {
    /// C to follow the file.
    fn ending(&self) -> String {
        self.shown.iter().map(Shown::alias).collect()
    }

    /// Its flags, given the kernel's.
    pub fn flags(&self, of_kernel: &[String]) -> Vec<String> {
        let is_kept = |group: &&[String]| flags::grouped(&self.dropped).all(|own| own != *group);
        let kept = flags::grouped(of_kernel).filter(is_kept).flatten();
        kept.chain(&self.added).cloned().collect()
    }
}

impl Unit {
    pub fn is_source(&self) -> bool {
        !is_object(&self.path)
    }

    /// How it is read, given how the kernel's file is.
    pub fn spec(&self, of_kernel: &KernelSpec) -> KernelSpec {
        let mut spec = of_kernel.clone();
        spec.target.flags = self.recipe.flags(&spec.target.flags);
        spec.source.clone_from(&self.name);
        spec
    }

    /// Its object file.
    pub fn bytes(&self) -> Arc<[u8]> {
        self.object.bytes.clone()
    }

    pub fn is_c(&self) -> bool {
        files::has_extension(&self.path, &["c", "i"])
    }
}

pub fn is_object(path: &Path) -> bool {
    files::has_extension(path, &["o"])
}

/// The object file of a source.
pub fn compile(compiler: Tool, source: &Path, recipe: &Recipe) -> Result<Arc<[u8]>> {
    let folder = files::scratch()?;
    let object = folder.path().join("unit.o");
    let tool = compiler.args(FLAGS).arg("-o").arg(&object);
    let tool = match recipe.shown.is_empty() {
        true => tool.arg(source),
        false => {
            files::write(&folder.path().join("ending.c"), recipe.ending())?;
            tool.arg("-include").arg(source).arg("ending.c")
        }
    };
    tool.dir(folder.path()).run_ok().map_err(|error| {
        let place = format!("{} does not compile", source.display());
        Error::at(error, place)
    })?;
    Ok(files::read(&object)?.into())
}

/// Whether `name` stands outside any braces, or on a line that is not indented. That is far cheaper
/// to tell than what a file defines, and errs on the safe side but for names that macros put together.
pub fn may_define(text: &str, name: &str) -> bool {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let (mut depth, mut counted) = (0, 0);
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let count = |brace| text[counted..at].matches(brace).count() as i64;
        (depth, counted) = (depth + count('{') - count('}'), at);
        let line = &text[before.rfind('\n').map_or(0, |end| end + 1)..];
        !before.ends_with(is_letter)
            && !after.starts_with(is_letter)
            && (depth <= 0 || !line.starts_with(char::is_whitespace))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_is_told_from_a_use() {
        let text = "  int scale(int x) {\n  return other(x) + rescale(x);\n}\n";
        assert!(may_define(text, "scale"));
        assert!(!may_define(text, "other"));
        assert!(!may_define(text, "sca"));
        let uneven = "#if A\nvoid f(int a) {\n#else\nvoid f(void) {\n#endif\n}\nvoid g(void) {}\n";
        assert!(may_define(uneven, "g"));
    }
}
