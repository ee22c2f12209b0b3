//! Looking into the functions that an expression calls.

use crate::loops::ir::{Callee, Expr, ExprKind, Kernel, Stmt};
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

/// The statements of a kernel, and then those of each function that it calls, directly or not.
pub fn bodies_with_callees(kernel: &Kernel) -> Vec<&[Stmt]> {
    let (mut nodes, mut entered) = (Vec::new(), FxHashSet::default());
    (kernel.body.iter()).for_each(|stmt| stmt.walk_exprs(&mut |node| nodes.push(node)));
    let called = with_callees(nodes)
        .into_iter()
        .filter_map(|node| match node.kind() {
            ExprKind::Call(Callee::Defined(function), _) => entered
                .insert(std::sync::Arc::as_ptr(function))
                .then_some(&function.body[..]),
            _ => None,
        });
    std::iter::once(&kernel.body[..]).chain(called).collect()
}
