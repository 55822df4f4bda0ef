//! Putting a name into the spelling of a type.

/// Where the name goes in a type such as `int (*)(int)` or `char[4]`.
fn name_position(spelling: &str) -> usize {
    let mut depth = 0;
    for (at, c) in spelling.char_indices() {
        let operand = || {
            ["typeof", "__typeof__", "_Atomic", "_BitInt", "__attribute__"]
                .iter()
                .any(|word| spelling[..at].trim_end().ends_with(word))
        };
        match c {
            '(' if depth > 0 || operand() => depth += 1,
            ')' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            '(' if spelling[at + 1..].starts_with('*') => {}
            '(' | ')' | '[' => return at,
            _ => {}
        }
    }
    spelling.len()
}

/// Declares `declarator`, which is a name with any `*` or `[n]` of its own, to be of this type.
pub fn declare(spelling: &str, declarator: &str) -> String {
    let (before, after) = spelling.split_at(name_position(spelling));
    let binds_tighter = declarator.starts_with('*') && after.starts_with(['[', '(']);
    let declarator = if binds_tighter { format!("({declarator})") } else { declarator.to_owned() };
    let before = before.trim_end();
    let joined = before.ends_with(['*', '(']) || declarator.starts_with('[');
    format!("{before}{}{declarator}{after}", if joined { "" } else { " " })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_goes_inside_the_type() {
        for (spelling, declarator, declaration) in [
            ("unsigned int", "x", "unsigned int x"),
            ("const char *", "x[2]", "const char *x[2]"),
            ("int (*)(int)", "x", "int (*x)(int)"),
            ("int (*const *)(int (*)[2])", "x", "int (*const *x)(int (*)[2])"),
            ("uint8_t[12]", "x[9]", "uint8_t x[9][12]"),
            ("uint8_t[12]", "*x", "uint8_t (*x)[12]"),
            ("int", "[3]", "int[3]"),
            ("__typeof__(*(handle)0)", "x", "__typeof__(*(handle)0) x"),
        ] {
            assert_eq!(declare(spelling, declarator), declaration);
        }
    }
}
