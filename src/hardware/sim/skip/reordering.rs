//! What the pipeline's order of accesses does to the misses of L1 or of the TLB.
//!
//! A replay keeps to program order, but stores wait for their commit and loads overtake each other.
//! Where lines fight for a set, that can change the misses by a factor.

use crate::hardware::sim::cache::Tags;

/// Counts differ if they are this share apart, and more than so many.
const APART: (f64, i64) = (0.08, 8);
/// Or this share, where both are estimates themselves.
const FAR_APART: f64 = 0.3;

#[derive(Default)]
pub struct Reordering {
    /// The latest sample, until it has been replayed too.
    pub sample: Option<Rehearsal>,
    /// The misses of the samples that have been: in the pipeline, and in the replay.
    both: (i64, i64),
    is_whole: bool,
}

/// What it takes to replay a window again.
pub struct Rehearsal {
    pub pass: u64,
    /// As the window found it.
    pub tags: Tags,
    pub misses: i64,
    /// Whether none of its inner loops was skipped.
    pub is_whole: bool,
}

fn differ(a: i64, b: i64, is_whole: bool) -> bool {
    let share = if is_whole { APART.0 } else { FAR_APART };
    (a - b).abs() > APART.1.max((share * a.max(b) as f64) as i64)
}

impl Reordering {
    /// The sample to replay, if the order could be why these replayed misses are unlike its own.
    pub fn suspect(&mut self, replayed: i64) -> Option<Rehearsal> {
        let (misses, is_cleared) = (self.corrected(replayed), self.both.0 > 0 && !self.matters());
        (self.sample)
            .take_if(|sample| !is_cleared && differ(sample.misses, misses, sample.is_whole))
    }

    pub fn learn(&mut self, in_pipeline: i64, replayed: i64, is_whole: bool) {
        self.is_whole = is_whole;
        self.both = (self.both.0 + in_pipeline, self.both.1 + replayed);
    }

    fn matters(&self) -> bool {
        self.both.1 > 0 && differ(self.both.0, self.both.1, self.is_whole)
    }

    /// What the pipeline would make of replayed misses.
    pub fn corrected(&self, replayed: i64) -> i64 {
        if self.matters() {
            (replayed as f64 * self.both.0 as f64 / self.both.1 as f64).round() as i64
        } else {
            replayed
        }
    }
}
