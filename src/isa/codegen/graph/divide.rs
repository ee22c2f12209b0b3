//! Integer division, which a constant divisor turns into shifts or a multiplication (Granlund and
//! Montgomery, "Division by invariant integers using multiplication").

use super::{Graph, Range, Value};
use crate::hardware::sim::{Condition, IntOp};

impl Graph {
    /// `op` is a division or a remainder, in 64 bits if `wide` and otherwise in 32.
    pub fn divide(&mut self, op: IntOp, wide: bool, a: Value, b: Value) -> Value {
        let signed = matches!(op, IntOp::Div | IntOp::Rem);
        let wants_remainder = matches!(op, IntOp::Rem | IntOp::RemUnsigned);
        let Some(divisor) = self.constant(b).filter(|&divisor| divisor > 0) else {
            return self.wrapping(op, wide, a, b);
        };
        let never_negative = !signed || self.range(a).0 >= 0;
        let quotient = if divisor.count_ones() == 1 && never_negative {
            if wants_remainder {
                return self.with_constant(IntOp::And, a, divisor - 1);
            }
            let bits = self.int(divisor.ilog2().into());
            self.wrapping(IntOp::ShiftRight, wide, a, bits)
        } else if divisor.count_ones() == 1 {
            self.shift_toward_zero(a, divisor)
        } else if Range(0, divisor).within(Range::INT)
            && self.range(a).within(Range::INT)
            && (signed || self.range(a).0 >= 0)
        {
            self.multiply_by_reciprocal(a, divisor)
        } else {
            return self.wrapping(op, wide, a, b);
        };
        if !wants_remainder {
            return quotient;
        }
        let multiple = self.exact(IntOp::Mul, wide, quotient, b);
        self.exact(IntOp::Sub, wide, a, multiple)
    }

    /// Division by a positive number, rounded down.
    pub fn floor_divide(&mut self, wide: bool, a: Value, b: Value) -> Value {
        let quotient = self.divide(IntOp::Div, wide, a, b);
        let remainder = self.divide(IntOp::Rem, wide, a, b);
        let rounded_up = self.compare(Condition::Less, remainder, Value::ZERO);
        self.sub(quotient, rounded_up)
    }

    fn shift_toward_zero(&mut self, a: Value, divisor: i64) -> Value {
        let negative = self.compare(Condition::Less, a, Value::ZERO);
        let raised = self.plus(a, divisor - 1);
        let biased = self.select(negative, raised, a);
        self.with_constant(IntOp::ShiftRightSigned, biased, divisor.ilog2().into())
    }

    /// For a signed dividend of 32 bits, and a divisor that is no power of two.
    fn multiply_by_reciprocal(&mut self, a: Value, divisor: i64) -> Value {
        // The fewest bits whose rounding error no dividend can raise to a whole.
        let most = 32 + i64::from(divisor.ilog2());
        let suffices = |bits: &i64| divisor - (1 << bits) % divisor <= 1 << (bits - 31);
        let bits = (32..most).find(suffices).unwrap_or(most);
        let product = self.times(a, (1 << bits) / divisor + 1);
        let floor = self.with_constant(IntOp::ShiftRightSigned, product, bits);
        if self.range(a).0 >= 0 {
            return floor;
        }
        let sign = self.with_constant(IntOp::ShiftRightSigned, a, 63);
        self.sub(floor, sign)
    }
}
