//! Finds the edges that each of llvm-cov's branch outcomes stands for.
//!
//! An outcome is a sum of counters, and source positions are too coarse to say which branch that
//! is. So a random flow is sent round the routine's graph, with as much leaving each block as
//! enters it. The counters then have values, and an outcome's value equals an edge's flow just when
//! the two are equal on every run.

use casewright_model::{Edge, SiteId, SiteKind};
use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::atlas::Atlas;
use crate::cfg::{self, Cfg};
use crate::counters;
use crate::llvm::{Block, Opcode, Value};
use crate::mapping::Mapping;
use crate::marker::Marker;
use crate::sites::start_of;

/// Every other case stands for a case's false outcome. Beyond this many, not all are listed.
const MOST_WAYS: usize = 256;

/// What one outcome stands for.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Any of these meets it.
    pub edges: Vec<Edge>,
    /// It belongs to a switch.
    pub of_switch: bool,
}

/// The flow along each edge, and through each block.
struct Flow {
    edges: Vec<Vec<u64>>,
    blocks: Vec<u64>,
}

fn total(flows: impl IntoIterator<Item = u64>) -> u64 {
    flows.into_iter().fold(0, u64::wrapping_add)
}

impl Flow {
    /// Each block's first edge from an earlier block is in a spanning tree, and carries whatever
    /// balances the block. The other edges, and those from the exits back to the entry, are random.
    fn random(cfg: &Cfg, random: &mut Rng) -> Self {
        let count = cfg.blocks.len();
        let mut edges: Vec<Vec<u64>> = cfg.successors.iter().map(|targets| vec![0; targets.len()]).collect();
        let (mut tree_edge, mut lacking, mut leaving) =
            (vec![None; count], vec![0u64; count], vec![0; count]);
        for (from, targets) in cfg.successors.iter().enumerate() {
            for (at, &to) in targets.iter().enumerate() {
                if to > from && tree_edge[to].is_none() {
                    tree_edge[to] = Some((from, at));
                } else {
                    edges[from][at] = random.u64(..);
                    lacking[from] = lacking[from].wrapping_add(edges[from][at]);
                    lacking[to] = lacking[to].wrapping_sub(edges[from][at]);
                }
            }
        }
        for exit in cfg::exits(&cfg.successors) {
            leaving[exit] = random.u64(..);
            lacking[exit] = lacking[exit].wrapping_add(leaving[exit]);
        }
        for to in (1..count).rev() {
            if let Some((from, at)) = tree_edge[to] {
                edges[from][at] = lacking[to];
                lacking[from] = lacking[from].wrapping_add(lacking[to]);
            }
        }
        // What leaves an endless loop does so before the counter at its head.
        let through = |(edges, &leaving): (&Vec<u64>, &u64)| {
            if edges.is_empty() { leaving } else { total(edges.iter().copied()) }
        };
        Self { blocks: edges.iter().zip(&leaving).map(through).collect(), edges }
    }
}

/// What the flows of one routine can stand for.
#[derive(Default)]
struct Matcher {
    counters: FxHashMap<usize, u64>,
    /// By the flows for no and for yes.
    branches: FxHashMap<[u64; 2], SiteId>,
    edges: FxHashMap<u64, Edge>,
    /// The ways out of each switch.
    fans: Vec<Vec<Edge>>,
    /// By the flows that miss and take one way out of a switch: the switch, and which way.
    cases: FxHashMap<[u64; 2], (usize, usize)>,
    /// Branches that have no site so far.
    unmarked: FxHashMap<[u64; 2], Value>,
    blocks: FxHashMap<u64, Block>,
}

/// The edge that must be taken to meet a goal which we cannot watch, so that it stays open.
///
/// No run takes it, since no runner's garbage has this value, and no proof can rule it out.
pub fn unknowable(atlas: &mut Atlas, function: Value) -> Edge {
    let entry = function.first_block().map_or(function, start_of);
    let before = entry.next().unwrap_or(entry);
    let (garbage, builder) = (atlas.garbage(before), &atlas.builder);
    let never =
        builder.compare(crate::llvm::IntPredicate::EQ, garbage, builder.number(64, 0x756e_6b6e_6f77_6e21));
    Edge::new(atlas.ask(SiteKind::Branch, before, never), true)
}

impl Matcher {
    fn survey(atlas: &Atlas, function: Value) -> Self {
        let (cfg, mut random, mut matcher) = (Cfg::of(function), Rng::with_seed(0), Self::default());
        let flow = Flow::random(&cfg, &mut random);
        for (index, &block) in cfg.blocks.iter().enumerate() {
            let through = flow.blocks[index];
            matcher.blocks.entry(through).or_insert(block);
            for instruction in block.instructions() {
                if let Some(counter) = counters::counter(instruction) {
                    matcher.count(counter, through);
                } else if let Some((counter, condition)) = counters::step(instruction) {
                    let yes = condition
                        .as_u64()
                        .map_or_else(|| random.u64(..), |constant| constant.wrapping_mul(through));
                    matcher.count(counter, yes);
                    if let Some((_, site)) = instruction.previous().and_then(|marker| atlas.marked(marker))
                        && !condition.is_constant()
                    {
                        matcher.add_branch(site, [through.wrapping_sub(yes), yes]);
                    }
                } else if let Some((Marker::Entry | Marker::Case, site)) = atlas.marked(instruction) {
                    matcher.edges.entry(through).or_insert(Edge::new(site, true));
                }
            }
            let terminator = block.terminator();
            match (terminator.opcode(), &flow.edges[index][..]) {
                (Opcode::SWITCH, _) => matcher.add_switch(atlas, &cfg, &flow, index),
                (Opcode::BR, &[yes, no]) => match atlas.site_of_branch(terminator) {
                    Some(site) => matcher.add_branch(site, [no, yes]),
                    None => _ = matcher.unmarked.insert([no, yes], terminator),
                },
                _ => {}
            }
        }
        matcher
    }

    fn count(&mut self, counter: usize, flow: u64) {
        let value = self.counters.entry(counter).or_default();
        *value = value.wrapping_add(flow);
    }

    fn add_branch(&mut self, site: SiteId, flows: [u64; 2]) {
        self.branches.entry(flows).or_insert(site);
        for (flow, yes) in flows.into_iter().zip([false, true]) {
            self.edges.entry(flow).or_insert(Edge::new(site, yes));
        }
    }

    fn add_switch(&mut self, atlas: &Atlas, cfg: &Cfg, flow: &Flow, switch: usize) {
        let mut targets = cfg.successors[switch].clone();
        let default = targets[0];
        targets.sort_unstable();
        targets.dedup();
        let case = |target: usize| {
            let (_, site) = atlas.marked(cfg.blocks[target].first()?)?;
            Some((Edge::new(site, true), flow.blocks[target]))
        };
        let mut ways: Vec<(Edge, u64)> =
            targets.into_iter().filter(|&target| target != default).filter_map(case).collect();
        // A wide range of values is tested by an ordinary branch on the way to the default.
        let (mut rest, mut block) = (case(default), cfg.successors[default][0]);
        let value = cfg.blocks[switch].terminator().operand(0);
        while let Some(site) = range_test(atlas, cfg.blocks[block], value) {
            ways.push((Edge::new(site, true), flow.edges[block][0]));
            rest = Some((Edge::new(site, false), flow.edges[block][1]));
            block = cfg.successors[block][1];
        }
        ways.extend(rest);
        for (at, &(_, taken)) in ways.iter().enumerate() {
            self.cases.insert([flow.blocks[switch].wrapping_sub(taken), taken], (self.fans.len(), at));
        }
        self.fans.push(ways.into_iter().map(|(edge, _)| edge).collect());
    }

    /// Both outcomes at once, for no and for yes, if they are the two sides of one thing.
    fn pair(&mut self, atlas: &mut Atlas, function: Value, flows: [u64; 2]) -> Option<[Outcome; 2]> {
        if let Some(&(fan, taken)) = self.cases.get(&flows) {
            let (fan, own) = (&self.fans[fan], self.fans[fan][taken]);
            let mut others: Vec<Edge> =
                fan.iter().copied().filter(|&edge| edge != own).take(MOST_WAYS).collect();
            if fan.len() > MOST_WAYS + 1 {
                others.push(self.unknown(atlas, function));
            }
            return Some([others, vec![own]].map(|edges| Outcome { edges, of_switch: true }));
        }
        if let Some(branch) = self.unmarked.remove(&flows).filter(|_| !self.branches.contains_key(&flows)) {
            self.add_branch(atlas.ask(SiteKind::Branch, branch, branch.operand(0)), flows);
        }
        let site = *self.branches.get(&flows)?;
        Some([false, true].map(|yes| Outcome { edges: vec![Edge::new(site, yes)], of_switch: false }))
    }

    /// An edge with this flow. A constant condition has no branch, so its block gets a site.
    fn single(&mut self, atlas: &mut Atlas, flow: u64) -> Option<Edge> {
        if !self.edges.contains_key(&flow) {
            let (start, yes) = (start_of(*self.blocks.get(&flow)?), atlas.builder.number(1, 1));
            self.edges.insert(flow, Edge::new(atlas.ask(SiteKind::Branch, start, yes), true));
        }
        self.edges.get(&flow).copied()
    }

    fn unknown(&mut self, atlas: &mut Atlas, function: Value) -> Edge {
        // No real edge is looked up by a flow of zero.
        *self.edges.entry(0).or_insert_with(|| unknowable(atlas, function))
    }

    fn outcomes(&mut self, atlas: &mut Atlas, function: Value, [no, yes]: [u64; 2]) -> [Outcome; 2] {
        if let Some(pair) = self.pair(atlas, function, [no, yes]) {
            return pair;
        }
        if let Some([first, second]) = self.pair(atlas, function, [yes, no]) {
            return [second, first];
        }
        let found = [no, yes].map(|flow| (flow != 0).then(|| self.single(atlas, flow)));
        [0, 1].map(|side| {
            // clang's sums are off where control takes a way that it does not model, such as a jump
            // through a scope's clean-up. The outcome still is the other side of its sibling's branch.
            let sibling = found[1 - side].flatten().filter(|edge| self.is_two_way(edge.site()));
            let edge = found[side].map(|edge| {
                edge.or(sibling.map(Edge::opposite)).unwrap_or_else(|| self.unknown(atlas, function))
            });
            Outcome { edges: edge.into_iter().collect(), of_switch: false }
        })
    }

    fn is_two_way(&self, site: SiteId) -> bool {
        self.branches.values().any(|&other| other == site)
    }
}

fn range_test(atlas: &Atlas, block: Block, value: Value) -> Option<SiteId> {
    block.first().filter(|first| first.opcode() == Opcode::SUB && first.operand(0) == value)?;
    atlas.site_of_branch(block.terminator())
}

/// For each of the mapping's branches, what its false and its true outcome stand for. An outcome
/// with no edges is never counted, on any run.
pub fn match_outcomes(atlas: &mut Atlas, function: Value, mapping: &Mapping) -> Vec<[Outcome; 2]> {
    let mut matcher = Matcher::survey(atlas, function);
    let flows = mapping.evaluate(|counter| matcher.counters.get(&counter).copied().unwrap_or(0));
    flows.into_iter().map(|flows| matcher.outcomes(atlas, function, flows)).collect()
}
