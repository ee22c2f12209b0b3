//! Conditions on a kernel's arguments that nearly always hold, and that a proof may need.
//!
//! The output tests them before the nest, and runs the original where they fail.

use std::sync::Arc;

use super::state::Nest;
use crate::base::list::push_once;
use crate::loops::dependence::{
    Affine, Atom, Context, Interval, Memory, Node, Reader, Scope, Value, Writes, can_trap, can_wrap,
};
use crate::loops::ir::{BinOp, Expr, ExprKind};

/// Sizes up to which unsigned subscripts may be shown not to wrap, the most generous first.
const SIZE_LIMITS: [i128; 5] = [1 << 56, 1 << 30, 1 << 20, 65_535, 1_024];

/// The nests with more assumed, in the order worth trying.
pub fn helpful(nests: &[Arc<Nest>], memory: &Memory) -> impl Iterator<Item = Vec<Arc<Nest>>> {
    let doubts: Vec<(bool, bool)> = nests.iter().map(|nest| doubts(nest, memory)).collect();
    let (flat, wrapping) = (
        doubts.iter().any(|own| own.0),
        doubts.iter().any(|own| own.1),
    );
    let limits = flat
        .then_some(None)
        .into_iter()
        .chain(SIZE_LIMITS.map(Some).into_iter().filter(move |_| wrapping));
    let with_limits = limits.map(move |limit| {
        let assume = |(nest, (_, wrapping)): (&Arc<Nest>, &(bool, bool))| {
            let mut nest = Nest::clone(nest);
            let moderate = limit.filter(|_| *wrapping).map(|limit| {
                within(
                    &nest,
                    memory,
                    Interval {
                        low: 0,
                        high: limit,
                    },
                )
            });
            nest.assumed.extend(moderate.unwrap_or_default());
            nest.assumed.extend(rows_fit(&nest, memory));
            Arc::new(nest)
        };
        nests.iter().zip(&doubts).map(assume).collect()
    });
    with_limits.chain(std::iter::once_with(|| with_exact_offsets(nests, memory)).flatten())
}

/// The nests given that the fixed parts of their subscripts, such as an unsigned `taps - 1`, do not wrap.
fn with_exact_offsets(nests: &[Arc<Nest>], memory: &Memory) -> Option<Vec<Arc<Nest>>> {
    let mut is_more = false;
    let assume = |nest: &Arc<Nest>| {
        let context = Context::new(memory, &nest.assumed);
        let (scope, mut tests) = (Scope::new(&context, &nest.nodes), Vec::new());
        let subscripts = scope
            .sites
            .iter()
            .flat_map(|site| site.subscripts.iter().flatten());
        for value in subscripts
            .flat_map(|own| own.sums())
            .flat_map(Affine::values)
        {
            if value.bindings.is_empty() {
                unwrapped(&value.expr, &Reader::new(&context, &[]), &mut tests);
            }
        }
        tests.retain(|test| is_testable(test, &nest.nodes, &scope.writes));
        if tests.is_empty() {
            return nest.clone();
        }
        is_more = true;
        let mut nest = Nest::clone(nest);
        nest.assumed.extend(tests);
        nest.assumed.extend(rows_fit(&nest, memory));
        Arc::new(nest)
    };
    let nests = nests.iter().map(assume).collect();
    is_more.then_some(nests)
}

/// The value of `expr` if none of its conversions and sums wraps, which `tests` then say.
fn unwrapped(expr: &Expr, reader: &Reader, tests: &mut Vec<Affine>) -> Affine {
    let mut of = |operand| unwrapped(operand, reader, tests);
    let sum = match expr.kind() {
        _ if expr.const_value().is_some() => return reader.sum(expr),
        ExprKind::Cast(inner) if inner.ty().is_int() => of(inner),
        ExprKind::Binary(BinOp::Add, a, b) => of(a).plus(&of(b)),
        ExprKind::Binary(BinOp::Sub, a, b) if a.ty().is_int() => of(a).minus(&of(b)),
        _ => return reader.sum(expr),
    };
    let Interval { low, high } = Interval::allowed_by(expr.ty());
    for test in [sum.offset(-low), Affine::from(high).minus(&sum)] {
        if can_wrap(expr) && reader.range(&test).low < 0 {
            push_once(tests, test);
        }
    }
    sum
}

/// Whether a subscript is flat, and whether one may wrap.
fn doubts(nest: &Nest, memory: &Memory) -> (bool, bool) {
    let scope = Scope::new(&Context::new(memory, &nest.assumed), &nest.nodes);
    let subscripts = || {
        scope
            .sites
            .iter()
            .flat_map(|site| site.subscripts.iter().flatten())
    };
    let may_wrap = |value: Arc<Value>| !value.bindings.is_empty() && can_wrap(&value.expr);
    (
        subscripts().any(|subscript| subscript.is_flat()),
        subscripts()
            .flat_map(|own| own.sums())
            .flat_map(Affine::values)
            .any(may_wrap),
    )
}

/// Whether `sum` can be worked out before the nest, and keeps its value.
pub fn is_testable(sum: &Affine, nodes: &[Node], writes: &Writes) -> bool {
    let at_top = |value: &Arc<Value>| {
        nodes
            .iter()
            .filter_map(Node::as_loop)
            .any(|counted| counted.span.values().contains(value))
    };
    !sum.has_counters()
        && writes.keeps_sum(sum)
        && sum
            .values()
            .iter()
            .all(|value| !can_trap(&value.expr) || at_top(value))
}

/// That the values in the nest's bounds and subscripts lie in `range`.
pub fn within(nest: &Nest, memory: &Memory, range: Interval) -> Vec<Affine> {
    let context = Context::new(memory, &nest.assumed);
    let (scope, mut values) = (Scope::new(&context, &nest.nodes), Vec::new());
    nest.nodes.iter().for_each(|node| {
        node.walk(&mut |inner| values.extend(inner.sums().into_iter().flat_map(Affine::values)))
    });
    for value in scope
        .sites
        .iter()
        .flat_map(|site| site.subscripts.iter().flatten())
        .flat_map(|own| own.sums())
        .flat_map(Affine::values)
    {
        let is_counter =
            |var: &&crate::loops::ir::Var| value.bindings.iter().any(|(id, _)| *id == var.id);
        let mut vars = Vec::new();
        value.expr.walk(&mut |part| {
            vars.extend(
                part.as_var()
                    .filter(|var| var.ty.is_int() && !is_counter(var)),
            )
        });
        values.extend(
            vars.into_iter()
                .filter(|_| range.low == 0)
                .flat_map(|var| Affine::variable(var).values()),
        );
    }
    let (mut ranges, mut assumed) = (context.ranges(), Vec::new());
    for sum in values
        .into_iter()
        .map(|value| Affine::from(Atom::Value(value)))
    {
        for test in [sum.offset(-range.low), Affine::from(range.high).minus(&sum)] {
            if ranges.of(&test).low < 0 && is_testable(&test, &nest.nodes, &scope.writes) {
                ranges.assume(&test);
                assumed.push(test);
            }
        }
    }
    assumed
}

/// That the columns of `p[i * stride + j]` fit in a row, where the stride is given apart from the loops' bounds.
fn rows_fit(nest: &Nest, memory: &Memory) -> Vec<Affine> {
    let context = Context::new(memory, &nest.assumed);
    let (scope, mut assumed) = (Scope::new(&context, &nest.nodes), Vec::new());
    for written in scope.sites.iter().filter(|site| site.access.writes) {
        let Some((_, stride)) = written
            .subscripts
            .iter()
            .flatten()
            .last()
            .and_then(|last| last.row_and_stride())
        else {
            continue;
        };
        let sites = || {
            scope
                .sites
                .iter()
                .filter(|site| site.access.base == written.access.base)
        };
        let ends = |greatest: bool| {
            sites()
                .map(|site| site.extreme(&site.subscripts.as_ref()?.last()?.column(), greatest))
                .collect::<Option<Vec<_>>>()
        };
        let low = ends(false).and_then(|ends| ends.into_iter().reduce(|a, b| a.min(&b)));
        let high = ends(true).and_then(|ends| ends.into_iter().reduce(|a, b| a.max(&b)));
        let Some(width) = low.zip(high).map(|(low, high)| high.minus(&low).offset(1)) else {
            continue;
        };
        let is_own = stride
            .values()
            .iter()
            .any(|value| !width.values().contains(value));
        let test = stride.minus(&width);
        if is_own
            && is_testable(&test, &nest.nodes, &scope.writes)
            && !assumed.contains(&test)
            && !context.implies(&test)
        {
            assumed.push(test);
        }
    }
    assumed
}
