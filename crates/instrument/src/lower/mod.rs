//! Translates the module, while its sites are still [markers](crate::marker), into the compact IR.

mod function;
mod intrinsic;
mod operation;

use casewright_ir::{self as ir, MOST_INITIAL_BYTES, Symbol};
use casewright_model::{Program, Unit, write_raw};
use rustc_hash::FxHashMap;

pub use self::operation::operator_of;
use crate::llvm::{Module, Opcode, Type, TypeKind, Value, ValueKind};
use crate::marker::Markers;

const CALLEES: &str = "casewright_callees";
const GLOBALS: &str = "casewright_globals";

/// What the translation of every function shares.
struct Scope<'a> {
    module: &'a Module<'a>,
    program: &'a Program,
    markers: Markers,
    symbols: FxHashMap<Value, Symbol>,
    /// Copies a struct that is passed by value.
    memcpy: Symbol,
}

pub fn lower(module: &Module, unit: &Unit, program: &Program) -> ir::Module {
    let markers = Markers::of(module);
    let functions: Vec<Value> = module.functions().collect();
    // The thunk's tables and the sanitizer's lists would make every address in them look shared.
    let is_ours = |name: String| name == CALLEES || name == GLOBALS || name.starts_with("llvm.");
    let globals: Vec<Value> = module.globals().filter(|global| !is_ours(global.name())).collect();
    let mut symbols: FxHashMap<Value, Symbol> = FxHashMap::default();
    symbols.extend(functions.iter().enumerate().map(|(at, &function)| (function, Symbol::Function(at))));
    symbols.extend(globals.iter().enumerate().map(|(at, &global)| (global, Symbol::Global(at))));
    let scope = Scope { module, program, markers, symbols, memcpy: Symbol::Function(functions.len()) };

    let mut lowered: Vec<ir::Function> = functions.iter().map(|&it| function::lower(&scope, it)).collect();
    lowered.push(ir::Function { name: "llvm.memcpy".into(), ..Default::default() });
    function::count_vectors(&mut lowered, program);
    let named = |name: &str| match scope.symbols.get(&module.function(name)?)? {
        &Symbol::Function(index) => Some(index),
        Symbol::Global(_) => None,
    };
    let table = |name: &str, count: usize| {
        let contents = module.global(name).and_then(Value::initializer);
        (0..count).map(|at| scope.constant(contents?.element(at as u32)?)?.0).collect()
    };
    ir::Module {
        functions: lowered,
        globals: globals.iter().map(|&global| scope.global(global)).collect(),
        thunks: (0..unit.functions.len()).map(|id| named(&format!("casewright_call_{id}"))).collect(),
        constructor: named(crate::abi::CONSTRUCT),
        callees: table(CALLEES, unit.callees.len()),
        inputs: table(GLOBALS, unit.globals.len()),
    }
}

impl Scope<'_> {
    /// The width of the type's values in the IR; zero if they have no place there.
    fn bits(&self, ty: Type) -> u8 {
        let whole_bytes =
            ty.is_sized() && (ty.kind() != TypeKind::VECTOR || self.bits(ty.element()).is_multiple_of(8));
        let bits = match ty.int_bits().or(ty.float_bits()) {
            Some(bits) => bits.into(),
            None if whole_bytes => self.module.store_size_of(ty) * 8,
            None => 0,
        };
        if bits <= 128 { bits as u8 } else { 0 }
    }

    /// The offset and type of a member of a struct, an array or a vector.
    fn member(&self, ty: Type, index: u64) -> (u64, Type) {
        match ty.kind() {
            TypeKind::STRUCT => (self.module.offset_of(ty, index as u32), ty.field(index as u32)),
            _ => (self.module.size_of(ty.element()).wrapping_mul(index), ty.element()),
        }
    }

    /// Splits what a `getelementptr` adds into a constant, and indices with their strides.
    fn offsets(&self, gep: Value) -> (u64, Vec<(Value, u64)>) {
        let (mut ty, mut fixed, mut varying) = (gep.source_type(), 0u64, Vec::new());
        for (level, index) in gep.operands().skip(1).enumerate() {
            let known = index.as_u64().map(|raw| ir::signed(raw.into(), self.bits(index.ty())) as u64);
            let (bytes, inner) = match level {
                0 => (self.module.size_of(ty).wrapping_mul(known.unwrap_or(1)), ty),
                _ => self.member(ty, known.unwrap_or(1)),
            };
            match known {
                Some(_) => fixed = fixed.wrapping_add(bytes),
                None => varying.push((index, bytes)),
            }
            ty = inner;
        }
        (fixed, varying)
    }

    /// A constant, as a number that may be added to a symbol's address.
    fn constant(&self, value: Value) -> Option<(Option<Symbol>, u128)> {
        match (value.kind(), value.opcode()) {
            (ValueKind::NULL | ValueKind::ZERO, _) => Some((None, 0)),
            (ValueKind::INT | ValueKind::FLOAT, _) => Some((None, value.as_bits()?)),
            (ValueKind::FUNCTION | ValueKind::GLOBAL, _) => Some((Some(*self.symbols.get(&value)?), 0)),
            (ValueKind::ALIAS, _) => self.constant(value.operand(0)),
            (ValueKind::EXPRESSION, Opcode::INT_TO_PTR | Opcode::PTR_TO_INT)
                if self.bits(value.ty()) == 64 =>
            {
                self.constant(value.operand(0))
            }
            (ValueKind::EXPRESSION, Opcode::GEP) => {
                let ((symbol, start), (fixed, varying)) =
                    (self.constant(value.operand(0))?, self.offsets(value));
                varying.is_empty().then(|| (symbol, (start as u64).wrapping_add(fixed).into()))
            }
            (ValueKind::DATA_VECTOR | ValueKind::VECTOR | ValueKind::STRUCT, _)
                if self.bits(value.ty()) > 0 =>
            {
                let mut image = ir::Global { known: true, ..Default::default() };
                self.write(&mut image, value, 0);
                (image.known && image.addresses.is_empty())
                    .then(|| (None, casewright_model::read_raw(&image.bytes)))
            }
            _ => None,
        }
    }

    fn global(&self, global: Value) -> ir::Global {
        let ty = global.value_type();
        let size = if ty.is_sized() { self.module.size_of(ty) as usize } else { 0 };
        let mut lowered = ir::Global {
            name: global.name(),
            size,
            // What a section holds is up to the linker script: `.noinit` keeps the last boot's values.
            known: !global.is_declaration()
                && global.linkage() != crate::llvm::Linkage::WEAK
                && !global.has_section(),
            constant: global.is_read_only(),
            exported: !global.is_local(),
            ..Default::default()
        };
        if let Some(contents) = global.initializer() {
            self.write(&mut lowered, contents, 0);
        }
        lowered
    }

    fn write(&self, global: &mut ir::Global, value: Value, at: usize) {
        let (ty, size) = (value.ty(), self.module.store_size_of(value.ty()) as usize);
        if matches!(value.kind(), ValueKind::ZERO | ValueKind::NULL | ValueKind::UNDEF | ValueKind::POISON) {
            return;
        }
        if at + size > MOST_INITIAL_BYTES {
            global.known = false;
            return;
        }
        if global.bytes.len() < at + size {
            global.bytes.resize(at + size, 0);
        }
        if let Some(bytes) = value.data() {
            global.bytes[at..][..bytes.len()].copy_from_slice(&bytes);
        } else if matches!(value.kind(), ValueKind::ARRAY | ValueKind::STRUCT | ValueKind::VECTOR) {
            for (index, member) in value.operands().enumerate() {
                self.write(global, member, at + self.member(ty, index as u64).0 as usize);
            }
        } else if let Some((symbol, raw)) = self.constant(value) {
            write_raw(&mut global.bytes[at..][..size], raw);
            global.addresses.extend(symbol.map(|symbol| (at, symbol)));
        } else {
            global.known = false;
            global.addresses.extend(self.symbols_in(value).into_iter().map(|symbol| (at, symbol)));
        }
    }

    /// The symbols that a constant is made from.
    fn symbols_in(&self, value: Value) -> Vec<Symbol> {
        match value.kind() {
            ValueKind::EXPRESSION
            | ValueKind::ALIAS
            | ValueKind::ARRAY
            | ValueKind::STRUCT
            | ValueKind::VECTOR => value.operands().flat_map(|operand| self.symbols_in(operand)).collect(),
            _ => self.symbols.get(&value).copied().into_iter().collect(),
        }
    }
}
