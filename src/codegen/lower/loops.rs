//! Loops: dropped, written out in full, or turned into a guard and a test at the bottom.

use super::carry::Moved;
use super::flow::Join;
use super::survey::Survey;
use super::{Lowering, in_memory, types};
use crate::Result;
use crate::codegen::alias::Region;
use crate::codegen::graph::{Node, Range, Value};
use crate::codegen::steps::{Access, Addressing, Copies, Loop, Repeat, Step};
use crate::ir::{BinOp, Bound, Expr, For, IntType, Stmt, Type, Var, While};
use crate::sim::{Condition, IntOp};

/// gcc's `max-completely-peel-times`.
const MOST_PEELED_TRIPS: i128 = 16;

/// gcc's `max-completely-peeled-insns` of 200, which it compares with two thirds of the size.
const MOST_PEELED_SIZE: u64 = 300;

/// A loop that is being lowered.
#[derive(Default)]
pub struct Frame {
    pub writes: Vec<Region>,
    /// The loads to make before it.
    pub hoisted: Vec<(Value, Access)>,
    /// Whether a test may skip it.
    pub is_guarded: bool,
    /// The number of conditionals within it around this place.
    pub conditions: u32,
    /// Whether a jump may have passed over this place.
    pub has_left: bool,
}

impl Frame {
    pub fn is_unconditional(&self) -> bool {
        self.conditions == 0 && !self.has_left
    }
}

/// A variable that goes from `start` by `stride` while it is short of `limit`, and never wraps.
#[derive(Clone, Copy)]
struct Count<'a> {
    var: &'a Var,
    start: Value,
    limit: Value,
    stride: i64,
}

impl Count<'_> {
    fn order(&self) -> Condition {
        match self.stride > 0 {
            true => Condition::Less,
            false => Condition::Greater,
        }
    }

    /// The greater and the lesser end.
    fn ends(&self) -> (Value, Value) {
        match self.stride > 0 {
            true => (self.limit, self.start),
            false => (self.start, self.limit),
        }
    }
}

/// What ends a loop.
#[derive(Clone, Copy)]
enum Control<'a> {
    Counted(Count<'a>),
    /// A step and a test.
    Tested(Option<&'a Expr>, &'a Expr),
}

impl Lowering<'_> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        let depth = self.depth();
        &mut self.frames[depth]
    }

    pub(super) fn while_loop(&mut self, general: &While) -> Result<()> {
        let step = general.step.as_ref();
        self.tested_loop(&general.body, step, &general.cond, general.tests_first)
    }

    fn tested_loop(
        &mut self,
        body: &[Stmt],
        step: Option<&Expr>,
        test: &Expr,
        first: bool,
    ) -> Result<()> {
        let mut survey = Survey::clone(&self.surveys.of(body));
        step.into_iter()
            .chain([test])
            .for_each(|expr| survey.note(expr));
        survey.assigned.sort_by_key(|var| var.id);
        survey.assigned.dedup_by_key(|var| var.id);
        let guard = if first {
            self.truth(test)?
        } else {
            self.graph.int(1)
        };
        if guard == Value::ZERO {
            return Ok(());
        }
        self.repeat(body, &survey, guard, Control::Tested(step, test))
    }

    pub(super) fn for_loop(&mut self, counted: &For) -> Result<()> {
        if let Some(init) = &counted.init {
            let value = self.value(init)?;
            match (counted.declares, in_memory(&counted.var)) {
                (false, true) => {
                    let address = self.vars[counted.var.id.0 as usize];
                    self.write(address, &counted.var.ty, value, false);
                }
                _ => self.bind(&counted.var, value),
            }
        }
        let survey = self.surveys.of(&counted.body);
        let Some(count) = self.count(counted, &survey)? else {
            return self.tested_loop(&counted.body, Some(&counted.advance()), &counted.cond, true);
        };
        let (high, low) = count.ends();
        let (span, trips) = (
            self.graph.greatest_difference(high, low),
            self.constant_trips(count),
        );
        let trips_within = |span: i128| (span.max(0) - 1).div_euclid(count.stride.abs().into()) + 1;
        let left_over = self.left_over(count).map(trips_within);
        let is_small = |trips: i128| {
            let fits = || trips as u64 * (survey.size + 1) <= MOST_PEELED_SIZE;
            trips <= MOST_PEELED_TRIPS && !survey.has_loops && fits()
        };
        match trips.map(i128::from).or(left_over) {
            _ if trips_within(span) <= 1 => self.peel(counted, count, trips_within(span))?,
            Some(trips) if trips <= 1 || is_small(trips) => {
                self.peel(counted, count, trips.min(trips_within(span)))?;
            }
            _ => {
                let guard = self.graph.compare(count.order(), count.start, count.limit);
                self.repeat(&counted.body, &survey, guard, Control::Counted(count))?;
            }
        }
        let last = self.widen(self.vars[count.var.id.0 as usize], &count.var.ty);
        self.last_exit = (count.stride > 0 && !survey.leaves).then_some((last, count.limit));
        Ok(())
    }

    /// The greatest span of a loop that goes on where the one before it stopped.
    fn left_over(&mut self, count: Count) -> Option<i128> {
        let (last, reached) = self.last_exit?;
        (last == count.start && count.stride > 0)
            .then(|| self.graph.greatest_difference(count.limit, reached))
    }

    fn constant_trips(&mut self, count: Count) -> Option<i64> {
        let (high, low) = count.ends();
        let (high, low) = (self.graph.expand(high), self.graph.expand(low));
        let span = self.graph.combine(high, -1, low).as_constant()?.max(0);
        Some((span as u64).div_ceil(count.stride.unsigned_abs()) as i64)
    }

    fn count<'a>(&mut self, counted: &'a For, survey: &Survey) -> Result<Option<Count<'a>>> {
        let var = &counted.var;
        let stride =
            (counted.stride()).filter(|&stride| stride != 0 && i32::try_from(stride).is_ok());
        let (Some(stride), Some(bounds), Some(int)) = (stride, counted.bounds(), var.ty.as_int())
        else {
            return Ok(None);
        };
        let is_invariant = |bound: &Bound| self.is_invariant(&bound.limit, survey);
        if in_memory(var) || survey.sets(var.id) || !bounds.iter().all(is_invariant) {
            return Ok(None);
        }
        let start = self.widen(self.vars[var.id.0 as usize], &var.ty);
        let mut count = Count {
            var,
            start,
            limit: start,
            stride,
        };
        for (position, bound) in bounds.iter().enumerate() {
            let Some(limit) = self.limit(count, int, bound)? else {
                return Ok(None);
            };
            count.limit = match position {
                0 => limit,
                _ => self.graph.extreme(count.order(), count.limit, limit),
            };
        }
        let limit = self.graph.range(count.limit);
        let furthest = match stride > 0 {
            true => i128::from(limit.1) - 1,
            false => i128::from(limit.0) + 1,
        };
        // A signed counter may not overflow, and no loop runs long enough for 64 bits to.
        let cannot_wrap = int.is_signed() && int.bytes() >= 4 || int.bytes() == 8 && stride > 0;
        Ok((cannot_wrap || int.holds(furthest + i128::from(stride))).then_some(count))
    }

    /// The first value that fails the test, if the test is one of order on the true values.
    fn limit(&mut self, count: Count, int: IntType, bound: &Bound) -> Result<Option<Value>> {
        let ty = bound.limit.ty();
        let limit = self.offset(&bound.limit)?;
        let (from, to) = (self.graph.range(count.start), self.graph.range(limit));
        let is_unsigned = !types::is_signed(ty);
        let changes_sign = int.is_signed() && (from.0 < 0 || count.stride < 0);
        if is_unsigned && (changes_sign || self.may_have_wrapped(count.start) || to.1 < 0) {
            return Ok(None);
        }
        let is_ahead = if count.stride > 0 {
            from.1 <= to.0
        } else {
            from.0 >= to.1
        };
        let reaches = is_ahead || matches!(count.var.ty, Type::Int(IntType::Int | IntType::Long));
        Ok(match (bound.op, count.stride) {
            (BinOp::Lt, 1..) | (BinOp::Gt, ..0) => Some(limit),
            (BinOp::Le, 1..) | (BinOp::Ge, ..0) => {
                Some(self.graph.plus(limit, count.stride.signum()))
            }
            (BinOp::Ne, 1 | -1) if reaches => Some(limit),
            _ => None,
        })
    }

    /// Whether an unsigned value may be a difference that went below zero.
    fn may_have_wrapped(&mut self, value: Value) -> bool {
        let sum = self.graph.expand(value);
        let subtracts = sum.constant < 0 || self.graph.terms(sum.terms).any(|term| term.1 < 0);
        subtracts && self.graph.range(value).0 < 0
    }

    fn set_counter(&mut self, var: &Var, value: Value) {
        self.vars[var.id.0 as usize] = match types::is_signed(&var.ty) {
            true => value,
            false => self.graph.narrow(types::format(&var.ty), value),
        };
    }

    /// Writes out a loop that makes at most `trips` iterations.
    fn peel(&mut self, counted: &For, count: Count, trips: i128) -> Result<()> {
        let is_certain = self.constant_trips(count).is_some();
        let (had_left, addressing) = (self.frame().has_left, self.addressing);
        let returns = self.return_count();
        if !is_certain && trips > 1 {
            self.addressing = Addressing::Afresh;
        }
        let mut exit = Join::default();
        let mut value = count.start;
        for _ in 0..trips {
            if !is_certain {
                let goes_on = self.graph.compare(count.order(), value, count.limit);
                self.jump(&mut exit, Some(goes_on));
                self.frame().has_left |= exit.label.is_some();
            }
            self.iteration(&counted.body, &mut exit)?;
            value = self.graph.plus(value, count.stride);
            self.set_counter(count.var, value);
        }
        self.land(exit);
        self.addressing = addressing;
        self.frame().has_left = had_left || self.return_count() > returns;
        Ok(())
    }

    fn return_count(&self) -> usize {
        self.returns.last().map_or(0, |join| join.arrivals.len())
    }

    /// The body once, where `break` leads to `exit`.
    fn iteration(&mut self, body: &[Stmt], exit: &mut Join) -> Result<()> {
        self.exits.push([std::mem::take(exit), Join::default()]);
        self.statements(body)?;
        let [broken, continued] = self.exits.pop().unwrap_or_default();
        *exit = broken;
        self.land(continued);
        Ok(())
    }

    /// A real loop, which is entered if `guard` is true.
    fn repeat(
        &mut self,
        body: &[Stmt],
        survey: &Survey,
        guard: Value,
        control: Control,
    ) -> Result<()> {
        let before = self.vars.clone();
        let (outer_steps, known) = (std::mem::take(&mut self.steps), self.known.set_aside());
        let (returns, addressing) = (self.return_count(), self.addressing);
        self.addressing = Addressing::Shared;
        self.frames.push(Frame {
            writes: self.written(survey),
            is_guarded: self.graph.constant(guard).is_none(),
            ..Frame::default()
        });
        let mut changing = self.enter_loop(survey, control);
        let mut breaks = Join::default();
        self.iteration(body, &mut breaks)?;
        let repeat = self.end_iteration(control, &changing)?;
        let mut moved = self.carry_elements(survey.leaves);
        for variable in changing.iter().filter(|variable| !variable.is_counter) {
            moved
                .carried
                .push((variable.inside, self.vars[variable.index]));
        }
        let hoisted = self.frames.pop().unwrap_or_default().hoisted;
        let body = std::mem::replace(&mut self.steps, outer_steps);
        self.known.restore(known);
        (self.vars, self.addressing, self.is_reachable) = (before, addressing, true);
        let looped = Loop {
            body,
            carried: std::mem::take(&mut moved.carried),
            repeat,
        };
        self.surround(looped, guard, &changing, hoisted, moved);
        self.leave_loop(breaks, &mut changing);
        if let Control::Counted(count) = control {
            self.finish_count(count, guard, survey.leaves);
        }
        self.frame().has_left |= self.return_count() > returns;
        Ok(())
    }

    /// Gives each variable that the loop sets a cell, in which it goes from one iteration to the next.
    fn enter_loop(&mut self, survey: &Survey, control: Control) -> Vec<Changing> {
        let depth = self.depth();
        let mut changing = Vec::new();
        for var in &survey.assigned {
            let (index, cell) = (var.id.0 as usize, self.graph.cell());
            let inside = self.graph.given(cell, depth, types::traits(&var.ty));
            let start = std::mem::replace(&mut self.vars[index], inside);
            changing.push(Changing {
                index,
                start,
                inside,
                is_counter: false,
            });
        }
        if let Control::Counted(Count {
            var,
            start,
            limit,
            stride,
        }) = control
        {
            let (from, to) = (self.graph.range(start), self.graph.range(limit));
            let range = match stride > 0 {
                true => Range(from.0, to.1.saturating_sub(1).max(from.0)),
                false => Range(to.0.saturating_add(1).min(from.1), from.1),
            };
            let inside = self.graph.counter(start, stride, depth, range);
            self.set_counter(var, inside);
            changing.push(Changing {
                index: var.id.0 as usize,
                start,
                inside,
                is_counter: true,
            });
        }
        changing
    }

    fn end_iteration(&mut self, control: Control, changing: &[Changing]) -> Result<Repeat> {
        Ok(match (control, changing.last()) {
            _ if !self.is_reachable => {
                self.known.forget_since(0);
                changing
                    .iter()
                    .for_each(|variable| self.vars[variable.index] = variable.inside);
                Repeat::While(Value::ZERO)
            }
            (Control::Counted(count), Some(counter)) => Repeat::Counted {
                counter: counter.inside,
                limit: count.limit,
                trips: self.trips(count),
            },
            (Control::Tested(step, test), _) => {
                step.map(|step| self.value(step)).transpose()?;
                Repeat::While(self.truth(test)?)
            }
            _ => Repeat::While(Value::ZERO),
        })
    }

    /// The number of iterations of a loop that is entered, unless that takes a division.
    fn trips(&mut self, count: Count) -> Option<Value> {
        if let Some(trips) = self.constant_trips(count) {
            return Some(self.graph.int(trips));
        }
        let stride = Some(count.stride.abs()).filter(|stride| stride.count_ones() == 1)?;
        let (high, low) = count.ends();
        let span = self.graph.sub(high, low);
        let raised = self.graph.plus(span, stride - 1);
        Some((self.graph).with_constant(IntOp::ShiftRightSigned, raised, stride.ilog2().into()))
    }

    /// Places the loop under its guard, between the loads and stores that moved out of it.
    fn surround(
        &mut self,
        looped: Loop,
        guard: Value,
        changing: &[Changing],
        hoisted: Vec<(Value, Access)>,
        moved: Moved,
    ) {
        let starts = changing
            .iter()
            .map(|variable| (variable.inside, variable.start));
        self.steps.push(Step::Copy(starts.collect()));
        let mut skip = Join::default();
        self.jump(&mut skip, Some(guard));
        let is_movable = skip.label.is_none() && self.frame().is_unconditional();
        let placed = |access: Access| Access {
            is_movable,
            ..access
        };
        let loads = hoisted
            .into_iter()
            .map(|(value, access)| Step::Load(value, placed(access)));
        self.steps.extend(loads);
        self.frame().conditions += u32::from(!is_movable);
        let firsts: Copies = (moved.loads.into_iter())
            .map(|(value, access)| {
                (
                    value,
                    self.load_once(placed(access), self.graph.traits(value)),
                )
            })
            .collect();
        self.frame().conditions -= u32::from(!is_movable);
        self.steps.push(Step::Copy(firsts));
        self.steps.push(Step::Loop(Box::new(looped)));
        self.known.forget_since(0);
        for (value, access) in moved.stores {
            self.store(placed(access), value, false);
        }
        self.land(skip);
    }

    /// Goes on after the loop, where its variables are in their cells on every path.
    fn leave_loop(&mut self, breaks: Join, changing: &mut [Changing]) {
        for variable in changing {
            if let Node::Given(cell) | Node::Counter(cell, ..) = self.graph.node(variable.inside) {
                let mut traits = self.graph.traits(variable.inside);
                if let Node::Counter(_, start, stride) = self.graph.node(variable.inside) {
                    let beyond = |end: i64| end.saturating_add(stride);
                    let last = Range(beyond(traits.range.0), beyond(traits.range.1));
                    traits.range = traits.range.hull(last).hull(self.graph.range(start));
                }
                self.vars[variable.index] = self.graph.given(cell, self.depth(), traits);
            }
            for arrival in breaks.arrivals.iter().filter(|_| !variable.is_counter) {
                self.edges[arrival.edge].push((variable.inside, arrival.vars[variable.index]));
            }
        }
        self.steps.extend(breaks.label.map(Step::Label));
    }

    /// Gives the counter its last value: by a formula where there is one, so that it need not run.
    fn finish_count(&mut self, count: Count, guard: Value, leaves: bool) {
        let mut last = self.vars[count.var.id.0 as usize];
        if let Some(trips) = self.trips(count).filter(|_| !leaves) {
            let distance = self.graph.times(trips, count.stride);
            let reached = match count.stride.abs() {
                1 => count.limit,
                _ => self.graph.add(count.start, distance),
            };
            last = self.graph.select(guard, reached, count.start);
        }
        self.set_counter(count.var, last);
    }
}

/// A variable that a loop sets.
struct Changing {
    index: usize,
    start: Value,
    /// Its value at the top of an iteration.
    inside: Value,
    is_counter: bool,
}
