//! What a model adds up, round by round: trees, linear functions, or the user's own.

use std::any::Any;

use serde::{Deserialize, Serialize};

use super::Predictions;
use super::dataset::MAX_MAGNITUDE;
use super::scores::add_votes;
use super::vote::Vote;
use crate::features::Feature;
use crate::kernel::math::add_multiple;
use crate::kernel::{TILE, Tile, vectorized};
use crate::linear::{Linear, Memory, Term, TileTerms};
use crate::loss::Link;
use crate::table::Selection;
use crate::tree::Tree;
use crate::{Error, Result};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Members {
    /// A tree's leaves hold its votes, already cast.
    Trees {
        features: Vec<Feature>,
        /// From model format 6 on, these are in blocks of their own.
        #[serde(default, skip_serializing)]
        rounds: Vec<Vec<Tree>>,
    },
    Linear {
        terms: Vec<Term>,
        /// Each term's mean over the training rows. Model formats 2 and 3 lack them.
        #[serde(default)]
        means: Vec<f64>,
        rounds: Vec<Vec<Voter<Linear>>>,
        /// How much each column's terms spread the scores.
        spreads: Vec<f64>,
        progress: Option<Resumable>,
    },
    /// Each function is a position among the model's [`Fitted`].
    Custom { rounds: Vec<Vec<Voter<usize>>> },
}

impl Members {
    /// The features and rounds, if they are trees.
    pub fn as_trees(&self) -> Option<(&[Feature], &[Vec<Tree>])> {
        if let Self::Trees { features, rounds } = self { Some((features, rounds)) } else { None }
    }

    pub fn rounds(&self) -> usize {
        match self {
            Self::Trees { rounds, .. } => rounds.len(),
            Self::Linear { rounds, .. } => rounds.len(),
            Self::Custom { rounds } => rounds.len(),
        }
    }
}

/// A function, and how its predictions are added to the scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Voter<F> {
    pub function: F,
    pub vote: Vote,
    /// The first of the consecutive scores that it adds to.
    pub first_output: usize,
}

impl<F> Voter<F> {
    pub fn map<G>(self, change: impl FnOnce(F) -> G) -> Voter<G> {
        Voter { function: change(self.function), vote: self.vote, first_output: self.first_output }
    }
}

impl Voter<Linear> {
    /// Adds its votes to a tile's scores. `raw` is scratch.
    pub fn add_to(&self, scores: &mut [Tile], terms: &TileTerms, raw: &mut Vec<Tile>) {
        let Linear { link, weights } = &self.function;
        raw.resize(weights.len(), [0.0; TILE]);
        terms.score(weights, raw);
        if let (Link::Identity, Vote::Scaled(weight)) = (link, self.vote) {
            return vectorized!(_ => add_multiple(scores.as_flattened_mut(), weight, raw.as_flattened()));
        }
        let mut predictions = vec![0.0; terms.rows.len() * self.function.width()];
        link.predict(raw, &mut predictions);
        add_votes(scores, &self.vote.cast(&predictions, self.ballot()), self.outputs());
    }

    /// The number of scores that it adds to.
    pub fn outputs(&self) -> usize {
        if self.function.link == Link::Identity { self.function.width() } else { Vote::outputs(self.function.width()) }
    }

    /// The number of its function's values that make one prediction: all the classes', or else one.
    pub fn ballot(&self) -> usize {
        if self.function.link == Link::Identity { 1 } else { self.function.width() }
    }
}

/// What a lone linear function needs in order to go on learning.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Resumable {
    pub memory: Memory,
    /// The weight of an average row among the first that it saw.
    pub unit_weight: f64,
}

/// A member that a user's own [`WeakLearner`](crate::WeakLearner) has fitted.
pub trait Fitted: Any + Send + Sync {
    /// A number for each row or, if the lesson had classes, a probability for each row and class.
    fn predict(&self, rows: &Selection) -> Result<Predictions>;
}

impl dyn Fitted {
    /// Its predictions, once they are known to be of the right shape and range.
    pub(crate) fn checked(&self, rows: &Selection, classes: usize) -> Result<Vec<f64>> {
        let count = rows.rows().len();
        if count == 0 {
            return Ok(Vec::new());
        }
        let Predictions { values, width } = self.predict(rows)?;
        let fault = |problem: String| Err(Error::Unsupported(format!("the weak learner {problem}")));
        if width != classes.max(1) || values.len() != count * width {
            let wanted = classes.max(1);
            return fault(format!(
                "predicted {} values, {width} a row, for {count} rows that need {wanted} each",
                values.len()
            ));
        }
        let (allowed, wanted) = if classes == 0 {
            (-MAX_MAGNITUDE..=MAX_MAGNITUDE, "a number within ±1e100")
        } else {
            (0.0..=1.0 + 1e-6, "a probability")
        };
        match values.iter().position(|value| !allowed.contains(value)) {
            Some(at) => fault(format!(
                "predicted {} for row {}, which is not {wanted}",
                values[at],
                rows.rows().nth(at / width).unwrap_or(0)
            )),
            None => Ok(values),
        }
    }
}
