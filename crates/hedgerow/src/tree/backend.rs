//! The seam between growing trees and the hardware that holds the rows.

use super::criterion::{Candidate, Criterion};
use super::sampling::ColumnSample;
use super::{Grower, RowSample, Tree};
use crate::Result;
use crate::features::{Columns, Feature};
use crate::kernel::gradients::{Cell, Scale};
use crate::kernel::random::Key;
use crate::kernel::rule::Rule;
use crate::loss::{Loss, Targets};

/// All that a backend is built from. The weights average 1.
pub struct Problem<'a> {
    pub plan: &'a [Feature],
    pub loss: &'a Loss<'a>,
    pub sample: RowSample,
    pub training: (Columns, Targets<'a>),
    pub validation: Option<(Columns, Targets<'a>)>,
}

/// Mean losses at the current scores.
#[derive(Clone, Copy, Debug)]
pub struct Losses {
    pub training: f64,
    pub validation: Option<f64>,
}

/// Owns the bins, scores and gradients. The scores start at the rows' offsets.
pub trait Backend {
    /// Has the grower grow a tree for each output, or one for all, on the gradients at the current scores.
    fn grow(&mut self, grower: &Grower, round: Key) -> Result<Vec<Tree>>;

    /// Adds trees to the scores, and works out the gradients there.
    fn add(&mut self, trees: &[Tree]) -> Result<Losses>;

    /// The training loss if trees were added.
    fn loss_with(&mut self, trees: &[Tree]) -> Result<f64>;

    /// The training rows in each of a tree's leaves, sampled or not.
    fn leaf_rows(&mut self, tree: &Tree) -> Result<Vec<u32>>;

    /// For each of a tree's values, the sums of its rows' gradients and hessians if the tree were added. The rows are
    /// those of the last round's sample, or all if that went by gradient.
    fn leaf_sums(&mut self, tree: &Tree) -> Result<Vec<[f64; 2]>>;

    /// For each of a tree's values, a quantile of those rows' residuals if the tree were added. Each output has
    /// a level.
    fn leaf_quantiles(&mut self, tree: &Tree, levels: &[f64]) -> Result<Vec<f64>>;

    /// The predictions, row after row, for the validation rows if there are any, and otherwise for the training rows.
    fn predictions(&mut self) -> Result<Vec<f64>>;
}

/// What a node's search must keep to.
#[derive(Clone)]
pub struct Brief {
    pub columns: ColumnSample,
    /// See [`Terms::bounds`](crate::kernel::scan::Terms::bounds).
    pub bounds: Option<[f64; 2]>,
}

/// A node that a split makes.
pub struct Child {
    /// The grower numbers nodes from 0, the root.
    pub node: usize,
    pub total: Cell,
    /// `None` if the node will not be split, so that there is nothing to search.
    pub search: Option<Brief>,
}

/// A request to split a node and search its children, of which the one with more rows is always searched.
pub struct Expansion<'a> {
    pub parent: usize,
    pub feature: usize,
    pub rule: &'a Rule,
    /// Left and right.
    pub children: &'a [Child; 2],
}

impl Expansion<'_> {
    /// The side with fewer rows, then the other. Only the first is filled from rows when the parent's sums were kept.
    pub fn by_size(&self, scale: &Scale) -> [usize; 2] {
        if scale.rows(self.children[1].total) < scale.rows(self.children[0].total) { [1, 0] } else { [0, 1] }
    }
}

/// Holds one tree's partition of the rows, and answers "the best splits of these nodes".
pub trait Splitter {
    /// The sums over the root's rows, and its best split.
    fn root(&mut self, criterion: &Criterion, search: &Brief) -> Result<(Cell, Option<Candidate>)>;

    /// The best split of each child of each expansion.
    fn expand(&mut self, criterion: &Criterion, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>>;

    /// Says that a node will never be expanded.
    fn release(&mut self, node: usize);

    /// How many of the `remaining` splits of a tree are worth asking for at once. Asking ahead saves calls, but
    /// is wasted on a node that better ones overtake. It never changes the tree.
    fn lookahead(&self, remaining: usize) -> usize;
}
