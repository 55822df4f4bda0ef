//! Compiles C with probes.

pub mod abi;
pub mod llvm;
pub mod marker;
