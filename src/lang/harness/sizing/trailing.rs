//! A `struct` behind a pointer that ends in `x[]`, `x[0]` or `x[1]` gets room for what is accessed.

use super::Sizer;
use super::given::is_only_dereferenced;
use crate::lang::harness::memory::{Region, leaves, with_trailing};
use crate::loops::analysis::{Stop, interpret};
use crate::loops::ir::Type;
use std::collections::BTreeMap;

/// So many elements that they bound no size.
const AMPLE: u64 = 1 << 28;

impl Sizer<'_> {
    /// Gives such regions ample room, or what the file allocates. Returns those that have ample room.
    pub(super) fn open_trailing_arrays(&mut self) -> Vec<Trailing> {
        let mut open = Vec::new();
        for (number, region) in self.memory.regions.iter_mut().enumerate() {
            let is_one = region.depth == 1
                && region.var.declared_extent.is_none()
                && is_only_dereferenced(self.source, &region.var);
            if is_one && let Some(array) = Trailing::of(number, &region.element) {
                let passed = self.passed.get(&number).copied();
                array.resize(region, passed.unwrap_or(AMPLE * array.stride));
                open.extend(passed.is_none().then_some(array));
            }
        }
        open
    }

    /// Cuts the regions down to what the kernel touches.
    pub(super) fn close_trailing_arrays(&mut self, open: &[Trailing]) {
        if open.is_empty() {
            return;
        }
        let reach = self.reach(&BTreeMap::new());
        let is_wild = reach.is_lost || open.iter().any(|own| reach.unbounded.contains(&own.region));
        let run = match is_wild && self.source.spec().init.is_none() {
            true => interpret(self.source.kernel(), &self.memory, false),
            false => Err(Stop::Undecided),
        };
        for array in open {
            let seen = run.iter().filter_map(|touched| touched.get(&array.region));
            let spans = seen.chain(reach.touched.get(&array.region));
            let end = spans.map(|(_, end)| *end).max().unwrap_or(0);
            array.resize(&mut self.memory.regions[array.region], end as u64);
        }
    }
}

/// Where the trailing array starts, and the size of an element.
#[derive(Clone, Copy)]
pub struct Trailing {
    region: usize,
    offset: u64,
    stride: u64,
}

impl Trailing {
    fn of(region: usize, ty: &Type) -> Option<Self> {
        let Type::Struct(record) = ty else {
            return None;
        };
        let last = record.trailing_array()?;
        let element = last.ty.element()?;
        let stride = element.bytes().filter(|&size| size > 0)?;
        // Each pointer in it would need a region of its own.
        let is_plain = leaves("", element).iter().all(|leaf| !leaf.ty.is_pointer());
        is_plain.then_some(Self {
            region,
            offset: last.offset,
            stride,
        })
    }

    /// Gives the array as many elements as reach to `end`. The members keep their data.
    fn resize(self, region: &mut Region, end: u64) {
        let count = end.saturating_sub(self.offset).div_ceil(self.stride).max(1);
        region.element = with_trailing(&region.element, count);
        let mut resized = leaves(&region.name, &region.element);
        for (new, old) in resized.iter_mut().zip(&region.leaves) {
            (new.fill, new.target) = (old.fill.clone(), old.target);
        }
        region.leaves = resized;
    }
}
