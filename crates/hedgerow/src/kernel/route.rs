//! Takes a tile of rows through a whole tree, and adds their leaves' values.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u8x64};
use serde::{Deserialize, Serialize};

use super::rule::{Comparison, Rule};
use super::{TILE, Tile, vectorized};

/// A tree is the list of its splits in the order that they were made. Split `i` moves some of a leaf's rows to
/// a new leaf, numbered `i + 1`; the root is leaf 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub leaf: u32,
    pub feature: u32,
    pub rule: Rule,
}

/// The leaf that each row of a tile ends in.
#[expect(clippy::large_enum_variant, reason = "it lives on the stack for one tile")]
pub enum Leaves {
    Bytes(Tile<u8>),
    Words(Tile<u32>),
    /// For each leaf, a bitmap of its rows.
    Bitmaps(Vec<[u64; TILE / 64]>),
}

impl Leaves {
    /// Calls `visit(row, leaf)` for each row.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        match self {
            Self::Bytes(leaves) => {
                for (row, &leaf) in leaves.iter().enumerate() {
                    visit(row, leaf.into());
                }
            }
            Self::Words(leaves) => {
                for (row, &leaf) in leaves.iter().enumerate() {
                    visit(row, leaf as usize);
                }
            }
            Self::Bitmaps(bitmaps) => {
                for (at, mut word) in bitmaps.as_flattened().iter().copied().enumerate() {
                    while word != 0 {
                        visit(at * 64 % TILE + word.trailing_zeros() as usize, at * 64 / TILE);
                        word &= word - 1;
                    }
                }
            }
        }
    }

    /// Counts the first so many rows into their leaves.
    pub fn count(&self, rows: usize, counts: &mut [u32]) {
        match self {
            Self::Bytes(leaves) if rows == TILE && counts.len() <= 32 => vectorized!(simd => {
                for (leaf, count) in counts.iter_mut().enumerate() {
                    for run in leaves.as_chunks().0 {
                        *count += u8x64::load_array_ref(simd, run).simd_eq(leaf as u8).to_bitmask().count_ones();
                    }
                }
            }),
            _ => self.for_each(|row, leaf| counts[leaf] += u32::from(row < rows)),
        }
    }

    /// Adds each row's leaf's values to its sums. Leaves and rows both have `pitch` of those, a multiple of eight.
    pub fn add_vectors(&self, values: &[f64], pitch: usize, sums: &mut [f64]) {
        let (values, sums, runs) = (values.as_chunks().0, sums.as_chunks_mut::<8>().0, pitch / 8);
        vectorized!(simd => self.for_each(#[inline(always)] |row, leaf| {
            for (sums, values) in sums[row * runs..][..runs].iter_mut().zip(&values[leaf * runs..][..runs]) {
                (f64x8::load_array_ref(simd, sums) + f64x8::load_array_ref(simd, values)).store_slice(sums);
            }
        }))
    }

    /// Adds each row's leaf's value to its score.
    pub fn add_values(&self, values: &[f64], scores: &mut Tile) {
        vectorized!(simd => match (self, values.len()) {
            // Narrower vectors take so many steps to permute that loads are quicker.
            (Self::Bytes(leaves), ..=32) if native_bytes(simd) == 64 => add_by_permuting::<_, 4>(simd, values, leaves, scores),
            (Self::Bytes(leaves), ..=64) if native_bytes(simd) == 64 => add_by_permuting::<_, 8>(simd, values, leaves, scores),
            _ => self.for_each(|row, leaf| scores[row] += values[leaf]),
        })
    }
}

#[inline(always)]
fn native_bytes<S: Simd>(_: S) -> usize {
    S::u8s::LEN
}

/// Keeps the values in so many vectors, and picks eight rows' out of each pair.
#[inline(always)]
fn add_by_permuting<S: Simd, const VECTORS: usize>(simd: S, values: &[f64], leaves: &Tile<u8>, scores: &mut Tile) {
    let mut table = [[0.0; 8]; VECTORS];
    table.as_flattened_mut()[..values.len()].copy_from_slice(values);
    let table = table.map(|values| f64x8::load_array(simd, values));
    let bytes_of_lane = u8x64::from_fn(simd, |byte| byte as u8 % 8);
    for (leaves, scores) in leaves.as_chunks().0.iter().zip(scores.as_chunks_mut::<64>().0) {
        let leaves = u8x64::load_array_ref(simd, leaves);
        let (first_bytes, mut rows) = ((leaves & 15) << 3, u8x64::from_fn(simd, |byte| byte as u8 / 8));
        for scores in scores.as_chunks_mut::<8>().0 {
            let (leaves, bytes) = (leaves.swizzle_dyn(rows), first_bytes.swizzle_dyn(rows) | bytes_of_lane);
            let mut picked = table[0].concat_swizzle_dyn(table[1], bytes).to_bytes();
            for pair in 1..VECTORS / 2 {
                let next = table[2 * pair].concat_swizzle_dyn(table[2 * pair + 1], bytes).to_bytes();
                picked = leaves.simd_ge(16 * pair as u8).select(next, picked);
            }
            (f64x8::load_array_ref(simd, scores) + f64x8::from_bytes(picked)).store_slice(scores);
            rows += 8;
        }
    }
}

/// Finds the leaf of each row of a tile by replaying a tree's splits, given each split's bins for the tile.
#[inline]
pub fn replay<'a>(splits: &[Split], bins: impl Fn(usize, &Split) -> &'a Tile<u8>) -> Leaves {
    if splits.len() < 256 {
        Leaves::Bytes(replay_in_bytes(splits, bins))
    } else {
        Leaves::Bitmaps(replay_in_bitmaps(splits, bins))
    }
}

/// Keeps each row's leaf in a byte: two comparisons and two blends move 64 rows, with no branch or gather.
fn replay_in_bytes<'a>(splits: &[Split], bins: impl Fn(usize, &Split) -> &'a Tile<u8>) -> Tile<u8> {
    vectorized!(simd => {
        let (mut leaves, mut new_leaf) = ([u8x64::splat(simd, 0); TILE / 64], u8x64::splat(simd, 0));
        for (index, split) in splits.iter().enumerate() {
            let (old_leaf, mut keys) = (u8x64::splat(simd, split.leaf as u8), leaves);
            for (keys, bins) in keys.iter_mut().zip(bins(index, split).as_chunks().0) {
                *keys = u8x64::load_array_ref(simd, bins);
            }
            let last_left = match split.rule.comparison() {
                Comparison::Shifted { shift, last_left } => {
                    for keys in &mut keys {
                        *keys -= shift;
                    }
                    last_left
                }
                Comparison::Among(set) => {
                    for keys in &mut keys {
                        *keys = set.pick(*keys);
                    }
                    0
                }
            };
            new_leaf += 1;
            // Where a row would go is settled first, so that only one comparison waits for the split before.
            for (leaves, keys) in leaves.iter_mut().zip(keys) {
                *leaves = leaves.simd_eq(old_leaf).select(keys.simd_gt(last_left).select(new_leaf, old_leaf), *leaves);
            }
        }
        bytemuck::cast(leaves.map(SimdBase::to_array))
    })
}

/// Keeps each leaf's rows in a bitmap, and passes over the many leaves of a large tree that the tile misses.
fn replay_in_bitmaps<'a>(splits: &[Split], bins: impl Fn(usize, &Split) -> &'a Tile<u8>) -> Vec<[u64; TILE / 64]> {
    let mut leaves = vec![[0; TILE / 64]; splits.len() + 1];
    leaves[0] = [u64::MAX; TILE / 64];
    vectorized!(simd => for (index, split) in splits.iter().enumerate() {
        let rows = leaves[split.leaf as usize];
        if rows != [0; TILE / 64] {
            split.rule.for_each_run(simd, bins(index, split), #[inline(always)] |at, goes_right| {
                let moved = rows[at] & goes_right.to_bitmask();
                (leaves[split.leaf as usize][at], leaves[index + 1][at]) = (rows[at] ^ moved, moved);
            });
        }
    });
    leaves
}

#[cfg(test)]
pub mod testing {
    use rand::{Rng, RngExt};

    use super::*;
    use crate::kernel::rule::testing::{random_rule, sends_right};

    pub fn random_splits(count: u32, features: usize, rng: &mut impl Rng) -> Vec<Split> {
        let split = |index| Split {
            leaf: rng.random_range(0..=index),
            feature: rng.random_range(0..features) as u32,
            rule: random_rule(rng),
        };
        (0..count).map(split).collect()
    }

    pub fn leaf_of(splits: &[Split], bin: impl Fn(usize) -> u8) -> usize {
        splits.iter().enumerate().fold(0, |leaf, (index, split)| {
            let moves = split.leaf as usize == leaf && sends_right(&split.rule, bin(split.feature as usize));
            if moves { index + 1 } else { leaf }
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::testing::{leaf_of, random_splits};
    use super::*;
    use crate::kernel::testing::on_every_level;

    #[test]
    fn replay_finds_the_leaf_that_a_row_walks_to() {
        on_every_level(|rng| {
            let columns: Vec<Tile<u8>> = (0..20).map(|_| rng.random()).collect();
            for size in [0, 1, 30, 31, 32, 63, 64, 255, 256, 3000] {
                let splits = random_splits(size, 20, rng);
                let mut leaves = [usize::MAX; TILE];
                let (reached, mut scores) = (replay(&splits, |_, split| &columns[split.feature as usize]), [1.0; TILE]);
                reached.for_each(|row, leaf| leaves[row] = leaf);
                let values: Vec<f64> = (0..=size).map(|_| rng.random()).collect();
                reached.add_values(&values, &mut scores);
                assert_eq!(scores, leaves.map(|leaf| 1.0 + values[leaf]));
                for (row, found) in leaves.into_iter().enumerate() {
                    assert_eq!(found, leaf_of(&splits, |feature| columns[feature][row]));
                }
            }
        });
    }
}
