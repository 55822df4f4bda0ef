//! Runs a built suite, and notes what fails.

use anyhow::{Result, bail};
use casewright_model::Case;

use super::workshop::Workshop;
use super::{Build, Replayed, TESTS};

/// A test that fails one run in ten passes this many about once in a thousand times.
const REPETITIONS: usize = 64;

pub(super) struct Running<'a> {
    pub workshop: &'a Workshop,
    pub build: &'a Build,
    pub cases: &'a [Case],
}

impl Running<'_> {
    /// Runs the wanted cases that have not failed yet, and says whether there were any. One failed check
    /// fails the case: it has gone another way than in the search, so its other checks hold only by luck.
    pub fn once(
        &self,
        is_wanted: impl Fn(&Case) -> bool,
        profiles: Option<&str>,
        replayed: &mut Replayed,
    ) -> Result<bool> {
        let is_due = |case: &usize| !replayed.failed.contains_key(case) && is_wanted(&self.cases[*case]);
        let due: Vec<usize> = self.build.cases.iter().copied().filter(is_due).collect();
        if due.is_empty() {
            return Ok(false);
        }
        let names: Vec<&str> = due.iter().map(|&case| self.cases[case].name.as_str()).collect();
        let output = self.workshop.run_tests("tests", &names, profiles)?.output;
        for (case, causes) in due.into_iter().zip(failures(&output, &names)?) {
            replayed.failed.extend(causes.map(|causes| (case, reason(&causes))));
        }
        Ok(true)
    }

    /// The system lays out each new process differently, in bits that no layout of the search changes.
    pub fn repeat_unsteady(&self, replayed: &mut Replayed) -> Result<()> {
        (0..REPETITIONS).try_for_each(|_| self.once(|case| case.follows_addresses, None, replayed).map(drop))
    }
}

/// The first complaint, without its place in a file that no one will see.
fn reason(causes: &[&str]) -> String {
    let first = causes.first().copied().unwrap_or_default();
    let unplaced = first.strip_prefix(TESTS).and_then(|rest| rest.split_once(' '));
    unplaced.map_or(first, |(_, complaint)| complaint).trim().into()
}

/// For each of the tests that the runner was given: none if it passed, or else the causes.
pub fn failures<'o>(output: &'o str, names: &[&str]) -> Result<Vec<Option<Vec<&'o str>>>> {
    let (mut results, mut lines) = (Vec::<Option<Vec<&str>>>::new(), output.lines());
    let summary = lines.next_back().filter(|line| line.ends_with(" skipped"));
    for line in lines {
        match (line.split_at_checked(5), names.get(results.len()), results.last_mut()) {
            (Some((label, name)), Some(&next), _) if name == next => {
                results.push((label == "FAIL ").then(Vec::new));
            }
            (.., Some(Some(causes))) => causes.push(line),
            _ => {}
        }
    }
    if summary.is_none() || results.len() != names.len() {
        bail!(
            "the tests could not be replayed:\n{}",
            output.lines().last().unwrap_or("they printed nothing")
        );
    }
    Ok(results)
}
