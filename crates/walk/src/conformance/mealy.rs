//! Deterministic, complete Mealy machines.

use indexmap::IndexSet;

use crate::error::{Result, refuse};
use crate::read::dot::Drawing;

/// State 0 is the initial one. Every state is reachable, and they are in breadth-first order.
#[derive(Clone)]
pub struct Mealy {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// By state and input.
    pub table: Vec<Vec<Transition>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Transition {
    pub output: usize,
    pub to: usize,
}

impl Mealy {
    /// Each line of an arrow's label is `input / output`, or `a | b / output` for several inputs.
    pub fn from_dot(file: &str, text: &str) -> Result<Self> {
        let drawing = Drawing::parse(file, text)?;
        let state = |id: &str| drawing.nodes.get_index_of(id).expect("an arrow's ends are nodes");
        let (mut inputs, mut outputs) = (IndexSet::<&str>::new(), IndexSet::<&str>::new());
        let mut rows = vec![Vec::<Option<Transition>>::new(); drawing.nodes.len()];
        for arrow in &drawing.arrows {
            let place = || format!("{file}:{}: {} -> {}", arrow.line, arrow.from, arrow.to);
            for line in arrow.look.label.as_deref().unwrap_or_default().trim().split('\n') {
                let parts = line.split_once(" / ").or_else(|| line.split_once('/'));
                let Some((names, output)) = parts.filter(|(names, _)| !names.trim().is_empty()) else {
                    refuse!("{}: the label {line:?} is not of the form `input / output`", place());
                };
                let transition =
                    Transition { output: outputs.insert_full(output.trim()).0, to: state(&arrow.to) };
                for name in names.split(" | ").map(str::trim) {
                    let (input, row) = (inputs.insert_full(name).0, &mut rows[state(&arrow.from)]);
                    if inputs.len() * drawing.nodes.len() > super::MAX_NODES {
                        refuse!("{file}: states times inputs come to more than {}", super::MAX_NODES);
                    }
                    row.resize(row.len().max(input + 1), None);
                    if row[input].replace(transition).is_some_and(|other| other != transition) {
                        refuse!("{}: {} already has another transition for {name}", place(), arrow.from);
                    }
                }
            }
        }
        if inputs.is_empty() {
            refuse!("{file}: the machine has no transitions");
        }
        let initial = drawing.entry.as_ref().map_or(0, |entry| state(&entry.to));
        let table = reachable(initial, inputs.len(), |state, input| match rows[state].get(input) {
            Some(&Some(transition)) => Ok(transition),
            _ => {
                let name = drawing.nodes.get_index(state).expect("a state is a node").0;
                let advice = "add one, as a loop if the input is ignored";
                refuse!("{file}: state {name} has no transition for {}; {advice}", inputs[input])
            }
        })?;
        let owned = |names: IndexSet<&str>| names.into_iter().map(String::from).collect();
        Ok(Self { inputs: owned(inputs), outputs: owned(outputs), table })
    }

    /// The machine in which each state stands for all that have the same `representative`.
    pub(super) fn merged(&self, representative: impl Fn(usize) -> usize) -> Result<Self> {
        let table = reachable(representative(0), self.inputs.len(), |state, input| {
            let transition = self.table[state][input];
            Ok(Transition { to: representative(transition.to), ..transition })
        })?;
        Ok(Self { inputs: self.inputs.clone(), outputs: self.outputs.clone(), table })
    }

    pub fn respond(&self, inputs: &[usize]) -> impl Iterator<Item = usize> {
        inputs.iter().scan(0, |state, &input| {
            let transition = self.table[*state][input];
            *state = transition.to;
            Some(transition.output)
        })
    }
}

fn reachable(
    initial: usize,
    inputs: usize,
    transition: impl Fn(usize, usize) -> Result<Transition>,
) -> Result<Vec<Vec<Transition>>> {
    let (mut states, mut table) = (IndexSet::from([initial]), Vec::new());
    while let Some(&state) = states.get_index(table.len()) {
        let renumbered =
            |input| transition(state, input).map(|t| Transition { to: states.insert_full(t.to).0, ..t });
        table.push((0..inputs).map(renumbered).collect::<Result<_>>()?);
    }
    Ok(table)
}
