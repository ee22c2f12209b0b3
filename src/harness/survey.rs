//! How far a kernel can reach into each region, found with intervals and without running it.
//!
//! The answer errs on the wide side. `probe.rs` settles what it leaves in doubt.

use super::memory::Memory;
use crate::ir::{
    BinOp, Callee, Constant, Expr, ExprKind, For, Function, Init, Kernel, Stmt, StmtKind, Type,
    UnOp, Var, VarId,
};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Stands for "any": far beyond every array, and far from overflowing.
const FAR: i128 = 1 << 100;
/// Calls are followed this many times in all.
const MAX_CALLS: usize = 10_000;

/// Something that a value depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Argument(VarId),
    /// A region, and one of its leaves.
    Leaf(usize, usize),
    /// Whatever the kernel computes from one iteration to the next, or from floating-point values.
    Computed,
}

/// An integer's range, or a pointer's range of offsets in bytes.
#[derive(Clone, Debug, PartialEq)]
struct Value {
    low: i128,
    high: i128,
    place: Place,
    inputs: Rc<BTreeSet<Input>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    /// A number, or a pointer to who knows where.
    Nowhere,
    Local,
    Region(usize),
}

/// What the survey found.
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

struct Survey<'a> {
    memory: &'a Memory,
    /// The leaves that an earlier pass saw written, whose first values say nothing.
    written: BTreeSet<Input>,
    /// The sizes to hold regions of unknown size to.
    limits: &'a BTreeMap<usize, u64>,
    variables: FxHashMap<VarId, Value>,
    calls: usize,
    reach: Reach,
}

impl Value {
    fn range(low: i128, high: i128) -> Self {
        Self {
            low: low.clamp(-FAR, FAR),
            high: high.clamp(-FAR, FAR),
            place: Place::Nowhere,
            inputs: Rc::default(),
        }
    }

    fn any(ty: &Type) -> Self {
        let (low, high) = ty.as_int().map_or((-FAR, FAR), |ty| (ty.min(), ty.max()));
        Self::range(low, high).from(Input::Computed)
    }

    fn at(place: Place) -> Self {
        Self {
            place,
            ..Self::range(0, 0)
        }
    }

    fn from(mut self, input: Input) -> Self {
        Rc::make_mut(&mut self.inputs).insert(input);
        self
    }

    fn using(mut self, other: &Self) -> Self {
        if !other.inputs.is_subset(&self.inputs) {
            Rc::make_mut(&mut self.inputs).extend(other.inputs.iter());
        }
        self
    }

    fn or(&self, other: &Self) -> Self {
        let place = if self.place == other.place {
            self.place
        } else {
            Place::Nowhere
        };
        Self {
            place,
            ..Self::range(self.low.min(other.low), self.high.max(other.high))
        }
        .using(self)
        .using(other)
    }

    fn fitted(self, ty: &Type) -> Self {
        match ty {
            Type::Int(int)
                if int.holds(self.low) && int.holds(self.high) && self.place == Place::Nowhere =>
            {
                self
            }
            Type::Pointer(..) => self,
            _ => Self::any(ty).using(&self),
        }
    }

    /// Whether the range says no more than a type's would.
    fn is_wild(&self) -> bool {
        self.inputs.contains(&Input::Computed) && self.high - self.low >= 1 << 24
    }

    fn combine(&self, op: BinOp, other: &Self) -> Self {
        let corners = |f: &dyn Fn(i128, i128) -> i128| {
            let all = [
                f(self.low, other.low),
                f(self.low, other.high),
                f(self.high, other.low),
                f(self.high, other.high),
            ];
            Self::range(
                all.into_iter().fold(FAR, i128::min),
                all.into_iter().fold(-FAR, i128::max),
            )
        };
        let is_shift = (0..64).contains(&other.low) && (0..64).contains(&other.high);
        let largest = other.high.max(-other.low) - 1;
        let made = match op {
            BinOp::Add => corners(&|a, b| a + b),
            BinOp::Sub => corners(&|a, b| a - b),
            BinOp::Mul => corners(&i128::saturating_mul),
            BinOp::Div if other.low > 0 => corners(&|a, b| a / b),
            BinOp::Rem => Self::range(self.low.max(-largest).min(0), self.high.min(largest).max(0)),
            BinOp::Shl if is_shift => corners(&|a, b| a.saturating_mul(1 << b)),
            BinOp::Shr if is_shift => corners(&|a, b| a >> b),
            BinOp::BitAnd if self.low >= 0 || other.low >= 0 => Self::range(
                0,
                [self, other]
                    .into_iter()
                    .filter(|side| side.low >= 0)
                    .fold(FAR, |high, side| high.min(side.high)),
            ),
            BinOp::BitOr | BinOp::BitXor if self.low >= 0 && other.low >= 0 => Self::range(
                0,
                (self.high.max(other.high) as u128 + 1).next_power_of_two() as i128 - 1,
            ),
            _ if op.is_comparison() || matches!(op, BinOp::And | BinOp::Or) => Self::range(0, 1),
            _ => Self::range(-FAR, FAR).from(Input::Computed),
        };
        made.using(self).using(other)
    }
}

/// Surveys `kernel`, and the `init` function on the kernel's variables that it is given.
pub fn survey(
    kernel: &Kernel,
    init: Option<(&Function, &[Expr])>,
    memory: &Memory,
    limits: &BTreeMap<usize, u64>,
) -> Reach {
    let pass = |written| {
        let mut survey = Survey {
            memory,
            written,
            limits,
            variables: FxHashMap::default(),
            calls: 0,
            reach: Reach::default(),
        };
        kernel.params.iter().for_each(|param| survey.pass(param));
        if let Some((function, arguments)) = init {
            survey.call(function, arguments);
            let Reach {
                touched, written, ..
            } = std::mem::take(&mut survey.reach);
            let is_plausible =
                |(_, (_, high)): &(usize, (i128, i128))| *high < i128::from(super::data::MAX_BYTES);
            survey.reach = Reach {
                touched: touched.into_iter().filter(is_plausible).collect(),
                written,
                ..Reach::default()
            };
        }
        survey.block(&kernel.body);
        survey.reach
    };
    pass(pass(BTreeSet::new()).written)
}

impl Survey<'_> {
    fn pass(&mut self, param: &Var) {
        let value = match (
            self.memory.region_of(param),
            self.memory.arguments.get(&param.id),
        ) {
            (Some(region), _) => Value::at(Place::Region(region)),
            (_, Some(Constant::Int(value))) => {
                Value::range(*value, *value).from(Input::Argument(param.id))
            }
            _ => Value::any(&param.ty),
        };
        self.variables.insert(param.id, value);
    }

    fn block(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt.kind() {
            StmtKind::Decl(var, Some(Init::Value(value))) => {
                let value = self.value(value);
                self.variables.insert(var.id, value);
            }
            StmtKind::If(test, then, otherwise) => drop(self.either(
                test,
                |this| (this.block(then), Value::any(&Type::Void)).1,
                |this| (this.block(otherwise), Value::any(&Type::Void)).1,
            )),
            StmtKind::For(counted) => self.counted(stmt, counted),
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
        match test.map(|test| (test.low, test.high)) {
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
            self.variables.insert(
                var.id,
                Value {
                    place,
                    ..Value::any(&var.ty).using(&old)
                },
            );
        }
    }

    fn counted(&mut self, stmt: &Stmt, counted: &For) {
        let start = self.value(counted.init.as_ref().unwrap_or(&counted.var.expr()));
        self.reach.in_loop_starts.extend(start.inputs.iter());
        self.forget(stmt);
        let (low, high) = (
            Value::any(&counted.var.ty).low,
            Value::any(&counted.var.ty).high,
        );
        let step = self.value(&counted.step);
        let is_rising = if counted.down {
            step.high < 0
        } else {
            step.low > 0
        };
        let is_falling = if counted.down {
            step.low > 0
        } else {
            step.high < 0
        };
        let mut range = Value::range(
            if is_rising { start.low } else { low },
            if is_falling { start.high } else { high },
        )
        .using(&start);
        for test in counted.cond.conjuncts() {
            self.narrow(&mut range, test, counted, is_rising);
        }
        if range.high - range.low >= high / 2 || assigns(&counted.body, &counted.var) {
            range = Value::any(&counted.var.ty).using(&range);
        }
        if let (true, Some(stride)) = (
            is_rising && start.low == start.high,
            counted.stride().filter(|stride| *stride > 1),
        ) {
            range.high -= (range.high - range.low).rem_euclid(stride.into());
        }
        self.reach.in_loop_tests.extend(step.inputs.iter());
        if range.low <= range.high {
            self.variables.insert(counted.var.id, range.clone());
            self.value(&counted.cond);
            self.block(&counted.body);
        }
        self.forget(stmt);
        let last = range
            .combine(if counted.down { BinOp::Sub } else { BinOp::Add }, &step)
            .or(&start)
            .fitted(&counted.var.ty);
        self.variables.insert(counted.var.id, last);
    }

    /// Applies a test of the form `i < limit` or `i + 3 < limit` to the range of `i`.
    fn narrow(&mut self, range: &mut Value, test: &Expr, counted: &For, is_rising: bool) {
        fn offset(side: &Expr, var: &Var) -> Option<i128> {
            match side.kind() {
                ExprKind::Var(named) => (named == var).then_some(0),
                ExprKind::Cast(inner) if side.ty().is_int() => offset(inner, var),
                ExprKind::Binary(BinOp::Add, inner, more) => {
                    Some(offset(inner, var)? + i128::from(more.const_int()?))
                }
                _ => None,
            }
        }
        let (op, offset, limit) = match test.kind() {
            ExprKind::Binary(op, left, right) if let Some(offset) = offset(left, &counted.var) => {
                (*op, offset, right)
            }
            ExprKind::Binary(op, left, right) if let Some(offset) = offset(right, &counted.var) => {
                (op.mirrored(), offset, left)
            }
            _ => return self.note_inputs(test),
        };
        let limit = self.value(limit);
        self.reach.in_loop_tests.extend(limit.inputs.iter());
        match op {
            BinOp::Lt => range.high = range.high.min(limit.high - offset - 1),
            BinOp::Ne if is_rising => range.high = range.high.min(limit.high - offset - 1),
            BinOp::Le => range.high = range.high.min(limit.high - offset),
            BinOp::Gt | BinOp::Ne => range.low = range.low.max(limit.low - offset + 1),
            BinOp::Ge => range.low = range.low.max(limit.low - offset),
            _ => {}
        }
        *range = range.clone().using(&limit);
    }

    fn note_inputs(&mut self, test: &Expr) {
        test.walk(&mut |part| {
            let known = part.as_var().and_then(|var| self.variables.get(&var.id));
            self.reach
                .in_loop_tests
                .extend(known.into_iter().flat_map(|value| value.inputs.iter()));
        });
    }

    fn value(&mut self, expr: &Expr) -> Value {
        match expr.kind() {
            ExprKind::Int(value) => Value::range(*value, *value),
            ExprKind::Float(_) => Value::any(expr.ty()),
            ExprKind::Var(var) if self.is_in_register(var) => self
                .variables
                .get(&var.id)
                .cloned()
                .unwrap_or_else(|| Value::any(&var.ty)),
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Field(..) => {
                let address = self.address(expr, true);
                if expr.ty().is_array() {
                    address
                } else {
                    self.load(&address, expr.ty())
                }
            }
            ExprKind::AddressOf(object) => self.address(object, false),
            ExprKind::Cast(operand) => self.value(operand).fitted(expr.ty()),
            ExprKind::Unary(op, operand) => {
                let (first, op) = match op {
                    UnOp::Neg => (0, BinOp::Sub),
                    UnOp::BitNot => (-1, BinOp::Sub),
                    UnOp::Not => (0, BinOp::Eq),
                };
                Value::range(first, first)
                    .combine(op, &self.value(operand))
                    .fitted(expr.ty())
            }
            ExprKind::Binary(op, left, right) => {
                let first = self.value(left);
                self.binary(*op, first, left.ty(), right).fitted(expr.ty())
            }
            ExprKind::Conditional(test, then, otherwise) => self.conditional(test, then, otherwise),
            ExprKind::Assign {
                op,
                target,
                value,
                yields_old,
            } => {
                let old = self.value(target);
                let new = match op {
                    Some(op) => self
                        .binary(*op, old.clone(), target.ty(), value)
                        .fitted(target.ty()),
                    None => self.value(value),
                };
                self.store(target, new.clone());
                if *yields_old { old } else { new }
            }
            ExprKind::Call(Callee::Defined(function), arguments) => self.call(function, arguments),
            ExprKind::Call(_, arguments) => arguments
                .iter()
                .fold(Value::any(expr.ty()), |made, argument| {
                    made.using(&self.value(argument))
                }),
        }
    }

    /// Also the minimum and the maximum as users write them, which bound the loops over a tile.
    fn conditional(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Value {
        let takes_less = match test.kind() {
            ExprKind::Binary(op @ (BinOp::Lt | BinOp::Le | BinOp::Gt | BinOp::Ge), a, b)
                if a.ty().is_int() && [(a, b), (b, a)].contains(&(then, otherwise)) =>
            {
                matches!(op, BinOp::Lt | BinOp::Le) == (a == then)
            }
            _ => return self.either(test, |this| this.value(then), |this| this.value(otherwise)),
        };
        let (a, b, pick) = (
            self.value(then),
            self.value(otherwise),
            if takes_less { i128::min } else { i128::max },
        );
        Value::range(pick(a.low, b.low), pick(a.high, b.high))
            .using(&a)
            .using(&b)
    }

    fn binary(&mut self, op: BinOp, first: Value, ty: &Type, right: &Expr) -> Value {
        let second = self.value(right);
        if matches!(op, BinOp::Div | BinOp::Rem) {
            self.reach.in_divisors.extend(second.inputs.iter());
        }
        match (op, ty.element()) {
            (BinOp::Comma, _) => second,
            (BinOp::Add | BinOp::Sub, Some(element)) if right.ty().is_int() => {
                self.moved(op, first, element, &second)
            }
            (BinOp::Sub, Some(_)) => Value::any(&Type::LONG),
            _ => first.combine(op, &second),
        }
    }

    fn moved(&mut self, op: BinOp, pointer: Value, element: &Type, count: &Value) -> Value {
        self.reach.in_subscripts.extend(count.inputs.iter());
        let stride = self.value(&element.bytes_expr());
        self.reach.in_subscripts.extend(stride.inputs.iter());
        Value {
            place: pointer.place,
            ..pointer.combine(op, &count.combine(BinOp::Mul, &stride))
        }
    }

    fn is_in_register(&self, var: &Var) -> bool {
        var.ty.is_scalar()
            && !var.address_taken
            && (!var.is_static() || self.variables.contains_key(&var.id))
    }

    fn address(&mut self, object: &Expr, is_accessed: bool) -> Value {
        match object.kind() {
            ExprKind::Var(var) => match self
                .memory
                .region_of(var)
                .filter(|_| var.is_static() || !var.ty.is_scalar())
            {
                Some(region) => Value::at(Place::Region(region)),
                None => Value::at(Place::Local),
            },
            ExprKind::Index(base, index) => {
                let (pointer, mut index) = (self.value(base), self.value(index));
                if let (Type::Array(_, extent), true) = (base.ty(), is_accessed) {
                    let extent = self.value(extent).low;
                    self.check(&index, 0, extent - 1);
                    (index.low, index.high) = (
                        index.low.min(extent - 1).max(0),
                        index.high.min(extent - 1).max(0),
                    );
                }
                self.moved(BinOp::Add, pointer, object.ty(), &index)
            }
            ExprKind::Field(base, position) => {
                let Type::Struct(record) = base.ty() else {
                    return Value::any(&Type::Void);
                };
                let (start, offset) = (
                    self.address(base, is_accessed),
                    i128::from(record.fields[*position].offset),
                );
                Value {
                    low: start.low + offset,
                    high: start.high + offset,
                    ..start
                }
            }
            _ => (self.value(object), Value::at(Place::Local)).1,
        }
    }

    fn check(&mut self, value: &Value, least: i128, most: i128) {
        if value.low < least || value.high > most {
            self.reach
                .doubt
                .get_or_insert_default()
                .extend(value.inputs.iter());
            self.reach.overruns |= value.high > most && !value.inputs.contains(&Input::Computed);
        }
    }

    /// Notes an access, and gives the leaf that it is to.
    fn access(&mut self, address: &Value, ty: &Type) -> Option<(usize, usize)> {
        let Place::Region(region) = address.place else {
            if address.place == Place::Nowhere {
                self.reach.is_lost = true;
                self.reach
                    .doubt
                    .get_or_insert_default()
                    .insert(Input::Computed);
            }
            return None;
        };
        let bytes = i128::from(ty.bytes().unwrap_or(1));
        if let Some(size) = self
            .memory
            .group_bytes(region)
            .or_else(|| self.limits.get(&region).copied())
        {
            let entry = i128::from(self.memory.entry(region));
            self.check(address, -entry, i128::from(size) - entry - bytes);
        }
        if address.is_wild() {
            self.reach.unbounded.insert(region);
        } else {
            let span = self.reach.touched.entry(region).or_insert((0, 0));
            *span = (span.0.min(address.low), span.1.max(address.high + bytes));
        }
        let own = &self.memory.regions[region];
        let offset = if own.leaves.len() == 1 {
            0
        } else {
            address.low
        };
        own.leaf_at(offset)
            .map(|(leaf, _)| (region, leaf))
            .filter(|(_, leaf)| own.leaves[*leaf].ty.bytes() == ty.bytes())
    }

    fn load(&mut self, address: &Value, ty: &Type) -> Value {
        let Some((region, leaf)) = self.access(address, ty) else {
            return Value::any(ty);
        };
        let (input, own) = (Input::Leaf(region, leaf), &self.memory.regions[region]);
        let first = match (own.leaves[leaf].target, &own.aimed[..]) {
            (Some(target), _) if self.written.contains(&input) => {
                return Value {
                    place: Place::Region(target),
                    ..Value::any(ty)
                };
            }
            _ if self.written.contains(&input) => None,
            (Some(target), _) => Some(Value::at(Place::Region(target))),
            (None, &[(_, target, into)]) if ty.is_pointer() => Some(Value {
                place: Place::Region(target),
                ..Value::range(into.into(), into.into())
            }),
            _ if *ty == own.leaves[leaf].ty && ty.is_int() => self
                .memory
                .bounds(region, leaf)
                .map(|(low, high)| Value::range(low, high).from(input)),
            _ => None,
        };
        first.unwrap_or_else(|| Value::any(ty).from(input))
    }

    fn store(&mut self, target: &Expr, value: Value) {
        if let Some(var) = target.as_var().filter(|var| self.is_in_register(var)) {
            self.variables.insert(var.id, value);
            return;
        }
        let address = self.address(target, true);
        if let Place::Region(region) = address.place {
            let leaves = self
                .access(&address, target.ty())
                .map_or(0..self.memory.regions[region].leaves.len(), |(_, leaf)| {
                    leaf..leaf + 1
                });
            self.reach
                .written
                .extend(leaves.map(|leaf| Input::Leaf(region, leaf)));
        }
    }

    fn call(&mut self, function: &Function, arguments: &[Expr]) -> Value {
        let values: Vec<_> = arguments
            .iter()
            .map(|argument| self.value(argument))
            .collect();
        let made = values
            .iter()
            .fold(Value::any(&function.returns), Value::using);
        self.variables
            .extend(function.params.iter().map(|param| param.id).zip(values));
        self.calls += 1;
        match &function.body[..] {
            _ if self.calls > MAX_CALLS => {
                (self.access(&Value::any(&Type::Void), &Type::Void), made).1
            }
            [only] if let StmtKind::Return(Some(value)) = only.kind() => self.value(value),
            body => (self.block(body), made).1,
        }
    }
}

/// Whether the statements assign `var` by name.
pub fn assigns(body: &[Stmt], var: &Var) -> bool {
    let mut found = body
        .iter()
        .any(|stmt| stmt.any(&mut |stmt| stmt.as_for().is_some_and(|inner| inner.var == *var)));
    for stmt in body {
        stmt.walk_exprs(&mut |expr| found |= matches!(expr.kind(), ExprKind::Assign { target, .. } if target.as_var() == Some(var)));
    }
    found
}
