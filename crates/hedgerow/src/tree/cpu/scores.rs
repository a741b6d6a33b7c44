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
        let (Examples { targets, weights, .. }, loss) = (self.examples, self.loss);
        let (outputs, shard_tiles) = (loss.outputs(), columns.shard_rows() / TILE);
        let (pairs, unit) = pairs.unwrap_or_default();
        let sums_a_tile = if pairs.is_empty() { 1 } else { 1 + 2 * outputs };
        let by_output = pairs.chunks_mut(targets.len().div_ceil(TILE));
        let pairs = deal(columns.shards(), by_output.map(|pairs| pairs.chunks_mut(shard_tiles)));

        let shards = self.tiles.chunks_mut(shard_tiles * outputs).zip(pairs).enumerate();
        let tile_sums = team.map(shards, |(shard, (scores, mut pairs))| {
            let features = || trees.iter().flat_map(|tree| &tree.splits).map(|split| split.feature as usize);
            let mut by_feature = HashMap::default();
            features()
                .for_each(|feature| _ = by_feature.entry(feature).or_insert_with(|| columns.bins(feature, shard)));
            let by_split: Vec<&[Tile<u8>]> = features().map(|feature| by_feature[&feature].as_chunks().0).collect();

            let (mut derivatives, mut sums) =
                (Derivatives::new(outputs), Vec::with_capacity(shard_tiles * sums_a_tile));
            let dense: Vec<&[Tile<u8>]> = by_feature.values().map(|bins| bins.as_chunks().0).collect();
            let mut tiles = scores.chunks_mut(outputs).enumerate().peekable();
            while let Some((tile, scores)) = tiles.next() {
                // So many short runs of memory defeat the processor's own prefetching.
                prefetch_all(tiles.peek().map(|(_, scores)| &scores[0]));
                prefetch_all(targets.as_chunks::<TILE>().0.get(shard * shard_tiles + tile + 1));
                let mut by_split = &by_split[..];
                for tree in trees {
                    tree.add_to(scores, |split, _| &by_split[split][tile]);
                    by_split = &by_split[tree.splits.len()..];
                }
                let first = (shard * shard_tiles + tile) * TILE;
                let weights =
                    padded(weights.map_or(&[1.0; TILE][..TILE.min(targets.len() - first)], |all| &all[first..]));
                dense.iter().for_each(|bins| prefetch_all(bins.get(tile + 1)));
                loss.differentiate(as_tile(&padded(&targets[first..])), scores, &mut derivatives);
                let (values, gradients, hessians) = derivatives.parts();
                sums.push(weighted_sum(values, as_tile(&weights)));
                for ((pairs, gradients), hessians) in pairs.iter_mut().zip(gradients).zip(hessians) {
                    prefetch_all(pairs.get(tile + 1));
                    sums.extend(weigh(gradients, hessians, as_tile(&weights), unit, &mut pairs[tile]));
                }
            }
            sums
        })?;

        Ok(add_up_tiles(tile_sums.iter().flat_map(|sums| sums.chunks(sums_a_tile)), targets.len()))
    }

    /// The predictions, row after row.
    pub fn predictions(&self, team: &Team) -> Result<Vec<f64>> {
        self.loss.link().predict_rows(&self.tiles, self.loss.outputs(), self.examples.targets.len(), team)
    }
}
