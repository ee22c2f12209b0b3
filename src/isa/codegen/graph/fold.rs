//! Makes values, folding constants and working out ranges on the way.

use super::{Graph, Node, Range, Traits, Value};
use crate::hardware::sim::{Condition, FloatOp, Format, IntOp, Op};
use crate::isa::codegen::alias::Object;

impl Graph {
    /// The sum of two addresses or offsets.
    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.exact(IntOp::Add, true, a, b)
    }

    pub fn plus(&mut self, a: Value, amount: i64) -> Value {
        let amount = self.int(amount);
        self.add(a, amount)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.exact(IntOp::Sub, true, a, b)
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.exact(IntOp::Mul, true, a, b)
    }

    pub fn times(&mut self, a: Value, factor: i64) -> Value {
        let factor = self.int(factor);
        self.mul(a, factor)
    }

    /// A sum, difference or product in 64 bits if `wide`, or else in 32 that it does not overflow.
    pub fn exact(&mut self, op: IntOp, wide: bool, a: Value, b: Value) -> Value {
        use IntOp::*;
        match (op, self.constant(a), self.constant(b)) {
            (_, Some(a), Some(b)) => {
                let op = if wide { Op::Int(op) } else { Op::Int32(op) };
                self.int(op.compute(a as u64, b as u64, 0) as i64)
            }
            (Add | Mul, Some(_), None) => self.exact(op, wide, b, a),
            (Add | Sub, _, Some(0)) | (Mul, _, Some(1)) => a,
            (Mul, _, Some(0)) => Value::ZERO,
            (Sub, ..) if a == b => Value::ZERO,
            (Sub, _, Some(amount)) => {
                let negated = self.int(amount.wrapping_neg());
                self.exact(Add, wide, a, negated)
            }
            (_, _, Some(_))
                if let Node::Exact(inner, inner_wide, rest, constant) = self.node(a)
                    && inner == op
                    && self.constant(constant).is_some() =>
            {
                let both = self.exact(op, true, constant, b);
                self.exact(op, wide || inner_wide, rest, both)
            }
            _ => self.intern(Node::Exact(op, wide, a, b), &[a, b], |graph| {
                graph.exact_traits(op, wide, a, b)
            }),
        }
    }

    fn exact_traits(&self, op: IntOp, wide: bool, a: Value, b: Value) -> Traits {
        let mut range = self.range_of(op, a, b);
        if !wide {
            let clamp = |end: i64| end.clamp(Range::INT.0, Range::INT.1);
            range = Range(clamp(range.0), clamp(range.1));
        }
        let object = match (op, self.traits(a).object, self.traits(b).object) {
            (IntOp::Add, sealed @ Some(Object::Sealed(_)), _)
            | (IntOp::Add, _, sealed @ Some(Object::Sealed(_))) => sealed,
            (IntOp::Add, Some(_), Some(_)) => Some(Object::Anything),
            (IntOp::Add | IntOp::Sub, object, None) | (IntOp::Add, None, object) => object,
            _ => None,
        };
        Traits {
            object,
            ..Traits::int(range)
        }
    }

    /// The range of `a op b`, had it as many bits as it needs.
    fn range_of(&self, op: IntOp, a: Value, b: Value) -> Range {
        let ends = |range: Range| (i128::from(range.0), i128::from(range.1));
        let ((a0, a1), (b0, b1)) = (ends(self.range(a)), ends(self.range(b)));
        let shift = (b0 == b1 && (0..64).contains(&b0)).then_some(b0);
        match (op, shift) {
            (IntOp::Add, _) => Range::between(a0 + b0, a1 + b1),
            (IntOp::Sub, _) => Range::between(a0 - b1, a1 - b0),
            (IntOp::Mul, _) => {
                Range::between(a0 * b0, a1 * b1).hull(Range::between(a0 * b1, a1 * b0))
            }
            (IntOp::And, _) if b0 >= 0 => Range::between(0, b1),
            (IntOp::And, _) if a0 >= 0 => Range::between(0, a1),
            (IntOp::Or | IntOp::Xor, _) if a0.min(b0) >= 0 && a1.max(b1) <= 1 => Range::TRUTH,
            (IntOp::ShiftRightSigned, Some(bits)) => Range::between(a0 >> bits, a1 >> bits),
            (IntOp::ShiftRight, Some(bits)) if a0 >= 0 => Range::between(a0 >> bits, a1 >> bits),
            _ => Range::ANY,
        }
    }

    /// An operation that wraps, in 64 bits if `wide` and otherwise in 32.
    pub fn wrapping(&mut self, op: IntOp, wide: bool, a: Value, b: Value) -> Value {
        use IntOp::*;
        match (op, self.constant(a), self.constant(b)) {
            (Add | Sub | Mul, ..) if wide || self.range_of(op, a, b).within(Range::INT) => {
                self.exact(op, wide, a, b)
            }
            (Add | Mul | And | Or | Xor, Some(_), None) => self.wrapping(op, wide, b, a),
            (Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, _, Some(0)) => a,
            // Alpha shifts whole registers, so the upper half is cleared first.
            (ShiftRight, None, Some(1..32)) if !wide => {
                let low = self.narrow(Format::U32, a);
                self.pure(Op::Int(op), low, b)
            }
            // What a mask clears need not be extended.
            (And, None, Some(mask))
                if let Some(format) = self.short_format(a)
                    && (0..1 << (8 * format.bytes())).contains(&mask) =>
            {
                let bits = self.low_bits(format, a, 1);
                self.pure(Op::Int32(op), bits, b)
            }
            // Logic on two short numbers is done first, and its result extended.
            (And | Or | Xor, None, None)
                if let Some(format) = self.short_format(a)
                    && self.short_format(b) == Some(format) =>
            {
                let [a, b] = [a, b].map(|operand| self.low_bits(format, operand, 1));
                let bits = self.pure(Op::Int32(op), a, b);
                self.pure(Op::Narrow(format), bits, Value::ZERO)
            }
            _ => self.pure(if wide { Op::Int(op) } else { Op::Int32(op) }, a, b),
        }
    }

    /// The same `int`, but no longer as a sum or a product that addresses are taken apart by.
    pub fn veiled(&mut self, value: Value) -> Value {
        match self.node(value) {
            Node::Exact(op, false, a, b) => self.pure(Op::Int32(op), a, b),
            _ => value,
        }
    }

    /// Of a signed value that was loaded in 8 or 16 bits.
    fn short_format(&self, value: Value) -> Option<Format> {
        let is_loaded = matches!(self.node(value), Node::Given(_));
        let fits = |&format: &Format| is_loaded && self.range(value) == range_of_format(format);
        [Format::I8, Format::I16].into_iter().find(fits)
    }

    /// `op` with a constant second operand, in 64 bits.
    pub fn with_constant(&mut self, op: IntOp, a: Value, constant: i64) -> Value {
        let constant = self.int(constant);
        self.wrapping(op, true, a, constant)
    }

    /// Any operation of the simulator.
    pub fn pure(&mut self, op: Op, a: Value, b: Value) -> Value {
        let bits = |value| match self.node(value) {
            Node::Int(constant) => Some(constant as u64),
            Node::Float(bits) => Some(bits),
            _ => None,
        };
        match (bits(a), bits(b)) {
            (Some(a), Some(b)) if yields_float(op) => self.float(op.compute(a, b, 0)),
            (Some(a), Some(b)) => self.int(op.compute(a, b, 0) as i64),
            _ => self.intern(Node::Pure(op, a, b), &[a, b], |graph| match op {
                _ if yields_float(op) => Traits::FLOAT,
                Op::Int(op) => Traits::int(graph.range_of(op, a, b)),
                Op::Int32(op) => {
                    let range = Some(graph.range_of(op, a, b));
                    let fits = range.filter(|range| range.within(Range::INT));
                    Traits::int(fits.unwrap_or(Range::INT))
                }
                Op::Narrow(format) => Traits::int(range_of_format(format)),
                Op::Compare(_) => Traits::int(Range::TRUTH),
                _ => Traits::int(Range::ANY),
            }),
        }
    }

    /// Floating-point arithmetic, with the rewrites that change no result.
    pub fn float_op(&mut self, op: FloatOp, single: bool, a: Value, b: Value) -> Value {
        let number = |value| match self.node(value) {
            Node::Float(bits) => Some(f64::from_bits(bits)),
            _ => None,
        };
        let is_power_of_two = |x: f64| x.to_bits() << 12 == 0 && (1e-30..1e30).contains(&x.abs());
        match (op, number(a), number(b)) {
            (FloatOp::Mul, Some(_), None) => self.float_op(op, single, b, a),
            (FloatOp::Mul, None, Some(1.0)) => a,
            (FloatOp::Mul, None, Some(2.0)) => self.float_op(FloatOp::Add, single, a, a),
            (FloatOp::Div, None, Some(divisor)) if is_power_of_two(divisor) => {
                let reciprocal = self.float(divisor.recip().to_bits());
                self.float_op(FloatOp::Mul, single, a, reciprocal)
            }
            _ if single => self.pure(Op::Single(op), a, b),
            _ => self.pure(Op::Double(op), a, b),
        }
    }

    /// The integer as it would be after a store and a load in `format`.
    pub fn narrow(&mut self, format: Format, value: Value) -> Value {
        if self.range(value).within(range_of_format(format)) {
            return value;
        }
        if let (Format::I32, Node::Exact(op, true, a, b)) = (format, self.node(value)) {
            return self.pure(Op::Int32(op), a, b);
        }
        let low = self.low_bits(format, value, if format.bytes() < 4 { 6 } else { 0 });
        if format == Format::U32 && self.range(low).within(range_of_format(format)) {
            return low;
        }
        self.pure(Op::Narrow(format), low, Value::ZERO)
    }

    /// A value with the same bits as far as `format` goes, which may be cheaper: what was loaded
    /// need not be extended. It looks through `levels` operations.
    pub fn low_bits(&mut self, format: Format, value: Value, levels: u32) -> Value {
        use IntOp::*;
        match self.node(value) {
            Node::Pure(Op::Narrow(wider), inner, _) if wider.bytes() >= format.bytes() => inner,
            _ if levels == 0 => value,
            Node::Given(_) if self.range(value) == range_of_format(signed(format)) => {
                self.intern(Node::Unextended(value), &[value], |_| {
                    Traits::int(Range::INT)
                })
            }
            Node::Exact(op, _, a, b)
            | Node::Pure(Op::Int32(op @ (Add | Sub | Mul | And | Or | Xor)), a, b) => {
                let [a, b] = [a, b].map(|operand| self.low_bits(format, operand, levels - 1));
                self.pure(Op::Int32(op), a, b)
            }
            _ => value,
        }
    }

    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        use Condition::*;
        let (x, y) = (self.range(a), self.range(b));
        let settled = match condition {
            LessUnsigned if x.0.min(y.0) >= 0 => return self.compare(Less, a, b),
            LessOrEqualUnsigned if x.0.min(y.0) >= 0 => return self.compare(LessOrEqual, a, b),
            NotEqual if b == Value::ZERO && x.within(Range::TRUTH) => return a,
            _ if self.constant(a).is_some()
                && self.constant(b).is_none()
                && let Some(mirrored) = mirrored(condition) =>
            {
                return self.compare(mirrored, b, a);
            }
            Less | GreaterOrEqual if x.1 < y.0 || x.0 >= y.1 => (x.1 < y.0) == (condition == Less),
            Greater | LessOrEqual if x.0 > y.1 || x.1 <= y.0 => {
                (x.0 > y.1) == (condition == Greater)
            }
            Equal | NotEqual if x.1 < y.0 || x.0 > y.1 => condition == NotEqual,
            _ => return self.pure(Op::Compare(condition), a, b),
        };
        self.int(settled.into())
    }

    pub fn select(&mut self, test: Value, then: Value, otherwise: Value) -> Value {
        use Condition::*;
        let is_truth = |value| self.range(value).within(Range::TRUTH);
        match self.node(test) {
            Node::Int(0) => otherwise,
            Node::Int(_) => then,
            _ if then == otherwise => then,
            Node::Pure(
                Op::Compare(order @ (Less | LessOrEqual | Greater | GreaterOrEqual)),
                a,
                b,
            ) if [(a, b), (b, a)].contains(&(then, otherwise)) => {
                let is_least = matches!(order, Less | LessOrEqual) == (then == a);
                self.extreme(if is_least { Less } else { Greater }, a, b)
            }
            _ if otherwise == Value::ZERO && self.constant(then) == Some(1) && is_truth(test) => {
                test
            }
            _ if otherwise == Value::ZERO && is_truth(then) => {
                self.wrapping(IntOp::And, true, test, then)
            }
            _ if self.constant(then) == Some(1) && is_truth(otherwise) => {
                self.wrapping(IntOp::Or, true, test, otherwise)
            }
            _ => {
                let node = Node::Select(test, then, otherwise);
                self.intern(node, &[test, then, otherwise], |graph| {
                    graph.traits(then).either(graph.traits(otherwise))
                })
            }
        }
    }

    /// The lesser of two signed integers for `Less`, and the greater for `Greater`.
    pub fn extreme(&mut self, order: Condition, a: Value, b: Value) -> Value {
        let (x, y) = (self.range(a), self.range(b));
        let is_least = order == Condition::Less;
        if x.1 <= y.0 || y.1 <= x.0 {
            return if (x.1 <= y.0) == is_least { a } else { b };
        }
        let pick = if is_least { i64::min } else { i64::max };
        self.intern(Node::Extreme(order, a, b), &[a, b], |graph| Traits {
            range: Range(pick(x.0, y.0), pick(x.1, y.1)),
            ..graph.traits(a).either(graph.traits(b))
        })
    }
}

impl Traits {
    /// Of an integer that was loaded in `format`.
    pub fn loaded(format: Format) -> Self {
        Self::int(range_of_format(format))
    }
}

fn yields_float(op: Op) -> bool {
    match op {
        Op::Double(op) | Op::Single(op) => op != FloatOp::ToInt,
        Op::Narrow(format) => format == Format::F32,
        _ => matches!(op, Op::Apply(_)),
    }
}

fn range_of_format(format: Format) -> Range {
    match format {
        Format::I8 => Range(i8::MIN.into(), i8::MAX.into()),
        Format::U8 => Range(0, u8::MAX.into()),
        Format::I16 => Range(i16::MIN.into(), i16::MAX.into()),
        Format::U16 => Range(0, u16::MAX.into()),
        Format::I32 => Range::INT,
        Format::U32 => Range(0, u32::MAX.into()),
        _ => Range::ANY,
    }
}

fn signed(format: Format) -> Format {
    match format {
        Format::U8 => Format::I8,
        Format::U16 => Format::I16,
        other => other,
    }
}

/// The condition on signed integers that gives the same with its operands exchanged.
fn mirrored(condition: Condition) -> Option<Condition> {
    use Condition::*;
    Some(match condition {
        Less => Greater,
        LessOrEqual => GreaterOrEqual,
        Greater => Less,
        GreaterOrEqual => LessOrEqual,
        Equal | NotEqual => condition,
        _ => return None,
    })
}
