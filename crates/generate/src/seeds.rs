//! Inputs from the user to start the search from: a fuzzer's corpus, and recorded calls.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use casewright_files::{counted, digest, read_text};
use casewright_model::{
    Extent, Form, FunctionId, MAX_BUFFER_BYTES, Program, Setting, ShapeId, SourceKind, Test, Unit, Value,
};
use casewright_search::Vary;
use casewright_store::{Names, Script, StoredCall};

const MOST_FILES: usize = 100_000;
const MOST_BYTES: usize = 256 << 20;
/// The seeds of one unit weigh no more than this, in the measure of [`Test::size`].
const MOST_SEEDED: usize = 32 << 20;
/// Each file is tried in so many of a function's buffers.
const MOST_SLOTS: usize = 3;

#[derive(Default)]
pub struct Corpus {
    /// The shortest first.
    blobs: Vec<Vec<u8>>,
    too_long: usize,
    bytes: usize,
    /// Each with its file and line.
    scripts: Vec<(String, Script)>,
    pub digest: String,
}

impl Corpus {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut corpus = Self::default();
        for path in paths {
            let is_recorded = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"));
            if is_recorded { corpus.add_calls(path)? } else { corpus.add_files(path)? }
        }
        corpus.blobs.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
        corpus.blobs.dedup();
        if !paths.is_empty() {
            let scripts =
                serde_json::to_vec(&corpus.scripts.iter().map(|(_, script)| script).collect::<Vec<_>>())?;
            corpus.digest = digest(corpus.blobs.iter().chain([&scripts]));
        }
        Ok(corpus)
    }

    /// A line is one call, or a test with several.
    fn add_calls(&mut self, path: &Path) -> Result<()> {
        for (at, line) in read_text(path)?.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let place = format!("{}:{}", path.display(), at + 1);
            let single = |call: StoredCall| Script { world: Vec::new(), calls: vec![call] };
            let script = serde_json::from_str(line).or_else(|_| serde_json::from_str(line).map(single));
            let script = script.map_err(|error| anyhow!("{place}: this is not a recorded call: {error}"))?;
            self.scripts.push((place, script));
        }
        Ok(())
    }

    /// Fuzzers keep their own state under hidden names. Links to folders are not followed.
    fn add_files(&mut self, path: &Path) -> Result<()> {
        let about = || path.display().to_string();
        let file = path.metadata().with_context(about)?;
        if file.is_dir() {
            for entry in path.read_dir().with_context(about)? {
                let entry = entry.with_context(about)?;
                let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
                if !is_hidden && (entry.file_type()?.is_dir() || entry.path().is_file()) {
                    self.add_files(&entry.path())?;
                }
            }
        } else if file.len() > MAX_BUFFER_BYTES as u64 {
            self.too_long += 1;
        } else {
            ensure!(file.is_file(), "{}: this is not a file", about());
            self.bytes += file.len() as usize;
            ensure!(
                self.blobs.len() < MOST_FILES && self.bytes <= MOST_BYTES,
                "{}: the seeds are more than {MOST_FILES} files or {} MiB",
                about(),
                MOST_BYTES >> 20
            );
            self.blobs.push(std::fs::read(path).with_context(about)?);
        }
        Ok(())
    }

    /// The corpus as tests of this unit, and notes on what was left out.
    pub fn tests(&self, unit: &Unit, program: &Program, names: &Names) -> (Vec<Test>, Vec<String>) {
        let (mut tests, mut notes) = (Vec::new(), Vec::new());
        if self.digest.is_empty() {
            return (tests, notes);
        }
        let (mut vary, mut unfit) = (Vary::new(unit, &program.texts, 0), Vec::new());
        // In a project, most calls are other files'.
        let is_ours =
            |script: &Script| script.calls.iter().any(|call| names.function_id(&call.call).is_some());
        for (place, script) in self.scripts.iter().filter(|(_, script)| is_ours(script)) {
            match names.test(script) {
                Ok(mut test) => {
                    if test.calls.len() == 1 {
                        vary.arrange(&mut test);
                    }
                    tests.push(test);
                }
                Err(error) => unfit.push(format!("{place}: {error:#}")),
            }
        }
        notes.extend(
            unfit
                .first()
                .map(|first| format!("left out {}, such as {first}", counted(unfit.len(), "recorded input"))),
        );

        let entries = unit.entries().filter(|&function| !unit.functions[function].forced);
        let frames: Vec<_> = entries.flat_map(|function| frames(unit, &mut vary, function)).collect();
        let (mut weight, mut left_out) = (0, self.too_long);
        for blob in &self.blobs {
            left_out += usize::from(weight >= MOST_SEEDED);
            for (frame, path) in frames.iter().filter(|_| weight < MOST_SEEDED).collect::<Vec<_>>() {
                let mut test = frame.clone();
                unit.edit(&mut test, path, |shape, value| *value = filled(unit, shape, blob));
                weight += test.size();
                tests.push(test);
            }
        }
        if left_out > 0 {
            notes.push(format!("left out the longest seeds: {}", counted(left_out, "file")));
        } else if tests.is_empty() {
            notes.push("none of the seeds fits a function of this file".into());
        }
        (tests, notes)
    }
}

fn takes_bytes(unit: &Unit, shape: ShapeId) -> bool {
    let is_input = |buffer: &casewright_model::Buffer| {
        let is_byte = unit.shapes[buffer.element].domain().is_some_and(|domain| domain.number.bits() == 8);
        is_byte && !buffer.output && !matches!(buffer.extent, Extent::Fixed(_))
    };
    matches!(unit.shapes[shape].form, Form::Stream { .. })
        || unit.shapes[shape].buffer().is_some_and(is_input)
}

fn filled(unit: &Unit, shape: ShapeId, blob: &[u8]) -> Value {
    let Some(buffer) = unit.shapes[shape].buffer() else {
        return Value::Choice(0, Box::new(Value::packed(blob.to_vec())));
    };
    let bytes: Vec<u8> = blob.iter().copied().take_while(|&byte| byte != 0 || !buffer.terminated).collect();
    let count = bytes.len().max(unit.count_range(buffer).0);
    let mut value = Value::packed(bytes);
    unit.resize(buffer, &mut value, count);
    value
}

/// Simple tests of the function, each with the place of a slot that a file could fill.
fn frames(unit: &Unit, vary: &mut Vary, function: FunctionId) -> Vec<(Test, Vec<u32>)> {
    let slots = |test: &Test, is_wanted: &dyn Fn(ShapeId, &Value) -> bool| {
        let mut paths = Vec::new();
        unit.for_each_slot(test, &mut |path, shape, value| {
            paths.extend(
                (path[0] as usize + 1 == test.root_count() && is_wanted(shape, value)).then(|| path.to_vec()),
            );
        });
        paths
    };
    let mut test = Test { settings: Vec::new(), calls: vec![unit.simplest_call(function)] };
    vary.arrange(&mut test);
    // A stream's state, such as zlib's, takes its input through members that the caller sets.
    let is_overlay =
        |shape: ShapeId, _: &Value| matches!(unit.shapes[shape].form, Form::Record { overlay: true, .. });
    for path in slots(&test, &is_overlay) {
        unit.edit(&mut test, &path, |shape, value| *value = unit.simplest_present(shape));
    }
    let paths = slots(&test, &|shape, _| takes_bytes(unit, shape)).into_iter().take(MOST_SLOTS);
    let mut frames: Vec<_> = paths.map(|path| (test.clone(), path)).collect();
    let mut sources = unit.functions[function].sources.iter();
    if let Some(&source) = sources.find(|&&source| unit.sources[source].kind == SourceKind::StandardInput) {
        test.settings.push(Setting { source, value: Value::Unset });
        frames.push((test, vec![0]));
    }
    frames
}
