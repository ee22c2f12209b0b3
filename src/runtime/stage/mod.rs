//! Kernels that a program builds while it runs, as with the TaskGraph of Kelly and Beckmann.
//!
//! The closure given to [`Kernel::new`] runs once. Its Rust values become constants, and its Rust loops copies.
//! What it does with an [`Expr`], a [`Var`] or an array becomes the kernel.
//!
//! ```
//! use itercomp::stage::{Kernel, Step, each, input, output, view, view_mut};
//!
//! let factor = 3.0;
//! let mut scale = Kernel::new((input::<f64, 1>("x", "n"), output("y", "n")), |(x, y)| {
//!     each(0, x.len(0), |i| y.set(i, x.at(i) * factor));
//! })?;
//! scale.apply(Step::unroll(&scale.loops()[0], 4))?;
//! let mut y = [0.0; 5];
//! scale.compile()?.call((view(&[1.0, 2.0, 3.0, 4.0, 5.0], [5]), view_mut(&mut y, [5])))?;
//! assert_eq!(y, [3.0, 6.0, 9.0, 12.0, 15.0]);
//! # Ok::<(), itercomp::Error>(())
//! ```
//!
//! The kernel is written as C and read like any file, so steps, proofs and evaluators are those of a file.

mod array;
mod cache;
mod call;
mod control;
mod explore;
mod expr;
mod kernel;
mod number;
mod operators;
mod parameter;
mod program;
mod step;
#[cfg(test)]
mod tests;
mod trace;

pub use array::{Array, Input, Output, Subscripts};
pub use cache::Cache;
pub use call::{Function, View, ViewMut, view, view_mut};
pub use control::{Loop, Var, each, either, var, when};
pub use expr::{Condition, Expr};
pub use kernel::{Kernel, Returned};
pub use number::{Float, Integer, Number};
pub use parameter::{ArrayOf, Dimension, Parameters, ScalarOf, Shape, input, output, scalar};
pub use step::Step;
