//! C as text: literals, declarations and layout. Nothing here knows what a test is.

pub mod array;
pub mod declare;
pub mod number;
pub mod text;
pub mod wrap;
