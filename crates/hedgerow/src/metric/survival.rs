//! The metric of times that may be censored.

use super::Outcomes;
use crate::loss::Goal;

/// The weight of the rows so far at each rank of risk, as a Fenwick tree.
struct Survivors(Vec<f64>);

impl Survivors {
    fn add(&mut self, mut rank: usize, weight: f64) {
        while let Some(sum) = self.0.get_mut(rank) {
            *sum += weight;
            rank |= rank + 1;
        }
    }

    fn below(&self, rank: usize) -> f64 {
        let ends = std::iter::successors(Some(rank), |&end| Some(end & end.checked_sub(1)?));
        ends.filter_map(|end| Some(self.0[end.checked_sub(1)?])).sum()
    }
}

/// Compares each event with the rows that are known to have outlasted it. Equal predictions count half.
pub fn concordance(&Outcomes { predictions, goal, truth }: &Outcomes) -> f64 {
    let risk = |row: usize| if *goal == Goal::Hazard { predictions[row] } else { -predictions[row] };
    let mut by_risk: Vec<(f64, usize)> = (0..truth.rows()).map(|row| (risk(row), row)).collect();
    by_risk.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut ranks, mut levels) = (vec![0; truth.rows()], 0);
    for tie in by_risk.chunk_by(|a, b| a.0 == b.0) {
        tie.iter().for_each(|&(_, row)| ranks[row] = levels);
        levels += 1;
    }
    let (runs, mut survivors) = (truth.runs(), Survivors(vec![0.0; levels]));
    let (mut concordant, mut pairs) = (0.0, 0.0);
    for id in 0..runs.len() {
        let those = |event: f64| {
            let rows = runs.rows_of(id).iter().map(|&row| row as usize).filter(move |&row| truth.more[0][row] == event);
            rows.map(|row| (ranks[row], truth.weight(row)))
        };
        // A row that is censored at the time of an event has outlasted it.
        those(0.0).for_each(|(rank, weight)| survivors.add(rank, weight));
        for (rank, weight) in those(1.0) {
            concordant += weight * (survivors.below(rank) + survivors.below(rank + 1)) / 2.0;
            pairs += weight * survivors.below(levels);
        }
        those(1.0).for_each(|(rank, weight)| survivors.add(rank, weight));
    }
    concordant / pairs
}
