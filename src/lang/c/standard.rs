//! C23 and GNU C in the words of C11, which is what lang-c reads.

use super::lex::Kind;
use super::preprocess::Expanded;
use rustc_hash::FxHashSet;

/// The edition of C that the compiler was reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    BeforeC23,
    /// Such compilers differ in which parts of C23 they have.
    DraftC23,
    C23,
}

/// Words that begin a declaration and nothing else.
const SPECIFIERS: &str = "void char short int long float double signed unsigned _Bool struct union \
    enum const volatile static extern register auto typedef typeof __typeof __typeof__ \
    _Static_assert _Thread_local";

/// Specifiers that say nothing of the type.
const TYPELESS: [&str; 7] = [
    "static", "extern", "register", "auto", "const", "volatile", "inline",
];

/// In place of a token: an addition that comes before all.
pub const START: usize = usize::MAX;

/// Whether it is a constant of a `_BitInt` type.
pub fn is_bit_precise(number: &str) -> bool {
    number.starts_with(|c: char| c.is_ascii_digit())
        && (number.contains("wb") || number.contains("WB"))
}

impl Standard {
    pub fn of(text: &Expanded) -> Self {
        let mut definitions = text.macros.definitions("__STDC_VERSION__");
        let version = definitions.next().map(|it| it.body.trim_end_matches('L'));
        match version.and_then(|digits| digits.parse().ok()).unwrap_or(0) {
            ..=201710 => Self::BeforeC23,
            201711..202311 => Self::DraftC23,
            _ => Self::C23,
        }
    }

    pub fn has_c23_keywords(self) -> bool {
        self > Self::BeforeC23
    }

    /// The word that the parser gets for a token.
    pub fn word(self, text: &Expanded, at: usize) -> &str {
        match text.word(at) {
            "__int128" | "_BitInt" => "_Complex",
            "__real__" | "__real" | "__imag__" | "__imag" => "~",
            "__thread" => "static",
            "__typeof_unqual__" | "__typeof_unqual" => "typeof",
            word if !self.has_c23_keywords() => word,
            "alignof" => "_Alignof",
            "constexpr" => "const",
            "static_assert" => "_Static_assert",
            "thread_local" => "_Thread_local",
            "typeof_unqual" => "typeof",
            "auto" if is_inferred(text, at) => "__auto_type",
            word => word,
        }
    }

    /// What C11 needs after some tokens: a statement for a label, a message for an assertion, the
    /// middle of `a ?: b`, and the `int` that old C implies.
    pub fn omissions(
        self,
        text: &Expanded,
        visible: &[usize],
        typedefs: &FxHashSet<String>,
    ) -> Vec<(usize, &'static str)> {
        let word = |nth: usize| visible.get(nth).map_or("", |&at| self.word(text, at));
        let starts_declaration = |nth: usize| {
            SPECIFIERS.split(' ').any(|known| known == word(nth))
                || typedefs.contains(word(nth))
                    && (word(nth + 1) == "*" || super::lex::is_word(word(nth + 1)))
        };
        let is_name = |nth: usize| {
            super::lex::is_word(word(nth))
                && !starts_declaration(nth)
                && !typedefs.contains(word(nth))
                && !word(nth).starts_with('_')
        };
        let lacks_type = |nth: usize| {
            let before = (0..nth)
                .rev()
                .map(word)
                .find(|word| !TYPELESS.contains(word));
            before.is_none_or(|word| [";", "{", "}", "(", ")", ","].contains(&word))
                && is_name(nth + 1)
                && [";", "=", ",", "[", "(", ")"].contains(&word(nth + 2))
        };
        let first = (is_name(0) && word(1) == "(" && word(0) != "asm").then_some((START, "int "));
        let after = |(nth, &at): (usize, &usize)| match word(nth) {
            ":" if word(nth + 1) == "}" || starts_declaration(nth + 1) => Some((at, ";")),
            "?" if word(nth + 1) == ":" => Some((at, " 0 ")),
            "_Static_assert" => {
                let last = text.closing(at + 1)? - 1;
                (!text.word(last).ends_with('"')).then_some((last, ",\"\""))
            }
            own if TYPELESS.contains(&own) && lacks_type(nth) => Some((at, " int ")),
            _ => None,
        };
        first
            .into_iter()
            .chain(visible.iter().enumerate().filter_map(after))
            .collect()
    }
}

/// Whether the `auto` at a token has only qualifiers between it and `name =`.
fn is_inferred(text: &Expanded, at: usize) -> bool {
    let is_qualifier = |at: &usize| {
        matches!(
            text.word(*at),
            "const" | "constexpr" | "volatile" | "static"
        )
    };
    let name = (at + 1..).find(|at| !is_qualifier(at));
    name.is_some_and(|name| text.word(name + 1) == "=")
}

/// The last token of the type in `enum tag : type {`, if the token at `colon` is that colon.
pub fn end_of_underlying_type(text: &Expanded, colon: usize) -> Option<usize> {
    let mut before = text.words(colon.saturating_sub(2)..colon);
    if text.word(colon) != ":" || !before.any(|word| word == "enum") {
        return None;
    }
    let end = (colon + 1..text.tokens.len()).find(|&at| text.tokens[at].kind != Kind::Word)?;
    (text.word(end) == "{").then_some(end - 1)
}
