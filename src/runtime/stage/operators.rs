//! Arithmetic that is defined for all values, in C as plain as the operands' ranges allow.

use super::expr::Expr;
use super::number::{Integer, Number};
use super::program::Test;
use super::trace::{Binding, Node};
use crate::loops::analysis::Interval;
use crate::loops::ir::BinOp;
use std::ops;

#[track_caller]
fn binary<T: Number>(op: BinOp, symbol: &str, left: Expr<T>, right: Expr<T>) -> Expr<T> {
    let (left, mut right, all) = (left.node(), right.node(), T::interval());
    let is_shift = matches!(op, BinOp::Shl | BinOp::Shr);
    let longest = 8 * size_of::<T>() as i128 - 1;
    if is_shift && (right.range.low < 0 || right.range.high > longest) {
        let text = format!("{} & {longest}", right.operand(Binding::Prefix));
        right = Node::over(&[&right], text, Binding::Loose, Interval::new(0, longest));
    }
    let (binding, sides) = match op {
        BinOp::Add | BinOp::Sub => (Binding::Sum, [Binding::Sum, Binding::Product]),
        BinOp::Mul | BinOp::Div | BinOp::Rem => {
            (Binding::Product, [Binding::Product, Binding::Prefix])
        }
        _ => (Binding::Loose, [Binding::Prefix; 2]),
    };
    let plain = format!(
        "{} {symbol} {}",
        left.operand(sides[0]),
        right.operand(sides[1])
    );
    let made = |text, binding, range| Node::over(&[&left, &right], text, binding, range);
    let exact = left
        .range
        .combine(op, right.range)
        .filter(|range| range.hull(all) == all);
    let mut node = match exact {
        _ if T::RANGE.is_none() => return Expr::of(made(plain, binding, all)),
        Some(range) if op != BinOp::Shl || left.range.low >= 0 => made(plain, binding, range),
        _ if matches!(op, BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Shl) => {
            let [left, right] = [&left, &right]
                .map(|side| format!("({}){}", T::unsigned(), side.operand(Binding::Prefix)));
            made(
                format!("({})({left} {symbol} {right})", T::NAME),
                Binding::Prefix,
                all,
            )
        }
        _ => made(plain, binding, all),
    };
    if matches!(op, BinOp::Div | BinOp::Rem) {
        node.tests.extend(division_tests(&left, &right, all.low));
    }
    Expr::of(node)
}

/// Nothing is divided by 0, nor the `least` value of a signed type by -1.
fn division_tests(dividend: &Node, divisor: &Node, least: i128) -> impl Iterator<Item = Test> {
    let may_be = |value: i128| (divisor.range.low..=divisor.range.high).contains(&value);
    let (by, value) = (
        divisor.operand(Binding::Sum),
        dividend.operand(Binding::Sum),
    );
    let zero = may_be(0).then(|| format!("{by} != 0"));
    let overflows = may_be(-1) && dividend.range.low == least;
    let overflow = overflows.then(|| format!("({by} != -1 || {value} >= {}LL)", least + 1));
    (zero.into_iter().chain(overflow)).map(|condition| Test {
        condition,
        element: None,
    })
}

macro_rules! operators {
    ($bound:ident for $types:tt: $($name:ident $method:ident $op:ident $symbol:literal),*) => {$(
        impl<T: $bound, Other: Into<Expr<T>>> ops::$name<Other> for Expr<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Other) -> Self {
                binary(BinOp::$op, $symbol, self, other.into())
            }
        }
        operators!(@after $types $name $method);
    )*};
    (@after [$($ty:ty)*] $name:ident $method:ident) => {$(
        impl ops::$name<Expr<$ty>> for $ty {
            type Output = Expr<$ty>;

            #[track_caller]
            fn $method(self, other: Expr<$ty>) -> Expr<$ty> {
                ops::$name::$method(Expr::from(self), other)
            }
        }
    )*};
}

operators!(Number for [f32 f64 i8 u8 i16 u16 i32 u32 i64 u64]:
    Add add Add "+", Sub sub Sub "-", Mul mul Mul "*", Div div Div "/");
operators!(Integer for [i8 u8 i16 u16 i32 u32 i64 u64]:
    Rem rem Rem "%", BitAnd bitand BitAnd "&", BitOr bitor BitOr "|", BitXor bitxor BitXor "^",
    Shl shl Shl "<<", Shr shr Shr ">>");

impl<T: Number> ops::Neg for Expr<T> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        if T::RANGE.is_some() {
            return Self::from(T::default()) - self;
        }
        let node = self.node();
        Self::of(Node::over(
            &[&node],
            format!("-{}", node.operand(Binding::Atom)),
            Binding::Prefix,
            node.range,
        ))
    }
}
