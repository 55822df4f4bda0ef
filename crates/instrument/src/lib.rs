//! Compiles C with probes.

pub mod abi;
