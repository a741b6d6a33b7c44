//! The types of the parameters that are more than a number.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A recipe for the parameters that the user leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// A low loss without tuning.
    Auto,
    /// Textbook boosting: a fixed number of rounds on every row and column.
    Plain,
}

/// A built-in loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LossName {
    /// Half the squared difference, for regression.
    SquaredError,
    /// The negative log-likelihood, for two or more classes.
    LogLoss,
    /// e^-margin, for two classes. For AdaBoost.R2, 1 - e^-x of a row's error as a share of the largest.
    Exponential,
    /// For AdaBoost.R2, a row's error as a share of the largest.
    Linear,
    /// For AdaBoost.R2, the square of that.
    Square,
}

/// A built-in weak learner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    /// A decision tree.
    Tree,
    /// A tree of one split.
    Stump,
    /// A linear model.
    Linear,
}

/// How the members of an AdaBoost classifier vote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// Each for one class (SAMME).
    Discrete,
    /// By the logarithms of their probabilities (SAMME.R).
    Real,
}

/// How the members of a bagged classifier vote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voting {
    /// With their probabilities.
    Soft,
    /// Each for its likeliest class.
    Hard,
}

/// How much each bagged member counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    /// All alike.
    Uniform,
    /// By the inverse of its squared error on the rows that it did not learn from.
    OutOfBag,
}

/// How a linear model is fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Solver {
    /// L-BFGS, preconditioned by the columns' correlations.
    Auto,
    /// Full-batch gradient descent.
    Gd,
    /// Mini-batch gradient descent.
    Sgd,
}

/// How rows are drawn for a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    /// With equal chances.
    Uniform,
    /// With chances that grow with the gradient and the hessian.
    Gradient,
}

/// How many columns are tried at each split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaxFeatures {
    /// The square root of the number of columns.
    Sqrt,
    /// The base-2 logarithm of the number of columns.
    Log2,
    /// This many.
    #[serde(untagged)]
    Count(usize),
    /// This share, rounded up.
    #[serde(untagged)]
    Share(f64),
}

impl MaxFeatures {
    pub(super) fn is_valid(&self) -> bool {
        match *self {
            Self::Sqrt | Self::Log2 => true,
            Self::Count(count) => count > 0,
            Self::Share(share) => share > 0.0 && share <= 1.0,
        }
    }

    pub(crate) fn of(self, columns: usize) -> usize {
        let count = match self {
            Self::Sqrt => columns.isqrt(),
            Self::Log2 => columns.ilog2() as usize,
            Self::Count(count) => count,
            Self::Share(share) => (share * columns as f64).ceil() as usize,
        };
        count.clamp(1, columns)
    }
}

/// Points at a column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ColumnId {
    /// By position, counting from 0.
    Position(usize),
    /// By name.
    Name(String),
}

/// A weight for each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeight {
    /// Inversely proportional to the class's total weight.
    Balanced,
    /// By label, written as text. A class that is left out has weight 1.
    #[serde(untagged)]
    ByLabel(BTreeMap<String, f64>),
}

impl ClassWeight {
    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::Balanced => true,
            Self::ByLabel(weights) => weights.values().all(|weight| (0.0..f64::INFINITY).contains(weight)),
        }
    }
}
