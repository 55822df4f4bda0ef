//! Guards and actions: JavaScript, run for real in a walk and simulated for planning.

mod analysis;
mod engine;
mod program;
mod simulator;
pub mod tokens;

pub use program::{Program, Variables};
pub use simulator::{MEMORY_BUDGET, Simulator, Valuation};
