//! Sobol's sequence, with Joe and Kuo's direction numbers and Owen's scrambling.

use std::sync::LazyLock;

use ::sobol::params::JoeKuoD6;
use fastrand::Rng;

use crate::cube::{Generator, mix, scramble, scramble_reversed};

type Table = LazyLock<Vec<Vec<u64>>>;
/// The short table takes a tenth of the time to unpack.
static SHORT: Table = LazyLock::new(|| directions(100, &JoeKuoD6::minimal()));
static LONG: Table = LazyLock::new(|| directions(1000, &JoeKuoD6::standard()));

/// For each axis and bit of the index, with the bits reversed as scrambling wants them.
fn directions(dim: usize, parameters: &JoeKuoD6) -> Vec<Vec<u64>> {
    let mut table = ::sobol::Sobol::<u64>::init_direction_vals::<u32>(dim, 64, parameters);
    table.iter_mut().flatten().for_each(|direction| *direction = direction.reverse_bits());
    table
}

pub struct Sobol {
    table: &'static [Vec<u64>],
    state: Vec<u64>,
    keys: Vec<u64>,
    index: u64,
}

impl Sobol {
    pub fn new(dim: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(mix(seed));
        let table: &'static [Vec<u64>] = if dim <= SHORT.len() { &SHORT } else { &LONG };
        let keys = (0..dim).map(|_| rng.u64(..)).collect();
        Self { table, state: vec![0; dim.min(table.len())], keys, index: 0 }
    }
}

impl Generator for Sobol {
    fn fill(&mut self, point: &mut [u64]) {
        let (tabled, further) = point.split_at_mut(self.state.len());
        let bit = self.index.trailing_ones() as usize;
        for (((coordinate, state), &key), directions) in
            tabled.iter_mut().zip(&mut self.state).zip(&self.keys).zip(self.table)
        {
            *coordinate = scramble_reversed(*state, key).reverse_bits();
            *state ^= directions[bit];
        }
        // Axes past the table are stratified each on its own, in independent orders.
        for (coordinate, &key) in further.iter_mut().zip(&self.keys[self.state.len()..]) {
            *coordinate = scramble_reversed(scramble(self.index, mix(key)), key).reverse_bits();
        }
        self.index += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_two_axes_form_a_net() {
        let mut sobol = Sobol::new(2, 9);
        let mut points = [[0; 2]; 256];
        points.iter_mut().for_each(|point| sobol.fill(point));
        for across in 1..8 {
            let boxes: std::collections::HashSet<_> =
                points.iter().map(|[x, y]| (x >> (64 - across), y >> (56 + across))).collect();
            assert_eq!(boxes.len(), 256);
        }
    }
}
