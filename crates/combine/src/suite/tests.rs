//! Random small models, judged by listing every row. The judge shares no logic with the product: it holds
//! each constraint as a closure beside the text that the product reads.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::oracle::Cell;
use crate::read::{Dialect, read_model};

type Test = Box<dyn Fn(&Row) -> bool>;

struct Case {
    text: String,
    sizes: Vec<usize>,
    /// Whether the column's last value is negative.
    faulty: Vec<bool>,
    submodels: Vec<(Vec<usize>, usize)>,
    strength: usize,
    valid: Vec<Row>,
}

fn random_condition(sizes: &[usize], depth: usize, rng: &mut Rng) -> (String, Test) {
    let (a, step) = (rng.usize(..sizes.len()), rng.usize(1..sizes.len()));
    let (b, value) = ((a + step) % sizes.len(), rng.u32(..sizes[a] as u32));
    let kind = rng.u8(..if depth == 0 { 4 } else { 9 });
    let mut part = || random_condition(sizes, depth - 1, rng);
    match kind {
        0 => (format!("[p{a}] = {value}"), Box::new(move |row| row[a] == value)),
        1 => (format!("[p{a}] NOT IN {{0, {value}}}"), Box::new(move |row| row[a] != 0 && row[a] != value)),
        2 => (format!("[p{a}] <= [p{b}]"), Box::new(move |row| row[a] <= row[b])),
        3 => (format!("[p{a}] <> [p{b}]"), Box::new(move |row| row[a] != row[b])),
        4 => {
            let (text, test) = part();
            (format!("NOT ({text})"), Box::new(move |row| !test(row)))
        }
        _ => {
            let ((left, first), (right, second)) = (part(), part());
            match kind {
                5 => (format!("({left} AND {right})"), Box::new(move |row| first(row) && second(row))),
                _ => (format!("({left} OR {right})"), Box::new(move |row| first(row) || second(row))),
            }
        }
    }
}

fn every_row(sizes: &[usize]) -> Vec<Row> {
    let longer = |rows: Vec<Row>, &size: &usize| {
        rows.iter().flat_map(|row| (0..size as u32).map(move |value| [&row[..], &[value]].concat())).collect()
    };
    sizes.iter().fold(vec![Vec::new()], longer)
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let sizes: Vec<_> = (0..rng.usize(3..=7)).map(|_| rng.usize(1..=4)).collect();
        let with_negatives = rng.u8(..3) == 0;
        let faulty: Vec<_> = sizes.iter().map(|&size| with_negatives && size > 1 && rng.bool()).collect();
        let mut text = String::new();
        for (column, &size) in sizes.iter().enumerate() {
            let weight = if rng.u8(..12) == 0 { " (5)" } else { "" };
            let later =
                (1..size).map(|v| format!(", {}{v}", if faulty[column] && v + 1 == size { "~" } else { "" }));
            text += &format!("p{column}: 0{weight}{}\n", later.collect::<String>());
        }
        let mut submodels = Vec::new();
        for _ in 0..rng.usize(..6).saturating_sub(3) {
            let members = rng.choose_multiple(0..sizes.len(), 3);
            let (names, strength) =
                (members.iter().map(|c| format!("p{c}")).collect::<Vec<_>>(), rng.usize(1..=3));
            text += &format!("{{ {} }} @ {strength}\n", names.join(", "));
            submodels.push((members, strength));
        }
        let mut valid = every_row(&sizes);
        for _ in 0..rng.usize(..5) {
            let ((premise, given), (demand, met)) =
                (random_condition(&sizes, 1, rng), random_condition(&sizes, 2, rng));
            text += &format!("IF {premise} THEN {demand};\n");
            valid.retain(|row| !given(row) || met(row));
        }
        let loose =
            (0..sizes.len()).filter(|c| submodels.iter().all(|(members, _)| !members.contains(c))).count();
        let strength = rng.usize(1..=(loose + submodels.len()).min(6));
        let mut case = Self { text, sizes, faulty, submodels, strength, valid: Vec::new() };
        case.valid = valid.into_iter().filter(|row| case.negatives(row) <= 1).collect();
        case
    }

    fn negatives(&self, row: &Row) -> usize {
        (0..row.len()).filter(|&c| self.faulty[c] && row[c] as usize + 1 == self.sizes[c]).count()
    }

    /// The combinations that count, of all the rows and of those without a negative value.
    fn covered(&self, rows: &[Row]) -> [BTreeSet<Vec<Cell>>; 2] {
        let mut covered = [BTreeSet::new(), BTreeSet::new()];
        for bits in 1..1u32 << self.sizes.len() {
            let set: Vec<_> = (0..self.sizes.len()).filter(|column| bits >> column & 1 == 1).collect();
            let inside = |members: &[usize]| set.iter().filter(|column| members.contains(column)).count();
            let general =
                set.len() <= self.strength && self.submodels.iter().all(|(members, _)| inside(members) < 2);
            let own = self
                .submodels
                .iter()
                .any(|(members, order)| inside(members) == set.len() && set.len() <= *order);
            for row in rows.iter().filter(|_| general || own) {
                let cells: Vec<_> = set.iter().map(|&column| (column, row[column])).collect();
                covered[1].extend((self.negatives(row) == 0).then(|| cells.clone()));
                covered[0].insert(cells);
            }
        }
        covered
    }

    fn model(&self) -> Model {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), &self.text).unwrap();
        read_model(file.path(), Dialect::default(), &mut Vec::new()).unwrap()
    }
}

/// Calls `check` with each of many models that has a valid row. The others must be refused.
fn for_random_plans(seeds: std::ops::Range<u64>, mut check: impl FnMut(&Case, &mut Plan, &mut Rng)) {
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let case = Case::random(&mut rng);
        println!("seed {seed}, strength {}\n{}", case.strength, case.text);
        match Plan::new(&case.model(), Some(Strength::Of(case.strength))) {
            Ok(mut plan) => check(&case, &mut plan, &mut rng),
            Err(failure) => assert!(case.valid.is_empty() && failure.status == Status::Constraint),
        }
    }
}

fn generate(plan: &mut Plan, seeds: &[Row], rng: &mut Rng) -> Suite {
    let mut effort =
        Effort { allowance: Allowance::Work(2_000_000), interrupt: Default::default(), rng: rng.fork() };
    plan.generate(seeds, &mut effort).unwrap()
}

#[test]
fn suites_are_valid_and_complete_and_begin_with_their_seeds() {
    for_random_plans(0..1200, |case, plan, rng| {
        let seed = |_| {
            case.valid[rng.usize(..case.valid.len())]
                .iter()
                .map(|&v| if rng.bool() { v } else { FREE })
                .collect()
        };
        let seeds: Vec<Row> = (0..case.text.len() % 3).map(seed).collect();
        let Suite { rows, lower_bound } = generate(plan, &seeds, rng);
        assert!(rows.iter().all(|row| case.valid.contains(row)));
        assert_eq!(case.covered(&rows), case.covered(&case.valid));
        assert!(lower_bound.unwrap_or(0) <= rows.len());
        for (position, seed) in seeds.iter().enumerate() {
            assert!(cells_of(seed).iter().all(|&(column, value)| rows[position][column] == value));
        }
    });
}

#[test]
fn no_smaller_suite_exists_below_the_lower_bound() {
    let mut judged = 0;
    for_random_plans(2000..3000, |case, plan, rng| {
        if case.valid.len() <= 10
            && let Some(bound) = generate(plan, &[], rng).lower_bound
        {
            let all = case.covered(&case.valid);
            for bits in (0..1u32 << case.valid.len()).filter(|bits| bits.count_ones() as usize + 1 == bound) {
                let rows = case.valid.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1);
                assert_ne!(case.covered(&rows.map(|(_, row)| row.clone()).collect::<Vec<_>>()), all);
            }
            judged += 1;
        }
    });
    assert!(judged > 100);
}

#[test]
fn verification_finds_gaps_exactly_when_there_are_some() {
    for_random_plans(4000..4400, |case, plan, rng| {
        let share = [0.3, 0.7, 0.95][rng.usize(..3)];
        let rows: Vec<_> = case.valid.iter().filter(|_| rng.f64() < share).cloned().collect();
        let (had, needed) = (case.covered(&rows), case.covered(&case.valid));
        let missing: BTreeSet<_> = (0..2).flat_map(|kind| needed[kind].difference(&had[kind])).collect();
        let mut listed = Vec::new();
        plan.for_each_gap(rows, |cells| listed.push(cells.to_vec())).unwrap();
        assert!(listed.iter().all(|gap| missing.contains(gap)));
        assert!(
            missing
                .iter()
                .all(|gap| listed.iter().any(|longer| gap.iter().all(|cell| longer.contains(cell))))
        );
    });
}

#[test]
fn a_planted_fault_is_among_the_suspects_or_contains_one() {
    for_random_plans(5000..5300, |case, plan, rng| {
        let rows = generate(plan, &[], rng).rows;
        let fault = rng.choose_multiple(cells_of(&rows[0]), case.strength);
        let (failing, passing): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| fault.iter().all(|&(column, value)| row[column] == value));
        let diagnosis = plan.locate(&passing, &failing, rng).unwrap();
        assert!(
            diagnosis.suspects.iter().any(|suspect| suspect.cells.iter().all(|cell| fault.contains(cell)))
        );
        assert!(diagnosis.next_rows.iter().all(|row| case.valid.contains(row)));
    });
}
