//! What works inside the user's running program.

pub mod adapt;
pub mod compose;
mod private;
pub mod stage;
