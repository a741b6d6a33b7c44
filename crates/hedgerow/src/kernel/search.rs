//! Finds the bins of many values at once.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::vectorized;

/// Ascending cuts as a tree of two levels and sixteen branches, each level searched by vector comparison.
pub struct CutTable {
    /// The last cut of each run.
    lasts: [f64; 16],
    /// Runs of sixteen cuts. The last run ends in infinities, which no value is above.
    runs: Vec<[f64; 16]>,
}

#[inline(always)]
fn count_below<S: Simd>(cuts: &[f64; 16], value: f64x8<S>) -> usize {
    let below = |half: &[f64]| f64x8::from_slice(value.token(), half).simd_lt(value).to_bitmask();
    (below(&cuts[..8]) | below(&cuts[8..]) << 8).count_ones() as usize
}

impl CutTable {
    /// Takes at most 254 cuts.
    pub fn new(cuts: &[f64]) -> Self {
        let cut = |at: usize| cuts.get(at).copied().unwrap_or(f64::INFINITY);
        let runs = (0..=cuts.len() / 16).map(|run| std::array::from_fn(|at| cut(run * 16 + at))).collect();
        Self { lasts: std::array::from_fn(|run| cut(run * 16 + 15)), runs }
    }

    /// Writes each value's bin: 0 if it is missing, or else 1 more than the number of cuts below it.
    pub fn bin(&self, values: &[f64], bins: &mut [u8]) {
        let lasts = self.lasts;
        vectorized!(simd => for (&value, bin) in values.iter().zip(bins) {
            *bin = self.find(simd, &lasts, value);
        })
    }

    #[inline(always)]
    fn find<S: Simd>(&self, simd: S, lasts: &[f64; 16], value: f64) -> u8 {
        let splat = f64x8::splat(simd, value);
        let run = if self.runs.len() > 1 { count_below(lasts, splat) } else { 0 };
        (run * 16 + count_below(&self.runs[run], splat)) as u8 + u8::from(!value.is_nan())
    }

    /// One value's bin.
    #[inline]
    pub fn bin_of(&self, value: f64) -> u8 {
        vectorized!(simd => self.find(simd, &self.lasts, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::testing::on_every_level;

    #[test]
    fn bins_count_the_cuts_below() {
        let mut values: Vec<f64> = (-3..600).map(|half| f64::from(half) / 2.0).collect();
        values.extend([f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
        on_every_level(|_| {
            for count in [0, 1, 2, 15, 16, 17, 128, 254] {
                let cuts: Vec<f64> = (0..count).map(f64::from).collect();
                let mut bins = vec![0; values.len()];
                CutTable::new(&cuts).bin(&values, &mut bins);
                for (&value, &bin) in values.iter().zip(&bins) {
                    let expected = if value.is_nan() { 0 } else { 1 + cuts.iter().filter(|&&cut| cut < value).count() };
                    assert_eq!(usize::from(bin), expected, "{value} among {count} cuts");
                }
            }
        });
    }
}
