//! Half the squared difference between score and target.

use super::{Derivatives, Link, Loss};
use crate::kernel::{TILE, Tile, vectorized};

pub struct SquaredError;

impl Loss for SquaredError {
    fn best_constant(&self, rows: &mut dyn Iterator<Item = (f64, f64)>) -> Vec<f64> {
        // Summing differences from the first target loses nothing to a large offset, and a constant stays exact.
        let Some((origin, mut weight_sum)) = rows.next() else { return vec![0.0] };
        let mut sum = 0.0;
        for (target, weight) in rows {
            sum += (target - origin) * weight;
            weight_sum += weight;
        }
        vec![origin + sum / weight_sum]
    }

    fn differentiate(&self, targets: &Tile, scores: &[Tile], out: &mut Derivatives) {
        let (scores, gradients, hessians) = (&scores[0], &mut out.gradients[0], &mut out.hessians[0]);
        vectorized!(_ => for row in 0..TILE {
            let residual = scores[row] - targets[row];
            (out.values[row], gradients[row], hessians[row]) = (0.5 * residual * residual, residual, 1.0);
        })
    }

    fn link(&self) -> Link {
        Link::Identity
    }
}
