//! Log loss for two classes. The score is the log-odds of the second.

use super::link::odds;
use super::{Derivatives, Link, Loss, MAX_LOG_ODDS_STEP, Targets};
use crate::Result;
use crate::kernel::math::{larger, ln};
use crate::kernel::{TILE, Tile, vectorized};

pub struct Logistic;

impl Loss for Logistic {
    fn best_constant(&self, targets: &Targets) -> Result<Vec<f64>> {
        let weights = targets.class_weights(2)?;
        Ok(vec![ln(weights[1] / weights[0])])
    }

    fn differentiate(&self, targets: &Tile, scores: &[Tile], out: &mut Derivatives) {
        let (values, gradients, hessians) = out.parts();
        let (scores, gradients, hessians) = (&scores[0], &mut gradients[0], &mut hessians[0]);
        vectorized!(_ => {
            for row in 0..TILE {
                let (no, yes, normalizer) = odds(scores[row]);
                gradients[row] = yes * (1.0 - targets[row]) - no * targets[row];
                hessians[row] = yes * no;
                values[row] = normalizer;
            }
            // Two short loops overlap their iterations better than one long one.
            for row in 0..TILE {
                values[row] = larger(scores[row], 0.0) - targets[row] * scores[row] + ln(values[row]);
            }
        })
    }

    fn link(&self) -> Link {
        Link::Logit
    }

    fn max_step(&self) -> f64 {
        MAX_LOG_ODDS_STEP
    }
}
