//! Fortran's types and literals in the IR.

use super::{Lowered, Lowerer};
use crate::lang::fortran::syntax::expression::parse;
use crate::lang::fortran::syntax::scope::TypeSpec;
use crate::lang::fortran::types::{self, CHARACTER, LOGICAL};
use crate::loops::ir::{Expr, FloatType, IntType, Place, Spelling, Type};

impl Lowerer<'_> {
    pub(super) fn resolved(&mut self, spec: &TypeSpec) -> Lowered<Type> {
        let [real, double] = self.file.reading.reals;
        if matches!(spec.base, "type" | "class" | "procedure") {
            return Err("a derived type or a procedure".to_owned());
        }
        if spec.base == "character" && spec.size.as_deref().is_some_and(|size| size != "1") {
            return Err("a string".to_owned());
        }
        let kind = match (&spec.size, spec.base) {
            (Some(size), _) => self.whole_number(size)?,
            (None, "real" | "complex") => real,
            (None, "doubleprecision" | "doublecomplex") => double,
            (None, _) => 4,
        };
        match spec.base {
            "character" => Ok(CHARACTER),
            "doubleprecision" => of_kind("real", kind),
            "doublecomplex" => of_kind("complex", kind),
            base => of_kind(base, kind),
        }
    }

    /// The value of a constant integer expression.
    pub(super) fn whole_number(&mut self, text: &str) -> Lowered<i64> {
        (self.expr(&parse(text)?)?.const_int()).ok_or_else(|| format!("`{text}` as a constant"))
    }

    pub(super) fn number(&mut self, value: &str, suffix: Option<&str>) -> Lowered<Expr> {
        let [real, double] = self.file.reading.reals;
        let (base, default) = match value.find(['.', 'e', 'd', 'q']) {
            None => ("integer", 4),
            Some(_) if value.contains('d') => ("real", double),
            Some(_) if value.contains('q') => ("real", 16),
            Some(_) => ("real", real),
        };
        let kind = suffix.map_or(Ok(default), |kind| self.whole_number(kind))?;
        let digits = value.replace('d', "e");
        let made = match of_kind(base, kind)? {
            Type::Int(ty) => digits
                .parse()
                .ok()
                .filter(|own| ty.holds(*own))
                .map(|own| Expr::int_of(own, ty)),
            // Rounding to a double first could round twice.
            Type::Float(FloatType::Float) => digits
                .parse::<f32>()
                .ok()
                .map(|own| Expr::float(own.into(), FloatType::Float)),
            _ => digits
                .parse()
                .ok()
                .map(|own| Expr::float(own, FloatType::Double)),
        };
        let made = made.ok_or_else(|| format!("the number {value}"))?;
        Ok(match suffix {
            _ if base == "integer" => made,
            Some(kind) => self.spelled(made, &format!("{value}_{kind}")),
            None => self.spelled(made, value),
        })
    }

    /// The constant, to be written as `text`. Only the kernel's own statements can be sure to see its names.
    pub(super) fn spelled(&self, value: Expr, text: &str) -> Expr {
        let plain = Expr::new(value.kind().clone(), value.ty().clone());
        if !self.at.is_own || self.program.is_block(self.at.scope) {
            return plain;
        }
        let spelling = Some(Spelling::Value(text.into(), plain.clone()));
        plain.at(Place {
            spelling,
            ..self.here()
        }
        .into())
    }
}

pub fn of_kind(base: &str, kind: i64) -> Lowered<Type> {
    Ok(match (base, kind) {
        ("integer", 1) => Type::Int(IntType::SChar),
        ("integer", 2) => Type::Int(IntType::Short),
        ("integer", 4) => Type::INT,
        ("integer", 8) => Type::LONG,
        ("real", 4) => Type::Float(FloatType::Float),
        ("real", 8) => Type::DOUBLE,
        ("complex", 4 | 8) => types::complex(&of_kind("real", kind)?),
        ("logical", 1) => Type::Int(IntType::Bool),
        ("logical", 4) => LOGICAL,
        _ => return Err(format!("`{base}({kind})`")),
    })
}

/// The operand, if it is a number.
pub fn numeric(operand: Expr) -> Lowered<Expr> {
    match types::is_number(&operand) {
        true => Ok(operand),
        false => Err("arithmetic on what is no number".to_owned()),
    }
}

/// The result of an operation on integers of these types. The IR widens those below kind 4, as C does, but
/// Fortran does not, and `ishft` would show that.
pub fn in_own_kind<'a>(made: Expr, operands: impl IntoIterator<Item = &'a Expr>) -> Expr {
    let widest = operands
        .into_iter()
        .map(Expr::ty)
        .max_by_key(|ty| ty.bytes());
    match widest.filter(|ty| {
        *made.ty() == Type::INT && matches!(ty, Type::Int(IntType::SChar | IntType::Short))
    }) {
        Some(ty) => made.cast(ty),
        None => made,
    }
}
