//! How long a search may go on, by the clock and by the count of its points.

use std::time::{Duration, Instant};

/// Verifying the winner, timing it again and drawing take the end of the time: this share, or at most so long.
const ENDING_SHARE: f64 = 0.15;
const LONGEST_ENDING: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct Allowance {
    started: Instant,
    time: Option<Duration>,
    points: Option<usize>,
}

impl Allowance {
    /// That of a run which starts now, and may take `whole` in all.
    pub fn starting(whole: Option<Duration>, points: Option<usize>) -> Self {
        Self {
            started: Instant::now(),
            time: whole.map(|whole| whole - whole.mul_f64(ENDING_SHARE).min(LONGEST_ENDING)),
            points,
        }
    }

    /// A share of the time, with a budget of its own.
    pub fn share(self, share: f64, points: Option<usize>) -> Self {
        Self {
            time: self.time.map(|time| time.mul_f64(share)),
            points,
            ..self
        }
    }

    pub fn time_left(&self) -> Option<Duration> {
        Some(self.time?.saturating_sub(self.started.elapsed()))
    }

    /// The share that is gone after so many points.
    pub fn spent(&self, points: usize) -> f64 {
        let by_time = self
            .time
            .map(|time| self.started.elapsed().div_duration_f64(time));
        let by_count = self.points.map(|most| points as f64 / most as f64);
        by_time.into_iter().chain(by_count).fold(0.0, f64::max)
    }

    /// How many points it will give in all, at this pace.
    pub fn expected(&self, points: usize) -> usize {
        points.max((points as f64 / self.spent(points).max(f64::EPSILON)) as usize)
    }
}
