//! The ways of deciding what to try next. Each shares one runner, archive and set of variations.
//!
//! One file holds one strategy; `parts` holds what several of them are built from.

mod aco;
mod anneal;
mod art;
mod auto;
mod avm;
mod ga;
mod mosa;
mod parameters;
mod parts;
mod random;
mod scatter;
mod seeds;
mod tabu;
#[cfg(test)]
mod tests;

use self::parameters::{Parameters, unknown};
use self::parts::Guided;
use crate::{Search, Stop};

pub trait Strategy {
    /// Does a small piece of work: at most a few thousand runs. `Stop` may cut it short at any run,
    /// and `step` may be called again afterwards.
    fn step(&mut self, search: &mut Search) -> Result<(), Stop>;
}

/// A strategy whose parameters have been read, waiting for a search to work on.
type Prepared = Box<dyn FnOnce(&Search) -> Box<dyn Strategy>>;
type Reader = fn(&mut Parameters) -> Prepared;

const STRATEGIES: &[(&str, Reader)] = &[
    ("auto", |_| Box::new(|search| Box::new(auto::Auto::new(search)))),
    ("symbolic", |_| Box::new(|_| Box::<seeds::Seeds>::default())),
    ("random", |_| Box::new(|search| Box::new(random::Random::new(search)))),
    ("art", art::Art::prepare),
    ("tabu", Guided::<tabu::Tabu>::prepare),
    ("scatter", Guided::<scatter::Scatter>::prepare),
    ("ga", Guided::<ga::Ga>::prepare),
    ("anneal", Guided::<anneal::Anneal>::prepare),
    ("aco", Guided::<aco::Colony>::prepare),
    ("avm", Guided::<avm::Avm>::prepare),
    ("mosa", mosa::Mosa::prepare),
];

pub fn strategy_names() -> impl Iterator<Item = &'static str> {
    STRATEGIES.iter().map(|(name, _)| *name)
}

/// Checks `NAME` or `NAME:KEY=VALUE,...`, and gives it back in lower case and without blanks.
pub fn parse_strategy(text: &str) -> Result<String, String> {
    let text: String = text.split_whitespace().collect();
    let text = text.trim_end_matches([':', ',']).to_lowercase();
    prepare(&text).map(|_| text)
}

/// Nothing unless the text is one that [`parse_strategy`] gives.
pub fn strategy_named(text: &str, search: &Search) -> Option<Box<dyn Strategy>> {
    prepare(text).ok().map(|prepared| prepared(search))
}

fn prepare(text: &str) -> Result<Prepared, String> {
    let (name, parameters) = text.split_once(':').unwrap_or((text, ""));
    let Some((_, read)) = STRATEGIES.iter().find(|(known, _)| *known == name) else {
        return Err(unknown(name, "a strategy", &strategy_names().collect::<Vec<_>>()));
    };
    let mut parameters = Parameters::new(parameters)?;
    let prepared = read(&mut parameters);
    parameters.finish(name).map(|()| prepared)
}
