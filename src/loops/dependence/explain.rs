//! Describes a dependence that was found: its distances, and what would remove it.

use super::access::{Access, Base};
use super::affine::Affine;
use super::condition::Condition;
use super::memory::{Memory, Overlap};
use super::question::possible;
use super::site::Site;
use crate::loops::ir::Storage;
use crate::loops::refusal::{Distance, WayOut};

/// How far a loop with this step has travelled by `sum`, where `meeting` holds.
pub fn distance(meeting: &Condition, sum: &Affine, step: i128) -> Distance {
    let signs = || {
        let zero = Affine::default();
        let cases = [
            Condition::less(sum, &zero),
            Condition::Zero(sum.clone()),
            Condition::less(&zero, sum),
        ];
        Distance::Signs(cases.map(|case| possible([meeting, &case])))
    };
    fixed_value(meeting, sum).map_or_else(signs, |value| Distance::Fixed(value / step.abs()))
}

pub fn way_out(memory: &Memory, earlier: &Site, later: &Site) -> Option<WayOut> {
    let (a, b) = (&earlier.access, &later.access);
    let is_argument = |access: &Access| {
        access
            .root()
            .is_some_and(|var| var.ty.is_pointer() && var.storage == Storage::Param)
    };
    let is_in_row =
        |site: &Site| matches!(&site.access.base, Base::Pointee(row) if site.has_counters(row));
    let is_reduction = a.reduction.is_some() && a.reduction == b.reduction;
    Some(match memory.overlap(a, b) {
        _ if a.base == Base::World || b.base == Base::World => WayOut::MoveCall,
        _ if a.base == Base::Processor => WayOut::DropVolatile,
        _ if a.base.is_indirect() || b.base.is_indirect() => WayOut::MoveCall,
        _ if is_in_row(earlier) && is_in_row(later) => WayOut::OneArray,
        Overlap::Perhaps if is_argument(a) || is_argument(b) => WayOut::NoAlias,
        Overlap::Perhaps => WayOut::RestrictLocals,
        _ if is_reduction && a.expr.ty().is_float() => WayOut::Reassociate,
        _ => return None,
    })
}

/// The one value that `sum` can have where `meeting` holds, if it is small.
fn fixed_value(meeting: &Condition, sum: &Affine) -> Option<i128> {
    let reaches = |limit: i128| possible([meeting, &Condition::at_most(sum, &limit.into())]);
    let (mut below, mut least) = (-128, 128);
    if reaches(below) || !reaches(least) {
        return None;
    }
    while least - below > 1 {
        let middle = below.midpoint(least);
        *(if reaches(middle) {
            &mut least
        } else {
            &mut below
        }) = middle;
    }
    (!possible([meeting, &Condition::less(&least.into(), sum)])).then_some(least)
}
