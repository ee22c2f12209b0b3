//! How long a search may go on, by the clock and by the count of its points.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Allowance {
    pub started: Instant,
    pub time: Option<Duration>,
    pub points: Option<usize>,
}

impl Allowance {
    /// A share of the time, for any number of points.
    pub fn unbudgeted(self, share: f64) -> Self {
        Self {
            time: self.time.map(|time| time.mul_f64(share)),
            points: None,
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
