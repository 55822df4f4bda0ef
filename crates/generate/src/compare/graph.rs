//! Each function's control-flow graph, with how often the runs covered its edges.

use std::collections::BTreeMap;

use casewright_model::{Edge, Goal, GoalKind, Program, Routine, SiteId, SiteKind};
use casewright_plot::{Arrow, Flow, flows};

use super::experiment::Experiment;

const LONGEST_TEXT: usize = 56;
const ALWAYS: &str = "#009e73";
const SOMETIMES: &str = "#e69f00";
const NEVER: &str = "#c4202c";

pub fn control_flow(experiment: &Experiment) -> String {
    let program = experiment.program;
    let mut goals: BTreeMap<Edge, &Goal> = BTreeMap::new();
    for goal in program.goals.iter().filter(|goal| goal.kind == GoalKind::Branch) {
        // A case is passed over by way of the other cases, whose text is their own.
        let own = goal
            .ways
            .iter()
            .flatten()
            .filter(|edge| goal.outcome || program.sites[edge.site()].kind == SiteKind::Branch);
        own.filter(|_| goal.ways.len() == 1).for_each(|edge| _ = goals.insert(*edge, goal));
    }
    let routines = program.routines.iter().filter(|routine| routine.under_test);
    let graphs = routines.map(|routine| graph(experiment, routine, &goals));
    flows(&graphs.filter(|graph| graph.rows.len() > 2).collect::<Vec<_>>())
}

/// The routine's entry, and then its decisions in the order of their lines.
fn nodes(program: &Program, routine: &Routine) -> Vec<SiteId> {
    let (mut found, mut pending) = (std::collections::BTreeSet::new(), vec![routine.entry]);
    while let Some(site) = pending.pop() {
        pending.extend(program.sites[site].next.iter().flatten().filter(|&&next| found.insert(next)));
    }
    let mut nodes: Vec<SiteId> = [routine.entry].into_iter().chain(found).collect();
    nodes[1..].sort_by_key(|&site| program.places[program.sites[site].place].line);
    nodes
}

fn graph(experiment: &Experiment, routine: &Routine, goals: &BTreeMap<Edge, &Goal>) -> Flow {
    let (program, mut flow) = (experiment.program, Flow { title: routine.name.clone(), ..Flow::default() });
    let nodes = nodes(program, routine);
    let rows: BTreeMap<SiteId, usize> = nodes.iter().copied().zip(0..).collect();
    for (from, &id) in nodes.iter().enumerate() {
        let (site, mut remarks) = (&program.sites[id], Vec::new());
        // The compiler tests `!x` by testing `x` and swapping the ways.
        let goal = goals.get(&Edge::new(id, true));
        let truth = goal.is_none_or(|goal| goal.outcome);
        let answers: &[(bool, &str)] =
            if site.kind == SiteKind::Branch { &[(truth, "T"), (!truth, "F")] } else { &[(true, "")] };
        for &(yes, label) in answers {
            let (edge, next) = (Edge::new(id, yes), &site.next[usize::from(yes)]);
            let remark = Tally::of(experiment, &[edge]).remark();
            remarks.extend(
                remark.map(|remark| format!("{label}{}{remark}", if label.is_empty() { "" } else { ": " })),
            );
            for to in next.iter().map(Some).chain(next.is_empty().then_some(None)) {
                let case =
                    to.filter(|&&to| program.sites[to].kind == SiteKind::Case).map(|&to| Edge::new(to, true));
                let tally = Tally::of(experiment, &[edge, case.unwrap_or(edge)]);
                flow.arrows.push(Arrow {
                    from,
                    to: to.map_or(nodes.len(), |to| rows[to]),
                    label: label.into(),
                    hint: tally.hint(),
                    colour: tally.colour().into(),
                    dashed: tally.colour() == NEVER,
                    on_the_right: yes == truth,
                });
            }
        }
        let text = goal.map(|goal| &*goal.text).unwrap_or(if site.kind == SiteKind::Case {
            "case"
        } else {
            "condition"
        });
        let shown: String = text.chars().take(LONGEST_TEXT).collect();
        let (line, more) = (program.places[site.place].line, if shown.len() < text.len() { "…" } else { "" });
        flow.rows.push((
            if from == 0 { "entry".into() } else { format!("{line}: {shown}{more}") },
            remarks.join("; "),
        ));
    }
    flow.rows.push(("exit".into(), String::new()));
    flow
}

/// For each strategy, how many of its runs covered some edges.
struct Tally<'e> {
    counts: Vec<(&'e str, usize)>,
    runs: usize,
}

impl<'e> Tally<'e> {
    fn of(experiment: &'e Experiment, edges: &[Edge]) -> Self {
        let counts = experiment.entrants.iter().map(|entrant| {
            let runs = entrant.runs.iter();
            (
                &*entrant.name,
                runs.filter(|run| edges.iter().all(|edge| run.covered.binary_search(edge).is_ok())).count(),
            )
        });
        Self { counts: counts.collect(), runs: experiment.design.seeds.len() }
    }

    fn colour(&self) -> &'static str {
        match self.counts.iter().map(|&(_, count)| count).sum() {
            0 => NEVER,
            total if total == self.runs * self.counts.len() => ALWAYS,
            _ => SOMETIMES,
        }
    }

    fn listed(&self, below: usize) -> String {
        let short = self.counts.iter().filter(|&&(_, count)| count < below);
        short.map(|(name, count)| format!("{name} {count}/{}", self.runs)).collect::<Vec<_>>().join(", ")
    }

    fn hint(&self) -> String {
        format!("covered by {}", self.listed(usize::MAX))
    }

    /// The strategies that did not always cover them.
    fn remark(&self) -> Option<String> {
        match self.colour() {
            ALWAYS => None,
            NEVER => Some("never covered".into()),
            _ => Some(self.listed(self.runs)),
        }
    }
}
