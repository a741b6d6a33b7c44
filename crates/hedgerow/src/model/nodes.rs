//! A model's trees in the user's terms: columns, thresholds and levels rather than features and bins.

use super::{Derived, Model};
use crate::features::{Binning, Feature};
use crate::kernel::rule::Rule;
use crate::tree::Tree;

/// A node of one of a model's trees.
#[derive(Clone, Debug, PartialEq)]
pub struct Node<'a> {
    /// The tree's position in the model.
    pub tree: usize,
    /// The raw score that the tree adds to: the class, if there are three or more, and otherwise 0.
    pub output: usize,
    /// The number of splits above the node.
    pub depth: usize,
    /// The number of training rows that reached it.
    pub rows: u64,
    /// The sum of their hessians or, in AdaBoost and bagging, of their weights.
    pub hessian: f64,
    /// What a leaf adds to the score. Above the leaves, it is their mean, weighted by hessian.
    pub value: f64,
    /// `None` for a leaf.
    pub split: Option<NodeSplit<'a>>,
}

/// How a node is split.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeSplit<'a> {
    /// The column's position in the schema.
    pub column: usize,
    /// What is tested, if not that column itself. The column is then the first that this reads.
    pub derived: Option<Derived<'a>>,
    /// Which rows go where.
    pub test: Test<'a>,
    /// How much the split raised G² / (H + L2) or, in AdaBoost and bagging, lowered the sum of squared errors.
    pub gain: f64,
    /// The left and right child, as positions in the list of nodes.
    pub children: [usize; 2],
}

/// Which rows a split sends left.
#[derive(Clone, Debug, PartialEq)]
pub enum Test<'a> {
    /// For numbers.
    Threshold {
        /// A value up to this goes left. It is NaN where only missing values do.
        threshold: f64,
        /// Whether a missing value goes left.
        missing_left: bool,
    },
    /// For categories.
    Levels {
        /// These go one way, and all others, unseen ones too, go the other. `None` is the missing level.
        levels: Vec<Option<&'a str>>,
        /// Whether the listed levels go left.
        listed_left: bool,
    },
}

impl<'a> Test<'a> {
    fn new(rule: &Rule, feature: &'a Feature) -> Self {
        let right = rule.right_bins();
        match (&feature.binning, rule) {
            (Binning::Cuts(cuts), &(Rule::Above(last_left) | Rule::AboveOrMissing(last_left))) => Self::Threshold {
                threshold: usize::from(last_left).checked_sub(1).map_or(f64::NAN, |cut| cuts[cut]),
                missing_left: !right.contains(0),
            },
            _ => {
                let listed = feature.levels().filter(|&(_, bin)| right.contains(bin) != right.contains(0));
                Self::Levels { levels: listed.map(|(level, _)| level).collect(), listed_left: right.contains(0) }
            }
        }
    }
}

impl Model {
    /// Every node, tree by tree. Each tree starts with its root, and a node comes before its children.
    pub fn nodes(&self) -> Vec<Node<'_>> {
        let mut nodes = Vec::new();
        for (index, tree) in self.trees().enumerate() {
            (0..tree.width()).for_each(|output| self.append_nodes(index, tree, output, &mut nodes));
        }
        nodes
    }

    /// The nodes of one tree, for one of its outputs.
    pub(crate) fn tree_nodes(&self, tree: &Tree, output: usize) -> Vec<Node<'_>> {
        let mut nodes = Vec::new();
        self.append_nodes(0, tree, output, &mut nodes);
        nodes
    }

    fn append_nodes<'a>(&'a self, index: usize, tree: &Tree, output: usize, nodes: &mut Vec<Node<'a>>) {
        let blank = |depth| Node {
            tree: index,
            output: tree.first_output + output,
            depth,
            rows: 0,
            hessian: 0.0,
            value: 0.0,
            split: None,
        };
        let root = nodes.len();
        let mut node_of_leaf = vec![root];
        nodes.push(blank(0));
        for (split, &gain) in tree.splits.iter().zip(&tree.gains) {
            let (feature, children) = (&self.features()[split.feature as usize], [nodes.len(), nodes.len() + 1]);
            let parent = std::mem::replace(&mut node_of_leaf[split.leaf as usize], children[0]);
            node_of_leaf.push(children[1]);
            let (derived, test) = (self.derived(split.feature as usize), Test::new(&split.rule, feature));
            nodes[parent].split = Some(NodeSplit { column: feature.column, derived, test, gain, children });
            nodes.extend([0, 1].map(|_| nodes[parent].depth + 1).map(blank));
        }
        for (leaf, node) in node_of_leaf.into_iter().enumerate() {
            let node = &mut nodes[node];
            (node.rows, node.hessian) = (tree.rows[leaf].into(), tree.hessians[leaf]);
            node.value = tree.values[output * tree.leaves() + leaf];
        }
        for node in (root..nodes.len()).rev() {
            let Some([left, right]) = nodes[node].split.as_ref().map(|split| split.children.map(|child| &nodes[child]))
            else {
                continue;
            };
            let (rows, hessian) = (left.rows + right.rows, left.hessian + right.hessian);
            let value = (left.value * left.hessian + right.value * right.hessian) / hessian.max(f64::MIN_POSITIVE);
            (nodes[node].rows, nodes[node].hessian, nodes[node].value) = (rows, hessian, value);
        }
    }
}
