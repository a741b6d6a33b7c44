//! Adds rows' cells to the bins that they fall in. This is where training spends most of its time.
//!
//! A *pass* takes a few thousand rows through one block of eight lanes at a time, so that the block stays in L1.
//! The first block's loop fetches the rows and leaves compact copies, so that waiting for memory overlaps with
//! updates. The later blocks read the copies, and meanwhile prefetch the rows of the next pass.

use bytemuck::{Pod, Zeroable};
use fearless_simd::i64x2;
use fearless_simd::prelude::*;

use super::gradients::{Cell, Pair, Quantizer, Scale};
use super::{prefetch, prefetch_far, vectorized};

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

/// How many rows before its use a row is asked for.
const ROWS_AHEAD: usize = 32;

/// Picks among the instances of a function by a number from 0 to 8, so that loops over it are unrolled.
macro_rules! unrolled {
    ($count:expr, $function:ident) => {
        [
            $function::<0>,
            $function::<1>,
            $function::<2>,
            $function::<3>,
            $function::<4>,
            $function::<5>,
            $function::<6>,
            $function::<7>,
            $function::<8>,
        ][$count]
    };
}
pub(crate) use unrolled;

/// The copies of a pass's rows that the first block leaves for the later ones.
pub struct Copies {
    cells: Box<[Cell; PASS]>,
    /// The padding keeps neighbouring blocks out of the same cache sets.
    words: Box<[[Word; PASS + 24]; 8]>,
    rows: usize,
}

impl Default for Copies {
    fn default() -> Self {
        Self { cells: bytemuck::zeroed_box(), words: bytemuck::zeroed_box(), rows: 0 }
    }
}

/// The table's rows, for consecutive blocks.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    /// It starts at the first block's word of the first row.
    pub words: &'a [Word],
    /// The words from one row to the next.
    pub stride: usize,
    pub pairs: &'a [Pair],
    pub scale: Scale,
}

/// Rows to prefetch from an array.
#[derive(Clone, Copy, Default)]
pub struct Ahead<'a> {
    rows: &'a [u32],
    base: usize,
    row_bytes: usize,
}

impl<'a> Ahead<'a> {
    /// The processor foresees rows that lie close together, so those are not asked for.
    pub fn new<T>(rows: &'a [u32], elements: &[T], stride: usize) -> Self {
        let are_close = matches!(rows, [first, .., last] if (last.abs_diff(*first) as usize) < 4 * rows.len());
        let rows = if are_close { &[] } else { rows };
        Self { rows, base: elements.as_ptr().addr(), row_bytes: stride * size_of::<T>() }
    }
}

#[inline(always)]
pub fn add<S: Simd>(sum: &mut Cell, cell: i64x2<S>) {
    let sum: &mut [i64; 2] = bytemuck::cast_mut(sum);
    (i64x2::load_array_ref(cell.token(), sum) + cell).store_array(sum);
}

#[inline(always)]
fn update<S: Simd, const USED: usize>(block: &mut [Bin; 256], word: Word, cell: i64x2<S>) {
    let word = u64::from_le_bytes(word);
    for lane in 0..USED {
        add(&mut block[usize::from((word >> (8 * lane)) as u8)].0[lane], cell);
    }
}

/// Adds at most [`PASS`] rows to the first `lanes` lanes of a panel's first block, and returns their total.
///
/// If `later` blocks follow, the first must use all its lanes, and the rows are copied for them.
pub fn fill_first(
    block: &mut [Bin; 256],
    lanes: usize,
    later: usize,
    panel: &Panel,
    rows: &[u32],
    copies: &mut Copies,
) -> Cell {
    fn alone<const USED: usize>(block: &mut [Bin; 256], panel: &Panel, rows: &[u32], copies: &mut Copies) -> Cell {
        vectorized!(simd => fill_first_on::<_, USED, 0>(simd, block, *panel, rows, copies))
    }
    fn leading<const LATER: usize>(block: &mut [Bin; 256], panel: &Panel, rows: &[u32], copies: &mut Copies) -> Cell {
        vectorized!(simd => fill_first_on::<_, LANES, LATER>(simd, block, *panel, rows, copies))
    }
    assert!(later == 0 || lanes == LANES);
    copies.rows = rows.len();
    let fill = if later == 0 { unrolled!(lanes, alone) } else { unrolled!(later, leading) };
    fill(block, panel, rows, copies)
}

#[inline(always)]
fn fill_first_on<S: Simd, const USED: usize, const LATER: usize>(
    simd: S,
    block: &mut [Bin; 256],
    Panel { words, stride, pairs, scale }: Panel,
    rows: &[u32],
    copies: &mut Copies,
) -> Cell {
    let Some(last_row) = rows.iter().copied().reduce(u32::max).map(|row| row as usize) else { return Cell::default() };
    let last_word = last_row.saturating_mul(stride).saturating_add(LATER);
    assert!(rows.len() <= PASS && last_row < pairs.len() && last_word < words.len());
    let (quantizer, mut total) = (Quantizer::new(simd, &scale), i64x2::splat(simd, 0));
    let (copied_cells, copied_words) = (&mut *copies.cells, &mut *copies.words);
    let ask_for = |row: u32| {
        prefetch(words.as_ptr().wrapping_add(row as usize * stride).addr());
        prefetch(pairs.as_ptr().wrapping_add(row as usize).addr());
    };
    rows.iter().copied().take(ROWS_AHEAD).for_each(ask_for);
    for (at, &row) in rows.iter().enumerate() {
        if let Some(&later) = rows.get(at + ROWS_AHEAD) {
            ask_for(later);
        }
        let first_word = row as usize * stride;
        // SAFETY: `row <= last_row`, whose pair and words were checked above. Checking each row costs a tenth more.
        let (pair, row_words) =
            unsafe { (*pairs.get_unchecked(row as usize), words.get_unchecked(first_word..first_word + LATER + 1)) };
        let cell = quantizer.cell(pair);
        if LATER > 0 {
            cell.store_array(bytemuck::cast_mut(&mut copied_cells[at]));
            (0..LATER).for_each(|later| copied_words[later][at] = row_words[later + 1]);
        }
        total += cell;
        update::<_, USED>(block, row_words[0], cell);
    }
    bytemuck::cast(total.to_array())
}

/// Adds the copied rows to the first `lanes` lanes of one of the `later` blocks, counting from 0.
pub fn fill_later(block: &mut [Bin; 256], lanes: usize, later: usize, copies: &Copies, ahead: Ahead) {
    fn fill<const USED: usize>(block: &mut [Bin; 256], words: &[Word], cells: &[Cell], ahead: Ahead) {
        vectorized!(simd => fill_later_on::<_, USED>(simd, block, words, cells, ahead))
    }
    unrolled!(lanes, fill)(block, &copies.words[later], &copies.cells[..copies.rows], ahead);
}

#[inline(always)]
fn fill_later_on<S: Simd, const USED: usize>(
    simd: S,
    block: &mut [Bin; 256],
    words: &[Word],
    cells: &[Cell],
    ahead: Ahead,
) {
    for (at, (&word, cell)) in words.iter().zip(cells).enumerate() {
        if let Some(&row) = ahead.rows.get(at) {
            prefetch_far(ahead.base + row as usize * ahead.row_bytes);
        }
        update::<_, USED>(block, word, i64x2::load_array_ref(simd, bytemuck::cast_ref(cell)));
    }
}

/// Zeroes some bins.
#[inline]
pub fn clear(bins: &mut [Bin]) {
    bytemuck::fill_zeroes(bins);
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
    fn rows_are_added_to_their_bins() {
        on_every_level(|rng| {
            let words: Vec<Word> = (0..3 * 900).map(|_| rng.random()).collect();
            let pairs: Vec<Pair> = (0..900).map(|row| [-row as f32, 2.0]).collect();
            let rows: Vec<u32> = (0..900).filter(|_| rng.random()).collect();
            let scale = Scale { gradient: 4.0, hessian: 0.5, count_bits: 10 };
            let panel = Panel { words: &words[1..], stride: 3, pairs: &pairs, scale };
            for lanes in 0..=LANES {
                let (mut expected, mut total) = ([[Bin::default(); 256]; 2], Cell::default());
                for &row in &rows {
                    let cell = Cell { gradient: -4 * i64::from(row), mass: 1025 };
                    for ((block, word), lanes) in
                        expected.iter_mut().zip(&words[row as usize * 3 + 1..]).zip([LANES, lanes])
                    {
                        (0..lanes).for_each(|lane| block[usize::from(word[lane])].0[lane] += cell);
                    }
                    total += cell;
                }
                let [mut first, mut later, mut alone] = [[Bin::default(); 256]; 3];
                let (copies, second) = (&mut Copies::default(), Panel { words: &words[2..], ..panel });
                assert_eq!(fill_first(&mut alone, lanes, 0, &second, &rows, copies), total);
                assert_eq!(fill_first(&mut first, LANES, 1, &panel, &rows, copies), total);
                fill_later(&mut later, lanes, 0, copies, Ahead::new(&rows[..99], &pairs, 1));
                assert_eq!([first, later, alone], [expected[0], expected[1], expected[1]]);
            }
        });
    }

    #[test]
    fn merging_moves_sums() {
        on_every_level(|_| {
            let bins = |gradient, mass| [Bin([Cell { gradient, mass }; LANES])];
            let (mut into, mut from) = (bins(5, 1), bins(-7, 2));
            merge(&mut into, &mut from);
            assert_eq!((into, from), (bins(-2, 3), bins(0, 0)));
        });
    }
}
