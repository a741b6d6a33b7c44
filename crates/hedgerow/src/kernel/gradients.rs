//! From a loss's derivatives to the integer cells that histograms add up.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, f64x2, i64x2};

use super::math::{ROUNDER, scale_to_bits};
use super::random::Key;
use super::sum::Sum;
use super::{TILE, Tile, vectorized};

/// A row's weighted gradient and hessian.
pub type Pair = [f32; 2];

/// The sums over some rows, in fixed point. Integers add up to the same bits in any order and subtract exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Cell {
    pub gradient: i64,
    /// The hessian above [`Scale::count_bits`], and the count of rows below.
    pub mass: i64,
}

impl Add for Cell {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { gradient: self.gradient + other.gradient, mass: self.mass + other.mass }
    }
}

impl Sub for Cell {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { gradient: self.gradient - other.gradient, mass: self.mass - other.mass }
    }
}

impl std::iter::Sum for Cell {
    fn sum<I: Iterator<Item = Self>>(cells: I) -> Self {
        cells.fold(Self::default(), Add::add)
    }
}

impl AddAssign for Cell {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Cell {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

/// The fixed-point format of one tree's cells.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// Units of a cell in one unit of a pair's gradient.
    pub gradient: f64,
    /// Units of a cell in one unit of a pair's hessian.
    pub hessian: f64,
    pub count_bits: u32,
}

impl Scale {
    /// The finest format in which no sum overflows, given the sums of the pairs' magnitudes.
    ///
    /// Sums stay below 2^51, where [`ROUNDER`] converts to and from floats exactly.
    pub fn new([gradient_magnitude, hessian_magnitude]: [f64; 2], rows: usize) -> Self {
        let count_bits = rows.max(1).ilog2() + 1;
        Self {
            gradient: scale_to_bits(gradient_magnitude, 50),
            hessian: scale_to_bits(hessian_magnitude, 50.min(62 - count_bits)),
            count_bits,
        }
    }

    #[inline(always)]
    pub fn rows(&self, cell: Cell) -> u32 {
        (cell.mass & ((1 << self.count_bits) - 1)) as u32
    }

    /// The hessian in the cell's own units.
    #[inline(always)]
    pub fn hessian_units(&self, cell: Cell) -> f64 {
        (cell.mass >> self.count_bits) as f64
    }
}

/// The sum of `values * weights`. Leaves `values` spoilt.
pub fn weighted_sum(values: &mut Tile, weights: &Tile) -> Sum {
    vectorized!(simd => {
        values.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
        Sum::of(simd, values)
    })
}

/// Weighs derivatives into pairs and returns the sums of their magnitudes. Leaves the derivatives spoilt.
///
/// `units` bring gradients and hessians of any size within the range of an `f32`. The sums are without them.
pub fn weigh(
    gradients: &mut Tile,
    hessians: &mut Tile,
    weights: &Tile,
    units: [f64; 2],
    pairs: &mut Tile<Pair>,
) -> [Sum; 2] {
    vectorized!(simd => {
        for row in 0..TILE {
            let (gradient, hessian) = (gradients[row] * weights[row], hessians[row] * weights[row]);
            pairs[row] = [(gradient * units[0]) as f32, (hessian * units[1]) as f32];
            (gradients[row], hessians[row]) = (gradient.abs(), hessian);
        }
        [Sum::of(simd, gradients), Sum::of(simd, hessians)]
    })
}

/// Turns pairs into cells.
#[derive(Clone, Copy)]
pub struct Quantizer<S: Simd> {
    factors: f64x2<S>,
    shifts: i64x2<S>,
    /// Takes away the bits of `ROUNDER`, and adds a count of 1.
    offsets: i64x2<S>,
}

impl<S: Simd> Quantizer<S> {
    #[inline(always)]
    pub fn new(simd: S, scale: &Scale) -> Self {
        let shifts = i64x2::load_array(simd, [0, scale.count_bits.into()]);
        let rounder = ROUNDER.to_bits().cast_signed();
        let offsets = i64x2::load_array(simd, [-rounder, 1i64.wrapping_sub(rounder << scale.count_bits)]);
        Self { factors: f64x2::load_array(simd, [scale.gradient, scale.hessian]), shifts, offsets }
    }

    /// The cell of one row.
    #[inline(always)]
    pub fn cell(&self, [gradient, hessian]: Pair) -> i64x2<S> {
        let simd = self.factors.token();
        let (pair, _) = f32x4::load_array(simd, [gradient, hessian, 0.0, 0.0]).widen();
        ((pair * self.factors + ROUNDER).bitcast::<i64x2<S>>() << self.shifts) + self.offsets
    }
}

/// The chance that a row is kept for a tree.
#[derive(Clone, Copy, Debug)]
pub enum Chance {
    /// The same for every row.
    Uniform(f32),
    /// `|gradient|` and hessian times these factors. A kept row is weighed by the inverse of its chance.
    ByGradient([f32; 2]),
}

/// Draws a sample of a tile's rows, as one bit a row, by their numbers.
pub fn sample(pairs: &mut Tile<Pair>, chance: Chance, key: Key, numbers: &Tile<u32>) -> [u64; TILE / 64] {
    vectorized!(simd => {
        let mut draws = [0.0; TILE];
        for (draw, &number) in draws.iter_mut().zip(numbers) {
            *draw = key.uniform(number);
        }
        let mut kept = [0; TILE / 64];
        for (at, (pairs, draws)) in pairs.as_chunks_mut::<16>().0.iter_mut().zip(draws.as_chunks().0).enumerate() {
            let chances = match chance {
                Chance::Uniform(chance) => f32x16::splat(simd, chance),
                Chance::ByGradient([per_gradient, per_hessian]) => {
                    let (first, second) = pairs.as_flattened_mut().split_at_mut(16);
                    let (gradients, hessians) =
                        f32x16::from_slice(simd, first).deinterleave(f32x16::from_slice(simd, second));
                    let chances = (gradients.abs() * per_gradient + hessians * per_hessian).min(1.0).max(1e-6);
                    let (low, high) = (gradients / chances).interleave(hessians / chances);
                    low.store_slice(first);
                    high.store_slice(second);
                    chances
                }
            };
            kept[at / 4] |= f32x16::load_array_ref(simd, draws).simd_lt(chances).to_bitmask() << (at % 4 * 16);
        }
        kept
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::testing::on_every_level;

    #[test]
    fn cells_hold_the_rounded_pairs_and_a_count() {
        on_every_level(|rng| {
            let mut gradients = std::array::from_fn(|_| rng.random_range(-3.0..3.0));
            let mut hessians = std::array::from_fn(|_| rng.random_range(0.0..1.0));
            let expected: Tile<Pair> = std::array::from_fn(|row| [gradients[row] as f32, (hessians[row] * 2.0) as f32]);
            let mut pairs = [[0.0; 2]; TILE];
            let magnitudes = weigh(&mut gradients, &mut hessians, &[2.0; TILE], [0.5, 1.0], &mut pairs);
            let magnitudes = [0.5 * magnitudes[0].value(), magnitudes[1].value()];
            assert_eq!(pairs, expected);
            assert!((magnitudes[0] - pairs.iter().map(|pair| f64::from(pair[0].abs())).sum::<f64>()).abs() < 1e-4);

            let scale = Scale::new(magnitudes, 1 << 28);
            for pair in pairs {
                let cell: Cell =
                    vectorized!(simd => bytemuck::cast(Quantizer::new(simd, &scale).cell(pair).to_array()));
                assert_eq!(cell.gradient as f64, (f64::from(pair[0]) * scale.gradient).round_ties_even());
                assert_eq!(scale.hessian_units(cell), (f64::from(pair[1]) * scale.hessian).round_ties_even());
                assert_eq!(scale.rows(cell), 1);
            }
        });
    }

    #[test]
    fn sampling_keeps_and_weighs_rows_by_their_chance() {
        on_every_level(|rng| {
            let before: Tile<Pair> = std::array::from_fn(|_| [rng.random_range(-3.0..3.0), rng.random_range(0.1..1.0)]);
            let mut pairs = before;
            let kept = sample(
                &mut pairs,
                Chance::ByGradient([0.3, 0.2]),
                Key(3),
                &std::array::from_fn(|row| 512 + row as u32),
            );
            for (row, [gradient, hessian]) in before.into_iter().enumerate() {
                let chance = (gradient.abs() * 0.3 + hessian * 0.2).min(1.0);
                assert_eq!(kept[row / 64] >> (row % 64) & 1 == 1, Key(3).uniform(512 + row as u32) < chance);
                assert_eq!(pairs[row], [gradient / chance, hessian / chance]);
            }
        });
    }
}
