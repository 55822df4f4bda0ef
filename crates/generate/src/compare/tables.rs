//! The results as rows: rounded for people, and exact in CSV.

use casewright_files::STAMP;
use indicatif::HumanCount;

use super::experiment::{Effort, Entrant, Experiment};

pub type Rows = Vec<Vec<String>>;

/// A heading, and then a row for each strategy.
pub fn summary(experiment: &Experiment) -> Rows {
    let (baseline, best) = (&experiment.entrants[0], experiment.best);
    let effect = format!("A12 vs {}", baseline.name);
    let heading =
        ["strategy", "coverage %", "successes", "tests to success", "ms to success", "tests/s", &effect];
    let row = |entrant: &Entrant| {
        let count = |value: f64| HumanCount(value.round() as u64).to_string();
        vec![
            entrant.name.clone(),
            spread(entrant.goals_met(), |goals| format!("{:.1}", experiment.percent(goals))),
            format!("{}/{}", entrant.successes(best), entrant.runs.len()),
            spread(entrant.effort_to(best, Effort::Tests), count),
            spread(entrant.effort_to(best, Effort::Seconds), |seconds| format!("{:.1}", seconds * 1e3)),
            count(entrant.tests_a_second()),
            format!("{:.2}", entrant.effect_against(baseline)),
        ]
    };
    [heading.map(String::from).into()].into_iter().chain(experiment.entrants.iter().map(row)).collect()
}

/// The effect size of each row's strategy against each column's.
pub fn effects(experiment: &Experiment) -> Rows {
    let entrants = || experiment.entrants.iter();
    let heading = [String::new()].into_iter().chain(entrants().map(|entrant| entrant.name.clone()));
    let row = |entrant: &Entrant| {
        let sizes = entrants().map(|other| format!("{:.2}", entrant.effect_against(other)));
        [entrant.name.clone()].into_iter().chain(sizes).collect()
    };
    [heading.collect()].into_iter().chain(entrants().map(row)).collect()
}

/// The median, with the quartiles in brackets. A dash stands for runs that never got there.
fn spread(quartiles: [f64; 3], show: impl Fn(f64) -> String) -> String {
    let [low, median, high] = quartiles.map(|value| if value.is_finite() { show(value) } else { "-".into() });
    if low == high { median } else { format!("{median} [{low}, {high}]") }
}

pub fn for_terminal(experiment: &Experiment) -> String {
    let rows = summary(experiment);
    let widths: Vec<usize> =
        (0..rows[0].len()).map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0)).collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}   ")).collect();
        format!("{}\n", cells.trim_end())
    };
    format!("{}\n{}", experiment.caption(), rows.iter().map(line).collect::<String>())
}

pub fn summary_csv(experiment: &Experiment) -> String {
    let heading = "strategy runs successes goals goals_met_q1 goals_met_median goals_met_q3 tests_q1 tests_median \
        tests_q3 seconds_q1 seconds_median seconds_q3 tests_per_second a12";
    let (best, goals) = (experiment.best, experiment.program.goals.len());
    let row = |entrant: &Entrant| {
        let counts = [entrant.runs.len(), entrant.successes(best), goals].map(|count| count as f64);
        let [tests, seconds] = [Effort::Tests, Effort::Seconds].map(|effort| entrant.effort_to(best, effort));
        let rest = [entrant.tests_a_second().round(), entrant.effect_against(&experiment.entrants[0])];
        cells(
            std::slice::from_ref(&entrant.name),
            &[&counts[..], &entrant.goals_met(), &tests, &seconds, &rest].concat(),
        )
    };
    csv(heading, experiment.entrants.iter().map(row))
}

pub fn runs_csv(experiment: &Experiment) -> String {
    let rows = experiment.entrants.iter().flat_map(|entrant| {
        entrant.runs.iter().map(|run| {
            let efforts = [Effort::Tests, Effort::Seconds];
            let to_success = efforts.map(|effort| run.effort_to(experiment.best, effort));
            let numbers =
                [&[run.goals_met() as f64][..], &efforts.map(|effort| run.total(effort)), &to_success];
            cells(&[entrant.name.clone(), run.seed.to_string()], &numbers.concat())
        })
    });
    csv("strategy seed goals_met tests seconds tests_to_success seconds_to_success", rows)
}

pub fn curves_csv(experiment: &Experiment) -> String {
    let runs =
        experiment.entrants.iter().flat_map(|entrant| entrant.runs.iter().map(|run| (&entrant.name, run)));
    let rows = runs.flat_map(|(name, run)| {
        run.spent.progress.iter().map(|point| {
            let numbers = [point.executions as f64, point.seconds, point.goals_met as f64];
            cells(&[name.clone(), run.seed.to_string()], &numbers)
        })
    });
    csv("strategy seed tests seconds goals_met", rows)
}

/// What was never reached is left empty.
fn cells(names: &[String], numbers: &[f64]) -> Vec<String> {
    let exact = |number: &f64| {
        if number.is_finite() { ((number * 1e6).round() / 1e6).to_string() } else { String::new() }
    };
    names.iter().cloned().chain(numbers.iter().map(exact)).collect()
}

/// CSV has no comments, so the stamp heads an empty last column.
fn csv(heading: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut text = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut text);
    let heading = heading.split_whitespace().chain([STAMP]).map(String::from).collect();
    for row in [heading].into_iter().chain(rows.map(|row| [row, vec![String::new()]].concat())) {
        writer.write_record(row).expect("the rows are all as long as the heading");
    }
    drop(writer);
    String::from_utf8_lossy(&text).into_owned()
}
