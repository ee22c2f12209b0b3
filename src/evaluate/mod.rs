//! Turning one variant into figures.

mod evaluator;
mod spec;
mod variant;

pub use evaluator::{Evaluator, Rematch};
pub use spec::{EvaluatorSpec, Kind};
pub use variant::{Compiler, Setup, Variant};
