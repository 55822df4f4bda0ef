//! Finds the values of a routine that the user wrote, as opposed to those that clang made up.
//!
//! An instruction's line and column lead to a token, which must be the operator that the instruction
//! carries out. All that a macro expands to is at the macro's name, and is taken on trust.

use casewright_ir::{Binary, Change, Reading, Relation};
use casewright_model::MutantKind;
use rustc_hash::FxHashSet;

use super::variants::{self, Literal, Variant, variant};
use super::{tables, width};
use crate::cfg::Cfg;
use crate::checks::{base, is_variable};
use crate::counters;
use crate::expand::OWN_PREFIX;
use crate::llvm::{Opcode, TypeKind, Value, ValueKind};
use crate::lower::operator_of;
use crate::mapping::Mapping;
use crate::quote::{Sources, Spot};

/// Library functions to which the order of the arguments makes no difference.
const SYMMETRIC: [&str; 4] = ["calloc", "fmin", "fmax", "hypot"];

/// Which value of an instruction is changed, and what the sides of its point are.
#[derive(Clone, Copy)]
pub enum Slot {
    /// The sides are the operation's operands.
    Result,
    /// What a load gives when it reads this table, which is both sides too.
    Entry(Value),
    /// Both sides are the operand itself.
    Operand(u32),
    /// What a store writes; the right side is what was there before.
    Stored,
    /// Where a store writes; the right side is a variable that nothing reads.
    Destination,
    /// This argument and the next; the right side of each is the other.
    Neighbours(u32),
}

pub struct Point {
    pub instruction: Value,
    /// The operation itself, which differs for arithmetic that is checked for overflow.
    pub source: Value,
    pub slot: Slot,
    pub excerpt: String,
    pub variants: Vec<Variant>,
}

pub struct Finder<'a> {
    sources: &'a mut Sources,
    function: Value,
    /// Where the user's macros are used. Those of the system's headers are not among them.
    macros: FxHashSet<(u32, u32)>,
    /// The instructions that number MC/DC vectors.
    bookkeeping: FxHashSet<Value>,
    points: Vec<Point>,
}

/// An instruction, and what the source has at its position.
struct At {
    instruction: Value,
    source: Value,
    spot: Spot,
    in_macro: bool,
}

impl At {
    /// Whether the token is this operator, alone or with `=`.
    fn is(&self, symbol: &str) -> bool {
        self.spot.token.strip_prefix(symbol).is_some_and(|rest| rest.is_empty() || rest == "=")
    }

    fn is_step(&self) -> bool {
        matches!(&*self.spot.token, "++" | "--")
    }
}

fn literal(value: Value) -> Option<Literal> {
    let (bits, raw) = (width(value.ty())?, value.as_bits()? as u64);
    Some(Literal { raw, bits, is_float: value.kind() == ValueKind::FLOAT })
}

/// The operator of an `llvm.s*.with.overflow` whose result this is.
fn checked_operator(instruction: Value) -> Option<Binary> {
    let is_result = instruction.opcode() == Opcode::EXTRACT_VALUE && instruction.indices() == [0];
    let callee = is_result.then(|| instruction.operand(0).callee())??;
    let known =
        [("llvm.sadd.with", Binary::Add), ("llvm.ssub.with", Binary::Sub), ("llvm.smul.with", Binary::Mul)];
    known.into_iter().find(|(name, _)| callee.name_starts_with(name)).map(|(_, op)| op)
}

fn constant_variants(value: Value) -> Vec<Variant> {
    let is_string = value.kind() == ValueKind::GLOBAL && value.name_starts_with(".str");
    let text = is_string.then(|| value.initializer()?.data()).flatten();
    match text.filter(|_| value.value_type().element().int_bits() == Some(8)) {
        Some(text) if text.len() > 1 => {
            let to_end = Change::Apply(Binary::Add, [None, Some(text.len() as u64 - 1)]);
            vec![variant(MutantKind::Constant, to_end, "a string becomes empty")]
        }
        _ => literal(value).map(Literal::variants).unwrap_or_default(),
    }
}

impl<'a> Finder<'a> {
    pub fn new(sources: &'a mut Sources, function: Value, mapping: &Mapping) -> Self {
        let uses = mapping.expanded_at.iter().flatten();
        let macros =
            uses.filter(|used| mapping.expanded_at[used.file].is_none()).map(|used| used.start).collect();
        let mut bookkeeping = FxHashSet::default();
        let variables: FxHashSet<Value> = function
            .instructions()
            .filter_map(counters::vector_update)
            .map(|(_, variable)| variable)
            .collect();
        for store in variables.iter().flat_map(|it| it.users()).filter(|user| user.opcode() == Opcode::STORE)
        {
            bookkeeping.extend([store, store.operand(0)]);
            if store.operand(0).opcode() == Opcode::ADD {
                bookkeeping.extend(store.operand(0).operands());
            }
        }
        Self { sources, function, macros, bookkeeping, points: Vec::new() }
    }

    pub fn points(mut self) -> Vec<Point> {
        for instruction in Cfg::of(self.function).blocks.into_iter().flat_map(|block| block.instructions()) {
            let checked = checked_operator(instruction);
            let source = if checked.is_some() { instruction.operand(0) } else { instruction };
            let is_ours =
                instruction.is_unsanitized() && checked.is_none() || self.bookkeeping.contains(&source);
            if is_ours
                || source.line() == 0
                || source.opcode() == Opcode::LOAD && tables::read_by(source).is_empty()
            {
                continue;
            }
            let position = (source.line(), source.column());
            let spot = self.sources.spot(&source.file(), position);
            // To weaken these would change nothing that a passing test can see, or would misread the arguments.
            if matches!(&*spot.token, "assert" | "va_arg" | "va_start" | "va_end" | "va_copy") {
                continue;
            }
            let at = At { instruction, source, spot, in_macro: self.macros.contains(&position) };
            match (checked.or_else(|| operator_of(instruction)), instruction.opcode()) {
                (Some(_), _) if width(source.operand(0).ty()).is_none() => {}
                (Some(Binary::Compare(reading, relation)), _) => self.comparison(&at, reading, relation),
                (Some(op), _) => self.arithmetic(&at, op, checked.is_some()),
                (_, Opcode::FNEG) if (at.is("-") || at.in_macro) && width(instruction.ty()).is_some() => {
                    self.add(
                        &at,
                        Slot::Result,
                        vec![variant(MutantKind::Operator, Change::Side(0), "`-` is dropped")],
                    );
                }
                (_, Opcode::LOAD) => tables::read_by(instruction).into_iter().for_each(|table| {
                    self.add(&at, Slot::Entry(table), tables::variants(table, instruction))
                }),
                (_, Opcode::STORE) => self.store(&at),
                (_, Opcode::CALL) => self.call(&at),
                (_, Opcode::GEP) => self.element(&at),
                (_, Opcode::SWITCH) if at.spot.token == "switch" => self.switch(&at),
                (_, Opcode::BR) => self.flag(&at),
                (_, Opcode::RET | Opcode::SELECT | Opcode::PHI) => {
                    let operands =
                        instruction.operands().zip(0..).filter(|it| it.0.ty().int_bits() != Some(1));
                    operands.for_each(|(value, index)| {
                        self.add(&at, Slot::Operand(index), constant_variants(value))
                    });
                }
                _ => {}
            }
        }
        self.points
    }

    fn add(&mut self, at: &At, slot: Slot, variants: Vec<Variant>) {
        let (instruction, source, excerpt) = (at.instruction, at.source, at.spot.excerpt.clone());
        self.points.push(Point { instruction, source, slot, excerpt, variants });
    }

    fn comparison(&mut self, at: &At, reading: Reading, relation: Relation) {
        let (op, sides) = (Binary::Compare(reading, relation), [0, 1].map(|side| at.source.operand(side)));
        let is_zero = sides[1].kind() == ValueKind::NULL || sides[1].as_bits() == Some(0);
        let tests_equality = matches!(op.symbol(), "==" | "!=");
        if at.spot.token != op.symbol() && (!at.in_macro || is_zero && op.symbol() == "!=") {
            // As in `if (count)`.
            return self.add(at, Slot::Result, if is_zero { variants::of_truth() } else { Vec::new() });
        }
        // Equality does not tell whether its operands are signed. Sizes are the widest, and mostly are not.
        let is_signed = tests_equality && sides[0].ty().int_bits().is_some_and(|bits| bits < 64);
        let reading = if is_signed { Reading::Signed } else { reading };
        let mut all =
            variants::of_comparison(reading, relation, !(tests_equality && sides[0].ty().is_pointer()));
        all.extend(variants::of_operands(op, sides.map(literal)));
        self.add(at, Slot::Result, all);
    }

    fn arithmetic(&mut self, at: &At, op: Binary, is_checked: bool) {
        let sides = [0, 1].map(|side| at.source.operand(side));
        let literals = sides.map(literal);
        let raw = |side: usize| literals[side].map(|literal| literal.raw);
        let dropped = |side, words| vec![variant(MutantKind::Operator, Change::Side(side), words)];
        let all = match op {
            _ if sides[0].ty().int_bits() == Some(1) || sides[0].opcode() == Opcode::PTR_TO_INT => return,
            Binary::Add | Binary::Sub | Binary::FloatAdd if at.is_step() => {
                let opposite = [(Binary::Add, Binary::Sub), (Binary::Sub, Binary::Add)]
                    .into_iter()
                    .find(|it| it.0 == op);
                let change = Change::Apply(opposite.map_or(Binary::FloatSub, |it| it.1), [None; 2]);
                let words = if at.spot.token == "++" { "`++` becomes `--`" } else { "`--` becomes `++`" };
                vec![variant(MutantKind::Operator, change, words)]
            }
            Binary::Xor if at.is("~") => dropped(0, "`~` is dropped"),
            _ if !at.is(op.symbol()) && !at.in_macro => return,
            Binary::Sub if raw(0) == Some(0) => dropped(1, "`-` is dropped"),
            _ => {
                let is_signed = is_checked || matches!(op, Binary::SignedDiv | Binary::SignedRem);
                let mut all = variants::of_operator(op, is_signed, raw(1) == Some(0));
                all.extend(variants::of_operands(op, literals));
                if at.spot.token.ends_with('=') {
                    all.extend(dropped(1, &format!("`{}` becomes `=`", at.spot.token)));
                }
                all
            }
        };
        self.add(at, Slot::Result, all);
    }

    fn store(&mut self, at: &At) {
        let (store, token) = (at.instruction, &*at.spot.token);
        let (value, address) = (store.operand(0), store.operand(1));
        let root = base(address);
        if width(value.ty()).is_none() || store.is_atomic() {
            return;
        }
        let is_result = address.users().any(|load| load.users().any(|user| user.opcode() == Opcode::RET));
        let is_assignment = token.ends_with('=') || at.is_step() || at.in_macro;
        // A variable's first value is stored at its name.
        let is_written = is_assignment || if token == "return" { is_result } else { at.spot.is_declared };
        let mut all = if is_written { constant_variants(value) } else { Vec::new() };
        let dropped = || variant(MutantKind::Statement, Change::Side(1), "the assignment is dropped");
        // To read a register would use up one of its scripted values.
        let may_be_register = store.is_volatile() || root.is_constant() && !is_variable(root);
        if may_be_register {
            self.add(at, Slot::Operand(0), all);
            let can_divert = is_assignment && store.is_volatile() && !is_variable(root);
            return self.add(at, Slot::Destination, can_divert.then(dropped).into_iter().collect());
        }
        all.extend(is_assignment.then(dropped));
        self.add(at, Slot::Stored, all);
    }

    fn call(&mut self, at: &At) {
        let call = at.instruction;
        let is_users =
            |callee: &Value| callee.kind() != ValueKind::INLINE_ASM && !callee.name_starts_with(OWN_PREFIX);
        let Some(callee) = call.callee().filter(is_users) else { return };
        let name = if at.in_macro { "a call".into() } else { format!("the call of `{}`", at.spot.token) };
        let dropped = |change| vec![variant(MutantKind::Call, change, format!("{name} is dropped"))];
        if callee.is_intrinsic() {
            let names = ["llvm.memcpy.p", "llvm.memmove.p", "llvm.memset.p"];
            if names.iter().any(|name| callee.name_starts_with(name)) && at.spot.token.starts_with("mem") {
                self.add(at, Slot::Operand(2), dropped(Change::Constant(0)));
            }
            return;
        }
        let arguments: Vec<Value> = call.operands().take(call.argument_count() as usize).collect();
        let ends_the_run = call.next().is_some_and(|next| next.opcode() == Opcode::UNREACHABLE);
        let is_direct = callee.kind() == ValueKind::FUNCTION;
        if is_direct && callee.has_attribute("alwaysinline") || ends_the_run && at.in_macro {
            return;
        }
        for (&argument, index) in arguments.iter().zip(0..) {
            self.add(at, Slot::Operand(index), constant_variants(argument));
        }
        let is_symmetric = is_direct && SYMMETRIC.contains(&&*callee.name());
        for (pair, index) in arguments.windows(2).zip(0..).filter(|_| !is_symmetric) {
            let ty = pair[0].ty();
            if ty == pair[1].ty() && pair[0] != pair[1] && !ty.is_pointer() && width(ty).is_some() {
                let words = format!("arguments {} and {} change places", index + 1, index + 2);
                self.add(
                    at,
                    Slot::Neighbours(index),
                    vec![variant(MutantKind::Call, Change::Side(1), words)],
                );
            }
        }
        if !call.is_used() && !ends_the_run {
            self.add(at, Slot::Operand(call.operand_count() - 1), dropped(Change::Skip));
        }
    }

    /// Arithmetic on a pointer, or a constant subscript.
    fn element(&mut self, at: &At) {
        let gep = at.instruction;
        let last = gep.operand_count() - 1;
        let index = gep.operand(last);
        let backwards =
            |words| variant(MutantKind::Operator, Change::Apply(Binary::Sub, [Some(0), None]), words);
        let all = match last {
            _ if index.ty().int_bits().is_none() => return,
            1 if at.is_step() => vec![backwards(format!("`{}` goes the other way", at.spot.token))],
            1 if at.is("+") => {
                constant_variants(index).into_iter().chain([backwards("`+` becomes `-`".into())]).collect()
            }
            1 if at.is("-") || at.spot.is_subscripted => constant_variants(index),
            2 if at.spot.is_subscripted
                && gep.source_type().kind() == TypeKind::ARRAY
                && index.as_u64() != Some(0) =>
            {
                constant_variants(index)
            }
            _ => return,
        };
        self.add(at, Slot::Operand(last), all);
    }

    fn switch(&mut self, at: &At) {
        let switch = at.instruction;
        let Some(bits) = width(switch.operand(0).ty()) else { return };
        let values = |own: bool| -> Vec<u64> {
            let cases = (1..switch.successor_count())
                .filter(|&case| !own || switch.successor(case) != switch.successor(0));
            cases.filter_map(|case| switch.case_value(case).as_u64()).collect()
        };
        self.add(at, Slot::Operand(0), variants::of_switch(&values(true), &values(false), bits));
    }

    /// A branch on a `_Bool`, which no comparison comes before.
    fn flag(&mut self, at: &At) {
        if at.instruction.condition().is_some_and(|it| matches!(it.opcode(), Opcode::TRUNC | Opcode::CALL)) {
            let source = at.instruction.operand(0);
            let spot = self.sources.spot(&at.source.file(), (source.line(), source.column()));
            self.add(&At { spot, ..*at }, Slot::Operand(0), variants::of_truth());
        }
    }
}
