//! Points of the unit cube in fixed point: a coordinate is a `u64`, read as a fraction of 2^64.
//! Arithmetic then wraps round the faces for free, and every 64-bit integer can be reached.

use fastrand::Rng;

/// An endless source of points.
pub trait Generator {
    /// Writes the next point. The slice has the same length at every call.
    fn fill(&mut self, point: &mut [u64]);
}

/// The coordinate as a number in [0, 1).
#[inline]
pub fn to_unit(coordinate: u64) -> f64 {
    (coordinate >> 11) as i64 as f64 / (1u64 << 53) as f64
}

/// The coordinate nearest to `unit`, which is clamped to the cube.
#[inline]
pub(crate) fn from_unit(unit: f64) -> u64 {
    (unit * 2f64.powi(64)) as u64
}

pub(crate) fn fill_random(rng: &mut Rng, point: &mut [u64]) {
    point.fill_with(|| rng.u64(..));
}

/// A quick hash of one word.
#[inline]
pub(crate) fn mix(word: u64) -> u64 {
    let word = (word ^ word >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word ^ word >> 32
}

/// Owen's scrambling: flips each bit by a hash of the bits above it, so that binary intervals map
/// to binary intervals. With the bits reversed, carries do exactly that.
#[inline]
pub(crate) fn scramble(coordinate: u64, key: u64) -> u64 {
    scramble_reversed(coordinate.reverse_bits(), key).reverse_bits()
}

#[inline]
pub(crate) fn scramble_reversed(mut bits: u64, key: u64) -> u64 {
    bits ^= bits.wrapping_mul(0x9fb2_1c65_1e98_df26);
    bits = bits.wrapping_add(key).wrapping_mul(key.rotate_left(32) | 1);
    bits ^= bits.wrapping_mul(0xd6e8_feb8_6659_fd92);
    bits ^ bits.wrapping_mul(0xa076_1d64_78bd_642c)
}
