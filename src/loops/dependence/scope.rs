//! Finds the dependences that a new order of some code would reverse.

use std::sync::Arc;

use super::access::{Access, Base, accesses};
use super::affine::{Affine, Atom, Bindings, Value};
use super::condition::Condition;
use super::context::Context;
use super::explain;
use super::memory::{Overlap, Writes};
use super::nest::{Loop, Node};
use super::question::possible;
use super::reduction::Reduction;
use super::site::{self, Site};
use super::span::Span;
use crate::loops::ir::VarId;
use crate::loops::refusal::{Conflict, WayOut};

/// Marks the counters and changing values of the later of two accesses.
const LATER: u32 = 1 << 31;

/// The most pairs of accesses that one proof looks at: a few seconds' work.
const PAIR_LIMIT: usize = 50_000;

/// The accesses of one run of some nodes.
pub struct Scope<'a> {
    pub context: Context<'a>,
    pub sites: Vec<Site<'a>>,
    pub writes: Writes<'a>,
}

/// That a new order is right, given that these reductions are free to run in any order.
#[derive(Clone, Default)]
#[must_use]
pub struct Proof {
    pub reductions: Vec<Access>,
}

impl Proof {
    /// Makes the reordered reductions in `nodes` safe from overflow.
    pub fn defuse_overflow(&self, nodes: &mut [Node]) {
        let mut mark = |node: &mut Node| {
            if let Node::Code(code) = node
                && Reduction::overflows(&code.stmt)
            {
                let is_reordered = |own: &Access| {
                    own.reduction.is_some()
                        && self.reductions.iter().any(|other| other.base == own.base)
                };
                code.wraps |= accesses(&code.stmt).iter().any(is_reordered);
            }
        };
        if !self.reductions.is_empty() {
            nodes.iter_mut().for_each(|node| node.walk_mut(&mut mark));
        }
    }
}

impl<'a> Scope<'a> {
    pub fn new(context: &Context<'a>, nodes: &'a [Node]) -> Self {
        Self {
            context: context.clone(),
            sites: site::gather(context, nodes),
            writes: Writes::of_nodes(context.memory, nodes),
        }
    }

    /// `sum` as the later of two accesses sees it.
    pub fn later(&self, sum: &Affine) -> Affine {
        sum.replace(&|atom| match atom {
            Atom::Counter(id) if self.context.spans.iter().all(|span| span.counter != *id) => {
                Some(Affine::counter(VarId(id.0 | LATER)))
            }
            Atom::Value(value) if !self.writes.keeps(&value.expr) => {
                let bindings = value
                    .bindings
                    .iter()
                    .cloned()
                    .chain([(VarId(LATER), 0.into())])
                    .collect();
                Some(
                    Atom::Value(Arc::new(Value {
                        expr: value.expr.clone(),
                        bindings,
                    }))
                    .into(),
                )
            }
            _ => None,
        })
    }

    /// How far a loop has travelled from the earlier access to the later.
    pub fn distance(&self, span: &Span) -> Affine {
        span.ahead(&span.value(), &self.later(&span.value()))
    }

    pub fn distances(&self, loops: &[&Loop]) -> Vec<Affine> {
        loops
            .iter()
            .map(|counted| self.distance(&counted.span))
            .collect()
    }

    /// Proves that the result stays the same if accesses swap wherever `swapped` holds. That tells
    /// when the first access, which runs before the second now, would run after it.
    pub fn prove(
        &self,
        swapped: impl Fn(&Site, &Site) -> Option<Condition>,
    ) -> Result<Proof, Conflict> {
        let mut proof = Proof::default();
        for (a, b) in self.pairs()? {
            // Of the writes to a scalar that nothing reads, only the last must stay last.
            let is_overwritten = a.access.scalar() == b.access.scalar() && self.is_only_written(a);
            let matters = |swapped: Condition| {
                if is_overwritten {
                    swapped.and(self.may_be_last(b).map(&|sum| self.later(sum)))
                } else {
                    swapped
                }
            };
            let Some(meeting) = self.meeting(a, b, |a, b| swapped(a, b).map(matters)) else {
                continue;
            };
            if !self.commute(a, b) {
                return Err(self.conflict(a, b, &meeting));
            }
            if proof
                .reductions
                .iter()
                .all(|known| known.base != a.access.base)
            {
                proof.reductions.push(a.access.clone());
            }
        }
        Ok(proof)
    }

    /// Proves that two accesses, of which one writes, never touch the same memory where `when` holds.
    pub fn prove_apart(
        &self,
        when: impl Fn(&Site, &Site) -> Option<Condition>,
    ) -> Result<(), Conflict> {
        for (a, b) in self.pairs()? {
            if let Some(meeting) = self.meeting(a, b, &when) {
                let mut conflict = self.conflict(a, b, &meeting);
                // Only a scalar's partial results can be kept apart.
                let is_scalar = a.access.scalar().is_some();
                conflict
                    .way_out
                    .take_if(|way| *way == WayOut::Reassociate && !is_scalar);
                return Err(conflict);
            }
        }
        Ok(())
    }

    /// `meeting` is what holds when `a`, and later `b`, touch the same memory.
    pub fn conflict(&self, a: &Site, b: &Site, meeting: &Condition) -> Conflict {
        let shared = a.loops().zip(b.loops());
        let distances = shared
            .take_while(|(x, y)| x.span.counter == y.span.counter)
            .map(|(Loop { span, names, .. }, _)| {
                let distance = explain::distance(meeting, &self.distance(span), span.step);
                (names.first().cloned().unwrap_or_default(), distance)
            });
        Conflict {
            accesses: Ok(Box::new([a.touch(), b.touch()])),
            distances: distances.collect(),
            separated_over: None,
            way_out: explain::way_out(self.context.memory, a, b),
        }
    }

    /// The ordered pairs of accesses that could depend on one another.
    pub fn pairs(&self) -> Result<Vec<(&Site<'a>, &Site<'a>)>, Conflict> {
        let writes: Vec<&Site> = self
            .sites
            .iter()
            .filter(|site| site.access.writes)
            .collect();
        let mut pairs = Vec::new();
        for (write, other) in writes
            .iter()
            .flat_map(|write| self.sites.iter().map(move |other| (*write, other)))
        {
            if self.context.memory.overlap(&write.access, &other.access) != Overlap::Never {
                pairs.extend(
                    [(write, other)]
                        .into_iter()
                        .chain((!other.access.writes).then_some((other, write))),
                );
            }
            if pairs.len() > PAIR_LIMIT {
                return Err(Conflict::too_large(PAIR_LIMIT));
            }
        }
        Ok(pairs)
    }

    /// All that holds if both touch the same memory while `when` holds, unless they never do.
    pub fn meeting(
        &self,
        a: &Site,
        b: &Site,
        when: impl Fn(&Site, &Site) -> Option<Condition>,
    ) -> Option<Condition> {
        let (when, same_place) = (when(a, b)?, self.same_place(a, b)?);
        let meeting = Condition::All(vec![
            self.context.condition(),
            a.domain(0),
            b.domain(0).map(&|sum| self.later(sum)),
            same_place,
            when,
        ]);
        possible([&meeting]).then_some(meeting)
    }

    fn same_place(&self, a: &Site, b: &Site) -> Option<Condition> {
        let is_fixed = || !matches!(&a.access.base, Base::Pointee(pointer) if !self.writes.keeps(pointer) || a.has_counters(pointer));
        match self.context.memory.overlap(&a.access, &b.access) {
            Overlap::Never => return None,
            Overlap::SameBase if is_fixed() => {}
            Overlap::Perhaps
                if a.is_private() && a.access.base.reached() == b.access.base.reached() => {}
            _ => return Some(Condition::TRUE),
        }
        let own_copy = a
            .loops()
            .take(a.private_to.unwrap_or(0))
            .map(|counted| Condition::Zero(self.distance(&counted.span)));
        let mut conditions: Vec<_> = own_copy.collect();
        for (x, y) in a
            .subscripts
            .iter()
            .flatten()
            .zip(b.subscripts.iter().flatten())
        {
            match x
                .clone()
                .plus_times(-1, &y.map(&|sum| self.later(sum)))
                .is_zero()
            {
                Condition::Zero(difference)
                    if difference
                        .as_constant()
                        .is_some_and(|constant| constant != 0) =>
                {
                    return None;
                }
                equal => conditions.push(equal),
            }
        }
        Some(Condition::All(conditions))
    }

    pub fn commute(&self, a: &Site, b: &Site) -> bool {
        let (a, b) = (&a.access, &b.access);
        let alike = a.reduction.is_some()
            && a.reduction == b.reduction
            && a.base == b.base
            && a.expr.ty() == b.expr.ty();
        alike
            && a.path.is_some()
            && b.path.is_some()
            && (a.expr.ty().is_int() || self.context.memory.reassociate)
    }

    /// Whether it is a scalar of which only the last value matters.
    pub fn is_only_written(&self, site: &Site) -> bool {
        let is_use = |other: &Site| {
            other.access.reads
                && self.context.memory.overlap(&site.access, &other.access) != Overlap::Never
        };
        site.access.scalar().is_some()
            && site.private_to.is_none()
            && !self.sites.iter().any(is_use)
    }

    /// What holds the last time that it runs: it does not run again one step further in any loop.
    pub fn may_be_last(&self, site: &Site) -> Condition {
        if !site.is_predictable() || !site.domain(0).every(&|sum| self.writes.keeps_sum(sum)) {
            return Condition::TRUE;
        }
        let mut ends = Vec::new();
        for (start, turn) in site.around().iter().enumerate() {
            let Some(Loop { span, .. }) = turn.node.as_loop() else {
                continue;
            };
            let mut next = vec![(span.counter, span.value().offset(span.step))];
            let moved = |sum: &Affine, next: &Bindings| {
                sum.replace(&|atom| {
                    next.iter()
                        .find(|(id, _)| *atom == Atom::Counter(*id))
                        .map(|(_, value)| value.clone())
                })
            };
            ends.push(site.domain(start).map(&|sum| moved(sum, &next)).negated());
            // Nor does it with the inner counters shifted as their starts are, as in a skewed nest.
            for Loop { span: inner, .. } in site.around()[start + 1..]
                .iter()
                .filter_map(|turn| turn.node.as_loop())
            {
                next.push((
                    inner.counter,
                    inner
                        .value()
                        .plus(&moved(&inner.first, &next))
                        .minus(&inner.first),
                ));
            }
            ends.push(site.domain(start).map(&|sum| moved(sum, &next)).negated());
        }
        Condition::All(ends)
    }
}
