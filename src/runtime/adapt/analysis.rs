//! Questions about a nest that both the outliner and the optimiser ask.

pub use crate::base::list::push_once;
use crate::loops::analysis::Counted;
pub use crate::loops::analysis::{assigns, definition, targets};
use crate::loops::ir::{BinOp, Constant, Expr, ExprKind, For, Stmt, StmtKind, Type, Var};

/// The variable in whose own storage an object lies: `s` of `s.a[i]`, but nothing for `p[i]`.
pub fn holder(object: &Expr) -> Option<&Var> {
    match object.kind() {
        ExprKind::Var(var) => Some(var),
        ExprKind::Field(base, _) => holder(base),
        ExprKind::Index(base, _) if base.ty().is_array() => holder(base),
        _ => None,
    }
}

pub fn any_expr(stmt: &Stmt, test: &mut impl FnMut(&Expr) -> bool) -> bool {
    let mut found = false;
    stmt.walk_exprs(&mut |expr| found |= test(expr));
    found
}

pub fn has_jump(stmt: &Stmt) -> bool {
    stmt.any(&mut |stmt| matches!(stmt.kind(), StmtKind::Break | StmtKind::Continue))
}

/// The outermost loops within a statement.
pub fn inner_loops(stmt: &Stmt) -> Vec<&Stmt> {
    stmt.bodies().flatten().flat_map(outermost_loops).collect()
}

/// The statement itself if it is a loop, or else those within it.
pub fn outermost_loops(stmt: &Stmt) -> Vec<&Stmt> {
    match stmt.is_loop() && stmt.as_construct().is_none() {
        true => vec![stmt],
        false => inner_loops(stmt),
    }
}

/// For each innermost loop: the loops in `nest` down to it.
pub fn paths(nest: &Stmt) -> Vec<Vec<&Stmt>> {
    let mut paths: Vec<_> = inner_loops(nest).into_iter().flat_map(paths).collect();
    if paths.is_empty() {
        paths.push(Vec::new());
    }
    if nest.is_loop() {
        paths.iter_mut().for_each(|path| path.insert(0, nest));
    }
    paths
}

/// The first of the longest [`paths`].
pub fn deepest(nest: &Stmt) -> Vec<&Stmt> {
    paths(nest)
        .into_iter()
        .rev()
        .max_by_key(Vec::len)
        .unwrap_or_default()
}

/// The loop that is the whole body of this one.
pub fn only_child(stmt: &Stmt) -> Option<&Stmt> {
    match stmt.bodies().next()? {
        [only] if only.is_loop() => Some(only),
        [only] if matches!(only.kind(), StmtKind::Block(_)) => only_child(only),
        _ => None,
    }
}

/// The variables in an expression, each once.
pub fn variables(expr: &Expr) -> Vec<Var> {
    let mut found = Vec::new();
    add_variables(&mut found, expr);
    found
}

pub fn add_variables(found: &mut Vec<Var>, expr: &Expr) {
    expr.walk(&mut |node| {
        if let Some(var) = node.as_var() {
            push_once(found, var.clone());
        }
    });
}

/// Each operand, and whether it is evaluated whenever the expression is.
pub fn operands(expr: &Expr) -> impl Iterator<Item = (&Expr, bool)> {
    let is_lazy = matches!(
        expr.kind(),
        ExprKind::Conditional(..) | ExprKind::Binary(BinOp::And | BinOp::Or, ..)
    );
    expr.children()
        .enumerate()
        .map(move |(position, operand)| (operand, position == 0 || !is_lazy))
}

/// A counted loop that moves towards its limit, and whose body leaves the counter alone.
pub struct Range<'a> {
    pub counted: &'a For,
    pub first: &'a Expr,
    pub limit: Expr,
    /// What to add to the limit for the last value that the test lets through: -1, 0 or 1.
    pub to_last: i64,
    pub stride: i64,
    /// Whether the condition has no other test.
    pub is_whole: bool,
}

impl<'a> Range<'a> {
    pub fn of(stmt: &'a Stmt) -> Option<Self> {
        let (counted, header) = (stmt.as_for()?, Counted::of(stmt)?);
        let (stride, bounds) = (header.stride()?, header.plain_bounds()?);
        let bound = bounds.first().filter(|bound| bound.op != BinOp::Ne)?;
        let is_steady = !counted.cond.has_side_effects()
            && !counted.body.iter().any(|stmt| assigns(stmt, &counted.var));
        let first = counted
            .init
            .as_ref()
            .filter(|first| is_steady && !first.has_side_effects())?;
        Some(Self {
            counted,
            first,
            limit: bound.limit.clone(),
            to_last: bound.to_last(stride > 0)?,
            stride,
            is_whole: bounds.len() == 1,
        })
    }
}

/// The values that a counter can take: from `low` to just before `high`. Both are `unsigned long`
/// expressions of a context's variables, so working them out can neither overflow nor trap.
#[derive(Clone)]
pub struct Extent {
    counter: Var,
    pub low: Expr,
    pub high: Expr,
    stride: i64,
}

impl Extent {
    pub fn iterations(&self, values: &dyn Fn(&Var) -> Option<Constant>) -> Option<i64> {
        let value = |end: &Expr| Some(end.eval(values)?.as_int()? as i64);
        let length = value(&self.high)?.wrapping_sub(value(&self.low)?).max(0);
        Some(length.unsigned_abs().div_ceil(self.stride.unsigned_abs()) as i64)
    }
}

/// The extent of each loop on a path, where the variables of `key` decide it.
pub fn extents(path: &[&Stmt], key: &[Var]) -> Vec<Option<Extent>> {
    let mut found: Vec<Option<Extent>> = Vec::new();
    for stmt in path {
        let extent = Range::of(stmt).and_then(|range| {
            let end = |end: &Expr, is_high| estimate(end, is_high, key, &found);
            let (first, limit) = (
                end(range.first, range.stride < 0)?,
                end(&range.limit, range.stride > 0)?,
            );
            let (low, high) = match range.stride > 0 {
                true => (first, limit.plus(range.to_last + 1)),
                false => (limit.plus(range.to_last), first.plus(1)),
            };
            Some(Extent {
                counter: range.counted.var.clone(),
                low,
                high,
                stride: range.stride,
            })
        });
        found.push(extent);
    }
    found
}

fn estimate(expr: &Expr, is_high: bool, key: &[Var], outer: &[Option<Extent>]) -> Option<Expr> {
    let part = |part, is_high| estimate(part, is_high, key, outer);
    match expr.kind() {
        _ if !expr.ty().is_int() => None,
        _ if let Some(value) = expr.const_int() => Some(Expr::int(value).cast(&Type::ULONG)),
        ExprKind::Var(var) if key.contains(var) => Some(expr.clone().cast(&Type::ULONG)),
        ExprKind::Var(var) => {
            let extent = outer
                .iter()
                .flatten()
                .find(|extent| extent.counter == *var)?;
            Some(if is_high {
                extent.high.clone().plus(-1)
            } else {
                extent.low.clone()
            })
        }
        ExprKind::Cast(inner) => part(inner, is_high),
        ExprKind::Binary(op @ (BinOp::Add | BinOp::Mul | BinOp::Sub), a, b) => Some(Expr::binary(
            *op,
            part(a, is_high)?,
            part(b, is_high != (*op == BinOp::Sub))?,
        )),
        ExprKind::Binary(BinOp::Div, a, b) if b.const_int()? > 0 => Some(Expr::binary(
            BinOp::Div,
            part(a, is_high)?,
            part(b, is_high)?,
        )),
        _ => None,
    }
}
