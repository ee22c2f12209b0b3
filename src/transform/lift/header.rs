//! Works out the values that a `for` loop's counter takes, or why they are not known beforehand.

use super::Lifter;
use crate::dependence::{
    Affine, Code, Condition, Loop, Node, Overlap, Reader, Span, Writes, accesses_within, can_trap,
    reads,
};
use crate::ir::{BinOp, Bound, Expr, For, IntType, Stmt, StmtKind, Var, VarId};

impl Lifter<'_> {
    /// The loop's span, after a declaration that keeps its start if the loop changes that.
    pub(super) fn header(
        &mut self,
        stmt: &Stmt,
        source: &For,
        counter: VarId,
    ) -> Result<(Option<Node>, Span), String> {
        let writes = Writes::of_stmts(self.context.memory, std::slice::from_ref(stmt));
        self.check_body(source)?;
        let bounds = source
            .bounds()
            .ok_or("its test does not compare the counter with a bound")?;
        check_bounds(&bounds, &writes)?;
        let (start, init) = self.start(source, &writes);
        let bindings = self.bindings(|_| true);
        let reader = Reader::new(&self.context, &bindings);
        let stride = reader
            .sum(&source.step)
            .as_constant()
            .filter(|stride| (1..1 << 31).contains(&stride.abs()));
        let step = stride
            .filter(|_| !source.step.has_side_effects())
            .ok_or("its step is not a constant")?
            * if source.down { -1 } else { 1 };
        let mut span = Span {
            counter,
            first: reader.sum(&init),
            last: Affine::default(),
            step,
        };
        let lasts = bounds
            .iter()
            .map(|bound| last_value(bound, &reader, step))
            .collect::<Result<Vec<_>, _>>()?;
        span.last = lasts[1..]
            .iter()
            .fold(lasts[0].clone(), |last, other| span.earlier(&last, other));
        let mut assumed = Vec::new();
        for need in needs(source, &bounds, &lasts, &span, &reader)
            .iter()
            .filter(|need| reader.range(need).low < 0 && !self.context.implies(need))
        {
            assumed.push(
                self.before_the_nest(need)
                    .ok_or("its counter may wrap around")?,
            );
        }
        assumed.retain(|test| !self.assumed.contains(test));
        self.assumed.extend(assumed);
        Ok((start, span))
    }

    fn check_body(&self, source: &For) -> Result<(), String> {
        if let Some(why) = source.body.iter().find_map(|stmt| obstacle(stmt, true)) {
            return Err(why);
        }
        if source.var.address_taken
            || source.var.qualifiers.is_volatile
            || source.var.ty == crate::ir::Type::Int(IntType::Bool)
        {
            return Err(
                "its counter is `volatile`, a `_Bool`, or has its address taken".to_owned(),
            );
        }
        let own = reads(&source.var.expr());
        for access in accesses_within(&source.body) {
            let place = [access.expr.origin()]
                .into_iter()
                .find(|origin| origin.place().is_some())
                .map(|origin| format!(" at {origin}"))
                .unwrap_or_default();
            match self.context.memory.overlap(&own[0], &access) {
                Overlap::SameBase if access.writes => {
                    return Err(format!("its body changes the counter{place}"));
                }
                Overlap::Perhaps => {
                    return Err(format!(
                        "`{}`{place} may use its counter, which is global; declare that in the function",
                        access.text()
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn start(&mut self, source: &For, writes: &Writes) -> (Option<Node>, Expr) {
        let init = source.init.clone().unwrap_or_else(|| source.var.expr());
        if writes.keeps(&init) {
            return (None, init);
        }
        let kept = self
            .kernel
            .fresh_like(&format!("{}_first", source.var.name), &source.var);
        let bindings = self.bindings(|var| init.mentions(var));
        (
            Some(Node::Code(Code::new(
                Stmt::declare(&kept, Some(init)),
                bindings,
            ))),
            kept.expr(),
        )
    }

    /// A test before the nest that makes sure of `need` in every iteration, and that can pass.
    fn before_the_nest(&self, need: &Affine) -> Option<Affine> {
        let test = self
            .context
            .spans
            .iter()
            .rev()
            .try_fold(need.clone(), |bound, span| span.extreme(&bound, false))?;
        let is_known = |value: &std::sync::Arc<crate::dependence::Value>| {
            let is_evaluated = self.depth == 0 || !can_trap(&value.expr);
            is_evaluated
                && self.writes.keeps(&value.expr)
                && !value
                    .expr
                    .any(&mut |part| part.as_var().is_some_and(|var| self.is_new(var)))
        };
        (!test.has_counters()
            && test.values().iter().all(is_known)
            && self.context.allows(&Condition::NotNegative(test.clone())))
        .then_some(test)
    }

    /// Whether the variable is not the user's, and so has no value before the nest.
    fn is_new(&self, var: &Var) -> bool {
        var.id.0 >= self.first_new
    }
}

/// Why a statement keeps the loop around it from running all of its span.
fn obstacle(stmt: &Stmt, is_own: bool) -> Option<String> {
    match stmt.kind() {
        StmtKind::Break if is_own => Some(format!("`break` at {} leaves it early", stmt.origin())),
        StmtKind::Return(_) => Some(format!("`return` at {} leaves it early", stmt.origin())),
        StmtKind::Opaque { why, .. } => Some(why.to_string()),
        StmtKind::Decl(var, _) if var.ty.bytes().is_none() => Some(format!(
            "it declares the variable-length array `{}`",
            var.name
        )),
        _ => stmt
            .bodies()
            .flatten()
            .find_map(|inner| obstacle(inner, is_own && !stmt.is_loop())),
    }
}

fn check_bounds(bounds: &[Bound], writes: &Writes) -> Result<(), String> {
    for (at, Bound { limit, .. }) in bounds.iter().enumerate() {
        if limit.has_side_effects() {
            return Err(format!("its bound `{limit}` has side effects"));
        }
        if let Some(write) = writes.changing(limit) {
            let advice = match write.scalar() {
                Some(_) => "",
                None => {
                    "; if it cannot, keep the bound in a local variable, declare the pointer `restrict`, or set `no_alias`"
                }
            };
            return Err(format!(
                "`{}` at {} may change its bound `{limit}`{advice}",
                write.text(),
                write.expr.origin()
            ));
        }
        if at > 0 && limit.any(&mut |part| part.is_lvalue() && can_trap(part)) {
            return Err(format!(
                "its bound `{limit}` may be read only while the test before it holds"
            ));
        }
    }
    Ok(())
}

fn last_value(bound: &Bound, reader: &Reader, step: i128) -> Result<Affine, String> {
    let limit = reader.sum(&bound.limit);
    match (bound.op, step > 0) {
        (BinOp::Le, true) | (BinOp::Ge, false) => Ok(limit),
        (BinOp::Lt, true) | (BinOp::Gt, false) | (BinOp::Ne, _) => Ok(limit.offset(-step.signum())),
        _ => Err("its counter moves away from its bound".to_owned()),
    }
}

/// Sums that must not be negative for C's loop to run just the span.
fn needs(
    source: &For,
    bounds: &[Bound],
    lasts: &[Affine],
    span: &Span,
    reader: &Reader,
) -> Vec<Affine> {
    let ty = source.var.ty.as_int().unwrap_or(IntType::Int);
    // A signed counter that would leave its type is undefined, so the original's does not.
    let cannot_wrap = ty.is_signed() && source.var.ty.common(source.step.ty()) == source.var.ty;
    let short_of = |end: i128| {
        let room = |exit: &Affine| span.ahead(exit, &end.into());
        Some(room(&span.last.offset(span.step)))
            .filter(|room| span.step.abs() == 1 || reader.range(room).low >= 0)
            .unwrap_or_else(|| room(&span.exit()))
    };
    let mut needs = Vec::new();
    if !cannot_wrap {
        needs.push(short_of(if span.step > 0 { ty.max() } else { ty.min() }));
    }
    for (bound, last) in bounds.iter().zip(lasts) {
        if ty.is_signed()
            && bound
                .limit
                .ty()
                .as_int()
                .is_some_and(|compared| !compared.is_signed())
        {
            needs.extend(
                [span.first.clone()]
                    .into_iter()
                    .chain((span.step < 0).then(|| short_of(0))),
            );
        }
        if bound.op == BinOp::Ne && !(cannot_wrap && bounds.len() == 1) {
            let way = span.ahead(&span.first, &last.offset(span.sign()));
            needs.extend([
                way.floor(span.step.abs())
                    .times(span.step.abs())
                    .minus(&way),
                way,
            ]);
        }
    }
    needs
}

/// The loop counting from zero, if it starts so near the end of a 64-bit type that no type has room for tiles.
pub fn away_from_limits(mut counted: Loop) -> Loop {
    if let Some(first) = counted
        .span
        .first
        .as_constant()
        .filter(|first| first.abs() > 1 << 62 && counted.span.last.terms.is_empty())
    {
        let shifted = counted.span.value().offset(first);
        counted
            .body
            .iter_mut()
            .for_each(|node| node.substitute(counted.span.counter, &shifted));
        (counted.span.first, counted.span.last, counted.fits_var) =
            (0.into(), counted.span.last.offset(-first), false);
    }
    counted
}
