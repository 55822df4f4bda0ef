//! The cost of one run, for each part of the executor that a run can touch.
//!
//! `cargo bench -p casewright-executor [-- NAME]`

#[allow(dead_code)]
#[path = "../tests/running/bench.rs"]
mod bench;

use std::time::{Duration, Instant};

use bench::{Bench, Subject, bytes, int, sequence};
use casewright_model::{Runner, Test, Value};

const CODE: &str = r#"
    int triangle(int a, int b, int c) {
        if (a <= 0 || b <= 0 || c <= 0) return 0;
        if (a == b && b == c) return 3;
        return a == b || b == c || a == c ? 2 : 1;
    }
    int buffer(const unsigned char *data, size_t length) { return length > 2 && data[0] == 1; }
    int keywords(const char *word) { return !strcmp(word, "if") + !strcmp(word, "else") + !strcmp(word, "while"); }
    int copy(const char *text) { char line[64]; memcpy(line, text, strlen(text) & 63); return line[0]; }
    int allocate(int size) { char *p = malloc(size); free(p); return p != 0; }
    int crash(int i) { int *p = i ? &i : 0; return *p; }
    int overrun(int i) { char a[4] = {0}, *p = a; return p[i]; }
    void grow(int *out, int which) { for (int i = 0; i < 5; i++) *out++ = which; }
    int print(int n) { return printf("%d\n", n); }
    struct counter { int *cell; };
    struct counter *counter_create(void) { struct counter *c = malloc(sizeof *c); c->cell = calloc(1, 4); return c; }
    int counter_next(struct counter *c) { return ++*c->cell; }
"#;

fn tests(bench: &Bench) -> Vec<(&'static str, Test)> {
    let counting = ["create", "next", "next", "next"].map(|name| bench.call(&format!("counter_{name}"), &[]));
    vec![
        ("three integers", bench.test("triangle", &[int(3), int(4), int(5)])),
        ("a buffer of 64 bytes", bench.test("buffer", &[Value::packed(vec![1; 64])])),
        ("three strcmp", bench.test("keywords", &[bytes("whilst")])),
        ("strlen and memcpy", bench.test("copy", &[bytes("some ordinary text")])),
        ("malloc of 100 bytes", bench.test("allocate", &[int(100)])),
        ("malloc of 256 KiB", bench.test("allocate", &[int(256 << 10)])),
        ("malloc of 64 MiB", bench.test("allocate", &[int(64 << 20)])),
        ("a null pointer", bench.test("crash", &[])),
        ("an overrun", bench.test("overrun", &[int(4)])),
        ("a buffer that grows", bench.test("grow", &[])),
        ("printf", bench.test("print", &[])),
        ("four calls on an object", sequence(counting)),
    ]
}

/// The least of several batches, which is the figure least disturbed by other work.
fn nanoseconds(machine: &mut impl Runner, test: &Test) -> f64 {
    let mut batch = |runs: u32| {
        let start = Instant::now();
        (0..runs).for_each(|_| _ = std::hint::black_box(machine.run(test)));
        start.elapsed()
    };
    let runs =
        (0..).map(|power| 1 << power).find(|&runs| batch(runs) > Duration::from_millis(1)).unwrap_or(1);
    (0..100).map(|_| batch(runs)).min().unwrap_or_default().as_nanos() as f64 / f64::from(runs)
}

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let subject = Subject::new(CODE);
    let start = Instant::now();
    drop(subject.spawn(|_, _| {}).expect("a worker"));
    println!("{:>12} ns  starting and ending a worker", start.elapsed().as_nanos());
    let figures = subject.ask(|bench| {
        let tests = tests(bench).into_iter().filter(|(name, _)| name.contains(&wanted));
        tests.map(|(name, test)| (name.to_owned(), nanoseconds(bench.machine, &test))).collect::<Vec<_>>()
    });
    for (name, time) in figures {
        println!("{time:>12.0} ns  {name}");
    }
}
