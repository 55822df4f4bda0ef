//! The interpreter's own address space: separate objects, every access checked.

use std::rc::Rc;

use casewright_ir::{Binary, Module, Symbol, mask};
use casewright_model::{MAX_BUFFER_BYTES, read_raw, write_raw};

use super::Stop;
use super::value::{Cause, Path, Val};
use crate::term::Term;

/// An address is an object's number in the high half, and in the low half an offset from `ORIGIN`.
const FIRST_OBJECT: u64 = 0x1000;
const ORIGIN: u64 = 1 << 30;
const FUNCTIONS: u64 = 0x800 << 32;
const MOST_BYTES: usize = 1 << 26;
/// How many entries a symbolic index may range over: of constants, and of symbolic values.
const MOST_ENTRIES: [usize; 2] = [1024, 48];

#[derive(Clone, Default)]
pub struct Object {
    bytes: Rc<Vec<u8>>,
    /// For each byte, the term that it is a part of, and which byte of it. Empty if all are concrete.
    shadow: Vec<Option<(Term, u8)>>,
    skew: u8,
    /// Its true size is unknown, so it is as large as the code takes it to be.
    grows: bool,
}

#[derive(Clone, Default)]
pub struct Memory {
    objects: Vec<Object>,
    held: usize,
    /// How many bytes have been copied or cleared, as a measure of work.
    pub traffic: u64,
}

pub fn address_of(symbol: Symbol) -> u64 {
    match symbol {
        Symbol::Function(index) => FUNCTIONS + index as u64 * 16,
        Symbol::Global(index) => (FIRST_OBJECT + index as u64) << 32 | ORIGIN,
    }
}

pub fn function_at(address: u64) -> Option<usize> {
    address.checked_sub(FUNCTIONS).map(|offset| (offset / 16) as usize)
}

fn object_number(address: u64) -> usize {
    (address >> 32).wrapping_sub(FIRST_OBJECT) as usize
}

impl Memory {
    /// The globals as the program starts.
    pub fn initial(module: &Module) -> Self {
        let objects = module.globals.iter().map(|global| {
            let mut bytes = global.bytes.clone();
            bytes.resize(global.size.min(MAX_BUFFER_BYTES).max(bytes.len()), 0);
            for &(at, symbol) in &global.addresses {
                if let Some(slot) = bytes.get_mut(at..at + 8) {
                    write_raw(slot, read_raw(slot) + u128::from(address_of(symbol)));
                }
            }
            Object {
                grows: !global.known || bytes.len() < global.size,
                bytes: bytes.into(),
                ..Default::default()
            }
        });
        Self { objects: objects.collect(), held: 0, traffic: 0 }
    }

    pub fn allocate(&mut self, size: usize, skew: u8, grows: bool) -> Result<u64, Stop> {
        self.hold(size)?;
        self.objects.push(Object { bytes: vec![0; size].into(), shadow: Vec::new(), skew, grows });
        Ok(address_of(Symbol::Global(self.objects.len() - 1)) + u64::from(skew))
    }

    fn hold(&mut self, size: usize) -> Result<(), Stop> {
        self.held = self.held.checked_add(size).filter(|&held| held <= MOST_BYTES).ok_or(Stop::Ended)?;
        self.traffic += size as u64 / 16 + 64;
        Ok(())
    }

    pub fn free(&mut self, address: u64) {
        if let Some(object) = self.objects.get_mut(object_number(address)) {
            self.held = self.held.saturating_sub(std::mem::take(object).bytes.len());
        }
    }

    /// How many bytes there are from the address to the end of its object.
    pub fn room(&mut self, address: u64) -> usize {
        self.locate(address, 0).map_or(0, |(object, offset)| object.bytes.len() - offset)
    }

    pub fn let_grow(&mut self, address: u64) {
        if let Some(object) = self.objects.get_mut(object_number(address)) {
            object.grows = true;
        }
    }

    #[inline]
    fn locate(&mut self, address: u64, length: usize) -> Result<(&mut Object, usize), Stop> {
        let number = object_number(address);
        let object = self.objects.get(number).ok_or(Stop::Ended)?;
        let offset =
            (address & mask(32) as u64).checked_sub(ORIGIN + u64::from(object.skew)).ok_or(Stop::Ended)?;
        let end = (offset as usize).saturating_add(length);
        if end > object.bytes.len() {
            self.hold(if object.grows { end - object.bytes.len() } else { usize::MAX })?;
            let object = &mut self.objects[number];
            Rc::make_mut(&mut object.bytes).resize(end, 0);
            object.shadow.resize(if object.shadow.is_empty() { 0 } else { end }, None);
        }
        Ok((&mut self.objects[number], offset as usize))
    }

    /// Bytes that are about to be overwritten with concrete ones.
    pub fn overwrite(&mut self, address: u64, length: usize) -> Result<&mut [u8], Stop> {
        self.traffic += length as u64 / 8;
        let (object, offset) = self.locate(address, length)?;
        if let Some(shadow) = object.shadow.get_mut(offset..offset + length) {
            shadow.fill(None);
        }
        Ok(&mut Rc::make_mut(&mut object.bytes)[offset..offset + length])
    }

    pub fn copy(&mut self, to: u64, from: u64, length: usize) -> Result<(), Stop> {
        if length == 0 {
            return Ok(());
        }
        let (source, offset) = self.locate(from, length)?;
        let bytes = source.bytes[offset..offset + length].to_vec();
        let shadow = source.shadow.get(offset..offset + length).filter(|it| it.iter().any(Option::is_some));
        let shadow = shadow.map(<[_]>::to_vec);
        self.overwrite(to, length)?.copy_from_slice(&bytes);
        if let Some(shadow) = shadow {
            self.shadow(to, length)?.copy_from_slice(&shadow);
        }
        Ok(())
    }

    fn shadow(&mut self, address: u64, length: usize) -> Result<&mut [Option<(Term, u8)>], Stop> {
        let (object, offset) = self.locate(address, length)?;
        object.shadow.resize(object.bytes.len(), None);
        Ok(&mut object.shadow[offset..offset + length])
    }

    #[inline]
    pub fn store(&mut self, path: &mut Path, address: u64, value: Val) -> Result<(), Stop> {
        let size = value.bits.div_ceil(8);
        write_raw(self.overwrite(address, size.into())?, value.raw);
        if let Some(term) = value.term {
            let term = path.terms.resize(term, size * 8);
            self.shadow(address, size.into())?
                .iter_mut()
                .zip(0..)
                .for_each(|(byte, at)| *byte = Some((term, at)));
        }
        Ok(())
    }

    #[inline]
    pub fn read(&mut self, path: &mut Path, address: u64, bits: u8) -> Result<Val, Stop> {
        let size = usize::from(bits.div_ceil(8));
        let (object, offset) = self.locate(address, size)?;
        let bytes = &object.bytes[offset..offset + size];
        let shadow = object.shadow.get(offset..offset + size).unwrap_or(&[]);
        Ok(path.derive(read_raw(bytes) & mask(bits), bits, shadow.iter().any(Option::is_some), |path| {
            let terms = &mut *path.terms;
            let (mut whole, mut start) = (None, 0);
            for run in shadow.chunk_by(|a, b| a.map(|(term, at)| (term, at + 1)) == *b) {
                let part = match run[0] {
                    Some((term, at)) => terms.extract(term, at * 8, run.len() as u8 * 8),
                    None => terms.constant(read_raw(&bytes[start..][..run.len()]), run.len() as u8 * 8),
                };
                whole = Some(whole.map_or(part, |low| terms.concat(part, low)));
                start += run.len();
            }
            terms.resize(whole.expect("a value has a byte"), bits)
        }))
    }

    /// Like [`Self::read`], but a symbolic address may be any entry near its own in the same object.
    pub fn load(&mut self, path: &mut Path, address: Val, bits: u8) -> Result<Val, Stop> {
        let found = self.read(path, address.address(), bits)?;
        let Some(term) = address.term else { return Ok(found) };
        let (object, offset) = self.locate(address.address(), 0)?;
        let (start, last) =
            (address.address() - offset as u64, object.bytes.len() - usize::from(bits.div_ceil(8)));
        let most = MOST_ENTRIES[usize::from(!object.shadow.is_empty())];
        let moved = path.terms.with_constant(Binary::Sub, term, start.into());
        let fact = *path.terms.fact(moved);
        let shift = fact.known_low_bits().min(16);
        let before = ((offset - (fact.low as usize).min(offset)) >> shift).min(most / 2);
        let after = (((fact.high as usize).clamp(offset, last) - offset) >> shift).min(most - 1 - before);
        let first = offset - (before << shift);
        let entries =
            (0..=before + after).map(|at| self.read(path, start + (first + (at << shift)) as u64, bits));
        let entries = entries.collect::<Result<Vec<Val>, Stop>>()?;
        self.traffic += entries.len() as u64 * 16;
        let index = path.terms.with_constant(Binary::Sub, moved, first as u128);
        let in_reach = path.terms.with_constant(Binary::AT_MOST, index, ((before + after) << shift) as u128);
        path.require(in_reach, Cause::Pinned);
        Ok(path.derive(found.raw, bits, true, |path| {
            let index = path.terms.with_constant(Binary::ShiftRight, index, shift.into());
            if entries.iter().all(|entry| entry.term.is_none()) {
                return path.terms.lookup(
                    &entries.iter().map(|entry| entry.raw).collect::<Vec<_>>(),
                    index,
                    bits,
                );
            }
            path.symbolic_steps += entries.len() as u64;
            let otherwise = path.term(found);
            entries.iter().zip(0..).fold(otherwise, |rest, (&entry, at)| {
                let (here, entry) = (path.terms.equals(index, at), path.term(entry));
                path.terms.select(here, entry, rest)
            })
        }))
    }
}
