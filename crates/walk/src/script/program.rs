//! The scripts of a graph, each placed in its scope, and the variables of a walk in progress.

use rustc_hash::FxHashSet;

use super::engine::{COMMON, Datum, Engine, Failure};
use super::tokens::{Kind, Token, tokens};
use crate::error::{Error, Result};
use crate::graph::Graph;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Script {
    pub scope: usize,
    pub code: String,
}

#[derive(Default)]
pub struct ElementScripts {
    pub guard: Option<Script>,
    pub actions: Vec<Script>,
}

pub struct Program {
    /// Each model's own actions.
    pub set_up: Vec<Vec<Script>>,
    pub elements: Vec<ElementScripts>,
    /// The names that each model uses in scripts without `global.`.
    own_names: Vec<FxHashSet<String>>,
}

impl Program {
    pub fn new(graph: &Graph) -> Self {
        let own_names = (graph.models.iter().zip(&graph.spans))
            .map(|(model, span)| {
                let of_elements =
                    graph.elements[span.clone()].iter().flat_map(|e| e.actions.iter().chain([&e.guard]));
                let own = model.actions.iter().chain(of_elements).filter(|text| !text.contains("global."));
                own.flat_map(|text| bare_names(text))
                    .collect::<FxHashSet<_>>()
                    .into_iter()
                    .map(String::from)
                    .collect()
            })
            .collect();
        let mut program = Self { set_up: vec![], elements: vec![], own_names };
        let all =
            |model, texts: &[String]| texts.iter().filter_map(|text| program.place(model, text)).collect();
        let set_up =
            graph.models.iter().enumerate().map(|(index, model)| all(index, &model.actions)).collect();
        let elements = (graph.elements.iter().enumerate())
            .map(|(index, element)| ElementScripts {
                guard: program.place(graph.model_of(index), &element.guard),
                actions: all(graph.model_of(index), &element.actions),
            })
            .collect();
        (program.set_up, program.elements) = (set_up, elements);
        program
    }

    /// GraphWalker runs a script that says `global.` wholly in the common scope. So do we, unless
    /// it also uses a variable of its model: then it stays there, and `global` is an object.
    fn place(&self, model: usize, text: &str) -> Option<Script> {
        tokens(text).next()?;
        let mut code = text.trim().to_owned();
        // A top-level `let` could be run only once, and its variable could not be read back.
        let lexical: Vec<Token> =
            tokens(text.trim()).filter(|t| t.depth == 0 && matches!(t.text, "let" | "const")).collect();
        for token in lexical.iter().rev() {
            code.replace_range(token.start..token.start + token.text.len(), "var");
        }
        let is_global = tokens(text).any(|token| token.text == "global");
        if is_global && !bare_names(text).any(|name| self.own_names[model].contains(name)) {
            return Some(Script { scope: COMMON, code });
        }
        Some(Script { scope: model + 1, code })
    }

    /// Every script that does not parse, as a message.
    pub fn syntax_errors(&self, graph: &Graph) -> Vec<Error> {
        let mut engine = None;
        let mut check = |script: &Script| {
            engine.get_or_insert_with(|| Engine::new(0)).compile(COMMON, &script.code).err()
        };
        let mut errors = Vec::new();
        for (model, scripts) in graph.models.iter().zip(&self.set_up) {
            errors.extend(
                scripts.iter().filter_map(|s| Some(failed(&model.to_string(), "action", s, &check(s)?))),
            );
        }
        for (element, scripts) in self.elements.iter().enumerate() {
            let roles = scripts
                .guard
                .iter()
                .map(|s| ("guard", s))
                .chain(scripts.actions.iter().map(|s| ("action", s)));
            errors.extend(
                roles.filter_map(|(role, s)| check(s).map(|f| failed(&graph.locate(element), role, s, &f))),
            );
        }
        errors
    }

    /// Fails on the first script that does not parse.
    pub fn checked(graph: &Graph) -> Result<Self> {
        let program = Self::new(graph);
        program.syntax_errors(graph).into_iter().next().map_or(Ok(program), Err)
    }
}

/// The names that are not properties of something.
fn bare_names(text: &str) -> impl Iterator<Item = &str> {
    let mut after_dot = false;
    tokens(text).filter_map(move |token| {
        let is_bare = token.kind == Kind::Name && !after_dot && super::analysis::may_be_variable(token.text);
        after_dot = token.text == ".";
        is_bare.then_some(token.text)
    })
}

pub fn failed(place: &str, role: &str, script: &Script, failure: &Failure) -> Error {
    Error::Input(format!("{place}: the {role} `{}` fails: {}", script.code, failure.cause))
}

/// The real variables of a walk. The engine starts with the first script.
pub struct Variables {
    pub(super) engine: Option<Engine>,
    seed: u64,
}

impl Variables {
    pub fn new(seed: u64) -> Self {
        Self { engine: None, seed }
    }

    fn engine(&mut self) -> &mut Engine {
        self.engine.get_or_insert_with(|| Engine::new(self.seed))
    }

    pub fn clear(&mut self) {
        self.engine.iter_mut().for_each(Engine::reset);
    }

    fn run(&mut self, scripts: &[Script], place: impl Fn() -> String) -> Result<()> {
        for script in scripts {
            self.engine()
                .run(script.scope, &script.code)
                .map_err(|f| failed(&place(), "action", script, &f))?;
        }
        Ok(())
    }

    /// Runs the actions of all models, in file order.
    pub fn set_up(&mut self, graph: &Graph, program: &Program) -> Result<()> {
        graph
            .models
            .iter()
            .zip(&program.set_up)
            .try_for_each(|(model, all)| self.run(all, || model.to_string()))
    }

    pub fn enter(&mut self, graph: &Graph, program: &Program, element: usize) -> Result<()> {
        self.run(&program.elements[element].actions, || graph.locate(element))
    }

    pub fn allow(&mut self, graph: &Graph, program: &Program, element: usize) -> Result<bool> {
        let Some(guard) = &program.elements[element].guard else { return Ok(true) };
        self.engine()
            .test(guard.scope, &guard.code)
            .map_err(|f| failed(&graph.locate(element), "guard", guard, &f))
    }

    /// Runs a client's script as an action of `model`.
    pub fn execute(&mut self, program: &Program, model: usize, text: &str) -> Result<()> {
        self.run(program.place(model, text).as_slice(), || "setData".into())
    }

    /// The variables of `model`, as text.
    pub fn of_model(&mut self, model: usize) -> Result<Vec<(String, String)>> {
        let Some(engine) = &mut self.engine else { return Ok(Vec::new()) };
        engine
            .variables(model + 1)
            .map_err(|f| Error::Input(format!("cannot show the variables: {}", f.cause)))
    }

    pub(super) fn get(&mut self, scope: usize, name: &str) -> std::result::Result<Datum, Failure> {
        self.engine.as_mut().map_or(Ok(Datum::Unset), |engine| engine.get(scope, name))
    }
}
