//! Prediction intervals by split conformal prediction (Lei and others, 2018; Romano, Patterson and Candès, 2019).
//!
//! Held-out rows show how far targets stray from predictions. A new row like them strays no further than the k-th
//! least of n with a chance of at least k / (n + 1), whatever the model and the distribution.

use serde::{Deserialize, Serialize};

use super::{Dataset, Model, Predictions, Predictor};
use crate::kernel::math::{exp, ln};
use crate::loss::Goal;
use crate::metric::Outcomes;
use crate::table::Table;
use crate::{Error, Result};

/// Of more strayings than this, evenly spaced ones are kept.
const MOST_KEPT: usize = 1000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The number of held-out rows.
    rows: usize,
    /// For each target, ascending. Of m, entry i is the one of rank ceil((i + 1) rows / m), counting from 1.
    strayings: Vec<Vec<f64>>,
}

/// Where a target's interval starts from, before it is widened.
struct Band {
    low: f64,
    high: f64,
    /// How much it widens for a straying of 1.
    unit: f64,
}

impl Band {
    fn of(goal: &Goal, row: &[f64], target: usize) -> Self {
        let at = Self { low: row[target], high: row[target], unit: 1.0 };
        match goal {
            Goal::Quantiles(levels) if levels.len() > 1 => Self { high: row[row.len() - 1], ..at },
            Goal::Mean { power } if *power > 0.0 => Self { unit: exp(0.5 * power * ln(row[target])).max(1e-150), ..at },
            _ => at,
        }
    }
}

fn has_intervals(goal: &Goal) -> bool {
    matches!(goal, Goal::Mean { .. } | Goal::Quantiles(_) | Goal::Probability)
}

impl Calibration {
    pub fn of(outcomes: &Outcomes) -> Result<Option<Self>> {
        let (&Outcomes { predictions, goal, truth }, rows) = (outcomes, outcomes.truth.rows());
        let strayings = |target: usize| {
            let straying = |(row, value): (&[f64], &f64)| {
                let Band { low, high, unit } = Band::of(goal, row, target);
                (low - value).max(value - high) / unit
            };
            let mut all: Vec<f64> =
                predictions.chunks(outcomes.width()).zip(truth.of_output(target)).map(straying).collect();
            all.sort_unstable_by(f64::total_cmp);
            let kept = rows.min(MOST_KEPT);
            (1..=kept).map(|at| all[(at * rows).div_ceil(kept) - 1].min(f64::MAX)).collect()
        };
        has_intervals(goal)
            .then(|| Ok(Self { rows, strayings: truth.team.map(0..truth.width(), strayings)? }))
            .transpose()
    }

    pub fn fits(&self, goal: &Goal, outputs: usize) -> bool {
        let is_whole = |kept: &Vec<f64>| kept.len() == self.rows.min(MOST_KEPT);
        (1..=crate::table::MAX_ROWS).contains(&self.rows)
            && has_intervals(goal)
            && self.strayings.len() == goal.targets(outputs)
            && self.strayings.iter().all(is_whole)
    }

    /// For each target, the straying that a new row stays within with some chance.
    fn limits(&self, coverage: f64) -> Result<Vec<f64>> {
        if !(coverage > 0.0 && coverage < 1.0) {
            return Err(Error::parameter("coverage", format!("must be a number between 0 and 1, not {coverage}")));
        }
        let rank = ((coverage * (self.rows + 1) as f64 - 1e-9).ceil() as usize).max(1);
        if rank > self.rows {
            let (needed, rows) = ((coverage / (1.0 - coverage) - 1e-9).ceil(), self.rows);
            let problem = format!("of {coverage} needs {needed} held-out rows, and the model was calibrated on {rows}");
            return Err(Error::parameter("coverage", problem));
        }
        Ok(self.strayings.iter().map(|kept| kept[(rank - 1) * kept.len() / self.rows]).collect())
    }
}

impl Model {
    /// See [`Predictor::predict_interval`].
    pub fn predict_interval(&self, table: &Table, coverage: f64) -> Result<Predictions> {
        self.predictor().predict_interval(table, coverage)
    }

    fn check_has_intervals(&self) -> Result<()> {
        let problem = "only a model that predicts numbers or quantiles has prediction intervals";
        if has_intervals(self.goal()) { Ok(()) } else { Err(Error::Unsupported(problem.into())) }
    }
}

impl Predictor<'_> {
    /// For each row and target, a lower and an upper bound. They hold the target for at least the share `coverage` of
    /// rows that are like those that the model was validated or [calibrated](Self::calibrated) on.
    pub fn predict_interval(&self, table: &Table, coverage: f64) -> Result<Predictions> {
        self.model.check_has_intervals()?;
        let problem = "intervals need rows that the model has not learned from: train with early stopping or \
                       validation data, or calibrate the model";
        let calibration = self.model.parts.calibration.as_ref().ok_or_else(|| Error::Unsupported(problem.into()))?;
        let (limits, goal) = (calibration.limits(coverage)?, self.model.goal());
        let [least, most] = match goal {
            Goal::Probability => [0.0, 1.0],
            Goal::Mean { power } if *power > 0.0 => [0.0, f64::MAX],
            _ => [f64::MIN, f64::MAX],
        };
        let (predictions, mut values) = (self.predict(table)?, Vec::new());
        for row in predictions.rows() {
            for (target, limit) in limits.iter().enumerate() {
                let Band { low, high, unit } = Band::of(goal, row, target);
                // Quantiles that were too far apart are drawn in, but not past each other.
                let margin = (limit * unit).max((low - high) / 2.0);
                values.extend([(low - margin).max(least), (high + margin).max(low - margin).min(most)]);
            }
        }
        Ok(Predictions { values, width: 2 * limits.len() })
    }

    /// The model with its intervals calibrated on rows that it has not learned from. Every row counts alike.
    pub fn calibrated(&self, data: Dataset) -> Result<Model> {
        self.model.check_has_intervals()?;
        let mut model = self.model.clone();
        model.parts.calibration = self.judge(data, Calibration::of)?;
        Ok(model)
    }
}
