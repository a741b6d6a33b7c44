//! The seam between boosting and what it boosts.

use crate::Result;
use crate::kernel::random::Key;
use crate::tree::{Backend, Grower, Losses, Tree};

/// Fits simple functions to the gradient of a loss, and keeps the rows' scores as they are added up.
pub trait WeakLearner {
    /// What one round adds to the model.
    type Step;

    /// Gives every row the same scores.
    fn start(&mut self, baseline: &[f64]) -> Result<Losses>;

    /// Approximates the step that would most lower the loss from the current scores.
    fn fit(&mut self, round: Key) -> Result<Self::Step>;

    /// Shrinks a step by the learning rate and adds it to the scores.
    fn add(&mut self, step: &mut Self::Step, learning_rate: f64) -> Result<Losses>;

    /// The validation rows' predictions, row after row.
    fn validation_predictions(&mut self) -> Result<Vec<f64>>;
}

/// A histogram tree for each output, with Newton steps in its leaves.
pub struct Trees<'a> {
    pub backend: Box<dyn Backend + 'a>,
    pub grower: Grower<'a>,
}

impl WeakLearner for Trees<'_> {
    type Step = Vec<Tree>;

    fn start(&mut self, baseline: &[f64]) -> Result<Losses> {
        self.backend.add(&Tree::constants(baseline))
    }

    fn fit(&mut self, round: Key) -> Result<Vec<Tree>> {
        self.backend.grow(&self.grower, round)
    }

    fn add(&mut self, trees: &mut Vec<Tree>, learning_rate: f64) -> Result<Losses> {
        trees.iter_mut().flat_map(|tree| &mut tree.values).for_each(|value| *value *= learning_rate);
        self.backend.add(trees)
    }

    fn validation_predictions(&mut self) -> Result<Vec<f64>> {
        self.backend.validation_predictions()
    }
}
