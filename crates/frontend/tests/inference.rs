//! Each `cases/NAME.c` is analysed, and what was inferred must be the text in `cases/NAME.txt`.
//! Run with `CASEWRIGHT_UPDATE=1` to write those texts anew.

mod common;

use std::fs;
use std::path::Path;

use casewright_frontend::{Options, describe};
use common::{Project, assert_compiles};

fn case(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name);
    let project = Project::with(&[("case.c", &fs::read_to_string(path.with_extension("c")).unwrap())]);
    let analysis = project.analyse(&["case.c"], &Options::default()).unwrap();
    if std::env::var_os("CASEWRIGHT_UPDATE").is_some() {
        fs::write(path.with_extension("txt"), describe(&analysis.unit)).unwrap();
    }
    assert_eq!(describe(&analysis.unit), fs::read_to_string(path.with_extension("txt")).unwrap());
    assert_compiles(&analysis);
    assert_compiles(
        &project.analyse(&["case.c"], &Options { force_state: true, ..Options::default() }).unwrap(),
    );
}

macro_rules! cases {
    ($($name:ident)*) => { $(#[test] fn $name() { case(stringify!($name)); })* };
}

cases!(callbacks language lengths nulls objects records streams world);

const COUNTER: &str = "
    struct counter { int *cells; int count; };
    static int is_full(const struct counter *counter) { return counter->count > 3; }
    void counter_init(struct counter *counter, int *cells) { counter->cells = cells; counter->count = 0; }
    void counter_add(struct counter *counter) { counter->count++; }
    int counter_state(const struct counter *counter) { return is_full(counter); }
    int unrelated(int x) { return x; }";

fn naming(functions: &[&str]) -> Options {
    Options { functions: functions.iter().map(ToString::to_string).collect(), ..Options::default() }
}

#[test]
fn a_named_function_brings_only_what_sets_it_up() {
    let unit =
        Project::with(&[("a.c", COUNTER)]).analyse(&["a.c"], &naming(&["counter_state"])).unwrap().unit;
    let functions: Vec<_> =
        unit.functions.iter().map(|function| (function.name.as_str(), function.entry)).collect();
    assert_eq!(functions, [("counter_state", true), ("counter_init", false), ("counter_add", false)]);
    assert_eq!(unit.functions[0].assumptions, ["`counter` was made by counter_init"]);
}

#[test]
fn forced_state_adds_hand_filled_calls() {
    let options = Options { force_state: true, ..naming(&["counter_state"]) };
    let text = describe(&Project::with(&[("a.c", COUNTER)]).analyse(&["a.c"], &options).unwrap().unit);
    assert!(
        text.contains(
            "counter_state(counter: &{count: ~int}) forced\nis_full(counter: &{count: ~int}) forced\n"
        ),
        "{text}"
    );
}

#[test]
fn a_wrong_name_gets_a_suggestion() {
    let error = Project::with(&[("a.c", COUNTER)]).analyse(&["a.c"], &naming(&["counter_ad"])).err().unwrap();
    assert!(
        error.to_string().ends_with("defines no function `counter_ad`; did you mean `counter_add`?"),
        "{error}"
    );
}

#[test]
fn a_file_that_does_not_compile_gets_clangs_message() {
    let error = Project::with(&[("a.c", "int f(void)\n{\n    return x;\n}\n")])
        .analyse(&["a.c"], &Options::default());
    assert!(error.err().unwrap().to_string().contains("a.c:3:12: error: use of undeclared identifier 'x'"));
}

#[test]
fn a_defined_function_can_be_stubbed() {
    let project =
        Project::with(&[("a.c", "static int coin(void) { return 1; }\nint flip(void) { return coin(); }")]);
    let analysis =
        project.analyse(&["a.c"], &Options { stubs: vec!["coin".into()], ..Options::default() }).unwrap();
    assert!(describe(&analysis.unit).starts_with("flip() sees [coin]\nstub coin Replaced {result: int}"));
    assert_compiles(&analysis);
}

#[test]
fn uses_and_declarations_are_followed_into_other_files() {
    let other = "#include <string.h>
        typedef unsigned short level_t;
        level_t threshold;
        extern level_t offset;
        level_t probe(level_t *out);
        int is_long(const char *text) { level_t level; probe(&level); return strlen(text) > threshold + offset + level; }";
    let project = Project::with(&[
        ("a.c", "int is_long(const char *);\nint check(const char *name) { return is_long(name); }"),
        ("b.c", other),
    ]);
    let analysis = project.analyse(&["a.c", "b.c"], &Options::default()).unwrap();
    assert_eq!(
        describe(&analysis.unit),
        "check(name: &char[any]z) sees [probe threshold offset]\n\
         stub probe Undefined {result: unsigned short, out: unsigned short} [Return { at_most: None }, Store { parameter: 0 }]\n\
         global threshold: ~unsigned short\n\
         global offset undefined: unsigned short\n"
    );
    assert_compiles(&analysis);
}

#[test]
fn very_long_expressions_do_not_exhaust_the_stack() {
    let source = format!("int total(int x) {{ return x{}; }}", " + x".repeat(3000));
    assert_eq!(described(&source), "total(x: int)\n");
}

fn described(source: &str) -> String {
    describe(&Project::with(&[("a.c", source)]).analyse(&["a.c"], &Options::default()).unwrap().unit)
}

#[test]
fn an_assertion_written_with_or_is_no_test_for_null() {
    let source = "void abort(void);\nint get(int *p) { (void)(p != 0 || (abort(), 0)); return *p; }";
    assert_eq!(described(source), "get(p: &int) asserts [2]\n");
}

#[test]
fn a_helper_that_many_returns_call_is_read_once() {
    let returns: String = (0..300).map(|at| format!("if (x == {at}) return step(x);")).collect();
    let source = format!(
        "struct state {{ int x; }};
        static int step(int x) {{ {returns} return x ? -1 : 0; }}
        int state_init(struct state *state, int x) {{ state->x = x; {returns} return 0; }}
        int state_next(struct state *state) {{ return state->x++; }}"
    );
    let text = described(&source);
    assert!(text.starts_with("state_init(state: Makes &state, x: int) succeeds Zero"), "{text}");
}
