//! The surroundings that answer from a test's settings: stubs, registers and the allocator.

use casewright_instrument::abi;
use casewright_model::{
    Effect, Event, Form, Number, ShapeId, SourceId, SourceKind, Stub, StubId, StubOrigin, Unit, Value,
    read_raw, write_raw,
};

use crate::ending::{self, Access};
use crate::memory::space::{self, control};
use crate::observe;
use crate::world::{Native, world};

/// An answer takes far longer than a turn of a loop, so code that spins on one is charged as if it copied memory.
const FREE_REPEATS: usize = 256;
const BYTES_FOR_A_REPEAT: usize = 2048;

#[derive(Clone, Copy, Default)]
struct Script {
    run: u64,
    /// The setting, which outlives its run.
    value: Option<&'static Value>,
    taken: usize,
}

pub struct Scripts {
    /// By source.
    scripts: Vec<Script>,
    /// By stub: its source, and its answer when there is no script.
    stubs: Vec<(Option<SourceId>, Value)>,
    allocator: Option<SourceId>,
    registers: Option<SourceId>,
    /// The fuel that was left when the code last got what can keep a correct loop going: an answer
    /// from a script that had run out, or more of a stream.
    pub kept_alive_at: Option<i64>,
    pub called_back: bool,
    pub lacked_memory: bool,
}

/// The bytes of a packed value; none for any other.
pub fn packed(value: &Value) -> &[u8] {
    if let Value::Packed { bytes, .. } = value { bytes } else { &[] }
}

impl Scripts {
    pub fn new(unit: &Unit) -> Self {
        let source = |kind| unit.sources.iter().position(|source| source.kind == kind).map(SourceId::new);
        let stubs = unit.stubs.iter().enumerate();
        Self {
            scripts: vec![Script::default(); unit.sources.len()],
            stubs: stubs
                .map(|(at, stub)| (source(SourceKind::Stub(StubId::new(at))), unit.simplest(stub.answer)))
                .collect(),
            allocator: source(SourceKind::FailingAllocation),
            registers: source(SourceKind::Registers),
            kept_alive_at: None,
            called_back: false,
            lacked_memory: false,
        }
    }

    pub fn set(&mut self, run: u64, source: SourceId, value: &'static Value) {
        self.scripts[source.index()] = Script { run, value: Some(value), taken: 0 };
    }

    pub fn taken(&self, run: u64, source: SourceId) -> usize {
        Some(self.scripts[source.index()]).filter(|script| script.run == run).map_or(0, |script| script.taken)
    }

    pub fn has_registers(&self) -> bool {
        self.registers.is_some()
    }

    /// The stubs that gave their default answer in this run, with that answer.
    pub fn defaults_given(&self, run: u64) -> impl Iterator<Item = (SourceId, &Value)> {
        self.stubs.iter().filter_map(move |(source, answer)| {
            let script = self.scripts[(*source)?.index()];
            let unscripted = script.value.is_none_or(|value| value.items().is_empty());
            (script.run == run && script.taken > 0 && unscripted).then_some(((*source)?, answer))
        })
    }
}

/// The source's setting, and how many answers were taken from it before this one.
#[inline]
fn take(source: Option<SourceId>) -> (&'static Value, usize) {
    let (world, unset) = (world(), const { &Value::Unset });
    let Some(source) = source else { return (unset, 0) };
    let script = &mut world.scripts.scripts[source.index()];
    if script.run != world.run {
        *script = Script { run: world.run, value: None, taken: 0 };
    }
    script.taken += 1;
    (script.value.unwrap_or(unset), script.taken - 1)
}

/// Which of `count` answers is given at this turn.
fn answer_at(turn: usize, count: usize) -> Option<usize> {
    if turn >= count {
        world().scripts.kept_alive_at = Some(control().fuel);
    }
    if turn >= count + FREE_REPEATS {
        ending::burn(BYTES_FOR_A_REPEAT);
    }
    count.checked_sub(1).map(|last| turn.min(last))
}

/// Counts a call of the allocator, and says whether it is the one that fails.
#[inline]
pub fn allocation_fails() -> bool {
    matches!(take(world().scripts.allocator), (&Value::Number(failing), turn) if failing == turn as u128 + 1)
}

pub extern "C" fn read_register(address: u64, size: u32) -> u64 {
    let (script, turn) = take(world().scripts.registers);
    let (answers, _) = packed(script).as_chunks::<4>();
    // A compiler may merge or reorder plain reads, so only one value for all of them can be replayed.
    if size & abi::PLAIN_READ != 0 && answers.iter().any(|answer| *answer != answers[0]) {
        ending::invalid();
    }
    let size = size & !abi::PLAIN_READ;
    let answer = answer_at(turn, answers.len()).map_or(0, |at| u32::from_le_bytes(answers[at]));
    let value = low_bytes(answer.into(), size);
    observe::event(|| Event::RegisterRead { address, size: size as u8, value });
    value
}

pub extern "C" fn write_register(address: u64, size: u32, value: u64) {
    observe::event(|| Event::RegisterWrite { address, size: size as u8, value: low_bytes(value, size) });
}

fn low_bytes(value: u64, size: u32) -> u64 {
    value & u64::MAX >> (64 - 8 * size.clamp(1, 8))
}

/// One call of a stub.
pub struct StubCall {
    pub stub: &'static Stub,
    result: usize,
    /// The addresses of the named arguments.
    arguments: usize,
}

pub extern "C" fn answer_stub(index: u32, result: usize, arguments: usize) {
    let (unit, id) = (world().unit, StubId(index));
    let call = StubCall { stub: &unit.stubs[id], result, arguments };
    if !call.stub.pure {
        observe::event(|| Event::Stub { stub: id, arguments: observe::stub_arguments(&call) });
    }
    world().scripts.called_back |= call.stub.origin == StubOrigin::Callback;
    let (source, default) = &world().scripts.stubs[id.index()];
    let (script, turn) = take(*source);
    let answer = answer_at(turn, script.items().len()).map_or(default, |at| &script.items()[at]);
    let members = unit.shapes[call.stub.answer].members().iter().zip(answer.items());
    for (&effect, (&shape, value)) in call.stub.effects.iter().zip(members) {
        call.apply(unit, effect, shape, value);
        if matches!((&unit.shapes[shape].form, value), (Form::Stream { .. }, Value::Choice(..))) {
            world().streams.hand_out_last(unit.shapes[shape].ty);
        }
    }
}

impl StubCall {
    /// The raw bits of an argument, cut to 16 bytes.
    pub fn argument(&self, parameter: usize) -> u128 {
        let ty = &world().unit.types[self.stub.parameters[parameter].ty];
        // SAFETY: the thunk passes the address of each named argument.
        let raw =
            read_raw(unsafe { space::bytes(space::read(self.arguments + parameter * 8), ty.size.min(16)) });
        raw & ty.number().map_or(u128::MAX, Number::mask)
    }

    fn limit(&self, unit: &Unit, parameter: usize) -> i128 {
        let number = unit.types[self.stub.parameters[parameter].ty].number();
        number.map_or(0, |number| number.rank(self.argument(parameter)))
    }

    /// The result is the answer's first member, and so is in place before the other effects.
    fn returned(&self, unit: &Unit) -> i128 {
        let ty = &unit.types[self.stub.result];
        // SAFETY: the thunk passes room for the result.
        ty.number().map_or(0, |number| number.rank(read_raw(unsafe { space::bytes(self.result, ty.size) })))
    }

    fn apply(&self, unit: &Unit, effect: Effect, shape: ShapeId, value: &Value) {
        let raw = if let Value::Number(raw) = *value { raw } else { 0 };
        match effect {
            Effect::Return { at_most } => match (at_most, unit.shapes[shape].domain()) {
                (Some(limit), Some(domain)) => {
                    let lowered = domain.number.at_rank(domain.number.rank(raw).min(self.limit(unit, limit)));
                    // SAFETY: the thunk passes room for the result.
                    write_raw(unsafe { space::bytes(self.result, unit.type_of(shape).size) }, lowered);
                }
                _ => unit.lay_out(&mut Native, shape, value, self.result as u64),
            },
            Effect::ReturnParameter { parameter } if raw == 0 => {
                // SAFETY: as above.
                unsafe { space::write(self.result, self.argument(parameter) as usize) };
            }
            Effect::Store { parameter } if *value != Value::Unset => {
                match self.argument(parameter) as usize {
                    0 => {}
                    to if matches!(
                        (&unit.shapes[shape].form, value),
                        (Form::Array(_), Value::Packed { .. })
                    ) =>
                    {
                        copy_out(unit, shape, value, to, usize::MAX);
                    }
                    to => {
                        ending::check(to, unit.type_of(shape).size, Access::Write);
                        unit.lay_over(&mut Native, shape, value, to as u64);
                    }
                }
            }
            Effect::Fill { parameter, limit, padding } if self.argument(parameter) != 0 => {
                let (to, most) = (self.argument(parameter) as usize, self.limit(unit, limit).max(0) as usize);
                let padded = padding.count(self.returned(unit), most);
                ending::check(to, padded, Access::Write);
                ending::burn(padded);
                // SAFETY: the range was just checked.
                unsafe { space::bytes(to, padded) }.fill(0);
                copy_out(unit, shape, value, to, most);
            }
            Effect::Errno if raw != 0 => observe::set_scripted_errno(raw as i32),
            Effect::Exit => ending::exit(raw as i32),
            _ => {}
        }
    }
}

/// Writes at most `most` bytes of a packed buffer, with its terminator if it has one.
fn copy_out(unit: &Unit, shape: ShapeId, value: &Value, to: usize, most: usize) {
    let terminated = unit.shapes[shape].buffer().filter(|buffer| buffer.terminated);
    let terminator = terminated.map_or(0, |buffer| unit.element_size(buffer)).min(most);
    let bytes = &packed(value)[..packed(value).len().min(most - terminator)];
    ending::check(to, bytes.len() + terminator, Access::Write);
    ending::burn(bytes.len());
    // SAFETY: the range was just checked.
    let (content, end) = unsafe { space::bytes(to, bytes.len() + terminator) }.split_at_mut(bytes.len());
    content.copy_from_slice(bytes);
    end.fill(0);
}
