//! Looks for tests that take new edges. Knows nothing of LLVM, C or solvers.
//!
//! A [`Strategy`] decides what to try. It makes tests with [`Vary`] and hands each to
//! [`Search::evaluate`], which runs it and lets the [`Archive`] keep whatever is new.

mod aim;
mod archive;
mod bandit;
mod budget;
mod faults;
mod goals;
mod leads;
mod queue;
mod search;
mod strategy;
mod vary;

pub use aim::Climb;
pub use archive::Archive;
pub use bandit::Bandit;
pub use budget::{Limit, Stop};
pub use goals::Goals;
pub use leads::{Lead, Leads};
pub use queue::Queue;
pub use search::{Find, News, Outcome, Search};
pub use strategy::{Strategy, parse_strategy, strategy_named, strategy_names};
pub use vary::Vary;
