//! Classification and regression trees (Breiman and others, 1984), for AdaBoost and bagging.
//!
//! A boosted tree has a few large nodes, which share work by subtraction. These trees have classes to count, a few
//! features to try at each node, and thousands of nodes of a few rows. So each node is searched on its own, depth
//! first, at a cost in proportion to its rows.

mod histogram;
mod judge;
mod partition;
mod samples;
mod search;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use judge::Choice;
use samples::{Sample, Total, Units};
use search::{Scratch, Search};

use super::Tree;
use crate::Result;
use crate::features::{Feature, Matrix};
use crate::kernel::gradients::Cell;
use crate::kernel::random::Key;
use crate::kernel::route::Split;
use crate::loss::Targets;
use crate::threads::{Team, lock};

/// The limits that trees grow within.
#[derive(Clone, Copy)]
pub struct Limits {
    pub max_leaves: usize,
    pub max_depth: usize,
    pub min_rows: u32,
    pub min_gain: f64,
    pub columns_a_split: usize,
}

/// Grows trees on one table, any number at a time.
pub struct Cart {
    pub matrix: Matrix,
    pub plan: Vec<Feature>,
    limits: Limits,
    /// The features of each column that has any.
    columns: Vec<Range<u32>>,
    spare_workspaces: Mutex<Vec<Workspace>>,
}

/// Memory that goes from tree to tree.
#[derive(Default)]
struct Workspace {
    /// A node's samples are in the first at even depths, and in the second at odd ones.
    samples: [Vec<Sample>; 2],
    scratch: Scratch,
}

/// A leaf that may yet be split.
struct Node {
    leaf: usize,
    depth: usize,
    samples: Range<usize>,
    total: Total,
}

impl Cart {
    pub fn new(matrix: Matrix, plan: Vec<Feature>, limits: Limits) -> Self {
        let mut end = 0;
        let features = |features: &[Feature]| {
            end += features.len() as u32;
            end - features.len() as u32..end
        };
        let columns = plan.chunk_by(|a, b| a.column == b.column).map(features).collect();
        Self { matrix, plan, limits, columns, spare_workspaces: Mutex::default() }
    }

    /// A tree whose leaves hold the weighted mean target or, if there are classes, each one's share of the weight.
    /// Rows of weight zero are left out, and there must be others.
    pub fn grow(&self, targets: &Targets, classes: usize, key: Key) -> Result<Tree> {
        let mut workspace = lock(&self.spare_workspaces).pop().unwrap_or_default();
        let (units, total) = samples::gather(targets, classes, &mut workspace.samples)?;
        workspace.scratch.reset(&self.columns, classes, targets.team);
        let growth = Growth {
            cart: self,
            targets,
            units,
            key,
            workspace: &mut workspace,
            open: BTreeMap::new(),
            leaves: Vec::new(),
        };
        let tree = growth.run(total);
        lock(&self.spare_workspaces).push(workspace);
        tree
    }
}

/// A leaf's sums, and the target of its rows if they all have the same number.
struct Leaf(Total, Option<f64>);

struct Growth<'a> {
    cart: &'a Cart,
    targets: &'a Targets<'a>,
    units: Units,
    key: Key,
    workspace: &'a mut Workspace,
    /// The nodes that have a split to make, by priority and then by leaf.
    open: BTreeMap<(u64, usize), (Node, Choice)>,
    leaves: Vec<Option<Leaf>>,
}

impl Growth<'_> {
    fn team(&self) -> &Team<'_> {
        self.targets.team
    }

    fn run(mut self, total: Total) -> Result<Tree> {
        let (Limits { max_leaves, max_depth, .. }, mut splits, mut gains) = (self.cart.limits, Vec::new(), Vec::new());
        self.leaves.push(None);
        self.consider(Node { leaf: 0, depth: 0, samples: 0..self.units.rows(&total), total })?;
        while let Some((_, (node, choice))) = self.open.pop_last() {
            if self.leaves.len() == max_leaves {
                self.leaves[node.leaf] = Some(Leaf(node.total, None));
                continue;
            }
            let Node { leaf, depth, samples, total } = node;
            let (middle, new_leaf) = (samples.start + self.units.rows(&choice.left), self.leaves.len());
            let (right, left) = total.split(choice.left);
            self.leaves.push(None);
            if depth + 1 < max_depth && self.leaves.len() < max_leaves {
                let [even, odd] = &mut self.workspace.samples;
                let (from, to) = if depth % 2 == 0 { (even, odd) } else { (odd, even) };
                let (from, to) = (&from[samples.clone()], &mut to[samples.clone()]);
                let test = (&self.cart.matrix, choice.feature, &choice.rule);
                partition::split(from, to, middle - samples.start, test, self.targets.team)?;

                self.consider(Node { leaf, depth: depth + 1, samples: samples.start..middle, total: left })?;
                self.consider(Node { leaf: new_leaf, depth: depth + 1, samples: middle..samples.end, total: right })?;
            } else {
                (self.leaves[leaf], self.leaves[new_leaf]) = (Some(Leaf(left, None)), Some(Leaf(right, None)));
            }
            splits.push(Split { leaf: leaf as u32, feature: choice.feature as u32, rule: choice.rule });
            gains.push(self.units.gain(choice.gain));
        }
        Ok(self.tree(splits, gains))
    }

    /// Opens a node if it has a split worth making, and otherwise leaves it a leaf.
    fn consider(&mut self, node: Node) -> Result<()> {
        self.team().check()?;
        let (Cart { limits, matrix, .. }, Workspace { samples, scratch }) = (self.cart, &mut *self.workspace);
        let samples = &samples[node.depth % 2][node.samples.clone()];
        let target = |sample: &Sample| self.targets.values[sample.row as usize];
        let is_pure = self
            .units
            .is_pure(&node.total)
            .unwrap_or_else(|| samples.iter().all(|sample| target(sample) == target(&samples[0])));
        let mut choice = None;
        if !is_pure && samples.len() >= 2 * limits.min_rows as usize {
            let search = Search { cart: self.cart, units: &self.units, samples, total: &node.total };
            choice = search.run(
                self.key.child(2 * self.leaves.len() + usize::from(node.leaf + 1 == self.leaves.len())),
                scratch,
                self.targets.team,
            )?;
        }
        // A split that gains nothing may lead to ones that do.
        match choice.filter(|choice| limits.min_gain == 0.0 || self.units.gain(choice.gain) > limits.min_gain) {
            Some(choice) => {
                // Unless the leaves can run out, the order changes nothing, and the deepest node is still in cache.
                let priority =
                    if limits.max_leaves < matrix.rows() { choice.gain.to_bits() } else { node.depth as u64 };
                self.open.insert((priority, node.leaf), (node, choice));
            }
            None => {
                self.leaves[node.leaf] =
                    Some(Leaf(node.total, (is_pure && self.units.classes == 0).then(|| target(&samples[0]))))
            }
        }
        Ok(())
    }

    fn tree(self, splits: Vec<Split>, gains: Vec<f64>) -> Tree {
        let (units, leaves) = (self.units, self.leaves.len());
        let (mut values, mut rows, mut hessians) = (vec![0.0; leaves * units.classes.max(1)], Vec::new(), Vec::new());
        for (leaf, Leaf(total, exact)) in self.leaves.into_iter().flatten().enumerate() {
            units.for_each_value(&total, |output, value| values[output * leaves + leaf] = exact.unwrap_or(value));
            let whole: Cell = total.whole();
            rows.push(units.scale.rows(whole));
            hessians.push(units.scale.hessian_units(whole) / units.scale.hessian);
        }
        Tree { first_output: 0, splits, gains, values, rows, hessians }
    }
}
