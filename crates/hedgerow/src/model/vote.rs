//! From one member's prediction to what it adds to a row's scores.

use serde::{Deserialize, Serialize};

use crate::kernel::math::ln;
use crate::metric::likeliest;

/// A prediction is a number, or a probability for each class. Two classes have one score, and more have one each.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vote {
    /// The prediction times this. For two classes, the second's probability.
    Scaled(f64),
    /// The same, once the likeliest class is given a probability of 1.
    Hard(f64),
    /// Discrete AdaBoost: the likeliest class's score gains this much on the others'.
    Discrete(f64),
    /// Real AdaBoost: each class's score gains its log-probability times the rate. A probability counts as at least
    /// the floor, since a member that is certain would otherwise overrule all others.
    Real { rate: f64, floor: f64 },
}

impl Vote {
    /// The number of scores that a prediction of so many values adds to.
    pub fn outputs(width: usize) -> usize {
        if width == 2 { 1 } else { width }
    }

    /// How much the member counts.
    pub fn weight(self) -> f64 {
        let (Self::Scaled(weight) | Self::Hard(weight) | Self::Discrete(weight) | Self::Real { rate: weight, .. }) =
            self;
        weight
    }

    /// Casts each of some predictions, which lie end to end.
    pub fn cast(self, predictions: &[f64], width: usize) -> Vec<f64> {
        if let (Self::Scaled(weight), 1) = (self, width) {
            return predictions.iter().map(|value| value * weight).collect();
        }
        let mut votes = Vec::with_capacity(predictions.len() / width * Self::outputs(width));
        predictions.to_vec().chunks_exact_mut(width).for_each(|prediction| votes.extend(self.cast_one(prediction)));
        votes
    }

    /// Casts one prediction where it lies.
    #[inline]
    pub fn cast_one(self, points: &mut [f64]) -> &[f64] {
        let width = points.len();
        match self {
            Self::Scaled(_) => {}
            Self::Real { floor, .. } => points.iter_mut().for_each(|point| *point = ln(point.max(floor))),
            Self::Hard(_) | Self::Discrete(_) => {
                let winner = likeliest(points);
                points.fill(0.0);
                points[winner] = 1.0;
            }
        }
        let origin = match self {
            Self::Scaled(_) | Self::Hard(_) => 0.0,
            _ if width == 2 => points[0],
            _ => points.iter().sum::<f64>() / width as f64,
        };
        let votes = &mut points[width - Self::outputs(width)..];
        votes.iter_mut().for_each(|point| *point = (*point - origin) * self.weight());
        votes
    }
}
