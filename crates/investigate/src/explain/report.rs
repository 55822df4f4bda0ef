//! What `explain` prints.

use casewright_files::counted;
use casewright_generate::Compiled;
use casewright_model::{FunctionId, Observation, Program, SiteKind, Test};

use super::jumps::Jumps;
use super::neighbours::Explanation;
use super::stand_in::{self, Shared};
use super::suspects::{Clue, Suspect};
use crate::listing;

const MOST_SUSPECTS: usize = 8;

fn calls(compiled: &Compiled, test: &Test) -> Vec<String> {
    listing::statements(&compiled.unit, &compiled.built.program, test, &Observation::default(), None)
}

fn clue(program: &Program, suspect: &Suspect) -> String {
    let (edge, operands) = match suspect.clue {
        Clue::Fails => return "fails here".into(),
        Clue::Takes(edge) => (edge, ""),
        Clue::Grazes(edge, 0) => (edge, " with its operands equal"),
        Clue::Grazes(edge, _) => (edge, " with its operands one apart"),
    };
    let what = match program.goals.iter().find(|goal| goal.ways.iter().any(|way| way == &[edge])) {
        Some(goal) => goal.words(),
        None if program.sites[edge.site()].kind == SiteKind::Entry => {
            format!("`{}` is called", program.routine_at(suspect.place).name)
        }
        None => "a comparison goes this way".into(),
    };
    format!("{what}{operands} ({} failing, {} passing)", suspect.seen[0], suspect.seen[1])
}

pub fn explanation(compiled: &Compiled, found: &Explanation) -> String {
    let (program, failing) = (&compiled.built.program, calls(compiled, &found.failing));
    let mut text = format!("{}\n\n", listing::fault(program, found.fault));
    text += &match &found.nearest {
        Some(nearest) => {
            let both = listing::side_by_side(&failing, &calls(compiled, nearest));
            format!("The failing input (-) and the nearest passing one found (+):\n{both}")
        }
        None => format!("No passing input was found near this one:\n{}", listing::alone(&failing)),
    };
    text += &format!(
        "\nLines by suspicion, from {} failing and {} passing runs:\n",
        found.runs[0], found.runs[1]
    );
    let suspects = &found.suspects[..found.suspects.len().min(MOST_SUSPECTS)];
    let places: Vec<String> = suspects.iter().map(|it| listing::place(program, it.place)).collect();
    let width = places.iter().map(String::len).max().unwrap_or(0);
    for (rank, (suspect, place)) in (1..).zip(suspects.iter().zip(places)) {
        text += &format!("  {rank}. {place:width$}  {:.2}  {}\n", suspect.score, clue(program, suspect));
    }
    text
}

pub fn stand_in(compiled: &Compiled, original: &Test, test: &Test) -> String {
    let Shared { total, equal, near } = stand_in::shared(&compiled.unit, original, test);
    let share = 100.0 * equal as f64 / total.max(1) as f64;
    let near = if near > 0 { format!(", and {near} more are near theirs") } else { String::new() };
    format!(
        "\nA stand-in that takes the same path:\n{}It still shares {equal} of {} ({share:.0}%) with yours{near}.",
        listing::alone(&calls(compiled, test)),
        counted(total, "value"),
    )
}

/// Three digits are enough.
fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if (1e-3..1e7).contains(&short.abs()) { short.to_string() } else { format!("{short:e}") }
}

pub fn jumps(compiled: &Compiled, function: FunctionId, jumps: &Jumps) -> String {
    let (unit, program) = (&*compiled.unit, &compiled.built.program);
    let mut text = format!("{}: ", unit.functions[function].name);
    text += &match (jumps.found.len(), jumps.lines) {
        (_, 0) => "no number that it is given leads to a numeric result".into(),
        (0, lines) => format!("no jump found along {} of inputs", counted(lines, "line")),
        (count, _) => counted(count, "jump"),
    };
    for jump in &jumps.found {
        let [from, to] =
            jump.sides.each_ref().map(|(test, seen)| listing::statements(unit, program, test, seen, None));
        let [change, factor] = [jump.change, jump.factor].map(rounded);
        text += &format!("\n  by {change}, which is {factor} times a step nearby:\n");
        text += listing::side_by_side(&from, &to).trim_end();
    }
    text
}
