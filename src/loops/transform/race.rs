//! A race that the source's own OpenMP directives plainly have: each iteration of a shared loop sets and
//! reads a variable that all threads share, as the counter of an inner loop that is not `private`.
//!
//! In any doubt there is none. Verification finds others, by running the original again.

use std::fmt;

use super::callees::bodies_with_callees;
use super::openmp::{self, Clause};
use crate::loops::dependence::accesses_within;
use crate::loops::ir::{Callee, Expr, ExprKind, Kernel, Name, Origin, Stmt, StmtKind, Var};

/// It displays as its place and cause, with the remedy.
#[derive(Debug)]
pub struct Race {
    pub variable: Name,
    /// The shared loop.
    pub origin: Origin,
}

/// What the directives around a statement say.
#[derive(Clone, Default)]
struct Team<'a> {
    /// The construct that starts the threads, unless a caller does.
    start: Option<&'a Stmt>,
    clauses: Vec<Clause>,
}

impl Race {
    /// The first in the kernel, or in a function that it calls.
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let mut stmts = bodies_with_callees(kernel).into_iter().flatten();
        stmts.find_map(|stmt| Team::default().race(stmt, kernel))
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { variable, origin } = self;
        write!(
            f,
            "the threads of the loop at {origin} race for `{variable}`, which needs `private({variable})` or a `reduction`"
        )
    }
}

impl<'a> Team<'a> {
    fn race(mut self, stmt: &'a Stmt, kernel: &Kernel) -> Option<Race> {
        for text in stmt.pragmas().iter().filter(|own| own.starts_with("omp")) {
            let clauses = openmp::clauses(text)?;
            let has = |word| clauses.iter().any(|own| own.name == word);
            let is_alone = |own: &Clause| {
                matches!(
                    (&*own.name, own.arguments.trim()),
                    ("if", "0") | ("num_threads", "1")
                )
            };
            if clauses.iter().any(is_alone) {
                return None;
            }
            let is_shared_loop = has("for");
            self.start = has("parallel").then_some(stmt).or(self.start);
            self.clauses.extend(clauses);
            if is_shared_loop && !stmt.any(&mut takes_lock) {
                let mut set = Vec::new();
                always_set(
                    std::slice::from_ref(stmt),
                    openmp::covered_loops(text),
                    &mut set,
                );
                let raced = |var: &&Var| self.shares(var, kernel) && is_read(var, stmt);
                return set.into_iter().find(raced).map(|var| Race {
                    variable: var.name.clone(),
                    origin: stmt.origin().clone(),
                });
            }
        }
        (stmt.bodies().flatten()).find_map(|inner| self.clone().race(inner, kernel))
    }

    fn shares(&self, var: &Var, kernel: &Kernel) -> bool {
        let is_outside = |start: &Stmt| !start.any(&mut |own| own.declared() == Some(var));
        let may_mean = |word: &str| {
            word == &*var.name
                || word.ends_with("private")
                || kernel.surroundings.active_macros.contains(word)
        };
        let mut copying = self.clauses.iter().filter(|own| own.name != "shared");
        (var.is_static() || self.start.is_some_and(is_outside))
            && !var.is_per_thread
            && !copying.any(|own| openmp::words(&own.arguments).any(may_mean))
    }
}

/// The scalars that are set outside any test or directive. The outermost `covered` loops count in copies.
fn always_set<'a>(stmts: &'a [Stmt], covered: usize, set: &mut Vec<&'a Var>) {
    for stmt in stmts {
        match stmt.kind() {
            _ if covered == 0 && stmt.pragmas().iter().any(|own| openmp::is_directive(own)) => {}
            StmtKind::For(counted) => {
                set.extend((covered == 0).then_some(&counted.var));
                always_set(&counted.body, covered.saturating_sub(1), set);
            }
            StmtKind::Block(body) => always_set(body, covered, set),
            StmtKind::Expr(expr) if let ExprKind::Assign { target, .. } = expr.kind() => {
                set.extend(target.as_var());
            }
            _ => {}
        }
    }
}

fn is_read(var: &Var, stmt: &Stmt) -> bool {
    let accesses = accesses_within(std::slice::from_ref(stmt));
    (accesses.iter()).any(|own| own.reads && own.scalar() == Some(var))
}

fn takes_lock(stmt: &Stmt) -> bool {
    let mut found = false;
    let is_lock = |node: &Expr| matches!(node.kind(), ExprKind::Call(Callee::Unknown(name), _) if name.contains("lock"));
    stmt.own_exprs(&mut |expr| found |= expr.any(&mut &is_lock));
    found
}
