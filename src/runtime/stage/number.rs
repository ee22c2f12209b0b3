//! The Rust types that a kernel computes with, and their C.

use crate::loops::analysis::Interval;

/// A type of a kernel's values: `f32`, `f64`, or an integer of 8 to 64 bits.
pub trait Number: Copy + Default + InC + 'static {}

/// `f32` and `f64`.
pub trait Float: Number {}

/// Its arithmetic wraps round, as with `wrapping_add`.
pub trait Integer: Number {}

/// It cannot be named outside the crate, so no other type can be a [`Number`].
pub trait InC {
    const NAME: &'static str;
    /// An integer's least and greatest value.
    const RANGE: Option<(i128, i128)>;

    fn literal(self) -> String;
    fn whole(self) -> Option<i128>;

    fn interval() -> Interval {
        Self::RANGE.map_or(Interval::ANY, |(low, high)| Interval::new(low, high))
    }

    /// The type in which its arithmetic may wrap round.
    fn unsigned() -> &'static str {
        match Self::interval().high > i128::from(u32::MAX) {
            true => "unsigned long long",
            false => "unsigned",
        }
    }

    /// What ends the name of a function of `<math.h>` for it.
    fn suffix() -> &'static str {
        if Self::NAME == "float" { "f" } else { "" }
    }
}

macro_rules! integers {
    ($($ty:ty: $name:literal $suffix:literal),*) => {$(
        impl Number for $ty {}
        impl Integer for $ty {}
        impl InC for $ty {
            const NAME: &'static str = $name;
            const RANGE: Option<(i128, i128)> = Some((<$ty>::MIN as i128, <$ty>::MAX as i128));

            fn literal(self) -> String {
                match i128::from(self) {
                    // C has no negative literals, and the least value's negation does not fit.
                    least @ ..0 if self == <$ty>::MIN => format!("({}{} - 1)", least + 1, $suffix),
                    value => format!("{value}{}", $suffix),
                }
            }

            fn whole(self) -> Option<i128> {
                Some(self.into())
            }
        }
    )*};
}

integers!(i8: "signed char" "", u8: "unsigned char" "", i16: "short" "", u16: "unsigned short" "",
    i32: "int" "", u32: "unsigned" "u", i64: "long long" "LL", u64: "unsigned long long" "ULL");

macro_rules! floats {
    ($($ty:ty: $name:literal),*) => {$(
        impl Number for $ty {}
        impl Float for $ty {}
        impl InC for $ty {
            const NAME: &'static str = $name;
            const RANGE: Option<(i128, i128)> = None;

            fn literal(self) -> String {
                let sign = if self.is_sign_negative() { "-" } else { "" };
                match self {
                    _ if self.is_nan() => format!("{sign}__builtin_nan{}(\"\")", Self::suffix()),
                    _ if self.is_infinite() => format!("{sign}__builtin_inf{}()", Self::suffix()),
                    _ => format!("{self:?}{}", Self::suffix()),
                }
            }

            fn whole(self) -> Option<i128> {
                None
            }
        }
    )*};
}

floats!(f32: "float", f64: "double");
