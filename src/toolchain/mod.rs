//! Outside programs: finding them, and running them under a timeout in their own process group.

mod find;
pub mod interrupt;
mod tool;

pub use find::{find, host_compiler, require, version_of};
pub use tool::{Output, Tool};
