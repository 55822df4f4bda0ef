//! Giving the cells that coverage does not need to the values that the user weighted.

use fastrand::Rng;

use super::coverage::Coverage;
use super::instance::{Array, Instance};
use crate::rules::Repair;

pub fn apply_preferences(instance: &Instance, wanted: &[u8], rows: Array, rng: &mut Rng) -> Array {
    let preferences = &instance.problem.preferences;
    if preferences.iter().all(Vec::is_empty) {
        return rows;
    }
    let mut coverage = Coverage::new(instance, &rows, wanted.iter().map(|&wanted| wanted.into()).collect());
    let mut repair = Repair::new(&instance.rules);
    for (column, likings) in preferences.iter().enumerate().filter(|(_, likings)| !likings.is_empty()) {
        let total: u64 = likings.iter().map(|&liking| u64::from(liking)).sum();
        for row in 0..rows.len() {
            let mut ticket = rng.u64(..total);
            let drawn =
                likings.iter().take_while(|&&l| ticket.checked_sub(l.into()).map(|t| ticket = t).is_some());
            let symbol = instance.symbols.symbol(column, drawn.count() as u32);
            let span = row * coverage.width..(row + 1) * coverage.width;
            let (cells, losses) = (&mut coverage.cells[span.clone()], &coverage.losses[span]);
            let costs_nothing = repair.force(cells, &[symbol], losses, 0, rng);
            repair.undo(cells);
            if costs_nothing {
                coverage.change(row, &repair.changes.iter().map(|change| change.new).collect::<Vec<_>>());
            }
        }
    }
    coverage.rows()
}
