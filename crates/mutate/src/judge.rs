//! Runs tests against mutants, and keeps each mutant's fate.

use casewright_model::{
    Case, Ending, Fate, FaultKind, LONG_FUEL, Mutant, Observation, Runner, SiteId, Switchboard, Test, Unit,
};

use crate::{End, assertions};

/// A mutant hangs if it takes this many times the steps of the real code, and this many more.
const HANG_FACTOR: u64 = 16;
const HANG_MARGIN: u64 = 20_000;
/// The mutated program is this many times slower than the one that costs are reckoned for.
pub const SLOWDOWN: u64 = 6;
/// What it costs to compare the results of one call with the expected ones.
const OBSERVING: u64 = 150;
/// What it costs to record all the results of one call.
const RECORDING: u64 = 5 * OBSERVING;
/// Finishing a test runs it in several layouts, and is charged as this many runs.
const FINISHING_RUNS: u64 = 5;

/// What a test does to a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blow {
    None,
    /// It would fail under the sanitizers, and might without them.
    Glancing,
    Fatal,
}

/// A test with what it asserts, and how many steps it takes.
#[derive(Clone, Copy)]
pub struct Witness<'t> {
    pub test: &'t Test,
    pub expected: &'t Observation,
    pub steps: u64,
}

impl<'t> Witness<'t> {
    pub fn of(case: &'t Case, steps: u64) -> Self {
        Self { test: &case.test, expected: &case.observation, steps }
    }
}

pub struct Judge<'a> {
    pub unit: &'a Unit,
    pub switches: &'a mut dyn Switchboard,
    pub first_site: SiteId,
    pub fates: Vec<Fate>,
    pub cost: u64,
    pub trials: u64,
}

impl<'a> Judge<'a> {
    pub fn new(
        unit: &'a Unit,
        switches: &'a mut dyn Switchboard,
        mutants: &[Mutant],
        first_site: SiteId,
    ) -> Self {
        let fates = mutants.iter().map(|mutant| mutant.fate.clone()).collect();
        let mut judge = Self { unit, switches, first_site, fates, cost: 0, trials: 0 };
        judge.watch_survivors();
        judge
    }

    /// The hardest blow that the suite deals it; an equivalent one needs none.
    pub fn suffered(&self, mutant: usize) -> Blow {
        match self.fates[mutant] {
            Fate::Killed { .. } | Fate::Equivalent { .. } => Blow::Fatal,
            Fate::Sanitized { .. } => Blow::Glancing,
            _ => Blow::None,
        }
    }

    pub fn watch_survivors(&mut self) {
        (0..self.fates.len())
            .for_each(|mutant| self.switches.watch(mutant, self.suffered(mutant) < Blow::Fatal));
    }

    pub fn mark_unreached(&mut self) {
        self.fates.iter_mut().filter(|fate| **fate == Fate::Untried).for_each(|fate| *fate = Fate::Unreached);
    }

    pub fn charge_recording(&mut self, test: &Test) {
        self.cost += RECORDING * test.calls.len() as u64;
    }

    /// `run_cost` is what the bench that finished the test has counted.
    pub fn charge_finishing(&mut self, test: &Test, run_cost: u64) {
        self.cost += FINISHING_RUNS * (run_cost * SLOWDOWN + RECORDING * test.calls.len() as u64);
    }

    /// Charges for the run that was made last, and lists the watched mutants that would have changed a value in it.
    pub fn infected(&mut self, runner: &dyn Runner) -> Vec<usize> {
        let (trace, mut infected) = (runner.trace(), Vec::new());
        self.cost += trace.cost(0) * SLOWDOWN;
        for site in trace.reached {
            let Some(mutant) = site.index().checked_sub(self.first_site.index()) else { continue };
            if trace.states[site.index()].hits[1] > 0 {
                infected.push(mutant);
            } else if matches!(self.fates[mutant], Fate::Untried | Fate::Unreached) {
                self.fates[mutant] = Fate::Dormant;
            }
        }
        infected
    }

    /// Gives the blow, and whether it is that the mutant hangs.
    fn trial(&mut self, runner: &dyn Runner, mutant: usize, witness: Witness) -> (Blow, bool) {
        if matches!(self.fates[mutant], Fate::Untried | Fate::Unreached | Fate::Dormant) {
            self.fates[mutant] = Fate::Masked;
        }
        let Witness { test, expected, steps } = witness;
        let (ending, found) =
            self.switches.trial(Some(mutant), test, expected, steps * HANG_FACTOR + HANG_MARGIN);
        self.cost += runner.trace().cost(test.size()) * SLOWDOWN + OBSERVING * test.calls.len() as u64;
        self.trials += 1;
        let fault = if let Ending::Fault(fault) = ending { Some(fault.kind) } else { None };
        let has_ended = ending == Ending::Passed || fault == Some(FaultKind::Leak);
        let blow = match (ending, fault) {
            _ if assertions::fail(self.unit, test, expected, &found, has_ended) => Blow::Fatal,
            (Ending::Passed, _) => Blow::None,
            (Ending::OutOfFuel { .. }, _) => return (Blow::Fatal, true),
            (_, Some(kind)) if is_crash(kind) => Blow::Fatal,
            _ => Blow::Glancing,
        };
        (blow, false)
    }

    /// A quick look, in one layout of memory.
    pub fn strike(&mut self, runner: &dyn Runner, mutant: usize, witness: Witness) -> Blow {
        self.trial(runner, mutant, witness).0
    }

    /// A mutant may read memory that was never set, so it dies only if it does whatever lies there.
    pub fn strike_surely(&mut self, runner: &mut dyn Runner, mutant: usize, witness: Witness) -> Blow {
        let (blow, hangs) = self.trial(runner, mutant, witness);
        if blow < Blow::Fatal || hangs {
            return blow;
        }
        runner.set_layout(1);
        let (second, _) = self.trial(runner, mutant, witness);
        self.cost += 2 * OBSERVING * witness.test.calls.len() as u64;
        runner.set_layout(0);
        second
    }

    /// Runs the test as it is, and gives its steps and the mutants that it infects.
    pub fn rehearse(&mut self, runner: &mut dyn Runner, test: &Test) -> (u64, Vec<usize>) {
        runner.set_fuel(LONG_FUEL);
        runner.run(test);
        (runner.trace().steps, self.infected(runner))
    }

    /// Makes this case, whose index is given, the end of all that it kills. Lists those whose fate
    /// it changed; nothing if the stage ended first.
    pub fn credit(
        &mut self,
        runner: &mut dyn Runner,
        case: &Case,
        index: usize,
        end: End,
    ) -> Option<Vec<usize>> {
        let (steps, infected) = self.rehearse(runner, &case.test);
        let (witness, mut hit) = (Witness::of(case, steps), Vec::new());
        // If the real code failed the test here, then so would every mutant, and prove nothing.
        let (ending, found) = self.switches.trial(None, &case.test, &case.observation, LONG_FUEL);
        let leaks = matches!(ending, Ending::Fault(fault) if fault.kind == FaultKind::Leak);
        if ending != Ending::Passed && !leaks
            || assertions::fail(self.unit, &case.test, &case.observation, &found, true)
        {
            return Some(hit);
        }
        for mutant in infected {
            if end.has_come(self.cost) {
                return None;
            }
            match self.strike_surely(runner, mutant, witness) {
                Blow::Fatal => {
                    self.fates[mutant] = Fate::Killed { case: index };
                    self.switches.watch(mutant, false);
                }
                Blow::Glancing if ending == Ending::Passed && self.suffered(mutant) == Blow::None => {
                    self.fates[mutant] = Fate::Sanitized { case: index };
                }
                _ => continue,
            }
            hit.push(mutant);
        }
        Some(hit)
    }
}

/// Whether the fault ends a plain build too.
fn is_crash(kind: FaultKind) -> bool {
    use FaultKind::*;
    matches!(
        kind,
        NullDereference | Crash | StackOverflow | Abort | FailedAssertion | DivisionByZero | SignedOverflow
    )
}
