//! Models of the string functions. A search or a comparison gives one term for all the places where
//! it might have stopped, so that a solver can move its result.

use casewright_ir::{Binary, Unary, from_double, mask};

use super::{Cause, Machine, Stop, Val};

/// How far a scan looks past the place where it stopped.
const LOOK_AHEAD: u64 = 32;
const ERANGE: i32 = 34;
const NO_LIMIT: Val = Val { raw: u64::MAX as u128, bits: 64, term: None };

impl Machine<'_> {
    pub(super) fn text(&mut self, name: &str, arguments: &[Val], bits: u8) -> Result<Option<Val>, Stop> {
        Ok(Some(match (name, arguments) {
            ("strlen", &[text]) => self.length(text, NO_LIMIT)?,
            ("strnlen", &[text, limit]) => self.length(text, limit)?,
            ("strcmp" | "strcoll" | "strcasecmp", &[a, b]) => self.compare(name, a, b, NO_LIMIT)?,
            ("strncmp" | "strncasecmp" | "memcmp" | "bcmp", &[a, b, limit]) => {
                self.compare(name, a, b, limit)?
            }
            ("strchr", &[text, wanted]) => self.find(text, wanted, None)?,
            ("memchr", &[text, wanted, limit]) => self.find(text, wanted, Some(limit))?,
            ("strrchr", &[text, wanted]) => {
                let (text, wanted) = (self.path.pin(text), self.path.resize(wanted, 8));
                (0..).zip(self.string(text)?).fold(Val::word(0), |last, (at, byte)| {
                    let found = self.path.binary(Binary::EQUAL, byte, wanted);
                    self.path.select(found, Val::word(text + at), last)
                })
            }
            ("strspn" | "strcspn", &[text, set]) => self.span(text, set, name == "strspn")?,
            ("strpbrk", &[text, set]) => {
                let span = self.span(text, set, false)?;
                let place = self.path.binary(Binary::Add, text, span);
                let byte = self.memory.load(&mut self.path, place, 8)?;
                let missing = self.path.with(Binary::EQUAL, byte, 0);
                self.path.select(missing, Val::word(0), place)
            }
            ("strstr", &[text, needle]) => {
                let (text, length) = (self.path.pin(text), self.string(needle.address())?.len() as u64 - 1);
                self.scan(NO_LIMIT, Val::word(0), |machine, at| {
                    let order =
                        machine.compare("strncmp", Val::word(text + at), needle, Val::word(length))?;
                    let (found, byte) =
                        (machine.path.with(Binary::EQUAL, order, 0), machine.byte(text + at)?);
                    let ends = machine.path.with(Binary::EQUAL, byte, 0);
                    let result = machine.path.select(found, Val::word(text + at), Val::word(0));
                    Ok((machine.path.binary(Binary::Or, found, ends), result))
                })?
            }
            ("strcpy" | "stpcpy" | "strcat", &[to, from]) => {
                let kept = if name == "strcat" { self.string(to.address())?.len() as u64 - 1 } else { 0 };
                let size = self.string(from.address())?.len();
                self.memory.copy(to.address() + kept, from.address(), size)?;
                if name == "stpcpy" { Val::word(to.address() + size as u64 - 1) } else { to }
            }
            ("strncpy", &[to, from, limit]) => {
                let length = self.length(from, limit)?;
                let [length, limit] = [length, limit].map(|value| self.path.pin(value) as usize);
                self.memory.overwrite(to.address(), limit)?.fill(0);
                self.memory.copy(to.address(), from.address(), length).map(|()| to)?
            }
            ("strdup" | "strndup", &[from, ref limit @ ..]) => {
                let length = self.length(from, limit.first().copied().unwrap_or(NO_LIMIT))?;
                let (length, copy) = (self.path.pin(length) as usize, self.allocate(length.raw + 1)?);
                self.memory.copy(copy, from.address(), if copy == 0 { 0 } else { length })?;
                Val::word(copy)
            }
            ("atoi" | "atol" | "atoll", &[text]) => self.parse_integer(text, 0, 10, true)?,
            (
                "strtol" | "strtoll" | "strtoimax" | "strtoul" | "strtoull" | "strtoumax",
                &[text, end, base],
            ) => {
                let base = self.path.pin(base);
                self.parse_integer(text, end.address(), base, !name.starts_with("strtou"))?
            }
            ("atof" | "strtod" | "strtof" | "strtold", &[text, ref end @ ..]) if bits >= 32 => {
                self.lose(|| format!("`{name}`"));
                let bytes: Vec<u8> = self.string(text.address())?.iter().map(|byte| byte.raw as u8).collect();
                let number = |length| {
                    Some((length, str::from_utf8(bytes[..length].trim_ascii_start()).ok()?.parse().ok()?))
                };
                let (length, value) = (1..bytes.len().min(128)).rev().find_map(number).unwrap_or((0, 0.0));
                self.store_end(end.first().map_or(0, |end| end.address()), text.address() + length as u64)?;
                Val::new(from_double(value, bits), bits)
            }
            _ => return Ok(None),
        }))
    }

    fn byte(&mut self, address: u64) -> Result<Val, Stop> {
        self.steps += 2;
        self.memory.read(&mut self.path, address, 8)
    }

    /// The bytes of a string and its terminator. The path is held to its length.
    pub(super) fn string(&mut self, start: u64) -> Result<Vec<Val>, Stop> {
        let mut bytes = Vec::new();
        loop {
            bytes.push(self.byte(start + bytes.len() as u64)?);
            let ends = self.path.with(Binary::EQUAL, bytes[bytes.len() - 1], 0);
            if self.path.decide(ends, Cause::Branch(None)) {
                return Ok(bytes);
            }
        }
    }

    /// The result of the first step that says to stop, or `at_limit` after `limit` steps.
    fn scan(
        &mut self,
        limit: Val,
        at_limit: Val,
        mut step: impl FnMut(&mut Self, u64) -> Result<(Val, Val), Stop>,
    ) -> Result<Val, Stop> {
        let (mut stops, mut stopped_at) = (Vec::new(), None);
        for at in 0.. {
            let reached = self.path.binary(Binary::AT_MOST, limit, Val::word(at));
            let (stop, result) = match step(self, at) {
                _ if reached.raw == 1 && reached.term.is_none() => (reached, at_limit),
                Ok((stop, result)) => {
                    (self.path.binary(Binary::Or, reached, stop), self.path.select(reached, at_limit, result))
                }
                Err(_) if reached.raw == 1 => (Val::new(1, 1), at_limit),
                Err(_) if stopped_at.is_some() => break,
                Err(stop) => return Err(stop),
            };
            if stop.raw == 1 || stop.term.is_some() {
                stops.push((stop, result));
            }
            stopped_at = stopped_at.or((stop.raw == 1).then_some(at));
            if stop.raw == 1 && stop.term.is_none()
                || stopped_at.is_some_and(|first| at - first == LOOK_AHEAD)
            {
                break;
            }
        }
        let last = stops.pop().map_or(at_limit, |(_, result)| result);
        Ok(stops.into_iter().rfold(last, |later, (stop, result)| self.path.select(stop, result, later)))
    }

    fn length(&mut self, text: Val, limit: Val) -> Result<Val, Stop> {
        let (text, limit) = (self.path.pin(text), self.path.resize(limit, 64));
        self.scan(limit, limit, |machine, at| {
            let byte = machine.byte(text + at)?;
            Ok((machine.path.with(Binary::EQUAL, byte, 0), Val::word(at)))
        })
    }

    fn compare(&mut self, name: &str, a: Val, b: Val, limit: Val) -> Result<Val, Stop> {
        let ([a, b], limit) = ([a, b].map(|text| self.path.pin(text)), self.path.resize(limit, 64));
        self.scan(limit, Val::int(0), |machine, at| {
            let mut pair = [machine.byte(a + at)?, machine.byte(b + at)?];
            if name.contains("case") {
                pair = pair.map(|byte| machine.change_case(byte, b'A'));
            }
            let mut stop = machine.path.binary(Binary::UNEQUAL, pair[0], pair[1]);
            if name.starts_with("str") {
                // Where they are equal either will do, and a known one ends the scan for certain.
                let ends = machine.path.with(Binary::EQUAL, pair[usize::from(pair[1].term.is_none())], 0);
                stop = machine.path.binary(Binary::Or, stop, ends);
            }
            let [a, b] = pair.map(|byte| machine.path.resize(byte, 32));
            Ok((stop, machine.path.binary(Binary::Sub, a, b)))
        })
    }

    /// Searches `limit` bytes, or else a string.
    fn find(&mut self, text: Val, wanted: Val, limit: Option<Val>) -> Result<Val, Stop> {
        let (text, wanted) = (self.path.pin(text), self.path.resize(wanted, 8));
        let bytes = self.path.resize(limit.unwrap_or(NO_LIMIT), 64);
        self.scan(bytes, Val::word(0), |machine, at| {
            let byte = machine.byte(text + at)?;
            let found = machine.path.binary(Binary::EQUAL, byte, wanted);
            let ends =
                if limit.is_none() { machine.path.with(Binary::EQUAL, byte, 0) } else { Val::new(0, 1) };
            let result = machine.path.select(found, Val::word(text + at), Val::word(0));
            Ok((machine.path.binary(Binary::Or, found, ends), result))
        })
    }

    /// How many bytes at the start of the text are `inside` the set, or outside it.
    fn span(&mut self, text: Val, set: Val, inside: bool) -> Result<Val, Stop> {
        let (text, mut set) = (self.path.pin(text), self.string(set.address())?);
        set.truncate(set.len() - usize::from(inside));
        self.scan(NO_LIMIT, Val::word(0), |machine, at| {
            let byte = machine.byte(text + at)?;
            let member = set.iter().fold(Val::new(0, 1), |any, &member| {
                let equal = machine.path.binary(Binary::EQUAL, byte, member);
                machine.path.binary(Binary::Or, any, equal)
            });
            Ok((machine.path.with(Binary::Xor, member, inside.into()), Val::word(at)))
        })
    }

    fn store_end(&mut self, end: u64, place: u64) -> Result<(), Stop> {
        if end == 0 { Ok(()) } else { self.memory.store(&mut self.path, end, Val::word(place)) }
    }

    /// Steps over the byte at `place` if it passes the test.
    fn accept(&mut self, place: &mut u64, test: impl Fn(&mut Self, Val) -> Val) -> Result<bool, Stop> {
        let byte = self.byte(*place)?;
        let passes = test(self, byte);
        *place += passes.raw as u64;
        Ok(self.path.decide(passes, Cause::Branch(None)))
    }

    /// The path is held to which bytes are digits, and the value follows what they are.
    fn parse_integer(&mut self, text: Val, end: u64, mut base: u64, signed: bool) -> Result<Val, Stop> {
        let is = |wanted: u8| {
            move |machine: &mut Self, byte| machine.path.with(Binary::EQUAL, byte, wanted.into())
        };
        let start = self.path.pin(text);
        let (mut place, mut parsed_to) = (start, start);
        while self.accept(&mut place, |machine, byte| machine.in_class(byte, "isspace"))? {}
        let negative = self.accept(&mut place, is(b'-'))?;
        if !negative {
            self.accept(&mut place, is(b'+'))?;
        }
        if matches!(base, 0 | 16) && self.accept(&mut place, is(b'0'))? {
            parsed_to = place;
            let hexadecimal = self.accept(&mut place, is(b'x'))? || self.accept(&mut place, is(b'X'))?;
            base = if hexadecimal || base == 16 { 16 } else { 8 };
        }
        let base = if base == 0 { 10 } else { u128::from(base.min(36)) };
        let (mut value, mut exact) = (Val::word(0), 0u128);
        loop {
            let byte = self.byte(place)?;
            let mut digit = self.path.with(Binary::Sub, byte, b'0'.into());
            if base > 10 {
                let (decimal, lower) =
                    (self.in_class(byte, "isdigit"), self.path.with(Binary::Or, byte, 0x20));
                let (letter, worth) =
                    (self.in_class(lower, "islower"), self.path.with(Binary::Sub, lower, (b'a' - 10).into()));
                let worth = self.path.select(letter, worth, Val::new(0xff, 8));
                digit = self.path.select(decimal, digit, worth);
            }
            if !self.accept(&mut place, |machine, _| machine.path.with(Binary::BELOW, digit, base))? {
                break;
            }
            let (shifted, digit) =
                (self.path.with(Binary::Mul, value, base), self.path.unary(Unary::ZeroExtend, digit, 64));
            value = self.path.binary(Binary::Add, shifted, digit);
            (exact, parsed_to) = (exact.saturating_mul(base).saturating_add(digit.raw), place);
        }
        self.store_end(end, parsed_to)?;
        let most = if signed { mask(63) + u128::from(negative) } else { mask(64) };
        if exact > most {
            return self.set_errno(ERANGE).map(|()| Val::new(most, 64));
        }
        Ok(if negative { self.path.binary(Binary::Sub, Val::word(0), value) } else { value })
    }
}
