//! Runs tests around a failing one: to find the nearest that passes, and to learn what failing ones share.

use casewright_model::{Edge, Fault, FaultKind, Leaf, SiteId, SiteKind, Test, Unit, Value, read_raw};
use serde::{Deserialize, Serialize};

use super::lab::{Lab, Outcome};
use super::suspects::{Spectrum, Suspect};

/// So many variations are run, or as many as this cost allows.
const VARIATIONS: usize = 6_000;
const MOST_COST: u64 = 150_000_000;
/// How many numbers are moved one at a time.
const MOST_LEAVES: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Explanation {
    pub fault: Fault,
    pub failing: Test,
    pub nearest: Option<Test>,
    pub suspects: Vec<Suspect>,
    /// How many runs failed in the same way, and how many passed.
    pub runs: [usize; 2],
}

/// What counts, in order: how many values differ, how many of the failing run's branches are not
/// taken, how many also go the other way, and how far the values and the operands of comparisons moved.
type Distance = (usize, usize, usize, u32);

struct Explorer<'e, 'a> {
    lab: &'e mut Lab<'a>,
    fault: Fault,
    failing: Test,
    tokens: Vec<i128>,
    branches: Vec<Edge>,
    operands: Vec<(SiteId, [u64; 2])>,
    spectrum: Spectrum,
    nearest: Option<(Distance, Test)>,
}

/// The test as a row of numbers, in which a small change of the test is a small change.
fn tokens(unit: &Unit, test: &Test) -> Vec<i128> {
    let mut tokens = Vec::new();
    unit.for_each_slot(test, &mut |path, shape, value| {
        let root = path[0] as usize;
        tokens.extend((path.len() == 1).then(|| match root.checked_sub(test.settings.len()) {
            Some(call) => i128::from(test.calls[call].function.0) << 64,
            None => i128::from(test.settings[root].source.0) << 96,
        }));
        let shape = &unit.shapes[shape];
        let element =
            shape.buffer().and_then(|it| Some((unit.shapes[it.element].domain()?, unit.element_size(it))));
        match (value, element) {
            (&Value::Number(raw), _) => {
                tokens.push(shape.domain().map_or(raw as i128, |it| it.number.rank(raw)))
            }
            (Value::Packed { bytes, .. }, Some((domain, size))) => {
                tokens.extend(bytes.chunks(size).map(|element| domain.number.rank(read_raw(element))));
                tokens.push(i128::MAX);
            }
            (Value::Choice(choice, inner), _) => {
                tokens.push((*choice).into());
                if let (casewright_model::Form::Stream { .. }, Value::Packed { bytes, .. }) =
                    (&shape.form, &**inner)
                {
                    tokens.extend(bytes.iter().map(|&byte| i128::from(byte)));
                }
            }
            (Value::Null, _) => tokens.push(i128::MIN),
            _ => {}
        }
    });
    tokens
}

fn bit_length(gap: u128) -> u32 {
    u128::BITS - gap.leading_zeros()
}

/// How many tokens differ between the common start and end, and how far.
fn edits(a: &[i128], b: &[i128]) -> (usize, u32) {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..a.len() - end], &b[start..b.len() - end]);
    if a.len() != b.len() {
        return (a.len().max(b.len()), u8::BITS);
    }
    let gaps = a.iter().zip(b).map(|(a, b)| bit_length(a.abs_diff(*b))).filter(|&gap| gap > 0);
    gaps.fold((0, 0), |(count, sum), gap| (count + 1, sum + gap))
}

/// Nothing if the test does not fail.
pub fn explore(lab: &mut Lab, mut failing: Test, kind: Option<FaultKind>) -> Option<Explanation> {
    let Outcome::Fails(fault) = lab.first_run(&mut failing, kind) else {
        return None;
    };
    let (unit, program, trace) = (lab.bench.unit, lab.bench.program, lab.bench.runner.trace());
    let is_branch = |edge: &Edge| !matches!(program.sites[edge.site()].kind, SiteKind::Check(_));
    let mut explorer = Explorer {
        fault,
        tokens: tokens(unit, &failing),
        branches: trace.edges().filter(is_branch).collect(),
        operands: trace.reached.iter().map(|&site| (site, trace.states[site.index()].operands)).collect(),
        spectrum: Spectrum::of(program, trace),
        nearest: None,
        failing,
        lab,
    };
    let mut leaves = unit.leaves(&explorer.failing, usize::MAX);
    if leaves.len() > MOST_LEAVES {
        // A long input usually fails by its header or by what is read last.
        leaves.drain(MOST_LEAVES / 2..leaves.len() - MOST_LEAVES / 2);
    }
    for leaf in leaves.iter().rev() {
        [-1, 1].into_iter().for_each(|direction| explorer.walk(leaf, direction));
    }
    explorer.scatter();
    let Explorer { failing, nearest, spectrum, .. } = explorer;
    let (suspects, nearest) = (spectrum.ranking(program, fault), nearest.map(|(_, test)| test));
    Some(Explanation { fault, failing, nearest, suspects, runs: spectrum.runs })
}

impl Explorer<'_, '_> {
    fn distance(&self, test: &Test) -> Distance {
        let trace = self.lab.bench.runner.trace();
        let (changes, gap) = edits(&self.tokens, &tokens(self.lab.bench.unit, test));
        let drift = self.operands.iter().flat_map(|&(site, before)| {
            before
                .into_iter()
                .zip(trace.states[site.index()].operands)
                .map(|(a, b)| bit_length(a.abs_diff(b).into()))
        });
        let missed = self.branches.iter().filter(|&&edge| trace.hits(edge) == 0).count();
        let turned = self.branches.iter().filter(|&&edge| trace.hits(edge.opposite()) > 0).count();
        (changes, missed, turned, gap + drift.sum::<u32>())
    }

    /// Runs the test and learns from it. Gives whether it fails like the first or passes, if either.
    fn fails(&mut self, test: &mut Test) -> Option<bool> {
        let program = self.lab.bench.program;
        let routine = |fault: Fault| program.places[fault.place].routine;
        let fails = match self.lab.run(test) {
            Outcome::Passes => false,
            Outcome::Fails(fault) if fault == self.fault => true,
            // Fuel may run out at any line of a loop.
            Outcome::Fails(fault @ Fault { kind: FaultKind::EndlessLoop, .. })
                if fault.kind == self.fault.kind && routine(fault) == routine(self.fault) =>
            {
                true
            }
            _ => return None,
        };
        self.spectrum.add(self.lab.bench.runner.trace(), fails);
        if !fails {
            let distance = self.distance(test);
            if self.nearest.as_ref().is_none_or(|(nearest, _)| distance < *nearest) {
                let mut kept = test.clone();
                kept.keep_calls(self.lab.bench.runner.trace().calls_made);
                self.nearest =
                    Some((distance, kept)).filter(|(_, test)| !test.calls.is_empty()).or(self.nearest.take());
            }
        }
        Some(fails)
    }

    /// Moves one number ever further until the test passes, and then back to where that begins.
    fn walk(&mut self, leaf: &Leaf, direction: i128) {
        let (unit, domain) = (self.lab.bench.unit, self.lab.bench.unit.domain_of(leaf));
        let start = domain.number.rank(leaf.raw);
        let room = start.abs_diff(if direction < 0 { domain.low } else { domain.high }).min(i128::MAX as u128)
            as i128;
        let passes_at = |explorer: &mut Self, steps: i128| {
            let mut test = explorer.failing.clone();
            unit.set_leaf(&mut test, leaf, domain.number.at_rank(start + steps * direction));
            explorer.lab.bench.cost < MOST_COST / 2 && explorer.fails(&mut test) == Some(false)
        };
        let (mut near, mut far) = (0, room.min(1));
        while far > near && !passes_at(self, far) {
            (near, far) = (far, far.saturating_mul(2).min(room));
        }
        while far - near > 1 {
            let middle = near.midpoint(far);
            *(if passes_at(self, middle) { &mut far } else { &mut near }) = middle;
        }
    }

    /// Tries random changes, of the failing test and of others that fail like it.
    fn scatter(&mut self) {
        let mut parents = vec![self.failing.clone()];
        for turn in 0..VARIATIONS {
            let vary = &mut self.lab.vary;
            let mut test = parents[if turn % 2 == 0 { 0 } else { vary.rng.usize(..parents.len()) }].clone();
            vary.scramble(&mut test, &self.failing);
            if self.lab.bench.cost > MOST_COST {
                return;
            }
            if test != self.failing
                && self.fails(&mut test) == Some(true)
                && test.size() <= 2 * self.failing.size()
            {
                parents.push(test);
            }
        }
    }
}
