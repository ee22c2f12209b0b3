//! A TOML file's text, kept so that an error can be given its line.

use crate::base::error::{Error, Result};
use crate::base::located;
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::de::{DeTable, DeValue};

pub struct Document {
    path: PathBuf,
    text: String,
    /// The keys that `--set` changed, whose values are not in the text.
    overridden: Vec<Vec<String>>,
}

/// A key, or an item of a list, and where it is written.
struct Entry {
    path: Vec<String>,
    key: Range<usize>,
    value: Range<usize>,
    /// The value, if it is a text.
    text: Option<String>,
}

impl Entry {
    fn mentions(&self, quote: &str) -> bool {
        let refers =
            |text: &str| quote.starts_with('$') && text.replace(['{', '}'], "").contains(quote);
        self.text
            .as_deref()
            .is_some_and(|text| text == quote || refers(text))
    }
}

impl Document {
    pub fn parse(path: &Path, text: String) -> Result<(Self, toml::Table)> {
        let located = |error: toml::de::Error| {
            if let Some(why) = crate::lang::foreign::not_an_experiment(path, &text) {
                return Error::input(why).at(path.display());
            }
            located::error(
                path,
                &text,
                error.span().unwrap_or_default(),
                &crate::base::keys::syntax_fault(&text, &error),
            )
        };
        let table = text.parse().map_err(located)?;
        Ok((
            Self {
                path: path.to_owned(),
                text,
                overridden: Vec::new(),
            },
            table,
        ))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn note_override(&mut self, key: Vec<String>) {
        self.overridden.push(key);
    }

    /// Places an error about `section` at the key or value that its message quotes first, or else at the section.
    pub fn place(&self, section: &[&str], error: Error) -> Error {
        let message = error.to_string();
        let entries = self.entries(section);
        let quotes = culprits(&message);
        let is_key = |path: &[String], quote: &str| {
            let key: Vec<&str> = quote.split('.').collect();
            starts_with(path, section) && path.windows(key.len()).any(|part| part == key)
        };
        if let Some(path) = self
            .overridden
            .iter()
            .find(|path| quotes.iter().any(|quote| is_key(path, quote)))
        {
            return error.at(format!("--set {}", path.join(".")));
        }
        let by_key =
            |quote: &&str| Some(&entries.iter().find(|entry| is_key(&entry.path, quote))?.key);
        let by_value =
            |quote: &&str| Some(&entries.iter().find(|entry| entry.mentions(quote))?.value);
        match quotes
            .iter()
            .find_map(by_key)
            .or_else(|| quotes.iter().find_map(by_value))
        {
            Some(span) => located::error(&self.path, &self.text, span.clone(), &message),
            None => self.place_at_section(section, &entries, error),
        }
    }

    fn place_at_section(&self, section: &[&str], entries: &[Entry], error: Error) -> Error {
        let replaces = |path: &&Vec<String>| {
            !section.is_empty() && path.iter().zip(section).all(|(a, b)| a == b)
        };
        match (self.overridden.iter().find(replaces), entries.first()) {
            (Some(path), _) => error.at(format!(
                "{} with --set {}",
                self.path.display(),
                path.join(".")
            )),
            (None, Some(entry)) if !section.is_empty() => located::error(
                &self.path,
                &self.text,
                entry.key.clone(),
                &error.to_string(),
            ),
            _ => error.at(self.path.display()),
        }
    }

    /// Places an error at a byte of the text value `content` of `key`.
    pub fn place_in_text(
        &self,
        key: &[&str],
        content: &str,
        offset: usize,
        message: &str,
    ) -> Error {
        let entries = self.entries(key);
        let Some(entry) = entries
            .first()
            .filter(|entry| entry.text.as_deref() == Some(content))
        else {
            return Error::input(format!("`{content}`, column {}: {message}", offset + 1));
        };
        // Escapes make the written form differ; the error then points at its start.
        let start = entry.value.start
            + self.text[entry.value.clone()]
                .find(content)
                .map_or(0, |start| start + offset);
        located::error(&self.path, &self.text, start..start + 1, message)
    }

    /// The section's own entry, then all inside it.
    fn entries(&self, section: &[&str]) -> Vec<Entry> {
        let mut entries = Vec::new();
        if let Ok(root) = DeTable::parse(&self.text) {
            list_children(&DeValue::Table(root.into_inner()), &[], &mut entries);
        }
        entries.retain(|entry| starts_with(&entry.path, section));
        entries.sort_by_key(|entry| entry.path.len());
        entries
    }
}

/// What a message has in backquotes before it turns to suggestions.
fn culprits(message: &str) -> Vec<&str> {
    let suggestion = ["did you mean", "choose from"]
        .iter()
        .find_map(|words| message.find(words));
    let quotes = message[..suggestion.unwrap_or(message.len())]
        .split('`')
        .skip(1)
        .step_by(2);
    quotes
        .filter_map(|quote| quote.split(" = ").next())
        .collect()
}

fn starts_with(path: &[String], start: &[&str]) -> bool {
    path.get(..start.len()).is_some_and(|part| part == start)
}

fn list_children(parent: &DeValue, path: &[String], entries: &mut Vec<Entry>) {
    let children: Vec<_> = match parent {
        DeValue::Table(table) => table
            .iter()
            .map(|(key, value)| (key.get_ref().to_string(), key.span(), value))
            .collect(),
        DeValue::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| (index.to_string(), item.span(), item))
            .collect(),
        _ => return,
    };
    for (name, key, value) in children {
        let path = [path, &[name]].concat();
        list_children(value.get_ref(), &path, entries);
        entries.push(Entry {
            path,
            key,
            value: value.span(),
            text: value.get_ref().as_str().map(String::from),
        });
    }
}
