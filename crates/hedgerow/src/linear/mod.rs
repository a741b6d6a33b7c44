//! Linear functions of a table: their terms, and fitting their weights to a loss.
//!
//! Weights are in the user's units throughout. Columns are standardised only in effect: through the penalties, which
//! apply to a weight times its term's spread, and through the size of each weight's steps.

mod basis;
mod batch;
mod block;
mod design;
mod memory;
mod mini_batch;
mod moments;
mod narrow;
mod precondition;
mod row;
mod sgd;
mod survey;
mod tile;

pub use basis::{Basis, Bound, Term, Value};
pub use batch::{Fit, Problem};
pub use design::Design;
pub use memory::Memory;
pub use moments::Moments;
pub use row::RowTerms;
use serde::{Deserialize, Serialize};
pub use sgd::Sgd;
pub use survey::Admission;
pub use tile::TileTerms;

use crate::kernel::TILE;
use crate::loss::Link;
use crate::params::{RIDGE_AS_NEEDED, Settings};

/// A linear function, and its link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    pub link: Link,
    /// For each output, the intercept and then a weight a term.
    pub weights: Vec<Vec<f64>>,
}

impl Linear {
    /// The number of values that it predicts for a row.
    pub fn width(&self) -> usize {
        self.link.width(self.weights.len())
    }

    /// Writes the predictions for up to a tile of rows, row after row.
    pub fn predict(&self, design: &Design, rows: &[u32], out: &mut [f64]) {
        let mut scores = vec![[0.0; TILE]; self.weights.len()];
        design.score_all(rows, self.weights.iter().map(Vec::as_slice), &mut scores);
        self.link.predict(&scores, out);
    }
}

/// The penalties on standardised weights, against the sum of the rows' losses.
#[derive(Clone, Copy)]
pub struct Penalty {
    l1: f64,
    l2: f64,
    /// The slots before this one are free of the L2 penalty. The intercept is free of both.
    first_ridged: usize,
}

impl Penalty {
    /// Left to itself, regression is plain least squares on the dense terms, if there are rows enough to determine them.
    pub fn new(settings: &Settings, (rows, dense): (usize, usize), hessian_unit: f64) -> Self {
        let (l1, l2) = (settings.l1_regularization, settings.l2_regularization);
        // A worked example has a few terms, and hardly more rows.
        let is_determined = rows >= if dense <= 8 { dense } else { 2 * dense };
        match l2 {
            RIDGE_AS_NEEDED => Self { l1, l2: hessian_unit, first_ridged: if is_determined { dense } else { 1 } },
            _ => Self { l1, l2, first_ridged: 1 },
        }
    }

    /// The factor on half of a weight's square, given its term's variance.
    #[inline]
    fn ridge(&self, slot: usize, variance: f64) -> f64 {
        if slot < self.first_ridged { 0.0 } else { self.l2 * variance }
    }

    /// The factor on a weight's size.
    #[inline]
    fn lasso(&self, slot: usize, variance: f64) -> f64 {
        if slot == 0 || self.l1 == 0.0 { 0.0 } else { self.l1 * variance.sqrt() }
    }
}
