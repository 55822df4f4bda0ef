//! Tells coverage that was taken from another version of a source.
//!
//! Neither format holds the source's text, so the evidence is where things stand. Each check passes
//! on what llvm-cov and gcc write for the present text; an edit that moves nothing gets through.

use std::collections::BTreeMap;

use casewright_emit::Counts;
use casewright_model::{Goal, Program};

use super::tracefile::Lines;
use super::{Extent, MAIN, Record, is_label};

/// One file as it is now.
pub struct Present<'a> {
    pub program: &'a Program,
    pub lines: Vec<&'a str>,
    pub extents: &'a [Extent<'a>],
}

impl Present<'_> {
    /// The first thing in the record that cannot be true of this file.
    pub fn contradiction(&self, record: &Record) -> Option<String> {
        let mut extents = self.extents.iter();
        match record {
            Record::Lines(lines) => extents
                .find_map(|extent| self.against_lines(extent, lines))
                .or_else(|| self.stray_count(lines)),
            Record::Regions(counts) => extents.find_map(|extent| self.against_regions(extent, counts)),
        }
    }

    fn line(&self, number: u32) -> Option<&str> {
        self.lines.get((number as usize).checked_sub(1)?).copied()
    }

    fn stray_count(&self, lines: &Lines) -> Option<String> {
        let is_blank = |number: &u32| self.line(*number).is_none_or(|text| text.trim().is_empty());
        let beyond_the_end = lines.last_line().filter(|&last| last as usize > self.lines.len());
        let stray = lines.lines_with_branches().find(is_blank).or(beyond_the_end)?;
        Some(format!("it counts line {stray}, which has no code"))
    }

    fn against_lines(&self, extent: &Extent, lines: &Lines) -> Option<String> {
        let name = &extent.routine.name;
        if let Some(moved) = lines.start_of(name).and_then(|start| self.moved(extent, start)) {
            return Some(moved);
        }
        if !lines.lists_every_condition() || !lines.first_ran(extent.lines.clone()) {
            return None;
        }
        let mut outcomes = BTreeMap::<u32, usize>::new();
        self.plain_outcomes(extent).for_each(|goal| *outcomes.entry(self.line_of(goal)).or_default() += 1);
        let (line, _) = outcomes.into_iter().find(|&(line, count)| lines.branch_count(line) < count)?;
        Some(format!("it lacks a condition of line {line}"))
    }

    fn against_regions(&self, extent: &Extent, counts: &Counts) -> Option<String> {
        let name = &extent.routine.name;
        let (_, counted) = counts.lines(name, MAIN)?;
        let (&(first, _), &(last, _)) = (counted.first()?, counted.last()?);
        if let Some(moved) = self.moved(extent, first) {
            return Some(moved);
        }
        if self.body_line(extent).is_some() && !self.line(last).is_some_and(|text| text.contains('}')) {
            return Some(format!("it has `{name}` end at line {last}"));
        }
        let absent =
            self.plain_outcomes(extent).find(|goal| counts.hits(self.program, goal, MAIN).is_none())?;
        Some(format!("it lacks `{}` at line {}", absent.text, self.line_of(absent)))
    }

    /// gcc has a function start at its name, and llvm-cov at its brace.
    fn moved(&self, extent: &Extent, recorded: u32) -> Option<String> {
        let (name, start) = (&extent.routine.name, extent.lines.start);
        (recorded != start && recorded != self.body_line(extent)?)
            .then(|| format!("it has `{name}` at line {recorded}, not {start}"))
    }

    /// Where the function's opening brace is. Nothing if a macro writes the function, since
    /// compilers then disagree on its lines.
    fn body_line(&self, extent: &Extent) -> Option<u32> {
        let (_, after_name) = self.line(extent.lines.start)?.split_once(&extent.routine.name)?;
        let mut numbers = extent.lines.clone().take_while(|&number| self.line(number).is_some());
        let has_brace = |&number: &u32| self.line(number).is_some_and(|text| text.contains('{'));
        numbers.find(has_brace).filter(|_| after_name.trim_start().starts_with('('))
    }

    /// Those that every version of llvm-cov lists: not a switch's, a macro's or a constant's.
    fn plain_outcomes<'s>(&'s self, extent: &'s Extent) -> impl Iterator<Item = &'s Goal> {
        let is_plain = |goal: &Goal| {
            let [file, first_line, first_column, last_line, last_column, _] = goal.region;
            let is_in_macro = file != 0 || (first_line, first_column) == (last_line, last_column);
            !is_in_macro && !goal.ways.is_empty() && !is_label(goal) && !goal.text.ends_with(" has a case")
        };
        let conditions =
            extent.conditions.values().map(|outcomes| outcomes.iter().map(|&id| &self.program.goals[id]));
        conditions.filter(move |outcomes| outcomes.clone().all(is_plain)).flatten()
    }

    fn line_of(&self, goal: &Goal) -> u32 {
        self.program.places[goal.place].line
    }
}
