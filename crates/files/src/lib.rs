//! Reading users' text, and writing our files without ever harming theirs.

mod batch;
mod generated;
mod text;
mod time;

pub use batch::{finish_batch, write_batch};
pub use generated::{STAMP, check_replaceable, digest, is_current, write_generated};
pub use text::{is_slip_for, nearest_name, read_text};
pub use time::parse_time;
