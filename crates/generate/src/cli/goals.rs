//! The options that say what to cover.

use casewright_model::GoalKind;
use clap::ValueEnum;

#[derive(clap::Args)]
pub struct GoalArgs {
    /// What to cover
    #[arg(long = "goal", value_name = "GOAL", default_values = ["branch", "mcdc", "mutants"], ignore_case = true)]
    goals: Vec<Goal>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Goal {
    /// Each outcome of each condition
    Branch,
    /// Each condition deciding its decision by itself
    Mcdc,
    /// Branches, and then small faults that the tests should catch
    Mutants,
    /// Each use of a variable, from each definition that can reach it
    AllUses,
    /// Prime paths, the most critical first
    Path,
    /// The inputs that take the most steps or memory
    WorstCase,
}

impl GoalArgs {
    pub fn kinds(&self) -> Vec<GoalKind> {
        let kind = |goal: &Goal| match goal {
            Goal::Branch => &[GoalKind::Branch][..],
            Goal::Mcdc => &[GoalKind::Mcdc],
            Goal::AllUses => &[GoalKind::AllUses],
            Goal::Path => &[GoalKind::Path],
            Goal::WorstCase => &[GoalKind::WorstCase],
            Goal::Mutants => &[GoalKind::Branch, GoalKind::Mutant],
        };
        let mut kinds: Vec<GoalKind> = self.goals.iter().flat_map(kind).copied().collect();
        kinds.sort_by_key(|&kind| kind as u8);
        kinds.dedup();
        kinds
    }
}
