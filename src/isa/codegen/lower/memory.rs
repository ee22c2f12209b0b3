//! Loads and stores: those that repeat an earlier one vanish, and invariant loads are hoisted.

use super::{Lowering, types};
use crate::isa::codegen::alias::{Content, Footprint, Object};
use crate::isa::codegen::graph::{Range, Traits, Value};
use crate::isa::codegen::steps::{Access, Loop, Repeat, Step};
use crate::loops::ir::{DataModel, IntType, Type};

/// The oldest facts go beyond this many, which keeps very long bodies linear in time.
const MOST_FACTS: usize = 256;

/// Memory is cleared or copied without a loop up to this many pieces.
const MOST_PIECES: i64 = 16;

/// What memory is known to hold at this place.
#[derive(Clone, Default)]
pub struct Known {
    facts: Vec<Fact>,
    clock: u32,
    /// Stores before this time are needed on some path, whatever overwrites them.
    kept_before: u32,
}

#[derive(Clone, Copy)]
struct Fact {
    access: Access,
    value: Value,
    time: u32,
    /// The index among the steps of the store that put it there, while nothing may have read it.
    unread_store: Option<usize>,
}

impl Access {
    /// Whether both read and write the same bytes in the same way.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let (a, b) = (&self.footprint, &other.footprint);
        (a.offset, a.base, self.format) == (b.offset, b.base, other.format)
            && a.region.content == b.region.content
    }
}

impl Known {
    pub fn now(&self) -> u32 {
        self.clock
    }

    pub fn keep_stores(&mut self) {
        self.kept_before = self.clock;
    }

    pub fn forget_since(&mut self, time: u32) {
        self.facts.retain(|fact| fact.time < time);
        self.keep_stores();
    }

    /// Forgets what a store on another path may have changed.
    pub fn forget(&mut self, store: &Access) {
        (self.facts).retain(|fact| !fact.access.footprint.may_overlap(&store.footprint));
    }

    /// Starts afresh, as at the top of a loop, and hands over what was known.
    pub fn set_aside(&mut self) -> Self {
        Self {
            facts: std::mem::take(&mut self.facts),
            ..*self
        }
    }

    pub fn restore(&mut self, earlier: Self) {
        self.facts = earlier.facts;
        self.keep_stores();
    }

    pub fn value(&self, access: &Access) -> Option<Value> {
        let mut facts = self.facts.iter().rev();
        Some(facts.find(|fact| fact.access.is_like(access))?.value)
    }

    /// Each place whose value is at hand, with that value.
    pub fn all(&self) -> impl Iterator<Item = (&Access, Value)> {
        self.facts.iter().map(|fact| (&fact.access, fact.value))
    }

    pub fn learn(&mut self, access: Access, value: Value, unread_store: Option<usize>) {
        if self.facts.len() == MOST_FACTS {
            self.facts.drain(..MOST_FACTS / 2);
        }
        self.facts.push(Fact {
            access,
            value,
            time: self.clock,
            unread_store,
        });
        self.clock += 1;
    }

    fn note_load(&mut self, footprint: &Footprint) {
        for fact in &mut self.facts {
            if fact.unread_store.is_some() && fact.access.footprint.may_overlap(footprint) {
                fact.unread_store = None;
            }
        }
    }

    /// Forgets what the store may change, and gives the earlier store that it makes needless.
    fn note_store(&mut self, access: &Access) -> Option<usize> {
        let mut needless = None;
        self.facts.retain(|fact| {
            let overlaps = fact.access.footprint.may_overlap(&access.footprint);
            if overlaps && fact.access.is_like(access) && fact.time >= self.kept_before {
                needless = fact.unread_store;
            }
            !overlaps
        });
        needless
    }
}

impl Lowering<'_> {
    fn access(&mut self, address: Value, ty: &Type, is_volatile: bool) -> Access {
        let (format, linear) = (types::format(ty), self.graph.expand(address));
        let object = self.graph.traits(address).object;
        let region = self.typed_region(object.unwrap_or(Object::Anything), Content::of(ty));
        Access {
            address,
            format,
            footprint: Footprint {
                region,
                base: linear.terms.0,
                offset: linear.constant,
                bytes: format.bytes() as u8,
            },
            addressing: self.addressing,
            is_movable: !is_volatile && self.frame().is_unconditional(),
        }
    }

    /// A like access to another address.
    pub(super) fn redirected(&mut self, mut access: Access, address: Value) -> Access {
        let (linear, object) = (
            self.graph.expand(address),
            self.graph.traits(address).object,
        );
        (access.footprint.base, access.footprint.offset) = (linear.terms.0, linear.constant);
        access.footprint.region.object = object.unwrap_or(Object::Anything);
        Access { address, ..access }
    }

    pub(super) fn load(&mut self, address: Value, ty: &Type, is_volatile: bool) -> Value {
        let access = self.access(address, ty, is_volatile);
        if is_volatile {
            let value = self.load_here(access, types::traits(ty));
            self.keep(value);
            return value;
        }
        self.load_once(access, types::traits(ty))
    }

    pub(super) fn load_once(&mut self, mut access: Access, traits: Traits) -> Value {
        if let Some(value) = self.known.value(&access) {
            return value;
        }
        let depth = self.outermost_place(&access);
        let value = if depth == self.depth() {
            self.load_here(access, traits)
        } else {
            self.hoist(&mut access, traits, depth)
        };
        self.known.learn(access, value, None);
        value
    }

    fn load_here(&mut self, access: Access, traits: Traits) -> Value {
        let cell = self.graph.cell();
        let value = self.graph.given(cell, self.depth(), traits);
        self.known.note_load(&access.footprint);
        self.steps.push(Step::Load(value, access));
        value
    }

    /// Loads before the loop that lies within `depth` others.
    fn hoist(&mut self, access: &mut Access, traits: Traits, depth: usize) -> Value {
        let hoisted = &mut self.frames[depth + 1].hoisted;
        let mut recent = hoisted.iter().rev().take(MOST_FACTS);
        if let Some(&(value, _)) = recent.find(|(_, earlier)| earlier.is_like(access)) {
            return value;
        }
        let cell = self.graph.cell();
        let value = self.graph.given(cell, depth, traits);
        hoisted.push((value, *access));
        value
    }

    /// The least depth at which the load gives the same, and would have run anyway or cannot fault.
    fn outermost_place(&self, access: &Access) -> usize {
        let (least, region) = (self.graph.depth(access.address), access.footprint.region);
        let is_safe = least == 0 && matches!(region.object, Object::Global(_));
        let mut depth = self.depth();
        while depth > least {
            let frame = &self.frames[depth];
            let is_certain = frame.is_unconditional() || is_safe;
            if !is_certain || frame.writes.iter().any(|write| write.may_overlap(region)) {
                break;
            }
            depth -= 1;
            if frame.is_guarded && !is_safe {
                break;
            }
        }
        depth
    }

    pub(super) fn store(&mut self, access: Access, value: Value, is_volatile: bool) {
        if let Some(needless) = self.known.note_store(&access) {
            self.steps[needless] = Step::Nothing;
        }
        if !is_volatile {
            self.known.learn(access, value, Some(self.steps.len()));
        }
        self.steps.push(Step::Store(value, access));
    }

    /// Stores a scalar, or copies a `struct` from the address `value`.
    pub(super) fn write(&mut self, address: Value, ty: &Type, value: Value, is_volatile: bool) {
        if ty.is_scalar() {
            let access = self.access(address, ty, is_volatile);
            self.store(access, value, is_volatile);
        } else if let Some(number) = ty.as_record().filter(|_| ty.is_composite_number()) {
            self.copy_parts(address, value, number, is_volatile);
        } else {
            self.fill(
                address,
                Some(value),
                ty.bytes().unwrap_or(0),
                DataModel::LP64.align(ty),
            );
        }
    }

    /// Copies `bytes` bytes from `source`, or clears them.
    pub(super) fn fill(&mut self, dest: Value, source: Option<Value>, bytes: u64, align: u64) {
        let piece = Type::Int(match align {
            1 => IntType::UChar,
            2 => IntType::UShort,
            4 => IntType::Int,
            _ => IntType::Long,
        });
        let (bytes, size) = (bytes as i64, align.min(8) as i64);
        if bytes <= MOST_PIECES * size {
            for offset in (0..bytes).step_by(size as usize) {
                let offset = self.graph.int(offset);
                self.fill_piece(dest, source, offset, &piece);
            }
            return;
        }
        let outer = std::mem::take(&mut self.steps);
        self.known.forget_since(0);
        let depth = self.depth() + 1;
        let counter = (self.graph).counter(Value::ZERO, size, depth, Range(0, bytes));
        self.frames.push(Default::default());
        self.fill_piece(dest, source, counter, &piece);
        self.frames.pop();
        self.known.forget_since(0);
        let repeat = Repeat::Counted {
            counter,
            limit: self.graph.int(bytes),
            trips: Some(self.graph.int(bytes / size)),
        };
        let body = std::mem::replace(&mut self.steps, outer);
        self.steps.push(Step::Copy(vec![(counter, Value::ZERO)]));
        self.steps.push(Step::Loop(Box::new(Loop {
            body,
            carried: Vec::new(),
            repeat,
            peeled: None,
            parts_rows: false,
        })));
    }

    fn fill_piece(&mut self, dest: Value, source: Option<Value>, offset: Value, piece: &Type) {
        let access = |this: &mut Self, start| {
            let address = this.graph.add(start, offset);
            let mut access = this.access(address, piece, false);
            access.footprint.region.content = Content::Bytes;
            access
        };
        let value = source.map_or(Value::ZERO, |source| {
            let access = access(self, source);
            self.load_here(access, types::traits(piece))
        });
        let access = access(self, dest);
        self.store(access, value, false);
    }
}
