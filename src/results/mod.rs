//! What a run found: figures by column, rows and tables. No I/O.

pub mod columns;
mod measurement;
mod objective;
mod table;

pub use measurement::Measurement;
pub use objective::Objective;
pub use table::{Row, Status, Table, describe_point};
