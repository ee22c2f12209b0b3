//! What a run counts.

use std::ops::{AddAssign, Index, IndexMut};

/// A part of the processor that is gated on its own. Each says what one access is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// A dispatch, wrong paths included.
    Rename,
    /// A committed branch.
    Predictor,
    /// A source register that is ready at dispatch, or the commit of anything but a branch.
    Regfile,
    /// Two for a dispatch, less its sources that are not ready; two for an issue; one for a writeback.
    WindowStorage,
    /// An issue. A load issues twice.
    WindowSelection,
    /// A writeback other than a branch's, addresses included. Prices wake-up and the result bus.
    Writeback,
    /// A load's issue.
    LsqSearch,
    /// A store's issue, or a forward to a load.
    LsqStorage,
    /// A fetched instruction. Only the busy cycles are priced.
    L1i,
    /// A load that is not forwarded, or a store.
    L1d,
    /// A fill of an L1 cache, or a writeback from one.
    L2,
    /// An issue to an integer ALU or multiplier, addresses and branches included.
    IntAlu,
    /// An issue to a floating-point adder or multiplier.
    FpAlu,
}

impl Unit {
    /// How many there are: `unit as usize` is below this.
    pub const COUNT: usize = Self::FpAlu as usize + 1;
}

/// How much one unit was used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    pub accesses: u64,
    /// Cycles with at least one access.
    pub busy_cycles: u64,
}

/// The counts of a run, or of a piece of one. Index it by [`Unit`].
///
/// The columns `l1i_accesses`, `l1d_accesses` and `l2_accesses` are those units' accesses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Activity {
    pub cycles: u64,
    /// Committed, as are the loads, stores and branches.
    pub instructions: u64,
    pub loads: u64,
    pub stores: u64,
    pub branches: u64,
    /// Committed branches whose direction was predicted wrongly.
    pub mispredictions: u64,
    pub l1i_misses: u64,
    pub l1d_misses: u64,
    pub l1d_writebacks: u64,
    pub l2_misses: u64,
    /// Dirty lines that L2 sent to memory.
    pub l2_writebacks: u64,
    pub dtlb_misses: u64,
    /// The loads and stores that the program lists as spills.
    pub spill_accesses: u64,
    /// Those that were counted without going through the pipeline.
    pub skipped_instructions: u64,
    pub units: [Usage; Unit::COUNT],
}

impl Activity {
    /// Adds `times` repetitions of `other`.
    pub fn add_times(&mut self, other: &Self, times: u64) {
        self.combine(other, |own, other| own + other * times);
    }

    /// Adds a multiple of `other`, to the nearest count.
    pub fn add_share(&mut self, other: &Self, share: f64) {
        self.combine(other, |own, other| {
            own + (other as f64 * share + 0.5) as u64
        });
    }

    /// What was counted since `earlier`, a copy taken during the same run.
    pub fn since(mut self, earlier: &Self) -> Self {
        self.combine(earlier, |own, earlier| own - earlier);
        self
    }

    fn combine(&mut self, other: &Self, with: impl Fn(u64, u64) -> u64) {
        macro_rules! each {
            ($($field:ident),*) => {
                let Self { $($field,)* units: _ } = *other;
                $(self.$field = with(self.$field, $field);)*
            };
        }
        each!(
            cycles,
            instructions,
            loads,
            stores,
            branches,
            mispredictions,
            l1i_misses,
            l1d_misses,
            l1d_writebacks,
            l2_misses,
            l2_writebacks,
            dtlb_misses,
            spill_accesses,
            skipped_instructions
        );
        for (own, other) in self.units.iter_mut().zip(&other.units) {
            own.accesses = with(own.accesses, other.accesses);
            own.busy_cycles = with(own.busy_cycles, other.busy_cycles);
        }
    }
}

impl AddAssign<&Self> for Activity {
    fn add_assign(&mut self, other: &Self) {
        self.add_times(other, 1);
    }
}

impl Index<Unit> for Activity {
    type Output = Usage;

    fn index(&self, unit: Unit) -> &Usage {
        &self.units[unit as usize]
    }
}

impl IndexMut<Unit> for Activity {
    fn index_mut(&mut self, unit: Unit) -> &mut Usage {
        &mut self.units[unit as usize]
    }
}
