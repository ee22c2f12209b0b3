//! Carrying out a plan on one rank.

use super::agreement::Agreement;
use super::component::{Block, Routine};
use super::fusion::{FusedLoop, Fusion};
use super::graph::Graph;
use super::layout::{Grid, Layout, Region, Shape};
use super::plan::{Action, Plan};
use crate::base::error::Result;
use crate::runtime::stage::Cache;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// This rank's part of a value, in each layout that the value has.
pub type Copies = Vec<(Layout, Rc<Block>)>;

/// A plan with all that it needs compiled.
pub struct Prepared {
    pub plan: Plan,
    /// By call. Other routines hold their call's own data, and are taken from the graph each time.
    compiled: FxHashMap<usize, Routine>,
    /// By their first call.
    loops: FxHashMap<usize, FusedLoop>,
    /// For each action, the values that nothing needs after it.
    last_uses: Vec<Vec<usize>>,
}

struct Execution<'a> {
    graph: &'a Graph,
    prepared: &'a Prepared,
    agreement: &'a Agreement,
    grid: Grid,
    values: Vec<Copies>,
    /// The scalars of which each rank has only its addend.
    unsummed: Vec<usize>,
}

impl Prepared {
    pub fn new(graph: &Graph, plan: Plan, cache: &dyn Fn() -> Result<Cache>) -> Result<Self> {
        let (mut compiled, mut loops) = (FxHashMap::default(), FxHashMap::default());
        let mut last = vec![0; graph.values.len()];
        for (at, action) in plan.actions.iter().enumerate() {
            match action {
                Action::Call(call) if plan.variant(graph, *call).is_compiled() => {
                    compiled.insert(*call, plan.variant(graph, *call).routine(cache)?);
                }
                Action::Call(_) => {}
                Action::Fused(calls) => {
                    loops.insert(
                        calls[0],
                        Fusion::of(graph, calls).compile(graph, &cache()?)?,
                    );
                }
                Action::Reduce(values) => values.iter().for_each(|value| last[*value] = at),
                Action::Move(value, _) => last[*value] = at,
            }
            let calls = action.calls().iter().map(|call| &graph.calls[*call]);
            calls
                .flat_map(|call| call.operands.iter().chain([&call.result]))
                .for_each(|value| last[*value] = at);
        }
        let mut last_uses = vec![Vec::new(); plan.actions.len()];
        let unkept = (0..last.len()).filter(|value| !graph.values[*value].is_kept);
        unkept.for_each(|value| last_uses[last[value]].push(value));
        Ok(Self {
            plan,
            compiled,
            loops,
            last_uses,
        })
    }

    /// From the values that the graph starts with, those that it keeps.
    pub fn run(
        &self,
        graph: &Graph,
        values: Vec<Copies>,
        agreement: &Agreement,
    ) -> Result<Vec<Copies>> {
        let mut run = Execution {
            graph,
            prepared: self,
            agreement,
            grid: Grid::of(graph.ranks),
            values,
            unsummed: Vec::new(),
        };
        for (action, unneeded) in self.plan.actions.iter().zip(&self.last_uses) {
            run.act(action)?;
            unneeded.iter().for_each(|value| run.values[*value].clear());
            run.unsummed.retain(|value| !unneeded.contains(value));
        }
        run.unsummed
            .clone()
            .into_iter()
            .try_for_each(|value| run.reduce(&[value]))?;
        agreement.settled()?;
        Ok(run.values)
    }
}

impl Execution<'_> {
    fn act(&mut self, action: &Action) -> Result<()> {
        match action {
            Action::Call(call) => self.call(*call),
            Action::Fused(calls) => self.fused(calls[0]),
            Action::Reduce(values) => self.reduce(values),
            Action::Move(value, layout) if self.find(*value, *layout).is_none() => {
                let block = self.read(*value, *layout)?;
                self.values[*value].push((*layout, block));
                Ok(())
            }
            Action::Move(..) => Ok(()),
        }
    }

    fn call(&mut self, at: usize) -> Result<()> {
        let (call, variant) = (
            &self.graph.calls[at],
            self.prepared.plan.variant(self.graph, at),
        );
        let needs = call.operands.iter().zip(&variant.reads);
        let blocks = needs
            .map(|(value, layout)| self.read(*value, *layout))
            .collect::<Result<Vec<_>>>()?;
        let compiled = self.prepared.compiled.get(&at).cloned();
        let routine = compiled.map_or_else(|| variant.routine(Cache::of_user), Ok)?;
        let region = self.region(self.agreement.rank(), call.result, variant.defines);
        let mut values = routine(
            &Vec::from_iter(blocks.iter().map(|block| &**block)),
            &region,
        );
        assert_eq!(
            values.len(),
            region.elements(),
            "`{}` must give one value for each element of its region",
            call.component.name()
        );
        match (
            variant.is_partial,
            self.graph.values[call.result].shape,
            variant.defines,
        ) {
            (true, Shape::Scalar, _) => self.unsummed.push(call.result),
            (true, Shape::Vector(_), layout) | (true, _, layout @ Layout::Whole) => {
                self.agreement.settled()?.sum(&mut values, layout)
            }
            _ => {}
        }
        self.define(call.result, variant.defines, values);
        Ok(())
    }

    fn fused(&mut self, first: usize) -> Result<()> {
        let (fused, layout) = (
            &self.prepared.loops[&first],
            self.prepared.plan.variant(self.graph, first).defines,
        );
        let blocks = fused
            .fusion
            .operands
            .iter()
            .map(|value| self.read(*value, layout));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let region = self.region(
            self.agreement.rank(),
            self.graph.calls[first].result,
            layout,
        );
        let results = fused.run(
            &Vec::from_iter(blocks.iter().map(|block| &**block)),
            region.elements(),
        )?;
        for (value, values) in fused.fusion.results.iter().zip(results) {
            self.define(*value, layout, values);
        }
        Ok(())
    }

    fn reduce(&mut self, values: &[usize]) -> Result<()> {
        let due = Vec::from_iter(self.unsummed.extract_if(.., |own| values.contains(own)));
        let mut sums = Vec::from_iter(due.iter().map(|value| self.values[*value][0].1.values[0]));
        if !due.is_empty() {
            self.agreement.sum(&mut sums)?;
        }
        (due.into_iter().zip(sums))
            .for_each(|(value, sum)| self.define(value, Layout::Whole, vec![sum]));
        Ok(())
    }

    fn define(&mut self, value: usize, layout: Layout, values: Vec<f64>) {
        self.values[value] = vec![(layout, self.block(value, layout, values))];
    }

    fn block(&self, value: usize, layout: Layout, values: Vec<f64>) -> Rc<Block> {
        let (rank, shape) = (self.agreement.rank(), self.graph.values[value].shape);
        Rc::new(Block {
            region: self.region(rank, value, layout),
            values,
            is_first_copy: self.grid.copy(rank, shape, layout) == 0,
        })
    }

    fn region(&self, rank: usize, value: usize, layout: Layout) -> Region {
        self.grid
            .region(rank, self.graph.values[value].shape, layout)
    }

    fn find(&self, value: usize, layout: Layout) -> Option<Rc<Block>> {
        let fits = |own: &&(Layout, Rc<Block>)| own.0 == layout || !self.graph.is_spread(value);
        Some(self.values[value].iter().find(fits)?.1.clone())
    }

    fn read(&mut self, value: usize, layout: Layout) -> Result<Rc<Block>> {
        self.reduce(&[value])?;
        self.find(value, layout)
            .map_or_else(|| self.moved(value, layout), Ok)
    }

    /// Each rank takes its new region from the ranks that hold the same copy as it does.
    fn moved(&self, value: usize, to: Layout) -> Result<Rc<Block>> {
        let (network, (from, own)) = (self.agreement.settled()?, &self.values[value][0]);
        let (me, copy) = (network.rank(), |rank| {
            self.grid.copy(rank, self.graph.values[value].shape, *from)
        });
        let part = |sender: usize, receiver: usize| {
            let part = self
                .region(sender, value, *from)
                .meet(&self.region(receiver, value, to));
            Vec::from_iter(part.places().filter(|_| copy(sender) == copy(receiver)))
        };
        let element = |place| own.values[own.region.position(place)];
        let lists = Vec::from_iter(
            (0..network.ranks()).map(|rank| part(me, rank).into_iter().map(element).collect()),
        );
        let places = Vec::from_iter((0..network.ranks()).map(|rank| part(rank, me)));
        let received = network.exchange(&lists, &Vec::from_iter(places.iter().map(Vec::len)));
        let region = self.region(me, value, to);
        let mut values = vec![0.0; region.elements()];
        (places.into_iter().flatten().zip(received))
            .for_each(|(place, own)| values[region.position(place)] = own);
        Ok(self.block(value, to, values))
    }
}
