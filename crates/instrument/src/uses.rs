//! Def-use pairs of a routine's own variables: those that are only ever read and assigned whole.
//!
//! Each variable gets a shadow that holds the number of its last definition. At a use, the shadow
//! chooses among one site for each definition that can reach it.

use std::collections::BTreeMap;

use casewright_model::{Edge, Goal, GoalKind, SiteId, SiteKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::Atlas;
use crate::cfg::Cfg;
use crate::goals::Outcomes;
use crate::llvm::{IntPredicate, Opcode, Value};
use crate::marker::Marker;
use crate::quote::Sources;
use crate::sites::start_of;

/// A store, or none while the variable is unset.
type Definition = Option<Value>;

/// The name that the source gives it. clang numbers those that clash, and names its own variables too.
fn name_of(sources: &mut Sources, variable: Value) -> Option<String> {
    let is_plain = |user: Value| match user.opcode() {
        Opcode::LOAD => user.ty() == variable.allocated_type(),
        Opcode::STORE => user.operand(0) != variable && user.operand(0).ty() == variable.allocated_type(),
        _ => false,
    };
    let name = variable.name();
    let name = name.split_once(".addr").map_or(&*name, |(name, _)| name);
    if name == "retval" || !variable.users().all(is_plain) {
        return None;
    }
    let located = variable.users().filter(|user| user.line() != 0);
    let excerpts: Vec<String> =
        located.map(|it| sources.spot(&it.file(), (it.line(), it.column())).excerpt).collect();
    let words: FxHashSet<&str> =
        excerpts.iter().flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_')).collect();
    let mut shorter =
        std::iter::successors(Some(name), |name| name.strip_suffix(|c: char| c.is_ascii_digit()));
    shorter.find(|name| !name.is_empty() && words.contains(name)).map(String::from)
}

/// Each load of the variable, with the definitions that reach it.
fn reaching(cfg: &Cfg, accesses: &[(usize, Value)]) -> Vec<(Value, Vec<Definition>)> {
    let mut found: Vec<(Value, Vec<Definition>)> = Vec::new();
    let mut by_block: FxHashMap<usize, Vec<(Value, usize)>> = FxHashMap::default();
    for &(block, access) in accesses {
        by_block.entry(block).or_default().push((access, found.len()));
        found.extend((access.opcode() == Opcode::LOAD).then(|| (access, Vec::new())));
    }
    let stores = accesses
        .iter()
        .filter(|it| it.1.opcode() == Opcode::STORE)
        .map(|&(block, store)| (block, Some(store)));
    for (home, definition) in stores.chain([(0, None)]) {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![(home, definition)]);
        while let Some((block, after)) = pending.pop() {
            let all = by_block.get(&block).map_or(&[][..], Vec::as_slice);
            let rest = &all[all.iter().position(|it| Some(it.0) == after).map_or(0, |at| at + 1)..];
            let loads = rest.iter().take_while(|it| it.0.opcode() == Opcode::LOAD).count();
            rest[..loads].iter().for_each(|&(_, index)| found[index].1.push(definition));
            if loads == rest.len() {
                pending.extend(
                    cfg.successors[block].iter().filter(|&&next| seen.insert(next)).map(|&next| (next, None)),
                );
            }
        }
    }
    found
}

/// The marker of the condition or the switch that the value is part of.
fn decision_of(atlas: &Atlas, load: Value) -> Option<(Marker, SiteId, Value)> {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![load]);
    while let Some(value) = pending.pop() {
        for user in value.users() {
            match atlas.marked(user) {
                Some((marker @ (Marker::Branch | Marker::Switch), site)) => {
                    return Some((marker, site, user));
                }
                None if !matches!(user.opcode(), Opcode::PHI | Opcode::SELECT) && seen.insert(user) => {
                    pending.push(user)
                }
                _ => {}
            }
        }
    }
    None
}

struct Pairs<'a> {
    atlas: &'a mut Atlas,
    outcomes: &'a Outcomes,
    function: Value,
    /// By the use's line and the goal's words, which make the pairs of one line one goal.
    goals: BTreeMap<(u32, String), Goal>,
}

impl Pairs<'_> {
    fn variable(&mut self, name: &str, uses: Vec<(Value, Vec<Definition>)>, stores: &[Value]) {
        let (builder, entry) = (&self.atlas.builder, self.function.first_block());
        let Some((first, start)) = entry.and_then(|entry| Some((entry.first()?, start_of(entry)))) else {
            return;
        };
        let (word, shadow) = (builder.int(32), builder.before(first).variable(builder.int(32)));
        let number = |definition: Definition| {
            word.constant(
                stores.iter().position(|&store| Some(store) == definition).map_or(0, |at| at as u64 + 1),
            )
        };
        builder.before(start.next().unwrap_or(start)).store(number(None), shadow);
        stores.iter().for_each(|&store| _ = builder.before(store).store(number(Some(store)), shadow));
        for (load, definitions) in uses.into_iter().filter(|it| it.0.line() != 0 && !it.1.is_empty()) {
            let builder = self.atlas.builder.before(load);
            let last = builder.load(word, shadow);
            let index =
                definitions.iter().zip(0..).skip(1).fold(word.constant(0), |other, (&definition, at)| {
                    builder.select(
                        builder.compare(IntPredicate::EQ, last, number(definition)),
                        word.constant(at),
                        other,
                    )
                });
            self.watch(name, load, &definitions, index);
        }
    }

    /// `index` says which of the definitions was the last.
    fn watch(&mut self, name: &str, load: Value, definitions: &[Definition], index: Value) {
        let is_known = |edge: &Edge| self.outcomes.words(*edge).is_some();
        match decision_of(self.atlas, load) {
            Some((Marker::Branch, site, marker))
                if is_known(&Edge::new(site, true)) && !marker.operand(1).is_constant() =>
            {
                let first =
                    self.sites(name, load, definitions, &[false, true].map(|yes| Some(Edge::new(site, yes))));
                let builder = self.atlas.builder.before(marker);
                let double = builder.binary(Opcode::ADD, index, index);
                let index = builder.binary(Opcode::ADD, double, builder.resize(marker.operand(1), 32, false));
                self.atlas.mark(Marker::Fork, marker, first.0, Some(index));
                self.atlas.forks.insert(first, 2 * definitions.len());
            }
            Some((Marker::Switch, _, marker)) => {
                let mut seen = FxHashSet::default();
                for block in marker.block().terminator().successors().filter(|&block| seen.insert(block)) {
                    let edge = self.atlas.marked(start_of(block)).map(|(_, site)| Edge::new(site, true));
                    let first = self.sites(name, load, definitions, &[edge]);
                    self.atlas.mark(Marker::Vector, block.terminator(), first.0, Some(index));
                }
            }
            _ => {
                let first = self.sites(name, load, definitions, &[None]);
                self.atlas.mark(Marker::Vector, load, first.0, Some(index));
            }
        }
    }

    /// Consecutive sites: for each definition, one for each outcome.
    fn sites(
        &mut self,
        name: &str,
        load: Value,
        definitions: &[Definition],
        outcomes: &[Option<Edge>],
    ) -> SiteId {
        let first = SiteId::new(self.atlas.program.sites.len());
        for (definition, outcome) in
            definitions.iter().flat_map(|it| outcomes.iter().map(move |outcome| (it, outcome)))
        {
            let site = self.atlas.site(SiteKind::Vector, load);
            let Some(store) = definition else { continue };
            self.atlas.program.sites[site].depends_on.extend(outcome);
            [store, &load].iter().for_each(|it| self.atlas.passes.entry(it.block()).or_default().push(site));
            // A parameter is stored before the first statement.
            let line = if store.line() == 0 { self.function.line() } else { store.line() };
            let text = match outcome.and_then(|edge| self.outcomes.words(edge)) {
                Some(words) => format!("`{name}` from line {line} is tested, and {words}"),
                None => format!("`{name}` from line {line} is used"),
            };
            let (kind, place, column) = (GoalKind::AllUses, self.atlas.place(load), load.column());
            let new = Goal {
                kind,
                place,
                column,
                text: text.clone(),
                outcome: true,
                ways: Vec::new(),
                region: Default::default(),
            };
            self.goals.entry((load.line(), text)).or_insert(new).ways.push(vec![Edge::new(site, true)]);
        }
        first
    }
}

/// Wants the routine's variables in memory, with their names.
pub fn add(atlas: &mut Atlas, sources: &mut Sources, function: Value, outcomes: &Outcomes) {
    let cfg = Cfg::of(function);
    let mut accesses: FxHashMap<Value, Vec<(usize, Value)>> = FxHashMap::default();
    for (index, block) in cfg.blocks.iter().enumerate() {
        for instruction in block.instructions() {
            let Some((address, _)) = crate::checks::access(instruction) else { continue };
            accesses.entry(address).or_default().push((index, instruction));
        }
    }
    let variables: Vec<Value> =
        cfg.blocks[0].instructions().filter(|it| it.opcode() == Opcode::ALLOCA).collect();
    let mut pairs = Pairs { atlas, outcomes, function, goals: BTreeMap::new() };
    for variable in variables {
        let Some((name, accesses)) = name_of(sources, variable).zip(accesses.get(&variable)) else {
            continue;
        };
        let stores: Vec<Value> =
            accesses.iter().map(|it| it.1).filter(|it| it.opcode() == Opcode::STORE).collect();
        pairs.variable(&name, reaching(&cfg, accesses), &stores);
    }
    let goals = pairs.goals.into_values();
    atlas.program.goals.extend(goals);
}
