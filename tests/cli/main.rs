//! The program, run as its users run it. One target, because each one links polars again.

mod support;

mod usage;
