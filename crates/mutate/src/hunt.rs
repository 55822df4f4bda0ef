//! Searches for tests that kill the survivors, each of which gets effort in turn.
//!
//! A mutant must be reached, change a value, and have the change show. The first two are a site with
//! a distance, which a climb follows. For the third, tests that get so far are varied at random.

use std::collections::BTreeMap;
use std::rc::Rc;

use casewright_model::{Edge, Ending, Grade, PlaceId, Program, SiteId, Test};
use casewright_refine::{Bench, finish};
use casewright_search::{Climb, Limit, Queue, Search, Stop, Strategy};

use crate::End;
use crate::judge::{Blow, Judge, SLOWDOWN, Witness};

/// How many tests that infect a mutant are remembered.
const CARRIERS: usize = 6;
/// Longer tests would make a slow suite, and a slower hunt.
const FUEL: u64 = 60_000;
/// One turn for one mutant ends after about this much cost.
const TURN: u64 = 60_000;
/// The hunt ends when it has had no success for as long as it had gone on before, and at least for
/// this much cost for each survivor, within these bounds.
const PATIENCE_PER_SURVIVOR: u64 = 600_000;
const LEAST_PATIENCE: u64 = 15_000_000;
const MOST_PATIENCE: u64 = 200_000_000;
/// Work on a mutant that the sanitizers would already catch counts this many times.
const GLANCED_PRICE: u64 = 6;

/// A whole test, and the mutants that it was the first to hit so hard.
pub struct Killer {
    pub test: Test,
    pub blows: Vec<(usize, Blow)>,
}

#[derive(Clone)]
struct Quarry {
    /// The hardest blow from the suite or from any killer.
    suffered: Blow,
    carriers: Vec<Rc<Test>>,
    trials: u32,
}

pub struct Hunter<'a> {
    pub judge: Judge<'a>,
    pub killers: Vec<Killer>,
    quarries: Vec<Quarry>,
    turns: Queue<usize>,
    /// The smallest last.
    seeds: Vec<Rc<Test>>,
    /// Seeds that have been run.
    stock: Vec<Rc<Test>>,
    /// By place: tests that killed a mutant there, and so let a change there show.
    telling: BTreeMap<PlaceId, Vec<Rc<Test>>>,
    first_cost: u64,
    last_success: u64,
    /// One test may infect thousands of mutants, so the end can come while it is tried on them.
    end: End,
}

impl<'a> Hunter<'a> {
    pub fn new(judge: Judge<'a>) -> Self {
        let quarries =
            vec![Quarry { suffered: Blow::None, carriers: Vec::new(), trials: 0 }; judge.fates.len()];
        let (killers, turns, seeds, stock, telling) = Default::default();
        let end = End { cost: 0, deadline: None };
        Self { judge, killers, quarries, turns, seeds, stock, telling, first_cost: 0, last_success: 0, end }
    }

    pub fn note_kill(&mut self, program: &Program, mutant: usize, test: &Rc<Test>) {
        let tests = self.telling.entry(program.sites[self.edge(mutant).site()].place).or_default();
        tests.extend(tests.iter().all(|other| !Rc::ptr_eq(other, test)).then(|| test.clone()));
    }

    pub fn retire(&mut self, mutant: usize) {
        self.quarries[mutant] = Quarry { suffered: Blow::Fatal, carriers: Vec::new(), trials: 0 };
        self.judge.switches.watch(mutant, false);
    }

    /// Takes in the blows that the suite has been credited with, and watches only what is still hunted.
    pub fn follow_judge(&mut self) {
        for (mutant, quarry) in self.quarries.iter_mut().enumerate() {
            quarry.suffered = quarry.suffered.max(self.judge.suffered(mutant));
            self.judge.switches.watch(mutant, quarry.suffered < Blow::Fatal);
        }
    }

    pub fn hunt(&mut self, search: &mut Search, seeds: Vec<Test>, end: End, executions: u64) -> u64 {
        if self.first_cost == 0 {
            self.first_cost = self.judge.cost;
            for (mutant, quarry) in self.quarries.iter_mut().enumerate() {
                quarry.suffered = quarry.suffered.max(self.judge.suffered(mutant));
                self.turns.push(0, mutant);
            }
        }
        self.last_success = self.judge.cost;
        self.seeds.extend(seeds.into_iter().map(Rc::new));
        self.seeds.sort_by_cached_key(|test| std::cmp::Reverse(test.size()));
        let survivors = self.quarries.iter().filter(|quarry| quarry.suffered < Blow::Fatal).count() as u64;
        let patience = (survivors * PATIENCE_PER_SURVIVOR).clamp(LEAST_PATIENCE, MOST_PATIENCE);
        self.end = end;
        let runs = |hunter: &Self, search: &Search| search.executions() + hunter.judge.trials;
        let before = runs(self, search);
        while survivors > 0 && !self.end.has_come(self.judge.cost) && runs(self, search) - before < executions
        {
            if self.judge.cost - self.last_success > patience.max(self.last_success - self.first_cost) {
                break;
            }
            self.judge.cost += 100;
            search.round(self, Limit { cost: 1, slice: None, executions: u64::MAX, time: None });
        }
        (runs(self, search) - before).min(executions)
    }

    fn edge(&self, mutant: usize) -> Edge {
        Edge::new(SiteId::new(self.judge.first_site.index() + mutant), true)
    }

    /// Runs the test, and tries it on the mutants that it infects. Says whether the target is among them.
    fn try_test(
        &mut self,
        search: &mut Search,
        test: &mut Test,
        target: Option<usize>,
    ) -> Result<bool, Stop> {
        let grade = search.evaluate(test)?.grade;
        test.keep_calls(search.trace().calls_made | 1);
        let mut due = self.judge.infected(search.runner);
        self.judge.cost += test.size() as u64 / 4;
        if !matches!(grade, Grade::Clean | Grade::Forced) {
            return Ok(false);
        }
        let infects = target.is_some_and(|target| due.contains(&target));
        // Those that many tests have failed to kill must not slow the hunt for the others.
        due.retain(|&mutant| {
            Some(mutant) == target || search.vary.rng.u32(..=self.quarries[mutant].trials / 4) == 0
        });
        if !due.is_empty() {
            self.examine(search, test, &due);
        }
        Ok(infects)
    }

    fn examine(&mut self, search: &mut Search, test: &Test, due: &[usize]) {
        let mut whole = test.clone();
        search.unit.tear_down(&mut whole);
        let (ending, mut expected) = search.runner.observe(&whole);
        let (steps, made) = (search.trace().steps, search.trace().calls_made);
        self.judge.cost += search.trace().cost(0) * SLOWDOWN;
        self.judge.charge_recording(&whole);
        if ending != Ending::Passed {
            return;
        }
        whole.keep_calls(made);
        expected.calls.retain(|call| call.made);
        let (witness, kept) = (Witness { test: &whole, expected: &expected, steps }, Rc::new(test.clone()));
        let mut hit = Vec::new();
        for &mutant in due {
            if self.end.has_come(self.judge.cost) {
                break;
            }
            let quarry = &mut self.quarries[mutant];
            quarry.trials += 1;
            if quarry.carriers.len() < CARRIERS {
                quarry.carriers.push(kept.clone());
            } else if let Some(slot) = quarry.carriers.get_mut(search.vary.rng.usize(..4 * CARRIERS)) {
                // Variation makes tests longer, and nothing else would hold that back.
                if kept.size() <= slot.size() + 64 || search.vary.one_in(8) {
                    *slot = kept.clone();
                }
            }
            if self.judge.strike(search.runner, mutant, witness) > quarry.suffered {
                hit.push(mutant);
            }
        }
        if !hit.is_empty() {
            self.confirm(search, test, &hit, steps);
        }
    }

    /// Keeps the test if it kills with only those assertions that hold wherever memory lies.
    fn confirm(&mut self, search: &mut Search, test: &Test, hit: &[usize], steps: u64) {
        let mut bench = Bench::new(search.unit, search.program, search.runner, Vec::new());
        let case = finish(&mut bench, test, &[]).filter(|_| bench.faults.is_empty());
        self.judge.charge_finishing(test, bench.cost);
        search.set_fuel(FUEL);
        let Some(case) = case else { return };
        let (witness, mut blows) = (Witness::of(&case, steps), Vec::new());
        let kept = Rc::new(test.clone());
        for &mutant in hit {
            if !blows.is_empty() && self.end.has_come(self.judge.cost) {
                break;
            }
            let blow = self.judge.strike_surely(search.runner, mutant, witness);
            if blow > self.quarries[mutant].suffered {
                blows.push((mutant, blow));
                self.quarries[mutant].suffered = blow;
            }
            if blow == Blow::Fatal {
                self.retire(mutant);
                self.note_kill(search.program, mutant, &kept);
            }
        }
        if !blows.is_empty() {
            self.last_success = self.judge.cost;
            self.killers.push(Killer { test: test.clone(), blows });
        }
    }

    /// A test that gets to the mutant.
    fn visitor(&self, search: &mut Search, mutant: usize) -> Option<Rc<Test>> {
        let (edge, archive, rng) = (self.edge(mutant), &search.archive, &mut search.vary.rng);
        // What shows a change on one line mostly shows one on the lines around it too.
        let place = search.program.sites[edge.site()].place.0;
        let reach = if rng.bool() { 0 } else { 3 };
        let near = self.telling.range(PlaceId(place.saturating_sub(reach))..=PlaceId(place + reach));
        let telling: Vec<&Rc<Test>> = near.flat_map(|(_, tests)| tests).collect();
        if let Some(test) = rng.choice(telling).filter(|_| rng.u32(..3) > 0) {
            return Some(test.clone());
        }
        let visitor = archive.visitor(edge.site(), rng).filter(|_| rng.u32(..3) > 0);
        visitor.map(|entry| &archive.entries[entry].test).or(archive.best_test(edge)).cloned()
    }

    /// Moves a test that gets to the mutant until the mutant changes a value in it.
    fn infect(
        &mut self,
        search: &mut Search,
        mutant: usize,
        start: &Test,
        donor: &Test,
    ) -> Result<Option<Test>, Stop> {
        let (mut test, before) = (start.clone(), search.executions());
        // From a new state, or the climb would end where it did before.
        if search.vary.rng.bool() {
            search.vary.mutate(&mut test, donor);
        }
        let mut outcome = search.evaluate(&mut test)?;
        if search.trace().distance(self.edge(mutant)).is_none() || outcome.grade == Grade::Failing {
            test.clone_from(start);
            outcome = search.evaluate(&mut test)?;
        }
        search.vary.learn(search.program, search.runner);
        let by_bits = search.vary.one_in(8);
        let Some(mut climb) = Climb::new(search, &test, outcome, self.edge(mutant), by_bits) else {
            return Ok(None);
        };
        let cost = |search: &Search| (search.executions() - before) * outcome.cost * SLOWDOWN;
        if !climb.has_arrived() {
            climb.write_back(search, 8)?;
        }
        while !climb.is_done() && climb.idle < 60 && cost(search) < 4 * TURN {
            if search.vary.one_in(3) { climb.probe(search)? } else { _ = climb.scramble(search, donor)? }
        }
        self.judge.cost += cost(search);
        Ok(climb.has_arrived().then_some(climb.current))
    }

    fn pursue(&mut self, search: &mut Search, mutant: usize) -> Result<(), Stop> {
        let rng = &mut search.vary.rng;
        let Some(donor) = rng.choice(&self.stock).cloned() else { return Ok(()) };
        let carrier = rng.choice(&self.quarries[mutant].carriers).filter(|_| rng.u32(..3) == 0).cloned();
        let mut parent = match carrier {
            Some(carrier) => Test::clone(&carrier),
            None => {
                let Some(start) = self.visitor(search, mutant) else { return Ok(()) };
                let Some(test) = self.infect(search, mutant, &start, &donor)? else { return Ok(()) };
                test
            }
        };
        self.try_test(search, &mut parent, Some(mutant))?;
        // A walk finds new kinds of input, but soon loses the structure that made this one tell.
        let drifts = search.vary.one_in(3);
        let (end, most_size, mut child) =
            (self.judge.cost + TURN, parent.size() * 3 / 2 + 200, Test::default());
        while self.judge.cost < end && self.quarries[mutant].suffered < Blow::Fatal {
            child.clone_from(&parent);
            search.vary.scramble(&mut child, &donor);
            if self.try_test(search, &mut child, Some(mutant))? && child.size() <= most_size && drifts {
                std::mem::swap(&mut parent, &mut child);
            }
        }
        Ok(())
    }
}

impl Strategy for Hunter<'_> {
    fn step(&mut self, search: &mut Search) -> Result<(), Stop> {
        search.set_fuel(FUEL);
        // Seeds come first, but a large corpus must leave time for the turns.
        let end = self.judge.cost + 2 * TURN;
        while let Some(seed) = self.seeds.pop() {
            self.try_test(search, &mut Test::clone(&seed), None)?;
            self.stock.push(seed);
            if self.judge.cost > end {
                break;
            }
        }
        let mut waiting = std::iter::from_fn(|| self.turns.pop());
        let Some((served, mutant)) =
            waiting.find(|&(_, mutant)| self.quarries[mutant].suffered < Blow::Fatal)
        else {
            self.judge.cost += TURN;
            return Ok(());
        };
        let before = self.judge.cost;
        let result = self.pursue(search, mutant);
        let price = if self.quarries[mutant].suffered == Blow::Glancing { GLANCED_PRICE } else { 1 };
        self.turns.push(served + (self.judge.cost - before).max(TURN / 4) * price, mutant);
        result
    }
}
