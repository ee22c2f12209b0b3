//! What to do with a graph, in which order.

use super::component::Variant;
use super::graph::Graph;
use super::layout::{Layout, Shape};
use crate::base::error::{Error, Result};

/// A plan need not communicate: whatever a call lacks is summed or moved just for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Plan {
    /// The variant of each call.
    pub variants: Vec<usize>,
    /// They make each call once, after those that define its operands.
    pub actions: Vec<Action>,
}

/// One step of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Action {
    /// Makes a call.
    Call(usize),
    /// Makes elementwise calls of one shape and layout in one loop.
    Fused(Vec<usize>),
    /// Sums these scalars over the ranks, in one reduction.
    Reduce(Vec<usize>),
    /// Gives a value this layout too, and keeps that copy.
    Move(usize, Layout),
}

impl Action {
    /// The calls that it makes.
    pub fn calls(&self) -> &[usize] {
        match self {
            Self::Call(call) => std::slice::from_ref(call),
            Self::Fused(calls) => calls,
            Self::Reduce(_) | Self::Move(..) => &[],
        }
    }
}

impl Plan {
    /// The plan without foresight: each call in turn takes the first variant that moves the least.
    pub(super) fn in_order(graph: &Graph) -> Self {
        let mut layouts = Vec::from_iter(graph.values.iter().map(|value| value.layouts.clone()));
        let mut variants = Vec::new();
        for call in &graph.calls {
            let moved = |variant: &Variant| -> usize {
                let needs = call.operands.iter().zip(&variant.reads);
                let lacking = needs.filter(|(value, layout)| !layouts[**value].contains(layout));
                lacking
                    .map(|(value, layout)| graph.traffic(*value, *layout))
                    .sum()
            };
            let all = call.component.variants().iter().enumerate();
            let (at, variant) = all
                .min_by_key(|(_, own)| (moved(own), own.is_compiled()))
                .expect("a call has variants");
            layouts[call.result].push(variant.defines);
            variants.push(at);
        }
        Self {
            variants,
            actions: (0..graph.calls.len()).map(Action::Call).collect(),
        }
    }

    /// The variant that a call has.
    pub fn variant<'a>(&self, graph: &'a Graph, call: usize) -> &'a Variant {
        &graph.calls[call].component.variants()[self.variants[call]]
    }

    /// Whether these calls may be [fused](Action::Fused), as far as their metadata goes.
    pub fn can_fuse(&self, graph: &Graph, calls: &[usize]) -> bool {
        let form = |call: usize| {
            (
                graph.values[graph.calls[call].result].shape,
                self.variant(graph, call).defines,
            )
        };
        calls.iter().all(|&call| {
            let (own, variant) = (&graph.calls[call], self.variant(graph, call));
            let shapes = own.operands.iter().map(|&value| graph.values[value].shape);
            let mut arrays = shapes
                .zip(variant.reads.iter().copied())
                .filter(|own| own.0 != Shape::Scalar);
            own.component.is_elementwise()
                && !variant.is_partial
                && form(call).0 != Shape::Scalar
                && form(call) == form(calls[0])
                && arrays.all(|operand| operand == form(call))
        })
    }

    /// A planner of the user's may get it wrong.
    pub(super) fn check(&self, graph: &Graph) -> Result<()> {
        let wrong = |why: String| {
            Err(Error::input(format!(
                "a planner made a plan that cannot run: {why}"
            )))
        };
        let mut chosen = self.variants.iter().zip(&graph.calls);
        if self.variants.len() != graph.calls.len()
            || chosen.any(|(at, call)| *at >= call.component.variants().len())
        {
            return wrong("each call needs one of its variants".to_owned());
        }
        let mut is_defined =
            Vec::from_iter(graph.values.iter().map(|value| !value.layouts.is_empty()));
        for action in &self.actions {
            let is_there = |value: &usize| is_defined.get(*value) == Some(&true);
            let is_sound = match action {
                _ if action.calls().iter().any(|call| *call >= graph.calls.len()) => false,
                Action::Call(_) => true,
                Action::Fused(calls) => !calls.is_empty() && self.can_fuse(graph, calls),
                Action::Reduce(values) => values.iter().all(is_there),
                Action::Move(value, _) => is_there(value),
            };
            let mut calls = action.calls().iter().map(|call| &graph.calls[*call]);
            if !is_sound
                || !calls.all(|call| {
                    call.operands.iter().all(|value| is_defined[*value])
                        && !std::mem::replace(&mut is_defined[call.result], true)
                })
            {
                return wrong(format!("{action:?} does not fit where it stands"));
            }
        }
        match is_defined.contains(&false) {
            true => wrong("it leaves out a call".to_owned()),
            false => Ok(()),
        }
    }

    /// A line for each action.
    pub(super) fn describe(&self, graph: &Graph) -> String {
        let name = |call: &usize| graph.calls[*call].component.name();
        let line = |action: &Action| match action {
            Action::Call(call) => format!("{} ({})\n", name(call), self.variant(graph, *call).name),
            Action::Fused(calls) => format!(
                "fused: {}\n",
                Vec::from_iter(calls.iter().map(name)).join(", ")
            ),
            Action::Reduce(values) => format!("one reduction of {}\n", values.len()),
            Action::Move(value, layout) => {
                format!("move {} to {layout:?}\n", graph.values[*value].shape)
            }
        };
        self.actions.iter().map(line).collect()
    }
}

impl Graph {
    /// The elements that are sent to give a value this layout, roughly.
    pub fn traffic(&self, value: usize, layout: Layout) -> usize {
        let copies = if layout == Layout::Whole {
            self.ranks
        } else {
            1
        };
        usize::from(self.is_spread(value)) * copies * self.values[value].shape.elements()
    }
}
