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
}
