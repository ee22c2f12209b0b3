//! Makes a `for` of a loop whose test is on a followed variable.
//!
//! One pass through the body with unknown values finds what an iteration adds to each variable.
//! Another, with `first + iteration * that` for each, rewrites it.

use super::{Followed, Follower, State};
use crate::loops::analysis::{Interval, assigns};
use crate::loops::dependence::{Flow, Writes, can_trap};
use crate::loops::ir::{BinOp, Expr, ExprKind, For, Init, IntType, Stmt, StmtKind, Type, Var};
use crate::loops::transform::lift::header::obstacle;
use crate::loops::transform::lift::tidy::without_continue;
use crate::loops::transform::lift::walks::known::is_movable;
use crate::loops::transform::lift::walks::sum::Sum;
use crate::loops::transform::lift::walks::trips::{Course, Trips};
use crate::loops::transform::lift::walks::write::{Held, never_wraps};
use crate::loops::transform::state::twin;

/// A loop of any kind, on its way to a `for`.
struct Closing<'a> {
    stmt: &'a Stmt,
    control: &'a Var,
    cond: &'a Expr,
    tests_first: bool,
    /// The body and the third clause.
    body: Vec<Stmt>,
    writes: Writes<'a>,
    /// The values before the loop.
    entry: State,
    /// The variables that it changes, each with a placeholder for its value when an iteration starts.
    changed: Vec<(Var, Var)>,
    /// Those of them that walk, each with what an iteration adds.
    walks: Vec<(Var, Sum)>,
}

impl Closing<'_> {
    fn is_invariant<'e>(&self, mut parts: impl Iterator<Item = &'e Expr>) -> bool {
        parts.all(|part| {
            self.writes.keeps(part) && self.changed.iter().all(|(_, own)| !part.mentions(own))
        })
    }

    fn step_of(&self, var: &Var) -> Option<&Sum> {
        let (_, step) = self.walks.iter().find(|(own, _)| own == var)?;
        Some(step)
    }

    /// See [`Course::is_in_an_array`].
    fn is_in_an_array(&self, distance: IntType) -> bool {
        let is_sized = |ty: &Type| ty.element().and_then(Type::bytes).unwrap_or(0) > 0;
        let is_offset = |var: &Var, part: &Expr| match part.kind() {
            ExprKind::Index(base, by) | ExprKind::Binary(BinOp::Add, base, by) => {
                is_sized(base.ty())
                    && by.as_var() == Some(var)
                    && self.is_invariant([base].into_iter())
            }
            _ => false,
        };
        let locates = |var: &Var| {
            self.body.iter().any(|stmt| match stmt.kind() {
                StmtKind::Expr(expr) | StmtKind::Decl(_, Some(Init::Value(expr))) => {
                    !expr.any(&mut has_choice) && expr.any(&mut |part| is_offset(var, part))
                }
                _ => false,
            })
        };
        self.walks.iter().any(|(var, step)| {
            let cannot_come_round = var.ty.bytes() >= Some(distance.bytes());
            step.as_constant().is_some_and(|step| step != 0)
                && (is_sized(&var.ty) || cannot_come_round && locates(var))
        })
    }

    /// The values once each walk has gone as far as `distance` says, with `other` for the rest.
    fn state(&self, distance: impl Fn(&Sum) -> Sum, other: impl Fn(&Var) -> Option<Held>) -> State {
        let mut state = self.entry.clone();
        for (var, placeholder) in &self.changed {
            let walk = self.step_of(var).zip(self.entry[&var.id].as_ref());
            let held = walk.map(|(step, first)| first.moved(&distance(step)));
            state.insert(var.id, held.or_else(|| other(placeholder)));
        }
        state
    }
}

/// Whether some operand may not be evaluated.
fn has_choice(expr: &Expr) -> bool {
    matches!(
        expr.kind(),
        ExprKind::Conditional(..) | ExprKind::Binary(BinOp::And | BinOp::Or, ..)
    )
}

fn unknown(placeholder: &Var) -> Option<Held> {
    Some(Held::whole(placeholder.expr()))
}

/// The least sum that does to a variable what `sum` does.
fn reduced(sum: Sum, var: &Var) -> Sum {
    match var.ty.as_int().filter(|ty| !never_wraps(*ty)) {
        Some(ty) => sum.reduced(ty),
        None => sum,
    }
}

impl<'a> Follower<'a> {
    pub(super) fn closed(&mut self, stmt: &Stmt, control: &Var) -> Followed<Stmt> {
        let mut closing = self.enter(stmt, control)?;
        self.state = closing.state(Sum::clone, unknown);
        let (_, test) = self.iteration(&closing)?;
        closing.walks = self.steady_walks(&closing);
        let trips = self.trips(&closing, &test).ok_or(control.id)?;
        let (header, iteration) = self.header(&closing, &trips)?;
        let so_far = |step: &Sum| Sum::from(iteration.clone()).times(step);
        let start = |closing: &Closing, other: fn(&Var) -> Option<Held>| {
            let mut state = closing.state(so_far, other);
            // A counter that keeps its values keeps its name.
            if header.var.name == control.name {
                state.insert(control.id, Some(Held::whole(header.var.expr())));
            }
            state
        };

        let flow = Flow::of_all(&closing.body);
        let may_follow =
            |(var, _): &(Var, Var)| closing.step_of(var).is_none() && flow.exposes(var);
        if closing.changed.iter().any(may_follow) {
            self.state = start(&closing, unknown);
            self.iteration(&closing)?;
            let more = self.restarted_walks(&closing, &iteration);
            closing.walks.extend(more);
        }
        self.state = start(&closing, |_| None);
        let (body, _) = self.iteration(&closing)?;

        self.state = closing.state(|step| self.in_all(step, &trips.count), |_| None);
        if closing.tests_first {
            self.marked(closing.cond)?;
        }
        Ok(stmt.with_kind(StmtKind::For(For { body, ..header })))
    }

    /// Runs a `for`'s first clause, and takes the loop apart.
    fn enter<'s>(&mut self, stmt: &'s Stmt, control: &'s Var) -> Followed<Closing<'s>>
    where
        'a: 's,
    {
        let (cond, tests_first, step, body) = match stmt.kind() {
            StmtKind::For(own) => (&own.cond, true, Some(own.advance()), &own.body),
            StmtKind::While(own) => (&own.cond, own.tests_first, own.step.clone(), &own.body),
            _ => return Err(control.id),
        };
        if body.iter().any(|inner| obstacle(inner, true).is_some()) {
            return Err(control.id);
        }
        if let Some(init) = stmt.as_for().and_then(|own| own.init.as_ref()) {
            self.assign(control, init)?;
        }
        let mut body = without_continue(body, self.kernel);
        body.extend(step.map(|step| stmt.with_kind(StmtKind::Expr(step))));
        let writes = self.forget_written(stmt);
        let vars = self.changed_by(stmt).into_iter();
        let changed = vars.map(|var| (var.clone(), self.values.placeholder(&var, None)));
        Ok(Closing {
            changed: changed.collect(),
            entry: self.state.clone(),
            walks: Vec::new(),
            stmt,
            control,
            cond,
            tests_first,
            body,
            writes,
        })
    }

    /// Follows one iteration. Gives its statements, and its test with marks.
    fn iteration(&mut self, closing: &Closing) -> Followed<(Vec<Stmt>, Expr)> {
        let early = closing.tests_first.then(|| self.marked(closing.cond));
        let (early, body) = (early.transpose()?, self.list(&closing.body)?);
        let test = early.map_or_else(|| self.marked(closing.cond), Ok)?;
        Ok((body, test))
    }

    /// The variables to which the iteration just followed has added what every other adds.
    fn steady_walks(&self, closing: &Closing) -> Vec<(Var, Sum)> {
        let walk = |(var, placeholder): &(Var, Var)| {
            let (start, end) = (Held::whole(placeholder.expr()), self.held(var).ok()?);
            let step = reduced(end.sum.minus(&start.sum), var);
            let is_steady = end.base == start.base && closing.is_invariant(step.factors());
            (is_steady && step.is_modest() && closing.entry[&var.id].is_some())
                .then(|| (var.clone(), step))
        };
        closing.changed.iter().filter_map(walk).collect()
    }

    /// The variables that each iteration sets afresh for the next, in step with their first values:
    /// `column = matrix + (width - left)`.
    fn restarted_walks(&self, closing: &Closing, iteration: &Expr) -> Vec<(Var, Sum)> {
        let walk = |(var, _): &(Var, Var)| {
            let (first, end) = (closing.entry[&var.id].as_ref()?, self.held(var).ok()?);
            let (step, second) = end.sum.split(iteration);
            let mismatch = reduced(second.minus(&step).minus(&first.sum), var);
            let is_new = |part: &Expr| part.as_var().is_some_and(|own| iteration.mentions(own));
            let is_steady = closing.is_invariant(step.factors())
                && !step.factors().any(|own| own.any(&mut |part| is_new(part)));
            let is_in_step = end.base == first.base && mismatch.terms.is_empty();
            (closing.step_of(var).is_none() && is_steady && is_in_step && step.is_modest())
                .then(|| (var.clone(), step))
        };
        closing.changed.iter().filter_map(walk).collect()
    }

    /// `test` is that of an iteration that started from placeholders.
    fn trips(&mut self, closing: &Closing, test: &Expr) -> Option<Trips> {
        let control = closing.control;
        let step = closing
            .step_of(control)?
            .as_constant()
            .filter(|own| *own != 0)?;
        let (op, side, limit) = match (test.kind(), closing.cond.kind()) {
            (ExprKind::Binary(op, a, b), ExprKind::Binary(_, left, _)) if op.is_comparison() => {
                match left.mentions(control) {
                    true => (*op, a, b.clone()),
                    false => (op.mirrored(), b, a.clone()),
                }
            }
            _ if test.ty().is_int() => (BinOp::Ne, test, Expr::int(0)),
            _ => return None,
        };
        let is_alike = side.ty().element() == control.ty.element()
            && limit.ty().element() == control.ty.element()
            && !side.ty().is_float();
        if !is_alike || !is_movable(test) {
            return None;
        }
        let (_, placeholder) = closing.changed.iter().find(|(own, _)| own == control)?;
        let (start, entry) = (
            Held::whole(placeholder.expr()),
            closing.entry[&control.id].as_ref()?,
        );
        let is_natural = step > 0 && self.values.writer.range(&entry.sum).low >= 0;
        let tested = self.tested(side, control, is_natural)?;
        let lead = reduced(tested.sum.minus(&start.sum), control).as_constant()?;
        let limit = match limit.ty().is_int() {
            true => Held {
                base: None,
                sum: self.values.exact(&limit),
            },
            false => self.values.pointer(&limit),
        };
        if tested.base != start.base || !closing.is_invariant(limit.parts()) {
            return None;
        }
        let course = Course {
            ty: &control.ty,
            first: entry.moved(&(lead - if closing.tests_first { 0 } else { step }).into()),
            step,
            op,
            limit,
            tests_first: closing.tests_first,
            is_in_an_array: closing.is_in_an_array(self.values.writer.distance),
        };
        let mut writer = self.values.writer.clone();
        let trips = course.trips(&mut writer, |sum| self.assume(sum));
        self.values.writer = writer;
        trips.filter(|trips| trips.count.is_modest())
    }

    /// The value on the variable's side of a test, unless a conversion may change it on the way.
    /// With `is_natural` the variable is never negative.
    fn tested(&self, side: &Expr, control: &Var, is_natural: bool) -> Option<Held> {
        let Some(ty) = control.ty.as_int() else {
            return Some(self.values.pointer(side));
        };
        match side.kind() {
            _ if never_wraps(ty) && side.ty().as_int().is_some_and(never_wraps) => {
                Some(self.values.value(side))
            }
            ExprKind::Cast(inner) if never_wraps(ty) && is_natural => {
                let is_wide = side.ty().bytes() >= control.ty.bytes();
                self.values.marked(inner).filter(|_| is_wide).cloned()
            }
            _ => {
                let own = Some(side.unwidened()).filter(|own| *own.ty() == control.ty);
                self.values.marked(own?).cloned()
            }
        }
    }

    /// The new loop without its body, and the number of its current iteration.
    fn header(&mut self, closing: &Closing, trips: &Trips) -> Followed<(For, Expr)> {
        let most = self.values.writer.range(&trips.count).high;
        let (header, iteration) = match self.kept_header(closing, trips)? {
            Some(kept) => kept,
            None => {
                let writer = &self.values.writer;
                let bound = writer.offset(&trips.bound);
                let fits = closing.is_in_an_array(writer.distance) || writer.distance.holds(most);
                let own = bound.ty().as_int().filter(|_| !fits);
                let ty = Type::Int(own.map_or(writer.distance, IntType::promoted));
                let var = self
                    .kernel
                    .fresh(&format!("{}_at", closing.control.name), ty);
                let cond = Expr::binary(BinOp::Lt, var.expr(), bound);
                let header = For::new(var.clone(), Expr::int(0), cond, 1, Vec::new());
                (header, var.expr())
            }
        };
        let range = Interval::of(&iteration).meet(Interval::new(0, most - 1));
        let writer = &mut self.values.writer;
        writer.ranges.push((iteration.clone(), range));
        writer.iterations.push(iteration.clone());
        let name = match closing.stmt.kind() {
            StmtKind::While(own) => own.name.clone(),
            _ => closing.stmt.as_for().and_then(|own| own.name.clone()),
        };
        let header = For {
            name,
            label: closing.stmt.label().cloned(),
            pragmas: closing.stmt.pragmas().to_vec(),
            ..header
        };
        Ok((header, iteration))
    }

    /// [`Self::header`] for a `for` whose counter keeps its values, as it does unless it only counts down.
    fn kept_header(&mut self, closing: &Closing, trips: &Trips) -> Followed<Option<(For, Expr)>> {
        let control = closing.control;
        let step = closing.step_of(control).and_then(Sum::as_constant);
        let parts = (
            closing.stmt.as_for(),
            step,
            &closing.entry[&control.id],
            control.ty.as_int(),
        );
        let (Some(source), Some(step), Some(first), Some(own)) = parts else {
            return Ok(None);
        };
        let writer = &self.values.writer;
        let (start, distance) = (writer.value(first, &control.ty), writer.distance);
        let is_from_zero = step > 0 && start.const_int() == Some(0);
        let is_used = step > 0 || source.body.iter().any(|stmt| stmt.mentions(control));
        let is_near = !never_wraps(own)
            || step > 0 && writer.range(&first.sum).low >= 0
            || own.bytes() >= distance.bytes() && closing.is_in_an_array(distance);
        if !is_used
            || trips.may_wrap && !is_from_zero
            || !is_near && own.bytes() >= distance.bytes()
            || source.cond.has_side_effects()
            || source.body.iter().any(|stmt| assigns(stmt, control))
        {
            return Ok(None);
        }
        let var = twin(self.kernel, control);
        self.state = closing.state(|_| Sum::default(), |_| None);
        self.state.insert(control.id, Some(Held::whole(var.expr())));
        let cond = self.marked(closing.cond)?;
        let cond = self.values.written(&cond);

        let ty = Type::Int(if is_near { own.promoted() } else { distance });
        let [now, from] = [var.expr(), start.clone()].map(|end| end.cast(&ty));
        let gone = match step > 0 {
            true if is_from_zero => var.expr(),
            true => Expr::binary(BinOp::Sub, now, from),
            false => Expr::binary(BinOp::Sub, from, now),
        };
        let iteration = match step.abs() {
            1 => gone,
            stride => Expr::binary(BinOp::Div, gone, Expr::int(stride as i64)),
        };
        let header = For::new(var, start, cond, step as i64, Vec::new());
        Ok(Some((header, iteration)))
    }

    /// What `count` iterations add, if each adds `step`.
    fn in_all(&self, step: &Sum, count: &Sum) -> Sum {
        if step.as_constant().is_some() || count.as_constant().is_some() {
            return count.times(step);
        }
        let writer = &self.values.writer;
        // Multiplied out, the parts of a difference could overflow.
        let [times, each] = [count, step].map(|sum| match sum.terms.len() {
            1 => sum.clone(),
            _ => writer.offset(sum).into(),
        });
        if writer.range(count).low > 0 || !step.factors().any(can_trap) {
            return times.times(&each);
        }
        // A loop that does not run never works out its step.
        let runs = Expr::binary(BinOp::Gt, writer.offset(count), Expr::int(0));
        let each = Expr::conditional(runs, writer.offset(step), Expr::int(0));
        times.times(&each.into())
    }
}
