//! The misses of stores that are still to be served.
//!
//! A store does not wait for its miss. So stores can miss faster than they are served, and the next load that
//! misses waits for all of them. Skipped passes must add to that backlog as their samples did.

use super::Progress;
use crate::hardware::machine::Activity;
use crate::hardware::sim::feeder::Feeder;

/// The misses in a row whose backlog means nothing.
const USUAL_MISSES: u64 = 2;

/// How the backlog changed over a window.
#[derive(Clone, Copy, PartialEq)]
pub enum Trend {
    Level,
    /// By so many cycles, which the accesses in flight may explain.
    Rising(u64),
    /// By so many cycles, beyond what they can.
    Growing(u64),
    /// Whether the window waited for it or not cannot be told, so it is no sample.
    Shrinking,
}

/// In cycles, beyond the usual.
pub fn now(feeder: &Feeder) -> u64 {
    let usual = USUAL_MISSES * feeder.hierarchy.backing.memory_cycles;
    feeder.hierarchy.backlog(feeder.clock).saturating_sub(usual)
}

/// Whether a backlog is more than the loads in flight can make.
pub fn is_of_stores(cycles: u64, feeder: &Feeder, progress: &Progress) -> bool {
    cycles
        > progress.memo.pipeline.timing.accesses_in_flight()
            * feeder.hierarchy.backing.memory_cycles
}

pub fn trend(before: u64, feeder: &Feeder, progress: &Progress) -> Trend {
    let (after, miss) = (now(feeder), feeder.hierarchy.backing.memory_cycles);
    match (
        after.checked_sub(before),
        is_of_stores(before.max(after), feeder, progress),
    ) {
        (None, true) if before - after > USUAL_MISSES * miss => Trend::Shrinking,
        (None | Some(0), _) => Trend::Level,
        (Some(more), true) => Trend::Growing(more),
        (Some(more), false) => Trend::Rising(more),
    }
}

/// After passes were skipped: adds to the backlog, or lets their time drain it if they had no misses to keep it up.
pub fn carry_over(skipped: &Activity, more: u64, feeder: &mut Feeder) {
    if more > 0 {
        feeder.hierarchy.add_backlog(feeder.clock, more);
    } else if skipped.l1d_misses == 0 {
        feeder.clock += skipped.cycles;
    }
}
