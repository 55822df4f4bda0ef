//! Gives effort to whichever of several methods has lately been paying off.

/// Each arm keeps this share of an even split, since its luck may turn.
const FLOOR: f64 = 0.45;

#[derive(Clone, Copy, Default)]
struct Arm {
    prior: f64,
    reward: f64,
    cost: f64,
    /// Its cost so far, weighed by its share at the time.
    served: f64,
}

pub struct Bandit {
    arms: Vec<Arm>,
    /// The cost over which old results fade.
    memory: f64,
}

impl Bandit {
    /// `priors` are the arms' shares while none pays.
    pub fn new(priors: &[f64], memory: f64) -> Self {
        Self { arms: priors.iter().map(|&prior| Arm { prior, ..Arm::default() }).collect(), memory }
    }

    pub fn choose(&self) -> usize {
        (0..self.arms.len()).min_by(|&a, &b| self.arms[a].served.total_cmp(&self.arms[b].served)).unwrap_or(0)
    }

    pub fn report(&mut self, chosen: usize, reward: f64, cost: f64) {
        let kept = (-cost / self.memory).exp();
        for arm in &mut self.arms {
            (arm.reward, arm.cost) = (arm.reward * kept, arm.cost * kept);
        }
        self.arms[chosen].reward += reward;
        self.arms[chosen].cost += cost;
        let merit = |arm: &Arm| arm.prior * (arm.reward + 0.3) / (arm.cost + self.memory * arm.prior);
        let total: f64 = self.arms.iter().map(|arm| merit(arm) * arm.prior).sum();
        let arm = &self.arms[chosen];
        let share = FLOOR * arm.prior + (1.0 - FLOOR) * merit(arm) * arm.prior / total;
        self.arms[chosen].served += cost / share;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arm_that_pays_gets_most_and_the_other_is_not_starved() {
        let (mut bandit, mut pulls) = (Bandit::new(&[0.5, 0.5], 100.0), [0, 0]);
        for _ in 0..1000 {
            let arm = bandit.choose();
            pulls[arm] += 1;
            bandit.report(arm, arm as f64, 1.0);
        }
        assert!((200..300).contains(&pulls[0]), "{pulls:?}");
    }
}
