//! The accesses of some nodes, each with its subscripts and the loops around it.

use super::access::{Access, Base, Selector, accesses, reads};
use super::affine::{Affine, Bindings};
use super::condition::Condition;
use super::context::Context;
use super::linear::Reader;
use super::nest::{Loop, Node};
use super::span::Span;
use super::subscript::Subscript;
use crate::loops::ir::{Expr, Origin, Var, VarId};
use crate::loops::refusal::{Role, Touch};

/// An access, at its place in the nodes.
pub struct Site<'a> {
    pub access: Access,
    pub bindings: Bindings,
    /// One for each step of the access's path, if that is known. A member counts as its position.
    pub subscripts: Option<Vec<Subscript>>,
    /// The nodes around it, outermost first, and last its own.
    pub route: Vec<Turn<'a>>,
    /// For a variable declared within the scope: the number of loops around the declaration.
    pub(super) private_to: Option<usize>,
}

/// A node, its position among its siblings, and the body that a route enters.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub node: &'a Node,
    pub index: usize,
    pub arm: usize,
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

    /// Whether it is to a variable that the scope declares.
    pub fn is_private(&self) -> bool {
        self.private_to.is_some()
    }

    /// Whether a part of its statement mentions a counter.
    pub fn has_counters(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| {
            part.as_var()
                .is_some_and(|var| is_counter(var, &self.bindings))
        })
    }

    /// Whether both name the same element, for the same counters.
    pub fn is_at(&self, other: &Self) -> bool {
        self.access.base == other.access.base && self.subscripts == other.subscripts
    }

    /// Whether the access is written in terms of the counter.
    pub fn moves_with(&self, counter: VarId) -> bool {
        let is_moved = |var: &Var| {
            (self.bindings.iter()).any(|(id, bound)| *id == var.id && bound.mentions(counter))
        };
        (self.access.expr).any(&mut |part| part.as_var().is_some_and(is_moved))
    }

    /// The access as a refusal shows it.
    pub fn touch(&self) -> Touch {
        let access = &self.access;
        let role = match (&access.base, access.reads, access.writes) {
            (Base::World, ..) if access.expr.is_lvalue() => Role::Volatile,
            (base, ..) if base.is_indirect() => Role::Calls,
            (_, true, true) => Role::Updates,
            (_, false, true) => Role::Writes,
            _ => Role::Reads,
        };
        let (text, origin) = (access.text(), self.origin().clone());
        Touch { text, origin, role }
    }

    /// A bound on `sum` in all iterations of the loops around it. See [`Span::extreme_in`].
    pub fn extreme(&self, sum: &Affine, greatest: bool) -> Option<Affine> {
        Span::extreme_in(self.loops().map(|counted| &counted.span), sum, greatest)
    }

    fn origin(&self) -> &Origin {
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

pub fn gather<'a>(context: &Context<'a>, nodes: &'a [Node]) -> Vec<Site<'a>> {
    let mut gatherer = Gatherer {
        context: context.clone(),
        route: Vec::new(),
        declared: Vec::new(),
        sites: Vec::new(),
    };
    gatherer.list(nodes);
    gatherer.sites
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
        let private_to = match access.base.reached() {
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
