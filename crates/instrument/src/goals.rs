//! The goals of one routine: llvm-cov's branch outcomes and MC/DC conditions.

use std::collections::BTreeMap;

use casewright_model::{
    Edge, Goal, GoalKind, MOST_MEMORY, MOST_STEPS, Program, RoutineId, SiteKind, Unit, is_label,
};

use crate::atlas::Atlas;
use crate::llvm::Value;
use crate::mapping::{Branch, Mapping};
use crate::quote::Sources;
use crate::{flow, mcdc};

/// The edges of one routine that are answers to the user's own conditions, each with its branch goal.
#[derive(Default)]
pub struct Outcomes(BTreeMap<Edge, Goal>);

impl Outcomes {
    fn of(program: &Program, goals: &[Goal]) -> Self {
        let mut all = BTreeMap::new();
        // A constant condition has one goal, which borrows the edge of another.
        for condition in goals.chunk_by(|a, b| a.outcome && !b.outcome && a.region == b.region) {
            for goal in condition.iter().filter(|goal| goal.kind == GoalKind::Branch) {
                let [ref way] = goal.ways[..] else { continue };
                let is_own = match program.sites[way[0].site()].kind {
                    SiteKind::Case if is_label(&goal.text) => goal.outcome,
                    SiteKind::Case => !goal.outcome,
                    kind => kind == SiteKind::Branch && condition.len() == 2,
                };
                if is_own {
                    all.entry(way[0]).or_insert_with(|| goal.clone());
                }
            }
        }
        Self(all)
    }

    /// In order.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.0.keys().copied()
    }

    pub fn goal(&self, edge: Edge) -> Option<&Goal> {
        self.0.get(&edge)
    }

    pub fn words(&self, edge: Edge) -> Option<String> {
        self.goal(edge).map(Goal::words)
    }
}

/// For each entry, one goal for its steps, and one for its memory if it can allocate.
pub fn add_worst_cases(program: &mut Program, unit: &Unit, allocates: impl Fn(RoutineId) -> bool) {
    for (routine, id) in program.routines.iter().zip((0..).map(RoutineId)).filter(|it| it.0.under_test) {
        if unit.entries().any(|entry| unit.functions[entry].name == routine.name) {
            let (place, ways) =
                (program.sites[routine.entry].place, vec![vec![Edge::new(routine.entry, true)]]);
            let texts = [MOST_STEPS].into_iter().chain(allocates(id).then_some(MOST_MEMORY));
            program.goals.extend(texts.map(|text| Goal {
                kind: GoalKind::WorstCase,
                place,
                column: 0,
                text: text.into(),
                outcome: true,
                ways: ways.clone(),
                region: Default::default(),
            }));
        }
    }
}

/// Gives the outcomes if a kind of goal is built on them.
pub fn add(
    atlas: &mut Atlas,
    sources: &mut Sources,
    function: Value,
    mapping: &Mapping,
    kinds: &[GoalKind],
) -> Outcomes {
    if mapping.branches.is_empty() {
        return Outcomes::default();
    }
    let first = atlas.program.goals.len();
    let outcomes = flow::match_outcomes(atlas, function, mapping);
    let conditions = if kinds.contains(&GoalKind::Mcdc) {
        mcdc::mark(atlas, function, mapping, &outcomes)
    } else {
        Vec::new()
    };
    let mut seen = std::collections::HashMap::new();
    let twins_before = |branch: &Branch| {
        let count = seen.entry((branch.region.file, branch.region.start, branch.region.end)).or_insert(0);
        let is_exported = !branch.counts.iter().all(|count| count.is_folded());
        std::mem::replace(count, *count + u32::from(is_exported))
    };
    let twins: Vec<u32> = mapping.branches.iter().map(twins_before).collect();
    let mut push = |kind, index: usize, outcome, ways| {
        let region = mapping.branches[index].region;
        let Some(seen_at) = mapping.seen_at(region) else { return };
        let mut text = sources.quote(mapping, region);
        // A switch with no default has a branch at its value, which is true if any case is taken.
        if outcomes[index][0].of_switch && !is_label(&text) {
            text.push_str(" has a case");
        }
        // Such as the copy of its argument that glibc's `assert` hands to `sizeof`.
        if region.start == region.end && outcomes[index].iter().any(|outcome| outcome.edges.is_empty()) {
            text.insert_str(0, "a constant condition in ");
        }
        let place = atlas.place_at(&mapping.files[seen_at.file], seen_at.start.0);
        let (start, end) = (region.start, region.end);
        let region = [region.file as u32, start.0, start.1, end.0, end.1, twins[index]];
        atlas.program.goals.push(Goal { kind, place, column: seen_at.start.1, text, outcome, ways, region });
    };
    for (index, branch) in mapping.branches.iter().enumerate() {
        for side in [1, 0].into_iter().filter(|&side| !branch.counts[side].is_folded()) {
            let ways = outcomes[index][side].edges.iter().map(|&edge| vec![edge]).collect();
            push(GoalKind::Branch, index, side == 1, ways);
        }
    }
    for (index, ways) in conditions {
        push(GoalKind::Mcdc, index, true, ways);
    }
    let own = atlas.program.goals.split_off(first);
    let is_built_on = kinds.iter().any(|kind| matches!(kind, GoalKind::AllUses | GoalKind::Path));
    let outcomes = if is_built_on { Outcomes::of(&atlas.program, &own) } else { Outcomes::default() };
    atlas.program.goals.extend(own.into_iter().filter(|goal| kinds.contains(&goal.kind)));
    outcomes
}
