//! The whole report as one page that needs no script and no other file.

mod depth;
mod source;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use casewright_files::{STAMP, counted, escape_markup};
use casewright_model::GoalKind;
use casewright_plot::{Axis, Chart, Series};

use crate::data::{GoalEntry, Report, Score, Status, SuiteEntry, Tally};
use crate::markup::KINDS;
use crate::root::FromRoot;

/// A browser lays out a long table only as far as it is seen, if it comes in pieces.
const ROWS_IN_A_PIECE: usize = 200;

/// An anchor, a title, and what writes the content.
type Section = (&'static str, &'static str, fn(&mut Page));

struct Page<'a> {
    report: &'a Report,
    folder: &'a Path,
    root: FromRoot<'a>,
    /// The source files, whose indices are part of their lines' anchors.
    files: Vec<&'a str>,
    html: String,
}

pub fn page(report: &Report, folder: &Path) -> String {
    let named =
        report.goals.iter().map(|goal| &goal.file).chain(report.findings.iter().map(|finding| &finding.file));
    let files: std::collections::BTreeSet<&str> =
        report.suites.iter().map(|suite| &suite.source).chain(named).map(String::as_str).collect();
    let mut page = Page {
        report,
        folder,
        root: FromRoot::new(folder),
        files: files.into_iter().collect(),
        html: String::new(),
    };
    let sections: [Section; 14] = [
        ("files", "Files", |page| page.suites()),
        ("findings", "Findings", |page| page.findings()),
        ("unmet", "Open and infeasible", |page| page.unmet_goals()),
        ("mcdc", "MC/DC", |page| page.mcdc()),
        ("uses", "Def-use pairs", |page| page.goal_table(GoalKind::AllUses, "Pair")),
        ("paths", "Paths", |page| page.goal_table(GoalKind::Path, "Path, the most critical first")),
        ("worst", "Worst cases", |page| page.worst_cases()),
        ("survivors", "Survivors", |page| page.mutants(false)),
        ("equivalent", "Equivalent mutants", |page| page.mutants(true)),
        ("assumptions", "Assumptions", |page| page.assumptions()),
        ("notes", "Notes", |page| page.notes()),
        ("progress", "Progress", |page| page.progress()),
        ("source", "Source", |page| page.sources()),
        ("tests", "Tests", |page| page.tests()),
    ];
    let (mut links, mut main) = (String::new(), String::new());
    for (id, title, write) in sections {
        write(&mut page);
        if !page.html.is_empty() {
            _ = write!(links, r##"<a href="#{id}">{title}</a>"##);
            _ = writeln!(main, "<h2 id=\"{id}\">{title}</h2>\n{}", std::mem::take(&mut page.html));
        }
    }
    format!(
        "<!doctype html>\n<!-- {STAMP} -->\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>casewright report</title>\n\
         <style>\n{}</style>\n<nav><b>casewright</b>{links}</nav>\n<main>\n{}\n{main}</main>\n</html>\n",
        include_str!("page.css"),
        headline(report),
    )
}

fn bar(tally: Tally) -> String {
    let parts = [("covered", tally.covered), ("infeasible", tally.infeasible), ("open", tally.open)];
    let parts = parts.map(|(class, count)| {
        format!(r#"<i class="{class}" style="flex:{count}" title="{count} {class}"></i>"#)
    });
    format!(r#"<span class="bar">{}</span>"#, parts.concat())
}

fn headline(report: &Report) -> String {
    let mut cards = String::new();
    for (kind, words) in KINDS {
        let tally @ Tally { covered, infeasible, open } = Tally::of(kind, &report.goals);
        if tally.total() > 0 {
            _ = write!(
                cards,
                "<div><b>{covered} of {}</b>{words}{}{infeasible} infeasible, {open} open</div>",
                tally.total(),
                bar(tally)
            );
        }
    }
    let scores = || report.suites.iter().filter_map(|suite| suite.mutation);
    let [killed, killable, equivalent] = [|it: Score| it.killed, Score::killable, |it: Score| it.equivalent]
        .map(|count| scores().map(count).sum::<usize>());
    if killable > 0 {
        let bar = bar(Tally { covered: killed, infeasible: 0, open: killable - killed });
        _ = write!(
            cards,
            "<div><b>{killed} of {killable}</b>mutants killed{bar}{equivalent} more proved equivalent</div>"
        );
    }
    for (count, noun) in [(report.tests.len(), "passing test"), (report.defects().len(), "finding")] {
        _ = write!(cards, "<div><b>{}</div>", counted(count, noun).replacen(' ', "</b>", 1));
    }
    format!(r#"<div class="cards">{cards}</div>"#)
}

fn status_word(status: Status) -> &'static str {
    match status {
        Status::Covered => "covered",
        Status::Infeasible => "infeasible",
        Status::Open => "open",
    }
}

fn status(goal: &GoalEntry) -> String {
    format!(r#"<b class="{0}">{0}</b>"#, status_word(goal.status))
}

/// Text whose quotations of the source, between backticks, are set as code.
fn prose(text: &str) -> String {
    let piece = |(at, piece): (usize, &str)| {
        if at % 2 == 1 { format!("<code>{}</code>", escape_markup(piece)) } else { escape_markup(piece) }
    };
    text.split('`').enumerate().map(piece).collect()
}

/// Why the goal is not covered, in our words and in the user's.
fn why(goal: &GoalEntry) -> String {
    match &*goal.justification {
        "" => prose(&goal.reason),
        words => format!("{}<br><b>Justified:</b> {}", prose(&goal.reason), escape_markup(words)),
    }
}

fn test_link(suite: &str, test: &str) -> String {
    if test.is_empty() {
        String::new()
    } else {
        format!(r##"<a href="#{}-{1}">{1}</a>"##, escape_markup(suite), escape_markup(test))
    }
}

impl Page<'_> {
    fn read(&self, file: &str) -> Option<String> {
        fs::read(self.folder.join(file)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    fn file_index(&self, file: &str) -> usize {
        self.files.binary_search(&file).unwrap_or(0)
    }

    fn line_link(&self, file: &str, line: u32) -> String {
        let name = escape_markup(&Path::new(file).file_name().unwrap_or_default().to_string_lossy());
        format!(r##"<a href="#L{}.{line}">{name}:{line}</a>"##, self.file_index(file))
    }

    /// Writes nothing if there are no rows.
    fn table<const N: usize>(&mut self, headings: [&str; N], rows: Vec<[String; N]>) {
        for rows in rows.chunks(ROWS_IN_A_PIECE) {
            let body: String = rows.iter().map(|row| format!("<tr><td>{}\n", row.join("<td>"))).collect();
            _ = writeln!(
                self.html,
                "<div class=\"table\"><table><tr><th>{}\n{body}</table></div>",
                headings.join("<th>")
            );
        }
    }

    fn suites(&mut self) {
        let report = self.report;
        let row = |suite: &SuiteEntry| {
            let cell = |kind| {
                let tally = Tally::of(kind, report.goals_of(&suite.name));
                if tally.total() == 0 {
                    String::new()
                } else {
                    format!("{} {} of {}", bar(tally), tally.covered, tally.total())
                }
            };
            let link = format!(
                r##"<a href="#L{}">{}</a>"##,
                self.file_index(&suite.source),
                escape_markup(&self.root.path(&suite.source))
            );
            let tests = report.tests_of(&suite.name).len();
            let findings = report.findings_of(&suite.name).len();
            [link, cell(GoalKind::Branch), cell(GoalKind::Mcdc), tests.to_string(), findings.to_string()]
        };
        self.table(
            ["File", "Branch outcomes", "MC/DC", "Tests", "Findings"],
            report.suites.iter().map(row).collect(),
        );
    }

    fn findings(&mut self) {
        for finding in self.report.defects() {
            let program = self.read(&finding.reproducer).unwrap_or_default();
            let main = program.rfind("int main(void)").map_or(&*program, |start| &program[start..]);
            _ = writeln!(
                self.html,
                r#"<article id="{}"><h3><b class="open">{}</b> in {} at {}</h3><pre>{}</pre><code>make reproduce-{0}</code> runs it.</article>"#,
                escape_markup(&finding.id),
                escape_markup(&finding.description),
                escape_markup(&finding.function),
                self.line_link(&finding.file, finding.line),
                escape_markup(main),
            );
        }
    }

    fn unmet_goals(&mut self) {
        let mut goals: Vec<_> = self
            .report
            .goals
            .iter()
            .filter(|goal| goal.kind == GoalKind::Branch && goal.status != Status::Covered)
            .collect();
        goals.sort_by_key(|goal| goal.status != Status::Open);
        let row = |goal: &GoalEntry| {
            [self.line_link(&goal.file, goal.line), status(goal), prose(&goal.description), why(goal)]
        };
        self.table(["Place", "Status", "Outcome", "Why"], goals.into_iter().map(row).collect());
    }

    fn mcdc(&mut self) {
        let row = |goal: &GoalEntry| {
            let pair = [&goal.test, &goal.paired_test].map(|test| test_link(&goal.suite, test)).join("<br>");
            let evidence = if goal.status == Status::Covered { pair } else { why(goal) };
            [
                self.line_link(&goal.file, goal.line),
                status(goal),
                format!("<code>{}</code>", escape_markup(&goal.text)),
                evidence,
            ]
        };
        let rows = self.report.goals.iter().filter(|goal| goal.kind == GoalKind::Mcdc).map(row).collect();
        self.table(["Place", "Status", "Condition", "The two tests that show its effect"], rows);
    }

    fn assumptions(&mut self) {
        let all = self
            .report
            .suites
            .iter()
            .flat_map(|suite| suite.preconditions.chunk_by(|a, b| a.function == b.function));
        let rows = all.map(|same| {
            [
                escape_markup(&same[0].function),
                same.iter().map(|one| prose(&one.text)).collect::<Vec<_>>().join("<br>"),
            ]
        });
        self.table(["Function", "What was inferred about its callers"], rows.collect());
    }

    fn notes(&mut self) {
        let mut rows = Vec::new();
        for suite in &self.report.suites {
            let skipped = suite
                .skipped
                .iter()
                .map(|skipped| format!("`{}` is not tested: {}", skipped.name, skipped.reason));
            let notes = suite.notes.iter().cloned().chain(suite.caveats()).chain(skipped);
            rows.extend(notes.map(|note| [escape_markup(&suite.name), prose(&note)]));
        }
        self.table(["Suite", "Note"], rows);
    }

    fn progress(&mut self) {
        let mut chart = None;
        for suite in self.report.suites.iter().filter(|suite| !suite.progress.is_empty()) {
            let goals = self.report.goals_of(&suite.name).len().max(1);
            let end = suite.progress.last().map(|&(_, met)| (suite.executions, met));
            let points = suite.progress.iter().copied().chain(end);
            let points =
                points.map(|(executions, met)| (executions.max(1) as f64, 100.0 * met as f64 / goals as f64));
            let empty = || {
                Chart::new(
                    "Coverage as the search went on",
                    Axis::log("executions"),
                    Axis::linear("goals met, %").from_zero(),
                )
            };
            chart = Some(
                chart.unwrap_or_else(|| empty().size(640, 220)).with(Series::steps(&suite.name, points)),
            );
        }
        self.html.extend(chart.map(|chart| format!("<figure>{}</figure>", chart.to_svg())));
    }

    fn tests(&mut self) {
        for suite in &self.report.suites {
            let text = self.read(&suite.test_file).unwrap_or_default();
            let lines: Vec<&str> = text.lines().collect();
            _ = writeln!(self.html, "<h3>{}</h3>", escape_markup(&suite.test_file));
            for test in self.report.tests_of(&suite.name).iter().filter(|test| test.line <= lines.len()) {
                let start =
                    lines[..test.line].iter().rposition(|line| line.is_empty()).map_or(0, |blank| blank + 1);
                let length = lines[start..].iter().position(|&line| line == "}").map_or(0, |last| last + 1);
                let (id, code) = (
                    escape_markup(&format!("{}-{}", suite.name, test.name)),
                    escape_markup(&lines[start..start + length].join("\n")),
                );
                _ = writeln!(
                    self.html,
                    r#"<pre class="test" id="{id}" style="--lines:{length}">{code}</pre>"#
                );
            }
        }
    }
}
