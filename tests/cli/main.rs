//! The program, run as its users run it. One target, because each one links polars again.

mod store;
mod support;

mod adapt;
mod aliases;

mod bad_input;
mod callbacks;
mod capture;
mod cluster;
mod compilers;
mod fortran;
mod gate;
mod imports;
mod intrinsics;
mod linking;
mod lists;
mod microcontrollers;
mod model;
mod outside;
mod released;
mod released_api;
mod resume;
mod ssdl;
mod sweep;
mod tables;
mod targets;
mod threads;

mod replay;
mod search;

mod evaluators;
mod tune;
mod usage;
mod verdict;
