//! Text as users hand it over.

use std::path::Path;
use std::{fs, io};

use crate::generated::at;

/// Reads UTF-8, or UTF-16 with a byte order mark. Errors name the file and, for bad bytes, the line.
pub fn read_text(path: &Path) -> io::Result<String> {
    let bytes = fs::read(path).map_err(|error| at(path, &error))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = 1 + text.chars().take_while(|&c| c != '\u{fffd}').filter(|&c| c == '\n').count();
        let message = format!("{}:{line}: this is not UTF-8 text; save the file as UTF-8", path.display());
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(text.into_owned())
}

/// The known name that a mistyped one most likely stands for.
pub fn nearest_name<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= 0.4)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Whether `typed` is the name but for letter case and one slip of the fingers.
pub fn is_slip_for(typed: &str, name: &str) -> bool {
    strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()) <= 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> io::Result<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), bytes).unwrap();
        read_text(file.path())
    }

    #[test]
    fn byte_order_marks_are_honoured() {
        assert_eq!(read(b"\xef\xbb\xbfab").unwrap(), "ab");
        assert_eq!(read(b"\xff\xfea\0b\0").unwrap(), "ab");
    }

    #[test]
    fn bad_bytes_are_reported_with_their_line() {
        assert!(read(b"a\nb\xe9\n").unwrap_err().to_string().contains(":2: this is not UTF-8"));
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        assert_eq!(nearest_name("queue_psuh", ["queue_pop", "queue_push"]), Some("queue_push"));
        assert_eq!(nearest_name("zebra", ["queue_pop"]), None);
    }
}
