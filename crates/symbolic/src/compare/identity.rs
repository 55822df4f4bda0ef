//! Tells what has not changed: code and data that compile to the same, and types with one layout.

use casewright_ir::{Exit, Function, Global, Instruction, MOST_INITIAL_BYTES, Module, Op, Register, Symbol};
use casewright_model::{SiteId, SiteKind, TypeId, TypeKind, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Version;

/// Its arguments only say where the assertion is.
pub const FAILED_ASSERTION: &str = "__assert_fail";

pub struct Identity<'a> {
    versions: [Version<'a>; 2],
    known: FxHashMap<[Symbol; 2], bool>,
    /// The symbols that were taken to be renamed. None is in two pairs.
    renamed: Vec<[Symbol; 2]>,
}

/// A function without what an edit elsewhere changes: the numbers of its symbols, sites and constants.
#[derive(PartialEq)]
struct Outline {
    parameters: usize,
    variadic: bool,
    instructions: Vec<Instruction>,
    blocks: Vec<BlockOutline>,
}

#[derive(PartialEq)]
struct BlockOutline {
    length: usize,
    exit: std::mem::Discriminant<Exit>,
    operand: Option<Register>,
    cases: Vec<u128>,
    targets: Vec<usize>,
}

impl<'a> Version<'a> {
    /// The name of a function whose code is not the unit's: the library's, or a stub.
    pub(super) fn outside_name(&self, function: usize) -> Option<&'a str> {
        let function = &self.module.functions[function];
        match function.name.strip_prefix("casewright_stub_").and_then(|index| index.parse::<usize>().ok()) {
            Some(stub) => Some(&self.unit.stubs.get(stub)?.name),
            None => (!function.has_body()).then_some(&function.name),
        }
    }

    fn name(&self, symbol: Symbol) -> &'a str {
        match symbol {
            Symbol::Function(at) => self.outside_name(at).unwrap_or(&self.module.functions[at].name),
            Symbol::Global(at) => &self.module.globals[at].name,
        }
    }

    fn has_symbol(&self, name: &str) -> bool {
        let functions = (0..self.module.functions.len()).map(Symbol::Function);
        let globals = (0..self.module.globals.len()).map(Symbol::Global);
        // The module lacks what no test reaches, which callers may still name.
        self.unit.taken_names.contains(name)
            || functions.chain(globals).any(|symbol| self.name(symbol) == name)
    }

    /// A constant that clang made, such as a string. C promises nothing of its address.
    fn is_literal(&self, symbol: Symbol) -> bool {
        const PREFIXES: [&str; 5] = [".", "__const.", "__func__.", "__FUNCTION__.", "__PRETTY_FUNCTION__."];
        matches!(symbol, Symbol::Global(at) if self.module.globals[at].constant)
            && PREFIXES.iter().any(|prefix| self.name(symbol).starts_with(prefix))
    }
}

impl<'a> Identity<'a> {
    pub fn new(versions: [Version<'a>; 2]) -> Self {
        Self { versions, known: FxHashMap::default(), renamed: Vec::new() }
    }

    /// Whether the old symbol and the new one are the same, with all that they lead to.
    pub fn holds(&mut self, pair: [Symbol; 2]) -> bool {
        let (mut assumed, mut waiting) = (FxHashSet::default(), vec![pair]);
        while let Some(next) = waiting.pop() {
            match self.known.get(&next).copied() {
                Some(true) => {}
                None if !assumed.insert(next) => {}
                None if let Some(inner) = self.alike_in_themselves(next) => waiting.extend(inner),
                _ => {
                    self.known.extend([(next, false), (pair, false)]);
                    return false;
                }
            }
        }
        self.known.extend(assumed.into_iter().map(|pair| (pair, true)));
        true
    }

    /// Whether the old symbol's address can stand for the new one's. Equal contents are not enough:
    /// two sentinels, or two empty handlers, differ in nothing but their addresses.
    pub fn share_address(&mut self, pair: [Symbol; 2]) -> bool {
        let ([old, new], [a, b]) = (self.versions, pair);
        if old.name(a) == new.name(b) || old.is_literal(a) && new.is_literal(b) {
            return true;
        }
        if let Some(&earlier) = self.renamed.iter().find(|it| it[0] == a || it[1] == b) {
            return earlier == pair;
        }
        let is_renamed = !new.has_symbol(old.name(a)) && !old.has_symbol(new.name(b));
        self.renamed.extend(is_renamed.then_some(pair));
        is_renamed
    }

    /// If so, gives the symbols that they refer to.
    fn alike_in_themselves(&mut self, pair: [Symbol; 2]) -> Option<Vec<[Symbol; 2]>> {
        let [old, new] = self.versions;
        let (from, to, exposed) = match pair {
            [Symbol::Function(a), Symbol::Function(b)] => match [old.outside_name(a), new.outside_name(b)] {
                [None, None] => {
                    let ((first, from), (second, to)) = (outline(old, a)?, outline(new, b)?);
                    (first == second).then(|| (from, to, exposed_symbols(&old.module.functions[a])))?
                }
                [a, b] => return (a == b).then(Vec::new),
            },
            [Symbol::Global(a), Symbol::Global(b)] => {
                let [a, b] = [&old.module.globals[a], &new.module.globals[b]];
                let (a_offsets, from): (Vec<usize>, Vec<Symbol>) = a.addresses.iter().copied().unzip();
                let (b_offsets, to): (Vec<usize>, _) = b.addresses.iter().copied().unzip();
                // Contents that are not known are another file's, or else too large to be told.
                let is_told = |global: &Global| {
                    global.known || global.bytes.is_empty() && global.size <= MOST_INITIAL_BYTES
                };
                let exposed = from.iter().copied().collect();
                let is_nameless = a.constant && a.known;
                ((a.size, &a.bytes, a.constant, a.known) == (b.size, &b.bytes, b.constant, b.known)
                    && a_offsets == b_offsets
                    && is_told(a)
                    && (is_nameless || a.name == b.name))
                    .then_some((from, to, exposed))?
            }
            _ => return None,
        };
        let inner: Vec<[Symbol; 2]> = from.into_iter().zip(to).map(|(a, b)| [a, b]).collect();
        inner.iter().all(|&pair| !exposed.contains(&pair[0]) || self.share_address(pair)).then_some(inner)
    }
}

/// The symbols that the function does more with than call them.
fn exposed_symbols(function: &Function) -> FxHashSet<Symbol> {
    let mut used: Vec<Register> = function.blocks.iter().filter_map(|block| block.exit.operand()).collect();
    for (_, op) in function.body() {
        match op {
            Op::Call { target, arguments, .. } if function.callee(*target).is_some() => {
                used.extend(arguments)
            }
            _ => op.for_each_operand(|&operand| used.push(operand)),
        }
    }
    used.into_iter().filter_map(|register| function.symbol(register)).collect()
}

/// Whether the IR says all that the operation does.
pub fn is_spelled_out(function: &Function, register: Register) -> bool {
    let is_wide = |register: &Register| function[*register].bits == 0;
    match &function[register].op {
        Op::Unknown(operands) => operands.is_empty(),
        Op::Load { .. } | Op::Select(..) | Op::Phi(_) => !is_wide(&register),
        Op::Store { value, .. } => !is_wide(value),
        Op::Call { target, arguments, .. } => {
            !matches!(function[*target].op, Op::Unknown(_)) && !arguments.iter().any(is_wide)
        }
        _ => true,
    }
}

/// With the symbols in order of use. Nothing if the IR leaves out some of what the function does.
fn outline(version: Version, index: usize) -> Option<(Outline, Vec<Symbol>)> {
    let function = &version.module.functions[index];
    let mut order: Vec<Register> =
        (0..function.parameters as u32).map(Register).chain(function.body().map(|it| it.0)).collect();
    let numbers: FxHashMap<Register, Register> = order.iter().copied().zip((0..).map(Register)).collect();
    // Each use of a constant or an address gets a number of its own, after the instructions.
    let renumber = |register: &mut Register, order: &mut Vec<Register>| {
        *register = numbers.get(register).copied().unwrap_or_else(|| {
            order.push(*register);
            Register(order.len() as u32 - 1)
        });
    };
    let mut blocks = Vec::new();
    for block in &function.blocks {
        let (mut operand, targets) = (block.exit.operand(), block.exit.targets());
        if operand.is_some_and(|it| function[it].bits == 0) || matches!(block.exit, Exit::Any(_)) {
            return None;
        }
        operand.iter_mut().for_each(|register| renumber(register, &mut order));
        let cases = match &block.exit {
            Exit::Switch { cases, .. } => cases.iter().map(|case| case.0).collect(),
            _ => Vec::new(),
        };
        let exit = std::mem::discriminant(&block.exit);
        blocks.push(BlockOutline { length: block.body.len(), exit, operand, cases, targets });
    }
    let (mut instructions, mut symbols) = (Vec::new(), Vec::new());
    while let Some(&register) = order.get(instructions.len()) {
        is_spelled_out(function, register).then_some(())?;
        let mut instruction = function[register].clone();
        match &mut instruction.op {
            Op::Address(symbol) => symbols.push(std::mem::replace(symbol, Symbol::Function(0))),
            Op::Vector { first, .. } => *first = SiteId(0),
            Op::Probe(site, _) => match version.program.sites[*site].kind {
                SiteKind::Check(fault) => *site = SiteId(1 + fault as u32),
                _ => *site = SiteId(0),
            },
            Op::Call { target, arguments, .. }
                if function.callee(*target).and_then(|it| version.outside_name(it))
                    == Some(FAILED_ASSERTION) =>
            {
                arguments.clear();
            }
            _ => {}
        }
        instruction.op.for_each_operand_mut(|operand| renumber(operand, &mut order));
        instructions.push(instruction);
    }
    let outline =
        Outline { parameters: function.parameters, variadic: function.variadic, instructions, blocks };
    Some((outline, symbols))
}

/// Every symbol that the function's code can lead to.
pub fn reach(module: &Module, function: usize) -> FxHashSet<Symbol> {
    let (mut found, mut waiting) = (FxHashSet::default(), vec![Symbol::Function(function)]);
    while let Some(symbol) = waiting.pop() {
        match symbol {
            _ if !found.insert(symbol) => {}
            Symbol::Global(at) => waiting.extend(module.globals[at].addresses.iter().map(|it| it.1)),
            Symbol::Function(at) => waiting.extend(module.functions[at].symbols()),
        }
    }
    found
}

/// Whether the same bytes mean the same to a caller. A struct may gain or lose members.
pub fn types_alike(units: [&Unit; 2], types: [TypeId; 2]) -> bool {
    let (mut seen, mut waiting) = (FxHashSet::default(), vec![types]);
    while let Some([old, new]) = waiting.pop() {
        if !seen.insert([old, new]) {
            continue;
        }
        let (old, new) = (&units[0].types[old], &units[1].types[new]);
        let is_alike = match (&old.kind, &new.kind) {
            (TypeKind::Number { .. }, TypeKind::Number { .. }) => {
                let is_kept = |(name, value): &(String, i128)| {
                    new.enumerators().iter().all(|other| other.0 != *name || other.1 == *value)
                };
                old.number() == new.number() && old.enumerators().iter().all(is_kept)
            }
            (&TypeKind::Pointer { to: a, .. }, &TypeKind::Pointer { to: b, .. }) => {
                waiting.push([a, b]);
                true
            }
            (&TypeKind::Array { of: a, count }, &TypeKind::Array { of: b, count: other }) => {
                waiting.push([a, b]);
                count == other
            }
            (TypeKind::Struct(from), TypeKind::Struct(to)) => from.iter().all(|a| {
                to.iter().all(|b| match a.bit_offset == b.bit_offset {
                    true => {
                        waiting.push([a.ty, b.ty]);
                        a.bit_width == b.bit_width
                    }
                    false => a.name != b.name || a.name.is_empty(),
                })
            }),
            (TypeKind::Union(from), TypeKind::Union(to)) => {
                waiting.extend(from.iter().zip(to).map(|(a, b)| [a.ty, b.ty]));
                from.iter().zip(to).all(|(a, b)| (&a.name, a.bit_width) == (&b.name, b.bit_width))
            }
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        if !is_alike {
            return false;
        }
    }
    true
}
