//! Constrained covering arrays from parameter models.
//!
//! `read` turns each format into one `model`. `suite` knows what a suite owes that model (negative values,
//! sub-models, seeds) and poses it as plain problems to `solve`, which knows only numbered columns and draws
//! its starts from `construct`. Constraints live in `logic`; `oracle` answers exactly about them and `rules`
//! quickly. Only `cli` prints.

mod budget;
pub mod cli;
mod construct;
mod failure;
mod logic;
mod model;
mod oracle;
mod random;
mod read;
mod rules;
mod solve;
mod suite;
mod tuples;
