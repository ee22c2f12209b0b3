//! OpenCase's search-space description language, which tunes a whole program that `make` builds.

mod cases;
mod checks;
mod directives;
mod increments;
mod measure;
mod program;
mod rewrite;
mod runner;
mod script;
mod snapshot;
mod srcgen;
mod statements;
mod syntax;
#[cfg(test)]
mod tests;
mod text;

pub use program::Program;
pub use runner::Runner;
