//! Terms as SMT-LIB text. One-bit terms are Booleans, and all others bit-vectors, floats included.

use casewright_ir::{Binary, Reading, Relation, Unary, from_double, mask};
use casewright_model::Number;

use crate::fact::Fact;
use crate::term::{Node, Term, Terms};

fn literal(raw: u128, bits: u8) -> String {
    format!("(_ bv{} {bits})", raw & mask(bits))
}

/// How the term is written wherever it is used.
pub fn name(terms: &Terms, term: Term) -> String {
    match (terms.value(term), terms.bits(term)) {
        (Some(raw), 1) => (raw == 1).to_string(),
        (Some(raw), bits) => literal(raw, bits),
        _ => format!("t{}", term.index()),
    }
}

fn vector(terms: &Terms, term: Term) -> String {
    if terms.bits(term) == 1 { format!("(ite {} #b1 #b0)", name(terms, term)) } else { name(terms, term) }
}

fn to_float(bits: u8) -> String {
    let (exponent, fraction) = Number::Float { bits }.float_layout();
    format!("to_fp {exponent} {}", fraction + 1)
}

fn float(terms: &Terms, term: Term) -> String {
    format!("((_ {}) {})", to_float(terms.bits(term)), name(terms, term))
}

/// SMT-LIB has one NaN, with no encoding; this gives it the one that x86 makes.
fn encoded(float: &str, bits: u8) -> String {
    let nan = literal(from_double(-f64::NAN, bits), bits);
    format!("(let ((r {float})) (ite (fp.isNaN r) {nan} (fp.to_ieee_bv r)))")
}

/// The commands that introduce a term whose operands have been introduced.
pub fn definition(terms: &Terms, term: Term) -> String {
    let (own, bits) = (name(terms, term), terms.bits(term));
    let sort = if bits == 1 { "Bool".into() } else { format!("(_ BitVec {bits})") };
    let declared = format!("(declare-const {own} {sort})");
    match terms.node(term) {
        Node::Constant(_) => String::new(),
        Node::Variable(_) if terms.fact(term).is_any() => declared + "\n",
        Node::Variable(_) => format!("{declared}(assert {})\n", fits(&own, terms.fact(term))),
        _ => format!("{declared}(assert (= {own} {}))\n", expression(terms, term)),
    }
}

fn fits(name: &str, fact: &Fact) -> String {
    let [low, high, least, most, known, ones] = [
        fact.low,
        fact.high,
        fact.signed_low as u64,
        fact.signed_high as u64,
        fact.zeros | fact.ones,
        fact.ones,
    ]
    .map(|raw| literal(raw.into(), fact.bits));
    format!(
        "(and (bvule {low} {name}) (bvule {name} {high}) (bvsle {least} {name}) (bvsle {name} {most}) \
         (= (bvand {name} {known}) {ones}))"
    )
}

fn expression(terms: &Terms, term: Term) -> String {
    let bits = terms.bits(term);
    let as_sort = |text: String| if bits == 1 { format!("(= {text} #b1)") } else { text };
    match terms.node(term) {
        Node::Constant(_) | Node::Variable(_) => name(terms, term),
        Node::Unary(op, a) => as_sort(unary(terms, op, a, bits)),
        Node::Binary(op @ (Binary::And | Binary::Or | Binary::Xor), a, b) if bits == 1 => {
            format!("({} {} {})", &operator(op)[2..], name(terms, a), name(terms, b))
        }
        Node::Binary(Binary::Compare(reading, relation), a, b) => comparison(terms, reading, relation, a, b),
        Node::Binary(op, a, b) if op.gives_float() => {
            encoded(&format!("({} RNE {} {})", operator(op), float(terms, a), float(terms, b)), bits)
        }
        Node::Binary(op, a, b) if op.result_bits(2) == 1 => overflows(terms, op, a, b),
        Node::Binary(op, a, b) => {
            as_sort(format!("({} {} {})", operator(op), vector(terms, a), vector(terms, b)))
        }
        Node::Extract(a, low) => {
            as_sort(format!("((_ extract {} {low}) {})", low + bits - 1, name(terms, a)))
        }
        Node::Concat(a, b) => format!("(concat {} {})", vector(terms, a), vector(terms, b)),
        Node::Select(a, b, c) => format!("(ite {} {} {})", name(terms, a), name(terms, b), name(terms, c)),
        Node::Lookup(table, index) => {
            let (entries, width, index) = (terms.table(table), terms.bits(index), vector(terms, index));
            let last = (entries.len() as u128 - 1).min(mask(width));
            let tree = decision_tree(&entries[..=last as usize], &index, bits);
            let beyond = literal(entries[last as usize], bits);
            as_sort(format!("(ite (bvule {index} {}) {tree} {beyond})", literal(last, width)))
        }
    }
}

/// Picks an entry by the bits of the index, highest first.
fn decision_tree(entries: &[u128], index: &str, bits: u8) -> String {
    if entries.iter().all(|&entry| entry == entries[0]) {
        return literal(entries[0], bits);
    }
    let bit = (entries.len() - 1).ilog2();
    let [clear, set] =
        <[_; 2]>::from(entries.split_at(1 << bit)).map(|half| decision_tree(half, index, bits));
    format!("(ite (= ((_ extract {bit} {bit}) {index}) #b1) {set} {clear})")
}

fn operator(op: Binary) -> &'static str {
    match op {
        Binary::Add | Binary::SignedAddOverflows => "bvadd",
        Binary::Sub | Binary::SignedSubOverflows => "bvsub",
        Binary::Mul | Binary::SignedMulOverflows | Binary::UnsignedMulOverflows => "bvmul",
        Binary::UnsignedDiv => "bvudiv",
        Binary::SignedDiv => "bvsdiv",
        Binary::UnsignedRem => "bvurem",
        Binary::SignedRem => "bvsrem",
        Binary::And => "bvand",
        Binary::Or => "bvor",
        Binary::Xor => "bvxor",
        Binary::ShiftLeft => "bvshl",
        Binary::ShiftRight => "bvlshr",
        Binary::SignedShiftRight => "bvashr",
        Binary::FloatAdd => "fp.add",
        Binary::FloatSub => "fp.sub",
        Binary::FloatMul => "fp.mul",
        Binary::FloatDiv => "fp.div",
        Binary::Compare(..) => "=",
    }
}

/// An operation overflows if doing it wider gives another number.
fn overflows(terms: &Terms, op: Binary, a: Term, b: Term) -> String {
    let (operator, extra) = (operator(op), if operator(op) == "bvmul" { terms.bits(a) } else { 1 });
    let kind = if op == Binary::UnsignedMulOverflows { "zero" } else { "sign" };
    let (widen, a, b) = (format!("(_ {kind}_extend {extra})"), vector(terms, a), vector(terms, b));
    format!("(distinct ({operator} ({widen} {a}) ({widen} {b})) ({widen} ({operator} {a} {b})))")
}

fn comparison(terms: &Terms, reading: Reading, relation: Relation, a: Term, b: Term) -> String {
    if relation.meets(Relation::UNORDERED) {
        return format!("(not {})", comparison(terms, reading, relation.negated(reading), a, b));
    }
    let [a, b] =
        [a, b].map(|it| if reading == Reading::Float { float(terms, it) } else { vector(terms, it) });
    let (equal, less, at_most) = match reading {
        Reading::Unsigned => ("=", "bvult", "bvule"),
        Reading::Signed => ("=", "bvslt", "bvsle"),
        Reading::Float => ("fp.eq", "fp.lt", "fp.leq"),
    };
    match relation {
        Relation(0) => "false".into(),
        Relation::EQUAL => format!("({equal} {a} {b})"),
        Relation::LESS => format!("({less} {a} {b})"),
        Relation::GREATER => format!("({less} {b} {a})"),
        Relation::AT_MOST => format!("({at_most} {a} {b})"),
        Relation::AT_LEAST => format!("({at_most} {b} {a})"),
        Relation::UNEQUAL if reading != Reading::Float => format!("(distinct {a} {b})"),
        Relation::UNEQUAL => format!("(or ({less} {a} {b}) ({less} {b} {a}))"),
        _ => format!("(and ({equal} {a} {a}) ({equal} {b} {b}))"),
    }
}

fn unary(terms: &Terms, op: Unary, operand: Term, bits: u8) -> String {
    let (from, a) = (terms.bits(operand), vector(terms, operand));
    let bit = |at: u8| format!("((_ extract {at} {at}) {a})");
    let first_set = |position: &dyn Fn(u8) -> u8| {
        (0..from).rev().fold(literal(from.into(), bits), |rest, count| {
            format!("(ite (= {} #b1) {} {rest})", bit(position(count)), literal(count.into(), bits))
        })
    };
    match op {
        Unary::ZeroExtend => format!("((_ zero_extend {}) {a})", bits - from),
        Unary::SignExtend => format!("((_ sign_extend {}) {a})", bits - from),
        Unary::Truncate => format!("((_ extract {} 0) {a})", bits - 1),
        Unary::LeadingZeros => first_set(&|count| from - 1 - count),
        Unary::TrailingZeros => first_set(&|count| count),
        Unary::CountOnes => (0..from).fold(literal(0, bits), |sum, at| {
            format!("(bvadd {sum} ((_ zero_extend {}) {}))", bits - 1, bit(at))
        }),
        Unary::FloatToSigned => format!("((_ fp.to_sbv {bits}) RTZ {})", float(terms, operand)),
        Unary::FloatToUnsigned => format!("((_ fp.to_ubv {bits}) RTZ {})", float(terms, operand)),
        Unary::SignedToFloat => {
            encoded(&format!("((_ {}) RNE ((_ sign_extend 1) {a}))", to_float(bits)), bits)
        }
        Unary::UnsignedToFloat => {
            encoded(&format!("((_ {}) RNE ((_ zero_extend 1) {a}))", to_float(bits)), bits)
        }
        Unary::FloatToFloat => {
            encoded(&format!("((_ {}) RNE {})", to_float(bits), float(terms, operand)), bits)
        }
        Unary::SquareRoot => encoded(&format!("(fp.sqrt RNE {})", float(terms, operand)), bits),
    }
}

/// The values in a reply to `get-value`, in order.
pub fn values(reply: &str) -> Vec<u128> {
    let value = |word: &str| match word.split_at_checked(2) {
        Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
        Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
        _ => word.parse::<bool>().ok().map(u128::from),
    };
    reply.split(['(', ')', ' ', '\n']).filter_map(value).collect()
}
