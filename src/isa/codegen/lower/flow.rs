//! Forward jumps, and the places where they join.

use super::Lowering;
use crate::Result;
use crate::isa::codegen::code::Label;
use crate::isa::codegen::graph::Value;
use crate::isa::codegen::steps::Step;
use crate::loops::ir::Stmt;

/// A place ahead, and the jumps to it so far.
#[derive(Default)]
pub struct Join {
    pub(super) label: Option<Label>,
    pub(super) arrivals: Vec<Arrival>,
    /// What was known of memory before this point still holds on every path.
    known_before: u32,
}

pub struct Arrival {
    pub(super) edge: usize,
    pub(super) vars: Vec<Value>,
}

impl Lowering<'_> {
    /// Jumps to `join`: always, or unless a value is true.
    pub(super) fn jump(&mut self, join: &mut Join, unless: Option<Value>) {
        let settled = unless.and_then(|test| self.graph.constant(test));
        if !self.is_reachable || settled.is_some_and(|test| test != 0) {
            return;
        }
        let unless = unless.filter(|_| settled.is_none());
        let step = self.arrive(join, unless);
        self.steps.push(step);
        self.known.keep_stores();
        self.is_reachable = unless.is_some();
    }

    pub(super) fn arrive(&mut self, join: &mut Join, unless: Option<Value>) -> Step {
        let label = *join.label.get_or_insert_with(|| {
            join.known_before = self.known.now();
            self.label_count += 1;
            Label(self.label_count - 1)
        });
        let edge = self.edges.len();
        self.edges.push(Vec::new());
        let vars = self.vars.clone();
        join.arrivals.push(Arrival { edge, vars });
        Step::Jump {
            label,
            unless,
            edge,
        }
    }

    /// Goes on from `join`, with a new cell for each variable on which its arrivals disagree.
    pub(super) fn land(&mut self, mut join: Join) {
        let Some(label) = join.label else {
            return;
        };
        self.jump(&mut join, None);
        for index in 0..self.vars.len() {
            let mut values = join.arrivals.iter().map(|arrival| arrival.vars[index]);
            let first = join.arrivals[0].vars[index];
            self.vars[index] = first;
            if values.all(|value| value == first) && self.graph.depth(first) <= self.depth() {
                continue;
            }
            let mut traits = self.graph.traits(first);
            for arrival in &join.arrivals {
                traits = traits.either(self.graph.traits(arrival.vars[index]));
            }
            let cell = self.graph.cell();
            self.vars[index] = self.graph.given(cell, self.depth(), traits);
            for arrival in &join.arrivals {
                self.edges[arrival.edge].push((self.vars[index], arrival.vars[index]));
            }
        }
        self.known.forget_since(join.known_before);
        self.steps.push(Step::Label(label));
        self.is_reachable = true;
    }

    /// `break`, `continue` or `return`.
    pub(super) fn leave(&mut self, to: fn(&mut Self) -> Option<&mut Join>) -> Result<()> {
        let mut join = to(self).map(std::mem::take).unwrap_or_default();
        self.jump(&mut join, None);
        if let Some(place) = to(self) {
            *place = join;
        }
        self.frame().has_left = true;
        Ok(())
    }

    /// The body of the kernel or of a function being inlined, and what it returns.
    pub(super) fn function_body(&mut self, body: &[Stmt]) -> Result<Value> {
        let had_left = self.frame().has_left;
        self.returns.push(Join::default());
        self.statements(body)?;
        let mut join = self.returns.pop().unwrap_or_default();
        // A function that only returns at its end needs no jump.
        if let ([arrival], Some(Step::Jump { edge, .. })) = (&join.arrivals[..], self.steps.last())
            && arrival.edge == *edge
        {
            self.steps.pop();
            self.is_reachable = true;
            join = Join::default();
        }
        self.land(join);
        self.frame().has_left = had_left;
        Ok(self.take_result())
    }

    pub(super) fn set_result(&mut self, value: Value) {
        let last = self.vars.len() - 1;
        self.vars[last] = value;
    }

    pub(super) fn take_result(&mut self) -> Value {
        let last = self.vars.len() - 1;
        std::mem::replace(&mut self.vars[last], Value::ZERO)
    }
}
