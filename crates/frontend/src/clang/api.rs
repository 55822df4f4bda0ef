//! The part of libclang's C interface that we use, as `clang-c/Index.h` declares it.

use std::ffi::{c_char, c_int, c_longlong, c_uint, c_ulonglong, c_void};

pub type Handle = *mut c_void;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawCursor {
    pub kind: c_int,
    extra: c_int,
    pub data: [usize; 3],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawType {
    pub kind: c_int,
    pub data: [usize; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawString {
    data: usize,
    flags: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawLocation {
    data: [usize; 2],
    offset: c_uint,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawRange {
    data: [usize; 2],
    offsets: [c_uint; 2],
}

type ChildVisitor = extern "C" fn(RawCursor, RawCursor, *mut c_void) -> c_int;
type FieldVisitor = extern "C" fn(RawCursor, *mut c_void) -> c_int;

casewright_toolchain::dynamic_api! {
    from casewright_toolchain::load_libclang;
    fn clang_createIndex(exclude_precompiled: c_int, display_diagnostics: c_int) -> Handle;
    fn clang_disposeIndex(index: Handle);
    fn clang_toggleCrashRecovery(enabled: c_uint);
    fn clang_parseTranslationUnit2FullArgv(
        index: Handle, file: *const c_char, arguments: *const *const c_char, argument_count: c_int,
        unsaved: Handle, unsaved_count: c_uint, options: c_uint, unit: *mut Handle,
    ) -> c_int;
    fn clang_disposeTranslationUnit(unit: Handle);
    fn clang_getTranslationUnitCursor(unit: Handle) -> RawCursor;
    fn clang_getNumDiagnostics(unit: Handle) -> c_uint;
    fn clang_getDiagnostic(unit: Handle, index: c_uint) -> Handle;
    fn clang_getDiagnosticSeverity(diagnostic: Handle) -> c_int;
    fn clang_formatDiagnostic(diagnostic: Handle, options: c_uint) -> RawString;
    fn clang_disposeDiagnostic(diagnostic: Handle);
    fn clang_getCString(string: RawString) -> *const c_char;
    fn clang_disposeString(string: RawString);

    fn clang_visitChildren(parent: RawCursor, visitor: ChildVisitor, data: *mut c_void) -> c_uint;
    fn clang_getCursorSpelling(cursor: RawCursor) -> RawString;
    fn clang_getCursorPrettyPrinted(cursor: RawCursor, policy: Handle) -> RawString;
    fn clang_Cursor_getMangling(cursor: RawCursor) -> RawString;
    fn clang_getCursorType(cursor: RawCursor) -> RawType;
    fn clang_getCursorReferenced(cursor: RawCursor) -> RawCursor;
    fn clang_getCanonicalCursor(cursor: RawCursor) -> RawCursor;
    fn clang_getCursorDefinition(cursor: RawCursor) -> RawCursor;
    fn clang_getCursorSemanticParent(cursor: RawCursor) -> RawCursor;
    fn clang_Cursor_getVarDeclInitializer(cursor: RawCursor) -> RawCursor;
    fn clang_Cursor_hasVarDeclGlobalStorage(cursor: RawCursor) -> c_int;
    fn clang_isCursorDefinition(cursor: RawCursor) -> c_uint;
    fn clang_getCursorLinkage(cursor: RawCursor) -> c_int;
    fn clang_getCursorVisibility(cursor: RawCursor) -> c_int;
    fn clang_getCursorTLSKind(cursor: RawCursor) -> c_int;
    fn clang_Cursor_getStorageClass(cursor: RawCursor) -> c_int;
    fn clang_Cursor_isFunctionInlined(cursor: RawCursor) -> c_uint;
    fn clang_Cursor_hasAttrs(cursor: RawCursor) -> c_uint;
    fn clang_Cursor_getNumArguments(cursor: RawCursor) -> c_int;
    fn clang_Cursor_getArgument(cursor: RawCursor, index: c_uint) -> RawCursor;
    fn clang_Cursor_getOffsetOfField(cursor: RawCursor) -> c_longlong;
    fn clang_getFieldDeclBitWidth(cursor: RawCursor) -> c_int;
    fn clang_getEnumConstantDeclValue(cursor: RawCursor) -> c_longlong;
    fn clang_getEnumDeclIntegerType(cursor: RawCursor) -> RawType;
    fn clang_getTypedefDeclUnderlyingType(cursor: RawCursor) -> RawType;
    fn clang_getCursorBinaryOperatorKind(cursor: RawCursor) -> c_int;
    fn clang_getCursorUnaryOperatorKind(cursor: RawCursor) -> c_int;
    fn clang_Cursor_Evaluate(cursor: RawCursor) -> Handle;
    fn clang_EvalResult_getKind(result: Handle) -> c_int;
    fn clang_EvalResult_isUnsignedInt(result: Handle) -> c_uint;
    fn clang_EvalResult_getAsUnsigned(result: Handle) -> c_ulonglong;
    fn clang_EvalResult_getAsLongLong(result: Handle) -> c_longlong;
    fn clang_EvalResult_dispose(result: Handle);

    fn clang_getCursorLocation(cursor: RawCursor) -> RawLocation;
    fn clang_getCursorExtent(cursor: RawCursor) -> RawRange;
    fn clang_getRangeStart(range: RawRange) -> RawLocation;
    fn clang_getRangeEnd(range: RawRange) -> RawLocation;
    fn clang_getFileContents(unit: Handle, file: Handle, size: *mut usize) -> *const u8;
    fn clang_getFileName(file: Handle) -> RawString;
    fn clang_Location_isInSystemHeader(location: RawLocation) -> c_int;
    fn clang_getExpansionLocation(
        location: RawLocation, file: *mut Handle, line: *mut c_uint, column: *mut c_uint, offset: *mut c_uint,
    );
    fn clang_getFile(unit: Handle, name: *const c_char) -> Handle;
    fn clang_File_isEqual(one: Handle, other: Handle) -> c_int;

    fn clang_getTypeSpelling(ty: RawType) -> RawString;
    fn clang_getCanonicalType(ty: RawType) -> RawType;
    fn clang_getUnqualifiedType(ty: RawType) -> RawType;
    fn clang_getTypeDeclaration(ty: RawType) -> RawCursor;
    fn clang_isConstQualifiedType(ty: RawType) -> c_uint;
    fn clang_isVolatileQualifiedType(ty: RawType) -> c_uint;
    fn clang_getPointeeType(ty: RawType) -> RawType;
    fn clang_getArrayElementType(ty: RawType) -> RawType;
    fn clang_getArraySize(ty: RawType) -> c_longlong;
    fn clang_getResultType(ty: RawType) -> RawType;
    fn clang_getNumArgTypes(ty: RawType) -> c_int;
    fn clang_getArgType(ty: RawType, index: c_uint) -> RawType;
    fn clang_isFunctionTypeVariadic(ty: RawType) -> c_uint;
    fn clang_Type_getNamedType(ty: RawType) -> RawType;
    fn clang_Type_getValueType(ty: RawType) -> RawType;
    fn clang_Type_getSizeOf(ty: RawType) -> c_longlong;
    fn clang_Type_getAlignOf(ty: RawType) -> c_longlong;
    fn clang_Type_visitFields(ty: RawType, visitor: FieldVisitor, data: *mut c_void) -> c_uint;
}
