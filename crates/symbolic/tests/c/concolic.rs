//! What the solver reaches by itself, starting from the simplest call of `f`.

use casewright_model::{Answer, Edge, Effort, FaultKind, SiteId, SiteKind, Solver, Test};
use casewright_symbolic::{Concolic, Options};

use crate::{AMPLE, Subject};

/// The edges that native code takes on all the tests that flipping finds, generation by generation.
fn explore(subject: &Subject, concolic: &mut Concolic, calls: &[&str]) -> Vec<Edge> {
    let calls = calls.iter().map(|name| subject.unit.simplest_call(subject.function(name))).collect();
    let (mut tests, mut taken) = (vec![Test { settings: Vec::new(), calls }], Vec::new());
    for _ in 0..12 {
        taken.extend(subject.edges_taken(&tests).concat());
        let edges = (0..subject.built.program.edge_count() as u32).map(Edge);
        let wanted: Vec<Edge> = edges.filter(|edge| !taken.contains(edge)).collect();
        let attempts: Vec<_> = tests.iter().flat_map(|test| concolic.flip(test, &wanted, AMPLE)).collect();
        tests = attempts
            .into_iter()
            .filter_map(|it| if let Answer::Test(test) = it.answer { Some(test) } else { None })
            .collect();
        tests.truncate(16);
    }
    taken
}

#[track_caller]
fn covers_with(options: Options, calls: &[&str], source: &str) {
    let subject = Subject::new(source, &[]);
    let mut concolic = subject.concolic();
    concolic.set_options(options);
    let taken = explore(&subject, &mut concolic, calls);
    let open = subject
        .built
        .program
        .goals
        .iter()
        .filter(|goal| goal.way_met(|edge| taken.contains(&edge)).is_none());
    assert_eq!(open.map(|goal| (&*goal.text, goal.outcome)).collect::<Vec<_>>(), [], "{options:?}");
}

#[track_caller]
fn covers(source: &str) {
    covers_with(Options::default(), &["f"], source);
}

#[test]
fn a_checksum_is_inverted_with_any_shortcut_turned_off() {
    let source = "int f(const unsigned char data[static 4], int mode) {
        unsigned crc = ~0u;
        if (mode != 77) return 0;
        for (int i = 0; i < 32; i++) {
            if (i % 8 == 0) crc ^= data[i / 8];
            crc = crc >> 1 ^ (0xedb88320 & -(crc & 1));
        }
        return crc == 0x12345678 ? 1 : 2;
    }";
    let on = Options::default();
    let variants = [
        on,
        Options { independence: false, ..on },
        Options { caching: false, ..on },
        Options { incremental: false, ..on },
        Options { local_search: false, ..on },
    ];
    variants.into_iter().for_each(|options| covers_with(options, &["f"], source));
}

#[test]
fn floats_switches_and_tables() {
    covers(
        "static const unsigned char scramble[8] = {9, 4, 200, 7, 1, 33, 90, 2};
    int f(double x, float y, unsigned at) {
        switch (at / 1000) { case 3: return 0; case 77777: return 1; default: break; }
        if (scramble[at & 7] == 33) return 2;
        if (x * 3 == 12.75 && y + 1 < -1e30f) return 3;
        return __builtin_isinf(x) ? 4 : 5;
    }",
    );
}

#[test]
fn strings_grow_to_match_library_calls() {
    covers(
        "#include <ctype.h>
    #include <stdlib.h>
    #include <string.h>
    int f(const char *text) {
        if (strcmp(text, \"never mind\") == 0) return 1;
        if (strncmp(text, \"n=\", 2) == 0) return atoi(text + 2) == 7 ? 2 : 3;
        if (strlen(text) == 9) return isupper((unsigned char)text[8]) ? 4 : 5;
        return strchr(text, '/') ? 6 : 7;
    }",
    );
}

#[test]
fn a_length_resizes_its_buffer() {
    covers(
        "struct header { unsigned kind : 3; int offset : 9; };
    int f(const unsigned char *data, unsigned long length, struct header header) {
        if (length < 40) return 0;
        if (data[39] * 256 + data[2] == 0xbeef) return 1;
        return header.kind == 5 && header.offset == -200;
    }",
    );
}

#[test]
fn stubs_globals_and_registers_are_inputs() {
    covers(
        "int sensor(void);
    int limit = 3;
    int f(void) {
        int first = sensor();
        if (sensor() - first == 123456) return 1;
        if (limit == 98765) return 2;
        return *(volatile unsigned *)0x40001000 == 0xc0ffee ? 3 : 4;
    }",
    );
}

#[test]
fn state_flows_from_one_call_to_the_next() {
    let source = "static unsigned key;
    void set(unsigned value) { key = value * 2654435761u; }
    int f(void) { return key == 42 ? 1 : 0; }";
    covers_with(Options::default(), &["set", "f"], source);
}

#[test]
fn a_flag_is_set_by_turning_off_earlier() {
    let subject = Subject::new(
        "int f(int x) { int flag = 0; if (x == 4321) flag = 1;\nif (flag) return 1; return 0; }",
        &[],
    );
    let goal = subject.built.program.goals.iter().find(|goal| goal.text == "flag" && goal.outcome).unwrap();
    let start = Test { settings: Vec::new(), calls: vec![subject.unit.simplest_call(subject.function("f"))] };
    let Answer::Test(test) = subject.concolic().flip(&start, &goal.ways[0], AMPLE).remove(0).answer else {
        panic!()
    };
    assert!(subject.edges_taken(&[test])[0].contains(&goal.ways[0][0]));
}

#[test]
fn an_overflow_that_needs_an_exact_value_is_found() {
    let subject = Subject::new("int f(int x) { return -(x ^ 0x1234567); }", &[]);
    let sites = &subject.built.program.sites;
    let check =
        sites.iter().position(|site| site.kind == SiteKind::Check(FaultKind::SignedOverflow)).unwrap();
    assert!(
        explore(&subject, &mut subject.concolic(), &["f"]).contains(&Edge::new(SiteId::new(check), true))
    );
}

#[test]
fn a_query_beyond_the_effort_is_given_up_and_the_next_is_answered() {
    let source =
        "int f(unsigned a, unsigned b) {\nif ((unsigned long)a * b == 4611685975477714963ul) return 1;
        if (a * a == 0x3a7b9241) return 2; return 0; }";
    let subject = Subject::new(source, &[]);
    let start = Test { settings: Vec::new(), calls: vec![subject.unit.simplest_call(subject.function("f"))] };
    let mut goals = subject.built.program.goals.iter().filter(|goal| goal.outcome);
    let mut concolic = subject.concolic();
    let mut answer = |effort| concolic.flip(&start, &goals.next().unwrap().ways[0], effort).remove(0).answer;
    assert!(matches!(answer(Effort { work: 20, time: None }), Answer::GaveUp(_)));
    assert!(matches!(answer(AMPLE), Answer::Test(_)));
}

#[test]
fn the_tree_of_the_textbook_swap() {
    let source = "int f(signed char a, signed char b) {
        int x = a, y = b;
        if (x > y) {
            x = x + y; y = x - y; x = x - y;
            if (x - y > 0) return 1;
        }
        return 0;
    }";
    let subject = Subject::new(source, &[]);
    let expected = "\
f(a, b)
├─ line 3: `x > y` is false
│  constraint: a <= b
│  input: a = 0, b = 0
└─ line 3: `x > y` is true
   ├─ line 5: `x - y > 0` is false
   │  constraint: a > b && (b - a) <= 0
   │  input: a = 1, b = 0
   └─ line 5: `x - y > 0` is true
      constraint: a > b && (b - a) > 0
      infeasible
paths: 3 (2 feasible, 1 infeasible, 0 not explored)
";
    assert_eq!(subject.concolic().tree(subject.function("f"), AMPLE), expected);
}

#[test]
fn the_tree_calls_nothing_infeasible_on_a_guess() {
    for limit in ["__builtin_floor(y)", "(int)(long double)y"] {
        let source = format!(
            "int f(int x, double y) {{ if (x <= 0) return 0; if (x < 0) return 1; if (x - 1 < {limit}) return 2; return 3; }}"
        );
        let subject = Subject::new(&source, &[]);
        let tree = subject.concolic().tree(subject.function("f"), AMPLE);
        assert!(tree.ends_with("paths: 4 (2 feasible, 1 infeasible, 1 not explored)\n"), "{tree}");
    }
}

#[test]
fn the_tree_says_when_only_its_limit_on_sizes_rules_a_path_out() {
    let source =
        "int f(const char *data, unsigned long length) { if (length > 10000) return data[0]; return 0; }";
    let subject = Subject::new(source, &[]);
    let tree = subject.concolic().tree(subject.function("f"), AMPLE);
    assert!(tree.contains("infeasible with these addresses and sizes"), "{tree}");
}
