//! Cyclic starters and their kin: a few rows whose images under a group make the whole array. They need
//! only meet each orbit of tuples once, which shrinks the search by the order of the group. No rule says
//! which group suits a shape, so many compete, and those that come closest get the most work.

use fastrand::Rng;

use super::symmetry::{Appendix, Symmetry, candidates};
use super::{Shape, Workshop};
use crate::budget::Budget;
use crate::model::Row;
use crate::random::below;
use crate::solve::unconstrained_bound;
use crate::tuples::{Layer, Subsets, Symbols, count_tuples};

const MOST_TUPLES: u128 = 400_000;
const MOST_STARTERS: usize = 16;
const FIRST_SWEEPS: u64 = 16;

pub fn search(shape: Shape, workshop: &mut Workshop, budget: &mut Budget) -> Vec<Vec<Row>> {
    let tuples = count_tuples(vec![shape.values; shape.columns], shape.strength);
    if tuples > MOST_TUPLES || shape.columns < shape.strength + 2 || (shape.strength, shape.values) == (2, 2)
    {
        return Vec::new();
    }
    let mut appendices = std::collections::BTreeMap::new();
    let mut entrants = Vec::new();
    for symmetry in candidates(shape) {
        let appendix = match symmetry.appendix {
            Appendix::Constants(count) => (0..count as u32).map(|value| vec![value; shape.columns]).collect(),
            Appendix::Fixed(values) => (appendices.entry(values))
                .or_insert_with(|| {
                    budget.share(3, |b| (workshop.ingredient)(Shape { values, ..shape }, b, workshop.rng))
                })
                .clone(),
        };
        entrants.push(Entrant {
            symmetry,
            appendix,
            orbits: None,
            starters: 0,
            sweeps: 0,
            spent: 0,
            closest: 0,
        });
    }
    let floor = unconstrained_bound(&vec![shape.values; shape.columns], shape.strength);
    let (mut limit, mut best) = (workshop.limit, Vec::new());
    while budget.left() > 0 {
        entrants.retain_mut(|entrant| entrant.aim_below(limit, floor));
        let Some(entrant) = entrants.iter_mut().min_by_key(|entrant| entrant.turn()) else { break };
        if let Some(rows) = entrant.attempt(shape.strength, budget, workshop.rng) {
            limit = rows.len();
            best = vec![rows];
        }
    }
    best
}

struct Entrant {
    symmetry: Symmetry,
    appendix: Vec<Row>,
    orbits: Option<Orbits>,
    starters: usize,
    /// These three are about the attempts with the present number of starters.
    sweeps: u64,
    spent: u64,
    /// The fewest orbits that were missing.
    closest: usize,
}

impl Entrant {
    /// Takes as many starters as stay under the limit, and says whether they could be enough.
    fn aim_below(&mut self, limit: usize, floor: usize) -> bool {
        let starters = (limit - 1).saturating_sub(self.appendix.len()) / self.symmetry.order;
        if starters != self.starters {
            (self.starters, self.sweeps, self.spent, self.closest) = (starters, FIRST_SWEEPS, 0, usize::MAX);
        }
        (1..=MOST_STARTERS).contains(&starters)
            && starters * self.symmetry.order + self.appendix.len() >= floor
    }

    /// The lowest goes next. Among the untried, that is the one with the smallest search.
    fn turn(&self) -> (u64, usize) {
        ((self.closest as u64).saturating_add(1).saturating_pow(2).saturating_mul(self.spent), self.starters)
    }

    /// One annealing run from a random start. Each run is longer than the last.
    fn attempt(&mut self, strength: usize, budget: &mut Budget, rng: &mut Rng) -> Option<Vec<Row>> {
        let Symmetry { columns, values, .. } = self.symmetry;
        let orbits = self.orbits.get_or_insert_with(|| Orbits::new(&self.symmetry, strength, budget));
        let mut state = Starters::new(orbits, self.starters, rng);
        let sweep_work =
            (self.starters * columns * (30 + 5 * values + state.through_a_cell * (5 + values))) as u64;
        // The odds of a value that covers one orbit less fall from 1/3 to about 1/60.
        let (mut odds, cooling) = (0.33, 1.0 - 3.0 / self.sweeps as f64);
        for _ in 0..self.sweeps {
            for cell in 0..self.starters * columns {
                state.redraw(cell / columns, cell % columns, odds, rng);
                self.closest = self.closest.min(state.missing);
                if state.missing == 0 {
                    let rows: Vec<Row> = (state.rows.iter())
                        .map(|row| row.iter().map(|symbol| symbol % values as u32).collect())
                        .collect();
                    return Some([self.symmetry.develop(&rows), self.appendix.clone()].concat());
                }
            }
            odds *= cooling;
            self.spent += sweep_work;
            if !budget.spend(sweep_work) {
                break;
            }
        }
        self.sweeps += self.sweeps / 3;
        None
    }
}

struct Orbits {
    columns: usize,
    values: usize,
    tuples: Layer,
    /// For each tuple. Orbit 0 holds all that the appendix covers.
    orbit_of: Vec<u32>,
    count: usize,
}

impl Orbits {
    fn new(symmetry: &Symmetry, strength: usize, budget: &mut Budget) -> Self {
        let Symmetry { columns, values, .. } = *symmetry;
        let symbols = Symbols::new(&vec![values; columns]);
        let tuples = Layer::new(&symbols, (0..columns).collect(), strength, 0);
        let (mut orbit_of, mut count) = (vec![u32::MAX; tuples.len], 1);
        let (mut pending, mut image) = (Vec::new(), vec![0; strength]);
        for index in 0..tuples.len {
            if orbit_of[index] != u32::MAX {
                continue;
            }
            pending.extend(tuples.tuple(index));
            let mut held = pending.iter().map(|&symbol| symbol as usize % values);
            let first = pending[0] as usize % values;
            let appended = match symmetry.appendix {
                Appendix::Constants(count) => first < count && held.all(|value| value == first),
                Appendix::Fixed(count) => held.all(|value| value < count),
            };
            let orbit = if appended { 0 } else { count as u32 };
            count += usize::from(!appended);
            orbit_of[index] = orbit;
            let mut done = 0;
            while done < pending.len() {
                for generator in &symmetry.generators {
                    image
                        .iter_mut()
                        .zip(&pending[done..])
                        .for_each(|(to, &from)| *to = generator[from as usize]);
                    image.sort_unstable();
                    if std::mem::replace(&mut orbit_of[tuples.index(&image)], orbit) == u32::MAX {
                        pending.extend(&image);
                    }
                }
                done += strength;
            }
            pending.clear();
        }
        budget.spend((tuples.len * 15 * symmetry.generators.len()) as u64);
        Self { columns, values, tuples, orbit_of, count }
    }
}

struct Starters<'a> {
    orbits: &'a Orbits,
    /// Of symbols.
    rows: Vec<Vec<u32>>,
    /// For each orbit, how many of its tuples the rows hold.
    hits: Vec<u32>,
    missing: usize,
    through_a_cell: usize,
    /// For each tuple through a cell, its index when the cell holds 0 and the step to the next value.
    lines: Vec<(usize, usize)>,
    /// When each orbit was last counted as a gain, so that it counts once.
    counted: Vec<u64>,
    clock: u64,
    others: Vec<u32>,
    gains: Vec<i32>,
    chances: Vec<f64>,
    subsets: Subsets,
}

impl<'a> Starters<'a> {
    fn new(orbits: &'a Orbits, count: usize, rng: &mut Rng) -> Self {
        let Orbits { columns, values, ref tuples, .. } = *orbits;
        let mut row = |_| (0..columns).map(|column| (column * values + below(values, rng)) as u32).collect();
        let rows: Vec<Vec<u32>> = (0..count).map(&mut row).collect();
        let (mut hits, mut subsets) = (vec![0; orbits.count], Subsets::default());
        hits[0] = 1;
        for row in &rows {
            subsets.for_each(row, tuples.strength, |tuple, _| {
                hits[orbits.orbit_of[tuples.index(tuple)] as usize] += 1
            });
        }
        Self {
            orbits,
            rows,
            missing: hits.iter().filter(|&&hits| hits == 0).count(),
            hits,
            through_a_cell: count_tuples(vec![1; columns - 1], tuples.strength - 1) as usize,
            lines: Vec::new(),
            counted: vec![0; orbits.count],
            clock: 0,
            others: Vec::new(),
            gains: vec![0; values],
            chances: vec![0.0; values],
            subsets,
        }
    }

    /// Draws the cell's value anew, favouring those that meet more orbits.
    fn redraw(&mut self, row: usize, column: usize, odds: f64, rng: &mut Rng) {
        let Orbits { values, ref tuples, ref orbit_of, .. } = *self.orbits;
        let (zero, row) = (column * values, &mut self.rows[row]);
        self.others.clear();
        self.others.extend(row[..column].iter().chain(&row[column + 1..]));
        self.lines.clear();
        self.subsets.for_each(&self.others, tuples.strength - 2, |rest, lower| {
            let indexers = [zero, zero + 1].map(|symbol| tuples.indexer(symbol as u32, rest));
            self.lines.extend(self.others[..lower].iter().map(|&other| {
                let start = indexers[0].index(other);
                (start, indexers[1].index(other) - start)
            }));
        });
        let met = |value: usize| {
            self.lines.iter().map(move |(start, step)| orbit_of[start + step * value] as usize)
        };
        for orbit in met(row[column] as usize - zero) {
            self.hits[orbit] -= 1;
            self.missing += usize::from(self.hits[orbit] == 0);
        }
        for (value, gain) in self.gains.iter_mut().enumerate() {
            self.clock += 1;
            let fresh = |orbit: usize| {
                (std::mem::replace(&mut self.counted[orbit], self.clock) != self.clock)
                    & (self.hits[orbit] == 0)
            };
            *gain = met(value).map(fresh).map(i32::from).sum();
        }
        let (most, mut total) = (self.gains.iter().copied().max().unwrap_or(0), 0.0);
        for (chance, gain) in self.chances.iter_mut().zip(&self.gains) {
            // Plain products, unlike `powi`, round the same on every machine.
            total += (0..(most - gain).min(16)).fold(1.0, |chance, _| chance * odds);
            *chance = total;
        }
        let ticket = rng.f64() * total;
        let value = self.chances.partition_point(|&chance| chance < ticket);
        met(value).for_each(|orbit| self.hits[orbit] += 1);
        self.missing -= self.gains[value] as usize;
        row[column] = (zero + value) as u32;
    }
}
