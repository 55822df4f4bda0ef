//! What a test is given to assert and to free.

use casewright_model::{Ending, Event, FaultKind, Runner, Value};

use crate::bench::{bytes, check, int};

#[test]
fn results_and_changes_are_described_by_member() {
    let code = r#"
        struct reading { char valid; double value; int trend : 4; union { int code; long wide; }; char unit[8]; };
        struct totals { int count, sum, untouched; } totals;
        struct reading measure(int x) { struct reading r = {1, x / 2.0, -2, {x}, "mm"}; return r; }
        void add(int x) { totals.count++; totals.sum += x; }
        void split(int x, int *tens, int *ones) { *tens = x / 10; *ones = x % 10; }
        void label(char *out, size_t size) { snprintf(out, size, "hi"); }
        void squares(int *out, size_t count) { for (size_t i = 0; i < count; i++) out[i] = i * i; }
        const char *skip(const char *text) { return text + strspn(text, " "); }
        const char *name(int x) { return x ? "some" : 0; }
        int refuse(void) { errno = ERANGE; return -1; }
        void greet(int n) { printf("hello %d", n); puts("!"); fputs("unseen", stderr); }
    "#;
    check(code, |bench| {
        let mut expect = |name, arguments: &[Value], checks: &str| {
            assert_eq!(bench.checks(&bench.test(name, arguments)).join(", "), checks);
        };
        expect(
            "measure",
            &[int(5)],
            "result.valid == 1, result.value == 2.5, result.trend == -2, result.code == 5, result.unit == \"mm\"",
        );
        expect("add", &[int(4)], "totals.count == 1, totals.sum == 4");
        expect("split", &[int(42)], "$1[0] == 4, $2[0] == 2");
        expect("split", &[int(0)], "$1[0] == 0, $2[0] == 0");
        expect("label", &[Value::Unset, Value::Number(8)], "$0 == \"hi\"");
        expect("squares", &[Value::Unset, Value::Number(4)], "$0 == [0 1 4 9]");
        expect("skip", &[bytes("  x")], "result == Within { calls_back: 0, argument: 0, offset: 2 }");
        expect("name", &[int(1)], "result == \"some\"");
        expect("name", &[int(0)], "result == Null");
        expect("refuse", &[], "result == -1, errno == 34");
        assert_eq!(
            bench.outcome(&bench.test("greet", &[int(2)])).events,
            [Event::Printed(b"hello 2!\n".to_vec())]
        );
    });
}

#[test]
fn blocks_are_handed_over_kept_or_leaked() {
    let code = r#"
        static char *cache;
        char **pair(void) { char **both = malloc(2 * sizeof *both); both[0] = strdup("a"); both[1] = strdup("b"); return both; }
        const char *cached(void) { return cache = strdup("kept"); }
        void give(char **out) { *out = strdup("yours"); }
        int lose(int x) { char *p = malloc(4); /* lost */
            if (x) return 1;
            free(p); return 0; }
    "#;
    check(code, |bench| {
        for (name, expected) in [("pair", "result[0] result[1] result"), ("cached", ""), ("give", "$0[0]")] {
            let owned = bench.outcome(&bench.test(name, &[])).owned;
            assert_eq!(
                owned.iter().map(|location| bench.name(location)).collect::<Vec<_>>().join(" "),
                expected
            );
        }
        assert_eq!(bench.result("lose", &[int(0)]), 0);
        let test = bench.test("lose", &[int(1)]);
        let (Ending::Fault(fault), _) = bench.machine.observe(&test) else { panic!("no leak was found") };
        assert!(fault.kind == FaultKind::Leak && bench.line(fault.place).contains("lost"));
    });
}

#[test]
fn layouts_change_what_no_test_may_depend_on() {
    let code = r#"
        static int variable;
        int heap_garbage(void) { int *p = malloc(4), r = *p; free(p); return r; }
        int stack_garbage(int i) { int a[50]; return a[i]; }
        int local_garbage(int i) { int x; if (i) x = 1; return x; }
        int order(void) { char *a = malloc(1), *b = malloc(1); int r = (uintptr_t)a < (uintptr_t)b; free(a); free(b); return r; }
        int place(void) { return (uintptr_t)&variable >> 12; }
        int steady(void) { int *p = calloc(1, 4), r = *p + ((uintptr_t)p & 15); free(p); return r; }
    "#;
    check(code, |bench| {
        for name in ["heap_garbage", "stack_garbage", "local_garbage", "order", "place", "steady"] {
            let [first, other, again] = [0, 1, 0].map(|layout| {
                bench.machine.set_layout(layout);
                bench.result(name, &[])
            });
            assert_eq!((first, first == other), (again, name == "steady"), "{name}");
        }
    });
}
