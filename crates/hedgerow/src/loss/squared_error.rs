//! Half the squared difference between score and target.

use super::{Derivatives, Link, Loss, Targets};
use crate::Result;
use crate::kernel::{TILE, Tile, vectorized};

pub struct SquaredError;

impl Loss for SquaredError {
    fn best_constant(&self, targets: &Targets) -> Result<Vec<f64>> {
        // Summing differences from the first target loses nothing to a large offset, and a constant stays exact.
        let origin = targets.values[0];
        let totals = targets.totals(2, |totals, target, weight| {
            totals[0] += (target - origin) * weight;
            totals[1] += weight;
        })?;
        Ok(vec![origin + totals[0] / totals[1]])
    }

    fn differentiate(&self, targets: &Tile, scores: &[Tile], out: &mut Derivatives) {
        let (values, gradients, hessians) = out.parts();
        let (scores, gradients, hessians) = (&scores[0], &mut gradients[0], &mut hessians[0]);
        vectorized!(_ => for row in 0..TILE {
            let residual = scores[row] - targets[row];
            (values[row], gradients[row], hessians[row]) = (0.5 * residual * residual, residual, 1.0);
        })
    }

    fn link(&self) -> Link {
        Link::Identity
    }
}
