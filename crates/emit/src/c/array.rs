//! Initialisers for arrays of numbers, kept short.

use casewright_model::{Number, Type, read_raw};

use super::{number, text};

/// A value that repeats this often is written once, with a range.
const LONG_RUN: usize = 8;

/// The bytes without the zero elements at their end, which C supplies.
pub fn trimmed(bytes: &[u8], element_size: usize) -> &[u8] {
    let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    &bytes[..used.next_multiple_of(element_size).min(bytes.len())]
}

/// Whether a reader would rather see the bytes as a string.
pub fn reads_as_text(ty: &Type, bytes: &[u8]) -> bool {
    let bytes = trimmed(bytes, 1);
    let printable = bytes.iter().filter(|&&byte| text::is_printable(byte)).count();
    let short_enough = bytes.len() <= 80 || bytes.len() <= 4 * entries(bytes, 1).len();
    let is_byte = matches!(ty.number(), Some(Number::Int { bits: 8, .. })) && ty.enumerators().is_empty();
    let mostly_text = if number::is_character(ty) {
        2 * printable >= bytes.len() || bytes.len() < 16
    } else {
        printable >= 3 && 10 * printable >= 9 * bytes.len()
    };
    is_byte && short_enough && mostly_text
}

/// The elements that must be written, each with its index and how often it repeats.
pub fn entries(bytes: &[u8], element_size: usize) -> Vec<(usize, usize, u128)> {
    let raws: Vec<u128> = trimmed(bytes, element_size).chunks_exact(element_size).map(read_raw).collect();
    let (mut entries, mut index) = (Vec::new(), 0);
    for run in raws.chunk_by(|a, b| a == b) {
        if run.len() < LONG_RUN {
            entries.extend((index..index + run.len()).map(|at| (at, 1, run[0])));
        } else if run[0] != 0 {
            entries.push((index, run.len(), run[0]));
        }
        index += run.len();
    }
    entries
}

/// The initialiser of an array that starts with these elements and is otherwise zero.
pub fn initialiser(ty: &Type, bytes: &[u8]) -> String {
    if reads_as_text(ty, bytes) {
        return text::string(trimmed(bytes, 1));
    }
    let number = ty.number().unwrap_or(Number::BYTE);
    let entries = entries(bytes, ty.size.max(1));
    let in_hex = number == Number::BYTE && ty.enumerators().is_empty() && bytes.iter().any(|&byte| byte > 15);
    let mut next = 0;
    let items = entries.iter().map(|&(index, count, raw)| {
        let value = if in_hex { format!("{raw:#04x}") } else { number::literal(ty, number, raw) };
        match (count, index == std::mem::replace(&mut next, index + count)) {
            (1, true) => value,
            (1, false) => format!("[{index}] = {value}"),
            _ => format!("[{index} ... {}] = {value}", index + count - 1),
        }
    });
    braces(items.collect())
}

pub fn braces(items: Vec<String>) -> String {
    if items.is_empty() { "{0}".into() } else { format!("{{{}}}", items.join(", ")) }
}

#[cfg(test)]
mod tests {
    use casewright_model::TypeKind;

    use super::*;

    #[test]
    fn runs_and_zeros_take_no_room() {
        let kind = TypeKind::Number { number: Number::BYTE, character: false, enumerators: Vec::new() };
        let byte = Type { spelling: "uint8_t".into(), size: 1, align: 1, kind };
        let bytes = [vec![1, 2], vec![0; 98], vec![3], vec![7; 500], vec![0; 9]].concat();
        assert_eq!(initialiser(&byte, &bytes), "{1, 2, [100] = 3, [101 ... 600] = 7}");
        assert_eq!(initialiser(&byte, b"GIF89a\0\0"), "\"GIF89a\"");
        assert_eq!(initialiser(&byte, &[0; 4]), "{0}");
    }
}
