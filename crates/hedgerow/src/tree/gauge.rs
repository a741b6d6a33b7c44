//! Keeps gradients and hessians of any size well within the range of an `f32`.

use crate::Result;
use crate::kernel::math::scale_to_bits;

/// The mean loss and, for each output, the sums of its pairs' magnitudes.
pub type Reading = (f64, Vec<[f64; 2]>);

pub struct Gauge {
    /// The powers of two that the pairs were multiplied by. No result depends on them.
    pub units: [f64; 2],
    /// For each tree that is to be grown, the sums of its pairs' magnitudes.
    pub magnitudes: Vec<[f64; 2]>,
    rows: usize,
}

impl Gauge {
    pub fn new(rows: usize) -> Self {
        Self { units: [1.0; 2], magnitudes: Vec::new(), rows }
    }

    /// Has the pairs written in the present units, and again in others if those do not suit. Returns the mean loss.
    pub fn measure(&mut self, mut write_pairs: impl FnMut([f64; 2]) -> Result<Reading>) -> Result<f64> {
        let loss;
        (loss, self.magnitudes) = write_pairs(self.units)?;
        if self.safe_units() != self.units {
            self.units = self.safe_units();
            (_, self.magnitudes) = write_pairs(self.units)?;
        }
        Ok(loss)
    }

    fn safe_units(&self) -> [f64; 2] {
        [0, 1].map(|at| {
            let mean = self.magnitudes.iter().map(|sums| sums[at]).fold(0.0, f64::max) / self.rows as f64;
            let factor = if (1e-9..1e9).contains(&mean) { 1.0 } else { scale_to_bits(mean, 1) };
            (self.units[at] * factor).clamp(2f64.powi(-340), 2f64.powi(340))
        })
    }
}
