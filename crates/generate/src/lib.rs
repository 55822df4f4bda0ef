//! `casewright gen`: takes each file from source to a written suite.
//!
//! A `project` gives one `job` for each file, the `schedule` shares the budget among those that
//! have changed, and the `pipeline` takes one through the stages. It starts from the `earlier`
//! suite and ends with a new `record`. In the middle, a `campaign` alternates between a `crew` of
//! sandboxed searchers and the `reasoner`.

mod campaign;
mod changes;
pub mod cli;
pub mod compare;
mod compiled;
mod covered;
mod crew;
mod earlier;
mod index;
mod job;
pub mod merge;
mod obstacles;
mod pipeline;
mod project;
mod reasoner;
mod recheck;
mod record;
mod reports;
mod schedule;
mod searcher;
mod seeds;
mod settings;
mod shard;
mod sources;
pub mod terminal;

pub use compiled::Compiled;
