//! Scores for people: how good some predictions are.

mod classes;
mod custom;
mod name;
mod ranking;
mod survival;

pub(crate) use classes::likeliest;
pub use custom::{CustomMetric, Judged};
pub use name::Metric;

use crate::Result;
use crate::loss::{Goal, Targets, deviance};
use crate::peers::Share;

/// Predictions beside the truth.
#[derive(Clone, Copy)]
pub(crate) struct Outcomes<'a> {
    /// Row after row.
    pub predictions: &'a [f64],
    pub goal: &'a Goal,
    pub truth: Targets<'a>,
}

impl Metric {
    /// The metrics that are reported for a kind of model.
    pub(crate) fn usual(goal: &Goal) -> Vec<Self> {
        match goal {
            Goal::Mean { power: 0.0 } => vec![Self::Rmse, Self::Mae, Self::R2],
            Goal::Mean { .. } => vec![Self::Deviance, Self::Rmse, Self::Mae, Self::R2],
            Goal::Quantiles(levels) if levels.len() == 1 => vec![Self::Pinball, Self::Rmse, Self::Mae, Self::R2],
            Goal::Quantiles(_) => vec![Self::Pinball],
            Goal::Class | Goal::Labels => vec![Self::LogLoss, Self::Accuracy, Self::Auc],
            Goal::Probability => vec![Self::LogLoss, Self::Rmse, Self::Mae, Self::R2],
            Goal::Order => vec![Self::Ndcg(Some(10)), Self::Map(None), Self::Mrr(None)],
            Goal::Hazard | Goal::Lifetime => vec![Self::Concordance],
        }
    }

    /// Whether it can judge a kind of model.
    pub(crate) fn applies_to(self, goal: &Goal) -> bool {
        match self {
            Self::Auc | Self::AveragePrecision | Self::F1 => Self::usual(goal).contains(&Self::LogLoss),
            Self::Mape => Self::usual(goal).contains(&Self::Mae),
            Self::Ndcg(_) | Self::Map(_) | Self::Mrr(_) => *goal == Goal::Order,
            _ => Self::usual(goal).contains(&self),
        }
    }

    /// Whether a better model scores higher.
    pub fn rises(self) -> bool {
        !matches!(self, Self::Rmse | Self::Mae | Self::Mape | Self::Pinball | Self::Deviance | Self::LogLoss)
    }

    /// `None` where the metric is undefined, as R² is for a constant target and AUC for one class.
    pub(crate) fn measure(self, outcomes: &Outcomes) -> Result<Option<f64>> {
        let level = |output: usize| {
            if let Goal::Quantiles(levels) = outcomes.goal { levels[output % levels.len()] } else { 0.5 }
        };
        let power = if let Goal::Mean { power } = *outcomes.goal { power } else { 0.0 };
        let squared_error = |output| outcomes.mean(output, |predicted, target| (predicted - target).powi(2));
        let value = match self {
            Self::Rmse => outcomes.over_outputs(squared_error)?.sqrt(),
            Self::Mae => {
                outcomes.over_outputs(|output| outcomes.mean(output, |predicted, target| (predicted - target).abs()))?
            }
            Self::Mape => outcomes.over_outputs(|output| {
                outcomes.mean(output, |predicted, target| ((predicted - target) / target).abs())
            })?,
            Self::R2 => outcomes.over_outputs(|output| {
                let origin = outcomes.truth.of_output(output)[0];
                let mean = origin + outcomes.mean(output, |_, target| target - origin)?;
                Ok(1.0 - squared_error(output)? / outcomes.mean(output, |_, target| (target - mean).powi(2))?)
            })?,
            Self::Pinball => outcomes.over_outputs(|output| {
                outcomes.mean(output, |predicted, target| {
                    (target - predicted) * (level(output) - f64::from(target < predicted))
                })
            })?,
            Self::Deviance => outcomes.over_outputs(|output| {
                // Where a target is outside the distribution's range, there is no deviance.
                let is_possible = |target: f64| target > 0.0 || (target == 0.0 && power < 2.0);
                outcomes.mean(
                    output,
                    |mean, target| if is_possible(target) { deviance(power, target, mean) } else { f64::NAN },
                )
            })?,
            Self::LogLoss => classes::log_loss(outcomes)?,
            Self::Accuracy => classes::accuracy(outcomes)?,
            Self::Auc => classes::each_against_the_rest(outcomes, classes::auc)?,
            Self::AveragePrecision => classes::each_against_the_rest(outcomes, classes::average_precision)?,
            Self::F1 => classes::each_against_the_rest(outcomes, classes::f1)?,
            Self::Ndcg(ranks) => ranking::mean(outcomes, ranks, |query, ranks| query.ndcg(ranks))?,
            Self::Map(ranks) => ranking::mean(outcomes, ranks, ranking::average_precision)?,
            Self::Mrr(ranks) => ranking::mean(outcomes, ranks, ranking::reciprocal_rank)?,
            Self::Concordance => survival::concordance(outcomes),
        };
        Ok(value.is_finite().then_some(value))
    }
}

impl Outcomes<'_> {
    /// Has them judged together with every other process's, since many a metric needs them all in order.
    pub fn whole<T>(&self, judge: impl FnOnce(&Outcomes) -> Result<T>) -> Result<T> {
        let Some(gathering) = self.truth.share.map(Share::gathering).transpose()? else { return judge(self) };
        let (truth, predictions) = (self.truth.gathered(&gathering)?, &gathering.of(self.predictions)?);
        judge(&Outcomes { predictions, goal: self.goal, truth: truth.targets(self.truth.team) })
    }

    /// The usual metrics and perhaps one more, where they are defined.
    pub fn measure_all(&self, extra: &[Metric]) -> Result<Vec<(Metric, f64)>> {
        let mut metrics = Metric::usual(self.goal);
        metrics.extend(extra.iter().filter(|metric| !metrics.contains(metric)).collect::<Vec<_>>());
        let measured =
            self.truth.team.try_map(metrics, |metric, _| Ok(metric.measure(self)?.map(|value| (metric, value))))?;
        Ok(measured.into_iter().flatten().collect())
    }

    pub fn width(&self) -> usize {
        self.predictions.len() / self.truth.rows()
    }

    /// The weighted mean of a term of an output's predictions and targets.
    fn mean(&self, output: usize, term: impl Fn(f64, f64) -> f64 + Sync) -> Result<f64> {
        let (width, targets) = (self.width(), self.truth.of_output(output));
        self.truth.mean(|row| term(self.predictions[row * width + output], targets[row]))
    }

    fn over_outputs(&self, measure: impl Fn(usize) -> Result<f64>) -> Result<f64> {
        Ok((0..self.width()).map(measure).sum::<Result<f64>>()? / self.width() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::threads::Team;

    fn measured(goal: Goal, predictions: &[f64], targets: &[f64], weights: Option<&[f64]>) -> Vec<f64> {
        let team = &Team::new(1, None);
        let outcomes = Outcomes { predictions, goal: &goal, truth: Targets::new(targets, weights, team) };
        outcomes.measure_all(&[]).unwrap().into_iter().map(|(_, value)| value).collect()
    }

    #[test]
    fn regression_metrics_match_sums_by_hand() {
        let of = |targets| measured(Goal::Mean { power: 0.0 }, &[1.0, 2.0, 7.0], targets, Some(&[1.0, 1.0, 2.0]));
        assert_eq!(of(&[1.0, 4.0, 6.0]), [1.5f64.sqrt(), 1.0, 1.0 - 6.0 / 16.75]);
        assert_eq!(of(&[0.1; 3]).len(), 2);
    }

    #[test]
    fn classification_metrics_match_sums_by_hand() {
        let of = |targets| measured(Goal::Class, &[0.9, 0.1, 0.6, 0.4, 0.6, 0.4, 0.2, 0.8], targets, None);
        let found = of(&[0.0, 0.0, 1.0, 1.0]);
        assert!((found[0] + (0.9f64 * 0.6 * 0.4 * 0.8).ln() / 4.0).abs() < 1e-13);
        assert_eq!(found[1..], [0.75, 3.5 / 4.0]);
        assert_eq!(of(&[1.0; 4]).len(), 2);
    }
}
