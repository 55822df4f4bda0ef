//! The one order of "simpler" among numbers.

use casewright_model::{Domain, Number};

/// Looks for a simpler value than `raw` that `holds`. Each value for which `holds` says yes
/// becomes the current one.
pub fn simplify(domain: &Domain, named: &[(String, i128)], raw: u128, mut holds: impl FnMut(u128) -> bool) {
    let number = domain.number;
    let mut allowed = |new: u128| domain.clamp(new) == new && holds(new);
    let plain: Vec<u128> = match (named, number) {
        ([_, ..], _) => named.iter().take(64).map(|(_, value)| number.at_rank(*value)).collect(),
        (_, Number::Float { .. }) => {
            // An infinity would hide the boundary that a finite value can be moved toward.
            let special = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN]
                .into_iter()
                .filter(|_| !number.to_f64(raw).is_finite());
            [0.0, 1.0, 2.0, -1.0, 0.5, 10.0, -2.0]
                .into_iter()
                .chain(special)
                .map(|value| number.from_f64(value))
                .collect()
        }
        (_, Number::Int { signed: true, .. }) => [0, 1, 2, 3, -1].map(|value| number.at_rank(value)).to_vec(),
        _ => [0, 1, 2, 3].map(|value| number.at_rank(value)).to_vec(),
    };
    if plain.into_iter().any(|new| new == raw || allowed(new)) {
        return;
    }
    if number.is_float() { round_float(number, raw, allowed) } else { lower_integer(number, raw, allowed) }
}

/// Toward zero, which ends at a boundary of the branch: the value that is likeliest to catch a change.
fn lower_integer(number: Number, raw: u128, mut holds: impl FnMut(u128) -> bool) {
    let mut value = number.rank(raw);
    if value < 0
        && value.checked_neg().is_some_and(|positive| {
            number.rank(number.at_rank(positive)) > 0 && holds(number.at_rank(positive))
        })
    {
        value = -value;
    }
    if value > 0xffff {
        // A pattern of bits reads best with few of them set.
        let (low, top) = (value.trailing_zeros(), value.ilog2());
        for (start, width) in [32, 8, 4, 1]
            .into_iter()
            .flat_map(|width| (low / width..=top / width).rev().map(move |at| (at * width, width)))
        {
            let cleared = value & !(((1i128 << width) - 1) << start);
            if cleared != value && holds(number.at_rank(cleared)) {
                value = cleared;
            }
        }
    }
    let (mut failing, start) = (0, value);
    if !holds(number.at_rank(value - value.signum())) {
        return;
    }
    value -= value.signum();
    while (value - failing).unsigned_abs() > 1 {
        let middle = failing + (value - failing) / 2;
        if holds(number.at_rank(middle)) { value = middle } else { failing = middle }
    }
    // A boundary that is itself a jumble of digits says less than the round number did.
    if value > 0xffff
        && value.count_ones() > start.count_ones() + 4
        && !(value + 1).unsigned_abs().is_power_of_two()
        && value > start / 2
    {
        holds(number.at_rank(start));
    }
}

fn round_float(number: Number, raw: u128, mut holds: impl FnMut(u128) -> bool) {
    let mut value = number.to_f64(raw);
    if !value.is_finite() {
        return;
    }
    if value < 0.0 && holds(number.from_f64(-value)) {
        value = -value;
    }
    if value == 0.0 {
        return;
    }
    let exponent = value.abs().log10().floor() as i32;
    let nearer =
        [1, 2, 3, 6, 9, 12, 20, 30, 100, 200, 300].into_iter().filter(|&power| power < exponent.abs());
    let powers = nearer.map(|power| power * exponent.signum()).chain([exponent, exponent + 1]);
    let round = powers
        .map(|power| format!("{}e{power}", value.signum()))
        .chain((0..12).map(|digits| format!("{value:.digits$e}")));
    for shorter in round.filter_map(|text| text.parse().ok()).map(|shorter| number.from_f64(shorter)) {
        if shorter == raw || holds(shorter) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn simplest(number: Number, start: f64, holds: impl Fn(f64) -> bool) -> f64 {
        let mut current = number.from_f64(start);
        simplify(&Domain::full(number), &[], current, |raw| {
            let yes = holds(number.to_f64(raw));
            current = if yes { raw } else { current };
            yes
        });
        number.to_f64(current)
    }

    #[test]
    fn integers_end_on_the_boundary_and_floats_on_a_round_number() {
        let (int, double) = (Number::Int { bits: 32, signed: true }, Number::Float { bits: 64 });
        assert_eq!(simplest(int, 912_345_678.0, |value| value > 1000.0), 1001.0);
        assert_eq!(simplest(int, -70_001.0, |value| value < -40.0), -41.0);
        assert_eq!(simplest(int, -5.0, |value| value != 0.0), 1.0);
        assert_eq!(simplest(double, 8.371_945e201, |value| value > 500.0), 1000.0);
        assert_eq!(simplest(double, 4.251_234_5, |value| (4.24..4.26).contains(&value)), 4.25);
    }
}
