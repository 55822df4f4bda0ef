//! Tests on C sources, judged by running the compiled code.

mod concolic;
mod equivalence;
mod programs;
mod proofs;
mod soundness;

use casewright_executor::Image;
use casewright_instrument::Built;
use casewright_model::{Edge, Effort, FunctionId, Goal, GoalId, GoalKind, Runner, Test, Unit};
use casewright_symbolic::Concolic;

const AMPLE: Effort = Effort { work: 5000, time: None };

struct Subject {
    unit: Unit,
    built: Built,
}

impl Subject {
    /// With no `entries`, every public function is one.
    fn new(source: &str, entries: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("subject.c");
        std::fs::write(&path, source).unwrap();
        let file = casewright_frontend::source_file(&path, &[], folder.path()).unwrap();
        let functions = entries.iter().map(|&name| name.into()).collect();
        let options = casewright_frontend::Options { functions, ..Default::default() };
        let analysis =
            casewright_frontend::analyse(&[&casewright_frontend::parse(&file).unwrap()], &options).unwrap();
        let bitcode = casewright_instrument::compile(&file, Some(&analysis.thunk)).unwrap();
        let built =
            casewright_instrument::build(&analysis.unit, &[bitcode], &[GoalKind::Branch, GoalKind::Mcdc])
                .unwrap();
        Self { unit: analysis.unit, built }
    }

    fn concolic(&self) -> Concolic<'_> {
        Concolic::new(&self.unit, &self.built.program, &self.built.ir).unwrap()
    }

    fn function(&self, name: &str) -> FunctionId {
        self.unit.function_ids().find(|&id| self.unit.functions[id].name == name).unwrap()
    }

    fn line(&self, goal: &Goal) -> u32 {
        self.built.program.places[goal.place].line
    }

    fn infeasible(&self, effort: Effort) -> Vec<(&Goal, String)> {
        let program = &self.built.program;
        let goals: Vec<GoalId> = (0..program.goals.len()).map(GoalId::new).collect();
        let proved = casewright_symbolic::prove(&self.unit, program, &self.built.ir, &goals, effort);
        proved.into_iter().map(|(goal, reason)| (&program.goals[goal], reason)).collect()
    }

    /// Lets `work` run tests natively, and gives the lists of edges that it returns.
    fn natively(&self, work: impl FnOnce(&mut dyn Runner) -> Vec<Vec<Edge>>) -> Vec<Vec<Edge>> {
        let image = Image::link(&self.unit, &self.built).unwrap();
        let worker =
            image.spawn(&self.unit, &self.built.program, |machine, link| link.send(&work(machine)).unwrap());
        worker.unwrap().recv().unwrap()
    }

    /// The edges that each test takes, in order of number.
    fn edges_taken(&self, tests: &[Test]) -> Vec<Vec<Edge>> {
        self.natively(|runner| {
            let run = |test| {
                runner.run(test);
                let mut edges: Vec<Edge> = runner.trace().edges().collect();
                edges.sort_unstable();
                edges
            };
            tests.iter().map(run).collect()
        })
    }
}
