//! `do` in all its forms, and the jumps that leave it.

use super::section::may_overlap;
use super::{Lowered, Lowerer};
use crate::lang::fortran::syntax::construct::Piece;
use crate::lang::fortran::syntax::expression::{Node, parse};
use crate::lang::fortran::syntax::kind::{self, Kind, after};
use crate::lang::fortran::syntax::statement::Statement;
use crate::lang::fortran::syntax::text;
use crate::lang::fortran::types::is_number;
use crate::loops::analysis::targets;
use crate::loops::ir::{
    BinOp, Effects, Expr, ExprKind, For, Name, Stmt, StmtKind, Type, Var, While,
};
use std::collections::BTreeMap;

/// A loop whose body is being lowered.
#[derive(Clone)]
pub struct Open {
    name: Option<String>,
    /// The statement after its last.
    end: usize,
    /// The jumps out of it that go on beyond it: the flag that each sets, the depth of the loop that it is
    /// about, and what it does to that.
    pending: Vec<(Var, usize, StmtKind)>,
}

pub fn is_do(statement: &Statement) -> bool {
    !statement.is_directive && matches!(kind::of(&statement.text), Kind::Do(..))
}

/// True for `!$pragma scop`, and false for `!$pragma endscop`.
pub fn marker(statement: &Statement) -> Option<bool> {
    match statement.text.split_whitespace().collect::<Vec<_>>()[..] {
        ["$pragma", word @ ("scop" | "endscop")] => Some(word == "scop"),
        _ => None,
    }
}

/// The statements, with `#1`, `#2` after the name of each loop that shares it with another.
pub fn numbered(body: &[Stmt]) -> Vec<Stmt> {
    fn number(body: &[Stmt], counts: &mut BTreeMap<Name, (usize, usize)>) -> Vec<Stmt> {
        let each = |stmt: &Stmt| {
            let name = stmt.as_for().and_then(|own| own.name.clone()).map(|name| {
                match counts.get_mut(&name) {
                    Some((seen, 2..)) => {
                        *seen += 1;
                        format!("{name}#{seen}").into()
                    }
                    _ => name,
                }
            });
            let stmt = stmt.map_bodies(&mut |inner| number(inner, counts));
            (stmt.as_for()).map_or(stmt.clone(), |own| {
                stmt.with_kind(StmtKind::For(For {
                    name,
                    ..own.clone()
                }))
            })
        };
        body.iter().map(each).collect()
    }
    let mut counts = BTreeMap::<Name, (usize, usize)>::new();
    for stmt in body {
        stmt.walk(&mut |own| {
            if let Some(name) = own.as_for().and_then(|own| own.name.clone()) {
                counts.entry(name).or_default().1 += 1;
            }
        });
    }
    number(body, &mut counts)
}

/// Whether running `body` may change the value of `expr`.
fn may_change(expr: &Expr, body: &[Stmt]) -> bool {
    let written: Vec<Var> = body
        .iter()
        .flat_map(targets)
        .filter_map(|own| own.root().cloned())
        .collect();
    let mut calls = false;
    body.iter().for_each(|stmt| stmt.walk_exprs(&mut |own| calls |= matches!(own.kind(), ExprKind::Call(callee, _) if callee.effects() == Effects::Writes)));
    expr.any(&mut |part| match part.kind() {
        ExprKind::Var(var) => {
            let is_exposed = var.is_static() || var.address_taken || !var.ty.is_arithmetic();
            let overlaps = may_overlap(var) && written.iter().any(may_overlap);
            written.contains(var) || overlaps || calls && is_exposed || var.qualifiers.is_volatile
        }
        ExprKind::Call(callee, _) => callee.effects() != Effects::None,
        _ => part.qualifiers().is_volatile,
    })
}

impl Lowerer<'_> {
    pub(super) fn loop_name(&self, var: &Var) -> Option<Name> {
        self.is_open_to_rewrites().then(|| var.name.clone())
    }

    /// Whether a loop here is the kernel's, in the marked region if there is one, and under no directive.
    fn is_open_to_rewrites(&self) -> bool {
        let body = self.program.units[self.kernel].body.clone();
        let Some(before) = self
            .program
            .statements
            .get(body.start..self.at.statement)
            .filter(|_| self.at.is_own)
        else {
            return false;
        };
        let has_region = self.program.statements[body]
            .iter()
            .any(|own| marker(own).is_some());
        let is_marked = !has_region || before.iter().rev().find_map(marker) == Some(true);
        let is_directive = |own: &&Statement| own.is_directive && marker(own).is_none();
        let headers = before.iter().rev().take_while(|own| is_do(own)).count();
        let mut directives = before.iter().rev().skip(headers).take_while(is_directive);
        let covers = |own: &Statement| {
            let is_about_nest = ["collapse", "ordered", "tile"]
                .iter()
                .any(|word| own.text.contains(word));
            !text::words(&own.text).any(|(_, word)| word.starts_with("end"))
                && (headers == 0 || is_about_nest)
        };
        // These share out, or move to a device, every loop within them.
        let mut regions = before.iter().filter(is_directive);
        let is_taken = regions.any(|own| {
            ["workshare", "$acc", "target"]
                .iter()
                .any(|word| own.text.contains(word))
        });
        is_marked && !is_taken && !directives.any(covers)
    }

    pub(super) fn do_loop(&mut self, piece: &Piece, control: &str) -> Lowered<Vec<Stmt>> {
        let open = Open {
            name: piece.name.map(String::from),
            end: piece.statements.end,
            pending: Vec::new(),
        };
        let depth = self.at.loops.len();
        self.at.loops.push(open);
        let made = match (after(control, "while"), after(control, "concurrent")) {
            _ if control.is_empty() => Ok(self.uncounted(piece, Expr::int(1))),
            (Some((test, "")), _) => {
                let test = self.any_test(test);
                Ok(self.uncounted(piece, test))
            }
            (_, Some((header, ""))) => self.concurrent(piece, header),
            (_, Some((_, rest))) if !rest.starts_with('=') => {
                Err("a locality of `do concurrent`".to_owned())
            }
            _ => self.counted(piece, control),
        };
        let (mut before, mut rest) = (Vec::new(), Vec::new());
        for (flag, level, jump) in self
            .at
            .loops
            .pop()
            .map(|own| own.pending)
            .unwrap_or_default()
        {
            let is_last = level + 1 == depth;
            let onward = if is_last {
                jump.clone()
            } else {
                StmtKind::Break
            };
            rest.push(StmtKind::If(flag.expr(), vec![onward.into()], Vec::new()).into());
            match self.at.loops.last_mut().filter(|_| !is_last) {
                Some(outer) => outer.pending.push((flag, level, jump)),
                None => before.push(Stmt::declare(&flag, Some(Expr::int(0)))),
            }
        }
        // All that stands for the loop has its place, and so stays or goes together.
        let origin = self.origin(piece.statements.clone());
        let stmts = [before, made?, rest].concat().into_iter();
        Ok(stmts
            .map(|stmt| Stmt::new(stmt.kind().clone(), origin.clone()))
            .collect())
    }

    fn body(&mut self, piece: &Piece) -> Vec<Stmt> {
        let (pieces, last) = (&piece.arms[0].body, piece.statements.end - 1);
        let mut body = self.nested(|this| this.list(pieces));
        body.extend(
            self.landing(last)
                .filter(|_| pieces.last().is_none_or(|own| own.statements.end <= last)),
        );
        self.at.statement = piece.statements.start;
        body
    }

    fn uncounted(&mut self, piece: &Piece, cond: Expr) -> Vec<Stmt> {
        let (label, body) = (piece.name.map(Name::from), self.body(piece));
        let label = label.filter(|_| self.is_open_to_rewrites());
        vec![
            StmtKind::While(While {
                name: None,
                label,
                pragmas: Vec::new(),
                cond,
                tests_first: true,
                step: None,
                body,
            })
            .into(),
        ]
    }

    fn counted(&mut self, piece: &Piece, control: &str) -> Lowered<Vec<Stmt>> {
        let header = text::cut(control, "=")
            .ok_or_else(|| "this `do`".to_owned())
            .and_then(|(name, limits)| {
                let counter = self.integer(&Node::Name(name))?;
                self.note_assigned(&counter);
                let var = counter
                    .as_var()
                    .cloned()
                    .ok_or("an argument as the variable of a loop")?;
                Ok((var, self.limits(limits, ",")?))
            });
        let Ok((var, limits)) = header else {
            let test = self.unknown(control);
            return Ok(self.uncounted(piece, test));
        };
        let body = self.body(piece);
        let (kept, counted) = self.stepping(&var, limits, body);
        let label = piece
            .name
            .map(Name::from)
            .filter(|_| counted.name.is_some());
        Ok([
            kept,
            vec![
                For {
                    declares: false,
                    label,
                    ..counted
                }
                .into(),
            ],
        ]
        .concat())
    }

    fn limits(&mut self, text: &str, mark: &str) -> Lowered<[Expr; 3]> {
        let parts = text::split(text, mark).into_iter().chain(["1"]).take(3);
        let values = parts
            .map(|part| self.integer(&parse(part)?))
            .collect::<Lowered<Vec<_>>>()?;
        values.try_into().map_err(|_| "this `do`".to_owned())
    }

    /// The loop, and what goes before it. Its count is fixed on entry, so a limit that may change is kept.
    fn stepping(
        &mut self,
        var: &Var,
        [first, last, step]: [Expr; 3],
        body: Vec<Stmt>,
    ) -> (Vec<Stmt>, For) {
        let mut kept = Vec::new();
        let [last, step] = [(last, "last"), (step, "step")].map(|(value, role)| {
            let value = value.cast(&var.ty);
            if !value.mentions(var) && !may_change(&value, &body) {
                return value;
            }
            let copy = self.variable(&format!("{}_{role}", var.name), var.ty.clone());
            kept.push(Stmt::declare(&copy, Some(value)));
            copy.expr()
        });
        let [rising, falling] =
            [BinOp::Le, BinOp::Ge].map(|op| Expr::binary(op, var.expr(), last.clone()));
        let counted = match step.const_int().filter(|step| *step != 0) {
            Some(step) => For::new(
                var.clone(),
                first,
                if step > 0 { rising } else { falling },
                step,
                body,
            ),
            None => {
                let test = Expr::conditional(
                    Expr::binary(BinOp::Gt, step.clone(), Expr::int(0)),
                    rising,
                    falling,
                );
                For {
                    step,
                    ..For::new(var.clone(), first, test, 1, body)
                }
            }
        };
        (
            kept,
            For {
                name: self.loop_name(var),
                ..counted
            },
        )
    }

    /// Any order of its iterations is right. The first index is the innermost, as for an array's elements.
    fn concurrent(&mut self, piece: &Piece, header: &str) -> Lowered<Vec<Stmt>> {
        let (mut indices, mut mask) = (Vec::new(), None);
        for item in text::items(header.strip_prefix("integer::").unwrap_or(header)) {
            match kind::assignment(item).filter(|(_, range)| text::cut(range, ":").is_some()) {
                Some((name, range)) => {
                    let outer = self
                        .expr(&Node::Name(name))
                        .ok()
                        .filter(|own| is_number(own) && own.ty().is_int());
                    let ty = outer
                        .filter(|_| !header.starts_with("integer::"))
                        .map_or(Type::INT, |own| own.ty().clone());
                    indices.push((name, self.variable(name, ty), self.limits(range, ":")?));
                }
                None => mask = Some(item),
            }
        }
        let outer = self.at.formals.len();
        self.at.formals.splice(
            0..0,
            indices
                .iter()
                .map(|(name, var, _)| ((*name).to_owned(), var.expr())),
        );
        let mask = mask.map(|text| self.test(&parse(text)?));
        let mut body = self.body(piece);
        self.at.formals.drain(..self.at.formals.len() - outer);
        let origin = self.origin(piece.statements.clone());
        if let Some(mask) = mask.transpose()? {
            // The mask is worked out for all the iterations before any of them runs.
            if may_change(&mask, &body) {
                return Err("a mask that the loop may change".to_owned());
            }
            body = vec![Stmt::new(
                StmtKind::If(mask, body, Vec::new()),
                origin.clone(),
            )];
        }
        let mut before = Vec::new();
        for (_, var, limits) in indices {
            if may_change(&limits[0], &body) {
                return Err("a first index that the loop may change".to_owned());
            }
            let (kept, counted) = self.stepping(&var, limits, body);
            before.extend(kept);
            body = vec![Stmt::new(StmtKind::For(counted), origin.clone())];
        }
        Ok([before, body].concat())
    }

    /// `exit`, `cycle`, and a `goto` that does what one of them would.
    pub(super) fn jump(&mut self, text: &str) -> Lowered<Vec<Stmt>> {
        let found = match (text.strip_prefix("exit"), text.strip_prefix("cycle")) {
            (Some(name), _) => self.named_loop(name).zip(Some(StmtKind::Break)),
            (_, Some(name)) => self.named_loop(name).zip(Some(StmtKind::Continue)),
            _ => text["goto".len()..]
                .parse()
                .ok()
                .and_then(|label| self.labelled_loop(label)),
        };
        let what = if text.starts_with("goto") {
            "this `goto`"
        } else {
            "leaving a construct that is no loop"
        };
        let (level, jump) = found.ok_or(what)?;
        if level + 1 == self.at.loops.len() {
            return Ok(vec![self.stmt(jump)]);
        }
        // The IR leaves one loop at a time, so a flag tells those around to go on.
        let flag = self.variable("leaving", Type::INT);
        let set = Stmt::assign(flag.expr(), Expr::int(1));
        self.at
            .loops
            .last_mut()
            .ok_or(what)?
            .pending
            .push((flag, level, jump));
        Ok(vec![
            self.stmt(set.kind().clone()),
            self.stmt(StmtKind::Break),
        ])
    }

    fn named_loop(&self, name: &str) -> Option<usize> {
        self.at
            .loops
            .iter()
            .rposition(|own| name.is_empty() || own.name.as_deref() == Some(name))
    }

    fn labelled_loop(&self, label: u32) -> Option<(usize, StmtKind)> {
        let (loops, statements) = (&self.at.loops, &self.program.statements);
        let is_at = |at: usize| {
            statements
                .get(at)
                .is_some_and(|own| own.label == Some(label))
        };
        let does_nothing = |text: &str| text == "continue" || kind::of(text) == Kind::Closing;
        let repeats = loops
            .iter()
            .rposition(|own| is_at(own.end - 1) && does_nothing(&statements[own.end - 1].text));
        // Of loops that end together, it leaves the outermost.
        let leaves = loops.iter().position(|own| is_at(own.end));
        repeats
            .zip(Some(StmtKind::Continue))
            .or(leaves.zip(Some(StmtKind::Break)))
    }
}
