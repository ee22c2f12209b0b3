//! How far a kernel can reach into each region, found with intervals and without running it.
//!
//! The answer errs on the wide side. The interpreter settles what it leaves in doubt.

mod expr;
mod steps;
mod value;

pub use value::{Input, Place, Value};

use super::{Bound, Counted, Inputs, Interval, assigns};
use crate::loops::ir::{
    BinOp, Constant, Expr, ExprKind, Init, Kernel, Stmt, StmtKind, Type, Var, VarId,
};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// Calls are followed this many times in all.
const MAX_CALLS: usize = 10_000;

/// What the analysis found.
#[derive(Debug, Default)]
pub struct Reach {
    /// For each region, the offset of the first byte that is accessed and that after the last.
    pub touched: BTreeMap<usize, (i128, i128)>,
    /// The regions with an access that could be anywhere.
    pub unbounded: BTreeSet<usize>,
    pub written: BTreeSet<Input>,
    /// Whether an access goes through a pointer that could not be followed.
    pub is_lost: bool,
    /// Whether an access may leave its array, and what those that may depend on.
    pub doubt: Option<BTreeSet<Input>>,
    /// Whether an access whose range is known passes the end of its array.
    pub overruns: bool,
    pub in_subscripts: BTreeSet<Input>,
    pub in_loop_starts: BTreeSet<Input>,
    pub in_loop_tests: BTreeSet<Input>,
    pub in_divisors: BTreeSet<Input>,
}

pub struct RangeAnalysis<'a> {
    inputs: &'a dyn Inputs,
    /// The leaves that an earlier pass saw written, whose first values say nothing.
    written: BTreeSet<Input>,
    /// The sizes to hold regions of unknown size to.
    limits: &'a BTreeMap<usize, u64>,
    variables: FxHashMap<VarId, Value>,
    calls: usize,
    /// Whether an integer that a loop steps gets a range. It may be too wide, but needs no run.
    pub follows_steps: bool,
    pub reach: Reach,
}

impl<'a> RangeAnalysis<'a> {
    /// At the start of `kernel`.
    pub fn new(
        kernel: &Kernel,
        inputs: &'a dyn Inputs,
        limits: &'a BTreeMap<usize, u64>,
        written: BTreeSet<Input>,
    ) -> Self {
        let passed = |param: &Var| match (inputs.region_of(param), inputs.scalar(param)) {
            (Some(region), _) => Value::point(inputs.offset_of(param)).at(Place::Region(region)),
            (_, Some(Constant::Int(value))) => Value::point(value).from(Input::Argument(param.id)),
            _ => Value::any(&param.ty),
        };
        Self {
            inputs,
            written,
            limits,
            variables: kernel
                .params
                .iter()
                .map(|var| (var.id, passed(var)))
                .collect(),
            calls: 0,
            follows_steps: false,
            reach: Reach::default(),
        }
    }

    pub fn block(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.stmt(stmt));
    }

    /// Statements in a place that asks for a value.
    fn branch(&mut self, body: &[Stmt]) -> Value {
        self.block(body);
        Value::any(&Type::Void)
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt.kind() {
            StmtKind::Decl(var, Some(Init::Value(value))) => {
                let value = self.value(value);
                self.variables.insert(var.id, value);
            }
            StmtKind::If(test, then, otherwise) => {
                self.either(
                    test,
                    |this| this.branch(then),
                    |this| this.branch(otherwise),
                );
            }
            _ if let Some(counted) = Counted::of(stmt) => self.counted(stmt, &counted),
            StmtKind::While(other) => {
                let test = self.value(&other.cond);
                self.reach.in_loop_tests.extend(test.inputs.iter());
                self.forget(stmt);
                self.block(&other.body);
                stmt.own_exprs(&mut |expr| drop(self.value(expr)));
                self.forget(stmt);
            }
            _ => {
                stmt.own_exprs(&mut |expr| drop(self.value(expr)));
                stmt.bodies().for_each(|body| self.block(body));
            }
        }
    }

    /// Follows the branch that is taken, or both.
    fn either(
        &mut self,
        test: &Expr,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let test = Some(self.value(test)).filter(|_| test.const_value().is_some());
        match test.map(|test| (test.range.low, test.range.high)) {
            Some((0, 0)) => return otherwise(self),
            Some((1.., _)) => return then(self),
            _ => {}
        }
        let before = self.variables.clone();
        let first = then(self);
        let after = std::mem::replace(&mut self.variables, before);
        let second = otherwise(self);
        for (id, value) in after {
            self.variables
                .entry(id)
                .and_modify(|other| *other = other.or(&value))
                .or_insert(value);
        }
        first.or(&second)
    }

    /// Widens the variables that a loop assigns.
    fn forget(&mut self, stmt: &Stmt) {
        let mut assigned: Vec<(&Var, bool)> = Vec::new();
        stmt.walk(&mut |stmt| assigned.extend(stmt.as_for().map(|counted| (&counted.var, false))));
        stmt.walk_exprs(&mut |expr| {
            if let ExprKind::Assign {
                target, op, value, ..
            } = expr.kind()
            {
                assigned.extend(
                    target
                        .as_var()
                        .map(|var| (var, op.is_some() || value.root() == Some(var))),
                );
            }
        });
        for (var, only_moves) in assigned
            .into_iter()
            .filter(|(var, _)| !var.is_static() || self.variables.contains_key(&var.id))
            .collect::<Vec<_>>()
        {
            let old = self
                .variables
                .remove(&var.id)
                .unwrap_or_else(|| Value::any(&var.ty));
            let place = if only_moves {
                old.place
            } else {
                Place::Nowhere
            };
            self.variables
                .insert(var.id, Value::any(&var.ty).using(&old).at(place));
        }
    }

    fn counted(&mut self, stmt: &Stmt, counted: &Counted) {
        let start = self.value(&counted.first);
        self.reach.in_loop_starts.extend(start.inputs.iter());
        if counted.var.is_static() {
            // A global counter is no size: the kernel writes it.
            self.store(&counted.var.expr(), start.clone());
        }
        let stepped = self.stepped(counted.body);
        self.forget(stmt);
        let (var, all) = (counted.var, Interval::allowed_by(&counted.var.ty));
        let op = if counted.down { BinOp::Sub } else { BinOp::Add };
        let step = Value::point(0).combine(op, &self.value(&counted.step));
        self.reach.in_loop_tests.extend(step.inputs.iter());
        let (is_rising, is_falling) = (step.range.low > 0, step.range.high < 0);
        let low = if is_rising { start.range } else { all }.low;
        let high = if is_falling { start.range } else { all }.high;
        let mut counter = Value::new(Interval::new(low, high)).using(&start);
        for bound in &counted.bounds {
            counter = self.narrowed(counter, bound, is_rising);
        }
        counted
            .other_tests
            .iter()
            .for_each(|test| self.note_inputs(test));
        let is_assigned = counted.body.iter().any(|stmt| assigns(stmt, var));
        if counter.range.high - counter.range.low >= all.high / 2 || is_assigned {
            counter = Value::any(&var.ty).using(&counter);
        }
        let Interval { low, high } = counter.range;
        if start.range.low == start.range.high
            && let Some(stride @ 2..) = counted.stride()
        {
            counter.range.high -= (high - low).rem_euclid(stride.into());
        }
        if low <= high {
            self.variables.insert(var.id, counter.clone());
            let operands = counted.bounds.iter().flat_map(Bound::operands);
            for test in operands.chain(counted.other_tests.iter().copied()) {
                self.value(test);
            }
            if (is_rising || is_falling) && !is_assigned {
                self.take_steps(stepped, high - low);
            }
            self.block(counted.body);
        }
        self.forget(stmt);
        let last = counter.combine(BinOp::Add, &step).or(&start);
        self.variables.insert(var.id, last.fitted(&var.ty));
    }

    /// Those of a counter's values that pass a test.
    fn narrowed(&mut self, mut counter: Value, bound: &Bound, is_rising: bool) -> Value {
        // An unsigned countdown ends when it wraps round to the greatest value.
        let unsigned = bound.limit.ty().as_int().filter(|ty| !ty.is_signed());
        let is_greatest =
            unsigned.is_some_and(|ty| bound.limit.const_value() == Some(Constant::Int(ty.max())));
        let mut limit = match bound.op {
            BinOp::Ne if is_greatest && !is_rising => Value::point(-1),
            _ => self.value(&bound.limit),
        };
        if let Some((sign, shift)) = &bound.shift {
            let op = if *sign > 0 { BinOp::Sub } else { BinOp::Add };
            limit = limit.combine(op, &self.value(shift));
        }
        self.reach.in_loop_tests.extend(limit.inputs.iter());
        let range = &mut counter.range;
        match [true, false].map(|way| bound.to_last(way).map(i128::from)) {
            [Some(last), down] if is_rising || down.is_none() => {
                range.high = range.high.min(limit.range.high + last)
            }
            [_, last] => range.low = range.low.max(limit.range.low + last.unwrap_or(0)),
        }
        counter.using(&limit)
    }

    fn note_inputs(&mut self, test: &Expr) {
        test.walk(&mut |part| {
            let known = part.as_var().and_then(|var| self.variables.get(&var.id));
            self.reach
                .in_loop_tests
                .extend(known.into_iter().flat_map(|value| value.inputs.iter()));
        });
    }
}
