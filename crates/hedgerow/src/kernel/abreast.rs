//! Takes one row through many trees at once, a tree to a vector lane.
//!
//! It replays splits as [`route`](super::route) does. The row's bins stay in registers, and each lane picks out the one
//! that its split tests. Whatever a comparison cannot decide (a set of levels, or a missing value that goes right) is
//! looked up by the row's bins beforehand.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};

use super::group::Groups;
use super::route::Split;
use super::rule::Rule;
use super::vectorized;

const LANES: usize = 64;

/// A lane holds a feature's number or a leaf's in one byte.
const MOST: usize = 256;

/// One split of each lane's tree.
#[derive(Clone)]
#[repr(align(64))]
struct Step {
    leaves: [u8; LANES],
    features: [u8; LANES],
    last_left: [u8; LANES],
}

pub struct Abreast {
    steps: Vec<Step>,
    /// The number of steps that each group of trees takes.
    lengths: Vec<usize>,
    /// For each bin, and each feature within that: the steps and lanes in which it goes right whatever the comparison.
    exceptions: Groups<(u32, u64)>,
}

impl Abreast {
    /// `None` if there are too many features, or a tree is too large.
    pub fn new(trees: &[&[Split]], features: usize) -> Option<Self> {
        if features > MOST || trees.iter().any(|splits| splits.len() >= MOST) {
            return None;
        }
        let (mut steps, mut lengths, mut exceptions) = (Vec::new(), Vec::new(), Vec::new());
        let (mut lanes_of, mut keys) = (vec![0u64; MOST * features], Vec::new());
        for group in trees.chunks(LANES) {
            lengths.push(group.iter().map(|splits| splits.len()).fold(0, usize::max));
            for at in 0..lengths[lengths.len() - 1] {
                let mut step = Step { leaves: [0; LANES], features: [0; LANES], last_left: [u8::MAX; LANES] };
                for (lane, split) in group.iter().enumerate().filter_map(|(lane, tree)| Some((lane, tree.get(at)?))) {
                    (step.leaves[lane], step.features[lane]) = (split.leaf as u8, split.feature as u8);
                    let mut except = |bin: u8| {
                        let key = usize::from(bin) * features + split.feature as usize;
                        keys.extend((lanes_of[key] == 0).then_some(key));
                        lanes_of[key] |= 1 << lane;
                    };
                    match &split.rule {
                        Rule::Above(bin) => step.last_left[lane] = *bin,
                        Rule::AboveOrMissing(bin) => {
                            step.last_left[lane] = *bin;
                            except(0);
                        }
                        Rule::Among(set) => set.iter().for_each(except),
                    }
                }
                let taken = |key: usize| (key, (steps.len() as u32, std::mem::take(&mut lanes_of[key])));
                exceptions.extend(keys.drain(..).map(taken));
                steps.push(step);
            }
        }
        let keys = exceptions.iter().map(|(key, _)| key + 1).fold(0, usize::max);
        Some(Self { steps, lengths, exceptions: Groups::new(keys, exceptions.iter().copied()) })
    }

    /// Writes the leaf that a row reaches in each tree, and perhaps some zeros after them. `marks` is scratch.
    pub fn leaves(&self, bins: &[u8], marks: &mut Vec<u64>, leaves: &mut Vec<u32>) {
        marks.clear();
        marks.resize(self.steps.len(), 0);
        let keys = bins.iter().enumerate().map(|(feature, &bin)| usize::from(bin) * bins.len() + feature);
        for key in keys.filter(|key| key + 1 < self.exceptions.starts.len()) {
            self.exceptions.get(key).iter().for_each(|&(step, lanes)| marks[step as usize] |= lanes);
        }
        let mut pages = [[0; LANES]; MOST / LANES];
        pages.as_flattened_mut()[..bins.len()].copy_from_slice(bins);
        leaves.resize(self.lengths.len() * LANES, 0);
        let leaves = leaves.as_chunks_mut().0;
        vectorized!(simd => match bins.len().div_ceil(LANES) {
            ..=1 => self.replay(simd, &pages[..1], marks, leaves),
            count => self.replay(simd, &pages[..count], marks, leaves),
        })
    }

    #[inline(always)]
    fn replay<S: Simd>(&self, simd: S, pages: &[[u8; LANES]], marks: &[u64], found: &mut [[u32; LANES]]) {
        let mut steps = self.steps.iter().zip(marks);
        for (&length, found) in self.lengths.iter().zip(found) {
            let (mut leaves, mut new_leaf) = (u8x64::splat(simd, 0), u8x64::splat(simd, 0));
            for (step, &marks) in steps.by_ref().take(length) {
                let (mut features, mut bins) = (u8x64::load_array_ref(simd, &step.features), u8x64::splat(simd, 0));
                for page in pages {
                    bins |= u8x64::load_array_ref(simd, page).swizzle_dyn_precise(features);
                    features -= LANES as u8;
                }
                let is_above = bins.simd_gt(u8x64::load_array_ref(simd, &step.last_left));
                let old_leaves = u8x64::load_array_ref(simd, &step.leaves);
                new_leaf += 1;
                let goes_right = is_above | mask8x64::from_bitmask(simd, marks);
                leaves = leaves.simd_eq(old_leaves).select(goes_right.select(new_leaf, old_leaves), leaves);
            }
            found.iter_mut().zip(leaves.to_array()).for_each(|(found, leaf)| *found = leaf.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::route::testing::{leaf_of, random_splits};
    use crate::kernel::testing::on_every_level;

    #[test]
    fn each_lane_finds_the_leaf_that_the_row_walks_to() {
        on_every_level(|rng| {
            for features in [1, 64, 65, 256] {
                let sizes = [0, 1, 30, 255, 7].into_iter().cycle().take(70);
                let trees: Vec<_> = sizes.map(|size| random_splits(size, features, rng)).collect();
                let abreast = Abreast::new(&Vec::from_iter(trees.iter().map(Vec::as_slice)), features).unwrap();
                let (mut marks, mut leaves) = (Vec::new(), Vec::new());
                for _ in 0..10 {
                    let bins: Vec<u8> = (0..features)
                        .map(|_| rng.random::<u8>().saturating_sub(rng.random_range(0..2) * 128))
                        .collect();
                    abreast.leaves(&bins, &mut marks, &mut leaves);
                    for (splits, &leaf) in trees.iter().zip(&leaves) {
                        assert_eq!(leaf as usize, leaf_of(splits, |feature| bins[feature]));
                    }
                }
            }
        });
    }
}
