//! Fills a histogram from rows that each list the cells that they add to.
//!
//! A loop over each row's entries would mispredict its end row after row. So a few rows' entries are first laid end
//! to end, by copies of a fixed width that may run past a row's end, and one long loop then adds them all.

use fearless_simd::i64x2;
use fearless_simd::prelude::*;

use super::gradients::{Cell, Pair, Quantizer, Scale};
use super::histogram::add;
use super::{prefetch, vectorized};

/// The widest copy. The entries are padded by this many.
pub const OVERRUN: usize = 64;

/// Rows whose entries are laid end to end at a time, and the entries after which they are added in any case.
const BATCH_ROWS: usize = 256;
const BATCH_ENTRIES: usize = 2048;

/// For a run of rows, the cells that each adds to.
pub struct Entries {
    pub first_row: usize,
    /// Where each row's entries start, and last where they end.
    pub starts: Vec<u32>,
    pub cells: Vec<u16>,
}

/// Adds some of the run's rows to the sums that they list, and returns the rows' total.
pub fn fill(sums: &mut [Cell], entries: &Entries, rows: &[u32], pairs: &[Pair], scale: &Scale) -> Cell {
    let has_short_rows = entries.cells.len() < 4 * entries.starts.len();
    vectorized!(simd => match has_short_rows {
        true => fill_on::<_, 8>(simd, sums, entries, rows, pairs, scale),
        false => fill_on::<_, OVERRUN>(simd, sums, entries, rows, pairs, scale),
    })
}

#[inline(always)]
fn fill_on<S: Simd, const WIDTH: usize>(
    simd: S,
    sums: &mut [Cell],
    entries: &Entries,
    rows: &[u32],
    pairs: &[Pair],
    scale: &Scale,
) -> Cell {
    let (quantizer, mut total) = (Quantizer::new(simd, scale), i64x2::splat(simd, 0));
    let (starts, listed) = (&entries.starts[..], &entries.cells[..]);
    let (mut cells, mut spans) = ([total; BATCH_ROWS], [(0, 0); BATCH_ROWS]);
    let (mut targets, mut owners) = ([0u16; BATCH_ENTRIES + OVERRUN], [0u8; BATCH_ENTRIES + OVERRUN]);
    for rows in rows.chunks(BATCH_ROWS) {
        for ((&row, cell), span) in rows.iter().zip(&mut cells).zip(&mut spans) {
            let local = row as usize - entries.first_row;
            (*cell, *span) =
                (quantizer.cell(pairs[row as usize]), (starts[local] as usize, starts[local + 1] as usize));
            prefetch(listed.as_ptr().addr() + 2 * span.0);
            total += *cell;
        }
        let mut laid = 0;
        for (owner, &(mut start, end)) in spans[..rows.len()].iter().enumerate() {
            loop {
                targets[laid..laid + WIDTH].copy_from_slice(&listed[start..start + WIDTH]);
                owners[laid..laid + WIDTH].fill(owner as u8);
                (laid, start) = (laid + WIDTH.min(end - start), start + WIDTH);
                if laid >= BATCH_ENTRIES {
                    add_all(sums, &targets[..std::mem::take(&mut laid)], &owners, &cells);
                }
                if start >= end {
                    break;
                }
            }
        }
        add_all(sums, &targets[..laid], &owners, &cells);
    }
    bytemuck::cast(total.to_array())
}

#[inline(always)]
fn add_all<S: Simd>(sums: &mut [Cell], targets: &[u16], owners: &[u8], cells: &[i64x2<S>; BATCH_ROWS]) {
    for (&target, &owner) in targets.iter().zip(owners) {
        add(&mut sums[usize::from(target)], cells[usize::from(owner)]);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::testing::on_every_level;

    #[test]
    fn rows_are_added_to_the_cells_that_they_list() {
        on_every_level(|rng| {
            for longest in [1, 3, 20, 3000] {
                let mut entries = Entries { first_row: 50, starts: vec![0], cells: Vec::new() };
                let (mut rows, mut expected) = (Vec::new(), vec![Cell::default(); 99]);
                for row in 50..700 {
                    let listed: Vec<u16> =
                        (0..rng.random_range(0..=longest)).map(|_| rng.random_range(0..99)).collect();
                    if rng.random() {
                        listed.iter().for_each(|&at| expected[usize::from(at)] += Cell { gradient: row, mass: 1 });
                        rows.push(row as u32);
                    }
                    entries.cells.extend(listed);
                    entries.starts.push(entries.cells.len() as u32);
                }
                entries.cells.extend([0; OVERRUN]);
                let pairs: Vec<Pair> = (0..700).map(|row| [row as f32, 0.0]).collect();
                let mut sums = vec![Cell::default(); 99];
                let total =
                    fill(&mut sums, &entries, &rows, &pairs, &Scale { gradient: 1.0, hessian: 1.0, count_bits: 20 });
                assert_eq!((sums, total.mass), (expected, rows.len() as i64));
            }
        });
    }
}
