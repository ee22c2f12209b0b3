//! A loop nest whose bounds are sums in unbounded integers.
//!
//! Two things hold of every nest. A counter has no value outside its loop, and nothing assigns it.
//! The values in a loop's bounds, a guard or an `if`'s facts do not change within that node.

use std::sync::Arc;

use super::affine::{Affine, Atom, Bindings, Value};
use super::condition::Condition;
use super::memory::Memory;
use super::question::possible;
use super::ranges::Ranges;
use crate::ir::{Expr, Name, Origin, Stmt, StmtKind, Var, VarId};

#[derive(Clone, Debug)]
pub enum Node {
    Loop(Loop),
    Guard(Guard),
    Code(Code),
}

/// The values that a counter takes: `first`, `first + step` and so on, as far as `last`.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub counter: VarId,
    pub first: Affine,
    pub last: Affine,
    pub step: i128,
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
    pub pragmas: Vec<Pragma>,
    pub origin: Origin,
    pub body: Vec<Node>,
}

/// A line before a loop.
#[derive(Clone, Debug)]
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

impl Span {
    pub fn value(&self) -> Affine {
        Affine::counter(self.counter)
    }

    /// 1 if it counts up, -1 if down.
    pub fn sign(&self) -> i128 {
        self.step.signum()
    }

    /// The lower bound, then the upper.
    pub fn ends(&self) -> [&Affine; 2] {
        if self.step > 0 {
            [&self.first, &self.last]
        } else {
            [&self.last, &self.first]
        }
    }

    /// How far `to` lies beyond `from`, in the direction of travel.
    pub fn ahead(&self, from: &Affine, to: &Affine) -> Affine {
        if self.step > 0 {
            to.minus(from)
        } else {
            from.minus(to)
        }
    }

    /// Negative just if the loop is empty.
    pub fn reach(&self) -> Affine {
        self.ahead(&self.first, &self.last)
    }

    pub fn trips(&self) -> Affine {
        self.reach()
            .offset(self.step.abs())
            .max(&0.into())
            .floor(self.step.abs())
    }

    /// The counter's value when the loop has ended.
    pub fn exit(&self) -> Affine {
        match self.step.abs() {
            1 => self.later(&self.first, &self.last.offset(self.step)),
            _ => self.first.clone().plus_times(self.step, &self.trips()),
        }
    }

    /// The counter's value in the last iteration, if there is one.
    pub fn final_value(&self) -> Affine {
        self.first
            .clone()
            .plus_times(self.step, &self.reach().floor(self.step.abs()))
    }

    pub fn earlier(&self, a: &Affine, b: &Affine) -> Affine {
        if self.step > 0 { a.min(b) } else { a.max(b) }
    }

    pub fn later(&self, a: &Affine, b: &Affine) -> Affine {
        if self.step > 0 { a.max(b) } else { a.min(b) }
    }

    /// The part of the span from `position` on.
    pub fn from(&self, position: &Affine) -> Self {
        let first = match self.step.abs() {
            1 => self.later(&self.first, position),
            stride => self.first.clone().plus_times(
                self.step,
                &self
                    .ahead(&self.first, position)
                    .max(&0.into())
                    .ceiling(stride),
            ),
        };
        Self {
            first,
            ..self.clone()
        }
    }

    /// The part of the span up to and with `position`.
    pub fn through(&self, position: &Affine) -> Self {
        Self {
            last: self.earlier(&self.last, position),
            ..self.clone()
        }
    }

    pub fn depends_on(&self, counter: VarId) -> bool {
        self.first.mentions(counter) || self.last.mentions(counter)
    }

    pub fn values(&self) -> Vec<Arc<Value>> {
        [self.first.values(), self.last.values()].concat()
    }

    /// See [`Affine::extreme`].
    pub fn extreme(&self, sum: &Affine, greatest: bool) -> Option<Affine> {
        sum.extreme(self.counter, self.ends(), greatest)
    }

    /// How far the counter is past the last value that the step reaches: zero in every iteration.
    pub fn misalignment(&self) -> Affine {
        let travelled = self.ahead(&self.first, &self.value());
        travelled.minus(&travelled.floor(self.step.abs()).times(self.step.abs()))
    }

    /// That the counter has one of its values.
    pub fn condition(&self) -> Condition {
        let ([low, high], value) = (self.ends(), self.value());
        let aligned = (self.step.abs() > 1).then(|| Condition::Zero(self.misalignment()));
        Condition::All(
            [
                Condition::at_most(low, &value),
                Condition::at_most(&value, high),
            ]
            .into_iter()
            .chain(aligned)
            .collect(),
        )
    }
}

impl Loop {
    pub fn name(&self) -> &str {
        &self.names[0]
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| **own == *name)
    }

    /// The same header over another body.
    pub fn around(&self, body: Vec<Node>) -> Self {
        Self {
            span: self.span.clone(),
            names: self.names.clone(),
            var: self.var.clone(),
            tile_end: self.tile_end.clone(),
            pragmas: self.pragmas.clone(),
            origin: self.origin.clone(),
            body,
            ..*self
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

    pub fn is_if(&self) -> bool {
        matches!(self.stmt.kind(), StmtKind::If(..))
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

/// All that is known at one place in a nest.
#[derive(Clone)]
pub struct Context<'a> {
    pub memory: &'a Memory,
    /// The loops around the place, outermost first.
    pub spans: Vec<Span>,
    /// What else holds there.
    pub facts: Vec<Condition>,
}

impl<'a> Context<'a> {
    /// Outside all loops, given that none of `assumed` is negative.
    pub fn new(memory: &'a Memory, assumed: &[Affine]) -> Self {
        Self {
            memory,
            spans: Vec::new(),
            facts: assumed
                .iter()
                .cloned()
                .map(Condition::NotNegative)
                .collect(),
        }
    }

    /// Runs `work` in the body number `arm` of `node`.
    pub fn inside<T>(&mut self, node: &Node, arm: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.enter(node, arm);
        let result = work(self);
        self.leave(depth);
        result
    }

    /// Gives what [`Context::leave`] takes.
    pub fn enter(&mut self, node: &Node, arm: usize) -> (usize, usize) {
        let depth = (self.spans.len(), self.facts.len());
        match node {
            Node::Loop(counted) => self.spans.push(counted.span.clone()),
            _ => self.facts.push(node.condition(arm)),
        }
        depth
    }

    pub fn leave(&mut self, (spans, facts): (usize, usize)) {
        self.spans.truncate(spans);
        self.facts.truncate(facts);
    }

    pub fn condition(&self) -> Condition {
        Condition::All(
            self.spans
                .iter()
                .map(Span::condition)
                .chain(self.facts.iter().cloned())
                .collect(),
        )
    }

    /// False only if `condition` never holds here.
    pub fn allows(&self, condition: &Condition) -> bool {
        possible([&self.condition(), condition])
    }

    /// Whether `sum` is never negative here.
    pub fn implies(&self, sum: &Affine) -> bool {
        sum.as_constant().is_some_and(|value| value >= 0)
            || !self.allows(&Condition::less(sum, &0.into()))
    }

    /// `sum` without the arms of its minima and maxima that never count here.
    pub fn simplify(&self, sum: &Affine) -> Affine {
        let pick = |[a, b]: &[Affine; 2], sign: i128, join: fn(&Affine, &Affine) -> Affine| {
            let (a, b) = (self.simplify(a), self.simplify(b));
            let wins = |this: &Affine, that: &Affine| self.implies(&this.minus(that).times(sign));
            if wins(&b, &a) {
                b
            } else if wins(&a, &b) {
                a
            } else {
                join(&a, &b)
            }
        };
        sum.terms
            .iter()
            .fold(sum.constant.into(), |total: Affine, (atom, times)| {
                let simple = match atom {
                    Atom::Min(pair) => pick(pair, -1, Affine::min),
                    Atom::Max(pair) => pick(pair, 1, Affine::max),
                    Atom::Quotient(dividend, divisor, rounding) => {
                        self.simplify(dividend).divided(*divisor, *rounding)
                    }
                    _ => atom.clone().into(),
                };
                total.plus_times(*times, &simple)
            })
    }

    pub fn ranges(&self) -> Ranges {
        fn learn(ranges: &mut Ranges, fact: &Condition) {
            match fact {
                Condition::NotNegative(sum) => ranges.assume(sum),
                Condition::All(parts) => parts.iter().for_each(|part| learn(ranges, part)),
                Condition::Zero(_) | Condition::Any(_) => {}
            }
        }
        let mut ranges = Ranges::default();
        self.facts.iter().for_each(|fact| learn(&mut ranges, fact));
        self.spans.iter().for_each(|span| ranges.enter(span));
        self.facts.iter().for_each(|fact| learn(&mut ranges, fact));
        ranges
    }
}
