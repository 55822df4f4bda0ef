//! Matches up two versions' functions and surroundings by name, and carries tests across.

use casewright_model::{
    Call, Form, FunctionId, GlobalId, ResourceId, Setting, ShapeId, Source, SourceId, SourceKind, StubId,
    StubOrigin, Test, Unit, Value,
};
use rustc_hash::FxHashMap;

use super::joint::{Joiner, Places};
use super::{NEW, OLD};

/// A function that either version would test.
pub struct Entry {
    pub name: String,
    pub status: Status,
}

pub enum Status {
    Paired([FunctionId; 2]),
    Added,
    Removed,
    /// Its callers must change, in this way.
    Redeclared(String),
    /// No test can mean the same in both, for this reason.
    Apart(String),
}

pub struct Pairing {
    /// In the order of the new file.
    pub entries: Vec<Entry>,
    /// Also those that only set up and tear down.
    pub functions: Vec<[FunctionId; 2]>,
    pub stubs: Vec<[StubId; 2]>,
    sources: Vec<[SourceId; 2]>,
    /// Globals that one version reads, and that the other declares and never touches.
    ignored: [Vec<SourceId>; 2],
    places: [FxHashMap<ShapeId, Places>; 2],
}

fn counterpart<T: Copy + PartialEq>(pairs: &[[T; 2]], side: usize, own: T) -> Option<T> {
    pairs.iter().find(|pair| pair[side] == own).map(|pair| pair[1 - side])
}

/// The indices at which the two lists have equal keys.
fn matching<K: PartialEq>([old, new]: [Vec<Option<K>>; 2]) -> Vec<[usize; 2]> {
    let pair =
        |(at, key): (usize, &Option<K>)| Some([at, new.iter().position(|it| key.is_some() && it == key)?]);
    old.iter().enumerate().filter_map(pair).collect()
}

impl Pairing {
    /// Changes both units, so that each allows only the tests that the other does.
    pub fn new(units: [&mut Unit; 2]) -> Self {
        let mut joiner = Joiner::new(units);
        pair_resources(&mut joiner);
        let (entries, functions) = pair_functions(&mut joiner);
        let names = joiner.units.each_ref().map(|unit| {
            unit.stubs.iter().map(|it| (it.origin != StubOrigin::Callback).then_some(&it.name)).collect()
        });
        let mut stubs: Vec<_> = matching(names).into_iter().map(|pair| pair.map(StubId::new)).collect();
        stubs.extend(&joiner.callbacks);
        let sources = pair_sources(&mut joiner, &stubs);

        let Joiner { units: [old, new], resources, places, .. } = joiner;
        // A version that no longer frees an object is still the one to tear it down with.
        for [from, to] in resources {
            let across = |ids: &[FunctionId]| {
                Vec::from_iter(ids.iter().filter_map(|&id| counterpart(&functions, OLD, id)))
            };
            new.resources[to].makers = across(&old.resources[from].makers);
            new.resources[to].destroyers = across(&old.resources[from].destroyers);
        }
        let ignored = [ignored_globals(old, new), ignored_globals(new, old)];
        for (side, unit) in [old, new].into_iter().enumerate() {
            for function in &mut unit.functions {
                function
                    .sources
                    .retain(|it| counterpart(&sources, side, *it).is_some() || ignored[side].contains(it));
                function.affected_by.retain(|&other| counterpart(&functions, side, other).is_some());
            }
        }
        Self { entries, functions, stubs, sources, ignored, places }
    }

    /// The test as the other version has it. Nothing if that lacks one of its functions.
    pub fn carry(&self, units: [&Unit; 2], from: usize, test: &Test) -> Option<Test> {
        let (own, other) = (units[from], units[1 - from]);
        let setting = |setting: &Setting| {
            let source = counterpart(&self.sources, from, setting.source)?;
            let shapes = [own.sources[setting.source].shape, other.sources[source].shape];
            Some(Setting { source, value: self.value(units, from, shapes, &setting.value) })
        };
        let call = |call: &Call| {
            let function = counterpart(&self.functions, from, call.function)?;
            let shapes = [own.functions[call.function].arguments, other.functions[function].arguments];
            Some(Call {
                function,
                arguments: self.value(units, from, shapes, &call.arguments),
                instance: call.instance,
            })
        };
        let noticed = test.settings.iter().filter(|setting| !self.ignored[from].contains(&setting.source));
        let settings = noticed.map(setting).collect::<Option<_>>()?;
        Some(Test { settings, calls: test.calls.iter().map(call).collect::<Option<_>>()? })
    }

    fn value(&self, units: [&Unit; 2], from: usize, [shape, target]: [ShapeId; 2], value: &Value) -> Value {
        let (own, other) = (units[from], units[1 - from]);
        let child = |at: usize, to: usize| {
            let inner = &value.children()[at];
            match (own.child_shape(shape, value, at), other.child_shape(target, value, to)) {
                (Some(shape), Some(target)) => self.value(units, from, [shape, target], inner),
                _ => inner.clone(),
            }
        };
        match (value, own.shapes[shape].domain(), other.shapes[target].domain()) {
            (&Value::Number(raw), Some(own), Some(other)) => {
                Value::Number(other.number.at_rank(own.number.rank(raw)))
            }
            (Value::List(items), ..) => Value::List(match self.places[1 - from].get(&target) {
                Some(places) => {
                    let member =
                        |(to, at): (usize, &Option<usize>)| at.map_or(Value::Unset, |at| child(at, to));
                    places.iter().enumerate().map(member).collect()
                }
                None => (0..items.len()).map(|at| child(at, at)).collect(),
            }),
            (&Value::Choice(choice, _), ..) => Value::Choice(choice, Box::new(child(0, 0))),
            _ => value.clone(),
        }
    }
}

fn pair_resources(joiner: &mut Joiner) {
    let types = joiner
        .units
        .each_ref()
        .map(|unit| unit.resources.iter().map(|it| Some(&unit.types[it.ty].spelling)).collect());
    joiner.resources = matching(types).into_iter().map(|pair| pair.map(ResourceId::new)).collect();
    for pair in joiner.resources.clone() {
        let joint = match [OLD, NEW].map(|side| joiner.units[side].resources[pair[side]].public) {
            [Some(old), Some(new)] => joiner.join([old, new]),
            _ => None,
        };
        for side in [OLD, NEW] {
            joiner.units[side].resources[pair[side]].public = joint.map(|shapes| shapes[side]);
        }
    }
}

fn pair_functions(joiner: &mut Joiner) -> (Vec<Entry>, Vec<[FunctionId; 2]>) {
    let (mut entries, mut functions) = (Vec::<Entry>::new(), Vec::new());
    let named = |unit: &Unit, name: &str| unit.function_ids().find(|&id| unit.functions[id].name == name);
    let all = [NEW, OLD].map(|side| joiner.units[side].functions.clone());
    for name in all.iter().flatten().map(|function| &function.name) {
        let ids = [OLD, NEW].map(|side| named(joiner.units[side], name));
        if entries.iter().any(|entry| entry.name == *name)
            || functions.iter().any(|it: &[_; 2]| Some(it[OLD]) == ids[OLD])
        {
            continue;
        }
        let skipped = joiner.units.iter().flat_map(|unit| &unit.skipped).find(|skipped| skipped.0 == *name);
        let status = match (ids, skipped) {
            ([Some(old), Some(new)], _) => pair_function(joiner, [old, new]),
            ([None, _], None) => Status::Added,
            ([_, None], None) => Status::Removed,
            (_, Some((_, reason))) => Status::Apart(format!("in one version {reason}")),
        };
        if let Status::Paired(pair) = status {
            functions.push(pair);
        }
        if [OLD, NEW].iter().any(|&side| ids[side].is_some_and(|id| joiner.units[side].functions[id].entry)) {
            entries.push(Entry { name: name.clone(), status });
        }
    }
    for (name, reason) in &joiner.units[NEW].skipped {
        if entries.iter().all(|entry| entry.name != *name) {
            entries.push(Entry { name: name.clone(), status: Status::Apart(reason.clone()) });
        }
    }
    (entries, functions)
}

fn pair_function(joiner: &mut Joiner, pair: [FunctionId; 2]) -> Status {
    let shapes = [OLD, NEW].map(|side| joiner.units[side].functions[pair[side]].arguments);
    let misfit = match joiner.join_parameters(shapes) {
        Ok(joint) => {
            [OLD, NEW]
                .into_iter()
                .for_each(|side| joiner.units[side].functions[pair[side]].arguments = joint[side]);
            return Status::Paired(pair);
        }
        Err(misfit) => misfit,
    };
    let [old, new] = [OLD, NEW].map(|side| {
        let unit = &joiner.units[side];
        Vec::from_iter(unit.parameters(pair[side]).iter().map(|it| &*unit.types[it.ty].spelling))
    });
    if old.len() == new.len() && old[misfit] == new[misfit] {
        let name = &joiner.units[NEW].parameters(pair[NEW])[misfit].name;
        Status::Apart(format!("the versions take `{name}` for different kinds of thing"))
    } else {
        Status::Redeclared(format!("it took ({}) and now takes ({})", old.join(", "), new.join(", ")))
    }
}

fn pair_sources(joiner: &mut Joiner, stubs: &[[StubId; 2]]) -> Vec<[SourceId; 2]> {
    let mut sources = Vec::new();
    for side in [OLD, NEW] {
        for (own, source) in (0..).map(SourceId).zip(joiner.units[side].sources.clone()) {
            if counterpart(&sources, side, own).is_some() {
                continue;
            }
            let kind = match source.kind {
                SourceKind::Stub(stub) => counterpart(stubs, side, stub).map(SourceKind::Stub),
                SourceKind::Global(global) => {
                    share_global(joiner, side, global, source.shape).map(SourceKind::Global)
                }
                shared => Some(shared),
            };
            let Some(twin) = joiner.units[1 - side].sources.iter().position(|it| Some(it.kind) == kind)
            else {
                continue;
            };
            let pair = if side == OLD { [own, SourceId::new(twin)] } else { [SourceId::new(twin), own] };
            sources.extend(join_source(joiner, pair).map(|()| pair));
        }
    }
    sources
}

fn join_source(joiner: &mut Joiner, pair: [SourceId; 2]) -> Option<()> {
    let effects = [OLD, NEW].map(|side| match joiner.units[side].sources[pair[side]].kind {
        SourceKind::Stub(stub) => Some(&joiner.units[side].stubs[stub].effects),
        _ => None,
    });
    (effects[OLD] == effects[NEW]).then_some(())?;
    let joint = joiner.join([OLD, NEW].map(|side| joiner.units[side].sources[pair[side]].shape))?;
    for (side, unit) in joiner.units.iter_mut().enumerate() {
        unit.sources[pair[side]].shape = joint[side];
        if let (SourceKind::Stub(stub), Some(script)) =
            (unit.sources[pair[side]].kind, unit.shapes[joint[side]].buffer())
        {
            unit.stubs[stub].answer = script.element;
        }
    }
    Some(())
}

/// The other version's global of this name. A number that is an input in one becomes so in both.
fn share_global(joiner: &mut Joiner, side: usize, global: GlobalId, shape: ShapeId) -> Option<GlobalId> {
    let [old, new] = &mut joiner.units;
    let (own, other) = if side == OLD { (old, new) } else { (new, old) };
    let (global, shape) = (&own.globals[global], &own.shapes[shape]);
    let twin = GlobalId::new(other.globals.iter().position(|it| it.name == global.name)?);
    let (kind, ty) = (SourceKind::Global(twin), other.globals[twin].ty);
    let is_alike =
        matches!(&shape.form, Form::Number(domain) if Some(domain.number) == other.types[ty].number());
    if is_alike && other.sources.iter().all(|source| source.kind != kind) {
        other.shapes.push(casewright_model::Shape { ty, ..shape.clone() });
        other.sources.push(Source { kind, shape: ShapeId::new(other.shapes.len() - 1) });
    }
    Some(twin)
}

fn ignored_globals(own: &Unit, other: &Unit) -> Vec<SourceId> {
    let is_ignored = |source: &Source| {
        let SourceKind::Global(global) = source.kind else {
            return false;
        };
        let name = &own.globals[global].name;
        other.taken_names.contains(name) && other.globals.iter().all(|global| global.name != *name)
    };
    (0..)
        .map(SourceId)
        .zip(&own.sources)
        .filter_map(|(id, source)| is_ignored(source).then_some(id))
        .collect()
}
