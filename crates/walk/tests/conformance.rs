//! A mutant within the bound passes a suite exactly if it is equivalent to the specification.

use std::collections::HashSet;

use casewright_walk::conformance::{Mealy, Method, Suite, Transition};
use fastrand::Rng;

const METHODS: [Method; 3] = [Method::W, Method::Wp, Method::Hsi];

/// Outputs are mostly alike, so that states take long sequences to tell apart.
fn random_machine(rng: &mut Rng, states: usize, inputs: usize) -> Mealy {
    let arrow = |n: usize| {
        let (to, output) = (rng.usize(..states), rng.u8(..4) / 3);
        format!("s{} -> s{to} [label=\"i{}/o{output}\"];", n / inputs, n % inputs)
    };
    let text = format!("digraph {{ {} }}", (0..states * inputs).map(arrow).collect::<String>());
    let mut machine = Mealy::from_dot("random.dot", &text).unwrap();
    machine.outputs.resize(2, "other".into());
    machine
}

fn are_equivalent(a: &Mealy, b: &Mealy) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![(0, 0)]);
    while let Some((left, right)) = pending.pop() {
        for (x, y) in a.table[left].iter().zip(&b.table[right]) {
            if x.output != y.output {
                return false;
            }
            pending.extend(seen.insert((x.to, y.to)).then_some((x.to, y.to)));
        }
    }
    true
}

fn passes(mutant: &Mealy, machine: &Mealy, tests: &[Vec<usize>]) -> bool {
    tests.iter().all(|test| mutant.respond(test).eq(machine.respond(test)))
}

/// Extra states begin as copies, chained one behind the other, which hides a fault as deep as can be.
fn mutate(machine: &Mealy, extra: usize, rng: &mut Rng) -> Mealy {
    let (mut mutant, inputs) = (machine.clone(), machine.inputs.len());
    let mut state = rng.usize(..machine.table.len());
    for _ in 0..extra {
        let copy = mutant.table.len();
        let original = std::mem::replace(&mut mutant.table[state][rng.usize(..inputs)].to, copy);
        mutant.table.push(mutant.table[original].clone());
        state = copy;
    }
    for _ in 0..rng.usize(1..3) {
        let states = mutant.table.len();
        let transition = &mut mutant.table[state][rng.usize(..inputs)];
        if rng.u8(..4) == 0 {
            transition.output ^= 1
        } else {
            transition.to = rng.usize(..states)
        }
        state = rng.usize(..states);
    }
    mutant
}

#[test]
fn seeded_mutants_are_told_from_the_specification() {
    let (mut killed, mut beyond_the_bound) = (0, 0);
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (states, inputs, extra) = (rng.usize(1..10), rng.usize(1..4), rng.usize(..3));
        let drawn = random_machine(rng, states, inputs);
        for method in METHODS {
            let suite = Suite::new(&drawn, method, extra).unwrap();
            let (machine, tests) = (&suite.machine, suite.tests().collect::<Vec<_>>());
            assert!(are_equivalent(machine, &drawn));
            for _ in 0..200 {
                let mutant = mutate(machine, extra, rng);
                let is_equivalent = are_equivalent(&mutant, machine);
                assert_eq!(passes(&mutant, machine, &tests), is_equivalent, "seed {seed}, {method:?}");
                killed += usize::from(!is_equivalent);
            }
            let larger = mutate(machine, extra + 2, rng);
            beyond_the_bound +=
                usize::from(passes(&larger, machine, &tests) && !are_equivalent(&larger, machine));
        }
    }
    assert!(killed > 100_000 && beyond_the_bound > 0, "{killed} killed, {beyond_the_bound} escaped");
}

#[test]
fn every_machine_of_three_states_is_judged_rightly() {
    for seed in 0..30 {
        let drawn = random_machine(&mut Rng::with_seed(seed), 3, 2);
        let states = Suite::new(&drawn, Method::W, 0).unwrap().machine.table.len();
        let suites =
            METHODS.map(|method| Suite::new(&drawn, method, 3 - states).unwrap().tests().collect::<Vec<_>>());
        let mut other = drawn.clone();
        for code in 0..6_usize.pow(6) {
            let transition = |n: u32| code / 6_usize.pow(n) % 6;
            let row = |state: u32| {
                [0, 1].map(|i| transition(2 * state + i)).map(|t| Transition { output: t % 2, to: t / 2 })
            };
            other.table = (0..3).map(|state| row(state).to_vec()).collect();
            let is_equivalent = are_equivalent(&other, &drawn);
            assert!(suites.iter().all(|tests| passes(&other, &drawn, tests) == is_equivalent), "seed {seed}");
        }
    }
}

#[test]
fn a_machine_that_is_not_complete_and_deterministic_is_refused() {
    for (arrows, cause) in [
        (r#"a -> b [label="x/1"]"#, "state b has no transition for x"),
        ("a -> a [label=\"x/1\"]\na -> a [label=\"x/2\"]", "m.dot:2: a -> a: a already has another"),
        ("a -> a [label=x]", "not of the form `input / output`"),
    ] {
        let error = Mealy::from_dot("m.dot", &format!("digraph {{ {arrows} }}")).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
