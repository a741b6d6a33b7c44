//! A model as a plain sum, which is how it is explained and exported.

use super::{Combination, Members, Model, Vote};
use crate::linear::Term;
use crate::loss::Link;

/// A model whose baseline and members, times a factor, are part of a raw score.
pub struct Addend<'a> {
    pub model: &'a Model,
    pub scale: f64,
    /// Its members, if they are linear.
    pub linear: Option<Collapsed<'a>>,
}

/// Linear members, added up into one.
pub struct Collapsed<'a> {
    pub terms: &'a [Term],
    /// Each term's mean, if the model has them.
    pub means: &'a [f64],
    /// For the intercept and then each term, a weight an output.
    pub weights: Vec<Vec<f64>>,
}

impl Model {
    /// Its bases and itself. The error says why it is no sum, and what would make it one.
    pub(crate) fn addends(&self) -> Result<Vec<Addend<'_>>, &'static str> {
        self.layers().map(Addend::new).collect()
    }
}

impl<'a> Addend<'a> {
    fn new(model: &'a Model) -> Result<Self, &'static str> {
        let scale = match &model.parts.combination {
            Combination::Mean(weights) if !weights.is_empty() => weights.iter().sum::<f64>().recip(),
            Combination::Median(_) => {
                return Err("AdaBoost's regressor takes the median of its members, and not their sum; \
                            use gradient boosting or a forest");
            }
            _ => 1.0,
        };
        let (terms, means, rounds) = match &model.parts.members {
            Members::Trees { .. } => return Ok(Self { model, scale, linear: None }),
            Members::Linear { terms, means, rounds, .. } => (terms, means, rounds),
            Members::Custom { .. } => return Err("your own estimator fitted its members; use estimator \"tree\""),
        };
        let mut weights = vec![vec![0.0; model.baseline().len()]; 1 + terms.len()];
        for voter in rounds.iter().flatten() {
            let (Link::Identity, Vote::Scaled(factor)) = (voter.function.link, voter.vote) else {
                return Err("its linear members vote by class, so its terms do not add up; use estimator \"tree\"");
            };
            for (own, output) in voter.function.weights.iter().zip(voter.first_output..) {
                weights.iter_mut().zip(own).for_each(|(weights, own)| weights[output] += factor * own);
            }
        }
        Ok(Self { model, scale, linear: Some(Collapsed { terms, means, weights }) })
    }
}
