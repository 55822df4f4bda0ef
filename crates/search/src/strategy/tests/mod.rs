//! What every strategy must do. Each one's own file tests what sets it apart.

pub mod bench;
mod contract;
mod parsing;
