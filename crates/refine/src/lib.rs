//! Turns what search found into a suite: few tests, the simplest values, steady assertions, and
//! only those faults that an honest caller could cause.

mod bench;
mod broken_stream;
mod choose;
mod excuses;
mod findings;
mod numbers;
mod observe;
mod set_up;
mod shrink;

pub use bench::Bench;
use casewright_model::{Case, Finding, Start, Test};
pub use excuses::is_far_fetched;
pub use observe::finish;
pub use shrink::Shrinker;

/// `effort` bounds the shrinking, in the units of [`Trace::cost`](casewright_model::Trace::cost).
pub fn refine(mut bench: Bench, start: &Start, tests: Vec<Test>, effort: u64) -> (Vec<Case>, Vec<Finding>) {
    let cases = choose::cases(&mut bench, start, tests, effort * 3 / 4);
    let findings = findings::vet(&mut bench, effort / 4);
    (cases, findings)
}
