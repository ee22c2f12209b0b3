//! The copies of an `if` in a jammed loop, whose tests differ. Their loops are merged for when all agree.
//!
//! ```c
//! if (x[i] != 0) for (j...) S(i, j);                  int passed = 0;
//! if (x[i + 1] != 0) for (j...) S(i + 1, j);    =>    if (x[i] != 0) passed = passed + 1;
//!                                                     if (x[i + 1] != 0) passed = passed + 1;
//!                                                     if (passed == 2) for (j...) { S(i, j); S(i + 1, j); }
//!                                                     else { the copies as they were }
//! ```

use super::copies::with_new_locals;
use crate::loops::dependence::{Code, Node};
use crate::loops::ir::{BinOp, Expr, Kernel, Stmt, StmtKind, Type};
use crate::loops::transform::names::suffixed;

/// Runs `merged` if each of `copies` would take this arm, and else the copies, whose loops are named `j.rest`.
pub fn either(copies: Vec<Node>, arm: usize, merged: Vec<Node>, kernel: &mut Kernel) -> Vec<Node> {
    let passed = kernel.fresh("passed", Type::INT);
    let plain = |stmt| Code::new(stmt, Vec::new());
    let count = Node::Code(plain(Stmt::assign(passed.expr(), passed.expr().plus(1))));
    let mut nodes = vec![Node::Code(plain(Stmt::declare(
        &passed,
        Some(Expr::int(0)),
    )))];
    nodes.extend(
        copies
            .iter()
            .map(|copy| copy.around(0, vec![count.clone()])),
    );
    let wanted = if arm == 0 { copies.len() } else { 0 };
    let test = Expr::binary(BinOp::Eq, passed.expr(), Expr::int(wanted as i64));
    let mut apart = with_new_locals(copies, kernel);
    for copy in &mut apart {
        copy.walk_mut(&mut |node| {
            if let Node::Loop(inner) = node {
                inner.names = suffixed(&inner.names, "rest");
            }
        });
    }
    nodes.push(Node::Code(Code {
        bodies: vec![merged, apart],
        ..plain(StmtKind::If(test, Vec::new(), Vec::new()).into())
    }));
    nodes
}
