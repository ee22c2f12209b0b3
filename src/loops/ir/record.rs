//! Types that are made of members.

use super::{Expr, ExprKind, IntType, Name, Origin, Qualifiers, Type};

/// A `struct`, a `union`, or a number that fits no register of the IR, laid out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// `struct point`, or its typedef; empty if it has no name.
    pub name: Name,
    pub fields: Vec<Field>,
    pub bytes: u64,
    pub align: u64,
    pub shape: Shape,
}

/// What a record is in the source. The operators of the numbers are calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Shape {
    #[default]
    Struct,
    Union,
    /// The real part and the imaginary one.
    Complex,
    /// `__int128`: the low half and the high one, which has the sign.
    Wide,
    /// One nameless array of lanes.
    Vector,
    /// What a pointer to a function leads to. It has no size, and its one member is the result.
    Function,
}

/// A member of a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Empty for an anonymous `struct` or `union`.
    pub name: Name,
    /// For a bit-field: an array of those of its bytes that no earlier member has a part in.
    pub ty: Type,
    pub qualifiers: Qualifiers,
    pub offset: u64,
    /// No expression denotes a bit-field. It is read and written by calls.
    pub bits: Option<Bits>,
    /// Its declaration.
    pub origin: Origin,
}

/// Where a bit-field lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits {
    /// As declared.
    pub ty: IntType,
    /// Counted from the lowest bit of the record's first byte.
    pub start: u64,
    pub width: u64,
}

impl Record {
    /// A last member `x[]`, `x[0]` or `x[1]`, which stands for as many elements as were allocated.
    pub fn trailing_array(&self) -> Option<&Field> {
        let is_short = |extent: &Expr| matches!(extent.const_int(), Some(0 | 1));
        (self.fields.last())
            .filter(|last| self.shape == Shape::Struct && last.bits.is_none())
            .filter(|last| matches!(&last.ty, Type::Array(_, extent) if is_short(extent)))
    }

    /// The members that hold its data. Of a union, that is the largest, and of several such a floating
    /// one, since the bits of a small integer are no usual floating-point number.
    pub fn data_fields(&self) -> &[Field] {
        let rank = |field: &&Field| {
            let cell = field.ty.dimensions().1;
            (field.ty.bytes(), cell.is_float(), !cell.is_pointer())
        };
        match self.fields.iter().rev().max_by_key(rank) {
            Some(field) if self.shape == Shape::Union => std::slice::from_ref(field),
            _ if self.shape == Shape::Function => &[],
            _ => &self.fields,
        }
    }

    /// The positions that lead to the member `name`, through anonymous ones.
    pub fn way_to(&self, name: &str) -> Option<Vec<usize>> {
        self.fields
            .iter()
            .enumerate()
            .find_map(|(position, field)| {
                let rest = match &field.ty {
                    _ if *field.name == *name => Vec::new(),
                    Type::Struct(inner) if field.name.is_empty() => inner.way_to(name)?,
                    _ => return None,
                };
                Some([vec![position], rest].concat())
            })
    }
}

impl Type {
    pub fn as_record(&self) -> Option<&Record> {
        match self {
            Self::Struct(record) => Some(record),
            _ => None,
        }
    }

    pub fn shape(&self) -> Option<Shape> {
        Some(self.as_record()?.shape)
    }

    /// Whether it is a record that the source computes with, such as a complex number.
    pub fn is_composite_number(&self) -> bool {
        matches!(
            self.shape(),
            Some(Shape::Complex | Shape::Wide | Shape::Vector)
        )
    }
}

impl Expr {
    /// The records that this object is a part of, innermost first.
    pub fn holders(&self) -> impl Iterator<Item = &Record> {
        let outer = std::iter::successors(Some(self), |part| match part.kind() {
            ExprKind::Field(base, _) => Some(base),
            ExprKind::Index(base, _) if base.ty().is_array() => Some(base),
            _ => None,
        });
        outer.skip(1).filter_map(|whole| whole.ty().as_record())
    }

    /// Whether the object's bytes may also be read as another type: it lies in a union or a vector.
    pub fn is_overlaid(&self) -> bool {
        (self.holders()).any(|record| matches!(record.shape, Shape::Union | Shape::Vector))
    }
}
