//! Runs clang on one file.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use casewright_model::{RENAMED_MAIN, SourceFile};

/// One compiled file. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Bitcode(pub(crate) Arc<[u8]>);

/// These follow the user's flags, and so win.
///
/// Goals are matched to branches only without optimisation, and only while the counters are still
/// intrinsics. Counters also give the last operand of `&&` and `||` a branch of its own, so every
/// file has them.
const FLAGS: &str = "-w -O0 -fPIC -fvisibility=default -fno-stack-protector -fno-exceptions -fno-lto \
    -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer -g0 -gline-tables-only \
    -gcolumn-info -ffp-contract=off -Xclang -disable-O0-optnone -Xclang -disable-llvm-passes -Xclang -disable-llvm-verifier \
    -fprofile-instr-generate -fno-sanitize=all -fsanitize-trap=all \
    -fsanitize=shift,integer-divide-by-zero,float-cast-overflow,array-bounds,builtin,vla-bound,nonnull-attribute \
    -c -emit-llvm -o -";
/// Mapping comments and empty lines takes time that grows with the square of a file's length.
const GOAL_FLAGS: &str = "-fcoverage-mapping -fcoverage-mcdc -mllvm -enable-name-compression=false \
    -mllvm -emptyline-comment-coverage=false -x c -";

/// Flags that would disguise the files' paths, or add calls to a runtime that we lack.
fn is_in_the_way(flag: &str) -> bool {
    let starts =
        ["-fprofile-", "-fcoverage-", "--coverage", "-ftest-coverage", "-finstrument-", "-fsanitize"];
    flag == "-pg"
        || starts.iter().any(|start| flag.starts_with(start))
        || ["-fdebug-prefix-map=", "-ffile-prefix-map="].iter().any(|start| flag.starts_with(start))
}

fn overflow_wraps(flags: &[String]) -> bool {
    let last = flags.iter().rev().find(|flag| flag.ends_with("wrapv") || flag.ends_with("strict-overflow"));
    last.is_some_and(|flag| flag == "-fwrapv" || flag == "-fno-strict-overflow")
}

/// A flag for the file under test, without which its variables have no all-uses goals.
pub const KEEP_NAMES: &str = "-fno-discard-value-names";

/// Compiles the file or, for the file under test, the thunk that includes it.
pub fn compile(file: &SourceFile, thunk: Option<&str>) -> Result<Bitcode> {
    let mut clang = Command::new(casewright_toolchain::llvm_tool("clang")?);
    clang.args(file.flags.iter().filter(|flag| !is_in_the_way(flag))).args(FLAGS.split(' '));
    if !overflow_wraps(&file.flags) {
        clang.arg("-fsanitize=signed-integer-overflow");
    }
    match thunk {
        Some(_) => clang.args(GOAL_FLAGS.split(' ')),
        None => clang.arg(format!("-Dmain={RENAMED_MAIN}")).args(["-x", "c"]).arg(&file.path),
    };
    clang.env("SOURCE_DATE_EPOCH", crate::abi::BUILD_TIME);
    clang.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = clang.spawn().context("clang could not be started")?;
    // clang reads all of its input before it writes. If it stops early, its status says why.
    let _ = child.stdin.take().map(|mut input| input.write_all(thunk.unwrap_or("").as_bytes()));
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{} does not compile:\n{}",
        file.path.display(),
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(Bitcode(output.stdout.into()))
}
