//! What the tests call things, where that differs from what the source calls them.

use std::collections::BTreeSet;

use casewright_model::{Callee, CalleeId, GlobalId, Program, Stub, StubOrigin, Unit};

use crate::c::number::STANDARD_NAMES;
use crate::names::{Scope, identifier};
use crate::support;

const KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern float for goto if inline int long nullptr register restrict return short signed sizeof static struct \
    switch typedef typeof union unsigned void volatile while main linux unix";

/// What the support code, the profile's runtime or the sanitizers call: a stub must not take its place.
const NEEDED_BY_RUNTIMES: &str = "close fcntl fork fstat getenv getpid mkdir mmap munmap open read setenv signal \
    sleep stat time waitpid write";

pub struct StubNames {
    /// The C function.
    pub function: String,
    /// What `ANSWERS` and `EXPECT_CALL` call it.
    pub label: String,
}

pub struct Context<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    /// What no variable of ours may be called.
    pub taken: BTreeSet<String>,
    pub stubs: Vec<StubNames>,
    /// The name of the file's own `main`, if it has one.
    pub main: Option<String>,
}

/// Whether calls reach the stub under another name than their own.
pub fn is_redirected(stub: &Stub) -> bool {
    match stub.origin {
        StubOrigin::Undefined => NEEDED_BY_RUNTIMES.split_whitespace().any(|name| name == stub.symbol),
        StubOrigin::System | StubOrigin::Replaced => true,
        StubOrigin::Callback => false,
    }
}

impl<'a> Context<'a> {
    pub fn new(unit: &'a Unit, program: &'a Program) -> Self {
        let mut taken = unit.taken_names.clone();
        taken.extend(KEYWORDS.split_whitespace().chain(support::macro_names()).map(String::from));
        taken.extend(STANDARD_NAMES.map(|(name, _)| name.to_owned()));
        taken.extend(unit.globals.iter().map(|global| global.name.clone()));
        taken.extend(unit.callees.iter().filter_map(|callee| match callee {
            Callee::Helper { name, .. } => Some(name.clone()),
            _ => None,
        }));

        let mut scope = Scope::new(&taken);
        let has_main = unit.taken_names.contains("main")
            || unit.functions.iter().any(|function| function.name == "main")
            || program.routines.iter().any(|routine| routine.name == "main");
        let main = has_main.then(|| scope.fresh("program_main"));
        let name_stub = |stub: &Stub| {
            let stem = identifier(&stub.name);
            let function = match stub.origin {
                _ if is_redirected(stub) => scope.fresh(&format!("stub_{stem}")),
                StubOrigin::Callback => scope.fresh(&stem),
                _ => main.as_ref().filter(|_| stub.name == "main").unwrap_or(&stub.name).clone(),
            };
            let label = if stub.origin == StubOrigin::Callback { &function } else { &stub.name };
            let answer = scope.fresh(&format!("{label}_answer"));
            // Macros may have changed the name's meaning, and they paste `_answer` to it.
            let is_usable = answer == format!("{label}_answer") && stub.symbol == stub.name;
            let label = if is_usable || stub.origin == StubOrigin::Callback {
                label.clone()
            } else {
                scope.fresh(&format!("{stem}_stub"))
            };
            StubNames { function, label }
        };
        let stubs: Vec<StubNames> = unit.stubs.iter().map(name_stub).collect();
        taken.extend(stubs.iter().flat_map(|stub| [stub.function.clone(), format!("{}_answer", stub.label)]));
        taken.extend(main.clone());
        Self { unit, program, taken, stubs, main }
    }

    /// The function as it is written in a call.
    pub fn function_name(&self, name: &str) -> String {
        let replaced =
            self.unit.stubs.iter().position(|stub| stub.origin == StubOrigin::Replaced && stub.name == name);
        match (&self.main, replaced) {
            (Some(main), _) if name == "main" => main.clone(),
            (_, Some(stub)) => self.stubs[stub].function.clone(),
            _ if self.unit.behind_macros.contains(name)
                || support::macro_names().any(|ours| ours == name) =>
            {
                format!("({name})")
            }
            _ => name.into(),
        }
    }

    pub fn callee_name(&self, callee: CalleeId) -> String {
        match &self.unit.callees[callee] {
            Callee::Existing { name } | Callee::Helper { name, .. } => self.function_name(name),
            Callee::Stub(stub) => self.stubs[stub.index()].function.clone(),
        }
    }

    /// A constant that the tests define is set through a second, writable name.
    pub fn global_name(&self, id: GlobalId) -> String {
        let global = &self.unit.globals[id];
        if global.qualifiers.contains("const") {
            format!("writable_{}", global.name)
        } else {
            global.name.clone()
        }
    }
}
