//! Gives equal values one register: repeated computations, and loads of what is already known to be
//! in memory. Unoptimised code loads a variable anew for each test of it.

use casewright_ir::{Function, Instruction, Op, Register, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Effects, Write, escaping, global_of, object_of, split_address};
use super::graph::{Graph, Kind};

const MOST_CELLS: usize = 48;
const MOST_WAYS_SHARED: usize = 8;

/// Memory at a constant offset from an address.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    base: Register,
    offset: i64,
    bits: u8,
}

/// What cells are known to hold, oldest first.
type Contents = Vec<(Cell, Register)>;

struct Pass<'a> {
    effects: &'a Effects<'a>,
    function: &'a mut Function,
    graph: &'a Graph,
    escaping: FxHashSet<Register>,
    replaced: FxHashMap<Register, Register>,
    /// With the block that computed it.
    computed: FxHashMap<Instruction, (Register, usize)>,
    /// By block, as it ends.
    contents: Vec<Contents>,
}

pub fn simplify(effects: &Effects, function: &mut Function, graph: &Graph) {
    let (mut replaced, mut first) = (FxHashMap::default(), FxHashMap::default());
    for (register, instruction) in (0..).map(Register).zip(&function.instructions) {
        if matches!(instruction.op, Op::Constant(_) | Op::Address(_)) {
            replaced.insert(register, *first.entry(instruction).or_insert(register));
        }
    }
    replace_everywhere(function, &replaced);
    let (escaping, contents) = (escaping(effects.module, function), vec![Vec::new(); function.blocks.len()]);
    let (replaced, computed) = Default::default();
    let mut pass = Pass { effects, function, graph, escaping, replaced, computed, contents };
    graph.order.iter().for_each(|&block| pass.block(block));
    replace_everywhere(pass.function, &pass.replaced);
    remove_unused(function, graph);
}

fn replace_everywhere(function: &mut Function, replaced: &FxHashMap<Register, Register>) {
    let replace = |operand: &mut Register| *operand = *replaced.get(operand).unwrap_or(operand);
    function.instructions.iter_mut().for_each(|instruction| instruction.op.for_each_operand_mut(replace));
    function.blocks.iter_mut().filter_map(|block| block.exit.operand_mut()).for_each(replace);
}

/// Also empties the blocks that cannot be reached.
fn remove_unused(function: &mut Function, graph: &Graph) {
    let (mut used, mut waiting) = (vec![false; function.instructions.len()], Vec::new());
    for block in graph.order.iter().map(|&block| &function.blocks[block]) {
        let matters = |it: &&Register| {
            let op = &function[**it].op;
            matches!(
                op,
                Op::Store { .. }
                    | Op::Call { .. }
                    | Op::Probe(..)
                    | Op::Vector { .. }
                    | Op::Load { volatile: true, .. }
            )
        };
        waiting.extend(block.body.iter().filter(matters).copied().chain(block.exit.operand()));
    }
    while let Some(register) = waiting.pop() {
        if !std::mem::replace(&mut used[register.index()], true) {
            function[register].op.for_each_operand(|&operand| waiting.push(operand));
        }
    }
    function.blocks.iter_mut().for_each(|block| block.body.retain(|register| used[register.index()]));
}

impl Pass<'_> {
    fn block(&mut self, block: usize) {
        let mut body = Vec::new();
        let mut contents = self.contents_on_entry(block, &mut body);
        for register in std::mem::take(&mut self.function.blocks[block].body) {
            let op = &mut self.function.instructions[register.index()].op;
            op.for_each_operand_mut(|operand| *operand = *self.replaced.get(operand).unwrap_or(operand));
            match self.earlier_value(register, block, &mut contents) {
                Some(earlier) => drop(self.replaced.insert(register, earlier)),
                None => body.push(register),
            }
        }
        self.function.blocks[block].body = body;
        self.contents[block] = contents;
    }

    /// Adds to `phis` where the ways into the block leave different values in a cell.
    fn contents_on_entry(&mut self, block: usize, phis: &mut Vec<Register>) -> Contents {
        let sources: Vec<usize> = self.graph.forward_predecessors(block).collect();
        let kind = self.graph.kinds[block];
        let Some(&first) = sources.first().filter(|_| kind != Kind::Tangled) else { return Vec::new() };
        if kind == Kind::Plain && sources.len() > 1 {
            self.share_cells(&sources);
        }
        let mut contents = self.contents[first].clone();
        contents.retain_mut(|(cell, value)| {
            let held = |&from: &usize| Some((from, self.contents[from].iter().find(|it| it.0 == *cell)?.1));
            let Some(incoming) = sources.iter().map(held).collect::<Option<Vec<_>>>() else { return false };
            if incoming.iter().all(|it| it.1 == *value) {
                return true;
            }
            if kind == Kind::Plain {
                *value = self.function.add(Op::Phi(incoming), cell.bits);
                phis.push(*value);
            }
            kind == Kind::Plain
        });
        if kind == Kind::Head && !contents.is_empty() {
            for &register in self.graph.loop_body(block).iter().flat_map(|&it| &self.function.blocks[it].body)
            {
                self.forget_written(register, &mut contents);
            }
        }
        contents
    }

    /// A cell that only some of these blocks have read, as in `a || p->b`, holds something after the
    /// others too. Naming that keeps what the read showed. Globals are left out: their loads have ranges.
    fn share_cells(&mut self, sources: &[usize]) {
        let cells = sources.iter().flat_map(|&from| &self.contents[from]).map(|it| it.0);
        let cells: Vec<Cell> = cells.filter(|cell| global_of(self.function, cell.base).is_none()).collect();
        for &from in sources.iter().filter(|_| sources.len() <= MOST_WAYS_SHARED) {
            for &cell in &cells {
                if self.contents[from].len() < MOST_CELLS && self.contents[from].iter().all(|it| it.0 != cell)
                {
                    let unknown = self.function.add(Op::Unknown(Vec::new()), cell.bits);
                    self.function.blocks[from].body.push(unknown);
                    self.contents[from].push((cell, unknown));
                }
            }
        }
    }

    fn earlier_value(
        &mut self,
        register: Register,
        block: usize,
        contents: &mut Contents,
    ) -> Option<Register> {
        self.forget_written(register, contents);
        let (function, instruction) = (&*self.function, &self.function[register]);
        let cell = |address, bits| {
            let (base, offset) = split_address(function, address);
            Cell { base, offset, bits }
        };
        // Memory at a fixed address is a device's.
        let is_memory = |address| function.constant(object_of(function, address)).is_none();
        match instruction.op {
            Op::Load { address, volatile: false } if is_memory(address) => {
                let cell = cell(address, instruction.bits);
                if let Some(&(_, value)) = contents.iter().find(|it| it.0 == cell) {
                    return Some(value);
                }
                contents.push((cell, register));
            }
            Op::Store { address, value, volatile: false } if is_memory(address) => {
                contents.push((cell(address, function[value].bits), value));
            }
            Op::Phi(ref incoming) if self.graph.kinds[block] == Kind::Plain => {
                let first = incoming.first()?.1;
                return incoming.iter().all(|it| it.1 == first).then_some(first);
            }
            ref op
                if matches!(op, Op::Unary(..) | Op::Binary(..) | Op::Offset(..) | Op::Select(..))
                    || self.effects.is_locator(function, op) =>
            {
                match self.computed.get(instruction) {
                    Some(&(earlier, place)) if self.graph.dominates(place, block) => return Some(earlier),
                    _ => self.computed.insert(instruction.clone(), (register, block)),
                };
            }
            _ => {}
        }
        contents.drain(..contents.len().saturating_sub(MOST_CELLS));
        None
    }

    fn forget_written(&self, register: Register, contents: &mut Contents) {
        match self.effects.write(self.function, &self.function[register].op) {
            Write::Nothing => {}
            Write::At(address, length) => {
                contents.retain(|&(cell, _)| !self.may_overlap(cell, address, length))
            }
            Write::Anything => contents.retain(|(cell, _)| {
                let object = object_of(self.function, cell.base);
                match self.function[object].op {
                    Op::Address(Symbol::Global(global)) => self.effects.fixed[global],
                    _ => self.is_private(object),
                }
            }),
        }
    }

    fn is_private(&self, object: Register) -> bool {
        match self.function[object].op {
            Op::Allocate(_) => !self.escaping.contains(&object),
            Op::Address(Symbol::Global(global)) => self.effects.private[global] || self.effects.fixed[global],
            _ => false,
        }
    }

    fn may_overlap(&self, cell: Cell, address: Register, length: Option<u64>) -> bool {
        let (base, start) = split_address(self.function, address);
        if base == cell.base {
            let distance = i128::from(cell.offset) - i128::from(start);
            return distance > -i128::from(cell.bits.div_ceil(8))
                && length.is_none_or(|it| distance < it.into());
        }
        let [a, b] = [cell.base, base].map(|address| object_of(self.function, address));
        let distinct = match (&self.function[a].op, &self.function[b].op) {
            (Op::Allocate(_) | Op::Address(_), Op::Allocate(_) | Op::Address(_)) => true,
            (Op::Allocate(_), Op::Parameter) | (Op::Parameter, Op::Allocate(_)) => true,
            _ => self.is_private(a) || self.is_private(b),
        };
        a == b || !distinct
    }
}
