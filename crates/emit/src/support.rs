//! The files that every suite in a folder shares.

use std::sync::LazyLock;

use casewright_files::STAMP;

use crate::c::number::STANDARD_NAMES;
use crate::framework::{Adapter, Framework};

/// Flags without which a compiler may compute something else than the search saw: a built-in in
/// place of the code's own function or of a failing `malloc`, a fused multiplication, a fortified
/// call that misses its stub. Old code's lapses stay warnings. With no built-ins, gcc cannot see
/// that a `strncmp` keeps an inlined index inside a test's short string.
pub const FAITHFUL: [&str; 10] = [
    "-fno-builtin",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    "-U_FORTIFY_SOURCE",
    "-Wno-error=implicit-function-declaration",
    "-Wno-error=implicit-int",
    "-Wno-error=int-conversion",
    "-Wno-error=incompatible-pointer-types",
    "-Wno-return-mismatch",
    "-Wno-array-bounds",
];

const HEADER: &str = include_str!("../support/casewright.h");
const RUNTIME: [&str; 7] = [
    include_str!("../support/base.c"),
    include_str!("../support/checks.c"),
    include_str!("../support/memory.c"),
    include_str!("../support/streams.c"),
    include_str!("../support/stubs.c"),
    include_str!("../support/registers.c"),
    include_str!("../support/runner.c"),
];

/// The macros that tests are written in.
pub fn macro_names<'a>() -> impl Iterator<Item = &'a str> {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let names = HEADER.lines().filter_map(|line| line.strip_prefix("#define ")?.split(['(', ' ']).next());
        names.filter(|name| !name.starts_with("CW_")).collect()
    });
    NAMES.iter().copied()
}

fn stamped(text: &str) -> String {
    format!("/* Written by casewright. {STAMP} */\n{text}")
}

/// Each with its path in the folder.
pub fn files(framework: Framework) -> Vec<(String, String)> {
    let standard_names =
        STANDARD_NAMES.map(|(name, value)| format!("#undef {name}\n#define {name} {value}\n")).concat();
    let makefile = include_str!("../support/Makefile").replace("@FAITHFUL@", &FAITHFUL.join(" \\\n\t"));
    let cmake = include_str!("../support/casewright.cmake").replace("@FAITHFUL@", &FAITHFUL.join("\n    "));
    let adapter = framework
        .adapter()
        .map(|Adapter { file: (name, text), .. }| (format!("support/{name}"), stamped(text)));
    let shared = [
        ("support/runtime.h".into(), stamped(include_str!("../support/runtime.h"))),
        ("support/casewright.h".into(), stamped(&HEADER.replace("@STANDARD_NAMES@", &standard_names))),
        ("support/casewright.c".into(), stamped(&RUNTIME.join("\n"))),
        ("Makefile".into(), format!("# Written by casewright. {STAMP}\n#\n{makefile}")),
        ("casewright.cmake".into(), format!("# Written by casewright. {STAMP}\n#\n{cmake}")),
    ];
    shared.into_iter().chain(adapter).collect()
}
