//! Reads the terms of a block of a table's rows, for whoever lays them out.

use std::ops::Range;

use super::basis::{Bound, Value, centred};
use crate::Result;
use crate::kernel::group::Groups;
use crate::kernel::{TILE, Tile, vectorized};
use crate::table::Rows;
use crate::threads::ranges;

/// The fewest rows that are read at a time.
const BLOCK_ROWS: usize = 1 << 12;

/// Dense terms are handed over so many at a time, which fill a cache line of each row.
const TERMS_AT_ONCE: usize = 8;

/// A value that is not zero, in a slot that is not dense. Passes over these are bound by memory, so it has no padding.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Entry {
    pub slot: u32,
    pub value: f64,
}

/// The product of a row's entries with some weights.
#[inline(always)]
pub fn score(entries: &[Entry], weights: &[f64]) -> f64 {
    entries.iter().map(|entry| entry.value * weights[entry.slot as usize]).sum()
}

impl Bound<'_> {
    /// The rows that one thread reads at a time. Every block visits every column, so a wide table has large blocks.
    pub(super) fn block_rows(&self) -> usize {
        (self.sources.len().saturating_sub(self.basis.dense_slots()) / 2).max(BLOCK_ROWS).next_power_of_two()
    }

    /// Returns each row's entries. `place` is given each tile's rows, with the slots and values of a few dense terms at
    /// a time. Slots past the last term are the intercept's, and their values are 1.
    pub(super) fn read_block(
        &self,
        rows: &Rows,
        positions: Range<usize>,
        mut place: impl FnMut(Range<usize>, &[usize; TERMS_AT_ONCE], &[Tile; TERMS_AT_ONCE]),
    ) -> Result<Groups<Entry>> {
        let (mut dense_terms, mut entries) = (Vec::new(), Vec::<(u32, Entry)>::new());
        entries.reserve(positions.len() * self.basis.categories.len());
        let mut note = |position: usize, slot: Option<u32>, value| {
            entries.extend(slot.map(|slot| ((position - positions.start) as u32, Entry { slot, value })))
        };
        for (source, slots) in &self.sources {
            match (&slots.levels, slots.number.map(|slot| (slot, &self.basis.terms[slot as usize - 1].value))) {
                (Some(levels), _) => source.for_each(rows, positions.clone(), |position, level| {
                    note(position, (!level.is_nan()).then(|| levels.1[level as u32 as usize]), 1.0)
                })?,
                (None, Some((slot, &Value::Centred(centre)))) => {
                    dense_terms.push((source, slot as usize, centre, slots.missing))
                }
                (None, _) => {
                    source.for_each_nonzero(rows, positions.clone(), |position, value| match value.is_nan() {
                        true => note(position, slots.missing, 1.0),
                        false => note(position, slots.number, value),
                    })?
                }
            }
        }
        let mut columns = [[0.0; TILE]; TERMS_AT_ONCE];
        for tile in ranges(positions.len(), TILE) {
            // The intercept makes one more.
            for terms in ranges(dense_terms.len() + 1, TERMS_AT_ONCE) {
                let (first, mut slots) = (positions.start + tile.start, [0; TERMS_AT_ONCE]);
                for ((term, values), slot) in (terms.start..).zip(&mut columns).zip(&mut slots) {
                    let values = &mut values[..tile.len()];
                    let Some(&(source, own_slot, centre, missing)) = dense_terms.get(term) else {
                        values.fill(1.0);
                        continue;
                    };
                    source.read(rows, first, values)?;
                    if missing.is_some() {
                        let gaps = values.iter().zip(first..).filter(|(value, _)| value.is_nan());
                        gaps.for_each(|(_, position)| note(position, missing, 1.0));
                    }
                    vectorized!(_ => values.iter_mut().for_each(|value| *value = centred(*value, centre)));
                    *slot = own_slot;
                }
                place(tile.clone(), &slots, &columns);
            }
        }
        Ok(Groups::new(positions.len(), entries.iter().map(|&(row, entry)| (row as usize, entry))))
    }
}
