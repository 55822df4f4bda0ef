//! What a parameter can be, and how its values lie in the unit cube.

use super::Value;
use crate::cube::{from_unit, to_unit};

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Int {
        low: i128,
        high: i128,
    },
    Float {
        low: f64,
        high: f64,
        log: bool,
    },
    Choice(Vec<Value>),
    /// A list, or with `joined` a string, whose items are then a choice of characters. The first
    /// axis gives the length, and each possible item has axes of its own.
    Sequence {
        least: usize,
        most: usize,
        item: Box<Kind>,
        joined: bool,
    },
}

/// Which of `count` equal slots holds the coordinate. `count` is at most 2^64.
fn slot(coordinate: u64, count: u128) -> u128 {
    (u128::from(coordinate) * count) >> 64
}

fn middle(slot: u128, count: u128) -> u64 {
    ((slot << 64).div_ceil(count) + (((1 << 64) / count) >> 1)) as u64
}

impl Kind {
    pub const UNIT: Self = Self::Float { low: 0.0, high: 1.0, log: false };

    pub fn axes(&self) -> usize {
        match self {
            Self::Sequence { most, item, .. } => most.saturating_mul(item.axes()).saturating_add(1),
            _ => 1,
        }
    }

    /// The number of values, roughly if it is large.
    pub fn size(&self) -> f64 {
        match self {
            Self::Int { low, high } => (high - low + 1) as f64,
            Self::Float { low, high, .. } => {
                ((high - low) / low.abs().max(high.abs()).max(1e-300) * 4e15).max(1.0)
            }
            Self::Choice(options) => options.len() as f64,
            Self::Sequence { least, most, item, .. } => {
                let each = item.size();
                (*least..=*most).map(|length| each.powi(length as i32)).sum()
            }
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int { .. } | Self::Float { .. })
    }

    /// Which value, choice or length the first coordinate picks, and out of how many.
    pub fn slot(&self, coordinate: u64) -> Option<(u128, u128)> {
        let count = match self {
            Self::Int { low, high } => (high - low + 1) as u128,
            Self::Float { .. } => return None,
            Self::Choice(options) => options.len() as u128,
            Self::Sequence { least, most, .. } => (most - least + 1) as u128,
        };
        Some((slot(coordinate, count), count))
    }

    /// Reads the first [`Self::axes`] coordinates.
    #[inline]
    pub fn decode(&self, point: &[u64]) -> Value {
        match *self {
            Self::Int { low, high } => Value::Int(low + slot(point[0], (high - low + 1) as u128) as i128),
            Self::Float { low, high, log } => {
                let share = to_unit(point[0]);
                let between = |low: f64, high: f64| low * (1.0 - share) + high * share;
                let value = if log {
                    between(low.abs().ln(), high.abs().ln()).exp().copysign(low)
                } else {
                    between(low, high)
                };
                Value::Float(value.clamp(low, high))
            }
            Self::Choice(ref options) => options[slot(point[0], options.len() as u128) as usize].clone(),
            Self::Sequence { least, most, ref item, .. } => {
                let length = least + slot(point[0], (most - least + 1) as u128) as usize;
                self.assemble(
                    point[1..].chunks(item.axes()).take(length).map(|axes| item.decode(axes)).collect(),
                )
            }
        }
    }

    /// The items of a list, or the characters of a string.
    pub fn items(value: &Value) -> Vec<Value> {
        match value {
            Value::Text(text) => text.chars().map(|letter| Value::Text(letter.into())).collect(),
            Value::List(items) => items.clone(),
            _ => Vec::new(),
        }
    }

    /// The reverse of [`Self::items`].
    pub fn assemble(&self, items: Vec<Value>) -> Value {
        match self {
            Self::Sequence { joined: true, .. } => Value::Text(items.iter().map(Value::to_string).collect()),
            _ => Value::List(items),
        }
    }

    /// The value's first coordinate, or `None` if it is not one of ours.
    pub fn place(&self, value: &Value) -> Option<u64> {
        match (self, value) {
            (&Self::Int { low, high }, Value::Int(int)) if (low..=high).contains(int) => {
                Some(middle((int - low) as u128, (high - low + 1) as u128))
            }
            (&Self::Float { low, high, log }, Value::Float(float)) if (low..=high).contains(float) => {
                let straighten = |x: f64| if log { x.abs().ln() } else { x / 2.0 };
                Some(from_unit((straighten(*float) - straighten(low)) / (straighten(high) - straighten(low))))
            }
            (Self::Choice(options), _) => options
                .iter()
                .position(|option| option == value)
                .map(|at| middle(at as u128, options.len() as u128)),
            (&Self::Sequence { least, most, .. }, _) => {
                let length = Self::items(value).len();
                (least..=most)
                    .contains(&length)
                    .then(|| middle((length - least) as u128, (most - least + 1) as u128))
            }
            _ => None,
        }
    }

    /// Appends coordinates that decode to the value, or to a float next to it.
    pub fn encode(&self, value: &Value, point: &mut Vec<u64>) -> Option<()> {
        let end = point.len() + self.axes();
        point.push(self.place(value)?);
        if let Self::Sequence { item, .. } = self {
            Self::items(value).iter().try_for_each(|value| item.encode(value, point))?;
            point.resize(end, 0);
        }
        Some(())
    }

    /// Reads a value as [`Value`] prints it or a spreadsheet saves it. Ranges are not checked.
    pub fn read(&self, text: &str) -> Option<Value> {
        let bare = text.trim();
        match self {
            Self::Int { .. } => bare.strip_suffix(".0").unwrap_or(bare).parse().ok().map(Value::Int),
            Self::Float { .. } => {
                bare.replace(',', ".").parse().ok().filter(|f: &f64| f.is_finite()).map(Value::Float)
            }
            Self::Choice(options) => {
                let exact = options.iter().find(|option| option.to_string() == text);
                let number = Value::Text(bare.into()).number();
                let alike = |option: &&Value| {
                    option.to_string().eq_ignore_ascii_case(bare)
                        || number.is_some() && option.number() == number
                };
                Some(
                    exact
                        .or_else(|| options.iter().find(alike))
                        .cloned()
                        .unwrap_or_else(|| Value::Text(text.into())),
                )
            }
            Self::Sequence { joined: true, .. } => Some(Value::Text(text.into())),
            Self::Sequence { .. } => self.read_json(&serde_json::from_str(bare).ok()?),
        }
    }

    pub fn read_json(&self, json: &serde_json::Value) -> Option<Value> {
        match (self, json) {
            (Self::Sequence { item, joined: false, .. }, serde_json::Value::Array(items)) => {
                items.iter().map(|json| item.read_json(json)).collect::<Option<_>>().map(Value::List)
            }
            (Self::Sequence { joined: false, .. }, _) | (_, serde_json::Value::Null) => None,
            (_, serde_json::Value::String(text)) => self.read(text),
            _ => self.read(&json.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_of_a_64_bit_range_are_reached() {
        for (low, high) in [(i64::MIN.into(), i64::MAX.into()), (0, u64::MAX.into()), (-3, 3), (5, 5)] {
            let kind = Kind::Int { low, high };
            assert_eq!([kind.decode(&[0]), kind.decode(&[u64::MAX])], [Value::Int(low), Value::Int(high)]);
        }
    }

    #[test]
    fn integers_survive_the_cube_exactly() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let low = i128::from(rng.i64(..));
            let high = low + i128::from(rng.u64(..) >> rng.u32(..64));
            let kind = Kind::Int { low, high };
            for value in [low, high, rng.i128(low..=high)].map(Value::Int) {
                assert_eq!(kind.decode(&[kind.place(&value).unwrap()]), value, "{kind:?}");
            }
        }
    }

    #[test]
    fn a_log_range_gives_each_decade_the_same_room() {
        for (low, high, expected) in [(1e-3, 1e5, 10.0), (-1e5, -1e-3, -10.0)] {
            let middle = Kind::Float { low, high, log: true }.decode(&[1 << 63]).number().unwrap();
            assert!((middle - expected).abs() < 1e-9, "{middle}");
        }
    }
}
