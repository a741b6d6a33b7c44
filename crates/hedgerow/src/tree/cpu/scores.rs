//! Rows' running scores. One sweep adds a round's trees, measures the loss and writes the next gradients.

use foldhash::HashMap;

use crate::Result;
use crate::features::Columns;
use crate::kernel::buffer::Buffer;
use crate::kernel::gradients::{Pair, weigh, weighted_sum};
use crate::kernel::route::{Leaves, replay};
use crate::kernel::sum::Sum;
use crate::kernel::{TILE, Tile, prefetch_all};
use crate::loss::{Derivatives, Evaluation, Loss, Positions, Sheet, Targets, Wanted};
use crate::threads::deal;
use crate::tree::Tree;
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
            targets.team.try_map(self.tiles.chunks_mut(shard_tiles * outputs).enumerate(), |(shard, scores), _| {
                with_router(trees, columns, shard, |router| {
                    scores.chunks_mut(outputs).enumerate().for_each(|(tile, scores)| router.add(tile, scores, |_| {}))
                })
            })?;
            trees = &[];
        }
        let wanted = if pairs.is_some() { Wanted::Both } else { Wanted::Values };
        let evaluation = self.loss.at(targets, &self.tiles, wanted, &mut self.sheet)?;
        let (pairs, units) = pairs.unwrap_or_default();
        let (count, tiles) = (if pairs.is_empty() { 1 } else { 1 + 2 * outputs }, (pairs.len() / outputs).max(1));
        let pairs = deal(columns.shards(), pairs.chunks_mut(tiles).map(|pairs| pairs.chunks_mut(shard_tiles)));
        let sweep = Sweep { targets, evaluation, outputs, units };
        let shards = self.tiles.chunks_mut(shard_tiles * outputs).zip(pairs).enumerate();
        let sums = targets.team.try_map(shards, |(shard, (scores, pairs)), _| {
            with_router(trees, columns, shard, |router| sweep.shard(columns.shard(shard), router, scores, pairs))
        })?;
        let sums = targets.peers().add_up(count, sums)?;
        let magnitudes = sums[1..].as_chunks::<2>().0.iter().map(|sums| [0, 1].map(|at| sums[at].value() * units[at]));
        Ok((sums[0].value() / targets.total() as f64, magnitudes.collect()))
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

pub fn with_router<R>(trees: &[Tree], columns: &Columns, shard: usize, work: impl FnOnce(&Router) -> R) -> Result<R> {
    let shard = columns.open(shard)?;
    let features = || trees.iter().flat_map(|tree| &tree.splits).map(|split| split.feature as usize);
    let mut by_feature = HashMap::default();
    for feature in features() {
        by_feature.entry(feature).or_insert_with(|| shard.bins(feature));
    }
    let by_split = features().map(|feature| by_feature[&feature].as_chunks().0).collect();
    Ok(work(&Router { trees, by_split, used: by_feature.values().map(|bins| bins.as_chunks().0).collect() }))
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
    /// Returns the sums of the rows' losses, and then of the magnitudes of each output's `pairs`.
    fn shard(
        &self,
        rows: std::ops::Range<usize>,
        router: &Router,
        scores: &mut [Tile],
        mut pairs: Vec<&mut [Tile<Pair>]>,
    ) -> Vec<Sum> {
        let (mut derivatives, mut weights) = (Derivatives::new(self.outputs), [1.0; TILE]);
        let mut sums = vec![Sum::default(); 1 + 2 * pairs.len()];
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
            sums[0] += weighted_sum(values, &weights);
            for (((pairs, gradients), hessians), sums) in
                pairs.iter_mut().zip(gradients).zip(hessians).zip(sums[1..].chunks_mut(2))
            {
                prefetch_all(pairs.get(tile + 1));
                let magnitudes = weigh(gradients, hessians, &weights, self.units, &mut pairs[tile]);
                sums.iter_mut().zip(magnitudes).for_each(|(sum, magnitude)| *sum += magnitude);
            }
        }
        sums
    }
}
