//! LambdaMART (Burges, 2010): log loss on pairs, each weighted by how much swapping it would change NDCG.
//!
//! A pair counts if one of its rows is among the first `top_k`. The value is 1 - NDCG over those ranks, which the
//! steps lower without being its gradient.

use std::f64::consts::LN_2;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::query::{self, Query};
use super::{Curvature, Loss, Setup, Shape};
use crate::kernel::math::{exp, ln};
use crate::kernel::vectorized;

/// A pair's weight is divided by this plus the gap between its scores, so that pairs that are about to swap count most.
const LEAST_GAP: f64 = 0.01;

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    let top_k = setup.settings.top_k;
    let judge = move |query: &mut Query, blocks: &mut Vec<Block>, _, entries: &mut [[f64; 3]]| {
        query.rank();
        lambdas(query, top_k, blocks, entries);
        (1.0 - query.ndcg(top_k)).max(0.0)
    };
    (setup.shape == Shape::Queries).then(|| query::loss(Curvature::Surrogate, judge))
}

/// The rows at eight ranks.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Block {
    scores: [f64; 8],
    /// e^score.
    odds: [f64; 8],
    gains: [f64; 8],
    discounts: [f64; 8],
    gradients: [f64; 8],
    hessians: [f64; 8],
}

fn lambdas(query: &Query, top_k: usize, blocks: &mut Vec<Block>, entries: &mut [[f64; 3]]) {
    // A lane without a row has a discount above every other, which keeps it out of all pairs.
    blocks.clear();
    blocks.resize(query.len().div_ceil(8), Block { discounts: [2.0; 8], ..Block::default() });
    for (rank, &discount) in query.discounts().iter().enumerate() {
        let (block, lane, row) = (&mut blocks[rank / 8], rank % 8, query.row_at(rank));
        (block.scores[lane], block.gains[lane], block.discounts[lane]) =
            (query.scores[row], query.gains[row], discount);
    }
    let all_tie = query.scores[query.row_at(query.len() - 1)] == 0.0;
    let total =
        vectorized!(simd => add_pairs(simd, blocks, top_k.min(query.len()), if all_tie { 1.0 } else { LEAST_GAP }));

    // A query's pull grows only as the logarithm of its pairs', so that long queries do not drown the rest.
    let ideal = query.ideal_gain(top_k);
    let factor = if total > 0.0 { ln(1.0 + 2.0 * total / ideal) / LN_2 / (2.0 * total) } else { 0.0 };
    // Rows of equal score and relevance share their results, since only the order of the table set them apart.
    for mut tie in query.ties() {
        while let Some(first) = tie.next() {
            let relevance = |rank: usize| query.relevances[query.row_at(rank)];
            tie.start += tie.clone().take_while(|&rank| relevance(rank) == relevance(first)).count();
            let sums = (first..tie.start).fold([0.0; 2], |[gradient, hessian], rank| {
                [gradient + blocks[rank / 8].gradients[rank % 8], hessian + blocks[rank / 8].hessians[rank % 8]]
            });
            let share = if tie.start == first + 1 { factor } else { factor / (tie.start - first) as f64 };
            (first..tie.start).for_each(|rank| entries[query.row_at(rank)] = [0.0, sums[0] * share, sums[1] * share]);
        }
    }
}

/// Pairs each of the leading ranks with all later ones. Returns the sum of the pairs' pulls.
#[inline(always)]
fn add_pairs<S: Simd>(simd: S, blocks: &mut [Block], leaders: usize, least_gap: f64) -> f64 {
    let (load, zero) = (
        #[inline(always)]
        |lanes: &[f64; 8]| f64x8::load_array_ref(simd, lanes),
        f64x8::splat(simd, 0.0),
    );
    for block in blocks.iter_mut() {
        for lane in 0..8 {
            // Odds this small can still be squared.
            block.odds[lane] = exp(block.scores[lane].max(-300.0));
        }
    }
    let mut total = zero;
    for rank in 0..leaders {
        let (leader, lane) = (&blocks[rank / 8], rank % 8);
        let [score, odds, gain, discount] =
            [leader.scores[lane], leader.odds[lane], leader.gains[lane], leader.discounts[lane]];
        let [score, odds, gain, discount] = [
            f64x8::splat(simd, score),
            f64x8::splat(simd, odds),
            f64x8::splat(simd, gain),
            f64x8::splat(simd, discount),
        ];
        let (mut gradient, mut hessian) = (zero, zero);
        for block in &mut blocks[(rank + 1) / 8..] {
            let (their_odds, lead) = (load(&block.odds), gain - load(&block.gains));
            let (both, gap) = (odds + their_odds, (score - load(&block.scores)).abs() + least_gap);
            // The change in DCG over the gap and the squared odds: one division serves the gradient and the hessian.
            let weight = lead * (discount - load(&block.discounts)).max(0.0) / (gap * both * both);
            let pull = weight * both * lead.simd_gt(0.0).select(their_odds, odds);
            let stiffness = weight.abs() * odds * their_odds;
            (load(&block.gradients) + pull).store_array(&mut block.gradients);
            (load(&block.hessians) + stiffness).store_array(&mut block.hessians);
            (gradient, hessian, total) = (gradient - pull, hessian + stiffness, total + pull.abs());
        }
        blocks[rank / 8].gradients[lane] += gradient.to_array().iter().sum::<f64>();
        blocks[rank / 8].hessians[lane] += hessian.to_array().iter().sum::<f64>();
    }
    total.to_array().iter().sum()
}
