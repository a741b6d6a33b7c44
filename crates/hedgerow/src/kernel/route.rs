//! Sends rows left or right by their bins: through one split to partition a node, or through a whole tree.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x16, u8x64};
use serde::{Deserialize, Serialize};

use super::{TILE, Tile, vectorized};

/// A set of bins, one bit each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<u8>", into = "Vec<u8>")]
pub struct BinSet(pub [u8; 32]);

impl BinSet {
    #[inline(always)]
    pub fn contains(&self, bin: u8) -> bool {
        self.0[usize::from(bin / 8)] >> (bin % 8) & 1 == 1
    }

    pub fn iter(&self) -> impl Iterator<Item = u8> {
        (0..=u8::MAX).filter(|&bin| self.contains(bin))
    }
}

impl FromIterator<u8> for BinSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bins: I) -> Self {
        let mut set = Self::default();
        bins.into_iter().for_each(|bin| set.0[usize::from(bin / 8)] |= 1 << (bin % 8));
        set
    }
}

impl From<Vec<u8>> for BinSet {
    fn from(bins: Vec<u8>) -> Self {
        bins.into_iter().collect()
    }
}

impl From<BinSet> for Vec<u8> {
    fn from(set: BinSet) -> Self {
        set.iter().collect()
    }
}

/// Which bins go right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// Those above this one.
    Above(u8),
    /// Those above this one, which is at least 1, and bin 0, where missing values are.
    AboveOrMissing(u8),
    /// These.
    Among(Box<BinSet>),
}

impl Rule {
    #[inline(always)]
    pub fn sends_right(&self, bin: u8) -> bool {
        match self {
            Self::Above(last_left) => bin > *last_left,
            Self::AboveOrMissing(last_left) => bin.wrapping_sub(1) >= *last_left,
            Self::Among(set) => set.contains(bin),
        }
    }

    #[inline(always)]
    fn sends_right_64<S: Simd>(&self, simd: S, bins: &[u8; 64]) -> mask8x64<S> {
        let bins = u8x64::load_array_ref(simd, bins);
        match self {
            Self::Above(last_left) => bins.simd_gt(*last_left),
            Self::AboveOrMissing(last_left) => (bins - 1).simd_ge(*last_left),
            Self::Among(set) => {
                let low = u8x64::block_splat(u8x16::from_slice(simd, &set.0[..16]));
                let high = u8x64::block_splat(u8x16::from_slice(simd, &set.0[16..]));
                let bits = u8x64::block_splat(u8x16::from_fn(simd, |lane| 1 << (lane % 8)));
                let at = (bins >> 3) & 15;
                let bytes =
                    bins.simd_lt(128).select(low.swizzle_dyn_within_blocks(at), high.swizzle_dyn_within_blocks(at));
                (bytes & bits.swizzle_dyn_within_blocks(bins & 7)).simd_ne(0)
            }
        }
    }
}

/// Moves the rows that go right out of a bitmap into another, and returns their number.
pub fn split_bitmap(left: &mut [u64], right: &mut [u64], column: &[u8], rule: &Rule) -> usize {
    vectorized!(simd => {
        let mut moved = 0;
        for ((left, right), bins) in left.iter_mut().zip(right).zip(column.as_chunks().0) {
            *right = *left & rule.sends_right_64(simd, bins).to_bitmask();
            *left ^= *right;
            moved += right.count_ones() as usize;
        }
        moved
    })
}

/// Takes the rows that go right out of a list and returns them. `column` starts at `first_row`.
pub fn split_list(left: &mut Vec<u32>, column: &[u8], first_row: u32, rule: &Rule) -> Vec<u32> {
    let mut right = vec![0; left.len()];
    let mut moved = 0;
    for at in 0..left.len() {
        let row = left[at];
        (left[at - moved], right[moved]) = (row, row);
        moved += usize::from(rule.sends_right(column[(row - first_row) as usize]));
    }
    left.truncate(left.len() - moved);
    right.truncate(moved);
    right
}

/// Appends the `count` rows of a bitmap that starts at `first_row`.
pub fn list_rows(bitmap: &[u64], count: usize, first_row: u32, rows: &mut Vec<u32>) {
    #[inline(always)]
    fn list<S: Simd>(simd: S, bitmap: &[u64], first_row: u32, rows: &mut [u32]) {
        let lanes = S::u32s::LEN;
        let (mut candidates, mut listed) = (S::u32s::from_fn(simd, |lane| first_row + lane as u32), 0);
        for &word in bitmap {
            for shift in (0..64).step_by(lanes) {
                let bits = word >> shift & ((1 << lanes) - 1);
                candidates
                    .compress(S::mask32s::from_bitmask(simd, bits))
                    .store_slice(&mut rows[listed..listed + lanes]);
                listed += bits.count_ones() as usize;
                candidates += lanes as u32;
            }
        }
    }
    let start = rows.len();
    rows.resize(start + count + 16, 0);
    vectorized!(simd => list(simd, bitmap, first_row, &mut rows[start..]));
    rows.truncate(start + count);
}

/// A tree is the list of its splits in the order that they were made. Split `i` moves some of a leaf's rows to
/// a new leaf, numbered `i + 1`; the root is leaf 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub leaf: u32,
    pub feature: u32,
    pub rule: Rule,
}

/// The leaf that each row of a tile ends in.
#[expect(
    clippy::large_enum_variant,
    reason = "it lives on the stack for one tile, and the large variant is the usual one"
)]
pub enum Leaves {
    ByRow(Tile<u8>),
    /// For each leaf, a bitmap of its rows.
    ByLeaf(Vec<[u64; TILE / 64]>),
}

impl Leaves {
    /// Calls `visit(row, leaf)` for each row.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize)) {
        match self {
            Self::ByRow(leaves) => leaves.iter().enumerate().for_each(|(row, &leaf)| visit(row, leaf.into())),
            Self::ByLeaf(bitmaps) => {
                for (at, mut word) in bitmaps.as_flattened().iter().copied().enumerate() {
                    while word != 0 {
                        visit(at * 64 % TILE + word.trailing_zeros() as usize, at * 64 / TILE);
                        word &= word - 1;
                    }
                }
            }
        }
    }

    /// Adds each row's leaf's value to its score.
    pub fn add_values(&self, values: &[f64], scores: &mut Tile) {
        self.for_each(|row, leaf| scores[row] += values[leaf]);
    }
}

/// Finds the leaf of each row of a tile by replaying a tree's splits, given each split's bins for the tile.
#[inline]
pub fn replay<'a>(splits: &[Split], bins: impl Fn(usize, &Split) -> &'a Tile<u8>) -> Leaves {
    if splits.len() < 256 {
        Leaves::ByRow(replay_in_bytes(splits, bins))
    } else {
        Leaves::ByLeaf(replay_in_bitmaps(splits, bins))
    }
}

/// Keeps each row's leaf in a byte: two comparisons and a blend move 64 rows, with no branch or gather.
fn replay_in_bytes<'a>(splits: &[Split], bins: impl Fn(usize, &Split) -> &'a Tile<u8>) -> Tile<u8> {
    vectorized!(simd => {
        let mut leaves = [u8x64::splat(simd, 0); TILE / 64];
        for (index, split) in splits.iter().enumerate() {
            let new_leaf = u8x64::splat(simd, index as u8 + 1);
            for (leaves, bins) in leaves.iter_mut().zip(bins(index, split).as_chunks().0) {
                let moved = leaves.simd_eq(split.leaf as u8) & split.rule.sends_right_64(simd, bins);
                *leaves = moved.select(new_leaf, *leaves);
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
            for (at, bins) in bins(index, split).as_chunks().0.iter().enumerate() {
                let moved = rows[at] & split.rule.sends_right_64(simd, bins).to_bitmask();
                (leaves[split.leaf as usize][at], leaves[index + 1][at]) = (rows[at] ^ moved, moved);
            }
        }
    });
    leaves
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt};

    use super::*;
    use crate::kernel::testing::on_every_level;

    fn random_rule(rng: &mut impl Rng) -> Rule {
        match rng.random_range(0..3) {
            0 => Rule::Above(rng.random()),
            1 => Rule::AboveOrMissing(rng.random_range(1..=255)),
            _ => Rule::Among(Box::new(BinSet(rng.random()))),
        }
    }

    fn naive_right(rule: &Rule, bin: u8) -> bool {
        match rule {
            Rule::Above(last) => bin > *last,
            Rule::AboveOrMissing(last) => bin > *last || bin == 0,
            Rule::Among(set) => set.iter().any(|member| member == bin),
        }
    }

    #[test]
    fn bitmaps_and_lists_split_as_the_rule_says() {
        on_every_level(|rng| {
            for _ in 0..60 {
                let (column, rule): (Vec<u8>, _) = ((0..640).map(|_| rng.random()).collect(), random_rule(rng));
                let (mut left, mut right): ([u64; 10], _) = (rng.random(), [0; 10]);
                let mut list: Vec<u32> =
                    (0..640).filter(|row| left[row / 64] >> (row % 64) & 1 == 1).map(|row| 70 + row as u32).collect();
                let expected: (Vec<u32>, Vec<u32>) =
                    list.iter().partition(|&&row| !naive_right(&rule, column[row as usize - 70]));

                let moved = split_bitmap(&mut left, &mut right, &column, &rule);
                let mut listed = (Vec::new(), Vec::new());
                list_rows(&left, list.len() - moved, 70, &mut listed.0);
                list_rows(&right, moved, 70, &mut listed.1);
                assert_eq!(listed, expected);

                let moved = split_list(&mut list, &column, 70, &rule);
                assert_eq!((list, moved), expected);
            }
        });
    }

    #[test]
    fn replay_finds_the_leaf_that_a_row_walks_to() {
        on_every_level(|rng| {
            let columns: Vec<Tile<u8>> = (0..20).map(|_| rng.random()).collect();
            for size in [0, 1, 30, 255, 256, 3000] {
                let random_split = |index| Split {
                    leaf: rng.random_range(0..=index),
                    feature: rng.random_range(0..20),
                    rule: random_rule(rng),
                };
                let splits: Vec<Split> = (0..size).map(random_split).collect();
                let mut leaves = [usize::MAX; TILE];
                replay(&splits, |_, split| &columns[split.feature as usize]).for_each(|row, leaf| leaves[row] = leaf);
                for (row, found) in leaves.into_iter().enumerate() {
                    let walked = splits.iter().enumerate().fold(0, |leaf, (index, split)| {
                        let moves = split.leaf as usize == leaf
                            && naive_right(&split.rule, columns[split.feature as usize][row]);
                        if moves { index + 1 } else { leaf }
                    });
                    assert_eq!(found, walked);
                }
            }
        });
    }
}
