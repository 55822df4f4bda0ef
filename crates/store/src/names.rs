//! The names under which a unit's parts are stored.

use std::collections::HashMap;

use casewright_model::{Callee, CalleeId, FunctionId, ShapeId, SourceKind, Unit};

/// Turns one unit's tests into [scripts](crate::Script) and back.
pub struct Names<'a> {
    pub(crate) unit: &'a Unit,
    pub(crate) functions: Vec<String>,
    function_ids: HashMap<String, FunctionId>,
    pub(crate) sources: Vec<String>,
}

/// A name that comes again is followed by `#2`, `#3` and so on.
fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let marked = |(name, after)| if after == 0 { name } else { format!("{name}#{}", after + 1) };
    crate::goals::numbered(names).map(marked).collect()
}

impl<'a> Names<'a> {
    pub fn of(unit: &'a Unit) -> Self {
        let functions = distinct(unit.functions.iter().map(|function| function.name.clone()));
        let sources = unit.sources.iter().map(|source| match source.kind {
            SourceKind::Global(global) => unit.globals[global].name.clone(),
            SourceKind::Stub(stub) => format!("{}()", unit.stubs[stub].name),
            SourceKind::FailingAllocation => "failing allocation".into(),
            SourceKind::Registers => "register reads".into(),
            SourceKind::StandardInput => "standard input".into(),
        });
        let function_ids = functions.iter().cloned().zip(unit.function_ids()).collect();
        Self { unit, functions, function_ids, sources: distinct(sources) }
    }

    pub fn function(&self, id: FunctionId) -> &str {
        &self.functions[id.index()]
    }

    pub fn function_id(&self, name: &str) -> Option<FunctionId> {
        self.function_ids.get(name).copied()
    }

    /// One for each member of a record or union.
    pub(crate) fn members(&self, shape: ShapeId) -> Vec<String> {
        let fields = self.unit.type_of(shape).fields();
        let name = |at: usize| fields.get(at).map(|field| field.name.clone()).unwrap_or_default();
        distinct((0..self.unit.shapes[shape].members().len()).map(name))
    }

    pub(crate) fn callees(&self, choices: &[CalleeId]) -> Vec<String> {
        distinct(choices.iter().map(|&id| match &self.unit.callees[id] {
            Callee::Existing { name } | Callee::Helper { name, .. } => name.clone(),
            Callee::Stub(stub) => self.unit.stubs[*stub].name.clone(),
        }))
    }

    pub(crate) fn spellings(&self, choices: &[ShapeId]) -> Vec<String> {
        distinct(choices.iter().map(|&id| self.unit.type_of(id).spelling.clone()))
    }
}
