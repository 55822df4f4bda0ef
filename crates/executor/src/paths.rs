//! How like each path goal a run's own way was: the distance of the path's site.
//!
//! For each length, the runs of that many consecutive outcomes in the path are compared with those
//! that a call took. The normalised symmetric differences are weighted by length, and summed.

use casewright_model::{Edge, GoalKind, Program, SiteId, SiteKind};

use crate::context;
use crate::memory::space::control;
use crate::world::{tables, world};

/// Only so many outcomes of a run are compared. Whether a path was followed does not depend on this.
const MOST_TURNS: usize = 256;
/// The distance's lower bits are for the branch at which the run left the path.
const BRANCH_BITS: u32 = 40;

pub struct Turn {
    edge: Edge,
    /// The one before it in the same call.
    previous: Option<usize>,
}

struct Path {
    site: SiteId,
    /// By step: the longest part that ends there and that the run followed.
    followed: Vec<usize>,
}

#[derive(Default)]
pub struct Paths {
    paths: Vec<Path>,
    /// By edge: the paths that have it, and at which step.
    steps: Vec<Vec<(usize, usize)>>,
    pub turns: Vec<Turn>,
    /// For each call under way: the height of its frame, and its last turn.
    calls: Vec<(usize, usize)>,
    touched: Vec<usize>,
}

pub extern "C" fn turn(edge: u32) {
    let (Paths { turns, calls, .. }, edge) = (&mut world().paths, Edge(edge));
    if turns.len() == MOST_TURNS {
        return;
    }
    let height = context::stack_pointer();
    while calls.pop_if(|call| call.0 < height).is_some() {}
    let previous = calls.pop_if(|call| call.0 == height).map(|call| call.1);
    calls.push((height, turns.len()));
    turns.push(Turn {
        edge,
        previous: previous.filter(|_| world().program.sites[edge.site()].kind != SiteKind::Entry),
    });
}

/// From 0 for the same runs to 1 for none in common.
fn difference(followed: &[usize]) -> f64 {
    let steps = followed.len();
    let of_length = |length: usize| {
        let (all, shared) = (steps + 1 - length, followed.iter().filter(|&&run| run >= length).count());
        length as f64 * (2 * (all - shared)) as f64 / (2 * all - shared) as f64
    };
    let longest = followed.iter().copied().max().unwrap_or(0);
    let total = |steps: usize| (steps * (steps + 1) / 2) as f64;
    ((1..=longest).map(of_length).sum::<f64>() + total(steps) - total(longest)) / total(steps)
}

impl Paths {
    pub fn new(program: &Program) -> Self {
        let mut new = Self::default();
        for goal in program.goals.iter().filter(|goal| goal.kind == GoalKind::Path) {
            let site = goal.ways[0][0].site();
            let edges = &program.sites[site].depends_on;
            new.steps.resize(program.edge_count(), Vec::new());
            edges
                .iter()
                .enumerate()
                .for_each(|(step, edge)| new.steps[edge.index()].push((new.paths.len(), step)));
            new.paths.push(Path { site, followed: vec![0; edges.len()] });
        }
        new
    }

    /// Gives a distance to each path that the run touched and did not follow to its end.
    #[cold]
    pub fn measure(&mut self, program: &Program) {
        let (reached, states) = tables();
        for (at, turn) in self.turns.iter().enumerate() {
            for &(index, step) in self.steps.get(turn.edge.index()).into_iter().flatten() {
                let path = &mut self.paths[index];
                if states[path.site.index()].hits[1] > 0 {
                    continue;
                }
                let taken = std::iter::successors(Some(at), |&at| self.turns[at].previous)
                    .map(|at| self.turns[at].edge);
                let wanted = program.sites[path.site].depends_on[..=step].iter().rev();
                let length = wanted.zip(taken).take_while(|(wanted, taken)| *wanted == taken).count();
                path.followed[step] = path.followed[step].max(length);
                if std::mem::replace(&mut states[path.site.index()].distance, 1) == 0 {
                    self.touched.push(index);
                }
            }
        }
        for index in self.touched.drain(..) {
            let Path { site, followed } = &mut self.paths[index];
            let left_at = followed.iter().enumerate().position(|(step, &run)| run <= step).unwrap_or(0);
            let branch = states[program.sites[*site].depends_on[left_at].site().index()];
            let gap =
                if branch.distance == 0 || !branch.hits.contains(&0) { u64::MAX } else { branch.distance };
            // The bits of a float are in order, and keep small differences between small numbers.
            let squeezed = ((gap as f64).to_bits() - 1f64.to_bits()) >> (59 - BRANCH_BITS);
            let distance = ((difference(followed) * f64::from(1 << 22)) as u64) << BRANCH_BITS | squeezed;
            states[site.index()].distance = distance.max(1);
            states[site.index()].operands = [distance, 0];
            reached[control().reached_count as usize] = *site;
            control().reached_count += 1;
            followed.fill(0);
        }
        self.turns.clear();
        self.calls.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::difference;

    #[test]
    fn longer_shared_runs_are_nearer() {
        assert_eq!([difference(&[1, 2, 3]), difference(&[0, 0, 0])], [0.0, 1.0]);
        // Two of three outcomes are shared, which is half of the union; one of two pairs is a third.
        assert!((difference(&[1, 2, 0]) - (0.5 + 2.0 * 2.0 / 3.0 + 3.0) / 6.0).abs() < 1e-12);
        assert!(difference(&[1, 2, 0]) < difference(&[1, 0, 1]));
    }
}
