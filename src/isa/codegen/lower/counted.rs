//! Counted loops: how often they run, and whether to drop them or write them out in full.

use super::changes::Changes;
use super::count::{Count, Unrolling};
use super::flow::Join;
use super::jam::Jam;
use super::loops::Control;
use super::size::Pass;
use super::{Lowering, in_memory, types};
use crate::Result;
use crate::hardware::sim::IntOp;
use crate::isa::codegen::graph::Value;
use crate::loops::analysis::{Bound, Counted};
use crate::loops::ir::{BinOp, For, IntType, Stmt, Type, Var};

impl Lowering<'_> {
    pub(super) fn for_loop(&mut self, stmt: &Stmt, counted: &For) -> Result<()> {
        if let Some(outer) = self.interchanged.take() {
            let changes = self.changes.of(&counted.body);
            return self.counted_loop(&counted.body, &changes, outer.count(Unrolling::Open));
        }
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
        let changes = self.changes.of(&counted.body);
        let Some(count) = self.count(stmt, &changes)? else {
            return self.tested_loop(&counted.body, Some(&counted.advance()), &counted.cond, true);
        };
        let (high, low) = count.ends();
        let (span, trips) = (
            self.graph.greatest_difference(high, low),
            self.constant_trips(count),
        );
        let trips_within = |span: i128| (span.max(0) - 1).div_euclid(count.stride.abs().into()) + 1;
        let left_over = self.left_over(count).map(trips_within);
        let is_outer = || counted.body.iter().any(Stmt::is_loop);
        let is_too_wide = span <= 0 && count.stride > 1 && trips.is_none();
        let starts_at_constant = self.graph.constant(count.start).is_some();
        match trips.map(i128::from).or(left_over) {
            _ if is_too_wide && self.sees_no_trip(count, span, &counted.body) => {}
            _ if is_too_wide && is_outer() && self.level.knows_ranges() => self.pass_over(),
            // gcc prepares the addresses of such a loop, and spills for its sake.
            _ if is_too_wide => self.counted_loop(&counted.body, &changes, count)?,
            _ if span <= 0 || span == 1 && self.sees_single_trip(count) => {
                self.peel(counted, count, trips_within(span))?
            }
            Some(trips @ ..=1) => self.peel(counted, count, trips)?,
            _ if let Some(trips) = trips
                && let Some(pass) = self.peeling_pass(
                    count.var,
                    &counted.body,
                    trips as u64,
                    starts_at_constant,
                ) =>
            {
                self.frame().loops += u32::from(pass == Pass::Late);
                self.peel(counted, count, trips.into())?;
            }
            _ if self.keep_last_iteration(counted, count, &changes)? => {}
            _ if changes.leaves => self.counted_loop(&counted.body, &changes, count)?,
            _ if self.waits_for_jam() => return Ok(()),
            _ if matches!(self.frame().jam, Jam::Second(_)) => {
                self.counted_loop(&counted.body, &changes, count)?
            }
            _ => {
                let most = left_over.filter(|_| trips.is_none());
                let unrolling = match most {
                    Some(most) if self.peels_with_tests(count.var, &counted.body, most as u64) => {
                        Unrolling::Peeled(most.min(trips_within(span)) as usize)
                    }
                    _ => Unrolling::Open,
                };
                self.counted_loop(&counted.body, &changes, Count { unrolling, ..count })?;
            }
        }
        let last = self.widen(self.vars[count.var.id.0 as usize], &count.var.ty);
        self.last_exit = (count.stride > 0 && !changes.leaves).then_some((last, count.limit));
        Ok(())
    }

    pub(super) fn counted_loop(
        &mut self,
        body: &[Stmt],
        changes: &Changes,
        count: Count,
    ) -> Result<()> {
        let guard = self.guard(count);
        let Some(unrolling) = self.repeat(body, changes, guard, Control::Counted(count))? else {
            self.last_counter = Some(count.var.id).filter(|_| changes.assigned.is_empty());
            return Ok(());
        };
        if let Unrolling::Interchanged(start, limit) = unrolling {
            return self.interchange(body, changes, count, [start, limit]);
        }
        let stride = count.stride * unrolling.copies();
        let trips = self.constant_trips(count);
        let is_whole = trips.is_some_and(|trips| trips % unrolling.copies() == 0);
        // Otherwise, as in gcc, at least one iteration is left for the loop that follows.
        // Either limit shows that the later copies are within the bounds, which their guards may ask.
        let spare = stride - if is_whole { count.stride } else { 0 };
        let limit = self.graph.plus(count.limit, -spare);
        self.counted_loop(
            body,
            changes,
            Count {
                limit,
                stride,
                unrolling,
                ..count
            },
        )?;
        if is_whole {
            return Ok(());
        }
        let start = self.widen(self.vars[count.var.id.0 as usize], &count.var.ty);
        let unrolling = match unrolling {
            Unrolling::Jammed => Unrolling::Copies(1),
            _ => Unrolling::Epilogue,
        };
        self.counted_loop(
            body,
            changes,
            Count {
                start,
                unrolling,
                ..count
            },
        )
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

    fn count<'a>(&mut self, stmt: &'a Stmt, changes: &Changes) -> Result<Option<Count<'a>>> {
        let Some(counted @ Counted { var, .. }) = Counted::of(stmt) else {
            return Ok(None);
        };
        let stride = counted
            .stride()
            .filter(|&stride| i32::try_from(stride).is_ok());
        let (Some(stride), Some(bounds), Some(int)) =
            (stride, counted.plain_bounds(), var.ty.as_int())
        else {
            return Ok(None);
        };
        let is_invariant = |bound: &Bound| self.is_invariant(&bound.limit, changes);
        if in_memory(var) || changes.sets(var.id) || !bounds.iter().all(is_invariant) {
            return Ok(None);
        }
        let start = self.widen(self.vars[var.id.0 as usize], &var.ty);
        let mut count = Count {
            var,
            start,
            limit: start,
            stride,
            unrolling: Unrolling::Copies(1),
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
        let is_met = bound.op != BinOp::Ne || count.stride.abs() == 1 && reaches;
        let to_last = bound.to_last(count.stride > 0).filter(|_| is_met);
        Ok(to_last.map(|to_last| self.graph.plus(limit, to_last + count.stride.signum())))
    }

    /// Whether an unsigned value may be a difference that went below zero.
    fn may_have_wrapped(&mut self, value: Value) -> bool {
        let sum = self.graph.expand(value);
        let subtracts = sum.constant < 0 || self.graph.terms(sum.terms).any(|term| term.1 < 0);
        subtracts && self.graph.range(value).0 < 0
    }

    pub(super) fn set_counter(&mut self, var: &Var, value: Value) {
        self.vars[var.id.0 as usize] = match types::is_signed(&var.ty) {
            true => value,
            false => self.graph.narrow(types::format(&var.ty), value),
        };
    }

    /// Writes out a loop that makes at most `trips` iterations.
    fn peel(&mut self, counted: &For, count: Count, trips: i128) -> Result<()> {
        let is_certain = self.constant_trips(count).is_some();
        let (had_left, returns) = (self.frame().has_left, self.return_count());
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
        self.frame().has_left = had_left || self.return_count() > returns;
        Ok(())
    }

    /// The number of iterations of a loop that is entered, unless that takes a division.
    pub(super) fn trips(&mut self, count: Count) -> Option<Value> {
        if let Some(trips) = self.constant_trips(count) {
            return Some(self.graph.int(trips));
        }
        let stride = Some(count.stride.abs()).filter(|stride| stride.count_ones() == 1)?;
        let (high, low) = count.ends();
        let span = self.graph.sub(high, low);
        let raised = self.graph.plus(span, stride - 1);
        Some((self.graph).with_constant(IntOp::ShiftRightSigned, raised, stride.ilog2().into()))
    }

    /// Gives the counter its last value: by a formula where there is one, so that it need not run.
    pub(super) fn finish_count(&mut self, count: Count, guard: Value, leaves: bool) {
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
