//! The goals of one routine: llvm-cov's branch outcomes and MC/DC conditions.

use casewright_model::{Goal, GoalKind};

use crate::atlas::Atlas;
use crate::llvm::Value;
use crate::mapping::Mapping;
use crate::quote::Sources;
use crate::{flow, mcdc};

pub fn add(atlas: &mut Atlas, sources: &mut Sources, function: Value, mapping: &Mapping, kinds: &[GoalKind]) {
    if mapping.branches.is_empty() {
        return;
    }
    let outcomes = flow::match_outcomes(atlas, function, mapping);
    let conditions = if kinds.contains(&GoalKind::Mcdc) {
        mcdc::mark(atlas, function, mapping, &outcomes)
    } else {
        Vec::new()
    };
    let mut push = |kind, index: usize, outcome, ways| {
        let region = mapping.branches[index].region;
        let Some(seen_at) = mapping.seen_at(region) else { return };
        let mut text = sources.quote(mapping, region);
        // A switch with no default has a branch at its value, which is true if any case is taken.
        if outcomes[index][0].of_switch && !text.starts_with("case") && !text.starts_with("default") {
            text.push_str(" has a case");
        }
        // Such as the copy of its argument that glibc's `assert` hands to `sizeof`.
        if region.start == region.end && outcomes[index].iter().any(|outcome| outcome.edges.is_empty()) {
            text.insert_str(0, "a constant condition in ");
        }
        let place = atlas.place_at(&mapping.files[seen_at.file], seen_at.start.0);
        let region = [region.file as u32, region.start.0, region.start.1, region.end.0, region.end.1];
        atlas.program.goals.push(Goal { kind, place, column: seen_at.start.1, text, outcome, ways, region });
    };
    for (index, branch) in mapping.branches.iter().enumerate().filter(|_| kinds.contains(&GoalKind::Branch)) {
        for side in [1, 0].into_iter().filter(|&side| !branch.counts[side].is_folded()) {
            let ways = outcomes[index][side].edges.iter().map(|&edge| vec![edge]).collect();
            push(GoalKind::Branch, index, side == 1, ways);
        }
    }
    for (index, ways) in conditions {
        push(GoalKind::Mcdc, index, true, ways);
    }
}
