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
        self.state |= u64::from(write);
    }
}

pub struct Tags {
    /// Set by set, the most recently used first.
    lines: Vec<Line>,
    ways: usize,
    set_mask: usize,
    offset_mask: u64,
    line_shift: u32,
}

impl Tags {
    pub fn new(sets: u32, ways: u32, line_bytes: u32) -> Self {
        Self {
            lines: vec![Line::default(); sets as usize * ways as usize],
            ways: ways as usize,
            set_mask: sets as usize - 1,
            offset_mask: u64::from(line_bytes) - 1,
            line_shift: line_bytes.ilog2(),
        }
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
        set.iter()
            .copied()
            .find(|line| line.tag == address | self.offset_mask)
    }

    /// Makes the line with this address the most recently used. On a miss, also gives its victim.
    #[inline(always)]
    pub fn touch(&mut self, address: u64) -> (&mut Line, Option<Line>) {
        let (tag, start) = (address | self.offset_mask, self.set_start(address));
        if self.lines[start].tag == tag {
            return (&mut self.lines[start], None);
        }
        let (first, rest) = self.lines[start..start + self.ways].split_at_mut(1);
        let first = &mut first[0];
        let mut moved = *first;
        for line in rest {
            std::mem::swap(line, &mut moved);
            if moved.tag == tag {
                *first = moved;
                return (first, None);
            }
        }
        *first = Line { tag, state: 0 };
        (first, Some(moved))
    }
}
