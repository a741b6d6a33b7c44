//! Sums of floats that have the same bits in any order, however the terms are shared among threads and machines.
//!
//! This is pre-rounding (Demmel and Nguyen, "Parallel reproducible summation", 2015). A ladder of units, each 2^46 times
//! the last, cuts every term into whole numbers. A sum keeps the two rungs below its largest term, and adds those as
//! integers. So a term is rounded by at most 2^-47 of the largest, and by about 2^-70 of it if that is near 1.

use std::ops::AddAssign;

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f64x8, u32x16, u64x8};

use super::math::ROUNDER;
use super::{TILE, Tile, vectorized};

const RUNG_BITS: i64 = 46;
/// The exponent of the upper unit at level 0.
const LEAST_EXPONENT: i64 = -23 - 20 * RUNG_BITS;
/// A term too large for this level counts as infinite.
const TOP_LEVEL: i64 = 41;

fn unit(level: i64) -> f64 {
    f64::from_bits(((LEAST_EXPONENT + level * RUNG_BITS + 1023) as u64) << 52)
}

/// The lowest level at which the rung above rounds every term to zero.
#[inline(always)]
fn level_of<S: Simd>(simd: S, terms: &Tile) -> i64 {
    // Every instruction set compares 32-bit integers, and the exponent's bits sort as it does.
    let (exponents, mut highest) = (u64x8::splat(simd, 0x7ff << 52).bitcast::<u32x16<S>>(), u32x16::splat(simd, 0));
    for terms in terms.as_chunks().0 {
        highest = highest.max(f64x8::load_array_ref(simd, terms).bitcast::<u32x16<S>>() & exponents);
    }
    let bound = i64::from(highest.reduce_max() >> 20) - 1022;
    (bound - LEAST_EXPONENT).max(0) / RUNG_BITS
}

/// Cuts a term into whole numbers of a level's upper and lower unit.
#[inline(always)]
fn cutter(level: i64) -> impl Fn(f64) -> [i64; 2] {
    let (upper, lower) = (ROUNDER * unit(level), ROUNDER * unit(level - 1));
    let units = |rounded: f64, rounder: f64| rounded.to_bits().wrapping_sub(rounder.to_bits()).cast_signed();
    #[inline(always)]
    move |term| [units(term + upper, upper), units(term - (term + upper - upper) + lower, lower)]
}

/// Some numbers of the upper and the lower unit, as they count so many levels higher.
fn raised<T: Copy + Default>([upper, lower]: [T; 2], levels: i64) -> [T; 2] {
    match levels {
        0 => [upper, lower],
        1 => [T::default(), upper],
        _ => [T::default(); 2],
    }
}

/// The sum of the terms that are beyond the ladder: an infinity, or NaN.
#[cold]
fn overflow(terms: &Tile) -> f64 {
    let is_within = |term: &&f64| term.abs() < unit(TOP_LEVEL + 1) / 2.0;
    terms.iter().filter(|term| !is_within(term)).map(|term| term * f64::INFINITY).sum()
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Sum {
    units: [i128; 2],
    level: i64,
    overflow: f64,
}

impl Sum {
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, terms: &Tile) -> Self {
        let level = level_of(simd, terms);
        if level > TOP_LEVEL {
            return Self { overflow: overflow(terms), ..Self::default() };
        }
        let (cut, mut uppers, mut lowers) = (cutter(level), 0i64, 0i64);
        for [upper, lower] in terms.iter().map(|&term| cut(term)) {
            (uppers, lowers) = (uppers.wrapping_add(upper), lowers.wrapping_add(lower));
        }
        Self { units: [uppers.into(), lowers.into()], level, overflow: 0.0 }
    }

    pub fn add_tile(&mut self, terms: &Tile) {
        *self += vectorized!(simd => Self::of(simd, terms));
    }

    pub fn value(self) -> f64 {
        ((self.units[0] << RUNG_BITS) + self.units[1]) as f64 * unit(self.level - 1) + self.overflow
    }
}

impl AddAssign for Sum {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        let level = self.level.max(other.level);
        let [ours, theirs] = [*self, other].map(|sum| raised(sum.units, level - sum.level));
        let units = [ours[0] + theirs[0], ours[1] + theirs[1]];
        *self = Self { units, level, overflow: self.overflow + other.overflow };
    }
}

/// A sum for each of some groups, of at most [`Self::MOST_TERMS`] in all. They share a level.
#[derive(Clone)]
pub struct GroupSums {
    units: Vec<[i64; 2]>,
    level: i64,
    overflow: f64,
}

impl GroupSums {
    pub const MOST_TERMS: usize = 1 << (62 - RUNG_BITS);

    pub fn new(groups: usize) -> Self {
        Self { units: vec![[0; 2]; groups], level: 0, overflow: 0.0 }
    }

    /// Adds each term that has a group to its sum. Any others must be zero.
    pub fn add_tile(&mut self, groups: &[u32], terms: &Tile) {
        vectorized!(simd => {
            let level = level_of(simd, terms);
            if level > TOP_LEVEL {
                return self.overflow += overflow(terms);
            } else if level > self.level {
                self.units.iter_mut().for_each(|units| *units = raised(*units, level - self.level));
                self.level = level;
            }
            let (cut, mut cuts, sums) = (cutter(self.level), [[0; 2]; TILE], &mut self.units[..]);
            cuts.iter_mut().zip(terms).for_each(|(units, &term)| *units = cut(term));
            for (&group, [upper, lower]) in groups.iter().zip(&cuts) {
                let units = &mut sums[group as usize];
                *units = [units[0].wrapping_add(*upper), units[1].wrapping_add(*lower)];
            }
        })
    }

    pub fn into_sums(self) -> impl Iterator<Item = Sum> {
        let Self { units, level, overflow } = self;
        units.into_iter().map(move |units| Sum { units: units.map(i128::from), level, overflow })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand::seq::SliceRandom;

    use super::*;
    use crate::kernel::testing::on_every_level;

    fn tiles(terms: &[f64], length: usize) -> impl Iterator<Item = Tile> {
        terms.chunks(length).map(|terms| std::array::from_fn(|at| terms.get(at).copied().unwrap_or(0.0)))
    }

    fn sum(terms: &[f64], length: usize) -> f64 {
        let mut sum = Sum::default();
        tiles(terms, length).for_each(|tile| sum.add_tile(&tile));
        sum.value()
    }

    #[test]
    fn a_sum_is_close_to_the_true_one_and_the_same_in_any_order() {
        on_every_level(|rng| {
            for exponent in (-800..800).step_by(13) {
                let mut whole = || (rng.random::<i64>() >> 11) as i128 * (1 << rng.random_range(0..60));
                let wholes: Vec<i128> = (0..700).map(|_| whole()).collect();
                let scaled = |whole: i128| whole as f64 * 2f64.powi(exponent);
                let mut terms: Vec<f64> = wholes.iter().copied().map(scaled).collect();
                let first = sum(&terms, TILE);
                assert!((first - scaled(wholes.iter().sum())).abs() < scaled(1 << 72));

                terms.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
                assert_eq!(sum(&terms, 7), first);
                terms.shuffle(rng);
                let (mut groups, mut both) = (GroupSums::new(2), Sum::default());
                tiles(&terms, 3).for_each(|tile| groups.add_tile(&[1, 0, 1], &tile));
                groups.into_sums().for_each(|sum| both += sum);
                assert_eq!(both.value(), first);
            }
        });
    }

    #[test]
    fn what_is_not_finite_stays_so() {
        assert_eq!([sum(&[1.0, f64::INFINITY], 1), sum(&[-f64::MAX, 1.0], 2)], [f64::INFINITY, f64::NEG_INFINITY]);
        assert!(sum(&[1.0, f64::NAN], 2).is_nan());
    }
}
