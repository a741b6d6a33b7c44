//! Finds the bins of many values at once.

/// Ascending cuts, padded so that a binary search needs no branch.
pub struct CutTable {
    cuts: Box<[f64; 256]>,
    first_step: u8,
}

impl CutTable {
    /// Takes at most 254 cuts.
    pub fn new(cuts: &[f64]) -> Self {
        let mut padded = Box::new([f64::INFINITY; 256]);
        padded[1..=cuts.len()].copy_from_slice(cuts);
        Self { cuts: padded, first_step: ((cuts.len() + 1).next_power_of_two() / 2) as u8 }
    }

    /// Several searches run abreast to hide each one's latency.
    #[inline(always)]
    fn bins_of<const N: usize>(&self, values: &[f64; N]) -> [u8; N] {
        let mut ranks = [0; N];
        let mut step = usize::from(self.first_step);
        while step > 0 {
            for (rank, &value) in ranks.iter_mut().zip(values) {
                let probe = (*rank | step) & 255;
                *rank = std::hint::select_unpredictable(self.cuts[probe] < value, probe, *rank);
            }
            step /= 2;
        }
        std::array::from_fn(|lane| ranks[lane] as u8 + u8::from(!values[lane].is_nan()))
    }

    /// One value's bin.
    #[inline]
    pub fn bin_of(&self, value: f64) -> u8 {
        self.bins_of(&[value])[0]
    }

    /// Writes each value's bin: 0 if it is missing, or else 1 more than the number of cuts below it.
    pub fn bin(&self, values: &[f64], bins: &mut [u8]) {
        let ((fours, rest), (bin_fours, rest_bins)) = (values.as_chunks::<4>(), bins[..values.len()].as_chunks_mut());
        fours.iter().zip(bin_fours).for_each(|(values, bins)| *bins = self.bins_of(values));
        rest.iter().zip(rest_bins).for_each(|(&value, bin)| *bin = self.bin_of(value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_count_the_cuts_below() {
        let mut values: Vec<f64> = (-3..600).map(|half| f64::from(half) / 2.0).collect();
        values.extend([f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
        for count in [0, 1, 2, 3, 4, 127, 128, 254] {
            let cuts: Vec<f64> = (0..count).map(f64::from).collect();
            let mut bins = vec![0; values.len()];
            CutTable::new(&cuts).bin(&values, &mut bins);
            for (&value, &bin) in values.iter().zip(&bins) {
                let expected = if value.is_nan() { 0 } else { 1 + cuts.iter().filter(|&&cut| cut < value).count() };
                assert_eq!(usize::from(bin), expected, "{value} among {count} cuts");
            }
        }
    }
}
