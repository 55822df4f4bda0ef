//! Reading users' text, and writing our files without ever harming theirs.

mod batch;
mod generated;
mod numbers;
mod text;
mod words;

pub use batch::{finish_batch, write_batch};
pub use generated::{STAMP, check_replaceable, digest, is_current, write_generated};
pub use numbers::{parse_percentage, parse_time};
pub use text::read_text;
pub use words::{counted, escape_markup, is_slip_for, nearest_name, suggestion};
