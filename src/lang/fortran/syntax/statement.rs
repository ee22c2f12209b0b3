//! From lines to statements: comments, labels, continuation lines and semicolons.

use super::form::{Form, MARGIN};
use super::text;
use std::ops::Range;
use std::sync::Arc;

/// Stands for any byte that is not ASCII. Only strings and comments have those.
pub const FOREIGN: char = '\x7f';

/// A line as the compiler sees it, after any preprocessing.
pub struct Line<'a> {
    pub bytes: &'a [u8],
    pub file: Arc<str>,
    /// From 1.
    pub number: u32,
    /// Whether it is in the kernel's own file, and not in one that is included.
    pub is_own: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Statement {
    pub label: Option<u32>,
    /// In lower case and without blanks, except in strings. Of a directive: from its `$` on, with blanks.
    pub text: String,
    /// As it was written, on one line.
    pub written: String,
    pub is_directive: bool,
    pub file: Arc<str>,
    /// The lines that it has a part of, from 0.
    pub lines: Range<usize>,
    pub is_own: bool,
    /// The columns before its first word.
    pub indent: usize,
    /// The comments since the last statement and among its own lines: each one's line, and its bytes.
    pub comments: Vec<(usize, Vec<u8>)>,
}

impl Statement {
    /// "k.f90:7"
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.lines.start + 1)
    }
}

#[derive(Default)]
struct Reader {
    statements: Vec<Statement>,
    current: Statement,
    /// The quote of the string that is open.
    quote: Option<u8>,
    /// Whether the last line ended with `&`.
    goes_on: bool,
    mark: Option<char>,
}

/// The statements, and the first mark of a continuation line in fixed form.
pub fn read(lines: &[Line], form: Form) -> (Vec<Statement>, Option<char>) {
    let mut reader = Reader::default();
    for line in lines {
        let bytes = line.bytes.trim_ascii_end();
        match form.is_fixed {
            _ if bytes.is_empty() => {}
            true => reader.fixed(line, bytes, form.columns),
            false => reader.free(line, bytes),
        }
    }
    reader.finish();
    (reader.statements, reader.mark)
}

/// The text of a comment from its second character on, if a compiler may act on it.
fn directive(comment: &[u8]) -> Option<String> {
    let text: String = comment
        .iter()
        .map(|&byte| ascii(byte).to_ascii_lowercase())
        .collect();
    let starts = [
        "$ ", "$\t", "$&", "$omp", "$acc", "$pragma", "gcc$", "dir$", "dec$",
    ];
    starts
        .iter()
        .any(|start| text.starts_with(start))
        .then_some(text)
}

fn ascii(byte: u8) -> char {
    if byte.is_ascii() {
        byte.into()
    } else {
        FOREIGN
    }
}

fn blanks(bytes: &[u8]) -> usize {
    bytes.len() - bytes.trim_ascii_start().len()
}

impl Reader {
    fn free(&mut self, line: &Line, bytes: &[u8]) {
        let start = blanks(bytes);
        match bytes[start] {
            b'!' => return self.comment(line, bytes, start),
            b'#' if start == 0 => return,
            _ => {}
        }
        let from = if self.goes_on && bytes[start] == b'&' {
            start + 1
        } else {
            0
        };
        self.goes_on = false;
        self.scan(line, &bytes[from..], 0, true);
        if !self.goes_on {
            self.finish();
        }
    }

    fn fixed(&mut self, line: &Line, bytes: &[u8], columns: usize) {
        let start = blanks(bytes);
        match bytes[start] {
            b'c' | b'C' | b'*' if start == 0 => return self.comment(line, bytes, 0),
            b'!' if start != MARGIN - 1 => return self.comment(line, bytes, start),
            b'#' if start == 0 => return,
            // A flag decides whether these lines count.
            b'd' | b'D' if start == 0 => {
                return self.comment(line, &[b"!$ ", &bytes[1..]].concat(), 0);
            }
            _ => {}
        }
        let (label, mark, code) = match bytes.iter().take(MARGIN).position(|&byte| byte == b'\t') {
            Some(tab) => match &bytes[tab + 1..] {
                [mark @ b'1'..=b'9', code @ ..] => (&bytes[..tab], *mark, code),
                code => (&bytes[..tab], b' ', code),
            },
            None if bytes.len() < MARGIN => (bytes, b' ', &[][..]),
            None => (&bytes[..MARGIN - 1], bytes[MARGIN - 1], &bytes[MARGIN..]),
        };
        let code = &code[..code.len().min(columns.saturating_sub(MARGIN))];
        if !matches!(mark, b' ' | b'0') {
            self.mark = self
                .mark
                .or(Some(mark.into()).filter(|_| b"$&+*".contains(&mark)));
            self.current.lines.end = line.number as usize;
        } else if !code.trim_ascii().is_empty() {
            self.finish();
            self.current.label = String::from_utf8_lossy(label).replace(' ', "").parse().ok();
        }
        self.scan(line, code, MARGIN, false);
    }

    fn scan(&mut self, line: &Line, code: &[u8], margin: usize, is_free: bool) {
        for (at, &byte) in code.iter().enumerate() {
            match (self.quote, byte) {
                (None, b'!') => {
                    // It gets a line of its own, where `!$ x = 1` would be more than a comment.
                    let (indent, rest) = (
                        b" ".repeat(self.current.indent.max(MARGIN)),
                        &code[at + 1..],
                    );
                    let start: &[u8] = if directive(rest).is_some() {
                        b"! "
                    } else {
                        b"!"
                    };
                    let comment = [&indent, start, rest].concat();
                    return self
                        .current
                        .comments
                        .push((line.number as usize - 1, comment));
                }
                (None, b';') => self.finish(),
                (quote, b'&') if is_free && (quote.is_none() || at + 1 == code.len()) => {
                    self.goes_on = true;
                    self.current.lines.end = line.number as usize;
                }
                _ => self.take(line, byte, margin + at, is_free),
            }
        }
    }

    fn take(&mut self, line: &Line, byte: u8, column: usize, is_free: bool) {
        let (own, c) = (&mut self.current, ascii(byte));
        if self.quote.is_none() && c.is_ascii_whitespace() {
            if !own.written.is_empty() && !own.written.ends_with(' ') {
                own.written.push(' ');
            }
            return;
        }
        if own.text.is_empty() {
            if !is_free || own.label.is_none() {
                (own.file, own.is_own) = (line.file.clone(), true);
                own.lines.start = line.number as usize - 1;
            }
            own.indent = column;
            if let Some(digit) = c.to_digit(10).filter(|_| is_free) {
                own.label = Some(
                    own.label
                        .unwrap_or(0)
                        .saturating_mul(10)
                        .saturating_add(digit),
                );
                return;
            }
        }
        own.lines.end = line.number as usize;
        own.is_own &= line.is_own;
        own.written.push(c);
        own.text.push(if self.quote.is_some() {
            c
        } else {
            c.to_ascii_lowercase()
        });
        self.quote = match self.quote {
            None => Some(byte).filter(|byte| b"'\"".contains(byte)),
            open => open.filter(|quote| *quote != byte),
        };
    }

    fn comment(&mut self, line: &Line, bytes: &[u8], start: usize) {
        let at = line.number as usize - 1;
        let Some(text) = directive(&bytes[start + 1..]) else {
            return self.current.comments.push((at, bytes.to_vec()));
        };
        if !self.goes_on && self.quote.is_none() && is_balanced(&self.current.text) {
            self.finish();
        }
        self.statements.push(Statement {
            written: format!("!{text}"),
            text,
            is_directive: true,
            file: line.file.clone(),
            lines: at..at + 1,
            is_own: line.is_own,
            ..Statement::default()
        });
    }

    fn finish(&mut self) {
        self.quote = None;
        if self.current.text.is_empty() {
            return;
        }
        let mut made = std::mem::take(&mut self.current);
        made.written.truncate(made.written.trim_end().len());
        // Fixed form shows where a statement ends only when the next one starts.
        self.current.comments = made
            .comments
            .extract_if(.., |(line, _)| *line >= made.lines.end)
            .collect();
        self.statements.push(made);
    }
}

fn is_balanced(text: &str) -> bool {
    let count = |bracket| text::unquoted(text).filter(|(_, c)| *c == bracket).count();
    count('(') == count(')')
}
