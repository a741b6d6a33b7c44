//! Linear functions of a table: their terms, and fitting their weights to a loss.
//!
//! Weights are in the user's units throughout. Columns are standardised only in effect: through the penalties, which
//! apply to a weight times its term's spread, and through the size of each weight's steps.

mod basis;
mod batch;
mod design;
mod memory;
mod mini_batch;
mod moments;
mod precondition;
mod sgd;
mod survey;

pub use basis::{Basis, Bound, Term, Value};
pub use batch::{Fit, Problem};
pub use design::Design;
pub use memory::Memory;
pub use moments::Moments;
use serde::{Deserialize, Serialize};
pub use sgd::Sgd;
pub use survey::Admission;

use crate::kernel::{TILE, Tile};
use crate::loss::Link;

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
    pub l1: f64,
    pub l2: f64,
}

/// The numbers of a tile's rows, from some row on.
pub fn consecutive(first: usize) -> Tile<u32> {
    std::array::from_fn(|row| (first + row) as u32)
}
