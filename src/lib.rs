//! Iterative compilation of C loop kernels for cycles, energy and energy-delay product.
#![allow(dead_code, unused_imports)]

#[doc(hidden)]
pub mod cli;

mod adapt;

mod alpha;

mod codegen;

mod dependence;

mod cluster;

mod error;

mod frontend;

mod harness;

mod evaluate;
mod ir;

mod experiment;

mod located;

mod files;

mod keys;
mod machine;

#[cfg(test)]
mod mutation;
mod ssdl;
mod store;

mod sweep;

mod report;

mod results;

mod search;

mod sim;

mod toolchain;

mod transform;

mod value;

pub use error::{Error, ErrorKind, Result};
pub use evaluate::{Evaluator, Rematch, Setup, Variant};
pub use experiment::Experiment;
pub use experiment::space::{Axis, Point, Space};
pub use results::{Bound, Measurement, Objective, Row, Status, Table};
pub use search::{Plan, Search, Strategy, StrategyName, Trial};
pub use sweep::{Options, Results, Session};
pub use value::Value;

/// This build of the program: its version and a hash of its source.
const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("ITERCOMP_BUILD"));

/// The stack of a thread that works on the IR, which is walked recursively to the depth that the front end allows.
const STACK_BYTES: usize = 64 << 20;
