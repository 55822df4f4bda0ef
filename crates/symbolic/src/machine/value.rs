//! Values that are concrete and perhaps also symbolic, and the path constraint that they build up.

use casewright_ir::{Binary, Unary, is_exact_float, mask};
use casewright_model::Edge;
use rustc_hash::FxHashSet;

use crate::term::{Term, Terms};

/// After this many symbolic steps in one run, new values are only concrete.
const MOST_SYMBOLIC_STEPS: u64 = 200_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Val {
    pub raw: u128,
    pub bits: u8,
    /// How it follows from the test's inputs, if it does.
    pub term: Option<Term>,
}

impl Val {
    pub fn new(raw: u128, bits: u8) -> Self {
        Self { raw: raw & mask(bits), bits, term: None }
    }

    pub fn word(raw: u64) -> Self {
        Self::new(raw.into(), 64)
    }

    pub fn int(value: i32) -> Self {
        Self::new(value as u128, 32)
    }

    pub fn address(self) -> u64 {
        self.raw as u64
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    pub term: Term,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Every honest test keeps it.
    Domain,
    /// The code went this way, taking this edge if it has a site.
    Branch(Option<Edge>),
    /// An address or a size is held at, or near, the value that it had.
    Pinned,
}

pub struct Path<'a> {
    pub terms: &'a mut Terms,
    pub constraints: Vec<Constraint>,
    pub symbolic_steps: u64,
    /// How many constraints there were when a value was first guessed, or cut off from its inputs.
    pub first_guess: Option<usize>,
    seen: FxHashSet<Term>,
}

impl<'a> Path<'a> {
    pub fn new(terms: &'a mut Terms) -> Self {
        Self {
            terms,
            constraints: Vec::new(),
            symbolic_steps: 0,
            first_guess: None,
            seen: FxHashSet::default(),
        }
    }

    #[cold]
    pub fn note_guess(&mut self) {
        self.first_guess.get_or_insert(self.constraints.len());
    }

    /// Whether a step on a value that depends on the inputs can be followed, as an `exact` one can.
    fn follows(&mut self, exact: bool) -> bool {
        if !exact {
            self.note_guess();
        }
        exact
    }

    pub fn term(&mut self, value: Val) -> Term {
        value.term.unwrap_or_else(|| self.terms.constant(value.raw, value.bits))
    }

    /// The value `raw`, which `build` also expresses as a term if it is `symbolic`.
    #[inline]
    pub fn derive(
        &mut self,
        raw: u128,
        bits: u8,
        symbolic: bool,
        build: impl FnOnce(&mut Self) -> Term,
    ) -> Val {
        if !symbolic || !self.follows(self.symbolic_steps < MOST_SYMBOLIC_STEPS) {
            return Val { raw, bits, term: None };
        }
        self.symbolic_steps += 1;
        let term = build(self);
        Val { raw, bits, term: self.terms.value(term).is_none().then_some(term) }
    }

    pub fn unary(&mut self, op: Unary, a: Val, bits: u8) -> Val {
        let symbolic = a.term.is_some() && self.follows(op.is_exact(a.bits, bits));
        self.derive(op.apply(a.raw, a.bits, bits), bits, symbolic, |path| {
            let a = path.term(a);
            path.terms.unary(op, a, bits)
        })
    }

    /// Truncates or zero-extends.
    pub fn resize(&mut self, a: Val, bits: u8) -> Val {
        match a.bits {
            from if from == bits => a,
            from if from == 0 || bits == 0 => Val::new(0, bits),
            from => self.unary(if bits < from { Unary::Truncate } else { Unary::ZeroExtend }, a, bits),
        }
    }

    #[inline]
    pub fn binary(&mut self, op: Binary, a: Val, b: Val) -> Val {
        let symbolic =
            a.term.or(b.term).is_some() && self.follows(!op.takes_floats() || is_exact_float(a.bits));
        self.derive(op.apply(a.raw, b.raw, a.bits), op.result_bits(a.bits), symbolic, |path| {
            let [a, b] = [a, b].map(|operand| path.term(operand));
            path.terms.binary(op, a, b)
        })
    }

    pub fn with(&mut self, op: Binary, a: Val, raw: u128) -> Val {
        self.binary(op, a, Val::new(raw, a.bits))
    }

    /// Whether `a` lies from `low` to `high`.
    pub fn within(&mut self, a: Val, low: u8, high: u8) -> Val {
        let above = self.with(Binary::Sub, a, low.into());
        self.with(Binary::AT_MOST, above, (high - low).into())
    }

    pub fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        let chosen = if condition.raw != 0 { yes } else { no };
        if condition.term.is_none() {
            return chosen;
        }
        self.derive(chosen.raw, chosen.bits, true, |path| {
            let [condition, yes, no] = [condition, yes, no].map(|operand| path.term(operand));
            path.terms.select(condition, yes, no)
        })
    }

    pub fn require(&mut self, term: Term, cause: Cause) {
        if self.terms.value(term).is_none() && self.seen.insert(term) {
            self.constraints.push(Constraint { term, cause });
        }
    }

    /// Goes the way that the condition's concrete value says, and records that.
    #[inline]
    pub fn decide(&mut self, condition: Val, cause: Cause) -> bool {
        if let Some(term) = condition.term {
            let holds = if condition.raw != 0 { term } else { self.terms.not(term) };
            self.require(holds, cause);
        }
        condition.raw != 0
    }

    /// The concrete value, which the path is from now on held to.
    #[inline]
    pub fn pin(&mut self, value: Val) -> u64 {
        if let Some(term) = value.term {
            let same = self.terms.equals(term, value.raw);
            self.require(same, Cause::Pinned);
        }
        value.address()
    }
}
