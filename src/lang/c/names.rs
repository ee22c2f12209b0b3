//! The functions and variables that a file defines or only declares, and which uses which.
//!
//! It goes by tokens, so it also sees into code that cannot be lowered. A local variable with the
//! name of a global counts as that global, which only links more than is needed.

use super::file::File;
use super::lex::Kind;
use super::parse::{Item, declared_name};
use super::preprocess::Home;
use crate::Result;
use crate::lang::KernelSpec;
use crate::lang::link::{Extras, Linked, Mention};
use lang_c::ast::{Declarator, DeclaratorKind, DerivedDeclarator, ExternalDeclaration};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The keywords that a bracket may follow.
#[rustfmt::skip]
const KEYWORDS: [&str; 28] = [
    "if", "else", "for", "while", "do", "switch", "case", "return", "sizeof", "alignof", "typeof", "typeof_unqual",
    "static_assert", "asm", "volatile", "const", "restrict", "goto", "void", "bool", "char", "short", "int", "long",
    "float", "double", "signed", "unsigned",
];

pub struct Names<'a> {
    file: &'a File,
    /// Each with its body or its initialiser.
    defined: FxHashMap<&'a str, Range<usize>>,
    declared: FxHashMap<&'a str, Home>,
}

impl<'a> Names<'a> {
    pub fn of(file: &'a File) -> Self {
        let mut names = Self {
            file,
            defined: FxHashMap::default(),
            declared: FxHashMap::default(),
        };
        for (name, item) in file.functions() {
            (names.defined).insert(name, item.body.clone().unwrap_or_default());
        }
        file.parsed.items.iter().for_each(|item| names.note(item));
        names
    }

    /// All that the functions `roots` lead to, in this file and in others.
    pub fn link(&self, spec: &KernelSpec, roots: &[&str], extras: &Extras) -> Result<Linked> {
        Linked::find(spec, roots, extras, &|name| self.used_by(name))
    }

    fn note(&mut self, item: &Item) {
        let Ok(ExternalDeclaration::Declaration(declaration)) = &item.tree else {
            return;
        };
        let text = &self.file.expanded;
        let has = |keyword| text.words(item.tokens.clone()).any(|word| word == keyword);
        let (is_extern, is_typedef) = (has("extern"), has("typedef"));
        for one in &declaration.node.declarators {
            let declarator = &one.node.declarator.node;
            let Some(span) = declared_name(declarator) else {
                continue;
            };
            let name = text.word(item.tokens_of(span).start);
            match &one.node.initializer {
                Some(value) => drop(self.defined.insert(name, item.tokens_of(value.span))),
                None if !is_typedef && (is_extern || is_function(declarator)) => {
                    self.declared.entry(name).or_insert(item.home);
                }
                None => drop(self.defined.entry(name).or_default()),
            }
        }
    }

    /// What another file would define for it. A `weakref` only looks like a definition.
    fn linked_as<'n>(&'n self, name: &'n str) -> &'n str {
        match self.defined.get(name) {
            Some(value) if !value.is_empty() => name,
            _ => self.file.symbols.symbol(name),
        }
    }

    fn used_by(&self, name: &str) -> Option<Vec<Mention>> {
        let text = &self.file.expanded;
        let body = self.defined.get(name)?.clone();
        let externs = self.externs_in(body.clone());
        let mention = |at: usize| {
            let word = text.word(at);
            // A function may be declared in a block, or not at all.
            let is_called =
                text.word(at + 1) == "(" && !word.starts_with('_') && !KEYWORDS.contains(&word);
            let is_name = text.tokens[at].kind == Kind::Word
                && !self.file.parsed.hidden[at]
                && !matches!(text.word(at - 1), "." | "->")
                && (is_called
                    || externs.contains(&word)
                    || self.defined.contains_key(word)
                    || self.declared.contains_key(word));
            is_name.then(|| Mention {
                name: self.linked_as(word).to_owned(),
                place: text.place(at),
                is_standard: self.declared.get(word) == Some(&Home::System),
            })
        };
        Some(body.filter_map(mention).collect())
    }

    /// The variables that blocks among these tokens declare as `extern`.
    fn externs_in(&self, tokens: Range<usize>) -> Vec<&str> {
        let (text, mut names) = (&self.file.expanded, Vec::new());
        for start in tokens.clone().filter(|&at| text.word(at) == "extern") {
            let mut depth = 0;
            for at in (start..tokens.end).take_while(|&at| text.word(at) != ";") {
                depth += i32::from(matches!(text.word(at), "(" | "["))
                    - i32::from(matches!(text.word(at), ")" | "]"));
                let is_declared = text.tokens[at].kind == Kind::Word
                    && matches!(text.word(at + 1), "[" | "," | ";");
                names.extend((depth == 0 && is_declared).then(|| text.word(at)));
            }
        }
        names
    }
}

fn is_function(declarator: &Declarator) -> bool {
    let has_parameters = declarator.derived.iter().any(|derived| {
        matches!(
            derived.node,
            DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_)
        )
    });
    match &declarator.kind.node {
        DeclaratorKind::Declarator(inner) if !inner.node.derived.is_empty() => {
            is_function(&inner.node)
        }
        _ => has_parameters,
    }
}

/// C to follow the file that gives each `inline` function that is reached a body of its own, which
/// in the user's program another file may do.
pub fn external_definitions(file: &File, linked: &Linked) -> String {
    let needs_one = |(name, item): &(&str, &Item)| {
        let head = item.tokens.start..item.body.as_ref().map_or(0, |body| body.start);
        let has = |keyword| {
            (file.expanded.words(head.clone())).any(|word| word.trim_matches('_') == keyword)
        };
        linked.own.contains(*name) && has("inline") && !has("static")
    };
    let declare = |(name, _)| format!("#undef {name}\nextern __typeof__({name}) {name};\n");
    file.functions().filter(needs_one).map(declare).collect()
}
