//! The source, line by line, with each outcome's verdict beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use casewright_files::escape_markup;
use casewright_model::GoalKind;

use super::{Page, status_word};
use crate::data::{GoalEntry, MutantStatus, Report, Status};
use crate::lcov::by_file;

/// A browser skips the blocks that are out of sight.
const LINES_IN_A_BLOCK: usize = 100;

/// A mark that leads to the outcome's test, or says why it has none.
fn mark(goal: &GoalEntry) -> String {
    let (class, letter) = (status_word(goal.status), if goal.outcome { "T" } else { "F" });
    let evidence = if goal.status == Status::Covered { &goal.test } else { &goal.reason };
    let title = escape_markup(&format!("{}\n{class}: {evidence}", goal.description));
    let target = if goal.test.is_empty() {
        "unmet".into()
    } else {
        escape_markup(&format!("{}-{}", goal.suite, goal.test))
    };
    format!(r##"<a class="{class}" href="#{target}" title="{title}">{letter}</a>"##)
}

/// For each file and line, its marks and the worst status among them.
fn marks(report: &Report) -> BTreeMap<(&str, u32), (String, Status)> {
    let mut marks = BTreeMap::<(&str, u32), (String, Status)>::new();
    for goal in report.goals.iter().filter(|goal| goal.kind == GoalKind::Branch) {
        let (html, worst) = marks.entry((&goal.file, goal.line)).or_insert((String::new(), goal.status));
        *html += &mark(goal);
        *worst = goal.status.max(*worst);
    }
    for finding in &report.findings {
        let (html, worst) =
            marks.entry((&finding.file, finding.line)).or_insert((String::new(), Status::Open));
        _ = write!(
            html,
            r##"<a class="open" href="#{}">{}</a>"##,
            escape_markup(&finding.id),
            escape_markup(&finding.description)
        );
        *worst = Status::Open;
    }
    let survivors: Vec<_> = report.mutants.iter().filter(|it| it.status == MutantStatus::Survived).collect();
    for same in survivors.chunk_by(|a, b| (&a.file, a.line) == (&b.file, b.line)) {
        let title = escape_markup(&same.iter().map(|it| &*it.change).collect::<Vec<_>>().join("\n"));
        let (html, _) =
            marks.entry((&same[0].file, same[0].line)).or_insert((String::new(), Status::Covered));
        _ = write!(html, r##"<a class="survived" href="#survivors" title="{title}">M{}</a>"##, same.len());
    }
    marks
}

impl Page<'_> {
    pub(super) fn sources(&mut self) {
        let marks = marks(self.report);
        let goal_lines = self.report.goals.iter().map(|goal| (&*goal.file, goal.line));
        let linked: BTreeSet<_> =
            goal_lines.chain(self.report.mutants.iter().map(|it| (&*it.file, it.line))).collect();
        self.html += "<p>Each condition has a mark for its true and its false outcome: <span class=\"marks\">\
            <a class=\"covered\">T</a></span> is covered and leads to its test, <span class=\"marks\">\
            <a class=\"infeasible\">T</a></span> is proved infeasible, and <span class=\"marks\">\
            <a class=\"open\">T</a></span> is open. <span class=\"marks\"><a class=\"survived\">M2</a></span> counts \
            surviving mutants. The second column counts how often the line ran.</p>\n";

        let counts = by_file(self.report);
        for (index, &file) in self.files.iter().enumerate() {
            let text = self.read(file).unwrap_or_else(|| "This file can no longer be read.".into());
            let lines: Vec<(&str, u32)> = text.lines().zip(1..).collect();
            _ = writeln!(
                self.html,
                "<h3 id=\"L{index}\">{}</h3>\n<div class=\"source\">",
                escape_markup(&self.root.path(file))
            );
            for block in lines.chunks(LINES_IN_A_BLOCK) {
                _ = write!(self.html, r#"<section style="--lines:{}">"#, block.len());
                for &(code, number) in block {
                    let runs = counts.get(file).and_then(|counts| counts.lines.get(&number));
                    let (attributes, marks) = match marks.get(&(file, number)) {
                        Some((html, worst)) => (
                            format!(r#" id="L{index}.{number}" class="{}""#, status_word(*worst)),
                            format!(r#"<span class="marks">{html}</span>"#),
                        ),
                        None => {
                            let id = linked
                                .contains(&(file, number))
                                .then(|| format!(r#" id="L{index}.{number}""#));
                            (
                                id.unwrap_or_default()
                                    + if runs == Some(&0) { r#" class="open""# } else { "" },
                                String::new(),
                            )
                        }
                    };
                    let runs = runs.map(u64::to_string).unwrap_or_default();
                    _ = writeln!(
                        self.html,
                        "<p{attributes}><i>{number}</i><i>{runs}</i><code>{}</code>{marks}</p>",
                        escape_markup(code)
                    );
                }
                self.html += "</section>";
            }
            self.html += "</div>\n";
        }
    }
}
