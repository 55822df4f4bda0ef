//! The statements that script a test's surroundings.

use casewright_model::{Effect, SourceKind, StubId, Test, Value, read_raw};

use super::values::Slot;
use super::{Body, member_of};
use crate::c::{array, text};
use crate::stubs::answer_members;

/// Linux's numbers for the errors that code commonly tells apart.
const ERRORS: [(u128, &str); 14] = [
    (1, "EPERM"),
    (2, "ENOENT"),
    (4, "EINTR"),
    (5, "EIO"),
    (9, "EBADF"),
    (11, "EAGAIN"),
    (12, "ENOMEM"),
    (13, "EACCES"),
    (17, "EEXIST"),
    (22, "EINVAL"),
    (28, "ENOSPC"),
    (33, "EDOM"),
    (34, "ERANGE"),
    (75, "EOVERFLOW"),
];

impl Body<'_> {
    pub(super) fn set_world(&mut self, test: &Test) {
        let unit = self.context.unit;
        let mut registers = &[][..];
        for setting in &test.settings {
            let (source, value) = (&unit.sources[setting.source], &setting.value);
            match (source.kind, value) {
                (SourceKind::Global(global), _) => {
                    let (name, place) = (&unit.globals[global].name, self.context.global_name(global));
                    self.around.push((unit.globals[global].ty, place.clone()));
                    self.assign(&Slot::new(source.shape, value, &format!("{name}_target"), place));
                    self.around.pop();
                }
                (SourceKind::Stub(stub), _) => self.script(stub, value.items()),
                (SourceKind::FailingAllocation, &Value::Number(number @ 1..)) => {
                    self.push(format!("FAIL_ALLOCATION({number});"));
                }
                (SourceKind::Registers, Value::Packed { bytes, .. }) => registers = bytes,
                (SourceKind::StandardInput, Value::Choice(..)) => {
                    let stream = self.init(&Slot::new(source.shape, value, "input", String::new()));
                    self.push(format!("SET_STDIN({});", stream.text));
                }
                _ => {}
            }
            self.flush_pending();
        }
        let mut noticed = test.calls.iter().flat_map(|call| &unit.functions[call.function].sources);
        if !registers.is_empty() || noticed.any(|&source| unit.sources[source].kind == SourceKind::Registers)
        {
            let value = |raw: u128| if raw < 10 { raw.to_string() } else { format!("{raw:#x}") };
            let values: Vec<String> = registers.chunks_exact(4).map(read_raw).map(value).collect();
            let values = if values.is_empty() { "0".into() } else { values.join(", ") };
            self.push(format!("REGISTER_READS({values});"));
        }
    }

    fn script(&mut self, stub: StubId, mut answers: &[Value]) {
        while let [.., previous, last] = answers
            && previous == last
        {
            answers = &answers[..answers.len() - 1];
        }
        let label = &self.context.stubs[stub.index()].label;
        let answer = |(at, value)| self.answer(stub, value, &format!("cw_answers_{label}[{at}]"));
        let answers: Vec<String> = answers.iter().enumerate().map(answer).collect();
        if !answers.is_empty() && !self.context.unit.stubs[stub].effects.is_empty() {
            self.push(format!("ANSWERS({label}, {});", answers.join(", ")));
        }
    }

    /// The initialiser of one answer.
    pub(crate) fn answer(&mut self, id: StubId, value: &Value, place: &str) -> String {
        let unit = self.context.unit;
        let (stub, members) = (&unit.stubs[id], answer_members(self.context, id));
        let mut items = Vec::new();
        for (member, value) in members.iter().zip(value.items()) {
            if let (Effect::Fill { .. }, Value::Packed { bytes, .. }) = (member.effect, value) {
                let terminated = unit.shapes[member.shape].buffer().is_some_and(|buffer| buffer.terminated);
                let bytes = [bytes, &[0][..usize::from(terminated)]].concat();
                items.push(format!(".{} = BYTES({})", member.name, text::string(&bytes)));
                continue;
            }
            let place = if member.is_whole { place.to_owned() } else { member_of(place, &member.name) };
            let mut init =
                self.init(&Slot::new(member.shape, value, &format!("{}_{}", stub.name, member.name), place));
            if let (Effect::Errno, &Value::Number(raw)) = (member.effect, value) {
                init.text = self.error_name(raw).unwrap_or(init.text);
            }
            if member.is_whole {
                return init.converted();
            } else if !init.is_zero || matches!(member.effect, Effect::Return { .. }) {
                items.push(format!(".{} = {}", member.name, init.converted()));
            }
        }
        array::braces(items)
    }

    /// The error's name, if the source has included it.
    pub(super) fn error_name(&self, raw: u128) -> Option<String> {
        let (_, name) = ERRORS.iter().find(|(number, _)| *number == raw)?;
        self.context.unit.taken_names.get(*name).cloned()
    }
}
