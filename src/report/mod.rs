//! Results for people and scripts: table files, pictures, the HTML report, and questions about a table.

pub mod draw;
mod grid;
pub mod label;
mod layout;
pub mod number;
mod plot;
mod run;
mod standing;
mod table;

pub use run::{Code, REPORT_FILES, Run, write_report};
pub use table::{Format, read_points, read_table, write_table};
