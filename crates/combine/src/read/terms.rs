//! What an expression of ACTS or CTWedge comes to: each possible outcome, with the condition for it.
//! Equal outcomes are merged, so a sum of many parameters stays as small as its range.

use std::collections::BTreeMap;

use super::tokens::relates;
use crate::logic::{Condition, Logic};
use crate::model::number;

const MOST_PAIRS: usize = 1_000_000;

#[derive(Clone, PartialEq, PartialOrd)]
pub enum Scalar {
    Truth(bool),
    Number(f64),
    Text(String),
    /// After a division by zero.
    Undefined,
}

impl Scalar {
    pub fn parse(text: &str) -> Self {
        match (text.to_ascii_lowercase().parse(), number(text)) {
            (Ok(truth), _) => Self::Truth(truth),
            (_, Some(number)) => Self::Number(number),
            _ => Self::Text(text.into()),
        }
    }

    fn compare(&self, other: &Self) -> Option<std::cmp::Ordering> {
        let alike = std::mem::discriminant(self) == std::mem::discriminant(other) && *self != Self::Undefined;
        self.partial_cmp(other).filter(|_| alike)
    }
}

/// In every row, exactly one of the conditions holds.
#[derive(Clone)]
pub struct Term(pub Vec<(Condition, Scalar)>);

type Outcome<T> = Result<T, &'static str>;

impl Term {
    pub fn constant(scalar: Scalar) -> Self {
        Self(vec![(Condition::ALWAYS, scalar)])
    }

    pub fn truth(condition: Condition) -> Self {
        Self(vec![(condition, Scalar::Truth(true)), (!condition, Scalar::Truth(false))])
    }

    pub fn condition(&self, logic: &mut Logic) -> Outcome<Condition> {
        if !self.0.iter().all(|(_, scalar)| matches!(scalar, Scalar::Truth(_))) {
            return Err("a number or text stands where a condition is needed; compare it with something");
        }
        Ok(self.when(logic, |scalar| *scalar == Scalar::Truth(true)))
    }

    pub fn compare(&self, relation: &str, other: &Self, logic: &mut Logic) -> Outcome<Condition> {
        self.check_size(other)?;
        let mut pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (&left.1, &right.1)));
        if !pairs.any(|(left, right)| left.compare(right).is_some()) {
            return Err("the two sides of this comparison are of different types");
        }
        if let [(_, right)] = &other.0[..] {
            return Ok(self.when(logic, |left| relates(relation, left.compare(right))));
        }
        let case = |(guard, left): &(Condition, Scalar)| {
            (*guard, other.when(logic, |right| relates(relation, left.compare(right))))
        };
        let cases: Vec<_> = self.0.iter().map(case).collect();
        Ok(logic.select(&cases))
    }

    /// Division of whole numbers rounds towards zero.
    pub fn calculate(&self, operator: &str, other: &Self, logic: &mut Logic) -> Outcome<Self> {
        self.check_size(other)?;
        let operand = |scalar: &Scalar| match scalar {
            Scalar::Number(number) => Ok(*number),
            Scalar::Undefined => Ok(f64::NAN),
            _ => Err("arithmetic needs numbers on both sides"),
        };
        let mut ways = BTreeMap::<Option<u64>, Vec<Condition>>::new();
        for ((first, a), (second, b)) in
            self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)))
        {
            let (a, b) = (operand(a)?, operand(b)?);
            let result = match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" if a.fract() == 0.0 && b.fract() == 0.0 => (a / b).trunc(),
                "/" => a / b,
                _ => a % b,
            };
            ways.entry(result.is_finite().then(|| result.to_bits()))
                .or_default()
                .push(logic.all(&[*first, *second]));
        }
        let scalar =
            |bits: Option<u64>| bits.map_or(Scalar::Undefined, |bits| Scalar::Number(f64::from_bits(bits)));
        Ok(Self(ways.into_iter().map(|(bits, ways)| (logic.any(&ways), scalar(bits))).collect()))
    }

    fn when(&self, logic: &mut Logic, test: impl Fn(&Scalar) -> bool) -> Condition {
        let guards = |passes: bool| -> Vec<_> {
            self.0.iter().filter(|c| test(&c.1) == passes).map(|c| c.0).collect()
        };
        let (passing, failing) = (guards(true), guards(false));
        if passing.len() <= failing.len() { logic.any(&passing) } else { !logic.any(&failing) }
    }

    fn check_size(&self, other: &Self) -> Outcome<()> {
        let fits = self.0.len() * other.0.len() <= MOST_PAIRS;
        fits.then_some(()).ok_or("these operands have over a million pairs of values; narrow their ranges")
    }
}
