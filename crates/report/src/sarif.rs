//! Findings as a SARIF 2.1.0 log.

use std::collections::BTreeMap;
use std::path::Path;

use casewright_files::STAMP;
use serde_json::{Value, json};

use crate::data::{FindingEntry, Report};
use crate::root::FromRoot;

fn uri(path: &str) -> String {
    let encoded = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!(
        "{}{}",
        if path.starts_with('/') { "file://" } else { "" },
        path.bytes().map(encoded).collect::<String>()
    )
}

/// In a message, brackets would make a link and braces a placeholder.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}") })
}

pub fn log(report: &Report, folder: &Path) -> String {
    let root = FromRoot::new(folder);
    let place = |file: &str, line: u32| json!({ "artifactLocation": { "uri": uri(&root.path(file)) }, "region": { "startLine": line.max(1) } });
    let result = |finding: &FindingEntry| {
        json!({
            "ruleId": finding.kind,
            "level": "error",
            "message": message(&format!("{} in {}, from {}", finding.description, finding.function, finding.call)),
            "locations": [{
                "physicalLocation": place(&finding.file, finding.line),
                "logicalLocations": [{ "name": finding.function, "kind": "function" }],
            }],
            "relatedLocations": [{ "id": 1, "physicalLocation": place(&finding.reproducer, 1), "message": message("reproducer") }],
        })
    };
    let kinds: BTreeMap<_, _> =
        report.findings.iter().map(|finding| (&finding.kind, &finding.description)).collect();
    let rules: Vec<Value> =
        kinds.iter().map(|(id, words)| json!({ "id": id, "shortDescription": message(words) })).collect();
    let log = json!({
        "version": "2.1.0",
        "properties": { "stamp": STAMP },
        "runs": [{
            "tool": { "driver": { "name": "casewright", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "results": report.defects().into_iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}
