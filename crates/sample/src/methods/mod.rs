//! The generators, and the one place that puts a method and its cost reducers together.

mod adaptive;
mod batches;
mod evolutionary;
mod halton;
mod lattice;
mod lattice_vectors;
mod mirror;
mod pss;
mod rbcvt;
mod sobol;
mod tilted;
mod tilted_bases;

use std::fmt;

use clap::ValueEnum;
use fastrand::Rng;

pub(crate) use self::adaptive::Admits;
use self::adaptive::{Candidates, Fscs, Restricted};
use self::batches::Batches;
pub(crate) use self::batches::LARGEST_SET;
use self::evolutionary::Evolutionary;
use self::lattice::Lattice;
use self::rbcvt::Rbcvt;
use self::sobol::Sobol;
use self::tilted::Tilted;
use crate::cube::{Generator, fill_random, mix};
use crate::neighbours::{Edges, Euclidean, Grid, Memory, Recall, scanned};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// The best measured for the domain
    Auto,
    /// Independent uniform points
    Random,
    /// The farthest of some random candidates
    Fscs,
    /// The first random candidate outside all exclusion zones
    Rrt,
    /// One test to a partition, halving the partitions as they fill
    Pss,
    /// A set bred for large nearest-neighbour distances
    Evolutionary,
    /// Sobol's sequence, scrambled
    Sobol,
    /// Halton's sequence, scrambled
    Halton,
    /// A set of Voronoi centroids with a random border
    Rbcvt,
    /// The same in linear time
    RbcvtFast,
}

impl Method {
    /// Whether the method compares candidates with earlier tests.
    pub fn compares(self) -> bool {
        matches!(self, Self::Fscs | Self::Rrt)
    }

    /// Whether the method measures distances that may wrap round the faces.
    pub fn can_wrap(self) -> bool {
        self.compares() || self == Self::Evolutionary
    }

    /// Whether the method makes a whole set before it can hand out the first point.
    pub fn makes_a_set(self) -> bool {
        matches!(self, Self::Evolutionary | Self::Rbcvt | Self::RbcvtFast)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no method is hidden").get_name())
    }
}

/// A method with its settings.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub method: Method,
    /// The size of `fscs`'s candidate set.
    pub candidates: usize,
    pub edges: Edges,
    /// Which earlier tests `fscs` and `rrt` look at.
    pub recall: Recall,
    /// The number of parts of the cube that each test is copied to.
    pub mirrors: u64,
}

/// As it would be asked for on the command line.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut text = self.method.to_string();
        if self.method == Method::Fscs && self.candidates != Self::new(self.method).candidates {
            text += &format!(" --candidates {}", self.candidates);
        }
        match self.recall {
            _ if !self.method.compares() => {}
            Recall::Indexed => {}
            Recall::Scanned => text += " --no-index",
            Recall::Latest(count) => text += &format!(" --forget {count}"),
            Recall::Clustered(count) => text += &format!(" --clusters {count}"),
        }
        if self.edges == Edges::Walls && self.method.can_wrap() {
            text += " --no-wrap";
        }
        if self.mirrors > 1 {
            text += &format!(" --mirror {}", self.mirrors);
        }
        f.pad(&text)
    }
}

/// What a generator has to fit in with.
#[derive(Default)]
pub(crate) struct Context {
    /// The tests run before, one point after another.
    pub earlier: Vec<u64>,
    pub admits: Option<Admits>,
    /// Stands in for the Euclidean one, and already holds the earlier tests. With it comes the
    /// number of gaps that its distance adds up.
    pub memory: Option<(Box<dyn Memory>, usize)>,
}

impl Recipe {
    pub fn new(method: Method) -> Self {
        Self { method, candidates: 10, edges: Edges::Wrap, recall: Recall::Indexed, mirrors: 1 }
    }

    /// `budget` is the number of points that will be drawn, if known; more can be drawn all the same.
    pub fn generator(&self, dim: usize, budget: Option<usize>, seed: u64) -> Box<dyn Generator> {
        self.generator_in(Context::default(), dim, budget, seed)
    }

    pub(crate) fn generator_in(
        &self,
        context: Context,
        dim: usize,
        budget: Option<usize>,
        seed: u64,
    ) -> Box<dyn Generator> {
        if self.mirrors > 1 {
            // The source sees its part stretched to a cube, where nothing of the context holds.
            let share = budget.map(|budget| budget.div_ceil(self.mirrors as usize));
            let source = Self { mirrors: 1, ..*self }.generator(dim, share, seed);
            return Box::new(mirror::Mirror::new(source, dim, self.mirrors));
        }
        let Context { earlier, admits, memory } = context;
        // Drawing the same candidates as the run that is being continued would waste them.
        let mut rng = Rng::with_seed(mix(seed) ^ mix(earlier.len() as u64).rotate_left(17));
        let gaps = memory.as_ref().map_or(dim, |memory| memory.1);
        let memory = || memory.map_or_else(|| self.euclidean_memory(dim, &earlier), |memory| memory.0);
        match self.method {
            Method::Auto => best_sequence(dim, seed),
            Method::Random => Box::new(rng),
            Method::Fscs => Box::new(Fscs::new(Candidates { rng, admits }, memory(), self.candidates)),
            Method::Rrt => Box::new(Restricted::new(Candidates { rng, admits }, memory(), gaps)),
            Method::Pss => Box::new(pss::Proportional::new(Rng::with_seed(mix(seed)))),
            Method::Sobol => Box::new(Sobol::new(dim, seed)),
            Method::Halton => {
                rng.seed(mix(seed));
                Box::new(halton::Halton::new(dim, &mut rng))
            }
            Method::Evolutionary => {
                Box::new(Batches::new(Evolutionary { rng, edges: self.edges }, budget, earlier))
            }
            Method::Rbcvt => Box::new(Batches::new(Rbcvt::exact(dim, rng), budget, earlier)),
            Method::RbcvtFast => Box::new(Batches::new(Rbcvt::fast(dim, rng), budget, earlier)),
        }
    }

    fn euclidean_memory(&self, dim: usize, earlier: &[u64]) -> Box<dyn Memory> {
        let points = earlier.chunks_exact(dim);
        if self.recall == Recall::Indexed {
            let mut grid = Grid::with_capacity(dim, self.edges, points.len());
            grid.refill(earlier);
            Box::new(grid)
        } else {
            let metric = Euclidean(self.edges);
            scanned(metric, self.recall, points.map(Euclidean::units))
        }
    }
}

pub(crate) fn best_sequence(dim: usize, seed: u64) -> Box<dyn Generator + Send> {
    match (dim, Lattice::new(dim, seed)) {
        (2, _) => Box::new(Tilted::new(tilted_bases::PLANE, seed)),
        (3, _) => Box::new(Tilted::new(tilted_bases::SPACE, seed)),
        (_, Some(lattice)) => Box::new(lattice),
        (_, None) => Box::new(Sobol::new(dim, seed)),
    }
}

impl Generator for Rng {
    fn fill(&mut self, point: &mut [u64]) {
        fill_random(self, point);
    }
}
