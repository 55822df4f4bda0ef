//! What several strategies are built from.

mod crossover;
mod encoding;
mod fitness;
mod frontier;
mod guided;
mod moves;
mod population;
mod selection;
mod tidy;
mod uniform;
mod weights;

pub use crossover::{Crossover, blend, cross};
pub use encoding::Encoding;
pub use fitness::{Fitness, Objective};
pub use frontier::{Frontier, price};
pub use guided::{Chase, Guided, Method};
pub use moves::Moves;
pub use population::{Breeding, Member, Population};
pub use tidy::Tidy;
pub use uniform::{Coordinates, uniform_test};
