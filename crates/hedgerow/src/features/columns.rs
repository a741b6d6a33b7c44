//! A table's bins, feature by feature: the copy that partitions nodes and applies trees.

use std::borrow::Cow;
use std::ops::Range;

use super::Encoder;
use crate::Result;
use crate::kernel::TILE;
use crate::kernel::scratch::{Opened, Shelf, Storage};
use crate::table::Rows;
use crate::threads::{Team, ranges};

/// The bins of a thin column's feature, where they differ from its default.
pub struct Thin {
    pub default: u8,
    rows: Vec<u32>,
    bins: Vec<u8>,
}

impl Thin {
    fn push(&mut self, row: usize, bin: u8) {
        self.rows.push(row as u32);
        self.bins.push(bin);
    }

    /// The rows and bins of the entries among some rows.
    pub fn entries(&self, rows: Range<usize>) -> impl ExactSizeIterator<Item = (usize, u8)> {
        let [start, end] = [rows.start, rows.end].map(|bound| self.rows.partition_point(|&row| (row as usize) < bound));
        self.rows[start..end].iter().map(|&row| row as usize).zip(self.bins[start..end].iter().copied())
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn all_entries(&self) -> impl Iterator<Item = (u32, u8)> + Clone {
        self.rows.iter().copied().zip(self.bins.iter().copied())
    }

    pub fn bin(&self, row: u32) -> u8 {
        self.rows.binary_search(&row).map_or(self.default, |at| self.bins[at])
    }

    /// Visits the position and bin of each item whose row has an entry. The items' rows must ascend.
    ///
    /// The shorter list is looked up in the longer, so the cost follows the shorter.
    #[inline]
    pub fn join<T>(&self, items: &[T], row_of: impl Fn(&T) -> u32, mut visit: impl FnMut(usize, u8)) {
        if items.len() < self.rows.len() {
            for_each_match(items, &row_of, &self.rows, |&row| row, |item, entry| visit(item, self.bins[entry]));
        } else {
            for_each_match(&self.rows, |&row| row, items, &row_of, |entry, item| visit(item, self.bins[entry]));
        }
    }
}

/// Visits the positions of the keys that two ascending lists share.
#[inline]
fn for_each_match<A, B>(
    few: &[A],
    few_key: impl Fn(&A) -> u32,
    many: &[B],
    many_key: impl Fn(&B) -> u32,
    mut visit: impl FnMut(usize, usize),
) {
    for (at, key) in few.iter().map(few_key).enumerate() {
        // Searches that do not start from the last match do not wait for it either.
        let found = many.partition_point(|other| many_key(other) < key);
        if many.get(found).is_some_and(|other| many_key(other) == key) {
            visit(at, found);
        }
    }
}

pub enum Place {
    /// The feature's position among the dense ones.
    Dense(usize),
    Thin(Thin),
}

/// Rows are dealt into *shards*, runs of whole tiles that one thread works on at a time.
pub struct Columns {
    rows: usize,
    shard_rows: usize,
    places: Vec<Place>,
    dense_features: usize,
    /// Shard after shard, and feature after feature within each.
    dense: Shelf,
    pub storage: Storage,
}

/// One shard's bins, at hand.
pub struct Shard<'a> {
    columns: &'a Columns,
    pub rows: Range<usize>,
    dense: Opened<'a>,
}

/// Keeps a shard's features, whose length may be a power of two, out of the same cache sets.
const PADDING: usize = 64;

/// A few shards a thread, each small enough for its scores and gradients to stay in cache. A thin feature is
/// spread out a shard at a time, so shards are smaller where there are any.
fn shard_rows(rows: usize, threads: usize, (dense, all): (usize, usize), storage: Storage) -> usize {
    let cached = if all > dense { 1 << 14 } else { 1 << 16 };
    let largest = match storage {
        Storage::Memory => cached,
        Storage::Disk(bytes) => (bytes / threads / (2 * dense).max(1)).clamp(1024, cached) / TILE * TILE,
    };
    let shards_a_thread = rows.div_ceil(threads * largest).max((rows / (threads * 8192)).clamp(1, 4));
    rows.div_ceil(threads * shards_a_thread).max(rows.clamp(1, 1024)).next_multiple_of(TILE)
}

impl Columns {
    pub fn encode(encoders: &[Encoder], rows: &Rows, storage: Storage, team: &Team) -> Result<Self> {
        let thins = team.map(encoders, |encoder| {
            let mut thin = Thin { default: encoder.thin_default()?, rows: Vec::new(), bins: Vec::new() };
            encoder.for_each_stored(rows, 0..rows.len(), |position, bin| {
                if bin != thin.default {
                    thin.push(position, bin);
                }
            });
            Some(thin)
        })?;
        let (mut places, mut dense_encoders, mut dense_features) = (Vec::new(), Vec::new(), 0);
        for (encoder, thin) in encoders.iter().zip(thins) {
            if let Some(thin) = thin {
                places.push(Place::Thin(thin));
            } else {
                places.extend((dense_features..dense_features + encoder.features().len()).map(Place::Dense));
                dense_encoders.push((encoder, dense_features));
                dense_features += encoder.features().len();
            }
        }

        // Dense columns go a tile at a time, since they may be interleaved in a matrix.
        let step = if encoders.iter().all(Encoder::likes_long_runs) { usize::MAX / 2 } else { TILE };
        Self::filled(rows.len(), places, dense_features, storage, team, |shard, bins, stride| {
            for tile in ranges(shard.len(), step) {
                team.check()?;
                for &(encoder, first) in &dense_encoders {
                    let positions = shard.start + tile.start..shard.start + tile.end;
                    encoder.encode(rows, positions, &mut bins[first * stride + tile.start..], stride);
                }
            }
            Ok(())
        })
    }

    /// The bins of some of the rows, which ascend.
    pub fn select(&self, rows: &[u32], team: &Team) -> Result<Self> {
        let places = team.map(&self.places, |place| match place {
            Place::Dense(at) => Place::Dense(*at),
            Place::Thin(whole) => {
                let mut thin = Thin { default: whole.default, rows: Vec::new(), bins: Vec::new() };
                whole.join(rows, |&row| row, |position, bin| thin.push(position, bin));
                Place::Thin(thin)
            }
        })?;
        Self::filled(rows.len(), places, self.dense_features, self.storage, team, |shard, bins, stride| {
            let mut done = 0;
            for run in rows[shard].chunk_by(|&a, &b| a as usize / self.shard_rows == b as usize / self.shard_rows) {
                let source = self.open(run[0] as usize / self.shard_rows)?;
                for (at, bins) in bins.chunks_mut(stride).enumerate() {
                    let (from, first) = (source.dense_bins(at), source.rows.start);
                    bins[done..].iter_mut().zip(run).for_each(|(bin, &row)| *bin = from[row as usize - first]);
                }
                done += run.len();
            }
            Ok(())
        })
    }

    /// `fill(rows, bins, stride)` writes a shard's dense features, each `stride` bytes after the one before.
    fn filled(
        rows: usize,
        places: Vec<Place>,
        dense_features: usize,
        storage: Storage,
        team: &Team,
        fill: impl Fn(Range<usize>, &mut [u8], usize) -> Result<()> + Sync,
    ) -> Result<Self> {
        let shard_rows = shard_rows(rows, team.size(), (dense_features, places.len()), storage);
        let stride = shard_rows + PADDING;
        let shards = ranges(rows, shard_rows).map(|shard| (shard, dense_features * stride)).collect();
        let dense = Shelf::filled(storage, shards, team, |shard, bins| fill(shard, bins, stride))?;
        Ok(Self { rows, shard_rows, places, dense_features, dense, storage })
    }

    pub fn features(&self) -> usize {
        self.places.len()
    }

    pub fn into_places(self) -> Vec<Place> {
        self.places
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The rows of every shard but the last, which may have fewer. A multiple of [`TILE`].
    pub fn shard_rows(&self) -> usize {
        self.shard_rows
    }

    pub fn shards(&self) -> usize {
        self.rows.div_ceil(self.shard_rows)
    }

    pub fn shard(&self, shard: usize) -> Range<usize> {
        shard * self.shard_rows..self.rows.min((shard + 1) * self.shard_rows)
    }

    pub fn thin(&self, feature: usize) -> Option<&Thin> {
        match &self.places[feature] {
            Place::Thin(thin) => Some(thin),
            Place::Dense(_) => None,
        }
    }

    pub fn open(&self, shard: usize) -> Result<Shard<'_>> {
        Ok(Shard { columns: self, rows: self.shard(shard), dense: self.dense.open(shard..shard + 1)? })
    }
}

impl Shard<'_> {
    fn dense_bins(&self, at: usize) -> &[u8] {
        &self.dense[at * (self.columns.shard_rows + PADDING)..]
    }

    pub fn thin(&self, feature: usize) -> Option<&Thin> {
        self.columns.thin(feature)
    }

    /// A feature's bins, padded to whole tiles.
    pub fn bins(&self, feature: usize) -> Cow<'_, [u8]> {
        let length = self.rows.len().next_multiple_of(TILE);
        match &self.columns.places[feature] {
            Place::Dense(at) => Cow::Borrowed(&self.dense_bins(*at)[..length]),
            Place::Thin(thin) => {
                let mut bins = vec![thin.default; length];
                thin.entries(self.rows.clone()).for_each(|(row, bin)| bins[row - self.rows.start] = bin);
                Cow::Owned(bins)
            }
        }
    }
}
