//! Which bytes of the user's file each preprocessed token comes from.
//!
//! The preprocessor tells only lines. So the file is cut into pieces (a token, a use of a macro with
//! its arguments, a directive) and preprocessed again with a numbered marker in front of each. The
//! same run quotes the macros that a piece may use, which gives their expansions at that place.

use super::lex::{self, Kind};
use super::macros::Macros;
use super::preprocess::{self, BYTE_ORDER_MARK, Expanded};
use crate::lang::KernelSpec;
use crate::{ErrorKind, Result};
use std::io::Write;
use std::ops::Range;

const QUOTING: [&str; 3] = [
    "-E",
    "-D__itercomp_quote(...)=#__VA_ARGS__",
    "-D__itercomp_text(...)=__itercomp_quote(__VA_ARGS__)",
];

/// A stretch of the user's file that the preprocessor treats as one.
#[derive(Debug)]
pub struct Piece {
    pub bytes: Range<usize>,
    pub is_directive: bool,
    /// What it became. None if a conditional left it out, or if that could not be found out.
    pub tokens: Option<Range<usize>>,
    /// The object-like macros that it may use.
    pub macros: Vec<MacroUse>,
}

/// An object-like macro, as it expands at one place.
#[derive(Clone, Debug)]
pub struct MacroUse {
    pub name: String,
    pub expansion: String,
    /// Whether the piece names it, and not only another macro's body.
    pub is_written: bool,
}

/// The pieces of the user's file, in order.
#[derive(Debug)]
pub struct SourceMap {
    pub pieces: Vec<Piece>,
    /// For each token, its piece.
    owners: Vec<Option<usize>>,
}

impl SourceMap {
    pub fn new(spec: &KernelSpec, text: &[u8], expanded: &Expanded) -> Result<Self> {
        let mut map = Self {
            pieces: cut(text, &expanded.macros),
            owners: vec![None; expanded.tokens.len()],
        };
        let asked = spec
            .args
            .values()
            .chain(spec.extents.values())
            .map(ToString::to_string)
            .filter(|text| is_balanced(text));
        let macros = asked
            .map(|name| MacroUse {
                expansion: name.clone(),
                name,
                is_written: true,
            })
            .collect();
        map.pieces.push(Piece {
            bytes: text.len()..text.len(),
            is_directive: false,
            tokens: None,
            macros,
        });
        match preprocess::compile(spec, &map.marked(text), &QUOTING) {
            Ok(output) => map.read_markers(&Expanded::new(&output), expanded),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            // Macros that open a bracket for another to close do not survive the markers. The
            // kernel can still be evaluated; rewriting it says why not.
            Err(_) => {}
        }
        Ok(map)
    }

    /// One of the experiment's C expressions, with the file's macros expanded.
    pub fn expansion<'a>(&'a self, text: &'a str) -> &'a str {
        let mut asked = self.pieces.last().into_iter().flat_map(|last| &last.macros);
        asked
            .find(|used| used.name == text)
            .map_or(text, |used| &used.expansion)
    }

    /// The position among `pieces` of the one that a token comes from.
    pub fn owner(&self, token: usize) -> Option<usize> {
        *self.owners.get(token)?
    }

    /// The pieces that some tokens come from.
    pub fn pieces_of(&self, tokens: Range<usize>) -> &[Piece] {
        let mut owners = tokens.filter_map(|token| self.owner(token));
        owners.next().map_or(&[], |first| {
            &self.pieces[first..=owners.next_back().unwrap_or(first)]
        })
    }

    /// The bytes that became these tokens and no others.
    pub fn bytes_of(&self, tokens: &Range<usize>) -> Option<Range<usize>> {
        let first = &self.pieces[self.owner(tokens.start)?];
        let last = &self.pieces[self.owner(tokens.end.checked_sub(1)?)?];
        (first.tokens.as_ref()?.start == tokens.start && last.tokens.as_ref()?.end == tokens.end)
            .then_some(first.bytes.start..last.bytes.end)
    }

    fn marked(&self, text: &[u8]) -> Vec<u8> {
        let (mut marked, mut copied) = (Vec::new(), 0);
        for (number, piece) in self.pieces.iter().enumerate() {
            marked.extend(&text[copied..piece.bytes.start]);
            copied = piece.bytes.start;
            let quotes: String = piece
                .macros
                .iter()
                .map(|used| format!("__itercomp_text({}) ", used.name))
                .collect();
            let gap = if piece.bytes.is_empty() { "\n\n" } else { " " };
            write!(
                marked,
                "{gap}@ {number} {quotes}{}",
                if piece.is_directive { "\n" } else { "" }
            )
            .ok();
        }
        marked.extend(&text[copied..]);
        marked
    }

    fn read_markers(&mut self, marked: &Expanded, expanded: &Expanded) {
        let (mut found, mut at, mut current) = (Vec::new(), 0, None);
        while at < marked.tokens.len() {
            let number = marked
                .word(at + 1)
                .parse::<usize>()
                .ok()
                .filter(|&number| marked.word(at) == "@" && number < self.pieces.len());
            let Some(number) = number else {
                found.push((at, current));
                at += 1;
                continue;
            };
            let piece = &mut self.pieces[number];
            for (used, quoted) in piece.macros.iter_mut().zip(at + 2..) {
                used.expansion = unquoted(marked.word(quoted));
            }
            at += 2 + piece.macros.len();
            piece.macros.retain(|used| used.expansion != used.name);
            (piece.tokens, current) = (Some(0..0), Some(number));
        }
        // Code that an `#if` leaves out uses no macro, and has no expansion of one to show.
        let skipped = self.pieces.iter_mut().filter(|own| own.tokens.is_none());
        skipped.for_each(|own| own.macros.clear());
        self.align(&found, marked, expanded);
    }

    /// Matches the two runs from both ends. Numbers and words may differ, as `__LINE__` does.
    fn align(&mut self, found: &[(usize, Option<usize>)], marked: &Expanded, expanded: &Expanded) {
        let is_alike = |&(token, &(other, _)): &(usize, &(usize, Option<usize>))| {
            let kind = expanded.tokens[token].kind;
            kind == marked.tokens[other].kind
                && (kind != Kind::Punctuator || expanded.word(token) == marked.word(other))
        };
        let all = 0..expanded.tokens.len();
        let front: Vec<_> = all.clone().zip(found).take_while(is_alike).collect();
        let back = all.rev().zip(found.iter().rev()).take_while(is_alike);
        let unmatched = found.len().min(expanded.tokens.len()) - front.len();
        for (token, &(_, owner)) in back.take(unmatched).chain(front) {
            self.owners[token] = owner;
        }
        for (token, owner) in self.owners.iter().enumerate() {
            if let Some(range) = owner.and_then(|owner| self.pieces[owner].tokens.as_mut()) {
                *range = if range.end == 0 { token } else { range.start }..token + 1;
            }
        }
    }
}

/// Whether `text` can be a macro's argument.
fn is_balanced(text: &str) -> bool {
    let quoted = format!("({text})");
    let words = lex::words(&quoted);
    !text.contains('\n')
        && lex::closing(0, words.len(), |at| words[at].as_bytes()) == Some(words.len() - 1)
}

fn unquoted(string: &str) -> String {
    let inner = string
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or_default();
    inner
        .split("\\\\")
        .map(|part| part.replace("\\\"", "\""))
        .collect::<Vec<_>>()
        .join("\\")
}

fn cut(text: &[u8], macros: &Macros) -> Vec<Piece> {
    let skipped = if text.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    let text = &text[skipped..];
    let tokens = lex::tokens(text);
    let bytes = |at: usize| {
        tokens
            .get(at)
            .map_or(&[][..], |token| &text[token.bytes.clone()])
    };
    let word = |at: usize| std::str::from_utf8(bytes(at)).unwrap_or_default();
    let (mut pieces, mut at) = (Vec::new(), 0);
    while at < tokens.len() {
        let mut last = at;
        while bytes(last + 1) == b"("
            && may_take_arguments(word(at), macros)
            && let Some(close) = lex::closing(last + 1, tokens.len(), bytes)
        {
            last = close;
            if !ends_in_macro(word(at), macros) {
                break;
            }
        }
        pieces.push(Piece {
            bytes: tokens[at].bytes.start + skipped..tokens[last].bytes.end + skipped,
            is_directive: tokens[at].kind == Kind::Directive,
            tokens: None,
            macros: uses(&(at..=last).map(word).collect::<Vec<_>>(), macros),
        });
        at = last + 1;
    }
    pieces
}

fn may_take_arguments(name: &str, macros: &Macros) -> bool {
    let takes = |name: &str| {
        name == "_Pragma"
            || macros
                .definitions(name)
                .any(|definition| definition.takes_arguments)
    };
    takes(name)
        || macros.definitions(name).next().is_some() && macros.reach([name]).into_iter().any(takes)
}

/// Whether the expansion may end in the name of a macro, which a further `(` would call.
fn ends_in_macro(name: &str, macros: &Macros) -> bool {
    let mut bodies = macros
        .reach([name])
        .into_iter()
        .flat_map(|name| macros.definitions(name));
    bodies.any(|definition| {
        lex::words(&definition.body)
            .last()
            .is_some_and(|last| lex::is_word(last))
    })
}

fn uses(written: &[&str], macros: &Macros) -> Vec<MacroUse> {
    if macros.definitions(written[0]).next().is_none() {
        return Vec::new();
    }
    let is_wanted = |name: &&str| {
        macros
            .definitions(name)
            .any(|it| !it.takes_arguments && (!it.is_system || written.contains(name)))
            && macros
                .reach([*name])
                .into_iter()
                .flat_map(|name| macros.definitions(name))
                .all(|it| is_balanced(&it.body))
    };
    let used = |name: &str| MacroUse {
        name: name.to_owned(),
        expansion: String::new(),
        is_written: written.contains(&name),
    };
    macros
        .reach(written.iter().copied())
        .into_iter()
        .filter(is_wanted)
        .map(used)
        .collect()
}
