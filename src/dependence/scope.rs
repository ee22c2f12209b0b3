//! Finds the dependences that a new order of some code would reverse.

use std::sync::Arc;

use super::access::{Access, Base, Selector, accesses, reads};
use super::affine::{Affine, Atom, Bindings, Value};
use super::condition::Condition;
use super::conflict::Conflict;
use super::linear::Reader;
use super::memory::{Overlap, Writes};
use super::nest::{Context, Loop, Node, Span};
use super::question::possible;
use super::reduction::Reduction;
use super::subscript::Subscript;
use crate::ir::{Origin, Var, VarId};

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

/// An access, at its place in the nodes.
pub struct Site<'a> {
    pub access: Access,
    pub bindings: Bindings,
    /// One for each step of the access's path, if that is known. A member counts as its position.
    pub subscripts: Option<Vec<Subscript>>,
    /// The nodes around it, outermost first, and last its own.
    pub route: Vec<Turn<'a>>,
    /// For a variable declared within the scope: the number of loops around the declaration.
    private_to: Option<usize>,
}

/// A node, its position among its siblings, and the body that a route enters.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub node: &'a Node,
    pub index: usize,
    pub arm: usize,
}

/// That a new order is right, given that these reductions are free to run in any order.
#[derive(Clone, Default)]
#[must_use]
pub struct Proof {
    pub reductions: Vec<Access>,
}

impl Proof {
    /// Makes the reordered reductions in `nodes` safe from overflow.
    pub fn settle(&self, nodes: &mut [Node]) {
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

impl<'a> Site<'a> {
    /// The nodes whose body it is in.
    pub fn around(&self) -> &[Turn<'a>] {
        &self.route[..self.route.len() - 1]
    }

    pub fn loops(&self) -> impl DoubleEndedIterator<Item = &'a Loop> {
        self.around().iter().filter_map(|turn| turn.node.as_loop())
    }

    /// The number of turns that both take into the same bodies.
    pub fn shared_turns(&self, other: &Self) -> usize {
        self.around()
            .iter()
            .zip(other.around())
            .take_while(|(a, b)| (a.index, a.arm) == (b.index, b.arm))
            .count()
    }

    /// The loops around both.
    pub fn shared_loops(&self, other: &Self) -> Vec<&'a Loop> {
        self.route[..self.shared_turns(other)]
            .iter()
            .filter_map(|turn| turn.node.as_loop())
            .collect()
    }

    /// What holds where it runs, from turn number `start` on.
    pub fn domain(&self, start: usize) -> Condition {
        Condition::All(
            self.around()[start..]
                .iter()
                .map(|turn| turn.node.condition(turn.arm))
                .collect(),
        )
    }

    /// Whether it happens just where [`Site::domain`] holds.
    pub fn is_predictable(&self) -> bool {
        self.access.certain
            && self
                .around()
                .iter()
                .all(|turn| !matches!(turn.node, Node::Code(code) if !code.decided))
    }

    pub fn origin(&self) -> &Origin {
        let of_node = self.route.iter().rev().filter_map(|turn| match turn.node {
            Node::Loop(counted) => Some(&counted.origin),
            Node::Code(code) => Some(code.stmt.origin()),
            Node::Guard(_) => None,
        });
        let own = self.access.expr.origin();
        [own]
            .into_iter()
            .chain(of_node)
            .find(|origin| origin.place().is_some())
            .unwrap_or(own)
    }
}

impl<'a> Scope<'a> {
    pub fn new(context: &Context<'a>, nodes: &'a [Node]) -> Self {
        let mut gatherer = Gatherer {
            context: context.clone(),
            route: Vec::new(),
            declared: Vec::new(),
            sites: Vec::new(),
        };
        gatherer.list(nodes);
        Self {
            context: gatherer.context,
            sites: gatherer.sites,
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
                return Err(Conflict::new(self, a, b, &meeting));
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
        self.pairs()?
            .into_iter()
            .find_map(|(a, b)| Some(Conflict::new(self, a, b, &self.meeting(a, b, &when)?)))
            .map_or(Ok(()), Err)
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
        let is_fixed = || !matches!(&a.access.base, Base::Pointee(pointer) if !self.writes.keeps(pointer) || has_counters(pointer, a));
        match self.context.memory.overlap(&a.access, &b.access) {
            Overlap::Never => return None,
            Overlap::SameBase if is_fixed() => {}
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

    pub fn is_private(site: &Site) -> bool {
        site.private_to.is_some()
    }
}

fn has_counters(expr: &crate::ir::Expr, site: &Site) -> bool {
    expr.any(&mut |part| {
        part.as_var()
            .is_some_and(|var| is_counter(var, &site.bindings))
    })
}

fn is_counter(var: &Var, bindings: &Bindings) -> bool {
    bindings.iter().any(|(id, _)| *id == var.id)
}

struct Gatherer<'a> {
    context: Context<'a>,
    route: Vec<Turn<'a>>,
    /// Local variables in scope, with the number of loops around each.
    declared: Vec<(VarId, usize)>,
    sites: Vec<Site<'a>>,
}

impl<'a> Gatherer<'a> {
    fn list(&mut self, nodes: &'a [Node]) {
        let declared = self.declared.len();
        for (index, node) in nodes.iter().enumerate() {
            if let Node::Code(code) = node {
                let loops = self
                    .route
                    .iter()
                    .filter(|turn| turn.node.as_loop().is_some())
                    .count();
                self.declared
                    .extend(code.stmt.declared().map(|var| (var.id, loops)));
            }
            self.own(Turn {
                node,
                index,
                arm: 0,
            });
            for (arm, body) in node.bodies().iter().enumerate() {
                let depth = self.context.enter(node, arm);
                self.route.push(Turn { node, index, arm });
                self.list(body);
                self.route.pop();
                self.context.leave(depth);
            }
        }
        self.declared.truncate(declared);
    }

    fn own(&mut self, turn: Turn<'a>) {
        let start = self.sites.len();
        if let Node::Code(code) = turn.node {
            // Writes come first, so that they take in the reads of the same place.
            accesses(&code.stmt)
                .into_iter()
                .rev()
                .for_each(|access| self.add(turn, access, &code.bindings, start));
        }
        for value in turn.node.sums().into_iter().flat_map(Affine::values) {
            reads(&value.expr).into_iter().for_each(|access| {
                self.add(
                    turn,
                    Access {
                        certain: false,
                        ..access
                    },
                    &value.bindings,
                    start,
                )
            });
        }
    }

    fn add(&mut self, turn: Turn<'a>, access: Access, bindings: &Bindings, start: usize) {
        if access.scalar().is_some_and(|var| is_counter(var, bindings)) {
            return;
        }
        let is_twin = |own: &Access| {
            own.expr == access.expr
                && own.base == access.base
                && own.reduction.is_none()
                && own.writes >= access.writes
        };
        if let Some(twin) = self.sites[start..].iter_mut().find(|site| {
            is_twin(&site.access) && site.bindings == *bindings && access.reduction.is_none()
        }) {
            twin.access.reads |= access.reads;
            twin.access.certain |= access.certain && twin.access.writes == access.writes;
            return;
        }
        let private_to = match &access.base {
            Base::Object(var) => self
                .declared
                .iter()
                .rev()
                .find(|(id, _)| *id == var.id)
                .map(|(_, loops)| *loops),
            _ => None,
        };
        let subscripts = access
            .path
            .as_ref()
            .filter(|_| !access.expr.has_side_effects())
            .map(|path| self.subscripts(path, bindings));
        let route = self.route.iter().copied().chain([turn]).collect();
        self.sites.push(Site {
            access,
            bindings: bindings.clone(),
            subscripts,
            route,
            private_to,
        });
    }

    fn subscripts(&self, path: &[Selector], bindings: &Bindings) -> Vec<Subscript> {
        if path.is_empty() {
            return Vec::new();
        }
        let reader = Reader::new(&self.context, bindings);
        let read = |selector: &Selector| match selector {
            Selector::Field(position) => Affine::from(*position as i128).into(),
            Selector::Index(terms) => terms
                .iter()
                .fold(Subscript::default(), |sum, (sign, term)| {
                    sum.plus_times(*sign, &Subscript::read(&reader, term))
                }),
        };
        path.iter().map(read).collect()
    }
}
