//! `casewright gen`: takes each file from source to a written suite.
//!
//! `project` shares the budget among files and `pipeline` takes one through the stages. In the
//! middle, a `campaign` alternates between a `crew` of sandboxed searchers and the `reasoner`.

mod campaign;
pub mod cli;
mod crew;
mod obstacles;
mod pipeline;
mod project;
mod reasoner;
mod searcher;
mod settings;
mod terminal;
