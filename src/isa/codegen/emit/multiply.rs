//! Multiplication by a constant as shifts and additions, where that beats the multiplier.

use super::Emitter;
use crate::hardware::sim::{IntOp, Op};
use crate::isa::codegen::code::Register;
use crate::isa::codegen::graph::Value;
use crate::isa::codegen::target::Class;
use rustc_hash::FxHashMap;

/// What an instruction takes as its second operand, after the product so far.
#[derive(Clone, Copy)]
pub enum Second {
    Product,
    Multiplicand,
    /// The product before the last instruction.
    Earlier,
    Bits(u32),
}

/// The last instruction of a recipe for `factor`, and the factor that it starts from.
fn last_step(factor: u64) -> (u64, IntOp, Second) {
    use IntOp::*;
    let forms = [
        (9, ScaledAdd(3)),
        (7, ScaledSub(3)),
        (5, ScaledAdd(2)),
        (3, ScaledSub(2)),
    ];
    let zeros = factor.trailing_zeros();
    if factor == 3 {
        return (2, Add, Second::Multiplicand);
    }
    if zeros == 1 {
        return (factor / 2, Add, Second::Product);
    }
    if zeros > 0 {
        return (factor >> zeros, ShiftLeft, Second::Bits(zeros));
    }
    let (even, plain, scaled): (_, _, fn(u8) -> IntOp) = match factor & 3 {
        1 => (factor - 1, Add, ScaledAdd),
        _ => (factor + 1, Sub, ScaledSub),
    };
    match forms.into_iter().find(|form| factor.is_multiple_of(form.0)) {
        Some((multiple, op)) if even.count_ones() > 1 => (factor / multiple, op, Second::Product),
        _ if even.trailing_zeros() > 3 => (even, plain, Second::Multiplicand),
        _ => {
            let bits = even.trailing_zeros();
            (even >> bits, scaled(bits as u8), Second::Multiplicand)
        }
    }
}

/// The instructions, from the last to the first.
pub type Recipe = Vec<(IntOp, Second)>;

/// Factors from here on are mostly reciprocals, whose digits repeat.
const LONG_FACTOR: u64 = 1 << 16;

/// It takes a shift and an addition to repeat a pattern of bits, so long factors look for such patterns.
fn recipe(factor: u64, known: &mut FxHashMap<u64, Recipe>) -> Recipe {
    if factor <= 1 {
        return Vec::new();
    }
    if let Some(found) = known.get(&factor) {
        return found.clone();
    }
    let (earlier, op, second) = last_step(factor);
    let mut ways = vec![(earlier, vec![(op, second)])];
    if (LONG_FACTOR..1 << 33).contains(&factor) && factor % 2 == 1 {
        ways.push((factor - 1, vec![(IntOp::Add, Second::Multiplicand)]));
        for bits in (4..=factor.ilog2()).filter(|bits| factor.is_multiple_of((1 << bits) + 1)) {
            let steps = vec![
                (IntOp::Add, Second::Earlier),
                (IntOp::ShiftLeft, Second::Bits(bits)),
            ];
            ways.push((factor / ((1 << bits) + 1), steps));
        }
    }
    let whole = |(earlier, steps): (u64, Recipe)| [steps, recipe(earlier, known)].concat();
    let best = ways
        .into_iter()
        .map(whole)
        .min_by_key(Vec::len)
        .unwrap_or_default();
    known.insert(factor, best.clone());
    best
}

impl Emitter<'_> {
    pub(super) fn multiply(&mut self, value: Value, factor: i64, wide: bool) -> Option<Register> {
        let recipe = recipe(factor.unsigned_abs(), &mut self.recipes);
        let slow = self.target.latency(Class::Multiply, Class::Add) as usize;
        if factor == 0 || recipe.len() > 1 && recipe.len() + usize::from(factor < 0) >= slow {
            return None;
        }
        let sized = |op| if wide { Op::Int(op) } else { Op::Int32(op) };
        let multiplicand = self.register(value);
        let (mut earlier, mut product) = (multiplicand, multiplicand);
        for (op, second) in recipe.into_iter().rev() {
            let (b, immediate) = match second {
                Second::Product => (product, 0),
                Second::Multiplicand => (multiplicand, 0),
                Second::Earlier => (earlier, 0),
                Second::Bits(bits) => (Register::ZERO, bits.into()),
            };
            earlier = product;
            product = self.compute(sized(op), false, [product, b], immediate);
        }
        Some(match factor < 0 {
            true => self.compute(sized(IntOp::Sub), false, [Register::ZERO, product], 0),
            false => product,
        })
    }
}
