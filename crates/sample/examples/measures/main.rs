//! Prints the tables of F- and P-measures in `docs/figures/sample.md`.

mod programs;

use std::rc::Rc;

use casewright_sample::domain::{Domain, spec};
use casewright_sample::evaluate::{Experiment, Pattern};
use casewright_sample::inputs::{Inputs, Plan};
use casewright_sample::{Edges, Method, Recall, Recipe, to_unit};
use clap::ValueEnum;
use programs::{Constants, PROGRAMS, Program};

const RUNS: u64 = 100;
const RATE: f64 = 0.01;
/// Mutants that fail more often need no method, and rarer ones make the slow methods take long.
const MUTANT_RATES: std::ops::Range<f64> = 0.003..0.05;
const REFERENCE_POINTS: usize = 400_000;

struct Mutant {
    constants: Constants,
    rate: f64,
}

fn kills(program: &Program, constants: &Constants, point: &[u64]) -> bool {
    let input: Vec<f64> =
        point.iter().zip(program.ranges).map(|(&x, (low, high))| low + to_unit(x) * (high - low)).collect();
    let right = (program.run)(&input, &Constants { wrong: None, sites: 0.into() });
    ((program.run)(&input, constants) - right).abs() > 1e-6 * right.abs()
}

/// Every constant is halved, doubled and changed by a fifth either way.
fn mutants(program: &Program) -> Vec<Mutant> {
    let with_rate = |wrong| {
        let constants = Constants { wrong, sites: 0.into() };
        let mut point = vec![0; program.ranges.len()];
        let mut reference = Recipe::new(Method::Sobol).generator(point.len(), None, 0);
        let killed = |_: &usize| {
            reference.fill(&mut point);
            kills(program, &constants, &point)
        };
        let rate = (0..REFERENCE_POINTS).filter(killed).count() as f64 / REFERENCE_POINTS as f64;
        Mutant { constants, rate }
    };
    let sites = 0..with_rate(None).constants.sites.get();
    let all = sites.flat_map(|site| [0.5, 0.8, 1.2, 2.0].map(|factor| with_rate(Some((site, factor)))));
    all.filter(|mutant| MUTANT_RATES.contains(&mutant.rate)).collect()
}

/// From each trial's number of tests times its failure rate.
fn cell(ratios: &[f64]) -> String {
    let count = ratios.len() as f64;
    let found = ratios.iter().filter(|&&ratio| ratio <= 1.0).count() as f64;
    format!("{:.2} / {:.2}", ratios.iter().sum::<f64>() / count, found / count)
}

fn on_mutants(recipe: &Recipe, program: &Program, mutants: &[Mutant]) -> String {
    let mut ratios = Vec::new();
    let mut point = vec![0; program.ranges.len()];
    for seed in 1..=2 * RUNS {
        let mut generator = recipe.generator(point.len(), None, seed);
        let (mut alive, mut tests): (Vec<_>, _) = (mutants.iter().collect(), 0.0);
        while !alive.is_empty() {
            generator.fill(&mut point);
            tests += 1.0;
            let killed = alive.extract_if(.., |mutant| kills(program, &mutant.constants, &point));
            ratios.extend(killed.map(|mutant| tests * mutant.rate));
        }
    }
    cell(&ratios)
}

fn print_row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

fn print_header(cells: &[String]) {
    print_row(cells);
    println!("|{}", "---|".repeat(cells.len()));
}

fn numeric_table() {
    let fscs = Recipe::new(Method::Fscs);
    let mut recipes: Vec<_> = Method::value_variants().iter().map(|&method| Recipe::new(method)).collect();
    recipes.extend(
        [Recall::Scanned, Recall::Latest(32), Recall::Clustered(8)].map(|recall| Recipe { recall, ..fscs }),
    );
    recipes.extend([Recipe { mirrors: 4, ..fscs }, Recipe { edges: Edges::Walls, ..fscs }]);
    let subjects = PROGRAMS.each_ref().map(|program| (program, mutants(program)));
    let shapes = [(2, Pattern::value_variants()), (5, &[Pattern::Block, Pattern::Wrapped])];

    let mut header = vec!["Method".to_owned()];
    header.extend(
        shapes
            .iter()
            .flat_map(|&(dim, patterns)| patterns.iter().map(move |pattern| format!("{pattern}, {dim}-D"))),
    );
    header.extend(subjects.iter().map(|(program, mutants)| {
        format!("{}, {}-D ({})", program.name, program.ranges.len(), mutants.len())
    }));
    print_header(&header);
    for recipe in &recipes {
        let mut row = vec![format!("`{recipe}`")];
        for (dim, patterns) in shapes {
            let (runs, suite) = (RUNS as usize, (1.0 / RATE) as usize);
            let experiment =
                Experiment { dim, rate: RATE, patterns: patterns.into(), runs, regions: 200, suite, seed: 1 };
            row.extend(
                experiment
                    .measure(recipe)
                    .iter()
                    .map(|measures| format!("{:.2} / {:.2}", measures.f_ratio, measures.p)),
            );
        }
        row.extend(subjects.iter().map(|(program, mutants)| on_mutants(recipe, program, mutants)));
        print_row(&row);
    }
}

/// Faults are conditions on a domain with a string, a list and a choice.
fn structured_table() {
    const DOMAIN: &str =
        "x: float 0..1\nmode: choice a, b, c, d\ns: string 0..12 of 'a-h'\nl: list 0..8 of int 0..99";
    const FAULTS: [&str; 5] = [
        "mode == 'c' and 0.4 < x < 0.48",
        "len(s) >= 11 and len(l) == 2",
        "contains(s, 'abc')",
        "sum(l) > 480",
        "len(l) < 2 and mode == 'a' and x > 0.7",
    ];
    let domain = Rc::new(spec::parse("domain", DOMAIN).unwrap());
    let inputs = |method, seed| {
        Inputs::new(&Plan {
            domain: domain.clone(),
            recipe: Recipe::new(method),
            seed,
            budget: None,
            earlier: Vec::new(),
        })
    };
    let faults = FAULTS.map(|fault| {
        let oracle = spec::parse("fault", &format!("{DOMAIN}\nrequire {fault}")).unwrap();
        let mut reference = inputs(Method::Sobol, 0);
        let failed =
            (0..REFERENCE_POINTS).filter(|_| oracle.admits(reference.draw().unwrap().unwrap())).count();
        (oracle, failed as f64 / REFERENCE_POINTS as f64)
    });
    print_header(
        &std::iter::once("Method".into()).chain(FAULTS.map(|fault| format!("`{fault}`"))).collect::<Vec<_>>(),
    );
    for method in [Method::Auto, Method::Random, Method::Fscs] {
        let trials = |(oracle, rate): &(Domain, f64)| {
            let ratio = |seed| {
                let mut inputs = inputs(method, seed);
                (1..).find(|_| oracle.admits(inputs.draw().unwrap().unwrap())).map_or(f64::NAN, f64::from)
                    * rate
            };
            cell(&(1..=5 * RUNS).map(ratio).collect::<Vec<_>>())
        };
        print_row(
            &std::iter::once(format!("`{method}`")).chain(faults.iter().map(trials)).collect::<Vec<_>>(),
        );
    }
}

fn main() {
    numeric_table();
    println!();
    structured_table();
}
