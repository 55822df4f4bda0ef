//! The constraint language of ACTS and CTWedge: logic over comparisons of arithmetic.

use std::collections::{BTreeSet, HashMap};

use casewright_files::suggestion;

use super::Reader;
use super::terms::{Scalar, Term};
use super::tokens::Tokens;
use crate::failure::Result;
use crate::logic::{Condition, Logic};
use crate::model::Model;

/// From the loosest to the tightest. NOT binds between AND and the comparisons.
const LEVELS: [&[&str]; 6] = [
    &["=>", "->", "<=>", "<->"],
    &["||", "|", "or"],
    &["&&", "&", "and"],
    &["=", "==", "!=", "<>", "<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
];
const OR: usize = 1;
const AND: usize = 2;
const COMPARISON: usize = 3;

/// Reads constraints, each given with its first line, once all parameters are known.
pub fn read(reader: &mut Reader, constraints: &[(usize, &str)]) -> Result<()> {
    let values = reader.model.parameters.iter().flat_map(|parameter| &parameter.values);
    let values = values.map(|value| value.name().to_owned()).collect();
    let mut parser = Parser { reader, tokens: Tokens::new("", 0), values, parameters: HashMap::new() };
    for &(line, text) in constraints {
        parser.tokens = Tokens::new(text, line);
        let term = parser.level(0)?;
        parser.tokens.accept(&[";"]);
        if !parser.tokens.rest.is_empty() {
            return Err(parser.tokens.unexpected(parser.reader, "an operator or the end of the constraint"));
        }
        let condition = parser.build(|logic| term.condition(logic))?;
        parser.reader.add_constraint(line, text, condition.holds);
    }
    Ok(())
}

struct Parser<'a, 'w> {
    reader: &'a mut Reader<'w>,
    tokens: Tokens<'a>,
    /// The names of all values, of any parameter.
    values: BTreeSet<String>,
    parameters: HashMap<usize, Term>,
}

impl Parser<'_, '_> {
    fn level(&mut self, level: usize) -> Result<Term> {
        if level == LEVELS.len() {
            return self.nested(Self::atom);
        }
        if level == COMPARISON && self.tokens.accept(&["!", "not"]).is_some() {
            let term = self.nested(|parser| parser.level(level))?;
            return Ok(Term::truth(!self.build(|logic| term.condition(logic))?));
        }
        let start = self.tokens.rest;
        let mut left = self.level(level + 1)?;
        if (OR..=AND).contains(&level) {
            return self.chain(level, left);
        }
        while let Some(operator) = self.tokens.accept(LEVELS[level]) {
            let right = self.level(level + 1)?;
            left = match level {
                0 => Term::truth(self.build(|logic| {
                    let (left, right) = (left.condition(logic)?, right.condition(logic)?);
                    let otherwise = if operator.starts_with('<') { !right } else { Condition::ALWAYS };
                    Ok(logic.select(&[(left, right), (!left, otherwise)]))
                })?),
                COMPARISON => {
                    let condition = self.build(|logic| left.compare(operator, &right, logic))?;
                    if condition == Condition::NEVER && matches!(operator, "=" | "==") {
                        self.reader
                            .warn(self.tokens.line, format!("`{}` never holds", self.tokens.since(start)));
                    }
                    Term::truth(condition)
                }
                _ => self.build(|logic| left.calculate(operator, &right, logic))?,
            };
        }
        Ok(left)
    }

    /// A run of ANDs or of ORs becomes one gate.
    fn chain(&mut self, level: usize, first: Term) -> Result<Term> {
        let mut terms = vec![first];
        while self.tokens.accept(LEVELS[level]).is_some() {
            terms.push(self.level(level + 1)?);
        }
        if terms.len() == 1 {
            return Ok(terms.remove(0));
        }
        self.build(|logic| {
            let parts =
                terms.iter().map(|term| term.condition(logic)).collect::<std::result::Result<Vec<_>, _>>()?;
            Ok(Term::truth(if level == OR { logic.any(&parts) } else { logic.all(&parts) }))
        })
    }

    fn atom(&mut self) -> Result<Term> {
        match self.tokens.accept(&["(", "-"]) {
            Some("(") => {
                let inner = self.level(0)?;
                self.tokens.expect(self.reader, ")")?;
                return Ok(inner);
            }
            Some(_) => {
                let operand = self.nested(Self::atom)?;
                return self
                    .build(|logic| Term::constant(Scalar::Number(0.0)).calculate("-", &operand, logic));
            }
            None => {}
        }
        let word = self.tokens.peek();
        let quoted = word == "\"";
        if !quoted && !word.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '.') {
            return Err(self.tokens.unexpected(self.reader, "a parameter or a value"));
        }
        let word =
            if quoted { self.tokens.enclosed(self.reader, '"')? } else { self.tokens.take().to_owned() };
        if let Some(column) = self.reader.model.find_column(&word).filter(|_| !quoted) {
            let Model { parameters, logic, .. } = &mut self.reader.model;
            let values = &parameters[column].values;
            let case =
                |at: usize| (logic.is(column, values.len(), |v| v == at), Scalar::parse(values[at].name()));
            let cases = (0..values.len()).map(case);
            return Ok(self.parameters.entry(column).or_insert_with(|| Term(cases.collect())).clone());
        }
        let scalar = Scalar::parse(&word);
        if matches!(scalar, Scalar::Text(_)) && !self.values.contains(&word) {
            let hint =
                suggestion(&word, self.reader.model.names().chain(self.values.iter().map(String::as_str)));
            return Err(self
                .tokens
                .error(self.reader, format!("there is no parameter or value `{word}`{hint}")));
        }
        Ok(Term::constant(scalar))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Term>) -> Result<Term> {
        self.tokens.enter(self.reader)?;
        let term = parse(self);
        self.tokens.leave();
        term
    }

    fn build<T>(
        &mut self,
        step: impl FnOnce(&mut Logic) -> std::result::Result<T, &'static str>,
    ) -> Result<T> {
        step(&mut self.reader.model.logic).map_err(|fault| self.tokens.error(self.reader, fault.into()))
    }
}
