//! Shortest test tours of state models, and GraphWalker's command line and services.
//!
//! Files are [`read`] into [`model`]s and linked into a [`graph`]. A whole tour comes from [`cover`]
//! and a step at a time from [`generate`]; both rest on [`plan`] and [`script`].

mod check;
pub mod cli;
pub mod conformance;
pub mod cover;
pub mod error;
pub mod generate;
pub mod graph;
mod load;
pub mod model;
pub mod plan;
pub mod read;
pub mod script;
mod serve;
mod step;
pub mod write;

/// The release whose interface `gw` has, in the form that its clients parse.
const GRAPHWALKER_VERSION: &str = "4.3.2-casewright";
