//! What a run found, for people and as JSON.

use std::path::PathBuf;

use serde_json::json;

use super::log::{Phase, Record};
use super::process::Outcome;
use super::region::{Extent, Region};
use crate::domain::{Domain, Input, Value};

pub struct Report {
    pub(super) records: Vec<Record>,
    /// How many tests an interrupted run had done.
    pub(super) resumed: usize,
    pub(super) exhausted: bool,
    pub interrupted: bool,
    pub(super) failure: Option<Failure>,
    pub(super) log: PathBuf,
}

pub struct Failure {
    pub number: usize,
    pub outcome: Outcome,
    pub input: Input,
    /// Whether it failed the same way again, if that was tried.
    pub repeats: Option<bool>,
    pub simplest: Input,
    pub output: String,
    pub reproducer: String,
    pub region: Option<Region>,
}

impl Report {
    pub fn found_a_failure(&self) -> bool {
        self.failure.is_some()
    }

    /// Every input that was run, and whether it failed.
    pub fn results(&self) -> impl Iterator<Item = (&[Value], bool)> + Clone {
        self.records.iter().map(|record| (&record.input[..], record.verdict.outcome != Outcome::Pass))
    }

    fn tests(&self) -> usize {
        self.records.iter().filter(|record| record.phase == Phase::Search).count()
    }

    pub fn text(&self, domain: &Domain) -> String {
        let mut lines = Vec::new();
        if self.resumed > 0 {
            lines.push(format!("Resumed after {} tests.", self.resumed));
        }
        match &self.failure {
            Some(failure) => failure.describe(domain, &mut lines),
            None if self.exhausted => {
                lines.push(format!("No failure in {} tests, and no new input is left.", self.tests()))
            }
            None => lines.push(format!("No failure in {} tests.", self.tests())),
        }
        if self.interrupted {
            lines.push("Interrupted; the same command goes on from here.".into());
        }
        lines.push(format!("Log: {}\n", self.log.display()));
        lines.join("\n")
    }

    pub fn json(&self, domain: &Domain) -> String {
        let failure = self.failure.as_ref().map_or("null".into(), |failure| failure.json(domain));
        format!(
            "{{\"tests\":{},\"runs\":{},\"resumed\":{},\"exhausted\":{},\"interrupted\":{},\"failure\":{failure}}}\n",
            self.tests(),
            self.records.len(),
            self.resumed,
            self.exhausted,
            self.interrupted
        )
    }
}

impl Failure {
    fn describe(&self, domain: &Domain, lines: &mut Vec<String>) {
        let named = |input: &[Value]| {
            let pairs: Vec<_> =
                domain.names().zip(input).map(|(name, value)| format!("{name}={}", value.json())).collect();
            pairs.join(" ")
        };
        lines.push(format!("Test {} failed: {}", self.number, self.outcome));
        lines.push(format!("  found:     {}", named(&self.input)));
        if self.simplest != self.input {
            lines.push(format!("  shrunk:    {}", named(&self.simplest)));
        }
        lines.push(format!("  reproduce: {}", self.reproducer));
        // The program's bytes must not steer the terminal.
        let printable = self.output.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
        let last: Vec<_> = printable.lines().rev().take(10).collect();
        lines.extend(last.iter().rev().map(|line| format!("  | {line}")));
        if self.repeats == Some(false) {
            lines.push("It did not fail that way a second time, so it was not shrunk or mapped.".into());
        }
        let Some(Region { extents, filled: (failed, tried) }) = &self.region else { return };
        if extents.iter().any(|extent| *extent != Extent::Unmapped) {
            lines.push("Changing one value at a time, it still fails with:".into());
        }
        for (name, extent) in domain.names().zip(extents) {
            match extent {
                Extent::Span(low, high) => {
                    lines.push(format!("  {name}: {} .. {}", brief(low, high), brief(high, low)))
                }
                Extent::Options(options) => {
                    lines.push(format!(
                        "  {name}: {}",
                        options.iter().map(Value::json).collect::<Vec<_>>().join(", ")
                    ));
                }
                Extent::Unmapped => {}
            }
        }
        if *tried > 0 {
            lines.push(format!(
                "Changing them together, {failed} of {tried} inputs within these bounds fail."
            ));
        }
    }

    fn json(&self, domain: &Domain) -> String {
        let region =
            self.region.as_ref().map_or("null".into(), |Region { extents, filled: (failed, tried) }| {
                let field = |(name, extent): (&str, &Extent)| match extent {
                    Extent::Span(low, high) => format!("\"{name}\":{{\"low\":{low},\"high\":{high}}}"),
                    Extent::Options(options) => format!("\"{name}\":{}", Value::List(options.clone())),
                    Extent::Unmapped => format!("\"{name}\":null"),
                };
                let fields: Vec<_> = domain.names().zip(extents).map(field).collect();
                format!("{{\"extents\":{{{}}},\"failed\":{failed},\"tried\":{tried}}}", fields.join(","))
            });
        format!(
            "{{\"test\":{},\"outcome\":\"{}\",\"repeats\":{},\"input\":{},\"shrunk\":{},\"reproduce\":{},\"output\":{},\"region\":{region}}}",
            self.number,
            self.outcome,
            json!(self.repeats),
            domain.json(&self.input),
            domain.json(&self.simplest),
            json!(self.reproducer),
            json!(self.output)
        )
    }
}

/// One end of a span, with no more digits than the span's width makes meaningful.
fn brief(end: &Value, other: &Value) -> String {
    match (end, other) {
        (Value::Float(end), Value::Float(other)) if end != other => {
            let digits = (4.0 + (end / (end - other)).abs().log10().max(0.0)).min(16.0) as usize;
            Value::Float(format!("{end:.digits$e}").parse().unwrap_or(*end)).to_string()
        }
        _ => end.to_string(),
    }
}
