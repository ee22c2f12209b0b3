//! What variants cost on this machine.
//!
//! A variant's model is its time for one element, fitted apart for each power of two of the size, since caches
//! make that jump. A size is measured when it is first asked for, and kept on disk. Only rank 0 measures, and all
//! ranks get its figures, so all make the same plan.

use super::agreement::Agreement;
use super::component::Block;
use super::fusion::Fusion;
use super::graph::Graph;
use super::layout::{Grid, Layout};
use super::plan::Plan;
use crate::base::error::Result;
use crate::base::files;
use crate::base::key::Key;
use crate::explore::evaluate::host_processor;
use crate::runtime::stage::Cache;
use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Part of the file's name, so that each format has its own file.
const VERSION: u32 = 1;
const LEAST_RUNS: usize = 3;
const LEAST_TIME: Duration = Duration::from_millis(5);

/// For a variant and a size: the seconds for one element, and those of compiling it.
type Models = BTreeMap<String, [f64; 2]>;

/// The costs of one graph's calls. Asking is collective, so every rank's planner must ask the same.
pub struct Costs<'a> {
    pub(super) graph: &'a Graph,
    pub(super) agreement: &'a Agreement,
    pub(super) cache: &'a dyn Fn() -> Result<Cache>,
}

/// Seconds. Both are infinite for code that cannot be compiled here.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Cost {
    /// Of one call.
    pub run_s: f64,
    /// Of compiling it, once.
    pub compile_s: f64,
}

impl Costs<'_> {
    /// Of a call's variant.
    pub fn of_variant(&self, call: usize, variant: usize) -> Result<Cost> {
        let call = &self.graph.calls[call];
        let variant = &call.component.variants()[variant];
        let operands = Vec::from_iter(
            call.operands
                .iter()
                .copied()
                .zip(variant.reads.iter().copied()),
        );
        let name = format!("{} ({})", call.component.name(), variant.name);
        self.cost(&name, &operands, (call.result, variant.defines), |cache| {
            let (routine, region) = (
                variant.routine(|| Ok(cache.clone()))?,
                self.sample(call.result, variant.defines).region,
            );
            Ok(move |blocks: &[&Block]| drop(black_box(routine(blocks, &region))))
        })
    }

    /// Of calls that [can be fused](Plan::can_fuse), as one loop.
    pub fn of_fused(&self, plan: &Plan, calls: &[usize]) -> Result<Cost> {
        let (fusion, layout) = (
            Fusion::of(self.graph, calls),
            plan.variant(self.graph, calls[0]).defines,
        );
        let operands = Vec::from_iter(fusion.operands.iter().map(|value| (*value, layout)));
        let result = self.graph.calls[calls[0]].result;
        self.cost(
            &fusion.name(self.graph),
            &operands,
            (result, layout),
            |cache| {
                let (fused, elements) = (
                    fusion.compile(self.graph, cache)?,
                    self.elements((result, layout)),
                );
                Ok(move |blocks: &[&Block]| drop(black_box(fused.run(blocks, elements))))
            },
        )
    }

    fn cost<Run: Fn(&[&Block])>(
        &self,
        name: &str,
        operands: &[(usize, Layout)],
        result: (usize, Layout),
        compile: impl FnOnce(&Cache) -> Result<Run>,
    ) -> Result<Cost> {
        self.agreement.propose(name);
        let network = self.agreement.settled()?;
        let sizes = operands
            .iter()
            .chain([&result])
            .map(|own| self.elements(*own));
        let elements = sizes.max().unwrap_or(0).max(1) as f64;
        let mut model = [f64::INFINITY; 2];
        if network.rank() == 0 {
            let key = format!("{name} at 2^{}", elements.log2().round());
            model = (self.remembered(key, || self.measure(operands, compile, elements)))
                .unwrap_or(model);
        }
        network.broadcast(&mut model);
        Ok(Cost {
            run_s: model[0] * elements,
            compile_s: model[1],
        })
    }

    fn remembered(
        &self,
        key: String,
        measure: impl FnOnce() -> Result<[f64; 2]>,
    ) -> Result<[f64; 2]> {
        let path = self.file()?;
        // A damaged file only means measuring again.
        let read = || {
            serde_json::from_slice::<Models>(&files::read(&path).unwrap_or_default())
                .unwrap_or_default()
        };
        if let Some(model) = read().get(&key) {
            return Ok(*model);
        }
        let (model, mut models) = (measure()?, read());
        models.insert(key, model);
        files::write(&path, format!("{:#}", serde_json::json!(models)))?;
        Ok(model)
    }

    fn file(&self) -> Result<PathBuf> {
        // An unoptimised program's own routines are many times slower.
        let machine = Key::of(host_processor())
            .and([u8::from(cfg!(debug_assertions))])
            .short();
        Ok((self.cache)()?
            .folder()
            .join(format!("costs-{VERSION}-{machine}.json")))
    }

    fn measure<Run: Fn(&[&Block])>(
        &self,
        operands: &[(usize, Layout)],
        compile: impl FnOnce(&Cache) -> Result<Run>,
        elements: f64,
    ) -> Result<[f64; 2]> {
        // In an empty cache, or compiling might seem to take no time.
        let (scratch, started) = (files::scratch()?, Instant::now());
        let run = compile(&Cache::at(scratch.path().join("cache"))?)?;
        let compile_s = started.elapsed().as_secs_f64();
        let blocks = Vec::from_iter(
            operands
                .iter()
                .map(|(value, layout)| self.sample(*value, *layout)),
        );
        let (blocks, started, mut times) = (Vec::from_iter(&blocks), Instant::now(), Vec::new());
        while times.len() < LEAST_RUNS || started.elapsed() < LEAST_TIME {
            let before = Instant::now();
            run(&blocks);
            times.push(before.elapsed().as_secs_f64());
        }
        Ok([
            crate::base::statistics::median(&times) / elements,
            compile_s,
        ])
    }

    fn elements(&self, (value, layout): (usize, Layout)) -> usize {
        Grid::of(self.graph.ranks)
            .region(0, self.graph.values[value].shape, layout)
            .elements()
    }

    /// Rank 0's part of a value, with ones in it.
    fn sample(&self, value: usize, layout: Layout) -> Block {
        let region = Grid::of(self.graph.ranks).region(0, self.graph.values[value].shape, layout);
        Block {
            values: vec![1.0; region.elements()],
            region,
            is_first_copy: true,
        }
    }
}
