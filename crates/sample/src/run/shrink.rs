//! Makes a failing input simpler.
//!
//! Simpler means: an earlier choice, a shorter string or list, a number nearer to zero, and a float
//! with fewer digits. Each pass tries only values that are simpler than the one it has.

use crate::domain::{Domain, Input, Kind, Value};

type Fails<'a> = &'a mut dyn FnMut(&Value) -> bool;

/// `fails` must say no once its budget is spent.
pub fn shrink(domain: &Domain, mut input: Input, fails: &mut dyn FnMut(&[Value]) -> bool) -> Input {
    // A cheap round first, so that a budget is not all spent on the first parameter.
    for (index, kind) in domain.kinds().enumerate() {
        let mut changed = input.clone();
        changed[index] = origin(kind).unwrap_or_else(|| kind.decode(&vec![0; kind.axes()]));
        if changed != input && fails(&changed) {
            input = changed;
        }
    }
    loop {
        let before = input.clone();
        simplify_each(domain.kinds(), &mut input, fails);
        if input == before {
            return input;
        }
    }
}

/// The number of the range that is nearest to zero.
fn origin(kind: &Kind) -> Option<Value> {
    match *kind {
        Kind::Int { low, high } => Some(Value::Int(0.clamp(low, high))),
        Kind::Float { low, high, .. } => Some(Value::Float(0f64.clamp(low, high))),
        _ => None,
    }
}

fn simplify_each<'a>(
    kinds: impl Iterator<Item = &'a Kind>,
    values: &mut [Value],
    fails: &mut dyn FnMut(&[Value]) -> bool,
) {
    for (index, kind) in (0..values.len()).zip(kinds) {
        let value = values[index].clone();
        values[index] = simplify(kind, value, &mut |other| {
            values[index] = other.clone();
            fails(values)
        });
    }
}

fn simplify(kind: &Kind, value: Value, fails: Fails) -> Value {
    match (kind, origin(kind), &value) {
        (_, Some(origin), _) if origin == value || fails(&origin) => origin,
        (_, Some(Value::Int(origin)), &Value::Int(int)) => {
            Value::Int(bisect(origin, int, &mut |int| fails(&Value::Int(int))))
        }
        (_, Some(Value::Float(origin)), &Value::Float(float)) => {
            Value::Float(simplify_float(origin, float, fails))
        }
        (Kind::Choice(options), ..) => {
            let own = options.iter().position(|option| *option == value).unwrap_or(0);
            let first = (0..own.min(3)).find(|&at| fails(&options[at])).map(|at| at as i128);
            let at = first.unwrap_or_else(|| {
                bisect(own.min(2) as i128, own as i128, &mut |at| fails(&options[at as usize]))
            });
            options[at as usize].clone()
        }
        (Kind::Sequence { least, item, .. }, ..) => {
            let mut items = Kind::items(&value);
            let mut fails = |items: &[Value]| fails(&kind.assemble(items.to_vec()));
            remove_runs(&mut items, *least, &mut fails);
            simplify_each(std::iter::repeat(&**item), &mut items, &mut fails);
            kind.assemble(items)
        }
        _ => value,
    }
}

/// A failing number next to a passing one.
fn bisect(mut passing: i128, mut failing: i128, fails: &mut dyn FnMut(i128) -> bool) -> i128 {
    while (failing - passing).abs() > 1 {
        let (near, far) = (passing.unsigned_abs().max(1), failing.unsigned_abs());
        // Halving the digits first finds a small answer in a wide range sooner.
        let middle = if far / near >= 16 {
            (near.isqrt() * far.isqrt()) as i128 * failing.signum()
        } else {
            passing.midpoint(failing)
        };
        *(if fails(middle) { &mut failing } else { &mut passing }) = middle;
    }
    failing
}

/// The fewest digits that still fail, and among such numbers one near the origin.
fn simplify_float(origin: f64, mut float: f64, fails: Fails) -> f64 {
    let decade = float.abs().log10().floor() as i128;
    if decade > 0 {
        let top_of = |decade: i128| format!("9e{decade}").parse().unwrap_or(float).copysign(float);
        let lowest = bisect(-1, decade, &mut |decade| fails(&Value::Float(top_of(decade))));
        float = if lowest < decade { top_of(lowest) } else { float };
    }
    for digits in 0..15 {
        let text = format!("{float:.digits$e}").replace('.', "");
        let Some((Ok(nearest), Ok(power))) =
            text.split_once('e').map(|(m, e)| (m.parse::<i128>(), e.parse::<i32>()))
        else {
            break;
        };
        let at = |mantissa: i128| format!("{mantissa}e{}", power - digits as i32).parse().unwrap_or(float);
        // Rounding away from zero can leave the range; `fails` refuses that.
        let mut fails = |mantissa| at(mantissa).abs() >= origin.abs() && fails(&Value::Float(at(mantissa)));
        let other = nearest + if at(nearest) < float { 1 } else { -1 };
        if let Some(found) =
            [nearest, other].into_iter().find(|&mantissa| at(mantissa) == float || fails(mantissa))
        {
            return at(bisect(0, found, &mut fails));
        }
    }
    float
}

fn remove_runs(items: &mut Vec<Value>, least: usize, fails: &mut dyn FnMut(&[Value]) -> bool) {
    let mut run = items.len().saturating_sub(least);
    while run > 0 {
        let mut start = 0;
        while start + run <= items.len() && items.len() - run >= least {
            let shorter = [&items[..start], &items[start + run..]].concat();
            if fails(&shorter) {
                *items = shorter;
            } else {
                start += run;
            }
        }
        run /= 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every failure of `condition` that a stream meets first must shrink to `expected`.
    fn check(parameters: &str, condition: &str, expected: &str) {
        let domain = crate::domain::spec::parse("s", &format!("{parameters}\nrequire {condition}")).unwrap();
        for seed in 0..20 {
            let mut stream = crate::PointStream::new(domain.axes(), seed);
            let start = std::iter::repeat_with(|| domain.decode(stream.next_bits()))
                .find(|input| domain.admits(input));
            let mut tried = std::collections::HashSet::new();
            let shrunk = shrink(&domain, start.unwrap(), &mut |input| {
                tried.insert(domain.json(input));
                domain.encode(input).is_some() && domain.admits(input)
            });
            assert_eq!(domain.json(&shrunk), expected);
            assert!(tried.len() < 100, "{condition}: {}", tried.len());
        }
    }

    #[test]
    fn failures_shrink_to_the_simplest() {
        check("n: int\nm: int 5..90", "n < -1000", r#"{"n":-1001,"m":5}"#);
        check("x: float -9..9\ny: float 2..3", "3.14 < x < 3.19", r#"{"x":3.15,"y":2.0}"#);
        check("x: float 1..1e6 log", "x > 250", r#"{"x":300.0}"#);
        check("s: string 0..30\nc: choice a, b, c", "contains(s, 'q') and c != 'a'", r#"{"s":"q","c":"b"}"#);
        check("l: list 2..20 of u8", "max(l) >= 200 and sorted(l)", r#"{"l":[0,200]}"#);
    }
}
