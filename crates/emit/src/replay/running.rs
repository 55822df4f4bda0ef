//! Runs a built suite, and notes what fails.

use anyhow::{Result, bail};
use casewright_model::Case;

use super::workshop::Workshop;
use super::{Build, Replayed};

/// A test that fails one run in ten passes this many about once in a thousand times.
const REPETITIONS: usize = 64;

pub(super) struct Running<'a> {
    pub workshop: &'a Workshop,
    pub build: &'a Build,
    pub cases: &'a [Case],
}

impl Running<'_> {
    /// Runs the wanted cases that have not failed yet, and says whether there were any.
    pub fn once(
        &self,
        is_wanted: impl Fn(usize, &Replayed) -> bool,
        profiles: Option<&str>,
        replayed: &mut Replayed,
    ) -> Result<bool> {
        let is_due = |case: &usize| !replayed.failed.contains_key(case) && is_wanted(*case, replayed);
        let due: Vec<usize> = self.build.cases.iter().copied().filter(is_due).collect();
        if due.is_empty() {
            return Ok(false);
        }
        let names: Vec<&str> = due.iter().map(|&case| self.cases[case].name.as_str()).collect();
        let output = self.workshop.run_tests("tests", &names, profiles)?.output;
        for (case, causes) in due.into_iter().zip(failures(&output, &names)?) {
            causes.into_iter().flatten().for_each(|cause| self.note_failure(case, cause, replayed));
        }
        Ok(true)
    }

    /// The system lays out each new process differently, in bits that no layout of the search changes.
    pub fn repeat_unsteady(&self, replayed: &mut Replayed) -> Result<()> {
        let is_unsteady = |case: usize, replayed: &Replayed| {
            self.cases[case].follows_addresses || replayed.has_failed_claim(case)
        };
        (0..REPETITIONS).try_for_each(|_| self.once(is_unsteady, None, replayed).map(drop))
    }

    fn note_failure(&self, case: usize, cause: &str, replayed: &mut Replayed) {
        let line = self.build.case_at(cause).map(|(_, line)| line);
        let claims = &self.build.file.claims;
        match claims.iter().find(|(lines, _)| line.is_some_and(|line| lines.contains(&line))) {
            Some(&(_, claim)) => _ = replayed.failed_claims.insert((case, claim)),
            None => _ = replayed.failed.entry(case).or_insert_with(|| cause.trim().into()),
        }
    }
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
