//! What a model's predictions stand for.

use serde::{Deserialize, Serialize};

use super::Domain;

pub const PROBABILITY: Domain =
    Domain { allows: |target| (0.0..=1.0).contains(&target), expected: "targets from 0 to 1" };
const RELEVANCE: Domain = Domain { allows: |relevance| relevance >= 0.0, expected: "relevances of 0 or more" };
const EVENT: Domain = Domain {
    allows: |event| event == 0.0 || event == 1.0,
    expected: "a second target that is 1 for an event, or 0 for a censored time",
};

/// What a model's predictions stand for. It decides which metrics apply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The middle of each target.
    Mean {
        /// The variance is taken to grow as this power of the mean: 0, or from 1 (Poisson) to 2 (gamma).
        power: f64,
    },
    /// These quantiles of one target, or this one of each of several.
    Quantiles(Vec<f64>),
    /// The probability of each class.
    Class,
    /// The probability of each of several labels.
    Labels,
    /// A target that is itself a probability.
    Probability,
    /// A score that puts the most relevant rows of a query first.
    Order,
    /// How many times the usual hazard a row has.
    Hazard,
    /// The time until an event.
    Lifetime,
}

impl Goal {
    /// Whether the two targets are a time and an event.
    pub fn is_survival(&self) -> bool {
        matches!(self, Self::Hazard | Self::Lifetime)
    }

    /// What a target must be for the goal's metrics to mean anything.
    pub(crate) fn domain(&self, target: usize) -> Option<&'static Domain> {
        match (self, target) {
            (Self::Labels | Self::Probability, _) => Some(&PROBABILITY),
            (Self::Order, _) => Some(&RELEVANCE),
            (Self::Hazard | Self::Lifetime, 1) => Some(&EVENT),
            _ => None,
        }
    }

    /// The number of targets of a model with so many outputs.
    pub(crate) fn targets(&self, outputs: usize) -> usize {
        match self {
            Self::Quantiles(levels) if levels.len() > 1 => 1,
            Self::Class | Self::Order => 1,
            Self::Hazard | Self::Lifetime => 2,
            _ => outputs,
        }
    }
}
