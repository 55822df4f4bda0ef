//! Values of every kind, and blocks.

use std::ffi::OsString;
use std::iter::successors;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::{Block, Handle, IntPredicate, Linkage, Opcode, Type, Value, ValueKind};
use super::{api, bytes_from, forward, take_message, text_from};

/// Where the attributes of a function as a whole are.
const WHOLE: u32 = u32::MAX;

fn attribute_kind(name: &str) -> u32 {
    unsafe { api::LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()) }
}

/// Any value.
impl Value {
    forward! {
        fn ty() -> Type = LLVMTypeOf;
        fn kind() -> ValueKind = LLVMGetValueKind;
        fn operand_count() -> u32 = LLVMGetNumOperands;
        fn operand(index: u32) -> Value = LLVMGetOperand;
        fn set_operand(index: u32, operand: Value) = LLVMSetOperand;
        fn replace_with(new: Value) = LLVMReplaceAllUsesWith;
        /// The function of a parameter.
        fn owner() -> Value = LLVMGetParamParent;
        /// Of a constant aggregate, however it is stored.
        fn element(index: u32) -> Option<Value> = LLVMGetAggregateElement;
    }

    fn context(self) -> Handle {
        unsafe { api::LLVMGetTypeContext(self.ty()) }
    }

    /// Of an instruction or a constant expression; otherwise `NONE`.
    pub fn opcode(self) -> Opcode {
        match self.kind() {
            ValueKind::INSTRUCTION => unsafe { api::LLVMGetInstructionOpcode(self) },
            ValueKind::EXPRESSION => unsafe { api::LLVMGetConstOpcode(self) },
            _ => Opcode::NONE,
        }
    }

    pub fn name(self) -> String {
        text_from(|length| unsafe { api::LLVMGetValueName2(self, length) })
    }

    pub fn is_named(self, name: &str) -> bool {
        self.with_name(|own| own == name.as_bytes())
    }

    pub fn name_starts_with(self, start: &str) -> bool {
        self.with_name(|own| own.starts_with(start.as_bytes()))
    }

    fn with_name(self, test: impl FnOnce(&[u8]) -> bool) -> bool {
        let mut length = 0;
        let start = unsafe { api::LLVMGetValueName2(self, &mut length) };
        test(if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } })
    }

    pub fn set_name(self, name: &str) {
        unsafe { api::LLVMSetValueName2(self, name.as_ptr(), name.len()) }
    }

    /// As LLVM prints it. Slow for instructions.
    pub fn print(self) -> String {
        take_message(unsafe { api::LLVMPrintValueToString(self) })
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// One for each use. Collect them before changing any.
    pub fn users(self) -> impl Iterator<Item = Value> {
        successors(unsafe { api::LLVMGetFirstUse(self) }, |&at| unsafe { api::LLVMGetNextUse(at) })
            .map(|at| unsafe { api::LLVMGetUser(at) })
    }

    pub fn is_used(self) -> bool {
        self.users().next().is_some()
    }

    pub fn is_constant(self) -> bool {
        unsafe { api::LLVMIsConstant(self) != 0 }
    }

    /// The value of a constant integer of at most 64 bits, extended with zeros.
    pub fn as_u64(self) -> Option<u64> {
        (self.kind() == ValueKind::INT && self.ty().int_bits()? <= 64)
            .then(|| unsafe { api::LLVMConstIntGetZExtValue(self) })
    }

    /// The raw bits of a constant integer or float of at most 128 bits.
    pub fn as_bits(self) -> Option<u128> {
        let bits = self.ty().int_bits().or(self.ty().float_bits()).filter(|&bits| bits <= 128)?;
        if !matches!(self.kind(), ValueKind::INT | ValueKind::FLOAT) {
            return None;
        }
        let integer = unsafe { api::LLVMConstBitCast(self, api::LLVMIntTypeInContext(self.context(), bits)) };
        // The API has no getter for wider integers.
        integer.as_u64().map(u128::from).or_else(|| {
            let signed: i128 = integer.print().rsplit(' ').next()?.parse().ok()?;
            Some(signed as u128 & u128::MAX >> (128 - bits))
        })
    }

    /// The bytes of a `DATA_ARRAY` or a `DATA_VECTOR`.
    pub fn data(self) -> Option<Vec<u8>> {
        matches!(self.kind(), ValueKind::DATA_ARRAY | ValueKind::DATA_VECTOR)
            .then(|| bytes_from(|length| unsafe { api::LLVMGetRawDataValues(self, length) }))
    }
}

/// Functions and global variables.
impl Value {
    forward! {
        /// A function's type, or the type of what a variable holds.
        fn value_type() -> Type = LLVMGlobalGetValueType;
        fn linkage() -> Linkage = LLVMGetLinkage;
        fn initializer() -> Option<Value> = LLVMGetInitializer;
        fn delete_function() = LLVMDeleteFunction;
        fn delete_global() = LLVMDeleteGlobal;
        fn first_block() -> Option<Block> = LLVMGetFirstBasicBlock;
    }

    pub fn is_declaration(self) -> bool {
        unsafe { api::LLVMIsDeclaration(self) != 0 }
    }

    pub fn has_section(self) -> bool {
        unsafe { api::LLVMGetSection(self).as_ref().is_some_and(|&first| first != 0) }
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::INTERNAL | Linkage::PRIVATE)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        unsafe {
            if self.kind() != ValueKind::ALIAS {
                api::LLVMSetComdat(self, None);
            }
            api::LLVMSetLinkage(self, linkage);
        }
    }

    pub fn is_read_only(self) -> bool {
        unsafe { api::LLVMIsGlobalConstant(self) != 0 }
    }

    pub fn share_among_threads(self) {
        unsafe { api::LLVMSetThreadLocal(self, 0) }
    }

    pub fn is_intrinsic(self) -> bool {
        self.kind() == ValueKind::FUNCTION && unsafe { api::LLVMGetIntrinsicID(self) } != 0
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        (0..unsafe { api::LLVMCountParams(self) }).map(move |index| unsafe { api::LLVMGetParam(self, index) })
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(self.first_block(), |block| block.next())
    }

    /// The one just given may be erased.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn append_block(self) -> Block {
        unsafe { api::LLVMAppendBasicBlockInContext(self.context(), self, c"".as_ptr()) }
    }

    pub fn has_attribute(self, name: &str) -> bool {
        let found = match attribute_kind(name) {
            0 => unsafe { api::LLVMGetStringAttributeAtIndex(self, WHOLE, name.as_ptr(), name.len() as u32) },
            kind => unsafe { api::LLVMGetEnumAttributeAtIndex(self, WHOLE, kind) },
        };
        found.is_some()
    }

    /// The processor's features that a function may use, as in `+avx,+fma`.
    pub fn target_features(self) -> String {
        const KEY: &str = "target-features";
        let found =
            unsafe { api::LLVMGetStringAttributeAtIndex(self, WHOLE, KEY.as_ptr(), KEY.len() as u32) };
        text_from(|length| {
            let mut short = 0;
            let start = found.map(|found| unsafe { api::LLVMGetStringAttributeValue(found, &mut short) });
            *length = short as usize;
            start.unwrap_or(std::ptr::null())
        })
    }

    /// Adds one of LLVM's built-in attributes or, for any other name, a string attribute.
    pub fn add_attribute(self, name: &str) {
        let (context, length) = (self.context(), name.len() as u32);
        unsafe {
            let attribute = match attribute_kind(name) {
                0 => api::LLVMCreateStringAttribute(context, name.as_ptr(), length, name.as_ptr(), 0),
                kind => api::LLVMCreateEnumAttribute(context, kind, 0),
            };
            api::LLVMAddAttributeAtIndex(self, WHOLE, attribute);
        }
    }

    pub fn remove_attribute(self, name: &str) {
        match attribute_kind(name) {
            0 => unsafe {
                api::LLVMRemoveStringAttributeAtIndex(self, WHOLE, name.as_ptr(), name.len() as u32)
            },
            kind => unsafe { api::LLVMRemoveEnumAttributeAtIndex(self, WHOLE, kind) },
        }
    }

    /// What a function's parameter, or a call's argument, points to if that is passed by value.
    pub fn by_value(self, index: u32) -> Option<Type> {
        let get = match self.kind() {
            ValueKind::FUNCTION => api::LLVMGetEnumAttributeAtIndex,
            _ => api::LLVMGetCallSiteEnumAttribute,
        };
        unsafe {
            get(self, index + 1, attribute_kind("byval")).map(|found| api::LLVMGetTypeAttributeValue(found))
        }
    }
}

/// Instructions.
impl Value {
    forward! {
        fn next() -> Option<Value> = LLVMGetNextInstruction;
        fn previous() -> Option<Value> = LLVMGetPreviousInstruction;
        fn block() -> Block = LLVMGetInstructionParent;
        fn erase() = LLVMInstructionEraseFromParent;
        fn int_predicate() -> IntPredicate = LLVMGetICmpPredicate;
        /// Bits for when it holds: 1 equal, 2 greater, 4 less, 8 unordered.
        fn float_predicate() -> u32 = LLVMGetFCmpPredicate;
        /// A call's arguments are its first operands.
        fn argument_count() -> u32 = LLVMGetNumArgOperands;
        fn successor_count() -> u32 = LLVMGetNumSuccessors;
        /// First comes a branch's side for true, and a switch's default.
        fn successor(index: u32) -> Block = LLVMGetSuccessor;
        fn set_successor(index: u32, block: Block) = LLVMSetSuccessor;
        /// The value that leads a switch to this successor, from 1.
        fn case_value(successor: u32) -> Value = LLVMGetSwitchCaseValue;
        fn allocated_type() -> Type = LLVMGetAllocatedType;
        /// What a `getelementptr`'s first index steps over. Also for constant expressions.
        fn source_type() -> Type = LLVMGetGEPSourceElementType;
        fn alignment() -> u32 = LLVMGetAlignment;
        fn set_alignment(bytes: u32) = LLVMSetAlignment;
        /// Also of a function. Zero if unknown.
        fn line() -> u32 = LLVMGetDebugLocLine;
        fn column() -> u32 = LLVMGetDebugLocColumn;
    }

    /// What a call calls; nothing for any other value.
    pub fn callee(self) -> Option<Value> {
        (self.opcode() == Opcode::CALL).then(|| unsafe { api::LLVMGetCalledValue(self) })
    }

    /// Of a conditional branch, a switch or a select.
    pub fn condition(self) -> Option<Value> {
        match self.opcode() {
            Opcode::BR if self.successor_count() == 2 => Some(self.operand(0)),
            Opcode::SWITCH | Opcode::SELECT => Some(self.operand(0)),
            _ => None,
        }
    }

    pub fn successors(self) -> impl Iterator<Item = Block> {
        (0..self.successor_count()).map(move |index| self.successor(index))
    }

    pub fn incoming(self) -> impl Iterator<Item = (Value, Block)> {
        (0..unsafe { api::LLVMCountIncoming(self) }).map(move |at| unsafe {
            (api::LLVMGetIncomingValue(self, at), api::LLVMGetIncomingBlock(self, at))
        })
    }

    /// Of `extractvalue` and `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        unsafe {
            std::slice::from_raw_parts(api::LLVMGetIndices(self), api::LLVMGetNumIndices(self) as usize)
        }
        .to_vec()
    }

    pub fn is_volatile(self) -> bool {
        unsafe { api::LLVMGetVolatile(self) != 0 }
    }

    pub fn is_atomic(self) -> bool {
        unsafe { api::LLVMGetOrdering(self) != 0 }
    }

    pub fn set_volatile(self) {
        unsafe { api::LLVMSetVolatile(self, 1) }
    }

    fn nosanitize(self) -> u32 {
        const NAME: &str = "nosanitize";
        unsafe { api::LLVMGetMDKindIDInContext(self.context(), NAME.as_ptr(), NAME.len() as u32) }
    }

    /// Whether the instruction is part of a check, rather than of the user's code.
    pub fn is_unsanitized(self) -> bool {
        unsafe { api::LLVMGetMetadata(self, self.nosanitize()) }.is_some()
    }

    pub fn set_unsanitized(self) {
        unsafe {
            let empty = api::LLVMMDNodeInContext(self.context(), [].as_ptr(), 0);
            api::LLVMSetMetadata(self, self.nosanitize(), empty);
        }
    }

    /// Stands for the source file of an instruction or a function: equal keys mean the same file.
    pub fn file_key(self) -> usize {
        unsafe { api::LLVMGetDebugLocFilename(self, &mut 0) as usize }
    }

    /// The source file of an instruction or a function whose line is known.
    pub fn file(self) -> PathBuf {
        let part = |get: unsafe fn(Value, *mut u32) -> *const std::ffi::c_char| {
            OsString::from_vec(bytes_from(|length| {
                let mut short = 0;
                let start = unsafe { get(self, &mut short) };
                *length = short as usize;
                start
            }))
        };
        PathBuf::from(part(api::LLVMGetDebugLocDirectory)).join(part(api::LLVMGetDebugLocFilename))
    }
}

impl Block {
    forward! {
        fn next() -> Option<Block> = LLVMGetNextBasicBlock;
        fn first() -> Option<Value> = LLVMGetFirstInstruction;
        fn terminator() -> Value = LLVMGetBasicBlockTerminator;
        fn function() -> Value = LLVMGetBasicBlockParent;
        fn as_value() -> Value = LLVMBasicBlockAsValue;
        fn move_before(other: Block) = LLVMMoveBasicBlockBefore;
        fn delete() = LLVMDeleteBasicBlock;
    }

    /// The one just given may be erased, and what is inserted right after it is skipped.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(self.first(), |instruction| instruction.next())
    }
}
