//! Questions about code that `gen`'s parts can answer: [`diff`] finds where two versions part, and
//! [`explain`] why a test fails.

pub mod diff;
pub mod explain;
mod listing;
mod subject;
