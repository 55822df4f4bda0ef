//! How the cube is cut into cells, and the order in which a search visits them.

use fastrand::Rng;

use crate::cube::fill_random;

/// Cutting more axes than this prunes no more.
pub const MOST_AXES: usize = 8;
/// A search that has passed so many neighbours goes through all cells instead.
const MOST_STEPS: usize = 4096;

/// The number of cells along each axis is a power of two. Cell numbers are row-major.
#[derive(Clone)]
pub struct Cells {
    pub axes: usize,
    bits: [u32; MOST_AXES],
    /// Where each axis's bits lie in a cell's number.
    places: [u32; MOST_AXES],
}

/// A move from a point's own cell, counted on each axis towards the nearer face.
#[derive(Clone, Copy)]
pub struct Step {
    pub offsets: [i8; MOST_AXES],
    /// No cell from this step on is nearer than this, squared, wherever in its cell the point is.
    pub floor: f32,
}

/// A point's place in the grid.
#[derive(Clone, Copy, Default)]
pub struct Home {
    cell: [i32; MOST_AXES],
    /// +1 or -1, towards the nearer face.
    towards: [i32; MOST_AXES],
    /// The distance to that face, in cells.
    depth: [f32; MOST_AXES],
}

impl Cells {
    /// About `2^total_bits` cells. An axis gets four before the next gets any: on a torus two
    /// cells are always neighbours.
    pub fn new(dim: usize, total_bits: u32) -> Self {
        let axes = dim.min(MOST_AXES).min(total_bits.div_ceil(2) as usize);
        let mut bits = [0; MOST_AXES];
        let turns = (0..axes).flat_map(|axis| [axis; 2]).chain((0..axes).cycle());
        turns.take(total_bits as usize).for_each(|axis| bits[axis] += 1);
        let places = std::array::from_fn(|axis| bits[axis + 1..].iter().sum());
        Self { axes, bits, places }
    }

    pub fn count(&self) -> usize {
        1 << self.bits.iter().sum::<u32>()
    }

    pub fn widths(&self) -> [f32; MOST_AXES] {
        self.bits.map(|bits| 1.0 / (1u32 << bits) as f32)
    }

    #[inline(always)]
    pub fn cell_of(&self, top_bits: impl Fn(usize) -> u32) -> usize {
        (0..self.axes).map(|a| (top_bits(a) >> (32 - self.bits[a]) << self.places[a]) as usize).sum()
    }

    #[inline(always)]
    pub fn home(&self, point: &[u64]) -> Home {
        let mut top = [0; MOST_AXES];
        top.iter_mut().zip(point).for_each(|(top, x)| *top = (x >> 33) as u32);
        let mut home = Home::default();
        for (axis, top) in top.into_iter().enumerate() {
            let within = (top << self.bits[axis] << 1) as i32;
            home.cell[axis] = (top >> (31 - self.bits[axis])) as i32;
            home.towards[axis] = if within < 0 { 1 } else { -1 };
            home.depth[axis] = (within as f32).abs() / 2f32.powi(32);
        }
        home
    }

    /// The cell that `step` leads to, and its squared distance from the point. All axes are
    /// worked, cut or not, because eight at once are one vector operation.
    #[inline(always)]
    pub fn follow(&self, home: &Home, step: &Step, widths: &[f32; MOST_AXES]) -> (usize, f32) {
        let mut cell = 0;
        let mut squares = [0.0; MOST_AXES];
        for (axis, square) in squares.iter_mut().enumerate() {
            let offset = i32::from(step.offsets[axis]);
            let along = (home.cell[axis] + offset * home.towards[axis]) & ((1 << self.bits[axis]) - 1);
            cell |= along << self.places[axis];
            let reach = offset as f32 + home.depth[axis];
            let gap = larger(larger(reach - 1.0, -reach), 0.0) * widths[axis];
            *square = gap * gap;
        }
        let [a, b, c, d, e, f, g, h] = squares;
        (cell as usize, ((a + e) + (c + g)) + ((b + f) + (d + h)))
    }

    /// The neighbours of a cell, nearest first, and the floor of all the cells that are left out.
    pub fn steps(&self) -> (Vec<Step>, f32) {
        let widths = self.widths();
        let mut steps = vec![(Step { offsets: [0; MOST_AXES], floor: 0.0 }, 0.0)];
        let mut beyond = f32::INFINITY;
        for (axis, width) in widths.into_iter().enumerate().take(self.axes) {
            let half = 1i32 << (self.bits[axis] - 1);
            let reach = half.min(if self.axes < 3 { 12 } else { 4 });
            let gap = |offset: i32, depth: f32| {
                let cells = if offset > 0 { offset as f32 - 1.0 + depth } else { -offset as f32 - depth };
                (cells.max(0.0) * width).powi(2)
            };
            if reach < half {
                beyond = beyond.min(gap(-reach, 0.5));
            }
            let extend = |&(step, typical): &(Step, f32)| {
                (1 - reach..=reach).map(move |offset| {
                    let mut step = step;
                    step.offsets[axis] = offset as i8;
                    step.floor += gap(offset, 0.0).min(gap(offset, 0.5));
                    (step, typical + gap(offset, 0.25))
                })
            };
            steps = steps.iter().flat_map(extend).collect();
            steps.sort_by(|a, b| a.1.total_cmp(&b.1));
            let kept = steps.len().min(MOST_STEPS);
            beyond = steps.drain(kept..).fold(beyond, |least, (step, _)| least.min(step.floor));
        }
        let mut least = beyond;
        for (step, _) in steps.iter_mut().rev() {
            least = least.min(step.floor);
            step.floor = least;
        }
        (steps.into_iter().map(|(step, _)| step).collect(), beyond)
    }
}

/// `f32::max` without its care for NaN, which keeps it from being one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Random points that go through the cube cell by cell, once for every `count` of them. They are
/// more even than plain random ones, and successive ones touch the same memory.
pub struct Sweep {
    cells: Cells,
    count: u64,
    drawn: u64,
}

impl Sweep {
    pub fn new(dim: usize, count: usize) -> Self {
        Self { cells: Cells::new(dim, count.ilog2().min(30)), count: count as u64, drawn: 0 }
    }

    pub fn fill(&mut self, rng: &mut Rng, point: &mut [u64]) {
        fill_random(rng, point);
        let cell = ((self.drawn as f64 + rng.f64()) / self.count as f64 * self.cells.count() as f64) as u64;
        for (axis, x) in point.iter_mut().enumerate().take(self.cells.axes) {
            let bits = self.cells.bits[axis];
            *x = cell >> self.cells.places[axis] << (64 - bits) | *x >> bits;
        }
        self.drawn = if self.drawn + 1 == self.count { 0 } else { self.drawn + 1 };
    }
}
