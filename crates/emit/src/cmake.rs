//! One suite's targets and tests for CMake.

use std::path::Path;

use casewright_files::STAMP;
use casewright_model::{Case, SourceFile, Unit};

use crate::Framework;
use crate::folder::Home;
use crate::rules::{machine_flags, split_flags};

/// Text for the inside of a quoted argument, which may pass through generator expressions.
fn escaped(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('$', r"\$")
        .replace(r"\$<", r"$<1:\$><")
        .replace(';', r"\;")
}

/// Text for the inside of the double quotes of a `SHELL:` option.
fn in_shell(text: &str) -> String {
    escaped(&text.replace('\\', r"\\").replace('"', "\\\"").replace('\'', r"\'"))
}

fn located(home: &Home, path: &Path, escape: fn(&str) -> String) -> String {
    let relative = home.relative(path);
    format!("{}{}", if relative.starts_with('/') { "" } else { "${CASEWRIGHT_DIR}/" }, escape(&relative))
}

/// As one option, since CMake would drop the second `-include` of two.
fn flags(home: &Home, file: &SourceFile, more: &str) -> String {
    let word = |(text, path): (&str, Option<&Path>)| {
        format!(
            r#" \"{}{}\""#,
            in_shell(text),
            path.map(|path| located(home, path, in_shell)).unwrap_or_default()
        )
    };
    let words = split_flags(file).map(word).collect::<String>() + more;
    if words.is_empty() { words } else { format!("\n  \"SHELL:{}\"", words.trim_start()) }
}

pub fn targets(unit: &Unit, home: &Home, framework: Framework, cases: &[&Case]) -> String {
    let (name, machine) = (&home.name, machine_flags(unit).join(" "));
    let mut text = format!(
        "# Written by casewright. {STAMP}\n\
         add_executable(test_{name} \"${{CASEWRIGHT_DIR}}/support/casewright.c\")\n\
         target_link_libraries(test_{name} PRIVATE m)\n\
         casewright_object(test_{name} tests \"${{CASEWRIGHT_DIR}}/{}\"{})\n",
        home.tests(),
        flags(home, &unit.files[0], ""),
    );
    for (index, file) in unit.files.iter().enumerate().skip(1) {
        let more =
            format!(r#" -Dmain=cw_main_{index} -include \"${{CASEWRIGHT_DIR}}/{}\""#, home.redirects());
        let (source, flags) = (located(home, &file.path, escaped), flags(home, file, &more));
        text += &format!("casewright_object(test_{name} {index} \"{source}\"{flags})\n");
    }
    for step in ["compile", "link"].into_iter().filter(|_| !machine.is_empty()) {
        text += &format!("target_{step}_options(test_{name} PRIVATE {machine})\n");
    }
    // CMake leaves these to make, which would expand them, and has no way to quote them.
    if text.contains("$(") {
        return format!(
            "# Written by casewright. {STAMP}\nmessage(FATAL_ERROR \"A path or flag of the suite {name} has a dollar \
             sign before a parenthesis, which CMake cannot keep as text. Use the Makefile.\")\n"
        );
    }
    text += &framework.text(name, |adapter| adapter.cmake);
    let names: String = cases.iter().map(|case| format!("\n  {}", case.name)).collect();
    let selector = framework.text(name, |adapter| adapter.selector);
    text + &format!(
        "\nforeach(test IN ITEMS{names})\n  add_test(NAME {name}.${{test}} COMMAND test_{name} {selector}${{test}})\nendforeach()\n"
    )
}
