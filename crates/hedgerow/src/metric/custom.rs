//! A user's own metric.

use super::Outcomes;
use crate::{Error, Label, Result};

/// A metric of your own, for early stopping to watch and the history to record.
pub trait CustomMetric: Sync {
    /// The score. To fail with an error of your own, wrap it in [`Error::Custom`].
    fn measure(&self, rows: &Judged) -> Result<f64>;

    /// Whether a better model scores higher. It is asked only after something has been measured.
    fn rises(&self) -> bool;
}

/// Some rows' predictions beside the truth.
#[non_exhaustive]
pub struct Judged<'a> {
    /// The number of rows.
    pub rows: usize,
    /// Row after row: numbers, or the positions of classes.
    pub targets: Vec<f64>,
    /// Row after row, as [`Model::predict`](crate::Model::predict) gives them.
    pub predictions: &'a [f64],
    /// A classifier's labels.
    pub classes: Option<&'a [Label]>,
    /// The rows' weights, if they were given.
    pub weights: Option<&'a [f64]>,
    /// In ranking, a number for each row's query.
    pub queries: Option<Vec<usize>>,
}

impl Outcomes<'_> {
    pub fn measure_by(&self, metric: &dyn CustomMetric, classes: Option<&[Label]>) -> Result<f64> {
        let (Self { predictions, truth, goal }, rows) = (*self, self.truth.rows());
        let queries =
            truth.runs.filter(|_| !goal.is_survival()).map(|runs| (0..rows).map(|row| runs.id_of(row)).collect());
        let judged = Judged {
            rows,
            targets: truth.row_after_row(0..rows),
            predictions,
            classes,
            weights: truth.weights,
            queries,
        };
        match metric.measure(&judged)? {
            score if score.is_finite() => Ok(score),
            score => Err(Error::parameter("scoring", format!("returned {score}, and not a finite number"))),
        }
    }
}
