//! Adaptive random test generators.

pub mod cli;
