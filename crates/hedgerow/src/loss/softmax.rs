//! Log loss for three or more classes, with a score for each.

use super::link::softmax;
use super::{Derivatives, Link, Loss, MAX_LOG_ODDS_STEP, Targets};
use crate::Result;
use crate::kernel::math::ln;
use crate::kernel::{TILE, Tile, vectorized};

pub struct Softmax {
    pub classes: usize,
}

impl Loss for Softmax {
    fn outputs(&self) -> usize {
        self.classes
    }

    fn best_constant(&self, targets: &Targets) -> Result<Vec<f64>> {
        let weights = targets.class_weights(self.classes)?;
        let total: f64 = weights.iter().sum();
        Ok(weights.into_iter().map(|weight| ln(weight / total)).collect())
    }

    fn differentiate(&self, targets: &Tile, scores: &[Tile], out: &mut Derivatives) {
        let (values, gradients, hessians) = out.parts();
        *values = softmax(scores, gradients);
        vectorized!(_ => for (class, (gradients, hessians)) in gradients.iter_mut().zip(hessians).enumerate() {
            let scores = &scores[class];
            for row in 0..TILE {
                let (probability, truth) = (gradients[row], if targets[row] == class as f64 { 1.0 } else { 0.0 });
                values[row] -= truth * scores[row];
                (gradients[row], hessians[row]) = (probability - truth, probability * (1.0 - probability));
            }
        })
    }

    fn link(&self) -> Link {
        Link::Softmax
    }

    /// Friedman's factor: only differences between scores matter, so one of them is redundant.
    fn step_share(&self) -> f64 {
        (self.classes - 1) as f64 / self.classes as f64
    }

    fn max_step(&self) -> f64 {
        MAX_LOG_ODDS_STEP
    }
}
