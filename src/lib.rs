//! Iterative compilation of C loop kernels for cycles, energy and energy-delay product.
//!
//! Load an [`Experiment`], open a [`Session`] on an output folder, and sweep or search with the experiment's
//! evaluator or an [`Evaluator`] of your own:
//!
//! ```
//! use itercomp::{Experiment, Options, Session};
//!
//! let experiment = Experiment::load_with("benchmarks/mxm.toml", &["N=64", "tile=[16, 32]", "unroll=[1, 4]"])?;
//! let out = tempfile::tempdir()?;
//! let results = Session::open(&experiment, Options::new(out.path()))?.sweep(&*experiment.evaluator()?)?;
//! let (best, original) = (results.best()?, &results.table().rows[0]);
//! assert!(best.measurement.get("edp_js") < original.measurement.get("edp_js"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
pub mod cli;

mod base;
mod explore;
mod hardware;
mod isa;
mod lang;
mod loops;
mod report;
mod runtime;

pub use base::error::{Error, ErrorKind, Result};
pub use base::results::{Bound, Measurement, Objective, Row, Status, Table};
pub use base::value::Value;
pub use explore::evaluate::{Evaluator, Rematch, Setup, Variant};
pub use explore::experiment::Experiment;
pub use explore::experiment::space::{Axis, Point, Space};
pub use explore::search::{Plan, Search, Strategy, StrategyName, Trial};
pub use explore::sweep::{Options, Session};
#[doc(hidden)]
pub use isa::thumb::Image as ThumbImage;
pub use report::summary::Results;
pub use runtime::{compose, stage};

/// This build of the program: its version and a hash of its source.
const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("ITERCOMP_BUILD"));

/// The stack of a thread that works on the IR, which is walked recursively to the depth that the front end allows.
const STACK_BYTES: usize = 64 << 20;
