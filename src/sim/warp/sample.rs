//! Passes that were simulated, and what others like them cost.

use super::guards::Digest;
use super::streams::Misses;
use crate::machine::{Activity, Unit};
use crate::sim::hierarchy::Hierarchy;

pub struct Sample {
    pub route: Digest,
    pub passes: u64,
    /// The pipeline's fingerprint at both ends; or none, if it was so long that they do not matter.
    pub pipeline: Option<u64>,
    pub activity: Activity,
    /// Its first-level misses less those that a replay of it found: the pipeline reorders accesses.
    pub reordered: i64,
}

/// The cycles that the misses of each kind would take if none overlapped.
fn serial_cycles(misses: Misses, hierarchy: &Hierarchy) -> [i64; 3] {
    let Hierarchy { data, backing, .. } = hierarchy;
    let l1_cycles = backing
        .l2
        .as_ref()
        .map_or(backing.memory_cycles, |l2| l2.hit_cycles);
    let tlb_cycles = data.tlb.as_ref().map_or(0, |tlb| tlb.miss_cycles);
    [
        (misses.l1, l1_cycles),
        (misses.l2, backing.memory_cycles),
        (misses.tlb, tlb_cycles),
    ]
    .map(|(count, cycles)| count * cycles as i64)
}

/// The most cycles that so many more, or fewer, misses can be worth.
pub fn stake(excess: Misses, hierarchy: &Hierarchy) -> u64 {
    serial_cycles(excess, hierarchy)
        .iter()
        .map(|cycles| cycles.unsigned_abs())
        .sum()
}

impl Sample {
    pub fn misses(&self) -> Misses {
        let activity = &self.activity;
        Misses {
            l1: activity.l1d_misses as i64,
            l1_writebacks: activity.l1d_writebacks as i64,
            l2: activity.l2_misses as i64,
            l2_writebacks: activity.l2_writebacks as i64,
            tlb: activity.dtlb_misses as i64,
        }
    }

    /// The activity of `times` such samples, with some more misses. Those are taken to leave
    /// the pipeline idle for the same share of their latency as the sample's did, and those that
    /// hit in L2, which other work hides more easily, for half that.
    pub fn repeated(&self, times: u64, excess: Misses, hierarchy: &Hierarchy) -> Activity {
        let (sample, mut all) = (&self.activity, Activity::default());
        all.add_times(sample, times);
        let serial = |misses| serial_cycles(misses, hierarchy).iter().sum::<i64>() as f64;
        let idle = sample
            .cycles
            .saturating_sub(sample[Unit::WindowSelection].busy_cycles) as f64;
        let exposed = (idle / serial(self.misses()).max(1.0)).min(1.0);
        let adjust = |count: &mut u64, more: i64| *count = count.saturating_add_signed(more);
        adjust(
            &mut all.cycles,
            (serial(Misses {
                l1: excess.l1 / 2,
                ..excess
            }) * exposed) as i64,
        );
        adjust(&mut all.l1d_misses, excess.l1);
        adjust(&mut all.l1d_writebacks, excess.l1_writebacks);
        adjust(&mut all.l2_misses, excess.l2);
        adjust(&mut all.l2_writebacks, excess.l2_writebacks);
        adjust(&mut all.dtlb_misses, excess.tlb);
        if hierarchy.backing.l2.is_some() {
            adjust(
                &mut all[Unit::L2].accesses,
                excess.l1 + excess.l1_writebacks,
            );
            adjust(&mut all[Unit::L2].busy_cycles, excess.l1);
        }
        all
    }
}
