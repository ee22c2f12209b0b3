//! Integers that a counted loop steps beside its counter, as in `ix = ix + incx`.

use super::{RangeAnalysis, Value};
use crate::loops::analysis::{Interval, assigns};
use crate::loops::ir::{BinOp, Expr, ExprKind, Stmt, Var};

/// A variable that only one statement of the loop assigns, at most once in an iteration.
pub struct Stepped<'s> {
    var: &'s Var,
    start: Value,
    op: BinOp,
    by: &'s Expr,
}

impl RangeAnalysis<'_> {
    /// Those of a loop's body, with the values that they have before the loop.
    pub(super) fn stepped<'s>(&self, body: &'s [Stmt]) -> Vec<Stepped<'s>> {
        let of = |stmt: &'s Stmt| {
            let (target, value) = stmt.as_assignment()?;
            let ExprKind::Binary(op @ (BinOp::Add | BinOp::Sub), from, by) = value.kind() else {
                return None;
            };
            let var = target.as_var().filter(|var| {
                from == target && var.ty.is_int() && !var.address_taken && !var.is_static()
            })?;
            let is_plain = !by.has_side_effects()
                && !by.any(&mut |own| matches!(own.kind(), ExprKind::Index(..)));
            let is_alone = body.iter().filter(|own| assigns(own, var)).count() == 1;
            let start = self.variables.get(&var.id)?.clone();
            (is_plain && is_alone).then_some(Stepped {
                var,
                start,
                op: *op,
                by,
            })
        };
        body.iter()
            .filter(|_| self.follows_steps)
            .filter_map(of)
            .collect()
    }

    /// Gives each the values that it has after at most so many steps.
    pub(super) fn take_steps(&mut self, stepped: Vec<Stepped>, most: i128) {
        for Stepped { var, start, op, by } in stepped {
            // It counts as computed, since a sample of the iterations would get it wrong.
            let count = Value::new(Interval::new(0, most)).using(&Value::any(&var.ty));
            let way = count.combine(BinOp::Mul, &self.value(by));
            self.variables
                .insert(var.id, start.combine(op, &way).fitted(&var.ty));
        }
    }
}
