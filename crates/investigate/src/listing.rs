//! Tests and faults as text for the terminal.

use casewright_model::{Fault, Observation, PlaceId, Program, Test, Unit};
use similar::{Algorithm, ChangeTag, capture_diff_slices};

/// A longer statement is cut in the middle.
const WIDEST: usize = 400;

pub fn place(program: &Program, place: PlaceId) -> String {
    let place = &program.places[place];
    format!("{}:{}", program.files[place.file].file_name().unwrap_or_default().display(), place.line)
}

pub fn fault(program: &Program, fault: Fault) -> String {
    format!("{} at {}", casewright_emit::fault_words(fault.kind), place(program, fault.place))
}

/// The test as C, with a comment for each fault.
pub fn statements(
    unit: &Unit,
    program: &Program,
    test: &Test,
    observation: &Observation,
    faults: impl IntoIterator<Item = Fault>,
) -> Vec<String> {
    let statements = casewright_emit::statements(unit, program, test, observation);
    let comments = faults.into_iter().map(|it| format!("/* {} */", fault(program, it)));
    statements.iter().flat_map(|it| it.lines()).map(String::from).chain(comments).collect()
}

fn shown(mark: char, line: &str) -> String {
    let characters: Vec<char> = line.chars().collect();
    let text = match characters.len().checked_sub(WIDEST) {
        Some(cut @ 1..) => {
            let [start, end] =
                [&characters[..WIDEST / 2], &characters[cut + WIDEST / 2..]].map(String::from_iter);
            format!("{start} … {cut} more … {end}")
        }
        _ => line.into(),
    };
    format!("  {mark} {text}\n")
}

pub fn alone(lines: &[String]) -> String {
    lines.iter().map(|line| shown(' ', line)).collect()
}

/// Both listings as one, with `-` before what only the first has and `+` before what only the second has.
pub fn side_by_side(first: &[String], second: &[String]) -> String {
    let changes = capture_diff_slices(Algorithm::Myers, first, second);
    let line = |change: similar::Change<String>| match change.tag() {
        ChangeTag::Equal => shown(' ', change.value_ref()),
        ChangeTag::Delete => shown('-', change.value_ref()),
        ChangeTag::Insert => shown('+', change.value_ref()),
    };
    changes.iter().flat_map(|change| change.iter_changes(first, second)).map(line).collect()
}
