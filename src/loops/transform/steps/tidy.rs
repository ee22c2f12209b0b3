//! Takes out what earlier steps left without need. Nothing changes its order.
//!
//! ```c
//! for (i_t = 0; i_t < 8; i_t += 8)
//!     for (i = i_t; i < min(i_t + 8, 8); i++)    =>    for (i = 0; i < 8; i++) S(i);
//!         S(i);
//! ```

use std::sync::Arc;

use super::Given;
use super::copies::{body_at, can_run};
use crate::loops::dependence::{Affine, Context, Loop, Node};
use crate::loops::refusal::Result;
use crate::loops::transform::state::{State, Work};

pub fn tidy(state: &mut State, (memory, jam_proofs): Given) -> Result<()> {
    for nest in state.nests.iter_mut().filter(|nest| nest.changed) {
        let nest = Arc::make_mut(nest);
        let mut work = Work {
            kernel: &mut state.kernel,
            context: Context::new(memory, &nest.assumed),
            jam_proofs,
        };
        nest.nodes = list(&mut work, std::mem::take(&mut nest.nodes))?;
    }
    Ok(())
}

fn list(work: &mut Work, nodes: Vec<Node>) -> Result<Vec<Node>> {
    let (mut kept, mut exit) = (Vec::new(), None);
    for node in nodes {
        match node {
            Node::Loop(mut counted) => {
                shorten(&work.context, &mut counted, &mut exit);
                kept.extend(needed(work, counted)?);
            }
            Node::Guard(ref guard) if work.context.allows(&node.condition(0)) => {
                let mut tests = guard.tests.clone();
                tests.retain(|test| !work.context.implies(test));
                let mut node = work.map_bodies(node, &mut list)?;
                kept.extend(Node::guarded(
                    tests,
                    std::mem::take(&mut node.bodies_mut()[0]),
                ));
            }
            Node::Guard(_) => {}
            Node::Code(_) => kept.push(work.map_bodies(node, &mut list)?),
        }
    }
    Ok(kept)
}

/// Simplifies the bounds. `exit` is where the loop before ended, as it was and as it is now: a
/// remainder loop that starts just there goes on counting in the same variable.
fn shorten(context: &Context, counted: &mut Loop, exit: &mut Option<[Affine; 2]>) {
    let (old, span) = (counted.span.exit(), &mut counted.span);
    span.first = match exit.take() {
        Some([was, now]) if was == span.first => now,
        _ => context.simplify(&span.first),
    };
    span.last = context.simplify(&span.last);
    *exit = Some([old, span.exit()]);
    let mut inside = context.clone();
    inside.spans.push(span.clone());
    if let Some((end, _)) = &mut counted.tile_end {
        *end = inside.simplify(end);
    }
}

/// The loop, or only its body if it runs once, or nothing.
fn needed(work: &mut Work, counted: Loop) -> Result<Vec<Node>> {
    if !can_run(&work.context, &counted) {
        return Ok(Vec::new());
    }
    let (span, context) = (&counted.span, &work.context);
    let spare = Affine::from(span.step.abs() - 1).minus(&span.reach());
    if context.implies(&spare) && context.implies(&span.reach()) {
        let body = body_at(&counted, &context.simplify(&span.first), work.kernel);
        return list(work, body);
    }
    let node = work.map_bodies(counted.into(), &mut list)?;
    Ok(Vec::from_iter(
        (!node.bodies()[0].is_empty()).then_some(node),
    ))
}
