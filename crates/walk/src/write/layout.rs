//! Places a model's vertices in rows by their distance from its start, and bends the edges.

use rustc_hash::FxHashMap;

use crate::graph::Graph;

pub const BOX_HEIGHT: f64 = 30.0;
const ROW_PITCH: f64 = 130.0;
const GAP: f64 = 110.0;
const LETTER_WIDTH: f64 = 7.5;

pub type Point = (f64, f64);

#[derive(Clone, Copy)]
pub struct Frame {
    pub centre: Point,
    pub width: f64,
}

/// A cubic Bézier curve.
pub struct Curve(pub [Point; 4]);

pub struct Layout {
    pub frames: Vec<(usize, Frame)>,
    pub curves: Vec<(usize, Curve)>,
}

impl Layout {
    pub fn of(graph: &Graph, model: usize) -> Self {
        let edges = || graph.spans[model].clone().filter(|&element| graph[element].is_edge);
        let rows = rows(graph, model);
        let width = |vertex: usize| 24.0 + LETTER_WIDTH * graph[vertex].title().chars().count() as f64;
        let mut frames = Vec::new();
        for (depth, row) in rows.iter().enumerate() {
            let mut left = -row.iter().map(|&vertex| width(vertex) + GAP).sum::<f64>() / 2.0;
            for &vertex in row {
                let centre = (left + (width(vertex) + GAP) / 2.0, depth as f64 * ROW_PITCH);
                frames.push((vertex, Frame { centre, width: width(vertex) }));
                left += width(vertex) + GAP;
            }
        }
        let frame: FxHashMap<usize, Frame> = frames.iter().copied().collect();
        let mut drawn = FxHashMap::<(Option<usize>, usize), f64>::default();
        let curve = |edge: usize| {
            let (source, target) = (graph.source(edge), graph.target(edge));
            let earlier = *drawn.entry((source, target)).and_modify(|count| *count += 1.0).or_default();
            let curve = match source {
                None => entry(frame[&target], earlier),
                Some(source) if source == target => self_loop(frame[&target], earlier),
                Some(source) => arc(frame[&source], frame[&target], earlier),
            };
            (edge, curve)
        };
        Self { curves: edges().map(curve).collect(), frames }
    }

    /// Left, top, width and height, with room for labels.
    pub fn bounds(&self) -> [f64; 4] {
        let sides =
            self.frames.iter().flat_map(|(_, f)| [-0.5, 0.5].map(|s| (f.centre.0 + s * f.width, f.centre.1)));
        let points = sides.chain(self.curves.iter().flat_map(|(_, curve)| [curve.0[0], curve.at(0.5)]));
        let [left, top, right, bottom] = points.fold([0.0_f64; 4], |[left, top, right, bottom], (x, y)| {
            [left.min(x), top.min(y), right.max(x), bottom.max(y)]
        });
        [left - 110.0, top - 30.0, right - left + 260.0, bottom - top + 60.0]
    }
}

/// Breadth first, which also keeps a vertex near the one that leads to it.
fn rows(graph: &Graph, model: usize) -> Vec<Vec<usize>> {
    let span = graph.spans[model].clone();
    let mut placed = vec![false; span.len()];
    let mut is_new = |vertex: &usize| !std::mem::replace(&mut placed[vertex - span.start], true);
    let mut rows: Vec<Vec<usize>> = Vec::new();
    for root in graph.starts[model].into_iter().chain(span.clone()).map(|element| graph.target(element)) {
        let (mut row, mut depth) = (Vec::from_iter(Some(root).filter(&mut is_new)), 0);
        while !row.is_empty() {
            let targets =
                row.iter().flat_map(|&vertex| graph.edges_from(vertex)).map(|&edge| graph.target(edge));
            let next = targets.filter(&mut is_new).collect();
            rows.resize(rows.len().max(depth + 1), Vec::new());
            rows[depth].append(&mut row);
            (row, depth) = (next, depth + 1);
        }
    }
    rows
}

fn entry(to: Frame, earlier: f64) -> Curve {
    let (x, y) = (to.centre.0 + 20.0 * earlier, to.centre.1 - BOX_HEIGHT / 2.0);
    Curve([60.0, 40.0, 20.0, 0.0].map(|above| (x, y - above)))
}

fn self_loop(at: Frame, earlier: f64) -> Curve {
    let ((x, y), reach) = ((at.centre.0 + at.width / 2.0, at.centre.1), 50.0 + 25.0 * earlier);
    let lift = 22.0 * earlier;
    Curve([(x, y - 8.0), (x + reach, y - 30.0 - lift), (x + reach, y + 30.0 - lift), (x, y + 8.0)])
}

/// Every edge bends to its own left, so that opposite ones part; a long one bends round the rows between.
fn arc(from: Frame, to: Frame, earlier: f64) -> Curve {
    let (dx, dy) = (to.centre.0 - from.centre.0, to.centre.1 - from.centre.1);
    let length = dx.hypot(dy);
    let bend = (25.0 + 45.0 * earlier + 0.3 * (length - 1.5 * ROW_PITCH).max(0.0)) / length;
    let control =
        |share: f64| (from.centre.0 + share * dx + bend * dy, from.centre.1 + share * dy - bend * dx);
    let (first, second) = (control(0.3), control(0.7));
    Curve([from.border_towards(first), first, second, to.border_towards(second)])
}

impl Frame {
    fn border_towards(self, (x, y): Point) -> Point {
        let (dx, dy) = (x - self.centre.0, y - self.centre.1);
        let share = (self.width / 2.0 / dx.abs()).min(BOX_HEIGHT / 2.0 / dy.abs()).min(1.0);
        (self.centre.0 + share * dx, self.centre.1 + share * dy)
    }
}

impl Curve {
    pub fn at(&self, t: f64) -> Point {
        let weights = [(1.0 - t).powi(3), 3.0 * t * (1.0 - t).powi(2), 3.0 * t * t * (1.0 - t), t.powi(3)];
        self.0.iter().zip(weights).fold((0.0, 0.0), |(x, y), (point, w)| (x + w * point.0, y + w * point.1))
    }
}
