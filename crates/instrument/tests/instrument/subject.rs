//! Builds and runs a file that defines `long subject(long, long)`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use casewright_instrument::{abi, build, compile, optimised};
use casewright_model::*;
use tempfile::TempDir;

const CALL: &str = "__attribute__((no_profile_instrument_function)) void casewright_call_0(char *frame, void *result) \
    { *(long *)result = subject(((long *)frame)[0], ((long *)frame)[1]); }";
const KINDS: [GoalKind; 2] = [GoalKind::Branch, GoalKind::Mcdc];

pub struct Subject {
    pub folder: TempDir,
    pub program: Program,
}

#[derive(Debug)]
pub struct Run {
    pub ending: String,
    /// The index into `abi::FAULTS`, for the ending `fault`.
    pub kind: usize,
    pub place: PlaceId,
    pub states: BTreeMap<SiteId, SiteState>,
    /// The runner's other lines.
    pub events: Vec<String>,
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/c").join(name)
}

pub fn tool(name: &str) -> Command {
    Command::new(casewright_toolchain::llvm_tool(name).unwrap())
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

pub fn words(inputs: &[(i64, i64)]) -> impl Iterator<Item = String> {
    inputs.iter().flat_map(|(a, b)| [a.to_string(), b.to_string()])
}

impl Subject {
    pub fn of(source: &str) -> Self {
        Self::with(&[source], "", Unit::default()).unwrap()
    }

    /// The files are `0.c`, `1.c` and so on. `thunk` is added to the usual one.
    pub fn with(sources: &[&str], thunk: &str, mut unit: Unit) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let mut bitcode = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let file = SourceFile { path: folder.path().join(format!("{index}.c")), flags: Vec::new() };
            std::fs::write(&file.path, source)?;
            let thunk = format!(
                "#define main casewright_main\n#include \"{}\"\n{CALL}\n{thunk}",
                file.path.display()
            );
            bitcode.push(compile(&file, (index == 0).then_some(&thunk))?);
            unit.files.push(file);
        }
        let built = build(&unit, &bitcode, &KINDS)?;
        let constants = [
            ("CONTROL", abi::CONTROL),
            ("REACHED", abi::REACHED),
            ("STATES", abi::STATES),
            ("TABLES_BYTES", abi::TABLES_BYTES),
            ("SHADOW_OFFSET", abi::SHADOW_OFFSET),
            ("FUEL", USUAL_FUEL as usize),
        ];
        let clang = || {
            let mut clang = tool("clang");
            clang.current_dir(folder.path());
            clang
        };
        output(
            clang()
                .args(constants.map(|(name, value)| format!("-D{name}={value}L")))
                .arg("-c")
                .arg(fixture("runner.c")),
        );
        for (name, object) in [("quick", built.object), ("fast", optimised(&unit, &bitcode, &KINDS)?)] {
            std::fs::write(folder.path().join("unit.o"), object)?;
            output(clang().args(["-pie", "runner.o", "unit.o", "-lm", "-o", name]));
        }
        Ok(Self { folder, program: built.program })
    }

    /// Runs the calls one after another, in both objects, which must agree.
    pub fn run(&self, inputs: &[(i64, i64)]) -> Run {
        let [quick, fast] = ["quick", "fast"]
            .map(|name| output(Command::new(self.folder.path().join(name)).args(words(inputs))));
        assert_eq!(quick, fast, "the optimised object behaves differently on {inputs:?}");
        let mut run = Run {
            ending: String::new(),
            kind: 0,
            place: PlaceId(0),
            states: BTreeMap::new(),
            events: Vec::new(),
        };
        for line in quick.lines() {
            let fields: Vec<&str> = line.split(' ').collect();
            let number = |at: usize| fields[at].parse::<u64>().unwrap();
            match fields[0] {
                "end" => {
                    (run.ending, run.kind, run.place) =
                        (fields[1].into(), number(2) as usize, PlaceId(number(3) as u32))
                }
                "site" => {
                    let hits = [number(2) as u32, number(3) as u32];
                    let state = SiteState { hits, distance: number(4), operands: [number(5), number(6)] };
                    assert!(
                        run.states.insert(SiteId(number(1) as u32), state).is_none(),
                        "a site is listed twice"
                    );
                }
                _ => run.events.push(line.to_owned()),
            }
        }
        run
    }

    /// The sites of one kind on a line.
    pub fn sites(&self, kind: SiteKind, line: u32) -> Vec<SiteId> {
        let is_wanted = |site: &Site| site.kind == kind && self.program.places[site.place].line == line;
        (0..self.program.sites.len())
            .map(SiteId::new)
            .filter(|&site| is_wanted(&self.program.sites[site]))
            .collect()
    }

    /// The one edge of a branch goal.
    pub fn edge(&self, text: &str, outcome: bool) -> Edge {
        let is_wanted =
            |goal: &&Goal| goal.kind == GoalKind::Branch && goal.text == text && goal.outcome == outcome;
        self.program.goals.iter().find(is_wanted).unwrap_or_else(|| panic!("no goal `{text}`")).ways[0][0]
    }
}

impl Run {
    pub fn hits(&self, edge: Edge) -> u64 {
        self.states.get(&edge.site()).map_or(0, |state| state.hits[usize::from(edge.is_yes())].into())
    }

    pub fn said(&self, word: &str) -> Vec<&str> {
        self.events.iter().filter_map(|event| event.strip_prefix(word)).map(str::trim).collect()
    }
}
