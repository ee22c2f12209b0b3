//! One cache under the windows of a loop: how well it holds them, and their sweeps over it.
//!
//! A sweep uses each line of a footprint once. So it finds the lines that a window has to bring in, and
//! leaves them behind, but is blind to those that a window loses and needs again.

use std::ops::Range;

use super::footprint::{self, Patch, cycle};
use super::streams::Stream;
use crate::hardware::sim::cache::Tags;

/// A window with this many times the cache's lines leaves nothing of what it found, so it needs no sweep.
const FLUSHING: f64 = 1.0;
/// Lines that take at most this share of the cache, and half of any set, do not push each other out.
const ROOMY: f64 = 0.25;
/// Which lines a cache keeps depends on their order, which a sweep does not know, once a window takes
/// this share of it, and the next uses that share again.
const TIGHT: f64 = 0.75;
const REUSED: f64 = 0.2;
/// Windows are swept as one while their lines take at most this share of the cache.
const AT_ONCE: f64 = 0.15;
/// A turnover is cut short once it has swept the cache this many times, as new lines are then few.
const MOST_SWEPT: f64 = 16.0;

/// Misses, and their dirty victims.
pub type Count = (i64, i64);

pub struct Level {
    /// The passes in a window.
    window: u64,
    /// In a window; and those of them that the window before used too.
    pub lines: f64,
    pub old_lines: f64,
    /// Those of the old that move on, as the rows of a stencil do.
    pub trailing_lines: f64,
    /// Whether sweeps would tell nothing, so that none is made and all misses are surplus.
    pub is_blind: bool,
    /// Whether a window's lines are unlikely to push each other out.
    pub is_roomy: bool,
    /// The windows after which all rows fall into lines in the same way again, and the rows that do not at once.
    pub alignment: u64,
    pub unaligned_rows: f64,
    /// The passes in a sweep, and those that replace all that the cache held: window by window, and at best.
    paces: [(u64, u64); 2],
    /// The footprints of so many passes that were swept last.
    shapes: Vec<(u64, Vec<Patch>)>,
}

/// A loop's footprint of one pass, with its streams where they are now.
#[derive(Clone, Copy)]
pub struct Ground<'a> {
    pub patches: &'a [Patch],
    pub streams: &'a [Stream],
}

impl Ground<'_> {
    fn over(self, passes: u64, line_bytes: u64) -> Vec<Patch> {
        footprint::over(self.patches, self.streams, passes, line_bytes)
    }
}

impl Level {
    pub fn new(ground: Ground, window: u64, tags: &Tags) -> Self {
        let (line_bytes, capacity) = (tags.line_bytes(), tags.capacity() as f64);
        let measure = |patches: &[Patch]| {
            patches
                .iter()
                .fold((0.0, 0.0f64), |(lines, crowding), patch| {
                    let own = patch.crowding(tags.sets() * line_bytes);
                    (lines + patch.lines(line_bytes), crowding.max(own))
                })
        };
        let has_room = |(lines, crowding): (f64, f64)| {
            lines <= ROOMY * capacity && crowding <= (capacity / tags.sets() as f64 / 2.0).max(1.0)
        };
        let shape: Vec<Patch> = ground.over(window, line_bytes);
        let one = measure(&shape);
        let new_lines = (measure(&ground.over(2 * window, line_bytes)).0 - one.0).max(0.0);
        let mut together = ((AT_ONCE * capacity - one.0) / new_lines).clamp(1.0, 1e6) as u64;
        while together > 1 && !has_room(measure(&ground.over(together * window, line_bytes))) {
            together /= 2;
        }
        let together = together.max(1);
        let turnover = |together: u64| {
            let longest = MOST_SWEPT * capacity / one.0 * together as f64;
            let windows = if new_lines > 0.0 {
                (capacity / new_lines).min(longest)
            } else {
                1.0
            };
            windows.ceil() as u64 * window
        };
        let phases = |patch: &Patch| {
            let step = ground.streams[patch.stream].step.wrapping_mul(window);
            cycle(step as i64, line_bytes)
        };
        let unaligned = shape.iter().filter(|patch| phases(patch) > 1);
        let old_lines = (one.0 - new_lines).clamp(0.0, capacity);
        let fixed = shape
            .iter()
            .filter(|patch| ground.streams[patch.stream].step == 0);
        let fixed_lines: f64 = fixed.map(|patch| patch.lines(line_bytes)).sum();
        let is_reused = old_lines > REUSED * capacity;
        Self {
            window,
            lines: one.0,
            old_lines,
            trailing_lines: (old_lines - fixed_lines).max(0.0),
            is_blind: one.0 >= capacity * if is_reused { TIGHT } else { FLUSHING },
            is_roomy: has_room(one) || !is_reused && has_room((one.0 / 2.0, one.1)),
            alignment: shape.iter().map(phases).max().unwrap_or(1),
            unaligned_rows: unaligned.map(Patch::rows).sum(),
            paces: [1, together].map(|windows| (windows * window, turnover(windows))),
            shapes: vec![(window, shape)],
        }
    }

    /// What a sweep of the window that begins with this pass would find. Where the order of its
    /// lines matters, it follows a sweep of the window before, as those that it is to be set against do.
    pub fn try_out(&self, ground: Ground, pass: u64, tags: &Tags) -> Count {
        if self.is_blind {
            return (0, 0);
        }
        let tags = &mut tags.snapshot();
        if let Some(before) = pass.checked_sub(self.window).filter(|_| !self.is_roomy) {
            sweep(&self.shapes[0].1, ground.streams, before, tags);
        }
        sweep(&self.shapes[0].1, ground.streams, pass, tags)
    }

    /// The lines of the window that begins with this pass which the cache lacks now, if they are all that it will miss.
    pub fn missing(&self, streams: &[Stream], pass: u64, tags: &Tags) -> Option<i64> {
        let mut count = 0;
        self.is_roomy.then_some(())?;
        for patch in &self.shapes[0].1 {
            patch.each_series(streams, pass, |rows| count += tags.lacks(rows));
        }
        Some(count)
    }

    /// Sweeps these passes, window by window unless they `hold` their lines. Once the cache has turned
    /// over, one more turnover stands for the rest, and only the last is swept, for the lines that it leaves.
    pub fn pass_over(
        &mut self,
        ground: Ground,
        passes: Range<u64>,
        hold: bool,
        tags: &mut Tags,
    ) -> Count {
        if self.is_blind {
            return (0, 0);
        }
        let (stride, turnover) = self.paces[usize::from(hold)];
        let Range { start, end } = passes;
        let phases = self.alignment.min(16) * self.window;
        // All sweeps begin at the start of a window, since their lines depend on where they do.
        let settled = start + turnover.saturating_sub(start).next_multiple_of(self.window);
        let measured = settled + turnover.next_multiple_of(phases);
        let tail = start + (end - start).saturating_sub(turnover) / self.window * self.window;
        if measured >= tail {
            return self.sweep_all(ground, passes, stride, tags);
        }
        let head = self.sweep_all(ground, start..settled, stride, tags);
        let usual = self.sweep_all(ground, settled..measured, stride, tags);
        self.sweep_all(ground, tail..end, stride, tags);
        let times = (end - settled) as f64 / (measured - settled) as f64;
        let all = |head: i64, usual: i64| head + (usual as f64 * times).round() as i64;
        (all(head.0, usual.0), all(head.1, usual.1))
    }

    fn sweep_all(
        &mut self,
        ground: Ground,
        passes: Range<u64>,
        stride: u64,
        tags: &mut Tags,
    ) -> Count {
        let mut all = (0, 0);
        for pass in passes.clone().step_by(stride as usize) {
            let length = stride.min(passes.end - pass);
            let known = self.shapes.iter().position(|shape| shape.0 == length);
            let place = known.unwrap_or_else(|| {
                self.shapes.truncate(3);
                (self.shapes).push((length, ground.over(length, tags.line_bytes())));
                self.shapes.len() - 1
            });
            let count = sweep(&self.shapes[place].1, ground.streams, pass, tags);
            all = (all.0 + count.0, all.1 + count.1);
        }
        all
    }
}

fn sweep(patches: &[Patch], streams: &[Stream], pass: u64, tags: &mut Tags) -> Count {
    let mut count = (0, 0);
    for patch in patches {
        patch.each_series(streams, pass, |rows| {
            let more = tags.sweep(rows, patch.write);
            count = (count.0 + more.0, count.1 + more.1);
        });
    }
    count
}
