//! What a call gave, as text, and how two such records differ.

use std::collections::{BTreeMap, BTreeSet};

use casewright_model::{
    Call, CallOutcome, Event, Expected, Location, MOST_ASSERTED_FLOATS, Number, Root, Step, TypeId,
    libm_tolerance, read_raw,
};

use crate::numbers::{bytes_text, number_text};
use crate::{Names, Script};

/// Of a longer result, only the start and a digest are stored.
const LONGEST: usize = 400;

/// One result that is not what it was.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// Which of the old test's calls gave it.
    pub call: usize,
    pub what: String,
    /// None where the call did not set it.
    pub old: Option<String>,
    pub new: Option<String>,
}

fn shortened(text: String) -> String {
    if text.len() <= LONGEST {
        return text;
    }
    format!(
        "{}… (digest {})",
        &text[..text.floor_char_boundary(LONGEST / 4)],
        casewright_files::digest([&text])
    )
}

/// Maths libraries differ in their last digits, and the emitted checks allow for that too.
fn is_near(old: &str, new: &str) -> bool {
    let tolerance = libm_tolerance(Number::Float { bits: if old.ends_with('f') { 32 } else { 64 } });
    let value = |text: &str| text.trim_end_matches('f').parse::<f64>().ok();
    let values = value(old).zip(value(new)).filter(|_| old.contains(['.', 'e']));
    values.is_some_and(|(old, new)| (old - new).abs() <= tolerance * old.abs())
}

/// An enumerator may change its name or its value, but not both.
fn is_same(old: &str, new: &str, uses_libm: bool) -> bool {
    let is_same_word = |(old, new): (&str, &str)| {
        old == new
            || (uses_libm && is_near(old, new))
            || (old.contains('=') || new.contains('='))
                && (old.split('=').next() == new.split('=').next()
                    || old.rsplit('=').next() == new.rsplit('=').next())
    };
    let [olds, news] = [old, new].map(|text| text.split([' ', ',', '{', '}', '(', ')']).collect::<Vec<_>>());
    old == new
        || (!old.contains('\'') && olds.len() == news.len() && olds.into_iter().zip(news).all(is_same_word))
}

fn words(place: &str) -> Vec<&str> {
    place.split(['.', '[']).collect()
}

impl Names<'_> {
    pub(crate) fn results(&self, call: &Call, outcome: &CallOutcome) -> BTreeMap<String, String> {
        let parameters = self.members(self.unit.functions[call.function].arguments);
        let mut results = BTreeMap::new();
        for check in &outcome.checks {
            let text = self.expected_text(&check.expected, check.ty);
            results.insert(self.place_text(&check.location, &parameters), text);
        }
        let (mut events, mut printed) = (Vec::new(), Vec::new());
        for event in &outcome.events {
            match event {
                Event::Stub { stub, arguments } => {
                    let stub = &self.unit.stubs[*stub];
                    let texts = arguments.iter().zip(&stub.parameters).map(|(argument, parameter)| {
                        argument.as_ref().map_or("_".into(), |known| self.expected_text(known, parameter.ty))
                    });
                    events.push(format!("{}({})", stub.name, texts.collect::<Vec<_>>().join(", ")));
                }
                Event::RegisterWrite { address, value, .. } => {
                    events.push(format!("[{address:#x}] := {value:#x}"))
                }
                Event::RegisterRead { .. } => {}
                Event::Printed(bytes) => printed.extend(bytes),
            }
        }
        let others = [
            ("its calls", (!events.is_empty()).then(|| shortened(events.join("; ")))),
            ("its output", (!printed.is_empty()).then(|| shortened(format!("'{}'", bytes_text(&printed))))),
            ("its exit status", outcome.exit.map(|status| status.to_string())),
        ];
        results.extend(others.into_iter().filter_map(|(what, text)| Some((what.into(), text?))));
        results
    }

    fn place_text(&self, location: &Location, parameters: &[String]) -> String {
        let root = match location.root {
            Root::Result => "return".into(),
            Root::Errno => "errno".into(),
            Root::Opened(at) => format!("opened file {}", at + 1),
            Root::Argument(at) => parameters[at].clone(),
            Root::Global(global) => format!("::{}", self.unit.globals[global].name),
        };
        location.steps.iter().fold(root, |text, step| match step {
            Step::Member(name) => format!("{text}.{name}"),
            Step::Index(index) => format!("{text}[{index}]"),
            Step::Back(count) => format!("({text} - {count})"),
        })
    }

    fn expected_text(&self, expected: &Expected, ty: TypeId) -> String {
        let number = |ty: TypeId, raw: u128| match self.unit.types[ty].number() {
            Some(number) if number.is_float() && number.to_f64(raw).is_nan() => "NaN".into(),
            Some(number @ Number::Float { bits: ..=32 }) if number.to_f64(raw).is_finite() => {
                format!("{:?}f", number.to_f64(raw) as f32)
            }
            Some(number) => number_text(&self.unit.types[ty], number, raw & number.mask()),
            None => raw.to_string(),
        };
        match expected {
            Expected::Number(raw) => number(ty, *raw),
            Expected::Null => "null".into(),
            Expected::NotNull => "not null".into(),
            Expected::Text(bytes) | Expected::Written(bytes) => shortened(format!("'{}'", bytes_text(bytes))),
            Expected::Within { calls_back: 0, argument, offset } => {
                format!("byte {offset} of argument {}", argument + 1)
            }
            Expected::Within { calls_back, argument, offset } => {
                format!("byte {offset} of argument {}, {calls_back} back", argument + 1)
            }
            Expected::Elements { element, bytes } => {
                let ty = &self.unit.types[*element];
                let texts = bytes.chunks(ty.size.clamp(1, 16)).map(|raw| number(*element, read_raw(raw)));
                // A digest would allow a float no tolerance.
                match ty.number().is_some_and(|number| number.is_float()) {
                    true => {
                        format!("{{{}}}", texts.take(MOST_ASSERTED_FLOATS).collect::<Vec<_>>().join(", "))
                    }
                    false => shortened(format!("{{{}}}", texts.collect::<Vec<_>>().join(", "))),
                }
            }
        }
    }

    /// How the results of `new`, a script of this unit, differ from those that were stored.
    pub fn differences(&self, old: &Script, new: &Script) -> Vec<Difference> {
        let mut differences = Vec::new();
        for (at, (old, new)) in old.calls.iter().zip(&new.calls).enumerate() {
            if old.call != new.call {
                break;
            }
            let uses_libm = self.function_id(&new.call).is_some_and(|id| self.unit.functions[id].uses_libm);
            for what in old.gives.keys().chain(new.gives.keys()).collect::<BTreeSet<_>>() {
                let is_unchanged = match (old.gives.get(what), new.gives.get(what)) {
                    (Some(old), Some(new)) => is_same(old, new, uses_libm),
                    (Some(text), None) => {
                        new.gives.iter().any(|(now, same)| same == text && self.is_renamed(what, now))
                    }
                    (None, text) => {
                        old.gives.iter().any(|(was, same)| Some(same) == text && self.is_renamed(was, what))
                    }
                };
                let [old, new] = [old, new].map(|call| call.gives.get(what).cloned());
                differences.extend((!is_unchanged).then(|| Difference {
                    call: at,
                    what: what.clone(),
                    old,
                    new,
                }));
            }
        }
        differences
    }

    /// Whether the places differ only in names that no member or global has any more.
    fn is_renamed(&self, old: &str, new: &str) -> bool {
        let exists = |word: &str| match word.strip_prefix("::") {
            Some(name) => self.unit.globals.iter().any(|global| global.name == name),
            None => self.unit.types.iter().flat_map(|ty| ty.fields()).any(|field| field.name == word),
        };
        let is_name =
            |word: &str| !word.ends_with(']') && !word.contains(' ') && !["return", "errno"].contains(&word);
        let (olds, news) = (words(old), words(new));
        olds.len() == news.len()
            && olds
                .into_iter()
                .zip(news)
                .all(|(old, new)| old == new || (is_name(old) && is_name(new) && !exists(old)))
    }
}

#[cfg(test)]
mod tests {
    use super::is_same;

    #[test]
    fn only_last_digits_and_enumerators_may_differ() {
        assert!(is_same("{1.0, 2.0000000000000004}", "{1.0, 2.0}", true));
        assert!(is_same("1.0000001f", "1.0f", true) && !is_same("1.0000001", "1.0", true));
        assert!(!is_same("2.0000000000000004", "2.0", false));
        assert!(!is_same("10000000000000001", "10000000000000000", true));
        assert!(is_same("RED=1", "RED=2", false) && is_same("RED=1", "SCARLET=1", false));
        assert!(!is_same("RED=1", "GREEN=2", false) && !is_same("'a=1'", "'a=2'", false));
    }
}
