//! Turns a module with probes into an object file that keeps the contract in [`crate::abi`].

use anyhow::Result;

use crate::abi;
use crate::expand::OWN_PREFIX;
use crate::link::{hide, take_array};
use crate::llvm::{Linkage, Module, Opcode, Value};

/// A short pipeline: most of the gain is from inlining the probes and allocating registers.
const OPTIMISATIONS: &str = "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg)";

/// Whether the address is only ever read through.
fn is_only_read(address: Value) -> bool {
    address.users().all(|user| match user.opcode() {
        Opcode::LOAD => true,
        Opcode::GEP => is_only_read(user),
        _ => false,
    })
}

fn list_writable(module: &Module) {
    let builder = module.builder();
    let is_writable = |global: &Value| {
        !global.is_declaration()
            && !global.is_read_only()
            && !global.name_starts_with(OWN_PREFIX)
            && !is_only_read(*global)
    };
    let span = |global: Value| [global, builder.address(module.size_of(global.value_type()) as usize)];
    let mut words: Vec<Value> = module.globals().filter(is_writable).flat_map(span).collect();
    words.extend([module.pointer().zero(); 2]);
    module.define(abi::WRITABLE, module.pointer().array_of(&words), true);
}

fn prepare_routine(function: Value) {
    // The back end calls `memcpy` and its like by name, and must not find the user's own.
    function.set_name(&format!("unit.{}", function.name()));
    function.add_attribute("sanitize_address");
}

fn export_poisoning(module: &Module) {
    take_array(module, "llvm.global_ctors");
    take_array(module, "llvm.used");
    take_array(module, "llvm.compiler.used");
    if let Some(constructor) = module.function("asan.module_ctor") {
        constructor.set_name(abi::POISON_GLOBALS);
        constructor.set_linkage(Linkage::EXTERNAL);
    }
}

pub fn emit(module: &Module, routines: &[Value], optimise: bool) -> Result<Vec<u8>> {
    module.strip_debug_info();
    routines.iter().copied().for_each(prepare_routine);
    for function in module.functions().filter(|function| !function.is_declaration()) {
        // The optimiser must leave library calls to the runner, and null pointers to fault.
        function.add_attribute("no-builtins");
        function.add_attribute("null_pointer_is_valid");
    }
    hide(module);
    module.run_passes("globaldce")?;
    list_writable(module);
    module.run_passes("asan,always-inline")?;
    export_poisoning(module);
    if optimise {
        module.run_passes(OPTIMISATIONS)?;
    }
    if cfg!(test) || std::env::var_os("CASEWRIGHT_VERIFY").is_some() {
        module.verify()?;
    }
    module.emit(optimise)
}
