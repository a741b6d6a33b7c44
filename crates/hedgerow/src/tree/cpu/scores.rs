//! Rows' running scores. One sweep adds a round's trees, measures the loss and writes the next gradients.

use foldhash::HashMap;

use crate::Result;
use crate::features::Columns;
use crate::kernel::buffer::Buffer;
use crate::kernel::gradients::{Pair, weigh, weighted_sum};
use crate::kernel::route::{Leaves, replay};
use crate::kernel::{TILE, Tile, prefetch_all};
use crate::loss::{Derivatives, Evaluation, Loss, Positions, Sheet, Targets, Wanted};
use crate::threads::deal;
use crate::tree::Tree;
use crate::tree::backend::add_up_tiles;
use crate::tree::gauge::Reading;

pub struct Scores<'a> {
    pub targets: Targets<'a>,
    pub loss: &'a Loss<'a>,
    /// Tile after tile, and output after output within each.
    pub tiles: Buffer<Tile>,
    sheet: Sheet,
}

impl<'a> Scores<'a> {
    /// The scores start at the rows' offsets.
    pub fn new(targets: Targets<'a>, loss: &'a Loss<'a>) -> Result<Self> {
        let mut tiles = Buffer::zeroed(targets.rows().div_ceil(TILE) * loss.outputs)?;
        if targets.offsets.is_some() {
            targets.shifted(&vec![0.0; loss.outputs], &mut tiles)?;
        }
        Ok(Self { targets, loss, tiles, sheet: Sheet::default() })
    }

    /// Adds trees and returns the mean loss. Given the outputs' pairs and their units, it also writes the pairs and
    /// returns their magnitudes.
    pub fn add(
        &mut self,
        mut trees: &[Tree],
        columns: &Columns,
        pairs: Option<(&mut [Tile<Pair>], [f64; 2])>,
    ) -> Result<Reading> {
        let (targets, outputs, shard_tiles) = (&self.targets, self.loss.outputs, columns.shard_rows() / TILE);
        if self.loss.is_joint() {
            targets.team.for_each(self.tiles.chunks_mut(shard_tiles * outputs).enumerate(), |(shard, scores)| {
                with_router(trees, columns, shard, |router| {
                    scores.chunks_mut(outputs).enumerate().for_each(|(tile, scores)| router.add(tile, scores, |_| {}))
                })
            })?;
            trees = &[];
        }
        let wanted = if pairs.is_some() { Wanted::Both } else { Wanted::Values };
        let evaluation = self.loss.at(targets, &self.tiles, wanted, &mut self.sheet)?;
        let (pairs, units) = pairs.unwrap_or_default();
        let (rows, sums_a_tile) = (targets.rows(), if pairs.is_empty() { 1 } else { 1 + 2 * outputs });
        let pairs =
            deal(columns.shards(), pairs.chunks_mut(rows.div_ceil(TILE)).map(|pairs| pairs.chunks_mut(shard_tiles)));
        let sweep = Sweep { targets, evaluation, outputs, units };
        let shards = self.tiles.chunks_mut(shard_tiles * outputs).zip(pairs).enumerate();
        let sums = targets.team.map(shards, |(shard, (scores, pairs))| {
            with_router(trees, columns, shard, |router| sweep.shard(columns.shard(shard), router, scores, pairs))
        })?;
        Ok(add_up_tiles(sums.iter().flat_map(|sums| sums.chunks(sums_a_tile)), rows))
    }

    /// The predictions, row after row.
    pub fn predictions(&self) -> Result<Vec<f64>> {
        self.loss.link.predict_rows(&self.tiles, self.loss.outputs, self.targets.rows(), self.targets.team)
    }
}

/// Takes a shard's tiles through some trees.
pub struct Router<'a> {
    trees: &'a [Tree],
    /// The bins that each split reads, and the same without repeats.
    by_split: Vec<&'a [Tile<u8>]>,
    used: Vec<&'a [Tile<u8>]>,
}

pub fn with_router<R>(trees: &[Tree], columns: &Columns, shard: usize, work: impl FnOnce(&Router) -> R) -> R {
    let features = || trees.iter().flat_map(|tree| &tree.splits).map(|split| split.feature as usize);
    let mut by_feature = HashMap::default();
    for feature in features() {
        by_feature.entry(feature).or_insert_with(|| columns.bins(feature, shard));
    }
    let by_split = features().map(|feature| by_feature[&feature].as_chunks().0).collect();
    work(&Router { trees, by_split, used: by_feature.values().map(|bins| bins.as_chunks().0).collect() })
}

impl Router<'_> {
    /// Adds the trees to one of the shard's tiles, and shows `visit` the rows' leaves in each.
    #[inline]
    pub fn add(&self, tile: usize, scores: &mut [Tile], mut visit: impl FnMut(&Leaves)) {
        self.route(tile, |tree, leaves| {
            tree.add_leaves(scores, leaves);
            visit(leaves);
        });
    }

    #[inline]
    pub fn route(&self, tile: usize, mut visit: impl FnMut(&Tree, &Leaves)) {
        let mut by_split = &self.by_split[..];
        for tree in self.trees {
            visit(tree, &replay(&tree.splits, |split, _| &by_split[split][tile]));
            by_split = &by_split[tree.splits.len()..];
        }
        // So many short runs of memory defeat the processor's own prefetching.
        self.used.iter().for_each(|bins| prefetch_all(bins.get(tile + 1)));
    }
}

struct Sweep<'a> {
    targets: &'a Targets<'a>,
    evaluation: Evaluation<'a>,
    outputs: usize,
    units: [f64; 2],
}

impl Sweep<'_> {
    /// Returns each tile's sums: its loss, then the magnitudes of each output's `pairs`.
    fn shard(
        &self,
        rows: std::ops::Range<usize>,
        router: &Router,
        scores: &mut [Tile],
        mut pairs: Vec<&mut [Tile<Pair>]>,
    ) -> Vec<f64> {
        let (mut derivatives, mut weights, mut sums) = (Derivatives::new(self.outputs), [1.0; TILE], Vec::new());
        let mut tiles = scores.chunks_mut(self.outputs).enumerate().peekable();
        while let Some((tile, scores)) = tiles.next() {
            let first = rows.start + tile * TILE;
            prefetch_all(tiles.peek().map(|(_, scores)| &scores[0]));
            prefetch_all(self.targets.values[first..].as_chunks::<TILE>().0.get(1));
            router.add(tile, scores, |_| {});

            let rows = Positions::Run(first..rows.end.min(first + TILE));
            self.targets.weights.inspect(|all| rows.pick(all, &mut weights));
            self.evaluation.unweighted(rows, scores, &mut derivatives);
            let (values, gradients, hessians) = derivatives.parts();
            sums.push(weighted_sum(values, &weights));
            for ((pairs, gradients), hessians) in pairs.iter_mut().zip(gradients).zip(hessians) {
                prefetch_all(pairs.get(tile + 1));
                sums.extend(weigh(gradients, hessians, &weights, self.units, &mut pairs[tile]));
            }
        }
        sums
    }
}
