//! Functions of the compiler and of the C library that are given a body here.
//!
//! The output calls the real function. The body tells the analyses what a call touches, and lets the
//! model run it.

use super::stand_in::{Recipe, types};
use super::{Lowerer, Symbol};
use crate::loops::ir::{Expr, FloatType, IntType, Qualifiers, Type};
use lang_c::span::Span;

impl Lowerer<'_> {
    /// The call, if `name` is one of these functions.
    pub(super) fn library_call(
        &mut self,
        name: &str,
        arguments: &[Expr],
        span: Span,
    ) -> Option<Expr> {
        let bare = name.strip_prefix("__builtin_");
        let recipe = bare
            .and_then(|bare| self.of_compiler(bare, arguments))
            .or_else(|| self.of_mathematics(bare.unwrap_or(name)))
            .or_else(|| self.of_bytes(name, arguments))?;
        if let Some((Symbol::Function(declared), _)) = self.lookup(name)
            && (declared.returns != recipe.returns
                || declared.params.as_ref() != Some(&recipe.params))
        {
            return None;
        }
        self.call_by_recipe(name, &recipe, arguments, span).ok()
    }

    fn of_compiler(&mut self, name: &str, arguments: &[Expr]) -> Option<Recipe> {
        let test = |body| Some(Recipe::new(&types(arguments), &Type::INT, body));
        match name {
            "prefetch" | "unreachable" | "sat_imm_check" => Some(Recipe::idle(arguments)),
            // Either answer is right, and the code that asks must do the same for both.
            "constant_p" if !arguments.iter().any(Expr::has_side_effects) => test("0"),
            "complex" => self.made_complex(arguments),
            "isnan" => test("$a != $a"),
            "isinf" => test("@fabs($a) == @inf()"),
            "islessgreater" => test("$a < $b || $a > $b"),
            "signbitf" | "signbitl" => test("@signbit($a)"),
            "fpclassify" => {
                test("$f != $f ? $a : !@isfinite($f) ? $b : @isnormal($f) ? $c : $f ? $d : $e")
            }
            "bswap16" => Some(byte_swap(IntType::UShort)),
            "bswap32" => Some(byte_swap(IntType::UInt)),
            "bswap64" if self.file.model.long.bytes() == 8 => Some(byte_swap(IntType::ULong)),
            "bswap64" => Some(byte_swap(IntType::ULongLong)),
            _ if let Some(operation) = name.strip_suffix("_overflow_p") => {
                self.checked_widely(operation, arguments)
            }
            _ => match name.strip_suffix("_overflow") {
                Some(operation) => checked(operation, arguments)
                    .or_else(|| self.checked_widely(operation, arguments)),
                None => (["", "l", "ll"].into_iter().zip(self.file.model.ranks()))
                    .find_map(|(suffix, ty)| bit_count(name.strip_suffix(suffix)?, ty)),
            },
        }
    }

    /// The functions of `<complex.h>`, and those of `<math.h>` that are no [`crate::loops::ir::MathFn`].
    fn of_mathematics(&mut self, name: &str) -> Option<Recipe> {
        ["", "f", "l"].into_iter().find_map(|suffix| {
            let (family, precision) = (name.strip_suffix(suffix)?, self.precision(suffix)?);
            (self.of_family(family, precision))
                .or_else(|| self.of_complex_family(family, precision))
        })
    }

    fn of_family(&self, family: &str, precision: FloatType) -> Option<Recipe> {
        const EXPONENT: &str = "$t = @floor(@log2(@fabs($a))); $t -= @exp2($t) > @fabs($a)";
        const SCALED: &str = "$a * @exp2($b / 2) * @exp2($b - $b / 2)";
        let model = &self.file.model;
        let (real, wide) = (Type::Float(precision), Type::Int(IntType::LongLong));
        let to = |ty: &Type| model.pointer(ty.clone(), Qualifiers::default());
        let made = |others: &[Type], returns: &Type, body: &str| {
            let params = [std::slice::from_ref(&real), others].concat();
            Some(Recipe::new(&params, returns, body).with('t', Type::DOUBLE))
        };
        let digits = match precision {
            FloatType::Float => f32::MANTISSA_DIGITS,
            _ => f64::MANTISSA_DIGITS,
        };
        match family {
            "llround" => made(&[], &wide, "@round($a)"),
            "llrint" => made(&[], &wide, "@rint($a)"),
            "exp10" => made(&[], &real, "@pow(10, $a)"),
            "logb" => made(&[], &real, &format!("{EXPONENT}; $t")),
            "ilogb" => made(
                &[],
                &Type::INT,
                &format!("{EXPONENT}; $a ? $t : -2147483647"),
            ),
            "ldexp" | "scalbn" => made(&[Type::INT], &real, SCALED),
            "scalbln" => made(&[Type::Int(model.long)], &real, SCALED),
            "remainder" => made(
                &[Type::Float(precision)],
                &real,
                "@fma(-@rint($a / $b), $b, $a)",
            ),
            // It also sets `signgam`, which matters only to a file that reads that.
            "lgamma" if !self.mentions.contains_key("signgam") => {
                made(&[], &real, "@log(@fabs(@tgamma($a)))")
            }
            "remquo" => made(
                &[Type::Float(precision), to(&Type::INT)],
                &real,
                "$t = @rint($a / $b); *$c = @fmod($t, 8); @fma(-$t, $b, $a)",
            ),
            "jn" | "yn" => Some(Recipe::new(
                &[Type::INT, real.clone()],
                &real,
                format!("@__{family}($a, $b)"),
            )),
            "nextafter" | "nexttoward" => made(
                &[Type::Float(if family == "nextafter" {
                    precision
                } else {
                    model.long_double
                })],
                &real,
                &format!(
                    "{EXPONENT}; $t -= @exp2($t) == @fabs($a) && ($a < $b) != ($a > 0); \
                     $a == $b ? $b : $a + @copysign(@exp2($t + 1 - {digits}), $b - $a)"
                ),
            ),
            "modf" => made(&[to(&real)], &real, "$t = @trunc($a); *$b = $t; $a - $t"),
            "frexp" => made(
                &[to(&Type::INT)],
                &real,
                &format!("{EXPONENT}; $t = $a ? $t + 1 : 0; *$b = $t; $a * @exp2(-$t)"),
            ),
            "sincos" => made(
                &[to(&real), to(&real)],
                &Type::Void,
                "*$b = @sin($a); *$c = @cos($a)",
            ),
            _ => None,
        }
    }
}

fn byte_swap(ty: IntType) -> Recipe {
    let last = ty.bytes() - 1;
    let moved = |byte| format!("($a >> {} & 255) << {}", 8 * byte, 8 * (last - byte));
    let parts: Vec<_> = (0..=last).map(moved).collect();
    Recipe::new(&[Type::Int(ty)], &Type::Int(ty), parts.join(" | "))
}

/// Each count is that of the ones in a word made from the argument, summed in ever wider fields.
fn bit_count(name: &str, signed: IntType) -> Option<Recipe> {
    let (word, bits) = (signed.unsigned(), 8 * signed.bytes());
    let shifts = (0..bits.ilog2()).map(|power| format!("$t |= $t >> {};", 1 << power));
    let leading_zeros = shifts.collect::<String>() + "$t = ~$t;";
    let (param, prepare, result) = match name {
        "popcount" => (word, String::new(), "$t"),
        "parity" => (word, String::new(), "$t & 1"),
        "clz" => (word, leading_zeros, "$t"),
        "ctz" => (word, "$t = ~$t & ($t - 1);".to_owned(), "$t"),
        "ffs" => (signed, "$t ^= $t - 1;".to_owned(), "$a ? $t : 0"),
        "clrsb" => (
            signed,
            format!("$t = $a < 0 ? ~$t : $t; {leading_zeros}"),
            "$t - 1",
        ),
        _ => return None,
    };
    let [pairs, fours, bytes, ones] = [3, 5, 17, 255].map(|part| format!("{}u", word.max() / part));
    let body = format!(
        "$t = $a; {prepare} $t -= $t >> 1 & {pairs}; $t = ($t & {fours}) + ($t >> 2 & {fours}); \
         $t = ($t + ($t >> 4) & {bytes}) * {ones} >> {}; {result}",
        bits - 8
    );
    Some(Recipe::new(&[Type::Int(param)], &Type::INT, body).with('t', Type::Int(word)))
}

/// `__builtin_add_overflow`, `__builtin_umull_overflow` and their like, if one type holds the
/// operands and the result.
fn checked(operation: &str, arguments: &[Expr]) -> Option<Recipe> {
    use IntType::{Bool, Int, LongLong, UInt, ULongLong};
    let [a, b, pointer] = arguments else {
        return None;
    };
    let result = pointer.ty().element()?.as_int().filter(|ty| *ty != Bool)?;
    let (operation, operands) = match operation {
        "add" | "sub" | "mul" => (operation, [a.clone(), b.clone()]),
        _ => (
            operation.strip_prefix(['s', 'u'])?.trim_end_matches('l'),
            [a, b].map(|own| own.clone().cast(&Type::Int(result))),
        ),
    };
    let holds = |wide: IntType, ty: IntType| wide.holds(ty.min()) && wide.holds(ty.max());
    let fits = |wide: IntType, own: &Expr| match own.const_int() {
        Some(value) => wide.holds(value.into()),
        None => own.ty().as_int().is_some_and(|ty| holds(wide, ty)),
    };
    let wide = [Int, UInt, LongLong, ULongLong]
        .into_iter()
        .find(|&wide| holds(wide, result) && operands.iter().all(|own| fits(wide, own)))?;
    let [x, y] = ["$a", "$b"].map(|name| format!("({}){name}", wide.name()));
    let quotient_differs = format!("{x} && $t / {x} != {y}");
    let (sign, wraps) = match (operation, wide.is_signed()) {
        ("add", true) => ('+', format!("(({x} ^ $t) & ({y} ^ $t)) < 0")),
        ("add", false) => ('+', format!("$t < {x}")),
        ("sub", true) => ('-', format!("(({x} ^ {y}) & ({x} ^ $t)) < 0")),
        ("sub", false) => ('-', format!("{x} < {y}")),
        ("mul" | "mu", true) => (
            '*',
            format!("{x} == -1 ? {y} < -{} : {quotient_differs}", wide.max()),
        ),
        ("mul" | "mu", false) => ('*', quotient_differs),
        _ => return None,
    };
    let (bits, narrow) = (wide.unsigned().name(), result.name());
    let body =
        format!("$t = ({bits})$a {sign} ({bits})$b; *$c = $t; ({wraps}) || ({narrow})$t != $t");
    let params = [types(&operands), vec![pointer.ty().clone()]].concat();
    Some(Recipe::new(&params, &Type::Int(Bool), body).with('t', Type::Int(wide)))
}
