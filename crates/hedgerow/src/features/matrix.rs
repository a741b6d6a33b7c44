//! A table's bins with each row's side by side: the copy for trees that look at a few features of a few rows.

use std::sync::OnceLock;

use super::Columns;
use super::columns::{Place, Thin};
use crate::Result;
use crate::kernel::TILE;
use crate::kernel::buffer::Buffer;
use crate::kernel::group::Groups;
use crate::kernel::histogram::LANES;
use crate::threads::{Team, ranges};

pub struct Matrix {
    rows: usize,
    places: Vec<Place>,
    /// The number of dense features.
    width: usize,
    dense: Buffer<u8>,
    /// For each row, the thin features that it has an entry in. Only deep trees ask.
    thin_by_row: OnceLock<Groups<u32>>,
}

/// Where one feature's bins are.
#[derive(Clone, Copy)]
pub enum Bins<'a> {
    /// At this offset in each row.
    Dense(usize),
    Thin(&'a Thin),
}

impl Matrix {
    pub fn new(columns: Columns, team: &Team) -> Result<Self> {
        let dense_features: Vec<usize> =
            (0..columns.features()).filter(|&feature| columns.thin(feature).is_none()).collect();
        let (rows, width) = (columns.rows(), dense_features.len());
        let mut dense = Buffer::zeroed(rows * width + LANES)?;
        let shards = dense[..rows * width].chunks_mut(columns.shard_rows() * width.max(1)).enumerate();
        team.try_map(shards, |(shard, bytes), _| {
            let shard = columns.open(shard)?;
            for (tile, bytes) in ranges(shard.rows.len(), TILE).zip(bytes.chunks_mut(TILE * width)) {
                for (offset, &feature) in dense_features.iter().enumerate() {
                    let bins = &shard.bins(feature)[tile.clone()];
                    bytes.chunks_exact_mut(width).zip(bins).for_each(|(row, &bin)| row[offset] = bin);
                }
            }
            Ok(())
        })?;
        Ok(Self { rows, places: columns.into_places(), width, dense, thin_by_row: OnceLock::new() })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn has_thin(&self) -> bool {
        self.width < self.places.len()
    }

    /// The thin features that a row has an entry in.
    pub fn thin_features(&self, row: u32) -> &[u32] {
        let transpose = || {
            let thins = self.places.iter().zip(0..).filter_map(|(place, feature)| {
                if let Place::Thin(thin) = place { Some((thin, feature)) } else { None }
            });
            Groups::new(
                self.rows,
                thins.flat_map(|(thin, feature)| thin.all_entries().map(move |(row, _)| (row as usize, feature))),
            )
        };
        self.thin_by_row.get_or_init(transpose).get(row as usize)
    }

    /// The dense features' bins, row after row, and how many a row has. A word may be read from any of them.
    #[inline]
    pub fn dense(&self) -> (&[u8], usize) {
        (&self.dense, self.width)
    }

    #[inline]
    pub fn bins(&self, feature: usize) -> Bins<'_> {
        match &self.places[feature] {
            Place::Dense(offset) => Bins::Dense(*offset),
            Place::Thin(thin) => Bins::Thin(thin),
        }
    }

    /// Looks up a row's bin in a feature.
    #[inline]
    pub fn lookup(&self) -> impl Fn(usize, usize) -> u8 {
        let ((dense, width), all_dense) = (self.dense(), !self.has_thin());
        move |row, feature| match if all_dense { Bins::Dense(feature) } else { self.bins(feature) } {
            Bins::Dense(offset) => dense[row * width + offset],
            Bins::Thin(thin) => thin.bin(row as u32),
        }
    }
}
