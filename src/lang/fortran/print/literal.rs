//! Numbers that the user did not spell.

use super::expr::{PRIMARY, Phrase};
use super::{Printed, Printer};
use crate::lang::fortran::syntax::expression::SUM;
use crate::lang::fortran::types::CHARACTER;
use crate::loops::ir::{FloatType, Type};

impl Printer<'_> {
    pub(super) fn integer(&self, value: i128, ty: &Type) -> Printed<Phrase> {
        let suffix = if *ty == Type::INT {
            String::new()
        } else {
            format!("_{}", ty.bytes().unwrap_or(0))
        };
        Ok(match u8::try_from(value) {
            Ok(letter) if *ty == CHARACTER && letter.is_ascii_alphanumeric() => {
                (format!("'{}'", char::from(letter)), PRIMARY)
            }
            _ if *ty == CHARACTER => self.applied("achar", &[value.to_string()])?,
            // Its magnitude is no value of the type.
            _ if ty.as_int().is_some_and(|own| own.min() == value) => {
                (format!("{}{suffix} - 1{suffix}", value + 1), SUM)
            }
            _ => (
                format!("{value}{suffix}"),
                if value < 0 { SUM } else { PRIMARY },
            ),
        })
    }

    pub(super) fn real(&self, value: f64, ty: &Type) -> Printed<Phrase> {
        let ([real, double], kind) = (self.file.reading.reals, ty.bytes().unwrap_or(0) as i64);
        let digits = if *ty == Type::Float(FloatType::Float) {
            format!("{:?}", value as f32)
        } else {
            format!("{value:?}")
        };
        let text = match () {
            () if !value.is_finite() => return Err(format!("the number {value}")),
            () if kind == real => digits,
            () if kind == double && digits.contains('e') => digits.replace('e', "d"),
            () if kind == double => digits + "d0",
            () => format!("{digits}_{kind}"),
        };
        Ok((
            text,
            if value.is_sign_negative() {
                SUM
            } else {
                PRIMARY
            },
        ))
    }
}
