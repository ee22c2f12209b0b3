//! Choosing the integers that nobody gave: as large as the arrays allow.

use super::Sizer;
use crate::lang::harness::data::Fill;
use crate::lang::harness::memory::Region;
use crate::loops::analysis::{Input, Profile};
use crate::loops::ir::{Constant, Var};
use std::collections::BTreeMap;

/// Of integer data that indexes nothing.
const GREATEST_INTEGER: i128 = 99;
/// Large enough to enter the loops that were unrolled by hand.
const TRIAL_SIZE: i128 = 9;
/// A loop that counts up to this runs far more often than one along a made-up list.
const KEY_TRIAL: i128 = 1000;
/// Telling a start from a size takes runs of the kernel, which are long if it has many sizes.
const MOST_TRIED_STARTS: usize = 4;
/// A size that can grow to this is bounded by no array.
const BOUNDLESS: i128 = 1 << 26;

impl Sizer<'_> {
    pub(super) fn is_scalar(&self, input: Input) -> bool {
        match input {
            Input::Leaf(region, leaf) => {
                matches!(self.memory.regions[region].leaves[leaf].fill, Fill::Same(_))
            }
            _ => true,
        }
    }

    /// The name and the greatest value of an open input.
    pub(super) fn describe(&self, input: Input) -> (&str, i128, &Var) {
        let (name, ty, var) = match input {
            Input::Leaf(region, leaf) => {
                let own = &self.memory.regions[region];
                (&*own.leaves[leaf].name, &own.leaves[leaf].ty, &own.var)
            }
            _ => {
                let params = &self.source.kernel().params;
                let param = params
                    .iter()
                    .find(|param| input == Input::Argument(param.id))
                    .unwrap_or(&params[0]);
                (&*param.name, &param.ty, param)
            }
        };
        (name, ty.as_int().map_or(0, |ty| ty.max()), var)
    }

    /// The least of integer data, which may be subscripts.
    fn least(&self) -> f64 {
        crate::lang::spec::is_fortran(&self.source.spec().source).into()
    }

    /// Makes `value` a scalar's value, or an array's greatest.
    pub(super) fn set(&mut self, input: Input, value: i128) {
        let (value, least) = (value.min(self.describe(input).1), self.least());
        match input {
            Input::Argument(id) => drop(self.memory.arguments.insert(id, Constant::Int(value))),
            Input::Leaf(region, leaf) => match &mut self.memory.regions[region].leaves[leaf].fill {
                Fill::Random { low, high, .. } => (*low, *high) = (least, least.max(value as f64)),
                fill => *fill = Fill::Same(Constant::Int(value)),
            },
            Input::Computed => {}
        }
    }

    /// Raises `inputs` together from `least` as far as no access overruns its array, if one ever does.
    fn raise(&mut self, inputs: &[Input], least: i128) -> Option<i128> {
        let mut fits = |value| {
            inputs.iter().for_each(|&input| self.set(input, value));
            !self.reach(&self.limits()).overruns
        };
        let (mut low, mut high) = (least, 2 * least + 1);
        while fits(high) {
            (low, high) = (high, 2 * high);
            if high > BOUNDLESS {
                fits(least);
                return None;
            }
        }
        while low + 1 < high {
            let middle = (low + high) / 2;
            *(if fits(middle) { &mut low } else { &mut high }) = middle;
        }
        fits(low);
        Some(low)
    }

    /// The bytes behind each pointer, where the experiment, its declaration or its caller says.
    pub(super) fn limits(&self) -> BTreeMap<usize, u64> {
        let limit = |region: usize| {
            let stated = self.stated_count(region).ok()?.and_then(|count| {
                count.checked_mul(self.memory.bytes_of(&self.memory.regions[region].element)?)
            });
            Some((
                region,
                stated.or_else(|| self.passed.get(&region).copied())?,
            ))
        };
        (0..self.memory.regions.len()).filter_map(limit).collect()
    }

    /// Sizes that nobody gave are the largest that the arrays allow. Gives those that nothing bounds.
    pub(super) fn choose_sizes(&mut self) -> Vec<Input> {
        let scalars: Vec<_> = self
            .open
            .iter()
            .copied()
            .filter(|&input| self.is_scalar(input))
            .collect();
        // With no loop empty, the range analysis sees every access.
        scalars.iter().for_each(|&input| self.set(input, 64));
        let arrays: Vec<_> = self
            .open
            .iter()
            .copied()
            .filter(|input| !scalars.contains(input))
            .collect();
        arrays.iter().for_each(|&input| self.set(input, 2));
        let reach = self.reach(&BTreeMap::new());
        self.open
            .clone()
            .into_iter()
            .for_each(|input| self.set(input, scalars.contains(&input).into()));
        let counts = |input: &Input| {
            reach.in_loop_tests.contains(input) || reach.in_loop_starts.contains(input)
        };
        let (sizes, others): (Vec<_>, Vec<_>) = scalars
            .into_iter()
            .filter(|input| counts(input) || reach.in_subscripts.contains(input))
            .partition(counts);
        let common = if sizes.is_empty() {
            None
        } else {
            self.raise(&sizes, 1)
        };
        let mut missing = Vec::new();
        for input in sizes.into_iter().chain(others) {
            let is_global = matches!(input, Input::Leaf(..));
            if self
                .raise(&[input], common.filter(|_| counts(&input)).unwrap_or(1))
                .is_none()
                && (counts(&input) || !is_global)
            {
                missing.push(input);
            }
        }
        missing.retain(|input| reach.in_subscripts.contains(input) || !self.is_key(*input));
        // With these, what else is missing comes to light in the same run.
        missing
            .iter()
            .for_each(|&input| self.set(input, TRIAL_SIZE));
        if missing.len() <= MOST_TRIED_STARTS {
            missing.retain(|&input| !self.is_start(input));
        }
        missing
    }

    /// Whether the loops have less to do the larger it is, and at last nothing. It is then left at 0.
    fn is_start(&mut self, input: Input) -> bool {
        let mut passes = |value| {
            self.set(input, value);
            Profile::of(self.source.kernel(), &self.memory).map(|own| own.most_passes())
        };
        let is_start = passes(0).is_some_and(|most| {
            most > 0.0
                && passes(TRIAL_SIZE).is_some_and(|own| own < most)
                && passes(BOUNDLESS) == Some(0.0)
        });
        self.set(input, if is_start { 0 } else { TRIAL_SIZE });
        is_start
    }

    /// Whether it is a number in the node of a list that loops test, but do not count up to. It is left at 1.
    fn is_key(&mut self, input: Input) -> bool {
        let Input::Leaf(region, _) = input else {
            return false;
        };
        let kind = &self.memory.regions[region].element;
        let is_node = |own: &Region| own.element == *kind && own.has_links();
        if !self.memory.regions.iter().any(is_node) {
            return false;
        }
        self.set(input, KEY_TRIAL);
        let profile = Profile::of(self.source.kernel(), &self.memory);
        self.set(input, 1);
        profile.is_some_and(|own| own.is_exact && own.most_passes() < TRIAL_SIZE as f64)
    }

    /// Integer data that is used as a subscript spans the array that it indexes, and rises if it
    /// gives loops their starts and ends.
    pub(super) fn choose_ranges(&mut self) {
        let arrays: Vec<_> = self
            .open
            .iter()
            .copied()
            .filter(|&input| !self.is_scalar(input))
            .collect();
        arrays.iter().for_each(|&input| self.set(input, 2));
        let reach = self.reach(&BTreeMap::new());
        arrays.iter().for_each(|&input| self.set(input, 0));
        // Loop bounds first: until they are set, the loops are empty and their subscripts unseen.
        let (bounds, rest): (Vec<_>, Vec<_>) = arrays
            .into_iter()
            .partition(|input| reach.in_loop_tests.contains(input));
        for input in bounds.into_iter().chain(rest) {
            let steers =
                reach.in_subscripts.contains(&input) || reach.in_loop_tests.contains(&input);
            let greatest = if steers {
                self.raise(&[input], 0)
            } else {
                None
            };
            self.set(input, greatest.unwrap_or(GREATEST_INTEGER));
            if let Input::Leaf(region, leaf) = input
                && let Fill::Random { low, high, sorted } =
                    &mut self.memory.regions[region].leaves[leaf].fill
            {
                *sorted =
                    reach.in_loop_tests.contains(&input) && reach.in_loop_starts.contains(&input);
                *low = f64::from(reach.in_divisors.contains(&input)).clamp(*low, *high);
            }
        }
    }
}
