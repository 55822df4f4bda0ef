//! The ways of deciding what to try next. Each shares one runner, archive and set of variations.

mod auto;
mod seeds;

use crate::{Search, Stop};

pub trait Strategy {
    /// Does a small piece of work: at most a few thousand runs. `Stop` may cut it short at any run,
    /// and `step` may be called again afterwards.
    fn step(&mut self, search: &mut Search) -> Result<(), Stop>;
}

type Maker = fn(&Search) -> Box<dyn Strategy>;

const STRATEGIES: &[(&str, Maker)] =
    &[("auto", |search| Box::new(auto::Auto::new(search))), ("symbolic", |_| Box::<seeds::Seeds>::default())];

pub fn strategy_names() -> impl Iterator<Item = &'static str> {
    STRATEGIES.iter().map(|(name, _)| *name)
}

pub fn strategy_named(name: &str, search: &Search) -> Option<Box<dyn Strategy>> {
    STRATEGIES.iter().find(|(known, _)| *known == name).map(|(_, make)| make(search))
}
