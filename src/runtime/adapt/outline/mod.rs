//! Taking a loop nest out of a program, and the C that joins the two again.

mod by_reference;
mod glue;
mod inputs;
mod overlap;
mod prelude;
mod reach;
mod select;
mod site;

pub use select::select;

use super::analysis::{assigns, push_once, variables};
use super::description::{Interval, KEYS, NEST};
use super::rewrite::{declaration, define};
use crate::loops::ir::{BinOp, Expr, ExprKind, Kernel, Qualifiers, Stmt, Type, Var};
use inputs::Closed;
use overlap::Overlap;
use prelude::Prelude;

/// What the text of a program's files says about all its nests.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    pub uses_openmp: bool,
    pub reads_errno: bool,
    pub minds_float_environment: bool,
}

/// A value that the nest starts from: a scalar, a pointer, or an array by its address.
pub struct Input {
    pub var: Var,
    /// The program's expression for it.
    pub value: String,
    /// The program's expression for its address, if a pointer could lead to it.
    pub address: Option<String>,
    /// The nest changes it, so it is copied back.
    pub is_output: bool,
    /// It leads to a whole variable of the program, which overlaps no other.
    pub is_named: bool,
    /// What it stands for in the original nest.
    source: Expr,
}

impl Input {
    pub fn field(&self) -> String {
        format!("itercomp_{}", self.var.name)
    }
}

/// A nest as a function of its own.
pub struct Outline {
    /// The nest where it stands in the program.
    original: Stmt,
    closed: Closed,
    overlap: Overlap,
    prelude: Prelude,
    /// The variables whose values make up a context.
    key: Vec<Var>,
    /// One for each input.
    params: Vec<Var>,
    /// Whether the program calls functions around the nest, and has no macros there.
    is_by_reference: bool,
    pub interval: Interval,
}

impl Outline {
    /// The error says why the nest has to stay where it is.
    pub fn of(function: &Kernel, nest: &Stmt, habits: Habits) -> Result<Self, String> {
        let mut closed = inputs::close(function, nest, habits.uses_openmp)?;
        let overlap = Overlap::of(function, &mut closed);
        let (prelude, key) = (Prelude::of(&closed.nest)?, key_of(&closed));
        let params: Vec<_> = closed
            .inputs
            .iter()
            .map(|input| parameter(input, &overlap))
            .collect();
        let names = |vars: &[Var]| vars.iter().map(|var| var.name.to_string()).collect();
        let calls =
            super::analysis::any_expr(nest, &mut |expr| matches!(expr.kind(), ExprKind::Call(..)));
        let interval = Interval {
            function: function.name.to_string(),
            place: nest.origin().to_string(),
            prelude: prelude.text(habits.minds_float_environment),
            nest: define(
                &format!("void {NEST}"),
                &params,
                &body(&closed, &params, closed.nest.clone()),
            ),
            frame: frame(&closed.inputs),
            arguments: closed.inputs.iter().map(argument).collect(),
            key: names(&key),
            has_denseness: false,
            tested: names(&overlap.tested),
            needs_one_thread: habits.minds_float_environment || (habits.reads_errno && calls),
            facts: Default::default(),
        };
        Ok(Self {
            original: nest.clone(),
            closed,
            overlap,
            prelude,
            key,
            params,
            is_by_reference: false,
            interval,
        })
    }
}

/// The integers that decide the loops' bounds and the arrays' strides.
fn key_of(closed: &Closed) -> Vec<Var> {
    let (mut counters, mut deciding) = (Vec::new(), Vec::new());
    closed.nest.walk(&mut |stmt| {
        counters.extend(stmt.as_for().map(|counted| &counted.var));
        stmt.own_exprs(&mut |expr| deciding.extend(stmt.is_loop().then(|| expr.clone())));
    });
    closed.nest.walk_exprs(&mut |expr| match expr.kind() {
        ExprKind::Index(..) => deciding.push(expr.ty().bytes_expr()),
        ExprKind::Binary(BinOp::Mul, a, b) if expr.ty().is_int() => {
            let counts = |side: &Expr| counters.iter().any(|counter| side.mentions(counter));
            let is_used_as_address = closed
                .reach
                .accesses
                .iter()
                .any(|access| access.object.any(&mut |part| part == expr));
            deciding.extend(
                [(a, b), (b, a)]
                    .into_iter()
                    .filter(|(_, other)| counts(other) && is_used_as_address)
                    .map(|(stride, _)| stride.clone()),
            );
        }
        _ => {}
    });
    let mut key = Vec::new();
    let is_steady = |var: &Var| {
        var.ty.is_int()
            && closed.inputs.iter().any(|input| input.var == *var)
            && !assigns(&closed.nest, var)
    };
    deciding
        .iter()
        .flat_map(variables)
        .filter(is_steady)
        .for_each(|var| push_once(&mut key, var));
    key.truncate(KEYS - 1);
    key
}

/// An array comes as a pointer, and so does a scalar that is copied back.
fn parameter(input: &Input, overlap: &Overlap) -> Var {
    input.var.with(|var| {
        let is_restrict = input.is_output || overlap.restricted.contains(&input.var);
        var.qualifiers = Qualifiers {
            is_restrict,
            ..Qualifiers::default()
        };
        var.ty = input.var.expr().decayed().ty().clone();
        if input.is_output {
            var.id.0 = u32::MAX - var.id.0;
            (var.name, var.ty) = (
                format!("{}_itercomp", var.name).into(),
                var.ty.clone().pointer(),
            );
        }
    })
}

/// The statements of the outlined function, around `nest`.
fn body(closed: &Closed, params: &[Var], nest: Stmt) -> Vec<Stmt> {
    let pairs = closed.inputs.iter().zip(params);
    let outputs = || pairs.clone().filter(|(input, _)| input.is_output);
    let home = |param: &Var| param.expr().index(Expr::int(0));
    let privates = closed.privates.iter().map(|var| Stmt::declare(var, None));
    let loads = outputs().map(|(input, param)| Stmt::declare(&input.var, Some(home(param))));
    let stores = outputs().map(|(input, param)| Stmt::assign(home(param), input.var.expr()));
    privates.chain(loads).chain([nest]).chain(stores).collect()
}

/// The members of the struct that carries the inputs.
fn frame(inputs: &[Input]) -> String {
    let mut members = String::new();
    for input in inputs {
        let ty = if input.var.ty.is_arithmetic() {
            input.var.ty.clone()
        } else {
            Type::Void.pointer()
        };
        let (field, plain) = (input.field(), Qualifiers::default());
        members += &format!("    {};\n", declaration(&ty, plain, &field));
        if input.address.is_some() {
            members += &format!("    void *at_{field};\n");
        }
        if input.address.is_some() && input.is_output {
            let old = declaration(&ty, plain, &format!("old_{field}"));
            members += &format!("    {old};\n");
        }
    }
    if members.is_empty() {
        "    char itercomp_nothing;\n".to_owned()
    } else {
        members
    }
}

fn argument(input: &Input) -> String {
    let address = if input.is_output { "(void *)&" } else { "" };
    format!("{address}frame->{}", input.field())
}
