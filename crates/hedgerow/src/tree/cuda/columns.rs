//! A table's bins on the card, feature by feature. The host reads the values, and the card bins them.

use std::sync::Mutex;

use crate::Result;
use crate::features::{Binning, Encoder, Feature};
use crate::kernel::TILE;
use crate::kernel::cuda::interface::{Encode, Lookup};
use crate::kernel::cuda::{Memory, Pointer, Queue};
use crate::table::Rows;
use crate::threads::{Team, lock, ranges};

/// Values are sent a block of so many columns and rows at a time.
const BLOCK_COLUMNS: usize = 32;
const BLOCK_ROWS: usize = 16 * TILE;

/// This many threads keep the link to the card full.
const MOST_SENDERS: usize = 16;

pub struct CardColumns {
    pub(super) queue: Queue,
    pub(super) rows: usize,
    bins: Memory<u8>,
}

impl CardColumns {
    pub fn encode(plan: &[Feature], encoders: &[Encoder], rows: &Rows, queue: &Queue, team: &Team) -> Result<Self> {
        let stride = rows.len().next_multiple_of(TILE);
        let columns = Self { queue: queue.clone(), rows: rows.len(), bins: queue.zeros(stride * plan.len())? };
        let (lookups, _tables) = lookups(plan, encoders, queue)?;
        queue.wait()?;

        let blocks =
            ranges(rows.len(), BLOCK_ROWS).flat_map(|part| encoders.chunks(BLOCK_COLUMNS).zip(std::iter::repeat(part)));
        let senders =
            team.size().min(MOST_SENDERS).min(rows.len().div_ceil(BLOCK_ROWS) * encoders.len().div_ceil(BLOCK_COLUMNS));
        let blocks = Mutex::new(blocks);
        team.try_map(0..senders, |_, _| {
            let queue = Queue::new(&queue.card)?;
            let mut staging = queue.staging(encoders.len().min(BLOCK_COLUMNS) * BLOCK_ROWS)?;
            while let Some((encoders, part)) = { lock(&blocks).next().filter(|_| team.check().is_ok()) } {
                let tiles = part.len().div_ceil(TILE);
                let values =
                    staging.send(encoders.len() * tiles * TILE, |values| read(encoders, rows, &part, values))?;
                let features = encoders[0].features().start..encoders[encoders.len() - 1].features().end;
                let kernel = Encode {
                    values,
                    lookups: lookups.pointer().skip(features.start),
                    columns: columns.of(features.start).skip(part.start),
                    stride: stride as u64,
                    tiles: tiles as u32,
                };
                queue.launch(features.len() * tiles, kernel)?;
            }
            // Even if training is cancelled, no kernel may outlive the memory that it works on.
            queue.wait().and(team.check())
        })?;
        Ok(columns)
    }

    /// The rows, padded to whole tiles.
    pub(super) fn stride(&self) -> usize {
        self.rows.next_multiple_of(TILE)
    }

    pub(super) fn of(&self, feature: usize) -> Pointer<u8> {
        self.bins.pointer().skip(feature * self.stride())
    }
}

/// Each feature's lookup, and the memory that they point into.
fn lookups(plan: &[Feature], encoders: &[Encoder], queue: &Queue) -> Result<(Memory<Lookup>, Memory<f64>)> {
    let (mut tables, mut places) = (Vec::new(), Vec::new());
    for (source, encoder) in (0..BLOCK_COLUMNS as u16).cycle().zip(encoders) {
        for feature in encoder.features() {
            let start = tables.len();
            match &plan[feature].binning {
                Binning::Cuts(cuts) => tables.extend(cuts),
                _ => tables.extend(encoder.bins_of_levels(feature).into_iter().flatten().map(f64::from)),
            }
            places.push((start..tables.len(), source, plan[feature].is_categorical()));
        }
    }
    let tables = queue.copy_of(&tables)?;
    let lookups = places.into_iter().map(|(table, source, is_levels)| Lookup {
        table: tables.pointer().skip(table.start),
        length: table.len() as u32,
        source,
        is_levels: is_levels.into(),
    });
    Ok((queue.copy_of(&lookups.collect::<Vec<_>>())?, tables))
}

/// Reads a block column after column, but a tile at a time, since the columns may be interleaved in a matrix.
fn read(encoders: &[Encoder], rows: &Rows, part: &std::ops::Range<usize>, values: &mut [f64]) {
    for tile in ranges(part.len(), TILE) {
        for (encoder, values) in encoders.iter().zip(values.chunks_mut(part.len().next_multiple_of(TILE))) {
            let (values, padding) = values[tile.start..][..TILE].split_at_mut(tile.len());
            encoder.read(rows, part.start + tile.start, values);
            padding.fill(f64::NAN);
        }
    }
}
