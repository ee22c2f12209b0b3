//! Results for people and scripts: table files, pictures, the HTML report, and questions about a table.

mod bound;
pub mod compare;
pub mod draw;
mod explain;
pub mod grid;
mod html;
pub mod label;
pub mod layout;
pub mod number;
pub mod output;
pub mod plot;
mod run;
pub mod search;
pub mod source;
pub mod standing;
pub mod statistics;
pub mod study;
mod table;
pub mod text;

pub use run::{Code, REPORT_FILES, Run, write_report};
pub use table::{Format, read_points, read_table, write_table};
