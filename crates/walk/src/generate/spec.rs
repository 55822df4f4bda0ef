//! GraphWalker's notation for generators: `random(edge_coverage(100) or length(50)) a_star(…)`.

use casewright_files::suggestion;

use crate::read::MAX_DEPTH;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Strategy {
    Random,
    Weighted,
    Quick,
    AStar,
    Shortest,
    Predefined,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Condition {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    EdgeCoverage(u64),
    VertexCoverage(u64),
    RequirementCoverage(u64),
    DependencyCoverage(u64),
    ReachedVertex(String),
    ReachedEdge(String),
    ReachedSharedState(String),
    Length(u64),
    Seconds(u64),
    PredefinedPath,
    Never,
}

const STRATEGIES: [(&str, Strategy); 11] = [
    ("random", Strategy::Random),
    ("random_path", Strategy::Random),
    ("weighted_random", Strategy::Weighted),
    ("weighted_random_path", Strategy::Weighted),
    ("quick_random", Strategy::Quick),
    ("quick_random_path", Strategy::Quick),
    ("a_star", Strategy::AStar),
    ("a_star_path", Strategy::AStar),
    ("shortest_all_paths", Strategy::Shortest),
    ("new_york_street_sweeper", Strategy::Shortest),
    ("predefined_path", Strategy::Predefined),
];

type Parsed<T> = Result<T, String>;
type Make = fn(&str) -> Parsed<Condition>;

const CONDITIONS: [(&str, Make); 11] = [
    ("edge_coverage", |text| percent(text).map(Condition::EdgeCoverage)),
    ("vertex_coverage", |text| percent(text).map(Condition::VertexCoverage)),
    ("requirement_coverage", |text| percent(text).map(Condition::RequirementCoverage)),
    ("dependency_edge_coverage", |text| whole(text).map(Condition::DependencyCoverage)),
    ("reached_vertex", |name| Ok(Condition::ReachedVertex(name.into()))),
    ("reached_edge", |name| Ok(Condition::ReachedEdge(name.into()))),
    ("reached_shared_state", |name| Ok(Condition::ReachedSharedState(name.into()))),
    ("length", |text| whole(text).map(Condition::Length)),
    ("time_duration", |text| whole(text).map(Condition::Seconds)),
    ("predefined_path", |_| Ok(Condition::PredefinedPath)),
    ("never", |_| Ok(Condition::Never)),
];

fn whole(text: &str) -> Parsed<u64> {
    text.parse().map_err(|_| format!("expected a whole number, not {text:?}"))
}

fn percent(text: &str) -> Parsed<u64> {
    Some(whole(text)?).filter(|&share| share <= 100).ok_or_else(|| format!("{text}% can never be covered"))
}

/// The generators of `text`, in the order in which they run.
pub fn parse(text: &str) -> Parsed<Vec<(Strategy, Condition)>> {
    let mut parser = Parser { rest: text.trim() };
    let mut phases = Vec::new();
    while !parser.rest.is_empty() {
        let strategy = parser.named("generator", &STRATEGIES)?;
        parser.expect("(")?;
        let condition = match strategy {
            Strategy::Shortest if parser.rest.starts_with(')') => Condition::EdgeCoverage(100),
            _ => parser.any(0)?,
        };
        parser.expect(")")?;
        if (strategy == Strategy::Predefined) != (condition == Condition::PredefinedPath) {
            return Err("predefined_path is written predefined_path(predefined_path)".into());
        }
        phases.push((strategy, condition));
    }
    Ok(phases)
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn word(&self) -> &'a str {
        self.rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
    }

    fn skip(&mut self, length: usize) {
        self.rest = self.rest[length..].trim_start();
    }

    fn eat(&mut self, sign: &str) -> bool {
        let is_word = sign.starts_with(char::is_alphabetic);
        let seen = if is_word { self.word().eq_ignore_ascii_case(sign) } else { self.rest.starts_with(sign) };
        self.skip(if seen { sign.len() } else { 0 });
        seen
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} before {rest:?}"),
        }
    }

    fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    /// Letter case and underscores do not matter.
    fn named<T: Copy>(&mut self, kind: &str, table: &[(&'static str, T)]) -> Parsed<T> {
        let (word, plain) = (self.word(), |name: &str| name.replace('_', "").to_lowercase());
        if word.is_empty() {
            return Err(self.expected(&format!("a {kind}")));
        }
        self.skip(word.len());
        let found = table.iter().find(|(name, _)| plain(name) == plain(word));
        let hint = || suggestion(word, table.iter().map(|(name, _)| *name));
        found.map(|(_, item)| *item).ok_or_else(|| format!("there is no {kind} {word}{}", hint()))
    }

    fn any(&mut self, depth: usize) -> Parsed<Condition> {
        let mut parts = vec![self.all(depth)?];
        while self.eat("or") || self.eat("||") {
            parts.push(self.all(depth)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Condition::Any(parts) })
    }

    fn all(&mut self, depth: usize) -> Parsed<Condition> {
        let mut parts = vec![self.single(depth)?];
        while self.eat("and") || self.eat("&&") {
            parts.push(self.single(depth)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { Condition::All(parts) })
    }

    fn single(&mut self, depth: usize) -> Parsed<Condition> {
        if depth > MAX_DEPTH {
            return Err(format!("parentheses are nested more than {MAX_DEPTH} deep"));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            return self.expect(")").map(|()| inner);
        }
        let make = self.named("stop condition", &CONDITIONS)?;
        if !self.eat("(") {
            return make("");
        }
        let argument = self.rest.split(')').next().unwrap_or_default();
        self.skip(argument.len());
        self.expect(")")?;
        make(argument.trim().trim_matches(['"', '\'']))
    }
}

#[cfg(test)]
mod tests {
    use super::Condition::*;
    use super::*;

    #[test]
    fn and_binds_tighter_than_or() {
        let parsed = parse("RandomPath(never OR Length(3) && EdgeCoverage(50)) a_star(reached_edge(e-1))");
        let first = Any(vec![Never, All(vec![Length(3), EdgeCoverage(50)])]);
        assert_eq!(
            parsed.unwrap(),
            [(Strategy::Random, first), (Strategy::AStar, ReachedEdge("e-1".into()))]
        );
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("random(edge_coverge(100))", "did you mean `edge_coverage`?"),
            ("random(edge_coverage(101))", "101% can never"),
            ("random(length(4)", "expected `)` at the end"),
            ("random(length(x))", "whole number"),
            (&format!("random{}", "(".repeat(10_000)), "nested"),
        ] {
            assert!(parse(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
