//! Choosing which slot of a test to change.

use casewright_model::{Extent, Form, Path, Pointer, ShapeId, SourceId, SourceKind, Test, Unit, Value};

use super::{Meaning, Vary};

/// What variation needs to know about a record, worked out once.
#[derive(Clone, Default)]
pub struct Profile {
    pub meanings: Vec<Meaning>,
    /// Running totals of how much attention each member deserves.
    weights: Vec<u32>,
}

impl Profile {
    pub fn of_all(unit: &Unit) -> Vec<Self> {
        // A few rounds of refinement give nested data its weight, and end on cycles.
        let mut weights = vec![1; unit.shapes.len()];
        for _ in 0..5 {
            weights = (0..weights.len()).map(|at| weight(unit, ShapeId::new(at), &weights)).collect();
        }
        unit.shapes.iter().map(|shape| Self::of(unit, shape.members(), &weights)).collect()
    }

    fn of(unit: &Unit, members: &[ShapeId], weights: &[u32]) -> Self {
        let mut meanings = vec![Meaning::Plain; members.len()];
        for buffer in members.iter().filter_map(|&member| unit.shapes[member].buffer()) {
            if let Extent::Tied { lengths, .. } = &buffer.extent {
                let meaning = if buffer.output { Meaning::OutputLength } else { Meaning::InputLength };
                lengths.iter().for_each(|&length| meanings[length] = meaning);
            }
        }
        let mut total = 0;
        let running = members.iter().zip(&meanings).map(|(member, &meaning)| {
            total += weights[member.index()].min(if meaning == Meaning::InputLength { 2 } else { u32::MAX });
            total
        });
        Self { weights: running.collect(), meanings }
    }
}

fn weight(unit: &Unit, shape: ShapeId, weights: &[u32]) -> u32 {
    let slot = &unit.shapes[shape];
    let own = match &slot.form {
        Form::Zero | Form::End { .. } => 0,
        Form::Number(domain) => match domain.high.saturating_sub(domain.low) {
            0 => 0,
            1..16 => 2,
            _ => 4,
        },
        Form::Record { members, .. } | Form::Union { members } => {
            members.iter().map(|m| weights[m.index()]).sum()
        }
        Form::Array(buffer) | Form::Pointer(Pointer { buffer, .. }) => match buffer.extent {
            _ if buffer.output => 0,
            Extent::One | Extent::Fixed(..=1) => weights[buffer.element.index()],
            Extent::Fixed(count) => weights[buffer.element.index()] * count.min(5) as u32,
            _ => weights[buffer.element.index()] * 5,
        },
        Form::Callback { choices, .. } => u32::from(choices.len() > 1),
        Form::Object { resource, .. } => {
            1 + unit.resources[*resource].public.map_or(0, |p| weights[p.index()])
        }
        Form::Stream { .. } | Form::Varargs { .. } => 16,
    };
    (own + u32::from(slot.nullable())).min(64)
}

impl Vary<'_> {
    /// One of the test's settings or calls, the later calls more often.
    pub fn root(&mut self, test: &Test) -> usize {
        let count = test.root_count();
        if count == 1 || self.one_in(4) { count - 1 } else { self.rng.usize(..count) }
    }

    /// Sets `path` to a random slot below `root`.
    pub fn spot(&mut self, test: &Test, root: usize, path: &mut Path) -> Meaning {
        let unit = self.unit;
        let (mut shape, mut value) = test.root(unit, root);
        let counts_allocations = |at: SourceId| unit.sources[at].kind == SourceKind::FailingAllocation;
        let is_count = test.settings.get(root).is_some_and(|setting| counts_allocations(setting.source));
        let mut meaning = if is_count { Meaning::InputLength } else { Meaning::Plain };
        path.clear();
        path.push(root as u32);
        loop {
            let children = value.children();
            let child = match &unit.shapes[shape].form {
                _ if children.is_empty() => break,
                Form::Record { overlay, .. } => {
                    let stops = self.one_in(if *overlay { 12 } else { 48 });
                    let profile = &self.profiles[shape.index()];
                    let total = profile.weights.last().copied().unwrap_or(0);
                    if total == 0 || stops {
                        break;
                    }
                    let roll = self.rng.u32(..total);
                    let member = profile.weights.partition_point(|&running| running <= roll);
                    meaning = profile.meanings[member];
                    member
                }
                form => {
                    let stops = match form {
                        Form::Object { .. } => 24,
                        Form::Pointer(pointer) if pointer.buffer.extent == Extent::One => 12,
                        _ => 4,
                    };
                    if self.one_in(stops) {
                        break;
                    }
                    self.rng.usize(..children.len())
                }
            };
            let Some(inner) = unit.child_shape(shape, value, child) else { break };
            // A variadic argument's own `Choice` is no slot, so the walk goes through it.
            (shape, value) = (inner, &children[child]);
            path.push(child as u32);
            if let (Form::Varargs { .. }, Value::Choice(_, argument)) = (&unit.shapes[shape].form, value) {
                (shape, value) = (unit.child_shape(shape, value, 0).unwrap_or(shape), argument);
                path.push(0);
            }
        }
        meaning
    }
}
