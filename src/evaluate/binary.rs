//! A real cross compiler's code on the built-in simulator.

use super::cross::CrossCompiler;
use super::tools::Launcher;
use super::{Evaluator, Setup, Variant};
use crate::error::Result;
use crate::results::Measurement;
use crate::sim;

pub struct Binary(CrossCompiler);

impl Binary {
    pub fn new(launcher: Launcher) -> Self {
        Self(CrossCompiler::new(launcher))
    }
}

impl Evaluator for Binary {
    fn name(&self) -> &str {
        "binary"
    }

    fn identity(&self, setup: &Setup) -> Result<String> {
        self.0.identity(setup)
    }

    fn evaluate(&self, variant: &Variant) -> Result<Measurement> {
        let built = self.0.build(variant, 1)?;
        let mut image = built.executable.image();
        for (address, bytes) in built.inputs {
            image.add_lazy(address, bytes.len() as u64, move || bytes.to_vec());
        }
        let machine = &variant.setup().machine;
        let activity = sim::run(
            &built.executable.program(),
            &image,
            machine,
            &sim::Options::default(),
        )?;
        Ok(machine
            .price(&activity)
            .with("code_bytes", built.executable.kernel_bytes as f64))
    }
}
