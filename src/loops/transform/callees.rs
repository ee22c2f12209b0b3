//! Looking into the functions that an expression calls.

use crate::loops::ir::{Callee, Expr, ExprKind};
use rustc_hash::FxHashSet;

/// `nodes`, and every node of the functions that they call, directly or not.
pub fn with_callees(mut nodes: Vec<&Expr>) -> Vec<&Expr> {
    let (mut at, mut entered) = (0, FxHashSet::default());
    while let Some(&node) = nodes.get(at) {
        if let ExprKind::Call(Callee::Defined(function), _) = node.kind()
            && entered.insert(std::sync::Arc::as_ptr(function))
        {
            for stmt in &function.body {
                stmt.walk_exprs(&mut |inner| nodes.push(inner));
            }
        }
        at += 1;
    }
    nodes
}
