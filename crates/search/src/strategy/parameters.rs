//! The `KEY=VALUE,...` that may follow a strategy's name.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use casewright_files::nearest_name;

/// A strategy asks for each of its parameters once. Mistakes are kept until [`Self::finish`].
#[derive(Default)]
pub struct Parameters<'t> {
    given: Vec<(&'t str, &'t str)>,
    asked: Vec<&'static str>,
    mistake: Option<String>,
}

impl<'t> Parameters<'t> {
    pub fn new(text: &'t str) -> Result<Self, String> {
        let mut given: Vec<(&str, &str)> = Vec::new();
        for pair in text.split(',').filter(|pair| !pair.is_empty()) {
            let (key, value) =
                pair.split_once('=').ok_or_else(|| format!("`{pair}` must be written as KEY=VALUE"))?;
            if given.iter().any(|(earlier, _)| *earlier == key) {
                return Err(format!("`{key}` is set twice"));
            }
            given.push((key, value));
        }
        Ok(Self { given, ..Self::default() })
    }

    fn read<T>(&mut self, key: &'static str, default: T, parse: impl FnOnce(&str) -> Result<T, String>) -> T {
        self.asked.push(key);
        match self.given.iter().find(|(given, _)| *given == key).map(|(_, value)| parse(value)) {
            Some(Ok(value)) => return value,
            Some(Err(mistake)) => _ = self.mistake.get_or_insert(mistake),
            None => {}
        }
        default
    }

    pub fn choice<T: Copy>(&mut self, key: &'static str, default: T, choices: &[(&str, T)]) -> T {
        self.read(key, default, |value| {
            choices.iter().find(|(name, _)| *name == value).map(|&(_, choice)| choice).ok_or_else(|| {
                let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
                unknown(value, &format!("a value of `{key}`"), &names)
            })
        })
    }

    pub fn switch(&mut self, key: &'static str, default: bool) -> bool {
        self.choice(key, default, &[("on", true), ("off", false)])
    }

    pub fn count(&mut self, key: &'static str, default: usize, range: RangeInclusive<usize>) -> usize {
        self.number(key, default, range, "a whole number")
    }

    pub fn real(&mut self, key: &'static str, default: f64, range: RangeInclusive<f64>) -> f64 {
        self.number(key, default, range, "a number")
    }

    fn number<T>(&mut self, key: &'static str, default: T, range: RangeInclusive<T>, kind: &str) -> T
    where
        T: FromStr + PartialOrd + Display,
    {
        self.read(key, default, |value| {
            value.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
                format!("`{key}` must be {kind} from {} to {}, not `{value}`", range.start(), range.end())
            })
        })
    }

    pub fn finish(self, strategy: &str) -> Result<(), String> {
        match self.given.iter().find(|(key, _)| !self.asked.contains(key)) {
            Some(_) if self.asked.is_empty() => Err(format!("`{strategy}` has no parameters")),
            Some((key, _)) => Err(unknown(key, &format!("a parameter of `{strategy}`"), &self.asked)),
            None => self.mistake.map_or(Ok(()), Err),
        }
    }
}

pub fn unknown(typed: &str, kind: &str, known: &[&str]) -> String {
    let nearest = nearest_name(typed, known.iter().copied());
    let hint = nearest.map_or(".".into(), |name| format!("; did you mean `{name}`?"));
    format!("`{typed}` is not {kind}{hint} The choices are {}.", known.join(", "))
}
