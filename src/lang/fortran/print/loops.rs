//! Loops. A `do` works out its last value once, and in the type of its variable.

use super::expr::unnarrowed;
use super::{Line, Printed, Printer, directive};
use crate::loops::analysis::{Bound, Counted, assigns, targets};
use crate::loops::ir::{BinOp, Expr, ExprKind, For, Stmt, StmtKind, While};

fn continues(stmt: &Stmt) -> bool {
    matches!(stmt.kind(), StmtKind::Continue)
        || !stmt.is_loop() && stmt.bodies().flatten().any(continues)
}

/// `x + c` as `x` and `c`.
fn shifted(sum: &Expr) -> (&Expr, i64) {
    match sum.kind() {
        ExprKind::Binary(BinOp::Add, rest, last) if let Some(amount) = last.const_int() => {
            (rest, amount)
        }
        ExprKind::Binary(BinOp::Sub, rest, last) if let Some(amount) = last.const_int() => {
            (rest, amount.saturating_neg())
        }
        _ => (sum, 0),
    }
}

/// The last value that passes `var op limit`. If the loop is empty, it is any that does not, and that
/// the variable's type holds. `sign` is that of the step.
fn last_value(limit: &Expr, to_last: i64, first: &Expr, sign: i64) -> Expr {
    let (ty, limit) = (first.ty(), limit.unwidened());
    let (nearer, farther) = if sign > 0 {
        (BinOp::Min, BinOp::Max)
    } else {
        (BinOp::Max, BinOp::Min)
    };
    let (rest, amount) = shifted(limit);
    let fits = |own: &Expr| own.unwidened().ty().bytes() <= ty.bytes();
    let way = amount.saturating_add(to_last);
    let constant = limit.const_int().and_then(|own| own.checked_add(to_last));
    let start = unnarrowed(first);
    let (base, offset) = shifted(&start);
    let is_ahead = unnarrowed(rest) == *base && way.saturating_sub(offset).signum() != -sign;
    match limit.kind() {
        _ if constant
            .zip(ty.as_int())
            .is_some_and(|(own, ty)| ty.holds(own.into())) =>
        {
            limit.clone().plus(to_last)
        }
        // Its value lies between those of `rest` and `limit`, which the type holds.
        _ if fits(limit) && (to_last == 0 || amount.signum() == sign) => {
            limit.clone().plus(to_last)
        }
        // The loop is never empty, so its variable takes this value.
        _ if is_ahead => limit.clone().plus(to_last),
        ExprKind::Binary(op, a, b) if *op == nearer => Expr::binary(
            nearer,
            last_value(a, to_last, first, sign),
            last_value(b, to_last, first, sign),
        ),
        // `n - 3` may leave the type only where the loop is empty, so `n` stops there.
        _ if let Some(start) = first.const_int().filter(|own| {
            own.abs() < 1 << 30 && way.abs() < 1 << 30 && way * sign < 0 && fits(rest)
        }) =>
        {
            Expr::binary(
                farther,
                rest.unwidened().clone(),
                Expr::int(start - sign - way),
            )
            .plus(way)
        }
        _ if fits(limit) => Expr::binary(farther, limit.clone(), first.clone()).plus(to_last),
        _ if to_last != 0 => Expr::binary(farther, limit.clone(), start).plus(to_last),
        _ => Expr::binary(farther, limit.clone(), start.cast(limit.ty()).plus(-sign)),
    }
}

/// The last value and the step, if a `do` runs the same iterations.
fn control(stmt: &Stmt, counted: &For) -> Option<(Expr, Expr)> {
    let written: Vec<Expr> = counted.body.iter().flat_map(targets).collect();
    let is_written = |own: &Expr| {
        own.as_var().is_some_and(|var| {
            *var != counted.var
                && written
                    .iter()
                    .any(|own| own.root() == Some(var) && var.ty.is_arithmetic())
        })
    };
    let changes = |own: &Expr| own.has_side_effects() || own.any(&mut |part| is_written(part));
    if counted.body.iter().any(|own| assigns(own, &counted.var))
        || changes(&counted.cond)
        || changes(&counted.step)
    {
        return None;
    }
    // What a `do` whose step is a variable was lowered to.
    if let ExprKind::Conditional(_, rising, _) = counted.cond.kind()
        && let ExprKind::Binary(BinOp::Le, _, last) = rising.kind()
    {
        return Some((last.clone(), counted.step.clone()));
    }
    let header = Counted::of(stmt)?;
    let sign = header
        .stride()
        .map_or(if counted.down { -1 } else { 1 }, i64::signum);
    let last = |bound: &Bound| {
        let to_last = bound.to_last(sign > 0).filter(|_| bound.op != BinOp::Ne)?;
        Some(last_value(&bound.limit, to_last, &header.first, sign))
    };
    let lasts = header
        .plain_bounds()
        .filter(|own| own.len() == 1)?
        .iter()
        .map(last)
        .next()??;
    Some((
        lasts,
        header
            .stride()
            .map(Expr::int)
            .or((!counted.down).then(|| counted.step.clone()))?,
    ))
}

impl Printer<'_> {
    pub(super) fn counted(&mut self, stmt: &Stmt, counted: &For) -> Printed<()> {
        let (outer, var) = (self.scope.len(), &counted.var);
        let first = counted.init.clone().unwrap_or_else(|| var.expr());
        if counted.declares {
            self.declare(var, None)?;
        }
        match control(stmt, counted).filter(|_| var.ty.as_int().is_some_and(|own| own.is_signed()))
        {
            Some((last, step)) => {
                let mut limits = vec![self.assigned(&first)?, self.limit(last, counted)?];
                if step.const_int() != Some(1) {
                    limits.push(self.limit(step, counted)?);
                }
                for pragma in &counted.pragmas {
                    let (sentinel, text) = directive::of(pragma)?;
                    self.lines.push(Line::Directive(self.depth, sentinel, text));
                }
                self.code(format!(
                    "do {} = {}",
                    self.object(&var.expr())?,
                    limits.join(", ")
                ));
                self.indented(|this| match counted.pragmas.is_empty() {
                    true => this.list(&counted.body),
                    false => this.in_block(&counted.body),
                })?;
                self.code("end do");
            }
            None => {
                if counted.init.is_some() {
                    self.effect(&Expr::assign(var.expr(), first))?;
                }
                self.uncounted(&counted.uncounted(counted.body.clone()))?;
            }
        }
        self.scope.truncate(outer);
        Ok(())
    }

    /// A narrower one is converted by the loop, and a wider one in the text, lest a compiler warn.
    fn limit(&self, value: Expr, counted: &For) -> Printed<String> {
        match value.unwidened().ty().bytes() > counted.var.ty.bytes() && value.const_int().is_none()
        {
            true => self.whole(&value.cast(&counted.var.ty)),
            false => self.whole(value.unwidened()),
        }
    }

    pub(super) fn uncounted(&mut self, other: &While) -> Printed<()> {
        if let Some(pragma) = other.pragmas.first() {
            return Err(format!("`{pragma}` on a loop that does not count"));
        }
        if (other.step.is_some() || !other.tests_first) && other.body.iter().any(continues) {
            return Err("`cycle` in a loop whose header steps a variable".to_owned());
        }
        let is_endless = other.cond.const_value().is_some_and(|own| own.is_true());
        let test = self
            .truth(&other.cond)
            .ok()
            .filter(|_| other.tests_first && !is_endless);
        self.code(
            test.as_ref()
                .map_or("do".to_owned(), |(test, _)| format!("do while ({test})")),
        );
        let leave = |this: &mut Self, is_here: bool| {
            if is_here && test.is_none() && !is_endless {
                let test = this.test(&other.cond)?;
                this.code(format!("if (.not. ({test})) exit"));
            }
            Ok(())
        };
        self.indented(|this| {
            leave(this, other.tests_first)?;
            this.list(&other.body)?;
            other.step.iter().try_for_each(|step| this.effect(step))?;
            leave(this, !other.tests_first)
        })?;
        self.code("end do");
        Ok(())
    }
}
