//! A tile's terms, laid out for predicting: eight rows side by side, so that a row takes no sum across a vector.

use std::ops::Range;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::Bound;
use super::block::{self, Entry};
use crate::Result;
use crate::kernel::group::Groups;
use crate::kernel::math::dot_of;
use crate::kernel::{TILE, Tile, vectorized};
use crate::table::Rows;
use crate::threads::ranges;

/// One term of eight rows.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Eight([f64; 8]);

pub struct TileTerms<'a> {
    /// The tile's rows among the block's.
    pub rows: Range<usize>,
    dense_slots: usize,
    /// For every eight of the tile's rows, each dense slot.
    dense: &'a [Eight],
    entries: &'a Groups<Entry>,
}

impl Bound<'_> {
    /// Visits some positions a tile at a time. Nothing is kept, so the same memory serves again, and stays in cache.
    pub fn for_each_tile(
        &self,
        rows: &Rows,
        positions: Range<usize>,
        mut visit: impl FnMut(&TileTerms) -> Result<()>,
    ) -> Result<()> {
        let is_sparse = self.sources.iter().any(|(source, _)| source.reader.column.stored().is_some());
        let (block_rows, dense_slots) = (if is_sparse { self.block_rows() } else { TILE }, self.basis.dense_slots());
        let mut dense = vec![Eight::default(); block_rows.min(positions.len()).div_ceil(8) * dense_slots];
        let of_rows = |rows: &Range<usize>| rows.start / 8 * dense_slots..rows.end.div_ceil(8) * dense_slots;
        for block in ranges(positions.len(), block_rows) {
            let own = positions.start + block.start..positions.start + block.end;
            let entries = &self.read_block(rows, own, |tile, slots, columns| {
                for (at, eights) in (0..TILE / 8).zip(dense[of_rows(&tile)].chunks_exact_mut(dense_slots)) {
                    slots.iter().zip(columns).for_each(|(&slot, values)| eights[slot].0 = values.as_chunks().0[at]);
                }
            })?;
            for rows in ranges(block.len(), TILE) {
                visit(&TileTerms { dense: &dense[of_rows(&rows)], rows, dense_slots, entries })?;
            }
        }
        Ok(())
    }
}

impl TileTerms<'_> {
    /// Writes the rows' products with each output's weights. They have the bits that a [`Design`](super::Design) gives.
    pub fn score(&self, weights: &[Vec<f64>], scores: &mut [Tile]) {
        vectorized!(simd => for (at, terms) in self.dense.chunks_exact(self.dense_slots).enumerate() {
            for (weights, scores) in weights.iter().zip(&mut *scores) {
                let sums = dot_of(terms, weights, f64x8::splat(simd, 0.0), #[inline(always)] |term| f64x8::load_array_ref(simd, &term.0));
                sums.store_slice(&mut scores[8 * at..][..8]);
            }
        });
        for (weights, scores) in weights.iter().zip(scores).filter(|_| !self.entries.items.is_empty()) {
            for (row, score) in self.rows.clone().zip(scores) {
                *score += block::score(self.entries.get(row), weights);
            }
        }
    }
}
