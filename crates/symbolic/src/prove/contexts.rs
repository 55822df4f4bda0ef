//! Abstract interpretation of the whole program: every function, for all the arguments that it can
//! be given from the entries, until the statics' ranges hold over every sequence of calls.

use std::collections::VecDeque;
use std::rc::Rc;

use casewright_ir::{Module, Symbol};
use casewright_model::Unit;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effects::{Effects, escaping_symbols};
use super::inline::{Bodies, Body};
use super::ranges::{Ranges, Surroundings, analyse, stops};
use super::statics::Statics;
use crate::budget::Budget;
use crate::fact::Fact;

/// A function is analysed apart for different arguments until that has cost this many instructions.
const SEPARATE_SIZE: usize = 4000;
const MOST_SEPARATE: usize = 16;
const MOST_DEPTH: usize = 30;
/// Prices for one instruction, in nominal nanoseconds.
const PREPARING: u64 = 700;
const ANALYSING: u64 = 200;

/// One function with one set of facts about its arguments.
pub struct Context {
    pub index: usize,
    pub arguments: Vec<Fact>,
    pub body: Rc<Body>,
    pub ranges: Ranges,
    /// The statics that it reads, and that can change.
    pub reads: FxHashSet<usize>,
}

pub struct Contexts<'a> {
    pub effects: Effects<'a>,
    /// Functions that may be called with any arguments.
    pub roots: Vec<usize>,
    /// Between them, these cover every execution, once `advance` says so.
    pub found: Vec<Rc<Context>>,
    waiting: VecDeque<(usize, Vec<Fact>)>,
    /// By function: the arguments that this pass has queued.
    queued: FxHashMap<usize, Vec<Vec<Fact>>>,
    /// The statics whose ranges grew in this pass.
    grown: FxHashSet<usize>,
    analysed: FxHashMap<(usize, Vec<Fact>), Rc<Context>>,
    statics: Statics,
    summaries: Summaries,
}

/// What functions return whatever their arguments and the statics are.
struct Summaries {
    bodies: Bodies,
    results: FxHashMap<usize, Option<Fact>>,
    depth: usize,
    work: u64,
}

struct View<'v> {
    effects: &'v Effects<'v>,
    summaries: &'v mut Summaries,
    /// Without them, only what never changes is known.
    statics: Option<&'v Statics>,
    reads: FxHashSet<usize>,
}

impl Surroundings for View<'_> {
    fn result(&mut self, callee: usize, bits: u8) -> Option<Fact> {
        let summaries = &mut *self.summaries;
        if !summaries.results.contains_key(&callee) && summaries.depth < MOST_DEPTH {
            // A recursive call finds this in the meantime.
            summaries.results.insert(callee, Some(Fact::any(bits)));
            summaries.depth += 1;
            let body = summaries.bodies.get(self.effects, callee);
            let mut view =
                View { effects: self.effects, summaries, statics: None, reads: FxHashSet::default() };
            let ranges = analyse(self.effects, &body, &[], &mut view);
            summaries.depth -= 1;
            summaries.work += ranges.work;
            summaries.results.insert(callee, ranges.returns);
        }
        match summaries.results.get(&callee) {
            Some(&result) if result.is_none_or(|fact| fact.bits == bits) => result,
            _ => Some(Fact::any(bits)),
        }
    }

    fn load(&mut self, global: usize, offset: &Fact, bits: u8) -> Option<Fact> {
        if self.effects.fixed[global] {
            return Statics::default().load(self.effects, global, offset, bits);
        }
        let statics = self.statics.filter(|_| self.effects.private[global])?;
        self.reads.insert(global);
        statics.load(self.effects, global, offset, bits)
    }
}

/// What tests or other files can call, and every function whose address those can come by.
fn roots(unit: &Unit, module: &Module) -> Vec<usize> {
    let mut roots: Vec<Symbol> = module.callees.iter().flatten().copied().collect();
    roots.extend(module.constructor.map(Symbol::Function));
    for thunk in module.thunks.iter().flatten().map(|&thunk| &module.functions[thunk]) {
        roots.extend(thunk.symbols());
    }
    roots.extend(module.inputs.iter().flatten());
    if !unit.entries_named {
        let functions =
            module.functions.iter().enumerate().filter(|(_, it)| it.exported && it.routine.is_some());
        roots.extend(functions.map(|(index, _)| Symbol::Function(index)));
        roots.extend((0..module.globals.len()).filter(|&it| module.globals[it].exported).map(Symbol::Global));
    }
    let (mut seen, mut waiting) = (FxHashSet::default(), roots.clone());
    while let Some(symbol) = waiting.pop() {
        match symbol {
            _ if !seen.insert(symbol) => {}
            Symbol::Function(index) => {
                let function = &module.functions[index];
                roots.extend(escaping_symbols(module, function));
                waiting.extend(function.symbols());
            }
            Symbol::Global(index) => {
                let held = module.globals[index].addresses.iter().map(|it| it.1);
                roots.extend(held.clone());
                waiting.extend(held);
            }
        }
    }
    let functions = roots
        .into_iter()
        .filter_map(|symbol| if let Symbol::Function(index) = symbol { Some(index) } else { None });
    let mut roots: Vec<usize> = functions.filter(|&index| module.functions[index].has_body()).collect();
    roots.sort_unstable();
    roots.dedup();
    roots
}

impl<'a> Contexts<'a> {
    pub fn new(unit: &Unit, module: &'a Module) -> Self {
        let summaries = Summaries {
            bodies: Bodies::new(module.functions.len()),
            results: FxHashMap::default(),
            depth: 0,
            work: 0,
        };
        let (found, waiting, queued, grown, analysed, statics) = Default::default();
        let (effects, roots) = (Effects::of(module), roots(unit, module));
        let mut contexts =
            Self { effects, roots, found, waiting, queued, grown, analysed, statics, summaries };
        contexts.start_pass();
        contexts
    }

    fn start_pass(&mut self) {
        self.analysed.retain(|_, context| context.reads.is_disjoint(&self.grown));
        (self.found, self.queued, self.grown) = Default::default();
        for root in self.roots.clone() {
            self.queue(root, &[]);
        }
    }

    fn queue(&mut self, index: usize, given: &[Fact]) {
        let function = &self.effects.module.functions[index];
        let parameters = function.instructions[..function.parameters].iter().enumerate();
        let fitting = |(at, it): (usize, &casewright_ir::Instruction)| {
            given.get(at).copied().filter(|fact| fact.bits == it.bits).unwrap_or(Fact::any(it.bits))
        };
        let mut arguments: Vec<Fact> = parameters.map(fitting).collect();
        let earlier = self.queued.entry(index).or_default();
        if earlier.iter().any(|old| old.iter().zip(&arguments).all(|(old, new)| old.join(new) == *old)) {
            return;
        }
        if earlier.len() >= (SEPARATE_SIZE / function.instructions.len().max(1)).clamp(2, MOST_SEPARATE) {
            let last = &earlier[earlier.len() - 1];
            arguments = last.iter().zip(&arguments).map(|(old, new)| old.widen(new, &[-1, 0, 1])).collect();
        }
        earlier.push(arguments.clone());
        let tight = arguments.iter().map(|fact| fact.meet(&Fact::any(fact.bits)).unwrap_or(*fact));
        self.waiting.push_back((index, tight.collect()));
    }

    /// Does what the budget allows, one function at a time, and says whether all is done.
    pub fn advance(&mut self, budget: &mut Budget) -> bool {
        loop {
            if self.waiting.is_empty() {
                if self.found.iter().all(|context| context.reads.is_disjoint(&self.grown)) {
                    return true;
                }
                self.start_pass();
            }
            let Some(key) = self.waiting.pop_front_if(|_| !budget.is_spent()) else { return false };
            let context = self.analysed.get(&key).cloned().unwrap_or_else(|| self.analyse(key));
            let work =
                (std::mem::take(&mut self.summaries.bodies.work), std::mem::take(&mut self.summaries.work));
            budget.spend(work.0 * PREPARING + work.1 * ANALYSING);
            for (callee, arguments) in &context.ranges.calls {
                self.queue(*callee, arguments);
            }
            let stops =
                if context.ranges.stores.is_empty() { Vec::new() } else { stops(&context.body.function) };
            for &stored in &context.ranges.stores {
                if self.statics.store(stored, &stops) {
                    self.grown.insert(stored.global);
                }
            }
            self.found.push(context);
        }
    }

    fn analyse(&mut self, (index, arguments): (usize, Vec<Fact>)) -> Rc<Context> {
        let (effects, body) = (&self.effects, self.summaries.bodies.get(&self.effects, index));
        let mut view = View {
            effects,
            summaries: &mut self.summaries,
            statics: Some(&self.statics),
            reads: FxHashSet::default(),
        };
        let ranges = analyse(effects, &body, &arguments, &mut view);
        let context =
            Rc::new(Context { index, arguments: arguments.clone(), body, reads: view.reads, ranges });
        self.summaries.work += context.ranges.work;
        self.analysed.insert((index, arguments), context.clone());
        context
    }
}
