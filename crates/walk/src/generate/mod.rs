//! A walk made one step at a time by GraphWalker's generators and stop conditions.

mod choose;
mod search;
pub mod spec;
mod stop;

use std::collections::{BTreeSet, VecDeque};
use std::time::Instant;

use fastrand::Rng;
pub use stop::Agenda;
use stop::Moment;

use crate::error::{Error, Result, refuse};
use crate::graph::Graph;
use crate::plan::Limits;
use crate::script::{Program, Simulator, Variables};

/// Who else can change the variables, which decides whether a closed guard may yet open.
#[derive(Clone, Copy, PartialEq)]
enum Client {
    Absent,
    Watching,
    ChangesGuards,
}

pub struct Machine {
    pub graph: Graph,
    pub variables: Variables,
    pub progress: Progress,
    program: Program,
    simulator: Simulator,
    /// The agendas as they are before the first step.
    fresh: Vec<Agenda>,
    start: usize,
    limits: Limits,
    rng: Rng,
    client: Client,
}

/// Everything that a restart clears.
pub struct Progress {
    pub agendas: Vec<Agenda>,
    pub visits: Vec<u64>,
    pub entered: Vec<bool>,
    /// By model and key.
    pub failed_requirements: BTreeSet<(usize, String)>,
    pub length: u64,
    here: Option<usize>,
    has_just_jumped: bool,
    /// The edges and jumps that a generator has decided on.
    route: VecDeque<usize>,
    /// No goal was within reach when last looked for, and nothing has happened to change that.
    is_fruitless: bool,
    /// Steps since a goal was last met, and the count at which to ask whether one still can be.
    idle: usize,
    patience: usize,
    began: Instant,
}

impl Progress {
    fn new(graph: &Graph, agendas: &[Agenda]) -> Self {
        Self {
            agendas: agendas.to_vec(),
            visits: vec![0; graph.elements.len()],
            entered: vec![false; graph.models.len()],
            failed_requirements: BTreeSet::new(),
            length: 0,
            here: None,
            has_just_jumped: false,
            route: VecDeque::new(),
            is_fruitless: false,
            idle: 0,
            patience: 50 + 4 * graph.elements.len(),
            began: Instant::now(),
        }
    }
}

impl Machine {
    /// Runs the models' own actions. Random choices follow `limits.seed`.
    pub fn new(graph: Graph, limits: Limits) -> Result<Self> {
        let start = graph.start()?;
        if graph.models.iter().all(|model| model.generator.trim().is_empty()) {
            refuse!("{}: no model has a generator, such as random(edge_coverage(100))", graph.file());
        }
        let fresh =
            (0..graph.models.len()).map(|model| Agenda::of(&graph, model)).collect::<Result<Vec<_>>>()?;
        let program = Program::checked(&graph)?;
        let mut variables = Variables::new(limits.seed);
        variables.set_up(&graph, &program)?;
        Ok(Self {
            progress: Progress::new(&graph, &fresh),
            simulator: Simulator::new(&program),
            rng: Rng::with_seed(limits.seed),
            client: Client::Absent,
            graph,
            variables,
            program,
            fresh,
            start,
            limits,
        })
    }

    /// For a walk whose variables a client may change between steps.
    pub fn online(graph: Graph, limits: Limits) -> Result<Self> {
        Ok(Self { client: Client::Watching, ..Self::new(graph, limits)? })
    }

    pub fn current_model(&self) -> usize {
        self.graph.model_of(self.progress.here.unwrap_or(self.start))
    }

    fn moment(&self) -> Moment {
        let on_vertex = self.progress.here.is_some_and(|here| !self.graph[here].is_edge);
        Moment { on_vertex, length: self.progress.length, elapsed: self.progress.began.elapsed() }
    }

    /// How near the current model's stop condition is to being met, from 0 to 1.
    pub fn fulfilment(&self) -> f64 {
        self.progress.agendas[self.current_model()].fulfilment(self.moment())
    }

    /// An edge has been passed only once its target is reached.
    pub fn has_passed(&self, element: usize) -> bool {
        self.progress.visits[element]
            > u64::from(self.graph[element].is_edge && self.progress.here == Some(element))
    }

    pub fn has_next(&self) -> bool {
        let agendas = &self.progress.agendas;
        if agendas[self.current_model()].has_failed {
            return self.unentered_start().is_some();
        }
        self.progress.here.is_none() || agendas.iter().any(|agenda| agenda.phase().is_some())
    }

    /// Moves to the next element. Its actions wait for [`Self::act`].
    pub fn advance(&mut self) -> Result<usize> {
        if !self.has_next() {
            return Err(Error::Stuck("the walk has ended; there are no more steps".into()));
        }
        let next = self.choose()?;
        let progress = &mut self.progress;
        let before = progress.here.replace(next);
        progress.has_just_jumped =
            !self.graph[next].is_edge && before.is_some_and(|e| !self.graph[e].is_edge);
        progress.visits[next] += 1;
        progress.is_fruitless &= std::mem::replace(&mut progress.entered[self.graph.model_of(next)], true);
        progress.length += 1;
        progress.idle += 1;
        let now = self.moment();
        let progress = &mut self.progress;
        for agenda in &mut progress.agendas {
            if agenda.visit(next) {
                (progress.idle, progress.is_fruitless) = (0, false);
            }
            // The rest of a route was meant for a generator that has now ended.
            if agenda.settle(next, now) && agenda.phase().is_some() {
                progress.route.clear();
                progress.is_fruitless = false;
            }
        }
        Ok(next)
    }

    /// Runs the actions of the element that the walk has just moved to.
    pub fn act(&mut self) -> Result<()> {
        self.progress.here.map_or(Ok(()), |here| self.variables.enter(&self.graph, &self.program, here))
    }

    pub fn step(&mut self) -> Result<usize> {
        let element = self.advance()?;
        self.act().map(|()| element)
    }

    /// Runs a client's script. If it changes what guards see, the route is planned afresh.
    pub fn set_data(&mut self, script: &str) -> Result<()> {
        let (before, model) = (self.simulator.capture(&mut self.variables).ok(), self.current_model());
        let outcome = self.variables.execute(&self.program, model, script);
        if before.is_none() || self.simulator.capture(&mut self.variables).ok() != before {
            self.progress.route.clear();
            self.progress.is_fruitless = false;
            self.client = Client::ChangesGuards;
        }
        outcome
    }

    /// Clears the counts and reruns the models' actions. Other variables survive.
    pub fn restart(&mut self) -> Result<()> {
        if self.progress.here.is_none() {
            return Ok(());
        }
        self.progress = Progress::new(&self.graph, &self.fresh);
        self.variables.set_up(&self.graph, &self.program)
    }

    /// Fails the current model, and the requirements of the current element.
    pub fn fail(&mut self) {
        let model = self.current_model();
        self.progress.agendas[model].has_failed = true;
        let keys = self.progress.here.iter().flat_map(|&here| &self.graph[here].requirements);
        self.progress.failed_requirements.extend(keys.map(|key| (model, key.trim().to_owned())));
    }
}
