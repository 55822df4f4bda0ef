//! Runs a test in the IR, on concrete values, and follows symbolically what depends on its inputs.

mod ctype;
mod inputs;
mod library;
mod memory;
mod outputs;
mod streams;
mod text;
mod value;
mod world;

use casewright_ir::{Binary, Exit, Function, Module, Op, Register, shift_count_mask};
use casewright_model::{Edge, Program, SiteId, SiteKind, Test, Unit};
use rustc_hash::FxHashMap;

pub use inputs::Inputs;
use memory::{Memory, address_of, function_at};
use outputs::Outputs;
pub use value::{Cause, Constraint};
use value::{Path, Val};

use crate::budget::Budget;
use crate::term::{Term, Terms};

const MOST_DEPTH: usize = 300;
/// Prices, in nominal nanoseconds.
const STEP: u64 = 12;
const SYMBOLIC_STEP: u64 = 250;
/// How many of the first, and of the last, chances at one edge are kept.
const CHANCES: usize = 3;
const REGISTERS: std::ops::Range<u64> = 0x1000..1 << 32;

/// Why the code does not go on from where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// By `exit` or a fault.
    Ended,
    OutOfBudget,
    /// By `longjmp`, to the `setjmp` that filled this buffer.
    Jump {
        buffer: u64,
        result: i32,
    },
}

/// A moment at which an edge would have been taken had `condition` held.
#[derive(Clone, Copy, Debug)]
pub struct Chance {
    /// How many constraints the path had by then.
    pub after: usize,
    /// Nothing if the answer did not depend on the inputs.
    pub condition: Option<Term>,
}

/// What one test did.
pub struct Run {
    /// The test, with its scripts filled up to what was asked of them.
    pub test: Test,
    pub inputs: Inputs,
    pub constraints: Vec<Constraint>,
    /// For each wanted edge whose site was reached.
    pub chances: FxHashMap<Edge, Vec<Chance>>,
    /// By edge.
    pub taken: Vec<bool>,
    /// The first thing whose effect had to be guessed.
    pub lost: Option<String>,
    /// The constraints from this one on may rest on a guess, and so prove nothing.
    pub first_guess: Option<usize>,
    pub finished: bool,
    pub outputs: Outputs,
}

pub struct Interpreter<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    module: &'a Module,
    memory: Memory,
    /// By function: its registers as a call starts.
    frames: Vec<Vec<Val>>,
    /// Whether runs record their outputs.
    pub notes_outputs: bool,
}

struct Machine<'a> {
    unit: &'a Unit,
    program: &'a Program,
    module: &'a Module,
    frames: &'a [Vec<Val>],
    test: &'a Test,
    wanted: &'a [bool],
    budget: &'a mut Budget,
    path: Path<'a>,
    memory: Memory,
    inputs: Inputs,
    world: world::World,
    chances: FxHashMap<Edge, Vec<Chance>>,
    taken: Vec<bool>,
    lost: Option<String>,
    outputs: Option<Outputs>,
    depth: usize,
    /// Steps not yet paid for, and symbolic ones that have been.
    steps: u64,
    paid_symbolic_steps: u64,
}

/// One call in progress.
struct Frame<'a> {
    function: &'a Function,
    registers: Vec<Val>,
    /// The arguments after the named ones, each with whether it is a float.
    extra: Vec<(Val, bool)>,
    locals: Vec<u64>,
    /// For each buffer that `setjmp` filled: the block and position of that call.
    landings: Vec<(u64, usize, usize)>,
    /// The last edge that a branch's probe took.
    edge: Option<Edge>,
}

impl std::ops::Index<Register> for Frame<'_> {
    type Output = Val;
    fn index(&self, register: Register) -> &Val {
        &self.registers[register.index()]
    }
}

impl<'a> Interpreter<'a> {
    pub fn new(unit: &'a Unit, program: &'a Program, module: &'a Module) -> Self {
        let frame = |function: &Function| {
            let values = function.instructions.iter().map(|instruction| match instruction.op {
                Op::Constant(raw) => Val::new(raw, instruction.bits),
                Op::Address(symbol) => Val::word(address_of(symbol)),
                _ => Val::new(0, instruction.bits),
            });
            values.collect()
        };
        let frames = module.functions.iter().map(frame).collect();
        Self { unit, program, module, memory: Memory::initial(module), frames, notes_outputs: false }
    }

    /// `wanted` is by edge.
    pub fn run(&self, test: &Test, wanted: &[bool], terms: &mut Terms, budget: &mut Budget) -> Run {
        let (run, demands) = self.run_once(test, wanted, terms, budget);
        match world::with_full_scripts(self.unit, test, &demands) {
            Some(filled) if !budget.is_spent() => self.run_once(&filled, wanted, terms, budget).0,
            _ => run,
        }
    }

    fn run_once(
        &self,
        test: &Test,
        wanted: &[bool],
        terms: &mut Terms,
        budget: &mut Budget,
    ) -> (Run, Vec<world::Demand>) {
        let mut machine = Machine {
            unit: self.unit,
            program: self.program,
            module: self.module,
            frames: &self.frames,
            test,
            wanted,
            budget,
            path: Path::new(terms),
            memory: self.memory.clone(),
            inputs: Inputs::default(),
            world: world::World::new(self.unit),
            chances: FxHashMap::default(),
            taken: vec![false; self.program.edge_count()],
            lost: None,
            outputs: self.notes_outputs.then(Outputs::new),
            depth: 0,
            steps: 500,
            paid_symbolic_steps: 0,
        };
        let finished = machine.run_test() != Err(Stop::OutOfBudget);
        machine.pay();
        let Machine { inputs, path, chances, taken, lost, world, outputs, .. } = machine;
        let (test, constraints, outputs) = (test.clone(), path.constraints, outputs.unwrap_or_default());
        let run = Run {
            test,
            inputs,
            constraints,
            chances,
            taken,
            lost,
            first_guess: path.first_guess,
            finished,
            outputs,
        };
        (run, world.demands)
    }
}

impl<'a> Machine<'a> {
    fn pay(&mut self) {
        let symbolic = self.path.symbolic_steps - self.paid_symbolic_steps;
        self.paid_symbolic_steps = self.path.symbolic_steps;
        let traffic = std::mem::take(&mut self.memory.traffic);
        self.budget.spend(std::mem::take(&mut self.steps) * STEP + symbolic * SYMBOLIC_STEP + traffic);
    }

    fn lose(&mut self, what: impl FnOnce() -> String) {
        self.path.note_guess();
        self.lost.get_or_insert_with(what);
    }

    /// Calls a function that has a body.
    fn enter(&mut self, index: usize, arguments: &[Val], floats: u64) -> Result<Val, Stop> {
        let function = &self.module.functions[index];
        if self.depth == MOST_DEPTH {
            self.lose(|| "recursion this deep".into());
            return Err(Stop::Ended);
        }
        let mut registers = self.frames[index].clone();
        self.steps += registers.len() as u64 / 8 + 4;
        for (parameter, &argument) in registers[..function.parameters].iter_mut().zip(arguments) {
            *parameter = self.path.resize(argument, parameter.bits);
        }
        let extra = arguments.iter().zip(0..).skip(function.parameters);
        let extra = extra.map(|(&value, at)| (value, floats.unbounded_shr(at) & 1 == 1)).collect();
        let mut frame =
            Frame { function, registers, extra, locals: Vec::new(), landings: Vec::new(), edge: None };
        self.depth += 1;
        let mut result = self.execute(&mut frame, 0, 0);
        while let Err(Stop::Jump { buffer, result: value }) = result
            && let Some(&(_, block, at)) = frame.landings.iter().rfind(|landing| landing.0 == buffer)
        {
            frame.registers[function.blocks[block].body[at].index()] = Val::int(value);
            result = self.execute(&mut frame, block, at + 1);
        }
        self.depth -= 1;
        frame.locals.iter().for_each(|&local| self.memory.free(local));
        result
    }

    /// Calls any function, by its address.
    fn call(&mut self, target: u64, arguments: &[Val], floats: u64, bits: u8) -> Result<Val, Stop> {
        let index =
            function_at(target).filter(|&index| index < self.module.functions.len()).ok_or(Stop::Ended)?;
        let function = &self.module.functions[index];
        let result = match function.has_body() {
            true => self.enter(index, arguments, floats)?,
            false => self.library(&function.name, arguments, bits)?,
        };
        Ok(self.path.resize(result, bits))
    }

    fn execute(&mut self, frame: &mut Frame<'a>, mut block: usize, mut first: usize) -> Result<Val, Stop> {
        let function = frame.function;
        let mut incoming = Vec::new();
        loop {
            let body = &function.blocks[block].body;
            for (at, &register) in body.iter().enumerate().skip(first) {
                frame.registers[register.index()] = self.step(frame, register, (block, at))?;
            }
            self.steps += body.len() as u64 + 1;
            if self.steps > 2048 {
                self.pay();
                if self.budget.is_spent() {
                    return Err(Stop::OutOfBudget);
                }
            }
            let next = match function.blocks[block].exit {
                Exit::Jump(next) => next,
                Exit::Branch { condition, yes, no } => {
                    if self.path.decide(frame[condition], Cause::Branch(frame.edge.take())) {
                        yes
                    } else {
                        no
                    }
                }
                Exit::Switch { value, ref cases, default } => {
                    self.switch(function, frame[value], cases, default)
                }
                Exit::Return(value) => return Ok(value.map_or(Val::default(), |value| frame[value])),
                Exit::Any(_) => {
                    self.lose(|| "a computed jump".into());
                    return Err(Stop::Ended);
                }
                Exit::Stop => return Err(Stop::Ended),
            };
            // Phis take their values all at once.
            let phis = &function.blocks[next].body;
            incoming.extend(phis.iter().map_while(|&phi| match &function[phi].op {
                Op::Phi(values) => Some(frame[values.iter().find(|it| it.0 == block).map_or(phi, |it| it.1)]),
                _ => None,
            }));
            (block, first) = (next, incoming.len());
            phis.iter().zip(incoming.drain(..)).for_each(|(phi, value)| frame.registers[phi.index()] = value);
        }
    }

    #[inline]
    fn step(
        &mut self,
        frame: &mut Frame<'a>,
        register: Register,
        position: (usize, usize),
    ) -> Result<Val, Stop> {
        let instruction = &frame.function[register];
        let bits = instruction.bits;
        Ok(match instruction.op {
            Op::Unary(op, a) => self.path.unary(op, frame[a], bits),
            Op::Binary(op, a, b) if op.is_shift() => {
                // As the hardware does, use only the low bits of the count.
                let by = self.path.with(Binary::And, frame[b], shift_count_mask(bits));
                self.path.binary(op, frame[a], by)
            }
            Op::Binary(op, a, b) => self.path.binary(op, frame[a], frame[b]),
            Op::Offset(a, b) => self.path.binary(Binary::Add, frame[a], frame[b]),
            Op::Select(condition, yes, no) => {
                frame.edge = None;
                self.path.select(frame[condition], frame[yes], frame[no])
            }
            Op::Allocate(size) => {
                let address = self.memory.allocate(self.path.pin(frame[size]) as usize, 0, false)?;
                frame.locals.push(address);
                Val::word(address)
            }
            Op::Load { address, .. } if REGISTERS.contains(&frame[address].address()) => {
                self.read_register(bits)?
            }
            Op::Load { address, .. } => self.memory.load(&mut self.path, frame[address], bits)?,
            Op::Store { address, value, .. } => {
                let address = self.path.pin(frame[address]);
                if !REGISTERS.contains(&address) {
                    self.memory.store(&mut self.path, address, frame[value])?;
                }
                Val::default()
            }
            Op::Call { target, ref arguments, floats } => {
                let arguments: Vec<Val> = arguments.iter().map(|&argument| frame[argument]).collect();
                match self.call_in_frame(frame, target, &arguments, position)? {
                    true => Val::new(0, bits),
                    false => {
                        let target = self.path.pin(frame[target]);
                        self.call(target, &arguments, floats, bits)?
                    }
                }
            }
            Op::Probe(site, answer) => {
                self.probe(frame, site, frame[answer])?;
                Val::default()
            }
            Op::Vector { first, count, index } => {
                for at in 0..count {
                    let edge = Edge::new(SiteId(first.0 + at), true);
                    if frame[index].raw == at.into() {
                        self.taken[edge.index()] = true;
                    } else if self.wanted[edge.index()] {
                        let condition =
                            frame[index].term.map(|index| self.path.terms.equals(index, at.into()));
                        self.miss(edge, condition);
                    }
                }
                Val::default()
            }
            Op::Unknown(ref operands) => {
                if !operands.is_empty() {
                    self.lose(|| "vector or wide arithmetic".into());
                }
                Val::new(0, bits)
            }
            Op::Parameter | Op::Constant(_) | Op::Address(_) | Op::Phi(_) => frame[register],
        })
    }

    /// Handles the calls that need the caller's frame, and says whether this was one.
    fn call_in_frame(
        &mut self,
        frame: &mut Frame,
        target: Register,
        arguments: &[Val],
        (block, at): (usize, usize),
    ) -> Result<bool, Stop> {
        let callee = frame.function.callee(target).map(|callee| &self.module.functions[callee]);
        match (callee.filter(|callee| !callee.has_body()), arguments.first()) {
            (Some(callee), Some(list)) if callee.name.starts_with("llvm.va_start") => {
                frame.locals.push(self.start_varargs(list.address(), &frame.extra)?);
            }
            (Some(callee), Some(buffer)) if callee.name.ends_with("setjmp") => {
                frame.landings.push((buffer.address(), block, at));
            }
            _ if matches!(frame.function[target].op, Op::Unknown(_)) => {
                self.lose(|| "assembly or an atomic operation".into())
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline]
    fn probe(&mut self, frame: &mut Frame, site: SiteId, answer: Val) -> Result<(), Stop> {
        let edge = Edge::new(site, answer.raw != 0);
        self.taken[edge.index()] = true;
        if self.wanted[edge.opposite().index()] {
            let condition =
                answer.term.map(|term| if edge.is_yes() { self.path.terms.not(term) } else { term });
            self.miss(edge.opposite(), condition);
        }
        match self.program.sites[site].kind {
            SiteKind::Branch => frame.edge = Some(edge),
            SiteKind::Check(fault) if !fault.is_arithmetic() && self.path.decide(answer, Cause::Pinned) => {
                return Err(Stop::Ended);
            }
            _ => {}
        }
        Ok(())
    }

    fn miss(&mut self, edge: Edge, condition: Option<Term>) {
        let condition = condition.filter(|&term| self.path.terms.value(term).is_none());
        let chances = self.chances.entry(edge).or_default();
        // One chance that does not depend on the inputs is enough, and only while there is no other.
        chances.pop_if(|last| last.condition.is_none());
        if condition.is_some() && chances.iter().all(|old| old.condition != condition) || chances.is_empty() {
            if chances.len() == 2 * CHANCES {
                chances.remove(CHANCES);
            }
            chances.push(Chance { after: self.path.constraints.len(), condition });
        }
    }

    fn switch(&mut self, function: &Function, value: Val, cases: &[(u128, usize)], default: usize) -> usize {
        let next = cases.iter().find(|case| case.0 == value.raw).map_or(default, |case| case.1);
        let edge_to = |block: usize| {
            function.blocks[block].body.iter().find_map(|&register| match function[register].op {
                Op::Probe(site, _) if self.program.sites[site].kind == SiteKind::Case => {
                    Some(Edge::new(site, true))
                }
                _ => None,
            })
        };
        self.steps += cases.len() as u64;
        for block in cases.iter().map(|case| case.1).chain([default]).filter(|&block| block != next) {
            if let Some(edge) = edge_to(block).filter(|edge| self.wanted[edge.index()]) {
                let condition =
                    value.term.map(|term| self.path.terms.switches_to(term, cases, default, block));
                self.miss(edge, condition);
            }
        }
        if let Some(term) = value.term {
            let condition = self.path.terms.switches_to(term, cases, default, next);
            self.path.require(condition, Cause::Branch(edge_to(next)));
        }
        next
    }
}
