//! `casewright.toml`: what the user knows better than the inference.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use casewright_files::{nearest_name, read_text};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::linked::Linked;
use crate::syntax::{CType, Record};

const TOP_KEYS: &[&str] = &["skip", "setup", "function", "struct"];
const FUNCTION_KEYS: &[&str] = &["range", "length", "null", "requires"];
const STRUCT_KEYS: &[&str] = &["range", "length", "null"];

type Table<T> = BTreeMap<Spanned<String>, T>;

/// One file serves a whole project, so a hint for a function that a unit lacks is no error.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Hints {
    skip: Vec<Spanned<String>>,
    setup: Vec<Spanned<String>>,
    function: Table<SlotHints>,
    #[serde(rename = "struct")]
    record: Table<SlotHints>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    text: String,
}

/// About the parameters of one function, or the members of one struct.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SlotHints {
    pub range: Table<[Bound; 2]>,
    pub length: Table<Length>,
    pub null: Table<bool>,
    pub requires: Vec<Spanned<String>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(untagged, expecting = "a number")]
pub enum Bound {
    Integer(i64),
    Float(f64),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a count, \"string\", or a name such as \"size\" or \"rows * columns\"")]
pub enum Length {
    Count(usize),
    Named(String),
}

impl Bound {
    pub fn as_float(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl Length {
    pub fn is_string(&self) -> bool {
        matches!(self, Self::Named(name) if name == "string")
    }

    pub fn factors(&self) -> impl Iterator<Item = &str> {
        let product = match self {
            Self::Named(product) if !self.is_string() => Some(product),
            _ => None,
        };
        product.into_iter().flat_map(|product| product.split('*')).map(str::trim)
    }
}

fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest_name(typed, known.clone()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("there are: {}", known.into_iter().collect::<Vec<_>>().join(", ")),
    }
}

/// `*` at either end of a pattern stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(rest), Some(_)) => name.contains(rest.trim_end_matches('*')),
        (Some(ending), None) => name.ends_with(ending),
        (None, Some(start)) => name.starts_with(start),
        (None, None) => name == pattern,
    }
}

impl Hints {
    /// Errors name the file and the line.
    pub fn read(path: &Path) -> Result<Self> {
        let source = Self { path: path.to_owned(), text: read_text(path)?, ..Self::default() };
        let explain = |error: toml::de::Error| {
            anyhow!("{}: {}", source.place(error.span().map_or(0, |span| span.start)), error.message())
        };
        source.check_keys(DeTable::parse(&source.text).map_err(explain)?.get_ref(), TOP_KEYS)?;
        let hints: Self = toml::from_str(&source.text).map_err(explain)?;
        for (name, [low, high]) in
            hints.function.values().chain(hints.record.values()).flat_map(|slots| &slots.range)
        {
            if low.as_float().partial_cmp(&high.as_float()).is_none_or(|order| order.is_gt()) {
                bail!(
                    "{}: the range of `{name}` is empty; write [lowest, highest]",
                    source.place(name.span().start)
                );
            }
        }
        if let Some(name) =
            hints.function.keys().chain(hints.record.keys()).find(|name| name.get_ref().contains('*'))
        {
            bail!(
                "{}: `{name}` must be one name; only `skip` and `setup` take `*`",
                source.place(name.span().start)
            );
        }
        Ok(Self { path: source.path, text: source.text, ..hints })
    }

    fn line(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), self.line(offset))
    }

    pub(crate) fn line_directive(&self, offset: usize) -> String {
        format!(
            "#line {} \"{}\"",
            self.line(offset),
            self.path.display().to_string().replace(['"', '\\', '\n'], "_")
        )
    }

    fn check_keys(&self, table: &DeTable, known: &[&str]) -> Result<()> {
        for (key, value) in table {
            let name: &str = key.get_ref();
            if !known.contains(&name) {
                bail!(
                    "{}: `{name}` is not a key here; {}",
                    self.place(key.span().start),
                    suggestion(name, known.iter().copied())
                );
            }
            if let (DeValue::Table(subjects), "function" | "struct") = (value.get_ref(), name) {
                for hints in subjects.values().filter_map(|subject| subject.get_ref().as_table()) {
                    self.check_keys(hints, if name == "function" { FUNCTION_KEYS } else { STRUCT_KEYS })?;
                }
            }
        }
        Ok(())
    }

    /// Fails on the first hint for a function or a struct that none of the project's files declares.
    pub fn check_names(&self, project: &[&crate::Symbols]) -> Result<()> {
        let mut functions = self.skip.iter().chain(&self.setup).chain(self.function.keys());
        let known: Vec<_> = project.iter().flat_map(|file| &file.functions).collect();
        functions.try_for_each(|name| self.check_name(name, "function", &known))?;
        let known: Vec<_> = project.iter().flat_map(|file| &file.records).collect();
        self.record.keys().try_for_each(|name| self.check_name(name, "struct", &known))
    }

    fn check_name(&self, name: &Spanned<String>, kind: &str, known: &[&String]) -> Result<()> {
        if known.iter().any(|other| matches(name.get_ref(), other)) {
            return Ok(());
        }
        let advice = casewright_files::suggestion(name.get_ref(), known.iter().map(|other| other.as_str()));
        bail!("{}: there is no {kind} `{name}`{advice}", self.place(name.span().start))
    }

    /// Checks the hints for this unit's functions and structs against their declarations.
    pub(crate) fn check(&self, linked: &Linked) -> Result<()> {
        for (id, routine) in
            linked.routines.iter().enumerate().filter(|(_, routine)| routine.body().is_some())
        {
            if let Some(hints) = self.for_function(routine.name()).filter(|_| routine.visible.is_some()) {
                let slots = linked
                    .parameter_types(id)
                    .enumerate()
                    .map(|(at, ty)| (linked.parameter_name(id, at), ty));
                self.check_slots(hints, routine.name(), &slots.collect::<Vec<_>>())?;
            }
        }
        for record in linked.main().records.iter().filter(|record| record.complete) {
            if let Some(hints) = self.for_record(record) {
                let names = hints.range.keys().chain(hints.length.keys()).chain(hints.null.keys());
                if let Some(name) = names.min_by_key(|name| name.span().start).filter(|_| record.is_union) {
                    bail!(
                        "{}: the members of a union, such as `{name}`, take no hints",
                        self.place(name.span().start)
                    );
                }
                let slots =
                    record.members.iter().map(|member| (member.name.as_str(), linked.main().ty(member.ty)));
                self.check_slots(hints, &record.spelling, &slots.collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    fn check_slots(&self, hints: &SlotHints, owner: &str, slots: &[(&str, CType)]) -> Result<()> {
        let check = |name: &str, at: usize, kind: &str, fits: fn(CType) -> bool| match slots
            .iter()
            .find(|slot| slot.0 == name)
        {
            Some(&(_, ty)) if fits(ty) => Ok(()),
            Some(_) => bail!("{}: `{name}` of `{owner}` is not {kind}", self.place(at)),
            None => bail!(
                "{}: `{owner}` has no `{name}`; {}",
                self.place(at),
                suggestion(name, slots.iter().map(|slot| slot.0))
            ),
        };
        for name in hints.range.keys() {
            check(name.get_ref(), name.span().start, "a number, nor a buffer of numbers", |ty| {
                ty.element().unwrap_or(ty).innermost().numeric().is_some()
            })?;
        }
        for name in hints.null.keys() {
            check(name.get_ref(), name.span().start, "a pointer", |ty| ty.pointee().is_some())?;
        }
        for (name, length) in &hints.length {
            check(name.get_ref(), name.span().start, "a buffer", |ty| {
                ty.element().is_some() && !ty.is_function_pointer()
            })?;
            for factor in length.factors() {
                check(factor, name.span().start, "an integer", |ty| ty.pointee().unwrap_or(ty).is_integer())?;
            }
        }
        Ok(())
    }

    pub(crate) fn skips(&self, function: &str) -> bool {
        self.skip.iter().any(|pattern| matches(pattern.get_ref(), function))
    }

    pub(crate) fn sets_up(&self, function: &str) -> bool {
        self.setup.iter().any(|pattern| matches(pattern.get_ref(), function))
    }

    pub(crate) fn for_function(&self, name: &str) -> Option<&SlotHints> {
        self.function.get(name)
    }

    /// By its tag or by its typedef.
    pub(crate) fn for_record(&self, record: &Record) -> Option<&SlotHints> {
        record.names().into_iter().find_map(|name| self.record.get(name))
    }
}
