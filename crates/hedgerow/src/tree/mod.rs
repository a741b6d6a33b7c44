//! Decision trees, and growing them leaf by leaf on any backend.

mod backend;
mod categories;
mod cpu;
mod criterion;
mod grow;
mod sampling;

pub use backend::{Backend, Examples, Losses, Problem};
pub use cpu::Cpu;
pub use grow::Grower;
pub use sampling::RowSample;
use serde::{Deserialize, Serialize};

use crate::kernel::Tile;
use crate::kernel::route::{Split, replay};

/// A tree over the bins of a plan's features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// The first of the consecutive outputs that a leaf's values add to.
    pub first_output: usize,
    pub splits: Vec<Split>,
    /// Each split's gain.
    pub gains: Vec<f64>,
    /// Each leaf's value for the first output, then each leaf's for the next, and so on.
    pub values: Vec<f64>,
    /// The training rows in each leaf.
    pub rows: Vec<u32>,
    /// The sum of their hessians.
    pub hessians: Vec<f64>,
}

impl Tree {
    /// For each output, a tree of one leaf that adds a constant.
    pub fn constants(values: &[f64]) -> Vec<Self> {
        let tree = |(first_output, &value)| Self {
            first_output,
            splits: vec![],
            gains: vec![],
            values: vec![value],
            rows: vec![0],
            hessians: vec![0.0],
        };
        values.iter().enumerate().map(tree).collect()
    }

    pub fn leaves(&self) -> usize {
        self.splits.len() + 1
    }

    /// The number of values in a leaf.
    pub fn width(&self) -> usize {
        self.values.len() / self.leaves()
    }

    /// Adds the tree to a tile's scores, given each split's bins for the tile.
    #[inline]
    pub fn add_to<'a>(&self, scores: &mut [Tile], bins: impl Fn(usize, &Split) -> &'a Tile<u8>) {
        let leaves = replay(&self.splits, bins);
        for (scores, values) in scores[self.first_output..].iter_mut().zip(self.values.chunks(self.leaves())) {
            leaves.add_values(values, scores);
        }
    }
}
