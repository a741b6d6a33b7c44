//! Leaf-wise growth: the leaf whose split gains most is split next.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::backend::{Brief, Child, Expansion, Splitter};
use super::criterion::{Candidate, Criterion};
use super::sampling::ColumnSample;
use super::{Constraints, Tree};
use crate::Result;
use crate::features::Feature;
use crate::kernel::gradients::Cell;
use crate::kernel::random::Key;
use crate::kernel::route::Split;
use crate::loss::Loss;

/// The limits that trees grow within.
#[derive(Clone, Copy)]
pub struct Grower<'a> {
    pub plan: &'a [Feature],
    pub loss: &'a Loss<'a>,
    pub constraints: &'a Constraints,
    /// Whether one tree serves all outputs.
    pub vector_leaves: bool,
    pub max_leaves: usize,
    pub max_depth: usize,
    pub min_rows: u32,
    pub min_gain: f64,
    pub l1: f64,
    pub l2: f64,
    pub columns: usize,
    pub columns_a_split: usize,
}

struct Node {
    total: Cell,
    depth: usize,
    /// Depends only on the turns that lead to the node, and not on when it was made.
    path: Key,
    /// The columns on that path, if a constraint needs them.
    columns: Vec<u32>,
    bounds: Option<[f64; 2]>,
    /// The best split, with its gain, if there is one worth making.
    best: Option<(Candidate, f64)>,
    /// The left child, which the right follows, once the best split has been carried out.
    children: Option<usize>,
    /// The node's number as a leaf, once its parent's split is in the tree.
    leaf: usize,
}

/// Sorts nodes by falling gain, then by path; the last part is the node.
type Rank = (Reverse<u64>, u64, usize);

struct Growth<'a> {
    splitter: &'a mut dyn Splitter,
    criterion: &'a Criterion<'a>,
    key: Key,
    nodes: Vec<Node>,
}

/// Grows one output's tree for a round.
pub fn grow(splitter: &mut dyn Splitter, criterion: &Criterion, round: Key, output: usize) -> Result<Tree> {
    let mut growth = Growth { splitter, criterion, key: round.child(1).child(output), nodes: Vec::new() };
    growth.start()?;
    let (mut splits, mut gains, mut leaves) = (Vec::new(), Vec::new(), vec![0]);
    let mut open: BTreeSet<Rank> = growth.rank(0).into_iter().collect();

    while let Some(&(_, _, node)) = open.first() {
        let remaining = criterion.grower.max_leaves - leaves.len();
        if growth.nodes[node].children.is_none() {
            growth.expand(&growth.likely_next(&open, remaining), remaining > 1)?;
        }
        open.pop_first();
        let Node { best, children, leaf, .. } = &mut growth.nodes[node];
        let ((best, gain), left, leaf) = (best.take().expect("open"), children.expect("expanded"), *leaf);
        splits.push(Split { leaf: leaf as u32, feature: best.feature as u32, rule: best.rule });
        gains.push(gain);
        leaves.push(0);
        for (child, leaf) in [(left, leaf), (left + 1, leaves.len() - 1)] {
            (growth.nodes[child].leaf, leaves[leaf]) = (leaf, child);
            open.extend(growth.rank(child));
        }
        while open.len() >= remaining {
            growth.splitter.release(open.pop_last().expect("not empty").2);
        }
    }

    let leaves = || leaves.iter().map(|&node| &growth.nodes[node]);
    Ok(Tree {
        first_output: output,
        splits,
        gains,
        values: leaves().map(|leaf| criterion.leaf_value(leaf.total, leaf.bounds)).collect(),
        rows: leaves().map(|leaf| criterion.scale.rows(leaf.total)).collect(),
        hessians: leaves().map(|leaf| criterion.hessian(leaf.total)).collect(),
    })
}

impl Growth<'_> {
    fn start(&mut self) -> Result<()> {
        let bounds = self.criterion.grower.constraints.is_monotone().then_some([f64::MIN, f64::MAX]);
        let Grower { columns, columns_a_split, .. } = *self.criterion.grower;
        let brief = Brief { columns: ColumnSample::draw(None, columns_a_split, columns, self.key), bounds };
        let (total, best) = self.splitter.root(self.criterion, &brief)?;
        let columns = Vec::new();
        self.nodes.push(Node { total, depth: 0, path: Key(0), columns, bounds, best: None, children: None, leaf: 0 });
        self.settle(0, best);
        Ok(())
    }

    fn settle(&mut self, node: usize, best: Option<Candidate>) {
        let Node { total, bounds, .. } = self.nodes[node];
        let gain = best.as_ref().and_then(|best| self.criterion.gain(best, total, bounds));
        self.nodes[node].best = best.zip(gain);
        if gain.is_none() {
            self.splitter.release(node);
        }
    }

    fn rank(&self, node: usize) -> Option<Rank> {
        let Node { best, path, .. } = &self.nodes[node];
        best.as_ref().map(|(_, gain)| (Reverse(gain.to_bits()), path.0, node))
    }

    /// The nodes not yet expanded among those that would be split next if no better ones turned up.
    fn likely_next(&self, open: &BTreeSet<Rank>, remaining: usize) -> Vec<usize> {
        let horizon = self.splitter.lookahead(remaining).clamp(1, remaining.max(2) - 1);
        let (mut queue, mut batch): (BTreeSet<Rank>, _) = (open.iter().take(horizon).copied().collect(), Vec::new());
        for _ in 0..horizon {
            let Some((_, _, node)) = queue.pop_first() else { break };
            match self.nodes[node].children {
                Some(left) => queue.extend([left, left + 1].into_iter().filter_map(|child| self.rank(child))),
                None => batch.push(node),
            }
        }
        batch
    }

    /// Gives the nodes their children, and finds those children's best splits if the tree may go on.
    fn expand(&mut self, batch: &[usize], goes_on: bool) -> Result<()> {
        let Grower { max_depth, min_rows, plan, constraints, columns: width, columns_a_split, .. } =
            *self.criterion.grower;
        let mut searched = Vec::new();
        for &parent in batch {
            let Node { total, depth, path, ref columns, bounds, ref best, .. } = self.nodes[parent];
            let (best, _) = best.as_ref().expect("open");
            let (left, bounds) = (best.left, self.criterion.bounds_after(best, total, bounds));
            let columns = constraints.extend(columns, plan[best.feature].column);
            let allowed = constraints.allowed(&columns);
            self.nodes[parent].children = Some(self.nodes.len());
            let children = [(0, left), (1, total - left)].map(|(side, total)| {
                let (node, depth, path, bounds) = (self.nodes.len(), depth + 1, path.child(side), bounds[side]);
                let columns = columns.clone();
                self.nodes.push(Node { total, depth, path, columns, bounds, best: None, children: None, leaf: 0 });
                let splittable = goes_on && depth < max_depth && self.criterion.scale.rows(total) >= 2 * min_rows;
                let key = Key(self.key.0 ^ path.0);
                let brief =
                    || Brief { columns: ColumnSample::draw(allowed.clone(), columns_a_split, width, key), bounds };
                Child { node, total, search: splittable.then(brief) }
            });
            if children.iter().any(|child| child.search.is_some()) {
                searched.push((parent, children));
            } else {
                self.splitter.release(parent);
            }
        }
        if searched.is_empty() {
            return Ok(());
        }
        let expansions = searched.iter().map(|&(parent, ref children)| {
            let (best, _) = self.nodes[parent].best.as_ref().expect("open");
            Expansion { parent, feature: best.feature, rule: &best.rule, children }
        });
        let found = self.splitter.expand(self.criterion, &expansions.collect::<Vec<_>>())?;
        for (child, best) in searched.iter().flat_map(|(_, children)| children).zip(found.into_iter().flatten()) {
            self.settle(child.node, best);
        }
        Ok(())
    }
}
