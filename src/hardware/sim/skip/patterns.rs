//! The addresses that one instruction uses in nested loops: a start, and a step for each loop.

use rustc_hash::FxHashMap;

const MOST_PATTERNS: usize = 1 << 14;

/// The number of a pattern. Equal patterns have equal numbers.
pub type PatternId = u32;

/// The pattern of one address.
pub const SINGLE: PatternId = 0;

/// `times` copies of an inner pattern, `step` bytes apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Repeat {
    pub inner: PatternId,
    pub step: i64,
    pub times: u64,
    /// The accesses that the loop repeats together, which lie side by side in a pass's list.
    pub accesses: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub start: u64,
    pub pattern: PatternId,
    /// Of its instruction in the code.
    pub index: u32,
}

#[derive(Default)]
pub struct Patterns {
    /// Pattern `n` is at `n - 1`.
    repeats: Vec<Repeat>,
    numbers: FxHashMap<Repeat, PatternId>,
    /// The latest answer, which an unrolled loop asks for again and again.
    latest: Option<(Repeat, PatternId)>,
}

impl Patterns {
    /// Whether to start afresh, once no visit is going on that has their numbers.
    pub fn are_many(&self) -> bool {
        self.repeats.len() > MOST_PATTERNS
    }

    #[inline]
    pub fn intern(&mut self, repeat: Repeat) -> PatternId {
        if let Some((latest, number)) = self.latest
            && latest == repeat
        {
            return number;
        }
        let number = *self.numbers.entry(repeat).or_insert_with(|| {
            self.repeats.push(repeat);
            self.repeats.len() as PatternId
        });
        self.latest = Some((repeat, number));
        number
    }

    pub fn outermost(&self, pattern: PatternId) -> Option<Repeat> {
        self.repeats
            .get((pattern as usize).wrapping_sub(1))
            .copied()
    }

    /// The lowest and the highest address of an access, in so many passes that each move it by `step`.
    pub fn ends(&self, access: Access, step: i64, passes: u64) -> (u64, u64) {
        let (low, high) = widened(self.reach(access.pattern), step, passes);
        (
            access.start.wrapping_add_signed(low),
            access.start.wrapping_add_signed(high),
        )
    }

    /// How far the pattern's lowest and highest address lie from its first.
    pub fn reach(&self, pattern: PatternId) -> (i64, i64) {
        (self.loops(pattern)).fold((0, 0), |ends, own| widened(ends, own.step, own.times))
    }

    /// The pattern's loops, from the outermost.
    pub fn loops(&self, pattern: PatternId) -> impl Iterator<Item = Repeat> {
        std::iter::successors(self.outermost(pattern), |outer| self.outermost(outer.inner))
    }
}

/// The ends of `times` copies of a range, `step` bytes apart.
pub fn widened((low, high): (i64, i64), step: i64, times: u64) -> (i64, i64) {
    let reach = step.wrapping_mul(times as i64 - 1);
    (
        low.wrapping_add(reach.min(0)),
        high.wrapping_add(reach.max(0)),
    )
}
