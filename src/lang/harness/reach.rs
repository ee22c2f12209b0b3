//! A kernel's memory as the analyses see it, and how far the kernel reaches into it.

use super::data::Fill;
use super::memory::Memory;
use crate::lang::Source;
use crate::lang::spec::is_fortran;
use crate::loops::analysis::{
    Address, Input, Inputs, Interval, MAX_BYTES, Place, RangeAnalysis, Reach, Value,
};
use crate::loops::ir::{Constant, Expr, Function, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

/// The reach of the kernel, and of the `init` function on the kernel's variables that it is given.
pub fn reach(
    source: &dyn Source,
    init: Option<(&Function, &[Expr])>,
    memory: &Memory,
    limits: &BTreeMap<usize, u64>,
) -> Reach {
    let kernel = source.kernel();
    let pass = |written| {
        let mut analysis = RangeAnalysis::new(kernel, memory, limits, written);
        analysis.follows_steps = is_fortran(&source.spec().source);
        if let Some((function, arguments)) = init {
            analysis.call(function, arguments);
            let Reach {
                mut touched,
                mut written,
                ..
            } = std::mem::take(&mut analysis.reach);
            // What `init` allocates is gathered into the pointer's region, and its constants are known.
            written.retain(|input| match *input {
                Input::Leaf(region, leaf) => {
                    let leaf = &memory.regions[region].leaves[leaf];
                    !leaf.ty.is_pointer()
                        && !matches!(leaf.fill, Fill::Same(value) if value.is_true())
                }
                _ => true,
            });
            touched.retain(|_, (_, high)| *high < i128::from(MAX_BYTES));
            (analysis.reach.touched, analysis.reach.written) = (touched, written);
        }
        analysis.block(&kernel.body);
        analysis.reach
    };
    pass(pass(BTreeSet::new()).written)
}

impl Inputs for Memory {
    fn region_count(&self) -> usize {
        self.regions.len()
    }

    fn leaf_count(&self, region: usize) -> usize {
        self.regions[region].leaves.len()
    }

    fn region_of(&self, var: &Var) -> Option<usize> {
        self.region_of(var)
    }

    fn offset_of(&self, param: &Var) -> i128 {
        let aim = self.aims.get(&param.id).copied().flatten();
        aim.map_or(0, |(_, offset)| offset.into())
    }

    fn scalar(&self, var: &Var) -> Option<Constant> {
        self.scalar(var)
    }

    fn span(&self, region: usize) -> Option<(i128, i128)> {
        let entry = i128::from(self.entry(region));
        Some((-entry, i128::from(self.group_bytes(region)?) - entry))
    }

    fn leaf_at(&self, region: usize, offset: i128, ty: &Type) -> Option<usize> {
        let own = &self.regions[region];
        let (leaf, _) = own.leaf_at(if own.leaves.len() == 1 { 0 } else { offset })?;
        (own.leaves[leaf].ty.bytes() == ty.bytes()).then_some(leaf)
    }

    fn first_value(&self, region: usize, group: u64, offset: i128, ty: &Type) -> Option<Constant> {
        let own = &self.regions[region];
        let (number, index) = own.leaf_at(offset)?;
        let leaf = &own.leaves[number];
        if leaf.ty.bytes() != ty.bytes() || leaf.ty.is_float() != ty.is_float() {
            return None;
        }
        if !ty.is_pointer() {
            return Some(self.initial(region, group, number, offset));
        }
        let aimed = own
            .aimed
            .binary_search_by_key(&offset, |(at, ..)| i128::from(*at));
        let aimed = aimed.ok().map(|at| &own.aimed[at]);
        let aimed = aimed.map(|&(_, target, into)| Address::packed(target, 0) + i128::from(into));
        let cells = self
            .group_bytes(region)
            .map(|bytes| bytes / own.cell_bytes());
        let per_group = cells.map_or(1 << 16, |cells| cells * leaf.per_cell());
        let group = group.wrapping_mul(per_group).wrapping_add(index as u64) as u32;
        let own_target = leaf.target.map(|target| Address::packed(target, group));
        Some(Constant::Int(aimed.or(own_target).unwrap_or(0)))
    }

    fn range(&self, region: usize, leaf: usize, ty: &Type, is_written: bool) -> Option<Value> {
        let own = &self.regions[region];
        match (own.leaves[leaf].target, &own.aimed[..]) {
            (Some(target), _) if is_written => Some(Value::any(ty).at(Place::Region(target))),
            _ if is_written => None,
            (Some(target), _) => Some(Value::point(0).at(Place::Region(target))),
            (None, &[(_, target, into)]) if ty.is_pointer() => {
                Some(Value::point(into.into()).at(Place::Region(target)))
            }
            _ if *ty == own.leaves[leaf].ty && ty.is_int() => {
                let (low, high) = self.bounds(region, leaf)?;
                Some(Value::new(Interval::new(low, high)).from(Input::Leaf(region, leaf)))
            }
            _ => None,
        }
    }
}
