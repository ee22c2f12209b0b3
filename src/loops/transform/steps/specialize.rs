//! Specialisation: a version of a nest for given values of arguments and small arrays.
//!
//! ```c
//! for (k = 0; k < n; k++)            if (n == 2 && w[0] == 1 && w[1] == 3) {
//!     y[i] += w[k] * x[i + k];   =>      y[i] += x[i]; y[i] += 3 * x[i + 1];
//!                                    } else the original
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Given;
use super::copies::pruned;
use super::scalar_replace::{address_of, is_plain_element, other_access, substitute_at};
use super::unroll::unroll_fully;
use crate::base::error::suggestion;
use crate::loops::dependence::{
    Affine, Atom, Base, Context, Node, Reader, Scope, Site, Value, Writes,
};
use crate::loops::ir::{self, BinOp, Expr, ExprKind, Kernel, StmtKind, Surroundings, Var};
use crate::loops::refusal::{Action, Attempt, Cause, Failure, Result};
use crate::loops::transform::assume::is_testable;
use crate::loops::transform::disguise::Disguise;
use crate::loops::transform::fold::fold;
use crate::loops::transform::size::check_size;
use crate::loops::transform::state::{Nest, State, Work};
use crate::loops::transform::step::Constant;

pub fn specialize(
    state: &mut State,
    (memory, jam_proofs): Given,
    values: &BTreeMap<String, Constant>,
) -> Result<()> {
    let mut bound: Vec<(Var, &Constant)> = values
        .iter()
        .map(|(name, value)| Ok((find(state, name)?, value)))
        .collect::<Result<_>>()?;
    // Scalars come first, as they fix the bounds of the loops over the arrays.
    bound.sort_by_key(|(var, _)| !var.ty.is_arithmetic());
    for nest in &mut state.nests {
        for (var, value) in bound
            .iter()
            .filter(|(var, _)| uses(nest, var))
            .collect::<Vec<_>>()
        {
            let nest = Arc::make_mut(nest);
            let mut work = Work {
                kernel: &mut state.kernel,
                context: Context::new(memory, &nest.assumed),
                jam_proofs,
            };
            if let Some(one) = &state.one {
                hide(work.kernel, nest, var, one)?;
            }
            let known = nest.tests.len();
            match var.ty.is_arithmetic() {
                true => bind_scalar(&mut work, nest, var, value)?,
                false => bind_array(&mut work, nest, var, value)?,
            }
            let surroundings = &work.kernel.surroundings;
            let divides = |test: &Expr| matches!(test.kind(), ExprKind::Binary(BinOp::And, ..));
            if surroundings.uses_float_environment && nest.tests[known..].iter().any(divides) {
                return Err(attempt(var, nest).refuse(Cause::ZeroTest));
            }
            nest.nodes = folded(std::mem::take(&mut nest.nodes), surroundings);
            nest.changed = true;
            check_size(nest.size(), nest.origin())?;
        }
    }
    Ok(())
}

/// Whether a nest names `var`, or has it in place of a copy such as `left = n`.
fn uses(nest: &Nest, var: &Var) -> bool {
    nest.original.iter().any(|stmt| stmt.mentions(var))
        || nest.nodes.iter().any(|node| node.mentions(var))
}

/// An argument, a global, or a number that is declared with its value outside the nests: `taps = f->taps`.
fn find(state: &State, name: &str) -> Result<Var> {
    let (kernel, mut locals) = (&state.kernel, Vec::new());
    kernel.walk(&mut |stmt| {
        let mut nests = state.nests.iter().flat_map(|nest| &nest.original);
        if let StmtKind::Decl(var, Some(_)) = stmt.kind()
            && var.ty.is_arithmetic()
            && state.nests.iter().any(|nest| uses(nest, var))
            && !nests.any(|nest| nest.any(&mut |inner| inner.is(stmt)))
        {
            locals.push(var);
        }
    });
    let vars = || (kernel.params.iter().chain(&kernel.globals)).chain(locals.iter().copied());
    let unknown = || {
        Failure::input(format!(
            "{}: the kernel has no argument or global `{name}`; {}",
            kernel.origin,
            suggestion(name, vars().map(|var| &var.name))
        ))
    };
    vars()
        .find(|var| *var.name == *name)
        .cloned()
        .ok_or_else(unknown)
}

/// `value` in the type of `place`, and the test that `place` holds just that.
fn literal_and_test(place: &Expr, value: &Constant, nest: &Nest) -> Result<(Expr, Expr)> {
    let number = match value {
        Constant::Integer(value) => Some(ir::Constant::Int((*value).into())).filter(|_| {
            place
                .ty()
                .as_int()
                .is_none_or(|ty| ty.holds((*value).into()))
        }),
        Constant::Float(value) => {
            (place.ty().is_float() && value.is_finite()).then_some(ir::Constant::Float(*value))
        }
        Constant::List(_) => None,
    };
    let literal = number.and_then(|number| Expr::constant(number, place.ty()));
    let literal = literal.ok_or_else(|| {
        Failure::input(format!(
            "{}: the value for `{place}` must be a number of type `{}`",
            nest.origin(),
            place.ty()
        ))
    })?;
    let equal = Expr::binary(BinOp::Eq, place.clone(), literal.clone());
    // Zero equals minus zero, and only a division tells them apart.
    let test = match literal.const_value() {
        Some(ir::Constant::Float(zero)) if zero == 0.0 => {
            let side = if zero.is_sign_negative() {
                BinOp::Lt
            } else {
                BinOp::Gt
            };
            Expr::binary(
                BinOp::And,
                equal,
                Expr::binary(
                    side,
                    Expr::binary(BinOp::Div, Expr::int(1), place.clone()),
                    Expr::int(0),
                ),
            )
        }
        _ => equal,
    };
    Ok((literal, test))
}

fn attempt(var: &Var, nest: &Nest) -> Attempt {
    Attempt::new(Action::Specialize(var.name.clone()), &[], nest.origin())
}

/// Keeps the compiler from rounding in its own way what the value of `var` would let it work out.
fn hide(kernel: &Kernel, nest: &mut Nest, var: &Var, one: &Var) -> Result<()> {
    let (mut stmts, mut seeds) = (Vec::new(), vec![var.id]);
    for node in &nest.nodes {
        node.walk(&mut |inner| {
            if let Node::Code(code) = inner {
                stmts.push(code.stmt.clone());
                seeds.extend(code.bindings.iter().map(|(counter, _)| *counter));
            }
        });
    }
    let disguise = Disguise::new(kernel, one, &nest.original, &stmts, &seeds);
    let mut reader = None;
    for stmt in &stmts {
        stmt.walk_exprs(&mut |node| reader = reader.or(disguise.folding_reader(node, var)));
    }
    if let Some(callee) = reader {
        return Err(attempt(var, nest).refuse(Cause::ValueFolded(callee.name().into())));
    }
    let in_sum = |atom: &Atom| match atom {
        Atom::Value(value) if value.expr.mentions(var) => {
            let (expr, bindings) = (disguise.apply(&value.expr), value.bindings.clone());
            Some(Atom::Value(Arc::new(Value { expr, bindings })).into())
        }
        _ => None,
    };
    for node in &mut nest.nodes {
        node.map_sums(&|sum| sum.replace(&in_sum));
        node.walk_mut(&mut |inner| {
            if let Node::Code(code) = inner {
                code.stmt = code.stmt.map_exprs(&mut |expr| disguise.apply(expr));
            }
        });
    }
    Ok(())
}

fn bind_scalar(work: &mut Work, nest: &mut Nest, var: &Var, value: &Constant) -> Result<()> {
    let (literal, test) = literal_and_test(&var.expr(), value, nest)?;
    // The source may count down in a variable that the nodes only read.
    let writes = match nest.nodes.iter().any(|node| node.mentions(var)) {
        true => Writes::of_nodes(work.context.memory, &nest.nodes),
        false => Writes::of_stmts(work.context.memory, &nest.original),
    };
    if var.address_taken || !writes.keeps(&var.expr()) {
        let write = writes.changing(&var.expr());
        let cause = write.map_or(Cause::ValueExposed, |write| {
            Cause::ValueWritten(write.text())
        });
        return Err(attempt(var, nest).refuse(cause));
    }
    nest.tests.push(test);
    // Reading a value again outside its loops loses precision, never truth.
    let outside = Context::new(work.context.memory, &[]);
    let reread = |atom: &Atom| match atom {
        Atom::Value(value) if value.expr.mentions(var) => {
            Some(Reader::new(&outside, &value.bindings).sum(&value.expr.substitute(var, &literal)))
        }
        _ => None,
    };
    for node in &mut nest.nodes {
        node.map_sums(&|sum| sum.replace(&reread));
        node.walk_mut(&mut |inner| {
            if let Node::Code(code) = inner {
                code.stmt = code.stmt.substitute(var, &literal);
            }
        });
    }
    nest.nodes = pruned(&mut work.context, std::mem::take(&mut nest.nodes));
    Ok(())
}

fn bind_array(work: &mut Work, nest: &mut Nest, var: &Var, value: &Constant) -> Result<()> {
    nest.nodes = unroll_over(work, std::mem::take(&mut nest.nodes), var)?;
    let (scope, origin) = (
        Scope::new(&work.context, &nest.nodes),
        nest.origin().clone(),
    );
    let sites: Vec<&Site> = scope
        .sites
        .iter()
        .filter(|site| site.access.scalar().is_none() && site.access.root() == Some(var))
        .collect();
    if let Some(site) = sites.iter().find(|site| site.access.writes) {
        return Err(attempt(var, nest).refuse(Cause::ElementWritten(site.touch())));
    }
    if let Some(conflict) = other_access(&scope, &sites, false) {
        return Err(attempt(var, nest).refuse(conflict));
    }
    let (mut changes, mut tests, mut assumed) = (Vec::new(), Vec::new(), Vec::new());
    for site in &sites {
        let subscripts = site
            .subscripts
            .iter()
            .flatten()
            .map(|own| own.column().as_constant().filter(|_| !own.is_flat()))
            .collect::<Option<Vec<_>>>();
        let Some((subscripts, reached)) = subscripts
            .filter(|_| is_plain_element(&scope, site))
            .zip(reaches(&scope, site, &nest.nodes))
        else {
            continue;
        };
        let Some(place) =
            element(var, &subscripts).filter(|place| place.ty() == site.access.expr.ty())
        else {
            continue;
        };
        let missing = || {
            Failure::input(format!(
                "{origin}: the nest reads `{place}`, and `values` has no number for it"
            ))
        };
        let (literal, test) = literal_and_test(
            &place,
            pick(value, var, &subscripts).ok_or_else(missing)?,
            nest,
        )?;
        changes.push((address_of(site), site.access.expr.clone(), literal));
        tests.extend((!tests.contains(&test)).then_some(test));
        assumed.extend(reached);
    }
    if let (Some(site), []) = (sites.first(), &changes[..]) {
        return Err(attempt(var, nest).refuse(Cause::SubscriptsVary(site.touch())));
    }
    substitute_at(&mut nest.nodes, &changes, |_, _| {});
    nest.tests.extend(tests);
    nest.assumed.extend(assumed);
    Ok(())
}

/// Fully unrolls the loops of fixed length whose counters select elements of `array`.
fn unroll_over(work: &mut Work, nodes: Vec<Node>, array: &Var) -> Result<Vec<Node>> {
    let mut done = Vec::new();
    for node in nodes {
        let selects = |counted: &crate::loops::dependence::Loop| {
            let scope = Scope::new(&work.context, std::slice::from_ref(&node));
            let subscripts = scope
                .sites
                .iter()
                .filter(|site| site.access.root() == Some(array))
                .flat_map(|site| site.subscripts.iter().flatten());
            counted.span.first.terms.is_empty()
                && counted.span.last.terms.is_empty()
                && subscripts
                    .flat_map(|own| own.sums())
                    .any(|sum| sum.mentions(counted.span.counter))
        };
        match node.as_loop().filter(|counted| selects(counted)).cloned() {
            Some(counted) => done.extend(
                unroll_fully(work, counted).and_then(|copies| unroll_over(work, copies, array))?,
            ),
            None => {
                done.push(work.map_bodies(node, &mut |work, body| unroll_over(work, body, array))?)
            }
        }
        check_size(done.iter().map(Node::size).sum(), &work.kernel.origin)?;
    }
    Ok(done)
}

/// Tests under which the element may be read before the nest. Behind a pointer, that is only where
/// the original reads it too.
fn reaches(scope: &Scope, site: &Site, nodes: &[Node]) -> Option<Vec<Affine>> {
    if matches!(site.access.base, Base::Object(_)) {
        return Some(Vec::new());
    }
    let tests: Vec<Affine> = site
        .around()
        .iter()
        .map(|turn| Some(turn.node.as_loop()?.span.reach()))
        .collect::<Option<_>>()?;
    let in_first_iteration = |test: Affine| {
        site.loops().rev().fold(test, |test, counted| {
            test.substitute(counted.span.counter, &counted.span.first)
        })
    };
    let tests: Vec<Affine> = tests.into_iter().map(in_first_iteration).collect();
    (site.access.certain
        && tests
            .iter()
            .all(|test| is_testable(test, nodes, &scope.writes)))
    .then_some(tests)
}

/// `array[1][2]`, unless that lies outside the declared extents.
fn element(array: &Var, subscripts: &[i128]) -> Option<Expr> {
    subscripts.iter().try_fold(array.expr(), |place, subscript| {
        let subscript = i64::try_from(*subscript).ok()?;
        let is_outside = matches!(place.ty(), ir::Type::Array(_, extent) if subscript < 0 || extent.const_int().is_some_and(|extent| subscript >= extent));
        (place.ty().element().is_some() && !is_outside).then(|| place.index(Expr::int(subscript)))
    })
}

/// The user's value for an element, from nested lists or from one list in memory order.
fn pick<'a>(value: &'a Constant, array: &Var, subscripts: &[i128]) -> Option<&'a Constant> {
    let item = |value: &'a Constant, at: i128| match value {
        Constant::List(items) => items.get(usize::try_from(at).ok()?),
        _ => None,
    };
    subscripts
        .iter()
        .try_fold(value, |value, at| item(value, *at))
        .or_else(|| {
            let (extents, _) = array.ty.element()?.dimensions();
            let offset = subscripts[1..]
                .iter()
                .zip(extents)
                .try_fold(subscripts[0], |offset, (at, extent)| {
                    Some(offset * i128::from(extent.const_int()?) + at)
                });
            item(value, offset?)
        })
}

/// The nodes with their constants folded, and without the statements that then add zero.
fn folded(mut nodes: Vec<Node>, surroundings: &Surroundings) -> Vec<Node> {
    for node in &mut nodes {
        node.bodies_mut()
            .iter_mut()
            .for_each(|body| *body = folded(std::mem::take(body), surroundings));
        if let Node::Code(code) = node {
            code.stmt = code.stmt.map_exprs(&mut |expr| fold(expr, surroundings));
        }
    }
    let adds_zero = |expr: &Expr| matches!(expr.kind(), ExprKind::Assign { op: Some(BinOp::Add | BinOp::Sub), target, value, .. } if value.const_int() == Some(0) && value.ty().is_int() && !target.has_side_effects());
    nodes.retain(|node| !matches!(node, Node::Code(code) if matches!(code.stmt.kind(), StmtKind::Expr(expr) if adds_zero(expr))));
    nodes
}
