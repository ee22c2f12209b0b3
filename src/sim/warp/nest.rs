//! A pass's loads and stores as a nest of loops, and their replay on the caches in program order.
//!
//! A replay changes tags and counts misses as the pipeline would, but takes no account of time.

use std::ops::{Add, Range, Sub};

use super::patterns::{Access, PatternId, Patterns, SINGLE};

use crate::sim::hierarchy::{Backing, Hierarchy};
use crate::sim::program::{Instruction, Op};

/// What the data side of the hierarchy counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Misses {
    pub l1: i64,
    pub l1_writebacks: i64,
    pub l2: i64,
    pub l2_writebacks: i64,
    pub tlb: i64,
}

impl Misses {
    #[inline]
    pub fn zip(self, other: Self, with: impl Fn(i64, i64) -> i64) -> Self {
        Self {
            l1: with(self.l1, other.l1),
            l1_writebacks: with(self.l1_writebacks, other.l1_writebacks),
            l2: with(self.l2, other.l2),
            l2_writebacks: with(self.l2_writebacks, other.l2_writebacks),
            tlb: with(self.tlb, other.tlb),
        }
    }
}

impl Add for Misses {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, i64::add)
    }
}

impl Sub for Misses {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, i64::sub)
    }
}

/// One access as one of the loops around it sees it.
#[derive(Clone, Copy)]
struct Stream {
    /// In the loop's first pass, and the first of all loops inside.
    start: u64,
    step: u64,
    write: bool,
    /// Whether all its addresses in one pass lie equally far into their lines.
    in_phase: bool,
}

impl Stream {
    #[inline(always)]
    fn at(self, pass: u64) -> u64 {
        self.start.wrapping_add(self.step.wrapping_mul(pass))
    }

    /// For how many passes from this one it keeps to the same lines; at most `most`.
    #[inline(always)]
    fn stays(self, pass: u64, line_bytes: u64, most: u64) -> u64 {
        let (address, step) = (self.at(pass), self.step as i64);
        let room = if self.in_phase { (if step < 0 { address } else { !address }) & (line_bytes - 1) } else { 0 };
        if step.unsigned_abs().saturating_mul(most - 1) <= room { most } else { room / step.unsigned_abs() + 1 }
    }
}

/// Straight code is a loop of one pass.
struct Loop {
    times: u64,
    streams: Range<usize>,
    /// How many loops it holds, which follow it.
    inner: usize,
    /// Whether two passes can ever keep to the same lines.
    lingers: bool,
}

pub struct Nest {
    /// The first is the loop itself.
    loops: Vec<Loop>,
    streams: Vec<Stream>,
    line_bytes: u64,
}

impl Nest {
    pub fn of(accesses: &[(Access, i64)], patterns: &Patterns, code: &[Instruction], line_bytes: u64) -> Self {
        let streams = accesses.iter().map(|&(access, step)| {
            let write = matches!(code[access.index as usize].op, Op::Store(_));
            Stream { start: access.start, step: step as u64, write, in_phase: true }
        });
        let mut nest = Self { loops: Vec::new(), streams: streams.collect(), line_bytes };
        let mut left: Vec<PatternId> = accesses.iter().map(|(access, _)| access.pattern).collect();
        nest.add(0, &mut left, patterns);
        nest
    }

    /// Adds the loop over the latest streams and the loops inside it, which it takes off their patterns.
    fn add(&mut self, times: u64, left: &mut [PatternId], patterns: &Patterns) {
        let (place, first, line_bytes) = (self.loops.len(), self.streams.len() - left.len(), self.line_bytes);
        for (stream, &pattern) in self.streams[first..].iter_mut().zip(&*left) {
            stream.in_phase = patterns.loops(pattern).all(|repeat| repeat.step as u64 & (line_bytes - 1) == 0);
        }
        let can_stay = |stream: &Stream| stream.step == 0 || stream.in_phase && (stream.step as i64).unsigned_abs() < line_bytes;
        let lingers = times != 1 && self.streams[first..].iter().all(can_stay);
        self.loops.push(Loop { times, streams: first..self.streams.len(), inner: 0, lingers });
        let is_single = |pattern: &&PatternId| **pattern == SINGLE;
        let mut done = if left.iter().all(|pattern| is_single(&pattern)) { left.len() } else { 0 };
        while done < left.len() {
            let straight = || (1, left[done..].iter().take_while(is_single).count());
            let (times, count) = patterns.outermost(left[done]).map_or_else(straight, |repeat| (repeat.times, repeat.accesses));
            for (number, pattern) in left.iter_mut().enumerate().skip(done).take(count) {
                let repeat = patterns.outermost(*pattern);
                self.streams.push(Stream { step: repeat.map_or(0, |repeat| repeat.step as u64), ..self.streams[first + number] });
                *pattern = repeat.map_or(SINGLE, |repeat| repeat.inner);
            }
            self.add(times, &mut left[done..done + count], patterns);
            done += count;
        }
        self.loops[place].inner = self.loops.len() - place - 1;
    }

    /// Replays these passes.
    pub fn replay(&mut self, passes: Range<u64>, hierarchy: &mut Hierarchy) -> Misses {
        let mut misses = Misses::default();
        self.run(0, passes, hierarchy, &mut misses);
        misses
    }

    /// Under LRU, using the same lines in the same order again leaves a cache as it was. So of the
    /// passes that keep to the same lines only two are replayed, or one if nothing misses in it.
    fn run(&mut self, number: usize, passes: Range<u64>, hierarchy: &mut Hierarchy, misses: &mut Misses) {
        if !self.loops[number].lingers {
            return self.run_all(number, passes, hierarchy, misses);
        }
        let mut pass = passes.start;
        while pass < passes.end {
            let streams = &self.streams[self.loops[number].streams.clone()];
            let alike = streams.iter().fold(passes.end - pass, |most, stream| stream.stays(pass, self.line_bytes, most));
            let before = (misses.l1, misses.tlb);
            self.run_all(number, pass..pass + 1, hierarchy, misses);
            if alike > 1 && (misses.l1, misses.tlb) != before {
                let before = *misses;
                self.run_all(number, pass..pass + 1, hierarchy, misses);
                *misses = misses.zip(before, |now, before| now + (now - before) * (alike as i64 - 2));
            }
            pass += alike;
        }
    }

    #[inline(always)]
    fn run_all(&mut self, number: usize, passes: Range<u64>, hierarchy: &mut Hierarchy, misses: &mut Misses) {
        let Loop { ref streams, inner, .. } = self.loops[number];
        if inner == 0 {
            return stream(&self.streams[streams.clone()], passes, hierarchy, misses);
        }
        let first = streams.start;
        for pass in passes {
            let (mut child, mut own) = (number + 1, first);
            while child <= number + inner {
                let Loop { times, ref streams, inner, .. } = self.loops[child];
                let (outer, theirs) = self.streams[..streams.end].split_at_mut(streams.start);
                for (stream, outer) in theirs.iter_mut().zip(&outer[own..]) {
                    stream.start = outer.at(pass);
                }
                own += theirs.len();
                self.run(child, 0..times, hierarchy, misses);
                child += 1 + inner;
            }
        }
    }
}

/// Passes of an innermost loop. The page of a line that was the last used in its set is taken to be held.
#[inline(always)]
fn stream(streams: &[Stream], passes: Range<u64>, hierarchy: &mut Hierarchy, misses: &mut Misses) {
    let Hierarchy { data, backing, .. } = hierarchy;
    let mut l1 = data.cache.tags.visitor();
    for pass in passes {
        for &stream in streams {
            let address = stream.at(pass);
            if l1.revisit(address, stream.write) {
                continue;
            }
            if let Some(tlb) = &mut data.tlb && tlb.tags.visitor().visit(address, false).is_some() {
                misses.tlb += 1;
            }
            let Some(victim) = l1.visit(address, stream.write) else { continue };
            misses.l1 += 1;
            if victim.is_dirty() {
                misses.l1_writebacks += 1;
                behind_l1(backing, victim.address(), true, misses);
            }
            behind_l1(backing, address, false, misses);
        }
    }
}

#[inline(always)]
fn behind_l1(backing: &mut Backing, address: u64, write: bool, misses: &mut Misses) {
    if let Some(l2) = &mut backing.l2 && let Some(victim) = l2.tags.visitor().visit(address, write) {
        misses.l2 += 1;
        misses.l2_writebacks += i64::from(victim.is_dirty());
    }
}
