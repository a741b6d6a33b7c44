//! Random numbers as pure functions of a key and an index, so that no order of work can change them.

/// Names one stream of random numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key(pub u64);

impl Key {
    /// An independent stream for a round, an output, a child node and so on. This is SplitMix64.
    pub fn child(self, index: usize) -> Self {
        let x = self.0.wrapping_add((index as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(x ^ (x >> 31))
    }

    /// A row's number in `0..1`, from 32-bit arithmetic that vectorizes.
    #[inline(always)]
    pub fn uniform(self, row: u32) -> f32 {
        let x = row.wrapping_add(self.0 as u32).wrapping_mul(0x9e37_79b9);
        let x = (x ^ (x >> 16) ^ (self.0 >> 32) as u32).wrapping_mul(0x85eb_ca6b);
        let x = (x ^ (x >> 13)).wrapping_mul(0xc2b2_ae35);
        (x >> 8) as i32 as f32 / (1 << 24) as f32
    }

    /// A whole number below `bound`.
    #[inline]
    pub fn below(self, bound: usize) -> usize {
        ((u128::from(self.0) * bound as u128) >> 64) as usize
    }

    /// A number in `0..1`.
    #[inline]
    pub fn fraction(self) -> f64 {
        (self.0 >> 11).cast_signed() as f64 / (1u64 << 53) as f64
    }

    /// Fills some places of a list, each with a random item from there on. These are steps of Fisher and Yates' shuffle.
    pub fn draw<T>(self, items: &mut [T], places: std::ops::Range<usize>) {
        places.for_each(|at| items.swap(at, at + self.child(at).below(items.len() - at)));
    }

    /// Where a shuffle of `0..length` puts `index`, without making the shuffle.
    ///
    /// A Feistel network permutes the next power of four; a result past the end goes through it again. A
    /// rotation then evens out the slight bias that so small a network has.
    pub fn shuffle(self, mut index: u32, length: u32) -> u32 {
        let half = (length.max(16) - 1).ilog2() / 2 + 1;
        let mask = (1 << half) - 1;
        loop {
            let (mut high, mut low) = (index >> half, index & mask);
            for round in 0..4 {
                (high, low) = (low, high ^ (self.child((low * 4 + round) as usize).0 as u32 & mask));
            }
            index = high << half | low;
            if index < length {
                return ((u64::from(index) + (self.0 >> 32)) % u64::from(length)) as u32;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_are_uniform_and_independent() {
        let (first, second) = (Key(0).child(0), Key(0).child(1));
        let share = |keep: &dyn Fn(u32) -> bool| (0..100_000).filter(|&row| keep(row)).count() as f64 / 1e5;
        assert!((share(&|row| first.uniform(row) < 0.3) - 0.3).abs() < 0.005);
        assert!((share(&|row| first.uniform(row) < 0.3 && second.uniform(row) < 0.3) - 0.09).abs() < 0.004);
        assert!((share(&|row| first.uniform(row) < 0.3 && first.uniform(row + 1) < 0.3) - 0.09).abs() < 0.004);
    }

    #[test]
    fn shuffles_are_permutations_that_favour_no_index() {
        for length in [1, 2, 3, 16, 17, 1000] {
            let mut places: Vec<_> = (0..length).map(|index| Key(5).shuffle(index, length)).collect();
            places.sort_unstable();
            assert!(places.into_iter().eq(0..length));
        }
        for index in 0..5 {
            let firsts = (0..10_000).filter(|&key| Key(1).child(key).shuffle(index, 5) == 0).count();
            assert!((1850..2150).contains(&firsts), "{firsts}");
        }
    }
}
