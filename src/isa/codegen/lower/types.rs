//! How C's types lie in registers and in memory, and conversions between them.
//!
//! As on Alpha, an `unsigned` is kept sign-extended like an `int`. A `long double` is a `double`.

use super::Lowering;
use crate::hardware::sim::{Condition, FloatOp, Format, IntOp, Op};
use crate::isa::codegen::alias::Object;
use crate::isa::codegen::graph::{Node, Traits, Value};
use crate::loops::ir::{Constant, FloatType, IntType, Type};

pub fn format(ty: &Type) -> Format {
    match ty {
        Type::Int(int) => match (int.bytes(), int.is_signed()) {
            (1, true) => Format::I8,
            (1, false) => Format::U8,
            (2, true) => Format::I16,
            (2, false) => Format::U16,
            (4, _) => Format::I32,
            _ => Format::Bits64,
        },
        Type::Float(FloatType::Float) => Format::F32,
        _ => Format::Bits64,
    }
}

/// Those of any value of the type.
pub fn traits(ty: &Type) -> Traits {
    match ty {
        Type::Float(_) => Traits::FLOAT,
        Type::Int(_) => Traits::loaded(format(ty)),
        _ => Traits::pointer(Object::Anything),
    }
}

/// The constant as a register holds it.
pub fn bits(constant: Constant, ty: &Type) -> u64 {
    match constant.convert(ty).unwrap_or(constant) {
        Constant::Int(value) if format(ty) == Format::I32 => value as i32 as u64,
        Constant::Int(value) => value as u64,
        Constant::Float(value) => value.to_bits(),
    }
}

pub fn is_wide(ty: &Type) -> bool {
    format(ty) == Format::Bits64
}

pub fn is_single(ty: &Type) -> bool {
    format(ty) == Format::F32
}

pub fn is_signed(ty: &Type) -> bool {
    ty.as_int().is_some_and(IntType::is_signed)
}

impl Lowering<'_> {
    pub(super) fn constant(&mut self, constant: Constant, ty: &Type) -> Value {
        match ty {
            Type::Float(_) => self.graph.float(bits(constant, ty)),
            _ => self.graph.int(bits(constant, ty) as i64),
        }
    }

    /// An integer of type `ty` as one of 64 bits.
    pub(super) fn widen(&mut self, value: Value, ty: &Type) -> Value {
        match ty {
            Type::Int(IntType::UInt) => self.graph.narrow(Format::U32, value),
            _ => value,
        }
    }

    /// One if a value of type `ty` is not zero.
    pub(super) fn is_true(&mut self, value: Value, ty: &Type) -> Value {
        let condition = match ty {
            Type::Float(_) => Condition::FloatNotEqual,
            _ => Condition::NotEqual,
        };
        self.graph.compare(condition, value, Value::ZERO)
    }

    pub(super) fn convert(&mut self, value: Value, from: &Type, to: &Type) -> Value {
        match (from, to) {
            (_, Type::Void | Type::Struct(_)) => value,
            (_, Type::Int(IntType::Bool)) => self.is_true(value, from),
            (Type::Float(_), Type::Float(_)) if is_single(to) && !is_single(from) => {
                self.rounded(value)
            }
            (Type::Float(_), Type::Float(_)) => {
                self.singles.extend(is_single(from).then_some(value));
                value
            }
            (Type::Float(_), _) => {
                let whole = (self.graph).float_op(FloatOp::ToInt, false, value, Value::ZERO);
                self.graph.narrow(format(to), whole)
            }
            (_, Type::Float(_)) => {
                let op = match is_wide(from) && !is_signed(from) {
                    true => FloatOp::FromUnsigned,
                    false => FloatOp::FromInt,
                };
                let value = self.widen(value, from);
                self.graph.float_op(op, is_single(to), value, Value::ZERO)
            }
            // gcc forgets that logic and conditional moves leave an `int` extended.
            (Type::Int(IntType::Int), Type::Int(_)) if is_wide(to) && self.is_logic(value) => {
                self.graph.pure(Op::Int32(IntOp::Add), value, Value::ZERO)
            }
            _ if is_wide(to) => self.widen(value, from),
            _ => self.graph.narrow(format(to), value),
        }
    }

    /// A `double` as a `float`. One operation on two `float`s gives the same in either precision.
    fn rounded(&mut self, value: Value) -> Value {
        use FloatOp::*;
        let fits = |operand| self.singles.contains(&operand);
        match self.graph.node(value) {
            Node::Pure(Op::Double(op @ (Add | Sub | Mul | Div)), a, b) if fits(a) && fits(b) => {
                self.graph.pure(Op::Single(op), a, b)
            }
            _ => self.graph.pure(Op::Narrow(Format::F32), value, Value::ZERO),
        }
    }

    /// gcc keeps a `double` constant as a `float` if it fits, and widens it where it is used.
    pub(super) fn note_constant(&mut self, value: Value, ty: &Type) {
        if let Node::Float(bits) = self.graph.node(value)
            && !is_single(ty)
            && bits != 0
            && f64::from(f64::from_bits(bits) as f32).to_bits() == bits
        {
            self.singles.insert(value);
        }
    }

    fn is_logic(&self, value: Value) -> bool {
        use IntOp::*;
        matches!(
            self.graph.node(value),
            Node::Pure(Op::Int32(And | Or | Xor), ..) | Node::Select(..)
        )
    }

    /// The size of a type, which may depend on variables.
    pub(super) fn size(&mut self, ty: &Type) -> crate::Result<Value> {
        let Type::Array(element, extent) = ty else {
            return Ok(self.graph.int(ty.bytes().unwrap_or(1) as i64));
        };
        let (count, each) = (self.offset(extent)?, self.size(element)?);
        Ok(self.graph.exact(IntOp::Mul, true, count, each))
    }
}
