//! Several files, stubs, named entries and the state that a run can change.

use casewright_model::*;

use crate::subject::Subject;

fn stub(symbol: &str, origin: StubOrigin) -> Stub {
    let (name, symbol) = (symbol.to_owned(), symbol.to_owned());
    Stub {
        name,
        symbol,
        origin,
        defined_on: None,
        parameters: vec![],
        variadic: false,
        pure: false,
        result: TypeId(0),
        answer: ShapeId(0),
        effects: vec![],
    }
}

fn entry() -> Function {
    Function {
        name: "subject".into(),
        line: 1,
        arguments: ShapeId(0),
        result: TypeId(0),
        returns_new: None,
        success: Success::Always,
        entry: true,
        forced: false,
        prepares: false,
        foreign: false,
        manner: casewright_model::Manner::Unknown,
        sources: vec![],
        affected_by: vec![],
        must_precede: vec![],
        must_follow: vec![],
        uses_libm: false,
        precondition_lines: vec![],
        assumptions: vec![],
    }
}

fn goal_texts(program: &Program) -> Vec<&str> {
    program.goals.iter().filter(|goal| goal.outcome).map(|goal| &*goal.text).collect()
}

#[test]
fn other_files_are_probed_and_stubs_stand_in_everywhere() {
    let sources = [
        "int sensor(void), other(int), strcmp(const char *, const char *);\n\
        static int slow(void) { return 1; }\nstatic int clash(int x) { return x > 1 ? 1 : 0; }\n\
        long subject(long a, long b) { return sensor() + slow() + other(a) + clash(a) + strcmp((char *)&b, \"key\"); }",
        "int sensor(void);\nstatic int slow(void) { return 3000; }\nint clash(int x) { return x > 2 ? 0 : 0; }\n\
        int other(int x) { return sensor() + slow() + clash(x); }\n\
        int strcmp(const char *a, const char *b) { return 50000; }\nint main(void) { return 0; }",
    ];
    let thunk = "int casewright_stub_0(void) { return 10; } int casewright_stub_1(void) { return 200; }";
    let stubs = vec![stub("sensor", StubOrigin::Undefined), stub("slow", StubOrigin::Replaced)];
    let subject = Subject::with(&sources, thunk, Unit { stubs, ..Unit::default() }).unwrap();
    let (run, program) = (subject.run(&[(2, 0)]), &subject.program);
    assert_eq!(run.said("result"), ["53221"]);
    assert_eq!((goal_texts(program), &program.texts[..]), (vec!["x > 1"], &[b"key".to_vec()][..]));
    let reached = || run.states.keys().map(|&site| &program.sites[site]);
    assert!(reached().any(|site| site.kind == SiteKind::Branch && program.places[site.place].file == 1));
    assert!(program.sites.iter().all(|site| site.kind != SiteKind::Match));
}

#[test]
fn named_entries_have_the_goals_of_what_they_reach() {
    let source = "static int listed(long x) { return x > 1 ? 1 : 0; }\n\
        static int (*const table[])(long) = {listed};\n\
        int apart(long x) { return x > 2 ? 1 : 0; }\n\
        long subject(long a, long b) { return b > 3 ? table[a](b) : 0; }";
    for (entries_named, expected) in [(true, &["x > 1", "b > 3"][..]), (false, &["x > 1", "x > 2", "b > 3"])]
    {
        let subject =
            Subject::with(&[source], "", Unit { entries_named, functions: vec![entry()], ..Unit::default() });
        assert_eq!(goal_texts(&subject.unwrap().program), expected);
    }
}

#[test]
fn constructors_run_in_order_and_only_written_variables_are_listed() {
    let subject = Subject::of(
        "static char never_written[100] = {1}; static _Thread_local short digits;\n\
        __attribute__((constructor(200))) static void second(void) { digits = digits * 10 + 2; }\n\
        __attribute__((constructor(150))) static void first(void) { digits = 1; }\n\
        long subject(long a, long b) { return digits + never_written[a]; }",
    );
    let run = subject.run(&[(1, 0)]);
    assert_eq!((run.said("result"), run.said("writable")), (vec!["12"], vec!["2"]));
}

#[test]
fn bad_code_gives_an_error_that_names_it() {
    let good = "long subject(long a, long b) { return a; }";
    let cases = [
        (&["long subject(long a, long b) {\n return c; }"][..], "0.c:2"),
        (&[good, good], "subject"),
        (&["long subject(long a, long b) { __asm__(\"cpsid i\"); return a; }"], "cpsid"),
    ];
    for (sources, part) in cases {
        let message = format!("{:#}", Subject::with(sources, "", Unit::default()).err().unwrap());
        assert!(message.contains(part), "{message}");
    }
}
