//! Says what stands between the search and an open goal.

use std::collections::HashMap;
use std::rc::Rc;

use casewright_model::{
    Edge, GoalId, GoalKind, Grade, LONG_FUEL, Number, Operands, Program, SiteKind, Test, Unit, Value,
};
use casewright_search::Search;

/// How far up the chain of conditions the one at fault is looked for.
const DEEPEST: usize = 64;
/// A longer string is left out of a quoted call.
const LONGEST_STRING: usize = 24;

/// One text for each goal.
pub fn explain(search: &mut Search, goals: &[GoalId]) -> Vec<String> {
    // Thousands of goals may lie behind one edge, and finding its gap takes a run.
    let mut gaps = HashMap::new();
    goals.iter().map(|&goal| obstacle(search, goal, &mut gaps)).collect()
}

fn obstacle(search: &mut Search, goal: GoalId, gaps: &mut HashMap<Edge, String>) -> String {
    let (program, goals) = (search.program, &search.archive.goals);
    let missing =
        |way: &Vec<Edge>| way.iter().copied().filter(|&edge| !goals.is_covered(edge)).collect::<Vec<_>>();
    let nearest_way = program.goals[goal].ways.iter().map(missing).min_by_key(Vec::len);
    let Some(&edge) = nearest_way.iter().flatten().next() else {
        return "its tests depend on addresses or on uninitialised memory, so none was kept".into();
    };
    let blocked = blocking_edge(search, edge);
    let line = program.places[program.sites[blocked.site()].place].line;
    let Some(test) = search.archive.best_test(blocked).cloned() else {
        let name = &program.routine_at(program.sites[blocked.site()].place).name;
        return match program.sites[edge.site()].kind {
            SiteKind::Vector if program.goals[goal].kind != GoalKind::Mcdc => {
                "no test got from the definition to this use, or along this path; it may be infeasible".into()
            }
            SiteKind::Vector => {
                "no two tests differ in this condition alone; more --time may find them".into()
            }
            _ if search.unit.entries().any(|id| search.unit.functions[id].name == *name) => {
                format!(
                    "no call of `{name}` came back; it may wait for an interrupt, or need a hint to make its object"
                )
            }
            _ => format!("no test reached `{name}`; -f {name} or --force-state would call it directly"),
        };
    };
    let lead = if blocked == edge { String::new() } else { format!("no test got past line {line}: ") };
    let call = brief(search.unit, &test);
    if search.archive.goals.grade(blocked) == Some(Grade::Failing) {
        return format!("{lead}only tests that then crash or fail an assertion take it, such as {call}");
    }
    if program.goals[goal].kind == GoalKind::Path && blocked == edge {
        return format!("the most similar test, {call}, follows only part of it; it may be infeasible");
    }
    if !gaps.contains_key(&blocked) {
        search.runner.set_fuel(LONG_FUEL);
        search.runner.run(&test);
        // The run serves every other edge that this test is nearest to.
        let (trace, archive) = (search.trace(), &search.archive);
        let is_its = |edge: &Edge| archive.best_test(*edge).is_some_and(|best| Rc::ptr_eq(best, &test));
        let sides = trace.reached.iter().flat_map(|&site| [Edge::new(site, false), Edge::new(site, true)]);
        for edge in sides.filter(is_its).chain([blocked]) {
            gaps.insert(
                edge,
                gap(program, edge, trace.states[edge.site().index()].operands, trace.distance(edge)),
            );
        }
    }
    let gap = &gaps[&blocked];
    format!("{lead}the nearest test, {call}, {gap}; more --time, or a range or set-up hint, may help")
}

/// The edge itself if its site was reached, or else the nearest one that it depends on.
fn blocking_edge(search: &Search, edge: Edge) -> Edge {
    let (archive, mut seen, mut at) = (&search.archive, vec![edge], 0);
    while let Some(&next) = seen.get(at).filter(|_| at < DEEPEST) {
        if archive.best_test(next).is_some() {
            return next;
        }
        for &above in &search.program.sites[next.site()].depends_on {
            seen.extend((!archive.goals.is_covered(above) && !seen.contains(&above)).then_some(above));
        }
        at += 1;
    }
    edge
}

fn gap(program: &Program, edge: Edge, [left, right]: [u64; 2], distance: Option<u64>) -> String {
    match (program.sites[edge.site()].operands, distance.filter(|&distance| distance < u64::MAX)) {
        (Operands::Int { .. }, Some(distance)) => {
            format!("compares {} with {} (distance {distance})", left as i64, right as i64)
        }
        (Operands::Float { .. }, Some(distance)) => {
            format!(
                "compares {:?} with {:?} (distance {distance} ULPs)",
                f64::from_bits(left),
                f64::from_bits(right)
            )
        }
        (_, Some(distance @ 2..)) => format!("is at distance {distance}"),
        _ => "gets there, but the condition gives no distance to follow".into(),
    }
}

/// The last call, with its numbers and short strings.
fn brief(unit: &Unit, test: &Test) -> String {
    let Some(call) = test.calls.last() else { return String::new() };
    let function = &unit.functions[call.function];
    let members = unit.shapes[function.arguments].members().iter().zip(call.arguments.items());
    let words = members.map(|(&shape, value)| {
        match (value, unit.shapes[shape].domain().map(|domain| domain.number)) {
            (&Value::Number(raw), Some(number @ Number::Float { .. })) => format!("{:?}", number.to_f64(raw)),
            (&Value::Number(raw), Some(number)) => number.rank(raw).to_string(),
            (Value::Null, _) => "NULL".into(),
            (Value::Packed { bytes, .. }, _)
                if bytes.len() <= LONGEST_STRING
                    && unit.shapes[shape].buffer().is_some_and(|b| b.terminated) =>
            {
                format!("\"{}\"", bytes.escape_ascii())
            }
            _ => "...".into(),
        }
    });
    format!("{}({})", function.name, words.collect::<Vec<_>>().join(", "))
}
