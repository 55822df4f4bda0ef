//! The memory that code under test can reach.

pub mod globals;
pub mod heap;
pub mod shadow;
pub mod space;
