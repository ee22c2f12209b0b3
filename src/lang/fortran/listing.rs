//! Editing the statements of a Fortran file as text, while the lines of the user's file stay known.

use super::file;
use super::syntax::construct::{Piece, pieces};
use super::syntax::form::Form;
use super::syntax::kind::{self, Kind};
use super::syntax::statement;
use super::syntax::text;
use super::syntax::unit::{Program, Sort};
use crate::{Error, Result};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A file as it is written, with no preprocessing. Its statements go by their numbers.
#[derive(Clone)]
pub struct Listing {
    pub bytes: Vec<u8>,
    form: Form,
    program: Arc<Program>,
    /// Where each of the user's lines is now, from 0; none if it was removed.
    lines: Vec<Option<usize>>,
}

fn program(bytes: &[u8], form: Form) -> Arc<Program> {
    let mut program = Program::default();
    program.add(statement::read(&file::lines(bytes, "".into(), false), form).0);
    program.into()
}

/// The statements and the kind of each piece that holds statement `at`, outermost first.
fn around<'a>(pieces: &[Piece<'a>], at: usize) -> Vec<(Range<usize>, Kind<'a>)> {
    let own = pieces.iter().filter(|piece| piece.statements.contains(&at));
    let within = |piece: &Piece<'a>| {
        piece
            .arms
            .iter()
            .flat_map(|arm| around(&arm.body, at))
            .collect::<Vec<_>>()
    };
    own.flat_map(|piece| {
        [(piece.statements.clone(), piece.kind)]
            .into_iter()
            .chain(within(piece))
    })
    .collect()
}

impl Listing {
    pub fn new(path: &Path, bytes: Vec<u8>) -> Self {
        let form = Form::of(path);
        let lines = (0..bytes.split(|&byte| byte == b'\n').count())
            .map(Some)
            .collect();
        Self {
            program: program(&bytes, form),
            bytes,
            form,
            lines,
        }
    }

    fn around(&self, at: usize) -> Vec<(Range<usize>, Kind<'_>)> {
        let unit = self
            .program
            .units
            .iter()
            .find(|unit| unit.body.contains(&at));
        around(
            &unit
                .and_then(|unit| pieces(&self.program, unit.body.clone()).ok())
                .unwrap_or_default(),
            at,
        )
    }

    /// The statement that has a label or a construct's name, or else that starts one of the user's lines.
    /// `L12` is line 12 in any case. A `continue` or an `end do` stands for the loop that it ends.
    pub fn find(&self, target: &str) -> Result<usize> {
        let (all, name) = (&self.program.statements, target.to_lowercase());
        let is_named = |at: &usize| {
            all[*at].label.is_some_and(|own| own.to_string() == name)
                || kind::named(&all[*at].text).0 == Some(&name)
        };
        let line = name
            .strip_prefix('l')
            .unwrap_or(&name)
            .parse::<usize>()
            .ok();
        let line = line.and_then(|line| *self.lines.get(line.checked_sub(1)?)?);
        let at = match (0..all.len()).filter(is_named).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            [] => all.iter().position(|own| Some(own.lines.start) == line),
            _ => {
                return Err(Error::input(format!(
                    "several statements have the label {target}: name one by its line, as in L12"
                )));
            }
        };
        let at = at.ok_or_else(|| {
            Error::input(format!(
                "no statement has the label {target}, or starts that line"
            ))
        })?;
        let is_end = all[at].text == "continue" || kind::of(&all[at].text) == Kind::Closing;
        let ended = self
            .around(at)
            .into_iter()
            .find(|(own, _)| is_end && own.end == at + 1);
        Ok(ended.map_or(at, |(own, _)| own.start))
    }

    /// The line that a statement is on now.
    pub fn line(&self, at: usize) -> u32 {
        self.program.statements[at].lines.start as u32 + 1
    }

    /// The innermost loop that has the statement in its body.
    pub fn loop_around(&self, inner: usize) -> Option<usize> {
        let is_loop =
            |(own, kind): &(Range<usize>, Kind)| own.start < inner && matches!(kind, Kind::Do(..));
        self.around(inner)
            .into_iter()
            .rfind(is_loop)
            .map(|(own, _)| own.start)
    }

    /// The name of the procedure that holds a statement.
    pub fn function(&self, at: usize) -> Option<String> {
        let unit = self
            .program
            .units
            .iter()
            .find(|unit| unit.body.contains(&at))?;
        Some(if unit.sort == Sort::Program {
            "main".to_owned()
        } else {
            unit.name.clone()
        })
    }

    /// The lines of the statement, or of the construct that it starts.
    fn lines_of(&self, at: usize) -> Range<usize> {
        let end = self
            .around(at)
            .into_iter()
            .find(|(own, _)| own.start == at)
            .map_or(at + 1, |(own, _)| own.end);
        self.program.statements[at].lines.start..self.program.statements[end - 1].lines.end
    }

    fn splice(&mut self, range: Range<usize>, new: Vec<Vec<u8>>) {
        let ending: &[u8] = if self.bytes.contains(&b'\r') {
            b"\r"
        } else {
            b""
        };
        let mut lines: Vec<Vec<u8>> = self
            .bytes
            .split(|&byte| byte == b'\n')
            .map(Vec::from)
            .collect();
        for line in &mut self.lines {
            *line = line.and_then(|own| match own {
                _ if own >= range.end => Some(own + new.len() - range.len()),
                _ => (own < range.start || new.len() == range.len()).then_some(own),
            });
        }
        lines.splice(
            range,
            new.iter()
                .map(|line| [line.trim_ascii_end(), ending].concat()),
        );
        self.bytes = lines.join(&b'\n');
        self.program = program(&self.bytes, self.form);
    }

    /// Removes the statement's lines.
    pub fn remove(&mut self, at: usize) {
        self.splice(self.lines_of(at), Vec::new());
    }

    /// Puts a statement or a directive before or after the statement at `at`. `#pragma omp` is `!$omp`.
    pub fn insert(&mut self, at: usize, new: &str, is_after: bool) {
        let (lines, indent) = (self.lines_of(at), self.program.statements[at].indent);
        let made = match new.strip_prefix("#pragma ").map(str::trim) {
            Some(text) if text.starts_with('!') => vec![text.to_owned()],
            Some(text) => vec![format!("!${text}")],
            None if new.starts_with(['!', '#']) || !new.is_ascii() => vec![new.to_owned()],
            None => self.form.statement(None, indent, new),
        };
        let place = if is_after { lines.end } else { lines.start };
        self.splice(
            place..place,
            made.into_iter().map(String::into_bytes).collect(),
        );
    }

    /// Replaces names in the statement at `at`, all at once. Tells whether there was any.
    pub fn rename(&mut self, at: usize, pairs: &[(&str, &str)]) -> bool {
        let (range, mut is_changed) = (self.lines_of(at), false);
        let renamed = |line: &[u8]| {
            let (mut made, code) = (
                line.to_vec(),
                line.iter()
                    .map(|&own| if own.is_ascii() { char::from(own) } else { '?' })
                    .collect::<String>(),
            );
            let words: Vec<_> = text::words(&code)
                .filter(|_| !self.form.is_comment(line))
                .collect();
            for (start, word) in words.into_iter().rev() {
                if let Some((_, new)) = pairs.iter().find(|(old, _)| old.eq_ignore_ascii_case(word))
                {
                    made.splice(start..start + word.len(), new.bytes());
                    is_changed = true;
                }
            }
            made
        };
        let lines = self
            .bytes
            .split(|&byte| byte == b'\n')
            .take(range.end)
            .skip(range.start)
            .map(renamed)
            .collect();
        self.splice(range, lines);
        is_changed
    }
}
