//! The copy of a program's state on which a look-ahead runs, and what it records of each instruction.

use super::guards::Guards;
use super::patterns::{Access, SINGLE};
use crate::hardware::sim::blocks::{Task, TaskKind};
use crate::hardware::sim::memory::Memory;
use crate::hardware::sim::program::{Format, Instruction, Op};

const MOST_SLOTS: usize = 256;

/// A place in memory that holds a value which matters, such as a spilled loop counter.
#[derive(Clone, Copy)]
pub struct Slot {
    pub address: u64,
    pub format: Format,
    pub value: u64,
}

pub struct State {
    pub registers: [u64; 256],
    pub slots: Vec<Slot>,
    pub next: usize,
}

pub struct Record {
    pub guards: Guards,
    pub accesses: Vec<Access>,
    /// Which slots were used, and whether they were written.
    pub slot_uses: Vec<(usize, bool)>,
    /// The slots' values before the look-ahead wrote them.
    pub first_values: Vec<u64>,
    /// By the low bits of its address, the number that a slot may have.
    slot_hints: [u8; MOST_SLOTS],
}

impl Default for Record {
    fn default() -> Self {
        let (guards, accesses, slot_uses, first_values) = Default::default();
        Self {
            guards,
            accesses,
            slot_uses,
            first_values,
            slot_hints: [0; MOST_SLOTS],
        }
    }
}

impl Record {
    pub fn clear(&mut self) {
        self.guards.clear();
        self.accesses.clear();
        self.slot_uses.clear();
        self.first_values.clear();
    }
}

impl State {
    /// Fails if the task does what a look-ahead cannot follow.
    #[inline(always)]
    pub fn run(
        &mut self,
        task: &Task,
        code: &[Instruction],
        memory: &mut Memory,
        record: &mut Record,
    ) -> Option<()> {
        let (registers, index) = (&mut self.registers, task.index);
        let address = registers[task.a.index()].wrapping_add(task.immediate);
        if task.kind == TaskKind::Add {
            registers[task.dest.index()] = address.wrapping_add(registers[task.b.index()]);
        } else if task.kind == TaskKind::Compute {
            let (op, a) = (code[index as usize].op, registers[task.a.index()]);
            let (b, dest) = (
                registers[task.b.index()].wrapping_add(task.immediate),
                &mut registers[task.dest.index()],
            );
            *dest = op.compute(a, b, *dest);
            record.guards.computed(op, a, b, *dest);
        } else {
            record.accesses.push(Access {
                start: address,
                pattern: SINGLE,
                index,
            });
            if task.kind == TaskKind::Transfer {
                self.transfer(task, code[index as usize].op, address, memory, record)?;
            }
        }
        Some(())
    }

    /// A load or store whose value matters. It has to stay at one address, and keep to one format.
    #[inline(always)]
    fn transfer(
        &mut self,
        task: &Task,
        op: Op,
        address: u64,
        memory: &mut Memory,
        record: &mut Record,
    ) -> Option<()> {
        let (Op::Load(format) | Op::Store(format)) = op else {
            return None;
        };
        record.guards.constant(address);
        let address = format.align(address);
        let hash = (address / 8) as usize % MOST_SLOTS;
        let mut number = usize::from(record.slot_hints[hash]);
        if (self.slots.get(number))
            .is_none_or(|slot| (slot.address, slot.format) != (address, format))
        {
            number = self.find_slot(format, address, memory, record)?;
            record.slot_hints[hash] = number as u8;
        }
        let (slot, writes) = (&mut self.slots[number], matches!(op, Op::Store(_)));
        if writes {
            slot.value = format.unpack(format.pack(self.registers[task.b.index()]));
            record.guards.narrowed(format, slot.value);
        } else {
            self.registers[task.dest.index()] = slot.value;
        }
        record.slot_uses.push((number, writes));
        Some(())
    }

    fn find_slot(
        &mut self,
        format: Format,
        address: u64,
        memory: &mut Memory,
        record: &mut Record,
    ) -> Option<usize> {
        let slots = &mut self.slots;
        let overlaps = |slot: &Slot| {
            slot.address.wrapping_sub(address) < format.bytes() as u64
                || address.wrapping_sub(slot.address) < slot.format.bytes() as u64
        };
        if let Some(number) = slots.iter().position(overlaps) {
            return ((slots[number].address, slots[number].format) == (address, format))
                .then_some(number);
        }
        let value = memory.load(format, address);
        record.first_values.push(value);
        slots.push(Slot {
            address,
            format,
            value,
        });
        (slots.len() <= MOST_SLOTS).then_some(slots.len() - 1)
    }
}
