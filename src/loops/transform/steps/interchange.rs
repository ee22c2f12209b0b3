//! Interchange: nested loops in another order, over the same iterations.
//!
//! ```c
//! for (i = 0; i < n; i++)             for (j = 0; j < n - 1; j++)
//!     for (j = 0; j < i; j++)    =>       for (i = j + 1; i < n; i++)
//!         S(i, j);                            S(i, j);
//! ```

use super::Given;
use super::separate::{chain, isolate, outward_tests};
use crate::loops::dependence::{Affine, Condition, Context, Loop, Node, Scope, Span};
use crate::loops::ir::Name;
use crate::loops::refusal::{Action, Attempt, Result};
use crate::loops::transform::names::Catalogue;
use crate::loops::transform::state::{State, Work, holds, is_named};

pub fn interchange(state: &mut State, given: Given, loops: &[String]) -> Result<()> {
    let catalogue = Catalogue::new(state);
    let order = catalogue.nested(loops)?;
    catalogue.check_distinct(&order)?;
    let now = catalogue.by_depth(&order);
    now.windows(2)
        .try_for_each(|pair| catalogue.check_encloses(&pair[0], &pair[1]))?;
    if now == order {
        return Ok(());
    }
    let mut change = |work: &mut Work, outer: Loop| {
        let attempt = &Attempt::new(Action::Interchange, &order, &outer.origin);
        rearranged(work, outer.into(), &order, &now[now.len() - 1], attempt)
    };
    state.rewrite(&now[0], given, |work, nodes| {
        work.each_loop(nodes, &now[0], &mut change)
    })
}

/// The nest with the loops in that order. `innermost` is the one of them that is now inside the others.
pub fn rearranged(
    work: &mut Work,
    outer: Node,
    order: &[Name],
    innermost: &str,
    attempt: &Attempt,
) -> Result<Vec<Node>> {
    let (is_innermost, mut nodes) = (|node: &Node| is_named(node, innermost), Vec::new());
    for piece in isolate(work, outer, &is_innermost, attempt)? {
        nodes.extend(if order.iter().all(|name| holds(&piece, name)) {
            reorder(work, piece, order, &is_innermost, attempt)?
        } else {
            vec![piece]
        });
    }
    Ok(nodes)
}

fn reorder(
    work: &mut Work,
    piece: Node,
    order: &[Name],
    is_innermost: &impl Fn(&Node) -> bool,
    attempt: &Attempt,
) -> Result<Vec<Node>> {
    let nodes = [piece];
    let chain = chain(&nodes[0], is_innermost);
    let loops: Vec<&Loop> = chain
        .iter()
        .filter_map(|(node, _)| node.as_loop())
        .collect();
    let ranks = ranks(&loops, order);
    let mut tests = Vec::new();
    for (at, (node, _)) in chain.iter().enumerate() {
        if let Some(moved) = node.as_loop() {
            tests.extend(outward_tests(work, &chain[..at], &moved.span, attempt)?);
        }
    }
    let scope = Scope::new(&work.context, &nodes);
    let distances = scope.distances(&loops);
    let reordered: Vec<Affine> = (0..loops.len())
        .filter_map(|rank| Some(distances[ranks.iter().position(|own| *own == rank)?].clone()))
        .collect();
    let swapped = Condition::leads_positive(&distances).and(Condition::leads_negative(&reordered));
    let proof = scope
        .prove(|_, _| Some(swapped.clone()))
        .map_err(|conflict| attempt.refuse(conflict.or_skew()))?;

    let (headers, leftover) = permute(&work.context, &loops, ranks);
    let conditions = chain
        .iter()
        .rev()
        .filter(|(node, _)| node.as_loop().is_none());
    let body = conditions.fold(loops[loops.len() - 1].body.clone(), |body, (node, arm)| {
        vec![node.around(*arm, body)]
    });
    let mut nest = headers
        .iter()
        .rev()
        .fold(Node::guarded(leftover, body), |body, header| {
            vec![header.around(body).into()]
        });
    proof.defuse_overflow(&mut nest);
    Ok(Node::guarded(tests, nest))
}

/// The new depth of each loop. Those that are not named keep theirs.
fn ranks(loops: &[&Loop], order: &[Name]) -> Vec<usize> {
    let listed = |counted: &Loop| order.iter().position(|name| counted.is_named(name));
    let depths: Vec<usize> = (0..loops.len())
        .filter(|at| listed(loops[*at]).is_some())
        .collect();
    loops
        .iter()
        .enumerate()
        .map(|(at, counted)| {
            listed(counted)
                .and_then(|rank| depths.get(rank).copied())
                .unwrap_or(at)
        })
        .collect()
}

/// The headers in their new order, and tests for what their bounds cannot express.
fn permute(context: &Context, loops: &[&Loop], mut ranks: Vec<usize>) -> (Vec<Loop>, Vec<Affine>) {
    let mut headers: Vec<Loop> = loops
        .iter()
        .map(|counted| Loop {
            fits_var: false,
            ..counted.around(Vec::new())
        })
        .collect();
    headers.iter_mut().for_each(Loop::doubt_pragmas);
    let mut leftover = Vec::new();
    while let Some(at) = ranks.windows(2).position(|pair| pair[0] > pair[1]) {
        let mut context = context.clone();
        context
            .spans
            .extend(headers[..at].iter().map(|header| header.span.clone()));
        if headers[at + 1].span.depends_on(headers[at].span.counter) {
            (headers[at + 1].span, headers[at].span) = swap(
                context,
                &headers[at].span,
                &headers[at + 1].span,
                &mut leftover,
            );
        }
        headers.swap(at, at + 1);
        ranks.swap(at, at + 1);
    }
    (headers, leftover)
}

/// The spans of `inner`, now outside, and of `outer`, now inside it.
fn swap(
    mut context: Context,
    outer: &Span,
    inner: &Span,
    leftover: &mut Vec<Affine>,
) -> (Span, Span) {
    let widest = |bound, greatest| context.simplify(&outer.widest(bound, greatest));
    let mut outside = Span {
        first: widest(&inner.first, inner.step < 0),
        last: widest(&inner.last, inner.step > 0),
        ..inner.clone()
    };
    let mut tests = [
        inner.ahead(&inner.first, &inner.value()).conjuncts(),
        inner.ahead(&inner.value(), &inner.last).conjuncts(),
    ]
    .concat();
    if inner.first.mentions(outer.counter) && inner.step.abs() > 1 {
        outside.step = inner.sign();
        tests.push(inner.misalignment().times(-1));
    } else if inner.step.abs() > 1 {
        outside.first = inner.first.clone();
    }
    context.spans.push(outside.clone());
    let mut inside = tests.iter().fold(outer.clone(), narrowed);
    (inside.first, inside.last) = (
        context.simplify(&inside.first),
        context.simplify(&inside.last),
    );
    context.spans.push(inside.clone());
    leftover.extend(tests.into_iter().filter(|test| !context.implies(test)));
    (outside, inside)
}

/// The part of the span where `test` is not negative, if that can be solved for the counter.
fn narrowed(span: Span, test: &Affine) -> Span {
    let times = test.coefficient(span.counter);
    let rest = test.clone().plus_times(-times, &span.value());
    if times == 0 || rest.mentions(span.counter) {
        return span;
    }
    let bound = if times > 0 {
        rest.times(-1).ceiling(times)
    } else {
        rest.floor(-times)
    };
    if times.signum() == span.sign() {
        span.from(&bound)
    } else {
        span.through(&bound)
    }
}
