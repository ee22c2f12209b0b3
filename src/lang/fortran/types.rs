//! The types that stand for Fortran's where C has none.

use crate::loops::ir::{BinOp, Expr, ExprKind, Field, IntType, Record, Shape, Type, UnOp};

/// The default `logical`. No rewrite makes this type on a 64-bit target, so the printer can tell it.
pub const LOGICAL: Type = Type::Int(IntType::Long32);
/// One character.
pub const CHARACTER: Type = Type::Int(IntType::UChar);

pub fn is_logical(ty: &Type) -> bool {
    *ty == LOGICAL || *ty == Type::Int(IntType::Bool)
}

/// Whether Fortran sees a logical value in it. To the IR a comparison is an `int`.
pub fn is_truth(expr: &Expr) -> bool {
    match expr.kind() {
        ExprKind::Binary(op, ..) => op.is_comparison() || matches!(op, BinOp::And | BinOp::Or),
        ExprKind::Unary(op, _) => *op == UnOp::Not,
        ExprKind::Conditional(_, then, _) => is_truth(then),
        ExprKind::Cast(inner) => is_logical(expr.ty()) || is_truth(inner),
        _ => is_logical(expr.ty()),
    }
}

pub fn is_number(expr: &Expr) -> bool {
    expr.ty().is_arithmetic() && !is_truth(expr) && *expr.ty() != CHARACTER
}

/// The complex type whose parts have the type `part`.
pub fn complex(part: &Type) -> Type {
    let bytes = part.bytes().unwrap_or(0);
    let field = |(name, offset): (&str, u64)| Field {
        name: name.into(),
        ty: part.clone(),
        qualifiers: Default::default(),
        offset,
        bits: None,
        origin: Default::default(),
    };
    let (name, fields) = (
        format!("complex({bytes})").into(),
        [("re", 0), ("im", bytes)].map(field).into(),
    );
    Type::Struct(
        Record {
            name,
            fields,
            bytes: 2 * bytes,
            align: bytes,
            shape: Shape::Complex,
        }
        .into(),
    )
}

/// The type of a complex number's parts.
pub fn part_of(ty: &Type) -> Option<&Type> {
    Some(&ty.as_record()?.fields.first()?.ty)
}

pub fn is_complex(value: &Expr) -> bool {
    part_of(value.ty()).is_some()
}
