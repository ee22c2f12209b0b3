//! Lines in the manner of the user's file, and the file with them in it.

use super::file::File;
use super::print::Line;
use super::syntax::statement::Statement;
use super::syntax::text;
use std::collections::BTreeMap;
use std::ops::Range;

/// Lines of the file, from 0, and those that take their place.
pub struct Edit {
    pub lines: Range<usize>,
    pub text: Vec<Vec<u8>>,
}

/// The indentation and the letter case of some statements.
pub struct Manner<'a> {
    file: &'a File,
    indent: usize,
    step: usize,
    is_upper: bool,
    spellings: BTreeMap<String, &'a str>,
}

impl<'a> Manner<'a> {
    /// That of `own`, which are among the statements of `unit`.
    pub fn of(file: &'a File, own: &'a [Statement], unit: &'a [Statement]) -> Self {
        let code = || own.iter().chain(unit).filter(|own| !own.is_directive);
        let words = code()
            .flat_map(|own| text::words(&own.written))
            .filter(|(_, word)| text::is_name(word));
        let mut spellings = BTreeMap::new();
        for (_, word) in words {
            spellings.entry(word.to_lowercase()).or_insert(word);
        }
        let keyword = ["do", "end", "subroutine"]
            .iter()
            .find_map(|word| spellings.get(*word).copied());
        let sample = keyword
            .or(code().next().map(|own| &*own.written))
            .unwrap_or_default();
        let mut steps = code()
            .zip(code().skip(1))
            .filter_map(|(outer, inner)| inner.indent.checked_sub(outer.indent));
        Self {
            file,
            indent: code().next().map_or(0, |first| first.indent),
            step: steps.find(|step| (1..=4).contains(step)).unwrap_or(2),
            is_upper: !sample.contains(|c: char| c.is_ascii_lowercase()),
            spellings,
        }
    }

    /// Each word as the source has it, or else in the case of its keywords, but never as a macro's name.
    fn cased(&self, code: &str) -> String {
        let mut made = code.to_owned();
        for (at, word) in text::words(code) {
            let (upper, own) = (word.to_uppercase(), self.spellings.get(word).copied());
            let usual = if self.is_upper {
                [&*upper, word]
            } else {
                [word, &*upper]
            };
            let chosen = own
                .into_iter()
                .chain(usual)
                .find(|own| !self.file.macros.contains_key(*own));
            made.replace_range(at..at + word.len(), chosen.unwrap_or(word));
        }
        made
    }

    pub fn statement(&self, label: Option<u32>, depth: usize, code: &str) -> Vec<Vec<u8>> {
        let lines = self.file.reading.form.statement(
            label,
            self.indent + depth * self.step,
            &self.cased(code),
        );
        lines.into_iter().map(String::into_bytes).collect()
    }

    pub fn line(&self, line: Line) -> Vec<Vec<u8>> {
        match line {
            Line::Code(depth, code) => self.statement(None, depth, &code),
            Line::Directive(depth, sentinel, text) => {
                let sentinel = if self.is_upper {
                    &sentinel.to_uppercase()
                } else {
                    sentinel
                };
                let lines = self.file.reading.form.directive(
                    sentinel,
                    self.indent + depth * self.step,
                    &self.cased(&text),
                );
                lines.into_iter().map(String::into_bytes).collect()
            }
            Line::Verbatim(bytes) => vec![bytes],
        }
    }
}

/// The lines of the statements, if those hold nothing else and are in the kernel's own file.
pub fn lines_of(file: &File, statements: Range<usize>) -> Option<Range<usize>> {
    let all = &file.program.statements;
    let own = all
        .get(statements.clone())
        .filter(|own| own.iter().all(|own| own.is_own))?;
    let lines = own.first()?.lines.start..own.last()?.lines.end;
    let shares = |other: &Statement| {
        other.is_own && other.lines.start < lines.end && lines.start < other.lines.end
    };
    let mut neighbours = statements
        .start
        .checked_sub(1)
        .into_iter()
        .chain([statements.end])
        .filter_map(|at| all.get(at));
    (!neighbours.any(shares) && lines.start < lines.end && lines.end <= file.lines().len())
        .then_some(lines)
}

/// The file after the edits, which do not overlap.
pub fn apply(file: &File, mut edits: Vec<Edit>) -> Vec<u8> {
    let lines = file.lines();
    let ending: &[u8] = if lines.first().is_some_and(|own| own.ends_with(b"\r\n")) {
        b"\r\n"
    } else {
        b"\n"
    };
    let (mut made, mut from) = (Vec::new(), 0);
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    for edit in edits {
        made.extend(lines[from.min(edit.lines.start)..edit.lines.start].concat());
        if made.last().is_some_and(|byte| *byte != b'\n') {
            made.extend(ending);
        }
        made.extend(edit.text.iter().flat_map(|line| [line, ending].concat()));
        from = edit.lines.end;
    }
    [made, lines[from..].concat()].concat()
}
