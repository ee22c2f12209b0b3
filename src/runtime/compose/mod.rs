//! Calls that are delayed until a value is needed, and then planned together, after Kelly and Beckmann.
//!
//! ```
//! use itercomp::compose::World;
//!
//! let world = World::alone();
//! let data = world.vector(4, |at| at as f64);
//! let (sum, squares) = (data.sum(), data.dot(&data));
//! // Nothing has run yet. On several ranks, both sums go out in one reduction.
//! let variance = (squares - 0.25 * &sum * &sum) / world.constant(3.0);
//! assert_eq!(variance.get()?, 5.0 / 3.0);
//! # Ok::<(), itercomp::Error>(())
//! ```
//!
//! A [`Component`] says what it reads and defines, in which [`Layout`]s, and which [`Variant`]s it has. The
//! delayed calls make a [`Graph`]. Each [`Planner`] in turn improves its [`Plan`], with the [`Costs`] measured on
//! this machine. All ranks run the same program, and needing a value is collective.

mod agreement;
mod component;
mod costs;
mod execute;
mod fusion;
mod graph;
mod layout;
mod library;
#[cfg(feature = "mpi")]
mod mpi;
mod network;
mod plan;
mod planners;
mod scheduler;
#[cfg(test)]
mod tests;
mod value;
mod world;

pub use component::{Block, Component, Routine, Variant};
pub use costs::{Cost, Costs};
pub use graph::{Call, Datum, Graph};
pub use layout::{Layout, Region, Shape};
pub use plan::{Action, Plan};
pub use planners::{Alignment, CommunicationFusion, LoopFusion, Planner, Specialisation};
pub use value::{Matrix, Scalar, Value, Vector};
pub use world::{Operand, World};
