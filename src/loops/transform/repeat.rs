//! Unrolling a loop that is no nest: one around a construct, where other threads may act, or an uncounted
//! one around nests. Every statement and every test keeps its place.
//!
//! ```c
//! for (i = 0; i < n; i++)          for (i = 0; i < n; i++) {
//! #pragma omp atomic         =>    #pragma omp atomic
//!     h[x[i]]++;                       h[x[i]]++; i++; if (!(i < n)) break;
//!                                  #pragma omp atomic
//!                                      h[x[i]]++;
//!                                  }
//! ```

use super::size::check_size;
use super::{names, trip_count};
use crate::loops::ir::{Expr, For, Name, Stmt, StmtKind, UnOp, While};
use crate::loops::refusal::{Action, Attempt, Cause, Result};

/// The statements with each loop of that name unrolled.
pub fn unrolled(stmts: &[Stmt], name: &Name, factor: u32) -> Result<Vec<Stmt>> {
    let is_meant = |stmt: &Stmt| names::of_stmt(stmt).contains(name);
    let one = |stmt: &Stmt| {
        if !stmt.any(&mut |inner| is_meant(inner)) {
            return Ok(stmt.clone());
        }
        let bodies = stmt.bodies().map(|body| match is_meant(stmt) {
            true => copies(stmt, body, name, factor),
            false => unrolled(body, name, factor),
        });
        let mut bodies = bodies.collect::<Result<Vec<_>>>()?.into_iter();
        let made = stmt.map_bodies(&mut |_| bodies.next().unwrap_or_default());
        Ok(if is_meant(stmt) {
            restated(&made, factor)
        } else {
            made
        })
    };
    stmts.iter().map(one).collect()
}

/// The unrolled loop with its pragmas brought up to date. A `while` loses its name, so that all of it
/// is printed afresh: the text of one copy could hold a `#define` that the next must not see.
fn restated(stmt: &Stmt, factor: u32) -> Stmt {
    let pragmas = trip_count::divided(stmt, factor);
    stmt.with_kind(match stmt.kind().clone() {
        StmtKind::For(own) => StmtKind::For(For { pragmas, ..own }),
        StmtKind::While(own) => StmtKind::While(While {
            name: None,
            pragmas,
            ..own
        }),
        other => other,
    })
}

fn copies(stmt: &Stmt, body: &[Stmt], name: &Name, factor: u32) -> Result<Vec<Stmt>> {
    let (step, test) = match stmt.kind() {
        StmtKind::For(counted) => (Some(counted.advance()), &counted.cond),
        StmtKind::While(other) => (other.step.clone(), &other.cond),
        _ => return Ok(body.to_vec()),
    };
    let (mut size, mut obstacle) = (3usize, None);
    stmt.walk(&mut |inner| {
        size += 1;
        if let StmtKind::Opaque { why, .. } = inner.kind() {
            obstacle.get_or_insert(why.clone());
        }
    });
    if let Some(why) = obstacle {
        let attempt = Attempt::new(Action::Unroll, std::slice::from_ref(name), stmt.origin());
        return Err(attempt.refuse(Cause::Uncounted(why)));
    }
    check_size(size.saturating_mul(factor as usize), stmt.origin())?;
    let declares = |own: &Stmt| matches!(own.kind(), StmtKind::Decl(..));
    let copy = match body.iter().any(declares) {
        true => vec![StmtKind::Block(body.to_vec()).into()],
        false => body.to_vec(),
    };
    let ended = Expr::unary(UnOp::Not, test.clone());
    let stop = StmtKind::If(ended, vec![StmtKind::Break.into()], Vec::new());
    let between = step.map(StmtKind::Expr).into_iter().chain([stop]);
    let between: Vec<Stmt> = between.map(Stmt::from).collect();
    Ok(vec![copy; factor as usize].join(&between[..]))
}
