//! What a run found: figures by column, rows and tables. No I/O.

mod bound;
pub mod columns;
mod confirmation;
pub mod label;
mod limit;
mod measurement;
mod objective;
mod pareto;
mod rules;
mod table;
mod verdict;

pub use bound::{Bound, Limit};
pub use confirmation::Confirmation;
pub use measurement::{Measurement, Names};
pub use objective::Objective;
pub use pareto::{pareto_front, undominated};
pub use rules::{AS_FAST, MEASURED_AGAIN, Rivals, Rules, SAMPLED, guess_sizes};
pub use table::{Row, Status, Table, describe_point};
pub use verdict::{Group, Verdict, Winner};
