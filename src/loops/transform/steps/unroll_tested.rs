//! Unrolling of a loop whose iterations cannot be counted beforehand. It keeps every test.
//!
//! ```c
//! for (i = 0; i < n; i++)          i = 0;
//!     if (x[i]) break;       =>    while (i < n) {
//!                                      if (x[i]) break; i++; if (!(i < n)) break;
//!                                      if (x[i]) break; i++;
//!                                  }
//! ```

use std::sync::Arc;

use super::copies::with_new_locals;
use crate::loops::dependence::{Code, Node};
use crate::loops::ir::{Expr, Kernel, Stmt, StmtKind, UnOp, While};
use crate::loops::refusal::{Action, Attempt, Cause, Result};
use crate::loops::transform::size::{self, Growth, check_size};
use crate::loops::transform::state::{State, twin};
use crate::loops::transform::{names, openmp, trip_count};

pub fn unroll(state: &mut State, name: &str, factor: u32) -> Result<()> {
    let is_meant = |node: &Node| matches!(node, Node::Code(code) if names::of_stmt(&code.stmt).iter().any(|own| **own == *name));
    for nest in state
        .nests
        .iter_mut()
        .filter(|nest| factor > 1 && nest.nodes.iter().any(|node| node.any(&is_meant)))
    {
        let nest = Arc::make_mut(nest);
        let mut growth = Growth::of(&nest.nodes);
        nest.nodes = everywhere(std::mem::take(&mut nest.nodes), &is_meant, &mut |code| {
            let nodes = unrolled(code, name, factor, &mut state.kernel)?;
            growth.admit(size::of(&code.bodies[0]), nodes, code.stmt.origin())
        })?;
        nest.changed = true;
    }
    Ok(())
}

fn everywhere(
    nodes: Vec<Node>,
    is_meant: &impl Fn(&Node) -> bool,
    change: &mut impl FnMut(&Code) -> Result<Vec<Node>>,
) -> Result<Vec<Node>> {
    let mut done = Vec::new();
    for mut node in nodes {
        match &node {
            Node::Code(code) if is_meant(&node) => done.extend(change(code)?),
            _ => {
                for body in node.bodies_mut() {
                    *body = everywhere(std::mem::take(body), is_meant, change)?;
                }
                done.push(node);
            }
        }
    }
    Ok(done)
}

fn unrolled(code: &Code, name: &str, factor: u32, kernel: &mut Kernel) -> Result<Vec<Node>> {
    let node = |kind: StmtKind, bodies: Vec<Vec<Node>>| {
        Node::Code(Code {
            bodies,
            ..Code::new(code.stmt.with_kind(kind), code.bindings.clone())
        })
    };
    let (start, general) = match code.stmt.kind() {
        StmtKind::For(counted) => {
            let start = if counted.declares {
                Some(Stmt::declare(&counted.var, counted.init.clone()))
            } else {
                counted
                    .init
                    .clone()
                    .map(|init| Stmt::assign(counted.var.expr(), init))
            };
            (start, counted.uncounted(Vec::new()))
        }
        StmtKind::While(general) => (
            None,
            While {
                name: None,
                label: None,
                ..general.clone()
            },
        ),
        _ => return Ok(vec![Node::Code(code.clone())]),
    };
    check_copyable(code, &general, name, factor)?;
    let mut body = Vec::new();
    for copy in 1..=factor {
        body.extend(with_new_locals(code.bodies[0].clone(), kernel));
        body.extend(
            general
                .step
                .clone()
                .map(|step| node(StmtKind::Expr(step), Vec::new())),
        );
        let stop = StmtKind::If(
            Expr::unary(UnOp::Not, general.cond.clone()),
            Vec::new(),
            Vec::new(),
        );
        body.extend((copy < factor).then(|| {
            node(
                stop,
                vec![vec![node(StmtKind::Break, Vec::new())], Vec::new()],
            )
        }));
    }
    let mut whole = node(
        StmtKind::While(While {
            step: None,
            pragmas: trip_count::divided(&code.stmt, factor),
            ..general
        }),
        vec![body],
    );
    if let Node::Code(own) = &mut whole {
        own.irregular = code.irregular.clone();
    }
    let mut nodes: Vec<Node> = start
        .map(|start| node(start.kind().clone(), Vec::new()))
        .into_iter()
        .chain([whole])
        .collect();
    // Its declaration now lasts to the end of the block, where a copy of the loop may have another.
    if let Some(var) = code.stmt.declared() {
        let id = twin(kernel, var).id;
        nodes
            .iter_mut()
            .for_each(|node| node.rename(var, &var.with(|own| own.id = id)));
    }
    Ok(nodes)
}

fn check_copyable(code: &Code, general: &While, name: &str, factor: u32) -> Result<()> {
    let (mut obstacle, origin) = (
        general
            .pragmas
            .iter()
            .find(|text| openmp::is_directive(text) || text.starts_with("simd"))
            .map(|text| format!("`#pragma {text}` needs it to stay a `for` loop")),
        code.stmt.origin(),
    );
    let mut size = 3;
    for node in &code.bodies[0] {
        size += node.size();
        node.walk(&mut |inner| match inner {
            Node::Code(Code { stmt, .. }) if obstacle.is_none() => match stmt.kind() {
                StmtKind::Opaque { why, .. } => obstacle = Some(why.to_string()),
                StmtKind::Decl(var, _) if var.ty.bytes().is_none() => {
                    obstacle = Some(format!(
                        "it declares the variable-length array `{}`",
                        var.name
                    ))
                }
                _ => {}
            },
            _ => {}
        });
    }
    if let Some(why) = obstacle {
        let attempt = Attempt::new(Action::Unroll, &[name.into()], origin);
        return Err(attempt.refuse(Cause::Uncounted(why.into())));
    }
    check_size(size.saturating_mul(factor as usize), origin)
}
