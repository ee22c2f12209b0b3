//! Finds the version of a loop for full tiles.
//!
//! Unrolling a loop fully within a tile leaves a test: the copies if the tile is full, else a short
//! loop. A loop around that makes the same test in each iteration, so it can be made once, in front.

use super::copies::pruned;
use crate::loops::dependence::{Affine, Atom, Condition, Context, Loop, Node, Writes, can_trap};

/// Tests that the loop does not change, and what is left of it where they all pass.
pub fn version(context: &Context, counted: &Loop) -> Option<(Vec<Affine>, Loop)> {
    if !(counted.body.iter()).any(|node| node.any(&|inner| matches!(inner, Node::Guard(_)))) {
        return None;
    }
    let mut finder = Finder {
        context: context.clone(),
        writes: Writes::of_nodes(context.memory, &counted.body),
        tests: Vec::new(),
    };
    finder.list(&counted.body);
    match pruned(&mut finder.context, vec![counted.clone().into()]).pop()? {
        Node::Loop(full) if !finder.tests.is_empty() => Some((finder.tests, full)),
        _ => None,
    }
}

/// A test that passes just where one of `tests` fails.
pub fn otherwise(tests: &[Affine]) -> Vec<Affine> {
    let least = tests.iter().cloned().reduce(|a, b| a.min(&b));
    Vec::from_iter(least.map(|least| least.times(-1).offset(-1)))
}

struct Finder<'a> {
    /// That of the loop, with the tests so far.
    context: Context<'a>,
    writes: Writes<'a>,
    tests: Vec<Affine>,
}

impl Finder<'_> {
    /// Takes each test that agrees with those before it. That for a full tile comes before its opposite.
    fn list(&mut self, nodes: &[Node]) {
        for node in nodes {
            if let Node::Guard(guard) = node {
                let is_fixed = guard.tests.iter().all(|test| self.is_fixed(test));
                if !is_fixed || !self.context.allows(&node.condition(0)) {
                    continue;
                }
                for test in &guard.tests {
                    if !self.context.implies(test) {
                        self.tests.push(test.clone());
                        self.context
                            .facts
                            .push(Condition::NotNegative(test.clone()));
                    }
                }
            }
            node.bodies().iter().for_each(|body| self.list(body));
        }
    }

    fn is_fixed(&self, test: &Affine) -> bool {
        !test.any(&mut |atom| match atom {
            Atom::Counter(id) => self.context.spans.iter().all(|span| span.counter != *id),
            Atom::Value(value) => can_trap(&value.expr) || !self.writes.keeps(&value.expr),
            _ => false,
        })
    }
}
