//! `symbolic`: no search at all. The solver chooses every number; this only offers it the plainest
//! tests of growing size to start from, since it cannot add calls or elements by itself.

use casewright_model::{Extent, FunctionId, Setting, Test, Value};

use crate::{Search, Stop, Strategy};

const LENGTHS: [usize; 5] = [0, 2, 8, 24, 96];

#[derive(Default)]
pub struct Seeds {
    offered: usize,
}

impl Strategy for Seeds {
    fn step(&mut self, search: &mut Search) -> Result<(), Stop> {
        let entries: Vec<FunctionId> = search.unit.entries().collect();
        let (round, at) = (self.offered / entries.len().max(1), self.offered % entries.len().max(1));
        let (Some(&function), true) = (entries.get(at), round < LENGTHS.len() * 3) else { return Err(Stop) };
        self.offered += 1;
        let (unit, subject) = (search.unit, &search.unit.functions[function]);
        let earlier = subject.affected_by.iter().filter(|&&id| unit.functions[id].entry).cycle();
        let functions = earlier.skip(round).take(round / LENGTHS.len() * 2).chain([&function]);
        let mut test =
            Test { settings: Vec::new(), calls: functions.map(|&id| unit.simplest_call(id)).collect() };
        search.vary.arrange(&mut test);
        let setting = |&source: &casewright_model::SourceId| Setting {
            source,
            value: unit.simplest(unit.sources[source].shape),
        };
        test.settings = subject.sources.iter().map(setting).collect();
        for call in &mut test.calls {
            call.arguments = unit.simplest(unit.functions[call.function].arguments);
        }
        // Twice, since a record that is filled in may hold further buffers.
        for _ in 0..2 {
            lengthen(search, &mut test, LENGTHS[round % LENGTHS.len()]);
        }
        search.start_from(&mut test)?;
        if round == 0 { offer_nulls(search, &test) } else { Ok(()) }
    }
}

/// The test again with each pointer that may be null, in turn, made so.
fn offer_nulls(search: &mut Search, test: &Test) -> Result<(), Stop> {
    let (unit, mut paths) = (search.unit, Vec::new());
    unit.for_each_slot(test, &mut |path, shape, _| {
        paths.extend(unit.shapes[shape].nullable().then(|| path.to_vec()))
    });
    paths.iter().try_for_each(|path| {
        let mut test = test.clone();
        unit.edit(&mut test, path, |_, value| *value = Value::Null);
        search.start_from(&mut test).map(drop)
    })
}

fn lengthen(search: &Search, test: &mut Test, length: usize) {
    let (unit, mut paths) = (search.unit, Vec::new());
    unit.for_each_slot(test, &mut |path, _, _| paths.push(path.to_vec()));
    for path in paths {
        unit.edit(test, &path, |shape, value| {
            if matches!(value, Value::Unset | Value::Null) && length > 0 {
                *value = unit.simplest_present(shape);
            }
            if let Some(buffer) = unit.shapes[shape].buffer().filter(|buffer| buffer.extent != Extent::One) {
                let (fewest, most) = unit.count_range(buffer);
                let length = if matches!(value, Value::List(_)) { length.isqrt() } else { length };
                unit.resize(buffer, value, length.clamp(fewest, most));
            }
        });
    }
}
