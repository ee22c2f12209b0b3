//! What a loop's observed windows missed in one cache beyond what their sweeps foretold.

use std::ops::RangeInclusive;

use super::level::{Count, Level};

/// Where there seemed to be room, only this many misses for each line show that there was not.
const THRASHING: f64 = 1.5;
/// The standard deviation of a row's lines, which are one more or one less by where it begins.
const ROW_SPREAD: f64 = 0.3;

/// Weighted sums over windows.
#[derive(Clone, Copy, Default)]
struct Sums {
    windows: f64,
    weight: f64,
    misses: f64,
    squares: f64,
    writebacks: f64,
    /// All misses, and not only the surplus.
    all: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Surplus {
    sums: Sums,
    /// If the latest window found other lines than the rest will: the sums that the next starts from.
    without_doubtful: Option<Sums>,
}

impl Surplus {
    /// Adds a window that stands for `weight` of them. The next takes the place of one that `is_doubtful`.
    pub fn add(&mut self, real: Count, swept: Count, weight: f64, is_doubtful: bool) {
        let before = self.without_doubtful.take();
        let sums = before.unwrap_or(self.sums);
        let weight = weight + (self.sums.weight - sums.weight - 1.0).max(0.0);
        let more = (real.0 - swept.0) as f64;
        self.without_doubtful = is_doubtful.then_some(sums);
        self.sums = Sums {
            windows: sums.windows + 1.0,
            weight: sums.weight + weight,
            misses: sums.misses + weight * more,
            squares: sums.squares + weight * more * more,
            writebacks: sums.writebacks + weight * (real.1 - swept.1) as f64,
            all: sums.all + weight * real.0 as f64,
        };
    }

    pub fn is_doubtful(&self) -> bool {
        self.without_doubtful.is_some()
    }

    pub fn is_zero(&self) -> bool {
        self.sums.misses == 0.0
    }

    /// All the misses of an average window.
    pub fn usual(&self) -> f64 {
        self.sums.all / self.sums.weight
    }

    /// From window to window.
    pub fn variance(&self, level: &Level) -> f64 {
        let Sums {
            windows,
            weight,
            misses,
            squares,
            ..
        } = self.sums;
        let seen = (squares / weight - (misses / weight).powi(2)).max(0.0);
        let has_unseen_phases = level.is_blind && windows < level.alignment as f64;
        let feared = f64::from(has_unseen_phases) * (ROW_SPREAD * level.unaligned_rows).powi(2);
        feared.max(seen * windows / (windows - 1.0).max(1.0))
    }

    /// What so many windows miss, if their sweeps found this.
    pub fn added_to(&self, found: Count, windows: f64) -> Count {
        let times = windows / self.sums.weight.max(1.0);
        let with = |found: i64, sum: f64| (found + (sum * times).round() as i64).max(0);
        (
            with(found.0, self.sums.misses),
            with(found.1, self.sums.writebacks),
        )
    }
}

/// What to set a window's `real` misses against. They may be off by `blur`, which is then no surplus.
pub fn foretold(
    level: &Level,
    tried: Option<Count>,
    real: Count,
    blur: RangeInclusive<i64>,
) -> Count {
    match tried {
        Some(swept) if !level.is_blind && blur.contains(&(real.0 - swept.0)) => (real.0, swept.1),
        Some(swept) => swept,
        None if real.0 as f64 <= THRASHING * level.lines + *blur.end() as f64 => real,
        None => ((level.lines - level.old_lines) as i64, 0),
    }
}
