//! The log of runs: JSON lines that are only ever appended to.
//!
//! A run opens with a header, has a line for each test, and closes with a line that says it is
//! finished. A run without that line is resumed by the next one that has the same key.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::process::{Outcome, Verdict};
use crate::domain::{Domain, Input, Value};

const OPENING: &str = "{\"casewright_sample\":1,";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Search,
    Confirm,
    Shrink,
    Map,
}

impl Phase {
    fn name(self) -> &'static str {
        ["search", "confirm", "shrink", "map"][self as usize]
    }
}

#[derive(Clone)]
pub struct Record {
    pub phase: Phase,
    pub input: Input,
    pub verdict: Verdict,
}

pub struct Log {
    file: File,
    path: PathBuf,
}

pub fn is_log(text: &str) -> bool {
    text.starts_with(OPENING)
}

/// A line that a crash cut short is passed over.
fn lines(text: &str) -> impl Iterator<Item = Json> {
    text.lines().filter_map(|line| serde_json::from_str(line).ok())
}

/// The inputs that any run's search tried, where they have the domain's parameters.
pub fn logged_inputs(text: &str, domain: &Domain) -> Vec<Input> {
    let records = lines(text).filter_map(|line| record(&line, domain));
    records.filter(|record| record.phase == Phase::Search).map(|record| record.input).collect()
}

fn record(line: &Json, domain: &Domain) -> Option<Record> {
    let phases = [Phase::Search, Phase::Confirm, Phase::Shrink, Phase::Map];
    let verdict = Verdict {
        outcome: Outcome::parse(line["outcome"].as_str()?)?,
        took: Duration::try_from_secs_f64(line["seconds"].as_f64()?).ok()?,
        output: line["output"].as_str().unwrap_or("").into(),
    };
    let phase = phases.into_iter().find(|phase| line["phase"] == phase.name())?;
    Some(Record { phase, input: domain.read_json(&line["input"]).ok()?, verdict })
}

/// The records of the unfinished run with this key.
fn unfinished(text: &str, key: &str, domain: &Domain) -> Vec<Record> {
    let (mut records, mut ours) = (Vec::new(), false);
    for line in lines(text) {
        if let Some(found) = line.get("key") {
            ours = found == key;
        }
        if ours && (line["resumed"] == false || line["finished"] == true) {
            records.clear();
        } else if ours {
            records.extend(record(&line, domain));
        }
    }
    records
}

impl Log {
    /// Starts a run, and with `resume` returns what an unfinished one had done.
    pub fn open(
        path: &Path,
        command: &str,
        key: &str,
        domain: &Domain,
        resume: bool,
    ) -> io::Result<(Self, Vec<Record>)> {
        let at = |cause: &dyn std::fmt::Display| io::Error::other(format!("{}: {cause}", path.display()));
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(|e| at(&e))?;
        let mut bytes = Vec::new();
        if file.metadata()?.is_file() {
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Err(at(&"another run is writing this log; choose another with --log"));
            }
            file.read_to_end(&mut bytes).map_err(|e| at(&e))?;
        }
        let text = String::from_utf8_lossy(&bytes);
        if !text.is_empty() && !is_log(&text) {
            return Err(at(
                &"this is not a log of casewright's, so it is left alone; choose another with --log",
            ));
        }
        let records = if resume { unfinished(&text, key, domain) } else { Vec::new() };
        let mut log = Self { file, path: path.into() };
        let mend = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        let (command, resumed) = (json!(command), !records.is_empty());
        log.append(format!(
            "{mend}{OPENING}\"command\":{command},\"key\":\"{key}\",\"resumed\":{resumed}}}"
        ))?;
        Ok((log, records))
    }

    pub fn test(
        &mut self,
        domain: &Domain,
        phase: Phase,
        input: &[Value],
        verdict: &Verdict,
    ) -> io::Result<()> {
        let output = if verdict.output.is_empty() {
            String::new()
        } else {
            format!(",\"output\":{}", json!(verdict.output))
        };
        self.append(format!(
            "{{\"phase\":\"{}\",\"input\":{},\"outcome\":\"{}\",\"seconds\":{:.6}{output}}}",
            phase.name(),
            domain.json(input),
            verdict.outcome,
            verdict.took.as_secs_f64()
        ))
    }

    pub fn switched(&mut self, method: &str) -> io::Result<()> {
        self.append(json!({ "switched_to": method }).to_string())
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.append(json!({ "finished": true }).to_string())
    }

    fn append(&mut self, line: String) -> io::Result<()> {
        let written = self.file.write_all((line + "\n").as_bytes());
        written.map_err(|error| io::Error::other(format!("{}: {error}", self.path.display())))
    }
}
