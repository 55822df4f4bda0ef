//! The jobs that report on a model or a suite in place of making one.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use casewright_files::{counted, suggestion};
use fastrand::Rng;

use super::{Job, print, tell};
use crate::failure::{Result, Status};
use crate::model::Model;
use crate::oracle::Cell;
use crate::read::table::{Blank, Table};
use crate::suite::{Diagnosis, Plan};

const MOST_SUSPECTS_SHOWN: usize = 50;

impl Job {
    pub(super) fn verify(&mut self, plan: &mut Plan, path: &Path) -> Result<ExitCode> {
        let model = plan.model;
        let table = Table::read(path, model, self.options.pict.dialect, &mut self.warnings)?;
        let rows = table.partial_rows(model, Blank::Value, &mut self.warnings);
        let (count, mut faults, mut gaps) = (rows.len(), Vec::new(), 0);
        let valid = plan.valid_rows(rows, &mut faults);
        self.show_warnings();
        let mut outcome = Ok(());
        print(|out| {
            let report = |out: &mut dyn Write, label: &str, text: &str| writeln!(out, "{label}: {text}");
            let mut written = faults.iter().try_for_each(|fault| report(out, "invalid", fault));
            outcome = plan.for_each_gap(valid, |cells| {
                gaps += 1;
                if written.is_ok() {
                    written = report(out, "missing", &model.describe(cells));
                }
            });
            written
        })?;
        outcome?;
        let (rows, missing) = (counted(count, "row"), counted(gaps, "combination"));
        print(|out| {
            writeln!(out, "{rows}, {} invalid; {missing} missing at strength {}", faults.len(), plan.strength)
        })?;
        Ok(ExitCode::from(u8::from(gaps + faults.len() > 0)))
    }

    pub(super) fn locate(&mut self, plan: &mut Plan, path: &Path) -> Result<()> {
        let model = plan.model;
        let mut table = Table::read(path, model, self.options.pict.dialect, &mut self.warnings)?;
        let verdicts = take_verdicts(&mut table)?;
        let (mut passing, mut failing) = (Vec::new(), Vec::new());
        for (row, verdict) in
            table.partial_rows(model, Blank::Value, &mut self.warnings).into_iter().zip(verdicts)
        {
            match verdict {
                Some(true) => passing.push(row),
                Some(false) => failing.push(row),
                None => {}
            }
        }
        let places: Vec<_> = failing.iter().map(|(place, _)| place.clone()).collect();
        let mut faults = Vec::new();
        let (passing, failing) =
            (plan.valid_rows(passing, &mut faults), plan.valid_rows(failing, &mut faults));
        if let Some(fault) = faults.first() {
            return Err(Status::Rows.because(fault));
        }
        let mut rng = Rng::with_seed(self.options.seed.unwrap_or(0));
        let Diagnosis { suspects, unexplained, next_rows } = plan.locate(&passing, &failing, &mut rng)?;
        let mut report = format!("{} passed, {} failed\n", passing.len(), failing.len());
        for suspect in suspects.iter().take(MOST_SUSPECTS_SHOWN) {
            let (cells, count) = (model.describe(&suspect.cells), counted(suspect.failures, "failing row"));
            report += &format!("suspect: {cells} (in {count} and no passing one)\n");
        }
        if suspects.len() > MOST_SUSPECTS_SHOWN {
            report += &format!("and {} more suspects\n", suspects.len() - MOST_SUSPECTS_SHOWN);
        }
        for position in unexplained {
            let advice = "all its combinations also pass; the test is flaky, or the strength too low";
            report += &format!("unexplained: {}: {advice}\n", places[position]);
        }
        if !next_rows.is_empty() {
            report += "\nThese rows tell the suspects apart:\n";
        }
        // With a format, the rows are meant for a program, and stand alone on stdout.
        match self.options.format {
            Some(_) => tell(report.trim_end()),
            None => print(|out| out.write_all(report.as_bytes()))?,
        }
        if next_rows.is_empty() && self.options.format.is_none() {
            Ok(())
        } else {
            self.print_rows(plan, next_rows)
        }
    }
}

/// Whether each row passed, from the last extra column that speaks of it; `None` for a row not yet run.
fn take_verdicts(table: &mut Table) -> Result<Vec<Option<bool>>> {
    let parse =
        |cells: &[String], at: usize| match cells.get(at).map_or("", |cell| cell).to_lowercase().as_str() {
            "pass" | "passed" | "ok" | "success" => Ok(Some(true)),
            "fail" | "failed" | "failure" | "error" => Ok(Some(false)),
            "" | "skip" | "skipped" => Ok(None),
            _ => Err(cells[at].clone()),
        };
    let has_verdicts =
        |&at: &usize| table.records.iter().any(|(_, cells)| matches!(parse(cells, at), Ok(Some(_))));
    let Some(at) = (0..table.columns.len()).filter(|&at| table.columns[at].is_none()).rfind(has_verdicts)
    else {
        let advice = "add a column, such as `Result`, that holds pass or fail";
        return Err(Status::Rows.because(format!("{}:{}: {advice}", table.file, table.header.0)));
    };
    table.header.1[at].clear();
    let unclear = |line, word| {
        Status::Rows.because(format!("{}:{line}: expected pass or fail, found `{word}`", table.file))
    };
    table.records.iter().map(|(line, cells)| parse(cells, at).map_err(|word| unclear(line, word))).collect()
}

pub fn explain(plan: &mut Plan, asked: &[String]) -> Result<()> {
    let model = plan.model;
    let cells: Vec<_> = asked.iter().map(|text| parse_cell(model, text)).collect::<Result<_>>()?;
    if cells.iter().any(|a| cells.iter().any(|b| a.0 == b.0 && a.1 != b.1)) {
        return Err(Status::Usage.because("--explain takes one value for each parameter"));
    }
    let questions = if cells.is_empty() {
        plan.dead_values().into_iter().map(|c| vec![c]).collect()
    } else {
        vec![cells]
    };
    let mut explainer = plan.explainer();
    print(|out| {
        if questions.is_empty() {
            writeln!(out, "every value is possible")?;
        }
        questions.iter().try_for_each(|cells| match explainer.reasons(cells) {
            Some(reasons) => writeln!(out, "{} is impossible because of:{reasons}", model.describe(cells)),
            None => writeln!(out, "{} is possible", model.describe(cells)),
        })
    })
}

fn parse_cell(model: &Model, text: &str) -> Result<Cell> {
    let fail = |message: String| Status::Usage.because(message);
    let (name, value) =
        text.split_once('=').ok_or_else(|| fail(format!("expected NAME=VALUE, found `{text}`")))?;
    let (name, value) = (name.trim(), value.trim());
    let column = model.find_column(name).ok_or_else(|| fail(model.no_such_parameter(name)))?;
    let known = model.parameters[column].values.iter().map(|value| value.name());
    let unknown = || fail(format!("`{name}` has no value `{value}`{}", suggestion(value, known)));
    Ok((column, model.find_value(column, value).ok_or_else(unknown)?))
}
