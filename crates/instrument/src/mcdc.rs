//! Test vectors of decisions, and the pairs of them that show a condition's independent effect.

use casewright_model::{Edge, SiteId, SiteKind};
use rustc_hash::FxHashMap;

use crate::atlas::Atlas;
use crate::counters;
use crate::flow::{Outcome, unknowable};
use crate::llvm::Value;
use crate::mapping::{Decision, Mapping, Region};
use crate::marker::Marker;

/// Pairs are found by comparing all vectors. The goals of a decision with more stay open.
const MOST_VECTORS: usize = 2048;

/// For each condition, the one that follows when it is false, and true.
type Diagram = [[Option<usize>; 2]];

/// One way through a decision.
#[derive(Clone, Debug, Default, PartialEq)]
struct Vector {
    /// By condition; nothing for one that is skipped.
    answers: Vec<Option<bool>>,
    result: bool,
}

/// What each answer adds to the number of the vector, as clang's code adds it, and how many vectors
/// there are. The paths into each condition are numbered in turn; the ways out of the decision come
/// widest first.
fn numbering(diagram: &Diagram) -> (Vec<[usize; 2]>, usize) {
    let mut waiting = vec![0; diagram.len()];
    diagram.iter().flatten().flatten().for_each(|&next| waiting[next] += 1);
    let (mut steps, mut paths) = (vec![[0; 2]; diagram.len()], vec![0usize; diagram.len()]);
    paths[0] = 1;
    let (mut ready, mut ends) = (std::collections::VecDeque::from([0]), Vec::new());
    while let Some(condition) = ready.pop_front() {
        for (answer, next) in diagram[condition].into_iter().enumerate() {
            let Some(next) = next else {
                ends.push((condition, answer));
                continue;
            };
            steps[condition][answer] = paths[next];
            paths[next] = paths[next].saturating_add(paths[condition]);
            waiting[next] -= 1;
            ready.extend((waiting[next] == 0).then_some(next));
        }
    }
    ends.sort_by_key(|&(condition, _)| std::cmp::Reverse(paths[condition]));
    let mut count = 0usize;
    for (condition, answer) in ends {
        steps[condition][answer] = count;
        count = count.saturating_add(paths[condition]);
    }
    (steps, count)
}

fn vectors(diagram: &Diagram, steps: &[[usize; 2]], count: usize) -> Vec<Vector> {
    let mut vectors = vec![Vector::default(); count];
    let mut pending = vec![(0, 0, vec![None; diagram.len()])];
    while let Some((condition, number, answers)) = pending.pop() {
        for result in [false, true] {
            let (number, mut answers) = (number + steps[condition][usize::from(result)], answers.clone());
            answers[condition] = Some(result);
            match diagram[condition][usize::from(result)] {
                Some(next) => pending.push((next, number, answers)),
                None => vectors[number] = Vector { answers, result },
            }
        }
    }
    vectors
}

/// The one condition that both vectors evaluate and differ in.
fn only_difference(one: &Vector, other: &Vector) -> Option<usize> {
    let differs = |&at: &usize| one.answers[at].zip(other.answers[at]).is_some_and(|(a, b)| a != b);
    let mut differences = (0..one.answers.len()).filter(differs);
    differences.next().filter(|_| differences.next().is_none())
}

/// For each decision, its branches by condition. Each goes to the innermost decision that lacks it.
fn group(mapping: &Mapping) -> Vec<Vec<Option<usize>>> {
    let mut groups: Vec<Vec<Option<usize>>> =
        mapping.decisions.iter().map(|decision| vec![None; decision.conditions]).collect();
    for (index, branch) in mapping.branches.iter().enumerate() {
        let Some(condition) = branch.condition else { continue };
        let owner = mapping.outwards(branch.region).find_map(|region| {
            // Decisions are in order of file and start.
            let position = |region: Region| (region.file, region.start);
            let before =
                mapping.decisions.partition_point(|decision| position(decision.region) <= position(region));
            let fits = |&at: &usize| {
                region.end <= mapping.decisions[at].region.end && groups[at].get(condition.id) == Some(&None)
            };
            let last = (0..before)
                .rev()
                .take_while(|&at| mapping.decisions[at].region.file == region.file)
                .find(fits)?;
            // In a system macro several decisions have the same region, and keep their order.
            let same = (0..=last)
                .rev()
                .take_while(|&at| mapping.decisions[at].region == mapping.decisions[last].region);
            same.filter(fits).last()
        });
        if let Some(owner) = owner {
            groups[owner][condition.id] = Some(index);
        }
    }
    groups
}

struct Marking<'a> {
    atlas: &'a mut Atlas,
    function: Value,
    mapping: &'a Mapping,
    outcomes: &'a [[Outcome; 2]],
    /// By where its vectors start: the calls that record a decision, and the variable each reads.
    updates: FxHashMap<usize, Vec<(Value, Value)>>,
}

impl Marking<'_> {
    /// For each condition, the pairs of vectors that meet its goal.
    fn pairs(&mut self, decision: &Decision, branches: &[usize]) -> Vec<Vec<Vec<Edge>>> {
        let next = |&branch: &usize| {
            self.mapping.branches[branch].condition.map_or([None; 2], |condition| condition.next)
        };
        let diagram: Vec<_> = branches.iter().map(next).collect();
        let (steps, count) = numbering(&diagram);
        if count > MOST_VECTORS {
            return vec![vec![vec![unknowable(self.atlas, self.function)]]; branches.len()];
        }
        let mut pairs = vec![Vec::new(); branches.len()];
        let updates = decision.bitmap_end.checked_sub(count).and_then(|start| self.updates.remove(&start));
        // Without one, the decision is never evaluated: it is dead, or the operand of `sizeof`.
        let Some(updates) = updates else { return pairs };
        let first = self.atlas.program.sites.len();
        let mut possible = [Vec::new(), Vec::new()];
        for vector in vectors(&diagram, &steps, count) {
            let site = self.atlas.site(SiteKind::Vector, updates[0].0);
            let answered = branches
                .iter()
                .zip(&vector.answers)
                .filter_map(|(&branch, answer)| Some((branch, usize::from((*answer)?))));
            let edges: Option<Vec<Edge>> =
                answered.map(|(branch, side)| self.outcomes[branch][side].edges.first().copied()).collect();
            if let Some(mut edges) = edges {
                edges.dedup();
                self.atlas.program.sites[site].depends_on = edges;
                possible[usize::from(vector.result)].push((site, vector));
            }
        }
        for (update, variable) in updates {
            let number = self.atlas.builder.before(update).load(self.atlas.builder.int(32), variable);
            self.atlas.mark(Marker::Vector, update, SiteId::new(first).0, Some(number));
        }
        for (no_site, no) in &possible[0] {
            for (yes_site, yes) in &possible[1] {
                if let Some(condition) = only_difference(no, yes) {
                    pairs[condition].push(vec![Edge::new(*no_site, true), Edge::new(*yes_site, true)]);
                }
            }
        }
        pairs
    }
}

/// Adds the `Vector` sites. Gives each condition that llvm-cov counts, as an index into the
/// mapping's branches, with the ways of meeting its goal.
pub fn mark(
    atlas: &mut Atlas,
    function: Value,
    mapping: &Mapping,
    outcomes: &[[Outcome; 2]],
) -> Vec<(usize, Vec<Vec<Edge>>)> {
    let mut marking = Marking { atlas, function, mapping, outcomes, updates: FxHashMap::default() };
    for instruction in function.instructions() {
        if let Some((start, variable)) = counters::vector_update(instruction) {
            marking.updates.entry(start).or_default().push((instruction, variable));
        }
    }
    let mut goals = Vec::new();
    for (decision, branches) in mapping.decisions.iter().zip(group(mapping)) {
        // llvm-cov's totals leave out a decision that lies wholly inside a macro, and folded conditions.
        let branches = branches.into_iter().collect::<Option<Vec<usize>>>();
        let Some(branches) = branches.filter(|_| mapping.expanded_at[decision.region.file].is_none()) else {
            continue;
        };
        let counted = |&(branch, _): &(usize, _)| {
            !mapping.branches[branch].counts.iter().any(|count| count.is_folded())
        };
        goals.extend(branches.iter().copied().zip(marking.pairs(decision, &branches)).filter(counted));
    }
    goals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_has_its_own_number() {
        // (a || b) && (c || d)
        let diagram = [[Some(1), Some(2)], [None, Some(2)], [Some(3), None], [None, None]];
        let (steps, count) = numbering(&diagram);
        let all = vectors(&diagram, &steps, count);
        assert_eq!(count, 7);
        assert!(all.iter().all(|vector| vector.answers.len() == 4));
        assert_eq!(all.iter().filter(|vector| vector.result).count(), 4);
    }
}
