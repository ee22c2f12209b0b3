//! One LRU array of tags: a cache or a TLB.

use super::journal::Journal;

/// Four ways of a set, the most recently used first. Most sets have no more, and so fit in one of the host's
/// vector registers.
pub type Quad = [u32; 4];
const EMPTY: u32 = 0;
/// A sweep searches so many sets at once. It is fastest where they hold none of its lines.
const SETS_AT_ONCE: u64 = 64;

/// A line's word if it is dirty. If it is clean, the word is one less. Only 31 bits of its number are
/// kept, which tells apart all lines of 32 bytes within 64 GiB.
#[inline(always)]
fn tag_of(number: u64) -> u32 {
    (number as u32).wrapping_mul(2).wrapping_add(3)
}

/// A line or a page that was held.
#[derive(Clone, Copy)]
pub struct Line {
    word: u32,
    shift: u32,
}

impl Line {
    pub fn address(self) -> u64 {
        u64::from(self.word.wrapping_sub(2) >> 1) << self.shift
    }

    pub fn is_valid(self) -> bool {
        self.word != EMPTY
    }

    pub fn is_dirty(self) -> bool {
        self.word & 1 == 1
    }
}

#[derive(Clone, Copy)]
struct Geometry {
    ways: usize,
    sets: usize,
    line_shift: u32,
    /// Whether a set is one quad, which address bits choose.
    is_plain: bool,
    /// The sets less one, and the ways less one.
    set_mask: usize,
    last_way: usize,
}

impl Geometry {
    #[inline(always)]
    fn set_of(&self, number: u64) -> usize {
        if self.sets & self.set_mask == 0 {
            number as usize & self.set_mask
        } else {
            number as usize % self.sets
        }
    }

    /// Where the quads of a line's set are.
    fn quads_of(&self, number: u64) -> std::ops::Range<usize> {
        let (set, quads) = (self.set_of(number), self.ways.div_ceil(4));
        set * quads..(set + 1) * quads
    }

    /// Makes a line the most recently used of a plain set, and moves `beside` likewise.
    /// Gives the victim if the set did not hold the line.
    #[inline(always)]
    fn use_line<T: Copy>(
        &self,
        set: &mut Quad,
        beside: &mut [T; 4],
        tag: u32,
        write: bool,
    ) -> Option<u32> {
        let ([a, b, c, d], [w, x, y, z], dirty) = (*set, *beside, u32::from(write));
        if a | 1 == tag {
            set[0] |= dirty;
        } else if b | 1 == tag {
            (set[0], set[1], beside[0], beside[1]) = (b | dirty, a, x, w);
        } else if c | 1 == tag {
            (*set, *beside) = ([c | dirty, a, b, d], [y, w, x, z]);
        } else if d | 1 == tag {
            (*set, *beside) = ([d | dirty, a, b, c], [z, w, x, y]);
        } else {
            *beside = [beside[self.last_way % 4], w, x, y];
            return Some(self.bring_in(set, tag - 1 + dirty));
        }
        None
    }

    /// Gives the victim.
    #[inline(always)]
    fn bring_in(&self, set: &mut Quad, word: u32) -> u32 {
        let victim = set[self.last_way % 4];
        set.copy_within(..3, 1);
        set[self.ways % 4] = EMPTY;
        set[0] = word;
        victim
    }

    /// The same for any set. Also gives the way that the line took the place of.
    #[inline(never)]
    fn use_any_line(&self, quads: &mut [Quad], number: u64, write: bool) -> (usize, Option<u32>) {
        let (set, tag) = (
            &mut quads[self.quads_of(number)].as_flattened_mut()[..self.ways],
            tag_of(number),
        );
        let mut moved = tag - u32::from(!write);
        for way in 0..set.len() {
            moved = std::mem::replace(&mut set[way], moved);
            if moved | 1 == tag {
                set[0] |= moved;
                return (way, None);
            }
        }
        (self.last_way, Some(moved))
    }
}

pub struct Tags {
    quads: Vec<Quad>,
    /// For each line, the cycle in which its fill ends.
    ready: Vec<[u64; 4]>,
    geometry: Geometry,
    /// The lines that sweeps have used.
    pub swept: u64,
}

impl Tags {
    pub fn new(sets: u32, ways: u32, line_bytes: u32) -> Self {
        let (sets, ways) = (sets as usize, ways as usize);
        Self {
            quads: vec![[EMPTY; 4]; sets * ways.div_ceil(4)],
            ready: vec![[0; 4]; sets * ways.div_ceil(4)],
            geometry: Geometry {
                ways,
                sets,
                line_shift: line_bytes.ilog2(),
                is_plain: ways <= 4 && sets.is_power_of_two(),
                set_mask: sets - 1,
                last_way: ways - 1,
            },
            swept: 0,
        }
    }

    /// A copy to replay on, which does not know when fills end.
    pub fn snapshot(&self) -> Self {
        Self {
            quads: self.quads.clone(),
            ready: Vec::new(),
            ..*self
        }
    }

    /// The lines that it can hold.
    pub fn capacity(&self) -> u64 {
        self.sets() * self.ways()
    }

    pub fn sets(&self) -> u64 {
        self.geometry.sets as u64
    }

    pub fn ways(&self) -> u64 {
        self.geometry.ways as u64
    }

    /// That of the line with this number.
    #[inline]
    pub fn set_of(&self, number: u64) -> usize {
        self.geometry.set_of(number)
    }

    pub fn line_bytes(&self) -> u64 {
        1 << self.geometry.line_shift
    }

    /// The cycle in which each line's fill ends.
    pub fn fill_ends(&mut self) -> impl Iterator<Item = &mut u64> {
        self.ready.as_flattened_mut().iter_mut()
    }

    /// Whether the line with this address is held, and filled by then. It does not count as a use.
    pub fn has_ready(&self, address: u64, now: u64) -> bool {
        let number = address >> self.geometry.line_shift;
        let set = self.geometry.quads_of(number);
        let mut lines =
            (self.quads[set.clone()].as_flattened().iter()).zip(self.ready[set].as_flattened());
        lines.any(|(word, &ready)| word | 1 == tag_of(number) && ready <= now)
    }

    /// Uses the line with this address. Gives the cycle in which its fill ends; on a miss, that is
    /// still the victim's, which it also gives.
    #[inline(always)]
    pub fn touch(&mut self, address: u64, write: bool) -> (&mut u64, Option<Line>) {
        let (geometry, shift) = (&self.geometry, self.geometry.line_shift);
        let (number, line) = (address >> shift, |word| Line { word, shift });
        if !geometry.is_plain {
            std::hint::cold_path();
            let (way, victim) = geometry.use_any_line(&mut self.quads, number, write);
            let ready = self.ready[geometry.quads_of(number)].as_flattened_mut();
            ready[..=way].rotate_right(1);
            return (&mut ready[0], victim.map(line));
        }
        let set = number as usize & geometry.set_mask;
        let ready = &mut self.ready[set];
        let victim = geometry.use_line(&mut self.quads[set], ready, tag_of(number), write);
        (&mut ready[0], victim.map(line))
    }

    /// Uses the lines that these passes read or write, in no time.
    /// `miss` gets the address and the victim of each that is not held.
    #[inline(always)]
    pub fn visit(
        &mut self,
        passes: impl Iterator<Item = impl Iterator<Item = (u64, bool)>>,
        mut miss: impl FnMut(u64, Line),
    ) {
        let (geometry, shift, quads) = (
            &self.geometry,
            self.geometry.line_shift,
            &mut self.quads[..],
        );
        // Two loops, since a flattened iterator is not inlined as well.
        for accesses in passes {
            for (address, write) in accesses {
                let number = address >> shift;
                let victim = if geometry.is_plain {
                    let set = &mut quads[number as usize & geometry.set_mask];
                    geometry.use_line(set, &mut [(); 4], tag_of(number), write)
                } else {
                    geometry.use_any_line(quads, number, write).1
                };
                if let Some(word) = victim {
                    miss(address, Line { word, shift });
                }
            }
        }
    }

    /// Visits these accesses. Gives the misses, and their dirty victims.
    #[inline(always)]
    pub fn count(&mut self, accesses: impl Iterator<Item = (u64, bool)>) -> (i64, i64) {
        let mut counts = (0, 0);
        self.visit(std::iter::once(accesses), |_, victim| {
            tally(&mut counts, victim.word)
        });
        counts
    }

    /// Uses every line from address `first` to `last`, and counts as [`Self::count`] does.
    /// Their sets lie side by side, and are saved so if there is a `log`.
    #[inline(always)]
    pub fn sweep(
        &mut self,
        first: u64,
        last: u64,
        write: bool,
        counts: &mut (i64, i64),
        mut log: Option<&mut Journal>,
    ) {
        let geometry = self.geometry;
        let (mut number, last) = (first >> geometry.line_shift, last >> geometry.line_shift);
        self.swept += last - number + 1;
        while number <= last && geometry.is_plain {
            let start = number as usize & geometry.set_mask;
            let count =
                (geometry.sets - start).min((last - number).min(SETS_AT_ONCE - 1) as usize + 1);
            let sets = &mut self.quads[start..][..count];
            if let Some(log) = &mut log {
                log.save(start, sets);
            }
            *counts = geometry.sweep_sets(sets, tag_of(number), write, *counts);
            number += count as u64;
        }
        for number in number..last + 1 {
            let set = geometry.quads_of(number);
            if let Some(log) = &mut log {
                log.save(set.start, &self.quads[set]);
            }
            if let (_, Some(victim)) = geometry.use_any_line(&mut self.quads, number, write) {
                tally(counts, victim);
            }
        }
    }

    /// Takes back the sweeps in the log.
    pub fn undo(&mut self, log: &mut Journal) {
        log.restore(&mut self.quads);
    }
}

impl Geometry {
    /// Uses one line in each plain set: that with this tag, and those that follow it.
    #[inline(always)]
    fn sweep_sets(
        &self,
        sets: &mut [Quad],
        first: u32,
        write: bool,
        mut counts: (i64, i64),
    ) -> (i64, i64) {
        // Each line can only be in its own set, so this one search, in vector instructions, finds any of them.
        let (lowest, words) = (first - 1, 2 * sets.len() as u32);
        let holds_some = (sets.as_flattened().iter()).fold(0, |found, word| {
            found | u32::from(word.wrapping_sub(lowest) < words)
        });
        let lines = sets
            .iter_mut()
            .enumerate()
            .map(|(place, set)| (set, first.wrapping_add(2 * place as u32)));
        if holds_some == 0 {
            lines.for_each(|(set, tag)| {
                tally(&mut counts, self.bring_in(set, tag - u32::from(!write)))
            });
        } else {
            let victims =
                lines.filter_map(|(set, tag)| self.use_line(set, &mut [(); 4], tag, write));
            victims.for_each(|victim| tally(&mut counts, victim));
        }
        counts
    }
}

#[inline(always)]
fn tally((misses, writebacks): &mut (i64, i64), victim: u32) {
    *misses += 1;
    *writebacks += i64::from(victim & 1);
}
