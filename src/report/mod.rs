//! Results for people and scripts: table files, pictures, the HTML report, and questions about a table.

pub mod compare;
pub mod draw;
mod event_cycles;
mod front;
pub mod grid;
mod html;
pub mod layout;
pub mod output;
pub mod plot;
mod publish;
pub mod record;
mod run;
pub mod search;
pub mod source;
pub mod standing;
pub mod study;
pub mod summary;
pub mod text;
mod ticks;
mod tuned;

pub use publish::write_report;
pub use run::Run;
