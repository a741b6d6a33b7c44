//! Bins a batch of rows by a model's own cuts, then takes them through every tree.

use std::ops::Range;
use std::sync::Mutex;

use super::prepared::PreparedTrees;
use super::scores::TileScores;
use super::{Model, Parts};
use crate::Result;
use crate::features::Encoder;
use crate::kernel::route::Leaves;
use crate::kernel::{TILE, Tile};
use crate::table::Rows;
use crate::threads::{Team, lock, ranges};
use crate::tree::{Grove, Trail, Tree, Walk};

/// Up to this many rows are quicker to take through the trees one at a time.
const FEW_ROWS: usize = 32;

/// About half of an L2 cache.
const CACHED_BINS: usize = 1 << 19;

/// A model's trees, matched to some rows of a table.
pub struct BoundTrees<'a> {
    pub model: &'a Model,
    pub rounds: &'a [Vec<Tree>],
    pub prepared: &'a PreparedTrees,
    pub encoders: Vec<Encoder<'a>>,
    pub rows: &'a Rows,
}

/// The bins of some tiles: feature after feature, each `stride` tiles after the one before.
#[derive(Clone, Copy)]
struct Batch<'a> {
    bins: &'a [Tile<u8>],
    stride: usize,
    rows: usize,
}

impl Batch<'_> {
    #[inline]
    fn route(self, tree: &Tree, walk: &Option<Walk>, tile: usize) -> Leaves {
        let (bins, stride) = (self.bins.get(tile..).unwrap_or_default(), self.stride);
        tree.route(walk.as_ref(), self.rows - tile * TILE, move |feature| &bins[feature * stride])
    }
}

impl BoundTrees<'_> {
    /// Adds some rounds to the scores of some positions.
    pub fn add(
        &self,
        wanted: Range<usize>,
        positions: Range<usize>,
        scores: &mut [TileScores],
        team: &Team,
    ) -> Result<()> {
        let (is_whole, is_sparse) = (wanted.len() == self.rounds.len(), self.encoders.iter().any(Encoder::is_sparse));
        let (features, outputs) = (self.model.features().len(), self.model.baseline().len());
        let is_wide = is_whole && outputs >= Grove::WIDE && self.model.trees().all(|tree| tree.width() == outputs);
        // Stages keep their bins, unless those would be far larger than the table.
        let keeps_bins = !is_whole && !is_sparse;
        // A batch of several tiles spreads the cost of finding rows in a sparse column, or of fetching a large tree.
        let is_dear = is_sparse || (is_whole && (is_wide || self.prepared.walks.iter().flatten().any(Option::is_some)));
        let bytes_a_tile = TILE * (features + if is_wide { 8 * outputs } else { 0 }).max(1);
        let most_tiles = if is_dear { (CACHED_BINS / bytes_a_tile).clamp(8, 64) } else { 1 };
        let batches = scores.len().div_ceil(most_tiles).next_multiple_of(team.size());
        let tiles = scores.len().div_ceil(batches.max(1)).max(1);
        // An odd stride keeps the features of a tile from competing for the same cache sets.
        let stride = tiles | 1;

        let buffers: Vec<Mutex<Vec<Tile<u8>>>> = (0..team.size()).map(|_| Mutex::default()).collect();
        let batches = ranges(positions.len(), tiles * TILE).zip(scores.chunks_mut(tiles));
        let added = team.try_map(batches, |(rows, scores), member| {
            let mut buffer = lock(&buffers[member]);
            let mut bins = std::mem::take(if keeps_bins { &mut scores[0].bins } else { &mut *buffer });
            if bins.is_empty() || !keeps_bins {
                bins.resize(features * stride, [0; TILE]);
                let rows = positions.start + rows.start..positions.start + rows.end;
                Encoder::encode_all(&self.encoders, self.rows, rows, bins.as_flattened_mut(), stride * TILE);
            }
            let batch = Batch { bins: &bins, stride, rows: rows.len() };
            match rows.len() {
                ..=FEW_ROWS if is_whole => self.add_by_row(batch, &mut scores[0]),
                _ if is_wide => self.add_by_leaf(batch, scores),
                _ => self.add_by_output(batch, wanted.clone(), scores),
            }
            *(if keeps_bins { &mut scores[0].bins } else { &mut *buffer }) = bins;
            Ok(())
        });
        added.map(drop)
    }

    fn add_by_output(&self, batch: Batch, wanted: Range<usize>, scores: &mut [TileScores]) {
        let Parts { combination, baseline, .. } = &self.model.parts;
        for (trees, walks) in self.rounds[wanted.clone()].iter().zip(&self.prepared.walks[wanted]) {
            for (tile, scores) in scores.iter_mut().enumerate() {
                let scores = scores.next_round(combination, baseline);
                trees
                    .iter()
                    .zip(walks)
                    .for_each(|(tree, walk)| tree.add_leaves(scores, &batch.route(tree, walk, tile)));
            }
        }
    }

    /// Where leaves hold many values, a row's sums lie together meanwhile, and take a whole leaf at once.
    fn add_by_leaf(&self, batch: Batch, scores: &mut [TileScores]) {
        let (Parts { combination, baseline, .. }, grove) = (&self.model.parts, self.prepared.grove(self.model));
        let pitch = Grove::pitch(baseline.len());
        let (mut tiles, mut sums) = (Vec::new(), vec![0.0; scores.len() * TILE * pitch]);
        tiles.extend(scores.iter_mut().map(|scores| scores.next_round(combination, baseline)));
        let mut exchange = |sums: &mut [f64]| {
            for (tiles, sums) in tiles.iter_mut().zip(sums.chunks_mut(TILE * pitch)) {
                for (output, tile) in tiles.iter_mut().enumerate() {
                    tile.iter_mut()
                        .zip(sums[output..].iter_mut().step_by(pitch))
                        .for_each(|(a, b)| std::mem::swap(a, b));
                }
            }
        };
        exchange(&mut sums);
        for (at, (tree, walk)) in self.model.trees().zip(self.prepared.walks.iter().flatten()).enumerate() {
            for (tile, sums) in sums.chunks_mut(TILE * pitch).enumerate() {
                batch.route(tree, walk, tile).add_vectors(grove.values_of(at), pitch, sums);
            }
        }
        exchange(&mut sums);
    }

    fn add_by_row(&self, batch: Batch, scores: &mut TileScores) {
        let (Parts { combination, baseline, .. }, grove) = (&self.model.parts, self.prepared.grove(self.model));
        let tiles = scores.first_rounds(combination, baseline, self.rounds.len());
        let (mut bins, mut sums, mut trail) = (Vec::new(), vec![0.0; tiles.len()], Trail::default());
        for row in 0..batch.rows {
            bins.clear();
            bins.extend(batch.bins.iter().step_by(batch.stride).map(|bins| bins[row]));
            sums.iter_mut().zip(&*tiles).for_each(|(sum, tile)| *sum = tile[row]);
            grove.add(&bins, &mut sums, &mut trail);
            sums.iter().zip(&mut *tiles).for_each(|(&sum, tile)| tile[row] = sum);
        }
    }
}
