//! Memories that need nothing but a distance: the plain list, forgetting and clustering.

use std::collections::VecDeque;

use super::{Edges, Memory, Recall};
use crate::cube::to_unit;

pub trait Metric {
    type Test;

    fn test(&self, point: &[u64]) -> Self::Test;

    fn squared_distance(&self, a: &Self::Test, b: &Self::Test) -> f64;
}

pub struct Euclidean(pub Edges);

impl Euclidean {
    pub fn units(point: &[u64]) -> Vec<f64> {
        point.iter().map(|&x| to_unit(x)).collect()
    }
}

impl Edges {
    /// The distance between two places in [0, 1].
    pub(crate) fn gap(self, a: f64, b: f64) -> f64 {
        let direct = (a - b).abs();
        if self == Self::Wrap && direct > 0.5 { 1.0 - direct } else { direct }
    }
}

impl Metric for Euclidean {
    type Test = Vec<f64>;

    fn test(&self, point: &[u64]) -> Vec<f64> {
        Self::units(point)
    }

    fn squared_distance(&self, a: &Vec<f64>, b: &Vec<f64>) -> f64 {
        a.iter().zip(b).map(|(&a, &b)| self.0.gap(a, b).powi(2)).sum()
    }
}

pub fn scanned<M: Metric + 'static>(
    metric: M,
    recall: Recall,
    earlier: impl Iterator<Item = M::Test>,
) -> Box<dyn Memory> {
    let (most_clusters, most_members) = match recall {
        Recall::Indexed | Recall::Scanned => (1, usize::MAX),
        Recall::Latest(count) => (1, count),
        Recall::Clustered(count) => (count, usize::MAX),
    };
    let mut scan = Scan { metric, clusters: Vec::new(), most_clusters, most_members };
    earlier.for_each(|test| scan.add(test));
    Box::new(scan)
}

/// The first tests, being far apart, each lead a cluster; a later one joins the nearest leader.
struct Scan<M: Metric> {
    metric: M,
    clusters: Vec<VecDeque<M::Test>>,
    most_clusters: usize,
    most_members: usize,
}

impl<M: Metric> Scan<M> {
    fn cluster_of(&self, test: &M::Test) -> usize {
        if self.clusters.len() < 2 {
            return 0;
        }
        let distances = self.clusters.iter().map(|cluster| self.metric.squared_distance(&cluster[0], test));
        distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
    }

    fn add(&mut self, test: M::Test) {
        if self.clusters.len() < self.most_clusters {
            return self.clusters.push([test].into());
        }
        let index = self.cluster_of(&test);
        let cluster = &mut self.clusters[index];
        if cluster.len() == self.most_members {
            cluster.pop_front();
        }
        cluster.push_back(test);
    }

    /// The squared distance to the nearest test, or any that is below `enough`.
    fn nearest(&self, point: &[u64], enough: f64) -> f64 {
        let test = self.metric.test(point);
        let mut least = f64::INFINITY;
        for other in self.clusters.get(self.cluster_of(&test)).into_iter().flatten() {
            least = least.min(self.metric.squared_distance(other, &test));
            if least < enough {
                break;
            }
        }
        least
    }
}

impl<M: Metric> Memory for Scan<M> {
    fn remember(&mut self, point: &[u64]) {
        self.add(self.metric.test(point));
    }

    fn len(&self) -> usize {
        self.clusters.iter().map(VecDeque::len).sum()
    }

    fn farthest(&mut self, candidates: &[u64], dim: usize) -> usize {
        let mut best = (0, -1.0);
        for (index, candidate) in candidates.chunks_exact(dim).enumerate() {
            let distance = self.nearest(candidate, best.1);
            if distance > best.1 {
                best = (index, distance);
            }
        }
        best.0
    }

    fn any_within(&mut self, point: &[u64], radius: f64) -> bool {
        self.nearest(point, radius * radius) < radius * radius
    }
}
