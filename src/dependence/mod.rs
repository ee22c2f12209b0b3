//! Integer-exact dependence tests.

mod omega;
