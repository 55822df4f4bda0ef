use casewright_model::{Extent, Form, GoalKind, MAX_CALLS, Test, Unit, Value};

use super::bench::{NEEDLE, Subject, call, executions, strategy, within};
use crate::strategy::parts::{Fitness, Objective};
use crate::strategy_names;

const TRIANGLE: &str = include_str!("../../../../../examples/classic/triangle.c");

/// A function for each kind of input. Chance alone can cover them.
const EVERY_INPUT: &str = r#"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
enum colour { RED, GREEN = 40, BLUE };
struct node { int key; struct node *next; };
union either { unsigned char small; float real; };
struct stack { int used; unsigned char items[3]; };
int limit;
int sensor(void);
int numbers(long double x, __int128 wide, _Bool flag, enum colour c) { return x < 0 && wide < 0 && flag && c == BLUE; }
int text(const char *s) { if (!s) return -1; return s[0] && s[1] > 'a'; }
int buffer(const short *data, size_t count) { return count > 2 && data[count - 1] < 0; }
int list(const struct node *n) { int odd = 0; for (; n; n = n->next) if (n->key & 1) odd++; return odd > 1 ? 7 : odd; }
int overlap(union either e) { return e.small > 127 ? e.small : 1; }
int callback(int (*f)(int)) { if (f(1) < 0) return 1; return 0; }
int stream(FILE *in) { if (fgetc(in) > 127) return 1; return 0; }
int variadic(int n, ...) { va_list a; va_start(a, n); n = va_arg(a, int); va_end(a); if (n < 0) return 1; return 0; }
int world(void) { return limit < 0 && sensor() < 0; }
struct stack *stack_create(void) { return calloc(1, sizeof(struct stack)); }
void stack_destroy(struct stack *s) { free(s); }
int stack_push(struct stack *s, unsigned char v) { if (s->used == 3) return 0; s->items[s->used++] = v; return 1; }
int stack_pop(struct stack *s) { if (s->used == 0) return -1; return s->items[--s->used]; }
"#;

/// Only guidance covers these, through floats, text, a buffer and a sequence of calls.
const BEYOND_CHANCE: &str = r#"
#include <string.h>
static unsigned total, calls;
int real(double x) { return x > 1234.5 && x < 1234.75; }
int word(const char *s) { if (strcmp(s, "key") == 0) return 1; return 0; }
int ends(const unsigned char *data, size_t size) { return size == 9 && data[0] + 2 * data[8] == 700; }
int add(unsigned char amount) { total += amount; return ++calls == 4 && total == 900; }
"#;

fn searches() -> impl Iterator<Item = &'static str> {
    let variants =
        ["ga:encoding=binary,crossover=two-point", "mosa:crossover=one-point", "tabu:dictionary=off"];
    strategy_names().filter(|&name| name != "symbolic").chain(variants)
}

fn guided() -> impl Iterator<Item = &'static str> {
    strategy_names().filter(|name| !["symbolic", "random", "art"].contains(name))
}

/// The goals that are left open after so many tests.
fn left_open(subject: &Subject, text: &str, seed: u64, count: u64) -> Vec<String> {
    subject.ask(seed, |search, runs| {
        search.round(&mut *strategy(search, text), executions(count));
        runs.take().iter().for_each(|test| assert_well_formed(search.unit, test));
        let goals = search.archive.goals.open().map(|goal| &search.program.goals[goal]);
        goals.map(|goal| format!("{} {}", goal.text, goal.outcome)).collect()
    })
}

fn assert_well_formed(unit: &Unit, test: &Test) {
    assert!((1..=MAX_CALLS).contains(&test.calls.len()));
    unit.for_each_slot(test, &mut |_, shape, value| match (&unit.shapes[shape].form, value) {
        (Form::Number(domain), &Value::Number(raw)) => assert_eq!(domain.clamp(raw), raw),
        (Form::Record { members, .. }, Value::List(values)) => {
            assert_eq!(members.len(), values.len());
            for (&member, value) in members.iter().zip(values).filter(|(_, value)| **value != Value::Null) {
                if let Some(buffer) = unit.shapes[member].buffer()
                    && let Extent::Tied { lengths, .. } = &buffer.extent
                {
                    let length = unit.length_in(members[lengths[0]], &values[lengths[0]]);
                    assert_eq!(length, Some(unit.count(buffer, value) as i128));
                }
            }
        }
        _ => {}
    });
}

#[test]
fn all_cover_every_kind_of_input_with_well_formed_tests() {
    let subject = Subject::new(EVERY_INPUT, &[GoalKind::Branch, GoalKind::Mcdc]);
    for text in searches() {
        assert_eq!(left_open(&subject, text, 1, 60_000), [""; 0], "{text}");
    }
}

#[test]
fn the_guided_ones_cover_what_chance_cannot() {
    let subject = Subject::new(BEYOND_CHANCE, &[GoalKind::Branch]);
    for text in guided() {
        assert_eq!(left_open(&subject, text, 1, 200_000), [""; 0], "{text}");
    }
    assert!(left_open(&subject, "random", 1, 50_000).len() >= 3);
}

#[test]
fn the_guided_ones_cover_the_triangle_in_nine_runs_of_ten_even_without_the_dictionary() {
    let subject = Subject::new(TRIANGLE, &[GoalKind::Branch]);
    let successes =
        |text: &str| (1..=10).filter(|&seed| left_open(&subject, text, seed, 50_000).is_empty()).count();
    for name in guided() {
        assert!(successes(name) >= 9, "{name}");
        assert!(name == "auto" || successes(&format!("{name}:dictionary=off")) >= 9, "{name} alone");
    }
    assert!(successes("random") <= 2);
}

#[test]
fn all_keep_to_the_budget_go_on_after_a_stop_and_repeat_for_a_seed() {
    let endless = format!("{EVERY_INPUT} int never(unsigned char x) {{ if (x > 300) return 1; return 0; }}");
    let subject = Subject::new(&endless, &[GoalKind::Branch]);
    for text in searches() {
        let run = |seed| {
            subject.ask(seed, |search, runs| {
                let mut strategy = strategy(search, text);
                for count in (1..40).chain([1000]) {
                    let before = search.executions();
                    search.round(&mut *strategy, executions(count));
                    assert_eq!(search.executions(), before + count, "{text}");
                }
                runs.take()
            })
        };
        let first = run(5);
        assert!(first == run(5) && first != run(6), "{text}");
    }
}

#[test]
fn all_survive_code_that_takes_no_input_crashes_or_hangs() {
    let code = "int idle(void) { int x = 0; if (x) return 1; return 0; }
        int crash(int x) { if (x > 5) return *(volatile int *)0; __builtin_trap(); }
        void hang(int x) { while (x != 1 || x == 1) {} }";
    let subject = Subject::new(code, &[GoalKind::Branch]);
    for text in searches() {
        let open = left_open(&subject, text, 1, 600);
        assert!(open.contains(&"x true".into()) && !open.contains(&"x false".into()), "{text}: {open:?}");
    }
}

#[test]
fn fitness_is_approach_level_and_then_distance() {
    within(NEEDLE, |search, _| {
        let inner = search.program.goals.iter().rfind(|goal| goal.outcome).unwrap().ways[0][0];
        let objective = Objective::of(search.program, inner);
        let fitness = [[0, 0], [1000, 0], [3000, 0], [3000, 78_770], [3000, 78_777]].map(|arguments| {
            search.evaluate(&mut call(search, &arguments)).unwrap();
            objective.measure(&search.trace())
        });
        assert_eq!(
            fitness,
            [(1, 1001), (1, 1), (0, 78_777), (0, 7), (0, 0)].map(|(l, d)| Fitness::new(l, d))
        );
        assert!(fitness.is_sorted_by(|worse, better| worse.value() > better.value()));
        assert!(Fitness::new(0, u64::MAX).value() < 1.0);
    });
}
