//! Where a compiler's own arithmetic may differ from the program's.

use crate::loops::ir::{Callee, Expr, ExprKind, Shape};
use crate::loops::transform::callees::with_callees;

/// Whether the node itself rounds in a way that the compiler may not copy. Where the program
/// `is_strict` about the rounding mode, that is so of all floating-point arithmetic.
pub fn rounds(node: &Expr, is_strict: bool) -> bool {
    match node.kind() {
        _ if is_strict && node.is_float_operation() => true,
        ExprKind::Call(Callee::Math(function), _) => !function.is_exact(),
        // Compilers fold complex arithmetic exactly, and round once.
        ExprKind::Call(..) => node.ty().shape() == Some(Shape::Complex),
        _ => false,
    }
}

/// Whether constant operands could give the node another value than it has at run time.
pub fn folds(node: &Expr, is_strict: bool) -> bool {
    // The compiler knows more of the library than the IR does.
    let by_itself = |node: &Expr| {
        rounds(node, is_strict) || matches!(node.kind(), ExprKind::Call(Callee::Unknown(_), _))
    };
    match node.kind() {
        ExprKind::Call(Callee::Defined(_), _) => {
            with_callees(vec![node]).into_iter().any(by_itself)
        }
        _ => by_itself(node),
    }
}
