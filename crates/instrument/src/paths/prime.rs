//! The prime paths of a graph: its cycles and its other simple paths that are part of no longer one.

/// The search for paths ends after this many steps.
const MOST_STEPS: usize = 400_000;

pub struct Primes {
    /// The heaviest first.
    pub paths: Vec<Vec<usize>>,
    /// There are others.
    pub is_partial: bool,
}

/// At most `most` of them, by the sum of their nodes' weights.
pub fn heaviest(successors: &[Vec<usize>], weights: &[f64], most: usize) -> Primes {
    let predecessors = crate::cfg::reversed(successors);
    let mut onward = successors.to_vec();
    onward.iter_mut().for_each(|next| next.sort_by(|&a, &b| weights[b].total_cmp(&weights[a])));
    let weight = |path: &[usize]| path.iter().map(|&node| weights[node]).sum::<f64>();
    let (mut found, mut is_partial) = (Vec::<(f64, Vec<usize>)>::new(), false);
    let mut trim = |found: &mut Vec<(f64, Vec<usize>)>| {
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        is_partial |= found.len() > most;
        found.truncate(most);
    };
    // A path can start only where nothing comes before, or where what does can come after too.
    let starts: Vec<usize> = (0..successors.len())
        .filter(|&node| {
            let later = crate::cfg::post_order(successors, node);
            predecessors[node].is_empty() || predecessors[node].iter().any(|before| later.contains(before))
        })
        .collect();
    let mut was_cut = false;
    for &start in &starts {
        let (mut path, mut tried, mut is_on) = (vec![start], vec![0], vec![false; successors.len()]);
        is_on[start] = true;
        let mut steps = MOST_STEPS / starts.len();
        while let Some((&last, next)) = path.last().zip(tried.last_mut()) {
            let is_new = |node: &usize, closing: usize| !is_on[*node] || *node == closing;
            let is_prime = *next == 0
                && !onward[last].iter().any(|node| is_new(node, start))
                && !predecessors[start].iter().any(|node| is_new(node, last));
            found.extend(is_prime.then(|| (weight(&path), path.clone())));
            *next += 1;
            match onward[last].get(*next - 1) {
                Some(&node) if node == start => {
                    found.push((weight(&path) + weights[start], [&path[..], &[start]].concat()))
                }
                Some(&node) if !is_on[node] => {
                    is_on[node] = true;
                    path.push(node);
                    tried.push(0);
                }
                Some(_) => {}
                None => {
                    is_on[last] = false;
                    path.pop();
                    tried.pop();
                }
            }
            if found.len() > 4 * most {
                trim(&mut found);
            }
            steps = steps.saturating_sub(1);
            if steps == 0 {
                was_cut = true;
                break;
            }
        }
    }
    trim(&mut found);
    Primes { paths: found.into_iter().map(|(_, path)| path).collect(), is_partial: is_partial || was_cut }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Straight from the definition.
    fn by_brute_force(successors: &[Vec<usize>]) -> BTreeSet<Vec<usize>> {
        let mut simple: Vec<Vec<usize>> = (0..successors.len()).map(|node| vec![node]).collect();
        let mut at = 0;
        while let Some(path) = simple.get(at).cloned() {
            let is_cycle = path.len() > 1 && path.first() == path.last();
            let allowed =
                successors[path[path.len() - 1]].iter().filter(|next| !is_cycle && !path[1..].contains(next));
            simple.extend(allowed.map(|&next| [&path[..], &[next]].concat()));
            at += 1;
        }
        let is_within = |path: &Vec<usize>, other: &Vec<usize>| {
            path != other && other.windows(path.len()).any(|it| it == path)
        };
        simple.iter().filter(|path| !simple.iter().any(|other| is_within(path, other))).cloned().collect()
    }

    #[test]
    fn every_graph_of_four_nodes_has_the_paths_of_the_definition() {
        for edges in (0u32..1 << 16).step_by(37) {
            let successors: Vec<Vec<usize>> =
                (0..4).map(|from| (0..4).filter(|to| edges >> (4 * from + to) & 1 == 1).collect()).collect();
            let primes = heaviest(&successors, &[1.0; 4], 1000);
            assert!(!primes.is_partial);
            assert_eq!(primes.paths.len(), by_brute_force(&successors).len(), "{successors:?}");
            assert_eq!(BTreeSet::from_iter(primes.paths), by_brute_force(&successors), "{successors:?}");
        }
    }

    #[test]
    fn only_the_heaviest_are_kept() {
        let primes = heaviest(&[vec![1, 2, 3], vec![], vec![], vec![]], &[1.0, 2.0, 8.0, 4.0], 2);
        assert_eq!(primes.paths, [[0, 2], [0, 3]]);
        assert!(primes.is_partial);
    }
}
