//! libclang's numbers for the kinds that we tell apart.

pub mod cursor {
    pub const STRUCT: i32 = 2;
    pub const UNION: i32 = 3;
    pub const ENUM: i32 = 5;
    pub const FIELD: i32 = 6;
    pub const ENUMERATOR: i32 = 7;
    pub const FUNCTION: i32 = 8;
    pub const VARIABLE: i32 = 9;

    pub const TYPEDEF: i32 = 20;
    pub const DESIGNATOR: i32 = 47;
    /// Implicit conversions, `va_arg` and designated initialisers, among others.
    pub const UNEXPOSED: i32 = 100;
    pub const NAME: i32 = 101;
    pub const MEMBER: i32 = 102;
    pub const CALL: i32 = 103;
    pub const INTEGER: i32 = 106;
    pub const CHARACTER: i32 = 110;
    pub const PARENTHESES: i32 = 111;
    pub const UNARY: i32 = 112;
    pub const SUBSCRIPT: i32 = 113;
    pub const BINARY: i32 = 114;
    pub const COMPOUND_ASSIGNMENT: i32 = 115;
    pub const CONDITIONAL: i32 = 116;
    pub const CAST: i32 = 117;
    pub const INITIALISER_LIST: i32 = 119;
    pub const SIZE_OF: i32 = 136;
    pub const FIRST_STATEMENT: i32 = 200;
    pub const BLOCK: i32 = 202;
    pub const IF: i32 = 205;
    pub const SWITCH: i32 = 206;
    pub const WHILE: i32 = 207;
    pub const DO: i32 = 208;
    pub const FOR: i32 = 209;
    pub const RETURN: i32 = 214;
    pub const ASSEMBLY: i32 = 215;
    pub const DECLARATIONS: i32 = 231;
    pub const TRANSLATION_UNIT: i32 = 350;
    pub const MACRO: i32 = 501;
}

pub mod unary {
    /// From this to the next: `++` and `--`, after and before their operand.
    pub const FIRST_STEP: i32 = 1;
    pub const LAST_STEP: i32 = 4;
    pub const ADDRESS_OF: i32 = 5;
    pub const DEREFERENCE: i32 = 6;
    pub const PLUS: i32 = 7;
    pub const MINUS: i32 = 8;
    pub const COMPLEMENT: i32 = 9;
    pub const NOT: i32 = 10;
    /// `__extension__`.
    pub const EXTENSION: i32 = 13;
}

pub mod ty {
    pub const UNEXPOSED: i32 = 1;
    pub const VOID: i32 = 2;
    pub const BOOL: i32 = 3;
    pub const PLAIN_UNSIGNED_CHAR: i32 = 4;
    pub const UNSIGNED_128: i32 = 12;
    pub const PLAIN_SIGNED_CHAR: i32 = 13;
    pub const SIGNED_128: i32 = 20;
    pub const FLOAT: i32 = 21;
    pub const DOUBLE: i32 = 22;
    pub const LONG_DOUBLE: i32 = 23;
    pub const FLOAT_128: i32 = 30;
    pub const FLOAT_16: i32 = 32;
    pub const POINTER: i32 = 101;
    pub const RECORD: i32 = 105;
    pub const ENUM: i32 = 106;
    pub const TYPEDEF: i32 = 107;
    pub const OLD_FUNCTION: i32 = 110;
    pub const FUNCTION: i32 = 111;
    pub const ARRAY: i32 = 112;
    pub const INCOMPLETE_ARRAY: i32 = 114;
    pub const VARIABLE_ARRAY: i32 = 115;
    pub const ELABORATED: i32 = 119;
    pub const ATOMIC: i32 = 177;
}
