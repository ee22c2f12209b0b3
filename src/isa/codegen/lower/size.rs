//! Whether gcc copies a loop's body, which it decides by the number of statements that it would get.
//!
//! It looks twice: *early*, at the loop as written, and *late*, when invariants have left it.

use super::changes::Changes;
use super::{Lowering, in_memory};
use crate::loops::analysis::Counted;
use crate::loops::ir::{Callee, Expr, ExprKind, Stmt, StmtKind, Var, VarId};
use rustc_hash::FxHashMap;

/// gcc's `max-completely-peel-times`.
const MOST_PEELED_TRIPS: u64 = 16;
/// gcc's `max-completely-peeled-insns` and `max-unrolled-insns`.
const MOST_SIZE: u64 = 200;
/// The increment, and the branch, which counts twice.
const CONTROL: u64 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Early,
    Late,
}

/// What a value depends on: these three, and a further bit for the counter of each inner loop.
type Sources = u64;
const INVARIANT: Sources = 1;
const COUNTER: Sources = 2;
const VARYING: Sources = 4;
const FIRST_INNER: Sources = 8;

#[derive(Clone, Copy, Default)]
struct Size {
    all: u64,
    /// Those that depend on nothing but the counter.
    of_counter: u64,
}

struct Sizer<'a> {
    counter: VarId,
    changes: &'a Changes,
    pass: Pass,
    /// The counter and the trips of each inner loop around this place, which is taken as written out.
    inner: Vec<(VarId, u64)>,
    /// Whether the inner loops stay loops instead.
    keeps_loops: bool,
    seen: FxHashMap<&'a Expr, Sources>,
    size: Size,
}

impl<'a> Sizer<'a> {
    fn statements(&mut self, body: &'a [Stmt]) -> Option<()> {
        body.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Option<()> {
        if stmt.is_loop() {
            let (counted, trips) = constant_loop(stmt)?;
            if self.keeps_loops {
                self.count(VARYING, CONTROL + 1);
                return self.statements(counted.body);
            }
            self.inner.push((counted.var.id, trips));
            self.statements(counted.body)?;
            return self.inner.pop().map(drop);
        }
        let mut is_copied = true;
        stmt.own_exprs(&mut |expr| is_copied &= self.expr(expr).is_some());
        if matches!(stmt.kind(), StmtKind::If(..)) {
            self.count(VARYING, 1);
        }
        stmt.bodies().try_for_each(|body| self.statements(body))?;
        (is_copied && self.size.all <= MOST_SIZE).then_some(())
    }

    fn count(&mut self, sources: Sources, statements: u64) {
        let stays = match self.pass {
            Pass::Early => INVARIANT | COUNTER | VARYING,
            Pass::Late => COUNTER | VARYING,
        };
        if sources & stays == 0 {
            return;
        }
        let inner = self.inner.iter().enumerate();
        let repeating = inner.filter(|(depth, _)| sources & (VARYING | FIRST_INNER << depth) != 0);
        let statements = repeating.fold(statements, |all, (_, inner)| all.saturating_mul(inner.1));
        let statements = statements.min(MOST_SIZE + 1);
        self.size.all += statements;
        if sources & (INVARIANT | VARYING) == 0 {
            self.size.of_counter += statements;
        }
    }

    fn var(&self, var: &Var) -> Sources {
        match self.inner.iter().position(|inner| inner.0 == var.id) {
            Some(depth) => FIRST_INNER << depth,
            None if var.id == self.counter => COUNTER,
            None if self.changes.varies(var.id) && !in_memory(var) => VARYING,
            None => INVARIANT,
        }
    }

    /// There is none for a call of the library: gcc copies no such body.
    fn expr(&mut self, expr: &'a Expr) -> Option<Sources> {
        match expr.kind() {
            ExprKind::Int(_) | ExprKind::Float(_) => return Some(0),
            ExprKind::Var(var) => return Some(self.var(var)),
            ExprKind::Cast(operand) => return self.expr(operand),
            ExprKind::Call(Callee::Math(function), _)
                if !matches!(function.family, "abs" | "fabs") =>
            {
                return None;
            }
            ExprKind::Assign {
                op, target, value, ..
            } => {
                let (place, _) = (self.expr(target)?, self.expr(value)?);
                // The target has been counted once, as a load or as a store.
                self.count(VARYING, op.is_some().into());
                self.count(place, (op.is_some() && target.as_var().is_none()).into());
                return Some(VARYING);
            }
            _ => {}
        }
        if let Some(&sources) = self.seen.get(expr) {
            return Some(sources);
        }
        let sources = expr
            .children()
            .try_fold(0, |all, child| Some(all | self.expr(child)?))?;
        // Subscripts of an array are part of the access. That of a pointer is scaled and added.
        if let ExprKind::Index(base, index) = expr.kind()
            && base.ty().is_pointer()
        {
            let index = self.expr(index)?;
            self.count(index, 1);
            self.count(sources, (index != 0).into());
        }
        self.count(sources, expr.ty().is_scalar().into());
        self.seen.insert(expr, sources);
        Some(sources)
    }
}

fn constant_loop(stmt: &Stmt) -> Option<(Counted<'_>, u64)> {
    let counted = Counted::of(stmt).filter(|counted| counted.bounds.len() == 1)?;
    let value = |expr: &Expr| expr.const_value()?.as_int();
    let trips = counted.trips(value(&counted.first)?, value)?;
    Some((counted, trips))
}

impl Lowering<'_> {
    /// Whether gcc writes out every loop of the body.
    fn is_flat(&mut self, body: &[Stmt]) -> bool {
        body.iter().filter(|stmt| stmt.is_loop()).all(|stmt| {
            let peeled = |(inner, trips): (Counted, u64)| {
                self.peeling_pass(inner.var, inner.body, trips, true)
            };
            constant_loop(stmt).and_then(peeled).is_some()
        })
    }

    /// There is none if the body is too large to be copied, or has a loop of unknown length.
    fn body_size(
        &mut self,
        counter: &Var,
        body: &[Stmt],
        pass: Pass,
        is_flat: bool,
    ) -> Option<Size> {
        let changes = self.changes.of(body);
        let mut sizer = Sizer {
            counter: counter.id,
            changes: &changes,
            pass,
            inner: Vec::new(),
            keeps_loops: !is_flat,
            seen: FxHashMap::default(),
            size: Size::default(),
        };
        sizer.statements(body)?;
        Some(sizer.size)
    }

    /// The late size of a body that keeps no loop.
    fn flat_size(&mut self, counter: &Var, body: &[Stmt]) -> Option<u64> {
        self.is_flat(body).then_some(())?;
        Some(self.body_size(counter, body, Pass::Late, true)?.all + CONTROL)
    }

    /// The pass that writes out a loop of so many trips, if one does. gcc expects a third of the
    /// copies to fold away, and lets the code grow only at `-O3` and for an innermost loop.
    pub(super) fn peeling_pass(
        &mut self,
        counter: &Var,
        body: &[Stmt],
        trips: u64,
        starts_at_constant: bool,
    ) -> Option<Pass> {
        // The late pass counts from the second trip, and has a second counter to remove.
        let passes = [(Pass::Early, 0), (Pass::Late, 1)];
        if trips > MOST_PEELED_TRIPS + 1 {
            return None;
        }
        let is_flat = self.is_flat(body);
        let grows = self.level.grows_loops() && is_flat;
        let mut passes = passes
            .into_iter()
            .skip(usize::from(!self.level.peels_early()));
        let found = passes.find(|&(pass, late)| {
            let fits = |size: Size| {
                let kept = match starts_at_constant {
                    true => size.all - size.of_counter,
                    false => size.all + 1,
                };
                trips * kept * 2 / 3
                    <= if grows {
                        MOST_SIZE
                    } else {
                        size.all + CONTROL + late
                    }
            };
            trips <= MOST_PEELED_TRIPS + late
                && self
                    .body_size(counter, body, pass, is_flat)
                    .is_some_and(fits)
        });
        found.map(|(pass, _)| pass)
    }

    /// Whether gcc writes out a loop of at most so many trips, with a test after each.
    pub(super) fn peels_with_tests(&mut self, counter: &Var, body: &[Stmt], trips: u64) -> bool {
        let fits = |size| (trips + 1) * size * 2 / 3 <= MOST_SIZE;
        self.level.grows_loops()
            && trips <= MOST_PEELED_TRIPS
            && self.flat_size(counter, body).is_some_and(fits)
    }

    /// Whether gcc would make so many copies of the body within its loop.
    pub(super) fn can_unroll(&mut self, counter: &Var, body: &[Stmt], copies: u64) -> bool {
        let fits = |size| copies * size <= MOST_SIZE;
        self.flat_size(counter, body).is_some_and(fits)
    }
}
