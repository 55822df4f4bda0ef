//! Reasoning about the compact IR: finding tests by concolic execution, and proving that goals are
//! infeasible or that two versions do the same.
//!
//! Nothing here runs the user's code natively.

mod budget;
mod compare;
mod concolic;
mod contrast;
mod fact;
mod machine;
mod prove;
mod solve;
mod term;
mod tree;

pub use compare::{Equivalence, Sameness, Version};
pub use concolic::Concolic;
pub use contrast::Differential;
pub use prove::{Prover, prove};
pub use solve::{Options, Statistics};
