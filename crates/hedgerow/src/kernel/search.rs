//! Finds the bins of many values at once.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i64x8};

use super::vectorized;

/// Ascending cuts as a tree of two levels and sixteen branches, each level searched by vector comparison.
pub struct CutTable {
    /// The last cut of each run.
    lasts: [f64; 16],
    /// Runs of sixteen cuts. The last run ends in infinities, which no value is above.
    runs: Vec<[f64; 16]>,
}

#[inline(always)]
fn count_below<S: Simd>(simd: S, cuts: &[f64; 16], value: f64) -> usize {
    let first = 8 * usize::from(cuts[7] < value);
    first + f64x8::from_slice(simd, &cuts[first..][..8]).simd_lt(value).to_bitmask().count_ones() as usize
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
        let ((eights, rest), lasts) = (values.as_chunks::<8>(), &self.lasts[..self.runs.len() - 1]);
        vectorized!(simd => {
            // The bins first hold the runs, which are found with a value to a lane.
            for (values, runs) in eights.iter().zip(bins.as_chunks_mut::<8>().0) {
                let (values, mut found) = (f64x8::load_array_ref(simd, values), i64x8::splat(simd, 0));
                for &last in lasts {
                    found = values.simd_gt(last).select(found + 1, found);
                }
                *runs = found.to_array().map(|run| run as u8);
            }
            for (&value, run) in rest.iter().zip(&mut bins[8 * eights.len()..]) {
                *run = count_below(simd, &self.lasts, value) as u8;
            }
            for (&value, bin) in values.iter().zip(bins) {
                *bin = self.within(simd, usize::from(*bin), value);
            }
        })
    }

    #[inline(always)]
    fn within<S: Simd>(&self, simd: S, run: usize, value: f64) -> u8 {
        (run * 16 + count_below(simd, &self.runs[run], value)) as u8 + u8::from(!value.is_nan())
    }

    /// One value's bin.
    #[inline]
    pub fn bin_of(&self, value: f64) -> u8 {
        vectorized!(simd => self.within(simd, if self.runs.len() > 1 { count_below(simd, &self.lasts, value) } else { 0 }, value))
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
