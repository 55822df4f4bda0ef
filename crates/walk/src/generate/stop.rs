//! Stop conditions bound to a model, and how far a walk has got with them.

use std::time::Duration;

use casewright_files::suggestion;
use rustc_hash::FxHashMap;

use super::spec::{self, Condition, Strategy};
use crate::error::{Result, refuse};
use crate::graph::Graph;
use crate::model::Element;

/// What conditions look at besides visits.
#[derive(Clone, Copy)]
pub struct Moment {
    pub on_vertex: bool,
    pub length: u64,
    pub elapsed: Duration,
}

/// Goals, each met by visiting any one of its elements, of which a number is needed.
#[derive(Clone)]
pub struct Tally {
    goals: Vec<Vec<usize>>,
    goals_of: FxHashMap<usize, Vec<usize>>,
    met: Vec<bool>,
    /// By element, from `first` on: how many unmet goals it would meet. Searches ask this all the time.
    wanted: Vec<u32>,
    first: usize,
    count: usize,
    needed: usize,
    /// A `reached_*` condition: it may end on an edge, and ignores visits under earlier generators.
    is_arrival: bool,
}

#[derive(Clone)]
enum Stop {
    All(Vec<Stop>),
    Any(Vec<Stop>),
    /// Index into the phase's tallies.
    Visits(usize),
    Length(u64),
    Time(Duration),
    Path,
    Never,
}

/// One generator with its condition.
#[derive(Clone)]
pub struct Phase {
    pub strategy: Strategy,
    stop: Stop,
    tallies: Vec<Tally>,
    /// The edges of a predefined path that are still to come, the next one last.
    path: Vec<usize>,
}

/// The generators of one model.
#[derive(Clone)]
pub struct Agenda {
    phases: Vec<Phase>,
    done: usize,
    pub has_failed: bool,
}

impl Tally {
    fn new(goals: Vec<Vec<usize>>, percent: u64, is_arrival: bool) -> Self {
        let mut goals_of = FxHashMap::<usize, Vec<usize>>::default();
        for (goal, elements) in goals.iter().enumerate() {
            elements.iter().for_each(|&element| goals_of.entry(element).or_default().push(goal));
        }
        let needed = (goals.len() * percent as usize).div_ceil(100);
        let first = goals_of.keys().copied().min().unwrap_or(0);
        let elements = first..=goals_of.keys().copied().max().unwrap_or(0);
        let wanted = elements.map(|element| goals_of.get(&element).map_or(0, Vec::len) as u32).collect();
        Self { met: vec![false; goals.len()], wanted, first, goals, goals_of, count: 0, needed, is_arrival }
    }

    fn is_open(&self) -> bool {
        self.count < self.needed
    }

    fn visit(&mut self, element: usize) -> bool {
        let before = self.count;
        for &goal in self.goals_of.get(&element).into_iter().flatten() {
            if !std::mem::replace(&mut self.met[goal], true) {
                self.count += 1;
                self.goals[goal].iter().for_each(|&way| self.wanted[way - self.first] -= 1);
            }
        }
        self.count > before
    }
}

impl Phase {
    fn bind(&mut self, graph: &Graph, model: usize, condition: &Condition) -> Result<Stop> {
        let span = graph.spans[model].clone();
        let each = |counts: &dyn Fn(&Element) -> bool| {
            span.clone().filter(|&element| counts(&graph[element])).map(|element| vec![element]).collect()
        };
        let mut bind_all = |parts: &[Condition]| {
            parts.iter().map(|part| self.bind(graph, model, part)).collect::<Result<_>>()
        };
        let tally = match condition {
            Condition::All(parts) => return bind_all(parts).map(Stop::All),
            Condition::Any(parts) => return bind_all(parts).map(Stop::Any),
            Condition::Length(length) => return Ok(Stop::Length(*length)),
            Condition::Seconds(seconds) => return Ok(Stop::Time(Duration::from_secs(*seconds))),
            Condition::Never => return Ok(Stop::Never),
            Condition::PredefinedPath => {
                self.path = predefined_path(graph, model)?;
                return Ok(Stop::Path);
            }
            Condition::EdgeCoverage(percent) => Tally::new(each(&|e| e.is_edge), *percent, false),
            Condition::VertexCoverage(percent) => Tally::new(each(&|e| !e.is_edge), *percent, false),
            Condition::DependencyCoverage(least) => {
                Tally::new(each(&|e| e.is_edge && e.dependency >= *least as f64), 100, false)
            }
            Condition::RequirementCoverage(percent) => {
                Tally::new(graph.requirements(span.clone()).into_values().collect(), *percent, false)
            }
            Condition::ReachedVertex(name) => {
                arrival(graph, model, "vertex", name, |e| if graph[e].is_edge { "" } else { &graph[e].name })?
            }
            Condition::ReachedEdge(name) => {
                arrival(graph, model, "edge", name, |e| if graph[e].is_edge { &graph[e].name } else { "" })?
            }
            Condition::ReachedSharedState(name) => {
                arrival(graph, model, "shared state", name, |e| &graph[e].shared_state)?
            }
        };
        self.tallies.push(tally);
        Ok(Stop::Visits(self.tallies.len() - 1))
    }

    /// From 0 to 1, which is reached only when the condition holds.
    fn fulfilment(&self, stop: &Stop, now: Moment) -> f64 {
        let share = |part: f64, whole: f64, may_end: bool| match part >= whole {
            true if may_end => 1.0,
            true => 0.999,
            false => part / whole,
        };
        match stop {
            Stop::All(parts) => parts.iter().map(|part| self.fulfilment(part, now)).fold(1.0, f64::min),
            Stop::Any(parts) => parts.iter().map(|part| self.fulfilment(part, now)).fold(0.0, f64::max),
            Stop::Visits(index) => {
                let tally = &self.tallies[*index];
                share(tally.count as f64, tally.needed as f64, now.on_vertex || tally.is_arrival)
            }
            Stop::Length(length) => share(now.length as f64, *length as f64, now.on_vertex),
            Stop::Time(time) => share(now.elapsed.as_secs_f64(), time.as_secs_f64(), now.on_vertex),
            Stop::Path => f64::from(self.path.is_empty() && now.on_vertex),
            Stop::Never => 0.0,
        }
    }

    fn needs_goals(&self, stop: &Stop) -> bool {
        match stop {
            Stop::All(parts) => parts.iter().any(|part| self.needs_goals(part)),
            Stop::Any(parts) => parts.iter().all(|part| self.needs_goals(part)),
            Stop::Visits(index) => self.tallies[*index].is_open(),
            Stop::Path => true,
            Stop::Length(_) | Stop::Time(_) | Stop::Never => false,
        }
    }

    /// Whether walking on is of any use without meeting another goal.
    pub fn is_content_to_wander(&self) -> bool {
        !self.needs_goals(&self.stop)
    }

    pub fn wants(&self, element: usize) -> bool {
        let is_new = |tally: &Tally| tally.wanted.get(element.wrapping_sub(tally.first)) > Some(&0);
        self.next_on_path() == Some(element)
            || self.tallies.iter().any(|tally| tally.is_open() && is_new(tally))
    }

    pub fn open_goals(&self) -> impl Iterator<Item = &Vec<usize>> {
        let open = self.tallies.iter().filter(|tally| tally.is_open());
        open.flat_map(|tally| tally.goals.iter().zip(&tally.met))
            .filter(|(_, met)| !**met)
            .map(|(goal, _)| goal)
    }

    pub fn next_on_path(&self) -> Option<usize> {
        self.path.last().copied()
    }
}

/// The name is looked for in the model itself, and then in the others.
fn arrival<'a>(
    graph: &Graph,
    model: usize,
    kind: &str,
    name: &str,
    name_of: impl Fn(usize) -> &'a str,
) -> Result<Tally> {
    for span in [graph.spans[model].clone(), 0..graph.elements.len()] {
        let found: Vec<usize> =
            span.filter(|&element| !name.is_empty() && name_of(element) == name).collect();
        if !found.is_empty() {
            return Ok(Tally::new(vec![found], 100, true));
        }
    }
    let hint = suggestion(name, (0..graph.elements.len()).map(name_of));
    refuse!("{}: the stop condition names the {kind} {name:?}, but there is none{hint}", graph.models[model])
}

fn predefined_path(graph: &Graph, index: usize) -> Result<Vec<usize>> {
    let model = &graph.models[index];
    if graph.models.iter().all(|model| model.predefined_path.is_empty()) {
        refuse!("{model}: predefined_path needs a list of predefinedPathEdgeIds");
    }
    let edges = graph.spans[index].clone().filter(|&element| graph[element].is_edge);
    let by_id: FxHashMap<&str, usize> = edges.map(|edge| (graph[edge].id.as_str(), edge)).collect();
    let edge = |id: &String| match by_id.get(id.as_str()) {
        Some(&edge) => Ok(edge),
        None => refuse!("{model}: the predefined path has {id}, which is not the id of an edge"),
    };
    model.predefined_path.iter().rev().map(edge).collect()
}

impl Agenda {
    /// A model without a generator asks for nothing, and is only walked through.
    pub fn of(graph: &Graph, index: usize) -> Result<Self> {
        let model = &graph.models[index];
        let parsed = match spec::parse(&model.generator) {
            Ok(parsed) => parsed,
            Err(cause) => refuse!("{model}: in the generator `{}`, {cause}", model.generator),
        };
        let mut phases = Vec::new();
        for (strategy, condition) in parsed {
            let mut phase = Phase { strategy, stop: Stop::Never, tallies: Vec::new(), path: Vec::new() };
            phase.stop = phase.bind(graph, index, &condition)?;
            phases.push(phase);
        }
        Ok(Self { phases, done: 0, has_failed: false })
    }

    /// `None` once the model is finished.
    pub fn phase(&self) -> Option<&Phase> {
        self.phases.get(self.done).filter(|_| !self.has_failed)
    }

    /// The running generator, or the last one of a finished model.
    pub fn strategy(&self) -> Option<Strategy> {
        self.phase().or(self.phases.last()).map(|phase| phase.strategy)
    }

    /// True if the visit meets a goal.
    pub fn visit(&mut self, element: usize) -> bool {
        let mut is_progress = false;
        for (ahead, phase) in self.phases[self.done..].iter_mut().enumerate() {
            for tally in phase.tallies.iter_mut().filter(|tally| ahead == 0 || !tally.is_arrival) {
                is_progress |= tally.visit(element);
            }
            is_progress |= ahead == 0 && phase.path.pop_if(|next| *next == element).is_some();
        }
        is_progress
    }

    /// Moves past the generators whose conditions hold. True if there were any.
    pub fn settle(&mut self, here: usize, now: Moment) -> bool {
        let before = self.done;
        while self.phase().is_some() && self.fulfilment(now) >= 1.0 {
            self.done += 1;
            self.visit(here);
        }
        self.done > before
    }

    pub fn fulfilment(&self, now: Moment) -> f64 {
        self.phases.get(self.done).map_or(1.0, |phase| phase.fulfilment(&phase.stop, now))
    }
}
