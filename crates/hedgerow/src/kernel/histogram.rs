//! Adds rows' cells to the bins that they fall in. This is where training spends most of its time.
//!
//! A pass copies a few thousand rows' bins and gradients into compact arrays, then fills one block of eight
//! lanes at a time, so that the block stays in L1. While it fills, it prefetches the next pass's rows.

use bytemuck::{Pod, Zeroable};
use fearless_simd::i64x2;
use fearless_simd::prelude::*;

use super::gradients::{Cell, Pair};
use super::vectorized;

/// The byte-wide columns that one block serves.
pub const LANES: usize = 8;

/// One bin of each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Bin(pub [Cell; LANES]);

/// A row's bins in each lane of a block.
pub type Word = [u8; LANES];

/// Rows in a pass: enough to repay bringing a block into L1, few enough for their copies to stay in L2.
pub const PASS: usize = 4096;

/// A pass's words for one block. The padding keeps neighbouring blocks out of the same cache sets.
pub type PassWords = [Word; PASS + 24];

/// Asks for the cache line at an address, which need not be valid, to be brought into L2.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that cannot fault, and SSE is part of x86-64.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Appends the address of each row's element, where a row is `stride` elements long.
pub fn addresses<T>(elements: &[T], stride: usize, rows: &[u32], addresses: &mut Vec<usize>) {
    let (base, bytes) = (elements.as_ptr().addr(), (stride * size_of::<T>()) as u32);
    let start = addresses.len();
    addresses.resize(start + rows.len(), 0);
    vectorized!(_ => for (address, &row) in addresses[start..].iter_mut().zip(rows) {
        *address = base + row as usize * bytes as usize;
    })
}

/// Copies the rows' pairs, and their words for `words.len()` blocks. A row of the panel is `stride` words long.
pub fn gather(rows: &[u32], from: (&[Pair], &[Word], usize), pairs: &mut [Pair; PASS], words: &mut [PassWords]) {
    fn gather<const BLOCKS: usize>(
        rows: &[u32],
        (all_pairs, panel, stride): (&[Pair], &[Word], usize),
        pairs: &mut [Pair; PASS],
        words: &mut [PassWords],
    ) {
        let words = &mut words[..BLOCKS];
        for (at, &row) in rows.iter().enumerate().take(PASS) {
            pairs[at] = all_pairs[row as usize];
            let start = row as usize * stride;
            for (words, &word) in words.iter_mut().zip(&panel[start..start + BLOCKS]) {
                words[at] = word;
            }
        }
    }
    let by_blocks = [
        gather::<0>,
        gather::<1>,
        gather::<2>,
        gather::<3>,
        gather::<4>,
        gather::<5>,
        gather::<6>,
        gather::<7>,
        gather::<8>,
    ];
    by_blocks[words.len()](rows, from, pairs, words);
}

#[inline(always)]
fn add<S: Simd>(simd: S, sum: &mut Cell, cell: i64x2<S>) {
    let sum: &mut [i64; 2] = bytemuck::cast_mut(sum);
    (i64x2::load_array_ref(simd, sum) + cell).store_array(sum);
}

/// Adds each row's cell to its bin in the first `lanes` lanes, and prefetches the addresses `ahead`.
pub fn fill(block: &mut [Bin; 256], lanes: usize, words: &[Word], cells: &[Cell], ahead: &[usize]) {
    #[inline(always)]
    fn update<S: Simd, const USED: usize>(simd: S, block: &mut [Bin; 256], word: Word, cell: &Cell) {
        let (word, cell) = (u64::from_le_bytes(word), i64x2::load_array_ref(simd, bytemuck::cast_ref(cell)));
        for lane in 0..USED {
            add(simd, &mut block[usize::from((word >> (8 * lane)) as u8)].0[lane], cell);
        }
    }
    fn fill<const USED: usize>(block: &mut [Bin; 256], words: &[Word], cells: &[Cell], ahead: &[usize]) {
        let overlap = cells.len().min(ahead.len());
        vectorized!(simd => {
            for ((&word, cell), &address) in words.iter().zip(cells).zip(ahead) {
                prefetch(address);
                update::<_, USED>(simd, block, word, cell);
            }
            for (&word, cell) in words[overlap..].iter().zip(&cells[overlap..]) {
                update::<_, USED>(simd, block, word, cell);
            }
        });
        ahead[overlap..].iter().copied().for_each(prefetch);
    }
    let by_lanes = [fill::<0>, fill::<1>, fill::<2>, fill::<3>, fill::<4>, fill::<5>, fill::<6>, fill::<7>, fill::<8>];
    by_lanes[lanes](block, words, cells, ahead);
}

/// Adds each row's cell to the sums that its entries name.
pub fn fill_sparse(sums: &mut [Cell], entries: &[&[u16]], cells: &[Cell]) {
    const ROWS_AHEAD: usize = 12;
    vectorized!(simd => for (at, (&row_entries, cell)) in entries.iter().zip(cells).enumerate() {
        if let Some(later) = entries.get(at + ROWS_AHEAD).map(|later| later.as_ptr_range()) {
            prefetch(later.start.addr());
            prefetch(later.end.addr());
        }
        let cell = i64x2::load_array_ref(simd, bytemuck::cast_ref(cell));
        for &entry in row_entries {
            add(simd, &mut sums[usize::from(entry)], cell);
        }
    })
}

/// Moves the sums of `from` into `into`, and leaves zeros behind.
pub fn merge(into: &mut [Bin], from: &mut [Bin]) {
    let (into, from): (&mut [i64], &mut [i64]) = (bytemuck::cast_slice_mut(into), bytemuck::cast_slice_mut(from));
    vectorized!(_ => for (into, from) in into.iter_mut().zip(from) {
        *into += std::mem::take(from);
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::testing::on_every_level;

    #[test]
    fn gathered_rows_are_added_to_their_bins() {
        on_every_level(|rng| {
            let panel: Vec<Word> = (0..3 * 900).map(|_| rng.random()).collect();
            let all_pairs: Vec<Pair> = (0..900).map(|row| [row as f32, 1.0]).collect();
            let rows: Vec<u32> = (0..900).filter(|_| rng.random()).collect();
            let cells: Vec<_> = rows.iter().map(|&row| Cell { gradient: -i64::from(row), mass: 1 }).collect();
            let (mut pairs, mut words) = ([[0.0; 2]; PASS], vec![[[0; LANES]; PASS + 24]; 2]);
            gather(&rows, (&all_pairs, &panel[1..], 3), &mut pairs, &mut words);
            assert!(rows.iter().zip(pairs).all(|(&row, pair)| pair == all_pairs[row as usize]));

            for lanes in 0..=LANES {
                let (mut block, mut expected) = ([Bin::default(); 256], [Bin::default(); 256]);
                fill(&mut block, lanes, &words[1], &cells, &[0; 100]);
                for (&row, &cell) in rows.iter().zip(&cells) {
                    (0..lanes)
                        .for_each(|lane| expected[usize::from(panel[row as usize * 3 + 2][lane])].0[lane] += cell);
                }
                assert_eq!(block, expected);
            }
        });
    }

    #[test]
    fn sparse_rows_are_added_and_merged() {
        on_every_level(|_| {
            let cell = |gradient, mass| Cell { gradient, mass };
            let (mut first, mut second) = ([Bin([cell(1, 1); LANES])], [Bin::default()]);
            fill_sparse(&mut second[0].0, &[&[0, 2], &[], &[2]], &[cell(5, 1), cell(9, 1), cell(-7, 1)]);
            merge(&mut first, &mut second);
            assert_eq!(first[0].0[..3], [cell(6, 2), cell(1, 1), cell(-1, 3)]);
            assert_eq!(second, [Bin::default()]);
        });
    }
}
