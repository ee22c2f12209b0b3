//! Expressions.

use super::composite::is_unaligned;
use super::types::{is_signed, is_single, is_wide};
use super::{Lowering, in_memory};
use crate::Result;
use crate::hardware::sim::{Condition, FloatOp, IntOp};
use crate::isa::codegen::graph::{Node, Value};
use crate::loops::ir::{BinOp, Constant, Expr, ExprKind, Type, UnOp, Var};

impl Lowering<'_> {
    /// The value of an array or a `struct` is its address.
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        let ty = expr.ty();
        let value = match expr.kind() {
            ExprKind::Int(value) => self.constant(Constant::Int(*value), ty),
            ExprKind::Float(bits) => self.graph.float(*bits),
            ExprKind::Var(var) if !in_memory(var) => self.vars[var.id.0 as usize],
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Field(..) => self.read(expr)?,
            ExprKind::AddressOf(object) => self.address(object)?,
            ExprKind::Cast(operand)
                if ty.is_float()
                    && let Some((test, arms)) = choice_of_constants(operand) =>
            {
                let test = self.truth(test)?;
                self.choose_value(test, &mut |this, holds| {
                    let whole = this.graph.int(arms[usize::from(!holds)]);
                    let value = this.convert(whole, &Type::INT, ty);
                    this.note_constant(value, ty);
                    Ok(value)
                })?
            }
            ExprKind::Cast(operand) => {
                let value = self.value(operand)?;
                self.convert(value, operand.ty(), ty)
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand)?,
            ExprKind::Binary(op @ (BinOp::And | BinOp::Or), left, right) => {
                self.logical(*op == BinOp::And, left, right)?
            }
            ExprKind::Binary(op, left, right) => {
                let (a, b) = (self.value(left)?, self.value(right)?);
                self.binary(*op, (a, left.ty()), (b, right.ty()))?
            }
            ExprKind::Conditional(test, then, otherwise) => {
                let test = self.truth(test)?;
                self.choose_value(test, &mut |this, holds| {
                    let value = this.value(if holds { then } else { otherwise })?;
                    Ok(this.unsealed(value, ty))
                })?
            }
            ExprKind::Assign {
                op,
                target,
                value,
                yields_old,
            } => {
                let [old, new] = self.assign(*op, target, value)?;
                if *yields_old { old } else { new }
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr.origin())?,
        };
        self.note_constant(value, ty);
        Ok(value)
    }

    /// One if the expression is not zero, and otherwise zero.
    pub(super) fn truth(&mut self, expr: &Expr) -> Result<Value> {
        let value = self.value(expr)?;
        Ok(self.is_true(value, expr.ty()))
    }

    /// An integer expression in 64 bits.
    pub(super) fn offset(&mut self, expr: &Expr) -> Result<Value> {
        let value = self.value(expr)?;
        Ok(self.widen(value, expr.ty()))
    }

    fn read(&mut self, object: &Expr) -> Result<Value> {
        let qualifiers = object.qualifiers();
        if qualifiers.is_const
            && let Some(constant) = object.eval(&|var| self.constant_var(var))
        {
            return Ok(self.constant(constant, object.ty()));
        }
        let address = self.address(object)?;
        Ok(match object.ty().is_scalar() {
            _ if is_unaligned(object) && !object.ty().is_array() => {
                self.read_unaligned(address, object.ty())
            }
            true => self.load(address, object.ty(), qualifiers.is_volatile),
            false => address,
        })
    }

    fn constant_var(&self, var: &Var) -> Option<Constant> {
        let int = var.ty.as_int().filter(|_| !in_memory(var))?;
        let value = self.graph.constant(self.vars[var.id.0 as usize])?;
        Some(Constant::Int(int.wrap(value.into())))
    }

    fn address(&mut self, object: &Expr) -> Result<Value> {
        match object.kind() {
            ExprKind::Var(var) => Ok(self.vars[var.id.0 as usize]),
            ExprKind::Field(base, position) => {
                let offset = match base.ty() {
                    Type::Struct(record) => record.fields[*position].offset,
                    _ => 0,
                };
                let base = self.address(base)?;
                Ok(self.graph.plus(base, offset as i64))
            }
            ExprKind::Index(base, index) => {
                let (start, count) = self.element(base, index)?;
                let size = self.size(object.ty())?;
                let offset = self.graph.mul(count, size);
                // The arrays of one `struct` then share a pointer, each at its displacement.
                if let (ExprKind::Field(..), Node::Exact(IntOp::Add, true, whole, member)) =
                    (base.kind(), self.graph.node(start))
                    && self.graph.constant(member).is_some()
                {
                    let within = self.graph.add(whole, offset);
                    return Ok(self.graph.add(within, member));
                }
                Ok(self.graph.add(start, offset))
            }
            _ => self.value(object),
        }
    }

    /// The start of a whole array, and the number of elements before `base[index]`.
    fn element(&mut self, base: &Expr, index: &Expr) -> Result<(Value, Value)> {
        let (Type::Array(_, extent), ExprKind::Index(outer, row)) = (base.ty(), base.kind()) else {
            let (start, mut count) = (self.value(base)?, self.subscript(base, index)?);
            // gcc takes a pointer's subscript apart, so `p[i + 1 + j]` is a neighbour of `p[i + j]`.
            // It does not multiply out, so `p[(i + 1) * N + j]` is none of `p[i * N + j]`.
            if matches!(base.ty(), Type::Pointer(element, ..) if element.is_scalar()) {
                let parts = self.graph.addends(count);
                count = self.graph.sum(parts);
            }
            return Ok((start, count));
        };
        let (start, rows) = self.element(outer, row)?;
        let (extent, index) = (self.offset(extent)?, self.subscript(base, index)?);
        let before_row = self.graph.mul(rows, extent);
        Ok((start, self.graph.add(before_row, index)))
    }

    /// `-O1` loses sight of some invariant subscripts, and then takes equal elements for unrelated ones:
    /// of an array's that multiply, as `2 * i + 1`, and of all but the last constant in a pointer's row `i + 1 + 1`.
    fn subscript(&mut self, base: &Expr, index: &Expr) -> Result<Value> {
        let whole = self.offset(index)?;
        let is_invariant = self.graph.depth(whole) < self.depth();
        if self.level.compares_subscripts() || !is_invariant || index.has_side_effects() {
            return Ok(whole);
        }
        match (base.ty(), index.kind()) {
            (Type::Array(..), _)
                if index
                    .any(&mut |part| matches!(part.kind(), ExprKind::Binary(BinOp::Mul, ..))) =>
            {
                Ok(self.graph.veiled(whole))
            }
            (
                Type::Pointer(row, ..),
                ExprKind::Binary(op @ (BinOp::Add | BinOp::Sub), rest, last),
            ) if row.is_array() && *index.ty() == Type::INT && last.const_value().is_some() => {
                let (rest, last) = (self.value(rest)?, self.value(last)?);
                let rest = self.graph.veiled(rest);
                Ok(self.integer(*op, index.ty(), rest, last))
            }
            _ => Ok(whole),
        }
    }

    /// The target's old value, if `op` reads it, and its new one.
    fn assign(&mut self, op: Option<BinOp>, target: &Expr, value: &Expr) -> Result<[Value; 2]> {
        let right = self.value(value)?;
        if let Some(var) = target.as_var().filter(|var| !in_memory(var)) {
            let old = self.vars[var.id.0 as usize];
            let new = self.combine(op, (old, &var.ty), (right, value.ty()))?;
            self.set(var, new);
            return Ok([old, new]);
        }
        let (ty, is_volatile) = (target.ty(), target.qualifiers().is_volatile);
        let address = self.address(target)?;
        if is_unaligned(target) {
            let old = op.map_or(Value::ZERO, |_| self.read_unaligned(address, ty));
            let new = self.combine(op, (old, ty), (right, value.ty()))?;
            self.write_unaligned(address, ty, new);
            return Ok([old, new]);
        }
        let old = op.map_or(Value::ZERO, |_| self.load(address, ty, is_volatile));
        let new = self.combine(op, (old, ty), (right, value.ty()))?;
        self.write(address, ty, new, is_volatile);
        Ok([old, new])
    }

    /// What `old op= right` stores.
    fn combine(
        &mut self,
        op: Option<BinOp>,
        (old, ty): (Value, &Type),
        right: (Value, &Type),
    ) -> Result<Value> {
        let Some(op) = op else {
            return Ok(right.0);
        };
        let working = match op {
            BinOp::Shl | BinOp::Shr => ty.promoted(),
            _ => ty.common(right.1),
        };
        let old = self.convert(old, ty, &working);
        let new = self.binary(op, (old, &working), right)?;
        Ok(self.convert(new, &working, ty))
    }

    fn logical(&mut self, is_and: bool, left: &Expr, right: &Expr) -> Result<Value> {
        let left = self.truth(left)?;
        self.choose_value(left, &mut |this, holds| match holds == is_and {
            true => this.truth(right),
            false => Ok(this.graph.int(holds.into())),
        })
    }

    fn unary(&mut self, op: UnOp, operand: &Expr) -> Result<Value> {
        let (value, ty) = (self.value(operand)?, operand.ty());
        Ok(match (op, ty) {
            (UnOp::Not, _) => self.comparison(BinOp::Eq, ty, value, Value::ZERO),
            (UnOp::Neg, Type::Float(_)) => {
                (self.graph).float_op(FloatOp::Negate, false, value, Value::ZERO)
            }
            (UnOp::Neg, _) => self.integer(BinOp::Sub, ty, Value::ZERO, value),
            (UnOp::BitNot, _) => {
                (self.graph).wrapping(IntOp::OrNot, is_wide(ty), Value::ZERO, value)
            }
        })
    }

    fn binary(
        &mut self,
        op: BinOp,
        (a, ty): (Value, &Type),
        (b, right_ty): (Value, &Type),
    ) -> Result<Value> {
        Ok(match (op, ty) {
            (BinOp::Comma, _) => b,
            _ if op.is_comparison() => self.comparison(op, ty, a, b),
            (_, Type::Pointer(element, ..)) if right_ty.is_pointer() => {
                let (bytes, size) = (self.graph.sub(a, b), self.size(element)?);
                self.graph.divide(IntOp::Div, true, bytes, size)
            }
            (_, Type::Pointer(element, ..)) => {
                let (count, size) = (self.widen(b, right_ty), self.size(element)?);
                let bytes = self.graph.mul(count, size);
                self.integer(op, &Type::LONG, a, bytes)
            }
            (BinOp::Add, Type::Float(_)) => self.graph.float_op(FloatOp::Add, is_single(ty), a, b),
            (BinOp::Sub, Type::Float(_)) => self.graph.float_op(FloatOp::Sub, is_single(ty), a, b),
            (BinOp::Mul, Type::Float(_)) => self.graph.float_op(FloatOp::Mul, is_single(ty), a, b),
            (_, Type::Float(_)) => self.graph.float_op(FloatOp::Div, is_single(ty), a, b),
            _ => self.integer(op, ty, a, b),
        })
    }

    pub(super) fn integer(&mut self, op: BinOp, ty: &Type, a: Value, b: Value) -> Value {
        let (wide, signed) = (is_wide(ty), is_signed(ty));
        let by_sign = |if_signed, if_not| if signed { if_signed } else { if_not };
        let graph = &mut self.graph;
        let op = match op {
            BinOp::Add => IntOp::Add,
            BinOp::Sub => IntOp::Sub,
            BinOp::Mul => IntOp::Mul,
            BinOp::Div => return graph.divide(by_sign(IntOp::Div, IntOp::DivUnsigned), wide, a, b),
            BinOp::Rem => return graph.divide(by_sign(IntOp::Rem, IntOp::RemUnsigned), wide, a, b),
            BinOp::FloorDiv if signed => return graph.floor_divide(wide, a, b),
            BinOp::FloorDiv => return graph.divide(IntOp::DivUnsigned, wide, a, b),
            BinOp::Shl => IntOp::ShiftLeft,
            BinOp::Shr => by_sign(IntOp::ShiftRightSigned, IntOp::ShiftRight),
            BinOp::BitAnd => IntOp::And,
            BinOp::BitOr => IntOp::Or,
            BinOp::BitXor => IntOp::Xor,
            _ => {
                let order = if op == BinOp::Min {
                    BinOp::Lt
                } else {
                    BinOp::Gt
                };
                let test = self.comparison(order, ty, a, b);
                return self.graph.select(test, a, b);
            }
        };
        match op {
            IntOp::Add | IntOp::Sub | IntOp::Mul if signed => graph.exact(op, wide, a, b),
            _ => graph.wrapping(op, wide, a, b),
        }
    }

    pub(super) fn comparison(&mut self, op: BinOp, ty: &Type, a: Value, b: Value) -> Value {
        use Condition::*;
        let [signed, unsigned, float] = match op {
            BinOp::Gt | BinOp::Ge if ty.is_float() || !is_signed(ty) => {
                return self.comparison(op.mirrored(), ty, b, a);
            }
            BinOp::Lt => [Less, LessUnsigned, FloatLess],
            BinOp::Le => [LessOrEqual, LessOrEqualUnsigned, FloatLessOrEqual],
            BinOp::Gt => [Greater; 3],
            BinOp::Ge => [GreaterOrEqual; 3],
            BinOp::Eq => [Equal, Equal, FloatEqual],
            _ => [NotEqual, NotEqual, FloatNotEqual],
        };
        let condition = match ty {
            Type::Float(_) => float,
            _ if is_signed(ty) => signed,
            _ => unsigned,
        };
        self.graph.compare(condition, a, b)
    }
}

/// The test and the arms of an `int` that is 1 or 0, or one of two other constants. gcc converts the arms, not the result.
fn choice_of_constants(expr: &Expr) -> Option<(&Expr, [i64; 2])> {
    let constant = |arm: &Expr| i64::try_from(arm.const_value()?.as_int()?).ok();
    match expr.kind() {
        _ if *expr.ty() != Type::INT => None,
        ExprKind::Binary(op, left, _) if op.is_comparison() && left.ty().is_float() => {
            Some((expr, [1, 0]))
        }
        ExprKind::Conditional(test, then, otherwise) => {
            Some((test, [constant(then)?, constant(otherwise)?]))
        }
        _ => None,
    }
}
