//! Types, and the constants that are made from them.

use std::ffi::CStr;

use super::{Type, TypeKind, Value, api, forward};

impl Type {
    forward! {
        fn kind() -> TypeKind = LLVMGetTypeKind;
        /// Of an array or a vector.
        fn element() -> Type = LLVMGetElementType;
        fn field(index: u32) -> Type = LLVMStructGetTypeAtIndex;
        fn zero() -> Value = LLVMConstNull;
    }

    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == TypeKind::INTEGER).then(|| unsafe { api::LLVMGetIntTypeWidth(self) })
    }

    pub fn float_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::HALF => Some(16),
            TypeKind::FLOAT => Some(32),
            TypeKind::DOUBLE => Some(64),
            TypeKind::X86_FP80 => Some(80),
            TypeKind::FP128 => Some(128),
            _ => None,
        }
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::POINTER
    }

    pub fn is_sized(self) -> bool {
        unsafe { api::LLVMTypeIsSized(self) != 0 }
    }

    pub fn is_variadic(self) -> bool {
        unsafe { api::LLVMIsFunctionVarArg(self) != 0 }
    }

    /// Whether this is a struct whose name starts so. Linking adds suffixes to names.
    pub fn is_struct_named(self, prefix: &str) -> bool {
        if self.kind() != TypeKind::STRUCT || unsafe { api::LLVMIsLiteralStruct(self) } != 0 {
            return false;
        }
        let name = unsafe { api::LLVMGetStructName(self) };
        !name.is_null() && unsafe { CStr::from_ptr(name) }.to_bytes().starts_with(prefix.as_bytes())
    }

    /// The type of functions that return this.
    pub fn function(self, parameters: &[Type]) -> Type {
        unsafe { api::LLVMFunctionType(self, parameters.as_ptr(), parameters.len() as u32, 0) }
    }

    /// An integer of this type; bits that do not fit are dropped.
    pub fn constant(self, value: u64) -> Value {
        let spare = 64u32.saturating_sub(self.int_bits().unwrap_or(64));
        unsafe { api::LLVMConstInt(self, value << spare >> spare, 0) }
    }

    /// A constant array with elements of this type.
    pub fn array_of(self, values: &[Value]) -> Value {
        unsafe { api::LLVMConstArray2(self, values.as_ptr(), values.len() as u64) }
    }
}
