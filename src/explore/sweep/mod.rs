//! Running an experiment: from points to rows through the store, and from rows to winners.

mod choices;
mod conclusion;
mod findings;
mod grid;
mod headers;
mod keeping;
mod leaders;
mod progress;
mod runner;
mod search;
mod session;
mod variants;
mod work;

pub use conclusion::Conclusion;
pub use findings::{Findings, Tuned};
pub use grid::sample;
pub use progress::Progress;
pub use runner::{Runner, outcome_of};
pub use search::Screen;
pub use session::{OUTPUT_FILES, Options, Session, output_files, thread_pool};
pub use variants::{Cells, Variants, json};
