//! Scores for people: how good some predictions are.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::kernel::math::ln;
use crate::threads::Team;

/// A measure of a model's predictions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The root of the mean squared error.
    Rmse,
    /// The mean absolute error.
    Mae,
    /// The share of the target's variance that is explained.
    R2,
    /// The mean negative logarithm of the probability given to the true class, which counts as at least 2e-16.
    LogLoss,
    /// The share of rows whose likeliest class is the true one.
    Accuracy,
    /// The area under the ROC curve; for three or more classes, its mean over each class against the rest.
    Auc,
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Predictions beside the truth.
pub(crate) struct Outcomes<'a> {
    /// Row after row: one number, or a probability for each class.
    pub predictions: &'a [f64],
    /// Numbers, or the positions of classes.
    pub targets: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

/// The position of the first largest probability.
pub(crate) fn likeliest(probabilities: &[f64]) -> usize {
    (1..probabilities.len())
        .fold(0, |best, class| if probabilities[class] > probabilities[best] { class } else { best })
}

impl Metric {
    /// The metrics that apply to a classifier, or else to a regressor.
    pub(crate) fn applicable(classification: bool) -> [Self; 3] {
        if classification { [Self::LogLoss, Self::Accuracy, Self::Auc] } else { [Self::Rmse, Self::Mae, Self::R2] }
    }

    /// Whether a better model scores higher.
    pub fn rises(self) -> bool {
        matches!(self, Self::R2 | Self::Accuracy | Self::Auc)
    }

    /// `None` where the metric is undefined: R² for a constant target, and AUC for one class.
    pub(crate) fn measure(self, outcomes: &Outcomes) -> Option<f64> {
        let squared_error = || outcomes.mean(|predicted, target| (predicted[0] - target).powi(2));
        let value = match self {
            Self::Rmse => squared_error().sqrt(),
            Self::Mae => outcomes.mean(|predicted, target| (predicted[0] - target).abs()),
            Self::R2 => {
                let origin = outcomes.targets[0];
                let mean = origin + outcomes.mean(|_, target| target - origin);
                1.0 - squared_error() / outcomes.mean(|_, target| (target - mean).powi(2))
            }
            Self::LogLoss => outcomes.mean(|chances, class| -ln(chances[class as usize].max(f64::EPSILON))),
            Self::Accuracy => outcomes.mean(|chances, class| f64::from(likeliest(chances) == class as usize)),
            Self::Auc if outcomes.width() == 2 => outcomes.auc(1),
            Self::Auc => {
                let areas = (0..outcomes.width()).map(|class| outcomes.auc(class)).filter(|area| area.is_finite());
                let (sum, count) = areas.fold((0.0, 0.0), |(sum, count), area| (sum + area, count + 1.0));
                sum / count
            }
        };
        value.is_finite().then_some(value)
    }
}

impl Outcomes<'_> {
    /// The metrics that apply and are defined.
    pub fn measure_all(&self, team: &Team) -> Result<Vec<(Metric, f64)>> {
        let measured =
            team.map(Metric::applicable(self.width() > 1), |metric| Some((metric, metric.measure(self)?)))?;
        Ok(measured.into_iter().flatten().collect())
    }

    fn width(&self) -> usize {
        self.predictions.len() / self.targets.len()
    }

    fn rows(&self) -> impl Iterator<Item = (&[f64], f64, f64)> {
        let rows = self.predictions.chunks_exact(self.width()).zip(self.targets).enumerate();
        rows.map(|(row, (predicted, &target))| (predicted, target, self.weights.map_or(1.0, |weights| weights[row])))
    }

    fn mean(&self, term: impl Fn(&[f64], f64) -> f64) -> f64 {
        let add = |(sum, total), (predicted, target, weight)| (sum + term(predicted, target) * weight, total + weight);
        let (sum, total) = self.rows().fold((0.0, 0.0), add);
        sum / total
    }

    /// The chance that a row of the class is ranked above a row of another. Ties count half.
    fn auc(&self, class: usize) -> f64 {
        let signed = |(chances, target, weight): (&[f64], f64, f64)| {
            (chances[class], if target as usize == class { weight } else { -weight })
        };
        let mut ranked: Vec<(f64, f64)> = self.rows().map(signed).collect();
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut area, mut positives, mut negatives) = (0.0, 0.0, 0.0);
        for tie in ranked.chunk_by(|a, b| a.0 == b.0) {
            let add = |(positive, negative), &(_, weight): &(f64, f64)| {
                (positive + weight.max(0.0), negative - weight.min(0.0))
            };
            let (positive, negative) = tie.iter().fold((0.0, 0.0), add);
            area += positive * (negatives + negative / 2.0);
            (positives, negatives) = (positives + positive, negatives + negative);
        }
        area / (positives * negatives)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regression_metrics_match_sums_by_hand() {
        let outcomes =
            Outcomes { predictions: &[1.0, 2.0, 7.0], targets: &[1.0, 4.0, 6.0], weights: Some(&[1.0, 1.0, 2.0]) };
        let measured = Metric::applicable(false).map(|metric| metric.measure(&outcomes).unwrap());
        assert_eq!(measured, [1.5f64.sqrt(), 1.0, 1.0 - 6.0 / 16.75]);
        assert_eq!(Metric::R2.measure(&Outcomes { targets: &[0.1; 3], ..outcomes }), None);
    }

    #[test]
    fn classification_metrics_match_sums_by_hand() {
        let predictions = &[0.9, 0.1, 0.6, 0.4, 0.6, 0.4, 0.2, 0.8];
        let outcomes = Outcomes { predictions, targets: &[0.0, 0.0, 1.0, 1.0], weights: None };
        let [log_loss, accuracy, auc] = Metric::applicable(true).map(|metric| metric.measure(&outcomes).unwrap());
        assert!((log_loss + (0.9f64 * 0.6 * 0.4 * 0.8).ln() / 4.0).abs() < 1e-13);
        assert_eq!((accuracy, auc), (0.75, 3.5 / 4.0));
        assert_eq!(Metric::Auc.measure(&Outcomes { targets: &[1.0; 4], ..outcomes }), None);
    }
}
