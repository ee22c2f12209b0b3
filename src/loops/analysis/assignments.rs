//! What a statement assigns.

use crate::loops::ir::{Expr, ExprKind, Init, Stmt, StmtKind, Var};

/// All that the statement assigns to, loop counters included.
pub fn targets(stmt: &Stmt) -> Vec<Expr> {
    let mut targets = Vec::new();
    stmt.walk(&mut |stmt| targets.extend(stmt.as_for().map(|counted| counted.var.expr())));
    stmt.walk_exprs(&mut |expr| {
        if let ExprKind::Assign { target, .. } = expr.kind() {
            targets.push(target.clone());
        }
    });
    targets
}

/// The variable to which a statement gives a value, and that value.
pub fn definition(stmt: &Stmt) -> Option<(&Var, &Expr)> {
    match stmt.kind() {
        StmtKind::Decl(var, Some(Init::Value(value))) => Some((var, value)),
        _ => (stmt.as_assignment()).and_then(|(target, value)| Some((target.as_var()?, value))),
    }
}

/// Whether the statement assigns `var` by name.
pub fn assigns(stmt: &Stmt, var: &Var) -> bool {
    targets(stmt)
        .iter()
        .any(|target| target.as_var().is_some_and(|own| own.id == var.id))
}
