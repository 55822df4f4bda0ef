//! Moves one test toward one edge.

mod deepen;
mod knob;
mod trim;
mod write_back;

use casewright_model::{Edge, Grade, Operands, Test};
pub use deepen::{deepen, missed_edges};
pub use knob::Knob;
pub use trim::trim;
use write_back::Rewrite;

use crate::vary::Meaning;
use crate::{Outcome, Search, Stop};

/// How many of the numbers that were seen to matter are remembered.
const MOST_LIVE: usize = 16;
/// A slow test gets only as many places tried as this pays for.
const WRITE_BACK_COST: u64 = 400_000;

/// Lower is better: the distance to the edge, then how far the run is from clean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Score(u64, u8);

/// What a trial did at the target's site.
#[derive(Clone, Copy)]
pub struct Trial {
    pub better: bool,
    /// Nothing if the site was not reached.
    operands: Option<[u64; 2]>,
}

/// A hill climb that also drifts across level ground.
pub struct Climb {
    target: Edge,
    kind: Operands,
    /// Counts differing bits instead of the difference: better for masks and checksums.
    by_bits: bool,
    pub current: Test,
    scratch: Test,
    /// How many sites the current test reaches.
    depth: usize,
    score: Score,
    operands: [u64; 2],
    bytes: [Vec<u8>; 2],
    /// Drifting may not make the test dearer than this.
    most_cost: u64,
    /// Numbers whose change has moved the operands.
    live: Vec<Knob>,
    /// Trials since the last gain.
    pub idle: u32,
}

impl Climb {
    /// Starts from the test that was run last, if it reached the target's site.
    pub fn new(search: &Search, test: &Test, outcome: Outcome, target: Edge, by_bits: bool) -> Option<Self> {
        let kind = search.program.sites[target.site()].operands;
        let mut climb = Self {
            target,
            kind,
            by_bits: by_bits && matches!(kind, Operands::Int { .. }),
            current: test.clone(),
            scratch: test.clone(),
            depth: 0,
            score: Score(0, 0),
            operands: [0; 2],
            bytes: Default::default(),
            most_cost: outcome.cost * 2 + 200,
            live: Vec::new(),
            idle: 0,
        };
        climb.score = climb.score(search, outcome)?;
        climb.read_operands(search);
        Some(climb)
    }

    pub fn has_arrived(&self) -> bool {
        self.score.0 == 0
    }

    /// The edge is taken, and by a test that could not be better.
    pub fn is_done(&self) -> bool {
        self.score == Score(0, 0)
    }

    fn passes(&self) -> bool {
        self.score.1 < Grade::Clean as u8 - Grade::Failing as u8
    }

    fn score(&self, search: &Search, outcome: Outcome) -> Option<Score> {
        let trace = search.trace();
        let mut distance = trace.distance(self.target)?;
        if self.by_bits && distance > 0 {
            let [left, right] = trace.states[self.target.site().index()].operands;
            distance = 1 + u64::from((left ^ right).count_ones());
        }
        Some(Score(distance, Grade::Clean as u8 - outcome.grade as u8))
    }

    fn read_operands(&mut self, search: &Search) {
        self.depth = search.trace().reached.len();
        self.operands = search.trace().states[self.target.site().index()].operands;
        if self.kind == Operands::Bytes {
            self.bytes = search.runner.compared_bytes(self.target.site()).map(<[u8]>::to_vec);
        }
    }

    /// Runs a changed copy of the current test, and moves there unless it is worse.
    #[inline]
    fn trial(
        &mut self,
        search: &mut Search,
        drift: bool,
        change: impl FnOnce(&mut Search, &mut Test),
    ) -> Result<Trial, Stop> {
        self.scratch.clone_from(&self.current);
        change(search, &mut self.scratch);
        let outcome = search.evaluate(&mut self.scratch)?;
        self.idle += 1;
        let Some(score) = self.score(search, outcome) else {
            return Ok(Trial { better: false, operands: None });
        };
        // A nearer test that crashes would mostly lead nowhere, unless it takes the edge.
        let spoilt = outcome.grade == Grade::Failing && score.1 > self.score.1 && score.0 > 0;
        let better = score < self.score && !spoilt;
        if better || (drift && score == self.score && outcome.cost <= self.most_cost) {
            std::mem::swap(&mut self.current, &mut self.scratch);
            self.score = score;
            self.read_operands(search);
        }
        if better {
            (self.idle, self.most_cost) = (0, self.most_cost.max(outcome.cost * 2));
        }
        Ok(Trial { better, operands: Some(search.trace().states[self.target.site().index()].operands) })
    }

    /// Tries up to `most` of the places where an operand shows in the test.
    pub fn write_back(&mut self, search: &mut Search, most: usize) -> Result<(), Stop> {
        let mut rewrites = match self.kind {
            Operands::Bytes => {
                write_back::for_bytes(&search.vary, &self.current, [&self.bytes[0], &self.bytes[1]])
            }
            kind => write_back::for_numbers(&search.vary, &self.current, kind, self.operands),
        };
        search.vary.rng.shuffle(&mut rewrites);
        rewrites.truncate(most.min(1 + (WRITE_BACK_COST / self.most_cost) as usize));
        for rewrite in &rewrites {
            let before = self.operands;
            for nudge in [0, 1, -1] {
                let trial =
                    self.trial(search, false, |search, test| rewrite.apply(&search.vary, test, nudge))?;
                if self.has_arrived() {
                    return Ok(());
                }
                if trial.operands.is_none_or(|operands| operands == before) && self.kind != Operands::Bytes {
                    break;
                }
                if let Rewrite::Number { knob, .. } = rewrite {
                    self.remember(search, knob);
                }
            }
        }
        if rewrites.len() > 1 {
            // Values that had to be equal to get here must change together.
            self.trial(search, false, |search, test| {
                let numbers = rewrites.iter().filter(|rewrite| matches!(rewrite, Rewrite::Number { .. }));
                numbers.for_each(|rewrite| rewrite.apply(&search.vary, test, 0));
            })?;
        }
        Ok(())
    }

    fn remember(&mut self, search: &mut Search, knob: &Knob) {
        if !self.live.contains(knob) {
            if self.live.len() == MOST_LIVE {
                self.live.swap_remove(search.vary.rng.usize(..MOST_LIVE));
            }
            self.live.push(knob.clone());
        }
    }

    /// Sets the knob, and stays there only if that is better.
    fn set(&mut self, search: &mut Search, knob: &Knob, raw: u128) -> Result<Trial, Stop> {
        self.trial(search, false, |search, test| knob.write(&search.vary, test, raw))
    }

    fn turn(&mut self, search: &mut Search, knob: &Knob, step: i128) -> Result<bool, Stop> {
        match knob.read(search.unit, &self.current).map(|raw| (raw, knob.moved(raw, step))) {
            Some((old, new)) if old != new && !self.has_arrived() => Ok(self.set(search, knob, new)?.better),
            _ => Ok(false),
        }
    }

    /// After `step` has helped: doubles it while that helps, and then closes in by halves.
    fn slide(&mut self, search: &mut Search, knob: &Knob, mut step: i128) -> Result<(), Stop> {
        while self.turn(search, knob, step)? {
            step = step.saturating_mul(2);
        }
        // Where many halvings in a row change nothing, the operand does not see such small steps.
        let mut misses = 0;
        while step.unsigned_abs() > 1 && misses < 5 {
            step /= 2;
            let gained = self.turn(search, knob, step)? || self.turn(search, knob, -step)?;
            misses = if gained { 0 } else { misses + 1 };
        }
        Ok(())
    }

    /// Moves one number a little, and if the operands follow, as far as it takes.
    pub fn probe(&mut self, search: &mut Search) -> Result<(), Stop> {
        let vary = &mut search.vary;
        let known = if vary.one_in(3) { None } else { vary.rng.choice(&self.live).cloned() };
        let knob = known.or_else(|| Knob::pick(vary, &self.current));
        let Some((raw, knob)) = knob.and_then(|knob| Some((knob.read(search.unit, &self.current)?, knob)))
        else {
            self.idle += 1;
            return Ok(());
        };
        let reach = if knob.meaning == Meaning::Plain { knob.number.bits().min(120) } else { 6 };
        let shift = if vary.rng.bool() && !knob.number.is_float() { 0 } else { vary.rng.u32(..reach) };
        let step = if vary.rng.bool() { 1i128 << shift } else { -1 << shift };
        let moved = if self.by_bits {
            raw ^ (1 << vary.rng.u32(..reach)) & knob.number.mask()
        } else {
            knob.moved(raw, step)
        };
        let before = self.operands;
        let trial = self.set(search, &knob, moved)?;
        let Some(after) = trial.operands.filter(|&after| after != before && !self.has_arrived()) else {
            return Ok(());
        };
        self.remember(search, &knob);
        if let Some(root) = secant(&knob, self.kind, [(raw, before), (moved, after)])
            && self.set(search, &knob, root)?.better
        {
            let unit =
                if knob.number.is_float() && matches!(self.kind, Operands::Float { .. }) { 1 } else { step };
            let _ = self.turn(search, &knob, unit)? || self.turn(search, &knob, -unit)?;
        } else if !self.by_bits {
            let step = if trial.better { step } else { -step };
            if trial.better || self.turn(search, &knob, step)? {
                self.slide(search, &knob, step.saturating_mul(2))?;
            }
        }
        Ok(())
    }

    /// Makes random changes, often to a number that is known to matter.
    pub fn scramble(&mut self, search: &mut Search, donor: &Test) -> Result<Trial, Stop> {
        let live = std::mem::take(&mut self.live);
        let trial = self.trial(search, true, |search, test| {
            let vary = &mut search.vary;
            let knob = if vary.one_in(3) { vary.rng.choice(&live) } else { None };
            match knob.and_then(|knob| Some((knob, knob.read(vary.unit, test)?))) {
                Some((knob, raw)) if knob.offset.is_some() => {
                    let new = if vary.rng.bool() {
                        vary.notable(knob.number)
                    } else {
                        vary.nearby(knob.number, raw)
                    };
                    knob.write(vary, test, new);
                }
                Some((knob, _)) => vary.change_at(test, &knob.path, knob.meaning, donor),
                None => vary.scramble(test, donor),
            }
        });
        self.live = live;
        trial
    }
}

/// Where the line through two trials makes the operands equal.
fn secant(knob: &Knob, kind: Operands, [(x0, at0), (x1, at1)]: [(u128, [u64; 2]); 2]) -> Option<u128> {
    let number = knob.number;
    match kind {
        Operands::Float { .. } => {
            let [y0, y1] = [at0, at1].map(|[left, right]| f64::from_bits(left) - f64::from_bits(right));
            let [x0, x1] = [x0, x1].map(|raw| number.to_f64(raw));
            Some(x0 + (x1 - x0) * y0 / (y0 - y1))
                .filter(|root| root.is_finite())
                .map(|root| number.from_f64(root))
        }
        Operands::Int { .. } | Operands::Pointer => {
            let [y0, y1] = [at0, at1].map(|[left, right]| i128::from(left.wrapping_sub(right) as i64));
            let step = number.rank(x1).checked_sub(number.rank(x0))?.checked_mul(y0)?.checked_div(y0 - y1)?;
            // A length that far away would only make a slow test.
            (knob.meaning == Meaning::Plain || step < 1 << 17).then(|| knob.moved(x0, step))
        }
        Operands::None | Operands::Bytes => None,
    }
}
