//! Makes random tests and changes existing ones, always within what their shapes allow.

mod calls;
mod numbers;
mod packed;
mod plain;
mod slots;
mod spot;

use casewright_model::{
    Call, FunctionId, Operands, Path, Program, Runner, ShapeId, SiteId, SiteKind, Test, Unit, Value,
};
use fastrand::Rng;
pub use numbers::{Meaning, ones};
use spot::Profile;

/// Two numbers that the code compared.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub kind: Operands,
    pub operands: [u64; 2],
}

pub struct Vary<'u> {
    pub unit: &'u Unit,
    pub rng: Rng,
    profiles: Vec<Profile>,
    followers: Vec<Vec<FunctionId>>,
    /// By function: whether it takes only free numbers, and nothing else can matter to it.
    plain: Vec<bool>,
    /// By function: some calls of it that made an object.
    good_makers: Vec<Vec<Call>>,
    texts: &'u [Vec<u8>],
    /// What the test being worked on compared: the values that are likeliest to matter to it.
    comparisons: Vec<Comparison>,
    words: Vec<Vec<u8>>,
    /// How many more slots the value being made may fill at random.
    allowance: u32,
    paths: [Path; 2],
    is_blind: bool,
}

impl<'u> Vary<'u> {
    pub fn new(unit: &'u Unit, texts: &'u [Vec<u8>], seed: u64) -> Self {
        let followers = calls::followers(unit);
        Self {
            unit,
            rng: Rng::with_seed(seed),
            profiles: Profile::of_all(unit),
            plain: unit
                .function_ids()
                .map(|id| plain::is_plain(unit, id) && followers[id.index()].is_empty())
                .collect(),
            followers,
            good_makers: vec![Vec::new(); unit.functions.len()],
            texts,
            comparisons: Vec::new(),
            words: Vec::new(),
            allowance: 0,
            paths: Default::default(),
            is_blind: false,
        }
    }

    /// From here on, new tests owe nothing to the code's strings, nor to what any run has done.
    pub fn forget_dictionary(&mut self) {
        *self = Self { is_blind: true, ..Self::new(self.unit, &[], self.rng.u64(..)) };
    }

    /// Takes the values that the last run compared as the ones to try next.
    pub fn learn(&mut self, program: &Program, runner: &dyn Runner) {
        if self.is_blind {
            return;
        }
        let trace = runner.trace();
        self.comparisons.clear();
        self.words.clear();
        let is_question = |&&site: &&SiteId| !matches!(program.sites[site].kind, SiteKind::Check(_));
        for &site in trace.reached.iter().filter(is_question) {
            let operands = trace.states[site.index()].operands;
            match program.sites[site].operands {
                Operands::None | Operands::Pointer => {}
                Operands::Bytes => {
                    let words = runner.compared_bytes(site).map(without_terminator);
                    self.words.extend(words.iter().filter(|word| !word.is_empty()).map(|word| word.to_vec()));
                }
                kind if operands[1] != 0 => self.comparisons.push(Comparison { kind, operands }),
                _ => {}
            }
        }
    }

    /// Makes a few changes. `donor` may lend calls and values.
    pub fn scramble(&mut self, test: &mut Test, donor: &Test) {
        let changes = [1, 1, 1, 1, 2, 2, 3, 6][self.rng.usize(..8)];
        (0..changes).for_each(|_| self.mutate(test, donor));
    }

    /// Makes one change.
    pub fn mutate(&mut self, test: &mut Test, donor: &Test) {
        let last = test.calls[test.calls.len() - 1].function;
        if self.plain[last.index()] && test.root_count() == 1 {
            return self.change_plain_call(&mut test.calls[0], donor);
        }
        let function = &self.unit.functions[last];
        let in_sequence = test.calls.len() > 1
            || !function.affected_by.is_empty()
            || !self.followers[last.index()].is_empty();
        match self.rng.u32(..32) {
            0..6 if in_sequence => self.change_calls(test, donor),
            6 if test.calls.len() > 1 || !function.sources.is_empty() => self.change_settings(test),
            _ => {
                let root = self.root(test);
                self.change_root(test, root, donor);
            }
        }
    }

    /// Changes one slot of one setting or call.
    pub fn change_root(&mut self, test: &mut Test, root: usize, donor: &Test) {
        let mut path = std::mem::take(&mut self.paths[0]);
        let meaning = self.spot(test, root, &mut path);
        self.change_at(test, &path, meaning, donor);
        self.paths[0] = path;
    }

    /// Changes the slot at `path`, if the test has one there.
    pub fn change_at(&mut self, test: &mut Test, path: &[u32], meaning: Meaning, donor: &Test) {
        let unit = self.unit;
        match self.rng.u32(..20) {
            0 => {
                if let Some((shape, value)) = self.counterpart(test, path, donor) {
                    return unit.edit(test, path, |to, slot| self.copy_into(to, slot, (shape, value)));
                }
            }
            1 | 2 => {
                if let Some((shape, value)) = self.twin(test, path) {
                    return unit.edit(test, path, |to, slot| self.copy_into(to, slot, (shape, &value)));
                }
            }
            _ => {}
        }
        let lends = matches!(unit.slot(test, path), Some((_, Value::Packed { .. })));
        let lent = match lends.then(|| self.counterpart(test, path, donor)).flatten() {
            Some((_, Value::Packed { bytes, .. })) => &bytes[..],
            _ => &[],
        };
        unit.edit(test, path, |shape, value| self.change_slot(shape, meaning, value, lent));
    }

    /// The donor's slot in the same place of the same function or source.
    fn counterpart<'d>(
        &mut self,
        test: &Test,
        path: &[u32],
        donor: &'d Test,
    ) -> Option<(ShapeId, &'d Value)> {
        let unit = self.unit;
        let shape = unit.slot(test, &path[..1])?.0;
        let (count, start) = (donor.root_count(), self.rng.usize(..donor.root_count().max(1)));
        let root =
            (0..count).map(|at| (start + at) % count).find(|&root| donor.root(unit, root).0 == shape)?;
        let other = &mut self.paths[1];
        other.clear();
        other.push(root as u32);
        other.extend(&path[1..]);
        unit.slot(donor, other)
    }

    /// A copy of another slot of the test that holds the same kind of value.
    fn twin(&mut self, test: &Test, path: &[u32]) -> Option<(ShapeId, Value)> {
        let (shape, value) = self.unit.slot(test, path)?;
        let mut other = std::mem::take(&mut self.paths[1]);
        let found = (0..4).find_map(|_| {
            let root = self.rng.usize(..test.root_count());
            self.spot(test, root, &mut other);
            let (other_shape, twin) = self.unit.slot(test, &other)?;
            let alike = matches!(
                (value, twin),
                (Value::Number(_), Value::Number(_)) | (Value::Packed { .. }, Value::Packed { .. })
            );
            (other != path && (alike || other_shape == shape)).then(|| (other_shape, twin.clone()))
        });
        self.paths[1] = other;
        found
    }
}

pub fn without_terminator(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(&[0]).unwrap_or(bytes)
}
