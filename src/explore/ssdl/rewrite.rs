//! Carrying out a case's SRCGEN on the program's C and Fortran files.
//!
//! Primitives edit the text. The transformations then run on the edited text, so that their proofs are about the
//! program that is built. An action is kept only if all before it still work with it; else it is skipped.

use super::cases::Chosen;
use super::directives::Case;
use super::directives::Kind;
use super::increments;
use super::srcgen::{self, Action, LOOP_KEYS};
use super::syntax::{Fault, Word};
use super::text::Text;
use crate::base::cache::Cache;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::explore::store::Key;
use crate::explore::sweep::json;
use crate::lang::{self, KernelSpec, Literal, Source, is_fortran};
use crate::loops::ir::StmtKind;
use crate::loops::transform::{Step, Transformer};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

type Parsed = (Arc<dyn Source>, Transformer);

/// The source files of a program's folder.
pub struct Sources {
    folder: PathBuf,
    /// The file that an SRCGEN without `source` means.
    only: Option<String>,
    texts: BTreeMap<String, Text>,
    parsed: Cache<Key, Result<Arc<Parsed>>>,
}

/// The files that a case changes, and why some of its actions were skipped.
#[derive(Default)]
pub struct Rewritten {
    pub files: BTreeMap<String, Vec<u8>>,
    pub skipped: Vec<String>,
}

/// One file, with the actions kept so far.
#[derive(Clone)]
struct Draft<'a> {
    spec: KernelSpec,
    text: Text,
    steps: Vec<(&'a Chosen, &'a Action<'a>)>,
}

impl Sources {
    /// Reads the files that `all`, every SRCGEN of the file, is about, and checks its targets.
    pub fn read(folder: &Path, all: &Case) -> Result<Self, Fault> {
        let names = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let found: Vec<String> = names
            .filter(|name| name.ends_with(".c") || is_fortran(name.as_ref()))
            .collect();
        let only = found.first().filter(|_| found.len() == 1).cloned();
        let mut sources = Self {
            folder: folder.to_owned(),
            only,
            texts: BTreeMap::new(),
            parsed: Cache::new(8, |_, _| 1),
        };
        for chosen in all.of(Kind::Srcgen) {
            let unclear = || {
                chosen.word.fault(format!(
                    "SRCGEN works on C and Fortran, and this folder has {} such files: name one with source=FILE",
                    found.len()
                ))
            };
            let name = sources.name(chosen).ok_or_else(unclear)?.to_owned();
            let text = Text::new(
                name.as_ref(),
                read_source(folder, &name).map_err(|error| {
                    chosen
                        .value("source")
                        .unwrap_or(&chosen.word)
                        .fault(error.to_string())
                })?,
            );
            check_targets(chosen, &text, &name)?;
            sources.texts.insert(name, text);
        }
        Ok(sources)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.texts.keys()
    }

    fn name<'a>(&'a self, chosen: &'a Chosen) -> Option<&'a str> {
        chosen
            .value("source")
            .map(|word| word.text.as_str())
            .or(self.only.as_deref())
    }

    pub fn rewrite(&self, case: &Case) -> Result<Rewritten> {
        let mut rewritten = Rewritten::default();
        for (name, text) in &self.texts {
            let own = case
                .of(Kind::Srcgen)
                .filter(|chosen| self.name(chosen) == Some(name));
            let actions: Vec<(&Chosen, Action)> = own
                .clone()
                .flat_map(|chosen| {
                    srcgen::actions(chosen)
                        .into_iter()
                        .map(move |action| (chosen, action))
                })
                .collect();
            let mut draft = Draft {
                spec: self.spec(name, own, case),
                text: text.clone(),
                steps: Vec::new(),
            };
            for (chosen, action) in &actions {
                match draft
                    .with(chosen, action)
                    .and_then(|next| Ok((self.render(&next)?, next)))
                {
                    Ok((bytes, next)) => {
                        (draft, _) = (next, rewritten.files.insert(name.clone(), bytes))
                    }
                    Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                    Err(error) => rewritten.skipped.push(format!(
                        "skipped {}: {}",
                        chosen.word.text,
                        self.as_the_user_names_it(&error)
                    )),
                }
            }
        }
        Ok(rewritten)
    }

    fn as_the_user_names_it(&self, error: &Error) -> String {
        error
            .to_string()
            .lines()
            .next()
            .unwrap_or_default()
            .replace(&format!("{}/", self.folder.display()), "")
    }

    /// How a file is read: with the `-D` and `-I` among BUILD's variables, and what its SRCGENs say.
    fn spec<'a>(
        &self,
        name: &str,
        own: impl Iterator<Item = &'a Chosen> + Clone,
        case: &'a Case,
    ) -> KernelSpec {
        let flags = case
            .of(Kind::Build)
            .flat_map(|build| &build.attributes)
            .flat_map(|(_, values)| values)
            .flat_map(|word| word.text.split_whitespace());
        let said = |key: &'static str| {
            own.clone()
                .flat_map(move |chosen| chosen.values(key))
                .map(|word| word.text.as_str())
        };
        let given = |flag: &'static str, key| {
            flags
                .clone()
                .filter_map(move |word| word.strip_prefix(flag))
                .chain(said(key))
        };
        let define = |text: &str| {
            text.split_once('=')
                .map_or((text.to_owned(), Literal::Int(1)), |(name, value)| {
                    (name.to_owned(), Literal::Text(value.to_owned()))
                })
        };
        KernelSpec {
            base: self.folder.clone(),
            defines: given("-D", "define").map(define).collect(),
            include: given("-I", "include").map(PathBuf::from).collect(),
            no_alias: said("no_alias").any(|word| word == "true"),
            reassociate: said("reassociate").any(|word| word == "true"),
            ..KernelSpec::of(name)
        }
    }

    fn parse(
        &self,
        spec: &KernelSpec,
        function: Option<String>,
        bytes: &[u8],
    ) -> Result<Arc<Parsed>> {
        let spec = KernelSpec {
            function,
            ..spec.clone()
        };
        self.parsed.get(Key::of(bytes).and(json(&spec)), |_| {
            let source = lang::from_bytes(&spec, bytes.to_vec())?;
            let transformer = Transformer::new(source.kernel());
            Ok(Arc::new((source, transformer)))
        })
    }

    /// The edited text after its transformations, one function at a time.
    fn render(&self, draft: &Draft) -> Result<Vec<u8>> {
        let mut by_function: BTreeMap<String, (Vec<Step>, Vec<String>)> = BTreeMap::new();
        for (chosen, action) in &draft.steps {
            let (function, table) = self.step(draft, chosen, action)?;
            let (steps, incremented) = by_function.entry(function).or_default();
            let word = |key: &str| table.get(key).and_then(toml::Value::as_str);
            let by_increments = chosen.value("method").is_some_and(|own| own.text == "inc")
                && word("factor") == Some("full")
                && is_fortran(&draft.spec.source);
            match word("loop").filter(|_| by_increments) {
                Some(name) => incremented.push(name.to_owned()),
                None => steps.push(Step::from_table(&table)?),
            }
        }
        let text = draft.text.bytes().to_vec();
        (by_function.into_iter()).try_fold(text, |bytes, (function, (steps, incremented))| {
            let (source, transformer) = &*self.parse(&draft.spec, Some(function), &bytes)?;
            let unroll = |kernel, name: &String| increments::unrolled(&kernel, name);
            source.render(
                &incremented
                    .iter()
                    .try_fold(transformer.apply(&steps)?, unroll)?,
            )
        })
    }

    /// An action as a step, with its targets as the names of loops, and the function that they are in.
    fn step(
        &self,
        draft: &Draft,
        chosen: &Chosen,
        action: &Action,
    ) -> Result<(String, toml::Table)> {
        let text = &draft.text;
        let (mut table, mut first) = (toml::Table::new(), None);
        if let Action::Split(target) = action {
            let at = text.find(&target.text)?;
            first =
                Some(text.loop_around(at).ok_or_else(|| {
                    Error::input(format!("{} is in no counted loop", target.text))
                })?);
            table = toml::Table::from_iter([
                ("kind".to_owned(), "distribute".into()),
                ("before".to_owned(), text.line(at).into()),
            ]);
        } else if let Action::Step(step) = action {
            table = step.clone();
        }
        let anchor = first.or_else(|| {
            loops_of(&mut table)
                .into_iter()
                .find_map(|target| text.find(&target_text(target)).ok())
        });
        let function = chosen
            .value("function")
            .map(|word| word.text.clone())
            .or_else(|| text.function(anchor?));
        let (source, _) = &*self.parse(&draft.spec, function, text.bytes())?;
        for target in loops_of(&mut table)
            .into_iter()
            .filter(|target| text.is_place(&target_text(target)))
        {
            *target = loop_name(&**source, text.line(text.find(&target_text(target))?))?.into();
        }
        if let Some(at) = first {
            table.insert(
                "loop".to_owned(),
                loop_name(&**source, text.line(at))?.into(),
            );
        }
        Ok((source.kernel().name.to_string(), table))
    }
}

impl<'a> Draft<'a> {
    fn with(&self, chosen: &'a Chosen, action: &'a Action) -> Result<Self> {
        let mut next = self.clone();
        let find = |target: &Word| self.text.find(&target.text);
        match action {
            Action::Step(_) | Action::Split(_) => next.steps.push((chosen, action)),
            Action::Insert {
                target,
                text,
                is_after,
            } => next.text.insert(find(target)?, text, *is_after),
            Action::Remove(target) => next.text.remove(find(target)?),
            Action::Rename(target, pairs)
                if next.text.rename(find(target)?, pairs) || pairs.is_empty() => {}
            Action::Rename(target, _) => {
                return Err(Error::input(format!(
                    "the statement at {} has no such name",
                    target.text
                )));
            }
        }
        Ok(next)
    }
}

/// The values of a step that name loops. `by` does so only in a skew.
fn loops_of(table: &mut toml::Table) -> Vec<&mut toml::Value> {
    let is_skew = table.get("kind").and_then(toml::Value::as_str) == Some("skew");
    let values = table
        .iter_mut()
        .filter(|(key, _)| LOOP_KEYS.contains(&key.as_str()) && (*key != "by" || is_skew))
        .map(|(_, value)| value);
    values
        .flat_map(|value| {
            if value.is_array() {
                value.as_array_mut().into_iter().flatten().collect()
            } else {
                vec![value]
            }
        })
        .collect()
}

fn target_text(target: &toml::Value) -> String {
    target
        .as_str()
        .map_or_else(|| target.to_string(), String::from)
}

fn loop_name(source: &dyn Source, line: u32) -> Result<String> {
    let mut found = None;
    source.kernel().walk(&mut |stmt| {
        if let StmtKind::For(counted) = stmt.kind()
            && stmt
                .origin()
                .place()
                .is_some_and(|place| place.line == line)
        {
            found = found
                .take()
                .or(counted.name.as_ref().map(ToString::to_string));
        }
    });
    found.ok_or_else(|| {
        Error::input(format!(
            "{}:{line}: no counted loop that can be transformed starts here",
            source.spec().source.display()
        ))
    })
}

fn read_source(folder: &Path, name: &str) -> Result<Vec<u8>> {
    let path = Path::new(name);
    if !files::has_extension(path, &["c", "h"]) && !is_fortran(path) {
        return Err(Error::input(format!(
            "SRCGEN works on C and Fortran, and {name} is neither; flags and environment work for any language"
        )));
    }
    if !path.components().all(|part| {
        matches!(
            part,
            std::path::Component::Normal(_) | std::path::Component::CurDir
        )
    }) {
        return Err(Error::input(format!(
            "{name} must lie in the SSDL file's folder, as only that is copied"
        )));
    }
    std::fs::read(folder.join(path)).map_err(|cause| Error::file("read", path, cause))
}

/// A line that holds no statement would be skipped in every case, so it is a mistake in the file.
fn check_targets(chosen: &Chosen, text: &Text, name: &str) -> Result<(), Fault> {
    let keys = [
        "target", "before", "after", "from", "to", "outer", "inner", "loop", "loops", "outside",
    ];
    let is_statement = |word: &&Word| {
        text.is_place(&word.text)
            || srcgen::is_primitive(chosen)
            || chosen.word.text == "loop_split"
    };
    let mut targets = keys
        .iter()
        .flat_map(|key| chosen.values(key))
        .filter(is_statement);
    targets.try_for_each(|word| {
        text.find(&word.text)
            .map(drop)
            .map_err(|error| word.fault(format!("in {name}, {error}")))
    })
}
