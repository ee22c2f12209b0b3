//! Loops: their blocks, and what ends an iteration.

use super::{Emitter, Level};
use crate::hardware::sim::{Condition, IntOp, Op};
use crate::isa::codegen::code::{Inst, Label, Register, negated};
use crate::isa::codegen::graph::{Linear, Node, Value};
use crate::isa::codegen::steps::{Loop, Repeat, Step};

/// gcc's `align-loop-iterations`.
const UNALIGNED_TRIPS: i64 = 4;

impl Emitter<'_> {
    pub(super) fn repeat(&mut self, looped: &Loop) {
        self.finish_loads();
        let label = Label(self.code.label_count);
        self.code.label_count += 1;
        self.levels.push(Level::default());
        self.depth += 1;
        self.levels[self.depth].pointers.parts_rows = looped.parts_rows;
        let is_straight = |step: &Step| !matches!(step, Step::Jump { .. } | Step::Loop(_));
        let exit = match looped
            .peeled
            .filter(|_| looped.body.iter().all(is_straight))
        {
            Some(trips) => {
                self.write_out(looped, trips, label);
                Some(label)
            }
            None => {
                self.go_round(looped, label);
                None
            }
        };
        self.levels.pop();
        self.depth -= 1;
        self.start_block(exit);
    }

    /// Each iteration as a block of its own, which leaves for `exit` if it is the last.
    fn write_out(&mut self, looped: &Loop, trips: usize, exit: Label) {
        for left in (0..trips).rev() {
            self.start_block(None);
            self.code.blocks[self.levels[self.depth].block].depth -= 1;
            for step in &looped.body {
                if let Step::Load(value, _) = step
                    && let Node::Given(cell) = self.graph.node(*value)
                {
                    self.cells[cell.0 as usize] = Register::ZERO;
                }
            }
            self.steps(&looped.body);
            let (condition, tested) = self.advance(looped);
            if left > 0 {
                self.push(Inst::jump(negated(condition).zip(Some(tested)), exit));
            }
            self.forget_since(0);
        }
    }

    fn go_round(&mut self, looped: &Loop, label: Label) {
        self.start_block(Some(label));
        let first = self.levels[self.depth].block;
        self.code.blocks[first].may_be_endless = !self.is_sure_to_end(&looped.repeat);
        let trips = match looped.repeat {
            Repeat::Counted { trips, .. } => trips.and_then(|trips| self.graph.constant(trips)),
            Repeat::While(_) => None,
        };
        self.code.blocks[first].is_brief = trips.is_some_and(|trips| trips <= UNALIGNED_TRIPS);
        self.choose_leaders(&looped.body, trips);
        self.steps(&looped.body);
        let when = self.advance(looped);
        self.push(Inst::jump(Some(when), label));
        self.code.blocks[first].loop_end = Some(self.levels[self.depth].block);
        self.forget_since(0);
    }

    /// gcc can mostly tell that a loop ends if it tests the order of integers, of which one changes.
    fn is_sure_to_end(&self, repeat: &Repeat) -> bool {
        use Condition::*;
        let &Repeat::While(test) = repeat else {
            return true;
        };
        let is_order = matches!(
            self.graph.node(test),
            Node::Pure(
                Op::Compare(Less | LessOrEqual | Greater | GreaterOrEqual | LessUnsigned),
                ..
            )
        );
        test == Value::ZERO || is_order && self.graph.depth(test) == self.depth
    }

    /// Ends an iteration, and gives the test for another.
    fn advance(&mut self, looped: &Loop) -> (Condition, Register) {
        let when = match looped.repeat {
            Repeat::While(test) => {
                let (condition, tested) = self.test(test, true);
                let is_overwritten = |this: &mut Self| {
                    looped
                        .carried
                        .iter()
                        .any(|copy| this.home(copy.0) == tested)
                };
                Some((
                    condition,
                    if is_overwritten(self) {
                        self.save(tested)
                    } else {
                        tested
                    },
                ))
            }
            Repeat::Counted { .. } => None,
        };
        // In the order of the source, an old value is mostly done with before its successor is made.
        let mut next: Vec<_> = looped.carried.iter().map(|copy| copy.1).collect();
        next.sort_unstable();
        for value in next {
            self.operand(value, &super::values::DISPLACEMENTS);
        }
        self.copy_all(&looped.carried);
        if !self.target.level.drops_extensions() {
            self.extend_sums(looped);
        }
        for (evolution, register) in self.levels[self.depth].pointers.all.clone() {
            self.step(register, evolution.step);
        }
        match looped.repeat {
            Repeat::Counted {
                counter,
                limit,
                trips,
            } => self.count(counter, limit, trips),
            Repeat::While(_) => when.unwrap_or((Condition::NotEqual, Register::ZERO)),
        }
    }

    fn extend_sums(&mut self, looped: &Loop) {
        for &(holder, next) in &looped.carried {
            if let Node::Exact(IntOp::Add | IntOp::Sub, false, ..) = self.graph.node(next) {
                let (sum, op) = (self.home(holder), Op::Int32(IntOp::Add));
                self.push(Inst::new(op, false, sum, [Register::ZERO, sum], 0));
            }
        }
    }

    fn step(&mut self, register: Register, step: Linear) {
        // The first Alphas may have added that already, to find a byte within its word. `-O1` keeps a copy.
        let block = self.levels[self.depth].block;
        let key = |amount| (register.0, Register::ZERO.0, amount, block);
        if let Some(&sum) = step
            .as_constant()
            .and_then(|amount| self.sums.get(&key(amount)))
            && self.target.level.schedules()
        {
            return self.push(Inst::copy(false, register, sum));
        }
        let (b, immediate) = match step.as_constant() {
            Some(amount) => self.addend(amount),
            None => {
                let step = self.graph.sum(step);
                (self.register(step), 0)
            }
        };
        self.push(Inst::new(
            Op::ADD,
            false,
            register,
            [register, b],
            immediate,
        ));
    }

    /// Advances the counter. Where nothing else needs it, a pointer tells when to stop instead.
    fn count(
        &mut self,
        counter: Value,
        limit: Value,
        trips: Option<Value>,
    ) -> (Condition, Register) {
        let Node::Counter(_, start, stride) = self.graph.node(counter) else {
            return (Condition::NotEqual, Register::ZERO);
        };
        let register = self.home(counter);
        self.step(register, Linear::constant(stride));
        let (condition, tested, end) = match trips.zip(self.last_pointer()) {
            Some((trips, (pointer, first, step))) => {
                let mut trips = self.graph.atom(trips);
                if stride == 1 {
                    let (limit, start) = (self.graph.atom(limit), self.graph.atom(start));
                    trips = self.graph.combine(limit, -1, start);
                }
                let end = self.graph.combine(first, step, trips);
                (Condition::NotEqual, pointer, self.graph.sum(end))
            }
            None if stride > 0 => (Condition::Less, register, limit),
            None => (Condition::Greater, register, limit),
        };
        if end == Value::ZERO {
            return (condition, tested);
        }
        let (end, immediate) = self.operand(end, &super::values::DISPLACEMENTS);
        match condition {
            Condition::NotEqual => {
                let equal = Op::Compare(Condition::Equal);
                (
                    Condition::Equal,
                    self.compute(equal, false, [tested, end], immediate),
                )
            }
            order => (
                Condition::NotEqual,
                self.compute(Op::Compare(order), false, [tested, end], immediate),
            ),
        }
    }
}
