//! Rows' running scores. One sweep adds a round's trees, measures the loss and writes the next gradients.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::Result;
use crate::features::Columns;
use crate::kernel::buffer::Buffer;
use crate::kernel::gradients::{Pair, weigh, weighted_sum};
use crate::kernel::{TILE, Tile, prefetch_all};
use crate::loss::{Derivatives, Loss};
use crate::threads::{Team, deal};
use crate::tree::backend::add_up_tiles;
use crate::tree::{Examples, Tree};

pub struct Scores<'a> {
    examples: Examples<'a>,
    loss: &'a dyn Loss,
    /// Tile after tile, and output after output within each.
    tiles: Buffer<Tile>,
}

/// A tile of some values. Past their end it is zero, which as a weight keeps the padding out of every sum.
fn padded(values: &[f64]) -> Cow<'_, [f64]> {
    values.get(..TILE).map_or_else(|| [values, &[0.0; TILE][values.len()..]].concat().into(), Cow::Borrowed)
}

fn as_tile<T>(values: &[T]) -> &Tile<T> {
    &values.as_chunks().0[0]
}

impl<'a> Scores<'a> {
    /// The scores start at zero.
    pub fn new(examples: Examples<'a>, loss: &'a dyn Loss) -> Result<Self> {
        Ok(Self { examples, loss, tiles: Buffer::zeroed(examples.targets.len().div_ceil(TILE) * loss.outputs())? })
    }

    /// Adds trees and returns the mean loss. Given the outputs' pairs and the gradient unit, it also writes the
    /// pairs and returns their magnitudes.
    pub fn add(
        &mut self,
        trees: &[Tree],
        columns: &Columns,
        pairs: Option<(&mut [Tile<Pair>], f64)>,
        team: &Team,
    ) -> Result<(f64, Vec<[f64; 2]>)> {
        let (examples, loss, rows) = (self.examples, self.loss, self.examples.targets.len());
        let (outputs, shard_tiles) = (loss.outputs(), columns.shard_rows() / TILE);
        let (pairs, unit) = pairs.unwrap_or_default();
        let sums_a_tile = if pairs.is_empty() { 1 } else { 1 + 2 * outputs };
        let pairs =
            deal(columns.shards(), pairs.chunks_mut(rows.div_ceil(TILE)).map(|pairs| pairs.chunks_mut(shard_tiles)));
        let sweep = Sweep { examples, loss, trees, columns, unit };
        let shards = self.tiles.chunks_mut(shard_tiles * outputs).zip(pairs).enumerate();
        let sums = team.map(shards, |(shard, (scores, pairs))| sweep.shard(shard, scores, pairs))?;
        Ok(add_up_tiles(sums.iter().flat_map(|sums| sums.chunks(sums_a_tile)), rows))
    }

    /// The predictions, row after row.
    pub fn predictions(&self, team: &Team) -> Result<Vec<f64>> {
        self.loss.link().predict_rows(&self.tiles, self.loss.outputs(), self.examples.targets.len(), team)
    }
}

struct Sweep<'a> {
    examples: Examples<'a>,
    loss: &'a dyn Loss,
    trees: &'a [Tree],
    columns: &'a Columns,
    unit: f64,
}

impl Sweep<'_> {
    /// Returns each tile's sums: its loss, then the magnitudes of each output's `pairs`.
    fn shard(&self, shard: usize, scores: &mut [Tile], mut pairs: Vec<&mut [Tile<Pair>]>) -> Vec<f64> {
        let (Examples { targets, weights, .. }, rows) = (self.examples, self.columns.shard(shard));
        let features = || self.trees.iter().flat_map(|tree| &tree.splits).map(|split| split.feature as usize);
        let mut by_feature = HashMap::default();
        for feature in features() {
            by_feature.entry(feature).or_insert_with(|| self.columns.bins(feature, shard));
        }
        let by_split: Vec<&[Tile<u8>]> = features().map(|feature| by_feature[&feature].as_chunks().0).collect();
        let used: Vec<&[Tile<u8>]> = by_feature.values().map(|bins| bins.as_chunks().0).collect();

        let (mut derivatives, mut sums) = (Derivatives::new(self.loss.outputs()), Vec::new());
        let mut tiles = scores.chunks_mut(self.loss.outputs()).enumerate().peekable();
        while let Some((tile, scores)) = tiles.next() {
            let first = rows.start + tile * TILE;
            // So many short runs of memory defeat the processor's own prefetching.
            prefetch_all(tiles.peek().map(|(_, scores)| &scores[0]));
            prefetch_all(targets[first..].as_chunks::<TILE>().0.get(1));
            let mut by_split = &by_split[..];
            for tree in self.trees {
                tree.add_to(scores, |split, _| &by_split[split][tile]);
                by_split = &by_split[tree.splits.len()..];
            }

            used.iter().for_each(|bins| prefetch_all(bins.get(tile + 1)));
            self.loss.differentiate(as_tile(&padded(&targets[first..])), scores, &mut derivatives);
            let (values, gradients, hessians) = derivatives.parts();
            let weights = padded(weights.map_or(&[1.0; TILE][..TILE.min(rows.end - first)], |all| &all[first..]));
            sums.push(weighted_sum(values, as_tile(&weights)));
            for ((pairs, gradients), hessians) in pairs.iter_mut().zip(gradients).zip(hessians) {
                prefetch_all(pairs.get(tile + 1));
                sums.extend(weigh(gradients, hessians, as_tile(&weights), self.unit, &mut pairs[tile]));
            }
        }
        sums
    }
}
