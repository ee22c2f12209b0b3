//! One LRU array of tags: a cache or a TLB.

/// A line or a page that is held: the address of its last byte if it is dirty, or else of the byte
/// before. So no line's is zero, as an empty way's is.
#[derive(Clone, Copy)]
pub struct Line(u64);

impl Line {
    /// Some address in it.
    pub fn address(self) -> u64 {
        self.0
    }

    pub fn is_valid(self) -> bool {
        self.0 != 0
    }

    pub fn is_dirty(self) -> bool {
        self.0 & 1 == 1
    }
}

#[derive(Clone, Copy)]
struct Geometry {
    ways: usize,
    set_mask: usize,
    offset_mask: u64,
    line_shift: u32,
}

impl Geometry {
    /// Where the address's set starts, and its line if that were dirty.
    #[inline(always)]
    fn locate(self, address: u64) -> (usize, u64) {
        (
            ((address >> self.line_shift) as usize & self.set_mask) * self.ways,
            address | self.offset_mask,
        )
    }
}

pub struct Tags {
    /// Set by set, the most recently used first.
    lines: Vec<u64>,
    /// For each line, the cycle in which its fill ends.
    ready: Vec<u64>,
    geometry: Geometry,
    /// How to undo each visit since [`Self::keep`]: the place that was given up, and what was there.
    journal: Vec<(u64, u64)>,
}

/// Moves the items of a set down by one until it meets one that `stops`, or the end.
/// Gives that item and where it was.
#[inline(always)]
fn make_room(set: &mut [u64], stops: impl Fn(usize, u64) -> bool) -> (usize, u64) {
    #[inline(always)]
    fn shift(set: &mut [u64], stops: impl Fn(usize, u64) -> bool) -> (usize, u64) {
        let mut moved = set[0];
        for (way, item) in set.iter_mut().enumerate().skip(1) {
            std::mem::swap(item, &mut moved);
            if stops(way, moved) {
                return (way, moved);
            }
        }
        (set.len() - 1, moved)
    }
    // With a constant length, the loop is unrolled.
    match set.len() {
        4 => shift(&mut set[..4], stops),
        2 => shift(&mut set[..2], stops),
        _ => shift(set, stops),
    }
}

/// Makes a line that is not the most recently used just that. Gives the way and the line displaced.
#[inline(always)]
fn promote(set: &mut [u64], tag: u64, write: bool) -> (usize, u64) {
    let (way, moved) = make_room(set, |_, line| line | 1 == tag);
    set[0] = tag - u64::from(!write && moved != tag);
    (way, moved)
}

impl Tags {
    pub fn new(sets: u32, ways: u32, line_bytes: u32) -> Self {
        let (sets, ways) = (sets as usize, ways as usize);
        let geometry = Geometry {
            ways,
            set_mask: sets - 1,
            offset_mask: u64::from(line_bytes) - 1,
            line_shift: line_bytes.ilog2(),
        };
        Self {
            lines: vec![0; sets * ways],
            ready: vec![0; sets * ways],
            geometry,
            journal: Vec::new(),
        }
    }

    /// The lines that it can hold.
    pub fn capacity(&self) -> u64 {
        self.lines.len() as u64
    }

    pub fn sets(&self) -> u64 {
        self.geometry.set_mask as u64 + 1
    }

    pub fn line_bytes(&self) -> u64 {
        self.geometry.offset_mask + 1
    }

    /// Whether the line with this address is held, and filled by then. It does not count as a use.
    pub fn has_ready(&self, address: u64, now: u64) -> bool {
        let (start, tag) = self.geometry.locate(address);
        (start..start + self.geometry.ways)
            .any(|place| self.lines[place] | 1 == tag && self.ready[place] <= now)
    }

    /// Uses the line with this address. Gives the cycle in which its fill ends; on a miss, that is
    /// still the victim's, which it also gives.
    #[inline(always)]
    pub fn touch(&mut self, address: u64, write: bool) -> (&mut u64, Option<Line>) {
        let (start, tag) = self.geometry.locate(address);
        if self.lines[start] | 1 == tag {
            if write {
                self.lines[start] = tag;
            }
            return (&mut self.ready[start], None);
        }
        let set = start..start + self.geometry.ways;
        let (way, moved) = promote(&mut self.lines[set.clone()], tag, write);
        let ready = &mut self.ready[set];
        ready[0] = make_room(ready, |place, _| place == way).1;
        (&mut ready[0], (moved | 1 != tag).then_some(Line(moved)))
    }

    /// Uses the lines with these addresses, writing or not, in no time and so that it can be undone.
    /// `miss` gets the address and the victim of each that is not held.
    #[inline(always)]
    pub fn visit(
        &mut self,
        accesses: impl Iterator<Item = (u64, bool)>,
        miss: impl FnMut(u64, Line),
    ) {
        // With a constant number of ways, the search is unrolled.
        match self.geometry.ways {
            4 => self.visit_ways(4, accesses, miss),
            2 => self.visit_ways(2, accesses, miss),
            ways => self.visit_ways(ways, accesses, miss),
        }
    }

    #[inline(always)]
    fn visit_ways(
        &mut self,
        ways: usize,
        accesses: impl Iterator<Item = (u64, bool)>,
        mut miss: impl FnMut(u64, Line),
    ) {
        let (geometry, lines) = (
            Geometry {
                ways,
                ..self.geometry
            },
            &mut self.lines[..],
        );
        let mut journal = std::mem::take(&mut self.journal);
        for (address, write) in accesses {
            let (start, tag) = geometry.locate(address);
            let set = &mut lines[start..start + ways];
            if set[0] | 1 == tag {
                if write {
                    set[0] = tag;
                }
                continue;
            }
            let (way, moved) = promote(set, tag, write);
            journal.push(((start + way) as u64, moved));
            if moved | 1 != tag {
                miss(address, Line(moved));
            }
        }
        self.journal = journal;
    }

    /// Visits these accesses. Gives the misses, and their dirty victims.
    #[inline(always)]
    pub fn count(&mut self, accesses: impl Iterator<Item = (u64, bool)>) -> (i64, i64) {
        let (mut misses, mut writebacks) = (0, 0);
        self.visit(accesses, |_, victim| {
            (misses, writebacks) = (misses + 1, writebacks + i64::from(victim.is_dirty()))
        });
        (misses, writebacks)
    }

    /// Counts for every line from address `first` to `last`.
    pub fn sweep(&mut self, first: u64, last: u64, write: bool) -> (i64, i64) {
        let line_shift = self.geometry.line_shift;
        self.count(
            (first >> line_shift..(last >> line_shift) + 1)
                .map(|number| (number << line_shift, write)),
        )
    }

    /// Makes the visits so far final.
    pub fn keep(&mut self) {
        self.journal.clear();
    }

    /// Takes back the visits that are not final.
    pub fn undo(&mut self) {
        for (place, mut moved) in self.journal.drain(..).rev() {
            let start = place as u32 - place as u32 % self.geometry.ways as u32;
            for line in self.lines[start as usize..=place as usize].iter_mut().rev() {
                std::mem::swap(line, &mut moved);
            }
        }
    }
}
