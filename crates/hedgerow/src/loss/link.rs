//! From raw scores to predictions.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::kernel::math::{exp, larger, ln};
use crate::kernel::select::leaders;
use crate::kernel::{TILE, Tile, vectorized};
use crate::threads::Team;

/// How raw scores become predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The score is the prediction.
    Identity,
    /// The score is the log-odds of the second of two classes.
    Logit,
    /// The scores are the classes' log-probabilities, up to a constant.
    Softmax,
    /// The scores are the classes' probabilities, or just the second's if there are two.
    Probability,
    /// Each score is the logarithm of its prediction.
    Log,
    /// Each score is the log-odds of its prediction.
    Sigmoid,
    /// The predictions are the scores in ascending order, so that quantiles never cross.
    Sorted,
}

impl Link {
    /// The number of values predicted for a row that has so many scores.
    pub(crate) fn width(self, outputs: usize) -> usize {
        if matches!((self, outputs), (Self::Logit | Self::Probability, 1)) { 2 } else { outputs }
    }

    /// Turns one tile's scores, a tile an output, into predictions for as many rows as `out` has room for.
    pub(crate) fn predict(self, scores: &[Tile], out: &mut [f64]) {
        let mut predictions = vec![[0.0; TILE]; self.width(scores.len())];
        self.apply(scores, &mut predictions);
        for (at, tile) in predictions.iter().enumerate() {
            out[at..].iter_mut().step_by(predictions.len()).zip(tile).for_each(|(out, &value)| *out = value);
        }
        self.order(out, scores.len());
    }

    /// Writes the place of each row's highest prediction, or of the first that ties for it.
    pub(crate) fn choose(self, scores: &[Tile], out: &mut [u32]) {
        // A softmax keeps scores in order, unless they are so close that it rounds them alike.
        let is_clear = |(_, leads): &(_, Tile)| leads[..out.len()].iter().all(|&lead| lead > 1e-12);
        let (places, _) = (self == Self::Softmax).then(|| leaders(scores)).filter(is_clear).unwrap_or_else(|| {
            let mut predictions = vec![[0.0; TILE]; self.width(scores.len())];
            self.apply(scores, &mut predictions);
            leaders(&predictions)
        });
        out.iter_mut().zip(places).for_each(|(out, place)| *out = place as u32);
    }

    /// Turns one row's scores into its predictions.
    pub(crate) fn predict_row(self, scores: &[f64], out: &mut Vec<f64>) {
        out.resize(self.width(scores.len()), 0.0);
        self.apply::<1>(scores.as_chunks().0, out.as_chunks_mut().0);
        self.order(out, scores.len());
    }

    /// What can be done for so many rows side by side.
    fn apply<const ROWS: usize>(self, scores: &[[f64; ROWS]], predictions: &mut [[f64; ROWS]]) {
        match (self, predictions) {
            (Self::Logit, [no, yes]) => vectorized!(_ => for (row, &score) in scores[0].iter().enumerate() {
                (no[row], yes[row], _) = odds(score);
            }),
            (Self::Softmax, probabilities) => _ = softmax(scores, probabilities),
            (Self::Probability, [no, yes]) if scores.len() == 1 => {
                *yes = scores[0].map(|share| share.clamp(0.0, 1.0));
                *no = yes.map(|share| 1.0 - share);
            }
            (Self::Log | Self::Sigmoid, predictions) => {
                let pairs = predictions.as_flattened_mut().iter_mut().zip(scores.as_flattened());
                match self {
                    Self::Log => vectorized!(_ => pairs.for_each(|(mean, &score)| *mean = exp(score))),
                    _ => vectorized!(_ => pairs.for_each(|(chance, &score)| *chance = odds(score).1)),
                }
            }
            (_, predictions) => predictions.copy_from_slice(scores),
        }
    }

    fn order(self, predictions: &mut [f64], width: usize) {
        if self == Self::Sorted {
            predictions.chunks_mut(width).for_each(|row| row.sort_unstable_by(f64::total_cmp));
        }
    }

    /// The predictions, row after row, from scores that lie tile after tile and output after output within each.
    pub(crate) fn predict_rows(self, scores: &[Tile], outputs: usize, rows: usize, team: &Team) -> Result<Vec<f64>> {
        let width = self.width(outputs);
        let mut predictions = vec![0.0; rows * width];
        let tiles = scores.chunks(outputs).zip(predictions.chunks_mut(TILE * width));
        team.for_each(tiles, |(scores, out)| self.predict(scores, out))?;
        Ok(predictions)
    }
}

/// The probabilities of the two classes, each to full precision however small, and 1 + e^-|score|.
#[inline(always)]
pub(super) fn odds(score: f64) -> (f64, f64, f64) {
    odds_at(score, odds_ratio(score))
}

/// The probability of the less likely class over that of the likelier.
#[inline(always)]
pub(super) fn odds_ratio(score: f64) -> f64 {
    exp(-score.abs())
}

/// [`odds`], given that ratio.
#[inline(always)]
pub(super) fn odds_at(score: f64, ratio: f64) -> (f64, f64, f64) {
    let likelier = 1.0 / (1.0 + ratio);
    let (no, yes) = if score >= 0.0 { (ratio * likelier, likelier) } else { (likelier, ratio * likelier) };
    (no, yes, 1.0 + ratio)
}

/// Writes the classes' probabilities, and returns the logarithm of the sum of e^score.
pub(super) fn softmax<const ROWS: usize>(scores: &[[f64; ROWS]], probabilities: &mut [[f64; ROWS]]) -> [f64; ROWS] {
    vectorized!(_ => {
        let (mut highest, mut sums) = (scores[0], [0.0; ROWS]);
        for scores in &scores[1..] {
            for row in 0..ROWS {
                highest[row] = larger(highest[row], scores[row]);
            }
        }
        for (scores, probabilities) in scores.iter().zip(&mut *probabilities) {
            for row in 0..ROWS {
                probabilities[row] = exp(scores[row] - highest[row]);
                sums[row] += probabilities[row];
            }
        }
        for row in 0..ROWS {
            (highest[row], sums[row]) = (highest[row] + ln(sums[row]), 1.0 / sums[row]);
        }
        for probabilities in probabilities {
            for row in 0..ROWS {
                probabilities[row] *= sums[row];
            }
        }
        highest
    })
}
