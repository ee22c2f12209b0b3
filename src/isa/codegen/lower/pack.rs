//! gcc's vectoriser on a processor without vectors: integers that an iteration stores side by side
//! are put together in one word, and stored at once.

use super::Lowering;
use crate::hardware::sim::{Format, IntOp};
use crate::isa::codegen::alias::{Content, Object};
use crate::isa::codegen::graph::{Node, Terms, Value};
use crate::isa::codegen::steps::{Access, Step, accesses};

const WORD_BYTES: usize = 8;

/// A store that may share a word.
#[derive(Clone, Copy)]
struct Part {
    step: usize,
    value: Value,
    access: Access,
}

impl Part {
    fn is_followed_by(&self, next: &Self) -> bool {
        let (a, b) = (self.access.footprint, next.access.footprint);
        (a.base, self.access.format) == (b.base, next.access.format)
            && b.offset.wrapping_sub(a.offset) == i64::from(a.bytes)
    }
}

impl Lowering<'_> {
    /// To be called at the end of a loop's body.
    pub(super) fn pack_stores(&mut self) {
        let mut parts = self.parts();
        parts.sort_by_key(|part| (part.access.footprint.base, part.access.footprint.offset));
        let mut moved = Vec::new();
        for row in parts.chunk_by(Part::is_followed_by) {
            // gcc stores the words of a narrow row together, so the scheduler can start on all of them at once.
            let is_together = row[0].access.format.bytes() < 4 && self.can_wait(row);
            for word in words(row) {
                if self.is_aligned(word) && self.can_wait(word) {
                    let place = last_step(if is_together { row } else { word });
                    moved.push((place, self.pack(word)));
                }
            }
        }
        moved.sort_by_key(|&(place, _)| place);
        for (place, store) in moved.into_iter().rev() {
            self.steps.insert(place + 1, store);
        }
    }

    /// Only a global array can be aligned at will. gcc gives up on a pair that ends in additions.
    fn parts(&self) -> Vec<Part> {
        let part = |(step, store): (usize, &Step)| {
            let &Step::Store(value, access) = store else {
                return None;
            };
            let is_sum = matches!(
                self.graph.node(value),
                Node::Exact(IntOp::Add | IntOp::Sub, ..)
            );
            let suits = match access.format {
                Format::F32 | Format::Bits64 => false,
                format => format.bytes() < 4 || !is_sum,
            };
            let is_global = matches!(access.footprint.region.object, Object::Global(_));
            (suits && is_global && access.is_movable).then_some(Part {
                step,
                value,
                access,
            })
        };
        self.steps.iter().enumerate().filter_map(part).collect()
    }

    fn is_aligned(&mut self, word: &[Part]) -> bool {
        let first = word[0].access.footprint;
        let bytes = word.len() as i64 * i64::from(first.bytes);
        self.remainder(Terms(first.base), 1, bytes)
            .is_some_and(|rest| first.offset.wrapping_add(rest) % bytes == 0)
    }

    /// What `factor` times the sum leaves over a multiple of `bytes`, if that is always the same.
    fn remainder(&mut self, terms: Terms, factor: i64, bytes: i64) -> Option<i64> {
        let terms: Vec<_> = self.graph.terms(terms).collect();
        terms.into_iter().try_fold(0i64, |sum, (value, multiple)| {
            let multiple = multiple.wrapping_mul(factor);
            let own = match self.graph.node(value) {
                _ if multiple % bytes == 0 => 0,
                Node::Input(address) if self.graph.traits(value).object.is_some() => address as i64,
                Node::Counter(_, start, stride) if stride.wrapping_mul(multiple) % bytes == 0 => {
                    let start = self.graph.expand(start);
                    let rest = self.remainder(start.terms, multiple, bytes)?;
                    rest.wrapping_add(start.constant.wrapping_mul(multiple))
                }
                _ => return None,
            };
            Some(sum.wrapping_add(own))
        })
    }

    /// Whether each store can wait for the last.
    fn can_wait(&self, word: &[Part]) -> bool {
        let last = last_step(word);
        word.iter().filter(|part| part.step < last).all(|part| {
            let between = &self.steps[part.step + 1..last];
            let is_plain =
                |step: &Step| !matches!(step, Step::Jump { .. } | Step::Label(_) | Step::Loop(_));
            between.iter().all(is_plain)
                && !accesses(between)
                    .any(|(_, other)| other.footprint.may_overlap(&part.access.footprint))
        })
    }

    /// Removes the stores, and gives one for them all.
    fn pack(&mut self, word: &[Part]) -> Step {
        let mut access = word[0].access;
        let each = access.format.bytes();
        let mut packed = Value::ZERO;
        for (place, part) in word.iter().enumerate() {
            let bits = self.graph.narrow(unsigned(each), part.value);
            let bits = self
                .graph
                .with_constant(IntOp::ShiftLeft, bits, (8 * each * place) as i64);
            packed = self.graph.wrapping(IntOp::Or, true, packed, bits);
            self.steps[part.step] = Step::Nothing;
        }
        access.format = unsigned(each * word.len());
        access.footprint.bytes = access.format.bytes() as u8;
        access.footprint.region.content = Content::Bytes;
        Step::Store(packed, access)
    }
}

/// The parts of a row that could share a word.
fn words(mut row: &[Part]) -> impl Iterator<Item = &[Part]> {
    std::iter::from_fn(move || {
        let most = WORD_BYTES / row.get(1)?.access.format.bytes();
        row.split_off(..most.min(1 << row.len().ilog2()))
    })
}

fn last_step(word: &[Part]) -> usize {
    word.iter().map(|part| part.step).max().unwrap_or(0)
}

fn unsigned(bytes: usize) -> Format {
    match bytes {
        1 => Format::U8,
        2 => Format::U16,
        4 => Format::U32,
        _ => Format::Bits64,
    }
}
