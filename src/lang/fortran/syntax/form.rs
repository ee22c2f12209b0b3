//! The two source forms, and how a statement is laid out in each.

use super::text;

/// How a file's lines are read and written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub is_fixed: bool,
    /// The last column that counts in fixed form.
    pub columns: usize,
    /// What marks a continuation line in fixed form.
    pub mark: char,
}

const FIXED_COLUMNS: usize = 72;
/// The standard allows 132, which is hard to read.
const FREE_COLUMNS: usize = 100;
/// The label's five columns, and the mark's.
pub const MARGIN: usize = 6;

impl Form {
    /// That of a file with this name, unless a flag says otherwise.
    pub fn of(path: &std::path::Path) -> Self {
        Self {
            is_fixed: !path
                .to_string_lossy()
                .ends_with(|c: char| c.is_ascii_digit()),
            columns: FIXED_COLUMNS,
            mark: '&',
        }
    }

    fn width(self) -> usize {
        match self.is_fixed {
            true => self.columns.min(FIXED_COLUMNS),
            false => FREE_COLUMNS,
        }
    }

    /// Whether the line holds nothing but a comment.
    pub fn is_comment(self, line: &[u8]) -> bool {
        let code = line.trim_ascii_start();
        let is_mark = self.is_fixed && line.len() - code.len() == MARGIN - 1;
        code.starts_with(b"!") && !is_mark
            || self.is_fixed && matches!(line.first(), Some(b'c' | b'C' | b'*'))
    }

    /// The lines of a statement that starts after `indent` columns.
    pub fn statement(self, label: Option<u32>, indent: usize, text: &str) -> Vec<String> {
        let indent = indent.min(self.width() / 2);
        let label = label.map(|label| format!("{label} ")).unwrap_or_default();
        let (first, next) = match self.is_fixed {
            true => (
                format!("{label:>MARGIN$}{:1$}", "", indent.saturating_sub(MARGIN)),
                format!(
                    "{:>MARGIN$}{:2$}",
                    self.mark,
                    "",
                    indent.saturating_sub(MARGIN) + 4
                ),
            ),
            false => (format!("{label:indent$}"), " ".repeat(indent + 4)),
        };
        self.wrapped(first, &next, text)
    }

    /// The lines of a directive, such as `!$omp` and `parallel do`.
    pub fn directive(self, sentinel: &str, indent: usize, text: &str) -> Vec<String> {
        let indent = if self.is_fixed {
            0
        } else {
            indent.min(self.width() / 2)
        };
        let start = format!("{:indent$}{sentinel}", "");
        self.wrapped(format!("{start} "), &format!("{start}& "), text)
    }

    /// Lines break at blanks, and within a word or a string only where it is longer than a line.
    fn wrapped(self, mut start: String, next: &str, text: &str) -> Vec<String> {
        let blanks: Vec<usize> = text::unquoted(text)
            .filter(|(_, c)| *c == ' ')
            .map(|(at, _)| at)
            .collect();
        let (ending, mut from, mut lines) = (if self.is_fixed { "" } else { " &" }, 0, Vec::new());
        while start.len() + text.len() - from > self.width() {
            let end = from
                + self
                    .width()
                    .saturating_sub(start.len() + ending.len())
                    .max(1);
            match blanks.iter().rfind(|&&at| from < at && at <= end) {
                Some(&at) => {
                    lines.push(format!("{start}{}{ending}", &text[from..at]));
                    (from, start) = (at + 1, next.to_owned());
                }
                None => {
                    lines.push(format!("{start}{}{}", &text[from..end], ending.trim()));
                    (from, start) = (end, self.resumption());
                }
            }
        }
        lines.push(format!("{start}{}", &text[from..]));
        lines
    }

    /// The start of a line that goes on in the middle of a word or a string.
    pub fn resumption(self) -> String {
        format!("{:>MARGIN$}", if self.is_fixed { self.mark } else { '&' })
    }
}
