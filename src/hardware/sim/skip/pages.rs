//! Takes a nest through the TLB, page by page.
//!
//! A TLB's conflicts are rare and dear, so a few windows say little of them. But pages are large: passes
//! whose pages have room in the TLB use each once, and passes on the same pages miss alike. Only where
//! that still leaves too much work are passes left out, and taken to miss as the others do.

use std::ops::Range;

use super::guards::Digest;
use super::nest::Nest;
use super::patterns::{Patterns, widened};
use super::streams::{Stream, stays};
use crate::hardware::sim::cache::Tags;

/// A loop's work is shared among at least so many of its passes.
const LEAST_PASSES: u64 = 12;
/// Passes are not left out to save less.
const LEAST_WORK: f64 = 600.0;

/// The bytes that some streams use in one pass of a loop. They move together in it, and in the loops around.
struct Area {
    stream: usize,
    /// Its first and its last byte, from that stream's address.
    ends: (i64, i64),
    /// Whether it leaves out no page between them.
    is_dense: bool,
    /// The last of its streams; and the area that has this one's place if they are in that order.
    last: usize,
    by_last_use: usize,
}

impl Area {
    /// The numbers of the pages from its lowest in these passes to its highest.
    fn pages(&self, stream: &Stream, passes: &Range<u64>, page_bytes: u64) -> Range<u64> {
        let (low, high) = widened(self.ends, stream.step as i64, passes.end - passes.start);
        let page = |end| stream.at(passes.start).wrapping_add_signed(end) >> page_bytes.ilog2();
        page(low)..page(high).max(page(low)) + 1
    }
}

#[derive(Default)]
pub struct Pages {
    /// Those of each loop, once it has been reached.
    areas: Vec<Vec<Area>>,
    /// For each set, the pages that want it.
    wanted: Vec<u64>,
}

/// One replay.
pub struct Tour<'a> {
    pub pages: &'a mut Pages,
    pub nest: &'a mut Nest,
    pub patterns: &'a Patterns,
    pub tlb: &'a mut Tags,
    /// The pages and areas that it has looked at.
    pub work: f64,
}

impl Tour<'_> {
    /// The misses of these passes of a loop, found with about so much work or less.
    pub fn misses(&mut self, number: usize, passes: Range<u64>, budget: f64) -> f64 {
        self.find_areas(number);
        if let Some(misses) = self.at_once(number, &passes) {
            return misses;
        }
        let (began, count) = (self.work, passes.end - passes.start);
        let each = budget / count.min(LEAST_PASSES) as f64;
        // The first passes fill the TLB, so they say nothing of those that are left out.
        let (mut pass, first) = self.alike_passes(number, passes.clone(), each);
        let (settled, mut seen, mut misses) = (pass, 0, 0.0);
        while pass < passes.end {
            let (spent, done) = (self.work - began, (pass - passes.start) as f64);
            let gap = (spent / budget.max(LEAST_WORK) * count as f64 - done) as u64;
            if seen > 0 && gap > 2 && gap as f64 * spent / seen as f64 > LEAST_WORK {
                let gap = gap / 2 + 1 + Digest(self.work.to_bits()).and(pass).0 % gap;
                let end = passes.end.min(pass + gap);
                self.leave_out(number, pass..end, each);
                pass = end;
            }
            if pass < passes.end {
                let (end, more) = self.alike_passes(number, pass..passes.end, each);
                (seen, misses, pass) = (seen + end - pass, misses + more, end);
            }
        }
        first + misses * (passes.end - settled) as f64 / seen.max(1) as f64
    }

    /// Of the first passes, as far as they use the same pages: where they end, and their misses.
    fn alike_passes(&mut self, number: usize, passes: Range<u64>, budget: f64) -> (u64, f64) {
        let (streams, pass, page_bytes) = (
            self.nest.streams(number),
            passes.start,
            self.tlb.line_bytes(),
        );
        let alike = self.pages.areas[number]
            .iter()
            .fold(passes.end - pass, |most, area| {
                let stream = streams[area.stream];
                let of = |end, most| {
                    stays(
                        stream.at(pass).wrapping_add_signed(end),
                        stream.step as i64,
                        page_bytes,
                        most,
                    )
                };
                of(area.ends.0, of(area.ends.1, most))
            });
        let (first, have_room) = self.one_pass(number, pass, budget);
        if have_room || first == 0.0 || alike == 1 {
            return (pass + alike, first);
        }
        let later = self.one_pass(number, pass + 1, budget).0;
        (pass + alike, first + later * (alike - 1) as f64)
    }

    /// Its misses, and whether its pages are known to have room.
    fn one_pass(&mut self, number: usize, pass: u64, budget: f64) -> (f64, bool) {
        let own = &self.nest.loops[number];
        if own.inner == 0 {
            let streams = self.nest.streams(number);
            self.work += streams.len() as f64;
            let accesses = streams.iter().map(|stream| (stream.at(pass), false));
            return (self.tlb.count(accesses).0 as f64, false);
        }
        let (each, mut misses, mut child) = (budget / own.accesses, 0.0, number);
        if let Some(misses) = self.at_once(number, &(pass..pass + 1)) {
            return (misses, true);
        }
        while let Some(next) = self.nest.next_child(number, child) {
            child = next;
            self.nest.enter(child, pass);
            let own = &self.nest.loops[child];
            misses += self.misses(child, 0..own.times, each * own.times as f64 * own.accesses);
        }
        (misses, false)
    }

    /// Uses each page of these passes once, if all of them have room together.
    fn at_once(&mut self, number: usize, passes: &Range<u64>) -> Option<f64> {
        self.check_room(number, passes)?;
        // The first pass finds its pages before others push them out, and the last leaves them in its order.
        let (streams, areas) = (self.nest.streams(number), &self.pages.areas[number]);
        let (page_bytes, mut misses) = (self.tlb.line_bytes(), 0);
        let mut touch = |area: &Area, passes: Range<u64>| {
            let pages = area.pages(&streams[area.stream], &passes, page_bytes);
            self.work += (pages.end - pages.start) as f64;
            misses += self
                .tlb
                .count(pages.map(|page| (page * page_bytes, false)))
                .0;
        };
        areas
            .iter()
            .for_each(|area| touch(area, passes.start..passes.start + 1));
        if passes.end - passes.start > 2 {
            areas.iter().for_each(|area| touch(area, passes.clone()));
        }
        let is_reordered = areas
            .iter()
            .enumerate()
            .any(|(place, area)| area.by_last_use != place);
        if is_reordered || passes.end - passes.start > 1 {
            (areas.iter())
                .for_each(|area| touch(&areas[area.by_last_use], passes.end - 1..passes.end));
        }
        Some(misses as f64)
    }

    fn check_room(&mut self, number: usize, passes: &Range<u64>) -> Option<()> {
        let (streams, Pages { areas, wanted }) = (self.nest.streams(number), &mut *self.pages);
        let page_bytes = self.tlb.line_bytes();
        wanted.clear();
        wanted.resize(self.tlb.sets() as usize, 0);
        for area in &areas[number] {
            self.work += 1.0;
            let stream = &streams[area.stream];
            let gap = (stream.step as i64)
                .unsigned_abs()
                .saturating_sub(area.ends.1.abs_diff(area.ends.0));
            (area.is_dense && (gap <= page_bytes || passes.end - passes.start == 1))
                .then_some(())?;
            for page in area.pages(stream, passes, page_bytes) {
                let set = &mut wanted[self.tlb.set_of(page)];
                *set = Some(*set + 1).filter(|&pages| pages <= self.tlb.ways())?;
            }
        }
        Some(())
    }

    /// Leaves the TLB about as these passes would: with the last of the pages that they moved on to, and with those of the last.
    fn leave_out(&mut self, number: usize, passes: Range<u64>, budget: f64) {
        let (streams, page_bytes) = (self.nest.streams(number), self.tlb.line_bytes());
        for area in &self.pages.areas[number] {
            let stream = &streams[area.stream];
            let (step, last) = (stream.step as i64, passes.end - 1);
            let own = area.pages(stream, &(last..passes.end), page_bytes);
            let each = step.unsigned_abs().min((own.end - own.start) * page_bytes);
            let count =
                (each.saturating_mul(last - passes.start) / page_bytes).min(self.tlb.capacity());
            let behind = |distance| {
                if step < 0 {
                    own.end + distance
                } else {
                    own.start.wrapping_sub(distance + 1)
                }
            };
            let pages = (0..count).rev().map(behind);
            self.tlb
                .count(pages.map(|page| (page.wrapping_mul(page_bytes), false)));
            self.work += count as f64;
        }
        self.one_pass(number, passes.end - 1, budget);
    }

    fn find_areas(&mut self, number: usize) {
        self.pages
            .areas
            .resize_with(self.nest.loops.len(), Vec::new);
        let (areas, streams) = (&mut self.pages.areas[number], self.nest.streams(number));
        if !areas.is_empty() {
            return;
        }
        let page_bytes = self.tlb.line_bytes() as i64;
        for (place, stream) in streams.iter().enumerate() {
            let (low, high) = self.patterns.reach(stream.pattern);
            let is_dense = self
                .patterns
                .loops(stream.pattern)
                .all(|own| own.step.abs() <= page_bytes);
            let joins = |area: &mut Area| {
                let other = streams[area.stream];
                let apart = stream.start.wrapping_sub(other.start) as i64;
                let (low, high) = (low.saturating_add(apart), high.saturating_add(apart));
                let gap = low
                    .saturating_sub(area.ends.1)
                    .max(area.ends.0.saturating_sub(high));
                let joins =
                    other.path == stream.path && area.is_dense == is_dense && gap <= page_bytes;
                if joins {
                    (area.ends, area.last) = ((area.ends.0.min(low), area.ends.1.max(high)), place);
                }
                joins
            };
            if !areas.iter_mut().rev().any(joins) {
                areas.push(Area {
                    stream: place,
                    ends: (low, high),
                    is_dense,
                    last: place,
                    by_last_use: 0,
                });
            }
        }
        for number in 0..areas.len() {
            let earlier = areas
                .iter()
                .filter(|other| other.last < areas[number].last)
                .count();
            areas[earlier].by_last_use = number;
        }
    }
}
