//! Deciding the arguments, the data's ranges and the pointers' extents.
//!
//! The experiment's word comes first, then the file's. What is still open is chosen so that the
//! kernel fills its declared arrays and stays within them.

mod choose;
mod given;
mod guards;
mod habits;
mod missing;
mod trailing;

use super::data::{self, Fill};
use super::memory::{Memory, Region};
use super::reach::reach;
use crate::lang::spec::is_fortran;
use crate::lang::{InitArgument, Source};
use crate::loops::analysis::{Input, Reach, Stop, interpret};
use crate::loops::ir::{Expr, Stmt};
use crate::loops::transform::bodies_with_callees;
use crate::{Error, Result};
use std::collections::BTreeMap;

const ADVICE: &str = "check `args` and `extents`, give the data a `range`, `data` or an `init` function, \
    or take it all from a run of your program with `--capture`";

fn with_advice(fault: impl std::fmt::Display, source: &dyn Source) -> Error {
    Error::input(match is_fortran(&source.spec().source) {
        true => {
            format!("{fault}; check `args` and `extents`, or give the arrays a `range` or `data`")
        }
        false => format!("{fault}; {ADVICE}"),
    })
}

struct Sizer<'a> {
    source: &'a dyn Source,
    memory: Memory,
    /// The sizes of what the file passes for pointers of unknown extent.
    passed: BTreeMap<usize, u64>,
    init_arguments: Vec<Expr>,
    /// The integer inputs that nobody gave a value.
    open: Vec<Input>,
}

/// The kernel's memory, with every size and fill decided.
pub fn sizes(source: &dyn Source) -> Result<Memory> {
    let kernel = source.kernel();
    if source.spec().capture.is_some() {
        return captured(source);
    }
    let single = made_up(source, false);
    let is_busy = |made: &Result<Memory>| {
        made.as_ref()
            .is_ok_and(|own| guards::is_idle(kernel, own) == Some(false))
    };
    let has_links = |made: &Memory| made.regions.iter().any(Region::has_links);
    // Lists of one node leave many a loop nothing to do.
    let is_idle = |made: &Memory| guards::is_idle(kernel, made) == Some(true);
    if source.spec().init.is_none()
        && single
            .as_ref()
            .is_ok_and(|own| has_links(own) && is_idle(own))
    {
        let linked = made_up(source, true);
        if is_busy(&linked) {
            return linked;
        }
    }
    single
}

/// With `follows_links`, a member that points to its own `struct` leads to another.
fn made_up(source: &dyn Source, follows_links: bool) -> Result<Memory> {
    let (kernel, inputs) = (source.kernel(), source.inputs());
    let mut memory = Memory::new(kernel, source.spec().seed.unwrap_or(0), follows_links)?;
    memory.take_initial(&inputs.initial);
    let regions = memory
        .regions
        .iter()
        .enumerate()
        .filter(|(_, region)| region.depth == 1);
    let passed = regions
        .filter_map(|(number, region)| Some((number, *inputs.passed_bytes.get(&region.var.id)?)))
        .collect();
    let argument = |argument: &InitArgument| match argument {
        InitArgument::Same(var) => var.expr().decayed(),
        InitArgument::Address(var) => var.expr().address(),
        InitArgument::Value(value) => value.clone(),
    };
    let init_arguments = inputs
        .init
        .iter()
        .flat_map(|(_, arguments)| arguments)
        .map(argument)
        .collect();
    let mut sizer = Sizer {
        source,
        memory,
        passed,
        init_arguments,
        open: Vec::new(),
    };
    let trailing = sizer.open_trailing_arrays();
    sizer.check_names()?;
    sizer.take_arguments()?;
    sizer.take_data()?;
    let mut sizes = if is_fortran(&source.spec().source) {
        sizer.choose_by_habit();
        Vec::new()
    } else {
        sizer.choose_sizes()
    };
    sizer.take_extents()?;
    sizer.choose_ranges();
    let settled = sizer.pass_guards();
    sizes.retain(|input| !settled.contains(input));
    sizer.close_trailing_arrays(&trailing);
    match sizer.find_extents() {
        Ok(extents) => sizer.require(&sizes, &extents)?,
        // A fault on sizes that were only tried says nothing.
        Err(error) => sizer.require(&sizes, &[]).and(Err(error))?,
    }
    sizer.check_lengths()?;
    super::Layout::new(&sizer.memory, kernel, &source.spec().target)?;
    Ok(sizer.memory)
}

/// What the user's program has at the call. The experiment's `args` and `data` stand.
fn captured(source: &dyn Source) -> Result<Memory> {
    if source.spec().init.is_some() {
        return Err(Error::input(
            "`init` and `capture` would both give the data; leave one out",
        ));
    }
    let mut sizer = Sizer {
        source,
        memory: super::capture::memory(source, &*source.snapshot()?)?,
        passed: BTreeMap::new(),
        init_arguments: Vec::new(),
        open: Vec::new(),
    };
    sizer.check_names()?;
    sizer.take_arguments()?;
    if !source.spec().data.is_empty() {
        sizer.take_data()?;
    }
    sizer.check_lengths()?;
    super::Layout::new(&sizer.memory, source.kernel(), &source.spec().target)?;
    Ok(sizer.memory)
}

/// Refuses a workload on which the kernel leaves an array, or halts.
pub fn check(source: &dyn Source, memory: &Memory) -> Result<()> {
    let doubt = reach(source, None, memory, &BTreeMap::new()).doubt;
    let Some(doubt) = doubt.or_else(|| may_halt(source).then(|| [Input::Computed].into())) else {
        return Ok(());
    };
    let is_affine = doubt.iter().all(|input| match *input {
        Input::Leaf(region, leaf) => {
            memory.regions[region].is_single(&memory.regions[region].leaves[leaf])
        }
        other => other != Input::Computed,
    });
    match interpret(source.kernel(), memory, is_affine) {
        Err(Stop::Fault(fault)) => Err(with_advice(fault, source)),
        Ok(_) | Err(Stop::Undecided) => Ok(()),
    }
}

fn may_halt(source: &dyn Source) -> bool {
    let mut stmts = bodies_with_callees(source.kernel()).into_iter().flatten();
    stmts.any(|stmt| stmt.any(&mut Stmt::halts))
}

/// The entry of an experiment's table for one of `names`. It may write `m->n` for `m.n`.
fn entry<'a, T>(table: &'a BTreeMap<String, T>, names: &[&str]) -> Option<&'a T> {
    names
        .iter()
        .find_map(|name| {
            table
                .iter()
                .find(|(key, _)| key.replace("->", ".") == *name)
        })
        .map(|(_, value)| value)
}

impl Sizer<'_> {
    fn reach(&self, limits: &BTreeMap<usize, u64>) -> Reach {
        let init = self
            .source
            .inputs()
            .init
            .as_ref()
            .map(|(function, _)| (function, &self.init_arguments[..]));
        reach(self.source, init, &self.memory, limits)
    }

    /// A pointer's extent from the experiment, or else from its declaration or the number of its values.
    fn stated_count(&self, region: usize) -> Result<Option<u64>> {
        let own = &self.memory.regions[region];
        let declared = own
            .var
            .declared_extent
            .as_ref()
            .filter(|_| own.parent.is_none());
        let Some(expr) = entry(&self.source.inputs().extents, &[&own.name]).or(declared) else {
            let listed = own.leaves.iter().find_map(|leaf| match &leaf.fill {
                Fill::Values(values) => {
                    Some(values.len() as u64 / leaf.per_cell() * own.cell_bytes())
                }
                _ => own.image.as_ref().map(|image| image.len() as u64),
            });
            return Ok(listed
                .filter(|_| own.parent.is_none() || self.memory.groups(region) == Some(1))
                .and_then(|bytes| bytes.checked_div(self.memory.bytes_of(&own.element)?)));
        };
        // In Fortran, an array that ends before it starts is empty.
        let may_be_empty = declared == Some(expr) && is_fortran(&self.source.spec().source);
        let least = if may_be_empty { 0 } else { i128::MIN };
        let count = expr
            .eval(&|var| self.memory.scalar(var))
            .and_then(|count| u64::try_from(count.as_int()?.max(least)).ok());
        count.map(Some).ok_or_else(|| Error::input(format!("{}: the extent of `{}`, {expr}, is not a whole number of elements; check `args` and `extents`", own.var.origin, own.name)))
    }

    fn take_extents(&mut self) -> Result<()> {
        for region in 0..self.memory.regions.len() {
            if self.memory.regions[region].count.is_none() {
                self.memory.regions[region].count = self.stated_count(region)?;
            }
        }
        Ok(())
    }

    /// A pointer with no stated extent gets as many elements as are accessed. Gives those
    /// for which that cannot be told.
    fn find_extents(&mut self) -> Result<Vec<usize>> {
        let is_open = |memory: &Memory, region: &usize| memory.regions[*region].count.is_none();
        let reach = self.reach(&BTreeMap::new());
        let open = (0..self.memory.regions.len()).filter(|region| is_open(&self.memory, region));
        let (wild, tame): (Vec<_>, Vec<_>) = open.partition(|region| {
            reach.is_lost
                || reach.unbounded.contains(region)
                || self.source.kernel().unsupported().is_some()
        });
        tame.into_iter()
            .try_for_each(|region| self.cover(region, reach.touched.get(&region).copied()))?;
        if wild.is_empty() {
            return Ok(wild);
        }
        // Before `init` has run, the data that steers the accesses does not exist.
        let interpreted = if self.source.spec().init.is_some() {
            Err(Stop::Undecided)
        } else {
            interpret(self.source.kernel(), &self.memory, false)
        };
        let mut unknown = Vec::new();
        for region in wild {
            let bounded = reach.touched.get(&region).copied();
            let touched = match &interpreted {
                Err(Stop::Fault(fault)) => return Err(with_advice(fault, self.source)),
                Ok(touched) => touched
                    .get(&region)
                    .copied()
                    .into_iter()
                    .chain(bounded)
                    .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
                Err(Stop::Undecided) if let Some(&bytes) = self.passed.get(&region) => {
                    Some((0, bytes.into()))
                }
                Err(Stop::Undecided)
                    if bounded.is_some_and(|(_, end)| end > 0)
                        && !reach.unbounded.contains(&region)
                        && (!reach.is_lost || self.source.spec().init.is_some()) =>
                {
                    bounded
                }
                Err(Stop::Undecided) if self.source.spec().init.is_some() && bounded.is_some() => {
                    bounded
                }
                Err(Stop::Undecided) => {
                    unknown.push(region);
                    continue;
                }
            };
            self.cover(region, touched)?;
        }
        Ok(unknown)
    }

    /// Sizes a region to hold the bytes from one offset to another, and all that `init` is given.
    fn cover(&mut self, region: usize, touched: Option<(i128, i128)>) -> Result<()> {
        let (start, end) = touched.unwrap_or((0, 0));
        let passed = self
            .passed
            .get(&region)
            .filter(|_| self.source.spec().init.is_some());
        let end = end.max(passed.copied().unwrap_or(1).into());
        let own = &self.memory.regions[region];
        let element =
            data::checked_size(&own.name, self.memory.bytes_of(&own.element))?.max(1) as u64;
        let elements = |bytes: i128| {
            data::checked_size(&own.name, u64::try_from(bytes).ok())
                .map(|bytes| (bytes as u64).div_ceil(element))
        };
        let (before, after) = (elements(-start)?, elements(end)?);
        (
            self.memory.regions[region].before,
            self.memory.regions[region].count,
        ) = (before, Some(before + after));
        Ok(())
    }
}
