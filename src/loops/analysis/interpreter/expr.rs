//! Expressions.

use super::unknown::{NOWHERE, UNKNOWN, converted};
use super::{Interpreter, MAX_STORED, Run, Stop, is_in_register, start_of};
use crate::base::toolchain::interrupt;
use crate::loops::ir::{BinOp, Callee, Constant, Expr, ExprKind, MathFn, Type};

impl Interpreter<'_> {
    pub(super) fn integer(&mut self, expr: &Expr) -> Run<i128> {
        self.known(expr)?.as_int().ok_or(Stop::Undecided)
    }

    pub(super) fn size(&mut self, ty: &Type) -> Run<i128> {
        match ty {
            Type::Array(element, extent) => self
                .integer(extent)?
                .checked_mul(self.size(element)?)
                .filter(|size| size.abs() < 1 << 40)
                .ok_or(Stop::Undecided),
            _ => Ok(ty.bytes().unwrap_or(1).into()),
        }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Run<Constant> {
        self.steps += 1;
        let is_stopped = self.steps.is_multiple_of(1 << 16) && interrupt::check().is_err();
        if is_stopped || self.steps > self.most_steps || self.stored.len() > MAX_STORED {
            return Err(Stop::Undecided);
        }
        match expr.kind() {
            ExprKind::Var(var) if is_in_register(var) => Ok(self.registers[var.id.0 as usize]),
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Field(..) => {
                let address = self.address(expr, true)?;
                if address == NOWHERE {
                    Ok(UNKNOWN)
                } else if expr.ty().is_scalar() {
                    self.load(address, expr.ty(), expr)
                } else {
                    Ok(Constant::Int(address))
                }
            }
            ExprKind::AddressOf(object) => self.address(object, false).map(Constant::Int),
            ExprKind::Cast(operand) if !expr.ty().is_arithmetic() => self.value(operand),
            ExprKind::Binary(op, left, right) if !matches!(op, BinOp::And | BinOp::Or) => {
                let first = self.value(left)?;
                self.binary(*op, first, left.ty(), right, expr)
            }
            ExprKind::Assign {
                op,
                target,
                value,
                yields_old,
            } => self.assign(*op, target, value, *yields_old, expr),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments),
            _ => self.operate(expr),
        }
    }

    fn binary(
        &mut self,
        op: BinOp,
        first: Constant,
        ty: &Type,
        right: &Expr,
        whole: &Expr,
    ) -> Run<Constant> {
        let second = self.value(right)?;
        match (op, ty.element(), first, second) {
            (BinOp::Comma, ..) => Ok(second),
            (_, _, UNKNOWN, _) | (.., UNKNOWN) => Ok(UNKNOWN),
            (BinOp::Add | BinOp::Sub, Some(element), Constant::Int(a), Constant::Int(b)) => {
                let size = self.size(element)?.max(1);
                // An unsigned count wraps round to a negative one.
                let bytes = i128::from(b as i64) * size * if op == BinOp::Add { 1 } else { -1 };
                Ok(Constant::Int(if right.ty().is_pointer() {
                    (a - b) / size
                } else {
                    a + bytes.clamp(-1 << 60, 1 << 60)
                }))
            }
            (BinOp::Div | BinOp::Rem, _, _, Constant::Int(0))
                if !self.is_sampling && self.doubt.is_sure() =>
            {
                self.fault(whole, "divides by zero".to_owned())
            }
            _ => {
                // The host runs the kernel with signed overflow wrapping round.
                let wrapped = || {
                    let unsigned = Type::Int(
                        ty.as_int()
                            .filter(|_| matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul))?
                            .unsigned(),
                    );
                    first.binary(op, second, &unsigned)?.convert(ty)
                };
                Ok(first
                    .binary(op, second, ty)
                    .or_else(wrapped)
                    .unwrap_or(UNKNOWN))
            }
        }
    }

    fn assign(
        &mut self,
        op: Option<BinOp>,
        target: &Expr,
        value: &Expr,
        yields_old: bool,
        whole: &Expr,
    ) -> Run<Constant> {
        let register = target
            .as_var()
            .filter(|var| is_in_register(var))
            .map(|var| var.id.0 as usize);
        let address = if register.is_some() {
            0
        } else {
            self.address(target, true)?
        };
        if address == NOWHERE {
            return Err(Stop::Undecided);
        }
        if !target.ty().is_scalar() {
            return self
                .put(address, value, target)
                .map(|()| Constant::Int(address));
        }
        let old = register
            .map(|id| self.registers[id])
            .map_or_else(|| self.load(address, target.ty(), target), Ok)?;
        let new = match op {
            None => self.value(value)?,
            Some(op) if target.ty().is_pointer() => {
                self.binary(op, old, target.ty(), value, whole)?
            }
            Some(op) => {
                let ty = if matches!(op, BinOp::Shl | BinOp::Shr) {
                    target.ty().promoted()
                } else {
                    value.ty().clone()
                };
                let new = self.binary(op, converted(old, &ty), &ty, value, whole)?;
                converted(new, target.ty())
            }
        };
        match register {
            Some(id) => self.set(id, new),
            None => self.store(address, target.ty(), new),
        }
        Ok(if yields_old { old } else { new })
    }

    fn call(&mut self, callee: &Callee, arguments: &[Expr]) -> Run<Constant> {
        // A record is copied at once, since the next argument may be worked out in the same place.
        let values = arguments.iter().map(|argument| self.parts(argument));
        let values = values.collect::<Run<Vec<_>>>()?;
        match callee {
            Callee::Math(_) if values.iter().any(|own| own[0].2 == UNKNOWN) => Ok(UNKNOWN),
            Callee::Math(math) => {
                let values: Vec<_> = values.iter().map(|own| own[0].2.as_f64()).collect();
                let value = Constant::Float(MathFn::formula(math.family)(&values));
                Ok(converted(value, &math.result))
            }
            Callee::Defined(function) => {
                for (param, parts) in function.params.iter().zip(values) {
                    if param.ty.is_scalar() {
                        self.declare(param, Some(parts[0].2))?;
                    } else {
                        self.declare(param, None)?;
                        self.store_parts(start_of(self.blocks[param.id.0 as usize]), parts);
                    }
                }
                self.body_of(function)
            }
            Callee::Unknown(_) => Err(Stop::Undecided),
        }
    }

    fn address(&mut self, object: &Expr, is_accessed: bool) -> Run<i128> {
        match (object.kind(), object.children().next().map(Expr::ty)) {
            (ExprKind::Var(var), _) => Ok(start_of(self.blocks[var.id.0 as usize])),
            (ExprKind::Index(base, index), _) => {
                let (start, position) = match (self.value(base)?, self.value(index)?) {
                    // Whichever element of a declared array it is, that array needs no size.
                    (UNKNOWN, _) | (_, UNKNOWN) if is_declared(base) => return Ok(NOWHERE),
                    (UNKNOWN, _) | (_, UNKNOWN) => return Err(Stop::Undecided),
                    (start, position) => {
                        (start.as_int().zip(position.as_int())).ok_or(Stop::Undecided)?
                    }
                };
                if let (Type::Array(_, extent), true) = (base.ty(), is_accessed)
                    && !base.is_trailing_array()
                {
                    let extent = self.integer(extent)?;
                    if !(0..extent).contains(&position) {
                        return self.fault(
                            object,
                            format!("has the subscript {position}, outside 0 to {}", extent - 1),
                        );
                    }
                }
                Ok(start
                    + (i128::from(position as i64) * self.size(object.ty())?)
                        .clamp(-1 << 60, 1 << 60))
            }
            (ExprKind::Field(base, position), Some(Type::Struct(record))) => {
                Ok(match self.address(base, is_accessed)? {
                    NOWHERE => NOWHERE,
                    start => start + i128::from(record.fields[*position].offset),
                })
            }
            _ => self.value(object)?.as_int().ok_or(Stop::Undecided),
        }
    }
}

/// Whether the array is a variable or a part of one, or a table that the linker supplies.
fn is_declared(object: &Expr) -> bool {
    match (object.kind(), object.ty().is_pointer()) {
        (ExprKind::Call(Callee::Defined(own), arguments), true) => {
            own.form.is_some() && arguments.is_empty()
        }
        (ExprKind::Binary(BinOp::Add, base, _) | ExprKind::Cast(base), true)
        | (ExprKind::Index(base, _) | ExprKind::Field(base, _), false) => is_declared(base),
        (kind, is_pointer) => !is_pointer && matches!(kind, ExprKind::Var(_)),
    }
}
