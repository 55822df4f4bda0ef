//! The user's own input: a file of raw bytes, or calls as JSON.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use casewright_model::{Form, FunctionId, MAX_BUFFER_BYTES, Observation, ShapeId, Test, Unit, Value};
use casewright_search::Vary;
use casewright_store::{Names, Script};

pub struct Input {
    pub test: Test,
    /// For raw bytes, the slot that holds them.
    slot: Option<[u32; 2]>,
}

fn takes_bytes(unit: &Unit, shape: ShapeId) -> bool {
    let shape = &unit.shapes[shape];
    let is_bytes = |buffer: &casewright_model::Buffer| {
        !buffer.output && unit.element_size(buffer) == 1 && unit.shapes[buffer.element].domain().is_some()
    };
    matches!(shape.form, Form::Stream { .. }) || shape.buffer().is_some_and(is_bytes)
}

impl Input {
    pub fn read(path: &Path, unit: &Unit) -> Result<Self> {
        let is_json = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json") || it.eq_ignore_ascii_case("jsonl"));
        if is_json {
            let text = casewright_files::read_text(path)?;
            let test = serde_json::from_str::<Script>(&text)
                .map_err(Into::into)
                .and_then(|it| Names::of(unit).test(&it));
            return Ok(Self { test: test.with_context(|| path.display().to_string())?, slot: None });
        }
        let size = path.metadata().with_context(|| path.display().to_string())?.len();
        ensure!(
            size <= MAX_BUFFER_BYTES as u64,
            "{} has {size} bytes, and the limit is {MAX_BUFFER_BYTES}",
            path.display()
        );
        Self::from_bytes(std::fs::read(path).with_context(|| path.display().to_string())?, unit)
    }

    fn from_bytes(mut bytes: Vec<u8>, unit: &Unit) -> Result<Self> {
        let parameter = |id: FunctionId| {
            unit.shapes[unit.functions[id].arguments].members().iter().position(|&it| takes_bytes(unit, it))
        };
        let takers: Vec<_> = unit.entries().filter_map(|id| Some((id, parameter(id)?))).collect();
        let (function, parameter) = match takers[..] {
            [only] => only,
            [] => bail!(
                "no function here takes a string, a buffer of bytes or a stream; give the input as JSON"
            ),
            _ => {
                let names: Vec<&str> = takers.iter().map(|&(id, _)| &*unit.functions[id].name).collect();
                bail!("name the function that takes the input with -f: one of {}", names.join(", "))
            }
        };
        let mut test = Test { settings: Vec::new(), calls: vec![unit.simplest_call(function)] };
        Vary::new(unit, &[], 1).arrange(&mut test);
        let slot = [test.root_count() as u32 - 1, parameter as u32];
        unit.edit(&mut test, &slot, |shape, value| match unit.shapes[shape].buffer() {
            Some(buffer) => {
                let (fewest, most) = unit.count_range(buffer);
                bytes.resize(bytes.len().clamp(fewest, most), 0);
                *value = Value::packed(bytes);
            }
            None => *value = Value::Choice(0, Box::new(Value::packed(bytes))),
        });
        Ok(Self { test, slot: Some(slot) })
    }

    /// Writes another test in the form that this one came in.
    pub fn save_like(&self, path: &Path, unit: &Unit, test: &Test) -> Result<()> {
        let content = self
            .slot
            .and_then(|slot| unit.slot(test, &slot))
            .map(|(_, it)| it.children().first().unwrap_or(it));
        let bytes = match content {
            Some(Value::Packed { bytes, .. }) => bytes.clone(),
            _ => (serde_json::to_string(&Names::of(unit).script(test, &Observation::default()))? + "\n")
                .into_bytes(),
        };
        let written = std::fs::File::create_new(path).and_then(|mut file| file.write_all(&bytes));
        written.with_context(|| format!("{} is not written", path.display()))
    }
}
