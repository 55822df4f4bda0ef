//! Loads and stores: of locals and constants exactly, and of all else as outside memory.

use std::rc::Rc;

use casewright_ir::{Binary, Symbol};
use casewright_model::read_raw;

use super::{Obstacle, STEP, State, Unroller, local_address};
use crate::compare::locals::{Home, Val};
use crate::fact::Fact;
use crate::term::Term;

/// The most that one `memcpy` moves, and the most places that one index may pick from.
pub const MOST_BYTES: usize = 1024;

impl Unroller<'_, '_> {
    fn advanced(&mut self, address: Val, bytes: usize) -> Val {
        Val { term: self.chain.terms.with_constant(Binary::Add, address.term, bytes as u128), ..address }
    }

    /// The offset within the address's home, with that home's size.
    fn locate(&mut self, state: &State, address: Val) -> Result<Option<(Term, usize)>, Obstacle> {
        let (start, size) = match address.home {
            Home::Unknown => return Ok(None),
            Home::Local(id) => (local_address(id), state.locals.get(&id).ok_or("a dangling pointer")?.size),
            Home::Global(at) => (
                self.outside.address_of(self.identity, self.side, Symbol::Global(at)),
                self.versions[self.side].module.globals[at].size,
            ),
        };
        Ok(Some((self.chain.terms.with_constant(Binary::Sub, address.term, start.into()), size)))
    }

    /// The offsets that an access may have, in even steps. Any other is out of bounds, and ends the run.
    fn places(
        &mut self,
        state: &mut State,
        (offset, room): (Term, usize),
        size: usize,
    ) -> Result<Vec<usize>, Obstacle> {
        let terms = &mut self.chain.terms;
        let Some(last) = room.checked_sub(size) else {
            self.stop(state);
            return Ok(Vec::new());
        };
        let fact = *terms.fact(offset);
        let step = 1usize << fact.known_low_bits().min(32);
        let places: Vec<usize> =
            (fact.ones as usize % step..=last).step_by(step).take(MOST_BYTES + 1).collect();
        let inside = terms.with_constant(Binary::AT_MOST, offset, last as u128);
        let beyond = terms.not(inside);
        self.stop_if(state, beyond);
        self.budget.spend(places.len() as u64 * STEP);
        if places.len() > MOST_BYTES { Err("an index into so large an array") } else { Ok(places) }
    }

    fn constant_at(&mut self, global: usize, offset: usize, size: usize) -> Val {
        let global = &self.versions[self.side].module.globals[global];
        let bytes: Vec<u8> =
            (offset..offset + size).map(|at| global.bytes.get(at).copied().unwrap_or(0)).collect();
        match global.addresses.iter().find(|&&(at, _)| at < offset + size && offset < at + 8) {
            None => Val::plain(self.chain.terms.constant(read_raw(&bytes), size as u8 * 8)),
            Some(&(at, symbol)) if (at, size) == (offset, 8) => {
                let start = self.address(symbol);
                self.advanced(start, read_raw(&bytes) as usize)
            }
            Some(_) => Val::plain(self.chain.terms.fresh(Fact::any(size as u8 * 8))),
        }
    }

    /// The addresses of the bytes of an access to outside memory, which is noted.
    fn outside_bytes(&mut self, state: &State, address: Val, size: usize) -> Result<Vec<Term>, Obstacle> {
        let is_safe = self.locate(state, address)?.is_some_and(|(offset, room)| {
            self.chain.terms.value(offset).is_some_and(|offset| offset + size as u128 <= room as u128)
        });
        let bytes: Vec<Term> = (0..size).map(|at| self.advanced(address, at).term).collect();
        for &byte in bytes.iter().filter(|_| !is_safe) {
            self.outside.note_access(
                &mut self.chain.terms,
                self.side,
                state.guard,
                (state.memory.world, byte),
            )?;
        }
        self.budget.spend(size as u64 * STEP * 8);
        Ok(bytes)
    }

    fn is_constant(&self, home: Home) -> bool {
        let globals = &self.versions[self.side].module.globals;
        matches!(home, Home::Global(at) if globals[at].constant && globals[at].known)
    }

    pub(super) fn load(&mut self, state: &mut State, address: Val, size: usize) -> Result<Val, Obstacle> {
        let is_followed = matches!(address.home, Home::Local(_)) || self.is_constant(address.home);
        let Some((offset, room)) = self.locate(state, address)?.filter(|_| is_followed) else {
            let (addresses, terms) = (self.outside_bytes(state, address, size)?, &mut self.chain.terms);
            let bytes: Vec<Term> =
                addresses.into_iter().map(|at| self.outside.read(terms, &state.memory, at)).collect();
            let whole = bytes.into_iter().reduce(|low, byte| terms.concat(byte, low));
            return whole.map(Val::plain).ok_or("an empty value");
        };
        let places = self.places(state, (offset, room), size)?;
        let entry = |&at: &usize| match address.home {
            Home::Global(global) => self.constant_at(global, at, size),
            Home::Local(id) => state.locals[&id].read(&mut self.chain.terms, at, size),
            Home::Unknown => unreachable!("the address was located"),
        };
        let (entries, terms): (Vec<Val>, _) = (places.iter().map(entry).collect(), &mut self.chain.terms);
        let number = |entry: &Val| terms.value(entry.term).filter(|_| entry.home == Home::Unknown);
        if let ([first, second, ..], Some(table)) =
            (&places[..], entries.iter().map(number).collect::<Option<Vec<_>>>())
        {
            let index = terms.with_constant(Binary::ShiftRight, offset, (second - first).ilog2().into());
            return Ok(Val::plain(terms.lookup(&table, index, size as u8 * 8)));
        }
        let otherwise = entries.first().copied().unwrap_or(Val::plain(terms.constant(0, size as u8 * 8)));
        Ok(places.into_iter().zip(entries).skip(1).fold(otherwise, |rest, (at, entry)| {
            let here = terms.equals(offset, at as u128);
            Val::select(terms, here, entry, rest)
        }))
    }

    pub(super) fn store(&mut self, state: &mut State, address: Val, value: Val) -> Result<(), Obstacle> {
        let size = usize::from(self.chain.terms.bits(value.term) / 8);
        let (Home::Local(id), Some((offset, room))) = (address.home, self.locate(state, address)?) else {
            if self.is_constant(address.home) {
                return Err("a write to a constant");
            }
            let (addresses, terms) = (self.outside_bytes(state, address, size)?, &mut self.chain.terms);
            let whole = value.escaped(terms);
            return addresses.into_iter().zip(0..).try_for_each(|(address, at)| {
                let byte = terms.extract(whole, at * 8, 8);
                state.memory.write(terms, address, byte)
            });
        };
        let (places, terms) = (self.places(state, (offset, room), size)?, &mut self.chain.terms);
        let local = Rc::make_mut(state.locals.get_mut(&id).ok_or("a dangling pointer")?);
        for &at in &places {
            let mut new = value;
            if places.len() > 1 {
                let (here, old) = (terms.equals(offset, at as u128), local.read(terms, at, size));
                new = Val::select(terms, here, value, old);
            }
            local.write(terms, at, new);
        }
        Ok(())
    }

    /// Stores the values one after another.
    pub(super) fn store_all(
        &mut self,
        state: &mut State,
        mut to: Val,
        values: Vec<Val>,
    ) -> Result<(), Obstacle> {
        for value in values {
            self.store(state, to, value)?;
            to = self.advanced(to, usize::from(self.chain.terms.bits(value.term) / 8));
        }
        Ok(())
    }

    /// When two blocks of this length share some bytes but not all. A struct may be assigned to itself.
    pub(super) fn overlap(&mut self, a: Val, b: Val, length: u128) -> Term {
        let are_apart = match (a.home, b.home) {
            (Home::Local(_), _) | (_, Home::Local(_)) | (Home::Global(_), Home::Global(_)) => {
                a.home != b.home
            }
            _ => false,
        };
        if are_apart || self.is_constant(b.home) {
            return self.chain.terms.truth(false);
        }
        let terms = &mut self.chain.terms;
        let [ahead, behind] = [(a, b), (b, a)].map(|(later, earlier)| {
            let gap = terms.binary(Binary::Sub, later.term, earlier.term);
            let beyond_first = terms.with_constant(Binary::Sub, gap, 1);
            terms.with_constant(Binary::BELOW, beyond_first, length.saturating_sub(1))
        });
        terms.or(ahead, behind)
    }

    /// Keeps whole what was stored whole, so that addresses keep their homes.
    pub(super) fn copy(
        &mut self,
        state: &mut State,
        to: Val,
        from: Val,
        length: usize,
    ) -> Result<(), Obstacle> {
        let (mut values, mut done) = (Vec::new(), 0);
        while done < length {
            let address = self.advanced(from, done);
            let offset = self.locate(state, address)?.and_then(|(offset, _)| self.chain.terms.value(offset));
            let size = match (address.home, offset.map(|offset| offset as usize)) {
                (Home::Local(id), Some(offset)) => state.locals[&id].size_at(&self.chain.terms, offset),
                (Home::Global(global), Some(offset)) => {
                    let addresses = &self.versions[self.side].module.globals[global].addresses;
                    addresses.iter().any(|it| it.0 == offset).then_some(8)
                }
                _ => None,
            };
            let size = size.filter(|&size| done + size <= length).unwrap_or(1);
            values.push(self.load(state, address, size)?);
            done += size;
        }
        self.store_all(state, to, values)
    }
}
