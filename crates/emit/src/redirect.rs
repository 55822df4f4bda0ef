//! The header that sends the code's calls to stubs. Only the user's files see it, so the support
//! code, the profile's runtime and the sanitizers still reach the real functions.

use casewright_files::STAMP;
use casewright_model::{ALLOCATORS, SourceKind, Stub};

use crate::c::declare::declare;
use crate::context::{Context, is_redirected};

const EXITS: [&str; 4] = ["exit", "_exit", "_Exit", "quick_exit"];

const LINE_MACROS: &str = "
/* A replaced function's name means its stub, except on the line of its definition. */
#define CW_SECOND(first, second, ...) second
#define CW_CHOOSE(...) CW_SECOND(__VA_ARGS__, ~)
#define CW_JOIN(prefix, line) prefix##line
#define CW_BY_LINE(prefix, line, otherwise) CW_CHOOSE(CW_JOIN(prefix, line), otherwise)
";

pub fn header(context: &Context) -> String {
    let (unit, program) = (context.unit, context.program);
    let is_the_librarys = |name: &&str| {
        !program.routines.iter().any(|routine| routine.name == *name)
            && !unit.stubs.iter().any(|stub| stub.name == *name)
    };
    let mut text = format!("/* Sends calls that the code under test makes to stand-ins. {STAMP} */\n");
    text += &unit.prologue;
    let allocates = unit.sources.iter().any(|source| source.kind == SourceKind::FailingAllocation);
    for name in ALLOCATORS.into_iter().filter(|_| allocates).filter(is_the_librarys) {
        text += &format!("#pragma redefine_extname {name} cw_{name}\n");
    }
    for name in EXITS.into_iter().filter(is_the_librarys) {
        text += &format!("#pragma redefine_extname {name} cw_exit\n");
    }
    let mut replaced = String::new();
    for (stub, names) in unit.stubs.iter().zip(&context.stubs).filter(|(stub, _)| is_redirected(stub)) {
        match stub.defined_on {
            Some(line) => replaced += &replacement(context, stub, &names.function, line),
            None if stub.symbol == stub.name => {
                text += &format!("#pragma redefine_extname {} {}\n", stub.name, names.function)
            }
            // The pragma gives way to the name that a header has chosen; the assembler does not.
            None => text += &format!("__asm__(\".set {}, {}\");\n", stub.symbol, names.function),
        }
    }
    if replaced.is_empty() { text } else { text + LINE_MACROS + &replaced }
}

/// Turns the definition into a declaration of the stub, followed by a function that nothing calls.
fn replacement(context: &Context, stub: &Stub, function: &str, line: u32) -> String {
    let name = &stub.name;
    let original =
        declare(&context.unit.types[stub.result].spelling, &format!("cw_original_{name}(__VA_ARGS__)"));
    format!(
        "#define {name} CW_BY_LINE(CW_{name}_AT_, __LINE__, {function})\n\
         #define CW_{name}_AT_{line} ~, CW_{name}_DEFINITION\n\
         #define CW_{name}_DEFINITION(...) {function}(__VA_ARGS__); __attribute__((__unused__)) static {original}\n"
    )
}
