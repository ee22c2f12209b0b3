//! The values and types of literals.

use crate::loops::ir::{DataModel, Expr, FloatType, IntType};
use lang_c::ast::{Float, FloatBase, FloatFormat, Integer, IntegerBase};

pub fn integer(literal: &Integer, model: &DataModel) -> Option<Expr> {
    let radix = match literal.base {
        IntegerBase::Binary => 2,
        IntegerBase::Octal => 8,
        IntegerBase::Decimal => 10,
        IntegerBase::Hexadecimal => 16,
    };
    let value = i128::from_str_radix(&literal.number, radix)
        .ok()
        .filter(|_| !literal.suffix.imaginary)?;
    let ranks = &model.ranks()[literal.suffix.size as usize..];
    let is_allowed = |ty: &IntType| {
        if ty.is_signed() {
            !literal.suffix.unsigned
        } else {
            literal.suffix.unsigned || radix != 10
        }
    };
    let ty = ranks
        .iter()
        .flat_map(|&rank| [rank, rank.unsigned()])
        .filter(is_allowed)
        .find(|ty| ty.holds(value))?;
    Some(Expr::int_of(value, ty))
}

pub fn floating(literal: &Float, model: &DataModel) -> Option<Expr> {
    let ty = match literal.suffix.format {
        FloatFormat::Float => FloatType::Float,
        FloatFormat::Double => model.constant,
        FloatFormat::LongDouble => model.long_double,
        FloatFormat::TS18661Format(_) => return None,
    };
    let value = match (&literal.base, ty) {
        (FloatBase::Hexadecimal, _) => hexadecimal(&literal.number)?,
        // Going through `f64` would round twice.
        (FloatBase::Decimal, FloatType::Float) => literal.number.parse::<f32>().ok()?.into(),
        (FloatBase::Decimal, _) => literal.number.parse().ok()?,
    };
    Some(Expr::float(value, ty))
}

/// `1.8p3`, if a `double` holds its digits exactly.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16)
        .ok()
        .filter(|&digits| digits as f64 as u128 == digits)?;
    let exponent = exponent
        .parse::<i32>()
        .ok()?
        .checked_sub(4 * fraction.len() as i32)?;
    Some(digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// `'a'`: an `int` with the value of a `char`.
pub fn character(token: &str, model: &DataModel) -> Option<Expr> {
    let [byte] = bytes(token)?[..] else {
        return None;
    };
    Some(Expr::int_of(model.char.wrap(byte.into()), IntType::Int))
}

/// The bytes between the quotes of a narrow string or character in ASCII.
pub fn bytes(token: &str) -> Option<Vec<u8>> {
    let mut rest = token
        .strip_prefix(['"', '\''])?
        .strip_suffix(['"', '\''])
        .filter(|text| text.is_ascii())?;
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let (digits, radix, most) = escape
            .strip_prefix('x')
            .map_or((escape, 8, 3), |digits| (digits, 16, usize::MAX));
        let count = digits
            .chars()
            .take(most)
            .take_while(|digit| digit.is_digit(radix))
            .count();
        if count > 0 {
            bytes.push(u8::from_str_radix(&digits[..count], radix).ok()?);
            rest = &digits[count..];
        } else {
            bytes.push(
                b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"["abefnrtv\\'\"?".find(escape.get(..1)?)?],
            );
            rest = &escape[1..];
        }
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
