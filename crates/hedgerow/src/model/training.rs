//! The record of how a model was trained.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Metric;

/// How a model was trained, and how well it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// Every parameter that bears on the model, with what the preset chose filled in.
    pub params: Map<String, Value>,
    /// The name of the target column, if it had one.
    pub target: Option<String>,
    /// The rows that the trees learned from.
    pub rows: usize,
    /// The rows that it was validated on.
    pub validation_rows: usize,
    /// Whether those were held out of the training table, rather than given.
    pub held_out: bool,
    /// The model's scores on them. Early stopping chose its round on the same rows, so they flatter it a little.
    pub validation: Vec<(Metric, f64)>,
    /// The scores after each round, those that early stopping went on to drop included.
    pub history: History,
}

/// Scores round by round. A series that was not measured is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The mean loss of the training rows.
    pub training_loss: Vec<f64>,
    /// The mean loss of the validation rows.
    pub validation_loss: Vec<f64>,
    /// The validation rows' value of the `scoring` metric.
    pub validation_score: Vec<f64>,
}
