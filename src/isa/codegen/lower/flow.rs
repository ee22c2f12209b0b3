//! Forward jumps, the places where they join, and conditionals that need none.

use super::Lowering;
use crate::Result;
use crate::hardware::sim::{IntOp, Op};
use crate::isa::codegen::code::Label;
use crate::isa::codegen::graph::{Node, Value};
use crate::isa::codegen::steps::{Access, Step};
use crate::loops::ir::Stmt;

/// An arm with more operations than this keeps its branch: gcc's `BRANCH_COST` for Alpha.
const MOST_SPECULATED: usize = 2;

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

/// What an arm of a conditional does.
#[derive(Clone, Copy)]
enum Arm {
    /// So little that it could as well run on both paths.
    Computes,
    /// As little, and then one store.
    Stores(Value, Access),
    Branches,
}

/// Lowers the arm for a test that holds, or for one that does not.
pub type Arms<'a, 'b, T> = &'a mut dyn FnMut(&mut Lowering<'b>, bool) -> Result<T>;

impl<'b> Lowering<'b> {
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

    fn arrive(&mut self, join: &mut Join, unless: Option<Value>) -> Step {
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

    fn take_result(&mut self) -> Value {
        let last = self.vars.len() - 1;
        std::mem::replace(&mut self.vars[last], Value::ZERO)
    }

    pub(super) fn choose_value(&mut self, test: Value, arms: Arms<'_, 'b, Value>) -> Result<Value> {
        self.choose(test, &mut |this, holds| {
            let value = arms(this, holds)?;
            this.set_result(value);
            Ok(())
        })?;
        Ok(self.take_result())
    }

    /// A conditional. If its arms only compute a little, or store that in the same place, it becomes conditional moves.
    pub(super) fn choose(&mut self, test: Value, arms: Arms<'_, 'b, ()>) -> Result<()> {
        if let Some(test) = self.graph.constant(test) {
            return arms(self, test != 0);
        }
        let (mut otherwise, mut end) = (Join::default(), Join::default());
        let (branch, kept_before) = (self.steps.len(), self.known.kept_before);
        self.jump(&mut otherwise, Some(test));
        let known_before = otherwise.known_before;
        let then_arm = self.arm(arms, true)?;
        let then_end = self.steps.len();
        self.jump(&mut end, None);
        self.land(otherwise);
        let store = match (then_arm, self.arm(arms, false)?) {
            (Arm::Computes, Arm::Computes) => None,
            (Arm::Stores(then, access), Arm::Stores(value, other))
                if access.address == other.address && access.is_like(&other) =>
            {
                self.known.forget_since(known_before);
                Some((self.graph.select(test, then, value), access))
            }
            (_, else_arm) => {
                if matches!(else_arm, Arm::Computes) && end.label.is_some() {
                    self.steps.truncate(then_end + 1);
                    self.steps[branch] = self.arrive(&mut end, Some(test));
                    self.is_reachable = false;
                }
                self.land(end);
                return Ok(());
            }
        };
        self.steps.truncate(branch);
        self.known.kept_before = kept_before;
        for (var, &then) in self.vars.iter_mut().zip(&end.arrivals[0].vars) {
            *var = self.graph.select(test, then, *var);
        }
        if let Some((value, mut access)) = store {
            access.is_movable = self.frame().is_unconditional();
            self.store(access, value, false);
        }
        Ok(())
    }

    /// Lowers one arm.
    fn arm(&mut self, arms: Arms<'_, 'b, ()>, holds: bool) -> Result<Arm> {
        let (steps, values) = (self.steps.len(), self.graph.size());
        self.frame().conditions += 1;
        arms(self, holds)?;
        self.frame().conditions -= 1;
        let arm = match self.steps[steps..] {
            [] => Arm::Computes,
            // What a `volatile` store leaves is not known.
            [Step::Store(value, access)] if self.known.value(&access).is_some() => {
                Arm::Stores(value, access)
            }
            _ => return Ok(Arm::Branches),
        };
        let has_address = matches!(arm, Arm::Stores(..));
        let made = self.graph.since(values);
        let cost: usize = made.map(|value| self.speculation(value, has_address)).sum();
        Ok(match self.is_reachable && cost <= MOST_SPECULATED {
            true => arm,
            false => Arm::Branches,
        })
    }

    /// What it costs to compute a value ahead of its test. The parts of an address become a pointer.
    fn speculation(&mut self, value: Value, may_be_address: bool) -> usize {
        use IntOp::*;
        let depth = self.depth();
        match self.graph.node(value) {
            Node::Int(_) | Node::Float(_) => 0,
            _ if self.graph.depth(value) < depth => 0,
            // These may trap.
            Node::Pure(Op::Double(_) | Op::Single(_) | Op::Apply(_), ..) => MOST_SPECULATED + 1,
            Node::Pure(Op::Int(op) | Op::Int32(op), ..)
                if matches!(op, Div | DivUnsigned | Rem | RemUnsigned) =>
            {
                MOST_SPECULATED + 1
            }
            _ => usize::from(!may_be_address || self.graph.evolution(value, depth).is_none()),
        }
    }
}
