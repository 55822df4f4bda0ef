//! A parameter model, whichever format it was read from.

use std::collections::HashMap;

use casewright_files::suggestion;

use crate::logic::{Logic, NodeId};

/// For each parameter, the position of its value.
pub type Row = Vec<u32>;
/// A cell that has no value yet.
pub const FREE: u32 = u32::MAX;

#[derive(Clone)]
pub struct Value {
    /// They take turns in the output. Constraints know only the first.
    pub names: Vec<String>,
    /// Out of range: no row holds two such values.
    pub negative: bool,
    pub weight: u32,
}

impl Value {
    pub fn named(name: impl Into<String>) -> Self {
        Self { names: vec![name.into()], negative: false, weight: 1 }
    }

    pub fn name(&self) -> &str {
        &self.names[0]
    }
}

#[derive(Default)]
pub struct Parameter {
    pub name: String,
    pub values: Vec<Value>,
    pub strength: Option<usize>,
    /// Shows what the constraints force, and takes no part in combinations.
    pub is_result: bool,
}

pub struct Constraint {
    pub holds: NodeId,
    /// As `file:line`.
    pub place: String,
    pub text: String,
}

/// Columns whose combinations are to be covered.
#[derive(Clone)]
pub struct Group {
    /// Ascending.
    pub columns: Vec<usize>,
    pub strength: usize,
    /// Combinations with two columns from one of these sets are not.
    pub apart: Vec<Vec<usize>>,
}

impl Group {
    pub fn new(columns: Vec<usize>, strength: usize) -> Self {
        Self { strength: strength.min(columns.len()), columns, apart: Vec::new() }
    }
}

/// Parameters that appear in as few configurations as their own strength allows.
pub struct SubModel {
    pub columns: Vec<usize>,
    pub strength: Option<usize>,
}

#[derive(Default)]
pub struct Model {
    pub parameters: Vec<Parameter>,
    /// By the [`Syntax::key`] of their names.
    columns: HashMap<String, usize>,
    pub logic: Logic,
    pub constraints: Vec<Constraint>,
    pub submodels: Vec<SubModel>,
    /// Covered on top of the general strength.
    pub relations: Vec<Group>,
    /// The general strength, where the file names one.
    pub strength: Option<usize>,
    /// Rows that the file itself asks for, each with its place.
    pub seeds: Vec<(String, Row)>,
    pub syntax: Syntax,
}

/// What PICT's flags can change about the way a model is written.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub separator: char,
    pub alias: char,
    pub negative: char,
    pub case_sensitive: bool,
}

impl Default for Syntax {
    fn default() -> Self {
        Self { separator: ',', alias: '|', negative: '~', case_sensitive: false }
    }
}

impl Syntax {
    /// Texts that count as the same have the same key.
    pub fn key(&self, text: &str) -> String {
        if self.case_sensitive { text.to_owned() } else { text.to_uppercase() }
    }
}

pub fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

impl Model {
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, ..Self::default() }
    }

    /// No other parameter may have a name that counts as the same.
    pub fn add_parameter(&mut self, parameter: Parameter) {
        self.columns.insert(self.syntax.key(&parameter.name), self.parameters.len());
        self.parameters.push(parameter);
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.parameters.iter().map(|parameter| parameter.values.len()).collect()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    /// The columns that take part in combinations.
    pub fn inputs(&self) -> Vec<usize> {
        (0..self.parameters.len()).filter(|&column| !self.parameters[column].is_result).collect()
    }

    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.columns.get(&self.syntax.key(name)).copied()
    }

    /// What to tell a user whose name [`Self::find_column`] does not find.
    pub fn no_such_parameter(&self, name: &str) -> String {
        format!("there is no parameter `{name}`{}", suggestion(name, self.names()))
    }

    /// The value that a user means: by any alias, with or without the negative prefix, or by its number.
    pub fn find_value(&self, column: usize, text: &str) -> Option<u32> {
        let values = &self.parameters[column].values;
        let bare = text.strip_prefix(self.syntax.negative).map(str::trim_start);
        let find = |same: &dyn Fn(&str, &str) -> bool| {
            let by = |text: &str, negative: bool| {
                values
                    .iter()
                    .position(|v| v.negative == negative && v.names.iter().any(|name| same(name, text)))
            };
            bare.and_then(|bare| by(bare, true)).or_else(|| by(text, false)).or_else(|| by(text, true))
        };
        let found = find(&|a, b| a == b)
            .or_else(|| find(&|a, b| self.syntax.key(a) == self.syntax.key(b)))
            .or_else(|| find(&|a, b| number(a).is_some() && number(a) == number(b)));
        found.map(|value| value as u32)
    }

    /// The value as the output shows it on its `turn`th appearance.
    pub fn spell(&self, column: usize, value: u32, turn: usize) -> String {
        let value = &self.parameters[column].values[value as usize];
        let name = &value.names[turn % value.names.len()];
        if value.negative { format!("{}{name}", self.syntax.negative) } else { name.clone() }
    }

    /// Such as `Size=large, Milk=oat`.
    pub fn describe(&self, cells: &[(usize, u32)]) -> String {
        let cell =
            |&(c, value): &(usize, u32)| format!("{}={}", self.parameters[c].name, self.spell(c, value, 0));
        cells.iter().map(cell).collect::<Vec<_>>().join(", ")
    }
}
