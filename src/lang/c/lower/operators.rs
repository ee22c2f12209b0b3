//! Unary and binary operators, and assignments.

use super::bit_fields::as_bit_field;
use super::builtin::unhinted;
use super::{Lowered, Lowerer, key};
use crate::loops::ir::{BinOp, Expr, IntType, Shape, Type, UnOp};
use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, Expression, UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::{Node, Span};

impl Lowerer<'_> {
    pub(super) fn unary(&mut self, unary: &Node<UnaryOperatorExpression>) -> Lowered<Expr> {
        use UnaryOperator as U;
        let (operator, span) = (&unary.node.operator, unary.span);
        // A macro's `*(&p)` takes no address that anything could keep.
        if let (U::Indirection, Expression::UnaryOperator(inner)) =
            (&operator.node, &unary.node.operand.node)
            && inner.node.operator.node == U::Address
        {
            return self.expr(&inner.node.operand);
        }
        let operand = self.expr(&unary.node.operand)?;
        let op = match operator.node {
            U::PostIncrement => return self.update(BinOp::Add, operand, None, span),
            U::PostDecrement => return self.update(BinOp::Sub, operand, None, span),
            U::PreIncrement => return self.update(BinOp::Add, operand, Some(Expr::int(1)), span),
            U::PreDecrement => return self.update(BinOp::Sub, operand, Some(Expr::int(1)), span),
            U::Address if operand.ty().is_function_pointer() && !operand.is_lvalue() => {
                return Ok(operand);
            }
            U::Address => return Ok(self.address_of(operand)),
            U::Indirection => return Ok(self.dereference(operand, span)),
            U::Plus => return Ok(operand.clone().cast(&operand.ty().promoted())),
            U::Negate => return Ok(Expr::unary(UnOp::Not, operand)),
            U::Minus => UnOp::Neg,
            U::Complement => UnOp::BitNot,
        };
        // The parser is shown `__real__` and `__imag__` as `~`.
        match (
            self.word(operator.span).trim_matches('_'),
            operand.ty().shape(),
        ) {
            (word @ ("real" | "imag"), Some(Shape::Complex)) => {
                Ok(operand.field((word == "imag").into()))
            }
            ("real" | "imag", _) => {
                self.refuse(span, "taking a part of a number that is not complex")
            }
            (_, Some(_)) => self.composite_unary(op, operand, span),
            _ => Ok(Expr::unary(op, operand)),
        }
    }

    pub(super) fn address_of(&mut self, object: Expr) -> Expr {
        let var = (object.root()).filter(|var| !var.ty.is_pointer() || object.as_var().is_some());
        self.tables.seen.address_taken.extend(var.map(key));
        object.address()
    }

    pub(super) fn target(&mut self, object: Expr, span: Span) -> Lowered<Expr> {
        let at = self.tokens(span).start;
        (self.tables.seen.assigned).extend(object.as_var().map(|var| (key(var), at)));
        match object.is_lvalue() {
            true => Ok(object),
            false => self.refuse(span, "this assignment"),
        }
    }

    /// `object op= value`, or with no value `object++`.
    fn update(
        &mut self,
        op: BinOp,
        object: Expr,
        value: Option<Expr>,
        span: Span,
    ) -> Lowered<Expr> {
        let yields_old = value.is_none();
        let value = value.unwrap_or_else(|| Expr::int(1));
        if as_bit_field(&object).is_some() {
            return self.set_bit_field(&object, Some(op), value, yields_old, span);
        }
        let target = self.target(object, span)?;
        if target.ty().is_composite_number() || value.ty().is_composite_number() {
            return self.composite_update(op, target, value, yields_old, span);
        }
        Ok(if yields_old {
            Expr::post_step(op, target)
        } else {
            Expr::update(op, target, value)
        })
    }

    pub(super) fn binary(&mut self, binary: &Node<BinaryOperatorExpression>) -> Lowered<Expr> {
        use BinaryOperator as B;
        let (left, right) = (self.expr(&binary.node.lhs)?, self.expr(&binary.node.rhs)?);
        let operator = &binary.node.operator;
        let op = match operator.node {
            B::Index if left.ty().is_int() => return Ok(subscript(right, left)),
            B::Index => return Ok(subscript(left, right)),
            B::Assign if as_bit_field(&left).is_some() => {
                return self.set_bit_field(&left, None, right, false, binary.span);
            }
            B::Assign => {
                return Ok(Expr::assign(
                    self.target(left, binary.span)?,
                    unhinted(right),
                ));
            }
            B::Multiply | B::AssignMultiply => BinOp::Mul,
            B::Divide | B::AssignDivide => BinOp::Div,
            B::Modulo | B::AssignModulo => BinOp::Rem,
            B::Plus | B::AssignPlus => BinOp::Add,
            B::Minus | B::AssignMinus => BinOp::Sub,
            B::ShiftLeft | B::AssignShiftLeft => BinOp::Shl,
            B::ShiftRight | B::AssignShiftRight => BinOp::Shr,
            B::BitwiseAnd | B::AssignBitwiseAnd => BinOp::BitAnd,
            B::BitwiseXor | B::AssignBitwiseXor => BinOp::BitXor,
            B::BitwiseOr | B::AssignBitwiseOr => BinOp::BitOr,
            B::Less => BinOp::Lt,
            B::Greater => BinOp::Gt,
            B::LessOrEqual => BinOp::Le,
            B::GreaterOrEqual => BinOp::Ge,
            B::Equals => BinOp::Eq,
            B::NotEquals => BinOp::Ne,
            B::LogicalAnd => BinOp::And,
            B::LogicalOr => BinOp::Or,
        };
        if !op.is_comparison() && self.word(operator.span).ends_with('=') {
            return self.update(op, left, Some(right), binary.span);
        }
        let is_composite = left.ty().is_composite_number() || right.ty().is_composite_number();
        if is_composite && !matches!(op, BinOp::And | BinOp::Or) {
            return self.composite_binary(op, left, right, binary.span);
        }
        if op == BinOp::Sub && !right.ty().is_arithmetic() {
            // Only a declared pointer knows its width, and both of these may be addresses.
            return Ok(Expr::binary(op, left, right).cast(&Type::Int(self.file.model.ptrdiff)));
        }
        Ok(Expr::binary(op, left, right))
    }
}

/// `base[index]`, where the base may be a vector and the index an `__int128`.
fn subscript(base: Expr, index: Expr) -> Expr {
    let base = if base.ty().shape() == Some(Shape::Vector) {
        base.field(0)
    } else {
        base
    };
    match index.ty().is_composite_number() {
        true => base.index(index.cast(&Type::Int(IntType::LongLong))),
        false => base.index(index),
    }
}
