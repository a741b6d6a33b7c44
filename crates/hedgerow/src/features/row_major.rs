//! A table's bins, row by row: the copy that fills histograms.

use std::ops::Range;

use super::layout::{Digit, Slot};
use super::{Columns, Group, Layout, Source};
use crate::Result;
use crate::kernel::buffer::Buffer;
use crate::kernel::group::Groups;
use crate::kernel::histogram::{LANES, Word};
use crate::kernel::sparse::{Entries, OVERRUN};
use crate::kernel::{TILE, vectorized};
use crate::threads::{Team, deal, ranges};

/// The cells that each row of a shard adds to, in one sparse group.
fn list_entries(slots: &[Slot], columns: &Columns, shard: usize) -> Entries {
    let rows = columns.shard(shard);
    let mut by_feature = Vec::<(u16, u16)>::new();
    for slot in slots {
        let mut note = |row: usize, bin: u8| by_feature.push((row as u16, slot.cell(bin) as u16));
        if let Some(thin) = columns.thin(slot.feature) {
            thin.entries(rows.clone()).for_each(|(row, bin)| note(row - rows.start, bin));
        } else {
            let bins = columns.bins(slot.feature, shard);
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
    rows: usize,
    shard_rows: usize,
    /// Panel after panel; within each, row after row; within each, a word a dense group.
    words: Buffer<Word>,
    dense_groups: usize,
    /// For each sparse group, for each shard.
    entries: Vec<Entries>,
}

impl RowMajor {
    pub fn new(columns: &Columns, layout: &Layout, team: &Team) -> Result<Self> {
        let (rows, shard_rows, shards) = (columns.rows(), columns.shard_rows(), columns.shards());
        let dense_groups = layout.groups.partition_point(|group| matches!(group.source, Source::Dense { .. }));
        let panels: Vec<_> = layout.panels.iter().filter(|panel| panel.start < dense_groups).collect();
        let padded_rows = rows.next_multiple_of(LANES);

        let mut words = Buffer::<Word>::zeroed(padded_rows * dense_groups)?;
        let by_panel = words.chunks_mut(padded_rows * panels[0].len()).zip(&panels);
        let pieces = deal(shards, by_panel.map(|(words, panel)| words.chunks_mut(shard_rows * panel.len())));
        team.try_map(pieces.into_iter().enumerate(), |(shard, pieces), _| {
            for (words, &panel) in pieces.into_iter().zip(&panels) {
                team.check()?;
                transpose(&layout.groups[panel.clone()], columns, shard, words);
            }
            Ok(())
        })?;

        let slots = layout.groups.iter().filter_map(|group| match &group.source {
            Source::Sparse { slots, .. } => Some(slots),
            Source::Dense { .. } => None,
        });
        let parts = slots.flat_map(|slots| (0..shards).map(move |shard| (slots, shard)));
        let entries = team.map(parts, |(slots, shard)| list_entries(slots, columns, shard))?;
        Ok(Self { rows: padded_rows, shard_rows, words, dense_groups, entries })
    }

    /// The words of a dense panel.
    pub fn panel(&self, groups: &Range<usize>) -> &[Word] {
        &self.words[groups.start * self.rows..groups.end * self.rows]
    }

    /// Some ascending rows shard by shard, each run with its shard's entries in a sparse group.
    pub fn entries<'a>(&'a self, group: usize, mut rows: &'a [u32]) -> impl Iterator<Item = (&'a Entries, &'a [u32])> {
        let shards = &self.entries[(group - self.dense_groups) * self.rows.div_ceil(self.shard_rows)..];
        std::iter::from_fn(move || {
            let shard = *rows.first()? as usize / self.shard_rows;
            let run = rows.split_off(..rows.partition_point(|&row| (row as usize) < (shard + 1) * self.shard_rows))?;
            Some((&shards[shard], run))
        })
    }
}

/// Writes one shard's rows of one panel.
fn transpose(groups: &[Group], columns: &Columns, shard: usize, words: &mut [Word]) {
    for tile in ranges(columns.shard(shard).len(), TILE) {
        for (at, group) in groups.iter().enumerate() {
            let Source::Dense { lanes, .. } = &group.source else { continue };
            let mut packed = [0u64; TILE];
            for (lane, digits) in lanes.iter().enumerate() {
                for &Digit { feature, first_bin, place } in digits {
                    let bins = &columns.bins(feature, shard)[tile.clone()];
                    vectorized!(_ => for (word, bin) in packed.iter_mut().zip(bins) {
                        *word += u64::from((bin - first_bin) * place) << (8 * lane);
                    });
                }
            }
            tile.clone().zip(packed).for_each(|(row, word)| words[row * groups.len() + at] = word.to_le_bytes());
        }
    }
}
