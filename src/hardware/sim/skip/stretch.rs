//! What a look-ahead has proved of a loop, and how the program's state is moved on by it.

use std::ops::Range;
use std::rc::Rc;

use super::guards::Digest;
use super::patterns::{Access, Patterns};
use super::state::Slot;
use crate::hardware::sim::blocks::Blocks;
use crate::hardware::sim::feeder::Feeder;
use crate::hardware::sim::program::Op;
use crate::hardware::sim::shape::Shapes;

/// How the state moves in one pass.
#[derive(Clone, Default)]
pub struct Steps {
    pub registers: Vec<(usize, u64)>,
    /// Each with its number, and with its step as the value.
    pub slots: Vec<(usize, Slot)>,
}

impl Steps {
    /// Slots count by their address, as their numbers differ between look-aheads.
    pub fn digest(&self) -> Digest {
        let registers = (self.registers.iter()).map(|&(index, step)| (index as u64, step));
        let slots = self.slots.iter().map(|(_, own)| (own.address, own.value));
        let each = |(place, step)| Digest(place).and(step).0;
        Digest(registers.chain(slots).map(each).fold(0, u64::wrapping_add))
    }
}

/// All of a stretch but its addresses. An inner loop has the same in each pass of a stretch around it.
pub struct Outline {
    /// Those after which the state has moved by `steps`.
    pub passes: u64,
    /// Whether one more pass takes the route, most often to leave the loop.
    pub has_last: bool,
    pub route: Digest,
    pub pass_instructions: u64,
    pub steps: Steps,
    /// The stretches within a pass, in order.
    pub inner: Vec<Inner>,
}

/// A stretch within a pass of another.
pub struct Inner {
    /// The pass's instructions before it.
    pub offset: u64,
    /// Its own in the pass's list, unless they have been folded further.
    pub accesses: Option<Range<usize>>,
    pub outline: Rc<Outline>,
}

impl Inner {
    /// When so many accesses before its own no longer count.
    pub fn move_accesses_back(&mut self, by: usize) {
        if let Some(own) = &mut self.accesses {
            *own = own.start - by..own.end - by;
        }
    }
}

impl Outline {
    /// With its last.
    pub fn all_passes(&self) -> u64 {
        self.passes + u64::from(self.has_last)
    }

    /// Those of all its passes.
    pub fn instructions(&self) -> u64 {
        self.all_passes() * self.pass_instructions
    }

    /// Moves the program's state on by so many passes. The last of them is run, since steps say nothing
    /// of what a pass writes before it reads, and the code after it may need that.
    fn advance(&self, passes: u64, feeder: &mut Feeder, shapes: &mut Shapes) {
        let (executor, leapt) = (&mut feeder.executor, passes - 1);
        for &(index, step) in &self.steps.registers {
            let register = &mut executor.registers[index];
            *register = register.wrapping_add(step.wrapping_mul(leapt));
        }
        for (_, step) in &self.steps.slots {
            let value = executor.memory.load(step.format, step.address);
            let value = value.wrapping_add(step.value.wrapping_mul(leapt));
            executor.memory.store(step.format, step.address, value);
        }
        let mut done = 0;
        for Inner {
            offset, outline, ..
        } in &self.inner
        {
            compute(offset - done, feeder, shapes);
            outline.advance(outline.all_passes(), feeder, shapes);
            done = offset + outline.instructions();
        }
        compute(self.pass_instructions - done, feeder, shapes);
    }
}

/// Runs the blocks that hold the next so many instructions, for their values alone.
fn compute(mut instructions: u64, feeder: &mut Feeder, shapes: &mut Shapes) {
    while instructions > 0 {
        let number = feeder.upcoming(shapes);
        let run = feeder.blocks.compute(number, &mut feeder.executor);
        instructions = (instructions.checked_sub(run)).expect("a proved pass ends with a block");
    }
}

/// Passes of a loop that all take the same route.
pub struct Stretch {
    pub outline: Rc<Outline>,
    /// The count of instructions at its start.
    pub began: u64,
    /// Those of the first pass, each with its step from pass to pass.
    pub accesses: Vec<(Access, i64)>,
}

impl std::ops::Deref for Stretch {
    type Target = Outline;

    fn deref(&self) -> &Outline {
        &self.outline
    }
}

impl Stretch {
    /// The count of instructions at the start of a pass.
    pub fn start_of(&self, pass: u64) -> u64 {
        self.began + pass * self.pass_instructions
    }

    /// The inner stretch that the run is in at this count of instructions, with the pass of this one.
    pub fn inner_at(&self, now: u64) -> Option<(&Inner, u64)> {
        let pass = (now - self.began) / self.pass_instructions;
        let offset = now - self.start_of(pass);
        let begun = self.inner.partition_point(|inner| inner.offset <= offset);
        let inner = self.inner[..begun].last()?;
        (offset < inner.offset + inner.outline.instructions()).then_some((inner, pass))
    }

    /// One of its inner stretches, as it is in this pass.
    pub fn enter(&self, inner: &Inner, pass: u64, patterns: &Patterns) -> Option<Self> {
        let unfold = |&(access, step): &(Access, i64)| {
            let repeat = patterns.outermost(access.pattern)?;
            let start = (access.start).wrapping_add((step as u64).wrapping_mul(pass));
            let pattern = repeat.inner;
            Some((
                Access {
                    start,
                    pattern,
                    ..access
                },
                repeat.step,
            ))
        };
        let own = &self.accesses[inner.accesses.clone()?];
        let mut accesses = Vec::with_capacity(own.len());
        accesses.extend(own.iter().filter_map(unfold));
        Some(Self {
            outline: inner.outline.clone(),
            began: self.start_of(pass) + inner.offset,
            accesses,
        })
    }

    /// Moves the program's state on over these passes.
    pub fn skip(
        &self,
        skipped: Range<u64>,
        feeder: &mut Feeder,
        shapes: &mut Shapes,
        patterns: &Patterns,
    ) {
        if !skipped.is_empty() {
            self.advance(skipped.end - skipped.start, feeder, shapes);
            self.widen_spans(skipped.end, feeder, patterns);
        }
    }

    /// The check of the slice must know of the addresses that were skipped.
    fn widen_spans(&self, passes: u64, feeder: &mut Feeder, patterns: &Patterns) {
        let Blocks { program, slice, .. } = &feeder.blocks;
        let is_watched =
            |index: usize| slice.needed[index] || matches!(program.code[index].op, Op::Store(_));
        for &(access, step) in (self.accesses.iter()).filter(|own| is_watched(own.0.index as usize))
        {
            let (low, high) = patterns.ends(access, step, passes);
            feeder.spans[access.index as usize].include(low);
            feeder.spans[access.index as usize].include(high);
        }
    }
}
