//! The sections for what lies beyond branches: mutants, def-use pairs, paths and worst cases.

use casewright_files::escape_markup;
use casewright_model::GoalKind;
use casewright_plot::{Axis, Chart, Series};

use super::{Page, prose, status, test_link};
use crate::data::{GoalEntry, MutantEntry, MutantStatus, Status, WorstCaseEntry};

impl MutantStatus {
    /// The class that gives its colour, and its name.
    pub(super) fn style(self) -> [&'static str; 2] {
        match self {
            Self::Survived => ["survived", "survived"],
            Self::Sanitized => ["survived", "sanitized"],
            Self::Unreached => ["open", "unreached"],
            Self::Equivalent => ["infeasible", "equivalent"],
        }
    }
}

impl Page<'_> {
    /// Mutants of one expression that share a fate share a row.
    pub(super) fn mutants(&mut self, proved: bool) {
        let mut all: Vec<&MutantEntry> = self.report.mutants.iter().collect();
        all.retain(|mutant| (mutant.status == MutantStatus::Equivalent) == proved);
        let key = |it: &'_ MutantEntry| {
            (it.status, it.file.clone(), it.line, it.text.clone(), it.reason.clone(), it.test.clone())
        };
        all.sort_by_cached_key(|mutant| key(mutant));
        let row = |same: &[&MutantEntry]| {
            let (first, [class, name]) = (same[0], same[0].status.style());
            [
                self.line_link(&first.file, first.line),
                format!(r#"<b class="{class}">{name}</b>"#),
                format!("<code>{}</code>", escape_markup(&first.text)),
                same.iter().map(|mutant| prose(&mutant.change)).collect::<Vec<_>>().join("<br>"),
                format!("{} {}", prose(&first.reason), test_link(&first.suite, &first.test)),
            ]
        };
        let rows = all.chunk_by(|a, b| key(a) == key(b)).map(row).collect();
        self.table(["Place", "Status", "Code", "Change", "Why"], rows);
    }

    pub(super) fn goal_table(&mut self, kind: GoalKind, heading: &str) {
        let row = |goal: &GoalEntry| {
            let evidence = if goal.status == Status::Covered {
                test_link(&goal.suite, &goal.test)
            } else {
                super::why(goal)
            };
            [
                self.line_link(&goal.file, goal.line),
                escape_markup(&goal.function),
                status(goal),
                prose(&goal.description),
                evidence,
            ]
        };
        let rows = self.report.goals.iter().filter(|goal| goal.kind == kind).map(row).collect();
        self.table(["Place", "Function", "Status", heading, "Test, or why there is none"], rows);
    }

    pub(super) fn worst_cases(&mut self) {
        let suites = self.report.suites.iter();
        let all: Vec<(&str, &WorstCaseEntry)> =
            suites.flat_map(|suite| suite.worst_cases.iter().map(|worst| (&*suite.name, worst))).collect();
        let row = |&(suite, worst): &(&str, &WorstCaseEntry)| {
            [escape_markup(&worst.function), escape_markup(&worst.words()), test_link(suite, &worst.test)]
        };
        self.table(["Function", "The most that was found", "Test"], all.iter().map(row).collect());
        for (_, worst) in all.iter().filter(|(_, worst)| worst.growth != crate::collect::CONSTANT) {
            let axes = (Axis::linear(&worst.size_unit).from_zero(), Axis::linear(&worst.measure).from_zero());
            let points = worst.points.iter().map(|&(size, cost)| (size as f64, cost as f64));
            let chart = Chart::new(&worst.function, axes.0, axes.1)
                .size(480, 220)
                .with(Series::line(&worst.measure, points));
            self.html += &format!("<figure>{}</figure>", chart.to_svg());
        }
    }
}
