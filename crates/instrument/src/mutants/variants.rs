//! The ways in which each kind of value is changed, and the words for them.

use casewright_ir::{Binary, Change, Reading, Relation, from_double, mask, signed, to_double};
use casewright_model::MutantKind;

pub struct Variant {
    pub kind: MutantKind,
    pub change: Change,
    pub words: String,
}

pub fn variant(kind: MutantKind, change: Change, words: impl Into<String>) -> Variant {
    Variant { kind, change, words: words.into() }
}

const RELATIONS: [Relation; 6] = [
    Relation::EQUAL,
    Relation::UNEQUAL,
    Relation::LESS,
    Relation::AT_MOST,
    Relation::GREATER,
    Relation::AT_LEAST,
];

/// A constant of the code.
#[derive(Clone, Copy)]
pub struct Literal {
    pub raw: u64,
    pub bits: u8,
    pub is_float: bool,
}

impl Literal {
    pub fn show(self, raw: u64) -> String {
        match signed(raw.into(), self.bits) {
            _ if self.is_float => format!("{:?}", to_double(raw.into(), self.bits)),
            value @ -0xffff..=0xffff if self.bits > 1 => value.to_string(),
            _ if raw <= 1 => raw.to_string(),
            _ => format!("{raw:#x}"),
        }
    }

    fn words(self, new: u64) -> String {
        format!("`{}` becomes `{}`", self.show(self.raw), self.show(new))
    }

    /// One more, one less and zero.
    pub fn neighbours(self) -> Vec<u64> {
        let Self { raw, bits, is_float } = self;
        let mut all = match is_float {
            true => {
                [1.0, -1.0].map(|step| from_double(to_double(raw.into(), bits) + step, bits) as u64).to_vec()
            }
            // It may be a `_Bool`, which has no other values.
            false if bits <= 8 && raw <= 1 => vec![raw ^ 1],
            false => [1, u64::MAX].map(|step| raw.wrapping_add(step) & mask(bits) as u64).to_vec(),
        };
        all.extend((!all.contains(&0)).then_some(0));
        all.retain(|&new| new != raw);
        all
    }

    pub fn variants(self) -> Vec<Variant> {
        let replaced = |new| variant(MutantKind::Constant, Change::Constant(new), self.words(new));
        self.neighbours().into_iter().map(replaced).collect()
    }
}

/// Changes to whichever operand is a constant.
pub fn of_operands(op: Binary, literals: [Option<Literal>; 2]) -> Vec<Variant> {
    let mut all = Vec::new();
    for (side, literal) in literals.into_iter().enumerate().filter_map(|(side, it)| Some((side, it?))) {
        let mut values = literal.neighbours();
        if matches!(op, Binary::And | Binary::Or | Binary::Xor) && literal.raw.count_ones() > 1 {
            let without_top_bit = literal.raw ^ 1 << literal.raw.ilog2();
            values.extend((!values.contains(&without_top_bit)).then_some(without_top_bit));
        }
        // A compiler would refuse these.
        values.retain(|&new| {
            side == 0 || !(op.is_division() && new == 0 || op.is_shift() && new >= literal.bits.into())
        });
        all.extend(values.into_iter().map(|new| {
            let is_boundary = matches!(op, Binary::Compare(..)) && new.abs_diff(literal.raw) == 1;
            let mut numbers = [None; 2];
            numbers[side] = Some(new);
            let kind = if is_boundary { MutantKind::Boundary } else { MutantKind::Constant };
            variant(kind, Change::Apply(op, numbers), literal.words(new))
        }));
    }
    all
}

fn replaced(kind: MutantKind, op: Binary, new: Binary) -> Variant {
    variant(kind, Change::Apply(new, [None; 2]), format!("`{}` becomes `{}`", op.symbol(), new.symbol()))
}

pub fn of_truth() -> Vec<Variant> {
    let fixed = |value: bool| {
        variant(
            MutantKind::Condition,
            Change::Constant(value.into()),
            format!("the condition is always {value}"),
        )
    };
    vec![fixed(true), fixed(false)]
}

/// Addresses that are only tested for equality have no order worth trying.
pub fn of_comparison(reading: Reading, relation: Relation, is_ordered: bool) -> Vec<Variant> {
    let own = relation.0 & 7;
    let others = RELATIONS.into_iter().filter(|new| new.0 != own && (is_ordered || new.0 == own ^ 7));
    let replace = |new: Relation| {
        let kind =
            if new.0 == own ^ Relation::EQUAL.0 { MutantKind::Boundary } else { MutantKind::Condition };
        let holds_for_nan = reading == Reading::Float && new == Relation::UNEQUAL;
        let new = Relation(new.0 | if holds_for_nan { Relation::UNORDERED.0 } else { 0 });
        replaced(kind, Binary::Compare(reading, relation), Binary::Compare(reading, new))
    };
    others.map(replace).chain(of_truth()).collect()
}

pub fn of_operator(op: Binary, is_signed: bool, right_is_zero: bool) -> Vec<Variant> {
    use Binary::*;
    let family: &[Binary] = match op {
        _ if op.gives_float() => &[FloatAdd, FloatSub, FloatMul, FloatDiv],
        And | Or | Xor => &[And, Or, Xor],
        // The operator does not tell whether a left shift's value is signed.
        ShiftLeft | ShiftRight | SignedShiftRight if op != ShiftLeft => &[ShiftLeft],
        ShiftLeft => &[ShiftRight],
        _ if right_is_zero => &[Add, Sub, Mul],
        _ if is_signed => &[Add, Sub, Mul, SignedDiv, SignedRem],
        _ => &[Add, Sub, Mul, UnsignedDiv, UnsignedRem],
    };
    family.iter().filter(|&&new| new != op).map(|&new| replaced(MutantKind::Operator, op, new)).collect()
}

/// `cases` are those that do not lead where the default does.
pub fn of_switch(cases: &[u64], all: &[u64], bits: u8) -> Vec<Variant> {
    let literal = |raw| Literal { raw, bits, is_float: false };
    let step = |raw: u64, by: u64| raw.wrapping_add(by) & mask(bits) as u64;
    let Some(spare) = all.iter().map(|&raw| step(raw, 1)).find(|raw| !all.contains(raw)) else {
        return Vec::new();
    };
    let mut variants = Vec::new();
    for &case in cases {
        let label = literal(case).show(case);
        let dropped = format!("the label `case {label}` is dropped");
        variants.push(variant(MutantKind::Condition, Change::Remap { from: case, to: spare }, dropped));
        for from in [1, u64::MAX].map(|by| step(case, by)).into_iter().filter(|raw| !all.contains(raw)) {
            let words = format!("`case {label}` also takes {}", literal(from).show(from));
            variants.push(variant(MutantKind::Boundary, Change::Remap { from, to: case }, words));
        }
    }
    variants
}
