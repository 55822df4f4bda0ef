//! The test's numbers as variables: laying them out, and writing a solver's values back.

use casewright_ir::{Binary, Reading, Relation, Unary, mask};
use casewright_model::{
    Block, Buffer, CalleeId, Domain, Extent, Leaf, Memory, Number, Path, ResourceId, ShapeId, Spot, Test,
    Unit, Value, read_raw,
};
use rustc_hash::FxHashMap;

use super::memory::address_of;
use super::{Cause, Machine, Stop, Val};
use crate::fact::Fact;
use crate::term::{Model, Term};

/// How many elements at the start of one buffer are variables.
const MOST_ELEMENTS: usize = 512;
/// Zeros past the end of a string or a buffer of unknown size: a solver lengthens it by setting them.
const SPARE_ELEMENTS: usize = 24;
/// A solver makes no buffer longer than this, unless it is already.
const LONGEST: i128 = 1 << 13;

#[derive(Default)]
pub struct Inputs {
    /// In the order that they were laid out.
    pub leaves: Vec<(Term, Leaf)>,
    /// The values that they have in the test.
    pub current: Model,
    /// The first number in each slot.
    by_path: FxHashMap<Path, (Val, Number)>,
}

impl Inputs {
    /// The test, changed to the model's values.
    pub fn apply(&self, unit: &Unit, test: &Test, model: &Model) -> Test {
        let mut changed: Vec<(&Leaf, u128)> = (self.leaves.iter())
            .filter_map(|(term, leaf)| Some((leaf, *model.get(term).filter(|&&raw| raw != leaf.raw)?)))
            .collect();
        // Lengths first, since they size the buffers; the others again last, once their limits are set.
        changed.sort_by_key(|(leaf, _)| leaf.element);
        let numbers = changed.iter().take_while(|(leaf, _)| leaf.element.is_none());
        let mut test = test.clone();
        for &(leaf, raw) in changed.iter().chain(numbers) {
            if let Some(element) = leaf.element {
                unit.edit(&mut test, &leaf.path, |shape, value| {
                    let buffer = unit.shapes[shape].buffer().filter(|&buffer| may_lengthen(buffer));
                    if let Some(buffer) = buffer.filter(|&buffer| unit.count(buffer, value) <= element) {
                        unit.resize(buffer, value, element + 1);
                    }
                });
            }
            unit.set_leaf(&mut test, leaf, raw);
        }
        test
    }
}

fn may_lengthen(buffer: &Buffer) -> bool {
    matches!(buffer.extent, Extent::One | Extent::Open) || buffer.terminated && buffer.extent == Extent::Free
}

/// The machine's memory, as values are laid out in it.
pub struct Layout<'m, 'a> {
    machine: &'m mut Machine<'a>,
    /// Nothing for a value that is not part of the test, and so has no variables.
    path: Option<Path>,
    /// The block that was allocated last.
    block: u64,
    /// Lengths of buffers, and numbers with the sibling that they never exceed.
    limits: Vec<(Path, Option<Path>)>,
    /// Takes what cannot be written, once `failed`.
    spill: Vec<u8>,
    failed: bool,
}

impl Machine<'_> {
    /// Writes the value that is at `path` in the test.
    pub(super) fn lay_over(
        &mut self,
        path: Option<Path>,
        shape: ShapeId,
        value: &Value,
        address: u64,
    ) -> Result<(), Stop> {
        let unit = self.unit;
        self.lay(path, |layout| unit.lay_over(layout, shape, value, address))
    }

    /// Writes a setting that is an array of numbers, and has no block of its own.
    pub(super) fn lay_elements(
        &mut self,
        root: u32,
        shape: ShapeId,
        bytes: &[u8],
        address: u64,
    ) -> Result<(), Stop> {
        let buffer = self.unit.shapes[shape].buffer().ok_or(Stop::Ended)?;
        self.lay(Some(vec![root]), |layout| layout.packed(buffer, address, bytes))
    }

    fn lay(&mut self, path: Option<Path>, write: impl FnOnce(&mut Layout)) -> Result<(), Stop> {
        let mut layout =
            Layout { machine: self, path, block: 0, limits: Vec::new(), spill: Vec::new(), failed: false };
        write(&mut layout);
        let Layout { limits, failed, .. } = layout;
        for (path, limit) in limits {
            self.limit(&path, limit);
        }
        if failed { Err(Stop::Ended) } else { Ok(()) }
    }

    fn limit(&mut self, path: &Path, sibling: Option<Path>) -> Option<()> {
        let mut wide = |path: &Path| {
            let &(value, number) = self.inputs.by_path.get(path)?;
            let signed = matches!(number, Number::Int { signed: true, .. });
            Some(self.path.unary(
                if signed { Unary::SignExtend } else { Unary::ZeroExtend },
                value,
                value.bits.max(65),
            ))
        };
        let value = wide(path)?;
        let limit = sibling.map_or(Some(Val::new(LONGEST as u128, value.bits)), |sibling| wide(&sibling))?;
        let limit = self.path.resize(limit, value.bits);
        let holds = self.path.binary(Binary::Compare(Reading::Signed, Relation::AT_MOST), value, limit);
        (holds.raw == 1).then(|| self.path.decide(holds, Cause::Domain)).map(drop)
    }

    fn variable(&mut self, domain: &Domain, leaf: Leaf) -> Val {
        let bits = domain.number.bits() as u8;
        let mut fact = Fact::any(bits);
        if !domain.number.is_float() {
            fact = Fact::between(domain.low, domain.high, bits);
        }
        if !fact.holds(leaf.raw & mask(bits)) || fact.constant().is_some() {
            return Val::new(leaf.raw, bits);
        }
        let term = self.path.terms.numbered(self.inputs.leaves.len(), fact);
        let value = Val { term: Some(term), ..Val::new(leaf.raw, bits) };
        if domain.number.is_float() && (domain.low, domain.high) != domain.number.ranks() {
            for (relation, rank) in [(Relation::AT_LEAST, domain.low), (Relation::AT_MOST, domain.high)] {
                let holds = self.path.with(
                    Binary::Compare(Reading::Float, relation),
                    value,
                    domain.number.at_rank(rank),
                );
                if holds.raw == 1 {
                    self.path.decide(holds, Cause::Domain);
                }
            }
        }
        if leaf.element.unwrap_or(0) == 0 {
            self.inputs.by_path.insert(leaf.path.clone(), (value, domain.number));
        }
        self.steps += 16;
        self.inputs.current.insert(term, value.raw);
        self.inputs.leaves.push((term, leaf));
        value
    }
}

impl Layout<'_, '_> {
    fn sibling(&self, index: usize) -> Option<Path> {
        Some([self.path.as_ref()?.split_last()?.1, &[index as u32]].concat())
    }

    fn write_leaf(
        &mut self,
        shape: ShapeId,
        element: Option<usize>,
        spot: Spot,
        raw: u128,
    ) -> Result<(), Stop> {
        let machine = &mut *self.machine;
        let bits = spot.size as u8 * 8;
        let value = match (&self.path, machine.unit.shapes[shape].domain()) {
            (Some(path), Some(domain)) => {
                machine.variable(domain, Leaf { path: path.clone(), element, shape, raw })
            }
            _ => Val::new(raw, bits),
        };
        let mut value = machine.path.resize(value, bits);
        if let Some((low, width)) = spot.bits {
            let old = machine.memory.read(&mut machine.path, spot.address, bits)?;
            let rest = machine.path.with(Binary::And, old, !(mask(width) << low));
            value = machine.path.with(Binary::And, value, mask(width));
            value = machine.path.with(Binary::ShiftLeft, value, low.into());
            value = machine.path.binary(Binary::Or, rest, value);
        }
        machine.memory.store(&mut machine.path, spot.address, value)
    }

    fn or_fail(&mut self, address: Result<u64, Stop>) -> u64 {
        self.failed |= address.is_err();
        address.unwrap_or(0)
    }
}

impl Memory for Layout<'_, '_> {
    fn allocate(&mut self, block: &Block) -> u64 {
        if let Extent::Tied { lengths, .. } = &block.pointer.buffer.extent {
            let lengths: Vec<Path> = lengths.iter().filter_map(|&length| self.sibling(length)).collect();
            self.limits.extend(lengths.into_iter().map(|length| (length, None)));
        }
        let address = self.machine.memory.allocate(block.size, block.skew, block.grows.is_some());
        self.block = self.or_fail(address);
        let step = self.machine.unit.element_size(&block.pointer.buffer);
        self.machine.world.blocks.push((self.block, block.size, step));
        self.block
    }

    fn bytes(&mut self, address: u64, length: usize) -> &mut [u8] {
        self.machine.memory.overwrite(address, length).unwrap_or_else(|_| {
            self.failed = true;
            self.spill.resize(length, 0);
            &mut self.spill
        })
    }

    fn read_address(&mut self, address: u64) -> u64 {
        let found = self.machine.memory.read(&mut self.machine.path, address, 64);
        self.or_fail(found.map(Val::address))
    }

    fn callee(&mut self, callee: CalleeId) -> u64 {
        self.machine.module.callees[callee.index()].map_or(0, address_of)
    }

    fn object(&mut self, resource: ResourceId, instance: u32) -> u64 {
        let address = self.machine.instance(resource, instance).map(|instance| instance.address);
        self.or_fail(address)
    }

    fn stream(&mut self, fails: bool, content: &[u8]) -> u64 {
        let address = self.machine.open_stream(fails, content);
        self.or_fail(address)
    }

    fn enter(&mut self, child: usize) {
        self.path.iter_mut().for_each(|path| path.push(child as u32));
    }

    fn leave(&mut self) {
        self.path.as_mut().and_then(Vec::pop);
    }

    fn number(&mut self, shape: ShapeId, spot: Spot, raw: u128) {
        let limit = self.machine.unit.shapes[shape].domain().and_then(|domain| self.sibling(domain.at_most?));
        self.limits.extend(limit.and_then(|limit| Some((self.path.clone()?, Some(limit)))));
        self.failed |= self.write_leaf(shape, None, spot, raw).is_err();
    }

    fn packed(&mut self, buffer: &Buffer, address: u64, bytes: &[u8]) {
        self.bytes(address, bytes.len()).copy_from_slice(bytes);
        let size = self.machine.unit.element_size(buffer);
        if buffer.output || self.path.is_none() || size > 16 {
            return;
        }
        let mut count = bytes.len() / size;
        if address == self.block && may_lengthen(buffer) {
            self.machine.memory.let_grow(address);
            count += if buffer.extent == Extent::One { 0 } else { SPARE_ELEMENTS };
        }
        for at in 0..count.min(MOST_ELEMENTS) {
            let raw = bytes.get(at * size..(at + 1) * size).map_or(0, read_raw);
            let spot = Spot { address: address + (at * size) as u64, size, bits: None };
            self.failed |= self.write_leaf(buffer.element, Some(at), spot, raw).is_err();
        }
    }
}
