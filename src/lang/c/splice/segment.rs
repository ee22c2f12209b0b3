//! The text for one run of changed statements.

use super::directives::{self, Skeleton};
use super::edit::{Edit, Side};
use super::{Change, Splicer, comments, tokens};
use crate::lang::c::{lex, pins};
use crate::loops::ir::{ExprKind, Printer, Stmt, StmtKind, Storage, Type, Var, VarId};
use crate::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Whether one of the statements declares `var` for those after it.
pub fn declares(stmts: &[Stmt], var: &Var) -> bool {
    stmts
        .iter()
        .any(|stmt| matches!(stmt.kind(), StmtKind::Decl(declared, _) if declared.id == var.id))
}

impl Splicer<'_> {
    pub(super) fn segment(
        &mut self,
        old: &[Stmt],
        new: &[Stmt],
        change: &Change,
        body: &Range<usize>,
    ) -> Result<()> {
        let (removed, added) = (&old[change.old.clone()], &new[change.new.clone()]);
        removed.iter().chain(added).try_for_each(printable)?;
        let (place, side) = self.place(old, change, body);
        let (added, is_scope) = match added {
            [only] if let StmtKind::Block(inner) = only.kind() => (&inner[..], true),
            _ => (added, false),
        };
        let declared: Vec<&Var> = added
            .iter()
            .filter(|stmt| !stmt.is_loop())
            .filter_map(Stmt::declared)
            .collect();
        let (kept, fresh): (Vec<&Var>, Vec<&Var>) = declared
            .iter()
            .partition(|var| !is_scope && declares(removed, var));
        // A label, a pragma or a header with no braces governs exactly one statement.
        let follows_marker = change
            .old
            .start
            .checked_sub(1)
            .is_some_and(|before| self.is_marker(&old[before]));
        let is_governed = follows_marker || !self.is_braced(body) && change.old.len() == old.len();
        if is_governed && !kept.is_empty() || follows_marker && side != Side::Instead {
            return Err(self.cannot(
                place.start,
                "it follows a label or a pragma; put it in braces",
            ));
        }
        let mut printer = self.printer.clone();
        fresh
            .iter()
            .filter(|_| !kept.is_empty())
            .for_each(|var| printer.avoid(&var.name));
        let replaced = if side == Side::Instead {
            place.clone()
        } else {
            place.start..place.start
        };
        printer.comments = comments::marks(self.file, &replaced, added);
        let orphans = printer.comments.remove(&None).unwrap_or_default();
        let unread = never_read(&self.variant.body);
        let code = self.code(
            &mut printer,
            &[self.silencers(removed, &unread), silenced(added, &unread)].concat(),
            replaced.end.max(place.start + 1) - 1,
        );
        if let Some(var) = kept.iter().find(|var| printer.name(var) != &*var.name) {
            return Err(self.cannot(
                place.start,
                &format!("`{}` names two variables there; rename one", var.name),
            ));
        }
        let skeleton = Skeleton::of(self.file, &replaced)?;
        let (reliance, original) = (&self.analysis.reliance, &self.analysis.kernel);
        let target = reliance.assertions(original, &replaced, added, &code);
        let mut lines = [
            self.pins_and_directives(&replaced, &skeleton),
            target,
            orphans,
            code,
        ]
        .concat();
        if is_governed || kept.is_empty() && !fresh.is_empty() {
            lines = printer.braced("", lines);
        }
        let (before, after) = self.unlisted(&replaced);
        self.edits.push(Edit {
            first_piece: skeleton.first_piece,
            ..Edit::new(place, side, [before, lines, after].concat())
        });
        Ok(())
    }

    fn cannot(&self, token: usize, why: &str) -> Error {
        Error::input(format!(
            "{}: this statement cannot be rewritten: {why}",
            self.file.expanded.place(token)
        ))
    }

    /// The tokens that the text replaces, or goes next to.
    fn place(&self, old: &[Stmt], change: &Change, body: &Range<usize>) -> (Range<usize>, Side) {
        match (&old[change.old.clone()], old.get(change.old.end)) {
            (removed @ [first, ..], _) => (
                tokens(first).start..removed.last().map_or(0, |last| tokens(last).end),
                Side::Instead,
            ),
            ([], Some(next)) => (tokens(next), Side::Before),
            ([], None) if self.is_braced(body) => (body.end - 1..body.end, Side::Before),
            ([], None) => (
                body.clone(),
                if old.is_empty() {
                    Side::Instead
                } else {
                    Side::After
                },
            ),
        }
    }

    fn is_marker(&self, stmt: &Stmt) -> bool {
        let last = tokens(stmt).end - 1;
        matches!(stmt.kind(), StmtKind::Opaque { .. })
            && (self.file.expanded.word(last) == ":" || self.file.expanded.pragma(last).is_some())
    }

    /// `(void)x;` for each variable that the variant no longer reads, which a compiler would warn of.
    fn silencers(&self, removed: &[Stmt], unread: &BTreeSet<VarId>) -> Vec<Stmt> {
        let (mut used, mut declared) = (BTreeSet::new(), BTreeSet::new());
        self.variant.body.iter().for_each(|stmt| {
            stmt.walk_exprs(&mut |expr| used.extend(expr.as_var().map(|var| var.id)))
        });
        used.retain(|id| !unread.contains(id));
        self.variant
            .walk(&mut |stmt| declared.extend(stmt.declared().map(|var| var.id)));
        removed
            .iter()
            .for_each(|stmt| stmt.walk(&mut |stmt| used.extend(stmt.declared().map(|var| var.id))));
        let mut silencers = Vec::new();
        for stmt in removed {
            stmt.walk_exprs(&mut |expr| {
                let exists = |var: &&Var| {
                    var.storage != Storage::Global
                        && (var.storage != Storage::Local || declared.contains(&var.id))
                };
                if let Some(var) = expr
                    .as_var()
                    .filter(exists)
                    .filter(|var| !var.qualifiers.is_volatile && used.insert(var.id))
                {
                    silencers.push(StmtKind::Expr(var.expr().cast(&Type::Void)).into());
                }
            });
        }
        silencers
    }

    /// The statements as C. They are already expanded, so any macro that would take one of their
    /// words, as one that refers to itself does, is suspended around them.
    fn code(&self, printer: &mut Printer, stmts: &[Stmt], at: usize) -> Vec<String> {
        let mut plain = printer.clone();
        let spelled = printer.lines(stmts);
        if !self.may_be_captured(&spelled) {
            return spelled;
        }
        plain.spelled = false;
        let lines = plain.lines(stmts);
        let code: Vec<&str> = lines
            .iter()
            .map(String::as_str)
            .filter(|line| !line.trim_start().starts_with('#'))
            .collect();
        let macros = &self.file.expanded.macros;
        let mut captured = macros.capturing(&lex::words(&code.join("\n")), at);
        // The library's `assert` is printed as the macro that it is.
        captured
            .retain(|name| name != "assert" || !macros.at(name, at).is_some_and(|it| it.is_system));
        if captured.is_empty() {
            return spelled;
        }
        *printer = plain;
        let suspend = captured.iter().flat_map(|name| {
            [
                format!("#pragma push_macro(\"{name}\")"),
                format!("#undef {name}"),
            ]
        });
        let resume = captured
            .iter()
            .map(|name| format!("#pragma pop_macro(\"{name}\")"));
        suspend.chain(lines).chain(resume).collect()
    }

    /// False if every macro in the lines is there as a spelling: its name is no keyword, and no word of the expanded file.
    fn may_be_captured(&self, lines: &[String]) -> bool {
        let expanded = &self.file.expanded;
        let ends_word =
            |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !matches!(c, '_' | '$');
        let macros: BTreeSet<&str> = lines
            .iter()
            .flat_map(|line| line.split(ends_word))
            .filter(|word| !word.is_empty() && expanded.macros.definitions(word).next().is_some())
            .collect();
        macros.into_iter().any(|name| {
            name.bytes().any(|byte| byte.is_ascii_lowercase())
                || expanded
                    .words(0..expanded.tokens.len())
                    .any(|word| word == name)
        })
    }

    fn pins_and_directives(&mut self, replaced: &Range<usize>, skeleton: &Skeleton) -> Vec<String> {
        let (map, macros) = (&self.file.map, &self.file.expanded.macros);
        let piece = map.owner(replaced.start).unwrap_or(0);
        let is_pinned = self.pinned_at.replace(piece).is_some_and(|earlier| {
            map.pieces[earlier.min(piece)..piece]
                .iter()
                .all(|piece| !piece.is_directive)
        });
        let at = |token| pins::assertions(&self.analysis.pins, macros, token, replaced);
        let mut before = at(replaced.start);
        let mut after = if skeleton.lines.is_empty() {
            Vec::new()
        } else {
            at(replaced.end - 1)
        };
        after.retain(|line| !before.contains(line));
        before.retain(|line| !is_pinned || line.contains("ITERCOMP_"));
        let guards = if is_pinned {
            Vec::new()
        } else {
            directives::guards(self.file, &self.analysis.outline, replaced)
        };
        [before, guards, skeleton.lines.clone(), after].concat()
    }

    /// What has no node among the replaced tokens, to go in front of the new text and behind it.
    fn unlisted(&self, replaced: &Range<usize>) -> (Vec<String>, Vec<String>) {
        let within = self
            .analysis
            .outline
            .unlisted
            .iter()
            .filter(|tokens| replaced.contains(&tokens.start));
        let text = |tokens: &Range<usize>| match self.file.map.bytes_of(tokens) {
            Some(bytes) => String::from_utf8_lossy(&self.file.bytes[bytes]).into_owned(),
            None => self.file.expanded.quote(tokens.clone()),
        };
        within.map(text).partition(|text| !text.contains("endscop"))
    }
}

/// The local variables that `body` declares or assigns to, and never reads.
fn never_read(body: &[Stmt]) -> BTreeSet<VarId> {
    let mut reads: BTreeMap<VarId, isize> = BTreeMap::new();
    for stmt in body {
        stmt.walk(&mut |inner| {
            if let Some(var) = inner.declared().filter(|var| !var.used_elsewhere) {
                reads.entry(var.id).or_default();
            }
        });
        stmt.walk_exprs(&mut |expr| {
            // A target is also visited as a variable.
            let (var, count) = match expr.kind() {
                ExprKind::Assign {
                    op: None, target, ..
                } => (target.as_var(), -1),
                _ => (expr.as_var(), 1),
            };
            if let Some(var) =
                var.filter(|var| var.storage == Storage::Local && !var.used_elsewhere)
            {
                *reads.entry(var.id).or_default() += count;
            }
        });
    }
    reads
        .into_iter()
        .filter_map(|(id, count)| (count == 0).then_some(id))
        .collect()
}

/// The statements with `(void)x;` after the declaration of each of `unread`.
fn silenced(stmts: &[Stmt], unread: &BTreeSet<VarId>) -> Vec<Stmt> {
    let one = |stmt: &Stmt| {
        let var = stmt.declared().filter(|var| {
            !stmt.is_loop() && unread.contains(&var.id) && !var.qualifiers.is_volatile
        });
        let silencer = var.map(|var| StmtKind::Expr(var.expr().cast(&Type::Void)).into());
        [stmt.map_bodies(&mut |inner| silenced(inner, unread))]
            .into_iter()
            .chain(silencer)
    };
    stmts.iter().flat_map(one).collect()
}

fn printable(stmt: &Stmt) -> Result<()> {
    fn is_nameless(ty: &Type) -> bool {
        matches!(ty, Type::Struct(record) if record.name.is_empty())
            || ty.element().is_some_and(is_nameless)
    }
    let mut fault = None;
    stmt.walk(&mut |stmt| {
        let mut is_nameless_here = stmt.declared().is_some_and(|var| is_nameless(&var.ty));
        stmt.own_exprs(&mut |expr| {
            is_nameless_here |= expr.any(&mut |expr| matches!(expr.kind(), ExprKind::Cast(from) if !from.ty().is_array() && is_nameless(expr.ty())));
        });
        match stmt.kind() {
            StmtKind::Opaque { why, .. } => drop(fault.get_or_insert(why.to_string())),
            _ if is_nameless_here => drop(fault.get_or_insert(format!("{}: a `struct` with no name cannot be written again; give it a tag", stmt.origin()))),
            _ => {}
        }
    });
    fault.map_or(Ok(()), |fault| Err(Error::input(fault)))
}
