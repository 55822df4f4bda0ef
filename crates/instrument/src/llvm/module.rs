//! Modules: reading, linking, running passes and emitting code.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::iter::successors;
use std::ptr::null_mut;
use std::sync::Once;

use anyhow::{Result, anyhow, bail, ensure};

use super::{Builder, Handle, Type, Value, api, bytes_from, c_string, take_message};
use crate::abi::SHADOW_OFFSET;

/// Owns modules, and everything in them. Each thread needs its own.
pub struct Context {
    raw: Handle,
    /// Without a handler to collect them, LLVM prints errors and ends the process.
    errors: Box<RefCell<String>>,
}

pub struct Module<'context> {
    raw: Handle,
    context: &'context Context,
}

/// LLVM takes some settings only as if from a command line, once for the whole process.
fn configure() {
    const SANITIZER: &str = "-asan-use-after-return=never -asan-guard-against-version-mismatch=0 \
        -asan-globals-live-support=0 -asan-with-comdat=0 -asan-destructor-kind=none \
        -asan-stack-dynamic-alloca=0 -asan-use-stack-safety=0";
    // On probed code these passes take two thirds of the back end's time, and gain nothing measurable.
    const BACK_END: &str = "-fast-isel -disable-lsr -disable-cgp -disable-machine-cse -disable-machine-licm \
        -disable-machine-sink -enable-misched=false -disable-tail-duplicate -disable-early-taildup \
        -disable-branch-fold -disable-copyprop -disable-postra-machine-sink -disable-postra-machine-licm \
        -disable-constant-hoisting -x86-cmov-converter=false";
    let line = format!("casewright -asan-mapping-offset={SHADOW_OFFSET} {SANITIZER} {BACK_END}");
    let words: Vec<_> = line.split(' ').map(c_string).collect();
    let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    unsafe {
        api::LLVMInitializeX86TargetInfo();
        api::LLVMInitializeX86Target();
        api::LLVMInitializeX86TargetMC();
        api::LLVMInitializeX86AsmPrinter();
        api::LLVMInitializeX86AsmParser();
        api::LLVMParseCommandLineOptions(pointers.len() as i32, pointers.as_ptr(), c"".as_ptr());
    }
}

extern "C" fn collect_error(info: Handle, errors: *mut c_void) {
    const ERROR: u32 = 0;
    // SAFETY: `errors` is the context's own box, which outlives LLVM's context.
    unsafe {
        if api::LLVMGetDiagInfoSeverity(info) == ERROR {
            let mut errors = (*errors.cast::<RefCell<String>>()).borrow_mut();
            errors.push_str(&take_message(api::LLVMGetDiagInfoDescription(info)));
            errors.push('\n');
        }
    }
}

impl Context {
    pub fn new() -> Result<Self> {
        static CONFIGURED: Once = Once::new();
        api::load()?;
        CONFIGURED.call_once(configure);
        let context = Self { raw: unsafe { api::LLVMContextCreate() }, errors: Box::default() };
        let errors = std::ptr::from_ref(&*context.errors).cast_mut().cast();
        unsafe { api::LLVMContextSetDiagnosticHandler(context.raw, collect_error, errors) };
        Ok(context)
    }

    /// Reads bitcode or, until names are discarded, text.
    pub fn parse(&self, bytes: &[u8]) -> Result<Module<'_>> {
        let (mut module, mut message) = (None, null_mut());
        unsafe {
            let buffer =
                api::LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr(), bytes.len(), c"".as_ptr());
            api::LLVMParseIRInContext(self.raw, buffer, &mut module, &mut message);
        }
        let raw = module.ok_or_else(|| anyhow!("LLVM could not read a module: {}", take_message(message)))?;
        Ok(Module { raw, context: self })
    }

    /// Saves the time that passes spend on naming local values.
    pub fn discard_names(&self) {
        unsafe { api::LLVMContextSetDiscardValueNames(self.raw, 1) }
    }

    fn check(&self) -> Result<()> {
        let errors = self.errors.take();
        let advice =
            "\nthis processor cannot run that assembly; replace the function that holds it with --stub NAME";
        ensure!(
            errors.is_empty(),
            "{}{}",
            errors.trim_end(),
            if errors.contains("<inline asm>") { advice } else { "" }
        );
        Ok(())
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        unsafe { api::LLVMContextDispose(self.raw) }
    }
}

impl Module<'_> {
    pub fn builder(&self) -> Builder {
        Builder::new(self.context.raw)
    }

    pub fn void(&self) -> Type {
        unsafe { api::LLVMVoidTypeInContext(self.context.raw) }
    }

    pub fn int(&self, bits: u32) -> Type {
        unsafe { api::LLVMIntTypeInContext(self.context.raw, bits) }
    }

    pub fn pointer(&self) -> Type {
        unsafe { api::LLVMPointerTypeInContext(self.context.raw, 0) }
    }

    /// The distance between elements of an array of this type.
    pub fn size_of(&self, ty: Type) -> u64 {
        unsafe { api::LLVMABISizeOfType(api::LLVMGetModuleDataLayout(self.raw), ty) }
    }

    /// The bytes that a load or a store of this type touches.
    pub fn store_size_of(&self, ty: Type) -> u64 {
        unsafe { api::LLVMStoreSizeOfType(api::LLVMGetModuleDataLayout(self.raw), ty) }
    }

    pub fn offset_of(&self, record: Type, field: u32) -> u64 {
        unsafe { api::LLVMOffsetOfElement(api::LLVMGetModuleDataLayout(self.raw), record, field) }
    }

    /// Defined or declared. The one just given may be deleted.
    pub fn functions(&self) -> impl Iterator<Item = Value> + use<> {
        successors(unsafe { api::LLVMGetFirstFunction(self.raw) }, |&at| unsafe {
            api::LLVMGetNextFunction(at)
        })
    }

    /// Variables, defined or declared. The one just given may be deleted.
    pub fn globals(&self) -> impl Iterator<Item = Value> + use<> {
        successors(unsafe { api::LLVMGetFirstGlobal(self.raw) }, |&at| unsafe { api::LLVMGetNextGlobal(at) })
    }

    /// What each stands for is its operand.
    pub fn aliases(&self) -> impl Iterator<Item = Value> + use<> {
        successors(unsafe { api::LLVMGetFirstGlobalAlias(self.raw) }, |&at| unsafe {
            api::LLVMGetNextGlobalAlias(at)
        })
    }

    pub fn function(&self, name: &str) -> Option<Value> {
        unsafe { api::LLVMGetNamedFunction(self.raw, c_string(name).as_ptr()) }
    }

    pub fn global(&self, name: &str) -> Option<Value> {
        unsafe { api::LLVMGetNamedGlobal(self.raw, c_string(name).as_ptr()) }
    }

    /// The function of that name, which is added if there is none.
    pub fn declare(&self, name: &str, ty: Type) -> Value {
        self.function(name)
            .unwrap_or_else(|| unsafe { api::LLVMAddFunction(self.raw, c_string(name).as_ptr(), ty) })
    }

    /// Adds a variable with external linkage.
    pub fn define(&self, name: &str, value: Value, read_only: bool) -> Value {
        unsafe {
            let global = api::LLVMAddGlobal(self.raw, value.ty(), c_string(name).as_ptr());
            api::LLVMSetInitializer(global, value);
            api::LLVMSetGlobalConstant(global, read_only.into());
            global
        }
    }

    pub fn triple(&self) -> String {
        unsafe { CStr::from_ptr(api::LLVMGetTarget(self.raw)) }.to_string_lossy().into_owned()
    }

    /// Handles into `other`, and to declarations that it defines, are void afterwards.
    pub fn link(&self, other: Module) -> Result<()> {
        unsafe { api::LLVMLinkModules2(self.raw, other.raw) };
        self.context.check()
    }

    pub fn strip_debug_info(&self) {
        unsafe { api::LLVMStripModuleDebugInfo(self.raw) };
    }

    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut message = null_mut();
        let broken = unsafe { api::LLVMVerifyModule(self.raw, RETURN_STATUS, &mut message) } != 0;
        let message = take_message(message);
        ensure!(!broken, "the instrumented module is malformed: {message}");
        Ok(())
    }

    /// Runs a pipeline that is written as for `opt -passes`.
    pub fn run_passes(&self, passes: &str) -> Result<()> {
        self.with_machine(false, |machine| unsafe {
            let options = api::LLVMCreatePassBuilderOptions();
            let error = api::LLVMRunPasses(self.raw, c_string(passes).as_ptr(), Some(machine), options);
            api::LLVMDisposePassBuilderOptions(options);
            let Some(error) = error else { return Ok(()) };
            let message = api::LLVMGetErrorMessage(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            api::LLVMDisposeErrorMessage(message);
            bail!("LLVM's passes failed: {text}")
        })
    }

    /// A position-independent object file.
    pub fn emit(&self, optimise: bool) -> Result<Vec<u8>> {
        const OBJECT: u32 = 1;
        self.with_machine(optimise, |machine| unsafe {
            let (mut buffer, mut message) = (None, null_mut());
            api::LLVMTargetMachineEmitToMemoryBuffer(machine, self.raw, OBJECT, &mut message, &mut buffer);
            let buffer = buffer.ok_or_else(|| anyhow!("LLVM emitted no code: {}", take_message(message)))?;
            let object = bytes_from(|length| {
                *length = api::LLVMGetBufferSize(buffer);
                api::LLVMGetBufferStart(buffer)
            });
            api::LLVMDisposeMemoryBuffer(buffer);
            Ok(object)
        })
    }

    fn with_machine<T>(&self, optimise: bool, work: impl FnOnce(Handle) -> Result<T>) -> Result<T> {
        const POSITION_INDEPENDENT: u32 = 2;
        const SMALL_CODE: u32 = 3;
        let (mut target, mut message, none) = (None, null_mut(), c"".as_ptr());
        let result = unsafe {
            let triple = api::LLVMGetTarget(self.raw);
            api::LLVMGetTargetFromTriple(triple, &mut target, &mut message);
            let target = target.ok_or_else(|| anyhow!("{}", take_message(message)))?;
            let machine = api::LLVMCreateTargetMachine(
                target,
                triple,
                none,
                none,
                optimise.into(),
                POSITION_INDEPENDENT,
                SMALL_CODE,
            );
            let result = work(machine);
            api::LLVMDisposeTargetMachine(machine);
            result
        };
        self.context.check()?;
        result
    }
}
