//! Data alignment: the layouts that move the fewest elements over all the calls.
//!
//! The calls are taken in order, and for each set of layouts that the values still to be read can have, the
//! cheapest way to it is kept. That is exact while there are few enough such sets.

use super::Planner;
use crate::base::error::Result;
use crate::runtime::compose::costs::Costs;
use crate::runtime::compose::graph::Graph;
use crate::runtime::compose::layout::Layout;
use crate::runtime::compose::plan::{Action, Plan};
use rustc_hash::FxHashSet;

const MOST_WAYS: usize = 256;

/// Chooses each call's layouts with sight of the later calls, and keeps what it has moved.
pub struct Alignment;

#[derive(Clone)]
struct Way {
    /// For each value, a bit for each layout that it has.
    layouts: Vec<u8>,
    variants: Vec<usize>,
    /// Each with the call that needs it.
    moves: Vec<(usize, usize, Layout)>,
    traffic: usize,
}

fn bit(layout: Layout) -> u8 {
    1 << layout as u8
}

impl Planner for Alignment {
    fn improve(&self, graph: &Graph, plan: &mut Plan, _: &Costs) -> Result<()> {
        if graph.ranks == 1 {
            return Ok(());
        }
        let Way {
            variants, moves, ..
        } = cheapest(graph);
        plan.variants = variants;
        let mut actions = Vec::new();
        for action in std::mem::take(&mut plan.actions) {
            // A whole copy on every rank is too large to keep.
            let needed = moves
                .iter()
                .filter(|own| action.calls().contains(&own.0) && own.2 != Layout::Whole);
            actions.extend(needed.map(|&(_, value, layout)| Action::Move(value, layout)));
            actions.push(action);
        }
        plan.actions = actions;
        Ok(())
    }
}

fn cheapest(graph: &Graph) -> Way {
    let bits = |layouts: &[Layout]| layouts.iter().map(|own| bit(*own)).sum();
    let mut ways = vec![Way {
        layouts: graph
            .values
            .iter()
            .map(|value| bits(&value.layouts))
            .collect(),
        variants: Vec::new(),
        moves: Vec::new(),
        traffic: 0,
    }];
    for (at, call) in graph.calls.iter().enumerate() {
        let mut variants = Vec::from_iter(0..call.component.variants().len());
        variants.sort_by_key(|own| call.component.variants()[*own].is_compiled());
        let longer = ways
            .iter()
            .flat_map(|way| variants.iter().map(move |own| way.then(graph, at, *own)));
        ways = longer.collect();
        ways.sort_by_key(|way| way.traffic);
        let mut seen = FxHashSet::default();
        ways.retain(|way| seen.len() < MOST_WAYS && seen.insert(way.layouts.clone()));
    }
    ways.swap_remove(0)
}

impl Way {
    fn then(&self, graph: &Graph, at: usize, variant: usize) -> Self {
        let (call, mut way) = (&graph.calls[at], self.clone());
        way.variants.push(variant);
        let variant = &call.component.variants()[variant];
        for (&value, &layout) in call.operands.iter().zip(&variant.reads) {
            if way.layouts[value] & bit(layout) == 0 && graph.is_spread(value) {
                way.traffic += graph.traffic(value, layout);
                way.moves.push((at, value, layout));
                way.layouts[value] |= if layout == Layout::Whole {
                    0
                } else {
                    bit(layout)
                };
            }
        }
        way.layouts[call.result] = bit(variant.defines);
        for &value in call.operands.iter().chain([&call.result]) {
            if graph.calls[at + 1..]
                .iter()
                .all(|later| !later.operands.contains(&value))
            {
                way.layouts[value] = 0;
            }
        }
        way
    }
}
