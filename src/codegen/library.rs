//! Library routines: each is one instruction that gives the value, and others that take its time.

use crate::ir::MathFn;
use crate::sim::{Function, Unit};
use std::sync::LazyLock;

/// The instructions on the usual path through a routine, with those of the call.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub integer: u8,
    pub loads: u8,
    pub stores: u8,
    /// The floating-point instructions that wait for each other.
    pub adds: u8,
    pub multiplies: u8,
    pub divides: u8,
}

impl Cost {
    const fn new([integer, loads, stores, adds, multiplies, divides]: [u8; 6]) -> Self {
        Self {
            integer,
            loads,
            stores,
            adds,
            multiplies,
            divides,
        }
    }
}

/// Alpha has no integer division: the C library converts both operands and divides in floating
/// point. Counted in the disassembly of `__divl`.
pub const INTEGER_DIVISION: Cost = Cost::new([12, 7, 6, 5, 0, 1]);

const ROUNDING: Cost = Cost::new([6, 1, 0, 3, 0, 0]);
const ROOT: Cost = Cost::new([20, 8, 4, 10, 12, 0]);
const POLYNOMIAL: Cost = Cost::new([25, 14, 4, 10, 9, 0]);
const TWO_POLYNOMIALS: Cost = Cost::new([50, 28, 8, 25, 20, 0]);
const RATIONAL: Cost = Cost::new([40, 22, 6, 20, 14, 1]);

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
                    static KNOWN: LazyLock<Option<fn(&[f64]) -> f64>> =
                        LazyLock::new(|| MathFn::named($name).map(|function| function.formula()));
                    KNOWN.map_or(0, |formula| formula(&[a, b].map(f64::from_bits)).to_bits())
                },
            },
            cost: $cost,
        },)+)+]
    };
}

static MATH: &[Routine] = &routines! {
    ROUNDING: "floor" "ceil" "trunc" "round" "rint" "nearbyint" "lround" "lrint" "fdim" "copysign";
    ROOT: "sqrt";
    POLYNOMIAL: "exp" "exp2" "log" "log2";
    TWO_POLYNOMIALS: "pow" "sin" "cos" "log10" "fmod";
    RATIONAL: "cbrt" "expm1" "log1p" "tan" "asin" "acos" "atan" "atan2" "sinh" "cosh" "tanh"
        "asinh" "acosh" "atanh" "erf" "erfc" "tgamma" "hypot";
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
