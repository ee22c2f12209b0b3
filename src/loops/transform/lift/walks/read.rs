//! Reads expressions in which marks stand for the values of followed variables.

use super::sum::Sum;
use super::write::{Held, Writer, never_wraps};
use crate::loops::ir::{
    BinOp, Expr, ExprKind, IntType, Qualifiers, Type, UnOp, Var, VarData, VarId,
};

/// Placeholders never reach the output, so they take no identities from the kernel.
const FIRST_PLACEHOLDER: u32 = 1 << 30;

/// A larger bound comes from the type of a length, and says nothing of its value.
const MOST_KNOWN_REACH: i128 = 1 << 30;

pub struct Values {
    pub writer: Writer,
    /// For each placeholder: its value, if it is a mark.
    placeholders: Vec<Option<Held>>,
}

pub fn is_placeholder(var: &Var) -> bool {
    var.id.0 >= FIRST_PLACEHOLDER
}

impl Values {
    pub fn new(writer: Writer) -> Self {
        let placeholders = Vec::new();
        Self {
            writer,
            placeholders,
        }
    }

    /// A name for a value of `model`. With `held` it is a mark, which stands for that.
    pub fn placeholder(&mut self, model: &Var, held: Option<Held>) -> Var {
        let id = VarId(FIRST_PLACEHOLDER + self.placeholders.len() as u32);
        self.placeholders.push(held);
        VarData::local(id, model.name.clone(), model.ty.clone()).into()
    }

    pub fn marked(&self, expr: &Expr) -> Option<&Held> {
        let at = expr.as_var()?.id.0.checked_sub(FIRST_PLACEHOLDER)?;
        self.placeholders[at as usize].as_ref()
    }

    fn has_marks(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| self.marked(part).is_some())
    }

    /// The expression with values in place of its marks.
    pub fn written(&self, expr: &Expr) -> Expr {
        expr.replace(&mut |part| match part.kind() {
            ExprKind::Index(base, index) if self.has_marks(part) => {
                Some(self.element(base, index).at(part.origin().clone()))
            }
            ExprKind::Binary(BinOp::Add | BinOp::Sub, ..)
                if part.ty().is_pointer() && self.has_marks(part) && !part.has_side_effects() =>
            {
                Some(self.writer.value(&self.pointer(part), part.ty()))
            }
            _ => Some(self.writer.value(self.marked(part)?, part.ty())),
        })
    }

    /// `base[index]`, with all that moves in the subscript.
    fn element(&self, base: &Expr, index: &Expr) -> Expr {
        if base.has_side_effects() || index.has_side_effects() {
            return self.written(base).index(self.written(index));
        }
        let start = match base.ty().is_pointer() && self.has_marks(base) {
            true => self.pointer(base),
            false => Held::whole(self.written(base)),
        };
        let is_compound =
            |part: &Expr| (self.marked(part)).is_some_and(|held| held.sum.as_factor().is_none());
        let offset = self.offset(index);
        let is_unsigned = |ty: IntType| ty.max() > self.writer.distance.max();
        let stays_apart = match start.sum.terms.is_empty() {
            true => !index.any(&mut |part| is_compound(part)),
            // Converted to a signed type, it would hide what it is made of from the proofs.
            false => {
                (offset.as_factor()).is_some_and(|own| own.ty().as_int().is_some_and(is_unsigned))
            }
        };
        let reach = self.writer.range(&start.sum.plus(&offset)).high;
        let (sum, index) = match stays_apart {
            true => (start.sum, self.written(index)),
            false => (Sum::default(), self.writer.offset(&start.sum.plus(&offset))),
        };
        let from = flat_if_overrun(start.base.expect("a pointer has a base"), reach);
        let ty = match from.ty().is_array() || is_used_alike(from.ty(), base.ty()) {
            true => from.ty().clone(),
            false => base.ty().clone(),
        };
        let base = Some(from);
        self.writer.value(&Held { base, sum }, &ty).index(index)
    }

    /// The value of an integer or a pointer with no side effects.
    pub fn value(&self, expr: &Expr) -> Held {
        match expr.ty().as_int() {
            Some(ty) => Held {
                base: None,
                sum: self.congruent(expr, ty),
            },
            None => self.pointer(expr),
        }
    }

    pub fn exact(&self, expr: &Expr) -> Sum {
        let ty = expr.ty().as_int().expect("it is an integer");
        self.writer.converted(&self.congruent(expr, ty), ty)
    }

    /// A sum that converts to the value of `expr`, and is that value if `ty` never wraps.
    fn congruent(&self, expr: &Expr, ty: IntType) -> Sum {
        if let Some(constant) = expr.const_value().and_then(|own| own.as_int()) {
            return constant.into();
        }
        if let Some(held) = self.marked(expr) {
            return held.sum.clone();
        }
        let of = |operand| self.congruent(operand, ty);
        let taken_apart = match expr.kind() {
            ExprKind::Cast(inner) if ty != IntType::Bool => self.conversion(inner, ty),
            ExprKind::Unary(UnOp::Neg, inner) => Some(of(inner).scaled(-1)),
            ExprKind::Binary(BinOp::Sub, left, right) if left.ty().is_pointer() => {
                let (left, right) = (self.pointer(left), self.pointer(right));
                (left.base == right.base).then(|| left.sum.minus(&right.sum))
            }
            ExprKind::Binary(BinOp::Add, left, right) => Some(of(left).plus(&of(right))),
            ExprKind::Binary(BinOp::Sub, left, right) => Some(of(left).minus(&of(right))),
            ExprKind::Binary(BinOp::Mul, left, right) => {
                let (a, b) = (of(left), of(right));
                let is_scaling = a.as_constant().or(b.as_constant()).is_some();
                (is_scaling && a.is_modest() && b.is_modest()).then(|| a.times(&b))
            }
            _ => None,
        };
        taken_apart.unwrap_or_else(|| self.written(expr).into())
    }

    fn conversion(&self, inner: &Expr, to: IntType) -> Option<Sum> {
        let from = inner.ty().as_int()?;
        if !never_wraps(to) && from.bytes() >= to.bytes() && from != IntType::Bool {
            return Some(self.congruent(inner, from));
        }
        let sum = self.exact(inner);
        let keeps = to.holds(from.min()) && to.holds(from.max());
        (keeps || !never_wraps(to) || self.writer.range(&sum).fits(to)).then_some(sum)
    }

    /// A number of elements. Its terms are reordered and multiplied, so those that may be huge and
    /// cancel each other stay together.
    fn offset(&self, expr: &Expr) -> Sum {
        let sum = self.exact(expr);
        let may_be_huge = |factor: &&Expr| {
            let is_wide = |ty: IntType| ty.bytes() >= self.writer.distance.bytes();
            !self.writer.iterations.contains(factor) && factor.ty().as_int().is_some_and(is_wide)
        };
        match sum.factors().filter(may_be_huge).count() > 1 || !sum.is_modest() {
            true => self.written(expr).unwidened().clone().into(),
            false => sum,
        }
    }

    pub fn pointer(&self, expr: &Expr) -> Held {
        if let Some(held) = self.marked(expr) {
            return held.clone();
        }
        match expr.kind() {
            ExprKind::Binary(BinOp::Add, start, by) => self.pointer(start).moved(&self.offset(by)),
            ExprKind::Binary(BinOp::Sub, start, by) => {
                self.pointer(start).moved(&self.offset(by).scaled(-1))
            }
            ExprKind::Cast(inner) if inner.ty().element() == expr.ty().element() => {
                match inner.kind() {
                    _ if inner.ty().is_pointer() => self.pointer(inner),
                    // A pointer to a fixed row, such as `A[0]`, is how some code walks a whole array.
                    ExprKind::Index(_, row) if self.written(row).const_value().is_some() => {
                        Held::whole(self.written(inner).index(Expr::int(0)).address())
                    }
                    _ => Held::whole(self.written(inner).decayed()),
                }
            }
            ExprKind::AddressOf(object) => match object.kind() {
                ExprKind::Index(start, by)
                    if start.ty().is_pointer() || start.as_var().is_some() =>
                {
                    self.pointer(&start.clone().decayed())
                        .moved(&self.offset(by))
                }
                _ => Held::whole(self.written(expr)),
            },
            _ => Held::whole(self.written(expr)),
        }
    }
}

/// A pointer to a row, or one into the whole array if constants show that it goes `reach` elements, beyond the row.
/// A subscript of the row would tell the compiler, and the proofs, that it does not.
fn flat_if_overrun(start: Expr, reach: i128) -> Expr {
    let ExprKind::Cast(row) = start.kind() else {
        return start;
    };
    let extent =
        (row.ty().dimensions().0.first()).and_then(|extent| extent.const_value()?.as_int());
    let is_overrun = extent.is_some_and(|extent| (extent..MOST_KNOWN_REACH).contains(&reach));
    match row.kind() {
        ExprKind::Index(..) if is_overrun => row.clone().index(Expr::int(0)).address(),
        _ => start,
    }
}

/// Whether a pointer of type `own` may make the accesses of one of type `wanted`.
fn is_used_alike(own: &Type, wanted: &Type) -> bool {
    let of = |ty: &Type| match ty {
        Type::Pointer(_, qualifiers, _) => *qualifiers,
        _ => Qualifiers::default(),
    };
    of(own).is_volatile == of(wanted).is_volatile && of(own).is_const <= of(wanted).is_const
}
