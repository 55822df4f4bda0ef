//! On random programs, with every input run natively: no goal that is reached is called infeasible,
//! and the interpreter takes the edges that the machine takes.

use casewright_model::{Answer, Call, Edge, Effort, FunctionId, SiteKind, Solver, Test, Value};
use fastrand::Rng;

use crate::{AMPLE, Subject, programs};

const FUNCTIONS: usize = 5;

/// `CASEWRIGHT_SEEDS=100..200` tries other programs.
fn seeds() -> std::ops::Range<u64> {
    let given = std::env::var("CASEWRIGHT_SEEDS").unwrap_or("0..6".into());
    let (first, end) = given.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

fn call(function: FunctionId, [a, b]: [u8; 2]) -> Call {
    Call {
        function,
        arguments: Value::List(vec![Value::Number(a.into()), Value::Number(b.into())]),
        instance: 0,
    }
}

fn random_sequence(subject: &Subject, rng: &mut Rng) -> Test {
    let entries: Vec<FunctionId> = subject.unit.entries().collect();
    let calls =
        (0..rng.usize(1..12)).map(|_| call(entries[rng.usize(..entries.len())], [rng.u8(..), rng.u8(..)]));
    Test { settings: Vec::new(), calls: calls.collect() }
}

/// The edges of every single call, and of many sequences.
fn reachable(subject: &Subject, rng: &mut Rng) -> Vec<Edge> {
    let singles = subject.unit.entries().flat_map(|function| {
        (0..=u16::MAX)
            .map(move |pair| Test { settings: Vec::new(), calls: vec![call(function, pair.to_le_bytes())] })
    });
    let mut found = subject.natively(|runner| {
        let mut taken = vec![false; subject.built.program.edge_count()];
        for test in singles.chain((0..10_000).map(|_| random_sequence(subject, rng))) {
            runner.run(&test);
            runner.trace().edges().for_each(|edge| taken[edge.index()] = true);
        }
        vec![(0..).map(Edge).zip(taken).filter_map(|(edge, taken)| taken.then_some(edge)).collect()]
    });
    found.remove(0)
}

#[test]
fn no_reachable_goal_is_called_infeasible() {
    let (mut proved, mut unmet) = (0, 0);
    for seed in seeds() {
        let source = programs::program(seed, FUNCTIONS);
        let subject = Subject::new(&source, &[]);
        let taken = reachable(&subject, &mut Rng::with_seed(seed));
        let is_met =
            |goal: &casewright_model::Goal| goal.way_met(|edge| taken.binary_search(&edge).is_ok()).is_some();
        for (goal, reason) in subject.infeasible(Effort { work: 1500, time: None }) {
            assert!(
                !is_met(goal),
                "seed {seed}, line {}: {goal:?} is met, yet {reason}\n{source}",
                subject.line(goal)
            );
            proved += 1;
        }
        unmet += subject.built.program.goals.iter().filter(|goal| !is_met(goal)).count();
    }
    println!("{proved} of {unmet} unmet goals proved infeasible");
    assert!(proved * 2 > unmet, "only {proved} of {unmet} unmet goals were proved infeasible");
}

#[test]
fn the_interpreter_and_its_answers_agree_with_native_code() {
    let (mut answers, mut divergences) = (0, 0);
    for seed in seeds() {
        let source = programs::program(seed, FUNCTIONS);
        let (subject, mut rng) = (Subject::new(&source, &[]), Rng::with_seed(seed));
        let (mut concolic, program) = (subject.concolic(), &subject.built.program);
        let tests: Vec<Test> = (0..40).map(|_| random_sequence(&subject, &mut rng)).collect();
        for (test, native) in tests.iter().zip(subject.edges_taken(&tests)) {
            let interpreted = concolic.edges_taken(test, AMPLE).unwrap();
            let differing = [(&native, &interpreted), (&interpreted, &native)].map(|(one, other)| {
                let sites = one
                    .iter()
                    .filter(|edge| !other.contains(edge))
                    .map(|edge| (edge.is_yes(), &program.sites[edge.site()]));
                // Native code records a check that passes only if it comes near to failing.
                let sites = sites.filter(|(yes, site)| *yes || !matches!(site.kind, SiteKind::Check(_)));
                sites.map(|(yes, site)| (program.places[site.place].line, site.kind, yes)).collect::<Vec<_>>()
            });
            assert_eq!(differing, [[], []], "seed {seed}: {test:?}\n{source}");
        }
        let wanted: Vec<Edge> = program.goals.iter().flat_map(|goal| goal.ways.concat()).collect();
        let attempts = concolic.flip(&tests[0], &wanted, Effort { work: 300, time: None });
        let found = attempts
            .into_iter()
            .filter_map(|it| if let Answer::Test(test) = it.answer { Some((it.edge, test)) } else { None });
        let (edges, found): (Vec<Edge>, Vec<Test>) = found.unzip();
        answers += edges.len();
        divergences += edges
            .iter()
            .zip(subject.edges_taken(&found))
            .filter(|(edge, taken)| !taken.contains(edge))
            .count();
    }
    assert!(answers > 0 && divergences == 0, "{divergences} of {answers} answers missed their edge");
}
