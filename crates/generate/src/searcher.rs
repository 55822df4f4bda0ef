//! What runs inside a sandboxed worker, and the messages that it answers.

use casewright_executor::Link;
use casewright_model::{
    Case, Edge, Fault, Finding, GoalId, Grade, Program, Runner, Start, Test, Unit, WorstCase,
};
use casewright_refine::{Bench, finish};
use casewright_search::{Lead, Leads, Limit, News, Search, strategy_named};
use casewright_stress::{Stress, Worst};
use serde::{Deserialize, Serialize};

use crate::obstacles;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Search(Round),
    /// Everything that a successor needs to carry on.
    Export,
    /// Why each of these goals is still open.
    Explain(Vec<GoalId>),
    /// The edges that each of these whole tests takes, if it passes.
    Trace(Vec<Test>),
    /// Looks for the goal's worst case, given the suite's tests.
    Stress {
        goal: GoalId,
        max_size: usize,
        known: Vec<Test>,
        limit: Limit,
    },
    Refine {
        start: Start,
        tests: Vec<Test>,
        faults: Vec<(Fault, Test)>,
        effort: u64,
        /// Whether the clock may limit the effort too.
        timed: bool,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Round {
    pub limit: Limit,
    /// Found by other workers.
    pub imports: Vec<Test>,
    /// From the user: nobody has run these yet.
    pub seeds: Vec<Test>,
    /// From the solver, each with the edge that it should take.
    pub answers: Vec<(Edge, Test)>,
    pub infeasible: Vec<GoalId>,
    pub leads: usize,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Searched(Searched),
    Exported(Vec<Test>),
    Explained(Vec<String>),
    /// With the number of executions.
    Stressed(Option<(WorstCase, Worst)>, u64),
    Traced(Vec<Option<Vec<Edge>>>),
    Refined(Vec<Case>, Vec<Finding>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Searched {
    /// The finds' executions count from the start of the round.
    pub news: News,
    pub executions: u64,
    pub cost: u64,
    /// How many goals the answers met, and how many answers missed their edge.
    pub solved: usize,
    pub divergences: u64,
    pub leads: Vec<Lead>,
}

/// The most kept tests that are offered to refinement besides the finds.
const MOST_OFFERED: usize = 3000;
/// A test that costs more is offered only if it is a pioneer.
const CHEAP: u64 = 20_000;

pub fn serve(
    unit: &Unit,
    program: &Program,
    runner: &mut dyn Runner,
    link: &mut Link,
    strategy: &str,
    seed: u64,
) {
    let mut search = Search::new(unit, program, runner, seed);
    let Some(mut strategy) = strategy_named(strategy, &search) else { return };
    let mut leads = Leads::default();
    while let Ok(request) = link.recv() {
        let reply = match request {
            Request::Search(round) => {
                let (executions, cost, limit, wanted) =
                    (search.executions(), search.cost(), round.limit, round.leads);
                let mut searched = take_in(&mut search, round);
                search.round(&mut *strategy, limit);
                searched.leads = (0..wanted).map_while(|_| leads.next(&mut search)).collect();
                searched.news = search.news();
                searched.news.finds.iter_mut().for_each(|find| find.executions -= executions);
                (searched.executions, searched.cost) =
                    (search.executions() - executions, search.cost() - cost);
                Reply::Searched(searched)
            }
            Request::Export => Reply::Exported(search.archive.tests()),
            Request::Explain(goals) => Reply::Explained(obstacles::explain(&mut search, &goals)),
            Request::Stress { goal, max_size, known, limit } => {
                let seeds = [known.clone(), search.archive.tests()].concat();
                match Stress::new(unit, program, search.runner, goal, max_size, seed) {
                    Some(mut stress) => {
                        stress.search(&seeds, limit);
                        let executions = stress.executions;
                        Reply::Stressed(stress.conclude(&known), executions)
                    }
                    None => Reply::Stressed(None, 0),
                }
            }
            Request::Trace(tests) => {
                let mut bench = Bench::new(unit, program, search.runner, Vec::new());
                Reply::Traced(tests.iter().map(|test| Some(finish(&mut bench, test, &[])?.edges)).collect())
            }
            Request::Refine { start, mut tests, faults, effort, timed } => {
                // These have been trimmed since they were found, and give a wider choice.
                let kept = search.archive.entries.iter().filter(|entry| entry.grade > Grade::Failing);
                let cheap = kept.filter(|entry| entry.pioneer || entry.cost < CHEAP).take(MOST_OFFERED);
                tests.extend(cheap.map(|entry| Test::clone(&entry.test)));
                let mut bench = Bench::new(unit, program, search.runner, faults);
                bench.started = timed.then(std::time::Instant::now);
                let (cases, findings) = casewright_refine::refine(bench, &start, tests, effort);
                Reply::Refined(cases, findings)
            }
        };
        if link.send(&reply).is_err() {
            return;
        }
    }
}

fn take_in(search: &mut Search, round: Round) -> Searched {
    round.infeasible.into_iter().for_each(|goal| search.archive.goals.rule_out(goal));
    for mut test in round.imports {
        search.import(&mut test);
    }
    // The parent has these already.
    search.news();
    for mut test in round.seeds {
        search.import(&mut test);
    }
    let (met, mut divergences) = (search.archive.goals.met_count(), 0);
    for (edge, mut test) in round.answers {
        search.import(&mut test);
        divergences += u64::from(search.trace().hits(edge) == 0);
    }
    Searched { solved: search.archive.goals.met_count() - met, divergences, ..Searched::default() }
}
