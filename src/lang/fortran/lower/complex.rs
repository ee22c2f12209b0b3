//! Complex numbers. Each operation is a call, with the school formula as its body.

use super::intrinsic::{math, negated, never_run, of};
use super::types::{numeric, of_kind};
use super::{Lowered, Lowerer};
use crate::lang::fortran::syntax::expression::Argument;
use crate::lang::fortran::types::{complex, is_complex, part_of};
use crate::loops::ir::{BinOp, Expr, Type};

type Parts = [Expr; 2];

/// The real and the imaginary part of any number, in the type `ty`.
fn parts(number: &Expr, ty: &Type) -> Parts {
    match part_of(number.ty()) {
        Some(_) => [0, 1].map(|position| number.clone().field(position).cast(ty)),
        None => [number.clone().cast(ty), Expr::int(0).cast(ty)],
    }
}

fn product([a, b]: &Parts, [c, d]: &Parts) -> Parts {
    let times = |x, y| of(BinOp::Mul, x, y);
    [
        of(BinOp::Sub, &times(a, c), &times(b, d)),
        of(BinOp::Add, &times(a, d), &times(b, c)),
    ]
}

fn quotient(dividend: &Parts, divisor: &Parts) -> Parts {
    let conjugate = [divisor[0].clone(), negated(&divisor[1])];
    let [norm, _] = product(divisor, &conjugate);
    product(dividend, &conjugate).map(|own| of(BinOp::Div, &own, &norm))
}

fn logarithm([re, im]: &Parts) -> Option<Parts> {
    Some([
        math("log", &[math("hypot", &[re.clone(), im.clone()])?])?,
        math("atan2", &[im.clone(), re.clone()])?,
    ])
}

fn exponential([re, im]: &Parts) -> Option<Parts> {
    let size = math("exp", std::slice::from_ref(re))?;
    let [cos, sin] = ["cos", "sin"].map(|family| {
        Some(of(
            BinOp::Mul,
            &size,
            &math(family, std::slice::from_ref(im))?,
        ))
    });
    Some([cos?, sin?])
}

/// The type of its parts, or of a number that has none.
fn real_type(number: &Expr) -> &Type {
    part_of(number.ty()).unwrap_or(number.ty())
}

fn any_number(value: Expr) -> Lowered<Expr> {
    if is_complex(&value) {
        Ok(value)
    } else {
        numeric(value)
    }
}

impl Lowerer<'_> {
    /// `left symbol right`, of which one at least is complex.
    pub(super) fn complex_binary(
        &mut self,
        symbol: &str,
        left: Expr,
        right: Expr,
    ) -> Lowered<Expr> {
        let (left, right) = (any_number(left)?, any_number(right)?);
        let ty = real_type(&left).common(real_type(&right));
        let (is_test, is_square) = (
            symbol.ends_with('='),
            symbol == "**" && right.const_int() == Some(2),
        );
        let returns = if is_test {
            crate::lang::fortran::types::LOGICAL
        } else {
            complex(&ty)
        };
        let made = self.stand_in(
            (symbol, is_square.into()),
            vec![left, right],
            returns,
            |own| {
                let (a, b) = (parts(&own[0], &ty), parts(&own[1], &ty));
                let each = |op| [0, 1].map(|position| of(op, &a[position], &b[position]));
                Some(match symbol {
                    "+" => each(BinOp::Add).into(),
                    "-" => each(BinOp::Sub).into(),
                    "*" => product(&a, &b).into(),
                    "/" => [quotient(&a, &b).to_vec(), vec![never_run(&a[0])?]].concat(),
                    "**" if is_square => product(&a, &a).into(),
                    "**" => exponential(&product(&b, &logarithm(&a)?))?.into(),
                    "==" => vec![
                        each(BinOp::Eq)
                            .into_iter()
                            .reduce(|a, b| of(BinOp::And, &a, &b))?,
                    ],
                    "/=" => vec![
                        each(BinOp::Ne)
                            .into_iter()
                            .reduce(|a, b| of(BinOp::Or, &a, &b))?,
                    ],
                    _ => return None,
                })
            },
        );
        made.ok_or_else(|| format!("`{symbol}` on complex numbers"))
    }

    /// An intrinsic or `-` of one complex number.
    pub(super) fn complex_function(&mut self, name: &str, operand: Expr) -> Option<Expr> {
        let ty = real_type(&operand).clone();
        let returns = if matches!(name, "real" | "aimag" | "abs") {
            ty.clone()
        } else {
            operand.ty().clone()
        };
        self.stand_in((name, 0), vec![operand], returns, |own| {
            let both @ [re, im] = &parts(&own[0], &ty);
            Some(match name {
                "real" => vec![re.clone()],
                "aimag" => vec![im.clone()],
                "abs" => vec![math("hypot", both)?],
                "conjg" => vec![re.clone(), negated(im)],
                "-" => vec![negated(re), negated(im)],
                "exp" => exponential(both)?.into(),
                "log" => logarithm(both)?.into(),
                "sqrt" => {
                    exponential(&logarithm(both)?.map(|own| of(BinOp::Div, &own, &Expr::int(2))))?
                        .into()
                }
                _ => return None,
            })
        })
    }

    /// `cmplx(values)`, of the type `ty`.
    pub(super) fn made_complex(&mut self, values: Vec<Expr>, ty: &Type) -> Lowered<Expr> {
        let values = values
            .into_iter()
            .map(any_number)
            .collect::<Lowered<Vec<_>>>()?;
        let made = self.stand_in(("cmplx", 0), values, ty.clone(), |own| {
            let [re, im] = parts(own.first()?, part_of(ty)?);
            let hidden = never_run(&re)?;
            Some(vec![re, own.get(1).cloned().unwrap_or(im), hidden])
        });
        made.ok_or_else(|| "this complex number".to_owned())
    }

    /// `(re, im)`
    pub(super) fn complex_literal(&mut self, re: Expr, im: Expr) -> Lowered<Expr> {
        let default = of_kind("real", self.file.reading.reals[0])?;
        let ty = Some(re.ty().common(im.ty()))
            .filter(Type::is_float)
            .unwrap_or(default);
        self.made_complex(vec![re, im], &complex(&ty))
    }

    /// A call of `cmplx`, whose kind is `kind` unless it names another.
    pub(super) fn cmplx(&mut self, arguments: &[Argument], mut kind: i64) -> Lowered<Expr> {
        let mut values = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            match (argument, position) {
                (Argument::Value(node), 0 | 1) => values.push(self.expr(node)?),
                (Argument::Value(node) | Argument::Keyword("kind", node), _) => {
                    kind = self
                        .integer(node)?
                        .const_int()
                        .ok_or("a kind that is not constant")?;
                }
                _ => return Err("this `cmplx`".to_owned()),
            }
        }
        self.made_complex(values, &of_kind("complex", kind)?)
    }

    /// The value, converted as by an assignment.
    pub(super) fn converted(&mut self, value: Expr, ty: &Type) -> Lowered<Expr> {
        match () {
            () if value.ty() == ty => Ok(value),
            () if part_of(ty).is_some() => self.made_complex(vec![value], ty),
            () if is_complex(&value) => Ok(self
                .complex_function("real", value)
                .ok_or("this conversion")?
                .cast(ty)),
            () => Ok(value.cast(ty)),
        }
    }
}
