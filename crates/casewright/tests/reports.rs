//! Each report is read by a program that users would give it to.
#![cfg(feature = "gen")]

mod desk;

use std::os::unix::fs::MetadataExt;

use desk::{Desk, QUICK, python_tools};
use serde_json::{Value, json};

const QUEUE: &str = include_str!("../../../examples/gen/queue.c");
const MARKUP: &str = r#"
int is_markup(const char *text) { return strcmp(text, "</code><script>document.title='run'</script>]]>&") ? 0 : 1; }
"#;

fn reported(source: &str, options: &str) -> Desk {
    let desk = Desk::with(&[("queue.c", source)]);
    desk.exits(0, &format!("gen queue.c -o out {options}"));
    desk
}

#[test]
fn lcov_junit_sarif_and_the_schema_agree_with_the_report() {
    let desk = reported(&format!("{QUEUE}{MARKUP}"), "--evals 20000 --goal branch");
    let goals = desk.reported("out", "goals");
    let covered = goals.iter().filter(|goal| goal["status"] == "covered").count();
    let drawn = desk.shell("genhtml --branch-coverage out/reports/coverage.info -o drawn");
    assert!(drawn.contains(&format!("({covered} of {} branches)", goals.len())), "{drawn}");

    let packages = ["junitparser==4.0.2", "sarif-tools==3.0.5", "jsonschema==4.23.0"];
    let tools = python_tools("report-readers", &packages).display().to_string();
    desk.write("schema.json", include_str!("../../../docs/report.schema.json"));
    desk.shell(&format!("'{tools}/jsonschema' -i out/report.json schema.json"));

    let count = "import junitparser as j; c = [c for s in j.JUnitXml.fromfile('out/reports/junit.xml') for c in s]; \
                 print(sum(c.is_passed for c in c), [c.name for c in c if not c.is_passed])";
    let tests = desk.reported("out", "tests").len();
    assert_eq!(
        desk.shell(&format!("'{tools}/python' -c \"{count}\"")),
        format!("{tests} ['queue-57-division-by-zero']\n")
    );

    desk.shell(&format!("'{tools}/sarif' csv out/reports/findings.sarif -o findings.csv"));
    let findings = desk.read("findings.csv");
    assert!(findings.contains("casewright,error,division-by-zero,"), "{findings}");
    assert!(findings.trim_end().ends_with(",queue.c,57"), "{findings}");
}

/// Runs in the page, and leaves what it saw in place of it.
const INSPECT: &str = r##"<script>
const luminance = colour => colour.match(/[\d.]+/g).slice(0, 3).map(part => (part / 255) ** 2.2)
    .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0.05);
const page = luminance(getComputedStyle(document.body).backgroundColor);
const contrast = element => {
    const ratio = luminance(getComputedStyle(element).color) / page;
    return Math.max(ratio, 1 / ratio);
};
const all = selector => [...document.querySelectorAll(selector)];
all(".source a.covered").at(-1).click();
document.documentElement.textContent = JSON.stringify({
    title: document.title,
    dark: page < 0.5,
    readable: all("b, h2, nav a, .source code, .source i, .source a:not(.open)").every(it => contrast(it) >= 4.5),
    broken: all("[href], [src]").filter(it => !document.getElementById(it.getAttribute("href").slice(1))).length,
    lines: all(".source p").length,
    clicked: document.querySelector(":target").textContent.includes("is_markup("),
});
</script>"##;

fn inspected(desk: &Desk, dark: bool) -> Value {
    desk.write("page.html", &(desk.read("out/report.html") + INSPECT));
    let is_root = desk.path("page.html").metadata().unwrap().uid() == 0;
    let document = desk.shell(&format!(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile {} \
         --blink-settings=preferredColorScheme={} --dump-dom \"file://$PWD/page.html\" 2>/dev/null",
        if is_root { "--no-sandbox" } else { "" },
        u8::from(!dark)
    ));
    let seen = document.split(['<', '>']).find(|text| text.starts_with('{'));
    serde_json::from_str(seen.expect(&document)).expect(&document)
}

#[test]
fn a_page_of_ten_thousand_lines_works_in_a_browser_in_both_themes() {
    let source = format!("{QUEUE}{}{MARKUP}", "/* a line */\n".repeat(10_000));
    let desk = reported(&source, "--evals 20000");
    let lines = source.lines().count();
    for dark in [false, true] {
        let expected = json!({
            "title": "casewright report", "dark": dark, "readable": true, "broken": 0, "lines": lines, "clicked": true
        });
        assert_eq!(inspected(&desk, dark), expected);
    }
}

#[test]
fn the_gates_judge_the_folder() {
    let desk = reported(QUEUE, &format!("{QUICK} -f queue_average"));
    let run = |status, gate: &str| {
        desk.exits(status, &format!("gen queue.c -o out {QUICK} -f queue_average {gate}"))
    };
    assert!(run(1, "--fail-on-findings").contains("there are findings: 1"));
    run(0, "--fail-under 50");

    desk.write("hard.c", "int rare(unsigned x) { return x * 2654435761u == 12345u ? 1 : 0; }\n");
    let blind = "gen hard.c -o hard --evals 100 --goal branch --strategy random --fail-under";
    assert!(desk.exits(1, &format!("{blind} 51")).contains("50.0%"));
    desk.exits(0, &format!("{blind} 50 --fail-on-findings"));
}

#[test]
fn no_gate_passes_on_a_partial_report() {
    let desk = Desk::with(&[
        ("a.c", "int same(int n) { return n; }\n"),
        ("b.c", "int ratio(int a, int b) { return a / b; }\n"),
    ]);
    let run = |status, words: &str| desk.exits(status, &format!("gen {words} -o out {QUICK}"));
    run(0, "b.c");
    desk.shell("rm out/report.json");
    assert!(run(0, "a.c").contains("the reports lack these suites: b; to restore them"));
    for gate in ["--fail-on-findings", "--fail-under 0"] {
        assert!(run(1, &format!("a.c {gate}")).contains("lack a suite: b"));
    }
    assert!(!run(0, "b.c --fail-under 0").contains("lack"));
    assert!(run(1, "a.c --fail-on-findings").contains("there are findings: 1"));

    // As a run leaves it that is killed before the reports are written.
    desk.write("out/suites/b.unreported", "");
    run(1, "a.c --fail-under 0");
    desk.shell("rm out/test_b.c out/suites/b.* out/findings/b-*");
    run(0, "a.c --fail-on-findings");
}
