//! The user's file in each of its forms: bytes, tokens and trees.

use super::map::SourceMap;
use super::parse::{self, Item, Parsed};
use super::preprocess::{self, Expanded, Home};
use super::surroundings::Symbols;
use crate::base::error::suggestion;
use crate::lang::link::Linked;
use crate::lang::{KernelSpec, Literal};
use crate::loops::ir::DataModel;
use crate::{Error, Result};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A C file that the target's compiler accepts.
#[derive(Debug)]
pub struct File {
    /// As its tokens name it.
    pub name: String,
    pub bytes: Vec<u8>,
    pub expanded: Expanded,
    pub parsed: Parsed,
    pub map: SourceMap,
    pub symbols: Symbols,
    pub model: DataModel,
    pub others: Arc<Others>,
}

/// The other files that a kernel needs. Each is read when a function of it is asked for.
#[derive(Debug, Default)]
pub struct Others {
    pub linked: Arc<Linked>,
    /// That of the kernel.
    pub spec: KernelSpec,
    files: Vec<OnceLock<Option<File>>>,
}

impl Others {
    pub fn new(spec: &KernelSpec, linked: Linked) -> Self {
        Self {
            files: linked.units.iter().map(|_| OnceLock::new()).collect(),
            linked: Arc::new(linked),
            spec: spec.clone(),
        }
    }

    /// The C file that defines `name`, and its number, unless it cannot be read.
    pub fn defining(&self, name: &str) -> Option<(usize, &File)> {
        let number = self.linked.definer(name)?;
        let unit = Some(&self.linked.units[number]).filter(|unit| unit.is_c())?;
        let read = || {
            let spec = unit.spec(&self.spec);
            File::new(&spec, preprocess::read(&spec).ok()?).ok()
        };
        Some((number, self.files[number].get_or_init(read).as_ref()?))
    }
}

impl File {
    pub fn new(spec: &KernelSpec, bytes: Vec<u8>) -> Result<Self> {
        let expanded = Expanded::new(&preprocess::compile(spec, &bytes, &["-E", "-dD"])?);
        parse::check_nesting(&expanded)?;
        // The compiler explains invalid C better than a second checker could.
        preprocess::compile(spec, &bytes, &["-fsyntax-only"])?;
        let map = SourceMap::new(spec, &bytes, &expanded)?;
        Ok(Self {
            name: spec.source.display().to_string(),
            symbols: Symbols::of(spec, &bytes, &expanded)?,
            bytes,
            parsed: Parsed::new(&expanded),
            expanded,
            map,
            model: super::probe::data_model(spec)?,
            others: Arc::default(),
        })
    }

    /// Refuses a value in `defines` that the file replaces, as every such value would give the same figures.
    pub fn check_defines(&self, spec: &KernelSpec) -> Result<()> {
        let mut valued = spec
            .defined()
            .filter(|(_, value)| **value != Literal::Bool(true));
        valued.try_for_each(|(name, value)| {
            let Some(later) = self.expanded.macros.redefinition(name) else {
                return Ok(());
            };
            let (file, line) = &later.place;
            Err(Error::input(format!(
                "{file}:{line}: this `#define` replaces `{name}={value}` from `defines` (-D); \
                 put it between `#ifndef {name}` and `#endif`, or leave `{name}` out"
            )))
        })
    }

    /// The tokens of the declaration or the function that holds `token`.
    pub fn item_at(&self, token: usize) -> Option<Range<usize>> {
        let mut items = self.parsed.items.iter().map(|item| item.tokens.clone());
        items.find(|tokens| tokens.contains(&token))
    }

    /// The user's functions, by name.
    pub fn functions(&self) -> impl Iterator<Item = (&str, &Item)> {
        let own = self
            .parsed
            .items
            .iter()
            .filter(|item| item.home != Home::System);
        own.filter_map(|item| {
            Some((
                item.function_name(&self.expanded, &self.parsed.hidden)?,
                item,
            ))
        })
    }

    /// The function that the experiment's key `key` names.
    pub fn function(&self, spec: &KernelSpec, key: &str, name: &str) -> Result<&Item> {
        let found = self.functions().find(|(known, _)| *known == name);
        found.map(|(_, item)| item).ok_or_else(|| {
            let advice = suggestion(name, self.functions().map(|(name, _)| name));
            Error::input(format!(
                "`{key}`: {} defines no function `{name}`; {advice}",
                spec.source.display()
            ))
        })
    }

    /// The function that the experiment names, or else the only one that can be meant.
    pub fn kernel(&self, spec: &KernelSpec) -> Result<&Item> {
        if let Some(name) = &spec.function {
            return self.function(spec, "function", name);
        }
        let own = self.functions().filter(|(name, item)| {
            item.home == Home::Source && Some(*name) != spec.init.as_deref()
        });
        let mut candidates: Vec<_> = own
            .filter(|(_, item)| self.has_loop(item.tokens.clone()))
            .collect();
        let is_marked = |&(_, item): &(&str, &Item)| {
            item.tokens
                .clone()
                .any(|at| self.expanded.pragma(at) == Some("scop"))
        };
        let is_not_main = |&(name, _): &(&str, &Item)| name != "main";
        for preferred in [&is_marked as &dyn Fn(&(&str, &Item)) -> bool, &is_not_main] {
            if candidates.iter().any(preferred) {
                candidates.retain(preferred);
            }
        }
        let source = spec.source.display();
        match candidates[..] {
            [(_, item)] => Ok(item),
            [] => Err(Error::input(format!(
                "{source} defines no function with a loop"
            ))),
            _ => {
                let names: Vec<_> = candidates
                    .iter()
                    .map(|(name, item)| {
                        format!("`{name}` ({})", self.expanded.place(item.tokens.start))
                    })
                    .collect();
                Err(Error::input(format!(
                    "{source} has several functions with loops: {}; name one as `function` (--function)",
                    names.join(", ")
                )))
            }
        }
    }

    /// Whether the tokens hold a loop, other than the `do ... while (0)` of a macro.
    pub fn has_loop(&self, mut tokens: Range<usize>) -> bool {
        tokens.any(|at| match self.expanded.word(at) {
            "while" => !self.expanded.words(at + 2..at + 4).eq(["0", ")"]),
            word => word == "for",
        })
    }

    /// Some tokens as the user wrote them, on one line.
    pub fn quote(&self, tokens: Range<usize>) -> String {
        match self.map.bytes_of(&tokens) {
            Some(bytes) => String::from_utf8_lossy(&self.bytes[bytes])
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" "),
            None => self.expanded.quote(tokens),
        }
    }
}
