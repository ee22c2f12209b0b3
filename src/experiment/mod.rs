//! The experiment file and its space.

pub mod space;
