//! How often a loop runs whose test compares a walking variable with a limit.

use super::sum::Sum;
use super::write::{Held, Writer, never_wraps};
use crate::loops::analysis::Interval;
use crate::loops::ir::{BinOp, Expr, IntType, Qualifiers, Type};

/// The test `first + k * step op limit`, which is made for k = 0, 1, 2 and so on until it fails.
pub struct Course<'a> {
    /// The type of the variable.
    pub ty: &'a Type,
    pub first: Held,
    pub step: i128,
    pub op: BinOp,
    pub limit: Held,
    /// False for `do`, which skips the test for k = 0.
    pub tests_first: bool,
    /// Whether each iteration moves a pointer, so that there are no more than an array has elements.
    pub is_in_an_array: bool,
}

pub struct Trips {
    /// Their number, or a negative one if there are none.
    pub bound: Sum,
    pub count: Sum,
    /// Whether the variable may pass an end of its type on the way.
    pub may_wrap: bool,
}

impl Course<'_> {
    /// `assume` is asked to make sure, before the nest, that a sum is not negative.
    pub fn trips(&self, writer: &mut Writer, assume: impl FnOnce(&Sum) -> bool) -> Option<Trips> {
        let wrapping = self.ty.as_int().filter(|ty| !never_wraps(*ty));
        let first = match wrapping {
            Some(ty) => writer.converted(&self.first.sum, ty),
            None => self.first.sum.clone(),
        };
        let (sign, stride) = (self.step.signum(), self.step.abs());
        let past = match (self.op, sign) {
            (BinOp::Lt, 1) | (BinOp::Gt, -1) | (BinOp::Ne, _) => self.limit.sum.clone(),
            (BinOp::Le, 1) | (BinOp::Ge, -1) => self.limit.sum.offset(sign),
            _ => return None,
        };
        // An unsigned number that is not above 0 is 0.
        let ends_at_zero = wrapping.is_some_and(|ty| !ty.is_signed())
            && (self.step, past.as_constant()) == (-1, Some(0));
        let meets = self.op == BinOp::Ne || ends_at_zero;
        // The way would be measured by a size that the variant could not assert.
        if !meets
            && self.first.base != self.limit.base
            && self.ty.element().is_some_and(Type::is_nameless)
        {
            return None;
        }
        let mut way = self.way(&first, &past, writer);
        if let Some(ty) = wrapping {
            let end = writer.range(&past.offset(sign * (stride - 1)));
            match meets {
                true if stride == 1 && end.fits(ty) => way = writer.converted(&way, ty.unsigned()),
                false if end.high <= ty.max() && sign > 0 || end.low >= ty.min() && sign < 0 => {}
                _ => return None,
            }
        }
        let may_wrap = wrapping.is_some() && meets && !ends_at_zero;
        let exactly = |count: Sum| Trips {
            bound: count.clone(),
            count,
            may_wrap,
        };
        // A variable that passed its limit by would overflow, or take a pointer out of any array.
        let cannot_miss =
            wrapping.is_none_or(|ty| self.is_in_an_array && ty.bytes() >= writer.distance.bytes());
        let is_entered = writer.range(&way).low > 0
            || !self.tests_first && (meets && cannot_miss || assume(&way.offset(-1)));
        if !is_entered && !self.tests_first && meets {
            let ty = wrapping.filter(|ty| ty.bytes() < writer.distance.bytes())?;
            return Some(exactly(
                writer.converted(&way.offset(-1), ty.unsigned()).offset(1),
            ));
        }
        let bound = self.steps(&way, meets, is_entered, (&first, &past), writer)?;
        if is_entered || meets {
            return Some(exactly(bound));
        }
        if self.tests_first {
            let count = at_least(&bound, 0, writer);
            return Some(Trips {
                bound,
                count,
                may_wrap,
            });
        }
        let second = writer.range(&first.offset(self.step));
        (wrapping.is_none_or(|ty| second.fits(ty))).then(|| exactly(at_least(&bound, 1, writer)))
    }

    /// How far it is from `first` to `past` in the direction of the step. Pointers may have different bases.
    fn way(&self, first: &Sum, past: &Sum, writer: &Writer) -> Sum {
        let sign = self.step.signum();
        if self.first.base == self.limit.base {
            return past.minus(first).scaled(sign);
        }
        let [to, from] = [&self.limit, &self.first].map(|own| writer.value(own, self.ty));
        let beyond = past.minus(&self.limit.sum).scaled(sign);
        let size = self.ty.element().and_then(Type::bytes).unwrap_or(1) as i64;
        if self.op == BinOp::Ne || size == 1 {
            let elements = Sum::from(Expr::binary(BinOp::Sub, to, from));
            return elements.scaled(sign).plus(&beyond);
        }
        // The limit may lie within an element, as `(T *)(bytes + length)` does. The loop counts that
        // element, and the difference of the pointers would not.
        let constant = Qualifiers {
            is_const: true,
            ..Qualifiers::default()
        };
        let bytes = Type::Int(IntType::UChar).pointer_with(constant);
        let [high, low] = if sign > 0 { [to, from] } else { [from, to] };
        let length = Expr::binary(BinOp::Sub, high.cast(&bytes), low.cast(&bytes));
        // Rounding up by adding to the length could overflow.
        let [whole, part] =
            [BinOp::Div, BinOp::Rem].map(|op| Expr::binary(op, length.clone(), Expr::int(size)));
        let reaches = if beyond.terms.is_empty() {
            BinOp::Gt
        } else {
            BinOp::Ge
        };
        Expr::binary(BinOp::Add, whole, Expr::binary(reaches, part, Expr::int(0))).into()
    }

    /// The number of steps that cover `way`, written so that it does not overflow.
    fn steps(
        &self,
        way: &Sum,
        meets: bool,
        is_entered: bool,
        (first, past): (&Sum, &Sum),
        writer: &mut Writer,
    ) -> Option<Sum> {
        let stride = self.step.abs();
        let padded = way.offset(if meets { 0 } else { stride - 1 });
        let own = (self.ty.as_int())
            .filter(|_| padded.as_factor().is_none() && !writer.is_safe(&padded, writer.distance));
        let Some(own) = own else {
            return Some(divided(&padded, stride, writer));
        };
        let types = way.factors().filter_map(|factor| factor.ty().as_int());
        let ty = types.fold(own.promoted(), IntType::common).unsigned();
        let length = Sum::from(writer.integer(&way.offset(if meets { 0 } else { -1 }), ty));
        let steps = divided(&length, stride, writer).offset((!meets).into());
        let steps = writer.integer(&steps, ty);
        if meets || is_entered {
            return Some(steps.into());
        }
        let start = writer.range(first).meet(Interval::of_type(own));
        let holds_both = |ty: &IntType| start.fits(*ty) && writer.range(past).fits(*ty);
        let candidates = [own.promoted(), IntType::LongLong, IntType::ULongLong];
        let compared = candidates.into_iter().find(holds_both)?;
        let [low, high] = if self.step > 0 {
            [first, past]
        } else {
            [past, first]
        };
        let [low, high] = [low, high].map(|end| writer.integer(end, compared));
        let test = Expr::binary(BinOp::Lt, low, high);
        Some(Expr::conditional(test, steps, Expr::int(0)).into())
    }
}

/// `sum / by`, rounded toward zero.
fn divided(sum: &Sum, by: i128, writer: &mut Writer) -> Sum {
    if let Some(constant) = sum.as_constant() {
        return (constant / by).into();
    }
    if by == 1 {
        return sum.clone();
    }
    let quotient = Expr::binary(BinOp::Div, writer.offset(sum), Expr::int(by as i64));
    let range = writer.range(sum);
    let range = Interval::new(range.low / by, range.high / by);
    writer.ranges.push((quotient.clone(), range));
    quotient.into()
}

fn at_least(sum: &Sum, least: i64, writer: &mut Writer) -> Sum {
    let (range, low) = (writer.range(sum), i128::from(least));
    if range.low >= low {
        return sum.clone();
    }
    if range.high <= low {
        return low.into();
    }
    let (value, least) = (writer.offset(sum), Expr::int(least));
    let test = Expr::binary(BinOp::Gt, value.clone(), least.clone());
    let greater = Expr::conditional(test, value, least);
    writer
        .ranges
        .push((greater.clone(), Interval { low, ..range }));
    greater.into()
}
