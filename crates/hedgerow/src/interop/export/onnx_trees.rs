//! Trees as ONNX's `TreeEnsembleRegressor`, which has a list for each property of a node, and of a leaf's value.

use foldhash::HashMap;

use super::graph::Graph;
use super::proto::Tensor;
use super::{Misfit, leaf_value};
use crate::kernel::rule::Rule;
use crate::threads::ranges;
use crate::tree::Tree;
use crate::{Model, NodeSplit, Test};

struct Node {
    tree: i64,
    id: i64,
    mode: &'static str,
    input: i64,
    value: f64,
    /// Where a row goes if the test holds, and if not.
    next: [i64; 2],
    holds_if_missing: bool,
}

struct Vote {
    tree: i64,
    node: i64,
    output: i64,
    weight: f32,
}

/// What a split tests.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Column(usize),
    /// By its position among the model's features.
    Derived(usize),
}

pub struct Ensemble {
    outputs: usize,
    nodes: Vec<Node>,
    votes: Vec<Vote>,
}

impl Ensemble {
    /// `places` has each source's place in the input, where a category holds its level's position among `levels`.
    pub fn new(model: &Model, places: &HashMap<Source, i64>, levels: &[Vec<Option<&str>>]) -> Result<Self, Misfit> {
        let numbered = levels
            .iter()
            .enumerate()
            .flat_map(|(column, levels)| levels.iter().map(move |&level| (column, level)).zip(0..));
        let codes: HashMap<_, u32> = numbered.collect();
        let mut ensemble = Self { outputs: model.baseline().len(), nodes: Vec::new(), votes: Vec::new() };
        // There must be a tree.
        let spare = Tree::constants(&[0.0]);
        let trees = model.trees().chain(spare.iter().filter(|_| model.tree_count() == 0));
        // ONNX Runtime merges the links of a chain whose leaves have the same first value, so those may have only one.
        let trees = trees.flat_map(|tree| {
            let has_chains = tree.splits.iter().any(|split| matches!(split.rule, Rule::Among(_)));
            ranges(tree.width(), if has_chains { 1 } else { tree.width() }).map(move |outputs| (tree, outputs))
        });
        for ((tree, outputs), number) in trees.zip(0..) {
            let (nodes, mut further) = (model.tree_nodes(tree, 0), Vec::new());
            for (node, id) in nodes.iter().zip(0..) {
                let leaf = Node {
                    tree: number,
                    id,
                    mode: "LEAF",
                    input: 0,
                    value: 0.0,
                    next: [0; 2],
                    holds_if_missing: false,
                };
                let Some(NodeSplit { column, derived, test, children, .. }) = &node.split else {
                    ensemble.nodes.push(leaf);
                    continue;
                };
                let source = derived.map_or(Source::Column(*column), |derived| Source::Derived(derived.feature));
                let fork = Node { input: places[&source], next: children.map(|child| child as i64), ..leaf };
                ensemble.nodes.push(match *test {
                    Test::Threshold { threshold, .. } if threshold.is_nan() => {
                        Node { mode: "BRANCH_LT", value: f64::NEG_INFINITY, holds_if_missing: true, ..fork }
                    }
                    Test::Threshold { threshold, missing_left } => {
                        Node { mode: "BRANCH_LEQ", value: threshold, holds_if_missing: missing_left, ..fork }
                    }
                    // A set is a chain of tests, each of which falls through to the next.
                    Test::Levels { ref levels, listed_left } => {
                        let (listed, mut other) =
                            (fork.next[usize::from(!listed_left)], fork.next[usize::from(listed_left)]);
                        let mut values = levels.iter().map(|&level| f64::from(codes[&(*column, level)]));
                        let first = values.next().unwrap_or(-1.0);
                        for value in values {
                            let id = (nodes.len() + further.len()) as i64;
                            further.push(Node { id, mode: "BRANCH_EQ", value, next: [listed, other], ..fork });
                            other = id;
                        }
                        Node { mode: "BRANCH_EQ", value: first, next: [listed, other], ..fork }
                    }
                });
            }
            ensemble.nodes.extend(further);
            for (leaf, node) in tree.places_of_leaves().into_iter().enumerate() {
                for at in outputs.clone() {
                    let (output, weight) =
                        ((tree.first_output + at) as i64, leaf_value(tree.values[at * tree.leaves() + leaf])?);
                    ensemble.votes.push(Vote { tree: number, node: node.into(), output, weight });
                }
            }
        }
        Ok(ensemble)
    }

    /// The sums of the trees, in 32 bits.
    pub fn apply(&self, graph: &mut Graph, matrix: &str) -> String {
        let of_nodes = |property: fn(&Node) -> i64| Vec::from_iter(self.nodes.iter().map(property)).into();
        let of_votes = |property: fn(&Vote) -> i64| Vec::from_iter(self.votes.iter().map(property)).into();
        let attributes = [
            ("n_targets", (self.outputs as i64).into()),
            ("nodes_treeids", of_nodes(|node| node.tree)),
            ("nodes_nodeids", of_nodes(|node| node.id)),
            ("nodes_modes", Vec::from_iter(self.nodes.iter().map(|node| node.mode.to_owned())).into()),
            ("nodes_featureids", of_nodes(|node| node.input)),
            ("nodes_values_as_tensor", Tensor::doubles(self.nodes.iter().map(|node| node.value)).into()),
            ("nodes_truenodeids", of_nodes(|node| node.next[0])),
            ("nodes_falsenodeids", of_nodes(|node| node.next[1])),
            ("nodes_missing_value_tracks_true", of_nodes(|node| node.holds_if_missing.into())),
            ("target_treeids", of_votes(|vote| vote.tree)),
            ("target_nodeids", of_votes(|vote| vote.node)),
            ("target_ids", of_votes(|vote| vote.output)),
            ("target_weights", Vec::from_iter(self.votes.iter().map(|vote| vote.weight)).into()),
        ];
        graph.apply_with("TreeEnsembleRegressor", &[matrix], attributes)
    }
}
