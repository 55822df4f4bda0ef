//! The processor that a build is for, and how its types differ from the host's.

use casewright_model::SourceFile;

use crate::names::among;

/// Marks a file that is built for a target whose `long` or pointers are not the host's.
const FOREIGN_TARGET: &str = "-DCASEWRIGHT_FOREIGN_TARGET=";

/// Wrappers of the host's compiler, which are named like cross compilers: `musl-gcc`.
const WRAPPERS: &str = "musl afl hfuzz llvm";
/// Flags that tell the target where nothing names it.
const IMPLIED_TARGETS: [(&str, &str); 5] = [
    ("-mthumb", "arm-none-eabi"),
    ("-mcpu=cortex-m", "arm-none-eabi"),
    ("-march=rv32", "riscv32"),
    ("-m32", "i386"),
    ("-mx32", "x32"),
];
/// Flags that choose the widths whatever the target is called, each with whether they are the host's.
const WIDTH_FLAGS: [(&str, bool); 9] = [
    ("-m64", true),
    ("-march=rv64", true),
    ("-m32", false),
    ("-mx32", false),
    ("-march=rv32", false),
    ("-mabi=ilp32", false),
    ("-mabi=n32", false),
    ("-mabi=32", false),
    ("-mabi=o32", false),
];
/// In a target's name, the systems on which a 64-bit processor has a `long` of 32 bits.
const NARROW_SYSTEMS: [&str; 6] = ["mingw", "windows", "x32", "ilp32", "abin32", "64_32"];

/// The flags that make the host's `char` and enumerations the target's, and a mark if its widths differ.
pub fn flags(compiler: &str, words: &[String]) -> Vec<String> {
    let Some(target) = name(compiler, words) else { return Vec::new() };
    let is = |prefixes: &str| prefixes.split(' ').any(|prefix| target.starts_with(prefix));
    let mut flags = Vec::new();
    if is("arm thumb aarch64 riscv powerpc ppc s390 xtensa") && !target.contains("apple") {
        flags.push("-funsigned-char".into());
    }
    if is("arm thumb") && target.ends_with("none-eabi") && !compiler.contains("clang") {
        flags.push("-fshort-enums".into());
    }
    if !has_host_widths(target, words) {
        flags.push(format!("{FOREIGN_TARGET}{}", machine(target)));
    }
    flags
}

/// The processor that the file is built for, if its `long` or pointers are not the host's.
pub fn with_other_widths(file: &SourceFile) -> Option<&str> {
    file.flags.iter().find_map(|flag| flag.strip_prefix(FOREIGN_TARGET))
}

pub fn note_on_widths(machine: &str) -> String {
    format!(
        "the build is for {machine}, but the results are the host's: `int` has 32 bits, and `long` and pointers have 64"
    )
}

fn name<'w>(compiler: &'w str, words: &'w [String]) -> Option<&'w str> {
    let has = |prefix: &str| words.iter().any(|word| word.starts_with(prefix));
    let joined = words.iter().find_map(|word| word.strip_prefix("--target="));
    let apart = words.windows(2).find(|pair| pair[0] == "-target").map(|pair| pair[1].as_str());
    let program = compiler.rsplit('/').next().unwrap_or(compiler);
    let from_compiler = (program.rsplit_once("-gcc").or(program.rsplit_once("-clang")))
        .map(|(prefix, _)| prefix)
        .filter(|prefix| !among(prefix, WRAPPERS) && !has("-m32"));
    let implied = IMPLIED_TARGETS.iter().find(|(flag, _)| has(flag)).map(|&(_, target)| target);
    joined.or(apart).or(from_compiler).or(implied)
}

fn machine(target: &str) -> &str {
    target.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next().unwrap_or(target)
}

/// A processor that we do not know is taken to differ.
fn has_host_widths(target: &str, words: &[String]) -> bool {
    let choice = |word: &String| WIDTH_FLAGS.iter().find(|(flag, _)| word.starts_with(flag));
    let by_flag = words.iter().rev().find_map(choice).map(|&(_, is_wide)| is_wide);
    let by_name = machine(target).contains("64") || among(machine(target), "s390x sparcv9");
    by_flag.unwrap_or(by_name) && !NARROW_SYSTEMS.iter().any(|system| target.contains(system))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_build_whose_widths_differ_is_marked() {
        let builds = [
            ("cc -O2", None),
            ("/usr/bin/musl-gcc", None),
            ("afl-clang-fast", None),
            ("aarch64-linux-gnu-gcc", None),
            ("i686-linux-gnu-gcc -m64", None),
            ("riscv32-unknown-elf-gcc -march=rv64gc", None),
            ("cc -m32 -m64", None),
            ("cc -m32", Some("i386")),
            ("cc -mx32", Some("x32")),
            ("avr-gcc", Some("avr")),
            ("clang -target thumbv7em-none-eabi", Some("thumbv7em")),
            ("clang --target=x86_64-linux-gnu -m32", Some("x86_64")),
            ("clang --target=x86_64-pc-windows-msvc", Some("x86_64")),
            ("x86_64-w64-mingw32-gcc -m64", Some("x86_64")),
            ("aarch64-none-elf-gcc -mabi=ilp32", Some("aarch64")),
            ("riscv64-unknown-elf-gcc -march=rv32imac", Some("riscv64")),
        ];
        for (command, expected) in builds {
            let words: Vec<String> = command.split(' ').map(String::from).collect();
            let file = SourceFile { flags: flags(&words[0], &words[1..]), ..SourceFile::default() };
            assert_eq!(with_other_widths(&file), expected, "{command}");
        }
    }
}
