//! Replaces the markers with probes, and adds fuel and the runner's hooks.

use std::collections::BTreeSet;
use std::mem::offset_of;

use casewright_model::{FaultKind, PlaceId, RoutineId, SiteId, SiteKind, SiteState};

use crate::abi::{self, CONTROL, Control};
use crate::atlas::Atlas;
use crate::cfg::{Cfg, reversed};
use crate::checks::{access, base, is_variable};
use crate::gauge::{Gauges, integers};
use crate::llvm::{Block, Builder, Linkage, Module, Opcode, Value, ValueKind};
use crate::marker::Marker;
use crate::probes::Probes;
use crate::sites::{fatal_kind, start_of};
use crate::varargs;

/// Names of our own variables start so. They are not the program's state.
pub const OWN_PREFIX: &str = "casewright.";

/// In instructions, probes included.
const LONGEST_GETTER: usize = 60;
/// Of a larger local variable, only the start is filled with garbage.
const MOST_SOILED_BYTES: u64 = 1024;

pub struct Expander<'a> {
    pub module: &'a Module<'a>,
    pub atlas: &'a mut Atlas,
    pub probes: &'a Probes,
    pub builder: Builder,
}

fn state_address(site: SiteId) -> usize {
    abi::STATES + site.index() * size_of::<SiteState>()
}

/// Whether the loop has no way out, or reads what an interrupt or a device may change.
fn is_wait(cfg: &Cfg, predecessors: &[Vec<usize>], head: usize) -> bool {
    let (mut body, mut pending) = (BTreeSet::new(), vec![head]);
    while let Some(block) = pending.pop() {
        if body.insert(block) {
            pending.extend(predecessors[block].iter().filter(|&&from| from > head));
        }
    }
    let reads_volatile =
        |instruction: Value| instruction.opcode() == Opcode::LOAD && instruction.is_volatile();
    let asks_a_getter = |instruction: Value| {
        let callee = instruction.callee().filter(|callee| callee.kind() == ValueKind::FUNCTION);
        callee.is_some_and(|callee| callee.instructions().take(LONGEST_GETTER).any(reads_volatile))
    };
    let mut instructions = body.iter().flat_map(|&block| cfg.blocks[block].instructions());
    body.iter().flat_map(|&block| &cfg.successors[block]).all(|to| body.contains(to))
        || instructions.any(|instruction| reads_volatile(instruction) || asks_a_getter(instruction))
}

impl Expander<'_> {
    pub fn expand(&mut self, function: Value, routine: RoutineId) {
        self.atlas.routine = routine;
        self.burn_in_loops(function);
        // Markers go last, as a switch still needs those of its cases.
        let mut markers = Vec::new();
        for instruction in function.instructions().collect::<Vec<_>>() {
            self.builder.before(instruction);
            match self.atlas.markers.identify(instruction) {
                Some(marker) => {
                    self.expand_marker(marker, instruction);
                    markers.push((marker, instruction));
                }
                None => self.hook(instruction),
            }
        }
        for (marker, instruction) in markers {
            if marker == Marker::Garbage {
                let builder = self.builder.before(instruction);
                let garbage =
                    builder.load(builder.int(64), builder.address(CONTROL + offset_of!(Control, garbage)));
                garbage.set_unsanitized();
                instruction.replace_with(garbage);
            }
            instruction.erase();
        }
        function.first_block().into_iter().for_each(|entry| self.soil_locals(entry));
    }

    /// An array or a struct would otherwise hold what earlier frames left, the same in every layout.
    fn soil_locals(&self, entry: Block) {
        let start = start_of(entry);
        for local in entry.instructions().take_while(|&instruction| instruction != start) {
            if local.opcode() == Opcode::ALLOCA
                && local.operand(0).as_u64() == Some(1)
                && let size @ 1.. = self.module.size_of(local.allocated_type()).min(MOST_SOILED_BYTES)
            {
                self.builder.before(start).call(self.probes.soil, &[local, self.builder.number(64, size)]);
            }
        }
    }

    fn burn(&self, place: PlaceId, order: usize) {
        let order = self.builder.number(16, order.min(u16::MAX.into()) as u64);
        self.builder.call(self.probes.burn, &[self.builder.number(32, place.0.into()), order]);
    }

    /// The jump that closes a loop has the line of the loop's statement.
    fn burn_in_loops(&mut self, function: Value) {
        let cfg = Cfg::of(function);
        let mut closed_by = vec![None; cfg.blocks.len()];
        for (from, targets) in cfg.successors.iter().enumerate() {
            for &head in targets.iter().filter(|&&to| to <= from) {
                let jump = cfg.blocks[from].terminator();
                let rank = |jump: Value| jump.line().wrapping_sub(1);
                closed_by[head] = closed_by[head].filter(|&other| rank(other) <= rank(jump)).or(Some(jump));
            }
        }
        let predecessors = reversed(&cfg.successors);
        let loops = closed_by.into_iter().enumerate().filter_map(|(head, jump)| Some((head, jump?)));
        for (order, (head, jump)) in (1..).zip(loops) {
            let place = self.atlas.place(jump);
            if is_wait(&cfg, &predecessors, head) {
                self.atlas.program.waits.push(place);
            }
            self.builder.before(start_of(cfg.blocks[head]));
            self.burn(place, order);
        }
    }

    /// Volatile, so that it is done even though only a signal handler may read it.
    fn set_control(&self, offset: usize, value: Value) {
        let store = self.builder.store(value, self.builder.address(CONTROL + offset));
        store.set_unsanitized();
        store.set_volatile();
    }

    fn fault_number(&self, kind: Option<FaultKind>) -> Value {
        let index = abi::FAULTS.iter().position(|&fault| Some(fault) == kind);
        self.builder.number(32, index.map_or(u64::MAX, |index| index as u64))
    }

    fn expand_marker(&mut self, marker: Marker, call: Value) {
        let (builder, probes, id) = (&self.builder, self.probes, call.operand(0));
        let site = SiteId(id.as_u64().unwrap_or(0) as u32);
        let state = builder.address(state_address(site));
        let gauges = Gauges { builder, aside: &self.atlas.builder, probes };
        let state_after = |index: Value| {
            let size = builder.number(64, size_of::<SiteState>() as u64);
            let offset = builder.binary(Opcode::MUL, builder.resize(index, 64, false), size);
            let address = builder.binary(Opcode::ADD, offset, builder.number(64, state_address(site) as u64));
            builder.cast(Opcode::INT_TO_PTR, address, state.ty())
        };
        if matches!(marker, Marker::Entry | Marker::Branch | Marker::Case) && self.atlas.turns.contains(&site)
        {
            let yes = if marker == Marker::Branch { call.operand(1) } else { builder.number(1, 1) };
            let edge = builder.binary(
                Opcode::ADD,
                builder.resize(yes, 32, false),
                builder.number(32, 2 * u64::from(site.0)),
            );
            builder.call(self.module.declare(abi::TURN, self.module.void().function(&[edge.ty()])), &[edge]);
        }
        match marker {
            Marker::Garbage => {}
            Marker::Place => self.set_control(offset_of!(Control, place), id),
            Marker::Match => self.set_control(offset_of!(Control, match_site), id),
            Marker::Case => _ = builder.call(probes.take, &[state]),
            Marker::Switch => self.expand_switch(call, state),
            Marker::Entry => {
                builder.call(probes.hit, &[state]);
                self.burn(self.atlas.program.sites[site].place, 0);
            }
            Marker::Vector => _ = builder.call(probes.hit, &[state_after(call.operand(1))]),
            Marker::Meet => _ = builder.call(probes.meet, &[state, call.operand(1)]),
            Marker::Fork => {
                let (index, yes) = (call.operand(1), call.operand(1).operand(1).operand(0));
                let (other, gauge) =
                    (builder.binary(Opcode::XOR, index, builder.number(32, 1)), gauges.of_condition(yes));
                probes.fork(builder, [index, other].map(state_after), yes, &gauge);
                let sites =
                    self.atlas.program.sites.iter_mut().skip(site.index()).take(self.atlas.forks[&site]);
                sites.for_each(|site| site.operands = gauge.operands);
            }
            Marker::Branch if call.operand(1).as_u64() == Some(1) => _ = builder.call(probes.hit, &[state]),
            Marker::Branch => {
                let gauge = gauges.of_condition(call.operand(1));
                probes.branch(builder, state, call.operand(1), &gauge);
                self.atlas.program.sites[site].operands = gauge.operands;
            }
            Marker::Check => {
                let (failed, fault) = (call.operand(1), self.fault_number(fatal_kind(self.atlas, site)));
                let has_gradient =
                    self.atlas.program.sites[site].kind != SiteKind::Check(FaultKind::MisalignedAccess);
                match has_gradient.then(|| gauges.of_check(failed)).flatten() {
                    Some(gauge) => {
                        probes.check(builder, state, failed, &gauge, fault);
                        self.atlas.program.sites[site].operands = gauge.operands;
                    }
                    None => _ = builder.call(probes.watch, &[state, failed, fault]),
                }
            }
        }
    }

    fn expand_switch(&mut self, marker: Value, first: Value) {
        let (builder, switch) = (&self.builder, marker.block().terminator());
        let site_at = |successor: u32| {
            switch
                .successor(successor)
                .instructions()
                .find_map(|at| self.atlas.marked(at))
                .map(|(_, site)| site)
        };
        let case =
            |at: u32| Some((builder.resize(switch.case_value(at), 64, true).as_u64()? as i64, site_at(at)?));
        let mut cases: Vec<(i64, SiteId)> = (1..switch.successor_count()).filter_map(case).collect();
        cases.sort_unstable();
        // The default is aimed at through the values just outside the cases, and the first hole.
        let hole =
            cases.windows(2).map(|pair| (pair[0].0 + 1, pair[1].0)).find(|(after, next)| after != next);
        let (low, high) = (cases.first().map_or(0, |case| case.0), cases.last().map_or(0, |case| case.0));
        let outside = [Some(low.wrapping_sub(1)), Some(high.wrapping_add(1)), hole.map(|(after, _)| after)];
        cases.extend(outside.into_iter().filter_map(|value| value.zip(site_at(0))));
        let mut words = Vec::new();
        for &(value, site) in &cases {
            self.atlas.program.sites[site].operands = integers(&[switch.operand(0)]);
            words.extend([state_address(site) as u64, value as u64]);
        }
        words.push(0);
        let (table, seen) = (self.own_words("table", &words, true), self.own_words("seen", &[0; 4], false));
        builder.call(self.probes.choose, &[first, marker.operand(1), table, seen]);
    }

    fn own_words(&self, name: &str, words: &[u64], read_only: bool) -> Value {
        let words: Vec<Value> = words.iter().map(|&word| self.builder.number(64, word)).collect();
        let global = self.module.define(
            &format!("{OWN_PREFIX}{name}"),
            self.module.int(64).array_of(&words),
            read_only,
        );
        global.set_linkage(Linkage::INTERNAL);
        global
    }

    fn hook(&mut self, instruction: Value) {
        let calls = |names: &[&str]| {
            instruction.callee().is_some_and(|callee| names.iter().any(|name| callee.is_named(name)))
        };
        if instruction.opcode() == Opcode::UNREACHABLE
            || calls(&["llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"])
        {
            self.builder.call(self.probes.fault, &[self.fault_number(Some(FaultKind::Abort))]);
        } else if calls(&["longjmp", "_longjmp", "siglongjmp"]) {
            // It can close a loop that the graph does not show.
            let place = self.atlas.place(instruction);
            self.burn(place, 0);
        } else if matches!(instruction.opcode(), Opcode::SHL | Opcode::LSHR | Opcode::ASHR) {
            self.tame_shift(instruction);
        } else {
            self.hook_register(instruction);
            varargs::hook(self.module, &self.builder, instruction, self.atlas.routine);
        }
    }

    /// Gives a shift by too much the hardware's result, rather than one that the optimiser picks.
    fn tame_shift(&self, shift: Value) {
        let (ty, amount) = (shift.ty(), shift.operand(1));
        if let Some(bits) = ty.int_bits().filter(|bits| bits.is_power_of_two()) {
            shift.set_operand(1, self.builder.binary(Opcode::AND, amount, ty.constant(u64::from(bits - 1))));
        }
    }

    fn hook_register(&self, instruction: Value) {
        let Some((address, ty)) = access(instruction) else { return };
        let (builder, root) = (&self.builder, base(address));
        let is_fixed = root.is_constant() && root.opcode() == Opcode::INT_TO_PTR;
        let is_number = ty.is_pointer() || ty.int_bits().or(ty.float_bits()).is_some();
        if !is_number || !(is_fixed || instruction.is_volatile() && !is_variable(root)) {
            return;
        }
        let bytes @ (1 | 2 | 4 | 8) = self.module.store_size_of(ty) else { return };
        let is_plain_read = instruction.opcode() == Opcode::LOAD && !instruction.is_volatile();
        let size = builder.number(32, bytes + u64::from(if is_plain_read { abi::PLAIN_READ } else { 0 }));
        if instruction.opcode() == Opcode::LOAD {
            return instruction.set_operand(0, builder.call(self.probes.read, &[address, size]));
        }
        let value = builder.to_word(instruction.operand(0));
        instruction.set_operand(1, builder.call(self.probes.write, &[address, size, value]));
    }
}
