//! Iterative compilation of C loop kernels for cycles, energy and energy-delay product.
#![allow(dead_code, unused_imports)]

#[doc(hidden)]
pub mod cli;

mod alpha;

mod dependence;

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

mod store;

mod report;

mod results;

mod search;

mod sim;

mod toolchain;

mod transform;

mod value;

pub use error::{Error, ErrorKind, Result};

/// This build of the program: its version and a hash of its source.
const BUILD: &str = env!("CARGO_PKG_VERSION");
