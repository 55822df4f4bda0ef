//! Adaptive random testing: inputs that are spread evenly find a failure sooner than random ones.
//!
//! [`PointStream`] is the best sequence of unit-cube points, and [`Recipe`] makes any of the others.
//! [`inputs`] turns points into values of a [`domain`], and [`evaluate`] measures a method.

pub mod cli;
mod cube;
pub mod domain;
pub mod evaluate;
pub mod inputs;
mod methods;
mod neighbours;
mod plots;
mod run;
mod stream;
mod table;

pub use cube::{Generator, to_unit};
pub use methods::{Method, Recipe};
pub use neighbours::{Edges, Recall};
pub use stream::PointStream;
