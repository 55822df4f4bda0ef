//! Makes a few simple tests out of the many that the hunt found.

use casewright_model::{
    Case, Ending, Fate, FunctionId, Grade, Mutant, MutantKind, Program, Runner, Test, Unit,
};
use casewright_refine::{Bench, Shrinker, finish};

use crate::hunt::Killer;
use crate::judge::{Blow, Judge, Witness};
use crate::{Allowance, End};

/// Short calls that cannot affect each other share a test, as the rows of a table would.
const ROWS: usize = 8;
const LONGEST_ROW: usize = 400;

pub struct Selection<'s, 'a> {
    pub judge: &'s mut Judge<'a>,
    pub program: &'a Program,
    pub runner: &'s mut dyn Runner,
    pub mutants: &'a [Mutant],
}

/// The function, if the test can be one row of a table for it.
fn table_of(unit: &Unit, test: &Test) -> Option<FunctionId> {
    let [call] = &test.calls[..] else { return None };
    let is_alone = unit.functions[call.function].affected_by.is_empty() && unit.objects_of(call).is_empty();
    (is_alone && test.settings.is_empty() && test.size() <= LONGEST_ROW).then_some(call.function)
}

impl Selection<'_, '_> {
    /// The cases' indices in the suite start at `first`.
    pub fn cases(
        mut self,
        mut killers: Vec<Killer>,
        first: usize,
        room: usize,
        allowance: Allowance,
    ) -> Vec<Case> {
        let start = self.judge.cost;
        let part = |eighths: u32| {
            let time = allowance.time.map(|time| time * eighths / 8);
            End::after(start, Allowance { cost: allowance.cost / 8 * u64::from(eighths), time })
        };
        // Crediting may overrun, since all the work before it is lost for a test that it does not get to.
        let (comparing, shrinking, crediting) = (part(2), part(6), part(16));
        let caught: Vec<usize> = killers.iter().flat_map(|killer| &killer.blows).map(|blow| blow.0).collect();
        (0..self.mutants.len()).for_each(|mutant| self.judge.switches.watch(mutant, false));
        caught.iter().for_each(|&mutant| self.judge.switches.watch(mutant, true));
        // Late killers were never tried on the mutants that died before them.
        for killer in killers.iter_mut().rev() {
            if !comparing.has_come(self.judge.cost) {
                self.widen(killer, comparing);
            }
        }
        caught.iter().for_each(|&mutant| self.judge.switches.watch(mutant, false));

        let mut chosen = self.cover(killers, room);
        let count = chosen.len() as u64;
        for (killer, done) in chosen.iter_mut().zip(0..) {
            if !shrinking.has_come(self.judge.cost) {
                self.shrink(
                    killer,
                    shrinking.cost.saturating_sub(self.judge.cost) / (count - done).div_ceil(2),
                    shrinking,
                );
            }
        }

        self.judge.watch_survivors();
        let mut cases = Vec::new();
        for test in self.tabulate(chosen).into_iter().take(room) {
            let mut bench = Bench::new(self.judge.unit, self.program, self.runner, Vec::new());
            let Some(mut case) = finish(&mut bench, &test, &[]).filter(|_| bench.faults.is_empty()) else {
                continue;
            };
            let index = first + cases.len();
            let hit = self.judge.credit(self.runner, &case, index, crediting);
            let is_its = |fate: &Fate| matches!(fate, Fate::Killed { case } | Fate::Sanitized { case } if *case == index);
            let hit = hit.unwrap_or_else(|| {
                (0..self.mutants.len()).filter(|&it| is_its(&self.judge.fates[it])).collect()
            });
            let Some(chief) =
                hit.iter().map(|&it| &self.mutants[it]).min_by_key(|it| (it.kind, it.excerpt.len()))
            else {
                continue;
            };
            case.remark = chief.remark();
            cases.push(case);
        }
        for mutant in caught {
            if self.judge.suffered(mutant) == Blow::None {
                self.judge.fates[mutant] = Fate::Spared;
            }
        }
        cases
    }

    /// Finds all that the killer hits, of the watched mutants.
    fn widen(&mut self, killer: &mut Killer, end: End) {
        let mut bench = Bench::new(self.judge.unit, self.program, self.runner, Vec::new());
        let Some(case) = finish(&mut bench, &killer.test, &[]) else { return };
        self.judge.charge_finishing(&case.test, bench.cost);
        let (steps, infected) = self.judge.rehearse(self.runner, &case.test);
        let witness = Witness::of(&case, steps);
        for mutant in infected {
            if !end.has_come(self.judge.cost) && killer.blows.iter().all(|blow| blow.0 != mutant) {
                let blow = self.judge.strike_surely(self.runner, mutant, witness);
                killer.blows.extend((blow > self.judge.suffered(mutant)).then_some((mutant, blow)));
            }
        }
    }

    /// Greedily, the killers that do most for the room that they take. Each keeps only the blows that it is chosen for.
    fn cover(&self, mut killers: Vec<Killer>, room: usize) -> Vec<Killer> {
        let mut suffered: Vec<Blow> =
            (0..self.mutants.len()).map(|mutant| self.judge.suffered(mutant)).collect();
        let weight = |&(mutant, blow): &(usize, Blow)| match (blow, self.mutants[mutant].kind) {
            (Blow::Fatal, MutantKind::Boundary) => 4,
            (Blow::Fatal, _) => 3,
            _ => 1,
        };
        // A test of its own takes the room of a whole table.
        let rows = |killer: &Killer| if table_of(self.judge.unit, &killer.test).is_some() { 1 } else { ROWS };
        let (mut chosen, mut left) = (Vec::new(), room * ROWS);
        loop {
            for killer in &mut killers {
                killer.blows.retain(|&(mutant, blow)| blow > suffered[mutant]);
            }
            killers.retain(|killer| !killer.blows.is_empty() && rows(killer) <= left);
            let worth = |killer: &Killer| {
                (killer.blows.iter().map(weight).sum::<usize>() << 20)
                    / (killer.test.size() + 1_000 + 250 * rows(killer))
            };
            let Some(best) = (0..killers.len()).max_by_key(|&at| worth(&killers[at])) else { return chosen };
            let killer = killers.swap_remove(best);
            killer.blows.iter().for_each(|&(mutant, blow)| suffered[mutant] = blow);
            left -= rows(&killer);
            chosen.push(killer);
        }
    }

    fn shrink(&mut self, killer: &mut Killer, effort: u64, end: End) {
        let (judge, blows) = (&mut *self.judge, &mut killer.blows);
        blows.iter().for_each(|blow| judge.switches.watch(blow.0, true));
        let (unit, last_cost) = (judge.unit, judge.cost + effort);
        let mut bench = Bench::new(unit, self.program, self.runner, Vec::new());
        let ending = bench.run(&mut killer.test);
        let grade = bench.grade(&killer.test, ending);
        bench.fit_fuel();
        let holds = |bench: &mut Bench, test: &Test, ending| {
            if judge.cost > last_cost || end.has_come(judge.cost) {
                // This ends the shrinking.
                bench.cost = u64::MAX / 2;
                return false;
            }
            let is_sound = bench.grade(test, ending) == grade || bench.grade(test, ending) == Grade::Clean;
            let mut whole = test.clone();
            whole.keep_calls(bench.runner.trace().calls_made);
            let infected = judge.infected(bench.runner);
            unit.tear_down(&mut whole);
            let is_whole = whole.calls.len() == test.calls.len();
            if !is_sound || is_whole && infected.len() < blows.len() {
                return false;
            }
            let (ending, mut expected) = bench.runner.observe(&whole);
            let (steps, made) = (bench.runner.trace().steps, bench.runner.trace().calls_made);
            judge.charge_recording(&whole);
            whole.keep_calls(made);
            expected.calls.retain(|call| call.made);
            let witness = Witness { test: &whole, expected: &expected, steps };
            let missed = |&(mutant, blow): &(usize, Blow)| judge.strike(bench.runner, mutant, witness) < blow;
            let first_missed = if ending == Ending::Passed { blows.iter().position(missed) } else { Some(0) };
            // What one attempt misses, the next is likely to.
            first_missed.inspect(|&at| blows.swap(0, at)).is_none()
        };
        let simple = Shrinker::new(&mut bench, killer.test.clone(), u64::MAX / 4, holds).everything();
        blows.iter().for_each(|blow| judge.switches.watch(blow.0, false));
        // The simpler test may kill only by an assertion or a value that is not steady.
        if self.deals(&simple, &killer.blows) {
            killer.test = simple;
        }
    }

    /// Whether the test, once it is finished, deals all of these blows.
    fn deals(&mut self, test: &Test, blows: &[(usize, Blow)]) -> bool {
        let mut bench = Bench::new(self.judge.unit, self.program, self.runner, Vec::new());
        let Some(case) = finish(&mut bench, test, &[]) else { return false };
        let steps = self.judge.rehearse(self.runner, &case.test).0;
        let witness = Witness::of(&case, steps);
        blows.iter().all(|&(mutant, blow)| self.judge.strike_surely(self.runner, mutant, witness) >= blow)
    }

    /// Joins rows into tables, by the lines that they are about. The most useful tests come first.
    fn tabulate(&mut self, mut chosen: Vec<Killer>) -> Vec<Test> {
        let (unit, mutants) = (self.judge.unit, self.mutants);
        let line = |killer: &Killer| killer.blows.iter().map(|blow| mutants[blow.0].line).min();
        chosen.sort_by_key(|killer| (table_of(unit, &killer.test), line(killer)));
        let mut tables: Vec<(Option<FunctionId>, Killer)> = Vec::new();
        for row in chosen {
            let function = table_of(unit, &row.test);
            let mut open = tables
                .iter_mut()
                .filter(|it| function.is_some() && it.0 == function && it.1.test.calls.len() < ROWS);
            // An earlier row may have set a flag that this one was to be seen setting.
            let joined = open.find_map(|(_, table)| {
                let test =
                    Test { settings: Vec::new(), calls: [&table.test.calls[..], &row.test.calls].concat() };
                self.deals(&test, &row.blows).then_some((table, test))
            });
            match joined {
                Some((table, test)) => {
                    table.test = test;
                    table.blows.extend(row.blows);
                }
                None => tables.push((function, row)),
            }
        }
        tables.sort_by_key(|(_, table)| std::cmp::Reverse(table.blows.len()));
        tables.into_iter().map(|(_, table)| table.test).collect()
    }
}
