//! Finite fields of up to 256 elements, as tables. 0 and 1 are themselves.

use super::digits;

pub struct Field {
    pub order: usize,
    /// Its powers are all the elements but 0.
    pub primitive: u8,
    sums: Vec<u8>,
    products: Vec<u8>,
    negatives: Vec<u8>,
    inverses: Vec<u8>,
}

impl Field {
    /// `None` unless the order is a small enough power of a prime.
    pub fn new(order: usize) -> Option<Self> {
        let prime = (2..=order.min(256)).find(|&divisor| order.is_multiple_of(divisor))?;
        let degree = order.ilog(prime) as usize;
        if order > 256 || prime.pow(degree as u32) != order {
            return None;
        }
        // An element's digits are the coefficients of a polynomial in x.
        let add_multiple = |a: usize, times: usize, b: usize| {
            let pairs = digits(a, prime, degree).zip(digits(b, prime, degree)).zip(0..);
            pairs.map(|((a, b), place)| (a + times * b) % prime * prime.pow(place)).sum::<usize>()
        };
        // Try each meaning of x^degree until the powers of x run through the whole field.
        let powers = (1..order).find_map(|overflow| {
            let times_x = |&a: &usize| Some(add_multiple(a * prime % order, a * prime / order, overflow));
            let powers: Vec<_> = std::iter::successors(Some(1), times_x).take(order).collect();
            (powers[1..].iter().position(|&power| power == 1) == Some(order - 2)).then_some(powers)
        })?;
        let sums: Vec<_> = (0..order * order).map(|i| add_multiple(i / order, 1, i % order) as u8).collect();
        let (mut products, mut inverses) = (vec![0; order * order], vec![0; order]);
        for i in 0..order - 1 {
            inverses[powers[i]] = powers[order - 1 - i] as u8;
            for j in 0..order - 1 {
                products[powers[i] * order + powers[j]] = powers[(i + j) % (order - 1)] as u8;
            }
        }
        let negatives = (0..order).map(|a| add_multiple(0, prime - 1, a) as u8).collect();
        Some(Self { order, primitive: powers[1] as u8, sums, products, negatives, inverses })
    }

    pub fn at_least(order: usize) -> Option<Self> {
        (order..=256).find_map(Self::new)
    }

    pub fn add(&self, a: u8, b: u8) -> u8 {
        self.sums[usize::from(a) * self.order + usize::from(b)]
    }

    pub fn multiply(&self, a: u8, b: u8) -> u8 {
        self.products[usize::from(a) * self.order + usize::from(b)]
    }

    pub fn negate(&self, a: u8) -> u8 {
        self.negatives[usize::from(a)]
    }

    pub fn invert(&self, a: u8) -> u8 {
        self.inverses[usize::from(a)]
    }

    pub fn dot(&self, a: &[u8], b: &[u8]) -> u8 {
        a.iter().zip(b).fold(0, |sum, (&a, &b)| self.add(sum, self.multiply(a, b)))
    }
}
