//! From an experiment to a verdict: its space, evaluators, store, search and runner.

pub mod calibrate;
pub mod cluster;
pub mod evaluate;
pub mod experiment;
pub mod search;
pub mod ssdl;
pub mod store;
pub mod sweep;
pub mod tune;
