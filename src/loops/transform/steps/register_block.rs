//! Register blocks: a few iterations of some outer loops run together in an inner one.
//!
//! ```c
//! for (i = 0; i < n; i++) {            for (i = 0; i < n - 1; i += 2) {
//!     P(i);                                for (b = 0; b < 2; b++) P(i + b);
//!     for (k = 0; k < m; k++)    =>        double y_0 = y[i], y_1 = y[i + 1];
//!         y[i] += S(i, k);                 for (k = 0; k < m; k++) { y_0 += S(i, k); y_1 += S(i + 1, k); }
//! }                                        y[i] = y_0; y[i + 1] = y_1;
//!                                      } /* and the same for the iteration left over */
//! ```
//!
//! A *block* is the short loops, like that over `b`, of the loops met so far. It sinks one level at
//! a time, and each move is proved. Where the next loop's bounds depend on the block, it sinks only
//! into the part that all its iterations share. What is left on either side is an *edge*.

use super::copies::{after, before, can_run};
use super::separate::{chain, isolate, outward_tests};
use super::unroll::{check_copies, main_and_rest};
use super::{Given, accumulators, interchange};
use crate::loops::dependence::{Condition, Loop, Node, Scope, Span};
use crate::loops::ir::{Name, Type};
use crate::loops::refusal::{Action, Attempt, Cause, Failure, Result, WayOut};
use crate::loops::transform::names::{Catalogue, suffixed};
use crate::loops::transform::state::{State, Work, holds, is_named};
use crate::loops::transform::step::OneOrEach;

/// A name that no user can type. A loop has it while the block is about to sink into it.
const SHARED: &str = "";

pub fn register_block(
    state: &mut State,
    given: Given,
    loops: &[String],
    size: &OneOrEach,
    across: &str,
) -> Result<()> {
    let catalogue = Catalogue::new(state);
    let typed: Vec<&str> = loops.iter().map(String::as_str).chain([across]).collect();
    let names = catalogue.nested(&typed)?;
    catalogue.check_distinct(&names)?;
    let (blocked, across) = (&names[..loops.len()], &names[loops.len()]);
    let attempt = &Attempt::new(Action::Block, blocked, catalogue.origin_of(&names[0]));
    let order = catalogue.by_depth(&names);
    if let Some(inner) = blocked.iter().find(|own| catalogue.encloses(across, own)) {
        let advice = "`interchange` them first";
        return Err(attempt.reject(format_args!("`{inner}` is inside `{across}`; {advice}")));
    }
    (order.windows(2)).try_for_each(|pair| catalogue.check_encloses(&pair[0], &pair[1]))?;
    let level = |name: &Name| Level {
        name: name.clone(),
        size: (blocked.iter().position(|own| own == name)).map_or(1, |at| size.of(at).into()),
    };
    let levels: Vec<Level> = order.iter().map(level).collect();
    let blocking = Blocking {
        listed: blocked,
        across,
        attempt,
    };
    state.rewrite(&order[0], given, |work, nodes| {
        work.each_loop(nodes, &order[0], &mut |work, outer| {
            let nodes = blocking.sink(work, &[], vec![outer.into()], &levels);
            nodes.map_err(|failure| in_users_terms(failure, blocked))
        })
    })
}

/// The short loops do not exist after a refusal, so it names those that they were made from.
fn in_users_terms(mut failure: Failure, blocked: &[Name]) -> Failure {
    if let Failure::Refused(refusal) = &mut failure
        && let Cause::Dependence(conflict) = &mut refusal.cause
    {
        let distances = conflict.distances.iter_mut().map(|(name, _)| name);
        let mut names: Vec<&mut Name> = distances.chain(&mut conflict.separated_over).collect();
        if let Some(WayOut::Skew { inner, outer, .. }) = &mut conflict.way_out {
            names.extend([inner, outer]);
        }
        for name in names {
            let whole = name.strip_suffix(".block");
            if let Some(own) = blocked.iter().find(|own| Some(&***own) == whole) {
                *name = own.clone();
            }
        }
    }
    failure
}

/// A loop that the step names, and its iterations in a block.
struct Level {
    name: Name,
    size: i128,
}

struct Blocking<'a> {
    listed: &'a [Name],
    across: &'a Name,
    attempt: &'a Attempt,
}

fn is_shared(node: &Node) -> bool {
    is_named(node, SHARED)
}

impl Blocking<'_> {
    /// What runs `body` for each iteration of the block. `levels` are those still to come.
    fn sink(
        &self,
        work: &mut Work,
        block: &[Loop],
        body: Vec<Node>,
        levels: &[Level],
    ) -> Result<Vec<Node>> {
        let leads_on = |node: &Node| levels.iter().all(|level| holds(node, &level.name));
        let mut nodes = Vec::new();
        if block.is_empty() {
            for node in body {
                nodes.extend(match node {
                    _ if !leads_on(&node) => vec![node],
                    Node::Loop(counted) => self.enter(work, block, counted, levels)?,
                    _ => vec![work.map_bodies(node, &mut |work, inner| {
                        self.sink(work, block, inner, levels)
                    })?],
                });
            }
            return Ok(nodes);
        }
        let whole = Node::nested(block, body.clone());
        for node in body {
            match node {
                _ if !leads_on(&node) => nodes.push(node),
                Node::Loop(counted) => nodes.extend(self.cut(work, block, &whole[0], counted)?),
                _ => return Err(self.attempt.reject("a test lies between the loops")),
            }
        }
        let (whole, mut done) = (Node::nested(block, nodes).remove(0), Vec::new());
        for piece in isolate(work, whole, &is_shared, self.attempt)? {
            done.extend(match self.lifted(work, &piece)? {
                Some(shared) => self.enter(work, block, shared, levels)?,
                None => self.edge(work, block, piece),
            });
        }
        Ok(done)
    }

    /// The part of a loop that all iterations of the block run, between its edges.
    fn cut(&self, work: &Work, block: &[Loop], whole: &Node, mut own: Loop) -> Result<Vec<Node>> {
        let crossed = std::iter::successors(Some(whole), |node| node.bodies().first()?.first());
        let crossed: Vec<_> = crossed.take(block.len()).map(|node| (node, 0)).collect();
        // A block is never empty, so no test is needed.
        outward_tests(work, &crossed, &own.span, self.attempt)?;
        let spans = || block.iter().map(|header| &header.span);
        if own.span.step.abs() > 1 && spans().any(|span| own.span.first.mentions(span.counter)) {
            let why = "strides from a start that differs within a block";
            return Err(self.attempt.reject(format_args!("`{}` {why}", own.name())));
        }
        let mut edges = [None, None];
        if spans().any(|span| own.span.depends_on(span.counter)) {
            let narrowest = |bound, greatest| {
                let wider = |sum, span: &Span| span.widest(&sum, greatest);
                spans().rev().fold(Clone::clone(bound), wider)
            };
            let common = Span {
                first: narrowest(&own.span.first, own.span.step > 0),
                last: narrowest(&own.span.last, own.span.step < 0),
                ..own.span.clone()
            };
            let mut context = work.context.clone();
            context.spans.extend(spans().cloned());
            edges = [before(&own, &common), after(&own, &common)].map(|edge| {
                let mut edge = edge.filter(|edge| can_run(&context, edge))?;
                edge.names = suffixed(&own.names, "edge");
                Some(edge.into())
            });
            own.fits_var &= common.first == own.span.first;
            (own.span, own.tile_end) = (common, None);
        }
        own.doubt_pragmas();
        own.names = own.names.iter().cloned().chain([SHARED.into()]).collect();
        let [early, late] = edges;
        Ok(early.into_iter().chain([own.into()]).chain(late).collect())
    }

    /// The shared loop of a piece that has one, once it is proved that it may go around the block.
    fn lifted(&self, work: &Work, piece: &Node) -> Result<Option<Loop>> {
        let chain = chain(piece, &is_shared);
        let loops: Vec<&Loop> = chain.iter().filter_map(|own| own.0.as_loop()).collect();
        let Some((shared, block)) = loops.split_last().filter(|_| piece.any(&is_shared)) else {
            return Ok(None);
        };
        let scope = Scope::new(&work.context, std::slice::from_ref(piece));
        let swapped = Condition::leads_positive(&scope.distances(block))
            .and(Condition::less(&scope.distance(&shared.span), &0.into()));
        let proof = (scope.prove(|_, _| Some(swapped.clone())))
            .map_err(|conflict| self.attempt.refuse(conflict.or_skew()))?;
        let mut shared = Loop::clone(shared);
        shared.names = shared.names[..shared.names.len() - 1].into();
        proof.defuse_overflow(&mut shared.body);
        Ok(Some(shared))
    }

    /// The loop with the block inside it. If it is one of the levels, it adds to the block.
    fn enter(
        &self,
        work: &mut Work,
        block: &[Loop],
        counted: Loop,
        levels: &[Level],
    ) -> Result<Vec<Node>> {
        let (size, levels) = match levels {
            [level, inner @ ..] if counted.is_named(&level.name) => (level.size, inner),
            _ => (1, levels),
        };
        if levels.is_empty() {
            return accumulators::unrolled(work, counted, block, self.attempt);
        }
        let (mut parts, mut larger) = (vec![counted.clone().into()], block.to_vec());
        if size > 1 {
            check_copies(&counted, size)?;
            let short = short_loop(work, &counted, size);
            let value = (counted.span.value()).plus_times(counted.span.step, &short.span.value());
            let mut body = counted.body.clone();
            (body.iter_mut()).for_each(|node| node.substitute(counted.span.counter, &value));
            parts = main_and_rest(counted, size, body);
            larger.push(short);
        }
        let fill = |(part, block): (Node, &[Loop])| {
            work.map_bodies(part, &mut |work, body| self.sink(work, block, body, levels))
        };
        parts.into_iter().zip([&larger, block]).map(fill).collect()
    }

    /// The piece with the block's short loops in the order of `loops`, if that is legal. The last listed runs
    /// along memory, and a compiler that sees the sums set up in that order keeps them in vectors.
    fn as_listed(&self, work: &mut Work, block: &[Loop], piece: Node) -> Vec<Node> {
        let is_short = |name: &Name| block.iter().any(|header| header.is_named(name));
        let mut order = suffixed(self.listed, "block").to_vec();
        order.retain(is_short);
        match block.last().map(Loop::name) {
            Some(innermost)
                if order.len() == block.len() && *order[order.len() - 1] != *innermost =>
            {
                interchange::rearranged(work, piece.clone(), &order, innermost, self.attempt)
                    .unwrap_or_else(|_| vec![piece])
            }
            _ => vec![piece],
        }
    }

    /// A piece beside the shared loop. In an edge, the innermost loop of the step goes outside if it
    /// may, so that the sums of several elements are under way at once.
    fn edge(&self, work: &mut Work, block: &[Loop], piece: Node) -> Vec<Node> {
        let mut edges = Vec::new();
        piece.walk(&mut |node| {
            let name = node.as_loop().map(|counted| &counted.names[0]);
            edges.extend(name.filter(|name| name.ends_with(".edge") && holds(node, self.across)));
        });
        let [edge] = edges[..] else {
            return self.as_listed(work, block, piece);
        };
        let short = block.iter().map(|header| &header.names[0]);
        let order: Vec<Name> = ([self.across].into_iter().chain(short).chain([edge]))
            .cloned()
            .collect();
        interchange::rearranged(work, piece.clone(), &order, self.across, self.attempt)
            .unwrap_or_else(|_| vec![piece])
    }
}

/// The loop over the iterations of `counted` in one block, which counts from 0.
fn short_loop(work: &mut Work, counted: &Loop, size: i128) -> Loop {
    let var = (work.kernel).fresh(&format!("{}_b", counted.var.name), Type::INT);
    let span = Span {
        counter: var.id,
        first: 0.into(),
        last: (size - 1).into(),
        step: 1,
    };
    counted.derived(var, span, "block")
}
