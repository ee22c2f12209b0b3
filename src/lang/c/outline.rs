//! Where a file's functions are, so that a harness can add to the kernel and leave the others out.

use super::file::File;
use super::parse::Item;
use super::preprocess::Home;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Attributes of a function that is needed though nothing names it.
const KEPT: [&str; 4] = ["constructor", "destructor", "used", "weak"];

const INLINE: &[u8] = b"__inline__ __attribute__((__gnu_inline__)) ";

/// Its ranges are of the file's bytes. A variant moves them, so they are found again by their text.
pub struct Outline {
    /// The kernel up to its opening brace, unless a macro makes that.
    head: Option<Range<usize>>,
    /// The words outside functions before the kernel, which may be used at its start.
    declared: FxHashSet<String>,
    /// The functions that the kernel never reaches and a compiler would still translate, each with
    /// whether it is declared `extern`.
    spare: Vec<(Range<usize>, bool)>,
    pub has_main: bool,
    /// Whether the file names the kernel in another function.
    pub calls_kernel: bool,
}

impl Outline {
    /// `wanted` are the functions that the `init` function and other files lead to.
    pub fn of(file: &File, kernel: &str, wanted: &[String]) -> Self {
        let (text, items) = (&file.expanded, &file.parsed.items);
        let functions: FxHashMap<&str, &Item> = file.functions().collect();
        let start = functions.get(kernel).map_or(0, |item| item.tokens.start);
        let head = functions.get(kernel).and_then(|item| {
            let first = first_visible(file, item)?;
            file.map.bytes_of(&(first..item.body.as_ref()?.start + 1))
        });
        let declarations = items.iter().filter(|item| item.body.is_none());
        let declared = declarations
            .filter(|item| item.tokens.start < start && item.home != Home::System)
            .flat_map(|item| text.words(item.tokens.clone()));
        let needed = needed(file, &functions, kernel, wanted);
        // All declarations of a function must mean the same by `inline`.
        let inlined: FxHashSet<&str> = (items.iter().map(|item| text.words(head_of(item))))
            .filter(|head| head.clone().any(|word| word.trim_matches('_') == "inline"))
            .flatten()
            .collect();
        let spare = file
            .functions()
            .filter(|(name, _)| !needed.contains(name) && !inlined.contains(name))
            .filter_map(|(_, item)| {
                let first = first_visible(file, item)?;
                let has = |word| text.words(head_of(item)).any(|own| own == word);
                let bytes = file.map.bytes_of(&(first..item.tokens.end))?;
                (!has("static")).then(|| (bytes, has("extern")))
            });
        let calls_kernel = functions.iter().any(|(name, item)| {
            *name != kernel && text.words(item.tokens.clone()).any(|word| word == kernel)
        });
        Self {
            head,
            declared: declared.map(String::from).collect(),
            spare: spare.collect(),
            has_main: functions.contains_key("main"),
            calls_kernel,
        }
    }

    pub fn declares(&self, name: &str) -> bool {
        self.declared.contains(name)
    }

    /// `variant`, a rendering of `file`, with `code` first in the kernel.
    pub fn starting_with(&self, file: &File, variant: &[u8], code: &str) -> Option<Vec<u8>> {
        let head = &file.bytes[self.head.clone()?];
        let (mut made, mut rest) = (Vec::new(), variant);
        // Each branch of an `#if` may have the same head.
        while let Some(at) = find(rest, head) {
            let (before, after) = rest.split_at(at + head.len());
            made.extend([before, code.as_bytes()].concat());
            rest = after;
        }
        (!made.is_empty()).then(|| [&made, rest].concat())
    }

    /// `variant` with its spare functions `extern inline`, in GNU's sense, for which no code is made.
    pub fn without_spare(&self, file: &File, variant: &[u8]) -> Vec<u8> {
        let (mut made, mut rest) = (Vec::new(), variant);
        for (bytes, is_extern) in &self.spare {
            if let Some(at) = find(rest, &file.bytes[bytes.clone()]) {
                let (before, function) = (&rest[..at], &rest[at..][..bytes.len()]);
                let storage: &[u8] = if *is_extern { b"" } else { b"extern " };
                made.extend([before, storage, INLINE, function].concat());
                rest = &rest[at + bytes.len()..];
            }
        }
        [&made, rest].concat()
    }
}

fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    text.windows(part.len()).position(|window| window == part)
}

/// A function's tokens before its body, or all of a declaration's.
fn head_of(item: &Item) -> Range<usize> {
    item.tokens.start
        ..item
            .body
            .as_ref()
            .map_or(item.tokens.end, |body| body.start)
}

/// Pragmas and attributes may come before a function.
fn first_visible(file: &File, item: &Item) -> Option<usize> {
    item.tokens.clone().find(|&at| !file.parsed.hidden[at])
}

/// The words that the kernel leads to, and those that tables, attributes and other files do.
fn needed<'a>(
    file: &'a File,
    functions: &FxHashMap<&str, &Item>,
    kernel: &'a str,
    wanted: &'a [String],
) -> FxHashSet<&'a str> {
    let words = |item: &Item| file.expanded.words(item.tokens.clone());
    let is_root = |item: &&Item| {
        let mut head = file.expanded.words(head_of(item));
        item.home != Home::System
            && head.any(|word| word == "=" || KEPT.contains(&word.trim_matches('_')))
    };
    let roots = file.parsed.items.iter().filter(is_root).flat_map(words);
    let named = wanted.iter().chain(&file.symbols.aliased).map(|it| &**it);
    let mut open: Vec<&str> = roots.chain(named).chain([kernel]).collect();
    let mut needed = FxHashSet::default();
    while let Some(word) = open.pop() {
        if needed.insert(word) {
            open.extend(functions.get(word).into_iter().flat_map(|item| words(item)));
        }
    }
    needed
}
