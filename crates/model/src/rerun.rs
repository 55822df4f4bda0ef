//! Questions that take several runs of one test.

use crate::{Ending, PlaceId, Runner, Test};

const MOST_REPAIRS: usize = 12;

/// Runs the test until its buffers have grown to what the code needs.
#[inline]
pub fn run_repaired(runner: &mut dyn Runner, test: &mut Test) -> Ending {
    for _ in 0..MOST_REPAIRS {
        let ending = runner.run(test);
        if !runner.repair(test) {
            return ending;
        }
    }
    Ending::Invalid
}

/// Where the test loops for ever, if it seems to. Leaves the runner's fuel at the larger amount.
///
/// No amount of fuel outlasts a loop that counts to 2^63. What tells such a loop from an endless
/// one is that its condition comes nearer to failing as it is given more.
pub fn endless_loop(runner: &mut dyn Runner, test: &Test, [less, more]: [u64; 2]) -> Option<PlaceId> {
    let starve = |runner: &mut dyn Runner, fuel| {
        runner.set_fuel(fuel);
        match runner.run(test) {
            Ending::OutOfFuel { place, scripted: false } => Some(place),
            _ => None,
        }
    };
    starve(runner, less)?;
    let trace = runner.trace();
    let before: Vec<_> = trace.reached.iter().map(|site| trace.states[site.index()]).collect();
    let place = starve(runner, more)?;
    let trace = runner.trace();
    let unmoved = trace.reached.iter().zip(&before).all(|(site, old)| {
        let new = &trace.states[site.index()];
        let grew = [0, 1].map(|side| new.hits[side] > old.hits[side]);
        // A loop that was left earlier no longer measures its distance, so nothing can be said.
        let unmeasured = grew[0] != grew[1] && !new.hits.contains(&0);
        new.distance == old.distance && !unmeasured
    });
    (unmoved && trace.reached.len() == before.len()).then_some(place)
}
