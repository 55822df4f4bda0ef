//! Puts a marker wherever a routine asks a question.

use casewright_model::{FaultKind, PlaceId, SiteId, SiteKind};
use rustc_hash::FxHashMap;

use crate::atlas::Atlas;
use crate::cfg::Cfg;
use crate::checks::{access, is_plain_variable, negated};
use crate::llvm::{Block, Opcode, Value, ValueKind};
use crate::marker::Marker;
use crate::{abi, counters, varargs};

/// The first instruction that is neither a phi nor a variable of fixed size.
pub fn start_of(block: Block) -> Value {
    let is_preamble = |at: Value| {
        at.opcode() == Opcode::PHI || at.opcode() == Opcode::ALLOCA && at.operand(0).is_constant()
    };
    block.instructions().find(|&at| !is_preamble(at)).unwrap_or(block.terminator())
}

/// Whether the value only gathers the answers of earlier branches, as the result of `a && b` does.
fn is_settled(value: Value) -> bool {
    let is_known = |value: Value| {
        value.is_constant() || value.users().any(|user| user.opcode() == Opcode::BR) || is_settled(value)
    };
    match negated(value) {
        Some(operand) => is_settled(operand),
        None => value.opcode() == Opcode::PHI && value.incoming().all(|(value, _)| is_known(value)),
    }
}

fn is_question(condition: Value) -> bool {
    condition.kind() != ValueKind::INT && !is_settled(condition) && !varargs::is_room_test(condition)
}

/// Whether this is a direct call of one of the library's comparisons.
pub fn is_comparison(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| {
        callee.kind() == ValueKind::FUNCTION
            && callee.is_declaration()
            && abi::COMPARISONS.iter().any(|name| callee.is_named(name))
    })
}

/// Marks the entry, whose site it gives, and the branches, selects, switches and comparisons.
pub fn mark_control(atlas: &mut Atlas, function: Value) -> SiteId {
    let blocks = Cfg::of(function).blocks;
    let entry = atlas.site(SiteKind::Entry, function);
    atlas.mark(Marker::Entry, start_of(blocks[0]), entry.0, None);
    for instruction in blocks.into_iter().flat_map(Block::instructions) {
        match instruction.opcode() {
            Opcode::SWITCH => mark_switch(atlas, instruction),
            Opcode::BR => {
                if let Some(condition) = instruction.condition().filter(|&condition| is_question(condition)) {
                    atlas.ask(SiteKind::Branch, instruction, condition);
                }
            }
            Opcode::CALL if is_comparison(instruction) => {
                let site = atlas.site(SiteKind::Match, instruction);
                atlas.mark(Marker::Match, instruction, site.0, None);
            }
            _ => {
                if let Some((_, condition)) = counters::step(instruction).filter(|step| !step.1.is_constant())
                {
                    atlas.ask(SiteKind::Branch, instruction, condition);
                }
            }
        }
    }
    entry
}

/// Until variables are in registers, the blocks that a switch leads to have no phis to mend.
fn mark_switch(atlas: &mut Atlas, switch: Value) {
    let first = atlas.program.sites.len() as u32;
    let value = atlas.builder.before(switch).resize(switch.operand(0), 64, true);
    atlas.mark(Marker::Switch, switch, first, Some(value));
    let mut own_blocks: FxHashMap<Block, Block> = FxHashMap::default();
    for at in 0..switch.successor_count() {
        let own = *own_blocks.entry(switch.successor(at)).or_insert_with_key(|&target| {
            let own = target.function().append_block();
            own.move_before(target);
            let jump = atlas.builder.at_end(own).jump(target);
            let site = atlas.site(SiteKind::Case, switch);
            atlas.mark(Marker::Case, jump, site.0, None);
            own
        });
        switch.set_successor(at, own);
    }
}

/// Gives each local number and pointer a first value that the runner chooses. Otherwise LLVM would
/// pick a convenient one, and a test that depends on it would seem stable.
pub fn fill_locals(atlas: &Atlas, entry: Block) {
    let start = start_of(entry);
    let start = start.next().unwrap_or(start);
    let (garbage, builder) = (atlas.garbage(start), &atlas.builder);
    let mut by_type = FxHashMap::default();
    for local in entry.instructions().take_while(|at| at.opcode() == Opcode::ALLOCA) {
        let ty = local.allocated_type();
        if local
            .users()
            .any(|user| user.opcode() == Opcode::STORE && user.operand(0).kind() == ValueKind::ARGUMENT)
        {
            continue;
        }
        let value = by_type.entry(ty).or_insert_with(|| match (ty.int_bits(), ty.float_bits()) {
            (Some(bits), _) => Some(builder.resize(garbage, bits, true)),
            (_, Some(bits)) => Some(builder.cast(Opcode::BIT_CAST, builder.resize(garbage, bits, true), ty)),
            _ => ty.is_pointer().then(|| builder.cast(Opcode::INT_TO_PTR, garbage, ty)),
        });
        if let Some(value) = *value {
            builder.store(value, local).set_alignment(local.alignment());
        }
    }
}

pub fn is_cast(value: Value) -> bool {
    (Opcode::TRUNC.0..=Opcode::BIT_CAST.0).contains(&value.opcode().0)
}

/// Erases the instruction if it is a cast or garbage that nothing uses, and so on for its operand.
pub fn erase_if_idle(atlas: &Atlas, instruction: Value) {
    let is_pure = is_cast(instruction)
        || negated(instruction).is_some()
        || atlas.markers.identify(instruction) == Some(Marker::Garbage);
    if is_pure && instruction.kind() == ValueKind::INSTRUCTION && !instruction.is_used() {
        let operand = instruction.operand(0);
        instruction.erase();
        erase_if_idle(atlas, operand);
    }
}

fn is_handed_on(value: Value, depth: u32) -> bool {
    value.users().any(|user| match user.opcode() {
        Opcode::RET | Opcode::STORE => true,
        Opcode::ZEXT | Opcode::SEXT | Opcode::TRUNC | Opcode::XOR | Opcode::PHI => {
            depth > 0 && is_handed_on(user, depth - 1)
        }
        _ => false,
    })
}

/// Marks a comparison whose result is returned or stored. Whoever branches on it later sees only a
/// flag, so this is the one place where its distance can be taken.
pub fn mark_flag(atlas: &mut Atlas, instruction: Value) {
    let is_flag = matches!(instruction.opcode(), Opcode::ICMP | Opcode::FCMP)
        && instruction.ty().int_bits() == Some(1)
        && is_handed_on(instruction, 3)
        && !instruction.users().any(|user| user.opcode() == Opcode::CALL)
        && !instruction
            .operands()
            .any(|side| side.opcode() == Opcode::ZEXT && side.operand(0).ty().int_bits() == Some(1));
    if let Some(next) = instruction.next().filter(|_| is_flag) {
        atlas.ask(SiteKind::Branch, next, instruction);
    }
}

/// Whether a failure of the check ends the run.
pub fn fatal_kind(atlas: &Atlas, site: SiteId) -> Option<FaultKind> {
    let SiteKind::Check(kind) = atlas.program.sites[site].kind else { return None };
    (!kind.is_arithmetic() || atlas.fatal_overflows.contains(&site)).then_some(kind)
}

#[derive(PartialEq)]
enum Risk {
    None,
    MayFault,
    /// May fault, and may run other routines.
    Call,
}

fn risk(atlas: &Atlas, instruction: Value) -> Risk {
    const RISKY_INTRINSICS: [&str; 5] =
        ["llvm.mem", "llvm.va_", "llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"];
    let may_fault = match (instruction.opcode(), instruction.callee()) {
        (_, Some(callee)) if callee.is_intrinsic() => {
            RISKY_INTRINSICS.iter().any(|start| callee.name_starts_with(start))
        }
        _ if crate::mutants::is_point(instruction) => false,
        (_, Some(_)) if atlas.markers.identify(instruction).is_none() => return Risk::Call,
        (_, Some(_)) => atlas.marked(instruction).is_some_and(|(_, site)| fatal_kind(atlas, site).is_some()),
        (Opcode::ALLOCA, _) => !instruction.operand(0).is_constant(),
        (
            Opcode::UNREACHABLE
            | Opcode::INDIRECT_BR
            | Opcode::CALL_BR
            | Opcode::CMPXCHG
            | Opcode::ATOMIC_RMW,
            _,
        ) => true,
        // A plain variable can still be read-only, or smaller than the access.
        _ => access(instruction).is_some_and(|(address, ty)| {
            let is_whole = |variable: Value| match variable.kind() {
                ValueKind::GLOBAL => variable.value_type() == ty && !variable.is_read_only(),
                _ => variable.opcode() == Opcode::ALLOCA && variable.allocated_type() == ty,
            };
            !is_whole(address)
                && (address.is_constant() || !is_plain_variable(address) || address.opcode() != Opcode::GEP)
        }),
    };
    if may_fault { Risk::MayFault } else { Risk::None }
}

/// Says where the code is before anything that may fault, unless that has been said already.
pub fn mark_places(atlas: &mut Atlas, cfg: &Cfg) {
    let predecessors = crate::cfg::reversed(&cfg.successors);
    let mut at_end: Vec<Option<PlaceId>> = vec![None; cfg.blocks.len()];
    for (index, block) in cfg.blocks.iter().enumerate() {
        let mut inherited = predecessors[index].iter().map(|&from| at_end[from]);
        let mut current =
            inherited.next().flatten().filter(|&first| inherited.all(|other| other == Some(first)));
        for instruction in block.instructions() {
            let risk = risk(atlas, instruction);
            if risk == Risk::None {
                continue;
            }
            let place = atlas.place(instruction);
            if current != Some(place) {
                let is_match = |at: &Value| atlas.markers.identify(*at) == Some(Marker::Match);
                atlas.mark(
                    Marker::Place,
                    instruction.previous().filter(is_match).unwrap_or(instruction),
                    place.0,
                    None,
                );
            }
            current = (risk != Risk::Call).then_some(place);
        }
        at_end[index] = current;
    }
}
