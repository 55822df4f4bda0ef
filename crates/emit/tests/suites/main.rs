//! Suites are written from real searches, and then built and run as a user would.

mod folders;
mod frameworks;
mod pipeline;

use casewright_model::{Expected, Value, Verdict};
use pipeline::{Project, Run, STRICT_GCC, strict_clang};

pub const SIGN: &str = "int sign(int x)\n{\n    if (x < 0)\n        return -1;\n    return 1;\n}\n";

/// Whatever the search saw, the written C must see too, with any compiler and no warning.
fn is_faithful(source: &str, unshrunk: bool, expected: &[&str]) {
    let project = Project::new(&[("code.c", source)]);
    let mut found = project.search(&Run { files: &["code.c"], unshrunk, ..Run::default() });
    let written = project.write(&mut found);
    let tests = project.read("out/test_code.c");
    let lost = (&written.dropped_tests[..], written.disagreements);
    assert_eq!(lost, (&[][..], 0), "{tests}");
    expected.iter().for_each(|text| assert!(tests.contains(text), "no {text} in {tests}"));
    project.passes(&[STRICT_GCC]);
    project.passes(&[&strict_clang()]);
}

#[test]
fn plain_data_is_written_faithfully() {
    let expected = [
        "#undef CHECK",
        ".colour = GREEN",
        "ZEROED_BLOCK(",
        "COPY_AT_OFFSET(",
        "FREE(result);",
        "writable_thresholds",
    ];
    is_faithful(include_str!("samples/data.c"), false, &expected);
}

#[test]
fn wild_values_are_written_faithfully() {
    is_faithful(include_str!("samples/data.c"), true, &[]);
}

#[test]
fn a_scripted_world_is_written_faithfully() {
    let expected = [
        "FAIL_ALLOCATION(2);",
        "EXPECT_CALL(sensor_read, 2, NOT_NULL);",
        "EXPECT_CALL(remove, \"settings.txt\");",
        "CHECK_EXIT(echo(",
        "CHECK_PRINTED(\"got ",
        "CHECK_WRITTEN(copy, ",
        "EXPECT_REGISTER_WRITE(0x40001000, ",
        "stack_destroy(stack);",
    ];
    is_faithful(include_str!("samples/world.c"), false, &expected);
}

#[test]
fn a_test_reads_as_a_person_would_write_it_and_notices_a_change() {
    let project = Project::new(&[("sign.c", SIGN)]);
    project.write(&mut project.search(&Run { files: &["sign.c"], ..Run::default() }));
    let expected =
        "/* sign.c:3  `x < 0` is true */\nTEST(sign_when_x_below_0)\n{\n    CHECK_EQ(sign(-1), -1);\n}\n";
    assert!(project.read("out/test_sign.c").contains(expected), "{}", project.read("out/test_sign.c"));
    project.passes(&[]);
    project.edit("sign.c", "return -1", "return -2");
    let (passed, output) = project.make(&["clean", "test"]);
    assert!(!passed && output.contains("sign(-1) is -2, not -1"), "{output}");
}

#[test]
fn what_fails_in_replay_is_dropped_and_its_goal_reopened() {
    let project = Project::new(&[(
        "ratio.c",
        "int ratio(int x, int y)\n{\n    if (x == 5)\n        return x / y;\n    return 1;\n}\n",
    )]);
    let mut found = project.search(&Run { files: &["ratio.c"], ..Run::default() });
    found.suite.verdicts = (0..2).map(|_| Verdict::Covered { cases: vec![0, 1] }).collect();
    for case in &mut found.suite.cases {
        case.observation.calls[0].checks[0].expected = Expected::Number(1234);
        case.test.calls[0].arguments.children_mut()[1] = Value::Number(0);
    }
    let written = project.write(&mut found);
    let causes: Vec<&str> = written.dropped_tests.iter().map(|(_, cause)| cause.as_str()).collect();
    assert_eq!(causes, ["the test was ended by signal 8.", "ratio(0, 0) is 1, not 1234"]);
    let is_reopened =
        |verdict: &Verdict| matches!(verdict, Verdict::Open { obstacle } if obstacle.contains("was dropped"));
    assert!(found.suite.verdicts.iter().all(is_reopened));
    project.passes(&[]);
}

#[test]
fn undefined_behaviour_is_kept_only_where_compilers_agree() {
    let source = "int shifted(int x) { if (x == -3) return x << 1; return 0; }\n\
        int wraps(int x) { if (x + 1 < x) return 1; return 0; }\n";
    let project = Project::new(&[("ub.c", source)]);
    let written = project.write(&mut project.search(&Run { files: &["ub.c"], ..Run::default() }));
    assert!(matches!(&written.dropped_tests[..], [(name, _)] if name.starts_with("wraps")), "{written:?}");
    assert!(project.passes(&["CC=gcc -O2"]).contains(" 0 skipped"));
    assert!(project.passes(&[&strict_clang()]).contains("bad shift at ub.c:1"));
}

#[test]
fn defined_functions_can_be_replaced_and_other_files_reach_the_stubs() {
    let code = "int late(void);\nstatic int\nslow(int x)\n{\n    return x;\n}\n\
        int decide(void) { return slow(1) == 42 ? 1 : late() ? 2 : 3; }\n";
    let other = "#include <time.h>\nint late(void) { return time(0) == 77; }\nint main(void) { return 0; }\n";
    let project = Project::new(&[("code.c", code), ("other.c", other)]);
    let mut found =
        project.search(&Run { files: &["code.c", "other.c"], stubs: &["slow"], ..Run::default() });
    project.write(&mut found);
    assert!(
        found.suite.verdicts.iter().all(|verdict| matches!(verdict, Verdict::Covered { .. })),
        "{:?}",
        found.suite.verdicts
    );
    project.passes(&[STRICT_GCC]);
}

#[test]
fn a_reproducer_fails_and_goes_when_the_defect_does() {
    let source =
        "int pick(unsigned at)\n{\n    static int table[4];\n    return at <= 4 ? table[at]++ : 0;\n}\n";
    let project = Project::new(&[("pick.c", source)]);
    let run = Run { files: &["pick.c"], ..Run::default() };
    let mut found = project.search(&run);
    let reproducer = project.write(&mut found).reproducers.remove(0);
    assert_eq!(reproducer.call, "pick(4)");
    let (passed, output) = project.make(&[&format!("reproduce-{}", found.suite.findings[0].id)]);
    assert!(!passed && output.contains("pick.c:4"), "{output}");

    project.edit("pick.c", "<= 4", "< 4");
    project.write(&mut project.search(&run));
    assert!(!project.path("out").join(reproducer.path).exists());
}
