//! Small numeric programs, in which any one marked constant can be made wrong.

use std::cell::Cell;

/// Hands out a program's constants, with at most one of them scaled.
pub struct Constants {
    pub wrong: Option<(usize, f64)>,
    pub sites: Cell<usize>,
}

impl Constants {
    fn at(&self, site: usize, value: f64) -> f64 {
        self.sites.set(self.sites.get().max(site + 1));
        self.wrong.filter(|wrong| wrong.0 == site).map_or(value, |(_, factor)| value * factor)
    }
}

pub struct Program {
    pub name: &'static str,
    pub ranges: &'static [(f64, f64)],
    pub run: fn(&[f64], &Constants) -> f64,
}

pub const PROGRAMS: [Program; 4] = [
    Program { name: "erf", ranges: &[(-30.0, 30.0)], run: erf },
    Program { name: "kepler", ranges: &[(0.0, std::f64::consts::PI), (0.0, 0.99)], run: kepler },
    Program { name: "friction", ranges: &[(0.01, 3.0), (0.002, 0.1), (0.0, 2e-4)], run: friction },
    Program { name: "loan", ranges: &[(1e3, 5e5), (0.0, 0.12), (6.0, 360.0), (1e3, 2e4)], run: loan },
];

/// The error function: a series near zero, and a continued fraction further out.
fn erf(input: &[f64], k: &Constants) -> f64 {
    let (x, root_pi) = (input[0].abs(), std::f64::consts::PI.sqrt());
    let value = if x < k.at(0, 0.5) {
        k.at(1, 2.0) / root_pi * x * (1.0 - x * x / k.at(2, 3.0) + x.powi(4) / k.at(3, 10.0))
    } else if x < k.at(4, 2.5) {
        let terms = (0..20).scan(x, |term, n| {
            Some(std::mem::replace(term, *term * 2.0 * x * x / (f64::from(2 * n) + k.at(5, 3.0))))
        });
        2.0 / root_pi * (-x * x).exp() * terms.sum::<f64>()
    } else {
        let fraction = (1..6).rev().fold(x, |tail, n| x + f64::from(n) * k.at(6, 0.5) / tail);
        1.0 - (-x * x).exp() * k.at(7, 1.0) / (root_pi * fraction)
    };
    value.copysign(input[0])
}

/// The eccentric anomaly of an orbit, by four of Newton's steps from a first guess.
fn kepler(input: &[f64], k: &Constants) -> f64 {
    let (mean, eccentricity) = (input[0], input[1]);
    let mut anomaly = if eccentricity > k.at(0, 0.8) && mean < k.at(1, 0.4) {
        (k.at(2, 6.0) * mean).powf(k.at(3, 1.0) / 3.0)
    } else {
        mean + k.at(4, 0.85) * eccentricity
    };
    for _ in 0..4 {
        let slope = (1.0 - eccentricity * anomaly.cos()).max(k.at(5, 0.1));
        anomaly -= (anomaly - eccentricity * anomaly.sin() - mean) / slope;
    }
    anomaly
}

/// The friction factor of water in a pipe, from its speed, the bore and the roughness.
fn friction(input: &[f64], k: &Constants) -> f64 {
    let reynolds = input[0] * input[1] * 1e6;
    let roughness = (input[2] / input[1]).min(k.at(0, 0.05));
    let turbulent = 0.25 / (roughness / 3.7 + 5.74 / reynolds.powf(0.9)).log10().powi(2);
    if reynolds < k.at(1, 2300.0) {
        k.at(2, 64.0) / reynolds.max(k.at(3, 500.0))
    } else if reynolds < k.at(4, 4000.0) {
        let share = (reynolds - k.at(5, 2300.0)) / k.at(6, 1700.0);
        (1.0 - share) * 64.0 / reynolds + share * turbulent
    } else {
        turbulent.max(k.at(7, 0.016))
    }
}

/// A loan's monthly payment, from the sum, the rate, the months and the borrower's income.
fn loan(input: &[f64], k: &Constants) -> f64 {
    let (sum, mut rate, months, income) = (input[0], input[1] / 12.0, input[2].round(), input[3]);
    if sum > k.at(0, 4e5) && income < k.at(1, 4e3) {
        rate += k.at(2, 1e-3);
    }
    let payment =
        if rate < k.at(3, 1e-4) { sum / months } else { sum * rate / (1.0 - (1.0 + rate).powf(-months)) };
    let fee = if months < k.at(4, 36.0) && sum < k.at(5, 5e4) { k.at(6, 15.0) } else { 0.0 };
    let insured = payment > k.at(7, 0.4) * income && months > k.at(8, 300.0);
    (payment + fee).max(k.at(9, 100.0)) * if insured { k.at(10, 1.03) } else { 1.0 }
}
