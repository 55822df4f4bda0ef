//! Making and changing sequences of calls, and the world that they run in.

use casewright_model::{
    Call, Extent, FunctionId, MAX_CALLS, MAX_INSTANCES, Path, ResourceId, Role, Setting, SourceId,
    SourceKind, Test, Unit, Value,
};

use super::{Meaning, Vary};

/// Leaves room for tearing down.
const LONGEST: usize = MAX_CALLS - 6;
const MAKERS_KEPT: usize = 16;
const LARGEST_MAKER: usize = 1024;

/// For each function, the entries that its calls can affect.
pub fn followers(unit: &Unit) -> Vec<Vec<FunctionId>> {
    let mut followers = vec![Vec::new(); unit.functions.len()];
    for entry in unit.entries() {
        unit.functions[entry].affected_by.iter().for_each(|earlier| followers[earlier.index()].push(entry));
    }
    followers
}

impl Vary<'_> {
    pub fn new_call(&mut self, function: FunctionId) -> Call {
        let arguments = self.new_value(self.unit.functions[function].arguments, Meaning::Plain);
        Call { function, arguments, instance: 0 }
    }

    /// A random test that ends in a call of `function`.
    pub fn new_test(&mut self, function: FunctionId) -> Test {
        let (mut test, subject) = (Test::default(), &self.unit.functions[function]);
        if !subject.affected_by.is_empty() {
            for _ in 0..self.log_uniform(3) {
                let earlier = self.earlier(function);
                test.calls.extend(earlier.map(|earlier| self.new_call(earlier)));
            }
        }
        test.calls.push(self.new_call(function));
        self.arrange(&mut test);
        for _ in 0..self.rng.usize(..=subject.sources.len().min(6) * 2) {
            self.add_setting(&mut test);
        }
        test
    }

    /// A function whose call, made before, can matter to `function`.
    fn earlier(&mut self, function: FunctionId) -> Option<FunctionId> {
        let functions = &self.unit.functions;
        let changes = |id: &FunctionId| !self.unit.resources.iter().any(|r| r.destroyers.contains(id));
        let mut draws = std::iter::repeat_with(|| self.rng.choice(&functions[function].affected_by).copied());
        draws.by_ref().take(3).flatten().find(changes)
    }

    /// Sets one more part of the world that a call can notice.
    fn add_setting(&mut self, test: &mut Test) {
        let unit = self.unit;
        let function = test.calls[self.rng.usize(..test.calls.len())].function;
        let Some(&source) = self.rng.choice(&unit.functions[function].sources) else { return };
        let fails_allocation = unit.sources[source].kind == SourceKind::FailingAllocation;
        if test.settings.iter().all(|setting| setting.source != source)
            && (!fails_allocation || self.one_in(3))
        {
            let value = self.new_setting(source, fails_allocation);
            test.settings.push(Setting { source, value });
        }
    }

    fn new_setting(&mut self, source: SourceId, fails_allocation: bool) -> Value {
        if fails_allocation {
            Value::Number(1 + self.log_uniform(4))
        } else {
            self.new_value(self.unit.sources[source].shape, Meaning::Plain)
        }
    }

    pub fn has_made_object(&self, function: FunctionId) -> bool {
        !self.good_makers[function.index()].is_empty()
    }

    /// Remembers a call that made an object, as random ones seldom do.
    pub fn note_maker(&mut self, call: &Call) {
        let known = &mut self.good_makers[call.function.index()];
        let is_wanted = known.is_empty() || (call.arguments.size() <= LARGEST_MAKER && !known.contains(call));
        if is_wanted && !self.is_blind {
            if known.len() == MAKERS_KEPT {
                known.swap_remove(self.rng.usize(..MAKERS_KEPT));
            }
            known.push(call.clone());
        }
    }

    /// A call that is likely to make such an object.
    fn new_maker(&mut self, resource: ResourceId) -> Call {
        let (unit, makers) = (self.unit, &self.unit.resources[resource].makers);
        let drawn = [(); 3].map(|()| makers[self.rng.usize(..makers.len())]);
        // A copy needs an original, and so only makes the test longer.
        let flaws =
            |&id: &FunctionId| (!self.has_made_object(id), !unit.functions[id].affected_by.is_empty());
        let maker = drawn.into_iter().min_by_key(flaws).unwrap_or(drawn[0]);
        let known = self.rng.choice(&self.good_makers[maker.index()]).cloned();
        match (known, self.rng.u32(..8)) {
            (Some(call), 0..3) => call,
            (Some(call), 3..6) => {
                let mut test = Test { settings: Vec::new(), calls: vec![call] };
                self.change_root(&mut test, 0, &Test::default());
                test.calls.remove(0)
            }
            (None, 0..2) => unit.simplest_call(maker),
            _ => self.new_call(maker),
        }
    }

    /// Inserts the calls that make the objects which the test uses.
    pub fn arrange(&mut self, test: &mut Test) {
        let unit = self.unit;
        let mut alive: Vec<(ResourceId, u32)> = Vec::new();
        let (mut at, mut inserted) = (0, 0);
        while at < test.calls.len() && !unit.resources.is_empty() {
            let objects = unit.objects_of(&test.calls[at]);
            let missing = objects.iter().find(|object| {
                object.role != Role::Makes
                    && !unit.resources[object.resource].makers.is_empty()
                    && !alive.contains(&(object.resource, object.instance))
            });
            if let Some(object) = missing.filter(|_| inserted < 6) {
                let mut call = self.new_maker(object.resource);
                unit.redirect(&mut call, object.resource, Role::Makes, object.instance);
                test.calls.insert(at, call);
                inserted += 1;
                continue;
            }
            for object in objects {
                let key = (object.resource, object.instance);
                match object.role {
                    Role::Uses => {}
                    Role::Destroys => alive.retain(|&other| other != key),
                    Role::Makes if !alive.contains(&key) => alive.push(key),
                    Role::Makes => {
                        if let Some(free) = (0..MAX_INSTANCES).find(|&free| !alive.contains(&(key.0, free))) {
                            unit.redirect(&mut test.calls[at], key.0, Role::Makes, free);
                            alive.push((key.0, free));
                        }
                    }
                }
            }
            at += 1;
        }
        test.calls.truncate(LONGEST);
    }

    /// Adds or drops a setting, if the test can have any.
    pub fn change_settings(&mut self, test: &mut Test) {
        if !test.settings.is_empty() && self.one_in(3) {
            test.settings.remove(self.rng.usize(..test.settings.len()));
        } else {
            self.add_setting(test);
        }
    }

    /// Makes one change to which calls the test has.
    pub fn change_calls(&mut self, test: &mut Test, donor: &Test) {
        let count = test.calls.len();
        let at = if self.one_in(3) { count - 1 } else { self.rng.usize(..count) };
        let function = test.calls[at].function;
        let repeats = self.unit.functions[function].affected_by.contains(&function);
        let many = if self.one_in(5) { self.rng.usize(2..=12) } else { 1 };
        match self.rng.u32(..16) {
            0..3 if count > 1 => {
                return drop(test.calls.drain(at..(at + many).min(count - usize::from(at == 0))));
            }
            3 if count > 2 => {
                let call = test.calls.remove(at);
                test.calls.insert(self.rng.usize(1..count), call);
            }
            4..7 if repeats => {
                for _ in 0..many {
                    let to = if self.rng.bool() { at + 1 } else { test.calls.len() };
                    test.calls.insert(to, test.calls[at].clone());
                    if !self.one_in(4) {
                        self.change_root(test, test.settings.len() + to, donor);
                    }
                }
            }
            7 | 8 if repeats => self.split_call(test, at),
            9 | 10 if self.are_related(function, donor) => {
                let from = self.rng.usize(..donor.calls.len());
                let to = if self.rng.bool() { from + 1 } else { donor.calls.len() };
                let end = if self.rng.bool() { at + 1 } else { count };
                test.calls.splice(at + 1..end, donor.calls[from..to].iter().cloned());
            }
            11 | 12 => {
                let Some(earlier) = self.earlier(function) else { return };
                test.calls.insert(at, self.new_call(earlier));
            }
            _ => (0..many).for_each(|_| self.add_follower(test, at)),
        }
        self.arrange(test);
    }

    fn are_related(&self, function: FunctionId, donor: &Test) -> bool {
        donor.calls.last().is_some_and(|call| self.followers[function.index()].contains(&call.function))
    }

    /// Adds, after call `at`, one that it can affect; often with one of its values, such as a key.
    fn add_follower(&mut self, test: &mut Test, at: usize) {
        let unit = self.unit;
        let Some(&function) = self.rng.choice(&self.followers[test.calls[at].function.index()]) else {
            return;
        };
        let (mut call, earlier) = (self.new_call(function), &test.calls[self.rng.usize(..=at)]);
        let members = unit.shapes[unit.functions[function].arguments].members();
        let earlier_members = unit.shapes[unit.functions[earlier.function].arguments].members();
        let share = self.rng.u32(..4);
        for (to, &member) in members.iter().enumerate() {
            let same_type = |&(&other, _): &(&casewright_model::ShapeId, _)| {
                unit.shapes[other].ty == unit.shapes[member].ty
            };
            let mut pairs = earlier_members.iter().zip(earlier.arguments.items());
            let found = pairs.clone().nth(to).filter(same_type).or_else(|| pairs.find(same_type));
            // Functions such as comparators must stay the same for an object to make sense.
            let is_callback = matches!(unit.shapes[member].form, casewright_model::Form::Callback { .. });
            if let Some((&shape, value)) = found.filter(|_| is_callback || self.rng.u32(..3) < share) {
                self.copy_into(member, &mut call.arguments.children_mut()[to], (shape, value));
                unit.mend_siblings(members, call.arguments.children_mut(), Some(to));
            }
        }
        let to = if self.rng.bool() { test.calls.len() } else { at + 1 };
        test.calls.insert(to, call);
    }

    /// Feeds one call's data in pieces, as streams are fed.
    fn split_call(&mut self, test: &mut Test, at: usize) {
        let (unit, root) = (self.unit, test.settings.len() + at);
        let (shape, value) = test.root(unit, root);
        let mut longest: Option<(Path, &[u8], usize)> = None;
        unit.visit_below(shape, value, &mut vec![root as u32], &mut |path, shape, value| {
            if let (Value::Packed { bytes, .. }, Some(buffer)) = (value, unit.shapes[shape].buffer())
                && !buffer.output
                && matches!(buffer.extent, Extent::Tied { .. } | Extent::Free)
                && bytes.len() > longest.as_ref().map_or(unit.element_size(buffer), |found| found.1.len())
            {
                longest = Some((path.to_vec(), bytes, unit.element_size(buffer)));
            }
        });
        let Some((mut path, bytes, size)) = longest else { return };
        let (bytes, count) = (bytes.to_vec(), bytes.len() / size);
        let first = (1 + self.position(count - 1)) * size;
        let step = if self.one_in(3) { self.rng.usize(1..=4) * size } else { bytes.len() };
        let cuts = (first..bytes.len()).step_by(step).take(12).chain([bytes.len()]);
        let (original, mut start) = (test.calls.remove(at), 0);
        for (piece, end) in cuts.enumerate() {
            test.calls.insert(at + piece, original.clone());
            path[0] = (root + piece) as u32;
            unit.edit(test, &path, |_, value| *value = Value::packed(bytes[start..end].to_vec()));
            start = end;
        }
    }
}
