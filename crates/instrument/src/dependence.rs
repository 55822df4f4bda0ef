//! Which answers lead to each site, and which sites follow each answer.

use casewright_model::{Edge, RoutineId, SiteId, SiteKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::Atlas;
use crate::cfg::{self, Cfg};
use crate::checks::negated;
use crate::llvm::{Block, Opcode, Value};
use crate::marker::Marker;

/// What happens in one block.
#[derive(Default)]
struct Node {
    /// In order, without vectors and without the cases of a switch at the end.
    sites: Vec<SiteId>,
    calls: Vec<RoutineId>,
    /// The answer that each successor stands for, if the terminator has a site.
    answers: Vec<Option<Edge>>,
}

/// The control-flow graph in which an answer leads straight to where it must end up: clang gathers
/// the operands of `&&` and `||` in one value, and branches again on that.
struct Graph {
    nodes: Vec<Node>,
    successors: Vec<Vec<usize>>,
}

fn describe(atlas: &Atlas, block: Block, routines: &FxHashMap<Value, RoutineId>) -> Node {
    let mut node = Node::default();
    for instruction in block.instructions() {
        match atlas.marked(instruction) {
            Some((Marker::Entry | Marker::Branch | Marker::Match | Marker::Check, site)) => {
                node.sites.push(site)
            }
            Some(_) => {}
            None if instruction.opcode() == Opcode::CALL => {
                node.calls.extend(instruction.operands().filter_map(|operand| routines.get(&operand)));
            }
            None => {}
        }
    }
    let terminator = block.terminator();
    let case = |target: Block| Some(Edge::new(atlas.marked(crate::sites::start_of(target))?.1, true));
    node.answers = match atlas.site_of_branch(terminator) {
        Some(site) => vec![Some(Edge::new(site, true)), Some(Edge::new(site, false))],
        None if terminator.opcode() == Opcode::SWITCH => terminator.successors().map(case).collect(),
        None => vec![None; terminator.successor_count() as usize],
    };
    node
}

fn truth(value: Value, known: &[(Value, bool)]) -> Option<bool> {
    let recorded = known.iter().rev().find(|(other, _)| *other == value).map(|&(_, truth)| truth);
    recorded
        .or(value.as_u64().map(|constant| constant != 0))
        .or_else(|| Some(!truth(negated(value)?, known)?))
}

/// Follows one side of a branch through blocks with nothing to watch, past each branch that it settles.
fn destination(cfg: &Cfg, nodes: &[Node], mut from: usize, side: usize) -> usize {
    const MOST_STEPS: usize = 256;
    let terminator = cfg.blocks[from].terminator();
    let (mut at, mut settled) = (cfg.successors[from][side], cfg.successors[from][side]);
    let Some(condition) = terminator.condition().filter(|_| terminator.opcode() == Opcode::BR) else {
        return at;
    };
    let mut known = vec![(condition, side == 0)];
    for _ in 0..MOST_STEPS {
        if at <= from || !nodes[at].sites.is_empty() || !nodes[at].calls.is_empty() {
            break;
        }
        for phi in cfg.blocks[at].instructions().take_while(|instruction| instruction.opcode() == Opcode::PHI)
        {
            let incoming = (phi.ty().int_bits() == Some(1))
                .then(|| phi.incoming().find(|pair| pair.1 == cfg.blocks[from]));
            known.extend(incoming.flatten().and_then(|(value, _)| Some((phi, truth(value, &known)?))));
        }
        let terminator = cfg.blocks[at].terminator();
        let answer = terminator.condition().and_then(|condition| truth(condition, &known));
        from = at;
        match (terminator.opcode(), &cfg.successors[at][..], answer) {
            (Opcode::BR, &[only], _) => at = only,
            (Opcode::BR, &[yes, no], Some(answer)) => {
                at = if answer { yes } else { no };
                settled = at;
            }
            _ => break,
        }
    }
    settled
}

impl Graph {
    fn of(atlas: &Atlas, cfg: &Cfg, routines: &FxHashMap<Value, RoutineId>) -> Self {
        let nodes: Vec<Node> = cfg.blocks.iter().map(|&block| describe(atlas, block, routines)).collect();
        let leads_to = |from: usize| match cfg.successors[from][..] {
            [only] => vec![only],
            ref targets => (0..targets.len()).map(|side| destination(cfg, &nodes, from, side)).collect(),
        };
        let mut successors: Vec<Vec<usize>> = (0..nodes.len()).map(leads_to).collect();
        // Blocks that are now passed by must not count as a way into anything.
        let live: FxHashSet<usize> = cfg::post_order(&successors, 0).into_iter().collect();
        (0..nodes.len()).filter(|node| !live.contains(node)).for_each(|node| successors[node].clear());
        Self { nodes, successors }
    }

    /// For each node, the nearest that every way out passes. One past the last stands for the outside.
    /// This is the iteration of Cooper, Harvey and Kennedy.
    fn post_dominators(&self) -> Vec<usize> {
        let outside = self.nodes.len();
        let mut onward = self.successors.clone();
        cfg::exits(&self.successors).into_iter().for_each(|exit| onward[exit].push(outside));
        onward.push(Vec::new());
        let order = cfg::post_order(&cfg::reversed(&onward), outside);
        let mut rank = vec![0; outside + 1];
        order.iter().enumerate().for_each(|(at, &node)| rank[node] = at);
        let mut parent: Vec<Option<usize>> = vec![None; outside + 1];
        parent[outside] = Some(outside);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &node in order.iter().rev().skip(1) {
                let meet = |mut one: usize, mut other: usize| {
                    while one != other {
                        let lower = if rank[one] < rank[other] { &mut one } else { &mut other };
                        *lower = parent[*lower].unwrap_or(outside);
                    }
                    one
                };
                let found = onward[node].iter().copied().filter(|&next| parent[next].is_some()).reduce(meet);
                changed |= std::mem::replace(&mut parent[node], found) != found;
            }
        }
        parent.into_iter().map(|parent| parent.unwrap_or(outside)).collect()
    }

    /// For each node, the answers on which it is control dependent. Those that come round a loop are
    /// left out, since they cannot bring a run to it for the first time.
    fn dependences(&self, entry: Edge) -> Vec<Vec<Edge>> {
        let parent = self.post_dominators();
        let mut all: Vec<Vec<Edge>> = vec![Vec::new(); self.nodes.len()];
        for (from, node) in self.nodes.iter().enumerate() {
            all[from].sort_unstable();
            all[from].dedup();
            if all[from].is_empty() {
                all[from].push(entry);
            }
            for (&target, answer) in self.successors[from].iter().zip(&node.answers) {
                let causes = answer.map_or_else(|| all[from].clone(), |answer| vec![answer]);
                let mut at = target;
                while at != parent[from] && at < all.len() && at > from {
                    all[at].extend(&causes);
                    at = parent[at];
                }
            }
        }
        all
    }

    /// The questions that can be the first to be asked from this position in a node on.
    fn questions_from(&self, atlas: &Atlas, node: usize, position: usize) -> Vec<SiteId> {
        let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![(node, position)]);
        while let Some((at, position)) = pending.pop() {
            let Node { sites, answers, .. } = &self.nodes[at];
            match sites[position..].iter().find(|&&site| atlas.program.sites[site].kind == SiteKind::Branch) {
                Some(&site) => found.push(site),
                None if answers.iter().any(Option::is_some) => {
                    found.extend(answers.iter().flatten().map(|edge| edge.site()))
                }
                None => pending.extend(
                    self.successors[at].iter().filter(|&&next| seen.insert(next)).map(|&next| (next, 0)),
                ),
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// Fills in `depends_on` and `next` for the routine's sites, and adds to what its callees depend on.
pub fn analyse(atlas: &mut Atlas, cfg: &Cfg, routines: &FxHashMap<Value, RoutineId>) {
    let graph = Graph::of(atlas, cfg, routines);
    let entry = atlas.program.routines[atlas.routine].entry;
    for (index, causes) in graph.dependences(Edge::new(entry, true)).iter().enumerate() {
        let node = &graph.nodes[index];
        for &site in atlas.passes.get(&cfg.blocks[index]).into_iter().flatten() {
            let needed = &mut atlas.program.sites[site].depends_on;
            needed.extend(causes.first().filter(|cause| !needed.contains(cause)));
        }
        let mut following = None;
        for (position, &site) in node.sites.iter().enumerate() {
            let kind = atlas.program.sites[site].kind;
            if kind == SiteKind::Branch {
                following = None;
            }
            if node.answers.first() != Some(&Some(Edge::new(site, true))) {
                let next = following.get_or_insert_with(|| graph.questions_from(atlas, index, position + 1));
                let if_no = if site == entry { Vec::new() } else { next.clone() };
                let if_yes =
                    if crate::sites::fatal_kind(atlas, site).is_some() { Vec::new() } else { next.clone() };
                atlas.program.sites[site].next = [if_no, if_yes];
            }
            if site != entry {
                atlas.program.sites[site].depends_on.clone_from(causes);
            }
        }
        for (&target, answer) in graph.successors[index].iter().zip(&node.answers) {
            let Some(answer) = answer else { continue };
            let next = graph.questions_from(atlas, target, 0);
            let site = &mut atlas.program.sites[answer.site()];
            site.next[usize::from(answer.is_yes())] = next;
            site.depends_on.clone_from(causes);
        }
        for &callee in &node.calls {
            let callee_entry = atlas.program.routines[callee].entry;
            atlas.program.sites[callee_entry].depends_on.extend(causes);
        }
    }
}

/// Tidies up once every routine has been analysed.
pub fn finish(program: &mut casewright_model::Program) {
    for site in &mut program.sites {
        if site.kind == SiteKind::Entry {
            site.depends_on.sort_unstable();
            site.depends_on.dedup();
        } else if site.depends_on.is_empty() {
            site.depends_on.push(Edge::new(program.routines[program.places[site.place].routine].entry, true));
        }
    }
}
