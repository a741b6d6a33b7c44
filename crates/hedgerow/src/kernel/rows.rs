//! Sets of rows, as bitmaps and as lists: splitting them by a rule, and listing what is marked.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64, u32x8};

use super::rule::Rule;
use super::{prefetch, vectorized};

/// How far ahead in a column its bins are asked for.
const BYTES_AHEAD: usize = 2048;

/// Moves the rows that go right out of a bitmap into another, and returns their number.
pub fn split_bitmap(left: &mut [u64], right: &mut [u64], column: &[u8], rule: &Rule) -> usize {
    vectorized!(simd => {
        let (mut moved, words) = (0, left.len());
        let (left, right) = (&mut left[..words], &mut right[..words]);
        rule.for_each_run(simd, &column[..64 * words], #[inline(always)] |at, goes_right| {
            prefetch(column.as_ptr().addr() + 64 * at + BYTES_AHEAD);
            let bits = left[at] & goes_right.to_bitmask();
            (left[at], right[at]) = (left[at] ^ bits, bits);
            moved += bits.count_ones() as usize;
        });
        moved
    })
}

/// Writes the rows whose bits are set to `out`, and perhaps up to a vector of junk after them. Returns their number.
#[inline(always)]
fn compress<S: Simd>(rows: S::u32s, bits: u64, out: &mut [u32]) -> usize {
    let bits = bits & ((1 << S::u32s::LEN) - 1);
    rows.compress(S::mask32s::from_bitmask(rows.token(), bits)).store_slice(&mut out[..S::u32s::LEN]);
    bits.count_ones() as usize
}

/// Takes the rows that go right out of a list and returns them. `column` starts at `first_row`.
pub fn split_list(left: &mut Vec<u32>, column: &[u8], first_row: u32, rule: &Rule) -> Vec<u32> {
    #[inline(always)]
    fn split<S: Simd>(simd: S, left: &mut [u32], right: &mut [u32], rows: usize, bins: &[u8], rule: &Rule) -> usize {
        let (mut kept, mut moved) = (0, 0);
        rule.for_each_run(
            simd,
            bins,
            #[inline(always)]
            |run, goes_right| {
                let (present, goes_right) = (u64::MAX >> (64 * run + 64).saturating_sub(rows), goes_right.to_bitmask());
                for shift in (0..64).step_by(S::u32s::LEN) {
                    let candidates = S::u32s::from_slice(simd, &left[64 * run + shift..][..S::u32s::LEN]);
                    moved += compress::<S>(candidates, (present & goes_right) >> shift, &mut right[moved..]);
                    kept += compress::<S>(candidates, (present & !goes_right) >> shift, &mut left[kept..]);
                }
            },
        );
        moved
    }
    // The bins are fetched in a loop of their own, so that their cache misses overlap.
    let (rows, padded) = (left.len(), left.len().next_multiple_of(64));
    let mut bins = Vec::with_capacity(padded);
    bins.extend(left.iter().map(|row| column[(row - first_row) as usize]));
    bins.resize(padded, 0);
    left.resize(padded, 0);
    let mut right = vec![0; padded];
    let moved = vectorized!(simd => split(simd, left, &mut right, rows, &bins, rule));
    left.truncate(rows - moved);
    right.truncate(moved);
    right
}

/// How far past the rows [`list_rows`] may write.
pub const LIST_SLACK: usize = 64;

/// For each byte, the places of the bits that it has set.
static PLACES: [[u32; 8]; 256] = {
    let (mut places, mut byte) = ([[0; 8]; 256], 0);
    while byte < 256 {
        let (mut bits, mut at) = (byte, 0);
        while bits != 0 {
            places[byte][at] = usize::trailing_zeros(bits);
            (bits, at) = (bits & (bits - 1), at + 1);
        }
        byte += 1;
    }
    places
};

/// Writes the rows of a bitmap that starts at `first_row`, and returns their number.
pub fn list_rows(bitmap: &[u64], first_row: u32, rows: &mut [u32]) -> usize {
    vectorized!(simd => {
        let (mut firsts, mut listed) = (u32x8::splat(simd, first_row), 0);
        for &word in bitmap {
            let (rows, mut count) = (&mut rows[listed..][..LIST_SLACK], 0);
            for byte in word.to_le_bytes().map(usize::from) {
                (firsts + u32x8::load_array_ref(simd, &PLACES[byte])).store_slice(&mut rows[count..][..8]);
                (firsts, count) = (firsts + 8, count + byte.count_ones() as usize);
            }
            listed += count;
        }
        listed
    })
}

/// Moves the bytes whose bits are set to the front, in order, and returns their number.
#[inline(always)]
fn keep_marked<S: Simd>(simd: S, bytes: &mut [u8; 256], marks: [u64; 4]) -> usize {
    let (all, mut count) = (*bytes, 0);
    for (run, marks) in all.as_chunks().0.iter().zip(marks) {
        u8x64::load_array_ref(simd, run)
            .compress(mask8x64::from_bitmask(simd, marks))
            .store_slice(&mut bytes[count..][..64]);
        count += marks.count_ones() as usize;
    }
    count
}

/// Lists the bins that are marked, in ascending order.
#[inline]
pub fn list_marked<'a>(marks: &[u8; 256], room: &'a mut [u8; 256]) -> &'a mut [u8] {
    let count = vectorized!(simd => {
        *room = std::array::from_fn(|bin| bin as u8);
        let (runs, mut bits) = (marks.as_chunks().0, [0; 4]);
        for (bits, marks) in bits.iter_mut().zip(runs) {
            *bits = u8x64::load_array_ref(simd, marks).simd_ne(0).to_bitmask();
        }
        keep_marked(simd, room, bits)
    });
    &mut room[..count]
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::rule::testing::{random_rule, sends_right};
    use crate::kernel::testing::on_every_level;

    #[test]
    fn bitmaps_and_lists_split_as_the_rule_says() {
        on_every_level(|rng| {
            for _ in 0..60 {
                let (column, rule): (Vec<u8>, _) = ((0..640).map(|_| rng.random()).collect(), random_rule(rng));
                let (mut left, mut right): ([u64; 10], _) = (rng.random(), [0; 10]);
                let mut list: Vec<u32> =
                    (0..640).filter(|row| left[row / 64] >> (row % 64) & 1 == 1).map(|row| 70 + row as u32).collect();
                let expected: (Vec<u32>, Vec<u32>) =
                    list.iter().partition(|&&row| !sends_right(&rule, column[row as usize - 70]));

                let moved = split_bitmap(&mut left, &mut right, &column, &rule);
                let listed = |bitmap: &[u64]| {
                    let mut rows = vec![0; 640 + LIST_SLACK];
                    let count = list_rows(bitmap, 70, &mut rows);
                    rows[..count].to_vec()
                };
                assert_eq!((listed(&left), listed(&right)), expected);
                assert_eq!(moved, expected.1.len());

                let moved = split_list(&mut list, &column, 70, &rule);
                assert_eq!((list, moved), expected);
            }
        });
    }
}
