//! A safe view of libclang.
//!
//! Every unsafe call here rests on one rule: cursors and types borrow their [`Translation`], so
//! the tree that they point into is alive. libclang answers a question about the wrong kind of
//! cursor or type with an invalid one.
#![allow(unsafe_code)]

mod api;
pub mod kinds;

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use api::*;

pub struct Translation {
    index: Handle,
    unit: Handle,
    main_file: Handle,
}

#[derive(Clone, Copy)]
pub struct Cursor<'a>(RawCursor, &'a Translation);

#[derive(Clone, Copy)]
pub struct Type<'a>(RawType, &'a Translation);

const KEEP_MACROS: u32 = 1;
const SEVERITY_ERROR: c_int = 3;
const WITH_LINE_AND_COLUMN: u32 = 3;
const VISIT_NEXT: c_int = 1;
const LINKAGE_EXTERNAL: c_int = 4;
const VISIBILITY_HIDDEN: c_int = 1;
const STORAGE_EXTERN: c_int = 2;
const EVALUATED_TO_INTEGER: c_int = 1;

impl Translation {
    pub fn parse(path: &Path, flags: &[&str]) -> Result<Self> {
        load()?;
        let clang = casewright_toolchain::llvm_tool("clang")?;
        let mut words = vec![CString::new(clang.as_os_str().as_bytes())?];
        for &flag in flags {
            words.push(CString::new(flag)?);
        }
        let pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        let name = CString::new(path.as_os_str().as_bytes())?;
        let mut this = Self { index: new_index(), unit: null_mut(), main_file: null_mut() };
        let status = unsafe {
            clang_parseTranslationUnit2FullArgv(
                this.index,
                name.as_ptr(),
                pointers.as_ptr(),
                pointers.len() as c_int,
                null_mut(),
                0,
                KEEP_MACROS,
                &mut this.unit,
            )
        };
        ensure!(status == 0, "{}: clang could not start on it with: {}", path.display(), flags.join(" "));
        this.main_file = unsafe { clang_getFile(this.unit, name.as_ptr()) };
        Ok(this)
    }

    /// clang's error messages, each with its file and line.
    pub fn errors(&self) -> Vec<String> {
        let message = |index| unsafe {
            let diagnostic = clang_getDiagnostic(self.unit, index);
            let message = (clang_getDiagnosticSeverity(diagnostic) >= SEVERITY_ERROR)
                .then(|| text(clang_formatDiagnostic(diagnostic, WITH_LINE_AND_COLUMN)));
            clang_disposeDiagnostic(diagnostic);
            message
        };
        (0..unsafe { clang_getNumDiagnostics(self.unit) }).filter_map(message).collect()
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor(unsafe { clang_getTranslationUnitCursor(self.unit) }, self)
    }
}

/// Making an index registers LLVM's targets, which threads must not do at once. It also installs
/// signal handlers, which our workers would inherit.
fn new_index() -> Handle {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    unsafe {
        let index = clang_createIndex(0, 0);
        clang_toggleCrashRecovery(0);
        index
    }
}

impl Drop for Translation {
    fn drop(&mut self) {
        unsafe {
            clang_disposeTranslationUnit(self.unit);
            clang_disposeIndex(self.index);
        }
    }
}

fn text(string: RawString) -> String {
    unsafe {
        let start = clang_getCString(string);
        let text =
            if start.is_null() { String::new() } else { CStr::from_ptr(start).to_string_lossy().into() };
        clang_disposeString(string);
        text
    }
}

extern "C" fn collect_field(cursor: RawCursor, list: *mut c_void) -> c_int {
    // SAFETY: both visits pass a `Vec<RawCursor>` that they alone borrow.
    unsafe { &mut *list.cast::<Vec<RawCursor>>() }.push(cursor);
    VISIT_NEXT
}

extern "C" fn collect_child(cursor: RawCursor, _parent: RawCursor, list: *mut c_void) -> c_int {
    collect_field(cursor, list)
}

/// Declares methods that ask libclang one question about `self`.
macro_rules! questions {
    ($($name:ident: $function:ident -> $answer:ident;)*) => { $(questions!(@$answer $name $function);)* };
    (@Cursor $name:ident $function:ident) => {
        pub fn $name(self) -> Cursor<'a> { Cursor(unsafe { $function(self.0) }, self.1) }
    };
    (@Type $name:ident $function:ident) => {
        pub fn $name(self) -> Type<'a> { Type(unsafe { $function(self.0) }, self.1) }
    };
    (@String $name:ident $function:ident) => {
        pub fn $name(self) -> String { text(unsafe { $function(self.0) }) }
    };
    (@bool $name:ident $function:ident) => {
        pub fn $name(self) -> bool { unsafe { $function(self.0) > 0 } }
    };
    (@Count $name:ident $function:ident) => {
        pub fn $name(self) -> Option<usize> { usize::try_from(unsafe { $function(self.0) }).ok() }
    };
    (@$number:ident $name:ident $function:ident) => {
        pub fn $name(self) -> $number { unsafe { $function(self.0) } }
    };
}

impl<'a> Cursor<'a> {
    questions! {
        name: clang_getCursorSpelling -> String;
        symbol: clang_Cursor_getMangling -> String;
        ty: clang_getCursorType -> Type;
        enum_integer_type: clang_getEnumDeclIntegerType -> Type;
        typedef_target: clang_getTypedefDeclUnderlyingType -> Type;
        referenced: clang_getCursorReferenced -> Cursor;
        first_declaration: clang_getCanonicalCursor -> Cursor;
        definition: clang_getCursorDefinition -> Cursor;
        parent: clang_getCursorSemanticParent -> Cursor;
        initialiser: clang_Cursor_getVarDeclInitializer -> Cursor;
        is_definition: clang_isCursorDefinition -> bool;
        has_static_storage: clang_Cursor_hasVarDeclGlobalStorage -> bool;
        is_thread_local: clang_getCursorTLSKind -> bool;
        is_inline: clang_Cursor_isFunctionInlined -> bool;
        has_attributes: clang_Cursor_hasAttrs -> bool;
        bit_offset: clang_Cursor_getOffsetOfField -> Count;
        bit_width: clang_getFieldDeclBitWidth -> Count;
        enumerator_value: clang_getEnumConstantDeclValue -> i64;
        binary_operator: clang_getCursorBinaryOperatorKind -> i32;
        unary_operator: clang_getCursorUnaryOperatorKind -> i32;
    }

    pub fn kind(self) -> i32 {
        self.0.kind
    }

    /// The same for every cursor of one declaration.
    pub fn identity(self) -> usize {
        self.0.data[0]
    }

    pub fn is_expression(self) -> bool {
        (kinds::cursor::UNEXPOSED..kinds::cursor::FIRST_STATEMENT).contains(&self.kind())
    }

    pub fn children(self) -> Vec<Self> {
        let mut list: Vec<RawCursor> = Vec::new();
        unsafe { clang_visitChildren(self.0, collect_child, (&raw mut list).cast()) };
        list.into_iter().map(|raw| Self(raw, self.1)).collect()
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = unsafe { clang_Cursor_getNumArguments(self.0) };
        (0..count).map(|at| Self(unsafe { clang_Cursor_getArgument(self.0, at as u32) }, self.1)).collect()
    }

    pub fn has_external_linkage(self) -> bool {
        unsafe { clang_getCursorLinkage(self.0) == LINKAGE_EXTERNAL }
    }

    pub fn is_hidden(self) -> bool {
        unsafe { clang_getCursorVisibility(self.0) == VISIBILITY_HIDDEN }
    }

    pub fn says_extern(self) -> bool {
        unsafe { clang_Cursor_getStorageClass(self.0) == STORAGE_EXTERN }
    }

    /// The declaration as C, attributes included.
    pub fn printed(self) -> String {
        text(unsafe { clang_getCursorPrettyPrinted(self.0, null_mut()) })
    }

    pub fn integer_value(self) -> Option<i128> {
        unsafe {
            let result = clang_Cursor_Evaluate(self.0);
            if result.is_null() {
                return None;
            }
            let value = (clang_EvalResult_getKind(result) == EVALUATED_TO_INTEGER).then(|| {
                if clang_EvalResult_isUnsignedInt(result) == 0 {
                    clang_EvalResult_getAsLongLong(result).into()
                } else {
                    clang_EvalResult_getAsUnsigned(result).into()
                }
            });
            clang_EvalResult_dispose(result);
            value
        }
    }

    pub fn in_system_header(self) -> bool {
        unsafe { clang_Location_isInSystemHeader(clang_getCursorLocation(self.0)) != 0 }
    }

    /// The line, after macro expansion, and whether it is in the file that was parsed.
    pub fn line(self) -> (u32, bool) {
        let place = Place::of(unsafe { clang_getCursorLocation(self.0) });
        (place.line, unsafe { clang_File_isEqual(place.file, self.1.main_file) != 0 })
    }

    /// Empty for what the compiler itself declares.
    pub fn file_name(self) -> String {
        text(unsafe { clang_getFileName(Place::of(clang_getCursorLocation(self.0)).file) })
    }

    /// The text of its file, and where it is in that.
    pub fn in_text(self) -> Option<(&'a [u8], Range<usize>)> {
        unsafe {
            let (extent, mut size) = (clang_getCursorExtent(self.0), 0);
            let (start, end) = (Place::of(clang_getRangeStart(extent)), Place::of(clang_getRangeEnd(extent)));
            let file = Some(start.file).filter(|file| !file.is_null())?;
            let bytes = clang_getFileContents(self.1.unit, file, &mut size);
            let range = start.offset as usize..end.offset as usize;
            (!bytes.is_null()).then(|| (std::slice::from_raw_parts(bytes, size), range))
        }
    }
}

/// A location, after macro expansion.
struct Place {
    file: Handle,
    line: u32,
    offset: u32,
}

impl Place {
    fn of(location: RawLocation) -> Self {
        let (mut file, mut line, mut offset) = (null_mut(), 0, 0);
        unsafe { clang_getExpansionLocation(location, &mut file, &mut line, null_mut(), &mut offset) };
        Self { file, line, offset }
    }
}

impl<'a> Type<'a> {
    questions! {
        spelling: clang_getTypeSpelling -> String;
        canonical: clang_getCanonicalType -> Type;
        pointee: clang_getPointeeType -> Type;
        element: clang_getArrayElementType -> Type;
        result: clang_getResultType -> Type;
        named: clang_Type_getNamedType -> Type;
        atomic_value: clang_Type_getValueType -> Type;
        declaration: clang_getTypeDeclaration -> Cursor;
        is_const: clang_isConstQualifiedType -> bool;
        is_volatile: clang_isVolatileQualifiedType -> bool;
        is_variadic: clang_isFunctionTypeVariadic -> bool;
        count: clang_getArraySize -> Count;
        size: clang_Type_getSizeOf -> Count;
        align: clang_Type_getAlignOf -> Count;
    }

    pub fn kind(self) -> i32 {
        self.0.kind
    }

    /// Differs between types that are spelled or qualified differently; zero for an invalid type.
    pub fn identity(self) -> usize {
        self.0.data[0]
    }

    pub fn unqualified(self) -> Self {
        // The one question that libclang cannot take an invalid type for.
        if self.identity() == 0 { self } else { Self(unsafe { clang_getUnqualifiedType(self.0) }, self.1) }
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = unsafe { clang_getNumArgTypes(self.0) };
        (0..count).map(|at| Self(unsafe { clang_getArgType(self.0, at as u32) }, self.1)).collect()
    }

    pub fn fields(self) -> Vec<Cursor<'a>> {
        let mut list: Vec<RawCursor> = Vec::new();
        unsafe { clang_Type_visitFields(self.0, collect_field, (&raw mut list).cast()) };
        list.into_iter().map(|raw| Cursor(raw, self.1)).collect()
    }
}
