//! How the stages share their allowances, on a program that is only pretended.

use std::cell::RefCell;

use casewright_model::{
    Call, Ending, Fault, FaultKind, FunctionId, MutantKind, Observation, Operands, PlaceId, Site, SiteKind,
    SiteState, SourceId, Trace, Value,
};

use super::*;

const MUTANTS: usize = 4;
const AMPLE: Allowance = Allowance { cost: u64::MAX, time: None };

/// A test of `n` calls gets to mutant `n` alone, which crashes it.
struct Pretence<'w> {
    watched: &'w RefCell<[bool; MUTANTS]>,
    reached: Vec<SiteId>,
}

impl Runner for Pretence<'_> {
    fn run(&mut self, test: &Test) -> Ending {
        let mutant = test.calls.len();
        self.reached = Vec::from_iter(self.watched.borrow()[mutant].then(|| SiteId::new(mutant)));
        Ending::Passed
    }

    fn trace(&self) -> Trace<'_> {
        Trace {
            reached: &self.reached,
            states: &[SiteState { hits: [0, 1], distance: 0, operands: [0; 2] }; MUTANTS],
            steps: 1,
            peak_bytes: 0,
            calls_made: 0,
            births: 0,
            called_back: false,
            lacked_memory: false,
        }
    }

    fn repair(&mut self, _: &mut Test) -> bool {
        false
    }

    fn compared_bytes(&self, _: SiteId) -> [&[u8]; 2] {
        [&[]; 2]
    }

    fn demand(&self, _: SourceId) -> usize {
        0
    }

    fn observe(&mut self, test: &Test) -> (Ending, Observation) {
        (self.run(test), Observation::default())
    }

    fn set_fuel(&mut self, _: u64) {}

    fn set_layout(&mut self, _: u32) {}
}

impl Switchboard for Pretence<'_> {
    fn watch(&mut self, mutant: usize, watched: bool) {
        self.watched.borrow_mut()[mutant] = watched;
    }

    fn trial(&mut self, mutant: Option<usize>, _: &Test, _: &Observation, _: u64) -> (Ending, Observation) {
        let crash = Ending::Fault(Fault { kind: FaultKind::Crash, place: PlaceId(0) });
        (if mutant.is_some() { crash } else { Ending::Passed }, Observation::default())
    }
}

fn case(calls: usize) -> Case {
    let function = FunctionId::new(0);
    let call = Call { function, arguments: Value::List(Vec::new()), instance: 0 };
    Case {
        follows_addresses: false,
        name: String::new(),
        function,
        purpose: None,
        remark: String::new(),
        test: Test { settings: Vec::new(), calls: vec![call; calls] },
        kept: None,
        observation: Observation::default(),
        edges: Vec::new(),
        undefined: Vec::new(),
    }
}

/// The fates after judging has had no time at all, and a hunt has had these executions.
fn fates_after_hunt(spared: &[usize], executions: u64) -> Vec<Fate> {
    let (depends_on, next) = Default::default();
    let site = Site { kind: SiteKind::Vector, place: PlaceId(0), operands: Operands::None, depends_on, next };
    let (unit, program) = (Unit::default(), Program { sites: vec![site; MUTANTS], ..Program::default() });
    let (file, line, column, function, excerpt, change) = Default::default();
    let (kind, fate) = (MutantKind::Constant, Fate::Untried);
    let mutants = vec![Mutant { kind, file, line, column, function, excerpt, change, fate }; MUTANTS];
    let watched = RefCell::default();
    let [mut runner, mut switches] = [(); 2].map(|()| Pretence { watched: &watched, reached: Vec::new() });
    let mut lab = Lab::new((&unit, &program), (&mut runner, &mut switches), (&mutants, SiteId::new(0)), 1);

    lab.judge(&[case(3), case(1), case(2)], Allowance { cost: 0, time: None });
    assert_eq!(lab.fates(), vec![Fate::Untried; MUTANTS]);
    lab.spare(spared);
    assert!(lab.hunt(Vec::new(), AMPLE, executions) <= executions);
    lab.fates().to_vec()
}

#[test]
fn judging_goes_on_with_what_the_hunt_leaves() {
    let killed = |case| Fate::Killed { case };
    let expected = [Fate::Unreached, killed(1), killed(2), killed(0)];
    assert_eq!(fates_after_hunt(&[], u64::MAX), expected);
    assert_eq!(fates_after_hunt(&[0, 1, 2, 3], u64::MAX), expected);
}

#[test]
fn such_judging_keeps_to_the_executions() {
    assert_eq!(
        fates_after_hunt(&[], 1),
        [Fate::Untried, Fate::Killed { case: 1 }, Fate::Untried, Fate::Untried]
    );
}
