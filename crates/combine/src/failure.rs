//! Why a run ends without a result.

/// The exit statuses are PICT's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    TooLarge = 1,
    Output = 2,
    Usage = 3,
    Model = 4,
    Constraint = 5,
    Rows = 6,
}

#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Failure>;

impl Status {
    pub fn because(self, message: impl ToString) -> Failure {
        Failure { status: self, message: message.to_string() }
    }
}
