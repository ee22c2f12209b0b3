//! The initialiser of a static variable as the values of its scalars, which is how its image is made.

use crate::loops::ir::{Callee, Constant, Expr, ExprKind, Init, IntType, Record, Shape, Type};

/// `init` with bit-fields packed into their bytes, and composite numbers taken apart. None if a value
/// of those cannot be worked out.
pub fn in_scalars(ty: &Type, init: Init) -> Option<Init> {
    match (ty, init) {
        (Type::Struct(record), Init::Value(value)) => {
            let parts = match record.shape {
                Shape::Complex => complex(&value)?.map(Constant::Float),
                Shape::Wide => wide(&value)
                    .map(|whole| [whole, whole >> 64])?
                    .map(Constant::Int),
                _ => return None,
            };
            let pairs = parts.into_iter().zip(&record.fields);
            let values =
                pairs.map(|(part, field)| Expr::constant(part, &field.ty).map(Init::Value));
            values.collect::<Option<_>>().map(Init::List)
        }
        (Type::Struct(record), Init::List(items)) => members(record, items),
        (Type::Array(element, _), Init::List(items)) if ty.dimensions().1.as_record().is_some() => {
            let items = items.into_iter().map(|item| in_scalars(element, item));
            items.collect::<Option<_>>().map(Init::List)
        }
        (_, other) => Some(other),
    }
}

/// Whether a value is the address of a function, which an image cannot hold.
pub fn has_call(init: &Init, ty: &Type) -> bool {
    let is_call = |value: &Expr| value.any(&mut |node| matches!(node.kind(), ExprKind::Call(..)));
    init.values(ty).iter().any(|(_, value)| {
        value.ty().is_pointer() && is_call(value) && value.as_function().is_none()
    })
}

fn members(record: &Record, mut items: Vec<Init>) -> Option<Init> {
    if !record
        .fields
        .iter()
        .any(|field| field.bits.is_some() || field.ty.dimensions().1.as_record().is_some())
    {
        return Some(Init::List(items));
    }
    let mut bytes = vec![0u8; usize::try_from(record.bytes).ok()?];
    for (field, item) in record.fields.iter().zip(&items) {
        if let (Some(bits), Init::Value(value)) = (field.bits, item) {
            let value = value.const_value()?.as_int()?;
            for at in (0..bits.width)
                .filter(|at| value >> at & 1 == 1)
                .map(|at| bits.start + at)
            {
                bytes[(at / 8) as usize] |= 1 << (at % 8);
            }
        }
    }
    for (field, item) in record.fields.iter().zip(&mut items) {
        let own = &bytes[field.offset as usize..][..field.ty.bytes()? as usize];
        let byte = |&byte: &u8| Init::Value(Expr::int_of(byte.into(), IntType::UChar));
        *item = match field.bits {
            Some(_) => Init::List(own.iter().map(byte).collect()),
            None => in_scalars(&field.ty, item.clone())?,
        };
    }
    Some(Init::List(items))
}

/// The operator or the function of a call, and its arguments.
fn operation(value: &Expr) -> Option<(&str, &[Expr])> {
    match value.kind() {
        ExprKind::Call(Callee::Defined(function), arguments) => {
            Some((function.name.trim_start_matches("operator "), arguments))
        }
        _ => None,
    }
}

fn complex(value: &Expr) -> Option<[f64; 2]> {
    if let Some(real) = value.const_value() {
        return Some([real.as_f64(), 0.0]);
    }
    if let ExprKind::Cast(inner) = value.kind() {
        return complex(inner).filter(|_| value.ty().shape() == Some(Shape::Complex));
    }
    let (name, arguments) = operation(value)?;
    Some(
        match (
            name,
            &arguments.iter().map(complex).collect::<Option<Vec<_>>>()?[..],
        ) {
            ("I", &[[size, _]]) => [0.0, size],
            ("__builtin_complex", &[[re, _], [im, _]]) => [re, im],
            ("-", &[[a, b]]) => [-a, -b],
            ("+", &[[a, b], [c, d]]) => [a + c, b + d],
            ("-", &[[a, b], [c, d]]) => [a - c, b - d],
            ("*", &[[a, b], [c, d]]) => [a * c - b * d, a * d + b * c],
            ("/", &[[a, b], [c, 0.0]]) => [a / c, b / c],
            _ => return None,
        },
    )
}

fn wide(value: &Expr) -> Option<i128> {
    if let Some(narrow) = value.const_value() {
        return narrow.as_int();
    }
    if let ExprKind::Cast(inner) = value.kind() {
        return wide(inner).filter(|_| value.ty().shape() == Some(Shape::Wide));
    }
    let (name, arguments) = operation(value)?;
    Some(
        match (
            name,
            &arguments.iter().map(wide).collect::<Option<Vec<_>>>()?[..],
        ) {
            ("-", &[a]) => a.wrapping_neg(),
            ("~", &[a]) => !a,
            ("+", &[a, b]) => a.wrapping_add(b),
            ("-", &[a, b]) => a.wrapping_sub(b),
            ("*", &[a, b]) => a.wrapping_mul(b),
            ("<<", &[a, b]) => a.checked_shl(b.try_into().ok()?)?,
            ("|", &[a, b]) => a | b,
            _ => return None,
        },
    )
}
