//! The listwise loss: how far the softmax of a query's scores is from its rows' shares of the gain (Cao and others,
//! 2007), as a Kullback-Leibler divergence.

use super::query::{self, Query};
use super::{Curvature, Loss, Setup, Shape};
use crate::kernel::math::{dot, exp, larger, ln};
use crate::kernel::vectorized;

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    (setup.shape == Shape::Queries).then(|| query::loss(Curvature::Exact, judge))
}

fn judge(query: &mut Query, odds: &mut Vec<f64>, weight: f64, entries: &mut [[f64; 3]]) -> f64 {
    let Query { gains, scores, .. } = query;
    odds.clone_from(scores);
    vectorized!(_ => odds.iter_mut().for_each(|odds| *odds = exp(*odds)));
    let (all_odds, all_gains) = (odds.iter().sum::<f64>(), gains.iter().sum::<f64>());
    let (per_odds, per_gain) = (all_odds.recip(), all_gains.recip());
    for ((entry, odds), gain) in entries.iter_mut().zip(&*odds).zip(&*gains) {
        let chance = odds * per_odds;
        *entry = [0.0, weight * (chance - gain * per_gain), weight * chance * (1.0 - chance)];
    }
    let surprise = |equals: &[f64]| equals.len() as f64 * equals[0] * ln(larger(equals[0] * per_gain, 1e-300));
    let entropy = -gains.chunk_by(f64::eq).map(surprise).sum::<f64>() * per_gain;
    larger(ln(all_odds) - dot(gains, scores) * per_gain - entropy, 0.0)
}
