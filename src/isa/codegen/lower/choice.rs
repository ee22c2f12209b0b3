//! Conditionals, and which of them gcc turns into conditional moves.

use super::Lowering;
use super::flow::Join;
use super::memory::Known;
use crate::Result;
use crate::hardware::sim::{Condition, FloatOp, IntOp, Op};
use crate::isa::codegen::alias::Object;
use crate::isa::codegen::graph::{Node, Value};
use crate::isa::codegen::steps::{Access, Step};

/// An arm with more operations than this keeps its branch: gcc's `BRANCH_COST` for Alpha.
const MOST_SPECULATED: usize = 2;
const TOO_DEAR: usize = MOST_SPECULATED + 1;

/// Lowers the arm for a test that holds, or for one that does not.
pub type Arms<'a, 'b, T> = &'a mut dyn FnMut(&mut Lowering<'b>, bool) -> Result<T>;

/// A value, and the access that loads or stores it.
type Transfer = (Value, Access);

/// An arm that could as well run on both paths, but for a load at its start and a store at its end.
#[derive(Clone, Copy)]
struct Arm {
    load: Option<Transfer>,
    store: Option<Transfer>,
    operations: usize,
    /// Whether it has a conditional move of its own.
    chooses: bool,
}

impl Arm {
    fn only_computes(self) -> bool {
        self.load.is_none() && self.store.is_none()
    }

    fn suits(self, other: Self) -> bool {
        let store_alike = match (self.store, other.store) {
            (Some((_, a)), Some((_, b))) => a.address == b.address && a.is_like(&b),
            (a, b) => a.is_none() && b.is_none(),
        };
        store_alike && !(self.chooses && other.chooses)
    }
}

impl<'b> Lowering<'b> {
    pub(super) fn choose_value(&mut self, test: Value, arms: Arms<'_, 'b, Value>) -> Result<Value> {
        self.choose(test, &mut |this, holds| {
            let value = arms(this, holds)?;
            this.set_result(value);
            Ok(())
        })?;
        Ok(self.take_result())
    }

    pub(super) fn choose(&mut self, test: Value, arms: Arms<'_, 'b, ()>) -> Result<()> {
        if let Some(test) = self.graph.constant(test) {
            return arms(self, test != 0);
        }
        let (mut otherwise, mut end) = (Join::default(), Join::default());
        let (branch, known) = (self.steps.len(), self.known.clone());
        self.jump(&mut otherwise, Some(test));
        let first = self.arm(arms, true)?;
        let first_end = self.steps.len();
        self.jump(&mut end, None);
        self.land(otherwise);
        let vars = first.and_then(|arm| arm.load).map(|_| self.vars.clone());
        let stored = first.and_then(|arm| arm.store);
        if stored.is_some() {
            // The second arm still knows what the first has overwritten.
            self.known.restore(known.clone());
        }
        let second = self.arm(arms, false)?;
        let can_join = |&(a, b): &(Arm, Arm)| self.can_join(test, &end.arrivals[0].vars, a, b);
        match first.zip(second).filter(can_join) {
            Some((a, b)) if a.load.is_none() && b.load.is_none() => {
                self.undo(branch, known);
                self.move_if(test, &end.arrivals[0].vars, a.store.zip(b.store));
            }
            Some((a, b)) if let Some((vars, loads)) = vars.zip(self.shared_load(a, b)) => {
                self.undo(branch, known);
                self.vars = vars;
                self.load_and_choose(test, loads, arms)?;
            }
            _ => {
                if let Some((_, access)) = stored {
                    self.known.forget(&access);
                }
                let are_idle = [first, second].map(|arm| arm.is_some_and(Arm::only_computes));
                self.branch_once(test, [branch, first_end], are_idle, &mut end);
                self.land(end);
            }
        }
        Ok(())
    }

    /// Whether moves can choose all that differs between the first arm, with these variables, and the second.
    fn can_join(&self, test: Value, vars: &[Value], first: Arm, second: Arm) -> bool {
        let pairs = vars.iter().zip(&self.vars).map(|(&a, &b)| [a, b]);
        let stored = first.store.zip(second.store).map(|(a, b)| [a.0, b.0]);
        let mut outcomes = pairs.chain(stored).filter(|[a, b]| a != b).flatten();
        first.suits(second) && outcomes.all(|outcome| self.can_move(test, outcome))
    }

    /// gcc branches to an arm that has to widen a `double` constant, unless it knows that from the test.
    fn can_move(&self, test: Value, outcome: Value) -> bool {
        let is_widened =
            matches!(self.graph.node(outcome), Node::Float(_)) && self.singles.contains(&outcome);
        let is_tested =
            matches!(self.graph.node(test), Node::Pure(_, a, b) if [a, b].contains(&outcome));
        let changes_file = self.graph.traits(outcome).is_float && !self.graph.compares_floats(test);
        (!is_widened || is_tested && self.level.merges_loads())
            && (!changes_file || self.has_cheap_moves)
    }

    fn undo(&mut self, branch: usize, known: Known) {
        self.steps.truncate(branch);
        self.known = known;
    }

    /// Joins the variables of the first arm with the present ones, and what the two arms store.
    fn move_if(&mut self, test: Value, vars: &[Value], stores: Option<(Transfer, Transfer)>) {
        // Without a scheduler, a move keeps its place between the loads around it.
        let stays = !self.level.schedules() && self.frame().conditions == 0;
        for (var, &then) in self
            .vars
            .iter_mut()
            .zip(vars)
            .filter(|(var, then)| **var != **then)
        {
            *var = self.graph.select(test, then, *var);
            self.steps.extend(stays.then_some(Step::Compute(*var)));
        }
        if let Some(((then, access), (otherwise, _))) = stores {
            let (value, access) = (self.graph.select(test, then, otherwise), self.here(access));
            self.store(access, value, false);
        }
    }

    /// The loads of both arms, if one can stand for them: they read the same element, or the arms only load a word each.
    fn shared_load(&self, a: Arm, b: Arm) -> Option<[Transfer; 2]> {
        let loads @ [(_, first), (_, second)] = [a.load?, b.load?];
        let is_invariant = self.graph.depth(first.address) < self.depth();
        // No pointer may lead to a sealed variable.
        let is_sealed =
            |access: Access| matches!(access.footprint.region.object, Object::Sealed(_));
        let are_bare = a.operations + b.operations == 0
            && first.format.bytes() == 8
            && !is_sealed(first)
            && !is_sealed(second)
            && (first.format, first.footprint.region.content)
                == (second.format, second.footprint.region.content);
        let is_shared = match first.is_like(&second) {
            true => is_invariant || self.level.merges_loads(),
            false => are_bare && self.has_cheap_moves,
        };
        is_shared.then_some(loads)
    }

    /// Loads what the arm that runs would load, and lowers both again.
    fn load_and_choose(
        &mut self,
        test: Value,
        [(loaded, first), (_, second)]: [Transfer; 2],
        arms: Arms<'_, 'b, ()>,
    ) -> Result<()> {
        let (traits, access) = (self.graph.traits(loaded), self.here(first));
        if first.is_like(&second) {
            self.load_once(access, traits);
            return self.choose(test, arms);
        }
        let address = self.graph.select(test, first.address, second.address);
        let access = self.redirected(access, address);
        let (value, time) = (self.load_once(access, traits), self.known.now());
        // Each holds only within its arm.
        self.known.learn(first, value, None);
        self.known.learn(second, value, None);
        self.choose(test, arms)?;
        self.known.forget_since(time);
        Ok(())
    }

    /// The access of an arm, outside it.
    fn here(&mut self, access: Access) -> Access {
        let is_movable = self.frame().is_unconditional();
        Access {
            is_movable,
            ..access
        }
    }

    /// An arm that only computes does so before the branch, which then needs no jump after the other.
    fn branch_once(
        &mut self,
        test: Value,
        [branch, first_end]: [usize; 2],
        are_idle: [bool; 2],
        end: &mut Join,
    ) {
        let Some(label) = end.label else {
            return;
        };
        if are_idle[1] {
            self.steps.truncate(first_end + 1);
            self.steps[branch] = self.arrive(end, Some(test));
            self.is_reachable = false;
        } else if are_idle[0] {
            let unless = Some(self.graph.compare(Condition::Equal, test, Value::ZERO));
            let edge = end.arrivals[0].edge;
            self.steps[branch] = Step::Jump {
                label,
                unless,
                edge,
            };
            self.steps[first_end..first_end + 2].fill_with(|| Step::Nothing);
        }
    }

    /// Lowers one arm.
    fn arm(&mut self, arms: Arms<'_, 'b, ()>, holds: bool) -> Result<Option<Arm>> {
        let (steps, values) = (self.steps.len(), self.graph.size());
        self.frame().conditions += 1;
        arms(self, holds)?;
        self.frame().conditions -= 1;
        Ok(self.cheap_arm(steps, values))
    }

    /// Of the steps and the values from these on.
    fn cheap_arm(&mut self, steps: usize, values: usize) -> Option<Arm> {
        let (load, rest) = match self.steps[steps..] {
            [Step::Load(value, access), ref rest @ ..] => (Some((value, access)), rest),
            ref rest => (None, rest),
        };
        let store = match *rest {
            [] => None,
            // What a `volatile` store leaves is not known.
            [Step::Store(value, access)] if self.known.value(&access).is_some() => {
                Some((value, access))
            }
            _ => return None,
        };
        let has_address = self.steps.len() > steps;
        let made = self.graph.since(values);
        let operations = made.map(|value| self.speculation(value, has_address)).sum();
        let chooses = (self.graph.since(values))
            .any(|value| matches!(self.graph.node(value), Node::Select(..) | Node::Extreme(..)));
        (self.is_reachable && operations <= MOST_SPECULATED).then_some(Arm {
            load,
            store,
            operations,
            chooses,
        })
    }

    /// What it costs to compute a value ahead of its test. The parts of an address become a pointer.
    fn speculation(&mut self, value: Value, may_be_address: bool) -> usize {
        use IntOp::*;
        let depth = self.depth();
        match self.graph.node(value) {
            Node::Int(_) | Node::Float(_) | Node::Given(_) => 0,
            _ if self.graph.depth(value) < depth => 0,
            Node::Pure(Op::Double(FloatOp::Negate | FloatOp::Abs), ..) if self.has_cheap_moves => 1,
            // These may trap.
            Node::Pure(Op::Double(_) | Op::Single(_) | Op::Apply(_), ..) => TOO_DEAR,
            Node::Pure(Op::Int(op) | Op::Int32(op), ..)
                if matches!(op, Div | DivUnsigned | Rem | RemUnsigned) =>
            {
                TOO_DEAR
            }
            Node::Select(test, ..) if self.graph.compares_floats(test) => TOO_DEAR,
            _ => usize::from(!may_be_address || self.graph.evolution(value, depth).is_none()),
        }
    }
}
