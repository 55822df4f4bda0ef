//! All that outlives the call: memory behind pointers and in globals, and calls of other code.
//!
//! Nothing is assumed of either, so pointers may overlap and callees may do anything. A *world* is a
//! variable that stands for the whole state after an outside call. What memory holds in a world, and
//! what a call does to it, are unknown functions: equal questions have equal answers.

use casewright_ir::{Binary, Symbol};
use rustc_hash::FxHashMap;

use super::identity::Identity;
use crate::fact::Fact;
use crate::term::{Term, Terms};

/// Enough to tell all the worlds of one proof apart.
const WORLD_BITS: u8 = 16;
pub const SYMBOLS: std::ops::Range<u64> = 1 << 44..2 << 44;
/// These keep the formula, which grows with their squares, within the solver's reach.
const MOST_CALLS: usize = 48;
const MOST_BYTES: usize = 512;

/// A world, and what has been written since it began.
#[derive(Clone, PartialEq)]
pub struct Memory {
    pub world: Term,
    writes: Vec<Write>,
}

#[derive(Clone, Copy, PartialEq)]
struct Write {
    happens: Term,
    address: Term,
    byte: Term,
}

/// `floats` says which arguments go in floating-point registers, as a variadic callee can tell.
#[derive(Clone, PartialEq)]
pub enum Callee {
    Named {
        name: String,
        floats: u64,
    },
    /// The address is the first argument.
    Pointer {
        floats: u64,
    },
    Volatile,
}

#[derive(Clone)]
struct Call {
    side: usize,
    callee: Callee,
    arguments: Vec<Term>,
    before: Memory,
    result: Term,
    after: Term,
}

/// A byte of a world.
type Byte = (Term, Term);

pub struct Outside {
    pub start: Memory,
    /// Each entry has one address.
    symbols: Vec<[Option<Symbol>; 2]>,
    calls: Vec<Call>,
    contents: Vec<(Byte, Term)>,
    known_contents: FxHashMap<Byte, Term>,
    /// When each version touches a byte, which it might have no right to.
    accesses: Vec<(Byte, [Term; 2])>,
}

impl Memory {
    pub fn select(terms: &mut Terms, condition: Term, yes: &Self, no: &Self) -> Self {
        let shared = yes.writes.iter().zip(&no.writes).take_while(|(a, b)| a == b).count();
        let mut writes = yes.writes[..shared].to_vec();
        for (memory, condition) in [(yes, condition), (no, terms.not(condition))] {
            let own = memory.writes[shared..].iter();
            writes.extend(own.map(|write| Write { happens: terms.and(write.happens, condition), ..*write }));
        }
        Self { world: terms.select(condition, yes.world, no.world), writes }
    }

    pub fn write(&mut self, terms: &mut Terms, address: Term, byte: Term) -> Result<(), &'static str> {
        self.writes.retain(|write| write.address != address);
        self.writes.push(Write { happens: terms.truth(true), address, byte });
        if self.writes.len() > MOST_BYTES { Err("so much memory") } else { Ok(()) }
    }
}

impl Outside {
    pub fn new(terms: &mut Terms) -> Self {
        let start = Memory { world: terms.fresh(Fact::any(WORLD_BITS)), writes: Vec::new() };
        let (symbols, calls, contents, known_contents, accesses) = Default::default();
        Self { start, symbols, calls, contents, known_contents, accesses }
    }

    /// Identical symbols of the two versions share an address, and no others do.
    pub fn address_of(&mut self, identity: &mut Identity, side: usize, symbol: Symbol) -> u64 {
        let own = self.symbols.iter().position(|entry| entry[side] == Some(symbol));
        let at = own.unwrap_or_else(|| {
            let is_twin = |entry: &[Option<Symbol>; 2]| match *entry {
                [Some(old), None] if side == 1 => {
                    identity.holds([old, symbol]) && identity.share_address([old, symbol])
                }
                _ => false,
            };
            self.symbols.iter().position(is_twin).unwrap_or_else(|| {
                self.symbols.push([None; 2]);
                self.symbols.len() - 1
            })
        });
        self.symbols[at][side] = Some(symbol);
        SYMBOLS.start + ((at as u64) << 32)
    }

    pub fn read(&mut self, terms: &mut Terms, memory: &Memory, address: Term) -> Term {
        let byte = (memory.world, address);
        let first = *self.known_contents.entry(byte).or_insert_with(|| {
            let content = terms.fresh(Fact::any(8));
            self.contents.push((byte, content));
            content
        });
        memory.writes.iter().fold(first, |earlier, write| {
            let here = terms.same_address(address, write.address);
            let hit = terms.and(write.happens, here);
            terms.select(hit, write.byte, earlier)
        })
    }

    pub fn note_access(
        &mut self,
        terms: &mut Terms,
        side: usize,
        when: Term,
        byte: Byte,
    ) -> Result<(), &'static str> {
        let at = self.accesses.iter().position(|access| access.0 == byte).unwrap_or_else(|| {
            self.accesses.push((byte, [terms.truth(false); 2]));
            self.accesses.len() - 1
        });
        let ever = &mut self.accesses[at].1[side];
        *ever = terms.or(*ever, when);
        if self.accesses.len() > MOST_BYTES { Err("so much memory") } else { Ok(()) }
    }

    /// Moves the memory on to the world after the call, and gives the result.
    pub fn call(
        &mut self,
        terms: &mut Terms,
        side: usize,
        (callee, arguments, bits): (Callee, Vec<Term>, u8),
        memory: &mut Memory,
    ) -> Result<Term, &'static str> {
        let is_same = |call: &&Call| {
            (&call.callee, &call.arguments, &call.before) == (&callee, &arguments, &*memory)
                && terms.bits(call.result) == bits
        };
        let (result, after) = match self.calls.iter().find(is_same) {
            Some(call) => (call.result, call.after),
            None => (terms.fresh(Fact::any(bits)), terms.fresh(Fact::any(WORLD_BITS))),
        };
        let before = std::mem::replace(memory, Memory { world: after, writes: Vec::new() });
        self.calls.push(Call { side, callee, arguments, before, result, after });
        if self.calls.len() > MOST_CALLS { Err("so many calls") } else { Ok(result) }
    }

    pub fn same_memory(&mut self, terms: &mut Terms, [old, new]: [&Memory; 2]) -> Term {
        let mut conditions = vec![terms.binary(Binary::EQUAL, old.world, new.world)];
        for write in old.writes.iter().chain(&new.writes).filter(|_| old.writes != new.writes) {
            let [a, b] = [old, new].map(|memory| {
                self.read(terms, &Memory { world: old.world, writes: memory.writes.clone() }, write.address)
            });
            conditions.push(terms.binary(Binary::EQUAL, a, b));
        }
        terms.all(conditions)
    }

    /// True when both versions touch the same bytes, so that a bad pointer harms both or neither.
    pub fn same_accesses(&self, terms: &mut Terms) -> Term {
        let mut conditions = Vec::new();
        for &(byte, when) in self.accesses.iter().filter(|(_, [old, new])| old != new) {
            for side in 0..2 {
                let matched = self.accesses.iter().fold(terms.truth(false), |any, &(other, other_when)| {
                    let same = same_byte(terms, byte, other);
                    let matches = terms.and(other_when[1 - side], same);
                    terms.or(any, matches)
                });
                conditions.push(terms.implies(when[side], matched));
            }
        }
        terms.all(conditions)
    }

    /// That equal questions have equal answers. Leaving out any of this could only lose a proof.
    pub fn consistency(&mut self, terms: &mut Terms) -> Term {
        let (mut conditions, calls) = (Vec::new(), self.calls.clone());
        for old in calls.iter().filter(|call| call.side == 0) {
            for new in calls.iter().filter(|call| call.side == 1 && call.callee == old.callee) {
                let widths = |call: &Call| {
                    Vec::from_iter(call.arguments.iter().chain([&call.result]).map(|&it| terms.bits(it)))
                };
                if old.after == new.after || widths(old) != widths(new) {
                    continue;
                }
                let mut asked = vec![self.same_memory(terms, [&old.before, &new.before])];
                let arguments = old.arguments.iter().zip(&new.arguments);
                asked.extend(arguments.map(|(&a, &b)| terms.binary(Binary::EQUAL, a, b)));
                let answered = [(old.result, new.result), (old.after, new.after)];
                let answered = answered.map(|(a, b)| terms.binary(Binary::EQUAL, a, b));
                let (asked, answered) = (terms.all(asked), terms.all(answered));
                conditions.push(terms.implies(asked, answered));
            }
        }
        for (at, &(byte, content)) in self.contents.iter().enumerate().take(MOST_BYTES / 4) {
            for &(other, other_content) in &self.contents[..at] {
                let (same, equal) =
                    (same_byte(terms, byte, other), terms.binary(Binary::EQUAL, content, other_content));
                conditions.push(terms.implies(same, equal));
            }
        }
        terms.all(conditions)
    }
}

fn same_byte(terms: &mut Terms, a: Byte, b: Byte) -> Term {
    let (world, address) = (terms.binary(Binary::EQUAL, a.0, b.0), terms.same_address(a.1, b.1));
    terms.and(world, address)
}
