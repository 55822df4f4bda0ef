//! The default: five kinds of work, each given effort as it pays off.

use std::rc::Rc;

use casewright_model::{Edge, FunctionId, Grade, SiteKind, Test};
use rustc_hash::FxHashSet;

use crate::aim::{Climb, deepen, missed_edges, trim};
use crate::queue::Queue;
use crate::search::BASE_FUEL;
use crate::{Bandit, Search, Stop, Strategy};

#[derive(Clone, Copy)]
enum Work {
    /// New tests for a function.
    Sow,
    /// Random changes to a kept test.
    Breed,
    /// A climb toward an edge that no test has taken.
    Aim,
    /// A climb toward a rare edge from a test that misses it, to get there in a new state.
    Turn,
    /// Trimming a test that took a new edge, and taking it further.
    FollowUp,
}

const WORK: [(Work, f64); 5] =
    [(Work::Sow, 0.06), (Work::Breed, 0.24), (Work::Aim, 0.3), (Work::Turn, 0.15), (Work::FollowUp, 0.25)];
/// One piece of work ends after about this much cost, so that slow tests cannot hog the search.
const SLICE: u64 = 240_000;
/// Work on code with no open goal counts as this much more served.
const UNPROMISING: u64 = 12;

pub struct Auto {
    bandit: Bandit,
    functions: Queue<FunctionId>,
    /// How many functions have had their first tests, and how many there are.
    sown: (u64, u64),
    parents: Queue<usize>,
    /// Each with the number of climbs that it has had.
    targets: Queue<(u32, Edge)>,
    /// What the parent that was bred from last had been served.
    parents_clock: u64,
    /// Pioneers that have yet to be trimmed and taken deeper.
    fresh: Queue<usize>,
    trimmed: FxHashSet<usize>,
    /// By function: entries that make a call of it.
    callers: Vec<Vec<usize>>,
    /// How many of the archive's entries and sighted edges are in the queues.
    known_entries: usize,
    known_edges: usize,
    /// By function: whether it may lead to an open goal.
    promising: Vec<bool>,
    /// How many goals were open when that was worked out.
    open_then: usize,
    scratch: Test,
}

impl Auto {
    pub fn new(search: &Search) -> Self {
        let (mut functions, count) = (Queue::default(), search.unit.functions.len());
        search.unit.entries().for_each(|function| functions.push(0, function));
        Self {
            bandit: Bandit::new(&WORK.map(|(_, prior)| prior), 60e6),
            functions,
            sown: (0, search.unit.entries().count() as u64),
            parents: Queue::default(),
            targets: Queue::default(),
            parents_clock: 0,
            fresh: Queue::default(),
            trimmed: FxHashSet::default(),
            callers: vec![Vec::new(); count],
            known_entries: 0,
            known_edges: 0,
            promising: vec![true; count],
            open_then: usize::MAX,
            scratch: Test::default(),
        }
    }

    /// Queues what the archive has gained.
    fn catch_up(&mut self, search: &Search) {
        let archive = &search.archive;
        for (id, entry) in archive.entries.iter().enumerate().skip(self.known_entries) {
            // A pioneer is served until it has caught up with the others; the rest wait their turn.
            self.parents.push(if entry.pioneer { 0 } else { self.parents_clock + entry.cost * 32 }, id);
            if entry.pioneer {
                self.fresh.push(entry.cost, id);
            }
            for call in entry.test.calls.iter().filter(|_| entry.grade > Grade::Failing) {
                let callers = &mut self.callers[call.function.index()];
                callers.extend((callers.last() != Some(&id)).then_some(id));
            }
        }
        for &edge in &archive.sighted[self.known_edges..] {
            self.targets.push(0, (0, edge));
        }
        (self.known_entries, self.known_edges) = (archive.entries.len(), archive.sighted.len());

        // Working this out walks the whole program, so it waits for a real change.
        let open = archive.goals.open_count();
        if open + open / 32 < self.open_then {
            let routines = archive.goals.promising_routines();
            let named = search.program.routines.iter().zip(routines);
            let idle: FxHashSet<&str> = named.filter(|(_, open)| !open).map(|(r, _)| &*r.name).collect();
            self.promising = search.unit.functions.iter().map(|f| !idle.contains(&*f.name)).collect();
            self.open_then = open;
        }
    }

    /// How dearly work on this test is counted.
    fn price(&self, test: &Test) -> u64 {
        if test.calls.iter().any(|call| self.promising[call.function.index()]) { 1 } else { UNPROMISING }
    }

    /// A kept test like this one, to lend calls and values.
    fn donor(&self, search: &mut Search, test: &Rc<Test>) -> Rc<Test> {
        let call = &test.calls[search.vary.rng.usize(..test.calls.len())];
        let entry = search.vary.rng.choice(&self.callers[call.function.index()]);
        entry.map_or(test, |&entry| &search.archive.entries[entry].test).clone()
    }

    fn sow(&mut self, search: &mut Search) -> Result<(), Stop> {
        let Some((served, function)) = self.functions.pop() else { return Ok(()) };
        let before = search.cost();
        self.sown.0 += u64::from(served == 0);
        let result = self.sow_for(search, function, served == 0);
        let wanted = self.promising[function.index()] || !search.has_called(function);
        self.functions
            .push(served + (1 + search.cost() - before) * if wanted { 1 } else { UNPROMISING }, function);
        result
    }

    /// One slow function makes sowing look dear, and the functions after it must not wait for that.
    fn is_behind_with_sowing(&self, search: &Search) -> bool {
        let (sown, all) = self.sown;
        sown < all && search.cost() > (sown + 1) * SLICE
    }

    fn sow_for(&mut self, search: &mut Search, function: FunctionId, is_first: bool) -> Result<(), Stop> {
        let (unit, end) = (search.unit, search.cost() + SLICE / 4);
        search.set_fuel(BASE_FUEL);
        if is_first {
            let mut test = Test { settings: Vec::new(), calls: vec![unit.simplest_call(function)] };
            search.vary.arrange(&mut test);
            if !search.evaluate(&mut test)?.waits {
                deepen(search, &mut test, SLICE / 4)?;
            }
            search.set_fuel(BASE_FUEL);
        }
        for turn in 0..32 {
            // A test that already built some state is a better start than new calls that may all fail.
            let rng = &mut search.vary.rng;
            let earlier = rng.choice(&unit.functions[function].affected_by).filter(|_| rng.u32(..4) > 0);
            let mut test = match earlier.and_then(|earlier| rng.choice(&self.callers[earlier.index()])) {
                Some(&stock) => {
                    let mut test = Test::clone(&search.archive.entries[stock].test);
                    test.calls.push(search.vary.new_call(function));
                    search.vary.arrange(&mut test);
                    test
                }
                None => search.vary.new_test(function),
            };
            let outcome = search.evaluate(&mut test)?;
            if turn % 8 == 0 {
                search.vary.learn(search.program, search.runner);
            }
            if turn == 31 && !outcome.waits && test.calls.len() <= 3 {
                deepen(search, &mut test, SLICE / 4)?;
            }
            if search.cost() > end {
                break;
            }
        }
        Ok(())
    }

    /// The holder of an edge that few runs have taken.
    fn rare_entry(search: &mut Search) -> Option<usize> {
        let (archive, rng) = (&search.archive, &mut search.vary.rng);
        let draws = 1 << rng.u32(1..6);
        let rarest = (0..draws).filter_map(|_| rng.choice(&archive.taken)).min_by_key(|&&edge| {
            u64::from(archive.runs(edge))
                * archive.holder(edge).map_or(1, |entry| archive.entries[entry].cost)
        })?;
        archive.holder(*rarest)
    }

    /// Does nothing the second time.
    fn trim_entry(&mut self, search: &mut Search, id: usize) -> Result<(), Stop> {
        if !self.trimmed.insert(id) {
            return Ok(());
        }
        self.scratch.clone_from(&search.archive.entries[id].test);
        search.start_from(&mut self.scratch)?;
        trim(search, &mut self.scratch, SLICE * 2, |search, test, outcome| {
            search.try_replace(id, test, outcome)
        })
    }

    fn follow_up(&mut self, search: &mut Search) -> Result<(), Stop> {
        let Some((_, id)) = self.fresh.pop() else { return Ok(()) };
        self.trim_entry(search, id)?;
        self.scratch.clone_from(&search.archive.entries[id].test);
        deepen(search, &mut self.scratch, SLICE / 2)
    }

    fn breed(&mut self, search: &mut Search) -> Result<(), Stop> {
        if search.vary.one_in(4) {
            return Self::rare_entry(search).map_or(Ok(()), |parent| self.breed_from(search, parent));
        }
        let Some((served, parent)) = self.parents.pop() else { return Ok(()) };
        let before = search.cost();
        self.parents_clock = self.parents_clock.max(served);
        let result = self.breed_from(search, parent);
        let entry = &search.archive.entries[parent];
        let price =
            self.price(&entry.test) * if entry.pioneer && entry.grade > Grade::Failing { 1 } else { 3 };
        self.parents.push(served + (1 + search.cost() - before) * price, parent);
        result
    }

    fn breed_from(&mut self, search: &mut Search, id: usize) -> Result<(), Stop> {
        self.trim_entry(search, id)?;
        let (mut parent, end) = (search.archive.entries[id].test.clone(), search.cost() + SLICE / 2);
        self.scratch.clone_from(&parent);
        search.start_from(&mut self.scratch)?;
        let mut donor = parent.clone();
        for turn in 0..128 {
            if turn % 16 == 0 {
                donor = self.donor(search, &parent);
            }
            self.scratch.clone_from(&parent);
            search.vary.scramble(&mut self.scratch, &donor);
            let outcome = search.evaluate(&mut self.scratch)?;
            if search.try_replace(id, &self.scratch, outcome) {
                parent = search.archive.entries[id].test.clone();
            }
            if search.cost() > end && turn > 2 {
                break;
            }
        }
        Ok(())
    }

    /// How dearly work on this edge is counted; nothing if it is not worth any.
    fn target_price(&self, search: &Search, edge: Edge) -> Option<u64> {
        let goals = &search.archive.goals;
        let by_function = self.price(search.archive.best_test(edge)?);
        match (search.program.sites[edge.site()].kind, goals.grade(edge)) {
            (SiteKind::Check(_), None) => Some(if goals.open_count() == 0 { 1 } else { 16 }),
            (SiteKind::Check(_), _) | (_, Some(Grade::Clean)) => None,
            _ if goals.is_impossible(edge) => None,
            _ if goals.is_wanted(edge) => Some(1),
            (_, Some(Grade::Failing) | None) if !goals.is_goal(edge) => Some(
                by_function * if search.program.sites[edge.site()].kind == SiteKind::Match { 1 } else { 6 },
            ),
            (_, Some(_)) if goals.is_goal(edge) => Some(4),
            _ => None,
        }
    }

    fn aim(&mut self, search: &mut Search) -> Result<(), Stop> {
        while let Some((served, (climbs, edge))) = self.targets.pop() {
            let Some(price) = self.target_price(search, edge) else { continue };
            // A cheap start for goals, so that they come before the edges that only help.
            if served == 0 && price > 1 {
                self.targets.push(price * 2_000, (climbs, edge));
                continue;
            }
            let (before, distance) = (search.cost(), search.archive.distance(edge));
            let result = self.aim_at(search, edge, climbs);
            let gained = search.archive.distance(edge) < distance;
            let charge = (1 + search.cost() - before) * price / if gained { 4 } else { 1 };
            self.targets.push(served + charge, (climbs + 1, edge));
            return result;
        }
        self.breed(search)
    }

    fn aim_at(&mut self, search: &mut Search, edge: Edge, climbs: u32) -> Result<(), Stop> {
        // The nearest test may be on a path where the edge cannot be taken, so others get turns.
        let (archive, rng) = (&search.archive, &mut search.vary.rng);
        let visitor = archive.visitor(edge.site(), rng).filter(|_| climbs % 2 == 1);
        let start = visitor.map(|entry| &archive.entries[entry].test).or(archive.best_test(edge));
        let Some(start) = start.cloned() else { return Ok(()) };
        self.scratch.clone_from(&start);
        let mut outcome = search.start_from(&mut self.scratch)?;
        if let Some(distance) = search.trace().distance(edge)
            && (outcome.size > 400 && search.vary.rng.u32(..4) > 0)
        {
            let grade = outcome.grade;
            trim(search, &mut self.scratch, SLICE / 2, |search, _, outcome| {
                outcome.grade >= grade && search.trace().distance(edge).is_some_and(|new| new <= distance)
            })?;
            outcome = search.start_from(&mut self.scratch)?;
            if visitor.is_none() && distance <= search.archive.distance(edge) {
                search.archive.replace_nearest(edge, &self.scratch);
            }
        }
        let by_bits = climbs > 0 && search.vary.one_in(4);
        let Some(mut climb) = Climb::new(search, &self.scratch, outcome, edge, by_bits) else {
            return Ok(());
        };
        let doublings = search.vary.rng.u32(..=(climbs / 2).min(5));
        self.climb(search, &mut climb, &start, 40 << doublings, SLICE << doublings.min(3))
    }

    fn climb(
        &self,
        search: &mut Search,
        climb: &mut Climb,
        start: &Rc<Test>,
        patience: u32,
        slice: u64,
    ) -> Result<(), Stop> {
        let end = search.cost() + slice;
        climb.write_back(search, 24)?;
        let mut donor = self.donor(search, start);
        climb.idle = 0;
        while climb.idle < patience && !climb.is_done() && search.cost() < end {
            match search.vary.rng.u32(..64) {
                0 => donor = self.donor(search, start),
                1 => climb.write_back(search, 3)?,
                2..14 => climb.probe(search)?,
                _ => {
                    if climb.scramble(search, &donor)?.better && !climb.has_arrived() {
                        climb.write_back(search, 3)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn turn(&mut self, search: &mut Search) -> Result<(), Stop> {
        let entries = 0..search.archive.entries.len();
        let drawn =
            if search.vary.rng.bool() { Self::rare_entry(search) } else { search.vary.rng.choice(entries) };
        // Slow tests get fewer turns, so that each has about the same time.
        let is_due = |&id: &usize| search.vary.rng.u64(..search.archive.entries[id].cost) < SLICE / 64;
        let Some(id) = drawn.filter(is_due) else { return Ok(()) };
        self.trim_entry(search, id)?;
        let start = search.archive.entries[id].test.clone();
        self.scratch.clone_from(&start);
        let outcome = search.start_from(&mut self.scratch)?;
        let mut missed = missed_edges(search);
        let (archive, rng) = (&search.archive, &mut search.vary.rng);
        missed.retain(|&edge| archive.goals.grade(edge).is_some());
        let among = if rng.u32(..3) == 0 { &missed[missed.len().saturating_sub(8)..] } else { &missed[..] };
        let rarest = (0..3).filter_map(|_| rng.choice(among).copied()).min_by_key(|&edge| archive.runs(edge));
        let Some(mut climb) = rarest.and_then(|edge| Climb::new(search, &self.scratch, outcome, edge, false))
        else {
            return Ok(());
        };
        self.climb(search, &mut climb, &start, 32, SLICE / 4)?;
        if !climb.has_arrived() {
            return Ok(());
        }
        // Having got there, go on and look around, since the state beyond is what was wanted.
        deepen(search, &mut climb.current, SLICE / 4)?;
        let end = search.cost() + SLICE / 4;
        for _ in 0..48 {
            climb.scramble(search, &start)?;
            if search.cost() > end {
                break;
            }
        }
        Ok(())
    }
}

impl Strategy for Auto {
    fn step(&mut self, search: &mut Search) -> Result<(), Stop> {
        self.catch_up(search);
        let standing = |search: &Search| {
            let archive = &search.archive;
            archive.goals.met_count() as f64
                + 0.2 * archive.taken.len() as f64
                + 0.03 * archive.entries.len() as f64
        };
        if self.is_behind_with_sowing(search) {
            return self.sow(search);
        }
        let (arm, cost, before) = (self.bandit.choose(), search.cost(), standing(search));
        let result = match WORK[arm].0 {
            _ if search.archive.entries.is_empty() => self.sow(search),
            Work::Sow => self.sow(search),
            Work::Breed => self.breed(search),
            Work::Aim => self.aim(search),
            Work::Turn => self.turn(search),
            Work::FollowUp => self.follow_up(search),
        };
        // Work that had nothing to do waits as if it had had a short turn.
        self.bandit.report(arm, standing(search) - before, (search.cost() - cost).max(SLICE / 100) as f64);
        result
    }
}
