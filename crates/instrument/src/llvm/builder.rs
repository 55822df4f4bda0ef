//! Inserts instructions.

use std::ffi::c_char;

use super::{Block, Handle, IntPredicate, Opcode, Type, Value, api};

const UNNAMED: *const c_char = c"".as_ptr();

/// Operations on constants give constants, and insert nothing.
pub struct Builder {
    raw: Handle,
    context: Handle,
}

impl Builder {
    pub(super) fn new(context: Handle) -> Self {
        Self { raw: unsafe { api::LLVMCreateBuilderInContext(context) }, context }
    }

    /// What is inserted takes the instruction's source line.
    pub fn before(&self, instruction: Value) -> &Self {
        unsafe {
            api::LLVMPositionBuilderBefore(self.raw, instruction);
            api::LLVMSetCurrentDebugLocation2(self.raw, api::LLVMInstructionGetDebugLoc(instruction));
        }
        self
    }

    pub fn at_end(&self, block: Block) -> &Self {
        unsafe {
            api::LLVMPositionBuilderAtEnd(self.raw, block);
            api::LLVMSetCurrentDebugLocation2(self.raw, None);
        }
        self
    }

    /// Moves an instruction here from wherever it is.
    pub fn adopt(&self, instruction: Value) {
        unsafe {
            api::LLVMInstructionRemoveFromParent(instruction);
            api::LLVMInsertIntoBuilder(self.raw, instruction);
        }
    }

    pub fn int(&self, bits: u32) -> Type {
        unsafe { api::LLVMIntTypeInContext(self.context, bits) }
    }

    pub fn number(&self, bits: u32, value: u64) -> Value {
        self.int(bits).constant(value)
    }

    /// A constant pointer.
    pub fn address(&self, address: usize) -> Value {
        unsafe {
            api::LLVMConstIntToPtr(
                self.number(64, address as u64),
                api::LLVMPointerTypeInContext(self.context, 0),
            )
        }
    }

    pub fn ret_void(&self) -> Value {
        unsafe { api::LLVMBuildRetVoid(self.raw) }
    }

    pub fn jump(&self, to: Block) -> Value {
        unsafe { api::LLVMBuildBr(self.raw, to) }
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        unsafe { api::LLVMBuildBinOp(self.raw, opcode, left, right, UNNAMED) }
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        unsafe { api::LLVMBuildCast(self.raw, opcode, value, to, UNNAMED) }
    }

    /// Extends or truncates an integer.
    pub fn resize(&self, value: Value, bits: u32, signed: bool) -> Value {
        unsafe { api::LLVMBuildIntCast2(self.raw, value, self.int(bits), signed.into(), UNNAMED) }
    }

    /// The raw bits of a number or a pointer, extended with zeros to 64.
    pub fn to_word(&self, value: Value) -> Value {
        match value.ty().float_bits() {
            _ if value.ty().is_pointer() => self.cast(Opcode::PTR_TO_INT, value, self.int(64)),
            Some(bits) => self.resize(self.cast(Opcode::BIT_CAST, value, self.int(bits)), 64, false),
            None => self.resize(value, 64, false),
        }
    }

    /// Undoes [`Self::to_word`].
    pub fn word_as(&self, word: Value, ty: Type) -> Value {
        match ty.int_bits().or(ty.float_bits()) {
            Some(bits) => self.cast(Opcode::BIT_CAST, self.resize(word, bits, false), ty),
            None => self.cast(Opcode::INT_TO_PTR, word, ty),
        }
    }

    pub fn variable(&self, ty: Type) -> Value {
        unsafe { api::LLVMBuildAlloca(self.raw, ty, UNNAMED) }
    }

    pub fn to_double(&self, value: Value) -> Value {
        unsafe { api::LLVMBuildFPCast(self.raw, value, api::LLVMDoubleTypeInContext(self.context), UNNAMED) }
    }

    pub fn compare(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        unsafe { api::LLVMBuildICmp(self.raw, predicate, left, right, UNNAMED) }
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        unsafe { api::LLVMBuildSelect(self.raw, condition, yes, no, UNNAMED) }
    }

    pub fn extract(&self, aggregate: Value, index: u32) -> Value {
        unsafe { api::LLVMBuildExtractValue(self.raw, aggregate, index, UNNAMED) }
    }

    pub fn load(&self, ty: Type, address: Value) -> Value {
        unsafe { api::LLVMBuildLoad2(self.raw, ty, address, UNNAMED) }
    }

    pub fn store(&self, value: Value, address: Value) -> Value {
        unsafe { api::LLVMBuildStore(self.raw, value, address) }
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (ty, count) = (function.value_type(), arguments.len() as u32);
        unsafe {
            let call = api::LLVMBuildCall2(self.raw, ty, function, arguments.as_ptr(), count, UNNAMED);
            api::LLVMSetInstructionCallConv(call, api::LLVMGetFunctionCallConv(function));
            call
        }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { api::LLVMDisposeBuilder(self.raw) }
    }
}
