//! Sends rows left or right by their bins: through one split to partition a node, or through a whole tree.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask8x64, u8x16, u8x64, u32x8};
use serde::{Deserialize, Serialize};

use super::{TILE, Tile, prefetch, vectorized};

/// How far ahead in a column its bins are asked for.
const BYTES_AHEAD: usize = 2048;

/// A set of bins, one bit each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<u8>", into = "Vec<u8>")]
pub struct BinSet(pub [u8; 32]);

impl BinSet {
    #[inline(always)]
    pub fn contains(&self, bin: u8) -> bool {
        self.0[usize::from(bin / 8)] >> (bin % 8) & 1 == 1
    }

    /// Zero for each bin that is not in the set.
    #[inline(always)]
    fn pick<S: Simd>(&self, bins: u8x64<S>) -> u8x64<S> {
        #[inline(always)]
        fn table<S: Simd>(simd: S, bytes: &[u8]) -> u8x64<S> {
            u8x64::block_splat(u8x16::from_slice(simd, bytes))
        }
        let simd = bins.token();
        let (low, high, byte) = (table(simd, &self.0[..16]), table(simd, &self.0[16..]), (bins >> 3) & 15);
        let bytes = bins.simd_lt(128).select(low.swizzle_dyn_within_blocks(byte), high.swizzle_dyn_within_blocks(byte));
        bytes & table(simd, &[1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]).swizzle_dyn_within_blocks(bins & 7)
    }

    pub fn iter(&self) -> impl Iterator<Item = u8> {
        let bytes = self.0.iter().zip((0..=u8::MAX).step_by(8)).filter(|&(&byte, _)| byte != 0);
        bytes.flat_map(|(_, first)| first..=first + 7).filter(|&bin| self.contains(bin))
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    pub fn threshold(last_left: u8, missing_right: bool) -> Self {
        if missing_right { Self::AboveOrMissing(last_left) } else { Self::Above(last_left) }
    }

    pub fn right_bins(&self) -> BinSet {
        match self {
            Self::Above(last_left) | Self::AboveOrMissing(last_left) => {
                let above = |first: u32| u64::MAX.unbounded_shl((u32::from(*last_left) + 1).saturating_sub(first));
                let mut set = BinSet(bytemuck::cast([0, 64, 128, 192].map(|first| above(first).to_le_bytes())));
                set.0[0] |= u8::from(matches!(self, Self::AboveOrMissing(_)));
                set
            }
            Self::Among(set) => (**set).clone(),
        }
    }

    /// Subtracting 1 wraps the missing values round to the top, so one comparison serves both kinds of threshold, and
    /// leaves nothing to mispredict.
    #[inline(always)]
    pub fn comparison(&self) -> Comparison<'_> {
        match self {
            Self::Above(last_left) | Self::AboveOrMissing(last_left) => {
                let shift = u8::from(matches!(self, Self::AboveOrMissing(_)));
                Comparison::Shifted { shift, last_left: last_left - shift }
            }
            Self::Among(set) => Comparison::Among(set),
        }
    }

    /// Calls `visit(index, mask)` for each run of 64 bins, with the mask of those that go right.
    #[inline(always)]
    fn for_each_run<S: Simd>(&self, simd: S, bins: &[u8], mut visit: impl FnMut(usize, mask8x64<S>)) {
        let runs = bins.as_chunks().0.iter().enumerate();
        match self.comparison() {
            Comparison::Shifted { shift, last_left } => {
                for (at, bins) in runs {
                    visit(at, (u8x64::load_array_ref(simd, bins) - shift).simd_gt(last_left));
                }
            }
            Comparison::Among(set) => {
                let set = set.clone();
                for (at, bins) in runs {
                    visit(at, set.pick(u8x64::load_array_ref(simd, bins)).simd_ne(0));
                }
            }
        }
    }
}

/// How a rule is tested.
pub enum Comparison<'a> {
    /// A bin goes right if it is above `last_left` once `shift` has been taken from it.
    Shifted {
        shift: u8,
        last_left: u8,
    },
    Among(&'a BinSet),
}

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

    pub fn sends_right(rule: &Rule, bin: u8) -> bool {
        let expected = match rule {
            Rule::Above(last_left) => bin > *last_left,
            Rule::AboveOrMissing(last_left) => bin > *last_left || bin == 0,
            Rule::Among(set) => set.contains(bin),
        };
        assert_eq!(rule.right_bins().contains(bin), expected);
        expected
    }

    pub fn random_rule(rng: &mut impl Rng) -> Rule {
        match rng.random_range(0..3) {
            0 => Rule::Above(rng.random()),
            1 => Rule::AboveOrMissing(rng.random_range(1..=255)),
            _ => Rule::Among(Box::new(BinSet(rng.random()))),
        }
    }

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

    use super::testing::{leaf_of, random_rule, random_splits, sends_right};
    use super::*;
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
