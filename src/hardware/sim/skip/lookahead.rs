//! Looks ahead in a loop: for how many passes will it take the same route, and what will they touch?
//!
//! It runs two passes on a copy of the state, and inner loops in the same way. If the state moves
//! by the same step in both, it does so until a guard fails. That is a proof, not an estimate.

use std::ops::RangeInclusive;
use std::rc::Rc;

use super::guards::Digest;
use super::patterns::{Access, Patterns, Repeat};
use super::state::{Record, Slot, State};
use super::stretch::{Inner, Outline, Steps, Stretch};
use crate::hardware::sim::blocks::Blocks;
use crate::hardware::sim::execute::Executor;
use crate::hardware::sim::memory::Memory;
use crate::hardware::sim::program::Op;
use crate::hardware::sim::shape::Shapes;

const DEEPEST_NEST: u32 = 24;
const MOST_PASSES: u64 = 1 << 40;
/// So that their count cannot overflow.
const MOST_INSTRUCTIONS: u64 = 1 << 62;

/// What has been recorded of a pass. Its guards and accesses start at these places in the lists.
#[derive(Clone, Copy, Default)]
struct Pass {
    route: Digest,
    pieces: Digest,
    /// The count of instructions at its start, and its own.
    began: u64,
    instructions: u64,
    inner: usize,
    guards: usize,
    accesses: usize,
    slot_uses: usize,
    /// Where the values before it are.
    values: usize,
}

/// The look-ahead's lists, kept for their allocations.
#[derive(Default)]
pub struct Notes {
    record: Record,
    pub patterns: Patterns,
    /// The blocks that look-aheads have come to, and that may never have been fetched.
    pub new_blocks: Vec<usize>,
    /// The live registers, then the slots, before each pass that is being compared.
    values: Vec<u64>,
    /// Those of the latest leap.
    steps: Steps,
    /// The stretches in the passes that are being run. Their places are still counted from the look-ahead's start.
    inner: Vec<Inner>,
}

pub struct Lookahead<'s, 'a> {
    blocks: &'s mut Blocks<'a>,
    shapes: &'s mut Shapes,
    memory: &'s mut Memory,
    notes: &'s mut Notes,
    state: State,
    /// Of the pass that is being run.
    route: Digest,
    /// Since the look-ahead's start, with those that it has leapt over.
    instructions: u64,
    calls: u32,
    depth: u32,
    /// The tasks that it may still run. All its methods give `None` when it gives up.
    pub budget: u64,
}

impl<'s, 'a> Lookahead<'s, 'a> {
    pub fn new(
        blocks: &'s mut Blocks<'a>,
        shapes: &'s mut Shapes,
        executor: &'s mut Executor,
        notes: &'s mut Notes,
        budget: u64,
    ) -> Self {
        notes.record.clear();
        notes.values.clear();
        notes.inner.clear();
        let state = State {
            registers: executor.registers,
            slots: Vec::new(),
            next: executor.next,
        };
        let memory = &mut executor.memory;
        Self {
            blocks,
            shapes,
            memory,
            notes,
            state,
            route: Digest::default(),
            instructions: 0,
            calls: 0,
            depth: 0,
            budget,
        }
    }

    /// The stretch that starts with the next pass of the loop, if it has at least `least` instructions.
    /// Its last pass is looked at only if it has `long` of them. The run has had `now` instructions.
    pub fn stretch(
        &mut self,
        body: &RangeInclusive<usize>,
        [least, long]: [u64; 2],
        now: u64,
    ) -> Option<Stretch> {
        let first = self.pass(body)?;
        let second = (self.state.next == *body.start()).then(|| self.pass(body))??;
        let passes = self
            .leap(body, &first, &second)
            .filter(|_| self.alike(&first, &second))?;
        let instructions = (passes + 1)
            .checked_mul(first.instructions)
            .filter(|all| (least..MOST_INSTRUCTIONS).contains(all))?;
        let steps = self.notes.steps.clone();
        let (earlier, later) = self.notes.record.accesses.split_at(second.accesses);
        let accesses = earlier
            .iter()
            .zip(later)
            .map(|(a, b)| (*a, b.start.wrapping_sub(a.start) as i64))
            .collect();
        let last = (instructions >= long).then(|| self.pass(body)).flatten();
        let has_last = last.is_some_and(|last| self.continues(&first, &second, &last, passes));
        self.notes.inner.truncate(second.inner);
        Some(Stretch {
            outline: self.outline(&first, &second, (passes, has_last), steps),
            began: now,
            accesses,
        })
    }

    /// Takes the stretches within the first pass out of the list.
    fn outline(
        &mut self,
        first: &Pass,
        second: &Pass,
        (passes, has_last): (u64, bool),
        steps: Steps,
    ) -> Rc<Outline> {
        let mut inner: Vec<Inner> = self.notes.inner.drain(first.inner..second.inner).collect();
        for own in &mut inner {
            own.offset -= first.began;
            own.move_accesses_back(first.accesses);
        }
        Rc::new(Outline {
            passes,
            has_last,
            route: first.route,
            pass_instructions: first.instructions,
            steps,
            inner,
        })
    }

    /// Runs from the loop's start until it is there again, or has left the loop.
    fn pass(&mut self, body: &RangeInclusive<usize>) -> Option<Pass> {
        let notes = &mut *self.notes;
        let (guards, accesses, slot_uses, values) = (
            notes.record.guards.len(),
            notes.record.accesses.len(),
            notes.record.slot_uses.len(),
            notes.values.len(),
        );
        let (began, inner) = (self.instructions, notes.inner.len());
        let mut number = self.blocks.at(self.state.next, self.shapes);
        notes.values.extend(
            self.blocks.all[number]
                .live
                .iter()
                .map(|&index| self.state.registers[usize::from(index)]),
        );
        notes
            .values
            .extend(self.state.slots.iter().map(|slot| slot.value));
        let outer = (
            std::mem::take(&mut self.route),
            std::mem::take(&mut notes.record.guards.pieces),
        );
        let calls = self.calls;
        self.block(number)?;
        while self.state.next != *body.start()
            && (self.calls > calls || body.contains(&self.state.next))
        {
            number = self.blocks.at(self.state.next, self.shapes);
            match self.blocks.all[number].loop_end {
                Some(end) => self.inner_passes(&(self.state.next..=end as usize))?,
                None => self.block(number)?,
            }
        }
        let pass = Pass {
            route: self.route,
            pieces: self.notes.record.guards.pieces,
            began,
            instructions: self.instructions - began,
            inner,
            guards,
            accesses,
            slot_uses,
            values,
        };
        (self.route, self.notes.record.guards.pieces) = outer;
        Some(pass)
    }

    /// Runs one or more passes of an inner loop, and folds the accesses of those that are alike.
    fn inner_passes(&mut self, body: &RangeInclusive<usize>) -> Option<()> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= DEEPEST_NEST)?;
        let first = self.pass(body)?;
        self.absorb(&first, 1)?;
        if self.state.next == *body.start() {
            let second = self.pass(body)?;
            if self.alike(&first, &second) {
                self.fold(body, &first, &second)?
            } else {
                self.absorb(&second, 1)?
            }
        }
        self.notes.values.truncate(first.values);
        self.depth -= 1;
        Some(())
    }

    fn fold(&mut self, body: &RangeInclusive<usize>, first: &Pass, second: &Pass) -> Option<()> {
        let Some(passes) = self.leap(body, first, second) else {
            self.absorb(second, 1)?;
            let inner = &mut self.notes.inner[first.inner..];
            inner.iter_mut().for_each(|own| own.accesses = None);
            self.repeat(first, second, 2, self.notes.record.accesses.len());
            return Some(());
        };
        let steps = self.notes.steps.clone();
        // So that the outline is known to be the same in passes of outer loops that have one route.
        self.route.add(steps.digest().0);
        self.absorb(second, passes - 1)?;
        self.notes.inner.truncate(second.inner);
        let last = self.pass(body)?;
        self.absorb(&last, 1)?;
        let has_last = self.continues(first, second, &last, passes);
        let mut end = last.accesses;
        if has_last {
            self.notes.inner.truncate(second.inner);
            end = self.notes.record.accesses.len();
        }
        self.repeat(first, second, passes + u64::from(has_last), end);
        for later in &mut self.notes.inner[second.inner..] {
            later.move_accesses_back(end - second.accesses);
        }
        let folded = Inner {
            offset: first.began,
            accesses: Some(first.accesses..second.accesses),
            outline: self.outline(first, second, (passes, has_last), steps),
        };
        self.notes.inner.insert(first.inner, folded);
        Some(())
    }

    /// Makes the first pass's accesses stand for `times` passes, and drops the later ones up to `end`.
    fn repeat(&mut self, first: &Pass, second: &Pass, times: u64, end: usize) {
        let (accesses, patterns) = (&mut self.notes.record.accesses, &mut self.notes.patterns);
        let (earlier, later) =
            accesses[first.accesses..].split_at_mut(second.accesses - first.accesses);
        for (access, next) in earlier.iter_mut().zip(later) {
            let step = next.start.wrapping_sub(access.start) as i64;
            access.pattern = patterns.intern(Repeat {
                inner: access.pattern,
                step,
                times,
                accesses: second.accesses - first.accesses,
            });
        }
        accesses.drain(second.accesses..end);
    }

    /// Makes `times` such passes part of the pass around them.
    fn absorb(&mut self, pass: &Pass, times: u64) -> Option<()> {
        self.route.add(pass.route.0);
        self.route.add(times);
        self.notes.record.guards.pieces.add(pass.pieces.0);
        let leapt = pass.instructions.checked_mul(times - 1)?;
        self.instructions =
            Some(self.instructions.checked_add(leapt)?).filter(|&all| all < MOST_INSTRUCTIONS)?;
        Some(())
    }

    /// Whether the latest two passes differ only in where their accesses start.
    fn alike(&self, first: &Pass, second: &Pass) -> bool {
        let (earlier, later) =
            self.notes.record.accesses[first.accesses..].split_at(second.accesses - first.accesses);
        first.route == second.route
            && earlier
                .iter()
                .map(|access| access.pattern)
                .eq(later.iter().map(|access| access.pattern))
    }

    /// Whether the latest pass is what the first two foretell for pass `number`.
    fn continues(&self, first: &Pass, second: &Pass, last: &Pass, number: u64) -> bool {
        let accesses = &self.notes.record.accesses;
        let pairs = accesses[first.accesses..second.accesses]
            .iter()
            .zip(&accesses[second.accesses..]);
        let foretold = pairs.map(|(a, b)| Access {
            start: a
                .start
                .wrapping_add(b.start.wrapping_sub(a.start).wrapping_mul(number)),
            ..*a
        });
        first.route == last.route && foretold.eq(accesses[last.accesses..].iter().copied())
    }

    /// After two passes, moves on over all those that provably follow suit. Gives their total.
    fn leap(&mut self, body: &RangeInclusive<usize>, first: &Pass, second: &Pass) -> Option<u64> {
        if self.state.next != *body.start()
            || (first.route, first.pieces) != (second.route, second.pieces)
        {
            return None;
        }
        let header = self.blocks.at(self.state.next, self.shapes);
        self.find_steps(header, first, second)?;
        let passes =
            self.notes
                .record
                .guards
                .extrapolate(first.guards, second.guards, MOST_PASSES)?;
        let (steps, slots) = (&self.notes.steps, &mut self.state.slots);
        for &(index, step) in &steps.registers {
            self.state.registers[index] =
                self.state.registers[index].wrapping_add(step.wrapping_mul(passes - 2));
        }
        for &(number, step) in &steps.slots {
            slots[number].value = slots[number]
                .value
                .wrapping_add(step.value.wrapping_mul(passes - 2));
        }
        Some(passes)
    }

    /// Fails unless all that a pass reads moved by the same step in both.
    fn find_steps(&mut self, header: usize, first: &Pass, second: &Pass) -> Option<()> {
        let Notes {
            values,
            record,
            steps,
            ..
        } = &mut *self.notes;
        let Record {
            first_values,
            slot_uses,
            ..
        } = &*record;
        steps.registers.clear();
        steps.slots.clear();
        let mut before = values[first.values..second.values].iter().copied();
        let mut between = values[second.values..].iter().copied();
        for index in self.blocks.all[header]
            .live
            .iter()
            .map(|&index| usize::from(index))
        {
            let (before, between) = (before.next()?, between.next()?);
            let step = Some(between.wrapping_sub(before))
                .filter(|&step| between.wrapping_add(step) == self.state.registers[index])?;
            steps.registers.extend((step != 0).then_some((index, step)));
        }
        for (number, slot) in self.state.slots.iter().enumerate() {
            let (before, between) = (
                before.next().unwrap_or(first_values[number]),
                between.next()?,
            );
            let step = slot.value.wrapping_sub(between);
            let written_first = || {
                slot_uses[first.slot_uses..]
                    .iter()
                    .find(|used| used.0 == number)
                    .is_some_and(|used| used.1)
            };
            if before.wrapping_add(step) != between && !written_first() {
                return None;
            }
            steps.slots.extend((step != 0).then_some((
                number,
                Slot {
                    value: step,
                    ..*slot
                },
            )));
        }
        Some(())
    }

    fn block(&mut self, number: usize) -> Option<()> {
        if !std::mem::replace(&mut self.blocks.all[number].is_known, true) {
            self.notes.new_blocks.push(number);
        }
        let (block, program) = (&self.blocks.all[number], self.blocks.program);
        self.budget = self.budget.checked_sub(block.tasks.len() as u64 + 1)?;
        for task in self.blocks.tasks_of(block) {
            self.state
                .run(task, &program.code, self.memory, &mut self.notes.record)?;
        }
        let registers = &mut self.state.registers;
        match block.last.op {
            Op::Branch(condition) => self.notes.record.guards.compared(
                condition,
                registers[block.last.a.index()],
                registers[block.last.b.index()],
            ),
            Op::Call | Op::CallIndirect => self.calls += 1,
            Op::Return => self.calls = self.calls.checked_sub(1)?,
            Op::Halt | Op::Unsupported => return None,
            _ => {}
        }
        self.state.next = block.successor(program, registers);
        self.route.add(block.code.start.into());
        self.instructions += block.code.len() as u64;
        Some(())
    }
}
