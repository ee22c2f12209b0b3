//! Deciding the arguments, the data's ranges and the pointers' extents.
//!
//! The experiment's word comes first, then the file's. What is still open is chosen so that the
//! kernel fills its declared arrays and stays within them.

use super::data::{self, Fill};
use super::memory::Memory;
use super::probe::{Stop, probe};
use super::survey::{Input, Reach, survey};
use crate::error::suggestion;
use crate::frontend::{InitArgument, Source};
use crate::ir::{Constant, Expr, Storage, Type, Var};
use crate::{Error, Result};
use std::collections::BTreeMap;

const FLOAT_RANGE: [f64; 2] = [0.5, 1.5];
const GREATEST_INTEGER: f64 = 99.0;
const FLOAT_ARGUMENT: f64 = 1.5;
/// A size that can grow to this is bounded by no array.
const BOUNDLESS: i128 = 1 << 26;
const ADVICE: &str =
    "check `args` and `extents`, or give the data a `range`, `data` or an `init` function";

struct Settler<'a> {
    source: &'a Source,
    memory: Memory,
    /// The sizes of what the file passes for pointers of unknown extent.
    passed: BTreeMap<usize, u64>,
    init_arguments: Vec<Expr>,
    /// The integer inputs that nobody gave a value.
    open: Vec<Input>,
}

/// The kernel's memory, with every size and fill decided.
pub fn sizes(source: &Source) -> Result<Memory> {
    let (kernel, inputs) = (source.kernel(), source.inputs());
    let memory = Memory::new(kernel, source.spec().seed.unwrap_or(0))?;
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
    let mut settler = Settler {
        source,
        memory,
        passed,
        init_arguments,
        open: Vec::new(),
    };
    settler.check_names()?;
    settler.take_arguments()?;
    settler.take_data()?;
    settler.choose_sizes()?;
    settler.take_extents()?;
    settler.choose_ranges();
    settler.find_extents()?;
    settler.check_lengths()?;
    super::Layout::new(&settler.memory, kernel)?;
    Ok(settler.memory)
}

/// Refuses a workload on which the kernel leaves an array.
pub fn check(source: &Source, memory: &Memory) -> Result<()> {
    let Some(doubt) = survey(source.kernel(), None, memory, &BTreeMap::new()).doubt else {
        return Ok(());
    };
    let is_affine = doubt.iter().all(|input| match *input {
        Input::Leaf(region, leaf) => {
            memory.regions[region].is_single(&memory.regions[region].leaves[leaf])
        }
        other => other != Input::Computed,
    });
    match probe(source.kernel(), memory, is_affine) {
        Err(Stop::Fault(fault)) => Err(Error::input(format!("{fault}; {ADVICE}"))),
        Ok(_) | Err(Stop::Undecided) => Ok(()),
    }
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

impl Settler<'_> {
    fn survey(&self, limits: &BTreeMap<usize, u64>) -> Reach {
        let init = self
            .source
            .inputs()
            .init
            .as_ref()
            .map(|(function, _)| (function, &self.init_arguments[..]));
        survey(self.source.kernel(), init, &self.memory, limits)
    }

    fn leaves(&self) -> Vec<(usize, usize)> {
        let regions = self.memory.regions.iter().enumerate();
        let all = regions
            .flat_map(|(number, region)| (0..region.leaves.len()).map(move |leaf| (number, leaf)));
        all.filter(|&(region, leaf)| self.memory.regions[region].leaves[leaf].ty.is_arithmetic())
            .collect()
    }

    /// Whether the experiment may give a region its values.
    fn is_settable(&self, region: usize) -> bool {
        let own = &self.memory.regions[region];
        own.depth > 0
            || own.var.storage != Storage::LocalStatic
                && (!own.var.qualifiers.is_const
                    || self.source.inputs().undefined.contains(&own.var.id))
    }

    fn check_names(&self) -> Result<()> {
        let (spec, regions) = (self.source.spec(), &self.memory.regions);
        let leaves = self
            .leaves()
            .into_iter()
            .filter(|(region, _)| self.is_settable(*region))
            .map(|(region, leaf)| (&regions[region], &regions[region].leaves[leaf]));
        let params = self
            .source
            .kernel()
            .params
            .iter()
            .filter(|param| param.ty.is_arithmetic())
            .map(|param| &*param.name);
        let single = leaves.clone().filter(|(region, leaf)| {
            leaf.repeats.is_empty()
                && !region.element.is_array()
                && (region.depth == 0 || leaf.name != region.name)
        });
        let scalars: Vec<&str> = params.chain(single.map(|(_, leaf)| &*leaf.name)).collect();
        let mut arrays: Vec<&str> = leaves
            .flat_map(|(region, leaf)| [&*leaf.name, &region.name, &region.var.name])
            .collect();
        arrays.sort_unstable();
        arrays.dedup();
        let pointers: Vec<&str> = regions
            .iter()
            .filter(|region| region.count.is_none())
            .map(|region| &*region.name)
            .collect();
        let tables: [(_, Vec<_>, _, _); 3] = [
            (
                "args",
                spec.args.keys().collect(),
                scalars,
                "scalar argument or global",
            ),
            (
                "data",
                spec.data.keys().collect(),
                arrays,
                "array that can be filled",
            ),
            (
                "extents",
                spec.extents.keys().collect(),
                pointers,
                "pointer",
            ),
        ];
        for (table, keys, known, what) in tables {
            if let Some(key) = keys
                .iter()
                .find(|key| !known.contains(&&*key.replace("->", ".")))
            {
                return Err(Error::input(format!(
                    "`{key}` in `{table}`: the kernel uses no {what} of that name; {}",
                    suggestion(key, known)
                )));
            }
        }
        match spec.tolerance {
            Some(tolerance) if !(0.0..1.0).contains(&tolerance) => Err(Error::input(
                "`tolerance` is a relative difference: give one from 0 to below 1",
            )),
            _ => Ok(()),
        }
    }

    /// The experiment's value for a scalar.
    fn given(&self, name: &str, ty: &Type, depth: usize) -> Result<Option<Constant>> {
        let Some(expr) = entry(&self.source.inputs().args, &[name]) else {
            return Ok(None);
        };
        let other = |var: &Var| {
            self.given(&var.name, &var.ty, depth + 1)
                .ok()?
                .or_else(|| self.source.inputs().passed.get(&var.id).copied())
        };
        let value = expr.eval(&|var| Some(var).filter(|_| depth < 8).and_then(other));
        let exact = value.and_then(|value| {
            value
                .convert(ty)
                .filter(|made| !ty.is_int() || made.as_f64() == value.as_f64())
        });
        exact.map(Some).ok_or_else(|| {
            Error::input(format!(
                "`{name}` in `args`: {expr} is not a constant that its type, {ty}, can hold"
            ))
        })
    }

    fn take_arguments(&mut self) -> Result<()> {
        let passed = &self.source.inputs().passed;
        for param in self
            .source
            .kernel()
            .params
            .iter()
            .filter(|param| param.ty.is_arithmetic())
        {
            let known = self
                .given(&param.name, &param.ty, 0)?
                .or_else(|| passed.get(&param.id)?.convert(&param.ty));
            self.open.extend(
                (known.is_none() && param.ty.is_int()).then_some(Input::Argument(param.id)),
            );
            self.memory.arguments.extend(
                known
                    .or_else(|| Constant::Float(FLOAT_ARGUMENT).convert(&param.ty))
                    .map(|value| (param.id, value)),
            );
        }
        for (region, leaf) in self
            .leaves()
            .into_iter()
            .filter(|(region, _)| self.is_settable(*region))
            .collect::<Vec<_>>()
        {
            let (own, settled) = (
                &self.memory.regions[region],
                &self.memory.regions[region].leaves[leaf],
            );
            let known = self
                .given(&settled.name, &settled.ty, 0)?
                .or_else(|| passed.get(&own.var.id).copied().filter(|_| own.depth == 0));
            known.into_iter().for_each(|value| {
                self.memory.regions[region].leaves[leaf].fill = Fill::Same(value)
            });
        }
        for region in self
            .memory
            .regions
            .iter_mut()
            .filter(|region| region.depth == 1 && region.var.declared_extent.is_none())
        {
            if matches!(region.element, Type::Struct(_))
                && is_only_dereferenced(self.source, &region.var)
            {
                region.count.get_or_insert(1);
            }
        }
        Ok(())
    }

    fn take_data(&mut self) -> Result<()> {
        let (spec, written) = (self.source.spec(), self.survey(&BTreeMap::new()).written);
        for (region, number) in self.leaves() {
            let is_settable = self.is_settable(region);
            let own = &mut self.memory.regions[region];
            let leaf = &own.leaves[number];
            let given = entry(&spec.data, &[&leaf.name, &own.name, &own.var.name])
                .filter(|_| is_settable && leaf.fill == Fill::Open);
            let (input, is_single) = (Input::Leaf(region, number), own.is_single(leaf));
            let fill = match given {
                Some(given) if let Some(image) = data::raw_file(given, spec)? => {
                    (own.image = Some(image), Fill::Open).1
                }
                Some(given) => Fill::given(given, leaf, spec)?,
                None if leaf.fill != Fill::Open || own.image.is_some() => continue,
                // The `init` function starts from what a C program starts from.
                None if spec.init.is_some() && own.depth == 0 => {
                    Fill::Same(data::decode(&leaf.ty, &[]))
                }
                None if is_single && leaf.ty.is_int() => {
                    (
                        self.open
                            .extend((!written.contains(&input)).then_some(input)),
                        Fill::Same(Constant::Int(0)),
                    )
                        .1
                }
                None if leaf.ty.is_float() || spec.range.is_some() => {
                    Fill::within(spec.range.unwrap_or(FLOAT_RANGE), false, leaf)?
                }
                None => {
                    (
                        self.open.push(input),
                        Fill::Random {
                            low: 0.0,
                            high: 0.0,
                            sorted: false,
                        },
                    )
                        .1
                }
            };
            own.leaves[number].fill = fill;
        }
        Ok(())
    }

    fn is_scalar(&self, input: Input) -> bool {
        match input {
            Input::Leaf(region, leaf) => {
                matches!(self.memory.regions[region].leaves[leaf].fill, Fill::Same(_))
            }
            _ => true,
        }
    }

    /// The name and the greatest value of an open input.
    fn describe(&self, input: Input) -> (&str, i128, &Var) {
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

    /// Makes `value` a scalar's value, or an array's greatest.
    fn set(&mut self, input: Input, value: i128) {
        let value = value.min(self.describe(input).1);
        match input {
            Input::Argument(id) => drop(self.memory.arguments.insert(id, Constant::Int(value))),
            Input::Leaf(region, leaf) => match &mut self.memory.regions[region].leaves[leaf].fill {
                Fill::Random { high, .. } => *high = value as f64,
                fill => *fill = Fill::Same(Constant::Int(value)),
            },
            Input::Computed => {}
        }
    }

    /// Raises `inputs` together from `least` as far as no access overruns its array, if one ever does.
    fn raise(&mut self, inputs: &[Input], least: i128) -> Option<i128> {
        let mut fits = |value| {
            inputs.iter().for_each(|&input| self.set(input, value));
            !self.survey(&self.limits()).overruns
        };
        let mut low = least;
        let failing = std::iter::successors(Some(2 * least + 1), |value| Some(2 * value))
            .take_while(|value| *value <= BOUNDLESS)
            .find(|&value| !fits(value) || (low = value, false).1);
        let mut high = failing.unwrap_or(low);
        while low + 1 < high {
            let middle = (low + high) / 2;
            *(if fits(middle) { &mut low } else { &mut high }) = middle;
        }
        let found = failing.map(|_| low);
        fits(found.unwrap_or(least));
        found
    }

    /// The bytes behind each pointer, where the experiment, its declaration or its caller says.
    fn limits(&self) -> BTreeMap<usize, u64> {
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

    /// Sizes that nobody gave are the largest that the arrays allow.
    fn choose_sizes(&mut self) -> Result<()> {
        let scalars: Vec<_> = self
            .open
            .iter()
            .copied()
            .filter(|&input| self.is_scalar(input))
            .collect();
        // With no loop empty, the survey sees every access.
        scalars.iter().for_each(|&input| self.set(input, 64));
        let arrays: Vec<_> = self
            .open
            .iter()
            .copied()
            .filter(|input| !scalars.contains(input))
            .collect();
        arrays.iter().for_each(|&input| self.set(input, 2));
        let reach = self.survey(&BTreeMap::new());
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
        for input in sizes.into_iter().chain(others) {
            let is_global = matches!(input, Input::Leaf(..));
            if self
                .raise(&[input], common.filter(|_| counts(&input)).unwrap_or(1))
                .is_none()
                && (counts(&input) || !is_global)
            {
                let (name, _, var) = self.describe(input);
                let key = if name.contains('.') {
                    format!("\"{name}\"")
                } else {
                    name.to_owned()
                };
                return Err(Error::input(format!(
                    "{}: nothing says how large `{name}` is; give it a value, as in `args = {{ {key} = 100 }}` or `--arg {name}=100`",
                    var.origin
                )));
            }
        }
        Ok(())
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
        let count = expr
            .eval(&|var| self.memory.scalar(var))
            .and_then(|count| u64::try_from(count.as_int()?).ok());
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

    /// Integer data that is used as a subscript spans the array that it indexes, and rises if it
    /// gives loops their starts and ends.
    fn choose_ranges(&mut self) {
        let arrays: Vec<_> = self
            .open
            .iter()
            .copied()
            .filter(|&input| !self.is_scalar(input))
            .collect();
        arrays.iter().for_each(|&input| self.set(input, 2));
        let reach = self.survey(&BTreeMap::new());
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
            self.set(input, greatest.unwrap_or(GREATEST_INTEGER as i128));
            if let Input::Leaf(region, leaf) = input
                && let Fill::Random { low, high, sorted } =
                    &mut self.memory.regions[region].leaves[leaf].fill
            {
                *sorted =
                    reach.in_loop_tests.contains(&input) && reach.in_loop_starts.contains(&input);
                *low = f64::from(reach.in_divisors.contains(&input)).min(*high);
            }
        }
    }

    /// A pointer with no stated extent gets as many elements as are accessed.
    fn find_extents(&mut self) -> Result<()> {
        let is_open = |memory: &Memory, region: &usize| memory.regions[*region].count.is_none();
        let reach = self.survey(&BTreeMap::new());
        let open = (0..self.memory.regions.len()).filter(|region| is_open(&self.memory, region));
        let (wild, tame): (Vec<_>, Vec<_>) = open.partition(|region| {
            reach.is_lost
                || reach.unbounded.contains(region)
                || self.source.kernel().unsupported().is_some()
        });
        tame.into_iter()
            .try_for_each(|region| self.cover(region, reach.touched.get(&region).copied()))?;
        if wild.is_empty() {
            return Ok(());
        }
        // Before `init` has run, the data that steers the accesses does not exist.
        let probed = if self.source.spec().init.is_some() {
            Err(Stop::Undecided)
        } else {
            probe(self.source.kernel(), &self.memory, false)
        };
        for region in wild {
            let own = &self.memory.regions[region];
            let surveyed = reach.touched.get(&region).copied();
            let touched = match &probed {
                Err(Stop::Fault(fault)) => return Err(Error::input(format!("{fault}; {ADVICE}"))),
                Ok(touched) => touched
                    .get(&region)
                    .copied()
                    .into_iter()
                    .chain(surveyed)
                    .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
                Err(Stop::Undecided) if let Some(&bytes) = self.passed.get(&region) => {
                    Some((0, bytes.into()))
                }
                Err(Stop::Undecided)
                    if surveyed.is_some_and(|(_, end)| end > 0)
                        && !reach.unbounded.contains(&region)
                        && (!reach.is_lost || self.source.spec().init.is_some()) =>
                {
                    surveyed
                }
                Err(Stop::Undecided) if self.source.spec().init.is_some() && surveyed.is_some() => {
                    surveyed
                }
                Err(Stop::Undecided) => {
                    let cause = self
                        .source
                        .kernel()
                        .unsupported()
                        .map(|why| format!(" ({why})"))
                        .unwrap_or_default();
                    let message = format!(
                        "the number of elements behind `{0}` cannot be worked out{cause}; give it, as in `extents = {{ \"{0}\" = 1000 }}`",
                        own.name
                    );
                    return Err(Error::input(message).at(&own.var.origin));
                }
            };
            self.cover(region, touched)?;
        }
        Ok(())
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

    fn check_lengths(&self) -> Result<()> {
        for (region, leaf) in self.leaves() {
            let own = &self.memory.regions[region];
            let (given, needed, unit) = match (&own.leaves[leaf].fill, &own.image) {
                (Fill::Values(values), _) => (
                    values.len(),
                    self.memory.occurrences(region, leaf),
                    "values",
                ),
                (_, Some(image)) => (image.len(), self.memory.bytes(region), "bytes"),
                _ => continue,
            };
            if let Some(needed) = needed.filter(|&needed| needed != given as u64) {
                return Err(Error::input(format!(
                    "`data` gives `{}` {given} {unit}, but it holds {needed}",
                    own.leaves[leaf].name
                )));
            }
        }
        Ok(())
    }
}

/// Whether the kernel uses a pointer only as `p->x`.
fn is_only_dereferenced(source: &Source, pointer: &Var) -> bool {
    let (mut uses, mut plain) = (0, 0);
    for stmt in &source.kernel().body {
        stmt.walk_exprs(&mut |expr| {
            uses += usize::from(expr.as_var() == Some(pointer));
            plain += usize::from(matches!(expr.kind(), crate::ir::ExprKind::Index(base, index) if base.as_var() == Some(pointer) && index.const_int() == Some(0)));
        });
    }
    uses == plain
}
