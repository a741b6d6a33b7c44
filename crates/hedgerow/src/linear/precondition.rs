//! A stand-in for the hessian that is cheap to invert: the products of the terms, or only their squares if they are many.

use super::{Design, Moments, Penalty};
use crate::Result;
use crate::kernel::math::{add_multiple, dot};
use crate::kernel::vectorized;
use crate::loss::Targets;
use crate::threads::ranges;

/// The most terms whose products are kept: always the first number, and up to the second if a pass over the rows costs
/// about as much as factoring them.
const MOST_CORRELATED: [usize; 2] = [400, 1500];

/// Finding and factoring the products may take this many operations for each of the design's values, which is about the
/// time of two passes. Small designs are allowed the second number in all.
const BUDGET: [usize; 2] = [32, 1 << 24];

/// More rows than this for each term make the products no better.
const AMPLE_ROWS: usize = 500;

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
    pub fn diagonal(moments: &Moments, curvature: f64, penalty: Penalty) -> Self {
        let scale = |slot| match (curvature * moments.squares[slot] + penalty.ridge(slot, moments.variance(slot)))
            / moments.rows()
        {
            0.0 => 0.0,
            diagonal => 1.0 / diagonal.sqrt(),
        };
        Self { scales: (0..moments.squares.len()).map(scale).collect(), factor: Vec::new() }
    }

    pub fn correlated(
        design: &Design,
        targets: &Targets,
        moments: &Moments,
        curvature: f64,
        penalty: Penalty,
    ) -> Result<Self> {
        let Self { scales, .. } = Self::diagonal(moments, curvature, penalty);
        let values = targets.peers().count(design.size())?;
        let is_affordable = |&size: &usize| {
            size <= MOST_CORRELATED[0] || (size <= MOST_CORRELATED[1] && size.pow(3) / 48 <= BUDGET[0] * values)
        };
        let Some(size) = [design.slots(), design.dense_slots()].into_iter().find(is_affordable) else {
            return Ok(Self { scales, factor: Vec::new() });
        };
        let mut products = if design.rows() == 0 { vec![0.0; size * size] } else { products(design, targets, size)? };
        targets.peers().add(&mut products)?;
        // Rare levels and outliers that a sample missed get a floor on the diagonal.
        let missed = |slot: usize| (moments.squares[slot] / 4.0 - products[slot * size + slot]).max(0.0);
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for slot in 0..size {
            let scaled = |sum: f64, other: usize| sum / moments.rows() * scales[slot] * scales[other];
            let mut row = Vec::with_capacity(slot + 1);
            for (other, above) in factor.iter().enumerate() {
                row.push(
                    (scaled(curvature * products[slot * size + other], other) - dot(&row, &above[..other]))
                        / above[other],
                );
            }
            let diagonal =
                curvature * (products[slot * size + slot] + missed(slot)) + penalty.ridge(slot, moments.variance(slot));
            row.push((scaled(diagonal, slot) + RIDGE - dot(&row, &row)).max(RIDGE).sqrt());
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

/// The weighted sums of the products of each two of the first slots, estimated from evenly spaced rows. Only the lower
/// triangle is right.
fn products(design: &Design, targets: &Targets, size: usize) -> Result<Vec<f64>> {
    let values_a_row = design.size().div_ceil(design.rows()).min(size);
    let affordable = (BUDGET[0] * design.size() / values_a_row.pow(2)).min(AMPLE_ROWS * size);
    let step = design.rows().div_ceil(affordable.max(BUDGET[1] / values_a_row.pow(2)).max(16 * size));
    let sampled = design.rows().div_ceil(step);
    let parts = ranges(sampled, sampled.div_ceil(((1 << 22) / size.pow(2)).clamp(2, 32)).max(256));
    let parts = targets.team.try_map(parts, |part, _| {
        let mut sums = vec![0.0; size * size];
        design.for_each_tile(
            part.start * step..design.rows().min(part.end * step),
            step,
            |design, own_rows, rows| {
                add_products(design, own_rows, &targets.weights_at(rows), &mut sums, size);
                targets.team.check()
            },
        )?;
        Ok(sums)
    })?;
    let rows_for_one = design.rows() as f64 / sampled as f64;
    targets.team.tabulate(size * size, |at| rows_for_one * parts.iter().map(|sums| sums[at]).sum::<f64>())
}

fn add_products(design: &Design, rows: &[u32], weights: &[f64], sums: &mut [f64], size: usize) {
    vectorized!(_ => for (&row, weight) in rows.iter().zip(weights) {
        let dense = design.dense(row);
        for (slot, (sums, value)) in sums.chunks_exact_mut(size).zip(dense).enumerate() {
            add_multiple(&mut sums[..size.min((slot + 1).next_multiple_of(8))], weight * value, dense);
        }
        let sparse = design.sparse(row).take(if size > dense.len() { usize::MAX } else { 0 });
        for (slot, value) in sparse.clone() {
            let sums = &mut sums[slot * size..][..size];
            add_multiple(sums, weight * value, dense);
            sparse.clone().for_each(|(other, its_value)| sums[other] += weight * value * its_value);
        }
    })
}
