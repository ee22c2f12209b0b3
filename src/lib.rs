//! Iterative compilation of C loop kernels for cycles, energy and energy-delay product.
#![allow(dead_code, unused_imports)]

mod error;

mod results;

mod toolchain;

mod value;

pub use error::{Error, ErrorKind, Result};
