//! `--cover`: plans a tour, replays it with the real scripts, and says what it left out.

use std::collections::BTreeSet;

use casewright_files::counted;
use fixedbitset::FixedBitSet;

use crate::error::{Error, Result, refuse};
use crate::graph::Graph;
use crate::plan::{Goals, Limits, Obstacles, Origin, Plan, Planner, Size};
use crate::script::{Program, Simulator, Variables};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Criterion {
    Edges,
    Vertices,
    EdgePairs,
    Requirements,
}

impl Criterion {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Edges => "edges",
            Self::Vertices => "vertices",
            Self::EdgePairs => "edge pairs",
            Self::Requirements => "requirements",
        }
    }
}

pub struct Tour {
    pub criterion: Criterion,
    /// Every element visited, test by test.
    pub tests: Vec<Vec<usize>>,
    pub size: Size,
    /// No tour that meets the same goals is smaller. `None` if nothing could be proved.
    pub bound: Option<Size>,
    pub covered: usize,
    /// What was not covered, and why.
    pub gaps: Vec<(String, String)>,
    /// The limit that ended the search, if some gap may be none.
    pub cutoff: Option<String>,
    /// Scripts that fail in some states, which the tour avoids.
    pub warnings: Vec<Error>,
}

pub fn tour(graph: &Graph, program: &Program, criterion: Criterion, limits: Limits) -> Result<Tour> {
    let mut simulator = Simulator::new(program);
    if let Some(script) = simulator.unpredictable() {
        let advice = "no tour can be planned; use --generator";
        refuse!("{}: a guard depends on chance or the clock through `{script}`, so {advice}", graph.file());
    }
    let requirements = graph.requirements(0..graph.elements.len());
    let of_kind =
        |is_edge| (0..graph.elements.len()).filter(move |&e| graph[e].is_edge == is_edge).map(|e| vec![e]);
    let groups: Vec<Vec<usize>> = match criterion {
        Criterion::Edges | Criterion::EdgePairs => of_kind(true).collect(),
        Criterion::Vertices => of_kind(false).collect(),
        Criterion::Requirements if requirements.is_empty() => {
            refuse!("{}: no element has a requirement", graph.file())
        }
        Criterion::Requirements => requirements.values().cloned().collect(),
    };
    let planner = Planner { graph, simulator: &mut simulator, limits };
    let mut builder =
        Builder { planner, program, groups: &groups, in_pairs: criterion == Criterion::EdgePairs };
    let (plan, is_bounded) = builder.plan_all()?;
    replay(graph, program, &plan.tests, |_, _, _| Ok(()))?;

    let is_closed = |&(&element, _): &(&usize, &Error)| !plan.reached[element];
    if let Some((_, error)) = simulator.failures.iter().find(is_closed) {
        return Err(error.clone());
    }
    let obstacles = Obstacles::new(graph, &simulator, &plan.reached, plan.searched);
    let too_long = format!("no test of {} edges reaches it", limits.max_length.unwrap_or_default());
    let keys: Vec<&str> = requirements.keys().copied().collect();
    let mut gaps = Vec::new();
    for (goal, group) in groups.iter().enumerate() {
        let is_reached = group.iter().any(|&element| plan.reached[element]);
        let is_met = if criterion == Criterion::EdgePairs { is_reached } else { plan.met.contains(goal) };
        if !is_met {
            let mut what = graph.describe(group[0]);
            if criterion == Criterion::Requirements {
                what = format!("requirement {} on {what}", keys[goal]);
            }
            gaps.push((
                what,
                if is_reached { too_long.clone() } else { obstacles.why(group[0], "the start") },
            ));
        }
    }
    gaps.extend(missed_pairs(graph, &plan, &too_long));
    Ok(Tour {
        criterion,
        covered: plan.met.count_ones(..),
        tests: plan.tests,
        size: plan.size,
        bound: Some(plan.bound).filter(|_| is_bounded),
        cutoff: plan.cutoff.filter(|_| !gaps.is_empty()),
        gaps,
        warnings: simulator.failures.into_values().collect(),
    })
}

/// The pairs of edges that the plan lacks, and why. `too_long` is the reason for one beyond the length limit.
fn missed_pairs(graph: &Graph, plan: &Plan, too_long: &str) -> Vec<(String, String)> {
    let scope = plan.searched.map(|states| format!(" in the {states} states searched")).unwrap_or_default();
    let gap = |(goal, &(first, second)): (usize, &(usize, usize))| {
        let why = match [first, second].into_iter().find(|&edge| !plan.reached[edge]) {
            Some(edge) => format!("{} cannot be taken", graph[edge].title()),
            None if plan.reachable.contains(goal) => too_long.to_owned(),
            None => format!("the guard [{}] is never true at that point{scope}", graph[second].guard),
        };
        (format!("{} then {}", graph.describe(first), graph.describe(second)), why)
    };
    plan.pairs.iter().enumerate().filter(|&(goal, _)| !plan.met.contains(goal)).map(gap).collect()
}

struct Builder<'a> {
    planner: Planner<'a>,
    program: &'a Program,
    groups: &'a [Vec<usize>],
    in_pairs: bool,
}

impl Builder<'_> {
    /// Plans from the start, then from the own start of each model that no shared state leads to.
    /// The flag says whether the bound holds, which it does while the parts are independent.
    fn plan_all(&mut self) -> Result<(Plan, bool)> {
        let graph = self.planner.graph;
        let first = graph.start()?;
        let mut plan = self.plan_after(&[], first, &FixedBitSet::new())?;
        let mut is_bounded = true;
        for &start in graph.starts.iter().flatten() {
            if graph.spans[graph.model_of(start)].clone().any(|element| plan.reached[element]) {
                continue;
            }
            // A new test must begin at the first start, and leaps from there.
            let opening: Vec<usize> = graph.with_target(first).collect();
            let mut part = self.plan_after(&opening, start, &plan.met)?;
            let is_coupled = self.planner.simulator.couples_models()
                || plan.reached.iter().zip(&part.reached).any(|(before, now)| *before && *now);
            let goes_on = !is_coupled && self.planner.limits.max_length.is_none();
            is_bounded &= goes_on && part.tests.len() == 1;
            for (index, test) in std::mem::take(&mut part.tests).into_iter().enumerate() {
                if index > 0 || !goes_on {
                    plan.tests.push(opening.clone());
                    plan.size.cost += graph.cost(first);
                }
                plan.tests.last_mut().expect("a plan has a test").extend(test);
            }
            plan.size = Size { tests: plan.tests.len(), cost: plan.size.cost + part.size.cost };
            plan.bound.cost += part.bound.cost;
            self.merge(&mut plan, part);
        }
        Ok((plan, is_bounded))
    }

    fn plan_after(&mut self, opening: &[usize], start: usize, met: &FixedBitSet) -> Result<Plan> {
        let graph = self.planner.graph;
        let mut variables = Variables::new(0);
        if self.planner.simulator.has_guards() {
            variables.set_up(graph, self.program)?;
            opening.iter().try_for_each(|&element| variables.enter(graph, self.program, element))?;
        }
        let valuation = self.planner.simulator.take_over(variables)?;
        let open =
            |(goal, group): (usize, &Vec<usize>)| if met.contains(goal) { vec![] } else { group.clone() };
        let goals = match self.in_pairs {
            true => Goals::EdgePairs,
            false => Goals::AnyOf(self.groups.iter().enumerate().map(open).collect()),
        };
        let limits = self.planner.limits;
        let spent = opening.iter().filter(|&&element| graph[element].is_edge).count();
        if limits.max_length == Some(spent) {
            let cause = format!("a test gets there only after {}", graph.describe(opening[0]));
            refuse!("{}: {cause}, so --max-length must be more than {spent}", graph.locate(start));
        }
        self.planner.limits.max_length = limits.max_length.map(|limit| limit - spent);
        let plan = self.planner.plan(&goals, Origin::Start(start), valuation);
        self.planner.limits = limits;
        plan
    }

    fn merge(&self, plan: &mut Plan, part: Plan) {
        plan.reached.iter_mut().zip(part.reached).for_each(|(reached, now)| *reached |= now);
        plan.searched = plan.searched.or(part.searched);
        plan.cutoff = plan.cutoff.take().or(part.cutoff);
        if !self.in_pairs {
            plan.met.union_with(&part.met);
            return;
        }
        // Each part numbers its own pairs.
        let known: BTreeSet<(usize, usize)> = plan.pairs.iter().copied().collect();
        for (goal, pair) in part.pairs.into_iter().enumerate().filter(|(_, pair)| !known.contains(pair)) {
            for (all, of_part) in [(&mut plan.met, &part.met), (&mut plan.reachable, &part.reachable)] {
                all.grow(plan.pairs.len() + 1);
                all.set(plan.pairs.len(), of_part.contains(goal));
            }
            plan.pairs.push(pair);
        }
    }
}

/// Runs the tests with the whole scripts. `visit` gets each element after its actions, and whether
/// it begins a test other than the first.
pub fn replay(
    graph: &Graph,
    program: &Program,
    tests: &[Vec<usize>],
    mut visit: impl FnMut(usize, bool, &mut Variables) -> Result<()>,
) -> Result<()> {
    let mut variables = Variables::new(0);
    for (number, test) in tests.iter().enumerate() {
        variables.clear();
        variables.set_up(graph, program)?;
        for (position, &element) in test.iter().enumerate() {
            let is_chosen = position > 0 && graph.source(element) == Some(test[position - 1]);
            if is_chosen && !variables.allow(graph, program, element)? {
                let cause = "depends on state that planning cannot copy, such as a closure or one object under two names";
                refuse!("{}: the guard {cause}; use plain variables, or --generator", graph.locate(element));
            }
            variables.enter(graph, program, element)?;
            visit(element, number > 0 && position == 0, &mut variables)?;
        }
    }
    Ok(())
}

impl Tour {
    pub fn steps(&self, graph: &Graph) -> usize {
        self.tests.iter().flatten().filter(|&&element| graph[element].is_edge).count()
    }

    /// No tour covers more, and none that covers as much is smaller.
    pub fn is_optimal(&self) -> bool {
        self.cutoff.is_none() && self.bound.is_some_and(|bound| self.size <= bound)
    }

    /// One line: what is covered, at what price, and how far that can be from the best.
    pub fn summary(&self, graph: &Graph) -> String {
        let (steps, cost) = (self.steps(graph), |size: Size| size.cost as f64 / crate::graph::COST_SCALE);
        let has_costs =
            graph.elements.iter().any(|element| element.is_edge && element.properties.contains_key("cost"));
        let quality = match self.bound {
            _ if self.is_optimal() => "optimal".into(),
            None => "not proved optimal".into(),
            Some(bound) if self.size <= bound => "shortest for what it covers".into(),
            Some(bound) if bound.tests < self.size.tests => {
                format!("lower bound {}", counted(bound.tests, "test"))
            }
            Some(bound) => {
                format!(
                    "lower bound {}, gap {:.1}%",
                    cost(bound),
                    100.0 * (1.0 - cost(bound) / cost(self.size))
                )
            }
        };
        format!(
            "{} of {} {}   {}   {}{}   {quality}",
            self.covered,
            self.covered + self.gaps.len(),
            self.criterion.noun(),
            counted(self.size.tests, "test"),
            counted(steps, "step"),
            if has_costs { format!("   cost {}", cost(self.size)) } else { String::new() },
        )
    }
}
