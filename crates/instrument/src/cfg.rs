//! Control-flow graphs, with blocks as small numbers.

use rustc_hash::FxHashMap;

use crate::llvm::{Block, Opcode, Value};

/// The blocks of a function that can be reached, in reverse post-order: the entry is first, and an
/// edge leads to a later block unless it closes a loop.
pub struct Cfg {
    pub blocks: Vec<Block>,
    /// In the terminator's own order, without the dead side of a branch on a constant.
    pub successors: Vec<Vec<usize>>,
}

fn live_successors(block: Block) -> Vec<Block> {
    let terminator = block.terminator();
    match terminator.condition().and_then(Value::as_u64) {
        Some(constant) if terminator.opcode() == Opcode::BR => {
            vec![terminator.successor(u32::from(constant == 0))]
        }
        _ => terminator.successors().collect(),
    }
}

/// The nodes that `root` leads to, each after those that it leads to first.
pub fn post_order(successors: &[Vec<usize>], root: usize) -> Vec<usize> {
    let mut seen = vec![false; successors.len()];
    seen[root] = true;
    let (mut order, mut stack) = (Vec::new(), vec![(root, successors[root].iter().rev())]);
    while let Some((node, rest)) = stack.last_mut() {
        match rest.find(|&&next| !seen[next]) {
            Some(&next) => {
                seen[next] = true;
                stack.push((next, successors[next].iter().rev()));
            }
            None => {
                order.push(*node);
                stack.pop();
            }
        }
    }
    order
}

pub fn reversed(successors: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, targets) in successors.iter().enumerate() {
        targets.iter().for_each(|&to| predecessors[to].push(from));
    }
    predecessors
}

/// The nodes at which a run may end: those with no successor, and the head of each loop that has no
/// way out, which a run leaves by calling something that does not return.
pub fn exits(successors: &[Vec<usize>]) -> Vec<usize> {
    let predecessors = reversed(successors);
    let dead_ends = (0..successors.len()).filter(|&node| successors[node].is_empty());
    let loop_heads = (0..successors.len())
        .rev()
        .filter_map(|node| successors[node].iter().min().filter(|&&to| to <= node));
    let (mut exits, mut can_leave) = (Vec::new(), vec![false; successors.len()]);
    for exit in dead_ends.chain(loop_heads.copied()) {
        if can_leave[exit] {
            continue;
        }
        exits.push(exit);
        let mut pending = vec![exit];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut can_leave[node], true) {
                pending.extend(&predecessors[node]);
            }
        }
    }
    exits
}

impl Cfg {
    pub fn of(function: Value) -> Self {
        let all: Vec<Block> = function.blocks().collect();
        let number = |blocks: &[Block]| blocks.iter().copied().zip(0..).collect::<FxHashMap<Block, usize>>();
        let edges = |blocks: &[Block], index: &FxHashMap<Block, usize>| -> Vec<Vec<usize>> {
            blocks.iter().map(|&block| live_successors(block).iter().map(|to| index[to]).collect()).collect()
        };
        let blocks: Vec<Block> =
            post_order(&edges(&all, &number(&all)), 0).iter().rev().map(|&at| all[at]).collect();
        let index = number(&blocks);
        Self { successors: edges(&blocks, &index), blocks }
    }
}
