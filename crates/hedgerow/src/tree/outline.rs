//! A tree as Shapley values see it: tests on columns, and the shares of the training rows that pass them.

use super::Tree;
use crate::kernel::shapley::{Edge, Quadrature};

pub struct Outline {
    pub edges: Vec<Edge>,
    /// A rule that suits its longest path.
    pub rule: Quadrature,
}

impl Outline {
    /// `column(feature)` gives a feature's column.
    pub fn new(tree: &Tree, column: impl Fn(usize) -> usize) -> Self {
        let edges = edges(tree, column);
        let columns = along_paths(&edges, 0, |count, edge| count + usize::from(edge.earlier == 0));
        Self { rule: Quadrature::new(columns.map(|(_, count)| count).fold(0, usize::max)), edges }
    }

    /// The mean of the leaves' values over the training rows.
    pub fn mean(&self, values: &[f64]) -> f64 {
        along_paths(&self.edges, 1.0, |share, edge| share * edge.share).map(|(leaf, share)| share * values[leaf]).sum()
    }
}

fn edges(tree: &Tree, column: impl Fn(usize) -> usize) -> Vec<Edge> {
    // Going backwards, a leaf's number stands for all that was split from it: its first split, and its rows.
    let mut below: Vec<(Option<u32>, f64)> = tree.covers().map(|cover| (None, cover)).collect();
    let mut children = vec![[(None, 0.0); 2]; tree.splits.len()];
    for (at, split) in tree.splits.iter().enumerate().rev() {
        let [left, right] = [below[split.leaf as usize], below[at + 1]];
        (children[at], below[split.leaf as usize]) = ([left, right], (Some(at as u32), left.1 + right.1));
    }

    let (mut edges, mut columns) = (Vec::with_capacity(2 * children.len()), Vec::new());
    let sides = |split: Option<u32>, depth: u32| {
        split.into_iter().flat_map(move |split| [(split, true, depth), (split, false, depth)])
    };
    let mut waiting: Vec<_> = sides(below[0].0, 1).collect();
    while let Some((split, goes_right, depth)) = waiting.pop() {
        let (test, both) = (&tree.splits[split as usize], children[split as usize]);
        let ((next, rows), all_rows) = (both[usize::from(goes_right)], both[0].1 + both[1].1);
        let column = column(test.feature as usize) as u32;
        columns.truncate(depth as usize - 1);
        edges.push(Edge {
            split,
            goes_right,
            depth,
            leaf: next.is_none().then_some(if goes_right { split + 1 } else { test.leaf }),
            column,
            earlier: columns.iter().rposition(|&above| above == column).map_or(0, |at| at as u32 + 1),
            share: if all_rows > 0.0 { rows / all_rows } else { 0.5 },
        });
        columns.push(column);
        waiting.extend(sides(next, depth + 1));
    }
    edges
}

/// Folds each path from the root, and gives each leaf's number and result.
fn along_paths<T: Copy>(edges: &[Edge], start: T, step: impl Fn(T, &Edge) -> T) -> impl Iterator<Item = (usize, T)> {
    let mut path = vec![start];
    let leaves = edges.iter().filter_map(move |edge| {
        path.truncate(edge.depth as usize);
        path.push(step(path[path.len() - 1], edge));
        Some((edge.leaf? as usize, path[path.len() - 1]))
    });
    leaves.chain(edges.is_empty().then_some((0, start)))
}
