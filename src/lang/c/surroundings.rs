//! What a file says about its variables and its arithmetic in places that the parser passes over:
//! pragmas, attributes, assembler names, and functions other than the kernel.

use super::lex::{self, Kind};
use super::preprocess::{self, Expanded, Home};
use super::state_words::{ERRNO, PRINT_ERRNO, READ_FLOAT_FLAGS, SET_ROUNDING};
use crate::lang::KernelSpec;
use crate::loops::ir::Surroundings;
use crate::{ErrorKind, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Names go by their text here, so a set may hold too many. That only refuses more.
#[derive(Debug, Default)]
pub struct Symbols {
    /// Each thread has its own variable of such a name.
    pub per_thread: FxHashSet<String>,
    /// Another name may stand for the same memory, or the same function.
    pub aliased: FxHashSet<String>,
    /// The linker may take another file's function of such a name.
    pub weak: FxHashSet<String>,
    /// The linker knows these by other names.
    labels: FxHashMap<String, String>,
}

impl Symbols {
    pub fn of(spec: &KernelSpec, bytes: &[u8], text: &Expanded) -> Result<Self> {
        let mut per_thread = per_thread(text);
        per_thread.extend(per_thread_under_openmp(spec, bytes, text)?);
        Ok(Self {
            per_thread,
            aliased: aliased(text),
            weak: weak(text),
            labels: labels(text),
        })
    }

    /// The name by which the linker and other files know it.
    pub fn symbol<'a>(&'a self, name: &'a str) -> &'a str {
        self.labels.get(name).map_or(name, String::as_str)
    }
}

pub fn surroundings(text: &Expanded) -> Surroundings {
    let names = |known: &[&str]| own_tokens(text).any(|at| known.contains(&text.word(at)));
    let is_defined = |name| text.macros.definitions(name).next().is_some();
    let opens_environment = |pragma| {
        matches!(
            lex::words(pragma)[..],
            ["STDC", "FENV_ACCESS", "ON"] | ["STDC", "FENV_ROUND", _] | ["fenv_access", _, "on", _]
        ) || pragma.contains("rounding-math") && !pragma.contains("no-rounding-math")
    };
    let is_active = |name: &&String| {
        let mut bodies = text.macros.definitions(name);
        bodies.any(|definition| !is_number(&definition.body))
    };
    Surroundings {
        reads_errno: (names(&ERRNO) || prints_errno(text)) && !is_defined("__NO_MATH_ERRNO__"),
        uses_float_environment: names(&SET_ROUNDING)
            || names(&READ_FLOAT_FLAGS)
            || is_defined("__ROUNDING_MATH__")
            || pragmas(text).any(opens_environment),
        asks_thread_number: names(&["omp_get_thread_num", "omp_get_ancestor_thread_num"]),
        may_pair_loops: may_pair_loops(text),
        active_macros: text.macros.names().filter(is_active).cloned().collect(),
        unreadable: Vec::new(),
    }
}

/// A file that starts no threads is called by one that does, whose loops are out of sight. OpenMP promises
/// those the same iterations only where both ask for a static schedule.
fn may_pair_loops(text: &Expanded) -> bool {
    let all: Vec<Vec<&str>> = pragmas(text).map(lex::words).collect();
    let loops: Vec<_> = all
        .iter()
        .filter(|it| it.starts_with(&["omp", "for"]))
        .collect();
    let has = |word| loops.iter().any(|it| it.contains(&word));
    let starts_threads = all.iter().any(|it| it.starts_with(&["omp", "parallel"]));
    loops.len() > 1 && has("nowait") || !starts_threads && has("static")
}

/// Whether the file calls one of [`PRINT_ERRNO`], or has a format with `%m`.
fn prints_errno(text: &Expanded) -> bool {
    // Numerical code has an `err` of its own, and a function of that name has a body.
    let has_body = |at: usize| {
        text.closing(at + 1)
            .is_some_and(|end| text.word(end + 1) == "{")
    };
    let is_function =
        |&at: &usize| PRINT_ERRNO.contains(&text.word(at)) && text.word(at + 1) == "(";
    let (defined, called): (Vec<usize>, Vec<usize>) = own_tokens(text)
        .filter(is_function)
        .partition(|&at| has_body(at));
    let is_library = |&at: &usize| defined.iter().all(|&own| text.word(own) != text.word(at));
    let is_format = |word: &str| {
        let is_width = |c: char| c.is_ascii_digit() || "#-.*".contains(c);
        let is_message = |rest: &str| rest.trim_start_matches(is_width).starts_with('m');
        word.ends_with('"') && word.replace("%%", "").split('%').skip(1).any(is_message)
    };
    called.iter().any(is_library) || own_tokens(text).any(|at| is_format(text.word(at)))
}

/// Whether a macro's body is arithmetic on numbers alone.
fn is_number(body: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_digit() || " ()+-*/<>".contains(c);
    body.chars().all(is_plain) && body.contains(|c: char| c.is_ascii_digit())
}

fn own_tokens(text: &Expanded) -> impl Iterator<Item = usize> {
    (0..text.tokens.len()).filter(|&at| text.tokens[at].home != Home::System)
}

fn pragmas(text: &Expanded) -> impl Iterator<Item = &str> {
    own_tokens(text).filter_map(|at| text.pragma(at))
}

fn per_thread(text: &Expanded) -> FxHashSet<String> {
    let keywords = (0..text.tokens.len())
        .filter(|&at| matches!(text.word(at), "_Thread_local" | "__thread" | "thread_local"));
    let listed = pragmas(text)
        .map(lex::words)
        .filter(|words| words.starts_with(&["omp", "threadprivate"]))
        .flat_map(|words| words.into_iter().skip(2));
    keywords
        .flat_map(|at| declared_after(text, at))
        .chain(listed)
        .map(String::from)
        .collect()
}

/// A parallel variant is built with `_OPENMP`, under which a file may declare more to be per thread.
fn per_thread_under_openmp(
    spec: &KernelSpec,
    bytes: &[u8],
    text: &Expanded,
) -> Result<FxHashSet<String>> {
    let source = String::from_utf8_lossy(bytes);
    let has_header = text.tokens.iter().any(|token| token.home == Home::Header);
    if !has_header && !source.contains("_OPENMP") && !source.contains("include \"") {
        return Ok(FxHashSet::default());
    }
    match preprocess::compile(spec, bytes, &["-E", "-fopenmp"]) {
        Ok(output) => Ok(per_thread(&Expanded::new(&output))),
        Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
        // This compiler cannot build the file with threads.
        Err(_) => Ok(FxHashSet::default()),
    }
}

/// The words from a token to the end of its declaration, but for extents, members and values.
fn declared_after(text: &Expanded, mut at: usize) -> Vec<&str> {
    let (mut words, mut is_value) = (Vec::new(), false);
    while !matches!(text.word(at), ";" | "") {
        match text.word(at) {
            "{" | "[" => at = text.closing(at).unwrap_or(at),
            "=" | "," => is_value = text.word(at) == "=",
            word if !is_value && text.tokens[at].kind == Kind::Word => words.push(word),
            _ => {}
        }
        at += 1;
    }
    words
}

/// The words of the declaration or the statement around a token.
fn declared_around(text: &Expanded, at: usize) -> Vec<&str> {
    let end_before = (0..at).rfind(|&at| matches!(text.word(at), ";" | "{" | "}"));
    declared_after(text, end_before.map_or(0, |end| end + 1))
}

/// The names whose symbols the linker may make one.
fn aliased(text: &Expanded) -> FxHashSet<String> {
    let mut users: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for at in own_tokens(text) {
        for symbol in quoted_by(text, at).map_or(Vec::new(), |tokens| symbols(text, tokens)) {
            users.entry(symbol).or_default().push(at);
        }
    }
    let mut aliased = FxHashSet::default();
    for (symbol, users) in &users {
        // Some linkers put an underscore before each name of C.
        let names = [symbol, symbol.strip_prefix('_').unwrap_or(symbol)];
        if users.len() > 1 || own_tokens(text).any(|at| names.contains(&text.word(at))) {
            let declared = users.iter().flat_map(|&at| declared_around(text, at));
            aliased.extend(declared.chain(names).map(String::from));
        }
    }
    let joined = pragmas(text)
        .map(lex::words)
        .filter(|words| matches!(words[..], ["weak", _, "=", _] | ["redefine_extname", ..]));
    aliased.extend(joined.flatten().map(String::from));
    aliased
}

/// Each name that an `asm` after it, a `weakref` or a pragma gives another symbol.
fn labels(text: &Expanded) -> FxHashMap<String, String> {
    let label = |at: usize| {
        let [symbol] = <[String; 1]>::try_from(symbols(text, quoted_by(text, at)?)).ok()?;
        let around = || declared_around(text, at);
        let is_attribute =
            |word: &&str| ["attribute", "weakref", "alias"].contains(&word.trim_matches('_'));
        let name = match text.word(at).trim_matches('_') {
            "asm" => declared_before(text, at)?,
            _ if around()
                .iter()
                .any(|word| word.trim_matches('_') == "weakref") =>
            {
                around().into_iter().rfind(|word| !is_attribute(word))?
            }
            _ => return None,
        };
        Some((name.to_owned(), symbol))
    };
    let renamed = pragmas(text).filter_map(|pragma| match lex::words(pragma)[..] {
        ["redefine_extname", name, symbol] => Some((name.to_owned(), symbol.to_owned())),
        _ => None,
    });
    own_tokens(text).filter_map(label).chain(renamed).collect()
}

/// The name in the declarator that ends before a token. After `if (x)` or `else`, that is the keyword.
fn declared_before(text: &Expanded, mut at: usize) -> Option<&str> {
    loop {
        at = at.checked_sub(1)?;
        if !matches!(text.word(at), "]" | ")") {
            return (text.tokens[at].kind == Kind::Word).then(|| text.word(at));
        }
        let opens =
            |open: &usize| matches!(text.word(*open), "[" | "(") && text.closing(*open) == Some(at);
        let open = (0..at).rfind(opens)?;
        // The brackets of `(*p)` hold the name; extents and parameters follow it.
        if text.word(open) == "[" || text.word(open + 1) != "*" {
            at = open;
        }
    }
}

/// The functions that an attribute or a pragma makes weak.
fn weak(text: &Expanded) -> FxHashSet<String> {
    let mut names = FxHashSet::default();
    let is_end = |at: &usize| matches!(text.word(*at), ";" | "{" | "}" | "");
    for at in own_tokens(text).filter(|&at| matches!(text.word(at), "weak" | "__weak__")) {
        let start = (0..at).rfind(is_end).map_or(0, |end| end + 1);
        let head = start..(at..text.tokens.len()).find(is_end).unwrap_or(at);
        let is_attribute = |word: &str| matches!(word.trim_matches('_'), "attribute" | "gnu");
        if text.words(head.clone()).any(is_attribute) {
            let called = head.filter(|&at| text.word(at + 1) == "(");
            names.extend(called.map(|at| text.word(at).to_owned()));
        }
    }
    for words in pragmas(text).map(lex::words) {
        if let ["weak", name] = words[..] {
            names.insert(name.to_owned());
        }
    }
    names
}

/// The brackets after an `asm`, or after an attribute that names a symbol.
fn quoted_by(text: &Expanded, at: usize) -> Option<Range<usize>> {
    if !["asm", "alias", "weakref"].contains(&text.word(at).trim_matches('_')) {
        return None;
    }
    let open = (at + 1..at + 4).find(|&at| text.word(at) == "(")?;
    Some(open..text.closing(open)?)
}

/// The words in the strings among the tokens.
fn symbols(text: &Expanded, tokens: Range<usize>) -> Vec<String> {
    let strings = text.words(tokens).filter(|word| word.starts_with('"'));
    let joined: String = strings.map(|string| string.trim_matches('"')).collect();
    let plain = joined.replace("\\n", " ").replace("\\t", " ");
    let words = plain.split(|c: char| !c.is_alphanumeric() && c != '_');
    words
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}
