//! Iterative compilation of C loop kernels for cycles, energy and energy-delay product.
#![allow(dead_code, unused_imports)]

#[doc(hidden)]
pub mod cli;

mod error;

mod frontend;

mod harness;

mod ir;

mod files;

mod machine;

mod results;

mod sim;

mod toolchain;

mod value;

pub use error::{Error, ErrorKind, Result};
