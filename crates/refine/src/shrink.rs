//! Makes one test as simple as it can be while it still does its job.
//!
//! The passes run from coarse to fine, so that a spent budget leaves the details undone.

use casewright_model::{Buffer, Ending, Form, Path, ShapeId, Test, TypeKind, Value};

use crate::bench::Bench;
use crate::numbers;

/// Numbers beyond this many in one buffer are only cleared in runs.
const SINGLY: usize = 96;

pub struct Shrinker<'s, 'a, Holds> {
    bench: &'s mut Bench<'a>,
    pub test: Test,
    scratch: Test,
    /// Asked about each run.
    holds: Holds,
    last_cost: u64,
}

impl<'s, 'a, Holds: FnMut(&mut Bench, &Test, Ending) -> bool> Shrinker<'s, 'a, Holds> {
    pub fn new(bench: &'s mut Bench<'a>, test: Test, effort: u64, holds: Holds) -> Self {
        Self { last_cost: bench.cost + effort, bench, scratch: test.clone(), test, holds }
    }

    fn is_spent(&self) -> bool {
        self.bench.cost >= self.last_cost
    }

    fn attempt(&mut self, change: impl FnOnce(&mut Test)) -> bool {
        if self.is_spent() {
            return false;
        }
        self.scratch.clone_from(&self.test);
        change(&mut self.scratch);
        if self.scratch == self.test || self.scratch.calls.is_empty() {
            return false;
        }
        let size = self.scratch.size();
        let ending = self.bench.run(&mut self.scratch);
        let made = self.bench.runner.trace().calls_made;
        let regrew = self.scratch.size() > size && self.scratch.size() >= self.test.size();
        let kept = made != 0 && !regrew && (self.holds)(self.bench, &self.scratch, ending);
        if kept {
            self.scratch.keep_calls(made);
            std::mem::swap(&mut self.test, &mut self.scratch);
        }
        kept
    }

    fn attempt_at(&mut self, path: &[u32], change: impl FnOnce(ShapeId, &mut Value)) -> bool {
        let unit = self.bench.unit;
        self.attempt(|test| unit.edit(test, path, change))
    }

    pub fn everything(mut self) -> Test {
        for _ in 0..3 {
            let before = self.test.clone();
            self.calls();
            self.slots();
            self.numbers();
            if self.test == before {
                break;
            }
        }
        self.test
    }

    pub fn calls(&mut self) {
        self.runs(|test| test.calls.len(), |test, run| drop(test.calls.drain(run)));
        self.runs(|test| test.settings.len(), |test, run| drop(test.settings.drain(run)));
    }

    /// Tries to remove or clear runs of items: long ones first, and from the end, where spare ones gather.
    fn runs(&mut self, count: impl Fn(&Test) -> usize, clear: impl Fn(&mut Test, std::ops::Range<usize>)) {
        let mut length = count(&self.test).next_power_of_two();
        while length > 0 && count(&self.test) / length <= SINGLY && !self.is_spent() {
            let mut end = count(&self.test);
            while end > 0 {
                let start = end.saturating_sub(length);
                self.attempt(|test| clear(test, start..end));
                end = start.min(count(&self.test));
            }
            length /= 2;
        }
    }

    fn slots(&mut self) {
        let unit = self.bench.unit;
        let mut pending: Vec<Path> = (0..self.test.root_count() as u32).map(|root| vec![root]).collect();
        while let Some(path) = pending.pop().filter(|_| !self.is_spent()) {
            let Some((shape, value)) = unit.slot(&self.test, &path) else { continue };
            let form = &unit.shapes[shape].form;
            let is_argument_choice = matches!((form, value), (Form::Varargs { .. }, Value::Choice(..)));
            let is_length = matches!(form, Form::Number(_));
            if !is_argument_choice && !matches!(value, Value::Unset) {
                let in_overlay = unit.slot(&self.test, &path[..path.len() - 1]).is_some_and(|(outer, _)| {
                    matches!(unit.shapes[outer].form, Form::Record { overlay: true, .. })
                });
                if in_overlay && self.attempt_at(&path, |_, value| *value = Value::Unset) {
                    continue;
                }
                if !is_length && self.attempt_at(&path, |shape, value| *value = unit.simplest(shape)) {
                    continue;
                }
                self.slot(&path, shape);
            }
            let children = unit.slot(&self.test, &path).map_or(0, |(_, value)| value.children().len());
            pending.extend((0..children as u32).map(|child| [&path[..], &[child]].concat()));
        }
    }

    fn slot(&mut self, path: &[u32], shape: ShapeId) {
        let unit = self.bench.unit;
        match &unit.shapes[shape].form {
            Form::Stream { .. } => {
                self.attempt_at(path, |_, value| {
                    if let Value::Choice(fails, _) = value {
                        *fails = 0;
                    }
                });
                self.remove_runs(path, 1, 0);
                self.fill_runs(path, 1, b'a');
            }
            Form::Varargs { .. } => self.remove_runs(path, 1, 0),
            _ => {
                let Some(buffer) = unit.shapes[shape].buffer() else { return };
                self.attempt_at(path, |_, value| {
                    if let Value::Packed { skew, .. } = value {
                        *skew = 0;
                    }
                });
                let size = unit.element_size(buffer);
                self.remove_runs(path, size, unit.count_range(buffer).0);
                let zero_is_allowed =
                    unit.shapes[buffer.element].domain().is_some_and(|domain| domain.clamp(0) == 0);
                if zero_is_allowed {
                    self.fill_runs(path, size, if self.is_text(buffer) { b'a' } else { 0 });
                }
            }
        }
    }

    fn is_text(&self, buffer: &Buffer) -> bool {
        buffer.terminated && self.bench.unit.element_size(buffer) == 1
    }

    fn counter(&self, path: &[u32], size: usize) -> impl Fn(&Test) -> usize + use<'a, Holds> {
        let (unit, path) = (self.bench.unit, path.to_vec());
        move |test| match unit.slot(test, &path).map(|(_, value)| content(value)) {
            Some(Value::Packed { bytes, .. }) => bytes.len() / size,
            other => other.map_or(0, |value| value.items().len()),
        }
    }

    fn remove_runs(&mut self, path: &[u32], size: usize, fewest: usize) {
        let unit = self.bench.unit;
        self.runs(self.counter(path, size), |test, run| {
            unit.edit(test, path, |_, value| match content_mut(value) {
                Value::Packed { bytes, .. } if bytes.len() / size >= fewest + run.len() => {
                    bytes.drain(run.start * size..run.end * size);
                }
                Value::List(items) if items.len() >= fewest + run.len() => drop(items.drain(run)),
                _ => {}
            });
        });
    }

    fn fill_runs(&mut self, path: &[u32], size: usize, byte: u8) {
        let unit = self.bench.unit;
        self.runs(self.counter(path, size), |test, run| {
            unit.edit(test, path, |_, value| {
                if let Value::Packed { bytes, .. } = content_mut(value) {
                    bytes[run.start * size..run.end * size].fill(byte);
                }
            });
        });
    }

    fn numbers(&mut self) {
        let unit = self.bench.unit;
        let mut leaves = unit.leaves(&self.test, SINGLY);
        leaves.sort_by_key(|leaf| leaf.element.is_some());
        for leaf in leaves {
            if self.is_spent() {
                return;
            }
            let Some((shape, value)) = unit.slot(&self.test, &leaf.path) else { continue };
            // A length may have changed since, along with its buffer.
            let raw = if let &Value::Number(raw) = value { raw } else { leaf.raw };
            let ty = unit.type_of(leaf.shape);
            let in_text = unit.shapes[shape].buffer().is_some_and(|buffer| self.is_text(buffer));
            let is_letter =
                matches!(ty.kind, TypeKind::Number { character: true, .. }) && (32..127).contains(&raw);
            let mut holds = |new| self.attempt(|test| unit.set_leaf(test, &leaf, new));
            if in_text || is_letter {
                b"a10bA "
                    .iter()
                    .map(|&letter| u128::from(letter))
                    .any(|letter| letter == raw || holds(letter));
            } else {
                numbers::simplify(unit.domain_of(&leaf), ty.enumerators(), raw, holds);
            }
        }
    }
}

/// A stream's bytes, or else the value itself.
fn content(value: &Value) -> &Value {
    if let Value::Choice(_, inner) = value { inner } else { value }
}

fn content_mut(value: &mut Value) -> &mut Value {
    if let Value::Choice(_, inner) = value { inner } else { value }
}
