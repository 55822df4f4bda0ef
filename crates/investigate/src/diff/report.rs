//! The verdicts as text, and their tests as suites.

use std::path::Path;

use anyhow::Result;
use casewright_emit::Options;
use casewright_files::counted;
use casewright_generate::{Compiled, terminal};
use casewright_model::{Finding, Suite, Unit};

use super::hunt::{Unsettled, Verdict};
use super::pairing::{Pairing, Status};
use super::proofs::Step;
use super::sampler::{Reply, Request};
use super::twins::Twins;
use super::witness::Trial;
use super::{NEW, OLD};
use crate::listing;

/// In the order of the summary.
const KINDS: [&str; 6] =
    ["differs", "proved the same", "no difference found", "added", "removed", "not compared"];

/// The test with the old version's assertions and the new one's.
fn both_listings(compiled: &[Compiled; 2], trial: &Trial) -> String {
    let [old, new] = [OLD, NEW].map(|side| {
        let (Compiled { unit, built, .. }, behaviour) = (&compiled[side], &trial[side]);
        let faults = behaviour.undefined.into_iter().chain(behaviour.fault());
        listing::statements(unit, &built.program, &behaviour.test, &behaviour.runs[0].1, faults)
    });
    listing::side_by_side(&old, &new)
}

fn unsettled(compiled: &[Compiled; 2], open: &Unsettled) -> String {
    let mut text = format!(" in {}", counted(open.tests, "test"));
    if let Some(other) = &open.part_of {
        text += &format!("; but it has changed, and may be why `{other}` differs");
    } else if !open.doubts.is_empty() {
        text += &format!("; it is the same in itself, but shares state with {}", open.doubts.join(", "));
    } else if let Step::Unproved(Some(obstacle)) = open.step {
        text += &format!("; proofs cannot follow {obstacle}");
    } else if open.step == Step::Undecided {
        text += "; a proof needs more time";
    }
    if let Some(trial) = &open.newly_undefined {
        text +=
            "\n  the outcome is the same here, but the new version reaches it through undefined behaviour:\n";
        text += &both_listings(compiled, trial);
    }
    text
}

pub fn text(compiled: &[Compiled; 2], pairing: &Pairing, verdicts: &[Verdict]) -> String {
    let [differs, proved, none_found, added, removed, apart] = KINDS;
    let width = pairing.entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    let (mut text, mut kinds) = (String::new(), Vec::new());
    for (entry, verdict) in pairing.entries.iter().zip(verdicts) {
        let (kind, details) = match (verdict, &entry.status) {
            (Verdict::Differs(witness), _) => {
                (differs, format!(": {}\n{}", witness.what, both_listings(compiled, &witness.trial)))
            }
            (Verdict::Proved { is_identical: true }, _) => (proved, ": its code has not changed".into()),
            (Verdict::Proved { .. }, _) => (proved, String::new()),
            (Verdict::NoneFound(open), _) => (none_found, unsettled(compiled, open)),
            (_, Status::Redeclared(change)) => (differs, format!(": {change}")),
            (_, Status::Apart(reason)) => (apart, format!(": {reason}")),
            (_, Status::Removed) => (removed, String::new()),
            _ => (added, String::new()),
        };
        text += &format!("{:width$}  {kind}{}\n", entry.name, details.trim_end());
        kinds.push(kind);
    }
    let tally = |kind| match kinds.iter().filter(|&&it| it == kind).count() {
        0 => None,
        count @ 2.. if kind == differs => Some(format!("{count} differ")),
        count => Some(format!("{count} {kind}")),
    };
    text + &format!(
        "{}: {}",
        counted(kinds.len(), "function"),
        Vec::from_iter(KINDS.into_iter().filter_map(tally)).join(", ")
    )
}

/// Where each version's suite goes. Fails if that would overwrite a file of the user's.
pub fn suites(folder: &Path, units: [&Unit; 2]) -> Result<[Options; 2]> {
    let suites = ["old", "new"].map(|name| Options { folder: folder.join(name), ..Options::default() });
    units.iter().zip(&suites).try_for_each(|(unit, options)| casewright_emit::check_folder(unit, options))?;
    Ok(suites)
}

/// A test that fails in a version becomes a finding there.
pub fn write(
    compiled: &[Compiled; 2],
    verdicts: &[Verdict],
    twins: &mut Twins,
    suites: &[Options; 2],
) -> Result<()> {
    let trials = || {
        verdicts.iter().filter_map(|it| if let Verdict::Differs(it) = it { Some(&it.trial) } else { None })
    };
    // With no difference, only what an earlier run wrote needs replacing.
    if trials().next().is_none() && !suites.iter().any(|options| options.folder.exists()) {
        return Ok(());
    }
    for (side, options) in suites.iter().enumerate() {
        let mut suite = Suite::default();
        for behaviour in trials().map(|trial| &trial[side]) {
            let test = behaviour.test.clone();
            match behaviour.fault() {
                Some(fault) => suite.findings.push(Finding { id: String::new(), fault, test }),
                None if let Some(Reply::Finished(case)) = twins.ask(side, &Request::Finish(test))? => {
                    suite.cases.extend(case)
                }
                None => {}
            }
        }
        let written =
            casewright_emit::write(&compiled[side].unit, &compiled[side].built.program, &mut suite, options)?;
        for (test, cause) in &written.dropped_tests {
            terminal::complain(&format!("{test} is left out of {}: {cause}", options.folder.display()));
        }
        let files = std::iter::once(&written.test_file).chain(written.reproducers.iter().map(|it| &it.path));
        let paths: Vec<String> = files.map(|file| options.folder.join(file).display().to_string()).collect();
        terminal::print(&format!("wrote {}", paths.join(", ")));
    }
    Ok(())
}
