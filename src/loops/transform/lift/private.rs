//! Gives each iteration its own copy of a scalar that it sets before it reads it.
//!
//! ```c
//! for (...) { s = 0; ...; y[i] = s; }    =>    for (...) { double t = 0; ...; y[i] = t; s = t; }
//! ```
//!
//! The last assignment is there only if something may read `s` afterwards.

use super::finals::touches_by_other_name;
use crate::loops::dependence::{Access, Code, Flow, Memory, Node, accesses};
use crate::loops::ir::{Kernel, Stmt, Var};
use crate::loops::transform::state::twin;

/// `flow` is that of the body, and `after` that of what follows it.
pub fn localise(
    body: &mut Vec<Node>,
    flow: &Flow,
    after: &Flow,
    kernel: &mut Kernel,
    memory: &Memory,
) {
    for var in assigned_and_read(body) {
        let is_needed = after.needs(&var);
        let is_apart = !body
            .iter()
            .any(|node| touches_by_other_name(node, &var, memory));
        if flow.exposes(&var)
            || (is_needed && !flow.sets(&var))
            || !is_apart
            || var.address_taken
            || var.qualifiers.is_volatile
        {
            continue;
        }
        let own = twin(kernel, &var);
        body.iter_mut().for_each(|node| node.rename(&var, &own));
        declare(body, &own);
        if is_needed {
            body.push(Node::Code(Code::new(
                Stmt::assign(var.expr(), own.expr()),
                Vec::new(),
            )));
        }
    }
}

/// The scalars from outside the body that it both writes and reads.
fn assigned_and_read(body: &[Node]) -> Vec<Var> {
    let (mut found, mut declared, mut in_bounds): (Vec<Access>, Vec<Var>, Vec<_>) =
        Default::default();
    for node in body {
        node.walk(&mut |inner| {
            in_bounds.extend(inner.sums().into_iter().flat_map(|sum| sum.values()));
            if let Node::Code(code) = inner {
                found.extend(accesses(&code.stmt));
                declared.extend(code.stmt.declared().cloned());
            }
        });
    }
    let is_read = |var: &Var| {
        found
            .iter()
            .any(|own| own.reads && own.scalar() == Some(var))
            || in_bounds.iter().any(|value| value.expr.mentions(var))
    };
    let mut vars: Vec<Var> = found
        .iter()
        .filter(|access| access.writes)
        .filter_map(Access::scalar)
        .cloned()
        .collect();
    vars.sort_by_key(|var| var.id);
    vars.dedup();
    vars.retain(|var| !declared.contains(var) && is_read(var));
    vars
}

/// Declares `var` where it is first used.
fn declare(body: &mut Vec<Node>, var: &Var) {
    let at = body.iter().position(|node| node.mentions(var)).unwrap_or(0);
    if let Node::Code(code) = &mut body[at]
        && let Some((target, value)) = code.stmt.as_assignment()
        && target.as_var() == Some(var)
    {
        code.stmt = code
            .stmt
            .with_kind(Stmt::declare(var, Some(value.clone())).kind().clone());
    } else {
        body.insert(
            at,
            Node::Code(Code::new(Stmt::declare(var, None), Vec::new())),
        );
    }
}

pub fn without_unused_declarations(mut nodes: Vec<Node>) -> Vec<Node> {
    for at in (0..nodes.len()).rev() {
        let (Node::Code(code), Some(var)) = (&nodes[at], nodes[at].declared()) else {
            continue;
        };
        let mut is_pure = true;
        code.stmt
            .own_exprs(&mut |expr| is_pure &= !expr.has_side_effects());
        if is_pure && !nodes[at + 1..].iter().any(|node| node.mentions(var)) {
            nodes.remove(at);
        }
    }
    nodes
}
