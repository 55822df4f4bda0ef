//! The inputs that a program takes: named parameters, and constraints between them.

mod constraint;
mod distance;
mod expression;
mod kind;
pub mod spec;
mod tokens;
mod value;

pub(crate) use distance::Structured;
use expression::Expression;
pub use kind::Kind;
pub use value::{Input, Value, fingerprint};

/// The most coordinates that an input may need.
pub const MOST_AXES: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub kind: Kind,
}

pub struct Constraint {
    /// File and line.
    pub place: String,
    pub text: String,
    condition: Expression,
}

pub struct Domain {
    pub parameters: Vec<Parameter>,
    pub constraints: Vec<Constraint>,
}

impl Domain {
    pub fn cube(dim: usize) -> Self {
        let parameters =
            (1..=dim).map(|axis| Parameter { name: format!("x{axis}"), kind: Kind::UNIT }).collect();
        Self { parameters, constraints: Vec::new() }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.parameters.iter().map(|parameter| &parameter.kind)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.name.as_str())
    }

    pub fn axes(&self) -> usize {
        self.kinds().map(Kind::axes).sum()
    }

    /// The number of inputs, before constraints.
    pub fn size(&self) -> f64 {
        self.kinds().map(Kind::size).product()
    }

    /// Each parameter, with the coordinates from its own onwards.
    fn split<'a>(&'a self, mut point: &'a [u64]) -> impl Iterator<Item = (&'a Kind, &'a [u64])> {
        self.kinds().map(move |kind| {
            let own = point;
            point = &point[kind.axes()..];
            (kind, own)
        })
    }

    pub fn decode(&self, point: &[u64]) -> Input {
        let mut input = Vec::with_capacity(self.parameters.len());
        self.decode_into(point, &mut input);
        input
    }

    #[inline]
    pub fn decode_into(&self, point: &[u64], input: &mut Input) {
        input.clear();
        input.extend(self.split(point).map(|(kind, axes)| kind.decode(axes)));
    }

    /// `None` if a value is out of its range.
    pub fn encode(&self, input: &[Value]) -> Option<Vec<u64>> {
        let mut point = Vec::new();
        self.kinds().zip(input).try_for_each(|(kind, value)| kind.encode(value, &mut point))?;
        Some(point)
    }

    /// The number of the first constraint that the input breaks.
    #[inline]
    pub fn broken(&self, input: &[Value]) -> Option<usize> {
        self.constraints.iter().position(|constraint| !constraint.condition.holds(input))
    }

    pub fn admits(&self, input: &[Value]) -> bool {
        self.broken(input).is_none()
    }

    /// The input as a JSON object.
    pub fn json(&self, input: &[Value]) -> String {
        let fields: Vec<_> =
            self.names().zip(input).map(|(name, value)| format!("\"{name}\":{}", value.json())).collect();
        format!("{{{}}}", fields.join(","))
    }

    pub fn read_json(&self, object: &serde_json::Value) -> Result<Input, String> {
        let read = |Parameter { name, kind }: &Parameter| {
            let json = object.get(name).ok_or(format!("there is no `{name}`"))?;
            kind.read_json(json).ok_or(format!("{json} is no value for `{name}`"))
        };
        self.parameters.iter().map(read).collect()
    }
}
