//! Log loss for two classes. The score is the log-odds of the second.

use super::link::odds;
use super::{Derivatives, LEAST_CLASS_WEIGHT, Link, Loss, MAX_LOG_ODDS_STEP};
use crate::kernel::math::{larger, ln};
use crate::kernel::{TILE, Tile, vectorized};

pub struct Logistic;

impl Loss for Logistic {
    fn best_constant(&self, rows: &mut dyn Iterator<Item = (f64, f64)>) -> Vec<f64> {
        let add = |(no, yes), (target, weight): (f64, f64)| (no + (1.0 - target) * weight, yes + target * weight);
        let (no, yes): (f64, f64) = rows.fold((0.0, 0.0), add);
        vec![ln(yes.max(LEAST_CLASS_WEIGHT) / no.max(LEAST_CLASS_WEIGHT))]
    }

    fn differentiate(&self, targets: &Tile, scores: &[Tile], out: &mut Derivatives) {
        let (scores, gradients, hessians) = (&scores[0], &mut out.gradients[0], &mut out.hessians[0]);
        vectorized!(_ => {
            for row in 0..TILE {
                let (no, yes, normalizer) = odds(scores[row]);
                gradients[row] = yes * (1.0 - targets[row]) - no * targets[row];
                hessians[row] = yes * no;
                out.values[row] = normalizer;
            }
            // Two short loops overlap their iterations better than one long one.
            for row in 0..TILE {
                out.values[row] = larger(scores[row], 0.0) - targets[row] * scores[row] + ln(out.values[row]);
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
