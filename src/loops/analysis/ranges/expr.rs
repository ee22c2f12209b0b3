//! The ranges of expressions, and of the accesses in them.

use super::value::{Input, Place, Value};
use super::{MAX_CALLS, RangeAnalysis};
use crate::loops::analysis::Interval;
use crate::loops::ir::{BinOp, Callee, Expr, ExprKind, Function, StmtKind, Type, UnOp, Var};

impl RangeAnalysis<'_> {
    pub fn value(&mut self, expr: &Expr) -> Value {
        match expr.kind() {
            ExprKind::Int(value) => Value::point(*value),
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
                Value::point(first)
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
        let op = if takes_less { BinOp::Min } else { BinOp::Max };
        self.value(then).combine(op, &self.value(otherwise))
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
        pointer
            .combine(op, &count.combine(BinOp::Mul, &stride))
            .at(pointer.place)
    }

    fn is_in_register(&self, var: &Var) -> bool {
        var.ty.is_scalar()
            && !var.address_taken
            && (!var.is_static() || self.variables.contains_key(&var.id))
    }

    fn address(&mut self, object: &Expr, is_accessed: bool) -> Value {
        match object.kind() {
            ExprKind::Var(var) => {
                let region = self
                    .inputs
                    .region_of(var)
                    .filter(|_| var.is_static() || !var.ty.is_scalar());
                Value::point(0).at(region.map_or(Place::Local, Place::Region))
            }
            ExprKind::Index(base, index) => {
                let (pointer, mut index) = (self.value(base), self.value(index));
                if let (Type::Array(_, extent), true) = (base.ty(), is_accessed)
                    && !base.is_trailing_array()
                {
                    let last = self.value(extent).range.low - 1;
                    self.check(&index, 0, last);
                    index.range = Interval::new(0, last.max(0)).meet(index.range);
                }
                self.moved(BinOp::Add, pointer, object.ty(), &index)
            }
            ExprKind::Field(base, position) => {
                let Type::Struct(record) = base.ty() else {
                    return Value::any(&Type::Void);
                };
                let start = self.address(base, is_accessed);
                let offset = Value::point(record.fields[*position].offset.into());
                start.combine(BinOp::Add, &offset).at(start.place)
            }
            _ => {
                self.value(object);
                Value::point(0).at(Place::Local)
            }
        }
    }

    fn check(&mut self, value: &Value, least: i128, most: i128) {
        if value.range.low < least || value.range.high > most {
            self.reach
                .doubt
                .get_or_insert_default()
                .extend(value.inputs.iter());
            self.reach.overruns |=
                value.range.high > most && !value.inputs.contains(&Input::Computed);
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
        let limit = self.limits.get(&region).map(|&size| (0, size.into()));
        if let Some((start, end)) = self.inputs.span(region).or(limit) {
            self.check(address, start, end - bytes);
        }
        if address.is_wild() {
            self.reach.unbounded.insert(region);
        } else {
            let span = self.reach.touched.entry(region).or_insert((0, 0));
            *span = (
                span.0.min(address.range.low),
                span.1.max(address.range.high + bytes),
            );
        }
        Some((region, self.inputs.leaf_at(region, address.range.low, ty)?))
    }

    fn load(&mut self, address: &Value, ty: &Type) -> Value {
        let Some((region, leaf)) = self.access(address, ty) else {
            return Value::any(ty);
        };
        let input = Input::Leaf(region, leaf);
        let first = self
            .inputs
            .range(region, leaf, ty, self.written.contains(&input));
        first.unwrap_or_else(|| Value::any(ty).from(input))
    }

    pub(super) fn store(&mut self, target: &Expr, value: Value) {
        if let Some(var) = target.as_var().filter(|var| self.is_in_register(var)) {
            self.variables.insert(var.id, value);
            return;
        }
        let address = self.address(target, true);
        if let Place::Region(region) = address.place {
            let leaves = self
                .access(&address, target.ty())
                .map_or(0..self.inputs.leaf_count(region), |(_, leaf)| {
                    leaf..leaf + 1
                });
            self.reach
                .written
                .extend(leaves.map(|leaf| Input::Leaf(region, leaf)));
        }
    }

    pub fn call(&mut self, function: &Function, arguments: &[Expr]) -> Value {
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
            _ if self.calls > MAX_CALLS => drop(self.access(&Value::any(&Type::Void), &Type::Void)),
            [only] if let StmtKind::Return(Some(value)) = only.kind() => return self.value(value),
            body => self.block(body),
        }
        made
    }
}
