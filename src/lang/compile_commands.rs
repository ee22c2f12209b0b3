//! Reading how a file is compiled from a compilation database, `compile_commands.json`.

use super::{KernelSpec, flags};
use crate::base::files;
use crate::{Error, Result};
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// Programs that stand in front of the compiler.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// How deep `@file`s may name others.
const MAX_NESTING: usize = 8;

/// How the user's build compiles one file.
#[derive(Clone, Debug, PartialEq)]
pub struct CompileCommand {
    pub compiler: PathBuf,
    /// Those that decide the code, with absolute paths.
    pub flags: Vec<String>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// A `compile_commands.json`.
pub struct Database {
    path: PathBuf,
    entries: Vec<Entry>,
}

impl CompileCommand {
    /// The first entry for `source` in `database`, which is the file or the folder that holds it.
    pub fn find(database: &Path, source: &Path) -> Result<Self> {
        Database::read(database)?.command(source)
    }

    /// Its flags, but for the macros that the experiment's `defines` replace.
    pub fn flags_for(&self, spec: &KernelSpec) -> Vec<String> {
        let is_kept = |group: &&[String]| {
            flags::macro_of(group).is_none_or(|name| !spec.defines.contains_key(name))
        };
        let kept = flags::grouped(&self.flags).filter(is_kept);
        kept.flatten().cloned().collect()
    }
}

impl Database {
    /// Reads the file, or the one in this folder.
    pub fn read(place: &Path) -> Result<Self> {
        let path = match place.is_dir() {
            true => place.join("compile_commands.json"),
            false => place.to_owned(),
        };
        let text = files::read_text(&path)?;
        let entries =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| {
                Error::input(format!("it is not a compilation database: {cause}"))
                    .at(path.display())
            })?;
        Ok(Self { path, entries })
    }

    /// The files of its entries, as far as they exist.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        (self.entries.iter()).filter_map(|entry| self.file(entry).canonicalize().ok())
    }

    pub fn has(&self, source: &Path) -> bool {
        self.entry(source).is_some()
    }

    /// How the first entry for `source` compiles it.
    pub fn command(&self, source: &Path) -> Result<CompileCommand> {
        let wanted = source
            .canonicalize()
            .map_err(|cause| Error::file("read", source, cause))?;
        if let Some(entry) = self.entry(source) {
            let read = entry.read(&self.folder(entry));
            return read.map_err(|error| error.at(self.path.display()));
        }
        let advice = match self.namesakes(source).next() {
            Some(entry) => format!(
                ", only for {}; name that file, or make the database again if the project has moved",
                self.file(entry).display()
            ),
            None => "; name a file that the build compiles, or give the flags yourself".to_owned(),
        };
        let message = format!("it has no entry for {}{advice}", wanted.display());
        Err(Error::input(message).at(self.path.display()))
    }

    fn entry(&self, source: &Path) -> Option<&Entry> {
        (self.namesakes(source)).find(|entry| files::are_same(&self.file(entry), source))
    }

    /// The entries whose file has the name of `source`, or of what that links to.
    fn namesakes(&self, source: &Path) -> impl Iterator<Item = &Entry> {
        let names = [source.to_owned(), source.canonicalize().unwrap_or_default()];
        let is_alike = move |entry: &&Entry| {
            (names.iter()).any(|path| path.file_name() == entry.file.file_name())
        };
        self.entries.iter().filter(is_alike)
    }

    fn folder(&self, entry: &Entry) -> PathBuf {
        files::folder_of(&self.path).join(&entry.directory)
    }

    fn file(&self, entry: &Entry) -> PathBuf {
        self.folder(entry).join(&entry.file)
    }
}

impl Entry {
    fn read(&self, folder: &Path) -> Result<CompileCommand> {
        let words = match (&self.arguments, &self.command) {
            (Some(arguments), _) => arguments.clone(),
            (None, command) => split(command.as_deref().unwrap_or_default())?,
        };
        let mut words = expanded(words, folder, 0)?
            .into_iter()
            .skip_while(|word| LAUNCHERS.iter().any(|name| Path::new(word).ends_with(name)));
        let compiler = PathBuf::from(words.next().ok_or_else(|| {
            Error::input(format!(
                "the entry for {} has no `command` or `arguments`",
                self.file.display()
            ))
        })?);
        let is_path = compiler.components().count() > 1;
        Ok(CompileCommand {
            compiler: if is_path {
                folder.join(compiler)
            } else {
                compiler
            },
            flags: flags::anchored(&flags::of_code(&words.collect::<Vec<_>>()), folder),
        })
    }
}

/// The words with the contents of each `@file` in its place.
fn expanded(words: Vec<String>, folder: &Path, depth: usize) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for word in words {
        match word.strip_prefix('@') {
            Some(_) if depth == MAX_NESTING => {
                return Err(Error::input(format!("`{word}` includes itself")));
            }
            Some(name) => {
                let inner = split(&files::read_text(&folder.join(name))?)?;
                all.extend(expanded(inner, folder, depth + 1)?);
            }
            None => all.push(word),
        }
    }
    Ok(all)
}

/// The words of a command, by a shell's rules for quotes and backslashes. Nothing is expanded.
fn split(command: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = command.chars().peekable();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            (_, None) if letter.is_whitespace() => words.extend(word.take()),
            ('"' | '\'', None) => (quote, word) = (Some(letter), Some(word.unwrap_or_default())),
            (_, Some(open)) if letter == open => quote = None,
            ('\\', None | Some('"')) => {
                let escaped = letters.next_if(|next| quote.is_none() || "\"\\$`".contains(*next));
                if escaped != Some('\n') {
                    word.get_or_insert_default().push(escaped.unwrap_or(letter));
                }
            }
            _ => word.get_or_insert_default().push(letter),
        }
    }
    match quote {
        Some(open) => Err(Error::input(format!(
            "a {open} is not closed in `{command}`"
        ))),
        None => Ok(words.into_iter().chain(word).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// What the database says of `src/k.c`, with the project's folder written as `~`.
    fn found(entries: serde_json::Value) -> std::result::Result<String, String> {
        let scratch = files::scratch().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for (name, text) in [
            ("src/k.c", String::new()),
            ("build/more.rsp", "-DMORE\r\n'-I../a b'".to_owned()),
            ("build/compile_commands.json", format!("\u{feff}{entries}")),
        ] {
            files::create_folder(files::folder_of(&root.join(name))).unwrap();
            files::write(&root.join(name), text).unwrap();
        }
        let short = |text: String| text.replace(&*root.to_string_lossy(), "~");
        CompileCommand::find(&root.join("build"), &root.join("src/k.c"))
            .map(|found| {
                short(format!(
                    "{}|{}",
                    found.compiler.display(),
                    found.flags.join("|")
                ))
            })
            .map_err(|error| short(error.to_string()))
    }

    #[test]
    fn both_forms_give_the_same_command() {
        let command = r#"/usr/bin/ccache tools/gcc -DNAME=\"k\" "-DSUM=1 + 2" -Iinc @more.rsp -MD -MF k.d -o k.o -c ../src/k.c"#;
        let arguments = [
            "tools/gcc",
            "-DNAME=\"k\"",
            "-DSUM=1 + 2",
            "-Iinc",
            "@more.rsp",
            "-c",
            "../src/k.c",
        ];
        let other = json!({"directory": ".", "file": "../src/other.c", "command": "cc -DOTHER"});
        let expected =
            r#"~/build/./tools/gcc|-DNAME="k"|-DSUM=1 + 2|-I~/build/inc|-DMORE|-I~/build/../a b"#;
        for (key, value) in [("command", json!(command)), ("arguments", json!(arguments))] {
            let entry = json!({"directory": ".", "file": "../src/k.c", key: value});
            assert_eq!(found(json!([other, entry])).unwrap(), expected);
        }
    }

    #[test]
    fn a_database_that_does_not_help_says_why() {
        for (entries, cause) in [
            (json!({}), "not a compilation database"),
            (json!([]), "no entry for ~/src/k.c"),
            (
                json!([{"directory": "/old", "file": "k.c", "command": "cc"}]),
                "only for /old/k.c",
            ),
            (
                json!([{"file": "../src/k.c"}]),
                "no `command` or `arguments`",
            ),
            (
                json!([{"file": "../src/k.c", "command": "cc '-DA"}]),
                "not closed",
            ),
        ] {
            let message = found(entries).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
