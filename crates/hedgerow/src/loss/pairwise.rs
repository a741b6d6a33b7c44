//! RankNet's loss (Burges and others, 2005): the mean log loss on the order of a query's pairs of unequal relevance.
//!
//! So that a long query does not cost the square of its length, its rows meet only a few dozen *opponents*. Each stands
//! for some rows of one relevance and neighbouring scores.

use super::query::{self, Query};
use super::{Curvature, Loss, Setup, Shape};
use crate::kernel::math::{exp, ln};
use crate::kernel::vectorized;

/// A query of up to this many rows has every pair counted exactly.
const OPPONENTS: usize = 32;

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    (setup.shape == Shape::Queries).then(|| query::loss(Curvature::Exact, judge))
}

#[derive(Default)]
struct Scratch {
    /// The relevances and scores, in order of both.
    sorted: Vec<(f64, f64)>,
    blocks: Vec<Block>,
}

/// Eight rows, with their sums over opponents. A lane without a row has a relevance of NaN.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Block {
    relevances: [f64; 8],
    /// e^score.
    odds: [f64; 8],
    /// Over the opponents that are more relevant: the loss, and their rows.
    values: [f64; 8],
    counts: [f64; 8],
    gradients: [f64; 8],
    hessians: [f64; 8],
}

impl Block {
    #[inline(always)]
    fn meet(&mut self, count: f64, relevance: f64, odds: f64) {
        let mut theirs = [0.0; 8];
        for (lane, theirs) in theirs.iter_mut().enumerate() {
            let (own, inverse) = (self.relevances[lane], (self.odds[lane] + odds).recip());
            let ours = self.odds[lane] * inverse;
            *theirs = odds * inverse;
            self.gradients[lane] +=
                count * (if own < relevance { ours } else { 0.0 } - if own > relevance { *theirs } else { 0.0 });
            self.hessians[lane] += if own == relevance { 0.0 } else { count * ours * *theirs };
        }
        // Each pair is met from both sides, and its loss is taken from the less relevant.
        if self.relevances[7] < relevance || self.relevances[7].is_nan() {
            for (lane, theirs) in theirs.into_iter().enumerate() {
                let count = if self.relevances[lane] < relevance { count } else { 0.0 };
                (self.values[lane], self.counts[lane]) =
                    (self.values[lane] - count * ln(theirs), self.counts[lane] + count);
            }
        }
    }
}

fn judge(query: &mut Query, Scratch { sorted, blocks }: &mut Scratch, weight: f64, entries: &mut [[f64; 3]]) -> f64 {
    let Query { relevances, scores, .. } = query;
    sorted.clear();
    sorted.extend(relevances.iter().copied().zip(scores.iter().copied()));
    sorted.chunk_by_mut(|a, b| a.0 == b.0).for_each(|grade| grade.sort_unstable_by(|a, b| a.1.total_cmp(&b.1)));
    let (size, has_many_grades) = (sorted.len().div_ceil(OPPONENTS), relevances.chunk_by(f64::eq).count() > OPPONENTS);
    let opponents = sorted.chunk_by(|a, b| a.0 == b.0 || has_many_grades).flat_map(|grade| grade.chunks(size));

    blocks.clear();
    blocks.extend(relevances.chunks(8).zip(scores.chunks(8)).map(|(relevances, scores)| {
        let mut block = Block { relevances: [f64::NAN; 8], ..Block::default() };
        block.relevances[..scores.len()].copy_from_slice(relevances);
        block.odds[..scores.len()].copy_from_slice(scores);
        block
    }));
    vectorized!(_ => {
        for odds in blocks.iter_mut().map(|block| &mut block.odds) {
            for odds in odds {
                *odds = exp(*odds);
            }
        }
        for opponent in opponents {
            let (count, relevance) = (opponent.len() as f64, opponent[opponent.len() / 2].0);
            let odds = exp(opponent.iter().map(|(_, score)| score).sum::<f64>() / count);
            for block in blocks.iter_mut() {
                if block.relevances[0] != relevance || block.relevances[7] != relevance {
                    block.meet(count, relevance, odds);
                }
            }
        }
    });
    let pairs = blocks.iter().flat_map(|block| block.counts).sum::<f64>().max(1.0);
    for (entry, (block, lane)) in
        entries.iter_mut().zip(blocks.iter().flat_map(|block| (0..8).map(move |lane| (block, lane))))
    {
        *entry = [0.0, block.gradients[lane] * (weight / pairs), block.hessians[lane] * (weight / pairs)];
    }
    blocks.iter().flat_map(|block| block.values).sum::<f64>() / pairs
}
