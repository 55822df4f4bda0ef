//! A test's calls, and the scripted world that they run in.

use casewright_ir::{Binary, Reading, Relation, Unary};
use casewright_model::{
    Call, Effect, Number, ResourceId, Role, Setting, ShapeId, SourceId, SourceKind, Spot, StubId, Success,
    Test, Unit, Value,
};
use rustc_hash::FxHashMap;

use super::memory::address_of;
use super::outputs::Holder;
use super::streams::Stream;
use super::{Machine, Stop, Val};

/// A script is filled up to at most this many answers.
const MOST_ANSWERS: usize = 32;

/// What a run wanted of one source beyond what the test gave.
#[derive(Clone, Default)]
pub enum Demand {
    #[default]
    Nothing,
    Answers(usize),
    /// A global that the test leaves at this initial value.
    Initial(u128),
}

#[derive(Clone, Copy)]
pub struct Instance {
    pub address: u64,
    alive: bool,
}

#[derive(Default)]
pub struct World {
    /// By source.
    pub demands: Vec<Demand>,
    instances: FxHashMap<(ResourceId, u32), Instance>,
    /// Where each answer of each source was laid out, so that a repeated one keeps its variables.
    answers: FxHashMap<(SourceId, usize), u64>,
    /// The C library's own variables and tables, by the name of the function that gives them.
    pub statics: FxHashMap<&'static str, u64>,
    pub streams: FxHashMap<u64, Stream>,
    pub allocations: u128,
    /// The address, size and element size of each block that was made for the test's values.
    pub blocks: Vec<(u64, usize, usize)>,
    calls: usize,
    stub_calls: usize,
}

impl World {
    pub fn new(unit: &Unit) -> Self {
        Self { demands: vec![Demand::Nothing; unit.sources.len()], ..Default::default() }
    }
}

/// A test that does the same, but has a value of its own for all that was demanded, if that differs.
pub fn with_full_scripts(unit: &Unit, test: &Test, demands: &[Demand]) -> Option<Test> {
    let mut filled = test.clone();
    for (source, demand) in (0..).map(SourceId).zip(demands) {
        let shape = unit.sources[source].shape;
        let old = filled.settings.iter().position(|setting| setting.source == source);
        let value = match (demand, unit.shapes[shape].buffer()) {
            (&Demand::Initial(raw), _) => Value::Number(raw),
            (&Demand::Answers(count), Some(buffer)) => {
                let mut script =
                    old.map_or_else(|| unit.simplest(shape), |at| test.settings[at].value.clone());
                let given = unit.count(buffer, &script);
                unit.resize(buffer, &mut script, given.max(1));
                for _ in given.max(1)..count.min(MOST_ANSWERS) {
                    match &mut script {
                        Value::List(items) => items.extend_from_within(items.len() - 1..),
                        Value::Packed { bytes, .. } => {
                            bytes.extend_from_within(bytes.len() - unit.element_size(buffer)..)
                        }
                        _ => {}
                    }
                }
                script
            }
            _ => continue,
        };
        match old {
            Some(at) => filled.settings[at].value = value,
            None => filled.settings.push(Setting { source, value }),
        }
    }
    (filled != *test).then_some(filled)
}

impl<'a> Machine<'a> {
    pub(super) fn run_test(&mut self) -> Result<(), Stop> {
        if let Some(constructor) = self.module.constructor {
            self.enter(constructor, &[], 0)?;
        }
        self.set_globals()?;
        for (at, call) in self.test.calls.iter().enumerate() {
            self.make_call(call, (self.test.settings.len() + at) as u32)?;
        }
        self.note_globals();
        Ok(())
    }

    /// The root in the test, and the value, of the source of this kind.
    pub(super) fn setting(&self, kind: SourceKind) -> Option<(u32, &'a Value)> {
        let mut settings = (0..).zip(&self.test.settings);
        settings.find(|(_, it)| self.unit.sources[it.source].kind == kind).map(|(root, it)| (root, &it.value))
    }

    fn set_globals(&mut self) -> Result<(), Stop> {
        let unit = self.unit;
        for (id, source) in (0..).map(SourceId).zip(&unit.sources) {
            let SourceKind::Global(global) = source.kind else { continue };
            let Some(address) = self.module.inputs[global.index()].map(address_of) else { continue };
            let noticed =
                self.test.calls.iter().any(|call| unit.functions[call.function].sources.contains(&id));
            if let Some((root, value)) = self.setting(source.kind) {
                self.lay_over(Some(vec![root]), source.shape, value, address)?;
            } else if let Some(domain) = unit.shapes[source.shape].domain().filter(|_| noticed) {
                let raw = self.memory.read(&mut self.path, address, domain.number.bits() as u8)?.raw;
                self.world.demands[id.index()] = Demand::Initial(raw);
            }
        }
        Ok(())
    }

    pub(super) fn instance(&mut self, resource: ResourceId, number: u32) -> Result<&mut Instance, Stop> {
        let kind = &self.unit.resources[resource];
        if !self.world.instances.contains_key(&(resource, number)) {
            let address = self.memory.allocate(self.unit.types[kind.ty].size, 0, false)?;
            self.world
                .instances
                .insert((resource, number), Instance { address, alive: kind.makers.is_empty() });
        }
        self.world.instances.get_mut(&(resource, number)).ok_or(Stop::Ended)
    }

    fn make_call(&mut self, call: &Call, root: u32) -> Result<(), Stop> {
        let (unit, function) = (self.unit, &self.unit.functions[call.function]);
        let mut objects = Vec::new();
        unit.for_each_object(function.arguments, &call.arguments, &mut |it, number, role| {
            objects.push((it, number, role))
        });
        objects.extend(function.returns_new.map(|resource| (resource, call.instance, Role::Makes)));
        for &(resource, number, role) in &objects {
            if self.instance(resource, number)?.alive == (role == Role::Makes) {
                return Ok(());
            }
        }
        let result_size = unit.types[function.result].size;
        let frame = self.memory.allocate(unit.type_of(function.arguments).size, 0, true)?;
        let result = self.memory.allocate(result_size, 0, true)?;
        self.world.blocks.clear();
        self.lay_over(Some(vec![root]), function.arguments, &call.arguments, frame)?;
        let blocks = std::mem::take(&mut self.world.blocks);
        self.set_errno(0)?;
        let thunk = self.module.thunks[call.function.index()].ok_or(Stop::Ended)?;
        self.enter(thunk, &[Val::word(frame), Val::word(result)], 0)?;
        self.world.calls += 1;
        self.note_value(Holder::Result { call: self.world.calls }, result, function.result);
        for (block, (address, size, step)) in blocks.into_iter().enumerate() {
            self.note_output(Holder::Block { call: self.world.calls, block }, address, size, step);
        }
        let is_zero = self.memory.read(&mut self.path, result, result_size.clamp(1, 8) as u8 * 8)?.raw == 0;
        let succeeded = function.success == Success::Always || is_zero == (function.success == Success::Zero);
        if let Some(resource) = function.returns_new {
            let variable = self.instance(resource, call.instance)?.address;
            self.memory.copy(variable, result, result_size)?;
        }
        for (resource, number, role) in objects {
            let variable = self.instance(resource, number)?.address;
            let is_handle = unit.types[unit.resources[resource].ty].pointee().is_some();
            let is_null = is_handle && self.memory.read(&mut self.path, variable, 64)?.raw == 0;
            let made = (succeeded || function.returns_new == Some(resource)) && !is_null;
            self.instance(resource, number)?.alive = role == Role::Uses || role == Role::Makes && made;
        }
        Ok(())
    }

    /// Takes the next turn of a script, and says which of its `given` answers that is.
    fn next_turn(&mut self, kind: SourceKind) -> Option<(SourceId, u32, &'a Value, usize)> {
        let source = SourceId::new(self.unit.sources.iter().position(|source| source.kind == kind)?);
        let demand = &mut self.world.demands[source.index()];
        let turn = if let Demand::Answers(count) = *demand { count } else { 0 };
        *demand = Demand::Answers(turn + 1);
        let (root, script) = self.setting(kind)?;
        let given = self.unit.count(self.unit.shapes[self.unit.sources[source].shape].buffer()?, script);
        Some((source, root, script, turn.min(given.checked_sub(1)?)))
    }

    fn lay_out_new(&mut self, path: Option<Vec<u32>>, shape: ShapeId, value: &Value) -> Result<u64, Stop> {
        let address = self.memory.allocate(self.unit.type_of(shape).size, 0, true)?;
        self.lay_over(path, shape, value, address)?;
        Ok(address)
    }

    pub(super) fn read_register(&mut self, bits: u8) -> Result<Val, Stop> {
        let Some((source, root, Value::Packed { bytes, .. }, turn)) = self.next_turn(SourceKind::Registers)
        else {
            return Ok(Val::new(0, bits));
        };
        if !self.world.answers.contains_key(&(source, 0)) {
            let (address, shape) =
                (self.memory.allocate(bytes.len(), 0, true)?, self.unit.sources[source].shape);
            self.lay_elements(root, shape, bytes, address)?;
            self.world.answers.insert((source, 0), address);
        }
        let answer =
            self.memory.read(&mut self.path, self.world.answers[&(source, 0)] + turn as u64 * 4, 32)?;
        Ok(self.path.resize(answer, bits))
    }

    /// `arguments` is an array of the addresses of the stub's arguments.
    pub(super) fn answer_stub(&mut self, id: StubId, result: u64, arguments: u64) -> Result<(), Stop> {
        let (unit, stub) = (self.unit, &self.unit.stubs[id]);
        let simplest = unit.simplest(stub.answer);
        let (answer, address) = match self.next_turn(SourceKind::Stub(id)) {
            Some((source, root, Value::List(answers), turn)) => {
                let address = match self.world.answers.get(&(source, turn)) {
                    Some(&address) => address,
                    None => self.lay_out_new(Some(vec![root, turn as u32]), stub.answer, &answers[turn])?,
                };
                self.world.answers.insert((source, turn), address);
                (&answers[turn], address)
            }
            _ => (&simplest, self.lay_out_new(None, stub.answer, &simplest)?),
        };
        let argument = |machine: &mut Self, at: usize| {
            let place = machine.memory.read(&mut machine.path, arguments + at as u64 * 8, 64)?.address();
            let bits = unit.types[stub.parameters[at].ty].size.clamp(1, 8) as u8 * 8;
            machine.memory.read(&mut machine.path, place, bits)
        };
        self.world.stub_calls += 1;
        for (parameter, field) in stub.parameters.iter().enumerate() {
            let place = self.memory.read(&mut self.path, arguments + parameter as u64 * 8, 64)?.address();
            self.note_value(Holder::Argument { turn: self.world.stub_calls, parameter }, place, field.ty);
        }
        let members = unit.type_of(stub.answer).fields().iter().zip(answer.items());
        for (&effect, (field, value)) in stub.effects.iter().zip(members) {
            let (ty, member) = (&unit.types[field.ty], Spot::of_field(address, field, 0).address);
            match effect {
                Effect::Return { at_most } => {
                    self.memory.copy(result, member, ty.size)?;
                    if let (Some(limit), Some(Number::Int { bits, signed })) = (at_most, ty.number()) {
                        let (own, limit) =
                            (self.memory.read(&mut self.path, member, bits)?, argument(self, limit)?);
                        let wide = self.path.unary(
                            if signed { Unary::SignExtend } else { Unary::ZeroExtend },
                            own,
                            bits.max(65),
                        );
                        let [wide_limit, limit] = [wide.bits, bits].map(|bits| self.path.resize(limit, bits));
                        let above = self.path.binary(
                            Binary::Compare(Reading::Signed, Relation::GREATER),
                            wide,
                            wide_limit,
                        );
                        let lowered = self.path.select(above, limit, own);
                        self.memory.store(&mut self.path, result, lowered)?;
                    }
                }
                Effect::ReturnParameter { parameter } => {
                    let (fails, passed) =
                        (self.memory.read(&mut self.path, member, 1)?, argument(self, parameter)?);
                    let returned = self.path.select(fails, Val::new(0, passed.bits), passed);
                    self.memory.store(&mut self.path, result, returned)?;
                }
                Effect::Store { parameter } => match argument(self, parameter)?.address() {
                    0 => {}
                    target => self.memory.copy(target, member, ty.size)?,
                },
                Effect::Fill { parameter, limit, .. } => {
                    let (target, limit) = (argument(self, parameter)?.address(), argument(self, limit)?);
                    let from = match ty.pointee() {
                        Some(_) => self.memory.read(&mut self.path, member, 64)?.address(),
                        None => member,
                    };
                    if let (1.., Value::Packed { bytes, .. }) = (target, value) {
                        self.memory.copy(target, from, bytes.len().min(limit.raw as usize))?;
                    }
                }
                Effect::Errno => {
                    let (errno, code) = (self.errno()?, self.memory.read(&mut self.path, member, 32)?);
                    let (old, is_zero) = (
                        self.memory.read(&mut self.path, errno, 32)?,
                        self.path.with(Binary::EQUAL, code, 0),
                    );
                    let new = self.path.select(is_zero, old, code);
                    self.memory.store(&mut self.path, errno, new)?;
                }
                Effect::Exit => return Err(Stop::Ended),
            }
        }
        Ok(())
    }
}
