//! Which of a feature's bins a split sends right, and how 64 rows are tested at once.

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x16, u8x64};
use serde::{Deserialize, Serialize};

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
    pub(super) fn pick<S: Simd>(&self, bins: u8x64<S>) -> u8x64<S> {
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
    pub(super) fn for_each_run<S: Simd>(&self, simd: S, bins: &[u8], mut visit: impl FnMut(usize, mask8x64<S>)) {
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
}
