//! What the pipeline counts, and which of its events are accesses to which unit.

use super::Entry;
use crate::hardware::machine::{Activity, Unit};
use crate::hardware::sim::program::Reg;
use crate::hardware::sim::shape::{Kind, Shape};

/// The activity of one step. A step takes one block, so that these small counters suffice.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Counts {
    pub cycles: u32,

    accesses: [u16; Unit::COUNT],
    busy_cycles: [u16; Unit::COUNT],
    /// A bit for each unit that this cycle has used, and one more for a commit.
    busy: u16,
}

/// The counts of up to 2^16 steps. Summing them in narrow words first is several times as fast.
#[derive(Default)]
pub struct Sums {
    cycles: u64,
    accesses: [u32; Unit::COUNT],
    busy_cycles: [u32; Unit::COUNT],
}

impl Sums {
    /// Adds `times` such steps.
    #[inline(always)]
    pub fn add(&mut self, counts: &Counts, times: u16) {
        self.cycles += u64::from(counts.cycles) * u64::from(times);
        for unit in 0..Unit::COUNT {
            self.accesses[unit] += u32::from(counts.accesses[unit]) * u32::from(times);
            self.busy_cycles[unit] += u32::from(counts.busy_cycles[unit]) * u32::from(times);
        }
    }

    pub fn add_into(&self, activity: &mut Activity) {
        activity.cycles += self.cycles;
        for (unit, usage) in activity.units.iter_mut().enumerate() {
            usage.accesses += u64::from(self.accesses[unit]);
            usage.busy_cycles += u64::from(self.busy_cycles[unit]);
        }
    }
}

impl Counts {
    /// Those that committed.
    #[inline(always)]
    pub fn branches(&self) -> u16 {
        self.accesses[Unit::Predictor as usize]
    }

    #[inline(always)]
    pub(super) fn access(&mut self, unit: Unit, times: u16) {
        self.accesses[unit as usize] += times;
        self.busy |= u16::from(times > 0) << unit as usize;
    }

    /// True if anything was counted in the cycle.
    #[inline(always)]
    pub(super) fn end_cycle(&mut self) -> bool {
        let busy = std::mem::take(&mut self.busy);
        for (unit, cycles) in self.busy_cycles.iter_mut().enumerate() {
            *cycles += u16::from(busy & 1 << unit != 0);
        }
        busy != 0
    }

    /// Fetch is counted apart from the rest of its cycle, as a step can end in the middle of it.
    pub(super) fn fetch(&mut self, first_in_cycle: bool) {
        self.accesses[Unit::L1i as usize] += 1;
        self.busy_cycles[Unit::L1i as usize] += u16::from(first_in_cycle);
    }

    pub(super) fn dispatch(&mut self, entry: &Entry) {
        let ready = |number: usize| {
            u16::from(entry.shape.operands[number] != Reg::ZERO && !entry.missing[number])
        };
        self.access(Unit::Rename, 1);
        self.access(Unit::Regfile, ready(0) + ready(1));
        let missing = if entry.shape.kind == Kind::Store {
            0
        } else {
            u16::from(entry.missing[0]) + u16::from(entry.missing[1])
        };
        self.access(Unit::WindowStorage, 2 - missing);
    }

    pub(super) fn issue(&mut self, reads_window: bool) {
        self.access(Unit::WindowSelection, 1);
        self.access(Unit::WindowStorage, 2 * u16::from(reads_window));
    }

    pub(super) fn write_back(&mut self, shape: Shape) {
        let results = u16::from(shape.kind != Kind::Branch);
        self.access(Unit::Writeback, results);
        self.access(Unit::WindowStorage, results);
    }

    pub(super) fn commit(&mut self, shape: Shape) {
        self.busy |= 1 << Unit::COUNT;

        self.access(Unit::Regfile, u16::from(shape.kind != Kind::Branch));
    }
}
