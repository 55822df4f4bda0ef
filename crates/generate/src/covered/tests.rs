//! Coverage from real compilers, held against the source that it came from and against edits of it.

use std::process::Command;

use super::*;
use crate::Compiled;
use crate::project::Project;

const SOURCE: &str = "#include <assert.h>
#define GETTER(name) int name(int n) { return n ? 1 : 2; }
#define IS_SMALL(n) ((n) < 3)
int unused(int n) { return n; }
GETTER(getter)
int
grade(int n)
{
    assert(n != 1234);

    if (n > 90 ||
        IS_SMALL(n))
        return 1;
    switch (n) { case 7: return 2; }
    while (1) break;
    return 0;
}
int twice(int n) { return 2 * n; }
";
const OWN_TESTS: &str = "int grade(int), twice(int), getter(int);
int main(void) { grade(95), grade(1), grade(7), grade(8), twice(0), getter(0); }
";
const FORMATS: [&str; 3] = ["llvm.json", "llvm.info", "gcc.info"];

struct Measured(tempfile::TempDir);

impl Measured {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), SOURCE).unwrap();
        std::fs::write(folder.path().join("own.c"), OWN_TESTS).unwrap();
        let script = r#"
            "$0" -fprofile-instr-generate -fcoverage-mapping a.c own.c -o own; ./own
            "$1" merge default.profraw -o own.profdata
            "$2" export own -instr-profile own.profdata > llvm.json
            "$2" export own -instr-profile own.profdata -format=lcov > llvm.info
            gcc --coverage a.c own.c -o own; ./own
            geninfo -q --rc lcov_branch_coverage=1 . -o gcc.info"#;
        let tools =
            ["clang", "llvm-profdata", "llvm-cov"].map(|name| casewright_toolchain::llvm_tool(name).unwrap());
        let output =
            Command::new("sh").args(["-ec", script]).args(tools).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Self(folder)
    }

    /// What each of [`FORMATS`] leaves to the user's tests once the source reads so.
    fn marks(&self, source: &str, functions: &[&str]) -> [Elsewhere; 3] {
        let path = self.0.path().join("a.c");
        std::fs::write(&path, source).unwrap();
        let functions = functions.iter().map(|&name| name.into()).collect();
        let options = casewright_frontend::Options { functions, ..Default::default() };
        let analysis =
            Project::from_files(std::slice::from_ref(&path), &[]).unwrap().analyse(&options).unwrap();
        let program = Compiled::new(analysis, &[GoalKind::Branch]).unwrap().built.program;
        FORMATS.map(|name| {
            let mut elsewhere = Elsewhere::default();
            Covered::read(&[self.0.path().join(name)]).unwrap().mark(&program, &path, &mut elsewhere);
            elsewhere
        })
    }
}

fn is_ignored(marks: &Elsewhere) -> bool {
    marks.notes.iter().any(|note| note.contains("is ignored"))
}

#[test]
fn coverage_of_the_present_source_counts() {
    let measured = Measured::new();
    for marks in measured.marks(SOURCE, &[]) {
        assert!(!is_ignored(&marks) && !marks.goals.is_empty(), "{:?}", marks.notes);
        assert!(marks.routines.contains("grade") && marks.routines.contains("twice"));
    }
    // The functions that follow it ran, and are not part of this program.
    for marks in measured.marks(SOURCE, &["unused"]) {
        assert!(!is_ignored(&marks) && marks.routines.is_empty(), "{:?}", marks.routines);
    }
}

#[test]
fn coverage_of_an_earlier_source_is_ignored() {
    let measured = Measured::new();
    for (old, new, noticed) in [
        ("int unused", "\nint unused", [true; 3]),
        ("    if (n > 90", "    if (n == 5) return 9;\n    if (n > 90", [true; 3]),
        ("    while (1) break;\n", "", [true; 3]),
        // gcc may make no branch for a condition, so a missing one proves nothing.
        ("return 2 * n;", "return n > 5 ? 0 : 2 * n;", [true, true, false]),
        // Only the JSON has columns.
        ("n > 90", "n > 9000", [true, false, false]),
    ] {
        let all = measured.marks(&SOURCE.replace(old, new), &[]);
        assert_eq!(all.each_ref().map(is_ignored), noticed, "{new}");
        assert!(
            all.iter()
                .filter(|marks| is_ignored(marks))
                .all(|marks| marks.goals.is_empty() && marks.routines.is_empty())
        );
    }
}
