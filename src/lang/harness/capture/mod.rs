//! The data that the user's own program calls the kernel with.
//!
//! A language builds that program for the host and stops it at a call, which gives a [`Snapshot`] of
//! its memory. From the arguments and globals, `walk` follows the pointers by their types, and makes a
//! region of each object that they lead into. `convert` copies the values member by member, so the
//! target may lay them out in its own way.

mod convert;
mod snapshot;
mod walk;

pub use snapshot::{RECORDER_FLAGS, Snapshot, record, write_recorder};
pub use walk::captured_functions;
pub(super) use walk::memory;
