//! The replay as JUnit XML: each test passes, and each finding is a failure.

use std::fmt::Write;

use casewright_files::{STAMP, escape_markup};

use crate::data::Report;

pub fn document(report: &Report) -> String {
    let defects = report.defects();
    let counts = |tests: usize, findings: usize| {
        format!(r#"tests="{}" failures="{findings}" errors="0""#, tests + findings)
    };
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- {STAMP} -->\n");
    _ = writeln!(xml, r#"<testsuites name="casewright" {}>"#, counts(report.tests.len(), defects.len()));
    for suite in &report.suites {
        let tests = report.tests_of(&suite.name);
        let findings: Vec<_> = defects.iter().filter(|finding| finding.suite == suite.name).collect();
        let name = escape_markup(&suite.name);
        _ = writeln!(
            xml,
            r#"  <testsuite name="{name}" {} skipped="0">"#,
            counts(tests.len(), findings.len())
        );
        for test in tests {
            _ = writeln!(
                xml,
                r#"    <testcase classname="{name}.{}" name="{}"/>"#,
                escape_markup(&test.function),
                escape_markup(&test.name)
            );
        }
        for finding in findings {
            let message =
                escape_markup(&format!("{} at {}:{}", finding.description, finding.file, finding.line));
            let detail = escape_markup(&format!("{}\nreproducer: {}", finding.call, finding.reproducer));
            _ = writeln!(
                xml,
                r#"    <testcase classname="{name}.{}" name="{}">"#,
                escape_markup(&finding.function),
                escape_markup(&finding.id)
            );
            _ = writeln!(
                xml,
                r#"      <failure type="{}" message="{message}">{detail}</failure>"#,
                escape_markup(&finding.kind)
            );
            xml += "    </testcase>\n";
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
