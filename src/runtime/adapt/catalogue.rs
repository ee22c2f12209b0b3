//! What was tried and what won, kept between runs. It holds code that programs load, so nobody but
//! its owner may enter it.
//!
//! An entry is one file: a line with the format and a checksum, a line of JSON, and the best library.

use super::language::Event;
use super::recipe::Recipe;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::explore::store::Key;
use crate::runtime::private;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const FORMAT: &str = "itercomp-catalogue 1";

#[derive(Clone)]
pub struct Catalogue {
    folder: PathBuf,
}

/// One context of an interval, with one compiler on one machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub compiler: String,
    pub machine: String,
    pub key: Vec<i64>,
    /// When tuning last came to its end, in seconds since 1970.
    pub tuned_at_s: Option<f64>,
    /// Whether the trials have come to their end.
    pub is_complete: bool,
    /// In the order in which the techniques asked for them.
    pub trials: Vec<Trial>,
    /// The versions that must not run, and why.
    pub dropped: Vec<(Recipe, String)>,
    /// What went wrong with a technique.
    pub notes: Vec<String>,
    pub best: Recipe,
    /// The best version's library, after the key of the source and flags that it was made from.
    #[serde(skip)]
    pub library: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub technique: String,
    pub recipe: Recipe,
    pub events: BTreeMap<Event, f64>,
}

pub fn now_s() -> f64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs_f64()
}

impl Entry {
    pub fn why_dropped(&self, recipe: &Recipe) -> Option<&str> {
        self.dropped
            .iter()
            .find(|(dropped, _)| dropped == recipe)
            .map(|(_, why)| why.as_str())
    }

    fn file_name(&self) -> String {
        short(Key::of(
            serde_json::json!([self.compiler, self.machine, self.key]).to_string(),
        ))
    }

    fn read(path: &Path) -> Option<Self> {
        let bytes = fs::read(path).ok()?;
        let (head, content) = split_line(&bytes)?;
        let (json, library) = split_line(content).filter(|_| head == header(content).as_bytes())?;
        Some(Self {
            library: library.to_vec(),
            ..serde_json::from_slice(json).ok()?
        })
    }
}

pub fn split_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

fn header(content: &[u8]) -> String {
    format!("{FORMAT} {}", Key::of(content))
}

fn short(key: Key) -> String {
    key.to_string()[..32].to_owned()
}

impl Catalogue {
    /// The folder that `ITERCOMP_ADAPT_CATALOGUE` names, or else one in the user's cache.
    pub fn of_user() -> Result<Self> {
        let folder =
            private::path_in("ITERCOMP_ADAPT_CATALOGUE").or_else(|| private::in_cache("adapt"));
        Self::open(
            folder.ok_or_else(|| {
                Error::input("there is no home folder: set ITERCOMP_ADAPT_CATALOGUE")
            })?,
        )
    }

    fn open(folder: PathBuf) -> Result<Self> {
        private::open(&folder, "the catalogue")?;
        Ok(Self { folder })
    }

    /// The stored entry for the same context as `blank`. A damaged one counts as none.
    pub fn load(&self, interval: Key, blank: &Entry) -> Option<Entry> {
        Entry::read(&self.folder.join(short(interval)).join(blank.file_name()))
            .filter(|entry| entry.file_name() == blank.file_name())
    }

    pub fn save(&self, interval: Key, entry: &Entry) -> Result<()> {
        let folder = Self::open(self.folder.join(short(interval)))?.folder;
        let content = [
            serde_json::json!(entry).to_string().as_bytes(),
            b"\n",
            &entry.library,
        ]
        .concat();
        files::write(
            &folder.join(entry.file_name()),
            [header(&content).as_bytes(), b"\n", &content].concat(),
        )
    }

    /// An interval's entries, and the number of damaged ones.
    pub fn entries(&self, interval: Key) -> (Vec<Entry>, usize) {
        let files = fs::read_dir(self.folder.join(short(interval)))
            .into_iter()
            .flatten()
            .flatten();
        let read: Vec<_> = files
            .filter(|file| !file.file_name().as_encoded_bytes().starts_with(b"."))
            .map(|file| Entry::read(&file.path()))
            .collect();
        let damaged = read.iter().filter(|entry| entry.is_none()).count();
        let mut entries: Vec<_> = read.into_iter().flatten().collect();
        entries.sort_by_key(|entry| {
            (
                entry.machine.clone(),
                entry.compiler.clone(),
                entry.key.clone(),
            )
        });
        (entries, damaged)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn an_entry_comes_back_only_whole_and_for_its_own_context() {
        let folder = tempfile::tempdir().unwrap();
        let (catalogue, interval) = (
            Catalogue::open(folder.path().join("new")).unwrap(),
            Key::of("nest"),
        );
        let entry = Entry {
            compiler: "cc 1".into(),
            key: vec![8],
            library: b"\x7fELF\n".into(),
            ..Entry::default()
        };
        catalogue.save(interval, &entry).unwrap();
        assert_eq!(catalogue.load(interval, &entry).as_ref(), Some(&entry));
        assert_eq!(
            catalogue.load(
                interval,
                &Entry {
                    compiler: "cc 2".into(),
                    ..entry.clone()
                }
            ),
            None
        );
        assert_eq!(
            catalogue.load(
                interval,
                &Entry {
                    machine: "other".into(),
                    ..entry.clone()
                }
            ),
            None
        );
        assert_eq!(catalogue.load(Key::of("edited nest"), &entry), None);

        let path = catalogue
            .folder
            .join(short(interval))
            .join(entry.file_name());
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(catalogue.entries(interval), (Vec::new(), 1), "{at}");
            }
        }
    }

    #[test]
    fn it_is_private() {
        let folder = tempfile::tempdir().unwrap();
        let path = Catalogue::open(folder.path().join("new")).unwrap().folder;
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o770)).unwrap();
        assert!(
            Catalogue::open(path)
                .err()
                .unwrap()
                .to_string()
                .contains("chmod 700")
        );
    }
}
