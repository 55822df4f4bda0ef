//! The options that say what to cover.

use casewright_model::GoalKind;
use clap::ValueEnum;

#[derive(clap::Args)]
pub struct GoalArgs {
    /// What to cover
    #[arg(long = "goal", value_name = "GOAL", default_values = ["branch", "mcdc"], ignore_case = true)]
    goals: Vec<Goal>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Goal {
    Branch,
    Mcdc,
}

impl GoalArgs {
    pub fn kinds(&self) -> Vec<GoalKind> {
        let kind = |goal: &Goal| match goal {
            Goal::Branch => GoalKind::Branch,
            Goal::Mcdc => GoalKind::Mcdc,
        };
        self.goals.iter().map(kind).collect()
    }
}
