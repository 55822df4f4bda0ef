//! Character classes in the C locale, as functions and as the tables that glibc's macros read.

use casewright_ir::Binary;

use super::{Machine, Stop, Val};

/// In the order of their bits in glibc's table, before its two bytes are exchanged.
const CLASSES: [(&str, &[(u8, u8)]); 12] = [
    ("isupper", &[(b'A', b'Z')]),
    ("islower", &[(b'a', b'z')]),
    ("isalpha", &[(b'A', b'Z'), (b'a', b'z')]),
    ("isdigit", &[(b'0', b'9')]),
    ("isxdigit", &[(b'0', b'9'), (b'A', b'F'), (b'a', b'f')]),
    ("isspace", &[(b'\t', b'\r'), (b' ', b' ')]),
    ("isprint", &[(b' ', b'~')]),
    ("isgraph", &[(b'!', b'~')]),
    ("isblank", &[(b'\t', b'\t'), (b' ', b' ')]),
    ("iscntrl", &[(0, 0x1f), (0x7f, 0x7f)]),
    ("ispunct", &[(b'!', b'/'), (b':', b'@'), (b'[', b'`'), (b'{', b'~')]),
    ("isalnum", &[(b'0', b'9'), (b'A', b'Z'), (b'a', b'z')]),
];

fn class_bit(class: usize) -> u16 {
    (1u16 << class).swap_bytes()
}

fn classes_of(byte: u8) -> u32 {
    let holds = |&class: &usize| CLASSES[class].1.iter().any(|&(low, high)| (low..=high).contains(&byte));
    (0..CLASSES.len()).filter(holds).map(|class| u32::from(class_bit(class))).sum()
}

impl Machine<'_> {
    pub(super) fn ctype(&mut self, name: &str, arguments: &[Val]) -> Result<Option<Val>, Stop> {
        Ok(Some(match (name, arguments) {
            ("__ctype_b_loc", []) => self.character_table("classes", 2, classes_of)?,
            ("__ctype_tolower_loc", []) => {
                self.character_table("lower", 4, |it| it.to_ascii_lowercase().into())?
            }
            ("__ctype_toupper_loc", []) => {
                self.character_table("upper", 4, |it| it.to_ascii_uppercase().into())?
            }
            ("tolower", &[character]) => self.change_case(character, b'A'),
            ("toupper", &[character]) => self.change_case(character, b'a'),
            (_, &[character]) if let Some(class) = CLASSES.iter().position(|class| class.0 == name) => {
                let found = self.in_class(character, name);
                self.path.select(found, Val::int(class_bit(class).into()), Val::int(0))
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn in_class(&mut self, character: Val, name: &str) -> Val {
        let ranges = CLASSES.iter().filter(|class| class.0 == name).flat_map(|class| class.1);
        ranges.fold(Val::new(0, 1), |any, &(low, high)| {
            let within = self.path.within(character, low, high);
            self.path.binary(Binary::Or, any, within)
        })
    }

    /// Gives the other case to a letter of the alphabet that starts with `first`.
    pub(super) fn change_case(&mut self, character: Val, first: u8) -> Val {
        let (letter, other) =
            (self.path.within(character, first, first + 25), self.path.with(Binary::Xor, character, 0x20));
        self.path.select(letter, other, character)
    }

    /// The address of a pointer to a table that is indexed from -128 to 255.
    fn character_table(
        &mut self,
        name: &'static str,
        size: usize,
        entry: fn(u8) -> u32,
    ) -> Result<Val, Stop> {
        let make = |machine: &mut Self| {
            let (table, pointer) =
                (machine.memory.allocate(384 * size, 0, false)?, machine.memory.allocate(8, 0, false)?);
            for (slot, at) in machine.memory.overwrite(table, 384 * size)?.chunks_mut(size).zip(-128i32..) {
                slot.copy_from_slice(&entry(at as u8).to_le_bytes()[..size]);
            }
            machine.memory.store(&mut machine.path, pointer, Val::word(table + 128 * size as u64))?;
            Ok(pointer)
        };
        self.library_object(name, make).map(Val::word)
    }
}
