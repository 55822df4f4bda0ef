//! Turns one call into terms that hold for every input. Paths merge where they meet, and a loop is
//! unrolled until no input can go round again.

mod access;

use std::collections::BTreeMap;
use std::rc::Rc;

use casewright_ir::{
    Binary, Exit, Function, Op, Reading, Register, Relation, Symbol, is_exact_float, mask, shift_count_mask,
};
use casewright_model::SiteKind;
use rustc_hash::FxHashMap;

use super::Version;
use super::identity::{FAILED_ASSERTION, Identity, is_spelled_out};
use super::locals::{Home, Local, Val};
use super::outside::{Callee, Memory, Outside};
use crate::budget::Budget;
use crate::fact::Fact;
use crate::solve::{Chain, Outcome};
use crate::term::{Model, Term};

const MOST_DEPTH: usize = 12;
/// The turns of a loop, counting those that depend on the inputs, at which the solver is asked for
/// an input that goes on. After the last, the loop is given up.
const CHECKPOINTS: [u32; 6] = [5, 9, 17, 33, 65, 130];
/// The price of an instruction, in nominal nanoseconds.
const STEP: u64 = 300;
const FIRST_LOCAL: u64 = 1 << 60;

/// What the code has that proofs do not follow.
type Obstacle = &'static str;

/// The address that a proof gives a global is only one of those that it may have.
const PLACEMENT: Obstacle = "arithmetic on the address of a global";

/// What a call does.
pub struct Summary {
    /// When it ends by a fault or by `exit`, and the world by then.
    pub stopped: Term,
    pub last_world: Term,
    /// When it goes through undefined arithmetic, or a `memcpy` onto its own source.
    pub undefined: Term,
    /// These two hold unless it stopped.
    pub result: Local,
    pub memory: Memory,
}

#[derive(Clone)]
struct State {
    /// When control is here.
    guard: Term,
    locals: BTreeMap<u32, Rc<Local>>,
    memory: Memory,
}

/// A state within one function.
#[derive(Clone)]
struct Flow {
    state: State,
    registers: Vec<Option<Val>>,
}

pub struct Unroller<'u, 'a> {
    versions: [Version<'a>; 2],
    side: usize,
    chain: &'u mut Chain,
    identity: &'u mut Identity<'a>,
    outside: &'u mut Outside,
    budget: &'u mut Budget,
    /// Takes a callee that is identical in both versions as an outside call.
    pub skip_unchanged: bool,
    pub has_skipped: bool,
    stopped: Term,
    last_world: Term,
    undefined: Term,
    locals_made: u32,
    depth: usize,
}

/// For each block, its place in an order in which a loop's body comes before what follows the loop.
fn ranks(function: &Function) -> Vec<usize> {
    let (mut ranks, mut left) = (vec![usize::MAX; function.blocks.len()], function.blocks.len());
    // clang names a loop's body first, and what is visited last is ranked first.
    let successors = |block: usize| function.blocks[block].exit.targets();
    let mut stack = vec![(0, successors(0))];
    while let Some((block, waiting)) = stack.last_mut() {
        match waiting.pop() {
            Some(next) if ranks[next] == usize::MAX => {
                ranks[next] = 0;
                stack.push((next, successors(next)));
            }
            Some(_) => {}
            None => {
                left -= 1;
                ranks[*block] = left;
                stack.pop();
            }
        }
    }
    ranks
}

impl<'u, 'a> Unroller<'u, 'a> {
    pub fn new(
        versions: [Version<'a>; 2],
        side: usize,
        chain: &'u mut Chain,
        identity: &'u mut Identity<'a>,
        outside: &'u mut Outside,
        budget: &'u mut Budget,
    ) -> Self {
        let (never, last_world) = (chain.terms.truth(false), outside.start.world);
        Self {
            versions,
            side,
            chain,
            identity,
            outside,
            budget,
            skip_unchanged: false,
            has_skipped: false,
            stopped: never,
            last_world,
            undefined: never,
            locals_made: 0,
            depth: 0,
        }
    }

    pub fn summarise(&mut self, thunk: usize, frame: Local, result_size: usize) -> Result<Summary, Obstacle> {
        let guard = self.chain.terms.truth(true);
        let mut state = State { guard, locals: BTreeMap::new(), memory: self.outside.start.clone() };
        let arguments = [Local::new(result_size), frame].map(|local| self.allocate(&mut state, local));
        self.enter(thunk, &[arguments[1], arguments[0]], &mut state)?;
        let (stopped, last_world, undefined) = (self.stopped, self.last_world, self.undefined);
        Ok(Summary {
            stopped,
            last_world,
            undefined,
            result: Local::clone(&state.locals[&0]),
            memory: state.memory,
        })
    }

    fn allocate(&mut self, state: &mut State, local: Local) -> Val {
        let id = self.locals_made;
        self.locals_made += 1;
        state.locals.insert(id, Rc::new(local));
        Val { term: self.chain.terms.constant(local_address(id).into(), 64), home: Home::Local(id) }
    }

    fn is_dead(&self, state: &State) -> bool {
        self.chain.terms.value(state.guard) == Some(0)
    }

    /// Ends the run if the condition holds.
    fn stop_if(&mut self, state: &mut State, condition: Term) {
        let terms = &mut self.chain.terms;
        let (stops, goes_on) = (terms.and(state.guard, condition), terms.not(condition));
        self.stopped = terms.or(self.stopped, stops);
        self.last_world = terms.select(stops, state.memory.world, self.last_world);
        state.guard = terms.and(state.guard, goes_on);
    }

    fn undefined_if(&mut self, state: &State, condition: Term) {
        let here = self.chain.terms.and(state.guard, condition);
        self.undefined = self.chain.terms.or(self.undefined, here);
    }

    fn stop(&mut self, state: &mut State) {
        let always = self.chain.terms.truth(true);
        self.stop_if(state, always);
    }

    fn merge(&mut self, into: &mut Flow, other: Flow) {
        let (terms, condition) = (&mut self.chain.terms, other.state.guard);
        self.budget.spend(into.registers.len() as u64 * 4 + into.state.locals.len() as u64 * STEP);
        for (own, other) in into.registers.iter_mut().zip(other.registers) {
            *own = match (*own, other) {
                (Some(own), Some(other)) if own != other => Some(Val::select(terms, condition, other, own)),
                (own, other) => own.or(other),
            };
        }
        for (id, local) in other.state.locals {
            let own = into.state.locals.entry(id).or_insert_with(|| local.clone());
            if !Rc::ptr_eq(own, &local) {
                self.budget.spend(local.size as u64 * STEP / 4);
                *own = Rc::new(Local::select(terms, condition, &local, own));
            }
        }
        into.state.memory = Memory::select(terms, condition, &other.state.memory, &into.state.memory);
        into.state.guard = terms.or(into.state.guard, condition);
    }

    /// Runs a function that has a body.
    fn enter(&mut self, index: usize, arguments: &[Val], state: &mut State) -> Result<Option<Val>, Obstacle> {
        let function = &self.versions[self.side].module.functions[index];
        let fits =
            |(argument, at): (&Val, u32)| self.chain.terms.bits(argument.term) == function[Register(at)].bits;
        if function.variadic || arguments.len() != function.parameters || !arguments.iter().zip(0..).all(fits)
        {
            return Err("variable arguments");
        }
        if self.depth == MOST_DEPTH {
            return Err("recursion");
        }
        self.depth += 1;
        let mut registers: Vec<Option<Val>> = arguments.iter().copied().map(Some).collect();
        registers.resize(function.instructions.len(), None);
        let first_local = self.locals_made;
        let returned = self.flow_through(function, Flow { state: state.clone(), registers })?;
        self.depth -= 1;
        let Some(mut flow) = returned else {
            state.guard = self.chain.terms.truth(false);
            return Ok(None);
        };
        flow.state.locals.split_off(&first_local);
        *state = flow.state;
        Ok(flow.registers[0])
    }

    /// Gives the state on return, with the result as its only register.
    fn flow_through(&mut self, function: &Function, start: Flow) -> Result<Option<Flow>, Obstacle> {
        let ranks = ranks(function);
        let mut waiting = BTreeMap::from([((ranks[0], 0), start)]);
        let (mut returned, mut turns) = (None, FxHashMap::default());
        while let Some(((rank, block), mut flow)) = waiting.pop_first() {
            let body = &function.blocks[block].body;
            self.budget.spend(body.len() as u64 * STEP + flow.registers.len() as u64 + STEP);
            if self.budget.is_spent() {
                return Err("so long a run");
            }
            for &register in body {
                if !self.is_dead(&flow.state) {
                    flow.registers[register.index()] = self.step(function, &mut flow, register)?;
                }
            }
            if self.is_dead(&flow.state) {
                continue;
            }
            if let Exit::Return(value) = function.blocks[block].exit {
                flow.registers = vec![value.map(|value| self.operand(function, &flow, value)).transpose()?];
                match &mut returned {
                    Some(earlier) => self.merge(earlier, flow),
                    None => returned = Some(flow),
                }
                continue;
            }
            for (next, condition) in self.ways_on(function, block, &mut flow)? {
                let guard = self.chain.terms.and(flow.state.guard, condition);
                if self.chain.terms.value(guard) == Some(0)
                    || ranks[next] <= rank && !self.can_turn(turns.entry(next).or_default(), guard)?
                {
                    continue;
                }
                let arriving = self.arrive(function, &flow, [block, next], guard)?;
                match waiting.get_mut(&(ranks[next], next)) {
                    Some(earlier) => self.merge(earlier, arriving),
                    None => _ = waiting.insert((ranks[next], next), arriving),
                }
            }
        }
        Ok(returned)
    }

    /// The blocks that may follow, each with its condition.
    fn ways_on(
        &mut self,
        function: &Function,
        block: usize,
        flow: &mut Flow,
    ) -> Result<Vec<(usize, Term)>, Obstacle> {
        let exit = &function.blocks[block].exit;
        let value = exit.operand().map(|value| self.operand(function, flow, value)).transpose()?;
        let terms = &mut self.chain.terms;
        Ok(match (exit, value.map(|value| value.escaped(terms))) {
            (&Exit::Jump(next), _) => vec![(next, terms.truth(true))],
            (&Exit::Branch { yes, no, .. }, Some(holds)) => vec![(yes, holds), (no, terms.not(holds))],
            (Exit::Switch { cases, default, .. }, Some(value)) => {
                let targets = exit.successors().into_iter();
                targets.map(|next| (next, terms.switches_to(value, cases, *default, next))).collect()
            }
            (Exit::Stop, _) => {
                self.stop(&mut flow.state);
                Vec::new()
            }
            _ => return Err("a computed jump"),
        })
    }

    /// Whether any input goes round a loop again. `turns` has their count and the last one's guard.
    fn can_turn(&mut self, turns: &mut (u32, Option<Term>), guard: Term) -> Result<bool, Obstacle> {
        if turns.1.replace(guard) == Some(guard) {
            return Ok(true);
        }
        turns.0 += 1;
        if turns.0 > CHECKPOINTS[CHECKPOINTS.len() - 1] {
            return Err("a loop that can run so long");
        }
        if !CHECKPOINTS.contains(&turns.0) {
            return Ok(true);
        }
        let chain = &mut *self.chain;
        let outcome =
            self.budget.lend(self.budget.left() / 2, |part| chain.solve(&[guard], &Model::default(), part));
        match outcome {
            Outcome::Impossible => turns.0 = 0,
            Outcome::Undecided => self.budget.spend(u64::MAX),
            Outcome::Satisfied(_) => {}
        }
        Ok(outcome != Outcome::Impossible)
    }

    fn arrive(
        &mut self,
        function: &Function,
        flow: &Flow,
        [from, to]: [usize; 2],
        guard: Term,
    ) -> Result<Flow, Obstacle> {
        let mut arriving = flow.clone();
        arriving.state.guard = guard;
        for &phi in &function.blocks[to].body {
            let Op::Phi(incoming) = &function[phi].op else { break };
            let &(_, value) = incoming.iter().find(|it| it.0 == from).ok_or("a jump like this")?;
            arriving.registers[phi.index()] = Some(self.operand(function, flow, value)?);
        }
        Ok(arriving)
    }

    fn address(&mut self, symbol: Symbol) -> Val {
        let address = self.outside.address_of(self.identity, self.side, symbol);
        let home = if let Symbol::Global(at) = symbol { Home::Global(at) } else { Home::Unknown };
        Val { term: self.chain.terms.constant(address.into(), 64), home }
    }

    fn operand(&mut self, function: &Function, flow: &Flow, register: Register) -> Result<Val, Obstacle> {
        match function[register].op {
            Op::Constant(raw) => Ok(Val::plain(self.chain.terms.constant(raw, function[register].bits))),
            Op::Address(symbol) => Ok(self.address(symbol)),
            _ => flow.registers[register.index()].ok_or("vector or wide arithmetic"),
        }
    }

    fn step(
        &mut self,
        function: &Function,
        flow: &mut Flow,
        register: Register,
    ) -> Result<Option<Val>, Obstacle> {
        if !is_spelled_out(function, register) {
            return Err("assembly, vectors or wide arithmetic");
        }
        let (op, bits) = (&function[register].op, function[register].bits);
        if let Op::Phi(_) | Op::Vector { .. } = op {
            return Ok(flow.registers[register.index()]);
        }
        let mut registers = Vec::new();
        op.for_each_operand(|&operand| registers.push(operand));
        let operands = registers.into_iter().map(|operand| self.operand(function, flow, operand));
        let operands = operands.collect::<Result<Vec<Val>, _>>()?;
        let (state, terms) = (&mut flow.state, &mut self.chain.terms);
        Ok(match (op, &operands[..]) {
            (Op::Unknown(_), _) => (bits > 0).then(|| Val::plain(terms.fresh(Fact::any(bits)))),
            (&Op::Unary(op, _), &[a]) => {
                if !op.is_exact(terms.bits(a.term), bits) {
                    return Err("floats of this width");
                }
                if a.is_symbol(terms) {
                    return Err(PLACEMENT);
                }
                let a = a.escaped(terms);
                Some(Val::plain(terms.unary(op, a, bits)))
            }
            (Op::Offset(..), &[a, b]) => {
                let bytes = b.escaped(terms);
                Some(Val { term: terms.binary(Binary::Add, a.term, bytes), ..a })
            }
            (&Op::Binary(op, ..), &[a, b]) => Some(self.binary(state, op, a, b)?),
            (Op::Select(..), &[condition, yes, no]) => Some(Val::select(terms, condition.term, yes, no)),
            (Op::Allocate(_), &[size]) => {
                let size = terms.value(size.term).ok_or("an array of variable length")?;
                Some(self.allocate(state, Local::new(size as usize)))
            }
            (Op::Load { volatile: true, .. } | Op::Store { volatile: true, .. }, &[address, ..])
                if !matches!(address.home, Home::Local(_)) =>
            {
                self.call_outside(state, Callee::Volatile, &operands, bits)?
            }
            (Op::Load { .. }, &[address]) => {
                let whole = self.load(state, address, bits.div_ceil(8).into())?;
                Some(Val { term: self.chain.terms.resize(whole.term, bits), ..whole })
            }
            (Op::Store { .. }, &[address, value]) => {
                let term = terms.resize(value.term, terms.bits(value.term).next_multiple_of(8));
                self.store(state, address, Val { term, ..value }).map(|()| None)?
            }
            (&Op::Call { target, floats, .. }, _) => match function.callee(target) {
                Some(callee) => self.call(state, callee, &operands, floats, bits)?,
                None => self.call_outside(state, Callee::Pointer { floats }, &operands, bits)?,
            },
            (&Op::Probe(site, _), &[answer]) => {
                match self.versions[self.side].program.sites[site].kind {
                    SiteKind::Check(fault) if fault.is_arithmetic() => self.undefined_if(state, answer.term),
                    SiteKind::Check(_) => self.stop_if(state, answer.term),
                    _ => {}
                }
                None
            }
            _ => return Err("an operation like this"),
        })
    }

    fn binary(&mut self, state: &mut State, op: Binary, a: Val, b: Val) -> Result<Val, Obstacle> {
        let terms = &mut self.chain.terms;
        let bits = terms.bits(a.term);
        if op.takes_floats() && !is_exact_float(bits) {
            return Err("floats of this width");
        }
        let is_null = |value: Val| terms.value(value.term) == Some(0);
        let hides_address = match op {
            Binary::Sub => a.home == b.home,
            Binary::Compare(..) => a.home == b.home || is_null(a) || is_null(b),
            _ => false,
        };
        let is_placeless = match op {
            Binary::Add | Binary::EQUAL | Binary::UNEQUAL => true,
            Binary::Sub => hides_address || !b.is_symbol(terms),
            _ => hides_address,
        };
        if !is_placeless && (a.is_symbol(terms) || b.is_symbol(terms)) {
            return Err(PLACEMENT);
        }
        let [mut a, mut b] = [a, b].map(|it| if hides_address { it.term } else { it.escaped(terms) });
        match op {
            // One order, so that the two versions come to one term.
            Binary::Add
            | Binary::Mul
            | Binary::And
            | Binary::Or
            | Binary::Xor
            | Binary::FloatAdd
            | Binary::FloatMul
            | Binary::SignedAddOverflows
            | Binary::SignedMulOverflows
            | Binary::UnsignedMulOverflows => {
                (a, b) = (a.min(b), a.max(b));
            }
            // As the hardware does, use only the low bits of the count.
            _ if op.is_shift() => b = terms.with_constant(Binary::And, b, shift_count_mask(bits)),
            Binary::SignedDiv | Binary::SignedRem => {
                let traps = [terms.equals(a, 1 << (bits - 1)), terms.equals(b, mask(bits))];
                let traps = terms.all(traps);
                self.stop_if(state, traps);
            }
            _ => {}
        }
        Ok(Val::plain(self.chain.terms.binary(op, a, b)))
    }

    /// The first operand is the callee's address.
    fn call(
        &mut self,
        state: &mut State,
        callee: usize,
        operands: &[Val],
        floats: u64,
        bits: u8,
    ) -> Result<Option<Val>, Obstacle> {
        let arguments = &operands[1..];
        let Some(name) = self.versions[self.side].outside_name(callee) else {
            let lends_local = arguments.iter().any(|argument| matches!(argument.home, Home::Local(_)));
            if self.skip_unchanged && !lends_local && self.is_unchanged(callee) {
                self.has_skipped = true;
                return self.call_outside(state, Callee::Pointer { floats }, operands, bits);
            }
            return self.enter(callee, arguments, state);
        };
        let terms = &mut self.chain.terms;
        let is_library = !self.versions[self.side].module.functions[callee].has_body();
        let plain = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()).unwrap_or(name);
        let number = |at: usize| arguments.get(at).and_then(|argument| terms.value(argument.term));
        // LLVM's own `memcpy`, `memmove` and `memset` have a fourth argument, set if the access is volatile.
        let length = number(2).filter(|&it| it <= access::MOST_BYTES as u128 && number(3) != Some(1));
        match (if is_library { plain } else { "" }, arguments, length) {
            (FAILED_ASSERTION | "abort" | "trap" | "ubsantrap" | "casewright_precondition_failed", ..) => {
                self.stop(state);
                Ok(None)
            }
            (name, ..) if name.ends_with("setjmp") || name == "returnaddress" => Err("`setjmp`"),
            (name @ ("memcpy" | "memmove"), &[to, from, ..], Some(length)) => {
                if name == "memcpy" {
                    let overlaps = self.overlap(to, from, length);
                    self.undefined_if(state, overlaps);
                }
                self.copy(state, to, from, length as usize).map(|()| Some(to))
            }
            ("memset", &[to, byte, ..], Some(length)) => {
                let byte = Val::plain(terms.resize(byte.term, 8));
                self.store_all(state, to, vec![byte; length as usize]).map(|()| Some(to))
            }
            ("abs" | "labs" | "llabs", &[value], _) => {
                let (zero, less) =
                    (terms.constant(0, bits), Binary::Compare(Reading::Signed, Relation::LESS));
                let [negative, negated] =
                    [terms.binary(less, value.term, zero), terms.binary(Binary::Sub, zero, value.term)];
                Ok(Some(Val::plain(terms.select(negative, negated, value.term))))
            }
            _ => self.call_outside(state, Callee::Named { name: name.into(), floats }, arguments, bits),
        }
    }

    fn is_unchanged(&mut self, function: usize) -> bool {
        let [own, other] = [self.side, 1 - self.side].map(|side| &self.versions[side].module.functions);
        other.iter().position(|it| it.name == own[function].name).is_some_and(|twin| {
            let pair = if self.side == 0 { [function, twin] } else { [twin, function] };
            self.identity.holds(pair.map(Symbol::Function))
        })
    }

    fn call_outside(
        &mut self,
        state: &mut State,
        callee: Callee,
        arguments: &[Val],
        bits: u8,
    ) -> Result<Option<Val>, Obstacle> {
        let terms = &mut self.chain.terms;
        let arguments = arguments.iter().map(|argument| argument.escaped(terms)).collect();
        let result =
            self.outside.call(terms, self.side, (callee, arguments, bits.max(1)), &mut state.memory)?;
        Ok((bits > 0).then_some(Val::plain(result)))
    }
}

fn local_address(id: u32) -> u64 {
    FIRST_LOCAL + (u64::from(id) << 32)
}
