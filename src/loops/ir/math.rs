//! The pure functions of the C library.

use super::{DataModel, FloatType, Name, Type};

/// A function of `<math.h>`, or `abs`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MathFn {
    /// As called: `sqrtf`.
    pub name: Name,
    /// Without its prefix and the suffix of its precision: `sqrt`. `labs` and `llabs` are `abs`.
    pub family: &'static str,
    /// The number of arguments.
    pub arity: usize,
    /// The type of every argument.
    pub operand: Type,
    pub result: Type,
}

type Formula = fn(&[f64]) -> f64;

const FAMILIES: &[(&str, usize, Formula)] = &[
    ("sqrt", 1, |x| x[0].sqrt()),
    ("cbrt", 1, |x| x[0].cbrt()),
    ("fabs", 1, |x| x[0].abs()),
    ("exp", 1, |x| x[0].exp()),
    ("exp2", 1, |x| x[0].exp2()),
    ("expm1", 1, |x| x[0].exp_m1()),
    ("log", 1, |x| x[0].ln()),
    ("log2", 1, |x| x[0].log2()),
    ("log10", 1, |x| x[0].log10()),
    ("log1p", 1, |x| x[0].ln_1p()),
    ("sin", 1, |x| x[0].sin()),
    ("cos", 1, |x| x[0].cos()),
    ("tan", 1, |x| x[0].tan()),
    ("asin", 1, |x| x[0].asin()),
    ("acos", 1, |x| x[0].acos()),
    ("atan", 1, |x| x[0].atan()),
    ("sinh", 1, |x| x[0].sinh()),
    ("cosh", 1, |x| x[0].cosh()),
    ("tanh", 1, |x| x[0].tanh()),
    ("asinh", 1, |x| x[0].asinh()),
    ("acosh", 1, |x| x[0].acosh()),
    ("atanh", 1, |x| x[0].atanh()),
    ("erf", 1, |x| erf(x[0])),
    ("erfc", 1, |x| erfc(x[0])),
    ("tgamma", 1, |x| tgamma(x[0])),
    ("j0", 1, |x| jn(0, x[0])),
    ("j1", 1, |x| jn(1, x[0])),
    ("y0", 1, |x| yn(0, x[0])),
    ("y1", 1, |x| yn(1, x[0])),
    // The real `jn` and `yn` take an `int` first. Their stand-ins call these.
    ("__jn", 2, |x| jn(x[0] as i32, x[1])),
    ("__yn", 2, |x| yn(x[0] as i32, x[1])),
    ("floor", 1, |x| x[0].floor()),
    ("ceil", 1, |x| x[0].ceil()),
    ("trunc", 1, |x| x[0].trunc()),
    ("round", 1, |x| x[0].round()),
    ("rint", 1, |x| x[0].round_ties_even()),
    ("nearbyint", 1, |x| x[0].round_ties_even()),
    ("lround", 1, |x| x[0].round()),
    ("lrint", 1, |x| x[0].round_ties_even()),
    ("pow", 2, |x| x[0].powf(x[1])),
    ("atan2", 2, |x| x[0].atan2(x[1])),
    ("hypot", 2, |x| x[0].hypot(x[1])),
    ("fmod", 2, |x| x[0] % x[1]),
    ("fmin", 2, |x| x[0].min(x[1])),
    ("fmax", 2, |x| x[0].max(x[1])),
    ("fdim", 2, |x| (x[0] - x[1]).max(0.0)),
    ("copysign", 2, |x| x[0].copysign(x[1])),
    ("fma", 3, |x| x[0].mul_add(x[1], x[2])),
];

/// What the macros that test numbers expand to. They take any floating type, and give an `int`.
const TESTS: &[(&str, usize, Formula)] = &[
    ("isfinite", 1, |x| x[0].is_finite().into()),
    ("isinf_sign", 1, |x| {
        if x[0].is_infinite() {
            x[0].signum()
        } else {
            0.0
        }
    }),
    ("isnormal", 1, |x| x[0].is_normal().into()),
    ("signbit", 1, |x| x[0].is_sign_negative().into()),
    ("isgreater", 2, |x| (x[0] > x[1]).into()),
    ("isgreaterequal", 2, |x| (x[0] >= x[1]).into()),
    ("isless", 2, |x| (x[0] < x[1]).into()),
    ("islessequal", 2, |x| (x[0] <= x[1]).into()),
    ("isunordered", 2, |x| {
        (x[0].is_nan() || x[1].is_nan()).into()
    }),
];

// The standard library links the C library's mathematics, but does not offer these.
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn jn(order: i32, x: f64) -> f64;
    safe fn yn(order: i32, x: f64) -> f64;
}

impl MathFn {
    /// The function of that name, if it is one of these.
    pub fn named(name: &str, model: &DataModel) -> Option<Self> {
        let bare = name.strip_prefix("__builtin_").unwrap_or(name);
        let made = |family, arity, operand, result| Self {
            name: name.into(),
            family,
            arity,
            operand,
            result,
        };
        let mut integers = ["abs", "labs", "llabs"].into_iter().zip(model.ranks());
        if let Some((_, ty)) = integers.find(|(known, _)| *known == bare) {
            return Some(made("abs", 1, Type::Int(ty), Type::Int(ty)));
        }
        FAMILIES.iter().find_map(|&(family, arity, _)| {
            let operand = Type::Float(match bare.strip_prefix(family)? {
                "" => FloatType::Double,
                "f" => FloatType::Float,
                "l" => model.long_double,
                _ => return None,
            });
            let result = if matches!(family, "lround" | "lrint") {
                Type::Int(model.long)
            } else {
                operand.clone()
            };
            Some(made(family, arity, operand, result))
        })
    }

    /// The built-in test of that name, such as `__builtin_isfinite`, for operands of this type.
    pub fn test(name: &str, operand: &Type) -> Option<Self> {
        let bare = name.strip_prefix("__builtin_")?;
        let &(family, arity, _) = TESTS.iter().find(|(family, ..)| *family == bare)?;
        operand.is_float().then(|| Self {
            name: name.into(),
            family,
            arity,
            operand: operand.clone(),
            result: Type::INT,
        })
    }

    /// Whether every implementation gives the same bits, as IEEE 754 defines the result.
    pub fn is_exact(&self) -> bool {
        let rounded_once = ["sqrt", "fmod", "fdim", "fma", "lround", "lrint"];
        !self.may_set_errno() || rounded_once.contains(&self.family)
    }

    /// Whether some arguments are an error to it.
    pub fn may_set_errno(&self) -> bool {
        let total = [
            "abs",
            "fabs",
            "floor",
            "ceil",
            "trunc",
            "round",
            "rint",
            "nearbyint",
            "fmin",
            "fmax",
            "copysign",
        ];
        !total.contains(&self.family) && TESTS.iter().all(|(test, ..)| *test != self.family)
    }

    /// A family's function in double precision, on `arity` arguments. The caller converts to `result`.
    pub fn formula(family: &str) -> fn(&[f64]) -> f64 {
        let known = FAMILIES
            .iter()
            .chain(TESTS)
            .find(|(own, ..)| *own == family);
        known.map_or(|x| x[0].abs(), |&(.., formula)| formula)
    }
}
