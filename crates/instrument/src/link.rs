//! Makes one module of the unit's files, with stubs in place and nothing that cannot run.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use casewright_model::{RENAMED_MAIN, StubOrigin, THUNK_FILE, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi;
use crate::checks::base;
use crate::compile::Bitcode;
use crate::llvm::{Context, Linkage, Module, Value};
use crate::mapping::{Mapping, Mappings};
use crate::references::References;

pub struct Linked<'context> {
    pub module: Module<'context>,
    /// The functions that are under test.
    pub wanted: FxHashMap<Value, Mapping>,
}

/// Whether the user wrote the function in C, as opposed to the thunk or the compiler's own headers.
pub fn is_routine(function: Value) -> bool {
    !function.is_declaration()
        && function.line() != 0
        && !function.has_attribute("naked")
        && !function.file().ends_with(THUNK_FILE)
}

pub fn link<'context>(
    context: &'context Context,
    unit: &Unit,
    bitcode: &[Bitcode],
) -> Result<Linked<'context>> {
    let (first, others) = bitcode.split_first().context("there is no file to build")?;
    let module = context.parse(&first.0)?;
    let triple = module.triple();
    ensure!(triple.starts_with("x86_64"), "code for {triple} cannot be run here, only code for x86-64");
    let mut mappings = Mappings::read(&module)?;
    redirect_stubs(&module, unit, true);
    // Linking may rename a static function or replace a weak one, so the mappings wait by name.
    let mut mapped: FxHashMap<String, Mapping> = FxHashMap::default();
    for function in module.functions().filter(|&function| is_routine(function)) {
        mapped.extend(mappings.take(function).map(|mapping| (profile_name(function), mapping)));
    }
    for other in others {
        let other = context.parse(&other.0)?;
        redirect_stubs(&other, unit, false);
        other
            .function(RENAMED_MAIN)
            .filter(|main| !main.is_declaration())
            .inspect(|main| main.set_linkage(Linkage::WEAK));
        disown(&other);
        module.link(other).context("the files cannot be linked")?;
    }
    let mut wanted: FxHashMap<Value, Mapping> = (module.functions().filter(|&function| is_routine(function)))
        .filter_map(|function| Some((function, mapped.remove(&profile_name(function))?)))
        .collect();
    keep_wanted(&module, unit, &mut wanted);
    gather_constructors(&module);
    expose_unnamed_roots(&module);
    let kept: Vec<Value> = module.functions().filter(|function| wanted.contains_key(function)).collect();
    prune(&module, &kept)?;
    Ok(Linked { module, wanted })
}

/// Marks a function that comes from one of the other files.
const FOREIGN: &str = "casewright-foreign";

fn disown(module: &Module) {
    module
        .functions()
        .filter(|function| !function.is_declaration())
        .for_each(|function| function.add_attribute(FOREIGN));
}

/// A name that is unique among the functions of the file under test, and empty for the others.
fn profile_name(function: Value) -> String {
    if function.has_attribute(FOREIGN) { String::new() } else { source_name(function) }
}

/// Without the suffix that linking gives to a static function whose name is taken.
pub fn source_name(function: Value) -> String {
    let name = function.name();
    let name = name.split('.').next().unwrap_or_default();
    if name == RENAMED_MAIN { "main" } else { name }.to_owned()
}

fn redirect_stubs(module: &Module, unit: &Unit, under_test: bool) {
    for (index, stub) in unit.stubs.iter().enumerate().filter(|(_, stub)| stub.origin != StubOrigin::Callback)
    {
        let Some(function) = module.function(if stub.symbol == "main" { RENAMED_MAIN } else { &stub.symbol })
        else {
            continue;
        };
        // A static function of the same name is another function, unless it is the one to replace.
        if !function.is_local() || (under_test && stub.origin == StubOrigin::Replaced) {
            function.replace_with(module.declare(&format!("casewright_stub_{index}"), function.value_type()));
            function.delete_function();
        }
    }
}

fn keep_wanted(module: &Module, unit: &Unit, wanted: &mut FxHashMap<Value, Mapping>) {
    let mut references = References::default();
    let thunks: Vec<Value> =
        unit.entries().filter_map(|entry| module.function(&format!("casewright_call_{}", entry.0))).collect();
    let entries =
        thunks.iter().flat_map(|&thunk| references.of(thunk)).filter(|entry| wanted.contains_key(entry));
    // A header's functions are the file's own only if the file exists to compile them.
    let mut own: FxHashSet<PathBuf> = entries.map(Value::file).collect();
    own.extend(unit.files.first().map(|file| file.path.clone()));
    let is_own =
        |path: &Path| own.contains(path) || path.extension().is_some_and(|extension| extension != "h");
    wanted.retain(|function, mapping| is_own(&function.file()) || mapping.main_file().is_some_and(is_own));
    if unit.entries_named {
        let reached = references.closure(thunks);
        wanted.retain(|function, _| reached.contains(function));
    }
}

/// Removes one of LLVM's special arrays, and gives its elements.
pub fn take_array(module: &Module, name: &str) -> Vec<Value> {
    let Some(array) = module.global(name) else { return Vec::new() };
    let elements = array.initializer().map(|value| value.operands().collect()).unwrap_or_default();
    array.delete_global();
    elements
}

fn gather_constructors(module: &Module) {
    let mut constructors = take_array(module, "llvm.global_ctors");
    constructors.sort_by_key(|entry| entry.operand(0).as_u64());
    let builder = module.builder();
    builder.at_end(module.declare(abi::CONSTRUCT, module.void().function(&[])).append_block());
    for constructor in constructors.iter().map(|entry| entry.operand(1)) {
        // The C library passes `main`'s arguments, for those constructors that want them.
        let arguments: Vec<Value> = constructor.parameters().map(|parameter| parameter.ty().zero()).collect();
        builder.call(constructor, &arguments);
    }
    builder.ret_void();
}

/// Destructors, what is marked `used`, and what an alias stands for can be reached without their own
/// names. So no proof may take them for private.
fn expose_unnamed_roots(module: &Module) {
    let destructors = take_array(module, "llvm.global_dtors").into_iter().map(|entry| entry.operand(1));
    let used = ["llvm.used", "llvm.compiler.used"].into_iter().flat_map(|name| take_array(module, name));
    let aliased = module.aliases().filter(|alias| !alias.is_local()).map(|alias| base(alias.operand(0)));
    let roots = destructors.chain(used).chain(aliased).filter(|root| root.linkage() == Linkage::INTERNAL);
    roots.for_each(|root| root.set_linkage(Linkage::EXTERNAL));
}

/// Makes private all but the exports, and gives the name and the former linkage of each.
pub fn hide(module: &Module) -> Vec<(String, Linkage)> {
    let is_export = |name: &str| name.starts_with("casewright_") && name != RENAMED_MAIN;
    let mut hidden = Vec::new();
    for symbol in module.functions().chain(module.globals()).chain(module.aliases()) {
        if !symbol.is_declaration() && !symbol.is_local() && !is_export(&symbol.name()) {
            hidden.push((symbol.name(), symbol.linkage()));
            symbol.set_linkage(Linkage::INTERNAL);
        }
    }
    hidden
}

/// Deletes what neither the exports nor the `kept` functions need. What is left keeps its
/// visibility, which tells a proof who else could call or change it.
fn prune(module: &Module, kept: &[Value]) -> Result<()> {
    let anchor = module.define("casewright_kept", module.pointer().array_of(kept), true);
    let public = hide(module);
    module.run_passes("globaldce")?;
    anchor.delete_global();
    for (name, linkage) in public {
        module.function(&name).or_else(|| module.global(&name)).inspect(|symbol| symbol.set_linkage(linkage));
    }
    share_thread_locals(module);
    Ok(())
}

/// Tests run on one thread, and plain variables need no help from the loader.
fn share_thread_locals(module: &Module) {
    module.globals().for_each(Value::share_among_threads);
    let Some(lookup) = module.function("llvm.threadlocal.address.p0") else { return };
    for call in lookup.users().collect::<Vec<_>>() {
        call.replace_with(call.operand(0));
        call.erase();
    }
}
