//! A real cross compiler's code on the built-in simulator.

use super::cross::Cross;
use super::{Basis, Evaluator, Setup, Variant, model};
use crate::base::error::Result;
use crate::base::results::Measurement;
use crate::hardware::sim;

pub struct Binary {
    simulation: sim::Options,
}

impl Binary {
    pub fn new(simulation: sim::Options) -> Self {
        Self { simulation }
    }
}

impl Evaluator for Binary {
    fn name(&self) -> &str {
        "binary"
    }

    fn cross_compiles(&self) -> bool {
        true
    }

    fn identity(&self, setup: &Setup) -> Result<String> {
        let cross = Cross::of(setup, self.simulation.timeout);
        let compiler = cross.identity(setup.workload.source().kernel())?;
        Ok(compiler + "\n" + &model::identity(&self.simulation))
    }

    fn simulation_timeout(&self) -> Option<std::time::Duration> {
        Some(self.simulation.timeout)
    }

    fn exact(&self) -> Option<Box<dyn Evaluator>> {
        Some(Box::new(Self::new(self.simulation.exact()?)))
    }

    fn basis(&self) -> Basis {
        Basis::Text
    }

    fn evaluate(&self, variant: &Variant) -> Result<Measurement> {
        let cross = Cross::of(variant.setup(), self.simulation.timeout);
        let built = cross.build_variant(variant, 1)?;
        let simulated = cross.simulate(&built, &self.simulation);
        let measurement = simulated
            .map_err(|error| variant.crashed(error))?
            .measurement;
        Ok(measurement.with("code_bytes", built.executable.kernel_bytes as f64))
    }
}
