//! Library routines. Each is one instruction that gives the value, followed by others that take its time.

use crate::hardware::sim::{Format, Function, Instruction, Op, Reg, Unit};
use crate::loops::ir::MathFn;
use std::sync::LazyLock;

/// The usual path through a routine, with the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    integer: u16,
    loads: u16,
    stores: u16,
    /// Floating-point additions and multiplications, which wait for each other.
    floats: u16,
    divisions: u16,
    /// Instructions that wait for all before them, with which the library keeps its traps exact.
    barriers: u16,
}

impl Cost {
    const fn new([integer, loads, stores, floats, divisions, barriers]: [u16; 6]) -> Self {
        Self {
            integer,
            loads,
            stores,
            floats,
            divisions,
            barriers,
        }
    }

    /// Instructions that take the routine's time, evenly mixed. They pass `result` on unchanged,
    /// and use the memory below `stack`.
    pub fn instructions(&self, result: Reg, stack: Reg) -> Vec<Instruction> {
        let pass_on = |unit| Instruction::new(Op::ADD, result, Reg::ZERO, result, 0).on(unit);
        let kinds = [
            (self.integer, Instruction::nop(Unit::IntAlu)),
            (
                self.stores,
                Instruction::store(Format::Bits64, Reg::ZERO, stack, -8),
            ),
            (
                self.loads,
                Instruction::load(Format::Bits64, Reg::ZERO, stack, -16),
            ),
            (self.floats / 2, pass_on(Unit::FloatMultiply)),
            (self.floats.div_ceil(2), pass_on(Unit::FloatAdd)),
            (self.divisions, pass_on(Unit::FloatDivide)),
            (
                self.barriers,
                Instruction::new(Op::Barrier, Reg::ZERO, Reg::ZERO, Reg::ZERO, 0),
            ),
        ];
        let mut mixed: Vec<_> = (kinds.into_iter())
            .flat_map(|(count, inst)| {
                (0..count).map(move |nth| ((f32::from(nth) + 0.5) / f32::from(count), inst))
            })
            .collect();
        mixed.sort_by(|a, b| a.0.total_cmp(&b.0));
        mixed.into_iter().map(|(_, inst)| inst).collect()
    }
}

// These describe glibc 2.36 for Alpha, run on arguments near one. The loads, the stores and the sum
// of all are counted; the rest is divided so that a call takes about as long on both Alphas.

/// `__divl`: Alpha has no integer division, so it converts both operands and divides those.
pub static INTEGER_DIVISION: Cost = Cost::new([11, 7, 6, 3, 1, 2]);
/// `floor`
const ROUNDING: Cost = Cost::new([16, 6, 3, 3, 0, 1]);
/// `sqrt`, where the processor has no such instruction.
const ROOT: Cost = Cost::new([134, 62, 25, 54, 0, 18]);
/// The mean of `exp` and `log`.
const EXPONENTIAL: Cost = Cost::new([30, 18, 5, 26, 0, 8]);
/// `pow`
const POWER: Cost = Cost::new([80, 41, 14, 70, 0, 22]);
/// The mean of `sin`, `atan` and `tanh`.
const TRIGONOMETRIC: Cost = Cost::new([106, 44, 16, 58, 1, 18]);

/// An estimate for `isfinite` and its like, which the compiler writes out as a comparison or two.
const TEST: Cost = Cost::new([1, 0, 0, 1, 0, 0]);

pub struct Routine {
    pub function: Function,
    pub cost: Cost,
}

macro_rules! routines {
    ($($cost:ident: $($name:literal)+;)+) => {
        [$($(Routine {
            function: Function {
                name: $name,
                unit: Unit::FloatAdd,
                apply: |a, b| {
                    static FORMULA: LazyLock<fn(&[f64]) -> f64> = LazyLock::new(|| MathFn::formula($name));
                    FORMULA(&[a, b].map(f64::from_bits)).to_bits()
                },
            },
            cost: $cost,
        },)+)+]
    };
}

static MATH: &[Routine] = &routines! {
    ROUNDING: "floor" "ceil" "trunc" "round" "rint" "nearbyint" "lround" "lrint" "fdim" "copysign";
    TEST: "isfinite" "isinf_sign" "isnormal" "signbit" "isgreater" "isgreaterequal" "isless" "islessequal" "isunordered";
    ROOT: "sqrt";
    EXPONENTIAL: "exp" "exp2" "log" "log2" "fmod";
    POWER: "pow" "log10" "cbrt" "hypot" "expm1" "log1p";
    TRIGONOMETRIC: "sin" "cos" "tan" "asin" "acos" "atan" "atan2" "sinh" "cosh" "tanh"
        "asinh" "acosh" "atanh" "erf" "erfc" "tgamma" "j0" "j1" "y0" "y1" "__jn" "__yn";
};

/// The routine of `<math.h>` with that name, in double precision.
pub fn math(name: &str) -> Option<&'static Routine> {
    MATH.iter().find(|routine| routine.function.name == name)
}

/// What rounding takes from a product.
pub static PRODUCT_ERROR: Function = Function {
    name: "error of a product",
    unit: Unit::FloatAdd,
    apply: |a, b| {
        let [a, b] = [a, b].map(f64::from_bits);
        a.mul_add(b, -(a * b)).to_bits()
    },
};

/// What rounding takes from a sum, by Knuth's two-sum.
pub static SUM_ERROR: Function = Function {
    name: "error of a sum",
    unit: Unit::FloatAdd,
    apply: |a, b| {
        let [a, b] = [a, b].map(f64::from_bits);
        let taken = (a + b) - a;
        ((a - ((a + b) - taken)) + (b - taken)).to_bits()
    },
};
