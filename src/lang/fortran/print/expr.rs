//! Expressions. The tree's order is kept by parentheses, and so are the user's own parentheses.

use super::{Printed, Printer};
use crate::lang::fortran::intrinsics;
use crate::lang::fortran::syntax::expression::{COMPARISON, NOT, OPERATORS, POWER, PRODUCT, SUM};
use crate::lang::fortran::syntax::unit::Meaning;
use crate::lang::fortran::types::{CHARACTER, is_logical, is_number, is_truth};
use crate::loops::ir::{BinOp, Callee, Expr, ExprKind, IntType, Spelling, Type, UnOp, Var};

/// Text, and how tightly it binds.
pub type Phrase = (String, u8);

pub const PRIMARY: u8 = POWER + 1;

const SYMBOLS: [(BinOp, &str); 12] = [
    (BinOp::Add, "+"),
    (BinOp::Sub, "-"),
    (BinOp::Mul, "*"),
    (BinOp::Div, "/"),
    (BinOp::Eq, "=="),
    (BinOp::Ne, "/="),
    (BinOp::Lt, "<"),
    (BinOp::Le, "<="),
    (BinOp::Gt, ">"),
    (BinOp::Ge, ">="),
    (BinOp::And, ".and."),
    (BinOp::Or, ".or."),
];

pub fn at_least(level: u8, (text, own): Phrase) -> String {
    if own < level {
        format!("({text})")
    } else {
        text
    }
}

fn is_unsigned(ty: &Type) -> bool {
    ty.as_int().is_some_and(|own| !own.is_signed()) && !is_logical(ty) && *ty != CHARACTER
}

/// The operand of a conversion that the user did not write, and that Fortran makes too.
pub fn unconverted(expr: &Expr) -> &Expr {
    match expr.kind() {
        ExprKind::Cast(inner)
            if expr.origin().place().is_none()
                && [expr, inner]
                    .into_iter()
                    .all(|own| is_number(own) && !is_unsigned(own.ty())) =>
        {
            inner
        }
        _ => expr,
    }
}

/// A subscript may have any kind. A wider counter that is narrowed for it would keep a compiler from
/// seeing the stride.
pub fn unnarrowed(index: &Expr) -> Expr {
    match index.kind() {
        ExprKind::Cast(inner) if inner.ty().is_int() && unconverted(index).is(inner) => {
            unnarrowed(inner)
        }
        ExprKind::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul, ..) => {
            index.map_children(&mut unnarrowed)
        }
        _ => index.clone(),
    }
}

/// Whether working it out may stop the program. A sum that overflows does not.
fn may_stop(expr: &Expr) -> bool {
    expr.any(&mut |part| match part.kind() {
        ExprKind::Index(..) | ExprKind::Call(Callee::Defined(_), _) => true,
        ExprKind::Binary(BinOp::Div | BinOp::Rem, _, by) => {
            part.ty().is_int() && by.const_int().is_none_or(|by| by <= 0)
        }
        _ => false,
    })
}

/// `min` or `max`, if `test ? a : b` is that of integers.
fn extremum(test: &Expr, a: &Expr, b: &Expr) -> Option<BinOp> {
    match test.kind() {
        ExprKind::Binary(op, left, right) if (left, right) == (a, b) && a.ty().is_int() => match op
        {
            BinOp::Lt | BinOp::Le => Some(BinOp::Min),
            BinOp::Gt | BinOp::Ge => Some(BinOp::Max),
            _ => None,
        },
        _ => None,
    }
}

fn bracketed_by_user(expr: &Expr, phrase: Phrase) -> Phrase {
    let is_operation = matches!(
        expr.kind(),
        ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Call(..)
    );
    match is_operation && phrase.1 < PRIMARY && expr.origin().text().is_some() {
        true => (format!("({})", phrase.0), PRIMARY),
        false => phrase,
    }
}

fn spelling(expr: &Expr) -> Option<Phrase> {
    match expr.origin().written()? {
        Spelling::Value(text, meant) if meant == expr => Some((text.to_string(), PRIMARY)),
        _ => None,
    }
}

impl Printer<'_> {
    /// With its own type.
    pub(super) fn whole(&self, expr: &Expr) -> Printed<String> {
        Ok(if is_truth(expr) {
            self.truth(expr)?
        } else {
            self.number(expr)?
        }
        .0)
    }

    /// The name of an intrinsic, unless the kernel has given it to something else.
    pub(super) fn intrinsic<'n>(&self, name: &'n str) -> Printed<&'n str> {
        let program = &self.file.program;
        let is_taken = match program.meaning(program.units[self.analysis.unit].scope, name) {
            Meaning::Declared(scope, own) => program.entity(scope, &own).is_some_and(|own| {
                !own.has("intrinsic")
                    && (!own.attributes.is_empty() || !own.shape.is_empty() || own.value.is_some())
            }),
            Meaning::Procedure(_) => true,
            _ => false,
        };
        match is_taken || self.analysis.named.values().any(|own| own.text == name) {
            true => Err(format!(
                "the intrinsic `{name}` where that is the name of something else (rename that)"
            )),
            false => Ok(name),
        }
    }

    pub(super) fn applied(&self, name: &str, arguments: &[String]) -> Printed<Phrase> {
        Ok((
            format!("{}({})", self.intrinsic(name)?, arguments.join(", ")),
            PRIMARY,
        ))
    }

    pub(super) fn called<'e>(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = &'e Expr>,
    ) -> Printed<Phrase> {
        self.applied(
            name,
            &arguments
                .into_iter()
                .map(|own| self.whole(own))
                .collect::<Printed<Vec<_>>>()?,
        )
    }

    fn name(&self, var: &Var) -> Printed<&str> {
        let new = self
            .scope
            .iter()
            .rfind(|(id, _)| *id == var.id)
            .map(|(_, name)| name);
        let name = new.or(self.analysis.named.get(&var.id).map(|own| &own.text));
        Ok(name.ok_or_else(|| format!("`{}` apart from its declaration", var.name))?)
    }

    /// A variable, or an element with all its subscripts.
    pub(super) fn object(&self, expr: &Expr) -> Printed<String> {
        let (mut base, mut indices) = (expr, Vec::new());
        while let ExprKind::Index(array, index) = base.kind() {
            indices.push(index);
            base = array;
        }
        if let ExprKind::Cast(array) = base.kind()
            && indices.is_empty()
        {
            base = array;
        }
        let var = base
            .as_var()
            .filter(|_| indices.is_empty() || !expr.ty().is_array());
        let var = var.ok_or_else(|| format!("the address in `{expr}`"))?;
        let is_new = self.scope.iter().any(|(id, _)| *id == var.id);
        let bounds = self
            .analysis
            .named
            .get(&var.id)
            .filter(|_| !is_new)
            .map(|own| &own.bounds);
        // A scalar argument that is assigned is `x[0]`.
        if indices.is_empty() || bounds.is_some_and(Vec::is_empty) {
            return Ok(self.name(var)?.to_owned());
        }
        let subscript = |(dimension, index): (usize, &Expr)| {
            let low = bounds.map_or(Expr::int(0), |own| own[dimension].low.clone());
            let sum = match (index.kind(), low.const_int()) {
                (_, Some(low)) => unnarrowed(index).plus(low),
                (ExprKind::Binary(BinOp::Sub, given, own), _)
                    if own.unwidened() == low.unwidened() =>
                {
                    given.clone()
                }
                _ => Expr::binary(BinOp::Add, index.clone(), low),
            };
            Ok(self.number(&unnarrowed(&sum))?.0)
        };
        let subscripts = indices
            .into_iter()
            .enumerate()
            .map(subscript)
            .collect::<Printed<Vec<_>>>()?;
        Ok(format!("{}({})", self.name(var)?, subscripts.join(", ")))
    }

    pub(super) fn infix(&self, symbol: &str, left: Phrase, right: Phrase) -> Phrase {
        let mut forms = OPERATORS.iter().filter(|(_, own, _)| *own == symbol);
        let old = forms
            .next()
            .filter(|_| self.file.reading.form.is_fixed)
            .map_or(symbol, |(written, ..)| written);
        let level = OPERATORS
            .iter()
            .find(|(_, own, _)| *own == symbol)
            .map_or(0, |(.., level)| *level);
        let left = at_least(
            if matches!(level, COMPARISON | POWER) {
                level + 1
            } else {
                level
            },
            left,
        );
        let blank = if level == POWER { "" } else { " " };
        (
            format!("{left}{blank}{old}{blank}{}", at_least(level + 1, right)),
            level,
        )
    }

    /// As a logical value.
    pub(super) fn truth(&self, expr: &Expr) -> Printed<Phrase> {
        let symbol = |op: &BinOp| {
            SYMBOLS
                .iter()
                .find(|(own, _)| own == op)
                .map_or("", |(_, symbol)| symbol)
        };
        let phrase = match expr.kind() {
            _ if let Some(phrase) = spelling(expr).filter(|_| is_truth(expr)) => phrase,
            ExprKind::Int(value) => (format!(".{}.", *value != 0), PRIMARY),
            _ if expr.ty().is_pointer() => self.applied("allocated", &[self.object(expr)?])?,
            ExprKind::Cast(inner) if is_truth(expr) => self.truth(inner)?,
            ExprKind::Unary(UnOp::Not, operand) => (
                format!(".not. {}", at_least(NOT + 1, self.truth(operand)?)),
                NOT,
            ),
            ExprKind::Binary(BinOp::And | BinOp::Or, _, right)
                if expr.origin().place().is_none() && may_stop(right) =>
            {
                return Err(format!(
                    "the test `{expr}`, whose second part depends on its first,"
                ));
            }
            ExprKind::Binary(op @ (BinOp::And | BinOp::Or), left, right) => {
                self.infix(symbol(op), self.truth(left)?, self.truth(right)?)
            }
            ExprKind::Binary(op @ (BinOp::Eq | BinOp::Ne), left, right)
                if is_truth(left) || is_truth(right) || left.ty().is_pointer() =>
            {
                self.infix(
                    if *op == BinOp::Eq { ".eqv." } else { ".neqv." },
                    self.truth(left)?,
                    self.truth(right)?,
                )
            }
            ExprKind::Binary(op, left, right) if op.is_comparison() => {
                self.arithmetic(symbol(op), left, right)?
            }
            ExprKind::Conditional(test, a, b) if is_truth(expr) => {
                self.merge(expr, test, [self.truth(a)?.0, self.truth(b)?.0])?
            }
            ExprKind::Call(callee, arguments) if is_truth(expr) => {
                self.call(callee, arguments, expr.ty())?
            }
            _ if is_truth(expr) => (self.object(expr)?, PRIMARY),
            _ => self.truth(&Expr::binary(BinOp::Ne, expr.clone(), Expr::int(0)))?,
        };
        Ok(bracketed_by_user(expr, phrase))
    }

    /// Both values are worked out, which the user's own `merge` allows.
    fn merge(&self, whole: &Expr, test: &Expr, [a, b]: [String; 2]) -> Printed<Phrase> {
        let is_safe = |own: &Expr| !may_stop(own) || test.any(&mut |part| part == own);
        if whole.origin().place().is_none() && !whole.children().skip(1).all(is_safe) {
            return Err(format!("the choice `{whole}`"));
        }
        self.applied("merge", &[a, b, self.truth(test)?.0])
    }

    /// As a number or a character.
    pub(super) fn number(&self, expr: &Expr) -> Printed<Phrase> {
        let phrase = match expr.kind() {
            _ if is_truth(expr) => self.applied(
                "merge",
                &["1".to_owned(), "0".to_owned(), self.truth(expr)?.0],
            )?,
            _ if is_unsigned(expr.ty()) => self.congruent(expr)?,
            _ if let Some(phrase) = spelling(expr) => phrase,
            ExprKind::Int(value) => self.integer(*value, expr.ty())?,
            ExprKind::Float(bits) => self.real(f64::from_bits(*bits), expr.ty())?,
            ExprKind::Var(_) | ExprKind::Index(..) if !expr.ty().is_pointer() => {
                (self.object(expr)?, PRIMARY)
            }
            ExprKind::Cast(inner) => self.converted(inner, expr.ty())?,
            ExprKind::Unary(UnOp::Neg, operand) => (
                format!("-{}", at_least(PRODUCT, self.number(operand)?)),
                SUM,
            ),
            ExprKind::Unary(UnOp::BitNot, operand) => self.called("not", [operand])?,
            ExprKind::Binary(BinOp::FloorDiv, left, right) => self.floor(left, right)?,
            ExprKind::Binary(op, left, right) if let Some(name) = intrinsics::of_operator(*op) => {
                self.called(name, [left, right])?
            }
            ExprKind::Binary(op, left, right)
                if let Some((_, symbol)) = SYMBOLS.iter().find(|(own, _)| own == op) =>
            {
                self.arithmetic(symbol, left, right)?
            }
            ExprKind::Conditional(test, a, b) if let Some(op) = extremum(test, a, b) => {
                self.number(&Expr::binary(op, a.clone(), b.clone()))?
            }
            ExprKind::Conditional(test, a, b) => {
                self.merge(expr, test, [self.number(a)?.0, self.number(b)?.0])?
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr.ty())?,
            _ => return Err(format!("the expression `{expr}`")),
        };
        Ok(bracketed_by_user(expr, phrase))
    }

    /// One operand may leave its conversion to the operator, if the other has the type.
    fn arithmetic(&self, symbol: &str, left: &Expr, right: &Expr) -> Printed<Phrase> {
        if is_unsigned(left.ty()) || !left.ty().is_arithmetic() {
            return Err(format!(
                "`{left} {symbol} {right}`, in the type `{}`,",
                left.ty()
            ));
        }
        let bare = |own: &Expr| match own.kind() {
            ExprKind::Int(value)
                if own.origin().spelling().is_none() && IntType::Int.holds(*value) =>
            {
                Expr::int_of(*value, IntType::Int)
            }
            _ => Some(unconverted(own))
                .filter(|inner| inner.ty().common(own.ty()) == *own.ty())
                .unwrap_or(own)
                .clone(),
        };
        let (a, b) = match (bare(left), bare(right)) {
            (a, b) if a.ty() == left.ty() || b.ty() == left.ty() => (a, b),
            (_, b) => (left.clone(), b),
        };
        Ok(self.infix(symbol, self.number(&a)?, self.number(&b)?))
    }

    /// Sums that wrap around in 32 bits are made in 64, where they cannot overflow and have the same low bits.
    fn congruent(&self, expr: &Expr) -> Printed<Phrase> {
        match expr.kind() {
            _ if expr.ty().bytes() != Some(4) => {}
            ExprKind::Var(_) => return Ok((self.object(expr)?, PRIMARY)),
            ExprKind::Cast(inner) if inner.ty().bytes() <= Some(4) && is_number(inner) => {
                return self.converted(inner, &Type::LONG);
            }
            ExprKind::Binary(op @ (BinOp::Add | BinOp::Sub), left, right) => {
                return Ok(self.infix(
                    if *op == BinOp::Add { "+" } else { "-" },
                    self.number(left)?,
                    self.number(right)?,
                ));
            }
            _ => {}
        }
        Err(format!("the unsigned arithmetic of `{expr}`"))
    }

    fn converted(&self, operand: &Expr, ty: &Type) -> Printed<Phrase> {
        let ([real, double], kind) = (self.file.reading.reals, ty.bytes().unwrap_or(0) as i64);
        let (text, from) = (self.number(operand)?.0, operand.ty());
        match ty {
            _ if is_unsigned(from) && *ty == Type::INT => {
                let low = self
                    .applied(
                        "modulo",
                        &[format!("{text} + 2147483648_8"), "4294967296_8".to_owned()],
                    )?
                    .0;
                self.applied("int", &[format!("{low} - 2147483648_8")])
            }
            _ if is_unsigned(from) || !ty.is_arithmetic() => {
                Err(format!("the conversion of `{operand}` to `{ty}`"))
            }
            _ if *ty == CHARACTER => self.applied("achar", &[text]),
            _ if *from == CHARACTER && *ty == Type::INT => self.applied("ichar", &[text]),
            _ if *from == CHARACTER => self.converted(&operand.clone().cast(&Type::INT), ty),
            Type::Int(_)
                if let ExprKind::Int(value) = operand.kind()
                    && operand.origin().spelling().is_none()
                    && kind >= 4
                    && IntType::Int.holds(*value) =>
            {
                self.integer(*value, ty)
            }
            Type::Int(_) if kind == 4 => self.applied("int", &[text]),
            Type::Int(_) => self.applied("int", &[text, kind.to_string()]),
            _ if kind == real => self.applied("real", &[text]),
            _ if kind == double => self.applied("dble", &[text]),
            _ => self.applied("real", &[text, kind.to_string()]),
        }
    }

    fn floor(&self, dividend: &Expr, divisor: &Expr) -> Printed<Phrase> {
        if let Some(by) = divisor.const_int().filter(|by| by.count_ones() == 1) {
            return self.called("shifta", [dividend, &Expr::int(by.ilog2().into())]);
        }
        let [quotient, rest] =
            [BinOp::Div, BinOp::Rem].map(|op| Expr::binary(op, dividend.clone(), divisor.clone()));
        Ok(self.infix(
            "-",
            self.number(&quotient)?,
            self.number(&Expr::binary(BinOp::Lt, rest, Expr::int(0)))?,
        ))
    }
}
