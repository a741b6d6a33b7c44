//! AdaBoost's loss for two classes: e^(-ys/2), where y is ±1. Halving the score makes it the log-odds of the second.

use super::logistic::Logistic;
use super::{Derivatives, Link, Loss, MAX_LOG_ODDS_STEP, Targets};
use crate::Result;
use crate::kernel::math::exp;
use crate::kernel::{TILE, Tile, vectorized};

pub struct Exponential;

impl Loss for Exponential {
    fn best_constant(&self, targets: &Targets) -> Result<Vec<f64>> {
        Logistic.best_constant(targets)
    }

    fn differentiate(&self, targets: &Tile, scores: &[Tile], out: &mut Derivatives) {
        let (values, gradients, hessians) = out.parts();
        let (scores, gradients, hessians) = (&scores[0], &mut gradients[0], &mut hessians[0]);
        vectorized!(_ => for row in 0..TILE {
            let slope = 0.5 - targets[row];
            let value = exp(slope * scores[row]);
            (values[row], gradients[row], hessians[row]) = (value, slope * value, 0.25 * value);
        })
    }

    fn link(&self) -> Link {
        Link::Logit
    }

    fn max_step(&self) -> f64 {
        MAX_LOG_ODDS_STEP
    }
}
