//! A file for each transformation, and three for what several of them share: `copies`, `expand` and `separate`.

mod accumulators;
mod carry;
mod copies;
mod copy;
mod distribute;
mod expand;
mod full_tiles;
mod fuse;
mod interchange;
mod jam;
mod jam_tested;
mod pack;
mod pad;
pub mod parallel;
mod peel;
pub mod pragma;
mod register_block;
mod scalar_replace;
mod separate;
mod skew;
mod specialize;
mod split;
mod tidy;
mod tile;
mod time_tile;
mod unroll;
mod unroll_tested;

pub use expand::BUFFER_LIMIT;

use super::names::Catalogue;
use super::state::{JamProofs, State, Work};
use super::step::{Factor, Step};
use crate::base::error::suggestion;
use crate::loops::dependence::{Loop, Memory, Node, reads};
use crate::loops::ir::Var;
use crate::loops::refusal::{Failure, Result};
use std::collections::BTreeSet;

/// What every step is given besides the state.
pub type Given<'a> = (&'a Memory, &'a JamProofs);

/// Takes one step, with `tile_size` in place of a tile's own. After an error, the state is of no use.
pub fn apply(step: &Step, state: &mut State, given: Given, tile_size: Option<&Var>) -> Result<()> {
    if let Step::Unroll {
        r#loop,
        factor: Factor::Copies(factor),
    } = step
    {
        let catalogue = Catalogue::new(state);
        if let Some(name) = catalogue.irregular(r#loop) {
            return unroll_tested::unroll(state, &name, *factor);
        }
        if let Some(name) = catalogue.around_nests(r#loop) {
            let total = state.repeats.entry(name).or_insert(1);
            *total = total.saturating_mul(*factor);
            return Ok(());
        }
    }
    match step {
        Step::Tile {
            loops,
            size,
            outside,
        } => tile::tile(state, given, loops, (size, tile_size), outside.as_deref()),
        Step::Unroll {
            r#loop,
            factor: Factor::Copies(1),
        }
        | Step::UnrollAndJam {
            r#loop, factor: 1, ..
        } => Catalogue::new(state).one(r#loop).map(drop),
        Step::Unroll {
            r#loop,
            factor: Factor::Copies(factor),
        } => each(state, given, r#loop, |work, counted| {
            unroll::unroll(work, counted, *factor)
        }),
        Step::Unroll {
            r#loop,
            factor: Factor::Word(_),
        } => each(state, given, r#loop, unroll::unroll_fully),
        Step::UnrollAndJam {
            r#loop,
            factor,
            past_tests,
        } => jam::unroll_and_jam(state, given, r#loop, *factor, *past_tests),
        Step::RegisterBlock {
            loops,
            size,
            across,
        } => register_block::register_block(state, given, loops, size, across),
        Step::TimeTile { r#loop, size } => each(state, given, r#loop, |work, counted| {
            time_tile::time_tile(work, counted, size)
        }),
        Step::Shift { r#loop, by } => each(state, given, r#loop, |_, counted| {
            let amount = i128::from(*by) * counted.span.step;
            Ok(vec![skew::shifted(counted, &amount.into()).into()])
        }),
        Step::Pack { r#loop, array } => {
            let mut packer = pack::Packer::default();
            let change =
                |work: &mut Work, counted| Ok(packer.pack(work, counted, array.as_deref()));
            match array {
                Some(array) => each_user(state, given, r#loop, array, change)?,
                None => each(state, given, r#loop, change)?,
            }
            packer.finish(state)
        }
        Step::Interchange { loops } => interchange::interchange(state, given, loops),
        Step::Fuse { loops } => fuse::fuse(state, given, loops),
        Step::Distribute { r#loop, before } => each(state, given, r#loop, |work, counted| {
            distribute::distribute(work, counted, *before)
        }),
        Step::Skew { r#loop, by, factor } => skew::skew(state, given, r#loop, by, *factor),
        Step::Peel {
            r#loop,
            first,
            last,
        } => each(state, given, r#loop, |work, counted| {
            peel::peel(work, counted, *first, *last)
        }),
        Step::Split { r#loop, at } => split::split(state, given, r#loop, at),
        Step::ScalarReplace {
            r#loop,
            array: None,
        } => each(state, given, r#loop, |work, counted| {
            scalar_replace::replace(work, counted, None)
        }),
        Step::ScalarReplace {
            r#loop,
            array: Some(array),
        } => each_user(state, given, r#loop, array, |work, counted| {
            scalar_replace::replace(work, counted, Some(array))
        }),
        Step::Carry {
            r#loop,
            array: None,
        } => each(state, given, r#loop, |work, counted| {
            carry::carry(work, counted, None)
        }),
        Step::Carry {
            r#loop,
            array: Some(array),
        } => each_user(state, given, r#loop, array, |work, counted| {
            carry::carry(work, counted, Some(array))
        }),
        Step::Pad { array, by } => pad::pad(state, array, by),
        Step::Copy { array, r#loop } => each_user(state, given, r#loop, array, |work, counted| {
            copy::copy(work, counted, array)
        }),
        Step::Pragma { r#loop, text } => each(state, given, r#loop, |work, counted| {
            pragma::insert(counted, text, &work.kernel.surroundings)
        }),
        Step::Parallel {
            r#loop,
            schedule,
            threads,
        } => each(state, given, r#loop, |_, counted| {
            Ok(parallel::mark(counted, schedule.as_deref(), *threads))
        }),
        Step::Tidy {} => tidy::tidy(state, given),
        Step::Specialize { values } => specialize::specialize(state, given, values),
    }
}

/// Changes each copy of the loop that the user calls `typed`.
fn each(
    state: &mut State,
    given: Given,
    typed: &str,
    mut change: impl FnMut(&mut Work, Loop) -> Result<Vec<Node>>,
) -> Result<()> {
    let name = Catalogue::new(state).one(typed)?;
    state.rewrite(&name, given, |work, nodes| {
        work.each_loop(nodes, &name, &mut change)
    })
}

/// Like [`each`], but passes over the copies that do not use `array`, such as one that tiling made to clear a sum.
fn each_user(
    state: &mut State,
    given: Given,
    typed: &str,
    array: &str,
    mut change: impl FnMut(&mut Work, Loop) -> Result<Vec<Node>>,
) -> Result<()> {
    let (mut known, mut origin) = (BTreeSet::new(), None);
    each(state, given, typed, |work, counted| {
        let bounds = counted
            .span
            .values()
            .into_iter()
            .flat_map(|value| reads(&value.expr));
        let used: Vec<_> = (counted.body.iter().flat_map(Node::accesses).chain(bounds))
            .filter(|access| access.scalar().is_none())
            .filter_map(|access| Some(access.root()?.name.clone()))
            .collect();
        let is_user = used.iter().any(|name| **name == *array);
        known.extend(used);
        origin.get_or_insert_with(|| counted.origin.clone());
        if is_user {
            change(work, counted)
        } else {
            Ok(vec![counted.into()])
        }
    })?;
    if known.contains(array) {
        return Ok(());
    }
    let (origin, near) = (origin.unwrap_or_default(), suggestion(array, &known));
    Err(Failure::input(format!(
        "{origin}: the loop uses no array `{array}`; {near}"
    )))
}
