//! Loops that walk: pointers and integers that each iteration moves by the same amount.
//!
//! Such a variable gives way to its first value plus the way gone, so that subscripts are sums of
//! counters. A loop that tests one becomes a `for`. Final values follow where something reads them.
//!
//! ```c
//! do {                               for (t = 0; t < n; t++)
//!     *y++ = *x; x += gap;     =>        y[t] = x[t * gap];
//! } while (--n);                     y = y + n;
//! ```
//!
//! A variable goes from a whole loop or stays as it is. Those that stay are tried again in each
//! loop within.

mod follow;
mod known;
mod read;
mod sum;
mod trips;
mod write;

use std::collections::BTreeSet;

use super::{flow_after_body, flows_after};
use crate::base::list::push_once;
use crate::loops::analysis::{assigns, targets};
use crate::loops::dependence::{Affine, Context, Flow, Memory, Reader, is_shared};
use crate::loops::ir::{BinOp, Expr, ExprKind, IntType, Kernel, Stmt, StmtKind, Type, Var, VarId};
use crate::loops::transform::openmp;
use follow::{Follower, Place};
pub use known::Known;
use sum::Sum;

/// Each loop's body is followed up to three times, so only this many levels are taken at once.
const DEEPEST: usize = 6;

/// The nest without its walks and then their final values, and sums that must not be negative for that.
pub fn straightened(
    stmt: &Stmt,
    (known, after): (&Known, &Flow),
    kernel: &mut Kernel,
    memory: &Memory,
) -> (Vec<Stmt>, Vec<Affine>) {
    // A `goto` may come to the nest's own label from anywhere.
    let nothing = Known::default();
    let is_target = stmt.label().is_some() && kernel.unsupported().is_some();
    let place = Place {
        stmt,
        known: if is_target { &nothing } else { known },
        after,
        may_assume: true,
    };
    let (stmts, assumed) = everywhere(&place, kernel, memory);
    let context = Context::new(memory, &[]);
    let reader = Reader::new(&context, &[]);
    let affine = |sum: &Sum| {
        (sum.terms.iter()).fold(Affine::default(), |total, (factors, times)| {
            total.plus_times(
                *times,
                &factors.first().map_or(1.into(), |own| reader.sum(own)),
            )
        })
    };
    (stmts, assumed.iter().map(affine).collect())
}

/// Straightens a statement if it is a loop, and then the loops within.
fn everywhere(place: &Place, kernel: &mut Kernel, memory: &Memory) -> (Vec<Stmt>, Vec<Sum>) {
    let Place { stmt, known, .. } = *place;
    if !stmt.any(&mut |inner| inner.is_loop() && !walkers(inner).is_empty()) {
        return (vec![stmt.clone()], Vec::new());
    }
    let (mut stmts, assumed) =
        at_once(place, kernel, memory).unwrap_or_else(|| (vec![stmt.clone()], Vec::new()));
    let after = Flow::of_all(&stmts[1..]).then(place.after);
    let (after, known) = (
        flow_after_body(&stmts[0], &after),
        known.within(&stmts[0], memory),
    );
    stmts[0] = stmts[0].map_bodies(&mut |body| {
        let (mut known, mut done) = (known.clone(), Vec::new());
        for (stmt, after) in body.iter().zip(&flows_after(body, &after)) {
            let place = Place {
                stmt,
                known: &known,
                after,
                may_assume: false,
            };
            done.extend(everywhere(&place, kernel, memory).0);
            known.pass(stmt, memory);
        }
        done
    });
    (stmts, assumed)
}

/// The loop without those variables that can be followed through all of it, if there are any.
fn at_once(place: &Place, kernel: &mut Kernel, memory: &Memory) -> Option<(Vec<Stmt>, Vec<Sum>)> {
    let stmt = place.stmt;
    let names_variables = |own: &Stmt| {
        matches!(own.kind(), StmtKind::Opaque { .. })
            || own.pragmas().iter().any(|text| openmp::is_directive(text))
    };
    if !stmt.is_loop() || depth(stmt) > DEEPEST || stmt.any(&mut |own| names_variables(own)) {
        return None;
    }
    let (mut lost, var_count) = (BTreeSet::new(), kernel.var_count);
    loop {
        let vars = to_follow(stmt, &lost);
        let is_control = |var: &Var| match stmt.kind() {
            StmtKind::While(other) => other.cond.mentions(var),
            _ => stmt.as_for().is_some_and(|own| own.var == *var),
        };
        if !vars.iter().any(is_control) {
            return None;
        }
        match Follower::new(kernel, memory, place, &vars).run() {
            Ok(done) => return Some(done),
            Err(id) => lost.insert(id),
        };
        kernel.var_count = var_count;
    }
}

fn depth(stmt: &Stmt) -> usize {
    let within = stmt.bodies().flatten().map(depth).max();
    usize::from(stmt.is_loop()) + within.unwrap_or(0)
}

/// The variables that walk in a nest, the counters of their loops, and pointers to where they end.
fn to_follow(nest: &Stmt, lost: &BTreeSet<VarId>) -> Vec<Var> {
    let (mut loops, mut walking) = (Vec::new(), Vec::new());
    nest.walk(&mut |stmt| loops.extend(stmt.is_loop().then_some(stmt)));
    let is_left = |var: &Var| !lost.contains(&var.id) && can_be_followed(var);
    for var in loops.iter().flat_map(|stmt| walkers(stmt)).filter(is_left) {
        push_once(&mut walking, var);
    }
    let mut vars = walking.clone();
    for stmt in loops {
        let mut more: Vec<&Var> = Vec::new();
        match stmt.kind() {
            _ if !walking.iter().any(|var| assigns(stmt, var)) => {}
            StmtKind::For(counted) => more.push(&counted.var),
            StmtKind::While(other) => other.cond.walk(&mut |part| {
                let is_set = |var: &&Var| {
                    assigns(nest, var) || nest.any(&mut |own| own.declared() == Some(*var))
                };
                more.extend(
                    part.as_var()
                        .filter(|var| var.ty.is_pointer())
                        .filter(is_set),
                )
            }),
            _ => {}
        }
        for var in more.into_iter().filter(|var| is_left(var)) {
            push_once(&mut vars, var.clone());
        }
    }
    vars
}

fn can_be_followed(var: &Var) -> bool {
    let has_steps = match &var.ty {
        Type::Int(ty) => *ty != IntType::Bool && ty.bytes() <= 8,
        Type::Pointer(to, ..) => **to != Type::Void,
        _ => false,
    };
    has_steps && !is_shared(var)
}

/// The variables that a loop adds to from one iteration to the next, and uses for more than that.
fn walkers(stmt: &Stmt) -> Vec<Var> {
    let mut vars = Vec::new();
    for target in targets(stmt) {
        if let Some(var) = target.as_var().filter(|var| can_be_followed(var)) {
            push_once(&mut vars, var.clone());
        }
    }
    vars.retain(|var| {
        let (mut is_bumped, mut is_used) = (false, var.ty.is_pointer());
        stmt.walk_exprs(&mut |expr| is_bumped |= bumps(expr, var));
        stmt.walk(&mut |inner| match inner.kind() {
            StmtKind::Expr(expr) if bumps(expr, var) => {}
            _ => inner.own_exprs(&mut |expr| is_used |= expr.mentions(var)),
        });
        is_bumped && is_used && Flow::of_repeating(stmt).exposes(var)
    });
    vars
}

/// Whether it is `var += ...`, `var = var - ...` or their like.
fn bumps(expr: &Expr, var: &Var) -> bool {
    match expr.kind() {
        ExprKind::Assign {
            op, target, value, ..
        } if target.as_var() == Some(var) => op.map_or(value.mentions(var), |op| {
            matches!(op, BinOp::Add | BinOp::Sub)
        }),
        _ => false,
    }
}
