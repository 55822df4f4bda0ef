//! Picks a few tests that meet every goal that can be met, and gives each a purpose.

use casewright_model::{Case, Edge, Ending, GoalId, GoalKind, Grade, LONG_FUEL, Start, Test};
use rustc_hash::FxHashMap;

use crate::bench::Bench;
use crate::observe::finish;
use crate::shrink::Shrinker;

/// Up to this many goals, a test drops the calls that its own goal does not need, and so tells one
/// story. Beyond it, that would make too many tests to read.
const FEW_GOALS: usize = 120;
/// How many candidates are tried for an edge whose tests turn out to be unsteady.
const TRIES: usize = 6;

struct Candidate {
    test: Test,
    grade: Grade,
    size: usize,
    /// Only those that some goal has, in the order in which they were reached.
    edges: Vec<Edge>,
}

/// An edge that the suite must take.
struct Need {
    goal: GoalId,
    grade: Grade,
    /// The candidates of that grade that take it.
    candidates: Vec<usize>,
    met: bool,
}

type Needs = FxHashMap<Edge, Need>;

pub fn cases(bench: &mut Bench, start: &Start, tests: Vec<Test>, effort: u64) -> Vec<Case> {
    let last_cost = bench.cost + effort;
    let candidates = measure(bench, tests);
    let mut needs = needs(bench, &candidates, &start.done);
    let kept = kept_cases(bench, &start.kept, &mut needs);
    needs.retain(|_, _| !start.frozen);
    // The rarest first: their tests take the common edges on the way. Among equals, the deepest.
    let mut order: Vec<Edge> = needs.keys().copied().collect();
    order.sort_by_key(|edge| {
        let need = &needs[edge];
        let is_vector = bench.program.goals[need.goal].kind != GoalKind::Branch;
        (std::cmp::Reverse(need.grade), is_vector, need.candidates.len(), std::cmp::Reverse(*edge))
    });

    let mut chosen: Vec<(Case, Grade)> = Vec::new();
    for (at, &focus) in order.iter().enumerate() {
        if needs[&focus].met {
            continue;
        }
        let waiting = order[at..].iter().filter(|edge| !needs[edge].met).count() as u64;
        let share = last_cost.saturating_sub(bench.cost) / (1 + waiting / 5);
        let Some((mut case, grade)) = case_for(bench, focus, &candidates, &needs, share) else { continue };
        case.purpose = Some(needs[&focus].goal);
        for edge in &case.edges {
            needs.entry(*edge).and_modify(|need| need.met |= grade >= need.grade);
        }
        chosen.push((case, grade));
    }
    let mut cases = [kept, without_redundant(chosen, &needs)].concat();
    if !start.frozen {
        add_uncalled(bench, &candidates, &start.exempt, &mut cases, effort / 8);
    }
    cases.sort_by_key(|case| (bench.unit.functions[case.function].line, case.purpose));
    cases
}

/// The earlier suite's tests that still pass. What they take is needed no more.
fn kept_cases(bench: &mut Bench, tests: &[Test], needs: &mut Needs) -> Vec<Case> {
    let case = |(at, test): (usize, &Test)| {
        let mut case = Case { kept: Some(at), ..finish(bench, test, &[])? };
        let grade = Grade::of(bench.unit, &case.test, Ending::Passed, !case.undefined.is_empty());
        for edge in &case.edges {
            if let Some(need) = needs.get_mut(edge).filter(|need| !need.met && grade >= need.grade) {
                (need.met, case.purpose) = (true, Some(need.goal));
            }
        }
        Some(case)
    };
    let cases = tests.iter().enumerate().filter_map(case).collect();
    needs.retain(|_, need| !need.met);
    cases
}

fn measure(bench: &mut Bench, tests: Vec<Test>) -> Vec<Candidate> {
    let mut in_goal = vec![false; bench.program.edge_count()];
    let edges = bench.program.goals.iter().flat_map(|goal| goal.ways.iter().flatten());
    edges.for_each(|edge| in_goal[edge.index()] = true);
    let measured = tests.into_iter().filter_map(|mut test| {
        let ending = bench.run(&mut test);
        let (grade, trace) = (bench.grade(&test, ending), bench.runner.trace());
        test.keep_calls(trace.calls_made);
        let edges = trace.edges().filter(|edge| in_goal[edge.index()]).collect();
        let size = test.size() + trace.steps as usize / 16;
        (grade > Grade::Failing && !test.calls.is_empty()).then_some(Candidate { test, grade, size, edges })
    });
    measured.collect()
}

fn needs(bench: &Bench, candidates: &[Candidate], done: &[GoalId]) -> Needs {
    let mut takers: FxHashMap<Edge, (Grade, Vec<usize>)> = FxHashMap::default();
    for (id, candidate) in candidates.iter().enumerate() {
        for &edge in &candidate.edges {
            let (grade, ids) = takers.entry(edge).or_insert((candidate.grade, Vec::new()));
            if candidate.grade > *grade {
                (*grade, *ids) = (candidate.grade, Vec::new());
            }
            ids.extend((candidate.grade == *grade).then_some(id));
        }
    }
    let mut goals: Vec<_> = bench.program.goals.iter().enumerate().collect();
    // Any call of its function would do for a worst case, whose test is found elsewhere.
    goals.retain(|&(at, goal)| {
        goal.kind != GoalKind::WorstCase && done.binary_search(&GoalId::new(at)).is_err()
    });
    goals.sort_by_key(|(_, goal)| goal.kind != GoalKind::Branch);
    let mut needs = Needs::default();
    for (at, goal) in goals {
        let worth = |way: &&Vec<Edge>| {
            let grade = way.iter().map(|edge| takers.get(edge).map(|taken| taken.0)).min().flatten();
            let shared = way.iter().filter(|edge| needs.contains_key(edge)).count();
            (grade, shared, way.iter().filter_map(|edge| takers.get(edge)).map(|taken| taken.1.len()).min())
        };
        let Some(way) = goal.ways.iter().max_by_key(worth).filter(|way| worth(way).0.is_some()) else {
            continue;
        };
        for edge in way {
            let (grade, candidates) = takers[edge].clone();
            needs.entry(*edge).or_insert(Need { goal: GoalId::new(at), grade, candidates, met: false });
        }
    }
    needs
}

fn case_for(
    bench: &mut Bench,
    focus: Edge,
    candidates: &[Candidate],
    needs: &Needs,
    effort: u64,
) -> Option<(Case, Grade)> {
    let grade = needs[&focus].grade;
    let is_unmet = |edge: &Edge| needs.get(edge).is_some_and(|need| !need.met && need.grade <= grade);
    let focused = bench.program.goals.len() <= FEW_GOALS;
    let mut ranked: Vec<&Candidate> = needs[&focus].candidates.iter().map(|&id| &candidates[id]).collect();
    ranked.sort_by_key(|candidate| candidate.size);
    ranked.truncate(64);
    ranked.sort_by_cached_key(|candidate| {
        let gain = 1 + candidate.edges.iter().filter(|edge| is_unmet(edge)).count();
        let calls = if focused { candidate.test.calls.len() } else { 1 };
        (candidate.size + 2_000) * calls / gain
    });
    ranked.into_iter().take(TRIES).find_map(|candidate| {
        let mut test = candidate.test.clone();
        bench.runner.set_fuel(LONG_FUEL);
        bench.run(&mut test);
        bench.fit_fuel();
        let keeps = |edges: Vec<Edge>| {
            move |bench: &mut Bench, test: &Test, ending| {
                bench.took(&edges) && bench.grade(test, ending) >= grade
            }
        };
        if focused {
            let mut shrinker = Shrinker::new(bench, test, effort / 4, keeps(vec![focus]));
            shrinker.calls();
            test = shrinker.test;
            bench.run(&mut test);
        }
        let wanted: Vec<Edge> = bench.runner.trace().edges().filter(is_unmet).collect();
        let simple = Shrinker::new(bench, test, effort, keeps(wanted)).everything();
        let case = finish(bench, &simple, &[focus]).or_else(|| finish(bench, &candidate.test, &[focus]))?;
        Some((case, grade))
    })
}

/// Drops each case whose edges others take, and aims the rest at a goal that only they meet.
fn without_redundant(chosen: Vec<(Case, Grade)>, needs: &Needs) -> Vec<Case> {
    let meets = |(case, grade): &(Case, Grade)| -> Vec<Edge> {
        case.edges
            .iter()
            .copied()
            .filter(|edge| needs.get(edge).is_some_and(|need| *grade >= need.grade))
            .collect()
    };
    let mut takers: FxHashMap<Edge, usize> = FxHashMap::default();
    chosen.iter().flat_map(meets).for_each(|edge| *takers.entry(edge).or_default() += 1);
    let mut kept: Vec<(Case, Grade)> = chosen;
    kept.sort_by_cached_key(|(case, _)| std::cmp::Reverse(case.test.size()));
    kept.retain(|entry| {
        let edges = meets(entry);
        let adds = edges.iter().any(|edge| takers[edge] == 1);
        if !adds {
            edges.iter().for_each(|edge| *takers.entry(*edge).or_default() -= 1);
        }
        adds
    });
    let aim = |entry: (Case, Grade)| {
        let own: Vec<GoalId> =
            meets(&entry).iter().filter(|edge| takers[edge] == 1).map(|edge| needs[edge].goal).collect();
        let purpose = entry.0.purpose.filter(|goal| own.contains(goal)).or(own.last().copied());
        Case { purpose, ..entry.0 }
    };
    kept.into_iter().map(aim).collect()
}

/// A function with no branches, or with none of its own left, still deserves one test.
fn add_uncalled(
    bench: &mut Bench,
    candidates: &[Candidate],
    exempt: &[String],
    cases: &mut Vec<Case>,
    effort: u64,
) {
    let unit = bench.unit;
    let name = |call: &casewright_model::Call| &unit.functions[call.function].name;
    let mut called: rustc_hash::FxHashSet<&String> =
        cases.iter().flat_map(|case| &case.test.calls).map(name).collect();
    let share = effort
        / (unit.entries().filter(|&id| !called.contains(&unit.functions[id].name)).count() as u64).max(1);
    for function in unit.entries() {
        let subject = &unit.functions[function];
        if subject.forced
            || subject.foreign
            || called.contains(&subject.name)
            || exempt.contains(&subject.name)
        {
            continue;
        }
        let ends_there = |test: &Test| test.calls.last().is_some_and(|call| call.function == function);
        let own = candidates.iter().filter(|candidate| ends_there(&candidate.test));
        let Some(best) = own.min_by_key(|candidate| (std::cmp::Reverse(candidate.grade), candidate.size))
        else {
            continue;
        };
        let holds = |bench: &mut Bench, test: &Test, ending| {
            ends_there(test) && bench.made_last_call(test) && bench.grade(test, ending) >= best.grade
        };
        bench.runner.set_fuel(LONG_FUEL);
        bench.run(&mut best.test.clone());
        bench.fit_fuel();
        let simple = Shrinker::new(bench, best.test.clone(), share, holds).everything();
        if let Some(case) = finish(bench, &simple, &[]) {
            called.extend(case.test.calls.iter().map(name));
            cases.push(case);
        }
    }
}
