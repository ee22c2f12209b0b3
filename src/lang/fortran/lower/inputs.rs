//! What the file and the experiment say about the values that the kernel is called with.

use super::{Lowerer, Symbol};
use crate::lang::fortran::syntax::expression::{Argument, Node, arguments, parse};
use crate::lang::fortran::syntax::kind::{self, after};
use crate::lang::fortran::syntax::text;
use crate::lang::fortran::types::{CHARACTER, is_logical};
use crate::lang::{Inputs, KernelSpec, Literal};
use crate::loops::ir::{Constant, Expr, ExprKind, Kernel, Var, VarId};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// What is known of a caller's variables.
#[derive(Default)]
struct Site {
    values: FxHashMap<VarId, Constant>,
    /// The bounds that each array was allocated with.
    shapes: BTreeMap<String, Vec<[i128; 2]>>,
}

impl Site {
    fn value(&self, expr: &Expr) -> Option<Constant> {
        let first = |var: &Var| var.init.as_ref()?.values(&var.ty).first()?.1.const_value();
        expr.eval(&|var| self.values.get(&var.id).copied().or_else(|| first(var)))
    }
}

impl Lowerer<'_> {
    pub(super) fn inputs(&mut self, spec: &KernelSpec, kernel: &Kernel) -> Result<Inputs> {
        if spec.init.is_some() {
            return Err(Error::input(
                "`init` is not supported for Fortran; give the arrays a `range` or `data`",
            ));
        }
        let mut inputs = Inputs {
            args: self.expressions("args", &spec.args, kernel)?,
            extents: self.expressions("extents", &spec.extents, kernel)?,
            ..Inputs::default()
        };
        let calls = |unit: &usize| {
            *unit != self.kernel && self.program.units[*unit].mentions.contains(&*kernel.name)
        };
        if let Some(caller) = (0..self.file.own_units).find(calls) {
            inputs.passed = self.in_unit(caller, |this| this.call_site(caller, kernel));
        }
        let given = inputs
            .args
            .values()
            .filter_map(Expr::const_value)
            .chain(inputs.passed.values().copied());
        let largest = given.filter_map(Constant::as_int).max();
        for param in &kernel.params {
            let inquiry = self
                .named
                .get(&param.id)
                .and_then(|own| own.text.split_once('('))
                .map(|(own, _)| own);
            let default = match inquiry {
                Some("lbound") => Some(1),
                Some(_) => largest,
                None if param.ty == CHARACTER => {
                    Some(first_letter(kernel, param).unwrap_or(b'N'.into()))
                }
                None => is_logical(&param.ty).then_some(1),
            };
            if let Some(value) = default {
                inputs
                    .passed
                    .entry(param.id)
                    .or_insert(Constant::Int(value));
            }
        }
        Ok(inputs)
    }

    fn expressions(
        &mut self,
        table: &str,
        entries: &BTreeMap<String, Literal>,
        kernel: &Kernel,
    ) -> Result<BTreeMap<String, Expr>> {
        let lower = |(name, given): (&String, &Literal)| {
            let is_letter = kernel
                .params
                .iter()
                .any(|own| *own.name == **name && own.ty == CHARACTER);
            let written = given.to_string();
            let made = match (given, written.trim_matches(['\'', '"']).as_bytes()) {
                (_, [letter]) if is_letter => Some(Expr::int((*letter).into())),
                (Literal::Int(value), _) => Some(Expr::int(*value)),
                (Literal::Float(value), _) => {
                    Some(Expr::float(*value, crate::loops::ir::FloatType::Double))
                }
                _ => {
                    let text = written.replace(' ', "").to_lowercase();
                    let text = if matches!(&*text, "true" | "false") {
                        format!(".{text}.")
                    } else {
                        text
                    };
                    parse(&text)
                        .ok()
                        .filter(|_| text.is_ascii())
                        .and_then(|node| self.expr(&node).ok())
                }
            };
            let message = || {
                format!(
                    "`{table}`: the value of `{name}`, `{written}`, is not a number or a Fortran expression of the kernel's constants and arguments"
                )
            };
            Ok((name.clone(), made.ok_or_else(|| Error::input(message()))?))
        };
        entries.iter().map(lower).collect()
    }

    /// Follows a unit up to its first call of the kernel. A value that is not constant leaves the earlier one.
    fn call_site(&mut self, caller: usize, kernel: &Kernel) -> FxHashMap<VarId, Constant> {
        let mut site = Site::default();
        for statement in &self.program.statements[self.program.units[caller].body.clone()] {
            let text = &*statement.text;
            let call = text::words(text).find_map(|(at, word)| {
                let is_kernel = word.strip_prefix("call").unwrap_or(word) == &*kernel.name;
                is_kernel
                    .then(|| text::bracketed(&text[at + word.len()..]).map_or("", |(list, _)| list))
            });
            if let Some(list) = call {
                self.note_arguments(&arguments(list).unwrap_or_default(), kernel, &mut site);
                break;
            }
            if let Some((target, value)) = kind::assignment(text) {
                let var = parse(target)
                    .and_then(|node| self.expr(&node))
                    .ok()
                    .and_then(|own| own.as_var().cloned());
                let value = parse(value)
                    .ok()
                    .and_then(|node| self.value_at(&node, &site));
                site.values
                    .extend(var.and_then(|var| Some((var.id, value?.convert(&var.ty)?))));
            }
            for item in after(text, "allocate")
                .and_then(|(list, _)| arguments(list).ok())
                .unwrap_or_default()
            {
                if let Argument::Value(Node::Apply(name, shape)) = item {
                    let bounds = shape
                        .iter()
                        .map(|own| self.bounds_at(own, &site))
                        .collect::<Option<_>>();
                    site.shapes
                        .extend(bounds.map(|bounds| (name.to_owned(), bounds)));
                }
            }
        }
        let is_input = |id: &VarId| {
            kernel
                .params
                .iter()
                .chain(&kernel.globals)
                .any(|own| own.id == *id)
        };
        site.values.retain(|id, _| is_input(id));
        site.values
    }

    fn value_at(&mut self, node: &Node, site: &Site) -> Option<Constant> {
        site.value(&self.expr(node).ok()?)
    }

    fn bounds_at(&mut self, given: &Argument, site: &Site) -> Option<[i128; 2]> {
        let mut value = |node| self.value_at(node, site)?.as_int();
        match given {
            Argument::Value(high) => Some([1, value(high)?]),
            Argument::Range([Some(low), Some(high), None]) => Some([value(low)?, value(high)?]),
            _ => None,
        }
    }

    fn note_arguments(&mut self, given: &[Argument], kernel: &Kernel, site: &mut Site) {
        let mut arrays: Vec<(String, &str)> = Vec::new();
        for (argument, param) in given.iter().zip(&kernel.params) {
            let Argument::Value(node) = argument else {
                break;
            };
            let value = self
                .value_at(node, site)
                .filter(|_| param.ty.is_arithmetic());
            site.values.extend(value.map(|value| (param.id, value)));
            if let Node::Name(name) = node {
                arrays.push(((*name).to_owned(), &param.name));
            }
        }
        let shared = self.further_params.iter().filter(|own| own.ty.is_pointer());
        let shared: Vec<Var> = shared.cloned().collect();
        arrays.extend(shared.iter().map(|own| (own.name.to_string(), &*own.name)));
        for (actual, dummy) in arrays {
            for (dimension, [low, high]) in self
                .shape_at(&actual, site)
                .unwrap_or_default()
                .into_iter()
                .enumerate()
            {
                for (inquiry, value) in
                    [("lbound", low), ("ubound", high), ("size", high - low + 1)]
                {
                    let name = format!("{dummy}_{inquiry}{}", dimension + 1);
                    let param = kernel.params.iter().find(|own| *own.name == name);
                    site.values
                        .extend(param.map(|own| (own.id, Constant::Int(value))));
                }
            }
        }
    }

    fn shape_at(&mut self, name: &str, site: &Site) -> Option<Vec<[i128; 2]>> {
        site.shapes.get(name).cloned().or_else(|| {
            let Symbol::Array(_, bounds) = self.symbol(name).ok()? else {
                return None;
            };
            let value = |own: &Expr| site.value(own)?.as_int();
            bounds
                .iter()
                .map(|own| Some([value(&own.low)?, value(own.high.as_ref()?)?]))
                .collect()
        })
    }
}

/// The first letter that the kernel compares an option such as `trans` with.
fn first_letter(kernel: &Kernel, option: &Var) -> Option<i128> {
    let mut found = None;
    for stmt in &kernel.body {
        stmt.walk_exprs(&mut |expr| {
            let operands = || expr.children().map(Expr::unwidened);
            let letter = operands().find_map(|own| match own.kind() {
                ExprKind::Int(letter) if *own.ty() == CHARACTER => Some(*letter),
                _ => None,
            });
            found = found.or(letter.filter(|_| operands().any(|own| own.as_var() == Some(option))));
        });
    }
    found
}
