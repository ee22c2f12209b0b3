//! C's types, their sizes and their conversions.

use super::{Constant, Expr, Record, Var};
use std::sync::Arc;

/// An integer type. An `enum` is its underlying type. Where targets differ, each form is a type of
/// its own, and the [`super::DataModel`] says which one a kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntType {
    Bool,
    /// Plain `char` where it is signed.
    Char,
    /// Plain `char` where it is not.
    CharUnsigned,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    /// `long` where it has 32 bits.
    Long32,
    ULong32,
    /// `long` where it has 64. Where it does not, a rewrite's own numbers may still have this type,
    /// and are printed as `long long`.
    Long,
    ULong,
    LongLong,
    ULongLong,
}

impl IntType {
    /// The size.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Bool | Self::Char | Self::CharUnsigned | Self::SChar | Self::UChar => 1,
            Self::Short | Self::UShort => 2,
            Self::Int | Self::UInt | Self::Long32 | Self::ULong32 => 4,
            Self::Long | Self::ULong | Self::LongLong | Self::ULongLong => 8,
        }
    }

    /// Whether it has negative values.
    pub fn is_signed(self) -> bool {
        use IntType::*;
        matches!(self, Char | SChar | Short | Int | Long32 | Long | LongLong)
    }

    /// The least value.
    pub fn min(self) -> i128 {
        if self.is_signed() { -self.max() - 1 } else { 0 }
    }

    /// The greatest value.
    pub fn max(self) -> i128 {
        match self {
            Self::Bool => 1,
            _ => (1 << (8 * self.bytes() - u64::from(self.is_signed()))) - 1,
        }
    }

    /// Whether `value` is one of its values.
    pub fn holds(self, value: i128) -> bool {
        (self.min()..=self.max()).contains(&value)
    }

    /// `value` converted to this type.
    pub fn wrap(self, value: i128) -> i128 {
        match self {
            Self::Bool => i128::from(value != 0),
            _ => (value.wrapping_sub(self.min()) & (self.max() - self.min())) + self.min(),
        }
    }

    /// The type after the integer promotions.
    pub fn promoted(self) -> Self {
        if self.bytes() < 4 { Self::Int } else { self }
    }

    /// The unsigned type of the same rank.
    pub fn unsigned(self) -> Self {
        match self {
            Self::Char | Self::CharUnsigned | Self::SChar => Self::UChar,
            Self::Short => Self::UShort,
            Self::Int => Self::UInt,
            Self::Long32 => Self::ULong32,
            Self::Long => Self::ULong,
            Self::LongLong => Self::ULongLong,
            unsigned => unsigned,
        }
    }

    /// The type of the usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        let (a, b) = (self.promoted(), other.promoted());
        let (low, high) = if (a as u8) < (b as u8) {
            (a, b)
        } else {
            (b, a)
        };
        if !low.is_signed() && low.bytes() == high.bytes() {
            high.unsigned()
        } else {
            high
        }
    }

    /// The name in C.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "_Bool",
            Self::Char | Self::CharUnsigned => "char",
            Self::SChar => "signed char",
            Self::UChar => "unsigned char",
            Self::Short => "short",
            Self::UShort => "unsigned short",
            Self::Int => "int",
            Self::UInt => "unsigned",
            Self::Long32 | Self::Long => "long",
            Self::ULong32 | Self::ULong => "unsigned long",
            Self::LongLong => "long long",
            Self::ULongLong => "unsigned long long",
        }
    }
}

/// A floating type, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FloatType {
    Float,
    Double,
    /// With its size. A workload's image holds it as a `double` in the first eight bytes.
    LongDouble(u8),
}

impl FloatType {
    /// The size.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Float => 4,
            Self::Double => 8,
            Self::LongDouble(bytes) => bytes.into(),
        }
    }

    /// The name in C.
    pub fn name(self) -> &'static str {
        match self {
            Self::Float => "float",
            Self::Double => "double",
            Self::LongDouble(_) => "long double",
        }
    }
}

/// The qualifiers of an object. Those of an array are its elements'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

impl Qualifiers {
    /// Only `const`.
    pub const CONST: Self = Self {
        is_const: true,
        is_volatile: false,
        is_restrict: false,
    };

    /// Those of either.
    pub fn union(self, other: Self) -> Self {
        Self {
            is_const: self.is_const || other.is_const,
            is_volatile: self.is_volatile || other.is_volatile,
            is_restrict: self.is_restrict || other.is_restrict,
        }
    }
}

/// A pointer's width, as the type of a difference. Only a declared pointer has the target's: an address
/// that an expression works out lies nowhere. So all widths are equal.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Width(pub Option<IntType>);

impl PartialEq for Width {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::hash::Hash for Width {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// A type, without its own qualifiers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(IntType),
    Float(FloatType),
    /// What it points to, and that object's qualifiers. An array parameter is a pointer.
    Pointer(Arc<Type>, Qualifiers, Width),
    /// The element, and their number: a constant, or an expression of variables that never change.
    /// The output pins a macro in an extent only where it prints that extent, so the proof of a
    /// rewrite must not depend on an extent's value.
    Array(Arc<Type>, Expr),
    Struct(Arc<Record>),
}

impl Type {
    pub const INT: Self = Self::Int(IntType::Int);
    pub const LONG: Self = Self::Int(IntType::Long);
    pub const ULONG: Self = Self::Int(IntType::ULong);
    pub const DOUBLE: Self = Self::Float(FloatType::Double);

    /// `self *`, as the type of an address.
    pub fn pointer(self) -> Self {
        self.pointer_with(Qualifiers::default())
    }

    /// `const self *` and its like.
    pub fn pointer_with(self, qualifiers: Qualifiers) -> Self {
        Self::Pointer(self.into(), qualifiers, Width(None))
    }

    /// `self[extent]`
    pub fn array(self, extent: Expr) -> Self {
        Self::Array(Arc::new(self), extent)
    }

    /// The integer type, if it is one.
    pub fn as_int(&self) -> Option<IntType> {
        match self {
            Self::Int(int) => Some(*int),
            _ => None,
        }
    }

    pub fn is_int(&self) -> bool {
        matches!(self, Self::Int(_))
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self, Self::Pointer(..))
    }

    pub fn is_function_pointer(&self) -> bool {
        self.is_pointer() && self.element().and_then(Self::shape) == Some(super::Shape::Function)
    }

    /// Whether it is, or is an array of, a `struct` or `union` that no code can name.
    pub fn is_nameless(&self) -> bool {
        matches!(self.dimensions().1, Self::Struct(record) if record.name.is_empty() || record.name.contains('{'))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(..))
    }

    pub fn is_long_double(&self) -> bool {
        matches!(self, Self::Float(FloatType::LongDouble(_)))
    }

    /// An integer or floating type.
    pub fn is_arithmetic(&self) -> bool {
        self.is_int() || self.is_float()
    }

    /// An arithmetic type or a pointer: what fits in a register.
    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }

    /// What one subscript of an array or a pointer gives.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Pointer(element, ..) | Self::Array(element, _) => Some(element),
            _ => None,
        }
    }

    /// An array's extents, outermost first, and the type that is left under them.
    pub fn dimensions(&self) -> (Vec<&Expr>, &Self) {
        let (mut extents, mut ty) = (Vec::new(), self);
        while let Self::Array(element, extent) = ty {
            extents.push(extent);
            ty = element;
        }
        (extents, ty)
    }

    /// The type after the integer promotions.
    pub fn promoted(&self) -> Self {
        self.as_int()
            .map_or_else(|| self.clone(), |int| Self::Int(int.promoted()))
    }

    /// The type of the usual arithmetic conversions; of a pointer and anything else, the pointer.
    pub fn common(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Self::Int(a.common(*b)),
            (Self::Float(a), Self::Float(b)) => Self::Float(*a.max(b)),
            (Self::Int(_), _) => other.clone(),
            _ => self.clone(),
        }
    }

    /// The size, unless it is `void` or depends on a variable.
    pub fn bytes(&self) -> Option<u64> {
        self.bytes_with(&|_| None)
    }

    /// The size, given the variables in its extents.
    pub fn bytes_with(&self, values: &dyn Fn(&Var) -> Option<Constant>) -> Option<u64> {
        match self {
            Self::Void => None,
            Self::Int(int) => Some(int.bytes()),
            Self::Float(float) => Some(float.bytes()),
            Self::Pointer(.., width) => Some(width.0.map_or(8, IntType::bytes)),
            Self::Array(element, extent) => {
                let count = u64::try_from(extent.eval(values)?.as_int()?).ok()?;
                element.bytes_with(values)?.checked_mul(count)
            }
            Self::Struct(record) => Some(record.bytes),
        }
    }

    /// The size as an expression of 64 bits, for types of variable length too.
    pub fn bytes_expr(&self) -> Expr {
        match (self.bytes(), self) {
            (None, Self::Array(element, extent)) => {
                Expr::binary(super::BinOp::Mul, extent.clone(), element.bytes_expr())
                    .cast(&Self::LONG)
            }
            (bytes, _) => Expr::int_of(bytes.unwrap_or(1).into(), IntType::Long),
        }
    }
}
