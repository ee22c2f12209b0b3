//! Numbers that the IR holds as records: complex ones, `__int128` and vectors.
//!
//! Their operators and conversions are calls, printed as the operators and casts that they were. An
//! operator is made where it is read. A conversion may be implied anywhere, so it is first left as the
//! IR's cast, and [`Lowerer::settled`] then replaces all of those.

use super::stand_in::{Recipe, types};
use super::{Lowered, Lowerer};
use crate::loops::ir::{
    BinOp, Expr, ExprKind, Field, Form, IntType, Origin, Part, Qualifiers, Record, Shape, Stmt,
    StmtKind, Type, UnOp,
};
use lang_c::span::Span;

pub fn symbol(op: BinOp) -> &'static str {
    crate::loops::ir::operator(op).0
}

/// The type of the first member: of a complex number's parts, or of a vector's lanes.
pub fn part(ty: &Type) -> &Type {
    ty.as_record()
        .map_or(ty, |record| record.fields[0].ty.dimensions().1)
}

impl Lowerer<'_> {
    /// A number whose members follow each other.
    pub(super) fn composite(
        &mut self,
        name: &str,
        shape: Shape,
        align: u64,
        members: &[(&str, Type)],
    ) -> Type {
        self.tables.has_composite_numbers = true;
        let (mut fields, mut bytes) = (Vec::new(), 0);
        for (name, ty) in members {
            fields.push(Field {
                name: (*name).into(),
                ty: ty.clone(),
                qualifiers: Qualifiers::default(),
                offset: bytes,
                bits: None,
                origin: Origin::default(),
            });
            bytes += ty.bytes().unwrap_or(0);
        }
        Type::Struct(
            Record {
                name: name.into(),
                fields,
                bytes,
                align,
                shape,
            }
            .into(),
        )
    }

    /// The type of the usual arithmetic conversions.
    pub(super) fn common(&mut self, a: &Type, b: &Type) -> Type {
        let is_real = |ty: &&Type| ty.is_float();
        let float = [part(a), part(b)]
            .into_iter()
            .filter(is_real)
            .cloned()
            .reduce(|a, b| a.common(&b));
        match (a.shape(), b.shape(), float) {
            (Some(Shape::Vector), ..) => a.clone(),
            (_, Some(Shape::Vector), _) => b.clone(),
            (Some(Shape::Complex), _, Some(Type::Float(ty)))
            | (_, Some(Shape::Complex), Some(Type::Float(ty))) => self.complex(ty),
            (.., Some(float)) => float,
            (Some(_), Some(_), _) if a != b => self.wide(false),
            (Some(_), ..) => a.clone(),
            _ => b.clone(),
        }
    }

    /// `left op right`, of which one at least is composite.
    pub(super) fn composite_binary(
        &mut self,
        op: BinOp,
        left: Expr,
        right: Expr,
        span: Span,
    ) -> Lowered<Expr> {
        let (left, right) = (left.decayed(), right.decayed());
        let is_shift = matches!(op, BinOp::Shl | BinOp::Shr);
        let narrowed = |own: Expr, ty: &Type| {
            if own.ty().is_composite_number() {
                own.cast(ty)
            } else {
                own
            }
        };
        if left.ty().is_pointer() || right.ty().is_pointer() || is_shift && left.ty().is_int() {
            let count = Type::Int(IntType::LongLong);
            return Ok(Expr::binary(
                op,
                narrowed(left, &count),
                narrowed(right, &count),
            ));
        }
        let ty = if is_shift {
            left.ty().clone()
        } else {
            self.common(left.ty(), right.ty())
        };
        let returns = if op.is_comparison() {
            Type::INT
        } else {
            ty.clone()
        };
        let arguments = [left, right];
        let params = types(&arguments);
        let recipe = match ty.shape() {
            Some(Shape::Complex) => {
                Recipe::new(&params, &returns, super::complex::binary(op, &params, &ty))
            }
            Some(Shape::Wide) => Recipe::new(&params, &returns, super::wide::binary(op, &ty))
                .with('x', ty.clone())
                .with('y', ty),
            Some(_) if op.is_comparison() => {
                return self.refuse(span, "comparing vectors with an operator");
            }
            Some(_) => Recipe::intrinsic(&params, &returns, ""),
            None => {
                let [left, right] = arguments.map(|own| narrowed(own, &ty));
                return Ok(Expr::binary(op, left, right));
            }
        };
        let form = Form::Infix(vec![
            Part::Operand(0),
            format!(" {} ", symbol(op)).as_str().into(),
            Part::Operand(1),
        ]);
        self.call_by_recipe(
            &format!("operator {}", symbol(op)),
            &recipe.written(form),
            &arguments,
            span,
        )
    }

    /// `target op= value`, or `target++` if it `yields_old`.
    pub(super) fn composite_update(
        &mut self,
        op: BinOp,
        target: Expr,
        value: Expr,
        yields_old: bool,
        span: Span,
    ) -> Lowered<Expr> {
        let is_plain =
            target.as_var().is_some() || !target.has_side_effects() && !value.has_side_effects();
        if is_plain && !yields_old {
            let value = self.composite_binary(op, target.clone(), value, span)?;
            return Ok(Expr::assign(target, value));
        }
        let (ty, symbol) = (target.ty().clone(), symbol(op));
        let (body, form) = match yields_old {
            true => (
                format!("$t = *$a; *$a = $t {symbol} $b; return $t"),
                Form::Prefix(vec![Part::Object(0), symbol.repeat(2).as_str().into()]),
            ),
            false => (
                format!("$t = *$a {symbol} $b; *$a = $t; return $t"),
                Form::Infix(vec![
                    Part::Object(0),
                    format!(" {symbol}= ").as_str().into(),
                    Part::Value(1),
                ]),
            ),
        };
        let arguments = [self.address_of(target), value];
        let recipe = Recipe::new(&types(&arguments), &ty, body)
            .with('t', ty.clone())
            .written(form);
        self.call_by_recipe(&format!("operator {symbol}="), &recipe, &arguments, span)
    }

    /// `-operand` or `~operand`
    pub(super) fn composite_unary(&mut self, op: UnOp, operand: Expr, span: Span) -> Lowered<Expr> {
        let (ty, symbol) = (
            operand.ty().clone(),
            if op == UnOp::Neg { "-" } else { "~" },
        );
        let params = [ty.clone()];
        let recipe = match (ty.shape(), op) {
            (Some(Shape::Complex), UnOp::Neg) => {
                Recipe::new(&params, &ty, "$r.re = -$a.re; $r.im = -$a.im")
            }
            (Some(Shape::Complex), _) => Recipe::new(&params, &ty, "$r.re = $a.re; $r.im = -$a.im"),
            (Some(Shape::Wide), UnOp::Neg) => Recipe::new(&params, &ty, "return 0 - $a"),
            (Some(Shape::Wide), _) => Recipe::new(&params, &ty, "$r.lo = ~$a.lo; $r.hi = ~$a.hi"),
            _ => Recipe::intrinsic(&params, &ty, ""),
        };
        // It is put in parentheses, so that two minus signs never meet.
        let form = Form::Infix(vec![symbol.into(), Part::Operand(0)]);
        self.call_by_recipe(
            &format!("operator {symbol}"),
            &recipe.written(form),
            &[operand],
            span,
        )
    }

    fn conversion(&mut self, value: &Expr, to: &Type, span: Span) -> Lowered<Expr> {
        let (from, is_test) = (value.ty(), *to == Type::Int(IntType::Bool));
        let params = [from.clone()];
        let recipe = match (from.shape(), to.shape()) {
            (Some(Shape::Vector), _) | (_, Some(Shape::Vector)) => {
                Recipe::intrinsic(&params, to, "")
            }
            _ if is_test => Recipe::new(&params, to, "$a != 0"),
            (Some(Shape::Complex), Some(Shape::Complex)) => {
                Recipe::new(&params, to, "$r.re = $a.re; $r.im = $a.im")
            }
            (_, Some(Shape::Complex)) => Recipe::new(&params, to, "$r.re = $a; $r.im = 0"),
            (Some(Shape::Complex), _) => Recipe::new(&params, to, "return $a.re"),
            _ => Recipe::new(&params, to, super::wide::conversion(from, to)),
        };
        let form = Form::Prefix(vec![format!("({to})").as_str().into(), Part::Operand(0)]);
        self.call_by_recipe(
            &format!("({to})"),
            &recipe.written(form),
            std::slice::from_ref(value),
            span,
        )
    }

    /// The statements with a call for each conversion and each test of a composite number.
    pub(super) fn settled(&mut self, body: Vec<Stmt>, span: Span) -> Lowered<Vec<Stmt>> {
        if !self.tables.has_composite_numbers {
            return Ok(body);
        }
        let mut failure = None;
        let settle = |stmt: &Stmt| {
            with_tests(stmt).map_exprs(&mut |expr| self.settled_expr(expr, span, &mut failure))
        };
        let body = body.iter().map(settle).collect();
        failure.map_or(Ok(body), Err)
    }

    fn settled_expr(&mut self, expr: &Expr, span: Span, failure: &mut Option<String>) -> Expr {
        let mut tests = match expr.kind() {
            ExprKind::Binary(BinOp::And | BinOp::Or, ..) => 0..2,
            ExprKind::Unary(UnOp::Not, _) | ExprKind::Conditional(..) => 0..1,
            _ => 0..0,
        };
        let expr = expr.map_children(&mut |own| {
            let own = tests.next().map_or_else(|| own.clone(), |_| tested(own));
            self.settled_expr(&own, span, failure)
        });
        match (expr.kind(), expr.ty()) {
            (ExprKind::Cast(value), to)
                if *to != Type::Void
                    && (to.is_composite_number() || value.ty().is_composite_number()) =>
            {
                self.conversion(value, to, span).unwrap_or_else(|why| {
                    *failure = Some(why);
                    expr.clone()
                })
            }
            _ => expr,
        }
    }
}

fn tested(value: &Expr) -> Expr {
    match value.ty().is_composite_number() {
        true => value.clone().cast(&Type::Int(IntType::Bool)),
        false => value.clone(),
    }
}

/// The statement with each of its tests, and of those within, made a scalar.
fn with_tests(stmt: &Stmt) -> Stmt {
    let mut kind = stmt.kind().clone();
    match &mut kind {
        StmtKind::If(test, ..) => *test = tested(test),
        StmtKind::For(counted) => counted.cond = tested(&counted.cond),
        StmtKind::While(other) => other.cond = tested(&other.cond),
        _ => {}
    }
    stmt.with_kind(kind)
        .map_bodies(&mut |body| body.iter().map(with_tests).collect())
}
