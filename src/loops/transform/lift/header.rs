//! Works out the values that a loop's counter takes, or why they are not known beforehand.

use super::Lifter;
use super::bounds;
use crate::loops::analysis::{Bound, Counted};
use crate::loops::dependence::{
    Affine, Code, Condition, Loop, Node, Overlap, Reader, Span, Writes, accesses_within, can_trap,
    reads,
};
use crate::loops::ir::{Expr, IntType, Stmt, StmtKind, Var, VarId};

pub struct Header {
    /// A declaration that keeps the counter's first value, if the loop changes what that is made of.
    pub start: Option<Node>,
    pub span: Span,
    /// See [`Loop::fits_var`].
    pub fits_var: bool,
}

impl Lifter<'_> {
    pub(super) fn header(&mut self, stmt: &Stmt, counter: VarId) -> Result<Header, String> {
        let writes = Writes::of_stmts(self.context.memory, std::slice::from_ref(stmt));
        let source = &Counted::of(stmt).ok_or("it has no counter")?;
        self.check_body(source)?;
        if !source.other_tests.is_empty() || source.bounds.iter().any(|bound| bound.is_converted) {
            return Err("its test does not compare the counter with a bound".to_owned());
        }
        check_bounds(&source.bounds, &writes)?;
        let (start, init) = self.start(source, &writes);
        let bindings = self.bindings(|_| true);
        let reader = Reader::new(&self.context, &bindings);
        let stride = reader
            .sum(&source.step)
            .as_constant()
            .filter(|stride| (1..1 << 31).contains(&stride.abs()));
        let stride = stride
            .filter(|_| !source.step.has_side_effects())
            .ok_or("its step is not a constant")?;
        let start_only = Span {
            counter,
            first: reader.sum(&init),
            last: Affine::default(),
            step: if source.down { -stride } else { stride },
        };
        let countdown = bounds::down_through_zero(source, &init, &start_only, &reader);
        let fits_var = countdown.is_none();
        let (span, needs) =
            countdown.map_or_else(|| bounds::span(source, start_only, &reader), Ok)?;
        let mut assumed = Vec::new();
        for need in needs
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
        Ok(Header {
            start,
            span,
            fits_var,
        })
    }

    fn check_body(&self, source: &Counted) -> Result<(), String> {
        if let Some(why) = source.body.iter().find_map(|stmt| obstacle(stmt, true)) {
            return Err(why);
        }
        if source.var.address_taken
            || source.var.qualifiers.is_volatile
            || source.var.ty == crate::loops::ir::Type::Int(IntType::Bool)
        {
            return Err(
                "its counter is `volatile`, a `_Bool`, or has its address taken".to_owned(),
            );
        }
        let own = reads(&source.var.expr());
        for access in accesses_within(source.body) {
            let origin = access.expr.origin();
            let place = origin
                .place()
                .map(|_| format!(" at {origin}"))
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

    fn start(&mut self, source: &Counted, writes: &Writes) -> (Option<Node>, Expr) {
        let init = source.first.clone();
        if writes.keeps(&init) {
            return (None, init);
        }
        let kept = self
            .kernel
            .fresh_like(&format!("{}_first", source.var.name), source.var);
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
        let is_known = |value: &std::sync::Arc<crate::loops::dependence::Value>| {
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

/// Why a loop that is no `for` could not be made one.
pub fn why_not_counted(stmt: &Stmt) -> String {
    let mut body = stmt.bodies().flatten();
    body.find_map(|inner| obstacle(inner, true)).unwrap_or_else(|| {
        "it does not move one local integer or pointer by a constant step to a bound that stays the same and that it cannot miss".to_owned()
    })
}

/// Why a statement keeps the loop around it from running all of its span.
pub fn obstacle(stmt: &Stmt, is_own: bool) -> Option<String> {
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
    for (at, limit) in bounds
        .iter()
        .enumerate()
        .flat_map(|(at, bound)| bound.operands().map(move |own| (at, own)))
    {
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
