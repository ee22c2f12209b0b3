//! The counts that differ between passes of one route.

use std::ops::{Add, AddAssign, Sub};

use crate::hardware::machine::Activity;

/// What the data side of the hierarchy counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Misses {
    pub l1: i64,
    pub l1_writebacks: i64,
    pub l2: i64,
    pub l2_writebacks: i64,
    pub tlb: i64,
}

impl Misses {
    pub fn of(activity: &Activity) -> Self {
        Self {
            l1: activity.l1d_misses as i64,
            l1_writebacks: activity.l1d_writebacks as i64,
            l2: activity.l2_misses as i64,
            l2_writebacks: activity.l2_writebacks as i64,
            tlb: activity.dtlb_misses as i64,
        }
    }

    pub fn put_into(self, activity: &mut Activity) {
        activity.l1d_misses = self.l1 as u64;
        activity.l1d_writebacks = self.l1_writebacks as u64;
        activity.l2_misses = self.l2 as u64;
        activity.l2_writebacks = self.l2_writebacks as u64;
        activity.dtlb_misses = self.tlb as u64;
    }

    /// The misses and writebacks of L1, L2 and the TLB.
    pub fn by_level(self) -> [(i64, i64); 3] {
        [
            (self.l1, self.l1_writebacks),
            (self.l2, self.l2_writebacks),
            (self.tlb, 0),
        ]
    }

    pub fn of_caches([(l1, l1_writebacks), (l2, l2_writebacks)]: [(i64, i64); 2]) -> Self {
        Self {
            l1,
            l1_writebacks,
            l2,
            l2_writebacks,
            tlb: 0,
        }
    }

    #[inline]
    pub fn zip(self, other: Self, with: impl Fn(i64, i64) -> i64) -> Self {
        Self {
            l1: with(self.l1, other.l1),
            l1_writebacks: with(self.l1_writebacks, other.l1_writebacks),
            l2: with(self.l2, other.l2),
            l2_writebacks: with(self.l2_writebacks, other.l2_writebacks),
            tlb: with(self.tlb, other.tlb),
        }
    }

    #[inline]
    pub fn times(self, times: u64) -> Self {
        self.zip(self, |count, _| count * times as i64)
    }
}

impl Add for Misses {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        self.zip(other, i64::add)
    }
}

impl AddAssign for Misses {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Misses {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, i64::sub)
    }
}
