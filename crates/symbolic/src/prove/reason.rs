//! Says, in the source's terms, why a goal is infeasible and what the proof rests on.

use std::collections::{BTreeSet, VecDeque};

use casewright_ir::{Binary, Op, Reading, Register, Relation};
use casewright_model::{Edge, Goal, GoalKind, SiteKind};
use rustc_hash::FxHashSet;

use super::effects::global_of;
use super::ranges::comparison;
use super::{Instance, Proof, Prover, State};
use crate::fact::Fact;

const OPERATORS: [(&str, Relation); 6] = [
    ("==", Relation::EQUAL),
    ("!=", Relation::UNEQUAL),
    ("<=", Relation::AT_MOST),
    (">=", Relation::AT_LEAST),
    ("<", Relation::LESS),
    (">", Relation::GREATER),
];
const MOST_NAMED: usize = 3;

/// Where the values that a condition looks at come from.
#[derive(Default)]
struct Origins {
    narrow_parameters: BTreeSet<String>,
    tables: BTreeSet<String>,
    statics: BTreeSet<String>,
    /// A parameter is limited by what the callers pass.
    callers: bool,
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > MOST_NAMED + 1 {
        let more = items.split_off(MOST_NAMED).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The sides of a condition that is one comparison with this relation.
fn sides(text: &str, relation: Relation) -> Option<[&str; 2]> {
    let (mut depth, mut found, mut at) = (0, None, 0);
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        let operator = OPERATORS.iter().find(|it| rest.starts_with(it.0));
        at += match (rest.as_bytes()[0], operator) {
            _ if ["->", "<<", ">>"].iter().any(|it| rest.starts_with(it)) => 2,
            (b'(' | b'[' | b')' | b']', _) => {
                depth += if rest.starts_with(['(', '[']) { 1 } else { -1 };
                1
            }
            (b'&' | b'|' | b'^' | b'?' | b',' | b'=', None) if depth == 0 => return None,
            (_, Some(&(symbol, own))) if depth == 0 => {
                if own != relation
                    || found.replace([text[..at].trim(), rest[symbol.len()..].trim()]).is_some()
                {
                    return None;
                }
                symbol.len()
            }
            _ => rest.chars().next()?.len_utf8(),
        };
    }
    found
}

/// The part of the fact that sets it apart from `other`.
fn bound(fact: &Fact, other: &Fact, reading: Reading) -> Option<String> {
    let ((low, high), (least, most)) = (fact.range(reading), other.range(reading));
    Some(match () {
        () if low == high => format!("always {low}"),
        () if least == most && least == 0 && !fact.holds(0) => "never 0".into(),
        () if high <= least => format!("at most {high}"),
        () if low >= most => format!("at least {low}"),
        () if least == most && !fact.holds(other.low.into()) => format!("never {least}"),
        () => return None,
    })
}

impl Prover<'_> {
    pub(super) fn reason(&self, goal: &Goal) -> String {
        let proved = |edge: &&Edge| matches!(self.states[edge.index()], State::Infeasible(_));
        let Some(&edge) = goal.ways.iter().flatten().find(proved) else {
            return match goal.kind {
                GoalKind::Mcdc => {
                    format!("no two evaluations of the decision differ in `{}` alone", goal.text)
                }
                _ => "the compiler leaves no code that has this outcome".into(),
            };
        };
        let reason = match goal.kind {
            GoalKind::Branch => self.explain(edge, Some(goal)),
            GoalKind::Mcdc => self.explain_pair(goal, edge),
            _ if self.copies[edge.site().index()].is_empty() => "no input gets there".into(),
            GoalKind::Mutant => "no input makes it give another value".into(),
            _ if self.goal_of(edge).is_some() => self.explain(edge, None),
            _ => "the conditions on the way cannot all hold".into(),
        };
        if !self.unit.entries_named {
            return reason;
        }
        let entries: BTreeSet<_> =
            self.unit.entries().map(|id| format!("`{}`", self.unit.functions[id].name)).collect();
        format!("{reason} (starting from {})", listed(entries))
    }

    fn explain_pair(&self, goal: &Goal, edge: Edge) -> String {
        let mut outcomes =
            self.program.goals.iter().filter(|it| {
                it.kind == GoalKind::Branch && it.place == goal.place && it.region == goal.region
            });
        let lone = outcomes.find_map(|it| match it.ways[..] {
            [ref way] if matches!(self.states[way[0].index()], State::Infeasible(_)) => Some((way[0], it)),
            _ => None,
        });
        match lone {
            Some((edge, outcome)) => self.explain(edge, Some(outcome)),
            None if self.copies[edge.site().index()].is_empty() => self.explain(edge, None),
            None => format!(
                "each pair that would show `{}` deciding alone needs a combination of conditions that cannot occur",
                goal.text
            ),
        }
    }

    fn goal_of(&self, edge: Edge) -> Option<&Goal> {
        self.program
            .goals
            .iter()
            .find(|goal| goal.kind == GoalKind::Branch && goal.ways.iter().any(|way| way[..] == [edge]))
    }

    /// The edge as a clause, such as "`n > 0` (line 7) is false".
    fn clause(&self, edge: Edge, never: bool) -> String {
        let site = &self.program.sites[edge.site()];
        let (line, never) = (self.program.places[site.place].line, if never { "never " } else { "" });
        match self.goal_of(edge) {
            Some(goal) if site.kind == SiteKind::Case => {
                format!("`{}` (line {line}) is {never}chosen", goal.text)
            }
            Some(goal) => format!("`{}` (line {line}) is {never}{}", goal.text, goal.outcome),
            None => format!("the way there from line {line} is {never}taken"),
        }
    }

    fn explain(&self, edge: Edge, goal: Option<&Goal>) -> String {
        let State::Infeasible(proof) = &self.states[edge.index()] else { return String::new() };
        let copies = &self.copies[edge.site().index()];
        let origins = self.origins(copies);
        let is_case = self.program.sites[edge.site()].kind == SiteKind::Case;
        let never = match goal {
            Some(goal) if !is_case => format!("`{}` is never {}", goal.text, goal.outcome),
            _ => "the value never matches".into(),
        };
        let mut reason = match proof {
            &Proof::Behind(cause) => return format!("not reached, since {}", self.clause(cause, true)),
            Proof::Ranges if copies.is_empty() => return self.unreached(edge, never),
            Proof::Ranges => goal.and_then(|goal| self.bounds(copies, goal)).unwrap_or(never),
            Proof::Contradiction(edges) => {
                let named = edges
                    .iter()
                    .filter(|&&it| it != edge && self.goal_of(it).is_some())
                    .map(|&it| self.clause(it, false));
                let given = listed(named);
                if given.is_empty() {
                    format!("{never}, whatever the values that it is computed from")
                } else {
                    format!("{never} once {given}")
                }
            }
        };
        if matches!(proof, Proof::Ranges) && !origins.narrow_parameters.is_empty() {
            reason += &format!(", since {}", listed(origins.narrow_parameters));
        }
        if origins.callers {
            reason += ", given what the callers pass";
        }
        if !origins.tables.is_empty() {
            reason += &format!(", given the contents of {}", listed(origins.tables));
        }
        if !origins.statics.is_empty() {
            reason +=
                &format!(", for any sequence of calls that writes {} only by name", listed(origins.statics));
        }
        reason
    }

    /// Names the nearest edge that is infeasible though its own site is reached.
    fn unreached(&self, edge: Edge, never: String) -> String {
        let sites = &self.program.sites;
        let is_reached = |edge: &Edge| !self.copies[edge.site().index()].is_empty();
        let is_infeasible = |edge: &Edge| matches!(self.states[edge.index()], State::Infeasible(_));
        let (mut waiting, mut seen) = (VecDeque::from([edge]), FxHashSet::default());
        while let Some(next) = waiting.pop_front() {
            let before = &sites[next.site()].depends_on;
            let is_cause = match sites[next.site()].kind {
                SiteKind::Case => before.iter().any(|it| !is_infeasible(it)),
                _ => is_reached(&next),
            };
            match is_cause {
                true if next == edge => return never,
                true => return format!("not reached, since {}", self.clause(next, true)),
                false => waiting.extend(before.iter().filter(|&it| is_infeasible(it) && seen.insert(*it))),
            }
        }
        let routine = self.program.routine_at(sites[edge.site()].place);
        match self.copies[routine.entry.index()].is_empty() {
            true => format!("`{}` is never called", routine.name),
            false => "no path leads here".into(),
        }
    }

    /// Such as "`level` is at most 3".
    fn bounds(&self, copies: &[Instance], goal: &Goal) -> Option<String> {
        let (context, sighting) = self.sighting(copies[0]);
        let function = &context.body.function;
        let Op::Probe(_, answer) = function[sighting.probe].op else { return None };
        let (Binary::Compare(reading, relation), ..) = comparison(function, answer)? else { return None };
        let compared =
            copies.iter().map(|&copy| self.sighting(copy).1.compared).collect::<Option<Vec<_>>>()?;
        let [a, b] = compared.into_iter().reduce(|[a, b], [c, d]| [a.join(&c), b.join(&d)])?;
        let is_name = |text: &&str| text.chars().all(|it| it.is_alphanumeric() || "_.->*".contains(it));
        let name =
            Some(goal.text.trim_start_matches('!')).filter(is_name).filter(|_| b.constant() == Some(0));
        let [left, right] = sides(&goal.text, relation).or(name.map(|name| [name, "0"]))?;
        // Equality does not say how its operands are read, and small negative numbers are commoner.
        let reading = match reading {
            Reading::Float => return None,
            _ if matches!(relation, Relation::EQUAL | Relation::UNEQUAL) => Reading::Signed,
            reading => reading,
        };
        let is_literal = |text: &str, fact: &Fact| {
            fact.constant().is_some()
                && (!text.contains(char::is_lowercase) || text.starts_with(char::is_numeric))
        };
        let parts =
            [(left, a, b), (right, b, a)].into_iter().filter(|(text, fact, _)| !is_literal(text, fact));
        let parts =
            parts.map(|(text, fact, other)| Some(format!("`{text}` is {}", bound(&fact, &other, reading)?)));
        Some(listed(parts.collect::<Option<Vec<_>>>()?)).filter(|text| !text.is_empty())
    }

    fn origins(&self, copies: &[Instance]) -> Origins {
        let (mut origins, effects) = (Origins::default(), &self.contexts.effects);
        for &copy in copies {
            let (context, sighting) = self.sighting(copy);
            let function = &context.body.function;
            let Op::Probe(site, _) = function[sighting.probe].op else { continue };
            let is_own =
                function.routine == Some(self.program.places[self.program.sites[site].place].routine);
            origins.callers |= !is_own
                && copies.iter().all(|&it| {
                    !self.contexts.roots.contains(&self.sighting(it).0.index)
                        || self.sighting(it).0.body.function.routine
                            != Some(self.program.places[self.program.sites[site].place].routine)
                });
            let (mut waiting, mut seen) = (vec![sighting.probe], FxHashSet::default());
            while let Some(register) = waiting.pop() {
                match function[register].op {
                    _ if !seen.insert(register) => {}
                    Op::Parameter if !context.arguments[register.index()].is_any() => origins.callers = true,
                    Op::Parameter => origins
                        .narrow_parameters
                        .extend(self.narrow_parameter(function, register).filter(|_| is_own)),
                    Op::Load { address, .. } => {
                        let Some(global) = global_of(function, address) else { continue };
                        let name = source_name(&effects.module.globals[global].name);
                        if effects.fixed[global] {
                            origins.tables.extend(name);
                        } else if context.reads.contains(&global) {
                            origins.statics.extend(name);
                        }
                    }
                    Op::Call { .. } => {}
                    ref op => op.for_each_operand(|&operand| waiting.push(operand)),
                }
            }
        }
        origins
    }

    /// Such as "`load` is 8 bits".
    fn narrow_parameter(&self, function: &casewright_ir::Function, register: Register) -> Option<String> {
        let id = self.unit.function_ids().find(|&id| self.unit.functions[id].name == function.name)?;
        let (parameters, bits) = (self.unit.parameters(id), function[register].bits);
        let named = (2..32).contains(&bits) && parameters.len() == function.parameters;
        named.then(|| format!("`{}` is {bits} bits", parameters[register.index()].name))
    }
}

/// Clang names a function's static `function.name`, and the linker adds `.N` to one that clashes.
fn source_name(symbol: &str) -> Option<String> {
    let name = symbol.rsplit('.').find(|part| !part.starts_with(char::is_numeric));
    name.filter(|_| !symbol.starts_with('.')).map(|name| format!("`{name}`"))
}
