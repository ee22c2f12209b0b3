//! The instructions for each kind of value.

use super::Emitter;
use crate::hardware::sim::{Condition, FloatOp, Format, IntOp, Op};
use crate::isa::codegen::code::{Inst, Register, negated};
use crate::isa::codegen::graph::{Node, Value};
use crate::isa::codegen::library::{self, Cost};
use crate::isa::codegen::target::Class;
use std::ops::RangeInclusive;

/// The constants that an arithmetic instruction can hold, as on Alpha.
const LITERALS: RangeInclusive<i64> = 0..=255;

/// Those that an address or an addition can.
pub const DISPLACEMENTS: RangeInclusive<i64> = -0x8000..=0x7fff;

const NONE: Register = Register::ZERO;

impl Emitter<'_> {
    pub(super) fn register(&mut self, value: Value) -> Register {
        if let Some(register) = self.computed(value) {
            return register;
        }
        match self.graph.node(value) {
            Node::Int(0) | Node::Float(0) => return Register::ZERO,
            Node::Given(cell) => self.finish_load(cell, value),
            Node::Counter(..) => self.levels[self.graph.depth(value)].pointers.needs_counter = true,
            node => return self.compute_once(value, node),
        }
        self.home(value)
    }

    fn computed(&self, value: Value) -> Option<Register> {
        self.registers.get(value.index()).copied().flatten()
    }

    fn compute_once(&mut self, value: Value, node: Node) -> Register {
        let depth = self.graph.depth(value);
        let register = self.at_depth(depth, |this| this.node(value, node));
        self.remember(value, register)
    }

    fn remember(&mut self, value: Value, register: Register) -> Register {
        self.registers.resize(self.graph.size(), None);
        self.registers[value.index()] = Some(register);
        let depth = self.graph.depth(value);
        self.levels[depth].computed.push((value, self.clock));
        register
    }

    /// The value as a register and an immediate, of which one is zero.
    pub(super) fn operand(&mut self, value: Value, fits: &RangeInclusive<i64>) -> (Register, i64) {
        match self.graph.constant(value) {
            Some(constant) if fits.contains(&constant) => (Register::ZERO, constant),
            _ => (self.register(value), 0),
        }
    }

    fn node(&mut self, value: Value, node: Node) -> Register {
        let float = self.graph.traits(value).is_float;
        match node {
            Node::Int(constant) => self.compute(Op::ADD, false, [NONE; 2], constant),
            Node::Float(bits) | Node::Input(bits) => {
                self.compute(Op::ADD, float, [NONE; 2], bits as i64)
            }
            Node::Exact(op, wide, a, b) => match self.advancing_pointer(value) {
                Some(register) => register,
                None => self.integer(op, wide, a, b),
            },
            Node::Pure(Op::Int(op), a, b) => self.integer(op, true, a, b),
            Node::Pure(Op::Int32(op), a, b) => self.integer(op, false, a, b),
            Node::Pure(op, a, b) => self.pure(op, float, a, b),
            Node::Select(test, then, otherwise) => self.select(test, float, then, otherwise),
            Node::Extreme(order, a, b) => {
                let test = self.graph.compare(order, a, b);
                self.select(test, false, a, b)
            }
            Node::Unextended(loaded) => self.unextended(loaded),
            Node::Given(_) | Node::Counter(..) => self.home(value),
        }
    }

    /// An address from its subscripts, even though it advances with the loop.
    pub(super) fn afresh(&mut self, address: Value) -> Register {
        match self.graph.node(address) {
            Node::Exact(op, wide, a, b) if self.computed(address).is_none() => {
                let register = self.integer(op, wide, a, b);
                self.remember(address, register)
            }
            _ => self.register(address),
        }
    }

    fn integer(&mut self, op: IntOp, wide: bool, a: Value, b: Value) -> Register {
        use IntOp::*;
        let sized = |op| if wide { Op::Int(op) } else { Op::Int32(op) };
        match (op, self.graph.constant(b)) {
            (Add, Some(amount)) => {
                let a = self.register(a);
                self.add_constant(sized(Add), a, amount)
            }
            (Add | Sub, None) if let Some((scaled, bits)) = self.scaled(a) => {
                let op = if op == Add {
                    ScaledAdd(bits)
                } else {
                    ScaledSub(bits)
                };
                self.binary(sized(op), false, scaled, b)
            }
            (Add, None) if let Some((scaled, bits)) = self.scaled(b) => {
                self.binary(sized(ScaledAdd(bits)), false, scaled, a)
            }
            (Mul, Some(factor)) if let Some(product) = self.multiply(a, factor, wide) => product,
            (Div | DivUnsigned | Rem | RemUnsigned, None) if !self.target.has_divide => {
                self.call(sized(op), false, [a, b], Some(&library::INTEGER_DIVISION))
            }
            (Div | DivUnsigned | Rem | RemUnsigned, Some(_)) => {
                self.divide_by_constant(sized(op), matches!(op, Div | Rem), a, b)
            }
            _ => self.binary(sized(op), false, a, b),
        }
    }

    /// With the cost of a multiplication by the reciprocal and a shift. A sign takes two corrections,
    /// which are zero here since the first instruction has the whole result.
    fn divide_by_constant(&mut self, op: Op, is_signed: bool, a: Value, b: Value) -> Register {
        let sources = [self.register(a), self.register(b)];
        let product = self.compute_as(Class::Multiply, op, sources);
        if !is_signed {
            return self.compute_as(Class::Shift, Op::ADD, [product, NONE]);
        }
        let sign = self.compute(
            Op::Int(IntOp::ShiftRightSigned),
            false,
            [sources[0], NONE],
            63,
        );
        let zero = self.compute(Op::Int(IntOp::And), false, [sign, NONE], 0);
        let corrected = self.compute(Op::Int(IntOp::Sub), false, [product, zero], 0);
        let shifted = self.compute_as(Class::Shift, Op::ADD, [corrected, NONE]);
        self.compute(Op::Int(IntOp::Sub), false, [shifted, zero], 0)
    }

    /// The value as four or eight times another, which an addition can scale for free.
    fn scaled(&self, value: Value) -> Option<(Value, u8)> {
        let Node::Exact(IntOp::Mul, _, scaled, factor) = self.graph.node(value) else {
            return None;
        };
        let factor = self
            .graph
            .constant(factor)
            .filter(|factor| matches!(factor, 4 | 8))?;
        (self.graph.depth(value) == self.depth).then_some((scaled, factor.ilog2() as u8))
    }

    /// The operand for adding a constant. Alpha can also add multiples of 65536.
    pub(super) fn addend(&mut self, amount: i64) -> (Register, i64) {
        if amount.trailing_zeros() >= 16 && DISPLACEMENTS.contains(&(amount >> 16)) {
            return (NONE, amount);
        }
        let amount = self.graph.int(amount);
        self.operand(amount, &DISPLACEMENTS)
    }

    pub(super) fn add_constant(&mut self, op: Op, a: Register, amount: i64) -> Register {
        let (b, immediate) = self.addend(amount);
        self.compute(op, false, [a, b], immediate)
    }

    fn binary(&mut self, op: Op, float: bool, a: Value, b: Value) -> Register {
        // gcc starts a sum with its older operand, and loads an operand only when the other one has been computed.
        let is_sum = matches!(
            op,
            Op::Int(IntOp::Add)
                | Op::Int32(IntOp::Add)
                | Op::Single(FloatOp::Add)
                | Op::Double(FloatOp::Add)
        );
        if (self.waiting(a).is_some() || is_sum && b < a) && self.waiting(b).is_none() {
            self.operand(b, &LITERALS);
        }
        let (a, (b, immediate)) = (self.register(a), self.operand(b, &LITERALS));
        let sources = [a, b].map(|source| self.for_file(float, source));
        self.compute(op, float, sources, immediate)
    }

    /// The result of a floating-point comparison has to change files before an integer instruction can read it.
    fn for_file(&mut self, float: bool, source: Register) -> Register {
        if float || !self.code.is_float[source.index()] {
            return source;
        }
        let bits = self.transfer(source, false);
        self.compute(Op::Compare(Condition::NotEqual), false, [bits, NONE], 0)
    }

    fn compute_as(&mut self, class: Class, op: Op, sources: [Register; 2]) -> Register {
        let dest = self.code.register(false);
        self.push(Inst {
            class,
            ..Inst::new(op, false, dest, sources, 0)
        });
        dest
    }

    fn pure(&mut self, op: Op, float: bool, a: Value, b: Value) -> Register {
        match op {
            Op::Double(kind) | Op::Single(kind) => match kind {
                FloatOp::FromInt | FloatOp::FromUnsigned => {
                    let moved = self.load_as_float(a).unwrap_or_else(|| {
                        let whole = self.register(a);
                        self.transfer(whole, true)
                    });
                    self.compute(op, true, [moved, NONE], 0)
                }
                FloatOp::ToInt => {
                    let whole = self.binary(op, true, a, b);
                    self.transfer(whole, false)
                }
                _ => self.binary(op, true, a, b),
            },
            Op::Narrow(format @ (Format::I8 | Format::I16)) if !self.target.has_bytes => {
                let (value, spare) = (self.register(a), 64 - 8 * format.bytes() as i64);
                let high = self.compute(Op::Int(IntOp::ShiftLeft), false, [value, NONE], spare);
                self.compute(Op::Int(IntOp::ShiftRightSigned), false, [high, NONE], spare)
            }
            Op::Compare(condition) => self.binary(op, condition.is_float(), a, b),
            Op::Apply(function) if function.name == "sqrt" && self.target.has_square_root => {
                self.binary(Op::Double(FloatOp::Sqrt), true, a, b)
            }
            Op::Apply(function) => {
                let cost = library::math(function.name).map(|routine| &routine.cost);
                self.call(op, true, [a, b], cost)
            }
            _ => self.binary(op, float, a, b),
        }
    }

    /// Moves bits to the other register file.
    fn transfer(&mut self, bits: Register, to_float: bool) -> Register {
        if self.target.has_transfers {
            return self.compute(Op::ADD, to_float, [NONE, bits], 0);
        }
        let dest = self.code.register(to_float);
        self.push(Inst::spill(!to_float, bits, 0));
        self.push(Inst::reload(to_float, dest, 0));
        dest
    }

    fn call(
        &mut self,
        op: Op,
        float: bool,
        [a, b]: [Value; 2],
        routine: Option<&'static Cost>,
    ) -> Register {
        let (sources, dest) = (
            [self.register(a), self.register(b)],
            self.code.register(float),
        );
        let class = Class::of(Op::ADD, float);
        self.push(Inst {
            class,
            routine,
            ..Inst::new(op, float, dest, sources, 0)
        });
        dest
    }

    fn select(&mut self, test: Value, float: bool, then: Value, otherwise: Value) -> Register {
        let is_literal = |value| {
            self.graph
                .constant(value)
                .is_some_and(|c| LITERALS.contains(&c))
        };
        let (holds, moved, unmoved) = match is_literal(otherwise) {
            true => (false, otherwise, then),
            false => (true, then, otherwise),
        };
        let (condition, tested) = self.test(test, holds);
        let tested = self.for_file(float, tested);
        let ((moved, immediate), unmoved) =
            (self.operand(moved, &LITERALS), self.register(unmoved));
        let dest = self.code.register(float);
        let mut inst = Inst::new(
            Op::MoveIf(condition),
            float,
            dest,
            [tested, moved],
            immediate,
        );
        inst.sources[2] = unmoved;
        self.push(inst);
        dest
    }

    /// A register, and the condition that it meets against zero when the value's truth is `holds`.
    pub(super) fn test(&mut self, test: Value, holds: bool) -> (Condition, Register) {
        let (condition, tested) = match self.graph.node(test) {
            Node::Pure(Op::Compare(condition), a, Value::ZERO) if negated(condition).is_some() => {
                (condition, a)
            }
            _ => (Condition::NotEqual, test),
        };
        let opposite = negated(condition).filter(|_| !holds);
        (opposite.unwrap_or(condition), self.register(tested))
    }
}
