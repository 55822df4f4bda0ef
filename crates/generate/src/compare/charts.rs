//! Cumulative coverage against tests and against time.

use casewright_plot::{Axis, Chart, Series, panels};

use super::experiment::{Effort, Entrant, Experiment};

pub fn coverage(experiment: &Experiment) -> String {
    let chart = |(effort, title, label): (Effort, &str, &str)| {
        let runs = experiment.entrants.iter().flat_map(|entrant| &entrant.runs);
        let end = runs.map(|run| run.total(effort)).fold(0.0, f64::max);
        let covered = Axis::linear("goals covered, % (median run)").range(0.0, 100.0);
        let curve =
            |entrant: &Entrant| Series::steps(&entrant.name, median_curve(experiment, entrant, effort, end));
        experiment
            .entrants
            .iter()
            .map(curve)
            .fold(Chart::new(title, Axis::log(label), covered).size(560, 280), Chart::with)
    };
    let charts = [
        (Effort::Tests, "Coverage against tests generated", "tests"),
        (Effort::Seconds, "Coverage against time", "seconds"),
    ];
    panels(&charts.map(chart), 1)
}

/// For each number of goals, the median effort that it took; and then a level line to `end`.
fn median_curve(experiment: &Experiment, entrant: &Entrant, effort: Effort, end: f64) -> Vec<(f64, f64)> {
    let point = |goals: usize| (entrant.effort_to(goals, effort)[1], experiment.percent(goals as f64));
    let mut points: Vec<(f64, f64)> =
        (1..=experiment.best).map(point).take_while(|point| point.0.is_finite()).collect();
    points.extend(points.last().map(|&(last, percent)| (end.max(last), percent)));
    points
}
