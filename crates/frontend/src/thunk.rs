//! The C text through which the executor calls the code, so that clang deals with the ABI.

use std::fmt::Write;

use anyhow::{Context, Result};
use casewright_model::{
    Callee, Field, Form, Function, MAX_VARARGS, Number, Stub, THUNK_FILE, TypeId, TypeKind, Unit,
};

use crate::hints::Hints;
use crate::infer::Origins;
use crate::linked::Linked;
use crate::syntax::CType;

const PRELUDE: &str = r#"
#define CASEWRIGHT_THUNK __attribute__((no_profile_instrument_function, no_sanitize("undefined"), no_builtin))
void casewright_stub(int, void *, void **);
/* Defined nowhere, so a call ends the run as invalid. */
void casewright_precondition_failed(void);
"#;

pub fn write(linked: &Linked, unit: &Unit, origins: &Origins, hints: &Hints) -> Result<String> {
    let path = &unit.files[0].path;
    let path = (path.to_str().filter(|path| !path.contains(['"', '\n']))).with_context(|| {
        format!("{}: C cannot include a file whose path has such characters", path.display())
    })?;
    let mut text = format!(
        "{}#define main {}\n#include \"{path}\"\n{PRELUDE}",
        unit.prologue,
        casewright_model::RENAMED_MAIN
    );
    for name in &unit.inline_only {
        writeln!(text, "{}extern __typeof__({name}) {name};", undefine(name))?;
    }
    for (index, stub) in unit.stubs.iter().enumerate() {
        write_stub(&mut text, unit, index, stub)?;
    }
    let mut callees = String::new();
    for callee in &unit.callees {
        match callee {
            Callee::Existing { name } => write!(callees, "(void *){name}, ")?,
            Callee::Stub(stub) => write!(callees, "(void *)casewright_stub_{}, ", stub.0)?,
            Callee::Helper { name, definition } => {
                write!(text, "CASEWRIGHT_THUNK {definition}")?;
                write!(callees, "(void *){name}, ")?;
            }
        }
    }
    writeln!(text, "void *casewright_callees[] = {{{callees}0}};")?;
    write_globals(&mut text, linked, unit, origins)?;
    for (index, (function, &routine)) in unit.functions.iter().zip(&origins.functions).enumerate() {
        write_call(&mut text, unit, index, function, linked.parameter_types(routine), hints)?;
    }
    Ok(text)
}

/// A header may hide a function behind a macro of the same name.
fn undefine(name: &str) -> String {
    if name == "main" { String::new() } else { format!("#undef {name}\n") }
}

/// A type that is passed like this one, and that needs none of the file's typedefs.
fn passed_as(unit: &Unit, ty: TypeId) -> String {
    let ty = &unit.types[ty];
    match ty.kind {
        TypeKind::Void => "void".into(),
        TypeKind::Pointer { .. } => "void *".into(),
        TypeKind::Number { number: Number::BOOL, .. } => "_Bool".into(),
        TypeKind::Number { number: Number::Int { bits, signed }, .. } => {
            let name = [(8, "char"), (16, "short"), (32, "int"), (64, "long")]
                .iter()
                .find(|(width, _)| *width == bits);
            format!(
                "{} {}",
                if signed { "signed" } else { "unsigned" },
                name.map_or("__int128", |(_, name)| name)
            )
        }
        _ => format!("__typeof__({})", ty.spelling),
    }
}

fn write_stub(text: &mut String, unit: &Unit, index: usize, stub: &Stub) -> std::fmt::Result {
    let declare =
        |(at, parameter): (usize, &Field)| format!("{} casewright_{at}", passed_as(unit, parameter.ty));
    let mut parameters: Vec<String> = stub.parameters.iter().enumerate().map(declare).collect();
    match (parameters.is_empty(), stub.variadic) {
        (true, _) => parameters.push("void".into()),
        (false, true) => parameters.push("...".into()),
        (false, false) => {}
    }
    let result = passed_as(unit, stub.result);
    let addresses: String = (0..stub.parameters.len()).map(|at| format!("&casewright_{at}, ")).collect();
    writeln!(text, "CASEWRIGHT_THUNK {result} casewright_stub_{index}({})\n{{", parameters.join(", "))?;
    writeln!(text, "    void *casewright_arguments[] = {{{addresses}0}};")?;
    if result == "void" {
        return writeln!(text, "    casewright_stub({index}, 0, casewright_arguments);\n}}");
    }
    writeln!(text, "    {result} casewright_result = {{0}};")?;
    writeln!(text, "    casewright_stub({index}, &casewright_result, casewright_arguments);")?;
    writeln!(text, "    return casewright_result;\n}}")
}

/// Each global gets a second name for its symbol, so its declaration's type and `const` do not matter.
fn write_globals(text: &mut String, linked: &Linked, unit: &Unit, origins: &Origins) -> std::fmt::Result {
    let mut addresses = String::new();
    for (index, (global, &origin)) in unit.globals.iter().zip(&origins.globals).enumerate() {
        let (symbol, ty) = (&linked.statics[origin].variable.symbol, &unit.types[global.ty]);
        let alias = format!("casewright_global_{index}");
        if global.undefined {
            let (size, align) = (ty.size, ty.align.max(1));
            writeln!(
                text,
                "char {alias}[{size}] __asm__(\"{symbol}\") __attribute__((aligned({align}))) = {{0}};"
            )?;
        } else if global.visible {
            text.push_str(&undefine(&global.name));
            write!(addresses, "(void *)&{}, ", global.name)?;
            continue;
        } else {
            writeln!(text, "extern char {alias}[] __asm__(\"{symbol}\");")?;
        }
        write!(addresses, "{alias}, ")?;
    }
    writeln!(text, "void *casewright_globals[] = {{{addresses}0}};")
}

fn write_call<'a>(
    text: &mut String,
    unit: &Unit,
    index: usize,
    function: &Function,
    declared: impl Iterator<Item = CType<'a>>,
    hints: &Hints,
) -> std::fmt::Result {
    let frame = &unit.shapes[function.arguments];
    let fields = unit.types[frame.ty].fields();
    let read = |ty: &str, offset: usize| format!("*({ty} *)(casewright_frame + {offset})");
    let mut arguments = Vec::new();
    for (field, &member) in fields.iter().zip(frame.members()) {
        let offset = field.bit_offset / 8;
        if matches!(unit.shapes[member].form, Form::Varargs { .. }) {
            let ty = |slot| if slot < MAX_VARARGS { "long" } else { "double" };
            arguments.extend((0..2 * MAX_VARARGS).map(|slot| read(ty(slot), offset + 8 * slot)));
        } else {
            arguments.push(read(&passed_as(unit, field.ty), offset));
        }
    }
    text.push_str(&undefine(&function.name));
    writeln!(
        text,
        "CASEWRIGHT_THUNK void casewright_call_{index}(char *casewright_frame, void *casewright_result)\n{{"
    )?;
    if let Some(required) =
        hints.for_function(&function.name).map(|hints| &hints.requires).filter(|all| !all.is_empty())
    {
        text.push_str("    {\n");
        for ((field, ty), argument) in fields.iter().zip(declared).zip(&arguments) {
            let is_simple = !ty.data().spelling.is_empty() && !ty.data().spelling.contains('[');
            let spelling = if is_simple { &ty.data().spelling } else { "void *" };
            writeln!(text, "        __typeof__({spelling}) {} = {argument};", field.name)?;
        }
        for condition in required {
            // clang then names the hint's own line if the condition does not compile.
            writeln!(text, "{}", hints.line_directive(condition.span().start))?;
            writeln!(
                text,
                "        if (!({})) casewright_precondition_failed();",
                condition.get_ref().replace('\n', " ")
            )?;
        }
        // Or the thunks that follow would pass for the user's code.
        writeln!(text, "#line 1 \"{THUNK_FILE}\"\n    }}")?;
    }
    let call = format!("{}({})", function.name, arguments.join(", "));
    match unit.types[function.result].kind {
        TypeKind::Void => writeln!(text, "    {call};\n}}"),
        TypeKind::Pointer { .. } => writeln!(text, "    *(void **)casewright_result = (void *){call};\n}}"),
        TypeKind::Number { .. } => {
            writeln!(text, "    *({} *)casewright_result = {call};\n}}", passed_as(unit, function.result))
        }
        _ => {
            writeln!(text, "    __auto_type casewright_value = {call};")?;
            writeln!(
                text,
                "    __builtin_memcpy(casewright_result, &casewright_value, sizeof casewright_value);\n}}"
            )
        }
    }
}
