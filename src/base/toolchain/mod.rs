//! Outside programs: finding them, and running them under a timeout in their own process group.

mod find;
pub mod interrupt;
mod invocation;
mod output;
mod tool;
mod warden;
mod words;

pub use find::{
    compiler_named_by, find, find_command, host_compiler, identity_of, processor_of, require,
    version_of,
};
pub use invocation::Invocation;
pub use output::Output;
pub use tool::Tool;
pub use words::{shell_word, shell_words};
