//! A table's bins, row by row: the copy that fills histograms.

use std::ops::Range;

use super::layout::{Digit, PANEL_GROUPS, Slot};
use super::{Columns, Group, Layout, Shard, Source};
use crate::Result;
use crate::kernel::group::Groups;
use crate::kernel::histogram::{LANES, Word};
use crate::kernel::scratch::{Opened, Shelf};
use crate::kernel::sparse::{Entries, OVERRUN};
use crate::kernel::{TILE, vectorized};
use crate::threads::{Team, ranges};

/// The cells that each row of a shard adds to, in one sparse group.
fn list_entries(slots: &[Slot], shard: &Shard) -> Entries {
    let rows = &shard.rows;
    let mut by_feature = Vec::<(u16, u16)>::new();
    for slot in slots {
        let mut note = |row: usize, bin: u8| by_feature.push((row as u16, slot.cell(bin) as u16));
        if let Some(thin) = shard.thin(slot.feature) {
            thin.entries(rows.clone()).for_each(|(row, bin)| note(row - rows.start, bin));
        } else {
            let bins = shard.bins(slot.feature);
            let filled = bins[..rows.len()].iter().enumerate().filter(|&(_, &bin)| Some(bin) != slot.omitted);
            filled.for_each(|(row, &bin)| note(row, bin));
        }
    }
    let Groups { starts, items: mut cells } =
        Groups::new(rows.len(), by_feature.iter().map(|&(row, cell)| (row.into(), cell)));
    cells.extend([0; OVERRUN]);
    Entries { first_row: rows.start, starts: starts.into_iter().map(|start| start as u32).collect(), cells }
}

pub struct RowMajor {
    shards: usize,
    shard_rows: usize,
    /// Panel after panel; within each, row after row; within each, a word a dense group.
    words: Shelf,
    dense_groups: usize,
    /// For each sparse group, for each shard.
    entries: Vec<Entries>,
}

impl RowMajor {
    pub fn new(columns: &Columns, layout: &Layout, team: &Team) -> Result<Self> {
        let (shard_rows, shards) = (columns.shard_rows(), columns.shards());
        let dense_groups = layout.groups.partition_point(|group| matches!(group.source, Source::Dense { .. }));
        let block = |panel: &Range<usize>, shard: usize| {
            let bytes = columns.shard(shard).len().next_multiple_of(LANES) * panel.len() * size_of::<Word>();
            ((panel.clone(), shard), bytes)
        };
        let panels = layout.panels.iter().filter(|panel| panel.start < dense_groups);
        let blocks = panels.flat_map(|panel| (0..shards).map(move |shard| block(panel, shard))).collect();
        let words = Shelf::filled(columns.storage, blocks, team, |(panel, shard), bytes| {
            columns.open(shard).map(|shard| transpose(&layout.groups[panel], &shard, bytes.as_chunks_mut().0))
        })?;

        let slots = layout.groups.iter().filter_map(|group| match &group.source {
            Source::Sparse { slots, .. } => Some(slots),
            Source::Dense { .. } => None,
        });
        let parts = slots.flat_map(|slots| (0..shards).map(move |shard| (slots, shard)));
        let entries = team.try_map(parts, |(slots, shard), _| Ok(list_entries(slots, &columns.open(shard)?)))?;
        Ok(Self { shards, shard_rows, words, dense_groups, entries })
    }

    /// The words of one of the panels in a shard or, if they are in memory, in several. A sparse panel has none.
    pub fn open(&self, panel: usize, shards: Range<usize>) -> Result<Opened<'_>> {
        let (first, is_dense) = (panel * self.shards, panel < self.dense_groups.div_ceil(PANEL_GROUPS));
        self.words.open(if is_dense { first + shards.start..first + shards.end } else { 0..0 }).map(Opened::in_full)
    }

    /// Some ascending rows shard by shard, each run with its shard's entries in a sparse group.
    pub fn entries<'a>(&'a self, group: usize, mut rows: &'a [u32]) -> impl Iterator<Item = (&'a Entries, &'a [u32])> {
        let shards = &self.entries[(group - self.dense_groups) * self.shards..];
        std::iter::from_fn(move || {
            let shard = *rows.first()? as usize / self.shard_rows;
            let run = rows.split_off(..rows.partition_point(|&row| (row as usize) < (shard + 1) * self.shard_rows))?;
            Some((&shards[shard], run))
        })
    }
}

/// Writes one shard's rows of one panel.
fn transpose(groups: &[Group], shard: &Shard, words: &mut [Word]) {
    for tile in ranges(shard.rows.len(), TILE) {
        for (at, group) in groups.iter().enumerate() {
            let Source::Dense { lanes, .. } = &group.source else { continue };
            let mut packed = [0u64; TILE];
            for (lane, digits) in lanes.iter().enumerate() {
                for &Digit { feature, first_bin, place } in digits {
                    let bins = &shard.bins(feature)[tile.clone()];
                    vectorized!(_ => for (word, bin) in packed.iter_mut().zip(bins) {
                        *word += u64::from((bin - first_bin) * place) << (8 * lane);
                    });
                }
            }
            tile.clone().zip(packed).for_each(|(row, word)| words[row * groups.len() + at] = word.to_le_bytes());
        }
    }
}
