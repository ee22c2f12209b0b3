//! A pass's loads and stores as a nest of loops, and their replay on the caches in program order.
//!
//! A replay changes tags and counts misses as the pipeline would, but takes no account of time.

use std::ops::{Add, Range, Sub};

use super::patterns::{Access, PatternId, Patterns};
use crate::sim::cache::Tags;
use crate::sim::hierarchy::Hierarchy;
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

/// A loop over some of the accesses. Straight code is a loop of one pass.
struct Loop {
    times: u64,
    accesses: Range<usize>,
    /// Where its accesses' steps are.
    steps: usize,
    /// How many loops it holds, which follow it.
    inner: usize,
}

pub struct Nest {
    /// The first is the loop itself.
    loops: Vec<Loop>,
    steps: Vec<u64>,
    starts: Vec<u64>,
    writes: Vec<bool>,
    /// Where each access has got to.
    addresses: Vec<u64>,
}

impl Nest {
    pub fn of(accesses: &[(Access, i64)], patterns: &Patterns, code: &[Instruction]) -> Self {
        let mut nest = Self {
            loops: Vec::new(),
            steps: accesses.iter().map(|&(_, step)| step as u64).collect(),
            starts: accesses.iter().map(|(access, _)| access.start).collect(),
            writes: accesses
                .iter()
                .map(|(access, _)| matches!(code[access.index as usize].op, Op::Store(_)))
                .collect(),
            addresses: Vec::new(),
        };
        let mut left: Vec<PatternId> = accesses.iter().map(|(access, _)| access.pattern).collect();
        nest.add(
            Loop {
                times: 0,
                accesses: 0..accesses.len(),
                steps: 0,
                inner: 0,
            },
            &mut left,
            patterns,
        );
        nest
    }

    /// Adds a loop and those inside it, taking them off the patterns that are `left`.
    fn add(&mut self, outer: Loop, left: &mut [PatternId], patterns: &Patterns) {
        let (place, Range { mut start, end }) = (self.loops.len(), outer.accesses.clone());
        self.loops.push(outer);
        let is_innermost = left[start..end]
            .iter()
            .all(|&pattern| patterns.outermost(pattern).is_none());
        while start < end && !is_innermost {
            let straight = || {
                left[start..end]
                    .iter()
                    .take_while(|&&pattern| patterns.outermost(pattern).is_none())
                    .count()
            };
            let (times, count) = patterns
                .outermost(left[start])
                .map_or_else(|| (1, straight()), |repeat| (repeat.times, repeat.accesses));
            let inner = Loop {
                times,
                accesses: start..start + count,
                steps: self.steps.len(),
                inner: 0,
            };
            for pattern in &mut left[start..start + count] {
                let repeat = patterns.outermost(*pattern);
                self.steps
                    .push(repeat.map_or(0, |repeat| repeat.step as u64));
                *pattern = repeat.map_or(*pattern, |repeat| repeat.inner);
            }
            self.add(inner, left, patterns);
            start += count;
        }
        self.loops[place].inner = self.loops.len() - place - 1;
    }

    /// Replays these passes.
    pub fn replay(&mut self, passes: Range<u64>, hierarchy: &mut Hierarchy) -> Misses {
        let at_first = self
            .starts
            .iter()
            .zip(&self.steps)
            .map(|(start, step)| start.wrapping_add(step.wrapping_mul(passes.start)));
        self.addresses.clear();
        self.addresses.extend(at_first);
        self.loops[0].times = passes.end - passes.start;
        let Hierarchy { data, backing, .. } = hierarchy;
        let (l2, tlb) = (
            backing.l2.as_mut().map(|l2| &mut l2.tags),
            data.tlb.as_mut().map(|tlb| &mut tlb.tags),
        );
        let mut caches = Caches {
            l1: &mut data.cache.tags,
            l2,
            tlb,
            misses: Misses::default(),
        };
        self.run(0, &mut caches);
        caches.misses
    }

    fn run(&mut self, number: usize, caches: &mut Caches) {
        let Loop {
            times,
            ref accesses,
            steps,
            inner,
        } = self.loops[number];
        let (accesses, steps) = (accesses.clone(), steps..steps + accesses.len());
        if inner == 0 {
            return caches.stream(
                times,
                &self.addresses[accesses.clone()],
                &self.steps[steps],
                &self.writes[accesses],
            );
        }
        for pass in 1..=times {
            let mut next = number + 1;
            while next <= number + inner {
                self.run(next, caches);
                next += 1 + self.loops[next].inner;
            }
            // After the last pass, back to the first.
            let by = if pass < times {
                1
            } else {
                1u64.wrapping_sub(times)
            };
            for (address, step) in self.addresses[accesses.clone()]
                .iter_mut()
                .zip(&self.steps[steps.clone()])
            {
                *address = address.wrapping_add(step.wrapping_mul(by));
            }
        }
    }
}

struct Caches<'h> {
    l1: &'h mut Tags,
    l2: Option<&'h mut Tags>,
    tlb: Option<&'h mut Tags>,
    misses: Misses,
}

impl Caches<'_> {
    /// An innermost loop. Under LRU, using the same lines in the same order again leaves a cache as
    /// it was, so of the passes that stay in the same lines, only the first two have to be replayed.
    #[inline]
    fn stream(&mut self, times: u64, starts: &[u64], steps: &[u64], writes: &[bool]) {
        let line_bytes = self.l1.line_bytes();
        let mut pass = 0;
        while pass < times {
            let mut staying = times - pass;
            for (start, &step) in starts.iter().zip(steps) {
                if staying == 1 {
                    break;
                }
                staying = passes_in_line(
                    start.wrapping_add(step.wrapping_mul(pass)),
                    step as i64,
                    line_bytes,
                    staying,
                );
            }
            let before = self.misses;
            self.pass(pass, starts, steps, writes);
            if staying > 1 && (self.misses.l1, self.misses.tlb) != (before.l1, before.tlb) {
                let before = self.misses;
                self.pass(pass, starts, steps, writes);
                self.misses = self.misses.zip(before, |now, before| {
                    now + (now - before) * (staying as i64 - 2)
                });
            }
            pass += staying;
        }
    }

    #[inline(always)]
    fn pass(&mut self, pass: u64, starts: &[u64], steps: &[u64], writes: &[bool]) {
        for ((start, step), &write) in starts.iter().zip(steps).zip(writes) {
            let address = start.wrapping_add(step.wrapping_mul(pass));
            if let Some(tlb) = &mut self.tlb {
                self.misses.tlb += i64::from(tlb.visit(address, false).is_some());
            }
            if let Some(victim) = self.l1.visit(address, write) {
                self.misses.l1 += 1;
                if victim.is_dirty() {
                    self.misses.l1_writebacks += 1;
                    self.behind_l1(victim.address(), true);
                }
                self.behind_l1(address, false);
            }
        }
    }

    #[inline(always)]
    fn behind_l1(&mut self, address: u64, write: bool) {
        if let Some(l2) = &mut self.l2
            && let Some(victim) = l2.visit(address, write)
        {
            self.misses.l2 += 1;
            self.misses.l2_writebacks += i64::from(victim.is_dirty());
        }
    }
}

/// For how many passes, this one included, an access stays in its line; at most `most`.
#[inline(always)]
fn passes_in_line(address: u64, step: i64, line_bytes: u64, most: u64) -> u64 {
    let room = (if step < 0 { address } else { !address }) & (line_bytes - 1);
    if step.unsigned_abs().saturating_mul(most - 1) <= room {
        most
    } else {
        room / step.unsigned_abs() + 1
    }
}
