//! Which of a shard's rows are in which node.

use std::ops::Range;

use crate::features::Shard;
use crate::kernel::gradients::{Chance, Pair, sample};
use crate::kernel::random::Key;
use crate::kernel::rows::{LIST_SLACK, list_rows, split_bitmap, split_list};
use crate::kernel::{TILE, Tile};
use crate::loss::Targets;
use crate::tree::backend::Expansion;

/// Splitting a bitmap costs the same however few rows it holds, and a list costs by the row. They break even
/// at about one row in this many.
const BITMAP_DENSITY: usize = 32;

enum RowSet {
    Bitmap { words: Vec<u64>, count: usize },
    List(Vec<u32>),
}

impl Default for RowSet {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

impl RowSet {
    fn from_bitmap(words: Vec<u64>, count: usize, shard: &Range<usize>) -> Self {
        if count * BITMAP_DENSITY >= shard.len() {
            return Self::Bitmap { words, count };
        }
        let mut rows = vec![0; count + LIST_SLACK];
        list_rows(&words, shard.start as u32, &mut rows);
        rows.truncate(count);
        Self::List(rows)
    }
}

/// One shard's rows, node by node.
pub struct Partition {
    rows: Range<usize>,
    nodes: Vec<RowSet>,
}

impl Partition {
    /// Puts the rows that are drawn in the root, and reweighs their pairs.
    pub fn new(rows: Range<usize>, pairs: &mut [Tile<Pair>], chance: Option<(Chance, Key)>, targets: &Targets) -> Self {
        let mut words: Vec<u64> = match chance {
            None => vec![u64::MAX; rows.len().div_ceil(64)],
            Some((chance, key)) => {
                let tiles = pairs.iter_mut().zip(rows.clone().step_by(TILE));
                tiles.flat_map(|(pairs, first_row)| sample(pairs, chance, key, &targets.numbers(first_row))).collect()
            }
        };
        words.truncate(rows.len().div_ceil(64));
        if let Some(partial) = words.get_mut(rows.len() / 64) {
            *partial &= (1 << (rows.len() % 64)) - 1;
        }
        let count = words.iter().map(|word| word.count_ones() as usize).sum();
        Self { nodes: vec![RowSet::from_bitmap(words, count, &rows)], rows }
    }

    pub fn count(&self, node: usize) -> usize {
        match &self.nodes[node] {
            RowSet::Bitmap { count, .. } => *count,
            RowSet::List(rows) => rows.len(),
        }
    }

    /// Writes a node's rows in ascending order, and returns their number. `out` needs [`LIST_SLACK`] more room.
    pub fn list(&self, node: usize, out: &mut [u32]) -> usize {
        match &self.nodes[node] {
            RowSet::Bitmap { words, .. } => list_rows(words, self.rows.start as u32, out),
            RowSet::List(rows) => {
                out[..rows.len()].copy_from_slice(rows);
                rows.len()
            }
        }
    }

    /// Hands a node's rows on to its children.
    pub fn split(&mut self, shard: &Shard, expansion: &Expansion) {
        let Expansion { parent, feature, rule, children } = *expansion;
        let column = || shard.bins(feature);
        let sides = match std::mem::take(&mut self.nodes[parent]) {
            RowSet::List(rows) if rows.is_empty() => Default::default(),
            RowSet::List(mut left) => {
                let right = split_list(&mut left, &column(), self.rows.start as u32, rule);
                [left, right].map(RowSet::List)
            }
            RowSet::Bitmap { words: mut left, count } => {
                let mut right = vec![0; left.len()];
                let moved = split_bitmap(&mut left, &mut right, &column(), rule);
                [(left, count - moved), (right, moved)]
                    .map(|(words, count)| RowSet::from_bitmap(words, count, &self.rows))
            }
        };
        self.nodes.resize_with(self.nodes.len().max(children[1].node + 1), RowSet::default);
        children.iter().zip(sides).for_each(|(child, side)| self.nodes[child.node] = side);
    }

    /// Roughly the cycles that splitting a node costs over all shards.
    pub fn cost(node_rows: usize, table_rows: usize) -> usize {
        3 * node_rows.min(table_rows / BITMAP_DENSITY)
    }
}
