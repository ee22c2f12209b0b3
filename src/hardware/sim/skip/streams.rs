//! An innermost loop's accesses, replayed on the caches in program order and in no time.
//!
//! Under LRU, using the same lines in the same order again leaves a cache as it was. So while
//! accesses keep to their lines, the third pass and all later ones miss as the second did.

use std::ops::Range;

use super::guards::Digest;
use super::misses::Misses;
use super::patterns::PatternId;
use crate::hardware::sim::cache::Tags;
use crate::hardware::sim::hierarchy::{Backing, Hierarchy};

/// What passes missed when they repeated a first one. A later first pass with as many
/// first-level misses is taken to be followed by the same.
#[derive(Default)]
pub struct Echo {
    first_l1: i64,
    repeated: Option<Misses>,
}

impl Echo {
    /// The misses of a pass that repeats one with the misses `first`.
    #[inline(always)]
    pub fn after(&mut self, first: Misses, replay: impl FnOnce() -> Misses) -> Misses {
        if first.l1 == 0 {
            return Misses::default();
        }
        let misses = self
            .repeated
            .filter(|_| first.l1 == self.first_l1)
            .unwrap_or_else(replay);
        // Misses behind the first level depend on more than it shows.
        (self.first_l1, self.repeated) = (first.l1, Some(misses).filter(|misses| misses.l2 == 0));
        misses
    }
}

/// One access as one of the loops around it sees it.
#[derive(Clone, Copy)]
pub struct Stream {
    /// In the loop's first pass, and the first of all loops inside.
    pub start: u64,
    pub step: u64,
    pub write: bool,
    /// Whether it can keep to the same lines from one pass to the next.
    pub lingers: bool,
    /// The same access in the list of the loop around, if there is one.
    pub outer: u32,
    /// Whether no loop moves it.
    pub is_constant: bool,
    /// Its steps in this loop and those around it, and its pattern in those inside.
    pub path: Digest,
    pub pattern: PatternId,
}

impl Stream {
    #[inline(always)]
    pub fn at(self, pass: u64) -> u64 {
        self.start.wrapping_add(self.step.wrapping_mul(pass))
    }

    /// For how many passes from this one it keeps to lines of this size; at most `most`.
    #[inline(always)]
    pub fn stays(self, pass: u64, line_bytes: u64, most: u64) -> u64 {
        stays(self.at(pass), self.step as i64, line_bytes, most)
    }

    #[inline(always)]
    fn keeps_pace(&self, other: &Self, line_bytes: u64) -> bool {
        self.step == other.step && (self.start ^ other.start) & (line_bytes - 1) == 0
    }
}

/// How many addresses, from this one and so far apart, lie in its line; at most `most`.
#[inline(always)]
pub fn stays(address: u64, step: i64, line_bytes: u64, most: u64) -> u64 {
    let room = (if step < 0 { address } else { !address }) & (line_bytes - 1);
    match step.unsigned_abs() {
        0 => most,
        stride if stride > room => 1,
        // Dividing takes as long as several accesses.
        stride if stride.is_power_of_two() => most.min((room >> stride.trailing_zeros()) + 1),
        stride => most.min(room / stride + 1),
    }
}

/// The addresses of one pass, each with whether it is written.
#[inline(always)]
fn accesses(streams: &[Stream], pass: u64) -> impl Iterator<Item = (u64, bool)> {
    streams
        .iter()
        .map(move |stream| (stream.at(pass), stream.write))
}

/// The first-level misses and writebacks that L2 has yet to see, which takes them faster in bulk.
#[derive(Default)]
pub struct Requests {
    /// Addresses, odd for a write.
    pending: Vec<u64>,
}

const MOST_PENDING: usize = 2048;

impl Requests {
    /// Replays one pass on the first-level cache alone.
    #[inline(always)]
    fn pass(&mut self, streams: &[Stream], pass: u64, l1: &mut Tags) -> Misses {
        self.passes(streams, pass..pass + 1, l1)
    }

    #[inline(always)]
    fn passes(&mut self, streams: &[Stream], passes: Range<u64>, l1: &mut Tags) -> Misses {
        self.every(1, streams, passes, l1)
    }

    /// Of these passes, replays the first and those that follow it so many apart.
    #[inline(always)]
    fn every(
        &mut self,
        apart: u64,
        streams: &[Stream],
        passes: Range<u64>,
        l1: &mut Tags,
    ) -> Misses {
        let before = self.pending.len();
        let l1_writebacks = self.request(apart, streams, passes, l1);
        Misses {
            l1: (self.pending.len() - before) as i64 - l1_writebacks,
            l1_writebacks,
            ..Misses::default()
        }
    }

    /// Gives the writebacks.
    #[inline(never)]
    fn request(
        &mut self,
        apart: u64,
        streams: &[Stream],
        passes: Range<u64>,
        l1: &mut Tags,
    ) -> i64 {
        let (mut pass, mut writebacks) = (passes.start.wrapping_sub(apart), 0);
        let passes = std::iter::from_fn(|| {
            pass = pass.wrapping_add(apart);
            (pass < passes.end).then(|| accesses(streams, pass))
        });
        l1.visit(
            passes,
            #[inline(always)]
            |address, victim| {
                if victim.is_dirty() {
                    writebacks += 1;
                    self.pending.push(victim.address() | 1);
                }
                self.pending.push(address & !1);
            },
        );
        writebacks
    }

    /// Hands them to L2, and gives its misses.
    #[inline(never)]
    pub fn flush(&mut self, backing: &mut Backing) -> Misses {
        let accesses = self
            .pending
            .iter()
            .map(|&address| (address, address & 1 == 1));
        let (l2, l2_writebacks) =
            (backing.l2.as_mut()).map_or((0, 0), |l2| l2.tags.count(accesses));
        self.pending.clear();
        Misses {
            l2,
            l2_writebacks,
            ..Misses::default()
        }
    }
}

/// Replays innermost loops. It is kept for its allocations.
#[derive(Default)]
pub struct Streamer {
    pub requests: Requests,
    /// The streams that linger, and those of them that also move.
    lingering: Vec<Stream>,
    creeping: Vec<Stream>,
    jumping: Vec<Stream>,
    /// One of those that creep for each way of crossing lines.
    pacers: Vec<Stream>,
}

/// A loop with fewer passes is replayed access by access.
const LEAST_SORTED_PASSES: u64 = 4;

impl Streamer {
    /// Replays passes. Some of their misses in L2 may be left to a later flush.
    #[inline(always)]
    pub fn replay(
        &mut self,
        streams: &[Stream],
        passes: Range<u64>,
        hierarchy: &mut Hierarchy,
    ) -> Misses {
        let Hierarchy { data, backing, .. } = hierarchy;
        let l1 = &mut data.cache.tags;
        let mut misses = if passes.end - passes.start < LEAST_SORTED_PASSES {
            self.requests.passes(streams, passes, l1)
        } else if are_in_step(streams, l1.line_bytes()) {
            self.replay_in_step(streams, passes, l1, backing)
        } else {
            self.replay_sorted(streams, passes, l1, backing)
        };
        if self.requests.pending.len() > MOST_PENDING {
            misses += self.requests.flush(backing);
        }
        misses
    }

    /// Streams in step share their sets in the same way all along. So only the passes that reach new lines
    /// are replayed, and one other for all the rest.
    #[inline(never)]
    fn replay_in_step(
        &mut self,
        streams: &[Stream],
        passes: Range<u64>,
        l1: &mut Tags,
        backing: &mut Backing,
    ) -> Misses {
        let (requests, pacer, count) = (&mut self.requests, streams[0], passes.end - passes.start);
        let period = l1.line_bytes() >> pacer.step.trailing_zeros();
        let second = passes.start + pacer.stays(passes.start, l1.line_bytes(), count);
        let lines = (passes.end - second + period - 1) >> period.trailing_zeros();
        let mut misses = requests.pass(streams, passes.start, l1);
        if misses.l1 > 0 && streams.len() as u64 > l1.ways() {
            let before = requests.pending.len();
            let mut repeated = requests.pass(streams, passes.start, l1);
            if repeated.l1 > 0 {
                let own = requests.pending.split_off(before);
                misses += requests.flush(backing);
                requests.pending.extend(own);
                repeated += requests.flush(backing);
            }
            misses += repeated.times(count - lines - 1);
        }
        misses + requests.every(period, streams, second..passes.end, l1)
    }

    /// From pass to pass a stream *stays* at its address, *creeps* by less than a line, or *jumps*.
    /// The three kinds cannot evict each other while they use different sets, so they are replayed
    /// apart: those that jump in every pass, the others only when one reaches a new line.
    #[inline(never)]
    fn replay_sorted(
        &mut self,
        streams: &[Stream],
        passes: Range<u64>,
        l1: &mut Tags,
        backing: &mut Backing,
    ) -> Misses {
        // Lines that differ in these bits lie in different sets, however many there are.
        let (line_bytes, line_shift, set_mask) = (
            l1.line_bytes(),
            l1.line_bytes().ilog2(),
            (1 << l1.sets().trailing_zeros().min(6)) - 1,
        );
        let set_bit = |address: u64| 1u64 << (address >> line_shift & set_mask);
        let sets_of = |streams: &[Stream], pass| {
            streams
                .iter()
                .fold(0, |sets, stream| sets | set_bit(stream.at(pass)))
        };
        let fixed_sets = self.sort(streams, line_bytes, set_bit);
        let Self {
            requests,
            lingering,
            creeping,
            jumping,
            pacers,
            ..
        } = self;
        if lingering.len() < 2 * jumping.len() {
            return requests.passes(streams, passes, l1);
        }
        let (mut misses, mut echo, mut first) = (Misses::default(), Echo::default(), passes.start);
        let mut fixed_are_held = false;
        while first < passes.end {
            let end = first
                + pacers.iter().fold(passes.end - first, |most, stream| {
                    stream.stays(first, line_bytes, most)
                });
            let creeping_sets = if fixed_sets == 0 && jumping.is_empty() {
                0
            } else {
                sets_of(creeping, first)
            };
            let mut pass = first;
            while pass < end {
                let meets =
                    |pass: &u64| (creeping_sets | fixed_sets) & sets_of(jumping, *pass) != 0;
                let apart = if jumping.is_empty() {
                    end
                } else {
                    (pass..end).find(meets).unwrap_or(end)
                };
                if apart == pass {
                    misses += requests.pass(streams, pass, l1);
                    (pass, fixed_are_held) = (pass + 1, false);
                    continue;
                }
                if !jumping.is_empty() {
                    misses += requests.passes(jumping, pass..apart, l1);
                }
                let are_apart = fixed_sets & creeping_sets == 0;
                let lingering = if are_apart && fixed_are_held {
                    &*creeping
                } else {
                    &*lingering
                };
                let found = requests.pass(lingering, pass, l1);
                misses += found;
                if apart - pass > 1 {
                    let repeated = echo.after(found, || {
                        misses += requests.flush(backing);
                        requests.pass(lingering, pass, l1) + requests.flush(backing)
                    });
                    misses += repeated.times(apart - pass - 1);
                }
                (pass, fixed_are_held) = (apart, are_apart);
            }
            first = end;
        }
        misses
    }

    /// Gives the sets of the streams that stay.
    #[inline]
    fn sort(&mut self, streams: &[Stream], line_bytes: u64, set_bit: impl Fn(u64) -> u64) -> u64 {
        let mut fixed_sets = 0;
        self.lingering.clear();
        self.creeping.clear();
        self.jumping.clear();
        self.pacers.clear();
        for &stream in streams {
            (if stream.lingers {
                &mut self.lingering
            } else {
                &mut self.jumping
            })
            .push(stream);
            let keeps_pace = |pacer: &Stream| stream.keeps_pace(pacer, line_bytes);
            if stream.step == 0 {
                fixed_sets |= set_bit(stream.start);
            } else if stream.lingers {
                self.creeping.push(stream);
                if !self.pacers.iter().any(keeps_pace) {
                    self.pacers.push(stream);
                }
            }
        }
        fixed_sets
    }
}

/// Whether all reach a new line in the same passes, which are a fixed number apart.
#[inline(always)]
fn are_in_step(streams: &[Stream], line_bytes: u64) -> bool {
    streams.first().is_some_and(|pacer| {
        let stride = (pacer.step as i64).unsigned_abs();
        stride.is_power_of_two()
            && stride < line_bytes
            && streams
                .iter()
                .all(|stream| stream.keeps_pace(pacer, line_bytes))
    })
}
