//! PICT's constraint language.

use std::cmp::Ordering;

use casewright_files::suggestion;
use wildmatch::WildMatch;

use super::Reader;
use super::tokens::{Tokens, relates};
use crate::failure::{Result, Status};
use crate::logic::Condition;
use crate::model::number;

pub fn read(reader: &mut Reader, text: &str, line: usize, as_pict: bool) -> Result<()> {
    let syntax = reader.model.syntax;
    let comparable = |name: &str| Comparable { number: number(name), text: Some(syntax.key(name)) };
    let domains =
        reader.model.parameters.iter().map(|p| p.values.iter().map(|v| comparable(v.name())).collect());
    let domains = domains.collect();
    let mut parser = Parser { reader, tokens: Tokens::new(text, line), domains, as_pict, skipped: false };
    while !parser.tokens.rest.is_empty() {
        let (start, line) = (parser.tokens.rest, parser.tokens.line);
        let condition = parser.constraint()?;
        if !std::mem::take(&mut parser.skipped) {
            parser.reader.add_constraint(line, parser.tokens.since(start), condition.holds);
        }
    }
    Ok(())
}

/// A value can be read both ways, and a literal only the way it is written.
struct Comparable {
    number: Option<f64>,
    text: Option<String>,
}

impl Comparable {
    fn compare(&self, other: &Self, as_numbers: bool) -> Option<Ordering> {
        if as_numbers { self.number?.partial_cmp(&other.number?) } else { Some(self.text.cmp(&other.text)) }
    }
}

struct Parser<'a, 'w> {
    reader: &'a mut Reader<'w>,
    tokens: Tokens<'a>,
    domains: Vec<Vec<Comparable>>,
    as_pict: bool,
    /// The present constraint names an unknown parameter.
    skipped: bool,
}

impl Parser<'_, '_> {
    fn constraint(&mut self) -> Result<Condition> {
        let conditional = self.tokens.accept(&["IF"]).is_some();
        let mut condition = self.disjunction()?;
        if conditional {
            self.tokens.expect(self.reader, "THEN")?;
            let then = self.disjunction()?;
            let otherwise =
                if self.tokens.accept(&["ELSE"]).is_some() { self.disjunction()? } else { Condition::ALWAYS };
            condition = self.reader.model.logic.select(&[(condition, then), (!condition, otherwise)]);
        }
        self.tokens.expect(self.reader, ";")?;
        Ok(condition)
    }

    fn disjunction(&mut self) -> Result<Condition> {
        let parts = self.list("OR", |parser| {
            let parts = parser.list("AND", Self::factor)?;
            Ok(parser.reader.model.logic.all(&parts))
        })?;
        Ok(self.reader.model.logic.any(&parts))
    }

    fn list<T>(&mut self, between: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.tokens.accept(&[between]).is_some() {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn factor(&mut self) -> Result<Condition> {
        self.tokens.enter(self.reader)?;
        let condition = match self.tokens.accept(&["NOT", "(", "IsNegative", "IsPositive"]) {
            Some("NOT") => !self.factor()?,
            Some("(") => {
                let inner = self.disjunction()?;
                self.tokens.expect(self.reader, ")")?;
                inner
            }
            Some("IsNegative") => self.is_negative()?,
            Some(_) => !self.is_negative()?,
            None => self.term()?,
        };
        self.tokens.leave();
        Ok(condition)
    }

    fn is_negative(&mut self) -> Result<Condition> {
        if self.tokens.peek() != "(" {
            return Err(self.tokens.unexpected(self.reader, "`(`"));
        }
        let line = self.tokens.line;
        let columns = match self.tokens.enclosed(self.reader, ')')?.trim() {
            "" => (0..self.domains.len()).collect(),
            name => Vec::from_iter(self.resolve(name, line)?),
        };
        let model = &mut self.reader.model;
        let negative = |column: usize| {
            let values = &model.parameters[column].values;
            model.logic.is(column, values.len(), |value| values[value].negative)
        };
        let parts: Vec<_> = columns.into_iter().map(negative).collect();
        Ok(model.logic.any(&parts))
    }

    fn term(&mut self) -> Result<Condition> {
        let (start, line) = (self.tokens.rest, self.tokens.line);
        let column = self.parameter()?;
        let negated = self.tokens.accept(&["NOT"]).is_some();
        let relations = ["IN", "LIKE", "=", "<>", "<", "<=", ">", ">="];
        let Some(relation) = self.tokens.accept(&relations[..if negated { 2 } else { relations.len() }])
        else {
            return Err(self.tokens.unexpected(self.reader, "a comparison, IN or LIKE"));
        };
        let literals = match relation {
            "IN" => {
                self.tokens.expect(self.reader, "{")?;
                let members = self.list(",", Self::literal)?;
                self.tokens.expect(self.reader, "}")?;
                members
            }
            _ if relation != "LIKE" && self.tokens.peek() == "[" => {
                let Some(columns) = self.parameter()?.zip(column) else { return Ok(Condition::ALWAYS) };
                return self.compare_parameters(columns.1, relation, columns.0, line);
            }
            _ => vec![self.literal()?],
        };
        let Some(column) = column else { return Ok(Condition::ALWAYS) };
        for literal in &literals {
            self.check_type(column, literal.number.is_some(), relation, line)?;
        }
        let domain = &self.domains[column];
        let pattern = literals[0].text.as_deref().filter(|_| relation == "LIKE").map(WildMatch::new);
        let comparison = if relation == "IN" { "=" } else { relation };
        let passes = |value: &Comparable, literal: &Comparable| match (&pattern, &value.text) {
            (Some(pattern), Some(text)) => pattern.matches(text),
            _ => relates(comparison, value.compare(literal, literal.number.is_some())),
        };
        let test = |value: usize| literals.iter().any(|literal| passes(&domain[value], literal)) != negated;
        let condition = self.reader.model.logic.is(column, domain.len(), test);
        let stray = literals.iter().find(|literal| !domain.iter().any(|value| passes(value, literal)));
        let verdict = match condition {
            Condition::ALWAYS => "holds for every value",
            Condition::NEVER => "holds for no value",
            _ if stray.is_some() => "lists a value that the parameter does not have",
            _ => return Ok(condition),
        };
        let names = self.reader.model.parameters[column].values.iter().map(|value| value.name());
        let hint =
            stray.and_then(|literal| Some(suggestion(literal.text.as_ref()?, names))).unwrap_or_default();
        self.reader.warn(line, format!("`{}` {verdict}{hint}", self.tokens.since(start)));
        Ok(condition)
    }

    fn compare_parameters(
        &mut self,
        left: usize,
        relation: &str,
        right: usize,
        line: usize,
    ) -> Result<Condition> {
        let as_numbers = self.is_numeric(left) && self.is_numeric(right);
        if left == right {
            return Err(self.reader.error(Status::Constraint, line, "a parameter is compared with itself"));
        }
        self.check_type(left, as_numbers, relation, line)?;
        self.check_type(right, as_numbers, relation, line)?;
        let (logic, lefts, rights) =
            (&mut self.reader.model.logic, &self.domains[left], &self.domains[right]);
        let case = |(position, value): (usize, &Comparable)| {
            let test = |other: usize| relates(relation, value.compare(&rights[other], as_numbers));
            (logic.is(left, lefts.len(), |other| other == position), logic.is(right, rights.len(), test))
        };
        let cases: Vec<_> = lefts.iter().enumerate().map(case).collect();
        Ok(logic.select(&cases))
    }

    /// Negative values do not count, so that `1, 5, ~many` compares with both numbers and text.
    fn is_numeric(&self, column: usize) -> bool {
        let mut values = self.reader.model.parameters[column].values.iter().zip(&self.domains[column]);
        values.all(|(value, comparable)| value.negative || comparable.number.is_some())
    }

    fn check_type(&self, column: usize, with_number: bool, relation: &str, line: usize) -> Result<()> {
        let name = &self.reader.model.parameters[column].name;
        let fault = if with_number && relation == "LIKE" {
            "LIKE takes a pattern in double quotes".to_owned()
        } else if with_number && !self.is_numeric(column) {
            format!(
                "not all values of `{name}` are numbers, so it compares with text; put the number in quotes"
            )
        } else if !with_number && self.domains[column].iter().all(|value| value.number.is_some()) {
            format!(
                "all values of `{name}` are numbers, so it compares only with numbers, written without quotes"
            )
        } else {
            return Ok(());
        };
        Err(self.reader.error(Status::Constraint, line, fault))
    }

    fn parameter(&mut self) -> Result<Option<usize>> {
        if self.tokens.peek() != "[" {
            let first_line = self.tokens.rest.lines().next().unwrap_or_default();
            if first_line.split_once(':').is_some_and(|(name, _)| !name.contains(['[', '"', '#'])) {
                let advice = "parameters must come before constraints; move this line up";
                return Err(self.tokens.error(self.reader, advice.into()));
            }
            return Err(self.tokens.unexpected(self.reader, "a parameter in brackets, such as `[Size]`"));
        }
        let line = self.tokens.line;
        let name = self.tokens.enclosed(self.reader, ']')?;
        self.resolve(&name, line)
    }

    fn resolve(&mut self, name: &str, line: usize) -> Result<Option<usize>> {
        let column = self.reader.model.find_column(name);
        if column.is_none() {
            let message = self.reader.model.no_such_parameter(name);
            if !self.as_pict {
                return Err(self.reader.error(Status::Constraint, line, message));
            }
            self.reader.warn(line, format!("the constraint is skipped, as {message}"));
            self.skipped = true;
        }
        Ok(column)
    }

    fn literal(&mut self) -> Result<Comparable> {
        if self.tokens.peek() == "\"" {
            let text = self.tokens.enclosed(self.reader, '"')?;
            return Ok(Comparable { number: None, text: Some(self.reader.model.syntax.key(&text)) });
        }
        let rest = self.tokens.rest;
        let run = rest.find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c)).unwrap_or(rest.len());
        // The run may end in the first letter of an ELSE.
        let digits = rest[..run].trim_end_matches(['e', 'E']);
        if number(digits).is_none() {
            return Err(self.tokens.unexpected(self.reader, "a number, or text in double quotes"));
        }
        Ok(Comparable { number: number(self.tokens.skip(digits.len())), text: None })
    }
}
