//! Intrinsic functions and `**`.
//!
//! One that is neither an operator nor a function of the C library is a call with its Fortran name, and a
//! body that stands in for it. The output calls the intrinsic.

use super::types::{in_own_kind, numeric, of_kind};
use super::{Lowered, Lowerer, Symbol};
use crate::lang::fortran::intrinsics::{self, POWER};
use crate::lang::fortran::syntax::expression::{Argument, Node};
use crate::lang::fortran::types::{CHARACTER, is_complex, is_number, is_truth, part_of};
use crate::loops::ir::{
    BinOp, Callee, DataModel, Definition, Expr, ExprKind, FloatType, Function, IntType, MathFn,
    Stmt, StmtKind, Storage, Type, UnOp,
};

/// Compilers multiply for a constant exponent up to about this.
const MULTIPLIED_POWERS: i64 = 16;

/// A call of the C library's function of that family, in the type of the first argument.
pub fn math(family: &str, arguments: &[Expr]) -> Option<Expr> {
    let suffix = if *arguments.first()?.ty() == Type::DOUBLE {
        ""
    } else {
        "f"
    };
    let name = match (family, arguments[0].ty().as_int()) {
        ("fabs", Some(IntType::Long)) => "labs".to_owned(),
        ("fabs", Some(_)) => "abs".to_owned(),
        _ => format!("{family}{suffix}"),
    };
    let function =
        MathFn::named(&name, &DataModel::LP64).filter(|own| own.arity == arguments.len())?;
    let arguments = arguments
        .iter()
        .map(|own| own.clone().cast(&function.operand))
        .collect();
    Some(Expr::new(
        ExprKind::Call(Callee::Math(function.clone()), arguments),
        function.result,
    ))
}

pub fn of(op: BinOp, left: &Expr, right: &Expr) -> Expr {
    Expr::binary(op, left.clone(), right.clone())
}

pub fn negated(value: &Expr) -> Expr {
    Expr::unary(UnOp::Neg, value.clone())
}

fn if_negative(value: &Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr::conditional(of(BinOp::Lt, value, &Expr::int(0)), then, otherwise)
}

fn remainder(a: &Expr, b: &Expr) -> Option<Expr> {
    if a.ty().is_int() {
        Some(of(BinOp::Rem, a, b))
    } else {
        math("fmod", &[a.clone(), b.clone()])
    }
}

/// What the intrinsics that have no node of their own compute.
fn formula(name: &str, arguments: &[Expr]) -> Option<Expr> {
    Some(match (name, arguments) {
        ("nint", [_]) => math("round", arguments)?,
        ("floor", [_]) => math("floor", arguments)?,
        ("ceiling", [_]) => math("ceil", arguments)?,
        ("dim", [a, b]) => if_negative(&of(BinOp::Sub, a, b), Expr::int(0), of(BinOp::Sub, a, b)),
        ("sign", [a, b]) => {
            let size = math("fabs", std::slice::from_ref(a))?;
            if_negative(b, negated(&size), size)
        }
        ("modulo", [a, b]) => {
            let rest = remainder(a, b)?;
            if_negative(
                &if_negative(b, negated(&rest), rest.clone()),
                of(BinOp::Add, &rest, b),
                rest,
            )
        }
        ("ishft" | "shiftr", [word, by]) => {
            let bits = word
                .clone()
                .cast(&Type::Int(word.ty().as_int()?.unsigned()));
            let right = |by: &Expr| of(BinOp::Shr, &bits, by);
            if name == "shiftr" {
                right(by)
            } else {
                if_negative(by, right(&negated(by)), of(BinOp::Shl, &bits, by))
            }
        }
        _ => return None,
    })
}

/// A compiler rounds some operations on constants in its own way. This call goes after the value of their
/// stand-ins, where it tells the rewrites that they must not make the operands constant.
pub fn never_run(operand: &Expr) -> Option<Expr> {
    math("exp", &[operand.clone().cast(&Type::DOUBLE)])
}

impl Lowerer<'_> {
    /// A call of `name`, whose value is the first that `body` gives for its parameters, or has the first
    /// two as its parts.
    pub(super) fn stand_in(
        &mut self,
        (name, variant): (&str, i64),
        arguments: Vec<Expr>,
        returns: Type,
        body: impl FnOnce(&[Expr]) -> Option<Vec<Expr>>,
    ) -> Option<Expr> {
        let types: Vec<&Type> = arguments.iter().map(Expr::ty).collect();
        let key = format!("{name} {variant} {types:?} {returns:?}");
        if !self.callees.contains_key(&key) {
            let param = |(at, ty): (usize, &&Type)| {
                self.variable(&format!("x{at}"), (*ty).clone())
                    .with(|var| var.storage = Storage::Param)
            };
            let params: Vec<_> = types.iter().enumerate().map(param).collect();
            let values = body(&params.iter().map(Expr::var).collect::<Vec<_>>())?;
            let body = self.returning(values, &returns);
            let function = Function::new(
                name.into(),
                params,
                returns.clone(),
                body,
                Definition::Library,
            );
            self.callees
                .insert(key.clone(), Ok(Callee::Defined(function.into())));
        }
        Some(Expr::new(
            ExprKind::Call(self.callees[&key].clone().ok()?, arguments),
            returns,
        ))
    }

    fn returning(&mut self, values: Vec<Expr>, ty: &Type) -> Vec<Stmt> {
        let (mut values, mut body) = (values.into_iter().peekable(), Vec::new());
        let result = match values.next_if(|own| own.ty() == ty || ty.is_arithmetic()) {
            Some(value) => value.cast(ty),
            None => {
                let result = self.variable("z", ty.clone());
                body.push(Stmt::declare(&result, None));
                body.extend(
                    (0..2)
                        .zip(&mut values)
                        .map(|(at, own)| Stmt::assign(result.expr().field(at), own)),
                );
                result.expr()
            }
        };
        body.push(StmtKind::Return(Some(result)).into());
        body.extend(values.map(|own| Stmt::from(StmtKind::Expr(own))));
        body
    }

    /// A named constant such as `4 * atan(1d0)`, whose last bit only the compiler knows. It keeps its name.
    pub(super) fn inexact_constant(&mut self, value: &Expr, name: &str) -> Expr {
        let variant = self.at.scope as i64;
        let made = self.stand_in((name, variant), Vec::new(), value.ty().clone(), |_| {
            Some(vec![value.clone()])
        });
        made.unwrap_or_else(|| value.clone())
    }

    pub(super) fn power(&mut self, base: Expr, exponent: Expr) -> Lowered<Expr> {
        let ty = if exponent.ty().is_int() && !base.ty().is_int() {
            base.ty().clone()
        } else {
            base.ty().common(exponent.ty())
        };
        let exact = base
            .const_int()
            .zip(exponent.const_int())
            .and_then(|(a, b)| a.checked_pow(b.try_into().ok()?));
        if let Some((value, ty)) = exact
            .zip(ty.as_int())
            .filter(|(value, ty)| ty.holds((*value).into()))
        {
            return Ok(Expr::int_of(value.into(), ty));
        }
        let factors = exponent
            .const_int()
            .filter(|count| (1..=MULTIPLIED_POWERS).contains(count))
            .unwrap_or(0);
        let made = self.stand_in((POWER, factors), vec![base, exponent], ty.clone(), |own| {
            let product = (0..factors)
                .map(|_| own[0].clone())
                .reduce(|a, b| of(BinOp::Mul, &a, &b));
            let general = math("pow", &[own[0].clone().cast(&Type::DOUBLE), own[1].clone()])?;
            // A compiler rounds a constant power once, and not at each product: see `never_run`.
            let may_round_twice = factors > 2 && ty.is_float();
            Some(
                product
                    .into_iter()
                    .chain((factors == 0 || may_round_twice).then_some(general))
                    .collect(),
            )
        });
        made.ok_or_else(|| "this power".to_owned())
    }

    /// None if there is no such intrinsic here.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        arguments: &[Argument],
    ) -> Lowered<Option<Expr>> {
        let name = intrinsics::generic(name);
        if let Some(at) = ["cmplx", "dcmplx"].iter().position(|own| *own == name) {
            return self.cmplx(arguments, self.file.reading.reals[at]).map(Some);
        }
        let mut nodes = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            nodes.push(match argument {
                Argument::Value(node) => node,
                Argument::Keyword("kind" | "dim", node) if position == 1 && name != "size" => node,
                Argument::Keyword("dim", node) if position == 1 => node,
                Argument::Keyword("p" | "r", node)
                    if arguments.len() == position + 1
                        && name.starts_with("selected")
                        && (position == 1 || name == "selected_int_kind") =>
                {
                    node
                }
                Argument::Keyword("p", node) if position == 0 => node,
                _ => return Ok(None),
            });
        }
        if let Some(made) = self.as_scalar(|this| this.inquire(name, &nodes))? {
            return Ok(Some(made));
        }
        if !intrinsics::is_elemental(name) {
            return Ok(None);
        }
        let values = nodes
            .into_iter()
            .map(|node| self.expr(node))
            .collect::<Lowered<Vec<_>>>()?;
        match (name, &values[..]) {
            ("merge", [a, b, test]) if is_truth(test) && *a.ty() != CHARACTER => {
                let made = Expr::conditional(test.clone(), a.clone(), b.clone());
                Ok(Some(in_own_kind(made.at(self.here().into()), [a, b])))
            }
            ("real" | "dble" | "int", [number, kind @ ..]) if is_complex(number) => {
                let part = self.complex_function("real", number.clone());
                match part.filter(|_| kind.len() < 2) {
                    Some(part) if name != "real" || !kind.is_empty() => {
                        self.numeric_intrinsic(name, [&[part], kind].concat())
                    }
                    part => Ok(part),
                }
            }
            (_, [number]) if is_complex(number) => Ok(self.complex_function(name, number.clone())),
            ("ichar" | "iachar", [letter]) => Ok(Some(letter.clone().cast(&Type::INT))),
            _ => {
                let numbers = values
                    .iter()
                    .cloned()
                    .map(numeric)
                    .collect::<Lowered<_>>()?;
                let keeps_kind = matches!(name, "abs" | "min" | "max" | "mod");
                let made = self.numeric_intrinsic(name, numbers)?;
                Ok(made.map(|own| {
                    if keeps_kind {
                        in_own_kind(own, &values)
                    } else {
                        own
                    }
                }))
            }
        }
    }

    fn numeric_intrinsic(&mut self, name: &str, mut values: Vec<Expr>) -> Lowered<Option<Expr>> {
        let [real, double] = self.file.reading.reals;
        let result = match name {
            "real" => Some(("real", real)),
            "dble" => Some(("real", double)),
            "int" | "nint" | "floor" | "ceiling" => Some(("integer", 4)),
            _ => None,
        };
        let kind = (result.is_some() && values.len() == 2).then(|| values.remove(1));
        let kind = kind
            .map(|own| own.const_int().ok_or("a kind that is not constant"))
            .transpose()?;
        let result = result
            .map(|(base, default)| of_kind(base, kind.unwrap_or(default)))
            .transpose()?;
        let Some(first) = values.first().cloned() else {
            return Ok(None);
        };
        let is_int = first.ty().is_int();
        let is_word = first.ty().as_int().is_some_and(|ty| ty.bytes() >= 4);
        let is_alike = values
            .iter()
            .all(|own| own.ty().promoted() == first.ty().promoted() || is_int && own.ty().is_int());
        Ok(match (name, &values[1..], result) {
            ("real" | "dble" | "int", [], Some(ty)) if *first.ty() == ty => Some(first),
            ("real" | "dble" | "int", [], Some(ty)) => Some(first.cast(&ty).at(self.here().into())),
            ("char" | "achar", [], _) => Some(first.cast(&CHARACTER)),
            // Mixed kinds are an extension that most compilers have.
            ("min" | "max", ..) if !is_alike && values.iter().all(|own| own.ty().is_float()) => {
                self.numeric_intrinsic(
                    name,
                    values
                        .iter()
                        .map(|own| own.clone().cast(&Type::DOUBLE))
                        .collect(),
                )?
            }
            _ if !is_alike => None,
            ("min" | "max", rest @ [_, ..], _) if rest.len() < 8 => {
                rest.iter().try_fold(first, |a, b| match is_int {
                    true => Some(Expr::conditional(
                        of(if name == "min" { BinOp::Lt } else { BinOp::Gt }, &a, b),
                        a,
                        b.clone(),
                    )),
                    false => math(&format!("f{name}"), &[a, b.clone()]),
                })
            }
            ("mod", [by], _) => remainder(&first, by),
            ("not", [], _) if is_word => Some(Expr::unary(UnOp::BitNot, first)),
            (_, [other], _) if is_word && let Some(op) = intrinsics::operator(name) => {
                Some(of(op, &first, other))
            }
            (.., None)
                if (!is_int || name == "abs")
                    && let Some(family) = intrinsics::family(name) =>
            {
                math(family, &values)
            }
            (.., result) => {
                let returns = result.unwrap_or_else(|| first.ty().clone());
                self.stand_in((name, 0), values, returns, |own| {
                    Some(vec![formula(name, own)?])
                })
            }
        })
    }

    /// The intrinsics that ask about a type or a shape.
    fn inquire(&mut self, name: &str, nodes: &[&Node]) -> Lowered<Option<Expr>> {
        Ok(match (name, nodes) {
            ("size" | "lbound" | "ubound", [Node::Name(array), dimension @ ..])
                if dimension.len() < 2 =>
            {
                let dimension = dimension
                    .first()
                    .map(|node| self.integer(node))
                    .transpose()?;
                self.of_shape(name, array, dimension)?
            }
            ("selected_int_kind", [digits]) => {
                let digits = self.integer(digits)?.const_int();
                let fitting = [(2, 1), (4, 2), (9, 4), (18, 8)]
                    .into_iter()
                    .find(|(most, _)| digits.is_some_and(|own| own <= *most));
                fitting.map(|(_, kind)| Expr::int(kind))
            }
            ("selected_real_kind", [_] | [_, _]) => {
                let asked = nodes
                    .iter()
                    .map(|node| Ok(self.integer(node)?.const_int()))
                    .collect::<Lowered<Vec<_>>>()?;
                let fits = |(most, _): &([i64; 2], i64)| {
                    asked
                        .iter()
                        .zip(most)
                        .all(|(own, most)| own.is_some_and(|own| own <= *most))
                };
                [([6, 37], 4), ([15, 307], 8)]
                    .into_iter()
                    .find(fits)
                    .map(|(_, kind)| Expr::int(kind))
            }
            ("kind" | "huge" | "tiny" | "epsilon", [node]) => {
                let model = match node {
                    Node::Name(array) if let Symbol::Array(var, _) = self.symbol(array)? => {
                        Expr::int(0).cast(var.ty.element().unwrap_or(&var.ty).dimensions().1)
                    }
                    _ => self.expr(node)?,
                };
                of_type(name, part_of(model.ty()).unwrap_or(model.ty()))
                    .filter(|_| is_number(&model) || is_complex(&model))
            }
            _ => None,
        })
    }

    fn of_shape(
        &mut self,
        name: &str,
        array: &str,
        dimension: Option<Expr>,
    ) -> Lowered<Option<Expr>> {
        let Symbol::Array(var, bounds) = self.symbol(array)? else {
            return Ok(None);
        };
        let asked =
            match dimension.map(|own| usize::try_from(own.const_int()?).ok()?.checked_sub(1)) {
                Some(Some(dimension)) => dimension..dimension + 1,
                None if name == "size" => 0..bounds.len(),
                _ => return Ok(None),
            };
        let mut factors = Vec::new();
        for dimension in asked {
            let [low, high] =
                ["lbound", "ubound"].map(|which| self.end(&None, &var, &bounds, dimension, which));
            let (low, high) = (low?, high?);
            let extent = bounds[dimension].extent().ok_or("that extent")?;
            // An empty dimension goes from 1 to 0, whatever its declaration says.
            let unless_empty = |own: Expr, otherwise| {
                Expr::conditional(
                    of(BinOp::Gt, &extent, &Expr::int(0)),
                    own,
                    Expr::int(otherwise),
                )
            };
            let is_asked = self.named.get(&var.id).is_some_and(|own| {
                own.has_descriptor && (!own.holder.is_empty() || low.const_int() == Some(1))
            });
            factors.push(match name {
                "lbound" if is_asked => low,
                "ubound" if is_asked => high,
                "lbound" => unless_empty(low, 1),
                "ubound" => unless_empty(high, 0),
                _ if is_asked => extent,
                _ => unless_empty(extent.clone(), 0),
            });
        }
        let made = factors.into_iter().reduce(|a, b| of(BinOp::Mul, &a, &b));
        Ok(made.map(|own| own.const_int().map_or(own, Expr::int).cast(&Type::INT)))
    }
}

fn of_type(name: &str, ty: &Type) -> Option<Expr> {
    let real = |single: f32, double: f64| match ty {
        Type::Float(own @ FloatType::Float) => Some(Expr::float(single.into(), *own)),
        Type::Float(own) => Some(Expr::float(double, *own)),
        _ => None,
    };
    match (name, ty.as_int()) {
        ("kind", _) => Some(Expr::int(ty.bytes()? as i64)),
        ("huge", Some(ty)) => Some(Expr::int_of(ty.max(), ty)),
        ("huge", _) => real(f32::MAX, f64::MAX),
        ("tiny", _) => real(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        _ => real(f32::EPSILON, f64::EPSILON),
    }
}
