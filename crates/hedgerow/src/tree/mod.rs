//! Decision trees, and two ways to grow them: on gradients for boosting, and on targets (`cart`) for the rest.

mod backend;
mod blend;
mod cart;
mod categories;
mod constraints;
mod cpu;
mod criterion;
mod gauge;
mod grove;
mod grow;
mod kept;
mod outline;
mod sampling;
mod walk;

pub use backend::{Backend, Losses, Problem};
pub use cart::{Cart, Limits};
pub use constraints::Constraints;
pub use cpu::Cpu;
pub use grove::{Grove, Trail};
pub use grow::Grower;
pub use outline::Outline;
pub use sampling::RowSample;
use serde::{Deserialize, Serialize};
pub use walk::Walk;

use crate::kernel::Tile;
use crate::kernel::route::{Leaves, Split, replay};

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
    /// The training rows in each leaf. XGBoost does not save them, so its trees have zeros.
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

    /// How much of the training data each leaf holds: its rows or, where those are not known, its hessian.
    pub fn covers(&self) -> impl Iterator<Item = f64> {
        let has_rows = self.rows.iter().any(|&rows| rows > 0);
        self.rows.iter().zip(&self.hessians).map(move |(&rows, &hessian)| if has_rows { rows.into() } else { hessian })
    }

    /// Each leaf's place among the nodes, where the root comes first, and then each split's two children.
    pub fn places_of_leaves(&self) -> Vec<u32> {
        let mut places = vec![0];
        for (split, left) in self.splits.iter().zip((1..).step_by(2)) {
            places[split.leaf as usize] = left;
            places.push(left + 1);
        }
        places
    }

    /// The tree with its values multiplied.
    pub fn scaled(mut self, factor: f64) -> Self {
        self.values.iter_mut().for_each(|value| *value *= factor);
        self
    }

    /// The leaves that the first so many rows of a tile reach, given each feature's bins. A large tree has a walk.
    #[inline]
    pub fn route<'a>(&self, walk: Option<&Walk>, rows: usize, bins: impl Fn(usize) -> &'a Tile<u8> + Copy) -> Leaves {
        match walk {
            Some(walk) => Leaves::Words(walk.leaves_of_tile(rows, bins)),
            None => replay(&self.splits, |_, split| bins(split.feature as usize)),
        }
    }

    /// Adds the tree to a tile's scores, given each row's leaf.
    #[inline]
    pub fn add_leaves(&self, scores: &mut [Tile], leaves: &Leaves) {
        for (scores, values) in scores[self.first_output..].iter_mut().zip(self.values.chunks(self.leaves())) {
            leaves.add_values(values, scores);
        }
    }
}
