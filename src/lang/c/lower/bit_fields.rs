//! Bit-fields. Each use is a call that is given the record's address, and is printed as the use.

use super::composite::symbol;
use super::stand_in::Recipe;
use super::{Lowered, Lowerer};
use crate::loops::ir::{
    BinOp, Bits, Callee, Expr, ExprKind, Form, IntType, Name, Part, Subject, Type,
};
use lang_c::span::Span;

const WORD: Type = Type::Int(IntType::ULongLong);

pub fn has_bit_fields(ty: &Type) -> bool {
    let fields = ty.dimensions().1.as_record().map(|record| &record.fields);
    (fields.into_iter().flatten()).any(|field| field.bits.is_some() || has_bit_fields(&field.ty))
}

/// The record's address and the member, if the expression reads a bit-field.
pub fn as_bit_field(expr: &Expr) -> Option<(&Expr, &Name, Bits)> {
    let ExprKind::Call(Callee::Defined(function), arguments) = expr.kind() else {
        return None;
    };
    let Some(Form::Postfix(parts)) = &function.form else {
        return None;
    };
    let [Part::Member(_, name)] = &parts[..] else {
        return None;
    };
    let fields = &arguments[0].ty().element()?.as_record()?.fields;
    Some((
        &arguments[0],
        name,
        fields.iter().find(|field| field.name == *name)?.bits?,
    ))
}

impl Lowerer<'_> {
    /// The value of the bit-field at `position` in a record.
    pub(super) fn bit_field(&mut self, record: Expr, position: usize, span: Span) -> Lowered<Expr> {
        let field = record
            .ty()
            .as_record()
            .map(|own| own.fields[position].clone());
        let Some((bits, field)) = field
            .and_then(|field| Some((field.bits?, field)))
            .filter(|_| record.is_lvalue())
        else {
            return self.refuse(span, "a bit-field of a value that is in no variable");
        };
        // gcc computes with these in their own width, and clang in 64 bits.
        if (33..64).contains(&bits.width) || bits.start % 8 + bits.width > 64 {
            return self.refuse(
                span,
                format!("`{}`, a bit-field of {} bits,", field.name, bits.width),
            );
        }
        let body = format!("{}; {}", loaded(bits), extracted(bits));
        let form = Form::Postfix(vec![Part::Member(0, field.name.clone())]);
        let pointer = self.address_of(record);
        self.access(&field.name, bits, body, form, &[pointer], span)
    }

    /// `field = value`, `field op= value`, or `field++` if it `yields_old`.
    pub(super) fn set_bit_field(
        &mut self,
        field: &Expr,
        op: Option<BinOp>,
        value: Expr,
        yields_old: bool,
        span: Span,
    ) -> Lowered<Expr> {
        let Some((pointer, name, bits)) = as_bit_field(field) else {
            return self.refuse(span, "this assignment");
        };
        let (symbol, shift) = (op.map_or("", symbol), bits.start % 8);
        let mask = format!("{}uLL", u64::MAX >> (64 - bits.width) << shift);
        let new = if op.is_some() {
            format!("$u {symbol} $b")
        } else {
            "$b".to_owned()
        };
        let stores: String = bytes(bits)
            .map(|(byte, shift)| format!("{byte} = $t >> {shift}; "))
            .collect();
        let body = format!(
            "{}; $u = {}; $t = $t & ~{mask} | (unsigned long long)({})({new}) << {shift} & {mask}; {stores}{}",
            loaded(bits),
            extracted(bits),
            bits.ty.name(),
            if yields_old {
                "$u".to_owned()
            } else {
                extracted(bits)
            }
        );
        let member = Part::Member(0, name.clone());
        let form = match yields_old {
            true => Form::Prefix(vec![member, symbol.repeat(2).as_str().into()]),
            false => Form::Infix(vec![
                member,
                format!(" {symbol}= ").as_str().into(),
                Part::Value(1),
            ]),
        };
        self.access(
            name,
            bits,
            body,
            form,
            &[pointer.clone(), value.decayed()],
            span,
        )
    }

    fn access(
        &mut self,
        name: &Name,
        bits: Bits,
        body: String,
        form: Form,
        arguments: &[Expr],
        span: Span,
    ) -> Lowered<Expr> {
        let ty = Type::Int(promoted(bits));
        let record = arguments[0].clone().index(Expr::int(0));
        let fields = record.ty().as_record().map_or(&[][..], |own| &own.fields);
        let is_volatile = record.qualifiers().is_volatile
            || fields
                .iter()
                .any(|own| own.name == *name && own.qualifiers.is_volatile);
        let mut recipe = Recipe::new(&super::stand_in::types(arguments), &ty, body)
            .with('t', WORD)
            .with('u', ty.clone())
            .written(form)
            .writing(is_volatile.then_some(Subject::Anything));
        recipe.is_confined = true;
        self.call_by_recipe(&format!(".{name}"), &recipe, arguments, span)
    }
}

/// The type that C computes with.
fn promoted(bits: Bits) -> IntType {
    match bits.width {
        ..32 => IntType::Int,
        32 if bits.ty.is_signed() => IntType::Int,
        32 => IntType::UInt,
        _ => bits.ty,
    }
}

/// Each byte that the field has a part in, with the place of that in `$t`.
fn bytes(bits: Bits) -> impl Iterator<Item = (String, u64)> {
    let first = bits.start / 8;
    (first..(bits.start + bits.width).div_ceil(8))
        .map(move |at| (format!("((unsigned char *)$a)[{at}]"), 8 * (at - first)))
}

fn loaded(bits: Bits) -> String {
    let parts: Vec<_> = bytes(bits)
        .map(|(byte, shift)| format!("(unsigned long long){byte} << {shift}"))
        .collect();
    format!("$t = {}", parts.join(" | "))
}

fn extracted(Bits { ty, start, width }: Bits) -> String {
    match ty.is_signed() {
        true => format!(
            "(long long)($t << {}) >> {}",
            64 - start % 8 - width,
            64 - width
        ),
        false => format!("$t >> {} & {}uLL", start % 8, u64::MAX >> (64 - width)),
    }
}
