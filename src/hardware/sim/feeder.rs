//! Feeds the pipeline, which knows no values and no addresses. It runs the program a block ahead of
//! fetch, down the path that the predictor chooses, and answers its questions about the caches.

use std::rc::Rc;

use super::blocks::{Blocks, Task, TaskKind};
use super::execute::{Executor, unsupported};
use super::hierarchy::Hierarchy;
use super::memory::Image;
use super::pipeline::{Counts, FORWARDED, IN_FLIGHT, Next, Question, World};
use super::predictor::{Guess, Predictor};
use super::program::{Op, Program, Reg};
use super::shape::Shapes;
use super::slice::{Slice, Span};
use crate::base::error::{Error, Result};
use crate::hardware::machine::{Activity, Machine};

/// The latest of something, in the order they came.
struct Recent<T> {
    items: [T; IN_FLIGHT],
    count: usize,
}

impl<T: Copy + Default> Recent<T> {
    fn new() -> Self {
        Self {
            items: [T::default(); IN_FLIGHT],
            count: 0,
        }
    }

    #[inline(always)]
    fn push(&mut self, item: T) {
        self.items[self.count % IN_FLIGHT] = item;
        self.count += 1;
    }

    #[inline(always)]
    fn back(&self, distance: usize) -> T {
        self.items[self.count.wrapping_sub(distance) % IN_FLIGHT]
    }
}

/// Where the right path goes on, while fetch is on a wrong one.
struct Fork {
    next: usize,
    loads: usize,
    stores: usize,
    return_top: usize,
}

fn store_hash(address: u64) -> usize {
    usize::from((address / 8) as u8)
}

pub struct Feeder<'a> {
    pub blocks: Blocks<'a>,
    pub executor: Executor<'a>,
    pub hierarchy: Hierarchy,
    pub predictor: Predictor,
    /// The cycle in which the pipeline's step began.
    pub clock: u64,
    mispredictions: u64,
    /// Instructions run on the right path.
    executed: u64,
    spill_accesses: u64,
    /// The activity of all passes that were skipped.
    pub skipped: Activity,
    /// For each store, and each load whose value matters.
    pub spans: Vec<Span>,
    /// Whether a return went where the slice did not expect one.
    strayed: bool,
    /// The block that fetch is in, unless it has just started or recovered.
    current: Option<usize>,
    loads: Recent<u64>,
    stores: Recent<u64>,
    /// By a hash of the address, a count of stores after which none has gone there.
    last_stores: [usize; 256],
    /// Predictions on the right path, with where each branch really went.
    branches: Recent<(Guess, u32)>,
    branches_committed: usize,
    fork: Option<Fork>,
    /// Registers that the wrong path has written, with their earlier values.
    overwritten: Vec<(Reg, u64)>,
}

impl<'a> Feeder<'a> {
    pub fn new(program: &'a Program, image: &Image, machine: &Machine, slice: Rc<Slice>) -> Self {
        Self {
            blocks: Blocks::new(program, slice),
            executor: Executor::new(program, image),
            hierarchy: Hierarchy::new(machine),
            predictor: Predictor::new(&machine.predictor),
            clock: 0,
            mispredictions: 0,
            executed: 0,
            spill_accesses: 0,
            skipped: Activity::default(),
            spans: vec![Span::EMPTY; program.code.len()],
            strayed: false,
            current: None,
            loads: Recent::new(),
            stores: Recent::new(),
            last_stores: [0; 256],
            branches: Recent::new(),
            branches_committed: 0,
            fork: None,
            overwritten: Vec::new(),
        }
    }

    /// Starts the program again, with the caches and the predictor as they are.
    pub fn restart(&mut self, image: &Image) {
        self.executor = Executor::new(self.executor.program, image);
        self.current = None;
    }

    /// The pipeline's activity, with all that has been counted around it. Ask on the right path only.
    pub fn counted(&self, mut activity: Activity) -> Activity {
        self.hierarchy.count_into(&mut activity);
        activity += &self.skipped;
        activity.instructions += self.executed;
        activity.spill_accesses += self.spill_accesses;
        activity.loads += self.loads.count as u64;
        activity.stores += self.stores.count as u64;
        let unpredicted = self
            .current
            .is_some_and(|number| self.blocks.all[number].last.op.is_control());
        activity.branches += self.branches.count as u64 + u64::from(unpredicted);
        activity.mispredictions += self.mispredictions;
        activity
    }

    /// Instructions on the right path so far, whether run or skipped.
    #[inline]
    pub fn instructions(&self) -> u64 {
        self.executed + self.skipped.instructions
    }

    /// The instructions that have gone through the pipeline, and the mispredictions among them.
    pub fn simulated(&self) -> (u64, u64) {
        (self.executed, self.mispredictions)
    }

    /// The number of the block that the program goes on with. On a wrong path, that is the next in the code.
    #[inline(always)]
    pub fn upcoming(&mut self, shapes: &mut Shapes) -> usize {
        self.blocks.at(self.executor.next, shapes)
    }

    /// Whether the skipper wants to hear that the right path has come to this block.
    #[inline(always)]
    pub fn is_awaited(&self, number: usize) -> bool {
        self.instructions() >= self.blocks.all[number].wake_at && self.fork.is_none()
    }

    /// The index of the instruction that was run last, unless fetch has just started or recovered.
    pub fn latest(&self) -> Option<usize> {
        self.current
            .map(|number| self.blocks.all[number].code.end as usize - 1)
    }

    /// Enters the upcoming block, unless the predictor leads fetch to another.
    #[inline(always)]
    pub fn go_on(&mut self, upcoming: usize, shapes: &mut Shapes) -> Next {
        let Some(block) = self
            .current
            .map(|number| &self.blocks.all[number])
            .filter(|block| block.last.op.is_control())
        else {
            return self.enter(upcoming, 0);
        };
        let (guess, next) = (
            self.predictor.predict(block.code.end - 1, block.last.op),
            self.executor.next,
        );
        let mut flags = if guess.next == block.code.end {
            0
        } else {
            Next::TAKEN
        };
        let mut number = upcoming;
        if self.fork.is_none() {
            self.branches.push((guess, next as u32));
        }
        if guess.next as usize != next {
            if self.fork.is_none() {
                flags |= Next::MISPREDICTED;
                let (loads, stores) = (self.loads.count, self.stores.count);
                self.fork = Some(Fork {
                    next,
                    loads,
                    stores,
                    return_top: self.predictor.return_top,
                });
            }
            number = self.blocks.at(guess.next as usize, shapes);
        }
        self.enter(number, flags)
    }

    /// Lets the time of a step pass, and trains the predictor on the branches that it committed.
    /// Nothing is predicted during a step, so it does not matter when they did.
    #[inline(always)]
    pub fn end_step(&mut self, counts: &Counts) {
        self.clock += u64::from(counts.cycles);
        for _ in 0..counts.branches() {
            let (guess, next) = self
                .branches
                .back(self.branches.count - self.branches_committed);
            self.branches_committed += 1;
            self.mispredictions += u64::from(self.predictor.train(guess, next));
        }
    }

    /// Runs the block that fetch enters.
    #[inline(always)]
    fn enter(&mut self, number: usize, flags: u32) -> Next {
        self.current = Some(number);
        if self.fork.is_none() {
            self.run::<true>(number);
        } else {
            self.run::<false>(number);
        }
        let block = &mut self.blocks.all[number];
        let epoch = self.hierarchy.instruction_epoch();
        if block.resident_in != epoch {
            let address = |index: u32| self.blocks.program.address_of(index as usize);
            if !self.hierarchy.fetch_at_once(
                address(block.code.start),
                address(block.code.end - 1),
                self.clock,
            ) {
                return Next(block.shape | flags | Next::COLD);
            }
            block.resident_in = epoch;
        }
        Next(block.shape | flags)
    }

    #[inline(always)]
    fn run<const RIGHT_PATH: bool>(&mut self, number: usize) {
        let Self {
            blocks,
            executor,
            loads,
            stores,
            last_stores,
            spans,
            overwritten,
            ..
        } = self;
        let block = &blocks.all[number];
        for task in blocks.tasks_of(block) {
            let (kind, registers) = (task.kind, &mut executor.registers);
            let address = registers[task.a.index()].wrapping_add(task.immediate);
            if kind == TaskKind::Load {
                loads.push(address);
                continue;
            }
            if !RIGHT_PATH {
                overwritten.push((task.dest, registers[task.dest.index()]));
            }
            if kind == TaskKind::Add {
                registers[task.dest.index()] = address.wrapping_add(registers[task.b.index()]);
                continue;
            }
            let Task {
                dest,
                a,
                b,
                immediate,
                ..
            } = *task;
            let index = task.index as usize;
            let op = blocks.program.code[index].op;
            match op {
                Op::Load(format) => {
                    loads.push(address);
                    registers[dest.index()] = executor.memory.load(format, address);
                }
                Op::Store(format) => {
                    stores.push(address);
                    last_stores[store_hash(address)] = stores.count;
                    if RIGHT_PATH && kind == TaskKind::Transfer {
                        executor.memory.store(format, address, registers[b.index()]);
                    }
                }
                _ => {
                    let b = registers[b.index()].wrapping_add(immediate);
                    registers[dest.index()] =
                        op.compute(registers[a.index()], b, registers[dest.index()]);
                    continue;
                }
            }
            if RIGHT_PATH {
                spans[index].include(address);
            }
        }
        executor.next = block.code.end as usize;
        if RIGHT_PATH {
            self.executed += u64::from(block.code.end - block.code.start);
            self.spill_accesses += u64::from(block.spills);
            executor.next = block.successor(blocks.program, &mut executor.registers);
            if matches!(block.last.op, Op::Return) {
                self.strayed |= !blocks.slice.allows_return_to(blocks.program, executor.next);
            }
        }
    }

    /// The addresses of the block's lines that the instruction cache lacks.
    pub fn missing_lines(&self, number: usize) -> impl Iterator<Item = u64> {
        let (code, tags) = (
            &self.blocks.all[number].code,
            &self.hierarchy.instructions.cache.tags,
        );
        let line = |index: u32| self.blocks.program.address_of(index as usize) / tags.line_bytes();
        let lines = (line(code.start)..=line(code.end - 1)).map(|line| line * tags.line_bytes());
        lines.filter(|&address| !tags.has_ready(address, u64::MAX))
    }

    /// Whether the slice has been proved wrong: some value that matters was not computed.
    pub fn slice_failed(&self) -> bool {
        self.strayed
            || self
                .blocks
                .slice
                .is_refuted(&self.blocks.program.code, &self.spans)
    }

    /// After the pipeline has finished: whether it was the halt that it reached.
    pub fn check_end(&self) -> Result<()> {
        let program = self.blocks.program;
        let last = self.latest().unwrap_or(usize::MAX);
        match program.code.get(last).map(|instruction| instruction.op) {
            Some(Op::Halt) => Ok(()),
            Some(_) => Err(unsupported(program, last)),
            None => Err(Error::failed("the program left its code")),
        }
    }

    #[inline(always)]
    fn load(&mut self, back: u16, store_back: u16, stores: u16, now: u64) -> u32 {
        let address = self.loads.back(back.into());
        let (youngest, end) = (usize::from(store_back), usize::from(store_back + stores));
        if stores > 0 {
            let latest =
                (self.stores.count + 1).saturating_sub(self.last_stores[store_hash(address)]);
            if let Some(back) =
                (youngest.max(latest)..end).find(|&back| self.stores.back(back) == address)
            {
                return FORWARDED + (back - youngest) as u32;
            }
        }
        self.hierarchy.access(address, false, now) as u32
    }

    fn fetch(&mut self, offset: u16, now: u64) -> u32 {
        let start = self
            .current
            .map_or(0, |number| self.blocks.all[number].code.start);
        self.hierarchy.fetch(
            self.blocks
                .program
                .address_of(start as usize + usize::from(offset)),
            now,
        ) as u32
    }

    fn recover(&mut self) {
        let Some(fork) = self.fork.take() else { return };
        for (register, value) in self.overwritten.drain(..).rev() {
            self.executor.registers[register.index()] = value;
        }
        (self.executor.next, self.current) = (fork.next, None);
        (self.loads.count, self.stores.count) = (fork.loads, fork.stores);
        self.predictor.return_top = fork.return_top;
    }
}

impl World for Feeder<'_> {
    #[inline(always)]
    fn answer(&mut self, question: Question, at: u32) -> u32 {
        let now = self.clock + u64::from(at);
        match question {
            Question::Load {
                back,
                store_back,
                stores,
            } => return self.load(back, store_back, stores, now),
            Question::Fetch { offset } => return self.fetch(offset, now),
            Question::Store { back } => {
                self.hierarchy
                    .access(self.stores.back(back.into()), true, now);
            }
            Question::Recover => self.recover(),
        }
        0
    }
}
