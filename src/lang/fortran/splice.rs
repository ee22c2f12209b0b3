//! Putting a variant back into the user's file.
//!
//! The variant is compared with the original as for C. Whole lines are replaced, so a statement that
//! shares its line or its label with the construct around it is written again with that.

use super::anchors;
use super::file::File;
use super::layout::{self, Edit, Manner};
use super::lower::Analysis;
use super::pins::{Expansions, Pins};
use super::print::{self, Line};
use super::syntax::kind::{self, Kind};
use crate::lang::c::splice::{Change, changes, has_same_header, tokens};
use crate::loops::ir::{self, Kernel, Stmt};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::ops::Range;

/// Statements of the source, and what takes their place.
struct Replacement {
    statements: Range<usize>,
    lines: Range<usize>,
    made: Vec<Line>,
}

struct Splicer<'a> {
    file: &'a File,
    analysis: &'a Analysis,
}

/// The edits that put `variant` in place of the kernel.
pub fn edits(
    file: &File,
    analysis: &Analysis,
    expansions: &Expansions,
    variant: &Kernel,
) -> Result<Vec<Edit>> {
    ir::check(variant)?;
    let original = &analysis.kernel;
    if (&variant.params, &variant.globals) != (&original.params, &original.globals) {
        return Err(Error::illegal(format!(
            "{}: the declarations of a Fortran kernel cannot be changed",
            original.origin
        )));
    }
    let (splicer, all) = (Splicer { file, analysis }, &file.program.statements);
    let unit = &file.program.units[analysis.unit];
    let mut pins = Pins {
        file,
        analysis,
        expansions,
        made: Default::default(),
    };
    let edit = |Replacement {
                    statements,
                    lines,
                    made,
                }| {
        let manner = Manner::of(file, &all[statements.clone()], &all[unit.start..=unit.end]);
        let [before, after] = splicer
            .labels(&statements)
            .map(|label| label.map(|own| manner.statement(Some(own), 0, "continue")));
        let made = pins
            .assertions(statements, lines.clone())
            .into_iter()
            .chain(made)
            .flat_map(|line| manner.line(line));
        Edit {
            lines,
            text: before
                .into_iter()
                .flatten()
                .chain(made)
                .chain(after.into_iter().flatten())
                .collect(),
        }
    };
    Ok(splicer
        .list(&original.body, &variant.body, unit.body.start)?
        .into_iter()
        .map(edit)
        .collect())
}

impl Splicer<'_> {
    /// The replacements among some statements, which may take lines from statement `first` on.
    fn list(&self, old: &[Stmt], new: &[Stmt], first: usize) -> Result<Vec<Replacement>> {
        let changes = changes(old, new);
        let apart = changes
            .iter()
            .map(|own| self.change(&old[own.old.clone()], &new[own.new.clone()], first));
        match (apart.collect::<Result<Vec<_>>>(), &changes[..]) {
            (Ok(made), _) => Ok(made.into_iter().flatten().collect()),
            // One may declare what another uses, or have no statement of the source to replace.
            (Err(error), [Change { old: a, new: b }, .., Change { old: c, new: d }]) => self
                .replace(&old[a.start..c.end], &new[b.start..d.end], first)
                .map_err(|_| error),
            (Err(error), _) => Err(error),
        }
    }

    fn change(&self, old: &[Stmt], new: &[Stmt], first: usize) -> Result<Vec<Replacement>> {
        let pairs = || old.iter().zip(new).filter(|(old, new)| old != new);
        if old.len() != new.len() || !pairs().all(|(old, new)| has_same_header(old, new)) {
            return self
                .peeled(old, new, first)
                .map_or_else(|| self.replace(old, new, first), Ok);
        }
        let bodies = pairs().flat_map(|(old, new)| {
            old.bodies()
                .zip(new.bodies())
                .map(|pair| (pair, tokens(old).start + 1))
        });
        match bodies
            .map(|((old, new), first)| self.list(old, new, first))
            .collect::<Result<Vec<_>>>()
        {
            Ok(made) => Ok(made.into_iter().flatten().collect()),
            Err(error) => self.replace(old, new, first).map_err(|_| error),
        }
    }

    /// The same, if a construct at either end can keep its own lines.
    fn peeled(&self, old: &[Stmt], new: &[Stmt], first: usize) -> Option<Vec<Replacement>> {
        let (count, made) = (old.len(), new.len());
        let stays = |at: usize, other: usize| {
            let is_alone = old
                .iter()
                .filter(|own| tokens(own) == tokens(&old[at]))
                .count()
                == 1;
            is_alone
                && tokens(&old[at]) == tokens(&new[other])
                && has_same_header(&old[at], &new[other])
        };
        let (cut, new_cut) = match () {
            () if count < 2 || made < 2 => return None,
            () if stays(0, 0) => (1, 1),
            () if stays(count - 1, made - 1) => (count - 1, made - 1),
            () => return None,
        };
        let mut both = self.change(&old[..cut], &new[..new_cut], first).ok()?;
        both.extend(self.change(&old[cut..], &new[new_cut..], first).ok()?);
        Some(both)
    }

    fn replace(&self, old: &[Stmt], new: &[Stmt], first: usize) -> Result<Vec<Replacement>> {
        let origin = old
            .first()
            .map_or(&self.analysis.kernel.origin, Stmt::origin);
        let refuse = |why: &str| Error::illegal(format!("{origin}: {why}"));
        let (all, ranges) = (&self.file.program.statements, || old.iter().map(tokens));
        let statements = ranges().map(|own| own.start).min().unwrap_or(0)
            ..ranges().map(|own| own.end).max().unwrap_or(0);
        let is_arm = |at: usize| matches!(kind::of(&all[at].text), Kind::Else(_) | Kind::Case(_));
        let is_terminal = statements.len() == 1 && self.labels(&statements)[1].is_some();
        if old.is_empty()
            || ranges().any(|own| own.is_empty())
            || statements.start < first
            || is_arm(statements.start)
            || is_terminal
        {
            return Err(refuse(
                "the new statements have no place of their own in the source",
            ));
        }
        let is_fixed = old[0].is_loop() && old[0].as_for().is_none_or(|own| own.name.is_none());
        if is_fixed
            && all[..statements.start]
                .last()
                .is_some_and(|own| own.is_directive)
        {
            return Err(refuse(
                "the loop must stay as it is, for the directive before it",
            ));
        }
        let lines = layout::lines_of(self.file, statements.clone());
        let lines = lines.ok_or_else(|| refuse("the loop shares a line with another statement, or is in an included file; give it lines of its own"))?;
        let text = self.file.lines();
        if let Some(at) = lines.clone().find(|&at| text[at].starts_with(b"#")) {
            return Err(refuse(&format!(
                "the preprocessor's directive on line {} is within the loop; move it out",
                at + 1
            )));
        }
        let comments = |at: usize| {
            let within = all[at]
                .comments
                .iter()
                .filter(|(line, _)| lines.contains(line));
            // The preprocessor has expanded macros in comments too.
            let own = within.map(|(line, read)| {
                if self.file.reading.form.is_comment(text[*line]) {
                    text[*line].trim_ascii_end()
                } else {
                    read
                }
            });
            (at, own.map(<[u8]>::to_vec).collect())
        };
        let comments: BTreeMap<_, _> = statements.clone().map(comments).collect();
        let made = print::lines(self.file, self.analysis, new, comments);
        let made = made.map_err(|what| refuse(&format!("{what} cannot be written in Fortran")))?;
        let body = self.file.program.units[self.analysis.unit].body.start;
        let mut anchors = anchors::for_threads(self.file, statements.clone(), body);
        if made
            .iter()
            .any(|line| matches!(line, Line::Code(_, text) if text == "block"))
        {
            anchors.extend(anchors::for_block(
                self.file,
                self.analysis,
                statements.clone(),
            ));
        }
        Ok(vec![Replacement {
            statements,
            lines,
            made: anchors.into_iter().chain(made).collect(),
        }])
    }

    /// The labels that must stay: that of the first statement, and that of the last if a loop around ends there.
    fn labels(&self, statements: &Range<usize>) -> [Option<u32>; 2] {
        let (all, unit) = (
            &self.file.program.statements,
            &self.file.program.units[self.analysis.unit],
        );
        let before = all
            .get(unit.body.start..statements.start)
            .unwrap_or_default();
        let ends_outer = |label: &u32| {
            before
                .iter()
                .any(|own| matches!(kind::of(&own.text), Kind::Do(Some(end), _) if end == *label))
        };
        [
            all[statements.start].label,
            all[statements.end - 1].label.filter(ends_outer),
        ]
    }
}
