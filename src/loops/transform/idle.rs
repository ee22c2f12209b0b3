//! Finds the steps that change nothing.

use std::sync::Arc;

use super::names::Catalogue;
use super::state::{Nest, State};
use super::step::{Factor, OneOrEach, Step};
use super::warning::{Shortfall, Warning};
use crate::loops::dependence::Node;
use crate::loops::ir::Origin;

/// Whether its numbers ask for no change, as the first of a swept range often does.
fn is_neutral(step: &Step) -> bool {
    match step {
        Step::Unroll { factor, .. } => *factor == Factor::Copies(1),
        Step::UnrollAndJam { factor, .. } => *factor == 1,
        Step::Skew { factor, .. } => *factor == 0,
        Step::Tidy {} => true,
        Step::Peel { first, last, .. } => (*first, *last) == (0, 0),
        Step::Pad { by, .. } => match by {
            OneOrEach::One(by) => *by == 0,
            OneOrEach::Each(each) => each.iter().all(|by| *by == 0),
        },
        _ => false,
    }
}

/// Notes in `after` that the step changed nothing, if that is so. Nests that only it touched then
/// stay as the user wrote them.
pub fn note_if_idle(step: &Step, before: &State, after: &mut State) {
    let pairs = || before.nests.iter().zip(&after.nests);
    let is_untouched = |(old, new): (&_, &_)| Arc::ptr_eq(old, new);
    let is_idle = before.nests.len() == after.nests.len()
        && before.padded == after.padded
        && before.repeats == after.repeats
        && pairs().all(|pair| is_untouched(pair) || is_same_nest(pair.0, pair.1));
    if !is_idle || is_neutral(step) {
        return;
    }
    after.warnings.push(Warning {
        origin: place(step, before),
        shortfall: Shortfall::NoChange(step.clone()),
    });
    for (old, new) in before.nests.iter().zip(&mut after.nests) {
        if old.changed != new.changed {
            Arc::make_mut(new).changed = old.changed;
        }
    }
}

/// That of the first loop that the step names, or else the kernel's.
fn place(step: &Step, state: &State) -> Origin {
    let keys = toml::Table::try_from(step).unwrap_or_default();
    let typed = keys.get("loop").or_else(|| keys.get("loops")?.get(0));
    let catalogue = Catalogue::new(state);
    let name = typed.and_then(|typed| catalogue.one(typed.as_str()?).ok());
    catalogue.origin_of(&name.unwrap_or_default()).clone()
}

fn is_same_nest(a: &Nest, b: &Nest) -> bool {
    a.tests == b.tests && a.assumed == b.assumed && are_same(&a.nodes, &b.nodes)
}

fn are_same(a: &[Node], b: &[Node]) -> bool {
    let is_same = |(a, b): (&Node, &Node)| {
        let has_same_head = match (a, b) {
            (Node::Loop(a), Node::Loop(b)) => a.span == b.span && a.pragmas == b.pragmas,
            (Node::Guard(a), Node::Guard(b)) => a.tests == b.tests,
            (Node::Code(a), Node::Code(b)) => a.stmt == b.stmt && a.bindings == b.bindings,
            _ => false,
        };
        has_same_head && (a.bodies().iter().zip(b.bodies())).all(|(a, b)| are_same(a, b))
    };
    a.len() == b.len() && a.iter().zip(b).all(is_same)
}
