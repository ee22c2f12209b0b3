//! What the experiment and the file say of arguments and data.

use super::{Sizer, entry};
use crate::base::error::suggestion;
use crate::lang::Source;
use crate::lang::harness::data::{self, Fill};
use crate::lang::harness::pointee::all_exprs;
use crate::loops::analysis::Input;
use crate::loops::ir::{BinOp, Callee, Constant, Expr, ExprKind, Storage, Type, Var};
use crate::{Error, Result};
use std::collections::BTreeMap;

const FLOAT_RANGE: [f64; 2] = [0.5, 1.5];
const FLOAT_ARGUMENT: f64 = 1.5;

impl Sizer<'_> {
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

    pub(super) fn check_names(&self) -> Result<()> {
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
            .filter(|region| region.count.is_none() || spec.capture.is_some() && region.depth > 0)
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

    pub(super) fn take_arguments(&mut self) -> Result<()> {
        let is_captured = self.source.spec().capture.is_some();
        let (nothing, passed) = (Default::default(), &self.source.inputs().passed);
        let passed = if is_captured { &nothing } else { passed };
        for param in self
            .source
            .kernel()
            .params
            .iter()
            .filter(|param| param.ty.is_arithmetic())
        {
            let known = self
                .given(&param.name, &param.ty, 0)?
                .or(self.memory.arguments.get(&param.id).copied())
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
            let (own, member) = (
                &self.memory.regions[region],
                &self.memory.regions[region].leaves[leaf],
            );
            let known = self
                .given(&member.name, &member.ty, 0)?
                .or_else(|| passed.get(&own.var.id).copied().filter(|_| own.depth == 0));
            known.into_iter().for_each(|value| {
                self.memory.regions[region].leaves[leaf].fill = Fill::Same(value)
            });
        }
        let stepped = stepped_types(self.source);
        for region in self
            .memory
            .regions
            .iter_mut()
            .filter(|region| region.depth > 0)
        {
            let is_declared = region.depth == 1 && region.var.declared_extent.is_some();
            let is_stated = entry(&self.source.inputs().extents, &[&region.name]).is_some();
            let is_one = !stepped.contains(&&region.element)
                && !is_stated
                && !region.element.is_composite_number()
                || region.depth == 1 && is_only_dereferenced(self.source, &region.var);
            if matches!(region.element, Type::Struct(_)) && is_one && !is_declared {
                region.count.get_or_insert(1);
            }
        }
        Ok(())
    }

    pub(super) fn take_data(&mut self) -> Result<()> {
        let (spec, written) = (self.source.spec(), self.reach(&BTreeMap::new()).written);
        for (region, number) in self.leaves() {
            let is_settable = self.is_settable(region);
            let own = &mut self.memory.regions[region];
            let leaf = &own.leaves[number];
            let given = entry(&spec.data, &[&leaf.name, &own.name, &own.var.name])
                .filter(|_| is_settable && leaf.fill == Fill::Open);
            let (input, is_single) = (Input::Leaf(region, number), own.is_single(leaf));
            let fill = match given {
                Some(given) if let Some(image) = data::raw_file(given, spec)? => {
                    own.image = Some(image);
                    continue;
                }
                Some(given) => Fill::given(given, leaf, spec)?,
                None if leaf.fill != Fill::Open || own.image.is_some() => continue,
                // The `init` function starts from what a C program starts from.
                None if spec.init.is_some() && own.depth == 0 => {
                    Fill::Same(data::decode(&leaf.ty, &[]))
                }
                None if is_single && leaf.ty.is_int() => {
                    self.open
                        .extend((!written.contains(&input)).then_some(input));
                    Fill::Same(Constant::Int(0))
                }
                None if leaf.ty.is_float() || spec.range.is_some() => {
                    Fill::within(spec.range.unwrap_or(FLOAT_RANGE), false, leaf)?
                }
                None => {
                    self.open.push(input);
                    Fill::Random {
                        low: 0.0,
                        high: 0.0,
                        sorted: false,
                    }
                }
            };
            own.leaves[number].fill = fill;
        }
        Ok(())
    }

    pub(super) fn check_lengths(&self) -> Result<()> {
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

/// The types whose pointers may be moved or indexed, or be seen by code that the IR does not show.
/// A pointer to any other leads to one object.
fn stepped_types(source: &dyn Source) -> Vec<&Type> {
    let kernel = source.kernel();
    let is_shown = kernel.unsupported().is_none();
    let moves = |expr: &Expr| match expr.kind() {
        ExprKind::Index(_, index) => index.const_int() != Some(0) || !is_shown,
        ExprKind::Binary(op, ..) => matches!(op, BinOp::Add | BinOp::Sub),
        ExprKind::Assign { op, .. } => op.is_some(),
        ExprKind::Cast(inner) => {
            inner.ty().element() != expr.ty().element() && expr.ty().is_pointer()
        }
        ExprKind::Call(callee, _) => !matches!(callee, Callee::Defined(_)),
        _ => false,
    };
    let operands = all_exprs(kernel)
        .into_iter()
        .filter(|expr| moves(expr))
        .flat_map(Expr::children);
    operands
        .filter(|own| own.ty().is_pointer())
        .filter_map(|own| own.ty().element())
        .collect()
}

/// Whether the kernel uses a pointer only as `p->x`.
pub fn is_only_dereferenced(source: &dyn Source, pointer: &Var) -> bool {
    let (mut uses, mut plain) = (0, 0);
    for stmt in &source.kernel().body {
        stmt.walk_exprs(&mut |expr| {
            uses += usize::from(expr.as_var() == Some(pointer));
            plain += usize::from(matches!(expr.kind(), ExprKind::Index(base, index) if base.as_var() == Some(pointer) && index.const_int() == Some(0)));
        });
    }
    uses > 0 && uses == plain
}
