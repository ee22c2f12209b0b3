//! The type of what a pointer leads to, where its declaration does not tell.

use crate::loops::ir::{Expr, ExprKind, IntType, Kernel, Type};
use crate::loops::transform::with_callees;

/// What a pointer leads to. For a `void *` that is what the kernel converts it to, or else bytes.
pub fn pointee(kernel: &Kernel, pointer: &Type, is_pointer: &dyn Fn(&Expr) -> bool) -> Type {
    let declared = pointer
        .element()
        .filter(|element| **element != Type::Void)
        .cloned();
    let found = declared.or_else(|| used_as(kernel, is_pointer));
    found.map_or(Type::Int(IntType::UChar), |ty| completed(kernel, ty))
}

/// A `struct` that was only named where a pointer to it was declared, as in a list, with its members.
pub fn completed(kernel: &Kernel, ty: Type) -> Type {
    let Some(named) = ty.as_record().filter(|own| own.fields.is_empty()) else {
        return ty;
    };
    let variables = kernel
        .params
        .iter()
        .chain(&kernel.globals)
        .map(|var| &var.ty);
    let mut open: Vec<&Type> = variables
        .chain(all_exprs(kernel).into_iter().map(Expr::ty))
        .collect();
    while let Some(next) = open.pop() {
        match next.as_record() {
            Some(record) if record.name == named.name && !record.fields.is_empty() => {
                return next.clone();
            }
            Some(record) => open.extend(record.fields.iter().map(|field| &field.ty)),
            None => open.extend(next.element()),
        }
    }
    ty
}

/// Whether `expr` is the member that the name of a leaf ends in.
pub fn is_member(expr: &Expr, leaf: &str) -> bool {
    match (expr.kind(), expr.children().next().map(Expr::ty)) {
        (ExprKind::Field(_, position), Some(Type::Struct(record))) => {
            leaf.ends_with(&format!(".{}", record.fields[*position].name))
        }
        _ => false,
    }
}

/// Every expression of the kernel, and then those of the functions that it calls.
pub fn all_exprs(kernel: &Kernel) -> Vec<&Expr> {
    let mut own = Vec::new();
    (kernel.body.iter()).for_each(|stmt| stmt.walk_exprs(&mut |expr| own.push(expr)));
    with_callees(own)
}

/// What a `void *` is first converted to.
pub fn used_as(kernel: &Kernel, is_pointer: &dyn Fn(&Expr) -> bool) -> Option<Type> {
    all_exprs(kernel)
        .into_iter()
        .find_map(|expr| match (expr.kind(), expr.ty().element()) {
            (ExprKind::Cast(inner), Some(target)) if is_pointer(inner) && *target != Type::Void => {
                Some(target.clone())
            }
            _ => None,
        })
}
