//! Putting a variant back into the user's file.
//!
//! The variant is compared with the original statement by statement. What is the same keeps its
//! text; a loop or an `if` with the same header is entered; only the rest is printed.

mod comments;
mod directives;
mod edit;
mod segment;

use super::file::File;
use super::lower::Analysis;
use crate::loops::ir::{For, Kernel, Printer, Stmt, StmtKind, Var, While};
use crate::loops::transform::covered_loops;
use crate::{Error, Result};
use edit::{Edit, Side};
use std::ops::Range;

struct Splicer<'a> {
    file: &'a File,
    analysis: &'a Analysis,
    variant: &'a Kernel,
    printer: Printer,
    edits: Vec<Edit>,
    /// The last piece of the file in front of which the pins were asserted.
    pinned_at: Option<usize>,
}

/// Statements of the original, and those that take their place.
#[derive(Clone, Debug)]
pub struct Change {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The file's bytes with `variant` in place of the kernel.
pub(super) fn render(file: &File, analysis: &Analysis, variant: &Kernel) -> Result<Vec<u8>> {
    crate::loops::ir::check(variant)?;
    let mut printer = Printer::new(variant.reserved.clone());
    printer.indent = edit::indent_unit(file, analysis.outline.body.start + 1);
    printer.dialect = analysis.reliance.dialect.clone();
    let mut splicer = Splicer {
        file,
        analysis,
        variant,
        printer,
        edits: Vec::new(),
        pinned_at: None,
    };
    let mut original = analysis.kernel.clone();
    let resized = resized(&analysis.kernel, variant);
    for (old, new) in &resized {
        original.retype(old, new.ty.clone());
    }
    splicer.list(&original.body, &variant.body, &analysis.outline.body)?;
    for (old, new) in resized {
        splicer.resize(old, new)?;
    }
    edit::apply(file, splicer.edits)
}

/// Each variable whose type the variant changed: before, and after.
fn resized<'a>(original: &'a Kernel, variant: &'a Kernel) -> Vec<(&'a Var, &'a Var)> {
    let variables = |kernel: &'a Kernel| {
        let mut all: Vec<_> = kernel.params.iter().chain(&kernel.globals).collect();
        kernel.walk(&mut |stmt| all.extend(stmt.declared().filter(|var| var.ty.is_array())));
        all
    };
    let new = variables(variant);
    variables(original)
        .into_iter()
        .filter_map(|old| {
            Some((
                old,
                *new.iter()
                    .find(|new| new.id == old.id && new.ty != old.ty)?,
            ))
        })
        .collect()
}

pub fn tokens(stmt: &Stmt) -> Range<usize> {
    stmt.origin()
        .place()
        .map_or(0..0, |place| place.offset..place.end)
}

/// The stretches between the statements that stay. Those of one declaration stay or go together.
pub fn changes(old: &[Stmt], new: &[Stmt]) -> Vec<Change> {
    let (mut changes, mut at, mut from) = (Vec::new(), 0, (0, 0));
    for group in old.chunk_by(|a, b| tokens(a) == tokens(b)) {
        let is_same = |window: &[Stmt]| tokens(&window[0]) == tokens(&group[0]) && window == group;
        if let Some(offset) = new[from.1..].windows(group.len()).position(is_same) {
            changes.push(Change {
                old: from.0..at,
                new: from.1..from.1 + offset,
            });
            from = (at + group.len(), from.1 + offset + group.len());
        }
        at += group.len();
    }
    changes.push(Change {
        old: from.0..old.len(),
        new: from.1..new.len(),
    });
    changes.retain(|change| !change.old.is_empty() || !change.new.is_empty());
    changes
}

/// Cuts a change between neighbouring loops that were rewritten apart, so that the text between them stays.
fn by_nest(old: &[Stmt], new: &[Stmt], mut rest: Change) -> Vec<Change> {
    let mut pieces = Vec::new();
    for at in
        (rest.old.start + 1..rest.old.end).filter(|&at| old[at - 1].is_loop() && old[at].is_loop())
    {
        if let Some(count) = made_from_earlier(&new[rest.new.clone()], tokens(&old[at]).start) {
            let cut = rest.new.start + count;
            pieces.push(Change {
                old: rest.old.start..at,
                new: rest.new.start..cut,
            });
            rest = Change {
                old: at..rest.old.end,
                new: cut..rest.new.end,
            };
        }
    }
    pieces.push(rest);
    pieces
}

/// How many of the statements come from before the token `boundary`, if the others do not and need none of them.
fn made_from_earlier(stmts: &[Stmt], boundary: usize) -> Option<usize> {
    let comes_from = |stmt: &Stmt, is_later: bool| {
        stmt.any(&mut |inner| {
            inner
                .origin()
                .place()
                .is_some_and(|place| (place.offset >= boundary) == is_later)
        })
    };
    let (earlier, later) =
        stmts.split_at(stmts.iter().rposition(|stmt| comes_from(stmt, false))? + 1);
    let mut declared = earlier
        .iter()
        .filter(|stmt| !stmt.is_loop())
        .filter_map(Stmt::declared);
    let is_shared = declared.any(|var| later.iter().any(|stmt| stmt.mentions(var)));
    let is_apart =
        !later.is_empty() && !is_shared && !earlier.iter().any(|stmt| comes_from(stmt, true));
    is_apart.then_some(earlier.len())
}

/// Whether two statements differ in nothing but their bodies.
pub fn has_same_header(old: &Stmt, new: &Stmt) -> bool {
    match (old.kind(), new.kind()) {
        (StmtKind::Block(_), StmtKind::Block(_)) => true,
        (StmtKind::If(a, _, had), StmtKind::If(b, _, has)) => {
            a == b && (!had.is_empty() || has.is_empty())
        }
        (StmtKind::For(a), StmtKind::For(b)) => {
            For {
                name: b.name.clone(),
                label: b.label.clone(),
                body: b.body.clone(),
                ..a.clone()
            } == *b
        }
        (StmtKind::While(a), StmtKind::While(b)) => {
            While {
                body: b.body.clone(),
                ..a.clone()
            } == *b
        }
        _ => false,
    }
}

impl Splicer<'_> {
    /// Edits the statements that lie in `body`, which is in braces or is one statement.
    fn list(&mut self, old: &[Stmt], new: &[Stmt], body: &Range<usize>) -> Result<()> {
        let mut changes = changes(old, new);
        let shares_variable = |change: &Change| {
            let mut added = new[change.new.clone()]
                .iter()
                .filter(|stmt| !stmt.is_loop())
                .filter_map(Stmt::declared);
            added.any(|var| {
                !segment::declares(&old[change.old.clone()], var)
                    && new[change.new.end..]
                        .iter()
                        .any(|later| later.mentions(var))
            })
        };
        if let ([first, .., last], true) = (&changes[..], changes.iter().any(shares_variable)) {
            changes = vec![Change {
                old: first.old.start..last.old.end,
                new: first.new.start..last.new.end,
            }];
        }
        let mut printed = Vec::new();
        let first_edit = self.edits.len();
        for change in changes
            .into_iter()
            .flat_map(|change| by_nest(old, new, change))
        {
            let pairs = old[change.old.clone()].iter().zip(&new[change.new.clone()]);
            if change.old.len() == change.new.len()
                && pairs
                    .clone()
                    .all(|(old, new)| self.can_enter(old, new) && !self.is_collapsed_anew(old, new))
            {
                pairs
                    .into_iter()
                    .try_for_each(|(old, new)| self.enter(old, new))?;
            } else {
                self.segment(old, new, &change, body)?;
                printed.push(change);
            }
        }
        if !self.is_braced(body) && printed.iter().any(|change| change.old.len() < old.len()) {
            self.edits.insert(
                first_edit,
                Edit::new(body.clone(), Side::Before, vec!["{".to_owned()]),
            );
            self.edits
                .push(Edit::new(body.clone(), Side::After, vec!["}".to_owned()]));
        }
        Ok(())
    }

    fn is_braced(&self, body: &Range<usize>) -> bool {
        self.file.expanded.word(body.start) == "{"
    }

    fn can_enter(&self, old: &Stmt, new: &Stmt) -> bool {
        has_same_header(old, new) && self.analysis.outline.bodies.contains_key(&tokens(old))
    }

    /// Whether the last loop of a `collapse` is now one over portions. Nothing may stand between those
    /// loops, so the nest is printed whole.
    fn is_collapsed_anew(&self, old: &Stmt, new: &Stmt) -> bool {
        let count = old.pragmas().iter().map(|own| covered_loops(own)).max();
        let mut nest = std::iter::successors(new.as_for(), |outer| match &outer.body[..] {
            [inner] => inner.as_for(),
            _ => None,
        });
        count.filter(|&count| count > 1).is_some_and(|count| {
            let is_of_portions = nest.nth(count - 1).is_some_and(|last| last.name.is_none());
            is_of_portions && !self.keeps_loops(old, new, count)
        })
    }

    /// Whether the outermost `count` loops of a nest keep their headers.
    fn keeps_loops(&self, old: &Stmt, new: &Stmt, count: usize) -> bool {
        let left = count.saturating_sub(usize::from(old.is_loop()));
        let is_kept = |pair: (&[Stmt], &[Stmt])| matches!(pair, ([old], [new]) if self.can_enter(old, new) && self.keeps_loops(old, new, left));
        left == 0 || old.bodies().zip(new.bodies()).all(is_kept)
    }

    fn enter(&mut self, old: &Stmt, new: &Stmt) -> Result<()> {
        let mut pragmas = old.pragmas().iter();
        if let Some(pragma) = pragmas.find(|own| !self.keeps_loops(old, new, covered_loops(own))) {
            return Err(Error::illegal(format!(
                "{}: `#pragma {pragma}` covers the loops within, so they cannot be rewritten; remove it",
                old.origin()
            )));
        }
        let bodies = &self.analysis.outline.bodies[&tokens(old)];
        old.bodies()
            .zip(new.bodies())
            .zip(bodies)
            .try_for_each(|((old, new), body)| self.list(old, new, body))
    }

    /// Adds to the extents in an array's declarations, which keeps their macros at work.
    fn resize(&mut self, old: &Var, new: &Var) -> Result<()> {
        let ((before, element), (after, same)) = (old.ty.dimensions(), new.ty.dimensions());
        let declarations = self
            .analysis
            .outline
            .extents
            .get(&old.id)
            .filter(|_| old.resizable && element == same && before.len() == after.len());
        let cannot = || {
            Error::illegal(format!(
                "{}: the declaration of `{}` cannot be changed",
                old.origin, old.name
            ))
        };
        for extents in declarations.ok_or_else(cannot)? {
            for ((extent, before), after) in extents
                .iter()
                .zip(&before)
                .zip(&after)
                .filter(|((_, before), after)| before != after)
            {
                if self
                    .edits
                    .iter()
                    .any(|edit| edit.side == Side::Instead && edit.tokens.contains(&extent.start))
                {
                    continue;
                }
                let written = self.file.quote(extent.clone());
                let text = match after.const_int().zip(before.const_int()) {
                    Some((after, before)) if extent.len() == 1 => {
                        format!("{written} + {}", after - before)
                    }
                    Some((after, before)) => format!("({written}) + {}", after - before),
                    None => after.to_string(),
                };
                self.edits
                    .push(Edit::new(extent.clone(), Side::Inline, vec![text]));
            }
        }
        Ok(())
    }
}
