//! Why a job could not be done.

use std::{fmt, io};

#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    /// The model or the request is unusable. The text names the file, the element and the cause.
    Input(String),
    /// The model is sound, but a stop condition can no longer be met.
    Stuck(String),
    /// Whoever read the output has gone.
    ClosedPipe,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error::Input`] made from a format string.
macro_rules! refuse {
    ($($format:tt)*) => { return Err($crate::error::Error::Input(format!($($format)*))) };
}
pub(crate) use refuse;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Input(text) | Self::Stuck(text) => f.write_str(text),
            Self::ClosedPipe => f.write_str("the output was closed"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Input(error.to_string()),
        }
    }
}
