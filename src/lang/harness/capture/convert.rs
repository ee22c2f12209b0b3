//! One type as the host has it and as the target does, and copying values from the one to the other.

use crate::lang::harness::data::{Leaf, decode, encode};
use crate::lang::harness::memory::leaves;
use crate::loops::ir::{Constant, Type};

/// Neither is an array, unless it is a global's own type.
pub struct Cell {
    pub host: Type,
    pub own: Type,
    pub host_bytes: u64,
    pub own_bytes: u64,
    /// The members that both have: the host's, and then the target's.
    pub members: Vec<(Leaf, Leaf)>,
    /// Whether its bytes mean the same on both.
    pub is_plain: bool,
}

impl Cell {
    pub fn new(host: &Type, own: &Type) -> Self {
        let (of_host, of_own) = (leaves("", host), leaves("", own));
        let pair = |own: &Leaf| {
            let is_twin = |host: &&Leaf| {
                host.name == own.name
                    && host.repeats.len() == own.repeats.len()
                    && host.ty.is_pointer() == own.ty.is_pointer()
            };
            Some((of_host.iter().find(is_twin)?.clone(), own.clone()))
        };
        let members: Vec<_> = of_own.iter().filter_map(pair).collect();
        let is_same = |(host, own): &(Leaf, Leaf)| {
            (host.offset, &host.repeats) == (own.offset, &own.repeats)
                && has_same_bits(&host.ty, &own.ty)
        };
        Self {
            is_plain: host.bytes() == own.bytes()
                && members.len() == of_own.len()
                && members.iter().all(is_same),
            host_bytes: host.bytes().unwrap_or(1).max(1),
            own_bytes: own.bytes().unwrap_or(1).max(1),
            host: host.clone(),
            own: own.clone(),
            members,
        }
    }

    pub fn has_pointers(&self) -> bool {
        self.members.iter().any(|(_, own)| own.ty.is_pointer())
    }

    /// The offsets of a member in `count` cells, on the host and on the target. Of an array whose
    /// extents differ, only the elements that both have.
    pub fn places(
        &self,
        (host, own): &(Leaf, Leaf),
        count: u64,
    ) -> impl Iterator<Item = (u64, u64)> {
        let common = |leaf: &Leaf| {
            let both = host.repeats.iter().zip(&own.repeats).zip(&leaf.repeats);
            Leaf {
                repeats: both.map(|((a, b), own)| (a.0.min(b.0), own.1)).collect(),
                ..leaf.clone()
            }
        };
        let (host, own, sizes) = (common(host), common(own), (self.host_bytes, self.own_bytes));
        (0..count * own.per_cell()).map(move |index| {
            (
                host.offset_of(index, sizes.0),
                own.offset_of(index, sizes.1),
            )
        })
    }

    /// `count` cells for the target, with null pointers.
    pub fn convert(&self, bytes: &[u8], count: u64) -> Vec<u8> {
        let mut from = bytes[..bytes.len().min((count * self.host_bytes) as usize)].to_vec();
        from.resize((count * self.host_bytes) as usize, 0);
        if self.is_plain {
            return from;
        }
        let mut made = vec![0; (count * self.own_bytes) as usize];
        for member @ (host, own) in self.members.iter().filter(|(_, own)| !own.ty.is_pointer()) {
            for (source, goal) in self.places(member, count) {
                copy(
                    &from[source as usize..],
                    &host.ty,
                    &mut made[goal as usize..],
                    &own.ty,
                );
            }
        }
        made
    }

    /// The target's type of the member that starts at `offset` in a run of the host's cells.
    pub fn member_at(&self, offset: u64) -> Option<&Type> {
        let starts = |(host, _): &&(Leaf, Leaf)| host.index_at(offset % self.host_bytes).is_some();
        self.members.iter().find(starts).map(|(_, own)| &own.ty)
    }

    /// Where the target has what starts at `offset` in a run of the host's cells.
    pub fn locate(&self, offset: u64) -> Option<u64> {
        let (start, within) = (
            offset / self.host_bytes * self.own_bytes,
            offset % self.host_bytes,
        );
        if self.is_plain || within == 0 {
            return Some(start + within);
        }
        let of_member = |(host, own): &(Leaf, Leaf)| {
            let index = host
                .index_at(within)
                .filter(|&index| index < own.per_cell())?;
            Some(start + own.offset_of(index, self.own_bytes))
        };
        self.members.iter().find_map(of_member)
    }
}

fn has_same_bits(host: &Type, own: &Type) -> bool {
    !host.is_pointer()
        && !host.is_long_double()
        && (host.bytes(), host.is_float()) == (own.bytes(), own.is_float())
}

/// Converts as an assignment in C does.
fn copy(from: &[u8], host: &Type, to: &mut [u8], own: &Type) {
    let size = own.bytes().unwrap_or(0) as usize;
    if has_same_bits(host, own) {
        return to[..size].copy_from_slice(&from[..size]);
    }
    if let Some(value) = converted(value(from, host), own) {
        encode(value, own, to);
    }
    if host.is_long_double() && own.is_long_double() && size == 16 {
        to[8..16].copy_from_slice(&extended(from).1.to_le_bytes());
    }
}

/// A `long double` is worked out as a `double`.
pub fn converted(value: Constant, ty: &Type) -> Option<Constant> {
    value.convert(if ty.is_long_double() {
        &Type::DOUBLE
    } else {
        ty
    })
}

/// The number of the host's type `ty` at the start of `bytes`.
pub fn value(bytes: &[u8], ty: &Type) -> Constant {
    match ty.is_long_double() && ty.bytes() > Some(8) {
        true => Constant::Float(extended(bytes).0),
        false => decode(ty, bytes),
    }
}

/// A `long double` as an image holds it: a `double`, and the rest of it.
fn extended(bytes: &[u8]) -> (f64, f64) {
    let word = |bytes: &[u8]| {
        bytes
            .iter()
            .rfold(0, |word, &byte| word << 8 | u128::from(byte))
    };
    // Both formats have a sign and 15 bits of exponent. That of x86 spells out the leading one.
    let (head, digits, point) = match cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        true => (word(&bytes[8..10]), word(&bytes[..8]), 63),
        false => (word(&bytes[14..16]), word(&bytes[..14]) | 1 << 112, 112),
    };
    let (sign, exponent) = (
        if head >> 15 == 0 { 1.0 } else { -1.0 },
        (head & 0x7fff) as i32 - 16383,
    );
    let (high, scale) = (digits as f64, |value: f64| {
        sign * value * 2f64.powi(-point) * 2f64.powi(exponent)
    });
    match exponent {
        16384 if digits != 1 << point => (f64::NAN, 0.0),
        1024.. => (sign * f64::INFINITY, 0.0),
        _ => (scale(high), scale((digits as i128 - high as i128) as f64)),
    }
}
