//! Parsing with lang-c, one file-scope declaration at a time.
//!
//! Of the system headers, only the declarations that the user's code leads to are parsed. So a
//! header, or a function, that lang-c cannot read matters only if the kernel needs it.

use super::lex::Kind;
use super::preprocess::{Expanded, Home};
use super::standard::{self, Standard};
use crate::{Error, Result};
use lang_c::ast::{
    DeclarationSpecifier, Declarator, DeclaratorKind, ExternalDeclaration, StorageClassSpecifier,
};
use lang_c::driver::{Config, parse_preprocessed};
use lang_c::span::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::ops::Range;

const MAX_BRACKET_DEPTH: usize = 256;
/// Of a declaration or a function, without the numbers and commas of tables.
const MAX_TOKENS: usize = 100_000;

/// Types of the compiler's own, which lang-c is told are typedefs.
const BUILT_IN_TYPES: [&str; 9] = [
    "__auto_type",
    "__int128_t",
    "__uint128_t",
    "__float128",
    "__float80",
    "__fp16",
    "__bf16",
    "__label__",
    "__builtin_ms_va_list",
];
/// Attributes that change what a type or a variable means.
const MEANINGFUL: [&str; 8] = [
    "scalar_storage_order",
    "ms_struct",
    "vector_size",
    "ext_vector_type",
    "mode",
    "cleanup",
    "alias",
    "may_alias",
];

/// A declaration or a function definition at file scope.
#[derive(Debug)]
pub struct Item {
    pub tokens: Range<usize>,
    /// A function's body.
    pub body: Option<Range<usize>>,
    pub home: Home,
    /// The tree, or the message that says why there is none.
    pub tree: std::result::Result<ExternalDeclaration, String>,
    /// Where each of its tokens starts in the parser's text.
    starts: Vec<usize>,
}

/// The parsed file.
#[derive(Debug)]
pub struct Parsed {
    pub items: Vec<Item>,
    /// The tokens that the parser does not see: attributes and pragmas.
    pub hidden: Vec<bool>,
    pub standard: Standard,
    typedefs: FxHashSet<String>,
}

impl Item {
    /// One with no tokens.
    pub fn empty() -> Self {
        Self {
            tokens: 0..0,
            body: None,
            home: Home::Source,
            tree: Err(String::new()),
            starts: Vec::new(),
        }
    }

    /// The tokens under a span of its tree.
    pub fn tokens_of(&self, span: Span) -> Range<usize> {
        let position = |offset| self.tokens.start + self.starts.partition_point(|&at| at < offset);
        position(span.start)..position(span.end)
    }

    /// The name of the function that it defines.
    pub fn function_name<'a>(&self, expanded: &'a Expanded, hidden: &[bool]) -> Option<&'a str> {
        let head = self.tokens.start..self.body.as_ref()?.start;
        let name = match &self.tree {
            Ok(ExternalDeclaration::FunctionDefinition(function)) => {
                self.tokens_of(declared_name(&function.node.declarator.node)?)
                    .start
            }
            _ => head
                .into_iter()
                .find(|&at| !hidden[at] && !hidden[at + 1] && expanded.word(at + 1) == "(")?,
        };
        Some(expanded.word(name))
    }
}

/// Where the name is that a declarator declares.
pub fn declared_name(declarator: &Declarator) -> Option<Span> {
    match &declarator.kind.node {
        DeclaratorKind::Abstract => None,
        DeclaratorKind::Identifier(name) => Some(name.span),
        DeclaratorKind::Declarator(inner) => declared_name(&inner.node),
    }
}

/// Refuses nesting that would overflow a parser's stack, the C compiler's included.
pub fn check_nesting(expanded: &Expanded) -> Result<()> {
    let mut depth = 0usize;
    for position in 0..expanded.tokens.len() {
        depth = depth.saturating_add_signed(bracket(expanded.word(position)));
        if depth > MAX_BRACKET_DEPTH {
            let message =
                format!("brackets are nested more than {MAX_BRACKET_DEPTH} deep; use temporaries");
            return Err(Error::input(message).at(expanded.place(position)));
        }
    }
    Ok(())
}

fn bracket(word: &str) -> isize {
    isize::from(matches!(word, "(" | "[" | "{")) - isize::from(matches!(word, ")" | "]" | "}"))
}

impl Parsed {
    pub fn new(expanded: &Expanded) -> Self {
        let standard = Standard::of(expanded);
        let keyword = standard.has_c23_keywords().then_some("bool");
        let typedefs = BUILT_IN_TYPES
            .into_iter()
            .chain(keyword)
            .map(String::from)
            .collect();
        let mut parsed = Self {
            items: Vec::new(),
            hidden: hide(expanded),
            standard,
            typedefs,
        };
        let all = split(expanded, &parsed.hidden);
        for number in needed(&all, expanded) {
            let (tokens, body) = all[number].clone();
            let item = parsed.parse(tokens, body, expanded, &parsed.hidden);
            parsed.typedefs.extend(parsed.typedefs_of(&item, expanded));
            parsed.items.push(item);
        }
        parsed
    }

    /// Parses one declaration that is not part of the file, but may use its typedefs.
    pub fn aside(&self, text: &Expanded) -> Item {
        let hidden = hide(text);
        self.parse(0..text.tokens.len(), None, text, &hidden)
    }

    fn parse(
        &self,
        tokens: Range<usize>,
        body: Option<Range<usize>>,
        expanded: &Expanded,
        hidden: &[bool],
    ) -> Item {
        let visible: Vec<usize> = tokens.clone().filter(|&at| !hidden[at]).collect();
        let attempt = |additions: &[(usize, &str)]| {
            let (text, starts) = self.text(tokens.clone(), expanded, hidden, additions);
            let mut item = Item {
                tokens: tokens.clone(),
                body: body.clone(),
                home: expanded.tokens[tokens.start].home,
                tree: Err(String::new()),
                starts,
            };
            item.tree = tree(&item, text, expanded);
            item
        };
        let plain = attempt(&[]);
        if plain.tree.is_ok() {
            return plain;
        }
        attempt(&self.standard.omissions(expanded, &visible, &self.typedefs))
    }

    /// The parser's text, with `additions` after their tokens, and where each token starts in it.
    fn text(
        &self,
        tokens: Range<usize>,
        expanded: &Expanded,
        hidden: &[bool],
        additions: &[(usize, &str)],
    ) -> (String, Vec<usize>) {
        let word = |at| self.standard.word(expanded, at);
        let used: BTreeSet<&str> = (tokens.clone().map(word))
            .filter(|word| self.typedefs.contains(*word))
            .collect();
        let mut text: String = used
            .into_iter()
            .map(|name| format!("typedef int {};", for_parser(name, Kind::Word)))
            .collect();
        text.extend(
            (additions.iter())
                .filter(|(after, _)| *after == standard::START)
                .map(|(_, more)| *more),
        );
        let (mut starts, mut end) = (Vec::new(), expanded.tokens[tokens.start].bytes.start);
        for at in tokens {
            let token = &expanded.tokens[at];
            text.extend((token.bytes.start > end).then_some(' '));
            starts.push(text.len());
            match hidden[at] {
                true => text.push(' '),
                false => text.push_str(&for_parser(word(at), token.kind)),
            }
            text.extend(
                additions
                    .iter()
                    .filter(|(after, _)| *after == at)
                    .map(|(_, more)| *more),
            );
            end = token.bytes.end;
        }
        (text, starts)
    }

    fn typedefs_of(&self, item: &Item, expanded: &Expanded) -> Vec<String> {
        let is_typedef = |specifier: &DeclarationSpecifier| matches!(specifier, DeclarationSpecifier::StorageClass(class) if class.node == StorageClassSpecifier::Typedef);
        let names: Vec<usize> = match &item.tree {
            Ok(ExternalDeclaration::Declaration(declaration))
                if declaration
                    .node
                    .specifiers
                    .iter()
                    .any(|it| is_typedef(&it.node)) =>
            {
                let spans = declaration
                    .node
                    .declarators
                    .iter()
                    .filter_map(|it| declared_name(&it.node.declarator.node));
                spans.map(|span| item.tokens_of(span).start).collect()
            }
            Err(_) if expanded.word(item.tokens.start) == "typedef" => item
                .tokens
                .clone()
                .rfind(|&at| !self.hidden[at] && expanded.tokens[at].kind == Kind::Word)
                .into_iter()
                .collect(),
            _ => Vec::new(),
        };
        names
            .into_iter()
            .map(|name| expanded.word(name).to_owned())
            .collect()
    }

    /// An attribute among `tokens` that changes a meaning, or one of `others`.
    pub fn attribute<'a>(
        &self,
        tokens: Range<usize>,
        others: &[&str],
        expanded: &'a Expanded,
    ) -> Option<&'a str> {
        let mut words = tokens
            .filter(|&at| self.hidden.get(at) == Some(&true))
            .map(|at| expanded.word(at).trim_matches('_'));
        words.find(|word| MEANINGFUL.contains(word) || others.contains(word))
    }
}

fn tree(
    item: &Item,
    text: String,
    expanded: &Expanded,
) -> std::result::Result<ExternalDeclaration, String> {
    let counts = |at: &usize| {
        expanded.tokens[*at].kind != Kind::Number && !matches!(expanded.word(*at), "," | "{" | "}")
    };
    if item.tokens.clone().filter(counts).count() > MAX_TOKENS {
        return Err(format!(
            "{}: this is longer than {MAX_TOKENS} tokens; split it",
            expanded.place(item.tokens.start)
        ));
    }
    let failure = |offset: usize| {
        let at = item.tokens_of(Span::span(offset, offset)).start;
        format!(
            "{}: the C at `{}` is an extension that cannot be parsed; write it in C11",
            expanded.place(at),
            expanded.word(at)
        )
    };
    let mut parsed =
        parse_preprocessed(&Config::with_gcc(), text).map_err(|error| failure(error.offset))?;
    let last = parsed.unit.0.pop();
    last.map(|last| last.node).ok_or_else(|| failure(0))
}

/// A token as lang-c can read it. Names and strings are read from the tokens.
fn for_parser(word: &str, kind: Kind) -> String {
    match kind {
        Kind::Number if standard::is_bit_precise(word) => "0".to_owned(),
        Kind::Number => word.replace('\'', ""),
        Kind::Quoted => if word.ends_with('"') { "\"\"" } else { "'x'" }.to_owned(),
        _ => word
            .bytes()
            .map(|byte| {
                if byte.is_ascii() && byte != b'$' {
                    byte as char
                } else {
                    (b'A' + byte % 26) as char
                }
            })
            .collect(),
    }
}

fn hide(expanded: &Expanded) -> Vec<bool> {
    let mut hidden = vec![false; expanded.tokens.len()];
    for at in 0..hidden.len() {
        let last = match (expanded.word(at), expanded.word(at + 1)) {
            ("__attribute__" | "__attribute" | "__declspec" | "_Alignas" | "alignas", "(") => {
                expanded.closing(at + 1)
            }
            ("[", "[") => expanded.closing(at),
            ("__extension__", _) => Some(at),
            ("(", _) if at > 0 && expanded.word(at - 1) == "_BitInt" => expanded.closing(at),
            ("inline" | "__inline" | "__inline__", _) => {
                let mut before = expanded.words(at.saturating_sub(2)..at);
                before
                    .any(|word| word.trim_matches('_') == "asm")
                    .then_some(at)
            }
            (":", _) => standard::end_of_underlying_type(expanded, at),
            _ => (expanded.tokens[at].kind == Kind::Directive).then_some(at),
        };
        last.into_iter()
            .for_each(|last| hidden[at..=last].fill(true));
    }
    hidden
}

/// The tokens of each item, and of its body.
fn split(expanded: &Expanded, hidden: &[bool]) -> Vec<(Range<usize>, Option<Range<usize>>)> {
    let mut items = Vec::new();
    let (mut start, mut at) = (0, 0);
    // The last visible token, what stood before the last `(`, and what the item has shown so far.
    let (mut previous, mut callee, mut has_value, mut is_old_style) = ("", "", false, false);
    while at < hidden.len() {
        let (word, first, mut last) = (expanded.word(at), at, at);
        if hidden[at] {
            start += usize::from(start == at && expanded.tokens[at].kind == Kind::Directive);
            at += 1;
            continue;
        }
        if bracket(word) > 0 {
            last = expanded.closing(at).unwrap_or(hidden.len() - 1);
        }
        let follows_parameters = previous == ")" && !has_value && !takes_brackets(callee);
        is_old_style |=
            follows_parameters && expanded.tokens[at].kind == Kind::Word && !takes_brackets(word);
        let is_body = word == "{" && (follows_parameters || previous == ";");
        has_value |= word == "=";
        callee = if word == "(" { previous } else { callee };
        (previous, at) = (expanded.word(last), last + 1);
        if is_body || word == ";" && !is_old_style {
            items.push((start..at, is_body.then_some(first..at)));
            (start, previous, has_value, is_old_style) = (at, "", false, false);
        }
    }
    items
}

fn takes_brackets(word: &str) -> bool {
    matches!(
        word.trim_matches('_'),
        "asm"
            | "typeof"
            | "typeof_unqual"
            | "Atomic"
            | "BitInt"
            | "Static_assert"
            | "static_assert"
            | "volatile"
    )
}

/// The user's items, and those of system headers that they lead to.
fn needed(items: &[(Range<usize>, Option<Range<usize>>)], expanded: &Expanded) -> BTreeSet<usize> {
    let (mut declaring, mut open) = (FxHashMap::default(), Vec::new());
    for (number, (tokens, body)) in items.iter().enumerate() {
        if expanded.tokens[tokens.start].home != Home::System {
            open.push(number);
            continue;
        }
        // A name's first mention outside a body is its declaration, and a tag's is before its `{`.
        let is_enum = expanded
            .words(tokens.clone())
            .take(3)
            .any(|word| word == "enum");
        let mut depth = 0;
        for at in tokens.start..body.as_ref().map_or(tokens.end, |body| body.start) {
            let word = expanded.word(at);
            depth += i32::from(word == "{") - i32::from(word == "}");
            if expanded.tokens[at].kind == Kind::Word && (depth == 0 || is_enum) {
                declaring
                    .entry((word, expanded.word(at + 1) == "{"))
                    .or_insert(number);
            }
        }
    }
    // New code may be written with these, though the user's is not.
    let wide = ["int32_t", "uint32_t", "int64_t", "uint64_t"];
    open.extend(
        wide.into_iter()
            .filter_map(|name| declaring.remove(&(name, false))),
    );
    let mut needed = BTreeSet::new();
    while let Some(number) = open.pop() {
        if needed.insert(number) {
            let words = expanded.words(items[number].0.clone());
            open.extend(
                words
                    .flat_map(|word| [(word, false), (word, true)])
                    .filter_map(|key| declaring.remove(&key)),
            );
        }
    }
    needed
}
