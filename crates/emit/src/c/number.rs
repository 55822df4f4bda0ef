//! Numbers as a person would write them.

use casewright_model::{Number, Type, TypeKind};

use super::text;

/// The names that the support header gives to values, with what each stands for.
pub const STANDARD_NAMES: [(&str, &str); 26] = [
    ("NULL", "((void *)0)"),
    ("true", "1"),
    ("false", "0"),
    ("INT16_MIN", "(-32767 - 1)"),
    ("INT16_MAX", "32767"),
    ("UINT16_MAX", "65535"),
    ("INT_MIN", "(-__INT_MAX__ - 1)"),
    ("INT_MAX", "__INT_MAX__"),
    ("UINT_MAX", "(__INT_MAX__ * 2u + 1)"),
    ("UINT32_MAX", "__UINT32_MAX__"),
    ("LONG_MIN", "(-__LONG_MAX__ - 1)"),
    ("LONG_MAX", "__LONG_MAX__"),
    ("ULONG_MAX", "(__LONG_MAX__ * 2ul + 1)"),
    ("INT64_MIN", "(-__INT64_MAX__ - 1)"),
    ("INT64_MAX", "__INT64_MAX__"),
    ("UINT64_MAX", "__UINT64_MAX__"),
    ("SIZE_MAX", "__SIZE_MAX__"),
    ("FLT_TRUE_MIN", "__FLT_DENORM_MIN__"),
    ("FLT_MIN", "__FLT_MIN__"),
    ("FLT_MAX", "__FLT_MAX__"),
    ("DBL_TRUE_MIN", "__DBL_DENORM_MIN__"),
    ("DBL_MIN", "__DBL_MIN__"),
    ("DBL_MAX", "__DBL_MAX__"),
    ("LDBL_MAX", "__LDBL_MAX__"),
    ("INFINITY", "__builtin_inff()"),
    ("NAN", "__builtin_nanf(\"\")"),
];

/// The literal for `raw`, read as `number`: the type's own, or a bit-field's.
pub fn literal(ty: &Type, number: Number, raw: u128) -> String {
    let raw = raw & number.mask();
    let Number::Int { bits, signed } = number else { return float(number, raw) };
    let value = number.rank(raw);
    if let Some((name, _)) = ty.enumerators().iter().find(|(_, other)| *other == value) {
        return name.clone();
    }
    if ty.number() == Some(Number::BOOL) {
        return (value != 0).to_string();
    }
    if is_character(ty) && (raw == 0 || text::is_printable(raw as u8)) {
        return text::character(raw as u8);
    }
    if bits > 64 && i64::try_from(value).is_err() {
        let sum = format!("((unsigned __int128){:#x} << 64 | {:#x})", raw >> 64, raw as u64);
        return if signed { format!("(__int128){sum}") } else { sum };
    }
    limit(&ty.spelling, number, value).unwrap_or_else(|| match value {
        _ if value == i64::MIN.into() => "INT64_MIN".into(),
        // Unsuffixed, it would reach an old-style definition or a variadic function as an int.
        ..0 if bits == 64 && i32::try_from(value).is_ok() => format!("{value}L"),
        0x1_0000.. if value > i64::MAX.into() || looks_like_bits(value, signed) => format!("{value:#x}"),
        _ => value.to_string(),
    })
}

pub fn is_character(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Number { character: true, .. })
}

fn looks_like_bits(value: i128, signed: bool) -> bool {
    let round_in_binary = value.trailing_zeros() >= 12 || value.trailing_ones() >= 12;
    value % 1000 != 0 && (round_in_binary || (!signed && value >= 1 << 24))
}

/// A limit of the type, or its neighbour, by name.
fn limit(spelling: &str, number: Number, value: i128) -> Option<String> {
    let Number::Int { bits, signed } = number else { return None };
    let is_long = spelling.matches("long").count() == 1;
    let stem = match (bits, signed) {
        (16, true) => "INT16",
        (16, false) => "UINT16",
        (32, true) => "INT",
        (32, false) if spelling.contains("32") => "UINT32",
        (32, false) => "UINT",
        (64, true) if is_long => "LONG",
        (64, true) => "INT64",
        (64, false) if spelling == "size_t" => "SIZE",
        (64, false) if is_long => "ULONG",
        (64, false) => "UINT64",
        _ => return None,
    };
    let (low, high) = number.ranks();
    match (high - value, value - low) {
        (0, _) => Some(format!("{stem}_MAX")),
        (1, _) => Some(format!("{stem}_MAX - 1")),
        (_, 0) if signed => Some(format!("{stem}_MIN")),
        (_, 1) if signed => Some(format!("{stem}_MIN + 1")),
        _ => None,
    }
}

/// The shortest text that gives exactly these bits.
fn float(number: Number, raw: u128) -> String {
    let rank = number.rank(raw);
    let (sign, magnitude) = if rank < 0 { ("-", !rank as u128) } else { ("", rank as u128) };
    let (exponent_bits, fraction_bits) = number.float_layout();
    let (exponent, fraction) = ((magnitude >> fraction_bits) as i32, magnitude & ((1 << fraction_bits) - 1));
    let (top, quiet) = ((1 << exponent_bits) - 1, 1 << (fraction_bits - 1));
    let (suffix, prefix) = match number.bits() {
        16 | 32 => ("f", "FLT"),
        64 => ("", "DBL"),
        80 => ("L", "LDBL"),
        _ => ("Q", ""),
    };
    let largest = exponent == top - 1 && fraction == 2 * quiet - 1;
    let value = number.to_f64(raw).abs();
    let unsigned = match (number.bits(), exponent, fraction) {
        (_, _, 0) if exponent == top => "INFINITY".into(),
        (32 | 64 | 80, ..) if exponent == top && fraction != quiet => {
            let signalling = if fraction & quiet == 0 { "s" } else { "" };
            format!("__builtin_nan{signalling}{}(\"{:#x}\")", suffix.to_lowercase(), fraction & (quiet - 1))
        }
        _ if exponent == top => "NAN".into(),
        (32 | 64 | 80, ..) if largest => format!("{prefix}_MAX"),
        (32 | 64, 1, 0) => format!("{prefix}_MIN"),
        (32 | 64, 0, 1) => format!("{prefix}_TRUE_MIN"),
        (32, ..) => format!("{:?}f", value as f32),
        (64, ..) => format!("{value:?}"),
        // With so few binary digits, the decimal is exact in every width.
        _ if number.from_f64(value) == number.at_rank(magnitude as i128)
            && value < 1e9
            && (value * 256.0).fract() == 0.0 =>
        {
            format!("{value:?}{suffix}")
        }
        _ => {
            let width = fraction_bits.div_ceil(4);
            let digits = format!("{:01$x}", fraction << (width * 4 - fraction_bits), width as usize);
            let (lead, power) = (u8::from(exponent != 0), exponent.max(1) - top / 2);
            format!("0x{lead}.{}p{power}{suffix}", digits.trim_end_matches('0'))
        }
    };
    format!("{sign}{unsigned}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(spelling: &str, number: Number, raw: u128, expected: &str) {
        let kind = TypeKind::Number { number, character: spelling == "char", enumerators: Vec::new() };
        let ty = Type { spelling: spelling.into(), size: 0, align: 0, kind };
        assert_eq!(literal(&ty, number, raw), expected);
    }

    #[test]
    fn integers_use_names_where_there_are_any() {
        let int = |bits, signed| Number::Int { bits, signed };
        check("int", int(32, true), 0x8000_0000, "INT_MIN");
        check("size_t", int(64, false), u64::MAX as u128 - 1, "SIZE_MAX - 1");
        check("long", int(64, true), u64::MAX.into(), "-1L");
        check("uint32_t", int(32, false), 0x7ff0_0000, "0x7ff00000");
        check("char", int(8, true), b'\n'.into(), r"'\n'");
        check("char", int(8, true), 0x80, "-128");
        check("bool", Number::BOOL, 1, "true");
    }

    #[test]
    fn floats_are_short_and_exact() {
        let float = |bits| Number::Float { bits };
        check("double", float(64), 0.1f64.to_bits().into(), "0.1");
        check("double", float(64), (-0.0f64).to_bits().into(), "-0.0");
        check("float", float(32), 1e-10f32.to_bits().into(), "1e-10f");
        check("double", float(64), 0xfff0 << 48 | 1, "-__builtin_nans(\"0x1\")");
        check("long double", float(80), float(80).from_f64(2.5), "2.5L");
        check("long double", float(80), float(80).from_f64(0.1), "0x1.999999999999ap-4L");
    }
}
