//! One LRU array of tags: a cache or a TLB.

use std::ops::Range;

/// Four ways of a set, the most recently used first. Most sets have no more, and so fit in one of the host's
/// vector registers.
pub type Quad = [u32; 4];
const EMPTY: u32 = 0;
/// A sweep searches so many sets at once. It is fastest where they hold none of its lines.
const SETS_AT_ONCE: u64 = 64;
/// Fewer are sooner used one by one.
const LEAST_SETS_AT_ONCE: usize = 8;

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
    /// The ways if a set is one quad, which address bits choose; or else 0.
    plain_ways: usize,
    /// The sets less one.
    set_mask: usize,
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
    fn quads_of(&self, number: u64) -> Range<usize> {
        let (set, quads) = (self.set_of(number), self.ways.div_ceil(4));
        set * quads..(set + 1) * quads
    }

    /// As [`use_line`], for any set. Also gives the way that the line took the place of.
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
        (self.ways - 1, Some(moved))
    }
}

/// Makes a line the most recently used of a set of so many ways, and moves `beside` likewise.
/// Gives the victim if the set did not hold the line.
#[inline(always)]
fn use_line<T: Copy>(
    set: &mut Quad,
    beside: &mut [T; 4],
    ways: usize,
    tag: u32,
    write: bool,
) -> Option<u32> {
    let ([a, b, c, d], [w, x, y, z], dirty) = (*set, *beside, u32::from(write));
    if a | 1 == tag {
        set[0] |= dirty;
    } else if ways > 1 && b | 1 == tag {
        (set[0], set[1], beside[0], beside[1]) = (b | dirty, a, x, w);
    } else if ways > 2 && c | 1 == tag {
        (*set, *beside) = ([c | dirty, a, b, d], [y, w, x, z]);
    } else if ways > 2 && d | 1 == tag {
        (*set, *beside) = ([d | dirty, a, b, c], [z, w, x, y]);
    } else {
        push(beside, ways, beside[ways - 1]);
        return Some(push(set, ways, tag - 1 + dirty));
    }
    None
}

/// Puts an item first, and gives the one that no longer has room in so many ways.
#[inline(always)]
fn push<T: Copy>(set: &mut [T; 4], ways: usize, item: T) -> T {
    let ([a, b, c, _], last) = (*set, set[ways - 1]);
    match ways {
        1 => set[0] = item,
        2 => (set[0], set[1]) = (item, a),
        _ => *set = [item, a, b, c],
    }
    last
}

/// Evaluates `$plain` with the ways as a constant, which halves the work of an access; or else `$other`.
macro_rules! by_ways {
    ($geometry:expr, $ways:ident => $plain:expr, _ => $other:expr) => {
        match $geometry.plain_ways {
            4 => {
                const $ways: usize = 4;
                $plain
            }
            2 => {
                const $ways: usize = 2;
                $plain
            }
            1 => {
                const $ways: usize = 1;
                $plain
            }
            _ => $other,
        }
    };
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
                plain_ways: usize::from(matches!(ways, 1 | 2 | 4) && sets.is_power_of_two()) * ways,
                set_mask: sets - 1,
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

    /// How many of these rows' lines it does not hold.
    pub fn lacks(&self, rows: Rows) -> i64 {
        let numbers = rows.lines(self.geometry.line_shift).flatten();
        let is_missing = |&number: &u64| {
            let set = self.quads[self.geometry.quads_of(number)].as_flattened();
            !set.iter().any(|word| word | 1 == tag_of(number))
        };
        numbers.filter(is_missing).count() as i64
    }

    /// Uses the line with this address. Gives the cycle in which its fill ends; on a miss, that is
    /// still the victim's, which it also gives.
    #[inline(always)]
    pub fn touch(&mut self, address: u64, write: bool) -> (&mut u64, Option<Line>) {
        let (geometry, shift) = (&self.geometry, self.geometry.line_shift);
        let (number, line) = (address >> shift, |word| Line { word, shift });
        let set = number as usize & geometry.set_mask;
        let (ready, victim) = by_ways!(geometry, WAYS => {
            let ready = &mut self.ready[set];
            let victim = use_line(&mut self.quads[set], ready, WAYS, tag_of(number), write);
            (&mut ready[0], victim)
        }, _ => {
            std::hint::cold_path();
            let (way, victim) = geometry.use_any_line(&mut self.quads, number, write);
            let ready = self.ready[geometry.quads_of(number)].as_flattened_mut();
            ready[..=way].rotate_right(1);
            (&mut ready[0], victim)
        });
        (ready, victim.map(line))
    }

    /// Uses the lines that these passes read or write, in no time.
    /// `miss` gets the address and the victim of each that is not held.
    #[inline(always)]
    pub fn visit(
        &mut self,
        passes: impl Iterator<Item = impl Iterator<Item = (u64, bool)>>,
        miss: impl FnMut(u64, Line),
    ) {
        let (geometry, quads) = (self.geometry, &mut self.quads[..]);
        let shift = geometry.line_shift;
        by_ways!(geometry, WAYS => each_miss(passes, shift, miss, |number, write| {
            let set = &mut quads[number as usize & (quads.len() - 1)];
            use_line(set, &mut [(); 4], WAYS, tag_of(number), write)
        }), _ => each_miss(passes, shift, miss, |number, write| {
            geometry.use_any_line(quads, number, write).1
        }))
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

    /// Uses every line of so many rows, each from address `first` to `last` and `apart` bytes after the one before.
    /// Counts as [`Self::count`] does.
    pub fn sweep(&mut self, rows: Rows, write: bool) -> (i64, i64) {
        let (geometry, quads, mut counts) = (self.geometry, &mut self.quads[..], (0, 0));
        let rows = rows
            .lines(geometry.line_shift)
            .inspect(|row| self.swept += row.end - row.start);
        by_ways!(geometry, WAYS => for mut row in rows {
            while !row.is_empty() {
                let sets = &mut quads[row.start as usize & geometry.set_mask..];
                let count = sets.len().min((row.end - row.start).min(SETS_AT_ONCE) as usize);
                sweep_sets::<WAYS>(&mut sets[..count], tag_of(row.start), write, &mut counts);
                row.start += count as u64;
            }
        }, _ => for number in rows.flatten() {
            let victim = geometry.use_any_line(quads, number, write).1;
            victim.inspect(|&victim| tally(&mut counts, victim));
        });
        counts
    }
}

/// Evenly spaced ranges of bytes.
#[derive(Clone, Copy)]
pub struct Rows {
    pub first: u64,
    /// From the first byte of one to its last.
    pub width: u64,
    pub apart: u64,
    pub count: u64,
}

impl Rows {
    /// The numbers of each one's lines.
    #[inline(always)]
    pub fn lines(self, shift: u32) -> impl Iterator<Item = Range<u64>> {
        (0..self.count).map(move |row| {
            let first = self.first.wrapping_add(self.apart.wrapping_mul(row));
            first >> shift..(first.saturating_add(self.width) >> shift) + 1
        })
    }
}

#[inline(always)]
fn each_miss(
    passes: impl Iterator<Item = impl Iterator<Item = (u64, bool)>>,
    shift: u32,
    mut miss: impl FnMut(u64, Line),
    mut use_line: impl FnMut(u64, bool) -> Option<u32>,
) {
    // Two loops, since a flattened iterator is not inlined as well.
    for accesses in passes {
        for (address, write) in accesses {
            if let Some(word) = use_line(address >> shift, write) {
                miss(address, Line { word, shift });
            }
        }
    }
}

/// Uses one line in each plain set: that with this tag, and those that follow it.
#[inline(always)]
fn sweep_sets<const WAYS: usize>(
    sets: &mut [Quad],
    first: u32,
    write: bool,
    counts: &mut (i64, i64),
) {
    let tags = (0..).map(|place: u32| first.wrapping_add(2 * place));
    // Each line can only be in its own set, so this one search, in vector instructions, finds any of them.
    let (lowest, words) = (first - 1, 2 * sets.len() as u32);
    let is_one = |word: &u32| word.wrapping_sub(lowest) < words;
    let holds_some = sets.len() < LEAST_SETS_AT_ONCE
        || sets
            .as_flattened()
            .iter()
            .fold(0, |found, word| found | -i32::from(is_one(word)))
            != 0;
    if holds_some {
        let lines = sets.iter_mut().zip(tags);
        let victims = lines.filter_map(|(set, tag)| use_line(set, &mut [(); 4], WAYS, tag, write));
        return victims.for_each(|victim| tally(counts, victim));
    }
    let mut dirty = 0;
    for (set, tag) in sets.iter_mut().zip(tags) {
        dirty += push(set, WAYS, tag - u32::from(!write)) & 1;
    }
    *counts = (counts.0 + sets.len() as i64, counts.1 + i64::from(dirty));
}

#[inline(always)]
fn tally((misses, writebacks): &mut (i64, i64), victim: u32) {
    *misses += 1;
    *writebacks += i64::from(victim & 1);
}
