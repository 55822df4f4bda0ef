//! Mutants, held against what happens when the same changes are made to the source.
#![cfg(feature = "gen")]

mod desk;

use desk::{Desk, finish};
use serde_json::Value;

const BUDGET: &str = "--evals 150000";

fn generated(source: &str, more: &str) -> Desk {
    let desk = Desk::with(&[("a.c", source)]);
    desk.exits(0, &format!("gen a.c -o out {BUDGET} {more}"));
    desk
}

/// Whether the suite passes on this source.
fn passes(desk: &Desk, source: &str) -> bool {
    desk.write("a.c", source);
    desk.shell("rm -f out/build/a/tests.o; make -s -C out all CFLAGS=-w");
    finish(std::process::Command::new("make").args(["-s", "-C", "out", "test"]).current_dir(desk.path(""))).0
        == 0
}

/// The report's status for the mutant; those that it does not list were killed.
fn status(desk: &Desk, line: usize, change: &str) -> String {
    assert_eq!(score(desk, "untried"), 0);
    let is_it = |mutant: &Value| mutant["line"] == line && mutant["change"] == change;
    let listed = desk.reported("out", "mutants").into_iter().find(is_it);
    listed.map_or("killed".into(), |mutant| mutant["status"].as_str().unwrap().into())
}

fn score(desk: &Desk, field: &str) -> u64 {
    desk.reported("out", "suites")[0]["mutation"][field].as_u64().unwrap()
}

const FARE: &str = "\
int fare(unsigned char age, unsigned char stops, int *points) {
    int price = 40;
    if (age < 17)
        price = 15;
    if (stops == 0)
        return 0;
    *points = age ^ stops;
    for (int left = 3; left > 0; left--)
        price = price + stops;
    return price;
}
";

#[test]
fn a_mutant_is_killed_just_when_the_written_suite_fails_on_it() {
    let desk = generated(FARE, "");
    let changes = [
        (3, "<", "<=", "killed"),
        (3, "<", "!=", "killed"),
        (3, "17", "16", "killed"),
        (4, "15", "16", "killed"),
        (5, "==", "<=", "equivalent"),
        (5, "0", "1", "killed"),
        (7, "^", "|", "killed"),
        (9, "+", "*", "killed"),
    ];
    for (line, old, new, expected) in changes {
        let mut lines: Vec<String> = FARE.lines().map(String::from).collect();
        lines[line - 1] = lines[line - 1].replacen(old, new, 1);
        assert_eq!(status(&desk, line, &format!("`{old}` becomes `{new}`")), expected, "{}", lines[line - 1]);
        assert_eq!(passes(&desk, &lines.join("\n")), expected != "killed", "{}", lines[line - 1]);
    }
    // It makes no difference, whether or not that can be proved.
    assert_ne!(status(&desk, 8, "`>` becomes `!=`"), "killed");
    assert!(passes(&desk, &FARE.replace("left > 0", "left != 0")));
    assert!(desk.tests("out/test_a.c").len() <= 6);
}

#[test]
fn coverage_alone_misses_the_boundary_and_reports_no_mutants() {
    let desk = generated(FARE, "--goal branch");
    assert!(desk.reported("out", "suites")[0].get("mutation").is_none());
    assert!(passes(&desk, &FARE.replace("age < 17", "age < 16")));
}

#[test]
fn what_no_assertion_looks_at_kills_nothing() {
    let source = "#include <math.h>\n#include <stdlib.h>
        static int calls;
        double wave(signed char x) {
            calls = calls + 5;
            return 1e9 + sin(x) * 1e-5;
        }
        int boxed(int x) {
            int *box = malloc(sizeof x);
            if (!box) return 0;
            free(box);
            return 1;
        }";
    let desk = generated(source, "");
    // A private counter, and a change within the tolerance for the maths library.
    assert_eq!(status(&desk, 5, "`5` becomes `6`"), "survived");
    assert_eq!(status(&desk, 6, "`+` becomes `-`"), "survived");
    assert_eq!(status(&desk, 11, "the call of `free` is dropped"), "sanitized");
    assert!(passes(&desk, &source.replace("1e9 +", "1e9 -").replace("free(box);", "")));
}

#[test]
fn stub_calls_output_crashes_and_hangs_kill() {
    let source = "#include <stdio.h>
        void beep(int pitch, int length);
        void alarm_for(unsigned char times, const int *pitch) {
            if (pitch == NULL) return;
            for (unsigned char i = 0; i < (times & 3); i++) beep(*pitch, 20);
            puts(\"done\");
        }
        int odd_part(unsigned char x) {
            int rest = x + 1;
            while (rest % 2 == 0) rest /= 2;
            return rest;
        }";
    let desk = generated(source, "");
    let changes = [
        (4, "the condition is always false"),
        (5, "arguments 1 and 2 change places"),
        (5, "the call of `beep` is dropped"),
        (6, "a string becomes empty"),
        (10, "the assignment is dropped"),
    ];
    changes.iter().for_each(|(line, change)| assert_eq!(status(&desk, *line, change), "killed", "{change}"));
    assert!(score(&desk, "killed") > 40 && score(&desk, "untried") == 0);
    assert!(!passes(&desk, &source.replace("beep(*pitch, 20)", "beep(20, *pitch)")));
}

#[test]
fn hidden_state_is_read_by_a_later_call() {
    let source = "static unsigned total;
        void add(unsigned char amount) { total += amount * 3u; }
        unsigned sum(void) { return total; }";
    let desk = generated(source, "");
    assert_eq!(score(&desk, "survived"), 0);
    assert!(!passes(&desk, &source.replace("+=", "=")));
}

#[test]
fn counted_runs_repeat_and_a_new_search_counts_the_kept_tests() {
    let (first, second) = (generated(FARE, ""), generated(FARE, ""));
    assert_eq!(first.files("out"), second.files("out"));
    let tests = first.tests("out/test_a.c");
    first.exits(0, &format!("gen a.c -o out {BUDGET} --seed 2"));
    assert_eq!(first.tests("out/test_a.c"), tests);
    assert_eq!(score(&first, "killed"), score(&second, "killed"));
}

#[test]
fn each_entry_of_a_table_is_pinned() {
    let source = "static const short ratios[] = {0, 35, 21, 14, 10, 8};
        int ratio(unsigned gear) { return gear < 6 ? ratios[gear] : -1; }";
    let desk = Desk::with(&[("a.c", source)]);
    desk.exits(0, "gen a.c -o out --evals 50000");
    for entry in ["35", "21", "14", "10", "8"] {
        desk.write("a.c", &source.replace(entry, "99"));
        desk.shell("! make -s -C out clean test");
    }
}

#[test]
fn so_are_the_entries_of_tables_that_are_read_through_a_pointer() {
    let source = "static const double metric[] = {10.5, 20.5, 30.5}, imperial[] = {40.5, 50.5, 60.5};
        static double pick(const double *sizes, unsigned at) { return sizes[at % 3]; }
        double size(int is_metric, unsigned at) { return pick(is_metric ? metric : imperial, at); }";
    let desk = generated(source, "");
    for entry in ["10.5", "20.5", "30.5", "40.5", "50.5", "60.5"] {
        assert!(!passes(&desk, &source.replace(entry, "99")), "{entry}");
    }
}

#[test]
fn what_was_written_before_a_cursor_is_pinned() {
    let source = "struct point { int x, y; };
        void put_tag(char **cursor, int loud) { *(*cursor)++ = loud ? 'A' : 'a'; *(*cursor)++ = ':'; }
        void put_point(struct point **cursor, int x) { (*cursor)->x = x; (*cursor)->y = 41; ++*cursor; }";
    let desk = generated(source, "");
    assert!(passes(&desk, source));
    for (old, new) in [("'A'", "'B'"), ("':'", "';'"), ("41", "42")] {
        assert!(!passes(&desk, &source.replace(old, new)), "{old}");
    }
}
