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
