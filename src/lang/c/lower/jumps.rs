//! Jumps forward, as tests of a variable.
//!
//! The labels cut a list of statements into sections. A jump sets `entry` to its section's number, and
//! each statement runs only while `entry` is no greater than its own. Compilers turn that back into jumps.

use super::{Lowered, Lowerer, Role};
use crate::loops::analysis::assigns;
use crate::loops::ir::{BinOp, Expr, Stmt, StmtKind, Type, Var, VarData};
use lang_c::ast::{BlockItem, Label, Statement};
use lang_c::span::{Node, Span};
use std::ops::RangeInclusive;

/// Each level of labels nests the statements after it one deeper.
const MAX_JUMPS: usize = 100;

/// Where a `goto` leads.
pub struct Landing {
    label: String,
    entry: Var,
    section: usize,
}

impl Lowerer<'_> {
    pub(super) fn entry_variable(&mut self) -> Var {
        VarData::local(self.new_id(), "entry".into(), Type::INT).into()
    }

    pub(super) fn jump(&self, label: Span) -> Lowered<StmtKind> {
        match self.labels.iter().find(|own| own.label == self.word(label)) {
            Some(own) => Ok(StmtKind::Expr(Expr::assign(
                own.entry.expr(),
                number(own.section),
            ))),
            None => self.refuse(
                label,
                "a `goto` that leads back, into a block or past a declaration",
            ),
        }
    }

    /// A block's items, with each run from a `goto` to its label as one statement.
    pub(super) fn items_with_jumps(&mut self, items: &[Node<BlockItem>]) -> Vec<Stmt> {
        let mut runs: Vec<RangeInclusive<usize>> = Vec::new();
        for last in 0..items.len() {
            for label in labels(&items[last]).0 {
                let Some(mut first) = self.first_jump(label, &items[..last]) else {
                    continue;
                };
                while let Some(earlier) = runs.pop_if(|run| first <= *run.end()) {
                    first = first.min(*earlier.start());
                }
                runs.push(first..=last);
            }
        }
        let (mut made, mut next) = (Vec::new(), 0);
        for run in runs {
            made.extend(
                items[next..*run.start()]
                    .iter()
                    .flat_map(|item| self.block_item(item)),
            );
            next = run.end() + 1;
            made.push(self.sectioned(&items[run]));
        }
        made.extend(items[next..].iter().flat_map(|item| self.block_item(item)));
        made
    }

    /// The first of the items `before` a label that jumps to it, if all jumps to it are there.
    fn first_jump(&self, label: Span, before: &[Node<BlockItem>]) -> Option<usize> {
        let uses = self.uses_of(self.word(label), self.item.tokens.clone());
        let jumps = uses.filter(|&at| matches!(self.text.word(at - 1), "goto" | "&&"));
        let holder = |at: usize| {
            let position = before
                .iter()
                .position(|item| self.tokens(item.span).contains(&at));
            position.filter(|_| self.text.word(at - 1) == "goto")
        };
        let holders = jumps.map(holder).collect::<Option<Vec<_>>>()?;
        let first = *holders.iter().min()?;
        // A jump between the kernel's loops stays as it is, so that each can be edited in its place.
        let has_loop = |&at: &usize| self.file.has_loop(self.tokens(before[at].span));
        let is_needed =
            self.role != Role::Kernel || self.loop_depth > 0 || holders.iter().any(has_loop);
        let declares = |item: &Node<BlockItem>| matches!(item.node, BlockItem::Declaration(_));
        (is_needed && holders.len() <= MAX_JUMPS && !before[first..].iter().any(declares))
            .then_some(first)
    }

    fn sectioned(&mut self, items: &[Node<BlockItem>]) -> Stmt {
        let (entry, outer) = (self.entry_variable(), self.labels.len());
        let mut starts = Vec::new();
        for (at, item) in items.iter().enumerate() {
            let mut own = labels(item).0;
            own.retain(|&label| self.first_jump(label, &items[..at]).is_some());
            starts.extend((!own.is_empty()).then_some(at));
            for label in own {
                let (label, entry) = (self.word(label).to_owned(), entry.clone());
                self.labels.push(Landing {
                    label,
                    entry,
                    section: starts.len(),
                });
            }
        }
        let mut sections = vec![Vec::new()];
        for (at, item) in items.iter().enumerate() {
            let (own, inner) = labels(item);
            let is_landing = |label: &Span| {
                self.labels[outer..]
                    .iter()
                    .any(|it| it.label == self.word(*label))
            };
            let stmts = match inner.filter(|_| !own.is_empty() && own.iter().all(is_landing)) {
                Some(inner) => {
                    let pragmas = self.pragmas_before(self.tokens(item.span).start);
                    [self.stray_pragmas(pragmas), self.statement(inner)].concat()
                }
                None => self.block_item(item),
            };
            sections.extend(starts.contains(&at).then(Vec::new));
            sections
                .last_mut()
                .into_iter()
                .for_each(|last| last.extend(stmts.iter().cloned()));
        }
        self.labels.truncate(outer);
        let first = self.with_attributes(self.tokens(items[0].span)).start;
        let origin = self
            .origin(self.pragmas_before(first).start..self.tokens(items[items.len() - 1].span).end);
        let declaration = Stmt::declare(&entry, Some(number(0)));
        let body = [vec![declaration], in_order(&sections, &entry, 0)].concat();
        let placed = |stmt: &Stmt| match stmt.origin().place() {
            Some(_) => stmt.clone(),
            None => Stmt::new(stmt.kind().clone(), origin.clone()),
        };
        Stmt::new(
            StmtKind::Block(body.iter().map(placed).collect()),
            origin.clone(),
        )
    }
}

/// The names of the labels in front of an item, and the statement after them.
fn labels(item: &Node<BlockItem>) -> (Vec<Span>, Option<&Node<Statement>>) {
    let BlockItem::Statement(first) = &item.node else {
        return (Vec::new(), None);
    };
    let (mut names, mut statement) = (Vec::new(), first);
    while let Statement::Labeled(labeled) = &statement.node
        && let Label::Identifier(name) = &labeled.node.label.node
    {
        names.push(name.span);
        statement = &labeled.node.statement;
    }
    (names, Some(statement))
}

pub fn number(section: usize) -> Expr {
    Expr::int(section as i64)
}

/// The sections one after another, where `entry` starts at `greatest` or less.
pub fn in_order(sections: &[Vec<Stmt>], entry: &Var, mut greatest: usize) -> Vec<Stmt> {
    let mut made = Vec::new();
    for (own, section) in sections.iter().enumerate() {
        let body = skipping(section, entry, own, false);
        made.extend(if own < greatest {
            under(entry, own, body)
        } else {
            vec![StmtKind::Block(body).into()]
        });
        for stmt in section {
            stmt.walk(&mut |stmt| greatest = greatest.max(destination(stmt, entry).unwrap_or(0)));
        }
    }
    made
}

fn destination(stmt: &Stmt, entry: &Var) -> Option<usize> {
    let (_, value) = crate::loops::analysis::definition(stmt).filter(|(var, _)| *var == entry)?;
    value.const_int()?.try_into().ok()
}

/// The statements, if no jump has passed their section.
fn under(entry: &Var, section: usize, body: Vec<Stmt>) -> Vec<Stmt> {
    let test = Expr::binary(BinOp::Le, entry.expr(), number(section));
    Vec::from_iter((!body.is_empty()).then(|| StmtKind::If(test, body, Vec::new()).into()))
}

/// The statements of a section, with all that follows a jump left out once that is made.
fn skipping(stmts: &[Stmt], entry: &Var, section: usize, is_in_loop: bool) -> Vec<Stmt> {
    let Some(at) = stmts.iter().position(|stmt| assigns(stmt, entry)) else {
        return stmts.to_vec();
    };
    let (jumping, mut made) = (&stmts[at], stmts[..at].to_vec());
    let is_within = is_in_loop || jumping.is_loop();
    made.push(jumping.map_bodies(&mut |body| skipping(body, entry, section, is_within)));
    let (rest, leave) = (
        skipping(&stmts[at + 1..], entry, section, is_in_loop),
        Stmt::from(StmtKind::Break),
    );
    match (destination(jumping, entry).is_some(), is_in_loop) {
        (true, _) => made.extend(is_in_loop.then_some(leave)),
        (false, false) => made.extend(under(entry, section, rest)),
        (false, true) => {
            let has_jumped = Expr::binary(BinOp::Gt, entry.expr(), number(section));
            let has_loop = jumping.any(&mut |own| own.is_loop());
            made.extend(has_loop.then(|| StmtKind::If(has_jumped, vec![leave], Vec::new()).into()));
            made.extend(rest);
        }
    }
    made
}
