//! What is proved, and the reason given. A line that ends in `// reason` has an infeasible outcome.

use casewright_model::{Effort, GoalId, GoalKind};
use casewright_symbolic::Prover;

use crate::{AMPLE, Subject};

#[track_caller]
fn check(entries: &[&str], source: &str) {
    let subject = Subject::new(source, entries);
    let proved = subject.infeasible(AMPLE).into_iter().filter(|(goal, _)| goal.kind == GoalKind::Branch);
    let mut found: Vec<String> =
        proved.map(|(goal, reason)| format!("{}: {reason}", subject.line(goal))).collect();
    found.dedup();
    let expected = (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some(format!("{line}: {}", text.split_once("// ")?.1)));
    assert_eq!(found.join("\n"), expected.collect::<Vec<_>>().join("\n"));
}

const FAN: &str = "int fan(unsigned char load, int quiet) {
    unsigned level = load / 64;
    if (level > 3) return 3; // `level` is at most 3, since `load` is 8 bits
    if (level >= 2 && quiet) return 1;
    return 0;
}";

#[test]
fn a_narrow_parameter_bounds_what_is_computed_from_it() {
    check(&[], FAN);
}

#[test]
fn memory_that_only_some_paths_read_keeps_its_value() {
    let source = "int digit(const char *text, int skip) {
        if (skip || text[1] < '0' || text[1] > '9') return -1;
        return text[1] - '0' > 9 ? 9 : 0;
    }";
    let subject = Subject::new(source, &[]);
    let proved = subject.infeasible(AMPLE).into_iter().map(|(goal, _)| (subject.line(goal), goal.outcome));
    assert_eq!(proved.collect::<Vec<_>>(), [(3, true)]);
}

#[test]
fn conditions_that_contradict_each_other_are_named() {
    check(
        &[],
        "int order(int a, int b, int c) {
        if (a < b)
            if (b < c)
                if (c < a) // `c < a` is never true once `b < c` (line 3) is true and `a < b` (line 2) is true
                    return c > 5 ? 1 : 2; // not reached, since `c < a` (line 4) is never true
        return 0;
    }",
    );
}

#[test]
fn overflow_and_wide_shifts_are_not_assumed_away() {
    check(
        &[],
        "int wraps(int x, int by) {
        if (x > 0 && x + 1 < 0) return 1;
        if (by > 40 && (1 << by) == 4) return 2;
        int n = 1;
        while (x-- > 0) n++;
        return n < 0 ? 3 : 4;
    }",
    );
}

#[test]
fn a_static_keeps_its_range_over_every_sequence_of_calls() {
    check(&[], "static int gear, leaked;
    void up(void) { if (gear < 5) gear++; }
    void down(void) { if (gear > 0) gear--; }
    int *leak(void) { return &leaked; }
    int ratio(void) {
        if (gear > 5) return 1; // `gear` is at most 5, for any sequence of calls that writes `gear` only by name
        if (leaked > 5) return 2;
        return gear == 5 ? 3 : 4;
    }");
}

#[test]
fn memory_is_known_only_until_something_may_write_it() {
    check(
        &[],
        "void unknown(void);
    int twice(int *p, short *q) {
        if (*p < 10) return 0;
        if (*p < 5) return 1; // `*p` is at least 10
        *q = 0;
        if (*p < 5) return 2;
        unknown();
        return *p < 5 ? 3 : 4;
    }",
    );
}

#[test]
fn tables_and_floats_are_exact() {
    check(&[], "static const int primes[4] = {2, 3, 5, 11};
    int pick(unsigned at, double x) {
        if (primes[at % 4] == 7) return 1; // `primes[at % 4] == 7` is never true, whatever the values that it is computed from, given the contents of `primes`
        if (x >= 0)
            if (x + 1e300 > 0) return 2; // `x + 1e300 > 0` is never false once `x >= 0` (line 4) is true
        if (x != x) return 3;
        return 0;
    }");
}

#[test]
fn named_entries_limit_the_arguments_of_their_callees() {
    let source = "int decode(int value, int strict) {
        if (strict) return -1; // `strict` is always 0, given what the callers pass (starting from `lenient`)
        return value;
    }
    int lenient(int value) { return decode(value, 0); }";
    check(&["lenient"], source);
    check(&[], &source.replace("// ", "//"));
}

#[test]
fn callbacks_and_long_jumps_reach_what_plain_calls_do_not() {
    check(
        &[],
        "#include <setjmp.h>
    static jmp_buf out;
    void later(int (*)(int));
    static int sign(int x) { return x < 0 ? -1 : 1; }
    int start(void) { later(sign); return sign(1); }
    int guarded(int fail) {
        volatile int stage = 0;
        if (setjmp(out)) return stage == 1 ? 1 : 2;
        if (fail > 1) stage = 1;
        longjmp(out, 1);
    }",
    );
}

#[test]
fn a_condition_that_another_implies_has_no_pair() {
    let subject = Subject::new("int f(int a, int b) { return a > b && b < a; }", &[]);
    let proved = subject.infeasible(AMPLE);
    let pairs = proved.iter().filter(|(goal, _)| goal.kind == GoalKind::Mcdc);
    assert_eq!(pairs.map(|(goal, _)| &goal.text).collect::<Vec<_>>(), ["b < a"]);
}

#[test]
fn small_efforts_add_up_and_come_to_an_end() {
    let subject = Subject::new(&crate::programs::program(1, 2), &[]);
    let goals: Vec<GoalId> = (0..subject.built.program.goals.len()).map(GoalId::new).collect();
    let mut prover = Prover::new(&subject.unit, &subject.built.program, &subject.built.ir);
    let mut counts = Vec::new();
    while prover.has_work(&goals) {
        counts.push(prover.prove(&goals, Effort { work: 2, time: None }).len());
        assert!(counts.len() < 10_000);
    }
    assert!(counts.is_sorted() && counts.last() > counts.first(), "{counts:?}");
}

#[test]
fn rounding_is_unknown_once_the_environment_may_change() {
    check(
        &[],
        "#include <fenv.h>
    int rounds_up(const fenv_t *saved) {
        feupdateenv(saved);
        double one = 1;
        return one + 1e-30 > 1 ? 1 : 2;
    }",
    );
}

#[test]
fn what_is_reached_without_its_name_is_not_private() {
    check(
        &[],
        r#"int level;
    static int mode, saved;
    __attribute__((destructor)) static void finish(void) { if (level > 3) saved = 1; }
    __attribute__((used)) static void handler(void) { if (level > 4) saved = 2; }
    static int clamp(int x) { return x > 9 ? 9 : x; }
    int public_clamp(int) __attribute__((alias("clamp")));
    extern int public_mode __attribute__((alias("mode")));
    int small(void) { return mode ? 1 : clamp(1); }"#,
    );
}
