//! Loads and stores of 8 and 16 bits. The first Alphas can only reach the aligned word around them.

use super::Emitter;
use super::memory::Place;
use crate::hardware::sim::{Format, Function, IntOp, Op, Unit};
use crate::isa::codegen::alias::{Content, Object};
use crate::isa::codegen::code::Register;
use crate::isa::codegen::graph::{Node, Value};

const fn function(name: &'static str, apply: fn(u64, u64) -> u64) -> Function {
    Function {
        name,
        unit: Unit::IntAlu,
        apply,
    }
}

/// The position of the byte at this address within its word.
fn bit(address: u64) -> u32 {
    8 * (address % 8) as u32
}

// Each takes a word or a value, and an address.
static EXTRACT: [Function; 2] = [
    function("extract a byte", |word, at| word >> bit(at) & 0xff),
    function("extract two bytes", |word, at| word >> bit(at) & 0xffff),
];
static INSERT: [Function; 2] = [
    function("position a byte", |value, at| (value & 0xff) << bit(at)),
    function("position two bytes", |value, at| {
        (value & 0xffff) << bit(at)
    }),
];
static CLEAR: [Function; 2] = [
    function("clear a byte", |word, at| word & !(0xff << bit(at))),
    function("clear two bytes", |word, at| word & !(0xffff << bit(at))),
];
static RAISE: Function = function("raise the bytes before", |word, end| {
    word.wrapping_shl(64 - bit(end))
});

impl Emitter<'_> {
    pub(super) fn load_unsigned(&mut self, format: Format, place: Place) -> Register {
        if self.target.has_bytes {
            let dest = self.code.register(false);
            self.load_into(dest, format, place);
            return dest;
        }
        let word = self.load_word(place);
        self.apply_at(&EXTRACT[format.bytes() - 1], word, place)
    }

    /// Also leaves the unextended value, for which only one of the two may prove to be needed.
    pub(super) fn load_signed(&mut self, value: Value, format: Format, place: Place) {
        let bytes = format.bytes();
        let (unextended, extended) = if self.target.has_bytes {
            let loaded = self.load_unsigned([Format::U8, Format::U16][bytes - 1], place);
            (
                loaded,
                self.compute(Op::Narrow(format), false, [loaded, Register::ZERO], 0),
            )
        } else {
            let word = self.load_word(place);
            // Only the low three bits of an address count, which gcc sees only here.
            let mut end = place;
            end.displacement = (place.displacement + bytes as i64).rem_euclid(8);
            let high = self.apply_at(&RAISE, word, end);
            let (shift, spare) = (Op::Int(IntOp::ShiftRightSigned), 64 - 8 * bytes as i64);
            let extended = self.compute(shift, false, [high, Register::ZERO], spare);
            (self.apply_at(&EXTRACT[bytes - 1], word, place), extended)
        };
        self.unextended.insert(value, unextended);
        if let Node::Given(cell) = self.graph.node(value) {
            self.cells[cell.0 as usize] = extended;
        }
    }

    pub(super) fn unextended(&mut self, value: Value) -> Register {
        let extended = self.register(value);
        self.unextended.get(&value).copied().unwrap_or(extended)
    }

    pub(super) fn store_within_word(&mut self, value: Register, format: Format, place: Place) {
        let word = self.load_word(place);
        let positioned = self.apply_at(&INSERT[format.bytes() - 1], value, place);
        let cleared = self.apply_at(&CLEAR[format.bytes() - 1], word, place);
        let merged = self.compute(Op::Int(IntOp::Or), false, [positioned, cleared], 0);
        self.store_from(merged, Format::Aligned64, whole_word(place));
    }

    /// An element that is read and then written has its word loaded once.
    fn load_word(&mut self, place: Place) -> Register {
        let key = (place.base, place.displacement);
        if let Some(&word) = self.words.get(&key) {
            return word;
        }
        let word = self.code.register(false);
        self.words.insert(key, word);
        self.load_into(word, Format::Aligned64, whole_word(place));
        word
    }

    /// Applies a function to a value and to the address of a place.
    fn apply_at(&mut self, function: &'static Function, value: Register, place: Place) -> Register {
        let address = match place.displacement {
            0 => place.base,
            offset => self.sum_in_block(place.base, Register::ZERO, offset),
        };
        self.compute(Op::Apply(function), false, [value, address], 0)
    }
}

/// The place, taken to touch all that may share its word. gcc does not rule out any array.
fn whole_word(mut place: Place) -> Place {
    let footprint = &mut place.footprint;
    footprint.offset -= 7;
    footprint.bytes += 14;
    footprint.region.content = Content::Bytes;
    if !matches!(footprint.region.object, Object::Sealed(_)) {
        footprint.region.object = Object::Anything;
    }
    place
}
