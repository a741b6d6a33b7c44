//! What a model said, beside what happened: the points of a residual or calibration plot.

use crate::loss::Goal;
use crate::metric::{Outcomes, likeliest};
use crate::{Dataset, Predictor, Result};

/// A prediction, and the value that it should be the mean of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Comparison {
    /// A number or a probability. For three or more classes it is that of the likeliest, and for several quantiles, the
    /// quantile's own level.
    pub predicted: f64,
    /// The target, or else 1 if the row had that class or was within that quantile.
    pub observed: f64,
    /// The row's weight.
    pub weight: f64,
}

impl Predictor<'_> {
    /// One for each row and target or quantile. Survival has none, since its times may be cut short.
    pub fn compare(&self, data: Dataset) -> Result<Vec<Comparison>> {
        self.judge(data, |outcomes @ Outcomes { predictions, goal, truth }| {
            let count = match goal {
                Goal::Hazard | Goal::Lifetime => 0,
                Goal::Class => 1,
                _ => outcomes.width(),
            };
            let compare = |at: usize| {
                let (row, output) = (at / count, at % count);
                let (values, target) =
                    (&predictions[row * outcomes.width()..][..outcomes.width()], truth.of_output(output)[row]);
                let (predicted, observed) = match (goal, values) {
                    (Goal::Class, &[_, chance]) => (chance, target),
                    (Goal::Class, _) => (values[likeliest(values)], f64::from(likeliest(values) as f64 == target)),
                    (Goal::Quantiles(levels), _) if levels.len() > 1 => {
                        (levels[output], f64::from(target <= values[output]))
                    }
                    _ => (values[output], target),
                };
                Comparison { predicted, observed, weight: truth.weight(row) }
            };
            Ok((0..truth.rows() * count).map(compare).collect())
        })
    }
}
