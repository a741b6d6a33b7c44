//! A stand-in for the hessian that is cheap to invert: exact on the diagonal, and with the correlations of the dense terms.

use super::{Design, Moments};
use crate::Result;
use crate::kernel::math::{add_multiple, dot};
use crate::kernel::vectorized;
use crate::loss::Targets;
use crate::threads::ranges;

/// With more dense terms than this, their correlations cost more than the steps that they save.
const MOST_CORRELATED: usize = 400;

/// Correlations come from about this many products, or from all rows if they have fewer.
const PRODUCTS: usize = 1 << 24;

/// Keeps terms that repeat each other apart. They then share their weight equally.
const RIDGE: f64 = 1e-10;

pub struct Preconditioner {
    /// One over the root of the diagonal, or 0 for a term that is zero in every row.
    scales: Vec<f64>,
    /// The Cholesky factor of the leading slots' block, once that is scaled to a diagonal of 1. Row by row.
    factor: Vec<Vec<f64>>,
}

impl Preconditioner {
    /// For the mean of a loss whose mean hessian is `curvature`.
    pub fn diagonal(moments: &Moments, curvature: f64, l2: f64) -> Self {
        let scale = |slot| match (curvature * moments.squares[slot] + l2 * moments.penalty(slot)) / moments.rows() {
            0.0 => 0.0,
            diagonal => 1.0 / diagonal.sqrt(),
        };
        Self { scales: (0..moments.squares.len()).map(scale).collect(), factor: Vec::new() }
    }

    pub fn correlated(design: &Design, targets: &Targets, moments: &Moments, curvature: f64, l2: f64) -> Result<Self> {
        let (Self { scales, .. }, size) = (Self::diagonal(moments, curvature, l2), design.dense_slots());
        if size > MOST_CORRELATED {
            return Ok(Self { scales, factor: Vec::new() });
        }
        let products = products(design, targets)?;
        // The sample's correlations are given all rows' variances.
        let stretch = |slot: usize| match products[slot * size + slot] {
            0.0 => 0.0,
            sampled => scales[slot] * (curvature * moments.squares[slot] / moments.rows()).sqrt() / sampled.sqrt(),
        };
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for slot in 0..size {
            let mut row = Vec::with_capacity(slot + 1);
            for (other, above) in factor.iter().enumerate() {
                let product = products[slot * size + other] * stretch(slot) * stretch(other);
                row.push((product - dot(&row, &above[..other])) / above[other]);
            }
            row.push((1.0 + RIDGE - dot(&row, &row)).max(RIDGE).sqrt());
            factor.push(row);
        }
        Ok(Self { scales, factor })
    }

    /// Multiplies each output's part of a vector by the inverse.
    pub fn apply(&self, vector: &mut [f64]) {
        for vector in vector.chunks_mut(self.scales.len()) {
            vector.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
            for (slot, row) in self.factor.iter().enumerate() {
                vector[slot] = (vector[slot] - dot(&row[..slot], &vector[..slot])) / row[slot];
            }
            for (slot, row) in self.factor.iter().enumerate().rev() {
                vector[slot] /= row[slot];
                let solved = vector[slot];
                add_multiple(&mut vector[..slot], -solved, row);
            }
            vector.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale);
        }
    }
}

/// The weighted sums of the products of each two dense terms over evenly spaced rows. Only the lower triangle is filled.
fn products(design: &Design, targets: &Targets) -> Result<Vec<f64>> {
    let size = design.dense_slots();
    let step = design.rows().div_ceil((PRODUCTS / (size * size)).max(16 * size));
    let sampled = design.rows().div_ceil(step);
    let parts = targets.team.map(ranges(sampled, sampled.div_ceil(16).max(256)), |part| {
        let mut sums = vec![0.0; size * size];
        vectorized!(_ => for row in part.map(|at| at * step) {
            let values = design.dense(row as u32);
            for (slot, sums) in sums.chunks_exact_mut(size).enumerate() {
                add_multiple(&mut sums[..size.min((slot + 1).next_multiple_of(8))], targets.weight(row) * values[slot], values);
            }
        });
        sums
    })?;
    targets.team.tabulate(size * size, |at| parts.iter().map(|sums| sums[at]).sum())
}
