//! What addresses may point to, and what functions may write.
//!
//! Any two addresses may be the same, whatever their types, unless they are known to lie in
//! different objects or at different offsets. No access is taken to stray from its own object.

use casewright_ir::{Binary, Function, Module, Op, Register, Symbol};
use rustc_hash::FxHashSet;

/// Library functions that write nothing, not even `errno`.
const READERS: [&str; 18] = [
    "strlen",
    "strnlen",
    "strcmp",
    "strncmp",
    "strcasecmp",
    "strncasecmp",
    "strchr",
    "strrchr",
    "strstr",
    "strspn",
    "strcspn",
    "strpbrk",
    "memcmp",
    "bcmp",
    "memchr",
    "abs",
    "tolower",
    "toupper",
];
/// Library functions that also give the same result each time.
const LOCATORS: [&str; 4] =
    ["__errno_location", "__ctype_b_loc", "__ctype_tolower_loc", "__ctype_toupper_loc"];
const RETURNS_TWICE: [&str; 4] = ["setjmp", "vfork", "getcontext", "swapcontext"];
/// These make float arithmetic give other results than we compute.
const FLOAT_CONTROLS: [&str; 6] =
    ["fesetround", "fesetenv", "feupdateenv", "fesetmode", "llvm.x86.sse.ldmxcsr", "llvm.set.rounding"];

pub struct Effects<'a> {
    pub module: &'a Module,
    /// By global: only loads and stores that name it can reach it.
    pub private: Vec<bool>,
    /// By global: it always has its initial contents.
    pub fixed: Vec<bool>,
    /// By function: it changes nothing that its caller can see.
    pure: Vec<bool>,
    pub usual_floats: bool,
}

/// What one instruction may change.
#[derive(Clone, Copy)]
pub enum Write {
    Nothing,
    /// From this address on; for so many bytes, if that is known.
    At(Register, Option<u64>),
    Anything,
}

/// The register that an address is an offset from, by any amount.
pub fn object_of(function: &Function, mut address: Register) -> Register {
    while let Op::Offset(base, _) = function[address].op {
        address = base;
    }
    address
}

pub fn global_of(function: &Function, address: Register) -> Option<usize> {
    if let Op::Address(Symbol::Global(global)) = function[object_of(function, address)].op {
        Some(global)
    } else {
        None
    }
}

/// The address as another plus a constant.
pub fn split_address(function: &Function, mut address: Register) -> (Register, i64) {
    let mut total = 0i64;
    while let Op::Offset(base, offset) = function[address].op
        && let Some(raw) = function.constant(offset)
    {
        (address, total) = (base, total.wrapping_add(raw as i64));
    }
    (address, total)
}

/// The name of the library function that the instruction calls, if it calls one.
fn library_callee<'m>(module: &'m Module, function: &Function, op: &Op) -> Option<&'m str> {
    let Op::Call { target, .. } = *op else { return None };
    Some(&module.functions[function.callee(target)?]).filter(|it| !it.has_body()).map(|it| it.name.as_str())
}

/// These give no result, and so keep no address.
fn is_bulk_write(name: &str) -> bool {
    ["llvm.memcpy", "llvm.memmove", "llvm.memset"].iter().any(|prefix| name.starts_with(prefix))
}

/// The objects whose address is used for more than reaching into them, or calling them.
pub fn escaping(module: &Module, function: &Function) -> FxHashSet<Register> {
    let mut found = FxHashSet::default();
    let mut escape = |&operand: &Register| found.extend([object_of(function, operand)]);
    for (_, op) in function.body() {
        match op {
            Op::Load { .. } | Op::Binary(Binary::Compare(..), ..) => {}
            Op::Store { value: other, .. } | Op::Offset(_, other) => escape(other),
            _ if library_callee(module, function, op).is_some_and(is_bulk_write) => {}
            Op::Call { arguments, target, .. } if function.callee(*target).is_some() => {
                arguments.iter().for_each(&mut escape)
            }
            _ => op.for_each_operand(&mut escape),
        }
    }
    function.blocks.iter().filter_map(|block| block.exit.operand()).for_each(|operand| escape(&operand));
    found
}

/// The symbols whose addresses the function lets out.
pub fn escaping_symbols(module: &Module, function: &Function) -> Vec<Symbol> {
    let mut symbols: Vec<Symbol> =
        escaping(module, function).into_iter().filter_map(|it| function.symbol(it)).collect();
    symbols.sort_unstable();
    symbols
}

impl<'a> Effects<'a> {
    pub fn of(module: &'a Module) -> Self {
        let mut private: Vec<bool> =
            module.globals.iter().map(|global| global.known && !global.exported).collect();
        let in_code = module.functions.iter().flat_map(|function| escaping_symbols(module, function));
        let in_data = module.globals.iter().flat_map(|global| &global.addresses).map(|&(_, symbol)| symbol);
        for symbol in in_code.chain(in_data).chain(module.inputs.iter().flatten().copied()) {
            if let Symbol::Global(global) = symbol {
                private[global] = false;
            }
        }
        let is_reader = |name: &str| READERS.contains(&name) || LOCATORS.contains(&name);
        let pure = module.functions.iter().map(|it| it.has_body() || is_reader(&it.name)).collect();
        let usual_floats = !module.functions.iter().any(|it| FLOAT_CONTROLS.contains(&it.name.as_str()));
        let mut effects = Self { module, fixed: private.clone(), private, pure, usual_floats };
        let mut callers = vec![Vec::new(); module.functions.len()];
        let mut impure: Vec<usize> = (0..callers.len()).filter(|&index| !effects.pure[index]).collect();
        for (index, function) in module.functions.iter().enumerate() {
            for (_, op) in function.body() {
                match (effects.write(function, op), op) {
                    (Write::At(address, _), _) => {
                        global_of(function, address)
                            .into_iter()
                            .for_each(|global| effects.fixed[global] = false);
                        let is_local = matches!(function[object_of(function, address)].op, Op::Allocate(_));
                        impure.extend((!is_local).then_some(index));
                    }
                    (Write::Anything, _) => impure.push(index),
                    (_, &Op::Call { target, .. }) => {
                        function.callee(target).into_iter().for_each(|it| callers[it].push(index))
                    }
                    _ => {}
                }
            }
        }
        while let Some(index) = impure.pop() {
            effects.pure[index] = false;
            impure.append(&mut callers[index]);
        }
        for (fixed, global) in effects.fixed.iter_mut().zip(&module.globals) {
            *fixed |= global.constant && global.known;
        }
        effects
    }

    pub fn write(&self, function: &Function, op: &Op) -> Write {
        match *op {
            Op::Store { address, value, .. } => {
                Write::At(address, Some(function[value].bits.div_ceil(8).into()))
            }
            Op::Call { ref arguments, .. }
                if library_callee(self.module, function, op).is_some_and(is_bulk_write) =>
            {
                Write::At(arguments[0], function.constant(arguments[2]).map(|length| length as u64))
            }
            Op::Call { target, .. } if !function.callee(target).is_some_and(|callee| self.pure[callee]) => {
                Write::Anything
            }
            // It may be waiting for another thread, or a handler, to have written something.
            Op::Load { volatile: true, .. } => Write::Anything,
            _ => Write::Nothing,
        }
    }

    /// Whether the instruction sets memory to zero, and does nothing else.
    pub fn clears(&self, function: &Function, op: &Op) -> bool {
        let is_memset =
            library_callee(self.module, function, op).is_some_and(|it| it.starts_with("llvm.memset"));
        matches!(op, Op::Call { arguments, .. } if is_memset && function.constant(arguments[1]) == Some(0))
    }

    pub fn is_locator(&self, function: &Function, op: &Op) -> bool {
        library_callee(self.module, function, op).is_some_and(|name| LOCATORS.contains(&name))
    }

    /// Whether control can come back into the function by other ways than its edges.
    pub fn returns_twice(&self, function: &Function) -> bool {
        let names = function.body().filter_map(|(_, op)| library_callee(self.module, function, op));
        names.into_iter().any(|name| RETURNS_TWICE.iter().any(|it| name.ends_with(it)))
    }
}
