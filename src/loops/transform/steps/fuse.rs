//! Fusion: two loops in one, over the iterations that both have.
//!
//! ```c
//! for (i = 0; i < n; i++) S(i);          for (i = 0; i < min(n, 1); i++) S(i);
//! for (i = 1; i < n; i++) T(i);    =>    for (i = 1; i < n; i++) { S(i); T(i); }
//! ```
//!
//! Iterations pair up by the counters' values, or by their number if the loops step differently.

use std::sync::Arc;

use super::Given;
use super::copies::{after, before, can_run, with_new_locals};
use crate::loops::dependence::{
    Condition, Loop, Memory, Node, Overlap, Scope, Site, Span, Writes, accesses_within,
};
use crate::loops::ir::{Stmt, VarId};
use crate::loops::refusal::{Action, Attempt, Cause, Distance, Result, WayOut};
use crate::loops::transform::assume::is_testable;
use crate::loops::transform::names::Catalogue;
use crate::loops::transform::state::{State, Work, holds, is_named, twin};

const APART: &str = "they do not follow one another in one block; fuse the loops around them first";

pub fn fuse(state: &mut State, given: Given, loops: &[String]) -> Result<()> {
    let catalogue = Catalogue::new(state);
    let mut names: Vec<_> = loops
        .iter()
        .map(|name| catalogue.one(name))
        .collect::<Result<_>>()?;
    catalogue.check_distinct(&names)?;
    names.sort_by_key(|name| {
        catalogue
            .loops
            .iter()
            .position(|named| named.names.contains(name))
    });
    let origins: Vec<_> = names
        .iter()
        .map(|name| catalogue.origin_of(name).clone())
        .collect();
    for (second, origin) in names.iter().zip(&origins).skip(1) {
        let mut fusion = Fusion {
            names: [&names[0], second],
            attempt: Attempt::new(Action::Fuse, &[names[0].clone(), second.clone()], origin),
            is_done: false,
        };
        fusion.join_nests(state, given.0)?;
        state.rewrite(second, given, |work, nodes| fusion.everywhere(work, nodes))?;
        if !fusion.is_done {
            return Err(fusion.attempt.reject(APART));
        }
    }
    Ok(())
}

struct Fusion<'a> {
    names: [&'a str; 2],
    attempt: Attempt,
    is_done: bool,
}

impl Fusion<'_> {
    /// Makes one nest of those from the first loop's to the second's, if the loops are outermost.
    fn join_nests(&self, state: &mut State, memory: &Memory) -> Result<()> {
        let find = |name: &str| {
            state
                .nests
                .iter()
                .position(|nest| nest.nodes.iter().any(|node| is_named(node, name)))
        };
        let (Some(start), Some(end)) = (find(self.names[0]), find(self.names[1])) else {
            return Ok(());
        };
        for _ in start..end {
            let Some(gap) = state.nests[start + 1].gap.clone() else {
                return Ok(());
            };
            let next = Arc::unwrap_or_clone(state.nests.remove(start + 1));
            let nest = Arc::make_mut(&mut state.nests[start]);
            let lead = [gap, next.lead].concat();
            if let Some(stmt) = lead
                .iter()
                .find(|stmt| interferes(stmt, &nest.original, memory))
            {
                return Err(self
                    .attempt
                    .refuse(Cause::StatementBetween(stmt.origin().clone())));
            }
            let writes = Writes::of_nodes(memory, &nest.nodes);
            if !next
                .assumed
                .iter()
                .all(|test| is_testable(test, &next.nodes, &writes))
                || !next.tests.iter().all(|test| writes.keeps(test))
            {
                return Err(self.attempt.refuse(Cause::AssumptionWritten));
            }
            nest.lead.extend(lead);
            nest.original.extend(next.original);
            nest.nodes.extend(next.nodes);
            nest.assumed.extend(next.assumed);
            nest.tests.extend(next.tests);
            // One nest may use the variable that the other counts in.
            let nodes = nest.nodes.clone();
            nest.nodes.iter_mut().for_each(|node| {
                node.walk_mut(&mut |inner| {
                    if let Node::Loop(counted) = inner {
                        counted.borrows_var &=
                            !nodes.iter().any(|other| other.mentions(&counted.var));
                    }
                });
            });
        }
        Ok(())
    }

    fn everywhere(&mut self, work: &mut Work, nodes: Vec<Node>) -> Result<Vec<Node>> {
        let mut done: Vec<Node> = Vec::new();
        for node in nodes {
            match done
                .iter()
                .rposition(|earlier| is_named(earlier, self.names[0]))
            {
                Some(start) if is_named(&node, self.names[1]) => {
                    let run = done.drain(start..).chain([node]).collect();
                    done.extend(self.run(work, run)?);
                }
                _ if holds(&node, self.names[1]) => {
                    done.push(work.map_bodies(node, &mut |work, body| self.everywhere(work, body))?)
                }
                _ => done.push(node),
            }
        }
        Ok(done)
    }

    /// Fuses the first and the last of the nodes. Those in between go before both, or else after.
    fn run(&mut self, work: &mut Work, mut nodes: Vec<Node>) -> Result<Vec<Node>> {
        self.is_done = true;
        let last = nodes.len() - 1;
        let writes = Writes::of_nodes(work.context.memory, &nodes);
        if let Some(value) = [0, last]
            .iter()
            .flat_map(|at| nodes[*at].sums())
            .flat_map(|sum| sum.values())
            .find(|value| !writes.keeps(&value.expr))
        {
            return Err(self.attempt.refuse(Cause::BoundWritten(value.expr.clone())));
        }
        let [Node::Loop(first), .., Node::Loop(second)] = &mut nodes[..] else {
            return Ok(nodes);
        };
        let pairs_by_value = first.span.step == second.span.step && first.span.step.abs() == 1;
        let counter = twin(work.kernel, &first.var).id;
        recount(first, &first.span.clone(), counter);
        recount(second, &first.span, counter);
        let span = first.span.clone();
        let early = self.prove(work, &mut nodes, &span, pairs_by_value)?;
        let (late, mut between) = (
            nodes.drain(1 + early..last).collect::<Vec<_>>(),
            nodes.drain(1..=early).collect::<Vec<_>>(),
        );
        if let [Node::Loop(first), Node::Loop(second)] = &nodes[..] {
            between.extend(merge(work, first, second));
        }
        Ok([between, late].concat())
    }

    /// Gives the number of nodes in between that go first.
    fn prove(
        &self,
        work: &Work,
        nodes: &mut [Node],
        span: &Span,
        may_shift: bool,
    ) -> Result<usize> {
        let (scope, last) = (Scope::new(&work.context, nodes), nodes.len() - 1);
        let attempt = |early: usize, shift: i128| {
            let swapped = |a: &Site, b: &Site| match (a.route[0].index, b.route[0].index) {
                (0, to) if to == last => {
                    Some(Condition::less(&scope.distance(span), &(-shift).into()))
                }
                (0, to) => (1..=early).contains(&to).then_some(Condition::TRUE),
                (from, to) => {
                    (to == last && (early + 1..last).contains(&from)).then_some(Condition::TRUE)
                }
            };
            scope.prove(swapped).map(|proof| (early, proof))
        };
        // What the second loop uses must be declared before the fused one.
        let is_needed = |at: &usize| {
            nodes[*at]
                .declared()
                .is_some_and(|var| nodes[last].mentions(var))
        };
        let least = (1..last).rfind(is_needed).unwrap_or(0);
        let first_try = attempt(least, 0);
        let found = first_try.or_else(|conflict| {
            (least + 1..last)
                .find_map(|early| attempt(early, 0).ok())
                .ok_or(conflict)
        });
        let (early, proof) = found.map_err(|mut conflict| {
            if may_shift && let Some((_, Distance::Fixed(back @ ..0))) = conflict.distances.first()
            {
                let by = (-back..=8 - back).find(|by| attempt(least, *by).is_ok());
                let name = self.names[1].into();
                conflict.way_out = (conflict.way_out).or(by.map(|by| WayOut::Shift { name, by }));
            }
            self.attempt.refuse(conflict)
        })?;
        proof.defuse_overflow(nodes);
        Ok(early)
    }
}

fn interferes(stmt: &Stmt, others: &[Stmt], memory: &Memory) -> bool {
    let theirs = accesses_within(others);
    accesses_within(std::slice::from_ref(stmt))
        .iter()
        .any(|own| {
            theirs.iter().any(|other| {
                (own.writes || other.writes) && memory.overlap(own, other) != Overlap::Never
            })
        })
}

/// Makes the loop count in `counter`, on the values that `model` steps through.
fn recount(counted: &mut Loop, model: &Span, counter: VarId) {
    let own = counted.span.clone();
    let is_aligned = own.step == model.step
        && (own.step.abs() == 1
            || own
                .first
                .distance_from(&model.first)
                .is_some_and(|gap| gap % own.step == 0));
    counted.span = match is_aligned {
        true => Span {
            counter,
            ..own.clone()
        },
        false => Span {
            counter,
            last: model
                .first
                .clone()
                .plus_times(model.step, &own.reach().floor(own.step.abs())),
            ..model.clone()
        },
    };
    let number = model
        .ahead(&model.first, &counted.span.value())
        .floor(model.step.abs());
    let value = if is_aligned {
        counted.span.value()
    } else {
        own.first.clone().plus_times(own.step, &number)
    };
    counted
        .body
        .iter_mut()
        .for_each(|node| node.substitute(own.counter, &value));
    counted.fits_var &= is_aligned;
    counted.tile_end = counted
        .tile_end
        .take()
        .map(|(end, name)| (end.substitute(own.counter, &value), name));
}

fn merge(work: &mut Work, first: &Loop, second: &Loop) -> Vec<Node> {
    let (a, b) = (&first.span, &second.span);
    let span = Span {
        first: work.context.simplify(&a.later(&a.first, &b.first)),
        last: work.context.simplify(&a.earlier(&a.last, &b.last)),
        ..a.clone()
    };
    let mut fused = first.around(
        [
            first.body.clone(),
            with_new_locals(second.body.clone(), work.kernel),
        ]
        .concat(),
    );
    fused.names = first
        .names
        .iter()
        .chain(
            second
                .names
                .iter()
                .filter(|name| !first.names.contains(name)),
        )
        .cloned()
        .collect();
    fused.fits_var &= span.first == a.first;
    fused.doubt_pragmas();
    let ends = |piece: fn(&Loop, &Span) -> Option<Loop>| {
        [first, second]
            .into_iter()
            .filter_map(|own| piece(own, &span))
            .filter(|end| can_run(&work.context, end))
            .collect()
    };
    let (early, late): (Vec<Loop>, Vec<Loop>) = (ends(before), ends(after));
    early
        .into_iter()
        .chain([Loop { span, ..fused }])
        .chain(late)
        .map(Node::Loop)
        .collect()
}
