//! The options that make a run fail. They judge the whole folder.

use std::path::Path;

use anyhow::Result;
use casewright_model::GoalKind;
use casewright_report::{Status, Tally};

use crate::reports::{suites_in, unreported};
use crate::terminal;

#[derive(clap::Args)]
pub struct Gates {
    /// Exit with 1 if less than this percentage of the feasible, unjustified branch outcomes is covered
    #[arg(long, value_name = "PERCENT", value_parser = casewright_files::parse_percentage)]
    fail_under: Option<f64>,
    /// Exit with 1 if there is a finding
    #[arg(long)]
    fail_on_findings: bool,
}

impl Gates {
    pub fn status(&self, folder: &Path) -> Result<i32> {
        if self.fail_under.is_none() && !self.fail_on_findings {
            return Ok(0);
        }
        let (mut report, present) = (casewright_report::read(folder)?, suites_in(folder));
        report.retain(|suite| present.contains(&suite.name));
        let judged =
            report.goals.iter().filter(|goal| goal.status != Status::Open || goal.justification.is_empty());
        let tally = Tally::of(GoalKind::Branch, judged);
        let feasible = tally.covered + tally.open;
        let percent = if feasible == 0 { 100.0 } else { 100.0 * tally.covered as f64 / feasible as f64 };
        let (mut failures, lacking) = (Vec::new(), Vec::from_iter(unreported(folder, &report)));
        if !lacking.is_empty() {
            failures.push(format!("no gate passes while the reports lack a suite: {}", lacking.join(", ")));
        }
        if let Some(least) = self.fail_under.filter(|&least| percent < least) {
            failures.push(format!(
                "{percent:.1}% of the feasible branch outcomes are covered, which is under {least}%"
            ));
        }
        if self.fail_on_findings && !report.findings.is_empty() {
            failures.push(format!("there are findings: {}", report.defects().len()));
        }
        failures.iter().for_each(|failure| terminal::complain(failure));
        Ok((!failures.is_empty()).into())
    }
}
