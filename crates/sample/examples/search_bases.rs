//! Finds the bases in `src/methods/tilted_bases.rs`, and prints that file.
//!
//! Hill climbing first minimises the F-ratio on blocks, averaged over all failure rates. Ever
//! smaller changes then even out the shadows on single axes and pairs of axes, at ever more points:
//! a change too small to disturb few points rearranges the shadow of many.

use std::array::from_fn;

use fastrand::Rng;

/// Row x says how far each lattice direction goes along axis x of the cube.
type Basis<const D: usize> = [[f64; D]; D];

const LEVELS: u32 = 21;
/// The lattice points round a place, along each direction, that a block there can reach.
const WINDOW: usize = 8;
/// Makes a number positive, so that a cast rounds it down; `round` is a slow call.
const FAR: f64 = 1e6;

/// The inverse, and the volume of a cell.
fn invert<const D: usize>(basis: &Basis<D>) -> (Basis<D>, f64) {
    let entry = |r: usize, c: usize| if r < D && c < D { basis[r][c] } else { f64::from(r == c) };
    let at = |r: usize, c: usize| entry(r % 3, c % 3);
    let cofactor = |r, c| at(r + 1, c + 1) * at(r + 2, c + 2) - at(r + 1, c + 2) * at(r + 2, c + 1);
    let volume: f64 = (0..3).map(|c| at(0, c) * cofactor(0, c)).sum();
    (from_fn(|r| from_fn(|c| cofactor(c, r) / volume)), volume.abs())
}

fn scaled<const D: usize>(basis: &Basis<D>, factor: f64) -> Basis<D> {
    basis.map(|row| row.map(|entry| entry * factor))
}

/// The smallest copy whose cell holds the unit cube.
fn enclosing<const D: usize>(basis: &Basis<D>) -> Basis<D> {
    let reaches = invert(basis).0.map(|row| row.iter().map(|entry| entry.abs()).sum());
    scaled(basis, reaches.into_iter().fold(0.0, f64::max))
}

fn apply<const D: usize>(basis: &Basis<D>, along: [f64; D]) -> [f64; D] {
    basis.map(|row| row.iter().zip(along).map(|(entry, amount)| entry * amount).sum())
}

fn window<const D: usize>() -> impl Iterator<Item = [usize; D]> {
    (0..WINDOW.pow(D as u32)).map(|number| from_fn(|a| number / WINDOW.pow(a as u32) % WINDOW))
}

/// A random place, and when each lattice point round it comes, in points for each unit of volume.
struct Place<const D: usize> {
    offset: [f64; D],
    turns: Vec<f32>,
    size: f32,
}

fn place<const D: usize>(rng: &mut Rng) -> Place<D> {
    let corner: [usize; D] = from_fn(|_| rng.usize(..16));
    let turn = |step: [usize; D]| {
        let bit = |k: usize| ((corner[k % D] + step[k % D]) >> (3 - k / D) & 1) << k;
        ((0..4 * D).map(bit).sum::<usize>() as f32 + 0.5) / (1 << (4 * D)) as f32
    };
    let turns = window().map(turn).collect();
    Place { offset: from_fn(|_| 3.0 + rng.f64()), turns, size: rng.f32() }
}

/// Over a doubling of the block's side, after which the sequence repeats itself.
fn block_ratio<const D: usize>(basis: &Basis<D>, places: &[Place<D>]) -> f64 {
    let basis = scaled(basis, invert(basis).1.powf(-1.0 / D as f64));
    let points: Vec<_> =
        window().map(|step| apply(&basis, step.map(|s| s as f64)).map(|x| x as f32)).collect();
    let mut total = 0.0;
    for place in places {
        let centre = apply(&basis, place.offset).map(|x| x as f32);
        let sides: [f32; 8] = from_fn(|k| 1.4 * ((k as f32 + place.size) / 8.0).exp2());
        let mut first = [1.3f32; 8];
        for (point, &turn) in points.iter().zip(&place.turns) {
            let reach = (0..D).map(|x| 2.0 * (point[x] - centre[x]).abs()).fold(0.0, f32::max);
            first = from_fn(|k| if reach < sides[k] && turn < first[k] { turn } else { first[k] });
        }
        total += (0..8).map(|k| f64::from(first[k] * sides[k].powi(D as i32))).sum::<f64>();
    }
    total / (8 * places.len()) as f64
}

/// How much the shadows of the first 2^level points overlap, on `width` axes from `axis` on, when
/// together they could just cover them. Random points score 1.
fn shadow_overlap<const D: usize>(basis: &Basis<D>, level: u32, axis: usize, width: usize) -> f64 {
    let spacing = |a: usize| 0.5f64.powi(((level as usize + D - 1 - a) / D) as i32);
    let basis: Basis<D> = from_fn(|x| from_fn(|a| basis[(axis + x) % D][a] * spacing(a)));
    let (inverse, volume) = invert(&basis);
    let sides: [f64; D] = from_fn(|x| if x < width { volume.powf(1.0 / width as f64) } else { 1.0 });
    // One direction is solved for, so that only points near the shadow's origin are visited.
    let solved = (0..D).max_by(|&a, &b| basis[0][a].abs().total_cmp(&basis[0][b].abs())).unwrap();
    let reach =
        |a: usize| inverse[a].iter().zip(sides).map(|(entry, side)| entry.abs() * side).sum::<f64>() as i64;
    let (p, q) = ((solved + 1) % D, (solved + 2) % D);
    let second = if D > 2 { reach(q) } else { 0 };
    let mut total = -1.0;
    for i in -reach(p)..=reach(p) {
        for j in -second..=second {
            let mut along = [0.0; D];
            along[q] = j as f64;
            along[p] = i as f64;
            along[solved] = (FAR + 0.5 - apply(&basis, along)[0] / basis[0][solved]) as i64 as f64 - FAR;
            let gaps = apply(&basis, along);
            if gaps[0].abs() < sides[0] {
                total += (0..D).map(|x| (1.0 - gaps[x].abs() / sides[x]).max(0.0)).product::<f64>();
            }
        }
    }
    total
}

/// Over the levels that a change of 2^-digits disturbs, and one of a quarter of that does not.
fn shadow_penalty<const D: usize>(basis: &Basis<D>, digits: std::ops::Range<f64>) -> f64 {
    let basis = scaled(&enclosing(basis), 1.15);
    let first = invert(&basis).1.log2().ceil() as u32;
    let mut total = 0.0;
    for width in 1..D {
        for level in
            (2..LEVELS).filter(|&l| digits.contains(&(l as f64 * (1.0 / width as f64 + 1.0 / D as f64))))
        {
            total +=
                (0..D).map(|axis| shadow_overlap(&basis, first + level, axis, width).powi(2)).sum::<f64>();
        }
    }
    total
}

fn climb<const D: usize>(
    basis: &mut Basis<D>,
    rng: &mut Rng,
    step: f64,
    tries: u32,
    cost: impl Fn(&Basis<D>) -> f64,
) {
    let mut least = cost(basis);
    for _ in 0..tries {
        let (mut changed, size) = (*basis, step * (0.1 + rng.f64()));
        let row = rng.usize(..=D);
        for x in (0..D).filter(|&x| row == D || row == x) {
            changed[x] = changed[x].map(|entry| entry + size * (2.0 * rng.f64() - 1.0));
        }
        let cost = cost(&changed);
        if cost < least {
            (*basis, least) = (changed, cost);
        }
    }
}

fn search<const D: usize>() -> Basis<D> {
    let mut rng = Rng::with_seed(D as u64);
    let places: Vec<Place<D>> = (0..20_000).map(|_| place(&mut rng)).collect();
    // Points that fall in the cell but outside the cube are made in vain.
    let blocks =
        |basis: &Basis<D>, count| block_ratio(basis, &places[..count]) + 3e-4 * invert(&enclosing(basis)).1;
    let mut found = Vec::new();
    for _ in 0..12 {
        let mut basis = from_fn(|x| from_fn(|a| f64::from(x == a)));
        climb(&mut basis, &mut rng, 1.0, 200, |basis| blocks(basis, 200));
        basis = scaled(&basis, invert(&basis).1.powf(-1.0 / D as f64));
        for (step, digits) in [(0.2, 4.0), (0.08, 5.0), (0.03, 7.0)] {
            climb(&mut basis, &mut rng, step, 200, |b| {
                blocks(b, 800) + 0.004 * shadow_penalty(b, 0.0..digits)
            });
        }
        found.push((blocks(&basis, places.len()) + 0.004 * shadow_penalty(&basis, 0.0..7.0), basis));
    }
    let mut basis = found.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
    for digits in (6..27).map(f64::from) {
        let tries = if digits < 13.0 { 400 } else { 80 };
        climb(&mut basis, &mut rng, (-digits).exp2(), tries, |b| {
            shadow_penalty(b, digits - 6.0..digits + 2.0)
        });
    }
    eprintln!("{D} dimensions: F-ratio {:.3} away from the faces", block_ratio(&basis, &places));
    enclosing(&basis)
}

fn main() {
    println!("//! Written by `cargo run --release -p casewright-sample --example search_bases`.\n");
    println!("pub const PLANE: [[f64; 2]; 2] = {:?};", search::<2>());
    println!("pub const SPACE: [[f64; 3]; 3] = {:?};", search::<3>());
}
