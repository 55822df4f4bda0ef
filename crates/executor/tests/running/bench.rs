//! Builds a C text, and runs a test's assertions inside a worker.

use casewright_executor::{Image, Link, Machine, Worker};
use casewright_instrument::Built;
use casewright_model::{
    Call, CallOutcome, Ending, Expected, FaultKind, GoalKind, Location, PlaceId, Program, Root, Runner,
    Setting, SourceId, SourceKind, Step, Test, Unit, Value, read_raw,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const HEADERS: [&str; 9] =
    ["assert", "ctype", "errno", "setjmp", "stdarg", "stdint", "stdio", "stdlib", "string"];

pub struct Subject {
    pub unit: Unit,
    built: Built,
    image: Image,
    source: String,
}

impl Subject {
    /// The usual headers are included first.
    pub fn new(code: &str) -> Self {
        let source = HEADERS.map(|name| format!("#include <{name}.h>\n")).concat() + code;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("subject.c");
        std::fs::write(&path, &source).unwrap();
        let file = casewright_frontend::source_file(&path, &[], folder.path()).unwrap();
        let parsed = casewright_frontend::parse(&file).unwrap();
        let analysis = casewright_frontend::analyse(&[&parsed], &Default::default()).unwrap();
        let bitcode = casewright_instrument::compile(&file, Some(&analysis.thunk)).unwrap();
        let built = casewright_instrument::build(&analysis.unit, &[bitcode], &[GoalKind::Branch]).unwrap();
        let image = Image::link(&analysis.unit, &built).unwrap();
        Self { unit: analysis.unit, built, image, source }
    }

    pub fn spawn(&self, work: impl FnOnce(&mut Machine, &mut Link)) -> anyhow::Result<Worker> {
        self.image.spawn(&self.unit, &self.built.program, work)
    }

    /// A failed assertion ends the worker, and its message then fails the test.
    pub fn ask<T: Serialize + DeserializeOwned>(&self, question: impl FnOnce(&mut Bench) -> T) -> T {
        let (unit, program, source) = (&self.unit, &self.built.program, &self.source);
        let work = |machine: &mut Machine, link: &mut Link| {
            link.send(&question(&mut Bench { unit, program, machine, source })).unwrap();
        };
        self.spawn(work).and_then(|mut worker| worker.recv()).unwrap_or_else(|error| panic!("{error}"))
    }
}

pub fn check(code: &str, assertions: impl FnOnce(&mut Bench)) {
    Subject::new(code).ask(assertions);
}

pub struct Bench<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub machine: &'a mut Machine,
    source: &'a str,
}

pub fn int(value: i32) -> Value {
    Value::Number((value as u32).into())
}

pub fn bytes(content: &str) -> Value {
    Value::packed(content.as_bytes().to_vec())
}

pub fn sequence(calls: impl IntoIterator<Item = Call>) -> Test {
    Test { settings: Vec::new(), calls: calls.into_iter().collect() }
}

impl Bench<'_> {
    /// Arguments that are left out, or `Unset`, stay at their simplest.
    pub fn call(&self, name: &str, arguments: &[Value]) -> Call {
        let function = self.unit.function_ids().find(|&id| self.unit.functions[id].name == name);
        let function = function.unwrap_or_else(|| panic!("{name} is not callable: {:?}", self.unit.skipped));
        let simplest = self.unit.simplest(self.unit.functions[function].arguments);
        let mut test = sequence([Call { function, arguments: simplest, instance: 0 }]);
        for (at, value) in arguments.iter().enumerate().filter(|(_, value)| **value != Value::Unset) {
            self.unit.edit(&mut test, &[0, at as u32], |_, slot| slot.clone_from(value));
        }
        test.calls.remove(0)
    }

    pub fn test(&self, name: &str, arguments: &[Value]) -> Test {
        sequence([self.call(name, arguments)])
    }

    pub fn source(&self, wanted: impl Fn(SourceKind) -> bool) -> SourceId {
        SourceId::new(self.unit.sources.iter().position(|source| wanted(source.kind)).expect("a source"))
    }

    pub fn setting(&self, kind: SourceKind, value: Value) -> Setting {
        Setting { source: self.source(|other| other == kind), value }
    }

    pub fn run(&mut self, name: &str, arguments: &[Value]) -> Ending {
        let test = self.test(name, arguments);
        self.machine.run(&test)
    }

    pub fn line(&self, place: PlaceId) -> &str {
        self.source.lines().nth(self.program.places[place].line as usize - 1).unwrap()
    }

    /// The call must fault in this way, on a line that holds `text`, and do so again.
    #[track_caller]
    pub fn expect_fault(&mut self, name: &str, arguments: &[Value], kind: FaultKind, text: &str) {
        let ending = self.run(name, arguments);
        let Ending::Fault(fault) = ending else { panic!("{name} ended as {ending:?}") };
        assert_eq!(fault.kind, kind, "in {name}");
        assert!(self.line(fault.place).contains(text), "{name} faulted at `{}`", self.line(fault.place));
        assert_eq!(self.run(name, arguments), ending, "in {name}");
    }

    /// What the last call of a passing test did.
    #[track_caller]
    pub fn outcome(&mut self, test: &Test) -> CallOutcome {
        let (ending, mut observation) = self.machine.observe(test);
        if let Ending::Fault(fault) = ending {
            panic!("{:?} at `{}`", fault.kind, self.line(fault.place));
        }
        assert_eq!(ending, Ending::Passed);
        observation.calls.pop().unwrap()
    }

    /// The last call's checks, as `location == value`.
    #[track_caller]
    pub fn checks(&mut self, test: &Test) -> Vec<String> {
        let checks = self.outcome(test).checks;
        let value = |ty, expected: &Expected| match expected {
            &Expected::Number(raw) => self.number(ty, raw),
            Expected::Text(text) | Expected::Written(text) => format!("{:?}", String::from_utf8_lossy(text)),
            &Expected::Elements { element, ref bytes } => {
                let elements = bytes.chunks(self.unit.types[element].size);
                format!(
                    "[{}]",
                    elements.map(|raw| self.number(element, read_raw(raw))).collect::<Vec<_>>().join(" ")
                )
            }
            other => format!("{other:?}"),
        };
        checks
            .iter()
            .map(|check| format!("{} == {}", self.name(&check.location), value(check.ty, &check.expected)))
            .collect()
    }

    /// The integer that the call returns.
    #[track_caller]
    pub fn result(&mut self, name: &str, arguments: &[Value]) -> i64 {
        self.result_of(&self.test(name, arguments))
    }

    #[track_caller]
    pub fn result_of(&mut self, test: &Test) -> i64 {
        self.checks(test)[0].strip_prefix("result == ").unwrap().parse().unwrap()
    }

    pub fn name(&self, location: &Location) -> String {
        let root = match location.root {
            Root::Opened(at) => format!("opened {at}"),
            Root::Result => "result".to_owned(),
            Root::Argument(at) => format!("${at}"),
            Root::Global(global) => self.unit.globals[global].name.clone(),
            Root::Errno => "errno".to_owned(),
        };
        location.steps.iter().fold(root, |text, step| match step {
            Step::Member(name) => format!("{text}.{name}"),
            Step::Index(index) => format!("{text}[{index}]"),
            Step::Back(count) => format!("({text} - {count})"),
        })
    }

    fn number(&self, ty: casewright_model::TypeId, raw: u128) -> String {
        self.unit.types[ty].number().unwrap().to_f64(raw).to_string()
    }
}
