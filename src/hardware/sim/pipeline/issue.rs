//! Issue and writeback: which instructions start in a cycle, and whom their results wake.

use super::{Entry, FORWARDED, Pipeline, Question, Ring, Serial, Stage, World};
use crate::hardware::machine::{self, Latency};
use crate::hardware::sim::program::Unit;
use crate::hardware::sim::shape::Kind;

pub struct Scheduler {
    /// Ready memory accesses and branches. They issue before the rest and, as Wattch's pipeline
    /// traces show, the youngest first.
    urgent: Vec<Serial>,
    /// The other ready instructions, the oldest first.
    ready: Vec<Serial>,
    /// Issued instructions, with the cycle of their writeback.
    pub running: Vec<(u64, Serial)>,
    pub next_writeback: u64,
    /// Stores whose address is not known yet, by age.
    unaddressed: Vec<Serial>,
    /// In each pool of units, those that a division or square root blocks.
    blocked: [u32; POOLS],
    /// Kept for its allocation.
    finishing: Vec<Serial>,
}

const POOLS: usize = 4;

impl Default for Scheduler {
    fn default() -> Self {
        let (urgent, ready, running, unaddressed, finishing) = Default::default();
        Self {
            urgent,
            ready,
            running,
            next_writeback: u64::MAX,
            unaddressed,
            blocked: [0; POOLS],
            finishing,
        }
    }
}

impl Scheduler {
    /// Forgets the instructions younger than `last`.
    pub(super) fn drop_after(&mut self, last: Serial, entries: &Ring) {
        for list in [&mut self.urgent, &mut self.ready, &mut self.unaddressed] {
            list.retain(|&serial| serial <= last);
        }
        self.running.retain(|&(_, serial)| serial <= last);
        self.next_writeback = self
            .running
            .iter()
            .map(|&(cycle, _)| cycle)
            .min()
            .unwrap_or(u64::MAX);
        self.blocked = [0; POOLS];
        for &(_, serial) in &self.running {
            let unit = entries[serial].shape.unit;
            self.blocked[unit.pool()] += u32::from(unit.blocks());
        }
    }

    fn start(&mut self, serial: Serial, unit: Unit, writeback: u64) {
        self.running.push((writeback, serial));
        self.next_writeback = self.next_writeback.min(writeback);
        self.blocked[unit.pool()] += u32::from(unit.blocks());
    }
}

#[inline]
fn insert_in_order(
    list: &mut Vec<Serial>,
    serial: Serial,
    precedes: impl Fn(&Serial, &Serial) -> bool,
) {
    list.push(serial);
    let mut place = list.len() - 1;
    while place > 0 && precedes(&serial, &list[place - 1]) {
        list.swap(place - 1, place);
        place -= 1;
    }
}

/// As `Vec::retain`, which is not inlined, and takes twice as long on these short lists.
#[inline(always)]
fn keep<T: Copy>(list: &mut Vec<T>, mut stays: impl FnMut(T) -> bool) {
    let (items, mut kept) = (&mut list[..], 0);
    for place in 0..items.len() {
        items[kept] = items[place];
        kept += usize::from(stays(items[place]));
    }
    list.truncate(kept);
}

impl Unit {
    fn pool(self) -> usize {
        match self {
            Self::IntAlu => 0,
            Self::IntMultiply | Self::IntDivide => 1,
            Self::FloatAdd => 2,
            Self::FloatMultiply | Self::FloatDivide | Self::FloatSqrt => 3,
        }
    }

    fn blocks(self) -> bool {
        matches!(self, Self::IntDivide | Self::FloatDivide | Self::FloatSqrt)
    }

    /// Cycles from its issue to its consumer's.
    pub fn cycles(self, latency: &Latency) -> u32 {
        match self {
            Self::IntAlu => latency.int_cycles,
            Self::IntMultiply => latency.int_multiply_cycles,
            Self::IntDivide => latency.int_divide_cycles,
            Self::FloatAdd => latency.fp_add_cycles,
            Self::FloatMultiply => latency.fp_multiply_cycles,
            Self::FloatDivide => latency.fp_divide_cycles,
            Self::FloatSqrt => latency.fp_sqrt_cycles,
        }
    }
}

/// What is still free in this cycle.
struct Free {
    slots: u32,
    units: [u32; POOLS],
}

impl Pipeline {
    /// Enters an instruction of the window, in any stage, in the scheduler's lists.
    #[inline(always)]
    pub(super) fn schedule(&mut self, serial: Serial, remaining_cycles: u32) {
        let Entry { shape, stage, .. } = self.entries[serial];
        if shape.kind == Kind::Store && stage < Stage::Addressed {
            self.scheduler.unaddressed.push(serial);
        }
        match stage {
            Stage::Waiting | Stage::Addressed => self.queue_if_ready(serial),
            Stage::Executing | Stage::Loading => {
                self.scheduler
                    .start(serial, shape.unit, self.now + u64::from(remaining_cycles))
            }
            Stage::Done => {}
        }
    }

    #[inline(always)]
    fn queue_if_ready(&mut self, serial: Serial) {
        let Entry {
            shape,
            stage,
            missing,
            ..
        } = self.entries[serial];
        let for_address = shape.kind == Kind::Store && stage == Stage::Waiting;
        if !missing[0] && (for_address || !missing[1]) {
            if stage == Stage::Addressed || shape.kind == Kind::Branch {
                insert_in_order(&mut self.scheduler.urgent, serial, Serial::gt);
            } else {
                insert_in_order(&mut self.scheduler.ready, serial, Serial::lt);
            }
        }
    }

    pub(super) fn issue(&mut self, world: &mut impl World) {
        let core = &self.timing.core;
        let units = [
            core.int_alus,
            core.int_multipliers,
            core.fp_adders,
            core.fp_multipliers,
        ];
        let units = std::array::from_fn(|pool| units[pool] - self.scheduler.blocked[pool]);
        let mut free = Free {
            slots: core.issue_width,
            units,
        };
        self.ports_taken = 0;
        if !self.scheduler.urgent.is_empty() {
            let mut urgent = std::mem::take(&mut self.scheduler.urgent);
            keep(
                &mut urgent,
                #[inline(always)]
                |serial| !self.try_issue(serial, &mut free, world),
            );
            self.scheduler.urgent = urgent;
        }
        if !self.scheduler.ready.is_empty() {
            let mut ready = std::mem::take(&mut self.scheduler.ready);
            keep(
                &mut ready,
                #[inline(always)]
                |serial| !self.try_issue(serial, &mut free, world),
            );
            self.scheduler.ready = ready;
        }
    }

    #[inline(always)]
    fn try_issue(&mut self, serial: Serial, free: &mut Free, world: &mut impl World) -> bool {
        let Entry { shape, stage, .. } = self.entries[serial];
        let issued = free.slots > 0
            && match (stage, shape.kind) {
                (Stage::Waiting, _) => self.try_execute(serial, shape.unit, free),
                (_, Kind::Load) => self.try_load(serial, world),
                _ => {
                    self.entries[serial].stage = Stage::Done;
                    self.counts.access(machine::Unit::LsqStorage, 1);
                    true
                }
            };
        if issued {
            free.slots -= 1;
            self.counts
                .issue(stage == Stage::Waiting || shape.kind == Kind::Load);
        }
        issued
    }

    #[inline(always)]
    fn try_execute(&mut self, serial: Serial, unit: Unit, free: &mut Free) -> bool {
        let Some(left) = free.units[unit.pool()].checked_sub(1) else {
            return false;
        };
        free.units[unit.pool()] = left;
        self.entries[serial].stage = Stage::Executing;
        self.scheduler.start(
            serial,
            unit,
            self.now + u64::from(unit.cycles(&self.timing.latency)),
        );
        let integer = matches!(unit, Unit::IntAlu | Unit::IntMultiply | Unit::IntDivide);
        self.counts.access(
            if integer {
                machine::Unit::IntAlu
            } else {
                machine::Unit::FpAlu
            },
            1,
        );
        true
    }

    fn try_load(&mut self, serial: Serial, world: &mut impl World) -> bool {
        if self.ports_taken == self.timing.core.memory_ports
            || self
                .scheduler
                .unaddressed
                .first()
                .is_some_and(|&store| store < serial)
            || self.waits_for_store(serial)
        {
            return false;
        }
        let before = self.entries[serial].before;
        let question = Question::Load {
            back: self.entered.loads.wrapping_sub(before.loads),
            store_back: self.entered.stores.wrapping_sub(before.stores) + 1,
            stores: before.stores.wrapping_sub(self.committed.stores),
        };
        let mut cycles = world.answer(question, self.elapsed());
        if cycles & FORWARDED == 0 {
            self.counts.access(machine::Unit::L1d, 1);
        } else {
            let stores = (self.oldest..serial)
                .rev()
                .filter(|&older| self.entries[older].shape.kind == Kind::Store);
            let store = { stores }
                .nth((cycles - FORWARDED) as usize)
                .unwrap_or(serial);
            self.entries[serial].behind_store = (serial - store) as u16;
            if self.waits_for_store(serial) {
                return false;
            }
            self.counts.access(machine::Unit::LsqStorage, 1);
            cycles = 1;
        }
        self.counts.access(machine::Unit::LsqSearch, 1);
        self.ports_taken += 1;
        self.entries[serial].stage = Stage::Loading;
        self.scheduler
            .start(serial, Unit::IntAlu, self.now + u64::from(cycles));
        true
    }

    /// Whether the store that a load reads from still lacks its data.
    fn waits_for_store(&mut self, load: Serial) -> bool {
        let distance = self.entries[load].behind_store;
        let waits = distance > 0 && self.entries[load - Serial::from(distance)].missing[1];
        if !waits {
            self.entries[load].behind_store = 0;
        }
        waits
    }

    /// True if anything was written back.
    pub(super) fn write_back(&mut self, world: &mut impl World) -> bool {
        if self.scheduler.next_writeback > self.now {
            return false;
        }
        let mut finishing = std::mem::take(&mut self.scheduler.finishing);
        let mut next_writeback = u64::MAX;
        keep(
            &mut self.scheduler.running,
            #[inline(always)]
            |(cycle, serial)| {
                if cycle == self.now {
                    finishing.push(serial);
                } else {
                    next_writeback = next_writeback.min(cycle);
                }
                cycle != self.now
            },
        );
        self.scheduler.next_writeback = next_writeback;
        for &serial in &finishing {
            self.finish(serial);
        }
        if self.on_wrong_path
            && let Some(&branch) = finishing
                .iter()
                .find(|&&serial| self.entries[serial].mispredicted)
        {
            self.recover(branch, world);
        }
        finishing.clear();
        self.scheduler.finishing = finishing;
        true
    }

    #[inline(always)]
    fn finish(&mut self, serial: Serial) {
        let Entry {
            shape,
            stage,
            first_consumer,
            ..
        } = self.entries[serial];
        self.counts.write_back(shape);
        self.scheduler.blocked[shape.unit.pool()] -= u32::from(shape.unit.blocks());
        if shape.uses_memory() && stage == Stage::Executing {
            self.entries[serial].stage = Stage::Addressed;
            if shape.kind == Kind::Store {
                self.scheduler.unaddressed.retain(|&store| store != serial);
            }
            return self.queue_if_ready(serial);
        }
        self.entries[serial].stage = Stage::Done;
        let mut link = first_consumer;
        while link != 0 {
            let (consumer, operand) = (serial + Serial::from(link / 2), usize::from(link % 2));
            let entry = &mut self.entries[consumer];
            entry.missing[operand] = false;
            link = entry.next_consumer[operand];
            // A store's address does not wait for its data.
            if operand == 0 || entry.shape.kind != Kind::Store || entry.stage == Stage::Addressed {
                self.queue_if_ready(consumer);
            }
        }
    }
}
