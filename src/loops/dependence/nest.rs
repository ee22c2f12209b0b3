//! A loop nest whose bounds are sums in unbounded integers.
//!
//! Two things hold of every nest. A counter has no value outside its loop, and nothing assigns it.
//! The values in a loop's bounds, a guard or an `if`'s facts do not change within that node.

use std::sync::Arc;

use super::access::{Access, accesses, reads};
use super::affine::{Affine, Atom, Bindings, Value};
use super::condition::Condition;
use super::span::Span;
use crate::loops::ir::{Expr, Name, Origin, Stmt, Var, VarId};
use crate::loops::refusal::{Action, Attempt};

#[derive(Clone, Debug)]
#[allow(
    clippy::large_enum_variant,
    reason = "every step matches on loops, which a box would hide"
)]
pub enum Node {
    Loop(Loop),
    Guard(Guard),
    Code(Code),
}

/// A loop that runs all of its span.
#[derive(Clone, Debug)]
pub struct Loop {
    pub span: Span,
    /// What steps may call it, the most general name first. Copies of a loop share their names.
    pub names: Arc<[Name]>,
    /// The variable to count in, or to model a new one on.
    pub var: Var,
    /// Whether `var` is declared outside the nest, and free to count in.
    pub borrows_var: bool,
    /// Whether the source vouches that `var` can hold the first value, and the one that ends the loop.
    pub fits_var: bool,
    /// For a loop over tiles: where a tile ends, and the name under which to work that out once.
    pub tile_end: Option<(Affine, Name)>,
    /// For tiles whose size is a variable, which is at least 1: the counter moves by that many steps at a
    /// time. The span then only covers its values, so no further step may follow.
    pub tile_size: Option<Var>,
    pub pragmas: Vec<Pragma>,
    /// The iterations that it had in the source, if one of its pragmas there states their number.
    pub stated_trips: Option<Arc<Affine>>,
    pub origin: Origin,
    pub body: Vec<Node>,
}

/// A line before a loop.
#[derive(Clone, Debug, PartialEq)]
pub enum Pragma {
    /// It is printed as it is. It is `vouched` for while the loop is as the user wrote it.
    Text { text: Name, vouched: bool },
    /// `omp parallel for` with these clauses, and those that the body needs.
    Parallel { clauses: Name },
}

/// Runs its body if no test is negative. They are tried in order.
#[derive(Clone, Debug)]
pub struct Guard {
    pub tests: Vec<Affine>,
    pub body: Vec<Node>,
}

/// Any other statement.
#[derive(Clone, Debug)]
pub struct Code {
    /// Its own bodies are empty.
    pub stmt: Stmt,
    pub bindings: Bindings,
    pub bodies: Vec<Vec<Node>>,
    /// For an `if`: what is known in each arm.
    pub facts: Option<Arc<[Condition; 2]>>,
    /// Whether the facts also decide which arm runs.
    pub decided: bool,
    /// Whether it is a reduction whose order changed, and which must wrap where it could now overflow.
    pub wraps: bool,
    /// For a named loop that is no [`Loop`]: the reason.
    pub irregular: Option<Name>,
}

impl Loop {
    pub fn name(&self) -> &str {
        &self.names[0]
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| **own == *name)
    }

    pub fn attempt(&self, action: Action) -> Attempt {
        Attempt::new(action, &self.names[..1], &self.origin)
    }

    /// What an iteration adds to the counter.
    pub fn advance(&self) -> Affine {
        let size = self.tile_size.as_ref().map_or(1.into(), Affine::variable);
        size.times(self.span.step)
    }

    /// The same header over another body.
    pub fn around(&self, body: Vec<Node>) -> Self {
        Self {
            span: self.span.clone(),
            names: self.names.clone(),
            var: self.var.clone(),
            tile_end: self.tile_end.clone(),
            tile_size: self.tile_size.clone(),
            pragmas: self.pragmas.clone(),
            stated_trips: self.stated_trips.clone(),
            origin: self.origin.clone(),
            body,
            ..*self
        }
    }

    /// A new loop with an empty body, which a step makes of this one and names with `suffix`.
    pub fn derived(&self, var: Var, span: Span, suffix: &str) -> Self {
        let name = |own: &Name| format!("{own}.{suffix}").into();
        Self {
            span,
            names: self.names.iter().map(name).collect(),
            var,
            borrows_var: false,
            fits_var: false,
            tile_end: None,
            pragmas: Vec::new(),
            stated_trips: None,
            ..self.around(Vec::new())
        }
    }

    /// Withdraws the user's word on its pragmas, as its iterations are no longer those that they saw.
    pub fn doubt_pragmas(&mut self) {
        for pragma in &mut self.pragmas {
            if let Pragma::Text { vouched, .. } = pragma {
                *vouched = false;
            }
        }
    }
}

impl Code {
    /// A statement without bodies.
    pub fn new(stmt: Stmt, bindings: Bindings) -> Self {
        Self {
            stmt,
            bindings,
            bodies: Vec::new(),
            facts: None,
            decided: false,
            wraps: false,
            irregular: None,
        }
    }
}

impl From<Loop> for Node {
    fn from(counted: Loop) -> Self {
        Self::Loop(counted)
    }
}

impl Node {
    /// `body` under those of the tests that are not constant.
    pub fn guarded(mut tests: Vec<Affine>, body: Vec<Self>) -> Vec<Self> {
        tests.retain(|test| test.as_constant().is_none_or(|value| value < 0));
        match tests.iter().any(|test| test.terms.is_empty()) || body.is_empty() {
            true => Vec::new(),
            false if tests.is_empty() => body,
            false => vec![Self::Guard(Guard { tests, body })],
        }
    }

    /// `body` within the headers of the loops, given outermost first.
    pub fn nested(loops: &[Loop], body: Vec<Self>) -> Vec<Self> {
        let around = |body, header: &Loop| vec![header.around(body).into()];
        loops.iter().rev().fold(body, around)
    }

    pub fn as_loop(&self) -> Option<&Loop> {
        match self {
            Self::Loop(counted) => Some(counted),
            _ => None,
        }
    }

    /// The variable that it declares for the nodes after it.
    pub fn declared(&self) -> Option<&Var> {
        match self {
            Self::Code(code) if !code.stmt.is_loop() => code.stmt.declared(),
            _ => None,
        }
    }

    pub fn bodies(&self) -> &[Vec<Self>] {
        match self {
            Self::Loop(Loop { body, .. }) | Self::Guard(Guard { body, .. }) => {
                std::slice::from_ref(body)
            }
            Self::Code(code) => &code.bodies,
        }
    }

    pub fn bodies_mut(&mut self) -> &mut [Vec<Self>] {
        match self {
            Self::Loop(Loop { body, .. }) | Self::Guard(Guard { body, .. }) => {
                std::slice::from_mut(body)
            }
            Self::Code(code) => &mut code.bodies,
        }
    }

    /// The same node with only `body`, as its body number `arm`.
    pub fn around(&self, arm: usize, body: Vec<Self>) -> Self {
        match self {
            Self::Loop(counted) => counted.around(body).into(),
            Self::Guard(guard) => Self::Guard(Guard {
                tests: guard.tests.clone(),
                body,
            }),
            Self::Code(code) => {
                let mut bodies = vec![Vec::new(); code.bodies.len()];
                bodies[arm] = body;
                let (stmt, bindings) = (code.stmt.clone(), code.bindings.clone());
                Self::Code(Code {
                    stmt,
                    bindings,
                    bodies,
                    facts: code.facts.clone(),
                    irregular: code.irregular.clone(),
                    ..*code
                })
            }
        }
    }

    /// What holds in its body number `arm`.
    pub fn condition(&self, arm: usize) -> Condition {
        match self {
            Self::Loop(counted) => counted.span.condition(),
            Self::Guard(guard) => Condition::All(
                guard
                    .tests
                    .iter()
                    .cloned()
                    .map(Condition::NotNegative)
                    .collect(),
            ),
            Self::Code(code) => code
                .facts
                .as_ref()
                .map_or(Condition::TRUE, |facts| facts[arm].clone()),
        }
    }

    /// Visits it and all nodes within, in source order.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.bodies()
            .iter()
            .flatten()
            .for_each(|inner| inner.walk(visit));
    }

    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        self.bodies_mut()
            .iter_mut()
            .flatten()
            .for_each(|inner| inner.walk_mut(visit));
    }

    /// Whether it or a node within passes `test`.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.bodies().iter().flatten().any(|inner| inner.any(test))
    }

    /// The number of nodes.
    pub fn size(&self) -> usize {
        1 + self
            .bodies()
            .iter()
            .flatten()
            .map(Self::size)
            .sum::<usize>()
    }

    /// The sums that it works out itself: bounds, tests, or the values of counters.
    pub fn sums(&self) -> Vec<&Affine> {
        match self {
            Self::Loop(counted) => vec![&counted.span.first, &counted.span.last],
            Self::Guard(guard) => guard.tests.iter().collect(),
            Self::Code(code) => code.bindings.iter().map(|(_, bound)| bound).collect(),
        }
    }

    /// Its accesses and those of the nodes within, with what their sums read.
    pub fn accesses(&self) -> Vec<Access> {
        let mut found = Vec::new();
        self.walk(&mut |node| {
            let values = node.sums().into_iter().flat_map(Affine::values);
            found.extend(values.flat_map(|value| reads(&value.expr)));
            if let Self::Code(code) = node {
                found.extend(accesses(&code.stmt));
            }
        });
        found
    }

    /// Whether it or a node within names `var`.
    pub fn mentions(&self, var: &Var) -> bool {
        let in_sum = |sum: &&Affine| {
            sum.any(&mut |atom| matches!(atom, Atom::Value(value) if value.expr.mentions(var)))
        };
        self.any(&|node| {
            node.sums().iter().any(in_sum)
                || matches!(node, Self::Code(code) if code.stmt.mentions(var))
        })
    }

    /// Changes every sum in it and in the nodes within.
    pub fn map_sums(&mut self, change: &impl Fn(&Affine) -> Affine) {
        let update = |sum: &mut Affine| *sum = change(sum);
        self.walk_mut(&mut |node| match node {
            Self::Loop(Loop { span, tile_end, .. }) => {
                [&mut span.first, &mut span.last]
                    .into_iter()
                    .chain(tile_end.as_mut().map(|(end, _)| end))
                    .for_each(update);
            }
            Self::Guard(guard) => guard.tests.iter_mut().for_each(update),
            Self::Code(code) => {
                code.bindings
                    .iter_mut()
                    .for_each(|(_, bound)| update(bound));
                code.facts = code
                    .facts
                    .take()
                    .map(|facts| Arc::new([facts[0].map(change), facts[1].map(change)]));
            }
        });
    }

    pub fn substitute(&mut self, counter: VarId, value: &Affine) {
        self.map_sums(&|sum| sum.substitute(counter, value));
    }

    /// Puts another variable in place of `old`, in its declaration too.
    pub fn rename(&mut self, old: &Var, new: &Var) {
        let rename = |expr: &Expr| {
            expr.replace(&mut |part| {
                (part.as_var()?.id == old.id).then(|| new.expr().at(part.origin().clone()))
            })
        };
        self.map_sums(&|sum| {
            sum.replace(&|atom| match atom {
                Atom::Value(value) if value.expr.mentions(old) => Some(
                    Atom::Value(Arc::new(Value {
                        expr: rename(&value.expr),
                        bindings: value.bindings.clone(),
                    }))
                    .into(),
                ),
                _ => None,
            })
        });
        self.walk_mut(&mut |node| match node {
            Self::Code(code) if code.stmt.mentions(old) => code.stmt = code.stmt.rename(old, new),
            _ => {}
        });
    }
}
