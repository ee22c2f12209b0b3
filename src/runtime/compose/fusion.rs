//! Elementwise calls as one staged loop.

use super::component::Block;
use super::graph::Graph;
use super::layout::Shape;
use crate::base::error::Result;
use crate::base::list::distinct;
use crate::runtime::stage::{self, ArrayOf, Cache, Expr, Function, Kernel, ScalarOf};
use rustc_hash::FxHashMap;

type Parameters = (
    Vec<ScalarOf<f64>>,
    Vec<ArrayOf<f64, 1, false>>,
    Vec<ArrayOf<f64, 1, true>>,
);

/// The values that go into the loop and come out of it.
pub struct Fusion {
    calls: Vec<usize>,
    /// The scalars come first.
    pub operands: Vec<usize>,
    scalars: usize,
    /// Those that only the loop uses are never stored.
    pub results: Vec<usize>,
}

pub struct FusedLoop {
    pub fusion: Fusion,
    function: Function<Parameters>,
}

impl Fusion {
    pub fn of(graph: &Graph, calls: &[usize]) -> Self {
        let mut results = Vec::from_iter(calls.iter().map(|call| graph.calls[*call].result));
        let mut operands = distinct(
            calls
                .iter()
                .flat_map(|call| graph.calls[*call].operands.clone()),
        );
        operands.retain(|value| !results.contains(value));
        let is_array = |value: &usize| graph.values[*value].shape != Shape::Scalar;
        operands.sort_by_key(is_array);
        let others = || {
            graph
                .calls
                .iter()
                .enumerate()
                .filter(|(at, _)| !calls.contains(at))
        };
        results.retain(|value| {
            graph.values[*value].is_kept || others().any(|(_, call)| call.operands.contains(value))
        });
        Self {
            calls: calls.to_vec(),
            scalars: operands.partition_point(|value| !is_array(value)),
            operands,
            results,
        }
    }

    /// What its cost is remembered by.
    pub fn name(&self, graph: &Graph) -> String {
        let names = Vec::from_iter(
            self.calls
                .iter()
                .map(|call| graph.calls[*call].component.name()),
        );
        let arrays = self.operands.len() - self.scalars;
        format!(
            "{}, fused from {arrays} to {}",
            names.join(", "),
            self.results.len()
        )
    }

    pub fn compile(self, graph: &Graph, cache: &Cache) -> Result<FusedLoop> {
        let (scalars, arrays) = self.operands.split_at(self.scalars);
        let parameters: Parameters = (
            (0..scalars.len())
                .map(|at| stage::scalar(&format!("s{at}")))
                .collect(),
            (0..arrays.len())
                .map(|at| stage::input(&format!("x{at}"), "n"))
                .collect(),
            (0..self.results.len())
                .map(|at| stage::output(&format!("y{at}"), "n"))
                .collect(),
        );
        let kernel = Kernel::new(parameters, |(numbers, inputs, outputs)| {
            let length = outputs.first().map_or(0.into(), |output| output.len(0));
            stage::each(0, length, |i| {
                let elements = numbers
                    .iter()
                    .copied()
                    .chain(inputs.iter().map(|input| input.at(i)));
                let mut known: FxHashMap<usize, Expr<f64>> =
                    self.operands.iter().copied().zip(elements).collect();
                for call in self.calls.iter().map(|call| &graph.calls[*call]) {
                    let formula = call
                        .component
                        .formula
                        .as_ref()
                        .expect("the plan was checked");
                    let value = formula(&Vec::from_iter(
                        call.operands.iter().map(|value| known[value]),
                    ));
                    known.insert(call.result, stage::var(value).get());
                }
                (outputs.iter().zip(&self.results))
                    .for_each(|(output, value)| output.set(i, known[value]));
            })
        });
        let function = kernel?.compile_in(cache)?;
        Ok(FusedLoop {
            fusion: self,
            function,
        })
    }
}

impl FusedLoop {
    /// The results, each of so many elements.
    pub fn run(&self, operands: &[&Block], elements: usize) -> Result<Vec<Vec<f64>>> {
        let (scalars, arrays) = operands.split_at(self.fusion.scalars);
        let mut results = Vec::from_iter(self.fusion.results.iter().map(|_| vec![0.0; elements]));
        self.function.call((
            scalars.iter().map(|block| block.values[0]).collect(),
            arrays
                .iter()
                .map(|block| stage::view(&block.values, [elements]))
                .collect(),
            results
                .iter_mut()
                .map(|values| stage::view_mut(values, [elements]))
                .collect(),
        ))?;
        Ok(results)
    }
}
