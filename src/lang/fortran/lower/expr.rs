//! Expressions. Fortran converts mixed operands as C does.

use super::types::{in_own_kind, numeric};
use super::{Bounds, Lowered, Lowerer, Symbol};
use crate::lang::fortran::syntax::expression::{Argument, Node};
use crate::lang::fortran::syntax::statement::FOREIGN;
use crate::lang::fortran::types::{CHARACTER, LOGICAL, is_complex, is_number, is_truth};
use crate::loops::ir::{BinOp, Expr, ExprKind, Place, Type, UnOp, Var};

/// The most nodes of an expression. `max` and statement functions repeat their operands.
const MAX_NODES: usize = 5000;

const OPERATORS: [(&str, BinOp); 14] = [
    ("+", BinOp::Add),
    ("-", BinOp::Sub),
    ("*", BinOp::Mul),
    ("/", BinOp::Div),
    ("==", BinOp::Eq),
    ("/=", BinOp::Ne),
    ("<", BinOp::Lt),
    ("<=", BinOp::Le),
    (">", BinOp::Gt),
    (">=", BinOp::Ge),
    (".and.", BinOp::And),
    (".or.", BinOp::Or),
    (".eqv.", BinOp::Eq),
    (".neqv.", BinOp::Ne),
];

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, node: &Node) -> Lowered<Expr> {
        match node {
            Node::Number(value, kind) => self.number(value, *kind),
            Node::Logical(value) => Ok(constant(u8::from(*value), &LOGICAL)),
            Node::Text(text) => match text.as_bytes() {
                [letter] if char::from(*letter) != FOREIGN => Ok(constant(*letter, &CHARACTER)),
                _ => Err("a string".to_owned()),
            },
            Node::Complex(re, im) => {
                let (re, im) = (self.expr(re)?, self.expr(im)?);
                self.complex_literal(re, im)
            }
            Node::Bracketed(inner) => self.expr(inner).map(|own| self.bracketed(own, node)),
            Node::Unary(".not.", operand) => Ok(Expr::unary(UnOp::Not, self.test(operand)?)),
            Node::Unary(sign, operand) => self.signed(sign, operand),
            Node::Binary(op, left, right) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.binary(op, left, right)
            }
            Node::Name(name) => self.name(name, node),
            Node::Apply(name, arguments) => self.apply(name, arguments, node),
        }
    }

    fn signed(&mut self, sign: &str, operand: &Node) -> Lowered<Expr> {
        match self.expr(operand)? {
            number if sign == "+" => Ok(number),
            number if is_complex(&number) => {
                Ok(self.complex_function(sign, number).ok_or("this sign")?)
            }
            number => Ok(in_own_kind(
                Expr::unary(UnOp::Neg, numeric(number.clone())?),
                [&number],
            )),
        }
    }

    pub(super) fn test(&mut self, node: &Node) -> Lowered<Expr> {
        Some(self.expr(node)?)
            .filter(is_truth)
            .ok_or_else(|| format!("`{node}` as a logical value"))
    }

    pub(super) fn integer(&mut self, node: &Node) -> Lowered<Expr> {
        let is_integer = |own: &Expr| is_number(own) && own.ty().is_int();
        Some(self.expr(node)?)
            .filter(is_integer)
            .ok_or_else(|| format!("`{node}` as an integer"))
    }

    /// Parentheses keep a compiler from reordering and fusing, so an operation in them has its text as a mark.
    pub(super) fn bracketed(&self, inner: Expr, node: &Node) -> Expr {
        match inner.kind() {
            ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Call(..) => {
                self.quoted(inner, node)
            }
            _ => inner,
        }
    }

    pub(super) fn quoted(&self, expr: Expr, node: &Node) -> Expr {
        expr.at(Place {
            text: Some(node.to_string().into()),
            ..self.here()
        }
        .into())
    }

    pub(super) fn binary(&mut self, symbol: &str, left: Expr, right: Expr) -> Lowered<Expr> {
        if is_complex(&left) || is_complex(&right) {
            return self.complex_binary(symbol, left, right);
        }
        let Some(&(_, op)) = OPERATORS.iter().find(|(own, _)| *own == symbol) else {
            return self.power(numeric(left)?, numeric(right)?);
        };
        let both = |test: fn(&Expr) -> bool| test(&left) && test(&right);
        let is_intrinsic = match symbol.starts_with('.') {
            true => both(is_truth),
            false => both(is_number) || op.is_comparison() && both(|own| *own.ty() == CHARACTER),
        };
        if !is_intrinsic {
            return Err(format!("`{symbol}` on these types"));
        }
        let made = Expr::binary(op, left.clone(), right.clone()).at(self.here().into());
        Ok(if op.is_comparison() {
            made
        } else {
            in_own_kind(made, [&left, &right])
        })
    }

    fn name(&mut self, name: &str, node: &Node) -> Lowered<Expr> {
        match self.symbol(name)? {
            Symbol::Value(value) => Ok(value),
            Symbol::Scalar(object) => Ok(self.quoted(object, node)),
            Symbol::Array(var, bounds) => {
                let all = vec![Argument::Range([None, None, None]); bounds.len()];
                self.element(&var, &bounds, &all, node)
            }
        }
    }

    fn apply(&mut self, name: &str, arguments: &[Argument], node: &Node) -> Lowered<Expr> {
        if self.is_array(name) {
            let Symbol::Array(var, bounds) = self.symbol(name)? else {
                return Err(format!("`{node}`"));
            };
            return self.element(&var, &bounds, arguments, node);
        }
        let (made, mut count) = (self.function(name, arguments, node)?, 0);
        let is_too_large = made.any(&mut |_| {
            count += 1;
            count > MAX_NODES
        });
        if is_too_large {
            Err(format!("an expression of over {MAX_NODES} operations"))
        } else {
            Ok(made)
        }
    }

    pub(super) fn is_array(&self, name: &str) -> bool {
        let entity = self
            .key(name)
            .and_then(|(scope, name)| self.program.entity(scope, &name));
        entity.is_some_and(|own| !own.shape.is_empty())
    }

    fn element(
        &mut self,
        var: &Var,
        bounds: &[Bounds],
        subscripts: &[Argument],
        node: &Node,
    ) -> Lowered<Expr> {
        let indices = self
            .subscripts(var, bounds, subscripts)
            .map_err(|what| what.replace("{}", &node.to_string()))?;
        let made = indices
            .into_iter()
            .zip(bounds)
            .rfold(var.expr(), |array, (index, own)| {
                array.index(match own.low.const_int().and_then(i64::checked_neg) {
                    Some(offset) => index.plus(offset),
                    None => Expr::binary(BinOp::Sub, index, own.low.clone()),
                })
            });
        Ok(self.quoted(made, node))
    }
}

fn constant(value: u8, ty: &Type) -> Expr {
    Expr::new(ExprKind::Int(value.into()), ty.clone())
}
