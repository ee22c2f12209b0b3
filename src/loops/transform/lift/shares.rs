//! Whether a loop that threads share may be dealt out in other portions. It may if no result depends on
//! which thread runs which iteration.

use super::clauses::{Directed, HINTS};
use crate::loops::analysis::definition;
use crate::loops::dependence::{Access, Base, Flow, Memory, accesses, accesses_within};
use crate::loops::ir::{BinOp, Expr, ExprKind, Kernel, Stmt, StmtKind, Storage, Var};
use crate::loops::transform::openmp::{Directive, words};
use crate::loops::transform::per_thread;

/// `owner` has the directive. `inner` is the last of the loops that it covers, and so mostly the same.
pub fn check(
    kernel: &Kernel,
    memory: &Memory,
    directive: &Directive,
    [owner, inner]: [&Stmt; 2],
) -> Result<(), String> {
    let (Some(source), Some(counted)) = (owner.as_for(), inner.as_for()) else {
        return Err("it is not a `for` loop that steps one integer toward a bound".into());
    };
    let after = &Flow::after(&kernel.body, owner).unwrap_or_default();
    let directed = Directed {
        kernel,
        memory,
        stmt: owner,
        source,
        after,
    };
    // The directive stays over all iterations, so what it does once or for each thread stays too.
    let is_kept = |name: &str| ["private", "nowait"].contains(&name) || HINTS.contains(&name);
    for clause in directive.clauses.iter().filter(|own| !is_kept(&own.name)) {
        (directed.check_clause(clause, directive))
            .map_err(|why| format!("its clause `{clause}` {why}"))?;
    }
    let name = &counted.var.name;
    if !counted.declares && after.needs(&counted.var) {
        return Err(format!(
            "`#pragma {}` leaves `{name}` as it was for the code that follows; declare it in the loop's header",
            directive.name
        ));
    }
    let mut nodes = Vec::new();
    owner.walk_exprs(&mut |node| nodes.push(node));
    let cause = per_thread::cause(nodes, &kernel.surroundings).map(|cause| cause.to_string());
    let cause = cause.or_else(|| {
        (!directive.has_threads()).then(|| tie_to_team(&directed, directive, &counted.var))?
    });
    cause.map_or(Ok(()), |cause| {
        Err(format!(
            "`#pragma {}` decides which thread runs an iteration, and {cause}",
            directive.name
        ))
    })
}

/// The threads of an `omp for` were there before it and go on after it, each with variables of its own.
fn tie_to_team(directed: &Directed, directive: &Directive, counter: &Var) -> Option<String> {
    let surroundings = &directed.kernel.surroundings;
    let mut schedule = directive
        .clauses
        .iter()
        .filter(|own| own.name == "schedule");
    let by_chance =
        schedule.any(|own| words(&own.arguments).any(|word| word == "dynamic" || word == "guided"));
    if surroundings.asks_thread_number {
        return Some("the file asks for a thread's number".into());
    }
    if surroundings.may_pair_loops && !by_chance {
        return Some("past a `nowait`, another loop may rely on that".into());
    }
    let (body, mut writes) = (&directed.source.body, Vec::new());
    shared_writes(body, &mut writes);
    let (flow, varying) = (Flow::of_all(body), varying(directed.stmt, counter));
    let is_listed = |var: &Var| {
        let copies = directive.clauses.iter().filter(|own| own.makes_copies());
        let mut names = copies.flat_map(|own| own.variables());
        names.any(|name| *name == *var.name)
    };
    let is_inside = |var: &Var| directed.stmt.any(&mut |stmt| stmt.declared() == Some(var));
    let is_iterations_own = |access: &Access| match (access.scalar(), access.root()) {
        (Some(var), _) => {
            is_listed(var) || is_inside(var) || !flow.exposes(var) && !directed.after.needs(var)
        }
        (_, Some(root)) if !root.ty.is_pointer() && (is_listed(root) || is_inside(root)) => true,
        (_, Some(root)) if root.storage == Storage::Local && !varying.contains(root) => false,
        _ => access.base != Base::World && moves_with(&access.expr, &varying),
    };
    // OpenMP gives static loops of one length the same threads, so an earlier one may have filled it.
    let is_static = (directive.clauses.iter())
        .any(|own| own.name == "schedule" && words(&own.arguments).any(|word| word == "static"));
    let is_handed_on = |access: &&Access| {
        let is_local = |root: &Var| root.storage == Storage::Local && !is_inside(root);
        is_static && access.scalar().is_none() && access.root().is_some_and(is_local)
    };
    let all = accesses_within(body);
    let written = writes.iter().find(|access| !is_iterations_own(access));
    let kept = written.or_else(|| all.iter().find(is_handed_on))?;
    Some(format!(
        "`{}` at {} may be a thread's own",
        kept.text(),
        kept.expr.origin()
    ))
}

/// The writes that no `atomic` or `critical` shows to be for all threads.
fn shared_writes(stmts: &[Stmt], found: &mut Vec<Access>) {
    for stmt in stmts.iter().filter(|stmt| !stmt.is_exclusive()) {
        found.extend(accesses(stmt).into_iter().filter(|access| access.writes));
        stmt.bodies().for_each(|body| shared_writes(body, found));
    }
}

/// The counter, and the variables that the loop sets to a value that moves with it.
fn varying(whole: &Stmt, counter: &Var) -> Vec<Var> {
    let mut vars = vec![counter.clone()];
    whole.walk(&mut |stmt| {
        if let Some((var, _)) = definition(stmt).filter(|(_, value)| moves_with(value, &vars))
            && !matches!(stmt.kind(), StmtKind::For(_))
        {
            vars.push(var.clone());
        }
    });
    vars
}

/// Whether a number or a place is made of one of `vars` by sums and products, and not through a table.
fn moves_with(expr: &Expr, vars: &[Var]) -> bool {
    let is_direct =
        |part: &Expr| !(part.ty().is_arithmetic() && part.as_var().is_none() && part.is_lvalue());
    match expr.kind() {
        ExprKind::Var(var) => vars.contains(var),
        ExprKind::Index(..)
        | ExprKind::Field(..)
        | ExprKind::Cast(_)
        | ExprKind::Binary(BinOp::Add | BinOp::Sub | BinOp::Mul, ..) => {
            (expr.children()).any(|part| is_direct(part) && moves_with(part, vars))
        }
        ExprKind::AddressOf(object) => moves_with(object, vars),
        _ => false,
    }
}
