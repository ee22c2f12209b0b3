//! The pointers that advance with a loop in the place of address arithmetic, as gcc's `-fivopts` chooses them.

use super::Emitter;
use crate::hardware::sim::{IntOp, Op};
use crate::isa::codegen::alias::Object;
use crate::isa::codegen::code::{Inst, Register};
use crate::isa::codegen::graph::{Evolution, Linear, Node, Terms, Value, sign};
use crate::isa::codegen::steps::{Access, Addressing, Step};
use rustc_hash::FxHashMap;

/// gcc's `avg-loop-niter`: what it takes for the trips of a loop whose length it does not know.
const USUAL_TRIPS: i64 = 10;
/// Up to so many trips, a pointer saves less than it takes to set up.
const FEW_TRIPS: i64 = 4;

/// Addresses that differ by no more than a displacement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Group {
    start: Terms,
    stretch: i64,
    step: Linear,
}

impl Group {
    fn of(Evolution { start, step }: Evolution) -> Self {
        Self {
            start: start.terms,
            stretch: start.constant.wrapping_add(1 << 14) >> 15,
            step,
        }
    }
}

/// The registers that advance with one loop.
#[derive(Default)]
pub struct Pointers {
    pub needs_counter: bool,
    pub parts_rows: bool,
    pub all: Vec<(Evolution, Register)>,
    /// An index in `all`, for each group and for each address that has a pointer of its own.
    places: FxHashMap<(Group, Option<i64>), usize>,
    /// The groups that do without a pointer, and the one whose pointer they add an offset to.
    leaders: FxHashMap<Group, Evolution>,
}

/// A group, with the first of its accesses.
struct Stream {
    object: Object,
    evolution: Evolution,
    bytes: u64,
    uses: u32,
}

impl Stream {
    fn is_global(&self) -> bool {
        matches!(self.object, Object::Global(_))
    }

    fn goes_along_row(&self) -> bool {
        self.evolution.moves_by(self.bytes)
    }
}

impl Emitter<'_> {
    fn streams(&mut self, body: &[Step]) -> Vec<Stream> {
        let mut streams = Vec::new();
        let mut places = FxHashMap::default();
        for step in body {
            if let Step::Load(_, access) | Step::Store(_, access) = step
                && access.addressing == Addressing::Shared
                && let Some(evolution) = self.evolution_of(access)
            {
                let place = *places.entry(Group::of(evolution)).or_insert(streams.len());
                if place == streams.len() {
                    streams.push(Stream {
                        object: access.footprint.region.object,
                        evolution,
                        bytes: access.format.bytes() as u64,
                        uses: 0,
                    });
                }
                streams[place].uses += 1;
            }
        }
        streams
    }

    /// A pointer costs an addition in each iteration, and so does an offset from another group's.
    /// gcc takes the offset for a group that is used once, as it is cheaper to set up.
    pub(super) fn choose_leaders(&mut self, body: &[Step], trips: Option<i64>) {
        let mut streams = self.streams(body);
        streams.sort_by_key(|stream| stream.uses == 1);
        let index = self.common_index(&streams, trips.unwrap_or(USUAL_TRIPS));
        let mut leaders: Vec<(Object, Evolution)> = Vec::new();
        for stream in streams {
            let (object, evolution) = (stream.object, stream.evolution);
            let leads = |leader: &&(Object, Evolution)| {
                (leader.0, leader.1.step) == (object, evolution.step)
            };
            let indexed = index.filter(|index| stream.uses == 1 && index.step == evolution.step);
            match indexed.or(leaders.iter().find(leads).map(|leader| leader.1)) {
                None => leaders.push((object, evolution)),
                Some(leader) if stream.uses == 1 => {
                    let pointers = &mut self.levels[self.depth].pointers;
                    pointers.leaders.insert(Group::of(evolution), leader);
                }
                Some(_) => {}
            }
        }
    }

    /// One offset that advances along all the rows that are used once, if there are enough of them.
    /// Unless the loop is very short, each must have its start in a register anyway.
    fn common_index(&mut self, streams: &[Stream], trips: i64) -> Option<Evolution> {
        let first = streams.iter().find(|stream| stream.uses == 1)?.evolution;
        let alike = || {
            streams
                .iter()
                .filter(|stream| stream.evolution.step == first.step)
        };
        let rows = || alike().filter(|stream| stream.uses == 1);
        let (count, is_short) = (rows().count(), trips <= FEW_TRIPS);
        let least = match is_short {
            true => 2,
            false => {
                2 + usize::from(rows().any(Stream::is_global)) + usize::from(trips > USUAL_TRIPS)
            }
        };
        if count < least || !rows().all(Stream::goes_along_row) {
            return None;
        }
        let is_in = |term, row: &Stream| {
            self.graph
                .terms(row.evolution.start.terms)
                .any(|own| own == term)
        };
        let column = self
            .columns(first.start.terms)
            .find(|&term| rows().all(|row| is_in(term, row)));
        let is_apart = |row: &Stream| {
            let terms = row.evolution.start.terms;
            let is_only_row = || {
                self.graph.terms(terms).any(|term| self.is_row(term.0))
                    && alike().filter(|other| other.object == row.object).count() == 1
            };
            self.columns(terms).all(|term| Some(term) == column)
                && (!row.is_global() || is_only_row())
        };
        if !is_short && !rows().all(is_apart) {
            return None;
        }
        let (value, multiple) = column.unwrap_or((Value::ZERO, 0));
        let value = self.graph.atom(value);
        let start = self.graph.combine(Linear::constant(0), multiple, value);
        Some(Evolution { start, ..first })
    }

    /// Whether it is the number of elements before a row.
    fn is_row(&self, value: Value) -> bool {
        matches!(self.graph.node(value), Node::Exact(IntOp::Mul, true, ..))
    }

    /// The same where the subscript itself multiplies, as in `p[i * N + j]`.
    fn is_flat_row(&self, value: Value) -> bool {
        matches!(self.graph.node(value), Node::Exact(IntOp::Mul, false, ..))
    }

    /// The terms of an address other than its array and its row.
    fn columns(&self, terms: Terms) -> impl Iterator<Item = (Value, i64)> {
        let is_column = |&(value, _): &(Value, i64)| {
            self.graph.traits(value).object.is_none() && !self.is_row(value)
        };
        self.graph.terms(terms).filter(is_column)
    }

    /// How a value advances with the loop that instructions go to, if it does.
    fn evolution(&mut self, value: Value) -> Option<Evolution> {
        if self.depth == 0 {
            return None;
        }
        let evolution = self.graph.evolution(value, self.depth)?;
        (evolution.step != Linear::constant(0)).then_some(evolution)
    }

    /// How the address advances. Unless its loop parts them, the rows of an array start at known distances.
    fn evolution_of(&mut self, access: &Access) -> Option<Evolution> {
        let evolution = self.evolution(access.address)?;
        if self.levels[self.depth].pointers.parts_rows {
            return Some(evolution);
        }
        let mut start = Linear::constant(evolution.start.constant);
        let terms: Vec<_> = self.graph.terms(evolution.start.terms).collect();
        for (value, multiple) in terms {
            let parts = self.seen_through(value, access);
            start = self.graph.combine(start, multiple, parts);
        }
        Some(Evolution { start, ..evolution })
    }

    /// A term of an address, taken apart as far as its loop still computes it. The multiplication
    /// for a pointer's row is dear enough to have left.
    fn seen_through(&mut self, term: Value, access: &Access) -> Linear {
        let bytes = access.format.bytes() as i64;
        let is_global = matches!(access.footprint.region.object, Object::Global(_));
        match self.graph.node(term) {
            Node::Exact(_, false, _, b) if self.graph.constant(b).is_none() => {
                self.graph.atom(term)
            }
            Node::Exact(IntOp::Mul, _, a, b)
                if is_global && let Some(factor) = self.graph.constant(b) =>
            {
                let parts = self.seen_through(a, access);
                self.graph.combine(Linear::constant(0), factor, parts)
            }
            Node::Exact(op @ (IntOp::Add | IntOp::Sub), _, a, b) if is_global => {
                let [a, b] = [a, b].map(|part| self.seen_through(part, access));
                self.graph.combine(a, sign(op), b)
            }
            Node::Exact(IntOp::Mul, true, column, size)
                if self.graph.constant(size) == Some(bytes) =>
            {
                let column = self.graph.addends(column);
                self.graph.combine(Linear::constant(0), bytes, column)
            }
            _ => self.graph.addends(term),
        }
    }

    fn expanded(&mut self, evolution: Evolution) -> Evolution {
        let start = self.graph.sum(evolution.start);
        let start = self.graph.expand(start);
        Evolution { start, ..evolution }
    }

    /// The base and displacement of an access whose address advances with its loop.
    pub(super) fn advancing_address(&mut self, access: &Access) -> Option<(Register, i64)> {
        let evolution = self.evolution_of(access)?;
        let leader = self.levels[self.depth]
            .pointers
            .leaders
            .get(&Group::of(evolution));
        Some(match (access.addressing, leader) {
            (Addressing::Afresh, _) => (self.afresh(access.address), 0),
            (Addressing::Expanded, _) => self.expanded_pointer(evolution),
            (Addressing::Own, _) => self.pointer(evolution, true),
            (Addressing::Shared, None) => self.pointer(evolution, false),
            (Addressing::Shared, Some(&leader)) => self.follow(leader, evolution, access),
        })
    }

    /// A pointer that an inner loop starts from, if it advances with this one.
    pub(super) fn advancing_pointer(&mut self, value: Value) -> Option<Register> {
        self.graph.traits(value).object?;
        let evolution = self.evolution(value)?;
        Some(match self.expanded_pointer(evolution) {
            (register, 0) => register,
            (register, displacement) => self.add_constant(Op::ADD, register, displacement),
        })
    }

    /// A pointer that the nearby rows of an array share.
    fn expanded_pointer(&mut self, evolution: Evolution) -> (Register, i64) {
        let evolution = self.expanded(evolution);
        self.pointer(evolution, false)
    }

    fn pointer(&mut self, evolution: Evolution, is_own: bool) -> (Register, i64) {
        let key = (
            Group::of(evolution),
            is_own.then_some(evolution.start.constant),
        );
        let pointers = &mut self.levels[self.depth].pointers;
        let place = *pointers.places.entry(key).or_insert(pointers.all.len());
        if let Some(&(known, register)) = pointers.all.get(place) {
            return (register, evolution.start.constant - known.start.constant);
        }
        let register = self.code.register(false);
        pointers.all.push((evolution, register));
        self.at_depth(self.depth - 1, |this| {
            let terms = Linear {
                constant: 0,
                ..evolution.start
            };
            let start = this.graph.sum(terms);
            let (start, (b, constant)) =
                (this.register(start), this.addend(evolution.start.constant));
            this.push(Inst::new(Op::ADD, false, register, [start, b], constant));
        });
        (register, 0)
    }

    /// An address as the leader's pointer, less what only that has, plus what only this has.
    fn follow(
        &mut self,
        leader: Evolution,
        follower: Evolution,
        access: &Access,
    ) -> (Register, i64) {
        let (pointer, displacement) = self.pointer(leader, false);
        let (led, own) = (leader.start.terms, follower.start.terms);
        let surplus = Linear {
            terms: self.graph.terms_beyond(led, own),
            constant: 0,
        };
        let surplus = self.graph.combine(Linear::constant(0), -1, surplus);
        let apart = follower.start.constant - leader.start.constant + displacement;
        let near = Some(apart).filter(|apart| super::values::DISPLACEMENTS.contains(apart));
        let lack = Linear {
            terms: self.graph.terms_beyond(own, led),
            constant: apart - near.unwrap_or(0),
        };
        // gcc mostly subtracts first, which all followers share. It adds first down columns from a
        // common row, and along the rows of a flat array from a common column.
        let bytes = access.format.bytes() as u64;
        let common = self.graph.terms(led).count() - self.graph.terms(surplus.terms).count();
        let is_flat = (self.graph.terms(lack.terms)).any(|(term, _)| self.is_flat_row(term));
        let offsets = if follower.moves_by(bytes) && !is_flat || common <= 1 {
            [surplus, lack]
        } else {
            [lack, surplus]
        };
        let base = offsets
            .into_iter()
            .fold(pointer, |base, offset| self.offset(base, offset, bytes));
        (base, near.unwrap_or(0))
    }

    /// The sum of a register that changes only between blocks, and an invariant.
    fn offset(&mut self, base: Register, offset: Linear, bytes: u64) -> Register {
        let offset = self.graph.sum(offset);
        if offset == Value::ZERO {
            return base;
        }
        let offset = self.at_depth(self.depth - 1, |this| this.advancing_offset(offset, bytes));
        self.sum_in_block(base, offset, 0)
    }

    /// An offset that moves on by one element with this loop, as in `x[i + j]`, advances as a pointer does.
    fn advancing_offset(&mut self, offset: Value, bytes: u64) -> Register {
        match self.evolution(offset) {
            Some(evolution) if evolution.moves_by(bytes) => self.pointer(evolution, true).0,
            _ => self.register(offset),
        }
    }

    /// The pointer whose end takes least to compute, with its start and its step.
    pub(super) fn last_pointer(&self) -> Option<(Register, Linear, i64)> {
        let pointers = &self.levels[self.depth].pointers;
        let all = pointers
            .all
            .iter()
            .rev()
            .filter(|_| !pointers.needs_counter);
        let all = all.filter_map(|&(Evolution { start, step }, register)| {
            Some((register, start, step.as_constant()?))
        });
        all.min_by_key(|(_, start, _)| self.graph.terms(start.terms).count())
    }
}
