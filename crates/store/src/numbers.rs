//! Numbers and bytes as text that reads well and loses nothing.

use std::fmt::Write;

use casewright_model::{Number, Type};

/// An integer in decimal, or as `ENUMERATOR=3`; a float as the shortest decimal, or else `bits:0x…`.
pub fn number_text(ty: &Type, number: Number, raw: u128) -> String {
    let decimal = match number {
        Number::Int { signed: false, .. } => raw.to_string(),
        Number::Int { .. } => number.rank(raw).to_string(),
        Number::Float { bits: 32 } => format!("{:?}", f32::from_bits(raw as u32)),
        Number::Float { .. } => format!("{:?}", number.to_f64(raw)),
    };
    match ty.enumerators().iter().find(|(_, value)| *value == number.rank(raw)) {
        Some((name, _)) => format!("{name}={decimal}"),
        None if number_from(ty, number, &decimal) == Some(raw) => decimal,
        None => format!("bits:{raw:#x}"),
    }
}

/// An enumerator is followed by its name, or by its value if the name is gone.
pub fn number_from(ty: &Type, number: Number, text: &str) -> Option<u128> {
    let (name, text) = text.split_once('=').unwrap_or((text, text));
    if let Some((_, value)) = ty.enumerators().iter().find(|(known, _)| known == name) {
        return Some(number.at_rank(*value));
    }
    if let Some(digits) = text.strip_prefix("bits:0x") {
        return u128::from_str_radix(digits, 16).ok().filter(|&raw| raw <= number.mask());
    }
    match number {
        Number::Int { signed: false, .. } => text.parse().ok().filter(|&raw| raw <= number.mask()),
        Number::Int { .. } => {
            let (rank, (low, high)) = (text.parse().ok()?, number.ranks());
            (low..=high).contains(&rank).then(|| number.at_rank(rank))
        }
        Number::Float { bits: 32 } => Some(text.parse::<f32>().ok()?.to_bits().into()),
        Number::Float { .. } => Some(number.from_f64(text.parse().ok()?)),
    }
}

/// Printable ASCII stands for itself, and any other byte is `\xNN`.
pub fn bytes_text(bytes: &[u8]) -> String {
    let mut text = String::new();
    for (at, &byte) in bytes.iter().enumerate() {
        let looks_escaped = byte == b'\\' && bytes.get(at + 1) == Some(&b'x');
        match byte {
            b' '..=b'~' | b'\n' | b'\t' if !looks_escaped => text.push(byte.into()),
            _ => _ = write!(text, "\\x{byte:02x}"),
        }
    }
    text
}

pub fn bytes_from(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let Some(&first) = rest.first() {
        let digit = |at: usize| char::from(*rest.get(at)?).to_digit(16);
        let escaped = digit(2).zip(digit(3)).filter(|_| rest.starts_with(b"\\x"));
        bytes.push(escaped.map_or(first, |(high, low)| (high * 16 + low) as u8));
        rest = &rest[if escaped.is_some() { 4 } else { 1 }..];
    }
    bytes
}

#[cfg(test)]
mod tests {
    use casewright_model::TypeKind;

    use super::*;

    fn random() -> impl Iterator<Item = u128> {
        let next = |state: &u128| Some(state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645) + 1);
        std::iter::successors(Some(1), next).map(|state| state.rotate_left(64))
    }

    #[test]
    fn every_number_comes_back_as_it_was() {
        let ty = Type { spelling: String::new(), size: 16, align: 16, kind: TypeKind::Void };
        let integers =
            [1, 5, 32, 64, 128].map(|bits| [true, false].map(|signed| Number::Int { bits, signed }));
        for number in
            integers.concat().into_iter().chain([16, 32, 64, 80, 128].map(|bits| Number::Float { bits }))
        {
            let special = [0.1, -0.0, f64::NAN, f64::NEG_INFINITY].map(|value| number.from_f64(value));
            for raw in random().take(500).chain(special).chain([u128::MAX]).map(|raw| raw & number.mask()) {
                assert_eq!(number_from(&ty, number, &number_text(&ty, number, raw)), Some(raw), "{number:?}");
            }
        }
        assert_eq!(number_text(&ty, Number::Float { bits: 32 }, 0.1f32.to_bits().into()), "0.1");
    }

    #[test]
    fn all_bytes_come_back_as_they_were() {
        for seed in random().take(5000) {
            let bytes = seed.to_le_bytes().map(|byte| b"\\x0a\0\xff\n\""[usize::from(byte % 8)]);
            assert_eq!(bytes_from(&bytes_text(&bytes)), bytes);
        }
        assert_eq!(bytes_from("é\\x4"), "é\\x4".as_bytes());
    }
}
