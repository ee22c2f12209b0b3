//! `loop_unroll` with `method=inc`: the copies of the body keep the loop's variable, which is stepped between them.
//!
//! ```fortran
//! do i = 1, 2          i = 1
//!   s = s + a(i)   =>  s = s + a(i);  i = i + 1
//! end do               s = s + a(i);  i = i + 1
//! ```

use crate::base::error::{Error, Result};
use crate::loops::analysis::{Counted, assigns};
use crate::loops::ir::{Callee, Expr, ExprKind, Kernel, Stmt, StmtKind};

const MOST_COPIES: u64 = 256;

/// The kernel with the loops of that name unrolled in full.
pub fn unrolled(kernel: &Kernel, name: &str) -> Result<Kernel> {
    let mut failure = None;
    let body = within(&kernel.body, name, &mut failure);
    match failure {
        Some(error) => Err(error),
        None if body == kernel.body => Err(Error::input(format!(
            "{}: there is no loop `{name}` here",
            kernel.origin
        ))),
        None => Ok(Kernel {
            body,
            ..kernel.clone()
        }),
    }
}

fn within(stmts: &[Stmt], name: &str, failure: &mut Option<Error>) -> Vec<Stmt> {
    let each = |stmt: &Stmt| match stmt.as_for() {
        Some(own) if own.name.iter().chain(&own.label).any(|own| **own == *name) => copies(stmt)
            .unwrap_or_else(|why| {
                *failure = Some(Error::illegal(format!(
                    "{}: cannot unroll `{name}` by increments: {why}",
                    stmt.origin()
                )));
                stmt.clone()
            }),
        _ => stmt.map_bodies(&mut |body| within(body, name, failure)),
    };
    stmts.iter().map(each).collect()
}

fn jumps(stmt: &Stmt) -> bool {
    matches!(stmt.kind(), StmtKind::Break | StmtKind::Continue)
        || !stmt.is_loop() && stmt.bodies().flatten().any(jumps)
}

/// Whether a compiler that sees the variable's values might work out a call with another last bit.
fn may_fold(stmt: &Stmt) -> bool {
    let mut found = false;
    stmt.walk_exprs(&mut |node| match node.kind() {
        ExprKind::Call(Callee::Math(function), _) => found |= !function.is_exact(),
        ExprKind::Call(..) => found |= !node.ty().is_int(),
        _ => {}
    });
    found
}

fn copies(stmt: &Stmt) -> Result<Stmt, &'static str> {
    let (source, header) = stmt
        .as_for()
        .zip(Counted::of(stmt))
        .ok_or("it has no counter")?;
    let value = |own: &Expr| own.const_int().map(i128::from);
    let trips = value(&header.first).and_then(|first| header.trips(first, value));
    let trips = trips
        .filter(|count| *count <= MOST_COPIES)
        .ok_or("its count is not a small constant")?;
    if !source.pragmas.is_empty()
        || source
            .body
            .iter()
            .any(|own| jumps(own) || assigns(own, &source.var))
    {
        return Err("it has a directive, or does not run all its iterations in turn");
    }
    if may_fold(stmt) {
        return Err("the compiler could round a call in it differently; use method=const");
    }
    let start = match source.declares {
        true => Stmt::declare(&source.var, Some(header.first)),
        false => Stmt::assign(source.var.expr(), header.first),
    };
    let copy = [
        StmtKind::Block(source.body.clone()),
        StmtKind::Expr(source.advance()),
    ]
    .map(Stmt::from);
    let all = [start]
        .into_iter()
        .chain((0..trips).flat_map(|_| copy.clone()));
    Ok(stmt.with_kind(StmtKind::Block(all.collect())))
}
