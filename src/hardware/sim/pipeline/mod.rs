//! The pipeline, cycle by cycle: fetch, dispatch, issue, writeback and commit.
//!
//! It sees no value and no address. It is handed one block at a time, and puts [`Question`]s to the
//! world around it. What it does follows from the answers alone, so it can be memoised.

mod counts;
mod issue;
mod snapshot;

use std::ops::{Index, IndexMut};

pub use counts::{Counts, Sums};

use super::program::{Instruction, Reg};
use super::shape::{Kind, Shape};
use crate::hardware::machine::{Core, Latency, Machine, Unit};

/// What the pipeline asks or tells the world. An access is named by how far `back` it lies from
/// the end of the latest block, counting only loads or only stores; the last one is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// How many cycles does this load take? Or is the answer [`FORWARDED`], plus the number of stores
    /// to pass over, among the `stores` queued ones that are older, starting at `store_back`?
    Load {
        back: u16,
        store_back: u16,
        stores: u16,
    },
    /// This store commits.
    Store { back: u16 },
    /// For how many cycles does this instruction of the latest block stall fetch?
    Fetch { offset: u16 },
    /// The mispredicted branch has resolved.
    Recover,
}

/// Marks a load whose data a queued store has.
pub const FORWARDED: u32 = 1 << 31;

/// Answers questions, each asked `at` so many cycles into the step. A statement's answer is 0.
pub trait World {
    fn answer(&mut self, question: Question, at: u32) -> u32;
}

/// The block that fetch goes on with: the index of its first shape, and three flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Next(pub u32);

impl Next {
    /// The branch before it was predicted taken.
    pub const TAKEN: u32 = 1 << 31;
    /// The branch before it was mispredicted, so a wrong path begins.
    pub const MISPREDICTED: u32 = 1 << 30;
    /// Some of its instructions may stall fetch.
    pub const COLD: u32 = 1 << 29;

    fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }

    fn first_shape(self) -> u32 {
        self.0 & (Self::COLD - 1)
    }
}

/// All of a machine that the pipeline depends on.
#[derive(Clone, PartialEq)]
pub struct Timing {
    core: Core,
    latency: Latency,
    /// From a mispredicted branch's writeback to the next fetch.
    recovery_cycles: u32,
}

impl Timing {
    pub fn of(machine: &Machine) -> Self {
        let recovery_cycles = machine.latency.mispredict_cycles + machine.l1i.hit_cycles - 1;
        Self {
            core: machine.core.clone(),
            latency: machine.latency.clone(),
            recovery_cycles,
        }
    }

    pub fn accesses_in_flight(&self) -> u64 {
        self.core.load_store_queue_entries.into()
    }

    /// The most instructions between fetch and commit.
    pub fn in_flight(&self) -> u64 {
        (self.core.window_entries + self.core.fetch_queue_entries).into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// Not yet issued. For a load or store, this and the next are about its address.
    Waiting,
    Executing,
    /// A load or store that has its address, and must issue again.
    Addressed,
    /// A load that waits for its data.
    Loading,
    Done,
}

/// Counts instructions as they are fetched; its low bits are their place in the [`Ring`].
type Serial = u64;
const NOBODY: Serial = 0;

#[derive(Clone, Copy)]
struct Entry {
    shape: Shape,
    shape_index: u32,
    stage: Stage,
    mispredicted: bool,
    /// Which operands are still to come.
    missing: [bool; 2],
    /// For a load, how far back the store lies whose data it waits for; or 0.
    behind_store: u16,
    /// The loads and the stores dispatched before it.
    before: Accesses,
    /// The first operand that waits for its result, as twice its distance plus its number; or 0.
    first_consumer: u16,
    /// For each of its operands, the next one that waits for the same result.
    next_consumer: [u16; 2],
}

impl Entry {
    fn new(shape: Shape, shape_index: u32) -> Self {
        Self {
            shape,
            shape_index,
            stage: Stage::Waiting,
            mispredicted: false,
            missing: [false; 2],
            behind_store: 0,
            before: Accesses::default(),
            first_consumer: 0,
            next_consumer: [0; 2],
        }
    }

    fn has_operands(&self) -> bool {
        self.missing == [false; 2] && (!self.shape.uses_memory() || self.stage >= Stage::Addressed)
    }
}

/// Running counts, which wrap.
#[derive(Clone, Copy, Default)]
struct Accesses {
    loads: u16,
    stores: u16,
}

impl Accesses {
    fn add(&mut self, kind: Kind) {
        self.loads = self.loads.wrapping_add(u16::from(kind == Kind::Load));
        self.stores = self.stores.wrapping_add(u16::from(kind == Kind::Store));
    }
}

/// More than the largest window, fetch queue and block together.
pub const IN_FLIGHT: usize = 512;

struct Ring(Box<[Entry; IN_FLIGHT]>);

impl Index<Serial> for Ring {
    type Output = Entry;

    fn index(&self, serial: Serial) -> &Entry {
        &self.0[serial as usize % IN_FLIGHT]
    }
}

impl IndexMut<Serial> for Ring {
    fn index_mut(&mut self, serial: Serial) -> &mut Entry {
        &mut self.0[serial as usize % IN_FLIGHT]
    }
}

/// Where fetch stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cursor {
    NeedsBlock,
    At { first: u32, offset: u16, cold: bool },
    Halted,
}

pub struct Pipeline {
    pub timing: Timing,
    entries: Ring,
    /// The window runs from `oldest` to `undispatched`, and the fetch queue on to `unfetched`.
    oldest: Serial,
    undispatched: Serial,
    unfetched: Serial,
    now: u64,
    step_began: u64,
    cursor: Cursor,
    fetch_resumes: u64,
    fetched_this_cycle: u32,
    /// Memory ports that loads took in the latest issue; stores cannot commit through them.
    ports_taken: u32,
    on_wrong_path: bool,
    finished: bool,
    /// In all blocks so far, in those dispatched, and in those committed.
    entered: Accesses,
    dispatched: Accesses,
    committed: Accesses,
    /// The latest instruction to write each register.
    writers: [Serial; 256],
    scheduler: issue::Scheduler,
    /// Of the latest step.
    pub counts: Counts,
}

impl Pipeline {
    pub fn new(timing: Timing) -> Self {
        let vacant = Entry::new(Shape::of(&Instruction::halt()), 0);
        Self {
            timing,
            entries: Ring(Box::new([vacant; IN_FLIGHT])),
            oldest: 1,
            undispatched: 1,
            unfetched: 1,
            now: 0,
            step_began: 0,
            cursor: Cursor::NeedsBlock,
            fetch_resumes: 0,
            fetched_this_cycle: 0,
            ports_taken: 0,
            on_wrong_path: false,
            finished: false,
            entered: Accesses::default(),
            dispatched: Accesses::default(),
            committed: Accesses::default(),
            writers: [NOBODY; 256],
            scheduler: issue::Scheduler::default(),
            counts: Counts::default(),
        }
    }

    /// Whether the halt has committed.
    pub fn finished(&self) -> bool {
        self.finished
    }

    /// Runs until fetch needs another block, or the halt commits.
    pub fn step(&mut self, next: Next, shapes: &[Shape], world: &mut impl World) {
        self.counts = Counts::default();
        self.step_began = self.now;
        self.accept(next, shapes);
        let mut idle = false;
        while !self.finished && !self.fetch(shapes, world) {
            self.now = if idle && self.fetched_this_cycle == 0 {
                self.next_event()
            } else {
                self.now + 1
            };
            self.fetched_this_cycle = 0;
            let ports_were_taken = self.ports_taken > 0;
            self.commit(world);
            let wrote_back = self.write_back(world);
            self.issue(world);
            self.dispatch();
            idle = !self.counts.end_cycle() && !wrote_back && !ports_were_taken;
        }
        self.counts.cycles = self.elapsed();
    }

    fn elapsed(&self) -> u32 {
        (self.now - self.step_began) as u32
    }

    /// After a cycle in which nothing happened, the next in which something can.
    fn next_event(&self) -> u64 {
        let fetch = if self.fetch_resumes > self.now {
            self.fetch_resumes
        } else {
            u64::MAX
        };
        fetch.min(self.scheduler.next_writeback)
    }

    fn accept(&mut self, next: Next, shapes: &[Shape]) {
        if next.has(Next::MISPREDICTED) {
            self.entries[self.unfetched - 1].mispredicted = true;
        }
        if next.has(Next::TAKEN) {
            self.fetch_resumes = self.now + 1;
        }
        let first = next.first_shape();
        self.cursor = Cursor::At {
            first,
            offset: 0,
            cold: next.has(Next::COLD),
        };
        for shape in &shapes[first as usize..] {
            self.entered.add(shape.kind);
            if shape.ends_block {
                break;
            }
        }
    }

    /// Goes on with this cycle's fetch. True if it needs another block.
    fn fetch(&mut self, shapes: &[Shape], world: &mut impl World) -> bool {
        if self.now < self.fetch_resumes {
            return false;
        }
        while let Cursor::At {
            first,
            offset,
            cold,
        } = self.cursor
        {
            let Core {
                issue_width,
                fetch_queue_entries,
                ..
            } = self.timing.core;
            if self.fetched_this_cycle == issue_width
                || self.unfetched - self.undispatched == u64::from(fetch_queue_entries)
            {
                return false;
            }
            self.counts.fetch(self.fetched_this_cycle == 0);
            self.fetched_this_cycle += 1;
            let stall = if cold {
                world.answer(Question::Fetch { offset }, self.elapsed())
            } else {
                0
            };
            if stall > 0 {
                self.fetch_resumes = self.now + u64::from(stall);
                return false;
            }
            let index = first + u32::from(offset);
            let shape = shapes[index as usize];
            self.entries[self.unfetched] = Entry::new(shape, index);
            self.unfetched += 1;
            self.cursor = match shape.kind {
                Kind::Halt => Cursor::Halted,
                _ if shape.ends_block => Cursor::NeedsBlock,
                _ => Cursor::At {
                    first,
                    offset: offset + 1,
                    cold,
                },
            };
        }
        self.cursor == Cursor::NeedsBlock
    }

    fn dispatch(&mut self) {
        for _ in 0..self.timing.core.issue_width {
            if !self.can_dispatch() {
                return;
            }
            let serial = self.undispatched;
            self.rename(serial);
            self.schedule(serial, 0);
            let entry = &self.entries[serial];
            self.counts.dispatch(entry);
        }
    }

    fn can_dispatch(&self) -> bool {
        let core = &self.timing.core;
        let queued = self.dispatched.loads.wrapping_sub(self.committed.loads)
            + self.dispatched.stores.wrapping_sub(self.committed.stores);
        let in_window = self.undispatched - self.oldest;
        self.undispatched < self.unfetched
            && in_window < core.window_entries.into()
            && u32::from(queued) < core.load_store_queue_entries
            && (in_window == 0 || self.entries[self.undispatched].shape.kind != Kind::Barrier)
            && (core.wrong_path || !self.on_wrong_path)
            && (!core.in_order
                || in_window == 0
                || self.entries[self.undispatched - 1].has_operands())
    }

    /// Moves the instruction into the window, and links it to the producers that it waits for.
    #[inline(always)]
    fn rename(&mut self, serial: Serial) {
        let Entry {
            shape,
            mispredicted,
            ..
        } = self.entries[serial];
        for (number, register) in shape.operands.into_iter().enumerate() {
            let writer = self.writers[register.index()];
            if writer >= self.oldest && self.entries[writer].stage != Stage::Done {
                let link = (serial - writer) as u16 * 2 + number as u16;
                let next = std::mem::replace(&mut self.entries[writer].first_consumer, link);
                let entry = &mut self.entries[serial];
                (entry.missing[number], entry.next_consumer[number]) = (true, next);
            }
        }
        self.writers[shape.dest.index()] = serial;
        self.writers[Reg::ZERO.index()] = NOBODY;
        self.entries[serial].before = self.dispatched;
        self.dispatched.add(shape.kind);
        self.on_wrong_path |= mispredicted;
        self.undispatched = serial + 1;
    }

    fn commit(&mut self, world: &mut impl World) {
        let mut ports = self.timing.core.memory_ports - self.ports_taken;
        for _ in 0..self.timing.core.issue_width {
            let Entry { shape, stage, .. } = self.entries[self.oldest];
            if self.oldest == self.undispatched || stage != Stage::Done {
                return;
            }
            match shape.kind {
                Kind::Store if ports == 0 => return,
                Kind::Store => {
                    ports -= 1;
                    let back = self.entered.stores.wrapping_sub(self.committed.stores);
                    world.answer(Question::Store { back }, self.elapsed());
                    self.counts.access(Unit::L1d, 1);
                }
                Kind::Branch => self.counts.access(Unit::Predictor, 1),
                Kind::Halt => self.finished = true,
                Kind::Compute | Kind::Load | Kind::Barrier => {}
            }
            self.counts.commit(shape);
            self.committed.add(shape.kind);
            self.oldest += 1;
        }
    }

    /// Drops all that follows a mispredicted branch.
    fn recover(&mut self, branch: Serial, world: &mut impl World) {
        world.answer(Question::Recover, self.elapsed());
        self.entries[branch].mispredicted = false;
        if self.undispatched > branch + 1 {
            self.squash_after(branch);
        }
        self.unfetched = branch + 1;
        self.entered = self.dispatched;
        self.on_wrong_path = false;
        self.cursor = Cursor::NeedsBlock;
        self.fetch_resumes = self.now + u64::from(self.timing.recovery_cycles);
    }

    fn squash_after(&mut self, branch: Serial) {
        self.scheduler.drop_after(branch, &self.entries);
        self.forget_writers();
        self.dispatched = self.committed;
        for serial in self.oldest..=branch {
            self.entries[serial].first_consumer = 0;
            self.rename(serial);
        }
    }

    fn forget_writers(&mut self) {
        for serial in self.oldest..self.undispatched {
            self.writers[self.entries[serial].shape.dest.index()] = NOBODY;
        }
    }
}
