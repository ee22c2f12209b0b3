//! The statements outside the region that are lowered though the model cannot run them.
//!
//! Usually such a statement is made opaque, and the model passes over it. Where that would not help
//! the model anyway, the other evaluators are better served by the statement itself. Which those are
//! shows only in the finished kernel, which is then lowered again.

use crate::loops::ir::{Callee, Definition, ExprKind, Kernel, Stmt, StmtKind};
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Default, PartialEq)]
pub struct Kept {
    /// The tokens of those that the loops cannot do without.
    statements: Vec<Range<usize>>,
    /// Whether all intrinsics are kept, since the region has one.
    intrinsics: bool,
}

impl Kept {
    /// Adds what `kernel` shows to be worth keeping. False if that is nothing new.
    pub fn grow(&mut self, kernel: &Kernel) -> bool {
        // What `main` makes of its command line cannot be run, since it gets none.
        if &*kernel.name == "main" && !kernel.params.is_empty() {
            return false;
        }
        let (before, mut has_opaque, mut has_intrinsic) = (self.clone(), false, false);
        kernel.walk(&mut |stmt| {
            has_intrinsic |= calls(stmt, is_intrinsic);
            if let (StmtKind::Opaque { skippable, .. }, Some(place)) =
                (stmt.kind(), stmt.origin().place())
            {
                has_opaque = true;
                if !skippable && !self.statements.contains(&(place.offset..place.end)) {
                    self.statements.push(place.offset..place.end);
                }
            }
        });
        self.intrinsics |= has_opaque && has_intrinsic;
        *self != before
    }

    pub fn has(&self, token: usize) -> bool {
        self.statements.iter().any(|tokens| tokens.contains(&token))
    }

    /// Whether the statement at `token` is to be opaque for what it calls.
    pub fn leaves_out(&self, stmt: &Stmt, token: usize) -> bool {
        let is_unknown = |callee: &Callee| matches!(callee, Callee::Unknown(_));
        !self.has(token)
            && (calls(stmt, is_unknown) || !self.intrinsics && calls(stmt, is_intrinsic))
    }
}

fn is_intrinsic(callee: &Callee) -> bool {
    matches!(callee, Callee::Defined(function) if function.definition == Definition::Intrinsic)
}

/// Whether the statement's own expressions call such a function, directly or not.
fn calls(stmt: &Stmt, is_such: fn(&Callee) -> bool) -> bool {
    let (mut open, mut entered) = (Vec::new(), FxHashSet::default());
    stmt.own_exprs(&mut |expr| expr.walk(&mut |node| open.push(node)));
    while let Some(node) = open.pop() {
        match node.kind() {
            ExprKind::Call(callee, _) if is_such(callee) => return true,
            ExprKind::Call(Callee::Defined(function), _)
                if entered.insert(Arc::as_ptr(function)) =>
            {
                (function.body.iter())
                    .for_each(|stmt| stmt.walk_exprs(&mut |node| open.push(node)));
            }
            _ => {}
        }
    }
    false
}
