//! Brings statements into the few forms that the analysis knows.

use crate::loops::dependence::{Flow, Memory, Reduction, Writes, accesses_within, is_shared};
use crate::loops::ir::{BinOp, Expr, ExprKind, Kernel, Stmt, StmtKind, Type, UnOp, Var};

/// The most nodes of a value that replaces a variable, lest a chain of them grow exponentially.
const LARGEST_VALUE: usize = 64;

/// The statements without blocks, and with subscripts and bounds in terms of the counters.
pub fn statements(stmts: &[Stmt], after: &Flow, memory: &Memory) -> Vec<Stmt> {
    let mut stmts: Vec<Stmt> = flattened(stmts)
        .iter()
        .map(|stmt| as_extremum(stmt).unwrap_or_else(|| stmt.clone()))
        .collect();
    for at in (0..stmts.len()).rev() {
        let Some((var, value)) = definition(&stmts[at]) else {
            continue;
        };
        let rest = &stmts[at + 1..];
        if !rest.iter().any(|stmt| locates_with(stmt, &var))
            || !is_repeatable(&var, &value, rest, memory)
        {
            continue;
        }
        let is_needed =
            stmts[at].declared().is_none() && (after.needs(&var) || Flow::of_all(rest).leaves());
        let rest: Vec<Stmt> = rest
            .iter()
            .map(|stmt| stmt.substitute(&var, &value))
            .collect();
        if rest.iter().all(has_small_subscripts) {
            stmts.splice(at + usize::from(is_needed).., rest);
        }
    }
    stmts
}

/// The statements, and those within, with each minimum or maximum written as a reduction.
pub fn with_extrema(stmts: &[Stmt]) -> Vec<Stmt> {
    let change = |stmt| as_extremum(stmt).unwrap_or_else(|| stmt.map_bodies(&mut with_extrema));
    stmts.iter().map(change).collect()
}

pub fn flattened(stmts: &[Stmt]) -> Vec<Stmt> {
    let open = |stmt: &Stmt| match stmt.kind() {
        StmtKind::Block(body) => flattened(body),
        StmtKind::Expr(expr) => match expr.kind() {
            ExprKind::Binary(BinOp::Comma, a, b) => {
                flattened(&[a, b].map(|part| stmt.with_kind(StmtKind::Expr(part.clone()))))
            }
            _ => vec![stmt.clone()],
        },
        _ => vec![stmt.clone()],
    };
    stmts.iter().flat_map(open).collect()
}

/// `if (x > m) m = x;` as `m = x > m ? x : m;`, which is a reduction.
fn as_extremum(stmt: &Stmt) -> Option<Stmt> {
    let StmtKind::If(test, then, otherwise) = stmt.kind() else {
        return None;
    };
    let ([only], []) = (&flattened(then)[..], &otherwise[..]) else {
        return None;
    };
    let (target, value) = only.as_assignment()?;
    let is_plain = target.as_var()?.ty.is_arithmetic() && !test.has_side_effects();
    let choice = Expr::assign(
        target.clone(),
        Expr::conditional(test.clone(), value.clone(), target.clone()),
    );
    (is_plain && Reduction::of(&choice).is_some())
        .then(|| stmt.with_kind(StmtKind::Expr(choice.clone())))
}

/// The local integer or pointer that the statement sets, and the value.
fn definition(stmt: &Stmt) -> Option<(Var, Expr)> {
    let (var, value) = crate::loops::analysis::definition(stmt)?;
    ((var.ty.is_int() || var.ty.is_pointer()) && !is_shared(var))
        .then(|| (var.clone(), value.clone()))
}

/// Whether the statement has `var` in a subscript, before one, or in a loop's header.
fn locates_with(stmt: &Stmt, var: &Var) -> bool {
    stmt.any(&mut |inner| {
        let is_address =
            |part: &Expr| matches!(part.kind(), ExprKind::Index(..)) && part.mentions(var);
        let mut found = false;
        inner.own_exprs(&mut |expr| {
            found |= if inner.as_for().is_some() {
                expr.mentions(var)
            } else {
                expr.any(&mut |part| is_address(part))
            }
        });
        found
    })
}

/// Whether `value` is cheap, and the same as `var` throughout `rest`.
fn is_repeatable(var: &Var, value: &Expr, rest: &[Stmt], memory: &Memory) -> bool {
    let loads = accesses_within(&[StmtKind::Expr(value.clone()).into()])
        .iter()
        .any(|access| access.scalar().is_none());
    // A pointer to a fixed row, such as `A[0]`, is how some code walks a whole array.
    let is_fixed_row = |part: &Expr| matches!(part.kind(), ExprKind::Index(_, row) if part.ty().is_array() && row.const_value().is_some());
    let writes = Writes::of_stmts(memory, rest);
    let is_cheap = !loads
        && !value.any(&mut |part| is_fixed_row(part) || matches!(part.kind(), ExprKind::Call(..)));
    is_cheap && !value.mentions(var) && writes.keeps(value) && writes.keeps(&var.expr())
}

fn has_small_subscripts(stmt: &Stmt) -> bool {
    let mut largest = 0;
    stmt.walk_exprs(&mut |expr| {
        if let ExprKind::Index(_, subscript) = expr.kind() {
            let mut size = 0;
            subscript.walk(&mut |_| size += 1);
            largest = largest.max(size);
        }
    });
    largest <= LARGEST_VALUE
}

/// A loop's body with `if` in place of `continue`.
pub fn without_continue(body: &[Stmt], kernel: &mut Kernel) -> Vec<Stmt> {
    let body = flattened(body);
    let Some(at) = body.iter().position(continues) else {
        return body;
    };
    let (before, stmt, rest) = (&body[..at], &body[at], &body[at + 1..]);
    let StmtKind::If(test, then, otherwise) = stmt.kind() else {
        return before.to_vec();
    };
    let mut arm = |own: &[Stmt]| without_continue(&[own, rest].concat(), kernel);
    if !rest.is_empty() && !always_continues(then) && !always_continues(otherwise) {
        return with_flag(&body, kernel);
    }
    let kind = match (arm(then), arm(otherwise)) {
        (then, otherwise) if then.is_empty() => {
            StmtKind::If(Expr::unary(UnOp::Not, test.clone()), otherwise, then)
        }
        (then, otherwise) => StmtKind::If(test.clone(), then, otherwise),
    };
    [before, &[stmt.with_kind(kind)]].concat()
}

fn continues(stmt: &Stmt) -> bool {
    matches!(stmt.kind(), StmtKind::Continue)
        || (!stmt.is_loop() && stmt.bodies().flatten().any(continues))
}

fn always_continues(stmts: &[Stmt]) -> bool {
    flattened(stmts)
        .iter()
        .any(|stmt| matches!(stmt.kind(), StmtKind::Continue))
}

/// For a `continue` that only some paths of an arm reach: a flag says whether the rest runs.
fn with_flag(body: &[Stmt], kernel: &mut Kernel) -> Vec<Stmt> {
    fn flagged(stmts: &[Stmt], flag: &Var) -> Vec<Stmt> {
        let Some(at) = stmts.iter().position(continues) else {
            return stmts.to_vec();
        };
        let own = match stmts[at].kind() {
            StmtKind::Continue => Stmt::assign(flag.expr(), Expr::int(0)),
            _ => stmts[at].map_bodies(&mut |body| flagged(body, flag)),
        };
        let rest = (at + 1 < stmts.len())
            .then(|| StmtKind::If(flag.expr(), flagged(&stmts[at + 1..], flag), Vec::new()).into());
        stmts[..at]
            .iter()
            .cloned()
            .chain([own])
            .chain(rest)
            .collect()
    }
    let flag = kernel.fresh("going_on", Type::INT);
    [
        vec![Stmt::declare(&flag, Some(Expr::int(1)))],
        flagged(body, &flag),
    ]
    .concat()
}
