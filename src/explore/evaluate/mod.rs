//! Turning one variant into figures.

#[cfg(test)]
mod agreement;
mod binary;
mod command;
mod cross;
mod difference;
mod evaluator;
mod host;
mod model;
mod native;
mod on_target;
mod own_build;
mod remainders;
mod simplescalar;
mod spec;
mod tools;
mod variant;

pub use evaluator::{Basis, Evaluation, Evaluator, Rematch};
pub use host::processor as host_processor;
#[cfg(test)]
pub use model::Data;
pub use on_target::Platform;
pub use own_build::OwnBuild;
pub use spec::{EvaluatorSpec, Kind};
pub use variant::{Compiler, Setup, Variant};
