//! Complex numbers: the stand-ins for their operators and for `<complex.h>`.
//!
//! These are the school formulas. The real ones also take care of infinities and of overflow on the
//! way, which usual data do not need.

use super::stand_in::{Recipe, types};
use super::{Lowered, Lowerer};
use crate::loops::ir::{BinOp, Expr, FloatType, Form, Shape, Type, operator};
use lang_c::span::Span;

/// The functions that give a real number.
const REAL: [(&str, &str); 4] = [
    ("creal", "$a.re"),
    ("cimag", "$a.im"),
    ("cabs", "@hypot($a.re, $a.im)"),
    ("carg", "@atan2($a.im, $a.re)"),
];
const COMPLEX: [(&str, &str); 18] = [
    ("conj", "return ~$a"),
    ("cproj", "return $a"),
    (
        "cexp",
        "double $e = @exp($a.re); $r.re = $e * @cos($a.im); $r.im = $e * @sin($a.im)",
    ),
    ("clog", "$r.re = @log(@cabs($a)); $r.im = @carg($a)"),
    (
        "csqrt",
        "double $m = @cabs($a); $r.re = @sqrt(($m + $a.re) / 2); $r.im = @copysign(@sqrt(($m - $a.re) / 2), $a.im)",
    ),
    ("cpow", "return @cexp($b * @clog($a))"),
    (
        "csin",
        "$r.re = @sin($a.re) * @cosh($a.im); $r.im = @cos($a.re) * @sinh($a.im)",
    ),
    (
        "ccos",
        "$r.re = @cos($a.re) * @cosh($a.im); $r.im = -@sin($a.re) * @sinh($a.im)",
    ),
    ("ctan", "return @csin($a) / @ccos($a)"),
    (
        "csinh",
        "$r.re = @sinh($a.re) * @cos($a.im); $r.im = @cosh($a.re) * @sin($a.im)",
    ),
    (
        "ccosh",
        "$r.re = @cosh($a.re) * @cos($a.im); $r.im = @sinh($a.re) * @sin($a.im)",
    ),
    ("ctanh", "return @csinh($a) / @ccosh($a)"),
    ("casinh", "return @clog($a + @csqrt($a * $a + 1))"),
    (
        "cacosh",
        "return @clog($a + @csqrt($a + 1) * @csqrt($a - 1))",
    ),
    ("catanh", "return (@clog(1 + $a) - @clog(1 - $a)) / 2"),
    ("casin", "return -1.0i * @casinh(1.0i * $a)"),
    ("cacos", "return @acos(0) - @casin($a)"),
    ("catan", "return -1.0i * @catanh(1.0i * $a)"),
];

/// The function of `<complex.h>` that `<tgmath.h>` calls for one of its names.
pub fn family_for(generic: &str) -> Option<&'static str> {
    let with_prefix = format!("c{}", generic.replace("fabs", "abs"));
    let mut names = REAL.iter().chain(&COMPLEX).map(|(name, _)| *name);
    names.find(|name| *name == generic || *name == with_prefix)
}

impl Lowerer<'_> {
    pub(super) fn complex(&mut self, precision: FloatType) -> Type {
        let (name, part) = (
            format!("{} _Complex", precision.name()),
            Type::Float(precision),
        );
        let align = self.file.model.align(&part);
        self.composite(
            &name,
            Shape::Complex,
            align,
            &[("re", part.clone()), ("im", part)],
        )
    }

    /// A constant such as `1.0i`, which is `size` times the imaginary unit.
    pub(super) fn imaginary(&mut self, size: Expr, span: Span) -> Lowered<Expr> {
        let Type::Float(precision) = *size.ty() else {
            return self.refuse(span, "a complex integer");
        };
        let (ty, text) = (self.complex(precision), self.word(span));
        let recipe = Recipe::new(&[Type::Float(precision)], &ty, "$r.re = 0; $r.im = $a");
        let form = Form::Prefix(vec!["__extension__ ".into(), text.into()]);
        self.call_by_recipe("I", &recipe.written(form), &[size], span)
    }

    /// `__builtin_complex`, which `CMPLX` expands to.
    pub(super) fn made_complex(&mut self, arguments: &[Expr]) -> Option<Recipe> {
        let Type::Float(precision) = *arguments.first()?.ty() else {
            return None;
        };
        Some(Recipe::new(
            &types(arguments),
            &self.complex(precision),
            "$r.re = $a; $r.im = $b",
        ))
    }

    pub(super) fn of_complex_family(
        &mut self,
        family: &str,
        precision: FloatType,
    ) -> Option<Recipe> {
        let (_, body) = REAL
            .iter()
            .chain(&COMPLEX)
            .find(|(name, _)| *name == family)?;
        let ty = self.complex(precision);
        let params = vec![ty.clone(); if family == "cpow" { 2 } else { 1 }];
        let is_real = REAL.iter().any(|(name, _)| *name == family);
        Some(Recipe::new(
            &params,
            &if is_real { Type::Float(precision) } else { ty },
            *body,
        ))
    }
}

/// The body of `$a op $b` in the complex type `ty`. A real operand has no imaginary part, not even zero.
pub fn binary(op: BinOp, params: &[Type], ty: &Type) -> String {
    let real = ty.as_record().map_or(ty, |record| &record.fields[0].ty);
    let [(a, b), (c, d)] =
        [("$a", &params[0]), ("$b", &params[1])].map(|(name, own)| match own.shape() {
            Some(Shape::Complex) => (
                format!("({real}){name}.re"),
                Some(format!("({real}){name}.im")),
            ),
            _ => (format!("({real}){name}"), None),
        });
    let sign = operator(op).0;
    let (re, im) = match (op, b, d) {
        (BinOp::Eq | BinOp::Ne, b, d) => {
            let [b, d] = [b, d].map(|own| own.unwrap_or_else(|| "0".to_owned()));
            return format!("({a} == {c} && {b} == {d}) {sign} 1");
        }
        (BinOp::Add | BinOp::Sub, b, Some(d)) => (
            format!("{a} {sign} {c}"),
            format!("{} {sign} {d}", b.unwrap_or_default()),
        ),
        (BinOp::Add | BinOp::Sub, b, None) => (format!("{a} {sign} {c}"), b.unwrap_or_default()),
        (_, b, None) => (
            format!("{a} {sign} {c}"),
            format!("{} {sign} {c}", b.unwrap_or_default()),
        ),
        (BinOp::Mul, None, Some(d)) => (format!("{a} * {c}"), format!("{a} * {d}")),
        (BinOp::Mul, Some(b), Some(d)) => (
            format!("{a} * {c} - {b} * {d}"),
            format!("{a} * {d} + {b} * {c}"),
        ),
        (_, b, Some(d)) => {
            let (b, norm) = (
                b.unwrap_or_else(|| "0".to_owned()),
                format!("({c} * {c} + {d} * {d})"),
            );
            (
                format!("({a} * {c} + {b} * {d}) / {norm}"),
                format!("({b} * {c} - {a} * {d}) / {norm}"),
            )
        }
    };
    format!("$r.re = {re}; $r.im = {im}")
}
