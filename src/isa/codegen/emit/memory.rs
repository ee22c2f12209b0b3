//! Loads and stores.

use super::Emitter;
use super::values::DISPLACEMENTS;
use crate::hardware::sim::{Format, IntOp, Op};
use crate::isa::codegen::alias::Footprint;
use crate::isa::codegen::code::{Inst, Register};
use crate::isa::codegen::graph::{Cell, Node, Value};
use crate::isa::codegen::steps::Access;

/// An address as an instruction names it.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Register,
    pub displacement: i64,
    /// Only accesses from the same base can still be told apart by their offsets.
    pub footprint: Footprint,
}

impl Emitter<'_> {
    /// gcc moves a load to the place of its use, if it has just one. That shows only where nothing is scheduled.
    pub(super) fn put_off_load(&mut self, value: Value, access: &Access) {
        if let Node::Given(cell) = self.graph.node(value) {
            self.waiting_loads[cell.0 as usize] = Some(*access);
            match self.graph.is_shared(value) && !self.target.level.schedules() {
                true => self.finish_load(cell, value),
                false => self.loads.push(value),
            }
        }
    }

    /// The value's load, if that has been put off and is a single instruction.
    pub(super) fn waiting(&self, value: Value) -> Option<Access> {
        let Node::Given(cell) = self.graph.node(value) else {
            return None;
        };
        self.waiting_loads[cell.0 as usize].filter(|access| access.format.bytes() >= 4)
    }

    /// Loads a waiting integer straight into a floating-point register, where an `int` is then widened.
    pub(super) fn load_as_float(&mut self, value: Value) -> Option<Register> {
        let access = self
            .waiting(value)
            .filter(|_| !self.graph.is_shared(value))?;
        let (place, dest) = (self.place(&access), self.code.register(true));
        self.load_into(dest, access.format, place);
        Some(match access.format {
            Format::Bits64 => dest,
            format => self.compute(Op::Narrow(format), true, [dest, Register::ZERO], 0),
        })
    }

    pub(super) fn finish_loads(&mut self) {
        for index in 0..self.loads.len() {
            self.register(self.loads[index]);
        }
        self.loads.clear();
    }

    pub(super) fn finish_load(&mut self, cell: Cell, value: Value) {
        let Some(access) = self.waiting_loads[cell.0 as usize].take() else {
            return;
        };
        let (place, dest) = (self.place(&access), self.home(value));
        match access.format {
            Format::I8 | Format::I16 => self.load_signed(value, access.format, place),
            Format::U8 | Format::U16 => {
                let loaded = self.load_unsigned(access.format, place);
                self.cells[cell.0 as usize] = loaded;
            }
            format => self.load_into(dest, format, place),
        }
    }

    pub(super) fn load_into(&mut self, dest: Register, format: Format, place: Place) {
        let (float, sources) = (
            self.code.is_float[dest.index()],
            [place.base, Register::ZERO],
        );
        let inst = Inst::new(Op::Load(format), float, dest, sources, place.displacement);
        self.push(inst.touching(place.footprint));
    }

    pub(super) fn store(&mut self, value: Value, access: &Access) {
        let value = match access.format {
            Format::F32 | Format::Bits64 => value,
            format => self
                .graph
                .low_bits(format, value, u32::from(format.bytes() < 4)),
        };
        let (value, place) = (self.register(value), self.place(access));
        self.finish_loads();
        if access.format.bytes() < 4 && !self.target.has_bytes {
            self.store_within_word(value, access.format, place);
        } else {
            self.store_from(value, access.format, place);
        }
    }

    pub(super) fn store_from(&mut self, value: Register, format: Format, place: Place) {
        self.words.clear();
        let (op, float) = (Op::Store(format), self.code.is_float[value.index()]);
        let inst = Inst::new(
            op,
            float,
            Register::ZERO,
            [place.base, value],
            place.displacement,
        );
        self.push(inst.touching(place.footprint));
    }

    /// An address that its loop does not change, with its constants added last if it is to share its base.
    fn gathered(&mut self, address: Value) -> Value {
        if self.target.level.parts_rows() || self.graph.depth(address) >= self.depth {
            return address;
        }
        let parts = self.graph.expand(address);
        self.graph.sum(parts)
    }

    fn place(&mut self, access: &Access) -> Place {
        let (base, displacement) = self.advancing_address(access).unwrap_or_else(|| {
            let address = self.gathered(access.address);
            let (base, displacement) = match self.graph.node(address) {
                Node::Exact(IntOp::Add, true, base, amount) => match self.graph.constant(amount) {
                    Some(amount) if DISPLACEMENTS.contains(&amount) => (base, amount),
                    _ => (address, 0),
                },
                _ => (address, 0),
            };
            (self.register(base), displacement)
        });
        let footprint = Footprint {
            base: base.0,
            offset: displacement,
            ..access.footprint
        };
        Place {
            base,
            displacement,
            footprint,
        }
    }
}
