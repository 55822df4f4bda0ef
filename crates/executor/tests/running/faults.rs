//! Every way of going wrong is named, placed, and recovered from.

use casewright_model::FaultKind::*;
use casewright_model::{Ending, Runner};

use crate::bench::{Subject, check, int};

#[test]
fn memory_errors_are_caught_at_their_lines() {
    let code = r#"
        static int table[4];
        int heap_read(int i) { char *p = calloc(5, 1); int r = p[i]; free(p); return r; }
        int heap_write(int i) { int *p = malloc(12); p[i] = 1; free(p); return 0; }
        int large(int i) { char *p = malloc(3000001); p[i] = 1; free(p); return 0; }
        int stack(int i) { char a[9] = {0}; char *p = a; return p[i]; }
        int global(int i) { int *p = table; return p[i]; }
        int declared(int i) { return table[i]; }
        int vla(int n, int i) { char a[n]; char *p = a; p[i] = 1; return 0; }
        int stale(void) { int *p = calloc(1, 4); free(p);
            return *p; }
        int moved(void) { int *p = calloc(1, 4), *q = realloc(p, 8);
            return *p + *q; }
        void twice(void) { char *p = malloc(1); free(p);
            free(p); /* again */ }
        void inside(int i) { char *p = malloc(8); free(p + i); }
        int null(int i) { int *p = i ? table : 0; return *p; }
        void constant(int i) { ((char *)"abc")[i] = 1; }
    "#;
    check(code, |bench| {
        bench.expect_fault("heap_read", &[int(5)], OutOfBoundsRead, "heap_read");
        bench.expect_fault("heap_read", &[int(-1)], OutOfBoundsRead, "heap_read");
        bench.expect_fault("heap_write", &[int(3)], OutOfBoundsWrite, "heap_write");
        bench.expect_fault("large", &[int(3_000_001)], OutOfBoundsWrite, "large");
        bench.expect_fault("stack", &[int(9)], OutOfBoundsRead, "stack");
        bench.expect_fault("global", &[int(4)], OutOfBoundsRead, "global");
        bench.expect_fault("declared", &[int(400)], IndexOutOfBounds, "declared");
        bench.expect_fault("vla", &[int(5), int(5)], OutOfBoundsWrite, "vla");
        bench.expect_fault("vla", &[int(1 << 30), int(0)], StackOverflow, "vla");
        bench.expect_fault("stale", &[], UseAfterFree, "return *p;");
        bench.expect_fault("moved", &[], UseAfterFree, "*p + *q");
        bench.expect_fault("twice", &[], BadFree, "again");
        bench.expect_fault("inside", &[int(1)], BadFree, "inside");
        bench.expect_fault("null", &[int(0)], NullDereference, "null");
        bench.expect_fault("constant", &[int(0)], Crash, "constant");
        for layout in 0..4 {
            bench.machine.set_layout(layout);
            for (name, last) in
                [("heap_read", 4), ("heap_write", 2), ("large", 3_000_000), ("stack", 8), ("global", 3)]
            {
                assert_eq!(bench.run(name, &[int(last)]), Ending::Passed, "{name} in layout {layout}");
                assert!(
                    matches!(bench.run(name, &[int(last + 1)]), Ending::Fault(_)),
                    "{name} in layout {layout}"
                );
            }
            assert_eq!(bench.run("vla", &[int(5), int(4)]), Ending::Passed);
        }
    });
}

#[test]
fn other_endings_are_told_apart() {
    let code = r#"
        int divide(int a, int b) { return a / b; }
        void give_up(void) { abort(); }
        void trap(void) { __builtin_trap(); }
        int claim(int x) { x *= 2;
            assert(x != 4); return x; }
        int deep(int n) { char pad[500]; pad[n & 255] = 1; return deep(n + 1) + pad[n & 255]; }
        int spin(int x) { while (x) {} return 0; }
        void stall(void) { __asm__ volatile("1: jmp 1b"); }
        void leave(int status) { exit(status); }
        int greedy(int bits) { void *p = malloc((size_t)1 << bits); free(p); return p != 0; }
        void firmware(void) { __asm__ volatile("cli"); }
    "#;
    check(code, |bench| {
        bench.expect_fault("divide", &[int(1), int(0)], DivisionByZero, "divide");
        bench.expect_fault("give_up", &[], Abort, "give_up");
        bench.expect_fault("trap", &[], Abort, "trap");
        bench.expect_fault("claim", &[int(2)], FailedAssertion, "assert");
        bench.expect_fault("deep", &[], StackOverflow, "deep");
        assert!(matches!(bench.run("spin", &[int(1)]), Ending::OutOfFuel { scripted: false, .. }));
        assert_eq!(bench.machine.trace().steps, casewright_model::USUAL_FUEL);
        assert!(matches!(bench.run("stall", &[]), Ending::OutOfFuel { .. }));
        assert_eq!(bench.outcome(&bench.test("leave", &[int(3)])).exit, Some(3));
        assert_eq!((bench.result("greedy", &[int(26)]), bench.result("greedy", &[int(60)])), (1, 0));
        assert_eq!(bench.run("greedy", &[int(33)]), Ending::Invalid);
        assert_eq!(bench.run("firmware", &[]), Ending::Invalid);
        assert_eq!(bench.result("divide", &[int(7), int(2)]), 3);
    });
}

#[test]
fn a_wild_write_does_not_reach_the_workers_own_memory() {
    let code = "void poke(long at) { *(char *)at = 1; }  void wipe(long at) { memset((void *)at, 1, 8); }";
    check(code, |bench| {
        let (on_heap, on_stack) = (Box::new([0u8; 8]), [0u8; 8]);
        for (name, target) in
            [("poke", &*on_heap), ("wipe", &*on_heap), ("poke", &on_stack), ("wipe", &on_stack)]
        {
            let address = casewright_model::Value::Number(std::hint::black_box(target).as_ptr() as u128);
            bench.expect_fault(name, &[address], Crash, name);
            assert_eq!(std::hint::black_box(target), &[0; 8]);
        }
    });
}

#[test]
fn every_run_starts_from_the_initial_state() {
    let code = r#"
        #include <fenv.h>
        static int count = 5, built;
        static _Thread_local int own = 1;
        __attribute__((constructor)) static void build(void) { built += 100; }
        int bump(void) { return ++count + own++ + built++; }
        int rounding(void) { int before = fegetround(); fesetround(FE_UPWARD); return before; }
        int next_token(void) { static char text[] = "a b"; return !!strtok(text, " "); }
        int pushed_back(void) { int c = getchar(); ungetc('x', stdin); return c; }
    "#;
    check(code, |bench| {
        for layout in [0, 0, 1, 2, 0] {
            bench.machine.set_layout(layout);
            let results =
                ["bump", "rounding", "next_token", "pushed_back"].map(|name| bench.result(name, &[]));
            assert_eq!(results, [107, 0, 1, -1]);
        }
    });
}

#[test]
fn large_globals_and_constructors_that_allocate_are_restored_too() {
    let code = r#"
        static int big[1 << 22], *made;
        __attribute__((constructor)) static void build(void) { made = calloc(1, sizeof *made); big[7] = 10; }
        int bump(int i) { return ++big[i] + ++*made; }
    "#;
    check(code, |bench| {
        let far = bench.test("bump", &[int(4_000_000)]);
        for _ in 0..3 {
            assert_eq!((bench.result("bump", &[int(7)]), bench.result_of(&far)), (12, 2));
            // Enough runs for the pages to be protected again.
            assert!((0..5000).all(|_| bench.machine.run(&far) == Ending::Passed));
        }
    });
}

#[test]
fn a_constructor_that_crashes_is_reported_with_its_line() {
    let subject = Subject::new(
        "__attribute__((constructor)) static void build(void) { abort(); }\nint f(void) { return 1; }",
    );
    let error = subject.spawn(|_, _| {}).err().unwrap().to_string();
    assert!(error.contains("subject.c:10: a constructor stops here"), "{error}");
}
