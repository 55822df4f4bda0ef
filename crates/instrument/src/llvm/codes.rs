//! The enumerations of LLVM's C API, as open sets of numbers.

macro_rules! codes {
    ($($name:ident { $($constant:ident = $number:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            $(pub const $constant: Self = Self($number);)*
        }
    )*};
}

codes! {
    Opcode {
        NONE = 0, RET = 1, BR = 2, SWITCH = 3, INDIRECT_BR = 4, UNREACHABLE = 7, CALL_BR = 67, FNEG = 66,
        ADD = 8, FADD = 9, SUB = 10, FSUB = 11, MUL = 12, FMUL = 13, UDIV = 14, SDIV = 15, FDIV = 16,
        UREM = 17, SREM = 18, SHL = 20, LSHR = 21, ASHR = 22, AND = 23, OR = 24, XOR = 25,
        ALLOCA = 26, LOAD = 27, STORE = 28, GEP = 29, TRUNC = 30, ZEXT = 31, SEXT = 32, FP_TO_UI = 33,
        FP_TO_SI = 34, UI_TO_FP = 35, SI_TO_FP = 36, FP_TRUNC = 37, FP_EXT = 38, PTR_TO_INT = 39,
        INT_TO_PTR = 40, BIT_CAST = 41, ICMP = 42, FCMP = 43, PHI = 44, CALL = 45, SELECT = 46,
        EXTRACT_ELEMENT = 50, INSERT_ELEMENT = 51, EXTRACT_VALUE = 53,
        INSERT_VALUE = 54, FENCE = 55, CMPXCHG = 56, ATOMIC_RMW = 57, FREEZE = 68,
    }
    TypeKind {
        HALF = 1, FLOAT = 2, DOUBLE = 3, X86_FP80 = 4, FP128 = 5, INTEGER = 8,
        STRUCT = 10, ARRAY = 11, POINTER = 12, VECTOR = 13,
    }
    ValueKind {
        ARGUMENT = 0, BLOCK = 1, FUNCTION = 5, ALIAS = 6, GLOBAL = 8, EXPRESSION = 10,
        ARRAY = 11, STRUCT = 12, VECTOR = 13, UNDEF = 14, ZERO = 15, DATA_ARRAY = 16, DATA_VECTOR = 17,
        INT = 18, FLOAT = 19, NULL = 20, INLINE_ASM = 23, INSTRUCTION = 24, POISON = 25,
    }
    IntPredicate { EQ = 32, NE = 33, UGT = 34, UGE = 35, ULT = 36, ULE = 37, SGT = 38, SGE = 39, SLT = 40, SLE = 41 }
    Linkage { EXTERNAL = 0, WEAK = 5, INTERNAL = 8, PRIVATE = 9 }
}
