//! How the rows of one tree are drawn.

use crate::Sampling;
use crate::kernel::gradients::{Chance, Scale};
use crate::kernel::random::Key;

#[derive(Clone, Copy, Debug)]
pub struct RowSample {
    pub share: f64,
    pub method: Sampling,
}

/// One tree's draw, and the format of its cells.
pub struct Draw {
    /// `None` if every row is kept.
    pub chance: Option<(Chance, Key)>,
    pub scale: Scale,
    /// About what one degree of freedom gains on pure noise, in the units of the cells.
    pub noise: f64,
}

impl RowSample {
    /// The chance and key that a round's rows are drawn by, if they are drawn alike. A round's trees share their rows, as
    /// in Friedman's stochastic boosting.
    pub fn uniform(&self, round: Key) -> Option<(f32, Key)> {
        (self.method == Sampling::Uniform && self.share < 1.0).then(|| (self.share as f32, round.child(0)))
    }

    /// Plans an output's draw from the sums of its gradients' magnitudes and of its hessians.
    pub fn draw(&self, magnitudes: [f64; 2], rows: usize, round: Key, output: usize) -> Draw {
        let (chance, growth) = match self.method {
            Sampling::Gradient if self.share >= 1.0 => (None, 1.0),
            Sampling::Uniform => (self.uniform(round).map(|(chance, key)| (Chance::Uniform(chance), key)), 1.0),
            // Half of the sample goes by gradient and half by hessian, so that neither sum is noisy and the
            // target's scale does not matter. Reweighing raises a row to at most 2 / share times the mean.
            Sampling::Gradient => {
                let factors = magnitudes.map(|sum| (0.5 * self.share * rows as f64 / sum).min(1e30) as f32);
                (Some((Chance::ByGradient(factors), round.child(0).child(output))), 1.0 + 2.0 / self.share)
            }
        };
        let scale = Scale::new(magnitudes.map(|sum| sum * growth), rows);
        // The mean magnitude stands in for the root mean square, which one outlier would swamp.
        let (gradient, hessian) = (magnitudes[0] * scale.gradient, magnitudes[1] * scale.hessian);
        Draw { chance, scale, noise: gradient * gradient / rows as f64 / hessian.max(1.0) }
    }
}
