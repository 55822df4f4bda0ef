//! A second run starts from the stored suite.
#![cfg(feature = "gen")]

mod desk;

use desk::{Desk, Files, QUICK, finish};

const SIGN: &str = "int sign(int x) { if (x < 0) return -1; return x > 0; }\n";
const CLAMP: &str = "int clamp(int value, int most) { if (value > most) return most; return value; }\n";
const TESTS: &str = "out/test_a.c";

fn generate(desk: &Desk, status: i32, more: &str) -> String {
    desk.exits(status, &format!("gen a.c -o out {QUICK} {more}"))
}

fn generated(source: &str) -> (Desk, Files) {
    let desk = Desk::with(&[("a.c", source)]);
    generate(&desk, 0, "");
    let tests = desk.tests(TESTS);
    (desk, tests)
}

fn of(function: &str, tests: &Files) -> Files {
    let own = tests.clone().into_iter().filter(|(name, _)| name.starts_with(function));
    Some(Files::from_iter(own)).filter(|own| !own.is_empty()).expect("the function has tests")
}

#[test]
fn unchanged_code_gives_unchanged_bytes_wherever_it_is() {
    let (desk, _) = generated(&format!("{SIGN}int ratio(int a, int b) {{ return a / b; }}\n"));
    let before = desk.files("out");
    assert!(before.keys().any(|name| name.starts_with("findings/")));
    assert!(generate(&desk, 0, "").contains("a.c   unchanged"));
    generate(&desk, 1, "--fail-on-findings");

    desk.shell("rm -r out/test_a.c out/findings out/report.json");
    assert!(generate(&desk, 0, "").contains("wrote"));
    assert_eq!(desk.files("out"), before);

    let clone = Desk::with(&[("a.c", &desk.read("a.c").replace('\n', "\r\n"))]);
    before.iter().for_each(|(name, text)| clone.write(&format!("out/{name}"), text));
    clone.shell("mkdir lib; mv a.c lib/");
    clone.exits(0, &format!("gen lib/a.c -o out {QUICK}"));
    assert_eq!(clone.tests(TESTS), desk.tests(TESTS));
    assert_eq!(clone.reported("out", "suites").len(), 1);
}

#[test]
fn only_a_larger_budget_or_another_seed_searches_again() {
    let (desk, tests) = generated(SIGN);
    let is_searched = |options: &str| {
        !desk.exits(0, &format!("gen a.c -o out --goal branch {options}")).contains("unchanged")
    };
    let asked =
        ["--evals 2000", "--evals 4000", "--evals 3000", "--evals 10 --seed 2", "--evals 10 --seed 2"];
    assert_eq!(asked.map(is_searched), [false, true, false, true, false]);
    assert_eq!(desk.tests(TESTS), tests);
}

#[test]
fn tests_follow_edits_and_keep_their_names() {
    let (desk, before) = generated(&[SIGN, CLAMP].concat());
    desk.write("a.c", &["\nint odd(int n) { return n % 2 ? 1 : 0; }\n\n", CLAMP, SIGN].concat());
    generate(&desk, 0, "--seed 9");
    let mut after = desk.tests(TESTS);
    of("odd", &after).keys().for_each(|name| _ = after.remove(name));
    assert_eq!(after, before);

    desk.edit("a.c", "clamp", "limit");
    assert!(generate(&desk, 0, "--seed 8").contains("`clamp` is now `limit`"));
    let renamed = |text: String| text.replace("clamp", "limit");
    let expected: Files =
        of("clamp", &before).into_iter().map(|(name, body)| (renamed(name), renamed(body))).collect();
    assert_eq!(of("limit", &desk.tests(TESTS)), expected);

    desk.write("a.c", SIGN);
    assert!(generate(&desk, 0, "").contains("of what is gone: `limit`, `odd`"));
    assert_eq!(desk.tests(TESTS), of("sign", &before));
}

#[test]
fn renamed_parameters_members_and_enumerators_change_no_result() {
    let source = "enum side { LEFT, RIGHT };\nstruct point { int x, y; };\n\
        enum side move(struct point *p, int by, int most) {\n\
        if (by < 1 || by > most || most > 9) return LEFT;\np->x = by;\nreturn RIGHT;\n}\n";
    let (desk, before) = generated(source);
    for (old, new) in
        [("by", "step"), ("most", "cap"), ("*p,", "*at,"), ("p->x", "at->east"), ("x, y", "east, y")]
    {
        desk.edit("a.c", old, new);
    }
    desk.edit("a.c", "{ LEFT, RIGHT }", "{ NOWHERE, LEFT, RIGHT }");
    generate(&desk, 0, "");
    assert_eq!(desk.tests(TESTS).len(), before.len());
    assert!(desk.read(TESTS).contains("move_when_step_above_cap"));
}

#[test]
fn a_changed_result_is_shown_and_waits_for_accept() {
    let (desk, tests) = generated(&[SIGN, CLAMP].concat());
    let before = desk.files("out");
    desk.edit("a.c", "return -1", "return -2");
    let shown = generate(&desk, 1, "");
    assert!(shown.contains("sign_when_x_below_0\n    sign(x: -1)\n      return: was -1, now -2"), "{shown}");
    assert_eq!(desk.files("out"), before);

    // Leaving the function out for a while does not get the change past the user.
    assert!(generate(&desk, 0, "-f clamp").contains("set aside"));
    generate(&desk, 1, "");
    generate(&desk, 0, "--accept");
    let mut expected = tests;
    expected.entry("sign_when_x_below_0".into()).and_modify(|body| *body = body.replace(", -1)", ", -2)"));
    assert_eq!(desk.tests(TESTS), expected);
}

#[test]
fn crashes_side_effects_and_lost_null_checks_are_changes_too() {
    let source = "int calls;\nvoid beep(int);\n\
        int first(int *p, int n) {\nif (!p) return 0;\nif (n == 7) beep(1);\nreturn *p;\n}\n";
    let (desk, _) = generated(source);
    for (old, new, expected) in [
        ("beep(1)", "beep(2)", "its calls: was beep(1), now beep(2)"),
        ("return *p", "calls = 5; return *p", "::calls: was untouched, now 5"),
        ("return *p", "return *p / (n - 7)", "passed before; now division by zero at a.c:6"),
        ("if (!p) return 0;", "", "`p`: it may not be null"),
    ] {
        desk.write("a.c", &source.replace(old, new));
        let shown = generate(&desk, 1, "");
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn a_justification_stays_with_its_goal() {
    let source = "int die(int n) {\nif (n == 3) return *(volatile int *)0;\nreturn 0;\n}\n";
    let (desk, _) = generated(source);
    generate(&desk, 1, "--fail-under 100");
    let entry = |function| {
        format!(
            "[[goal]]\nfunction = '{function}'\ncondition = 'n==3'\noutcome = true\nreason = 'by design'\n"
        )
    };
    desk.write("out/justifications.toml", &entry("die"));
    desk.write("a.c", &[SIGN, "\n\n", source].concat());
    generate(&desk, 0, "--fail-under 100");
    let justified: Vec<_> = desk
        .reported("out", "goals")
        .into_iter()
        .filter(|goal| goal["justification"] == "by design")
        .collect();
    assert_eq!(justified.iter().map(|goal| goal["line"].as_u64()).collect::<Vec<_>>(), [Some(5)]);

    desk.write("out/justifications.toml", &entry("sign"));
    assert!(
        generate(&desk, 1, "--fail-under 100").contains("justifications.toml:2: `sign` has no such goal")
    );
    desk.write("out/justifications.toml", "[[goal]]\nfunktion = 1\n");
    assert!(generate(&desk, 2, "").contains("justifications.toml:2:"));
}

#[test]
fn a_damaged_store_is_an_error_with_its_line_until_fresh_sets_it_aside() {
    let (desk, _) = generated(SIGN);
    let (stored, mut damaged) = (desk.read("out/suites/a.json"), Vec::new());
    for (text, expected) in [
        (stored.replace("\"format\": 1", "\"format\": 9"), "a.json:1: this suite has format 9"),
        (stored.replace("  \"name\"", "<<<<<<< HEAD"), "a.json:4: this is not a stored suite"),
        (stored.replace("\"x\":-1", "\"x\":-5"), "was edited"),
    ] {
        desk.write("out/suites/a.json", &text);
        let shown = generate(&desk, 2, "");
        assert!(shown.contains(expected) && shown.contains("--fresh"), "{shown}");
        assert!(generate(&desk, 0, "--fresh").contains("is now out/suites/a.json.old"));
        assert_eq!(desk.read("out/suites/a.json"), stored);
        damaged.push(text);
    }
    assert_eq!(damaged, [1, 2, 3].map(|number| desk.read(&format!("out/suites/a.json.old{number}"))));
}

#[test]
fn a_lost_store_does_not_let_a_change_through() {
    let (desk, tests) = generated(SIGN);
    desk.edit("a.c", "return -1", "return -2");
    for lost in ["out/suites/a.json", "out/suites"] {
        desk.shell(&format!("rm -r {lost}"));
        let shown = generate(&desk, 2, "");
        assert!(shown.contains("a.json is missing") && shown.contains("--fresh"), "{shown}");
        assert_eq!(desk.tests(TESTS), tests);
    }
    generate(&desk, 0, "--fresh");
    desk.edit(TESTS, ", -2)", ", -3)");
    assert!(generate(&desk, 2, "--fresh").contains("test_a.c was edited"));
}

#[test]
fn a_header_that_appears_is_noticed_with_a_warm_cache() {
    let source = "#include <iso646.h>\n#include \"../lib/all.h\"\nint f(void) { return VALUE; }\n";
    let fallback = "#ifndef VALUE\n#define VALUE 1\n#endif\n";
    for (directives, appearing) in [
        ("#if __has_include(<new.h>)\n#define VALUE 2\n#endif", "inc/new.h"),
        ("#if __has_include(\"../new.h\")\n#define VALUE 2\n#endif", "new.h"),
        ("#include \"deep/old.h\"", "lib/deep/old.h"),
        ("", "inc/iso646.h"),
        ("#include <linked/old.h>", "far/old.h"),
    ] {
        let header = format!("{directives}\n{fallback}");
        let desk = Desk::with(&[("src/a.c", source), ("lib/all.h", &header), ("inc/deep/old.h", "")]);
        desk.shell(
            "mkdir -p far late/linked; touch late/linked/old.h; ln -s ../far inc/linked; ln -s . inc/loop",
        );
        desk.list_project(&["src/a.c"], "-Iinc -Ilate");
        let run = |status| desk.exits(status, &format!("gen -p . -o out {QUICK}"));
        run(0);
        assert!(run(0).contains("unchanged"));
        desk.write(appearing, "#define VALUE 2\n");
        assert!(run(1).contains("was 1, now 2"), "{appearing}");
    }
}

#[test]
fn only_the_files_that_a_change_reaches_are_redone() {
    let desk = Desk::with(&[
        ("a.c", "#include <limit.h>\nint over(int n) { return n > LIMIT ? 1 : 0; }\n"),
        ("b.c", SIGN),
        ("c.c", "int sign(int);\nint twice(int n) { return 2 * sign(n); }\n"),
        ("late/limit.h", "#define LIMIT 5\n"),
        ("early/other.h", ""),
    ]);
    let redone = |flags: &str| {
        desk.list_project(&["a.c", "b.c", "c.c"], &format!("-Iearly -isystem late {flags}"));
        let shown = desk.exits(0, &format!("gen -p . -o out {QUICK} --accept"));
        ["a", "b", "c"]
            .into_iter()
            .filter(|name| !shown.contains(&format!("{name}.c   unchanged")))
            .collect::<String>()
    };
    assert_eq!([redone(""), redone("")], ["abc", ""]);
    desk.edit("late/limit.h", "5", "6");
    assert_eq!(redone(""), "a");
    desk.write("early/limit.h", "#define LIMIT 7\n");
    assert_eq!(redone(""), "a");
    desk.edit("b.c", "{ if", "{  if");
    assert_eq!([redone(""), redone("-DMORE")], ["bc", "abc"]);
    assert_eq!(desk.reported("out", "suites").len(), 3);

    desk.shell("rm a.c");
    desk.list_project(&["b.c", "c.c"], "-Iearly -isystem late -DMORE");
    let shown = desk.exits(0, &format!("gen -p . -o out {QUICK}"));
    assert!(
        shown.contains("the source of the suite `a` is gone") && shown.contains("nothing to do"),
        "{shown}"
    );
}

#[test]
fn a_kill_during_writing_leaves_a_whole_suite() {
    let (desk, _) = generated(SIGN);
    let old = desk.files("out");
    desk.write("kill.c", include_str!("desk/kill.c"));
    desk.shell("cc -shared -fPIC kill.c -o kill.so; cp -R out earlier");
    desk.write("a.c", &[SIGN, CLAMP].concat());
    generate(&desk, 0, "");
    let new = desk.files("out");

    let (mut untouched, mut decided) = (0, 0);
    for point in 1.. {
        desk.shell("rm -r out; cp -R earlier out");
        let mut command = desk.command(&format!("gen a.c -o out {QUICK}"));
        command
            .env("LD_PRELOAD", desk.path("kill.so"))
            .env("KILL_AT", point.to_string())
            .env("TMPDIR", desk.path(""));
        if finish(&mut command).0 == 0 {
            break;
        }
        let mut left = desk.files("out");
        if left == old {
            untouched += 1;
            continue;
        }
        // Once the new suite is safe on disk, each file is one version or the other, and the next run ends the job.
        left.remove("suites/a.unreported");
        assert!(
            left.keys().eq(old.keys())
                && left.iter().all(|(name, text)| [&old[name], &new[name]].contains(&text))
        );
        if left["suites/a.json"] != new["suites/a.json"] || point % 4 == 0 {
            assert!(desk.shell("make -C out test").contains(" 0 failed"));
            generate(&desk, 0, "");
            assert_eq!(desk.files("out"), new, "after a kill at point {point}");
        }
        decided += 1;
    }
    assert!(untouched >= 8 && decided >= 8, "{untouched} and {decided}");
}
