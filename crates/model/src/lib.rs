//! Plain data that every stage of `gen` shares. Nothing here knows LLVM, C syntax or I/O.
//!
//! A [`Unit`] says what may be called and with what; a [`Test`] is one choice of calls and values;
//! a [`Program`] says what can be covered; a [`Runner`] runs tests; a [`Suite`] is the result.

mod grade;
mod id;
mod layout;
mod mend;
mod mutant;
mod number;
mod observation;
mod program;
mod rerun;
mod run;
mod sequence;
mod shape;
mod solver;
mod suite;
#[cfg(test)]
mod tests;
mod types;
mod unit;
mod value;
mod visit;

pub use grade::*;
pub use id::*;
pub use layout::*;
pub use mutant::*;
pub use number::*;
pub use observation::*;
pub use program::*;
pub use rerun::*;
pub use run::*;
pub use sequence::*;
pub use shape::*;
pub use solver::*;
pub use suite::*;
pub use types::*;
pub use unit::*;
pub use value::*;
pub use visit::*;
