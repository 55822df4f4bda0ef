//! Evaluates conditions whose types have been checked.
//!
//! Integers are exact up to 128 bits and go on as floats from there. What is undefined, such as
//! the least of an empty list, is NaN, which is unequal to everything.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::{Kind, Value, fingerprint};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Abs,
    Sqrt,
    Len,
    Sum,
    Min,
    Max,
    Sorted,
    Distinct,
    Contains,
}

#[derive(Clone, Debug)]
pub enum Expression {
    Constant(Value),
    Parameter(usize),
    /// A parameter whose numbers are kept as text, such as `2.50`, taken by their size.
    Magnitude(usize),
    /// Whether a parameter is this very one of its choices.
    Is(usize, Value),
    Not(Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
    Call(Function, Vec<Expression>),
}

impl Expression {
    pub fn holds(&self, input: &[Value]) -> bool {
        matches!(*self.value(input), Value::Bool(true))
    }

    pub fn operators(&self) -> usize {
        match self {
            Self::Constant(_) | Self::Parameter(_) | Self::Magnitude(_) => 0,
            Self::Is(..) => 1,
            Self::Not(inner) => 1 + inner.operators(),
            Self::Binary(_, sides) => 1 + sides.iter().map(Self::operators).sum::<usize>(),
            Self::Call(_, arguments) => 1 + arguments.iter().map(Self::operators).sum::<usize>(),
        }
    }

    fn value<'a>(&'a self, input: &'a [Value]) -> Cow<'a, Value> {
        Cow::Owned(match self {
            Self::Constant(value) => return Cow::Borrowed(value),
            Self::Parameter(index) => return Cow::Borrowed(&input[*index]),
            Self::Magnitude(index) => magnitude(&input[*index]),
            Self::Is(index, option) => Value::Bool(input[*index] == *option),
            Self::Not(inner) => Value::Bool(!inner.holds(input)),
            Self::Binary(Operator::Or, sides) => Value::Bool(sides.iter().any(|side| side.holds(input))),
            Self::Binary(Operator::And, sides) => Value::Bool(sides.iter().all(|side| side.holds(input))),
            Self::Binary(operator, sides) => {
                operate(*operator, &sides[0].value(input), &sides[1].value(input))
            }
            Self::Call(function, arguments) => {
                call(*function, &arguments.iter().map(|argument| argument.value(input)).collect::<Vec<_>>())
            }
        })
    }
}

fn float(value: &Value) -> f64 {
    value.number().unwrap_or(f64::NAN)
}

fn magnitude(value: &Value) -> Value {
    match value {
        Value::Text(_) => Value::Float(float(value)),
        Value::List(items) => Value::List(items.iter().map(magnitude).collect()),
        _ => value.clone(),
    }
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
        (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
        (Value::List(a), Value::List(b)) => {
            let differing =
                a.iter().zip(b).map(|(a, b)| order(a, b)).find(|order| *order != Some(Ordering::Equal));
            differing.unwrap_or(Some(a.len().cmp(&b.len())))
        }
        _ => float(a).partial_cmp(&float(b)),
    }
}

fn operate(operator: Operator, a: &Value, b: &Value) -> Value {
    let compare = |accept: fn(Ordering) -> bool| Value::Bool(order(a, b).is_some_and(accept));
    let compute = |exact: fn(i128, i128) -> Option<i128>, rounded: fn(f64, f64) -> f64| {
        let exact = if let (Value::Int(a), Value::Int(b)) = (a, b) { exact(*a, *b) } else { None };
        exact.map_or_else(|| Value::Float(rounded(float(a), float(b))), Value::Int)
    };
    match operator {
        Operator::Equal => compare(Ordering::is_eq),
        Operator::Unequal => Value::Bool(order(a, b) != Some(Ordering::Equal)),
        Operator::Less => compare(Ordering::is_lt),
        Operator::AtMost => compare(Ordering::is_le),
        Operator::Greater => compare(Ordering::is_gt),
        Operator::AtLeast => compare(Ordering::is_ge),
        Operator::Add => compute(i128::checked_add, |a, b| a + b),
        Operator::Subtract => compute(i128::checked_sub, |a, b| a - b),
        Operator::Multiply => compute(i128::checked_mul, |a, b| a * b),
        Operator::Divide => compute(|a, b| (a.checked_rem(b)? == 0).then(|| a / b), |a, b| a / b),
        Operator::Remainder => compute(i128::checked_rem_euclid, f64::rem_euclid),
        Operator::Power => compute(|a, b| a.checked_pow(b.try_into().ok()?), f64::powf),
        Operator::Or | Operator::And => unreachable!("evaluated lazily"),
    }
}

fn call(function: Function, arguments: &[Cow<Value>]) -> Value {
    let first = &*arguments[0];
    let items = || Kind::items(first).into_iter();
    match function {
        Function::Abs if float(first) < 0.0 => operate(Operator::Subtract, &Value::Int(0), first),
        Function::Abs => first.clone(),
        Function::Sqrt => Value::Float(float(first).sqrt()),
        Function::Len => Value::Int(items().len() as i128),
        Function::Sum => items().fold(Value::Int(0), |sum, item| operate(Operator::Add, &sum, &item)),
        Function::Min | Function::Max => {
            let all = match first {
                Value::List(items) => items.clone(),
                _ => arguments.iter().map(|argument| Value::clone(argument)).collect(),
            };
            let better = if function == Function::Min { Ordering::Less } else { Ordering::Greater };
            let best = all
                .into_iter()
                .reduce(|best, next| if order(&next, &best) == Some(better) { next } else { best });
            best.unwrap_or(Value::Float(f64::NAN))
        }
        Function::Sorted => {
            Value::Bool(items().is_sorted_by(|a, b| order(a, b).is_some_and(Ordering::is_le)))
        }
        Function::Distinct => {
            let mut seen = std::collections::HashSet::new();
            Value::Bool(items().all(|item| seen.insert(fingerprint(&[item]))))
        }
        Function::Contains => Value::Bool(match (first, &*arguments[1]) {
            (Value::Text(text), part) => text.contains(&part.to_string()),
            (_, wanted) => items().any(|item| order(&item, wanted) == Some(Ordering::Equal)),
        }),
    }
}
