//! Statements of the IR as Fortran. What Fortran cannot say is refused.
//!
//! New variables are declared in a `block` around the statements. The body of a loop with a directive has a
//! block of its own, so that each thread has its own variables.

mod call;
mod declare;
mod directive;
mod expr;
mod literal;
mod loops;

use super::file::File;
use super::lower::Analysis;
use super::syntax::text;
use super::types::is_logical;
use crate::loops::ir::{BinOp, Callee, Expr, ExprKind, Init, Stmt, StmtKind, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// The error says what Fortran has no words for.
pub type Printed<T> = Result<T, String>;

/// A line before it is laid out, in lower case. The numbers are depths of nesting.
pub enum Line {
    Code(usize, String),
    /// With its sentinel.
    Directive(usize, &'static str, String),
    /// As it is to be written.
    Verbatim(Vec<u8>),
}

pub struct Printer<'a> {
    file: &'a File,
    analysis: &'a Analysis,
    lines: Vec<Line>,
    depth: usize,
    /// The new variables that are in scope, with their names.
    scope: Vec<(VarId, String)>,
    /// The names that the statements take from the source.
    outer: BTreeSet<String>,
    /// For each open block, the name and the declaration of each of its variables.
    blocks: Vec<Vec<(String, String)>>,
    /// The comments that are still to be written, by the statement that they go with.
    comments: BTreeMap<usize, Vec<Vec<u8>>>,
}

/// The lines of `stmts`, with all the `comments` among them.
pub fn lines(
    file: &File,
    analysis: &Analysis,
    stmts: &[Stmt],
    comments: BTreeMap<usize, Vec<Vec<u8>>>,
) -> Printed<Vec<Line>> {
    let outer = outer_names(analysis, stmts);
    let mut printer = Printer {
        file,
        analysis,
        lines: Vec::new(),
        depth: 0,
        scope: Vec::new(),
        outer,
        blocks: Vec::new(),
        comments,
    };
    printer.in_block(stmts)?;
    printer
        .lines
        .extend(printer.comments.into_values().flatten().map(Line::Verbatim));
    Ok(printer.lines)
}

fn outer_names(analysis: &Analysis, stmts: &[Stmt]) -> BTreeSet<String> {
    let (mut texts, mut declared, mut used) = (Vec::new(), Vec::new(), Vec::new());
    for stmt in stmts {
        stmt.walk(&mut |own| {
            declared.extend(own.declared().map(|var| var.id));
            used.extend(own.as_for().map(|counted| counted.var.id));
        });
        stmt.walk_exprs(&mut |expr| {
            used.extend(expr.as_var().map(|var| var.id));
            texts.extend(expr.origin().spelling());
            if let ExprKind::Call(callee, _) = expr.kind() {
                texts.push(callee.name());
            }
        });
    }
    let named = used
        .iter()
        .filter(|id| !declared.contains(id))
        .filter_map(|id| analysis.named.get(id));
    let texts = texts.into_iter().chain(named.map(|own| &*own.text));
    texts
        .flat_map(text::words)
        .map(|(_, word)| word.to_owned())
        .collect()
}

impl Printer<'_> {
    fn code(&mut self, text: impl Into<String>) {
        self.lines.push(Line::Code(self.depth, text.into()));
    }

    /// The statements, in a `block` if they declare anything.
    fn in_block(&mut self, stmts: &[Stmt]) -> Printed<()> {
        let start = self.lines.len();
        self.blocks.push(Vec::new());
        self.list(stmts)?;
        let declarations = self.blocks.pop().unwrap_or_default();
        if declarations.is_empty() {
            return Ok(());
        }
        let inner = self.lines.split_off(start);
        self.code("block");
        let declarations = declare::joined(declarations)
            .into_iter()
            .map(|text| Line::Code(self.depth, text));
        let deeper = declarations.chain(inner).map(|line| match line {
            Line::Code(depth, text) => Line::Code(depth + 1, text),
            Line::Directive(depth, sentinel, text) => Line::Directive(depth + 1, sentinel, text),
            comment => comment,
        });
        let deeper: Vec<_> = deeper.collect();
        self.lines.extend(deeper);
        self.code("end block");
        Ok(())
    }

    fn list(&mut self, stmts: &[Stmt]) -> Printed<()> {
        let outer = self.scope.len();
        stmts.iter().try_for_each(|stmt| self.stmt(stmt))?;
        self.scope.truncate(outer);
        Ok(())
    }

    fn indented(&mut self, work: impl FnOnce(&mut Self) -> Printed<()>) -> Printed<()> {
        self.depth += 1;
        work(self)?;
        self.depth -= 1;
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Printed<()> {
        let comments = stmt
            .origin()
            .place()
            .and_then(|place| self.comments.remove(&place.offset));
        self.lines
            .extend(comments.into_iter().flatten().map(Line::Verbatim));
        match stmt.kind() {
            StmtKind::Expr(expr) => self.effect(expr)?,
            StmtKind::Decl(var, None) => self.declare(var, None)?,
            StmtKind::Decl(var, Some(Init::Value(value))) => self.declare(var, Some(value))?,
            StmtKind::Decl(var, Some(_)) => {
                return Err(format!("a list of first values for `{}`", var.name));
            }
            StmtKind::Block(body) => self.list(body)?,
            StmtKind::If(test, then, otherwise) => self.branch(test, then, otherwise)?,
            StmtKind::For(counted) => self.counted(stmt, counted)?,
            StmtKind::While(other) => self.uncounted(other)?,
            StmtKind::Break => self.code("exit"),
            StmtKind::Continue => self.code("cycle"),
            StmtKind::Return(value) => {
                let result = self.file.program.units[self.analysis.unit].result.as_ref();
                if let Some((result, value)) = result.zip(value.as_ref()) {
                    let value = self.assigned(value)?;
                    if value != *result {
                        self.code(format!("{result} = {value}"));
                    }
                }
                self.code("return");
            }
            StmtKind::Opaque { why, .. } => {
                return Err(format!("a statement that must stay where it is ({why})"));
            }
        }
        Ok(())
    }

    fn effect(&mut self, expr: &Expr) -> Printed<()> {
        match expr.kind() {
            ExprKind::Binary(BinOp::Comma, first, second) => {
                return self.effect(first).and_then(|()| self.effect(second));
            }
            ExprKind::Assign {
                op, target, value, ..
            } => {
                let whole = op.map_or(value.clone(), |op| {
                    Expr::binary(op, target.clone(), value.clone())
                });
                if op.is_some() && target.has_side_effects()
                    || !target.ty().is_arithmetic() && !target.ty().is_composite_number()
                {
                    return Err(format!("the assignment `{expr}`"));
                }
                self.code(format!(
                    "{} = {}",
                    self.object(target)?,
                    self.assigned(&whole.cast(target.ty()))?
                ));
            }
            ExprKind::Call(Callee::Unknown(name), arguments) if &**name == "__builtin_free" => {
                let buffer = self.object(&arguments[0])?;
                self.code(format!(
                    "if ({}({buffer})) deallocate({buffer})",
                    self.intrinsic("allocated")?
                ));
            }
            ExprKind::Call(Callee::Defined(_), _) if expr.ty().bytes().is_none() => {
                self.code(format!("call {}", self.whole(expr)?))
            }
            _ if expr.has_side_effects() => return Err(format!("the statement `{expr}`")),
            _ => {}
        }
        Ok(())
    }

    /// The right side of an assignment, which converts its value.
    fn assigned(&self, value: &Expr) -> Printed<String> {
        match is_logical(value.ty()) {
            true => Ok(self.truth(value)?.0),
            false => Ok(self.number(expr::unconverted(value))?.0),
        }
    }

    /// Fortran may work out both sides of `.and.`, so a test that guards the next gets a statement of its own.
    fn test(&mut self, test: &Expr) -> Printed<String> {
        if let Ok((text, _)) = self.truth(test) {
            return Ok(text);
        }
        let ExprKind::Binary(BinOp::And, first, second) = test.kind() else {
            return Ok(self.truth(test)?.0);
        };
        let (first, holds) = (self.test(first)?, self.name_for("holds", "logical", ""));
        if first != holds {
            self.code(format!("{holds} = {first}"));
        }
        for part in second.conjuncts() {
            self.code(format!("if ({holds}) {holds} = {}", self.truth(part)?.0));
        }
        Ok(holds)
    }

    fn branch(&mut self, test: &Expr, then: &[Stmt], mut otherwise: &[Stmt]) -> Printed<()> {
        let (test, start) = (self.test(test)?, self.lines.len());
        self.code(format!("if ({test}) then"));
        self.indented(|this| this.list(then))?;
        if let ([_, Line::Code(_, only)], []) = (&self.lines[start..], otherwise)
            && !only.starts_with("if ")
        {
            let text = format!("if ({test}) {only}");
            self.lines.truncate(start);
            self.code(text);
            return Ok(());
        }
        while let [only] = otherwise
            && let StmtKind::If(test, then, rest) = only.kind()
            && let Ok((test, _)) = self.truth(test)
        {
            self.code(format!("else if ({test}) then"));
            self.indented(|this| this.list(then))?;
            otherwise = rest;
        }
        if !otherwise.is_empty() {
            self.code("else");
            self.indented(|this| this.list(otherwise))?;
        }
        self.code("end if");
        Ok(())
    }
}
