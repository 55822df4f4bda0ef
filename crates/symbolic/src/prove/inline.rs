//! Copies small callees into their callers, so that what is proved within one function spans calls.

use std::rc::Rc;

use casewright_ir::{Block, Exit, Function, Op, Register};

use super::effects::Effects;
use super::forward;
use super::graph::Graph;

/// In instructions: callees that are always copied, those that are if there is room, and that room.
const TINY: usize = 40;
const SMALL: usize = 600;
const ROOM: usize = 3000;
const MOST_DEPTH: usize = 40;

/// A function as the proofs see it.
pub struct Body {
    pub function: Function,
    pub graph: Graph,
    pub size: usize,
    /// Nothing can be said about its values or its paths.
    pub opaque: bool,
}

pub struct Bodies {
    made: Vec<Option<Rc<Body>>>,
    in_progress: Vec<usize>,
    /// Instructions handled since this was last taken.
    pub work: u64,
}

impl Bodies {
    pub fn new(count: usize) -> Self {
        Self { made: vec![None; count], in_progress: Vec::new(), work: 0 }
    }

    pub fn get(&mut self, effects: &Effects, index: usize) -> Rc<Body> {
        if let Some(body) = &self.made[index] {
            return body.clone();
        }
        let mut function = effects.module.functions[index].clone();
        let opaque = effects.returns_twice(&function);
        if !opaque {
            self.in_progress.push(index);
            self.inline_calls(effects, &mut function);
            self.in_progress.pop();
        }
        let graph = Graph::of(&function);
        if !opaque {
            forward::simplify(effects, &mut function, &graph);
        }
        let size = function.body().count();
        self.work += size as u64;
        self.made[index].insert(Rc::new(Body { function, graph, size, opaque })).clone()
    }

    fn inline_calls(&mut self, effects: &Effects, function: &mut Function) {
        let mut size = function.body().count();
        let mut waiting: Vec<usize> = (0..function.blocks.len()).rev().collect();
        while let Some(block) = waiting.pop() {
            for at in 0..function.blocks[block].body.len() {
                let call = function.blocks[block].body[at];
                let Some(callee) = self.copyable(effects, function, call) else { continue };
                if callee.size <= TINY || callee.size <= SMALL && size + callee.size <= ROOM {
                    size += callee.size;
                    waiting.push(splice(function, block, at, &callee.function));
                    break;
                }
            }
        }
    }

    fn copyable(&mut self, effects: &Effects, function: &Function, call: Register) -> Option<Rc<Body>> {
        let Op::Call { target, arguments, .. } = &function[call].op else { return None };
        let index = function.callee(*target)?;
        let callee = &effects.module.functions[index];
        let agrees = |block: &Block| match block.exit {
            Exit::Return(value) => value.map_or(0, |value| callee[value].bits) == function[call].bits,
            _ => true,
        };
        let widths = callee.instructions[..callee.parameters].iter().map(|parameter| parameter.bits);
        let fits = callee.has_body()
            && !callee.variadic
            && callee.instructions.len() <= 2 * SMALL
            && widths.eq(arguments.iter().map(|&argument| function[argument].bits))
            && callee.blocks.iter().all(agrees)
            && !self.in_progress.contains(&index)
            && self.in_progress.len() < MOST_DEPTH;
        fits.then(|| self.get(effects, index)).filter(|body| !body.opaque)
    }
}

/// Replaces the call at this position by the callee's blocks, and returns the block that follows them.
fn splice(function: &mut Function, block: usize, at: usize, callee: &Function) -> usize {
    let rest = function.blocks[block].body.split_off(at);
    let (call, first_register, first_block) =
        (rest[0], function.instructions.len() as u32, function.blocks.len());
    let after = first_block + callee.blocks.len();
    let Op::Call { arguments, .. } = function[call].op.clone() else {
        unreachable!("only calls are spliced")
    };
    let moved = |register: Register| {
        arguments.get(register.index()).copied().unwrap_or(Register(first_register + register.0))
    };
    for mut instruction in callee.instructions.iter().cloned() {
        instruction.op.for_each_operand_mut(|operand| *operand = moved(*operand));
        if let Op::Phi(incoming) = &mut instruction.op {
            incoming.iter_mut().for_each(|(from, _)| *from += first_block);
        }
        function.instructions.push(instruction);
    }
    let mut results = Vec::new();
    for Block { body, exit } in &callee.blocks {
        let mut exit = exit.clone();
        exit.for_each_target(|target| *target += first_block);
        exit.operand_mut().into_iter().for_each(|operand| *operand = moved(*operand));
        if let Exit::Return(value) = exit {
            results.extend(value.map(|value| (function.blocks.len(), value)));
            exit = Exit::Jump(after);
        }
        function.blocks.push(Block { body: body.iter().map(|&register| moved(register)).collect(), exit });
    }
    function.instructions[call.index()].op = Op::Phi(results);
    let exit = std::mem::replace(&mut function.blocks[block].exit, Exit::Jump(first_block));
    for successor in exit.successors() {
        for phi in &function.blocks[successor].body {
            let Op::Phi(incoming) = &mut function.instructions[phi.index()].op else { break };
            incoming.iter_mut().filter(|(from, _)| *from == block).for_each(|(from, _)| *from = after);
        }
    }
    function.blocks.push(Block { body: rest, exit });
    after
}
