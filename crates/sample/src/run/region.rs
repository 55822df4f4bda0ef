//! Maps the failure region round one failing input.
//!
//! Each parameter is moved alone, until the failure ends. Evenly spread inputs in the box of those
//! spans then show whether the region fills it, as a block does, or only crosses it, as a strip does.

use crate::PointStream;
use crate::domain::{Domain, Kind, Value};

/// Whether an input fails; `None` once the budget is spent.
pub type Probe<'a> = &'a mut dyn FnMut(&[Value]) -> Option<bool>;

const BOX_PROBES: usize = 16;
const MOST_CHOICES: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Extent {
    /// The outermost failing numbers found.
    Span(Value, Value),
    /// The failing choices.
    Options(Vec<Value>),
    /// Strings, lists, and whatever the budget did not reach.
    Unmapped,
}

pub struct Region {
    pub extents: Vec<Extent>,
    /// How many inputs in the box failed, and how many were tried.
    pub filled: (usize, usize),
}

/// `budget` is how many probes there will be; more parameters get coarser ends.
pub fn map(domain: &Domain, centre: &[Value], budget: usize, probe: Probe) -> Region {
    let ends = 2 * domain.kinds().filter(|kind| kind.is_number()).count().max(1);
    let halvings = (budget.saturating_sub(BOX_PROBES) / ends).saturating_sub(4).clamp(1, 14);
    let mut extent = |(index, kind): (usize, &Kind)| {
        let mut input = centre.to_vec();
        let mut fails = |value: Value| {
            input[index] = value;
            probe(&input)
        };
        match kind {
            Kind::Int { .. } | Kind::Float { .. } => {
                let mut end = |face| edge(kind, &centre[index], face, halvings, &mut fails);
                Some(Extent::Span(end(0)?, end(u64::MAX)?))
            }
            Kind::Choice(options) if options.len() <= MOST_CHOICES => {
                let verdicts =
                    options.iter().map(|option| Some(fails(option.clone())?.then(|| option.clone())));
                Some(Extent::Options(verdicts.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()))
            }
            _ => None,
        }
    };
    let extents: Vec<_> =
        domain.kinds().enumerate().map(|each| extent(each).unwrap_or(Extent::Unmapped)).collect();
    Region { filled: fill(domain, centre, &extents, probe), extents }
}

/// The last failing value on the way from `start` to a face of the cube.
fn edge(
    kind: &Kind,
    start: &Value,
    face: u64,
    halvings: usize,
    fails: &mut dyn FnMut(Value) -> Option<bool>,
) -> Option<Value> {
    let value_at = |place: u64| match *kind {
        Kind::Float { low, high, .. } if place == face => Value::Float(if face == 0 { low } else { high }),
        _ => kind.decode(&[place]),
    };
    let (mut failing, mut last) = (kind.place(start)?, start.clone());
    // Growing strides, so that a separate region further on is not taken for this one.
    let mut stride = 1u64 << 58;
    let mut passing = loop {
        let place = if face == 0 { failing.saturating_sub(stride) } else { failing.saturating_add(stride) };
        if !fails(value_at(place))? {
            break place;
        }
        (failing, last, stride) = (place, value_at(place), stride.saturating_mul(3));
        if place == face {
            return Some(last);
        }
    };
    for _ in 0..halvings {
        let middle = failing.midpoint(passing);
        if fails(value_at(middle))? {
            (failing, last) = (middle, value_at(middle));
        } else {
            passing = middle;
        }
    }
    Some(last)
}

fn fill(domain: &Domain, centre: &[Value], extents: &[Extent], probe: Probe) -> (usize, usize) {
    let narrowed = |(kind, extent): (&Kind, &Extent)| match (kind, extent) {
        (_, &Extent::Span(Value::Int(low), Value::Int(high))) => Some(Kind::Int { low, high }),
        (&Kind::Float { log, .. }, &Extent::Span(Value::Float(low), Value::Float(high))) if low <= high => {
            Some(Kind::Float { low, high, log })
        }
        (_, Extent::Options(options)) if !options.is_empty() => Some(Kind::Choice(options.clone())),
        _ => None,
    };
    let kinds: Vec<_> = domain.kinds().zip(extents).map(narrowed).collect();
    if kinds.iter().flatten().filter(|kind| kind.size() > 1.0).count() < 2 {
        return (0, 0);
    }
    let mut stream = PointStream::new(kinds.len(), 1);
    let inputs = std::iter::repeat_with(|| {
        let places = kinds.iter().zip(centre).zip(stream.next_bits());
        places
            .map(|((kind, own), &place)| {
                kind.as_ref().map_or_else(|| own.clone(), |kind| kind.decode(&[place]))
            })
            .collect()
    });
    let admitted =
        inputs.take(100 * BOX_PROBES).filter(|input: &Vec<_>| domain.admits(input)).take(BOX_PROBES);
    admitted
        .map_while(|input| probe(&input))
        .fold((0, 0), |(failed, tried), fails| (failed + usize::from(fails), tried + 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::spec;

    fn region(condition: &str) -> Region {
        let parameters = "n: int 0..999\nx: float 0..1\nc: choice a, b, c";
        let oracle = spec::parse("s", &format!("{parameters}\nrequire {condition}")).unwrap();
        let centre = [Value::Int(500), Value::Float(0.5), Value::Text("b".into())];
        map(&spec::parse("s", parameters).unwrap(), &centre, 200, &mut |input| Some(oracle.admits(input)))
    }

    #[test]
    fn a_block_is_measured_and_fills_its_box() {
        let Region { extents, filled } = region("420 <= n <= 517 and x > 0.3 and c != 'a'");
        assert_eq!(extents[0], Extent::Span(Value::Int(420), Value::Int(517)));
        assert!(
            matches!(extents[1], Extent::Span(Value::Float(0.3..0.3001), Value::Float(1.0))),
            "{extents:?}"
        );
        assert_eq!(extents[2], Extent::Options(vec![Value::Text("b".into()), Value::Text("c".into())]));
        assert_eq!(filled, (16, 16));
    }

    #[test]
    fn a_strip_does_not_fill_its_box() {
        assert!((8..16).contains(&region("abs(n / 1000 - x) < 0.05").filled.0));
    }
}
