//! Reasoning about the compact IR: finding tests by concolic execution, and proving goals infeasible.
//!
//! Nothing here runs the user's code natively.

mod budget;
mod concolic;
mod fact;
mod machine;
mod prove;
mod solve;
mod term;
mod tree;

pub use concolic::Concolic;
pub use prove::{Prover, prove};
pub use solve::{Options, Statistics};
