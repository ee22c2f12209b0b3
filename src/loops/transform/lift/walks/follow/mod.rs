//! Follows some variables through a nest, and puts their values in place of them.

mod closing;

use std::collections::BTreeMap;

use super::known::{Known, is_movable, loads};
use super::read::{Values, is_placeholder};
use super::sum::Sum;
use super::write::{Held, Writer};
use crate::loops::analysis::assigns;
use crate::loops::dependence::{Flow, Memory, Writes, can_trap};
use crate::loops::ir::{BinOp, Expr, ExprKind, For, Init, Kernel, Stmt, StmtKind, Var, VarId};
use crate::loops::transform::lift::tidy::flattened;

/// The error is a variable whose value is needed where it is not known.
pub type Followed<T> = Result<T, VarId>;

/// The value of each followed variable at one place, where it is known.
type State = BTreeMap<VarId, Option<Held>>;

/// A loop, and what is known around it.
pub struct Place<'a> {
    pub stmt: &'a Stmt,
    pub known: &'a Known,
    pub after: &'a Flow,
    /// Whether it is a whole nest, in front of which the output can test what is assumed.
    pub may_assume: bool,
}

pub struct Follower<'a> {
    kernel: &'a mut Kernel,
    memory: &'a Memory,
    place: &'a Place<'a>,
    /// Those of the whole loop.
    writes: Writes<'a>,
    /// Each followed variable, and the placeholder for its value before the loop.
    followed: Vec<(Var, Var)>,
    first_new: u32,
    values: Values,
    state: State,
    /// The number of `if`s around.
    branches: usize,
    assumed: Vec<Sum>,
}

impl<'a> Follower<'a> {
    pub fn new(
        kernel: &'a mut Kernel,
        memory: &'a Memory,
        place: &'a Place<'a>,
        vars: &[Var],
    ) -> Self {
        let mut values = Values::new(Writer::new(&kernel.model));
        let with_start = |var: &Var| (var.clone(), values.placeholder(var, None));
        let mut follower = Self {
            followed: vars.iter().map(with_start).collect(),
            writes: Writes::of_stmts(memory, std::slice::from_ref(place.stmt)),
            first_new: kernel.var_count,
            kernel,
            memory,
            place,
            values,
            state: State::new(),
            branches: 0,
            assumed: Vec::new(),
        };
        for var in vars {
            let first = place.known.value_of(var, &|own| follower.rank(own));
            let first = follower.values.value(&follower.at_start(&first));
            follower.state.insert(var.id, Some(first));
        }
        follower
    }

    /// The loop without the variables, then their final values; and sums that must not be negative.
    pub fn run(mut self) -> Followed<(Vec<Stmt>, Vec<Sum>)> {
        let mut stmts = self.statement(self.place.stmt)?;
        stmts.extend(self.finals()?);
        let named = |part: &Expr| {
            let (var, _) = (self.followed.iter()).find(|(_, own)| part.as_var() == Some(own))?;
            Some(var.expr())
        };
        let mut assumed = self.assumed.clone();
        for (factors, _) in assumed.iter_mut().flat_map(|sum| &mut sum.terms) {
            (factors.iter_mut()).for_each(|own| *own = own.replace(&mut |part| named(part)));
        }
        let stmts = stmts
            .iter()
            .map(|stmt| stmt.replace(&mut |part| named(part)));
        Ok((stmts.collect(), assumed))
    }

    /// See [`Known::value_of`]. The output never assigns a followed variable within the loop.
    fn rank(&self, var: &Var) -> Option<u8> {
        let is_followed = self.followed.iter().any(|(own, _)| own == var);
        (self.writes.keeps(&var.expr()).then_some(0)).or(is_followed.then_some(1))
    }

    /// `expr`, as it is before the loop.
    fn at_start(&self, expr: &Expr) -> Expr {
        expr.replace(&mut |part| {
            let (_, start) = (self.followed.iter()).find(|(own, _)| part.as_var() == Some(own))?;
            Some(start.expr())
        })
    }

    /// `expr` with the pointers that the loop leaves alone in the same terms as the first values are.
    fn with_known_pointers(&self, expr: &Expr) -> Expr {
        expr.replace(&mut |part| {
            let is_steady = |var: &&Var| var.ty.is_pointer() && self.writes.keeps(part);
            let var = part.as_var().filter(is_steady)?;
            let value = self.place.known.value_of(var, &|own| self.rank(own));
            Some(self.at_start(&value))
        })
    }

    /// Assignments of the values that later code reads, each after those that read its variable.
    fn finals(&self) -> Followed<Vec<Stmt>> {
        let Place { stmt, after, .. } = self.place;
        let mut pending = Vec::new();
        for (var, start) in &self.followed {
            if after.needs(var) && !stmt.any(&mut |inner| inner.declared() == Some(var)) {
                let value = self.values.writer.value(self.held(var)?, &var.ty);
                pending.extend((value != start.expr()).then_some((var, start, value)));
            }
        }
        let mut finals = Vec::new();
        while let Some((first, ..)) = pending.first() {
            let is_free = |(var, start, _): &(&Var, &Var, Expr)| {
                (pending.iter()).all(|(other, _, value)| other == var || !value.mentions(start))
            };
            let at = pending.iter().position(is_free).ok_or(first.id)?;
            let (var, _, value) = pending.remove(at);
            finals.push(stmt.with_kind(StmtKind::Expr(Expr::assign(var.expr(), value))));
        }
        Ok(finals)
    }

    fn held(&self, var: &Var) -> Followed<&Held> {
        self.state[&var.id].as_ref().ok_or(var.id)
    }

    fn is_followed(&self, expr: &Expr) -> bool {
        (expr.as_var()).is_some_and(|var| self.state.contains_key(&var.id))
    }

    /// The followed variables that a statement assigns or declares.
    fn changed_by(&self, stmt: &Stmt) -> Vec<Var> {
        let changes = |var: &&Var| {
            assigns(stmt, var) || stmt.any(&mut |inner| inner.declared() == Some(*var))
        };
        let vars = self.followed.iter().map(|(var, _)| var);
        vars.filter(changes).cloned().collect()
    }

    fn forget(&mut self, is_stale: impl Fn(&Expr) -> bool) {
        for held in self.state.values_mut() {
            held.take_if(|held| held.parts().any(&is_stale));
        }
    }

    /// Forgets the values that are made of something that the statement may change.
    fn forget_written(&mut self, stmt: &Stmt) -> Writes<'a> {
        let writes = Writes::of_stmts(self.memory, std::slice::from_ref(stmt));
        self.forget(|part| !writes.keeps(part));
        writes
    }

    fn list(&mut self, stmts: &[Stmt]) -> Followed<Vec<Stmt>> {
        let mut done = Vec::new();
        for stmt in flattened(stmts) {
            done.extend(self.statement(&stmt)?);
        }
        for var in done.iter().filter_map(Stmt::declared) {
            self.forget(|part| part.mentions(var));
        }
        Ok(done)
    }

    fn statement(&mut self, stmt: &Stmt) -> Followed<Vec<Stmt>> {
        match stmt.kind() {
            _ if stmt.is_loop() => match self.control(stmt) {
                Some(control) => Ok(vec![self.closed(stmt, &control)?]),
                None => Ok(vec![self.open(stmt)?]),
            },
            StmtKind::Decl(var, init) if self.state.contains_key(&var.id) => {
                match init {
                    Some(Init::Value(value)) => self.assign(var, value)?,
                    Some(Init::List(_)) => return Err(var.id),
                    None => drop(self.state.insert(var.id, None)),
                }
                Ok(Vec::new())
            }
            StmtKind::Expr(expr)
                if let ExprKind::Assign { target, .. } = expr.kind()
                    && self.is_followed(target) =>
            {
                self.marked(expr).map(|_| Vec::new())
            }
            _ => {
                let shell = stmt.map_bodies(&mut |_| Vec::new());
                self.forget_written(&shell);
                let shell = self.rewritten(&shell)?;
                Ok(vec![with_bodies(&shell, self.arms(stmt)?)])
            }
        }
    }

    /// The bodies of a statement, one of which runs. Afterwards only what they agree on is known.
    fn arms(&mut self, stmt: &Stmt) -> Followed<Vec<Vec<Stmt>>> {
        let (before, mut arms, mut ends) = (self.state.clone(), Vec::new(), Vec::new());
        self.branches += 1;
        for body in stmt.bodies() {
            self.state.clone_from(&before);
            arms.push(self.list(body)?);
            ends.push(self.state.clone());
        }
        self.branches -= 1;
        for (id, held) in &mut self.state {
            if ends.iter().any(|end| end[id] != *held) {
                *held = None;
            }
        }
        Ok(arms)
    }

    /// A loop whose iterations are not counted here. Nothing that it changes is known around its body.
    fn open(&mut self, stmt: &Stmt) -> Followed<Stmt> {
        let shell = stmt.map_bodies(&mut |_| Vec::new());
        if let Some(var) = self.changed_by(&shell).first() {
            return Err(var.id);
        }
        self.forget_written(stmt);
        let changed = self.changed_by(stmt);
        self.state.extend(changed.iter().map(|var| (var.id, None)));
        let (around, shell) = (self.state.clone(), self.rewritten(&shell)?);
        let bodies = self.arms(stmt)?;
        self.state = around;
        Ok(with_bodies(&shell, bodies))
    }

    /// The followed variable that a loop tests and changes.
    fn control(&self, stmt: &Stmt) -> Option<Var> {
        let is_control = |var: &Var| match stmt.kind() {
            StmtKind::For(For { var: own, .. }) => own == var,
            StmtKind::While(other) => other.cond.mentions(var),
            _ => false,
        };
        self.changed_by(stmt).into_iter().find(is_control)
    }

    /// A statement without bodies, with values in place of the followed variables.
    fn rewritten(&mut self, stmt: &Stmt) -> Followed<Stmt> {
        let mut lost = None;
        let done = stmt.map_exprs(&mut |expr| match self.marked(expr) {
            Ok(marked) => self.values.written(&marked),
            Err(id) => {
                lost.get_or_insert(id);
                expr.clone()
            }
        });
        lost.map_or(Ok(done), Err)
    }

    /// Makes the assignments of `expr` to followed variables, and puts a mark in place of each use.
    fn marked(&mut self, expr: &Expr) -> Followed<Expr> {
        match expr.kind() {
            ExprKind::Var(var) if self.is_followed(expr) => {
                let held = self.held(var)?.clone();
                return Ok(self.values.placeholder(var, Some(held)).expr());
            }
            ExprKind::Assign {
                op,
                target,
                value,
                yields_old,
            } if let Some(var) = target.as_var().filter(|_| self.is_followed(target)) => {
                let old = yields_old.then(|| self.marked(target)).transpose()?;
                let value = op.map_or(value.clone(), |op| {
                    Expr::binary(op, target.clone(), value.clone()).cast(&var.ty)
                });
                self.assign(var, &value)?;
                return old.map_or_else(|| self.marked(target), Ok);
            }
            ExprKind::Conditional(..) | ExprKind::Binary(BinOp::And | BinOp::Or, ..) => {
                let perhaps = expr.children().skip(1).cloned().map(StmtKind::Expr);
                let perhaps = StmtKind::Block(perhaps.map(Stmt::from).collect());
                if let Some(var) = self.changed_by(&perhaps.into()).first() {
                    return Err(var.id);
                }
            }
            _ => {}
        }
        let mut lost = None;
        let done = expr.map_children(&mut |child| {
            self.marked(child).unwrap_or_else(|id| {
                lost.get_or_insert(id);
                child.clone()
            })
        });
        lost.map_or(Ok(done), Err)
    }

    fn assign(&mut self, var: &Var, value: &Expr) -> Followed<()> {
        let mut value = self.marked(value)?;
        if !is_movable(&value) {
            return Err(var.id);
        }
        if loads(&value) && self.writes.keeps(&value) {
            let held = (self.place.known).without_loads(&value, &|own| self.rank(own));
            value = self.at_start(&held);
        }
        let held = self.values.value(&self.with_known_pointers(&value));
        // The proofs know where a variable's pointer came from, but not where a loaded one did.
        if held.base.as_ref().is_some_and(loads) {
            return Err(var.id);
        }
        self.state.insert(var.id, Some(held));
        Ok(())
    }

    /// Has the output test before the nest that `sum` is not negative, if it can and should. Under
    /// an `if`, the test might fail just where the source has provided for that.
    fn assume(&mut self, sum: &Sum) -> bool {
        let is_later = |part: &Expr| {
            part.as_var().is_some_and(|var| match is_placeholder(var) {
                true => self.followed.iter().all(|(_, start)| start != var),
                false => var.id.0 >= self.first_new,
            })
        };
        let is_early = |factor: &Expr| {
            self.writes.keeps(factor) && !can_trap(factor) && !factor.any(&mut |own| is_later(own))
        };
        let can = self.place.may_assume
            && self.branches == 0
            && sum.as_constant().is_none()
            && sum.terms.iter().all(|(factors, _)| factors.len() < 2)
            && sum.factors().all(is_early);
        if can && !self.assumed.contains(sum) {
            self.assumed.push(sum.clone());
        }
        can
    }
}

fn with_bodies(shell: &Stmt, bodies: Vec<Vec<Stmt>>) -> Stmt {
    let mut bodies = bodies.into_iter();
    shell.map_bodies(&mut |_| bodies.next().unwrap_or_default())
}
