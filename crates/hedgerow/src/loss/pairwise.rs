//! RankNet's loss (Burges and others, 2005): the mean log loss on the order of a query's pairs of unequal relevance.
//!
//! So that a long query does not cost the square of its length, its rows meet only a few dozen *opponents*. Each stands
//! for some rows of one relevance and neighbouring scores.

use super::query::{self, Query};
use super::{Curvature, Loss, Setup, Shape};
use crate::kernel::math::{exp, larger, ln};
use crate::kernel::vectorized;

/// A query of up to this many rows has every pair counted exactly.
const OPPONENTS: usize = 32;

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    (setup.shape == Shape::Queries).then(|| query::loss(Curvature::Exact, judge))
}

#[derive(Default)]
struct Scratch {
    sorted: Vec<(f64, f64)>,
    /// For each row: e^score, then the sums over its opponents of the loss, its gradient and hessian, and their rows.
    columns: [Vec<f64>; 5],
}

fn judge(query: &mut Query, Scratch { sorted, columns }: &mut Scratch, weight: f64, entries: &mut [[f64; 3]]) -> f64 {
    let Query { relevances, scores, .. } = query;
    scores.iter_mut().for_each(|score| *score = larger(*score, -700.0));
    sorted.clear();
    sorted.extend(relevances.iter().copied().zip(scores.iter().copied()));
    let (rows, grades) = (sorted.len(), relevances.chunk_by(f64::eq).count());
    sorted.chunk_by_mut(|a, b| a.0 == b.0).for_each(|grade| grade.sort_unstable_by(|a, b| a.1.total_cmp(&b.1)));
    let opponents = sorted
        .chunk_by(|a, b| a.0 == b.0 || grades > OPPONENTS)
        .flat_map(|grade| grade.chunks(rows.div_ceil(OPPONENTS)));

    columns.iter_mut().for_each(|column| (column.clear(), column.resize(rows.next_multiple_of(8), 0.0)).1);
    let [odds, values, gradients, hessians, counts] = columns.each_mut().map(|column| &mut column[..rows]);
    let (relevances, scores) = (&relevances[..rows], &scores[..rows]);
    vectorized!(_ => {
        odds.iter_mut().zip(scores).for_each(|(odds, &score)| *odds = exp(score));
        for opponent in opponents {
            let (count, relevance) = (opponent.len() as f64, opponent[opponent.len() / 2].0);
            let score = opponent.iter().map(|(_, score)| score).sum::<f64>() / count;
            let their_odds = exp(score);
            for row in 0..rows {
                let (count, wins) = (if relevances[row] == relevance { 0.0 } else { count }, relevances[row] > relevance);
                let (both, winner) = (odds[row] + their_odds, if wins { scores[row] } else { score });
                let (ours, theirs) = (odds[row] * both.recip(), their_odds * both.recip());
                values[row] += count * (ln(both) - winner);
                gradients[row] += count * if wins { -theirs } else { ours };
                (hessians[row], counts[row]) = (hessians[row] + count * ours * theirs, counts[row] + count);
            }
        }
    });
    // Every pair has been met from both sides.
    let meetings = counts.iter().sum::<f64>().max(1.0);
    for (row, entry) in entries.iter_mut().enumerate() {
        *entry = [0.0, gradients[row] * (2.0 * weight / meetings), hessians[row] * (2.0 * weight / meetings)];
    }
    values.iter().sum::<f64>() / meetings
}
