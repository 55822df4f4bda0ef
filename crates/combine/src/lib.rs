//! Constrained covering arrays from parameter models.

pub mod cli;
