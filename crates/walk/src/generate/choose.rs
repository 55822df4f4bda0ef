//! What each generator does at a vertex.

use super::search::{Finding, Search};
use super::spec::Strategy;
use super::stop::{Agenda, Phase};
use super::{Client, Machine};
use crate::error::{Error, Result, refuse};
use crate::plan::{Goals, Obstacles, Origin, Planner};
use crate::script::{Simulator, Valuation};

/// `quick_random` draws its next goal from those near the nearest. The effort is shared among all
/// elements, so that in a small model every goal is near.
const QUICK_EFFORT: usize = 1_000_000;
const MAX_QUICK_BREADTH: usize = 2000;
const GOALS_NAMED: usize = 10;

fn phases(agendas: &[Agenda]) -> impl Iterator<Item = &Phase> {
    agendas.iter().filter_map(Agenda::phase)
}

impl Machine {
    pub(super) fn choose(&mut self) -> Result<usize> {
        let Some(here) = self.progress.here else { return Ok(self.start) };
        let model = self.current_model();
        if self.progress.agendas[model].has_failed {
            self.progress.route.clear();
            return Ok(self.unentered_start().expect("a failed model is left only by a leap"));
        }
        if self.graph[here].is_edge {
            return Ok(self.graph.target(here));
        }
        if let Some(next) = self.follow_route()? {
            return Ok(next);
        }
        let first_unfinished = self.progress.agendas.iter().position(|agenda| agenda.phase().is_some());
        if let Some(start) =
            self.unentered_start().filter(|&s| Some(self.graph.model_of(s)) == first_unfinished)
        {
            return Ok(start);
        }
        if self.progress.idle > self.progress.patience {
            self.progress.patience *= 2;
            if let Some(error) = self.hopeless(here)? {
                return self.unentered_start().ok_or(error);
            }
        }
        let agenda = &self.progress.agendas[model];
        if let Some(edge) = agenda.phase().and_then(Phase::next_on_path) {
            return self.predefined(here, edge);
        }
        let strategy = agenda.strategy().unwrap_or(Strategy::Quick);
        if !matches!(strategy, Strategy::Random | Strategy::Weighted) {
            self.plan_route(here, strategy)?;
            if let Some(next) = self.follow_route()? {
                return Ok(next);
            }
            // A client may still open a guard, so it is given until the patience runs out.
            if self.client == Client::Absent
                && let Some(error) = self.hopeless(here)?
            {
                return self.unentered_start().ok_or(error);
            }
        }
        match self.wander(here, strategy)?.or_else(|| self.unentered_start()) {
            Some(next) => Ok(next),
            None => Err(self.dead_end(here)),
        }
    }

    /// The own start of the first unfinished model that the walk has not been in.
    pub(super) fn unentered_start(&self) -> Option<usize> {
        let waits =
            |&model: &usize| !self.progress.entered[model] && self.progress.agendas[model].phase().is_some();
        (0..self.graph.models.len()).filter(waits).find_map(|model| self.graph.starts[model])
    }

    fn is_open(&mut self, element: usize) -> Result<bool> {
        self.variables.allow(&self.graph, &self.program, element)
    }

    /// The real guard has the last word, whatever planning made of it.
    fn follow_route(&mut self) -> Result<Option<usize>> {
        let Some(next) = self.progress.route.pop_front() else { return Ok(None) };
        if self.is_open(next)? {
            return Ok(Some(next));
        }
        self.progress.route.clear();
        Ok(None)
    }

    fn predefined(&mut self, here: usize, edge: usize) -> Result<usize> {
        let place = self.graph.locate(edge);
        if self.graph.source(edge) != Some(here) {
            refuse!("{place}: it is next on the predefined path, but does not leave {}", self.graph[here]);
        }
        if !self.is_open(edge)? {
            refuse!("{place}: it is next on the predefined path, but [{}] is false", self.graph[edge].guard);
        }
        Ok(edge)
    }

    /// `None` if guards cannot be foreseen.
    fn valuation(&mut self) -> Option<Valuation> {
        if self.simulator.is_full() {
            self.simulator = Simulator::new(&self.program);
        }
        let is_predictable = self.simulator.unpredictable().is_none();
        is_predictable.then(|| self.simulator.capture(&mut self.variables).ok()).flatten()
    }

    /// Searches for the goals of `model`, or of all models.
    fn search(
        &mut self,
        here: usize,
        valuation: Option<Valuation>,
        model: Option<usize>,
        breadth: usize,
    ) -> Result<Finding> {
        let agendas = &self.progress.agendas;
        let agendas = model.map_or(&agendas[..], |model| &agendas[model..=model]);
        let Self { graph, simulator, rng, limits, .. } = self;
        let search = Search { graph, simulator, max_states: limits.max_states, breadth, rng };
        search.run(here, valuation, |element| phases(agendas).any(|phase| phase.wants(element)))
    }

    fn plan_route(&mut self, here: usize, strategy: Strategy) -> Result<()> {
        let has_goals = |phase: &Phase| phase.open_goals().next().is_some() || phase.next_on_path().is_some();
        if self.progress.is_fruitless || !phases(&self.progress.agendas).any(has_goals) {
            return Ok(());
        }
        let valuation = self.valuation();
        if let Some(valuation) = valuation.filter(|_| strategy == Strategy::Shortest) {
            self.plan_tour(here, valuation)?;
        }
        let own =
            Some(self.current_model()).filter(|&m| self.progress.agendas[m].phase().is_some_and(has_goals));
        let breadth = if strategy == Strategy::Quick {
            (QUICK_EFFORT / self.graph.elements.len()).min(MAX_QUICK_BREADTH)
        } else {
            0
        };
        let others = (self.graph.models.len() > 1).then_some(None);
        for model in own.map(Some).into_iter().chain(others) {
            if self.progress.route.is_empty()
                && let Finding::Route(route) = self.search(here, valuation, model, breadth)?
            {
                self.progress.route = route.into();
            }
        }
        self.progress.is_fruitless = self.progress.route.is_empty();
        Ok(())
    }

    /// The shortest tour of what all models still want. A client cannot be told to start again,
    /// so of several tests the longest is taken.
    fn plan_tour(&mut self, here: usize, valuation: Valuation) -> Result<()> {
        let goals =
            Goals::AnyOf(phases(&self.progress.agendas).flat_map(Phase::open_goals).cloned().collect());
        let mut planner = Planner { graph: &self.graph, simulator: &mut self.simulator, limits: self.limits };
        let tests = planner.plan(&goals, Origin::At(here), valuation)?.tests;
        let mut is_target = false;
        for element in tests.into_iter().max_by_key(Vec::len).unwrap_or_default() {
            if !std::mem::replace(&mut is_target, self.graph[element].is_edge) {
                self.progress.route.push_back(element);
            }
        }
        Ok(())
    }

    /// Why the walk can never end, if no goal is within reach and nothing else would end it.
    fn hopeless(&mut self, here: usize) -> Result<Option<Error>> {
        if phases(&self.progress.agendas).any(Phase::is_content_to_wander) {
            return Ok(None);
        }
        let valuation = if self.client == Client::ChangesGuards { None } else { self.valuation() };
        let Finding::Nothing { reached, searched } = self.search(here, valuation, None, 0)? else {
            return Ok(None);
        };
        let obstacles = Obstacles::new(&self.graph, &self.simulator, &reached, searched);
        let origin = self.graph[here].title();
        let text = self.open_goals(|goal| format!(": {}", obstacles.why(goal, origin)));
        Ok(Some(Error::Stuck(format!(
            "{}: from {origin} on, the stop condition can no longer be met{text}",
            self.graph.file()
        ))))
    }

    fn dead_end(&self, here: usize) -> Error {
        let guard = |&edge: &usize| format!("[{}] of {}", self.graph[edge].guard, self.graph[edge].title());
        let guards: Vec<String> = self.graph.edges_from(here).iter().map(guard).collect();
        let cause = match guards.is_empty() {
            true => "no edge leaves it".into(),
            false => format!("every guard out of it is false: {}", guards.join(", ")),
        };
        let goals = self.open_goals(|_| String::new());
        Error::Stuck(format!("{}: the walk is at a dead end, as {cause}{goals}", self.graph.locate(here)))
    }

    /// A line for each of the first open goals.
    fn open_goals(&self, reason: impl Fn(usize) -> String) -> String {
        let mut goals = phases(&self.progress.agendas).flat_map(Phase::open_goals).map(|goal| goal[0]);
        let line = |goal| format!("\n  not covered: {}{}", self.graph.describe(goal), reason(goal));
        let named: String = goals.by_ref().take(GOALS_NAMED).map(line).collect();
        match goals.count() {
            0 => named,
            more => format!("{named}\n  and {more} more"),
        }
    }

    fn open_edges(&mut self, vertex: usize) -> Result<Vec<usize>> {
        let mut open = Vec::new();
        for &edge in self.graph.edges_from(vertex) {
            if self.variables.allow(&self.graph, &self.program, edge)? {
                open.push(edge);
            }
        }
        Ok(open)
    }

    /// A random step. Staying is as likely as each jump that would be of some use.
    fn wander(&mut self, here: usize, strategy: Strategy) -> Result<Option<usize>> {
        let edges = self.open_edges(here)?;
        let mut jumps = Vec::new();
        if edges.is_empty() || !self.progress.has_just_jumped {
            for twin in self.graph.twins(here).collect::<Vec<_>>() {
                let is_wanted = phases(&self.progress.agendas).any(|phase| phase.wants(twin));
                if is_wanted || !self.graph[twin].actions.is_empty() || !self.open_edges(twin)?.is_empty() {
                    jumps.push(twin);
                }
            }
        }
        let Some(choice) = self.rng.choice(0..jumps.len() + usize::from(!edges.is_empty())) else {
            return Ok(None);
        };
        match jumps.get(choice) {
            Some(&twin) => Ok(Some(twin)),
            None if strategy == Strategy::Weighted && edges.len() > 1 => {
                self.weighted(here, &edges).map(Some)
            }
            None => Ok(self.rng.choice(edges)),
        }
    }

    /// Edges without a weight share what the others leave.
    fn weighted(&mut self, here: usize, edges: &[usize]) -> Result<usize> {
        let stated = |edge: usize| Some(self.graph[edge].weight).filter(|&weight| weight > 0.0);
        let sum: f64 = edges.iter().filter_map(|&edge| stated(edge)).sum();
        if sum > 1.0 + 1e-9 {
            refuse!(
                "{}: the weights of its edges add up to {sum}, which is more than 1",
                self.graph.locate(here)
            );
        }
        let unweighted = edges.iter().filter(|&&edge| stated(edge).is_none()).count();
        let mut left = self.rng.f64() * if unweighted == 0 { sum } else { 1.0 };
        let drawn = edges.iter().find(|&&edge| {
            left -= stated(edge).unwrap_or_else(|| (1.0 - sum) / unweighted as f64);
            left < 0.0
        });
        Ok(*drawn.unwrap_or(&edges[0]))
    }
}
