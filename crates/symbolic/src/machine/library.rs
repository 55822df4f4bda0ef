//! Models of the C library: memory, control and mathematics. Text and streams have their own files.

use casewright_ir::{Binary, Reading, Relation, Unary, from_double, signed, to_double};
use casewright_model::{SourceKind, StubId, Value};

use super::{Cause, Machine, Stop, Val};

const ENOMEM: i32 = 12;
/// The System V `va_list` saves six integer registers and then eight vector ones.
const SAVED_INTEGERS: u64 = 6 * 8;
const SAVED: u64 = SAVED_INTEGERS + 8 * 16;

/// The C library's name for what headers or LLVM call `name`.
fn plain_name(name: &str) -> &str {
    match name.strip_prefix("llvm.") {
        Some(rest) => rest.split('.').next().unwrap_or(rest),
        None => name.trim_start_matches("__isoc23_").trim_end_matches("_unlocked"),
    }
}

impl Machine<'_> {
    pub(super) fn library(&mut self, name: &str, arguments: &[Val], bits: u8) -> Result<Val, Stop> {
        self.steps += 8;
        let name = plain_name(name);
        Ok(match (name, arguments) {
            ("casewright_stub", [id, result, list]) => {
                self.answer_stub(StubId(id.raw as u32), result.address(), list.address())?;
                Val::default()
            }
            ("memcpy" | "memmove" | "mempcpy", &[to, from, length, ..]) => {
                let [start, from, length] = [to, from, length].map(|value| self.path.pin(value));
                self.memory.copy(start, from, length as usize)?;
                if name == "mempcpy" { Val::word(start + length) } else { to }
            }
            ("memset", &[to, byte, length, ..]) => self.fill(to, byte, length)?,
            ("bzero" | "explicit_bzero", &[to, length]) => self.fill(to, Val::int(0), length)?,
            ("va_copy", [to, from]) => self.memory.copy(to.address(), from.address(), 24).map(|()| *to)?,
            ("malloc", &[size]) | ("aligned_alloc", &[_, size]) => Val::word(self.allocate(size.raw)?),
            ("calloc", &[count, size]) => Val::word(self.allocate(count.raw.saturating_mul(size.raw))?),
            ("realloc", &[old, size]) => self.reallocate(old.address(), size.raw)?,
            ("reallocarray", &[old, count, size]) => {
                self.reallocate(old.address(), count.raw.saturating_mul(size.raw))?
            }
            ("free", [block]) => {
                self.memory.free(block.address());
                Val::default()
            }
            ("__errno_location", []) => Val::word(self.errno()?),
            ("exit" | "_exit" | "_Exit" | "abort" | "__assert_fail" | "trap" | "ubsantrap", _) => {
                return Err(Stop::Ended);
            }
            ("longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk", [buffer, result]) => {
                let result = if result.raw == 0 { 1 } else { result.raw as i32 };
                return Err(Stop::Jump { buffer: buffer.address(), result });
            }
            ("abs" | "labs" | "llabs", &[value]) => {
                let negative = self.path.with(Binary::Compare(Reading::Signed, Relation::LESS), value, 0);
                let negated = self.path.binary(Binary::Sub, Val::new(0, value.bits), value);
                self.path.select(negative, negated, value)
            }
            ("sqrt" | "sqrtf", &[value]) => self.path.unary(Unary::SquareRoot, value, value.bits),
            ("fabs" | "fabsf", &[value]) => self.path.with(Binary::And, value, !(1 << (value.bits - 1))),
            ("qsort", &[base, count, size, compare]) => {
                self.sort(base.address(), count, size, compare.address())?
            }
            _ if let Some(result) = self.ctype(name, arguments)? => result,
            _ if let Some(result) = self.text(name, arguments, bits)? => result,
            _ if let Some(result) = self.stream_call(name, arguments)? => result,
            // What the result owes to the arguments is left to search.
            _ if let Some(result) = mathematics(name, arguments).filter(|_| bits >= 32) => {
                if arguments.iter().any(|argument| argument.term.is_some()) {
                    self.lose(|| format!("`{name}`"));
                }
                Val::new(from_double(result, bits), bits)
            }
            _ => {
                self.lose(|| format!("`{name}`"));
                Val::new(0, bits)
            }
        })
    }

    /// The address of one of the library's own objects, which `make` sets up on first use.
    pub(super) fn library_object(
        &mut self,
        name: &'static str,
        make: impl FnOnce(&mut Self) -> Result<u64, Stop>,
    ) -> Result<u64, Stop> {
        if !self.world.statics.contains_key(name) {
            let address = make(self)?;
            self.world.statics.insert(name, address);
        }
        Ok(self.world.statics[name])
    }

    pub(super) fn errno(&mut self) -> Result<u64, Stop> {
        self.library_object("errno", |machine| machine.memory.allocate(4, 0, false))
    }

    pub(super) fn set_errno(&mut self, code: i32) -> Result<(), Stop> {
        let errno = self.errno()?;
        self.memory.store(&mut self.path, errno, Val::int(code))
    }

    /// Zero if the allocation fails.
    pub(super) fn allocate(&mut self, size: u128) -> Result<u64, Stop> {
        self.world.allocations += 1;
        let failing = self.setting(SourceKind::FailingAllocation).map(|(_, value)| value);
        if failing == Some(&Value::Number(self.world.allocations)) || size >= 1 << 40 {
            return self.set_errno(ENOMEM).map(|()| 0);
        }
        self.memory.allocate(size as usize, 0, false)
    }

    fn reallocate(&mut self, old: u64, size: u128) -> Result<Val, Stop> {
        let (new, kept) = (self.allocate(size)?, self.memory.room(old).min(size as usize));
        if new != 0 {
            self.memory.copy(new, old, kept)?;
            self.memory.free(old);
        }
        Ok(Val::word(new))
    }

    fn fill(&mut self, to: Val, byte: Val, length: Val) -> Result<Val, Stop> {
        let ([start, length], byte) =
            ([to, length].map(|value| self.path.pin(value)), self.path.resize(byte, 8));
        if length > 0 {
            self.memory.overwrite(start, length as usize)?.fill(byte.raw as u8);
        }
        for at in 0..if byte.term.is_some() { length } else { 0 } {
            self.memory.store(&mut self.path, start + at, byte)?;
        }
        Ok(to)
    }

    /// A stable insertion sort, which leaves the elements as the library's merge sort does.
    fn sort(&mut self, base: u64, count: Val, size: Val, compare: u64) -> Result<Val, Stop> {
        let [count, size] = [count, size].map(|value| self.path.pin(value));
        let spare = self.memory.allocate(size as usize, 0, false)?;
        for end in 1..count {
            for at in (0..end).rev() {
                let first = base.wrapping_add(at.wrapping_mul(size));
                let second = first.wrapping_add(size);
                let order = self.call(compare, &[Val::word(first), Val::word(second)], 0, 32)?;
                let later = self.path.with(Binary::Compare(Reading::Signed, Relation::GREATER), order, 0);
                if !self.path.decide(later, Cause::Branch(None)) {
                    break;
                }
                for (to, from) in [(spare, first), (first, second), (second, spare)] {
                    self.memory.copy(to, from, size as usize)?;
                }
            }
        }
        Ok(Val::default())
    }

    /// Fills a `va_list`, and returns the area that holds the arguments. Where in the registers
    /// they start makes no difference to `va_arg`.
    pub(super) fn start_varargs(&mut self, list: u64, extra: &[(Val, bool)]) -> Result<u64, Stop> {
        let area = self.memory.allocate(SAVED as usize, 0, true)?;
        let (mut integers, mut floats, mut stack) = (0, SAVED_INTEGERS, SAVED);
        for &(value, float) in extra {
            let (next, step) = match float {
                false if integers < SAVED_INTEGERS && value.bits <= 64 => (&mut integers, 8),
                true if floats < SAVED => (&mut floats, 16),
                _ => (&mut stack, u64::from(value.bits.div_ceil(64)) * 8),
            };
            *next = next.next_multiple_of(step.max(8));
            self.memory.store(&mut self.path, area + *next, value)?;
            *next += step;
        }
        for (at, word) in [SAVED_INTEGERS << 32, area + SAVED, area].into_iter().enumerate() {
            self.memory.store(&mut self.path, list + at as u64 * 8, Val::word(word))?;
        }
        Ok(area)
    }
}

fn mathematics(name: &str, arguments: &[Val]) -> Option<f64> {
    let (first, second) = (arguments.first().filter(|it| it.bits >= 32)?, arguments.last()?);
    let (x, y) = (to_double(first.raw, first.bits), to_double(second.raw, second.bits.max(32)));
    Some(match name {
        "floor" => x.floor(),
        "ceil" => x.ceil(),
        "trunc" => x.trunc(),
        "round" => x.round(),
        "rint" | "nearbyint" => x.round_ties_even(),
        "cbrt" => x.cbrt(),
        "exp" => x.exp(),
        "exp2" => x.exp2(),
        "expm1" => x.exp_m1(),
        "log" => x.ln(),
        "log2" => x.log2(),
        "log10" => x.log10(),
        "log1p" => x.ln_1p(),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tan" => x.tan(),
        "asin" => x.asin(),
        "acos" => x.acos(),
        "atan" => x.atan(),
        "sinh" => x.sinh(),
        "cosh" => x.cosh(),
        "tanh" => x.tanh(),
        "atan2" => x.atan2(y),
        "pow" => x.powf(y),
        "hypot" => x.hypot(y),
        "fmod" => x % y,
        "copysign" => x.copysign(y),
        "fmin" | "minnum" => x.min(y),
        "fmax" | "maxnum" => x.max(y),
        "ldexp" | "scalbn" => {
            let exponent = signed(second.raw, second.bits).clamp(-2040, 2040) as i32;
            x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
        }
        _ => return mathematics(name.strip_suffix(['f', 'l'])?, arguments),
    })
}
