//! Mermaid state diagrams, alone or in Markdown. Composite states are flattened.

use indexmap::IndexMap;

use super::MAX_DEPTH;
use super::label::{self, Names};
use crate::error::{Result, refuse};
use crate::model::{Element, Model};

const TERMINAL: &str = "[*]";
const DECORATION: [&str; 9] =
    ["direction", "classDef", "class", "style", "click", "hide", "scale", "accTitle", "accDescr"];

#[derive(Default)]
struct State {
    parent: Option<String>,
    is_composite: bool,
    /// Descriptions, which may hold fields such as `REQTAG=`.
    text: String,
}

/// `[*]` is spelled out: `Parent[*]Start` as a source, `Parent[*]End` as a target.
struct Transition {
    from: String,
    to: String,
    label: String,
    line: usize,
}

#[derive(Default)]
struct Diagram {
    states: IndexMap<String, State>,
    transitions: Vec<Transition>,
    open: Vec<String>,
}

pub fn parse(file: &str, text: &str) -> Result<Model> {
    let mut lines = text.lines().zip(1..).map(|(line, number)| (strip_comment(line), number));
    let is_header = |line: &str| matches!(&*line.to_lowercase(), "statediagram" | "statediagram-v2");
    if !lines.any(|(line, _)| is_header(line.trim_end_matches(';'))) {
        refuse!("{file}: no line says `stateDiagram-v2`; only state diagrams can be walked");
    }
    let mut diagram = Diagram::default();
    while let Some((line, number)) = lines.next() {
        let first_word = line.split([' ', '\t', ':']).next().unwrap_or_default();
        let is_keyword =
            |word: &str| first_word == word && !line[word.len()..].trim_start().starts_with("-->");
        if line.starts_with("```") || line.starts_with("~~~") {
            break;
        } else if is_keyword("note") {
            if !line.contains([':', '"']) && !lines.any(|(line, _)| line == "end note") {
                refuse!("{file}:{number}: the note is not closed by `end note`");
            }
        } else if is_keyword("accDescr") && line.ends_with('{') {
            lines.find(|(line, _)| line.ends_with('}'));
        } else if !line.is_empty()
            && !DECORATION.into_iter().any(is_keyword)
            && let Err(cause) = diagram.statement(line, number)
        {
            refuse!("{file}:{number}: {cause}");
        }
    }
    if let Some(state) = diagram.open.last() {
        refuse!("{file}: the state {state} is not closed by `}}`");
    }
    diagram.into_model(file)
}

fn strip_comment(line: &str) -> &str {
    line.split_once("%%").map_or(line, |(before, _)| before).trim()
}

/// Splits `A:::style : text` into the state and the text.
fn state_and_text(text: &str) -> std::result::Result<(&str, &str), String> {
    let (state, after) = text.split_at(text.find(':').unwrap_or(text.len()));
    let after = after.strip_prefix(":::").unwrap_or(after);
    let state = state.trim().trim_end_matches(';');
    if state.is_empty() || state.contains(char::is_whitespace) || state.contains("->") {
        return Err(format!("cannot read {:?}: a transition is written `A --> B : label`", text.trim()));
    }
    Ok((state, after.split_once(':').map_or("", |(_, label)| label.trim())))
}

impl Diagram {
    fn statement(&mut self, line: &str, number: usize) -> std::result::Result<(), String> {
        if line == "--" || line.contains("<<fork>>") || line.contains("<<join>>") {
            return Err(
                "a walk is in one state at a time, so forks, joins and regions cannot be walked".into()
            );
        }
        let arrow =
            line.split_once("-->").filter(|(before, _)| !before.replace(":::", "").contains([':', '"']));
        if line == "}" {
            self.open.pop().ok_or("this `}` closes nothing")?;
        } else if let Some((before, after)) = arrow {
            let ((from, _), (to, label)) = (state_and_text(before)?, state_and_text(after)?);
            let (from, to) = (self.mention(from, "Start"), self.mention(to, "End"));
            let label = label.replace("<br>", "\n").replace("<br/>", "\n").replace("#59;", ";");
            self.transitions.push(Transition { from, to, label, line: number });
        } else if let Some(declared) = line.strip_prefix("state ") {
            let head = declared.trim_end_matches('{').replace("<<choice>>", "");
            let id = self.mention(state_and_text(head.rsplit(" as ").next().unwrap_or_default())?.0, "");
            if line.ends_with('{') {
                if self.open.len() >= MAX_DEPTH || self.open.contains(&id) {
                    return Err(format!("{id} is nested in itself, or more than {MAX_DEPTH} deep"));
                }
                self.states[&id].is_composite = true;
                self.open.push(id);
            }
        } else {
            let (state, text) = state_and_text(line)?;
            let id = self.mention(state, "");
            self.states[&id].text.extend([text, "\n"]);
        }
        Ok(())
    }

    /// Declares the state if it is new and returns its id. `role` is what `[*]` means here.
    fn mention(&mut self, state: &str, role: &str) -> String {
        let parent = self.open.last().cloned();
        let id = if state == TERMINAL { terminal(parent.as_deref(), role) } else { state.to_owned() };
        let is_ancestor = self.open.contains(&id) || self.open.iter().any(|open| self.is_within(open, &id));
        let state = self.states.entry(id.clone()).or_default();
        if state.parent.is_none() && !is_ancestor {
            state.parent = parent;
        }
        id
    }

    fn is_within(&self, state: &str, composite: &str) -> bool {
        let parent = |id: &&str| self.states[*id].parent.as_deref();
        std::iter::successors(parent(&state), parent).any(|ancestor| ancestor == composite)
    }

    /// The one unlabelled transition out of `[*]`, which needs no step of its own.
    fn plain_entry(&self, composite: Option<&str>) -> Option<&Transition> {
        let start = terminal(composite, "Start");
        let mut entries = self.transitions.iter().filter(|transition| transition.from == start);
        entries.next().filter(|entry| entry.label.is_empty() && entries.next().is_none())
    }

    /// The simple state that a transition to `state` arrives at.
    fn arrival(&self, state: &str) -> Option<String> {
        if !self.states[state].is_composite {
            return Some(state.into());
        }
        match self.plain_entry(Some(state)).filter(|entry| self.is_within(&entry.to, state)) {
            Some(entry) => self.arrival(&entry.to),
            None => Some(terminal(Some(state), "Start")).filter(|start| self.states.contains_key(start)),
        }
    }

    /// As in UML, an event leaves a composite from any state in it, and completion from its end.
    fn departures(&self, transition: &Transition) -> Vec<String> {
        let from = &transition.from;
        let end = terminal(Some(from), "End");
        if !self.states[from].is_composite {
            vec![from.clone()]
        } else if transition.label.is_empty() && self.states.contains_key(&end) {
            vec![end]
        } else {
            let inside = |(id, state): &(&String, &State)| {
                !state.is_composite && !id.ends_with("[*]Start") && self.is_within(id, from)
            };
            self.states.iter().filter(inside).map(|(id, _)| id.clone()).collect()
        }
    }

    fn into_model(self, file: &str) -> Result<Model> {
        let mut model = Model::default();
        let arrival = |transition: &Transition| match self.arrival(&transition.to) {
            Some(state) => Ok(state),
            None => refuse!(
                "{file}:{}: {} has no `[*] -->` to say where it is entered",
                transition.line,
                transition.to
            ),
        };
        let start = terminal(None, "Start");
        let lone_entry = self.transitions.iter().filter(|transition| transition.from == start).count() == 1;
        let is_skipped = |id: &str| match id.strip_suffix("[*]Start") {
            Some("") => lone_entry,
            Some(composite) => self.plain_entry(Some(composite)).is_some(),
            None => false,
        };
        model.start_id = match self.transitions.first() {
            _ if self.states.contains_key(&start) => start.clone(),
            Some(first) => self.arrival(&first.from).unwrap_or_default(),
            None => refuse!("{file}: the diagram has no transitions"),
        };
        for transition in &self.transitions {
            let is_start = lone_entry && transition.from == start;
            if is_start && transition.label.is_empty() {
                model.start_id = arrival(transition)?;
            }
            if is_skipped(&transition.from) && transition.label.is_empty() {
                continue;
            }
            let mut edge = Element { is_edge: true, target_id: arrival(transition)?, ..Element::default() };
            if let Err(cause) = label::apply(&transition.label, Names::FreeText, &mut edge) {
                refuse!("{file}:{}: {cause}", transition.line);
            }
            if edge.name.is_empty() {
                edge.name = format!("{} to {}", display_name(&transition.from), display_name(&transition.to));
            }
            for source_id in if is_start { vec![String::new()] } else { self.departures(transition) } {
                let id = format!("edge-{}", model.edges.len() + 1);
                if is_start {
                    model.start_id.clone_from(&id);
                }
                model.edges.push(Element { id, source_id, ..edge.clone() });
            }
        }
        for (id, state) in self.states.iter().filter(|(id, state)| !state.is_composite && !is_skipped(id)) {
            let mut vertex = Element { id: id.clone(), ..Element::default() };
            match label::apply(&state.text, Names::FreeText, &mut vertex) {
                Ok(set_up) => model.actions.extend(set_up),
                Err(cause) => refuse!("{file}: state {id}: {cause}"),
            }
            model.vertices.push(Element { name: display_name(id), ..vertex });
        }
        Ok(model)
    }
}

fn terminal(composite: Option<&str>, role: &str) -> String {
    format!("{}{TERMINAL}{role}", composite.unwrap_or_default())
}

fn display_name(id: &str) -> String {
    id.trim_start_matches(TERMINAL).replace(TERMINAL, ".")
}
