//! One LRU array of tags: a cache or a TLB.

/// A line or a page that is held.
#[derive(Clone, Copy, Default)]
pub struct Line {
    /// The address of its last byte, so that no line's is zero, as an empty way's is.
    tag: u64,
    /// The cycle in which its fill ends, times two; plus one if it is dirty.
    state: u64,
}

impl Line {
    /// Some address in it.
    pub fn address(self) -> u64 {
        self.tag
    }

    pub fn is_valid(self) -> bool {
        self.tag != 0
    }

    pub fn is_dirty(self) -> bool {
        self.state & 1 == 1
    }

    /// The cycle in which its fill ends.
    pub fn ready(self) -> u64 {
        self.state >> 1
    }

    #[inline(always)]
    pub fn fill(&mut self, ready: u64, dirty: bool) {
        self.state = ready << 1 | u64::from(dirty);
    }

    #[inline(always)]
    pub fn write_if(&mut self, write: bool) {
        if write {
            self.state |= 1;
        }
    }
}

pub struct Tags {
    /// Set by set, the most recently used first.
    lines: Vec<Line>,
    ways: usize,
    set_mask: usize,
    offset_mask: u64,
    line_shift: u32,
    /// How to undo each visit since [`Self::keep`]: the set's start, a way, and what was there.
    journal: Vec<(u32, u32, Line)>,
}

/// Moves the lines of a set down until it meets this tag, or the end. Gives that way and its line.
#[inline(always)]
fn make_room(set: &mut [Line], tag: u64) -> (usize, Line) {
    #[inline(always)]
    fn shift(set: &mut [Line], tag: u64) -> (usize, Line) {
        let mut moved = set[0];
        for (way, line) in set.iter_mut().enumerate().skip(1) {
            std::mem::swap(line, &mut moved);
            if moved.tag == tag {
                return (way, moved);
            }
        }
        (set.len() - 1, moved)
    }
    // With a constant length, the loop is unrolled.
    match set.len() {
        4 => shift(&mut set[..4], tag),
        2 => shift(&mut set[..2], tag),
        _ => shift(set, tag),
    }
}

impl Tags {
    pub fn new(sets: u32, ways: u32, line_bytes: u32) -> Self {
        Self {
            lines: vec![Line::default(); sets as usize * ways as usize],
            ways: ways as usize,
            set_mask: sets as usize - 1,
            offset_mask: u64::from(line_bytes) - 1,
            line_shift: line_bytes.ilog2(),
            journal: Vec::new(),
        }
    }

    /// The lines that it can hold.
    pub fn capacity(&self) -> u64 {
        self.lines.len() as u64
    }

    pub fn sets(&self) -> u64 {
        self.set_mask as u64 + 1
    }

    pub fn line_bytes(&self) -> u64 {
        self.offset_mask + 1
    }

    #[inline(always)]
    fn set_start(&self, address: u64) -> usize {
        ((address >> self.line_shift) as usize & self.set_mask) * self.ways
    }

    /// The line with this address, if it is held. It does not count as a use.
    pub fn find(&self, address: u64) -> Option<Line> {
        let set = &self.lines[self.set_start(address)..][..self.ways];
        set.iter().copied().find(|line| line.tag == address | self.offset_mask)
    }

    /// Makes the line with this address the most recently used. On a miss, also gives its victim.
    #[inline(always)]
    pub fn touch(&mut self, address: u64) -> (&mut Line, Option<Line>) {
        let (tag, start) = (address | self.offset_mask, self.set_start(address));
        if self.lines[start].tag == tag {
            return (&mut self.lines[start], None);
        }
        let set = &mut self.lines[start..start + self.ways];
        let (_, moved) = make_room(set, tag);
        set[0] = if moved.tag == tag { moved } else { Line { tag, state: 0 } };
        (&mut set[0], (moved.tag != tag).then_some(moved))
    }

    /// For accesses that take no time and can be undone.
    #[inline(always)]
    pub fn visitor(&mut self) -> Visitor<'_> {
        let &mut Self { ways, set_mask, offset_mask, line_shift, ref mut lines, ref mut journal } = self;
        Visitor { lines, journal, ways, set_mask, offset_mask, line_shift }
    }

    /// Visits every line from address `first` to `last`. Gives the misses, and their dirty victims.
    #[inline]
    pub fn sweep(&mut self, first: u64, last: u64, write: bool) -> (i64, i64) {
        let (mut misses, mut writebacks, mut visitor) = (0, 0, self.visitor());
        for number in first >> visitor.line_shift..(last >> visitor.line_shift) + 1 {
            if let Some(victim) = visitor.visit(number << visitor.line_shift, write) {
                misses += 1;
                writebacks += i64::from(victim.is_dirty());
            }
        }
        (misses, writebacks)
    }

    /// Makes the visits so far final.
    pub fn keep(&mut self) {
        self.journal.clear();
    }

    /// Takes back the visits that are not final.
    pub fn undo(&mut self) {
        for (start, way, mut moved) in self.journal.drain(..).rev() {
            for line in self.lines[start as usize..=(start + way) as usize].iter_mut().rev() {
                std::mem::swap(line, &mut moved);
            }
        }
    }
}

/// [`Tags`], with the geometry copied out so that a tight loop can keep it in registers.
pub struct Visitor<'t> {
    lines: &'t mut [Line],
    journal: &'t mut Vec<(u32, u32, Line)>,
    ways: usize,
    set_mask: usize,
    offset_mask: u64,
    line_shift: u32,
}

impl Visitor<'_> {
    /// Uses the line if it is the most recently used of its set, and says so.
    #[inline(always)]
    pub fn revisit(&mut self, address: u64, write: bool) -> bool {
        let line = &mut self.lines[((address >> self.line_shift) as usize & self.set_mask) * self.ways];
        let is_latest = line.tag == address | self.offset_mask;
        line.write_if(write && is_latest);
        is_latest
    }

    /// Uses the line with this address. Gives the victim of a miss.
    #[inline(always)]
    pub fn visit(&mut self, address: u64, write: bool) -> Option<Line> {
        if self.revisit(address, write) {
            return None;
        }
        let (tag, start) = (address | self.offset_mask, ((address >> self.line_shift) as usize & self.set_mask) * self.ways);
        let set = &mut self.lines[start..start + self.ways];
        let (way, moved) = make_room(set, tag);
        let hit = moved.tag == tag;
        set[0] = Line { tag, state: u64::from(write || hit && moved.is_dirty()) };
        self.journal.push((start as u32, way as u32, moved));
        (!hit).then_some(moved)
    }
}
