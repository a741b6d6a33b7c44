//! The record of how a model was trained.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Method, Metric};

/// How a model was trained, and how well it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Training {
    /// The way of learning.
    pub method: Method,
    /// Every parameter that bears on the model, with what the preset chose filled in.
    pub params: Map<String, Value>,
    /// The name of the target column, if it had one.
    pub target: Option<String>,
    /// The rows that it learned from.
    pub rows: usize,
    /// The rows that it was validated on.
    pub validation_rows: usize,
    /// Whether those were held out of the training table, rather than given.
    pub held_out: bool,
    /// The model's scores on them. Early stopping chose its round on the same rows, so they flatter it a little.
    pub validation: Vec<(Metric, f64)>,
    /// The scores after each round, those that early stopping went on to drop included.
    pub history: History,
    /// How well it does on rows that it has not seen, judged without validation rows.
    pub estimate: Option<Estimate>,
    /// In AdaBoost and bagging, how much each member counts.
    pub estimator_weights: Vec<f64>,
    /// In AdaBoost, each member's weighted error. In bagging, its mean squared error out of bag, if that was measured.
    pub estimator_errors: Vec<f64>,
    /// Whether a linear model's solver ran out of steps before it reached the tolerance.
    pub out_of_steps: bool,
}

/// Scores on training rows, each predicted by a model that had not learned from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// Which model that was.
    pub kind: EstimateKind,
    /// The number of rows.
    pub rows: usize,
    /// The scores.
    pub scores: Vec<(Metric, f64)>,
}

/// How an [`Estimate`] was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EstimateKind {
    /// Each row was predicted by the bagged members that left it out.
    OutOfBag,
    /// A trial model was fitted with some rows held out.
    Trial,
    /// Rows near the end of a stream were each predicted before they were learned from.
    Progressive,
}

/// Scores round by round. A series that was not measured is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The mean loss of the training rows. For a linear model it includes the penalties, and for an AdaBoost classifier
    /// it is the share of the weight that is misclassified.
    pub training_loss: Vec<f64>,
    /// The mean loss of the validation rows.
    pub validation_loss: Vec<f64>,
    /// The validation rows' value of the `scoring` metric.
    pub validation_score: Vec<f64>,
}
