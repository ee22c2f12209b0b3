//! The memory that passes of a loop touch, without regard to order or repetition.

use super::patterns::Patterns;
use super::streams::Stream;
use crate::base::number::gcd;
use crate::hardware::sim::cache::Rows;

/// A patch with more is not worth describing: its passes are replayed.
const MOST_DIMENSIONS: usize = 5;
/// How many of the patches before it one is tried against. They are sorted, so its like is near.
const NEIGHBOURS: usize = 4;

/// Rows of bytes in which no line is left out, at regular distances.
#[derive(Clone, Copy)]
pub struct Patch {
    /// The stream that it moves with, and how far from that stream's address it begins.
    pub stream: usize,
    offset: u64,
    /// From the first byte of a row to its last.
    width: u64,
    /// Distances with their counts, the shortest first. One is spare, for the passes.
    dimensions: [(u64, u64); MOST_DIMENSIONS + 1],
    depth: usize,
    pub write: bool,
}

/// The patches of one pass. Those that stay from pass to pass come last, as they were used last.
pub fn of(streams: &[Stream], patterns: &Patterns, line_bytes: u64) -> Option<Vec<Patch>> {
    let mut rows: Vec<_> = (streams.iter().enumerate())
        .map(|(number, stream)| Row {
            kind: stream.path.and(stream.pattern.into()).0,
            first: stream.start,
            last: stream.start,
            write: stream.write,
            stream: number,
        })
        .collect();
    rows.sort_unstable_by_key(|row| u128::from(row.kind) << 64 | u128::from(row.first));
    rows.dedup_by(|next, row| row.absorb(next, line_bytes));
    let (mut patches, mut rest) = (Vec::new(), &rows[..]);
    while let [row, ..] = rest {
        let (distance, count) = progression(rest);
        let mut patch = Patch {
            stream: row.stream,
            offset: 0,
            width: row.last - row.first,
            dimensions: Default::default(),
            depth: 0,
            write: row.write,
        };
        patch.repeat(distance as i64, count as u64, line_bytes);
        for inner in patterns.loops(streams[row.stream].pattern) {
            patch.repeat(inner.step, inner.times, line_bytes);
            (patch.depth <= MOST_DIMENSIONS).then_some(())?;
        }
        patches.push(patch);
        rest = &rest[count..];
    }
    patches.sort_by_key(|patch| (patch.motion(streams), patch.first(streams, 0)));
    Some(joined(patches.into_iter(), streams, line_bytes))
}

/// The patches of so many passes, as a cache with such lines sees them.
pub fn over(patches: &[Patch], streams: &[Stream], passes: u64, line_bytes: u64) -> Vec<Patch> {
    let repeated = patches.iter().map(|&(mut patch)| {
        patch.repeat(streams[patch.stream].step as i64, passes, line_bytes);
        patch
    });
    joined(repeated, streams, line_bytes)
}

/// Neighbouring accesses that move alike, as an unrolled loop's do.
struct Row {
    /// A hash of their steps in all loops.
    kind: u64,
    first: u64,
    last: u64,
    write: bool,
    stream: usize,
}

impl Row {
    /// Takes in the next if they overlap, or are alike and leave no line between them.
    fn absorb(&mut self, next: &Self, line_bytes: u64) -> bool {
        let slack = u64::from(self.write == next.write) * line_bytes;
        let joins = self.kind == next.kind && next.first <= self.last.saturating_add(slack);
        if joins {
            (self.last, self.write) = (self.last.max(next.last), self.write || next.write);
        }
        joins
    }
}

/// The distance and the number of the first rows that are alike and evenly spaced, as jammed copies are.
fn progression(rows: &[Row]) -> (u64, usize) {
    let form = |row: &Row| (row.kind, row.last - row.first, row.write);
    let apart = |pair: &[Row]| pair[1].first.wrapping_sub(pair[0].first);
    let distance = rows.get(..2).map_or(0, apart);
    let goes_on = |pair: &&[Row]| form(&pair[0]) == form(&pair[1]) && apart(pair) == distance;
    (distance, 1 + rows.windows(2).take_while(goes_on).count())
}

fn joined(
    patches: impl ExactSizeIterator<Item = Patch>,
    streams: &[Stream],
    line_bytes: u64,
) -> Vec<Patch> {
    let mut kept: Vec<Patch> = Vec::with_capacity(patches.len());
    for patch in patches {
        let (motion, first) = (patch.motion(streams), patch.first(streams, 0));
        let is_absorbed = (kept.iter_mut().rev().take(NEIGHBOURS))
            .take_while(|earlier| earlier.motion(streams) == motion)
            .any(|earlier| {
                let later = first.checked_sub(earlier.first(streams, 0));
                later.is_some_and(|later| earlier.absorb(&patch, later, line_bytes))
            });
        if !is_absorbed {
            kept.push(patch);
        }
    }
    kept
}

impl Patch {
    /// Patches with the same keep their distance in all loops around them.
    fn motion(&self, streams: &[Stream]) -> (bool, u64) {
        (streams[self.stream].step == 0, streams[self.stream].path.0)
    }

    fn first(&self, streams: &[Stream], pass: u64) -> u64 {
        streams[self.stream].at(pass).wrapping_add(self.offset)
    }

    fn dimensions(&self) -> &[(u64, u64)] {
        &self.dimensions[..self.depth]
    }

    /// Becomes `times` copies of itself, `step` bytes apart.
    fn repeat(&mut self, step: i64, times: u64, line_bytes: u64) {
        if step < 0 {
            self.offset = (self.offset).wrapping_add((step as u64).wrapping_mul(times - 1));
        }
        if step != 0 && times > 1 {
            let added = (step.unsigned_abs(), times);
            let place = self.dimensions().partition_point(|&own| own < added);
            self.dimensions.copy_within(place..self.depth, place + 1);
            (self.dimensions[place], self.depth) = (added, self.depth + 1);
        }
        self.fold(line_bytes);
    }

    /// Distances too short to pass over a line only widen the rows, and rows that fall in step are one series.
    fn fold(&mut self, line_bytes: u64) {
        let (all, depth) = (self.dimensions, std::mem::take(&mut self.depth));
        for &(distance, count) in &all[..depth] {
            match self.dimensions[..self.depth].last_mut() {
                None if distance <= self.width.saturating_add(line_bytes) => {
                    self.width = (self.width).saturating_add(distance.saturating_mul(count - 1));
                }
                Some((near, rows)) if distance % *near == 0 && distance / *near <= *rows => {
                    *rows = rows.saturating_add((distance / *near).saturating_mul(count - 1));
                }
                _ => {
                    self.dimensions[self.depth] = (distance, count);
                    self.depth += 1;
                }
            }
        }
    }

    /// Takes in a patch that begins so much later, if the two make one but for a line or so at the edges.
    fn absorb(&mut self, next: &Self, later: u64, line_bytes: u64) -> bool {
        if self.dimensions() == next.dimensions() {
            let slack = u64::from(self.write == next.write) * line_bytes;
            if later <= self.width.saturating_add(slack) {
                self.width = self.width.max(later.saturating_add(next.width));
                self.write |= next.write;
                self.fold(line_bytes);
                return true;
            }
        }
        let ([(distance, rows)], [(same, more)]) = (self.dimensions(), next.dimensions()) else {
            return false;
        };
        let down = later.saturating_add(distance / 2) / distance;
        let left = later.wrapping_sub(down.wrapping_mul(*distance)) as i64;
        let right = left.wrapping_add(next.width.wrapping_sub(self.width) as i64);
        let joins = distance == same
            && down < rows.saturating_add(u64::from(self.write == next.write))
            && left.unsigned_abs().max(right.unsigned_abs()) <= line_bytes;
        if joins {
            self.dimensions[0].1 = down.saturating_add(*more).max(*rows);
            self.offset = self.offset.wrapping_add_signed(left.min(0));
            self.width = self.width.saturating_add_signed(right.max(0) - left.min(0));
            self.write |= next.write;
        }
        joins
    }

    pub fn rows(&self) -> f64 {
        (self.dimensions().iter()).fold(1.0, |rows, &(_, count)| rows * count as f64)
    }

    /// On average over the places in a line where a row may begin.
    pub fn lines(&self, line_bytes: u64) -> f64 {
        self.rows() * (1.0 + self.width as f64 / line_bytes as f64)
    }

    /// How many of its rows begin in the same set, in a cache whose sets repeat after so many bytes.
    pub fn crowding(&self, way_bytes: u64) -> f64 {
        let sharing = |&(distance, count): &(u64, u64)| {
            (count as f64 / cycle(distance as i64, way_bytes) as f64).max(1.0)
        };
        self.dimensions().iter().map(sharing).product()
    }

    /// Gives its rows as they are in this pass, a series at a time.
    #[inline(always)]
    pub fn each_series(&self, streams: &[Stream], pass: u64, mut series: impl FnMut(Rows)) {
        let (mut start, mut counters) = (self.first(streams, pass), [0; MOST_DIMENSIONS + 1]);
        let (apart, count) = self.dimensions().first().copied().unwrap_or((0, 1));
        'series: loop {
            series(Rows {
                first: start,
                width: self.width,
                apart,
                count,
            });
            for (counter, &(far, count)) in counters.iter_mut().zip(self.dimensions()).skip(1) {
                (*counter, start) = (*counter + 1, start.wrapping_add(far));
                if *counter < count {
                    continue 'series;
                }
                (*counter, start) = (0, start.wrapping_sub(far.wrapping_mul(count)));
            }
            return;
        }
    }
}

/// The least number of steps that add up to a multiple of `bytes`.
pub fn cycle(step: i64, bytes: u64) -> u64 {
    match bytes.is_power_of_two() {
        true => bytes >> step.trailing_zeros().min(bytes.ilog2()),
        false => bytes / gcd(step.into(), bytes.into()) as u64,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::guards::Digest;
    use super::super::patterns::{Repeat, SINGLE};
    use super::*;

    /// Accesses at these offsets, in an inner loop with this step and count, over passes with that step and count.
    /// Gives the lines that they use, and those of their patches with any repeats.
    fn lines(offsets: &[u64], inner: (i64, u64), outer: (i64, u64)) -> (Vec<u64>, Vec<u64>) {
        let mut patterns = Patterns::default();
        let (step, times) = inner;
        let pattern = patterns.intern(Repeat {
            inner: SINGLE,
            step,
            times,
            accesses: offsets.len(),
        });
        let stream = |offset| Stream {
            start: (1 << 30) + offset,
            step: outer.0 as u64,
            write: false,
            lingers: false,
            outer: 0,
            is_constant: false,
            path: Digest::default(),
            pattern,
        };
        let streams: Vec<Stream> = offsets.iter().map(stream).collect();
        let (mut used, mut found) = (BTreeSet::new(), Vec::new());
        for (stream, pass) in streams
            .iter()
            .flat_map(|own| (0..outer.1).map(move |pass| (own, pass)))
        {
            used.extend(
                (0..times as i64).map(|at| stream.at(pass).wrapping_add_signed(at * step) / 32),
            );
        }
        for patch in over(&of(&streams, &patterns, 32).unwrap(), &streams, outer.1, 32) {
            patch.each_series(&streams, 0, |rows| found.extend(rows.lines(5).flatten()));
        }
        found.sort_unstable();
        (used.into_iter().collect(), found)
    }

    #[test]
    fn patches_have_each_line_once() {
        let cases: [(&[u64], _, _); 5] = [
            (&[0, 8, 16], (24, 10), (4096, 7)),
            (&[0, 4096, 8192], (8, 50), (3 * 4096, 5)),
            (&[0, 4096, 8192], (8, 50), (4096, 5)),
            (&[0], (1000, 20), (-8, 9)),
            (&[0, 1 << 20], (-4096, 3), (256, 4)),
        ];
        for (offsets, inner, outer) in cases {
            let (used, found) = lines(offsets, inner, outer);
            assert_eq!(found, used, "{offsets:?} {inner:?} {outer:?}");
        }
    }
}
