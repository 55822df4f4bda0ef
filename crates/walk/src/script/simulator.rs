//! Answers "what if" about guards and actions without touching a walk's real variables.
//!
//! A statement goes to the engine once for each combination of the values that it mentions. After
//! that it is a table look-up, which is what makes a search of a million states quick.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::analysis::Slice;
use super::engine::{COMMON, Datum, Engine, Failure};
use super::program::{Program, Variables, failed};
use crate::error::{Error, Result};
use crate::graph::Graph;

/// Stands for the values of all the variables that guards depend on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Valuation(u32);

/// Roughly how much memory values may take before a search is told to stop.
pub const MEMORY_BUDGET: usize = 400 << 20;

/// What a statement did: nothing if it was a false guard or failed, else its variables' new values.
type Effect = Option<Box<[u32]>>;

pub struct Simulator {
    slice: Slice,
    engine: Option<Engine>,
    data: IndexSet<Datum, FxBuildHasher>,
    valuations: IndexSet<Box<[u32]>, FxBuildHasher>,
    effects: Vec<FxHashMap<Box<[u32]>, Effect>>,
    failed_statements: FxHashMap<usize, Failure>,
    /// The elements whose scripts failed in some state. There they count as closed.
    pub failures: BTreeMap<usize, Error>,
    values: Vec<u32>,
    key: Vec<u32>,
    bytes: usize,
}

impl Simulator {
    pub fn new(program: &Program) -> Self {
        let slice = Slice::of(program);
        Self {
            effects: vec![FxHashMap::default(); slice.statements.len()],
            slice,
            engine: None,
            data: IndexSet::default(),
            valuations: IndexSet::default(),
            failed_statements: FxHashMap::default(),
            failures: BTreeMap::new(),
            values: Vec::new(),
            key: Vec::new(),
            bytes: 0,
        }
    }

    pub fn has_guards(&self) -> bool {
        !self.slice.statements.is_empty()
    }

    /// Whether a guard depends on a variable that the models have in common.
    pub fn couples_models(&self) -> bool {
        self.slice.variables.iter().any(|&(scope, _)| scope == COMMON)
    }

    /// A script that guards depend on and whose result cannot be foreseen.
    pub fn unpredictable(&self) -> Option<&str> {
        self.slice.unpredictable.map(|statement| self.slice.statements[statement].script.code.as_str())
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MEMORY_BUDGET
    }

    /// The valuation of a real walk.
    pub fn capture(&mut self, variables: &mut Variables) -> Result<Valuation> {
        self.values.clear();
        for variable in 0..self.slice.variables.len() {
            let (scope, name) = &self.slice.variables[variable];
            let datum = variables.get(*scope, name);
            let datum = datum
                .map_err(|f| Error::Input(format!("cannot plan with the variable {name}: {}", f.cause)))?;
            let value = self.intern(variable, datum);
            self.values.push(value);
        }
        Ok(self.intern_values())
    }

    /// Like [`Self::capture`] for variables that are no longer needed, whose engine is put to use.
    pub fn take_over(&mut self, mut variables: Variables) -> Result<Valuation> {
        let valuation = self.capture(&mut variables);
        self.engine = variables.engine;
        valuation
    }

    /// The valuation after `element` and its target, or `None` if it is closed.
    pub fn take(&mut self, graph: &Graph, element: usize, before: Valuation) -> Result<Option<Valuation>> {
        if !self.has_guards() {
            return Ok(Some(before));
        }
        self.step(graph, element, self.slice.guards[element], before)
    }

    /// Like [`Self::take`] for a start element, whose guard is never asked.
    pub fn begin(&mut self, graph: &Graph, element: usize, before: Valuation) -> Result<Option<Valuation>> {
        self.step(graph, element, None, before)
    }

    fn step(
        &mut self,
        graph: &Graph,
        element: usize,
        guard: Option<usize>,
        before: Valuation,
    ) -> Result<Option<Valuation>> {
        let acts = graph.with_target(element).any(|part| !self.slice.actions[part].is_empty());
        if guard.is_none() && !acts {
            return Ok(Some(before));
        }
        self.values.clear();
        self.values.extend_from_slice(&self.valuations[before.0 as usize]);
        if let Some(guard) = guard
            && !self.apply(graph, element, guard, Role::Guard)?
        {
            return Ok(None);
        }
        for part in graph.with_target(element) {
            for at in 0..self.slice.actions[part].len() {
                if !self.apply(graph, part, self.slice.actions[part][at], Role::Action)? {
                    return Ok(None);
                }
            }
        }
        Ok(Some(if acts { self.intern_values() } else { before }))
    }

    fn apply(&mut self, graph: &Graph, element: usize, statement: usize, role: Role) -> Result<bool> {
        self.key.clear();
        self.key
            .extend(self.slice.statements[statement].variables.iter().map(|&variable| self.values[variable]));
        if !self.effects[statement].contains_key(&self.key[..]) {
            let effect = self.evaluate(statement, role).unwrap_or_else(|failure| {
                self.failed_statements.insert(statement, failure);
                None
            });
            self.bytes += 64 + 8 * self.key.len();
            self.effects[statement].insert(self.key[..].into(), effect);
        }
        let about = &self.slice.statements[statement];
        if let Some(after) = &self.effects[statement][&self.key[..]] {
            about.variables.iter().zip(after).for_each(|(&variable, &value)| self.values[variable] = value);
            return Ok(true);
        }
        if let Some(failure) = self.failed_statements.get(&statement) {
            let role = if role == Role::Guard { "guard" } else { "action" };
            let error = || failed(&graph.locate(element), role, &about.script, failure);
            if failure.is_runaway {
                return Err(error());
            }
            self.failures.entry(element).or_insert_with(error);
        }
        Ok(false)
    }

    fn evaluate(&mut self, statement: usize, role: Role) -> std::result::Result<Effect, Failure> {
        let about = &self.slice.statements[statement];
        let engine = self.engine.get_or_insert_with(|| Engine::new(0));
        let names = || about.variables.iter().map(|&variable| &self.slice.variables[variable]);
        for ((scope, name), &value) in names().zip(&self.key) {
            engine.set(*scope, name, &self.data[value as usize])?;
        }
        let passes = match role {
            Role::Guard => engine.test(about.script.scope, &about.script.code)?,
            Role::Action => engine.run(about.script.scope, &about.script.code).map(|_| true)?,
        };
        let mut after = Vec::new();
        for (&variable, (scope, name)) in about.variables.iter().zip(names()) {
            after.push((variable, engine.get(*scope, name)?));
        }
        let after: Box<[u32]> =
            after.into_iter().map(|(variable, datum)| self.intern(variable, datum)).collect();
        if role == Role::Guard && after[..] != self.key[..] {
            return Err(Failure {
                cause: "it changes a variable; to compare, write ==".into(),
                is_runaway: false,
            });
        }
        Ok(passes.then_some(after))
    }

    fn intern(&mut self, variable: usize, mut datum: Datum) -> u32 {
        if let (Datum::Number(bits), Some(ceiling)) = (&mut datum, self.slice.ceilings[variable])
            && f64::from_bits(*bits) > ceiling
        {
            *bits = ceiling.to_bits();
        }
        let size = if let Datum::Text(text) | Datum::Source(text) = &datum { text.len() } else { 0 };
        let (index, is_new) = self.data.insert_full(datum);
        self.bytes += usize::from(is_new) * (48 + size);
        index as u32
    }

    fn intern_values(&mut self) -> Valuation {
        let index = self.valuations.get_index_of(&self.values[..]).unwrap_or_else(|| {
            self.bytes += 48 + 4 * self.values.len();
            self.valuations.insert_full(self.values[..].into()).0
        });
        Valuation(index as u32)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Guard,
    Action,
}
