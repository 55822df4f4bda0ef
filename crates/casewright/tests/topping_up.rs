//! Adding to the user's own tests and inputs.
#![cfg(feature = "gen")]

mod desk;

use desk::{Desk, QUICK};

const SOURCE: &str = "int grade(int n) {
    if (n > 90)
        return 1;
    if (n < 0 || n == 13)
        return -1;
    return 0;
}
int twice(int n) { return 2 * n; }
int never(int n) { return n; }
";
const OWN_TESTS: &str =
    "int grade(int), twice(int);\nint main(void) { return grade(95) + grade(-4) + grade(5) + twice(0); }\n";

fn names(desk: &Desk, folder: &str) -> Vec<String> {
    desk.tests(&format!("{folder}/test_a.c")).into_keys().collect()
}

#[test]
fn only_what_llvm_cov_misses_gets_a_test() {
    let desk = Desk::with(&[("a.c", SOURCE), ("own.c", OWN_TESTS)]);
    desk.shell(
        r#"PATH="${CASEWRIGHT_LLVM:-$(dirname "$(readlink -f "$(command -v clang-22)")")/..}/bin:$PATH"
        clang -fprofile-instr-generate -fcoverage-mapping a.c own.c -o own; ./own
        llvm-profdata merge default.profraw -o own.profdata
        llvm-cov export own -instr-profile own.profdata > own.json
        llvm-cov export own -instr-profile own.profdata -format=lcov | sed "s|$PWD|/built/elsewhere|" > own.info"#,
    );
    for format in ["json", "info"] {
        desk.exits(0, &format!("gen a.c --evals 5000 --covered own.{format} -o {format} --fail-under 100"));
        let mut names = names(&desk, format);
        // The pair for MC/DC needs a test in which the condition is false.
        names.retain(|name| !name.starts_with("grade_depends_on_n_is_13"));
        assert_eq!(names, ["grade_when_n_is_13", "never_runs"], "{format}");
    }
}

#[test]
fn a_vague_tracefile_leaves_nothing_out_by_guessing() {
    let gcc = "TN:\nSF:a.c\nDA:1,3\nDA:2,3\nBRDA:2,0,0,1\nBRDA:2,0,1,2\nDA:4,2\nBRDA:4,0,0,1\nBRDA:4,0,1,0\n\
        BRDA:4,0,2,0\nBRDA:4,0,3,1\nDA:5,0\nDA:8,1\nDA:9,0\nend_of_record\n";
    let lines_only: String =
        gcc.lines().filter(|line| !line.starts_with("BRDA")).flat_map(|line| [line, "\n"]).collect();
    let desk = Desk::with(&[
        ("a.c", SOURCE),
        ("gcc.info", gcc),
        ("lines.info", &lines_only),
        ("bad.info", "SF:a.c\nDA:x"),
    ]);
    for (name, lines_left_out) in [("gcc", vec![2, 2]), ("lines", vec![])] {
        desk.exits(0, &format!("gen a.c {QUICK} --covered {name}.info -o {name}"));
        let left_out =
            desk.reported(name, "goals").into_iter().filter(|goal| goal.get("justification").is_some());
        assert_eq!(left_out.map(|goal| goal["line"].as_u64().unwrap()).collect::<Vec<_>>(), lines_left_out);
        assert!(!names(&desk, name).contains(&"twice_runs".into()));
    }
    assert!(desk.exits(2, "gen a.c --covered bad.info").contains("bad.info:2:"));
}

#[test]
fn seeds_reach_what_search_does_not() {
    let source = r#"#include <stdio.h>
        static unsigned long long hash(const unsigned char *data, unsigned size) {
            unsigned long long sum = 14695981039346656037u;
            while (size--) sum = (sum ^ *data++) * 1099511628211u;
            return sum;
        }
        int check(const unsigned char *data, unsigned size) { if (hash(data, size) == 0x85944171f73967e8) return 1; return 0; }
        int prompt(void) { unsigned char line[9]; if (hash(line, fread(line, 1, 9, stdin)) == 0x85944171f73967e8) return 1; return 0; }
        int unlock(unsigned long long key) { if (hash((void *)&key, 6) == 0x85944171f73967e8) return 1; return 0; }
    "#;
    let call =
        format!("{{\"call\": \"unlock\", \"with\": {{\"key\": {}}}}}\n", u64::from_le_bytes(*b"foobar\0\0"));
    let desk = Desk::with(&[
        ("a.c", source),
        ("corpus/queue/1", "foobar"),
        ("corpus/2", "no"),
        ("calls.jsonl", &call),
    ]);
    let open = |more: &str| {
        desk.exits(0, &format!("gen a.c {QUICK} --without solver -o out {more}"));
        desk.reported("out", "goals").iter().filter(|goal| goal["status"] == "open").count()
    };
    assert_eq!([open(""), open("--seeds corpus"), open("--seeds calls.jsonl")], [3, 1, 0]);
    desk.write("calls.jsonl", &format!("{call}\nunlock(1)\n"));
    assert!(desk.exits(2, "gen a.c --seeds calls.jsonl").contains("calls.jsonl:3:"));
}

#[test]
fn the_test_that_covers_most_runs_first() {
    let source =
        "int f(int a) {\nif (a == 1) return 1;\nif (a == 2) return 2;\nif (a == 3) return 3;\nreturn 0;\n}\n";
    let desk = Desk::with(&[("a.c", source)]);
    desk.exits(0, &format!("gen a.c {QUICK} -o out"));
    assert!(desk.read("out/test_a.c").split("\nTEST(").nth(1).unwrap().starts_with("f_when_a_is_1"));
    let shown = desk.shell("make -s -C out test");
    assert!(shown.lines().next().unwrap().ends_with("_3") && shown.contains("4 passed"), "{shown}");
}

#[test]
fn an_open_goal_gets_its_true_reason() {
    let desk = Desk::with(&[
        ("a.c", "int f(int x) { if (x > 9) return 7; return 1; }\n"),
        ("a.info", "SF:a.c\nDA:1,2\nBRDA:1,0,0,1\nBRDA:1,0,1,1\nend_of_record\n"),
        // Only an overflow makes this true.
        ("b.c", "int g(int x) { if (x * 7 + 3 == 703003) return 1; return 2; }\n"),
    ]);
    for (words, reason) in [
        ("a.c --covered a.info", "no test was looked for, since your own tests cover it"),
        ("b.c", "its test was dropped: it relies on undefined behaviour"),
    ] {
        desk.exits(0, &format!("gen {words} {QUICK} -o out"));
        let goals = desk.reported("out", "goals");
        let open = goals.iter().rfind(|goal| goal["status"] == "open").unwrap();
        assert!(open["reason"].as_str().unwrap().starts_with(reason), "{open}");
    }
}
