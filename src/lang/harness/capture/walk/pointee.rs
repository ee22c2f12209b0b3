//! The type of what a pointer leads to, where its declaration does not tell.

use crate::lang::harness::memory::{all_exprs, used_as};
use crate::loops::ir::{Expr, IntType, Kernel, Type};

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
fn completed(kernel: &Kernel, ty: Type) -> Type {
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
