//! Shortest test tours of state models.

pub mod cli;
