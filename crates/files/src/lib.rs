//! Reading users' text, and writing our files without ever harming theirs.

mod generated;
mod text;

pub use generated::{STAMP, check_replaceable, write_generated};
pub use text::{nearest_name, read_text};
