//! Unroll-and-jam.
//!
//! ```c
//! for (i = 0; i < 9; i++)             for (i = 0; i < 8; i += 2)
//!     for (j = 0; j < n; j++)    =>       for (j = 0; j < n; j++) { S(i, j); S(i + 1, j); }
//!         S(i, j);                    for (; i < 9; i++)
//!                                         for (j = 0; j < n; j++) S(i, j);
//! ```
//!
//! Where an inner loop's bounds depend on `i`, the copies share the part that all of them run. An
//! inner loop whose bounds come from data stays apart in each copy.

use std::cell::LazyCell;

use super::copies::{after, before};
use super::{Given, jam_tested, unroll};
use crate::loops::dependence::{Condition, Loop, Node, Proof, Scope, Site, Span, Writes};
use crate::loops::ir::{Kernel, Name, Origin, StmtKind};
use crate::loops::refusal::{Action, Conflict, Distance, Failure, Result, WayOut};
use crate::loops::transform::names::Catalogue;
use crate::loops::transform::state::{State, Work};
use crate::loops::transform::warning::{Shortfall, Warning};

pub fn unroll_and_jam(
    state: &mut State,
    given: Given,
    typed: &str,
    factor: u32,
    past_tests: bool,
) -> Result<()> {
    let name = Catalogue::new(state).one(typed)?;
    let (mut number, mut warnings) = (0, Vec::new());
    let mut change = |work: &mut Work, counted: Loop| {
        number += 1;
        let (memory, factor) = (work.context.memory, i128::from(factor));
        let mut copies = unroll::copies(work, &counted, factor)?;
        let writes = LazyCell::new(|| Writes::of_nodes(memory, &counted.body));
        let jam = Jam {
            counted: &counted,
            factor,
            past_tests,
            writes: &|| LazyCell::force(&writes),
        };
        let proofs = work.jam_proofs;
        let for_any_factor = proofs.get((name.clone(), number, past_tests), |_| {
            jam.prove(work, false).ok()
        });
        let proof = for_any_factor
            .map_or_else(|| jam.prove(work, true), Ok)
            .map_err(|conflict| jam.refuse(conflict))?;
        copies
            .iter_mut()
            .for_each(|copy| proof.defuse_overflow(copy));
        let body = jam.merge(&counted.body, copies, work.kernel);
        jam.warn(&counted.body, &mut warnings);
        drop(writes);
        Ok(unroll::main_and_rest(counted, factor, body))
    };
    state.rewrite(&name, given, |work, nodes| {
        work.each_loop(nodes, &name, &mut change)
    })?;
    state.warnings.extend(warnings);
    Ok(())
}

/// The first named loop in a node that does not merge, and what keeps its copies apart.
fn first_loop(node: &Node) -> Option<(&Origin, Name)> {
    match node {
        Node::Loop(inner) if inner.names.is_empty() => None,
        Node::Loop(inner) => Some((&inner.origin, "its bounds differ from copy to copy".into())),
        Node::Code(code) if code.stmt.is_loop() => {
            Some((code.stmt.origin(), code.irregular.clone()?))
        }
        _ => {
            let (origin, _) = node.bodies().iter().flatten().find_map(first_loop)?;
            Some((
                origin,
                "it is under a test that differs from copy to copy".into(),
            ))
        }
    }
}

/// How the copies of a node become one.
#[derive(Clone, Copy, PartialEq)]
enum Merging {
    /// They have the same header.
    Always,
    /// Only when all of them take this arm of their `if`.
    InArm(usize),
}

struct Jam<'a, 'm> {
    counted: &'a Loop,
    factor: i128,
    past_tests: bool,
    /// Those of the loop's body. Nests with constant bounds never need them.
    writes: &'a dyn Fn() -> &'a Writes<'m>,
}

impl Jam<'_, '_> {
    /// Whether the copies of this node of the body become one.
    fn merges(&self, node: &Node) -> bool {
        self.merging(node).is_some()
    }

    fn merging(&self, node: &Node) -> Option<Merging> {
        let counter = self.counted.span.counter;
        let is_common = |value: &std::sync::Arc<crate::loops::dependence::Value>| {
            value
                .bindings
                .iter()
                .all(|(_, bound)| !bound.mentions(counter))
                && (self.writes)().keeps(&value.expr)
        };
        let has_common_values =
            || (node.sums().iter()).all(|sum| sum.values().iter().all(is_common));
        let is_same_test =
            || node.sums().iter().all(|sum| !sum.mentions(counter)) && has_common_values();
        let arm =
            || (node.bodies().iter()).position(|body| body.iter().any(|inner| self.merges(inner)));
        match node {
            Node::Loop(inner) => {
                let is_aligned = inner.span.step.abs() == 1 || !inner.span.first.mentions(counter);
                (is_aligned && has_common_values()).then_some(Merging::Always)
            }
            Node::Guard(_) => (is_same_test() && arm().is_some()).then_some(Merging::Always),
            Node::Code(code) => {
                let StmtKind::If(test, ..) = code.stmt.kind() else {
                    return None;
                };
                let arm = arm()?;
                match is_same_test() && (self.writes)().keeps(test) {
                    true => Some(Merging::Always),
                    false => {
                        (self.past_tests && !test.has_side_effects()).then_some(Merging::InArm(arm))
                    }
                }
            }
        }
    }

    /// Notes the loops among `nodes` whose copies stay apart.
    fn warn(&self, nodes: &[Node], warnings: &mut Vec<Warning>) {
        for node in nodes {
            if self.merges(node) {
                (node.bodies().iter()).for_each(|body| self.warn(body, warnings));
            } else if let Some((origin, why)) = first_loop(node) {
                let jammed = self.counted.name().into();
                let (origin, shortfall) = (origin.clone(), Shortfall::LoopsApart { jammed, why });
                warnings.push(Warning { origin, shortfall });
            }
        }
    }

    /// `within_block` limits the proof to iterations that this factor brings together.
    fn prove(&self, work: &Work, within_block: bool) -> Result<Proof, Conflict> {
        let nodes = [self.counted.clone().into()];
        let (scope, span) = (Scope::new(&work.context, &nodes), &self.counted.span);
        let mut together = vec![Condition::less(&0.into(), &scope.distance(span))];
        if within_block {
            let block = span
                .ahead(&span.first, &span.value())
                .floor(self.factor * span.step.abs());
            let start = span
                .first
                .clone()
                .plus_times(self.factor * span.step, &block);
            let end = start.offset((self.factor - 1) * span.step);
            together.extend(
                [
                    span.ahead(&scope.later(&span.value()), &end),
                    span.ahead(&end, &span.last),
                ]
                .map(Condition::NotNegative),
            );
        }
        scope.prove(|a, b| {
            Some(
                self.overtakes(&scope, a, b)?
                    .and(Condition::All(together.clone())),
            )
        })
    }

    /// When `b` of a later copy runs before `a` once the copies are merged.
    fn overtakes(&self, scope: &Scope, a: &Site, b: &Site) -> Option<Condition> {
        let merged = a.around()[..a.shared_turns(b)]
            .iter()
            .skip(1)
            .take_while(|turn| self.merges(turn.node))
            .count();
        let (parent, own, other) = (
            a.around().get(merged)?,
            a.route[merged + 1].index,
            b.route.get(merged + 1)?.index,
        );
        let loops: Vec<&Loop> = a.route[1..=merged]
            .iter()
            .filter_map(|turn| turn.node.as_loop())
            .collect();
        let distances = scope.distances(&loops);
        let mut cases = vec![Condition::leads_negative(&distances)];
        let siblings = &parent.node.bodies()[parent.arm];
        // The tests of all copies go before their arms.
        let is_early_test = other == own
            && b.route.len() == merged + 2
            && matches!(self.merging(&siblings[own]), Some(Merging::InArm(_)));
        if is_early_test
            || other < own && siblings[other..=own].iter().any(|node| self.merges(node))
        {
            cases.push(Condition::All(
                distances.into_iter().map(Condition::Zero).collect(),
            ));
        }
        Some(Condition::Any(cases))
    }

    fn refuse(&self, mut conflict: Conflict) -> Failure {
        if let Some((_, Distance::Fixed(distance @ 2..))) = conflict.distances.first() {
            conflict
                .way_out
                .get_or_insert(WayOut::FactorUpTo(*distance));
        }
        self.counted
            .attempt(Action::Jam(self.factor))
            .refuse(conflict.or_skew())
    }

    /// One list from the copies of `model`. Statements between merged nodes stay together, copy by copy.
    fn merge(&self, model: &[Node], copies: Vec<Vec<Node>>, kernel: &mut Kernel) -> Vec<Node> {
        let mut copies: Vec<_> = copies.into_iter().map(Vec::into_iter).collect();
        let mut merged = Vec::with_capacity(model.len() * copies.len());
        for run in model.chunk_by(|a, b| !self.merges(a) && !self.merges(b)) {
            match &run[0] {
                first if self.merges(first) => merged.extend(self.merge_node(
                    first,
                    copies.iter_mut().filter_map(Iterator::next).collect(),
                    kernel,
                )),
                _ => copies
                    .iter_mut()
                    .for_each(|copy| merged.extend(copy.take(run.len()))),
            }
        }
        merged
    }

    fn merge_node(&self, model: &Node, mut copies: Vec<Node>, kernel: &mut Kernel) -> Vec<Node> {
        if let Some(Merging::InArm(arm)) = self.merging(model) {
            let bodies = copies.iter().map(|copy| copy.bodies()[arm].clone());
            let merged = self.merge(&model.bodies()[arm], bodies.collect(), kernel);
            return jam_tested::either(copies, arm, merged, kernel);
        }
        let mut node = copies[0].around(0, Vec::new());
        let (mut early, mut late) = (Vec::new(), Vec::new());
        if let Node::Loop(common) = &mut node {
            common.doubt_pragmas();
            if common.span.depends_on(self.counted.span.counter) {
                common.span = self.common_part(&common.span);
                common.fits_var = false;
                early.extend(
                    copies
                        .iter()
                        .filter_map(|copy| before(copy.as_loop()?, &common.span))
                        .map(Node::Loop),
                );
                late.extend(
                    copies
                        .iter()
                        .filter_map(|copy| after(copy.as_loop()?, &common.span))
                        .map(Node::Loop),
                );
            }
        }
        for (arm, body) in model.bodies().iter().enumerate() {
            node.bodies_mut()[arm] = self.merge(
                body,
                copies
                    .iter_mut()
                    .map(|copy| std::mem::take(&mut copy.bodies_mut()[arm]))
                    .collect(),
                kernel,
            );
        }
        early.into_iter().chain([node]).chain(late).collect()
    }

    /// A part of an inner loop's span that every copy runs.
    fn common_part(&self, inner: &Span) -> Span {
        let outer = &self.counted.span;
        let block = Span {
            first: outer.value(),
            last: outer.value().offset((self.factor - 1) * outer.step),
            ..outer.clone()
        };
        Span {
            first: block.widest(&inner.first, inner.step > 0),
            last: block.widest(&inner.last, inner.step < 0),
            ..inner.clone()
        }
    }
}
