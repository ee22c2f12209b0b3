//! What must stay true for a pass of a loop to remain an affine function of the state before it.
//!
//! Every operation is affine on pieces of its domain: a comparison is constant while its difference
//! keeps its sign, a 32-bit sum is linear until it wraps, and anything is constant while its operands
//! are. Two passes in the same pieces give each guard's slope, and so the pass in which it fails.

use crate::hardware::sim::program::{Condition, Format, IntOp, Op};

/// Values that are compared stay below this, so that their differences cannot wrap.
const LARGE: i64 = 1 << 61;

#[derive(Clone, Copy)]
enum Guard {
    Within {
        value: i64,
        low: i64,
        high: i64,
    },
    /// Only one of the two factors may vary.
    Product(u64, u64),
}

/// A hash of a sequence of words.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Digest(pub u64);

impl Digest {
    #[inline]
    pub fn add(&mut self, word: u64) {
        // Both halves of a wide product, so that every bit of the word reaches every bit of the hash.
        let product = u128::from(self.0 ^ word ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    pub fn and(mut self, word: u64) -> Self {
        self.add(word);
        self
    }
}

#[derive(Default)]
pub struct Guards {
    list: Vec<Guard>,
    /// Which pieces the current pass has been in, and the values that must not change at all.
    pub pieces: Digest,
}

impl Guards {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn clear(&mut self) {
        self.list.clear();
    }

    /// Given the guards of two passes, from `first` and from `second` to the end: how many passes
    /// keep to them, at most `limit`. The second's guards become those of the last such pass, since
    /// whatever holds for the first and the last holds between them.
    pub fn extrapolate(&mut self, first: usize, second: usize, limit: u64) -> Option<u64> {
        let (first, second) = self.list[first..].split_at_mut(second - first);
        let mut steps = limit - 1;
        for pair in first.iter().zip(second.iter()) {
            match pair {
                (&Guard::Within { value, low, high }, &Guard::Within { value: next, .. })
                    if next != value =>
                {
                    let room = value.abs_diff(if next > value { high } else { low });
                    if room < next.abs_diff(value).saturating_mul(steps) {
                        steps = room / next.abs_diff(value);
                    }
                }
                (Guard::Product(a, b), Guard::Product(next_a, next_b))
                    if a != next_a && b != next_b =>
                {
                    return None;
                }
                _ => {}
            }
        }
        let last =
            |from: u64, next: u64| from.wrapping_add(next.wrapping_sub(from).wrapping_mul(steps));
        for (from, guard) in first.iter().zip(second) {
            match (*from, guard) {
                (Guard::Within { value: from, .. }, Guard::Within { value, .. }) => {
                    *value = last(from as u64, *value as u64) as i64
                }
                (Guard::Product(from_a, from_b), Guard::Product(a, b)) => {
                    (*a, *b) = (last(from_a, *a), last(from_b, *b))
                }
                _ => return None,
            }
        }
        Some(steps + 1)
    }

    /// Guards a computation.
    pub fn computed(&mut self, op: Op, a: u64, b: u64, result: u64) {
        match op {
            Op::Int(op) => self.integer(op, a, b),
            Op::Int32(op) => {
                let ignores_upper_bits = matches!(
                    op,
                    IntOp::Add
                        | IntOp::Sub
                        | IntOp::ScaledAdd(_)
                        | IntOp::ScaledSub(_)
                        | IntOp::Mul
                        | IntOp::ShiftLeft
                );
                if !ignores_upper_bits {
                    [a, b]
                        .into_iter()
                        .for_each(|operand| self.within(operand, 0, i32::MAX.into()));
                }
                if matches!(op, IntOp::ShiftRight | IntOp::ShiftRightSigned) {
                    self.within(b, 0, 31);
                }
                self.integer(op, a, b);
                self.narrowed(Format::I32, result);
            }
            Op::Narrow(Format::F32) => self.constant(a),
            Op::Narrow(format) => self.narrowed(format, result),
            Op::Compare(condition) => self.compared(condition, a, b),
            Op::MoveIf(condition) => self.compared(condition, a, 0),
            _ => self.constants(a, b),
        }
    }

    fn integer(&mut self, op: IntOp, a: u64, b: u64) {
        let is_low_mask = |mask: u64| mask.wrapping_add(1).is_power_of_two();
        match op {
            IntOp::Add | IntOp::Sub | IntOp::ScaledAdd(_) | IntOp::ScaledSub(_) => return,
            IntOp::Mul => return self.list.push(Guard::Product(a, b)),
            IntOp::ShiftLeft => {}
            IntOp::ShiftRight | IntOp::ShiftRightSigned => {
                self.divided(a, a & !u64::MAX.wrapping_shl(b as u32))
            }
            IntOp::Div | IntOp::Rem if b != 0 => {
                self.divided(a, (a as i64).wrapping_rem(b as i64) as u64)
            }
            IntOp::DivUnsigned | IntOp::RemUnsigned if b != 0 => self.divided(a, a % b),
            IntOp::And | IntOp::AndNot if is_low_mask(b) => self.within(a & b, 0, b as i64),
            IntOp::And if is_low_mask(!b) => self.within(a & !b, 0, !b as i64),
            IntOp::Or | IntOp::Xor if b == 0 => {}
            _ => self.constant(a),
        }
        self.constant(b);
    }

    /// A quotient is linear while the dividend keeps its sign and its remainder.
    fn divided(&mut self, dividend: u64, remainder: u64) {
        self.keeps_sign(dividend);
        self.constant(remainder);
    }

    /// Guards a value that has been cut down to a format.
    pub fn narrowed(&mut self, format: Format, value: u64) {
        let bits = 8 * format.bytes() as u32;
        match format {
            Format::Bits64 | Format::Aligned64 => {}
            Format::F32 => self.constant(value),
            Format::U8 | Format::U16 | Format::U32 => self.within(value, 0, (1 << bits) - 1),
            Format::I8 | Format::I16 | Format::I32 => {
                self.within(value, -1 << (bits - 1), (1 << (bits - 1)) - 1)
            }
        }
    }

    pub fn compared(&mut self, condition: Condition, a: u64, b: u64) {
        use Condition::*;
        match condition {
            SameParity | OtherParity => return self.constant((a ^ b) & 1),
            _ if condition.is_float() => return self.constants(a, b),
            LessUnsigned | LessOrEqualUnsigned => [a, b]
                .into_iter()
                .for_each(|operand| self.keeps_sign(operand)),
            _ => self.within(b, -LARGE, LARGE),
        }
        let difference = a.wrapping_sub(b);
        // The lowest difference of the upper piece, and the highest of the lower.
        let (above, below) = match condition {
            Equal | NotEqual => (1, -1),
            Less | LessUnsigned | GreaterOrEqual => (0, -1),
            _ => (1, 0),
        };
        if difference as i64 >= above {
            self.within(difference, above, LARGE)
        } else {
            self.within(difference, -LARGE, below)
        }
    }

    fn keeps_sign(&mut self, value: u64) {
        if value as i64 >= 0 {
            self.within(value, 0, LARGE)
        } else {
            self.within(value, -LARGE, -1)
        }
    }

    /// The value must stay in the range; or, if it is outside, as it is.
    fn within(&mut self, value: u64, low: i64, high: i64) {
        if (low..=high).contains(&(value as i64)) {
            self.pieces.add((low ^ high.rotate_left(32)) as u64);
            self.list.push(Guard::Within {
                value: value as i64,
                low,
                high,
            });
        } else {
            self.constants(value, !value);
        }
    }

    pub fn constant(&mut self, value: u64) {
        self.pieces.add(value);
    }

    fn constants(&mut self, a: u64, b: u64) {
        self.constant(a);
        self.constant(b);
    }
}
