//! Elementary functions that give the same bits on every CPU. They have no branches, so loops over them vectorize.
//! They are good to 13 digits or more.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::ops::{Add, Mul};

use super::{TILE, Tile};

/// Adding this to a float below 2^51 in size leaves it, rounded to a whole number, in the low bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// ln 2 in two parts. The first ends in enough zero bits that its product with an exponent is exact.
pub const LN_2_PARTS: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];

/// 1 / k!, the Taylor series of e^x.
pub const EXP_SERIES: [f64; 12] = {
    let (mut series, mut k) = ([1.0; 12], 1);
    while k < series.len() {
        series[k] = series[k - 1] / k as f64;
        k += 1;
    }
    series
};

/// 2 / (2k + 1), the series of ln((1 + s) / (1 - s)) / s in s².
pub const LN_SERIES: [f64; 8] = {
    let (mut series, mut k) = ([2.0; 8], 1);
    while k < series.len() {
        series[k] = 2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    series
};

/// Horner's rule on four coefficients at a time, which keeps the chain of dependent operations short.
#[inline(always)]
fn polynomial<const N: usize>(series: &[f64; N], x: f64) -> f64 {
    let square = x * x;
    let four = |k: usize| (series[k] + series[k + 1] * x) + (series[k + 2] + series[k + 3] * x) * square;
    let mut sum = four(N - 4);
    for k in (0..N / 4 - 1).rev() {
        sum = sum * (square * square) + four(4 * k);
    }
    sum
}

/// The larger of two numbers, in one instruction: `f64::max` spends more on NaN. If either is NaN, it is the second.
#[inline(always)]
pub fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The smaller, likewise.
#[inline(always)]
pub fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The sum of the products of two lists.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    dot_of(a, b, 0.0, |&value| value)
}

/// The same for a list of whatever `load` makes a number or a vector of. Each lane gets the bits that it would alone.
#[inline(always)]
pub fn dot_of<A, T>(a: &[A], b: &[f64], zero: T, load: impl Fn(&A) -> T + Copy) -> T
where
    T: Copy + Add<Output = T> + Mul<f64, Output = T>,
{
    #[inline(always)]
    fn add<A, T>(sums: &mut [T; 8], a: &[A; 8], b: &[f64; 8], load: impl Fn(&A) -> T)
    where
        T: Copy + Add<Output = T> + Mul<f64, Output = T>,
    {
        for lane in 0..8 {
            sums[lane] = sums[lane] + load(&a[lane]) * b[lane];
        }
    }
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b[..a.len()].as_chunks::<8>());
    // Two sums let one addition start before the last has ended.
    let [mut even, mut odd] = [[zero; 8]; 2];
    for (a, b) in a.as_chunks::<2>().0.iter().zip(b.as_chunks::<2>().0) {
        add(&mut even, &a[0], &b[0], load);
        add(&mut odd, &a[1], &b[1], load);
    }
    if a.len() % 2 == 1 {
        add(&mut even, &a[a.len() - 1], &b[a.len() - 1], load);
    }
    // Time any change here. Closures keep vectors from being inlined, and small changes keep numbers from being vectorized.
    let (mut eight, mut four, mut rest) = ([zero; 8], [zero; 4], zero);
    for lane in 0..8 {
        eight[lane] = even[lane] + odd[lane];
    }
    for lane in 0..4 {
        four[lane] = eight[lane] + eight[lane + 4];
    }
    let whole = (four[0] + four[2]) + (four[1] + four[3]);
    for (a, &b) in a_rest.iter().zip(b_rest) {
        rest = rest + load(a) * b;
    }
    whole + rest
}

/// Folds a list in eight lanes, and then the lanes. `start` must change nothing that it is folded with.
#[inline(always)]
pub fn fold_lanes(values: &[f64], start: f64, fold: impl Fn(f64, f64) -> f64) -> f64 {
    let ((eights, rest), mut lanes) = (values.as_chunks::<8>(), [start; 8]);
    for values in eights {
        lanes = std::array::from_fn(|lane| fold(values[lane], lanes[lane]));
    }
    lanes.iter().chain(rest).fold(start, |all, &value| fold(value, all))
}

/// Adds a multiple of one list to another.
#[inline(always)]
pub fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// A number moved some way towards zero, but not past it: what an L1 penalty does.
#[inline(always)]
pub fn shrink(x: f64, by: f64) -> f64 {
    larger(x.abs() - by, 0.0).copysign(x)
}

/// Swaps between a float's bits and an integer that sorts as the float does.
#[inline(always)]
pub fn sortable(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

/// e^x, with x held within ±700.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = x.clamp(-700.0, 700.0);
    let rounded = x * LOG2_E + ROUNDER;
    let exponent = rounded - ROUNDER;
    let rest = (x - exponent * LN_2_PARTS[0]) - exponent * LN_2_PARTS[1];
    polynomial(&EXP_SERIES, rest) * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// The natural logarithm of a positive normal number.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    // x = 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
    let biased = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    exponent * LN_2_PARTS[0] + (s * polynomial(&LN_SERIES, s * s) + exponent * LN_2_PARTS[1])
}

/// (1 + cos(πx)) / 2, which falls from 1 to 0 as x goes from 0 to 1.
pub fn cosine_fall(x: f64) -> f64 {
    let angle = std::f64::consts::PI * (0.5 - x);
    let sine = (1..10).rev().fold(1.0, |rest, k| 1.0 - angle * angle / f64::from(2 * k * (2 * k + 1)) * rest) * angle;
    (0.5 + 0.5 * sine).clamp(0.0, 1.0)
}

/// Mills' ratio for z of 0 or more: the normal distribution's upper tail over its density.
#[inline(always)]
pub fn mills_ratio(z: f64) -> f64 {
    // Interpolates (z + 5) times the ratio, as a function of (z - 5) / (z + 5), at twenty Chebyshev points.
    #[rustfmt::skip]
    const SERIES: [f64; 20] = [
        1.9280810471531318, -1.6678665951889675, 1.241547061579042, -0.7859110755457569, 0.4136447155608589,
        -0.17325473410827608, 0.05212550463150052, -0.007503282570343118, -0.001999976578071027, 0.0013658575628710428,
        -0.00014877755331781372, -0.00012472960074774164, 4.168496852798852e-5, 9.960474017134402e-6, -6.7545614001574e-6,
        -8.14672966953367e-7, 9.190203854814176e-7, 7.66944140195847e-8, -8.093193173408509e-8, -6.332993507385254e-9,
    ];
    let inverse = (z + 5.0).recip();
    polynomial(&SERIES, (z - 5.0) * inverse) * inverse
}

/// The power of two that brings a magnitude into `2^(bits - 1)..2^bits`; 1 for zero.
pub fn scale_to_bits(magnitude: f64, bits: u32) -> f64 {
    let exponent = (magnitude.to_bits() >> 52) as i64 - 1023;
    if magnitude == 0.0 {
        return 1.0;
    }
    f64::from_bits(((i64::from(bits) - 1 - exponent).clamp(-500, 500) + 1023).cast_unsigned() << 52)
}

/// Sums a tile by folding it in half again and again, an order that vectors of any width can follow.
#[inline(always)]
pub fn fold_sum(values: &mut Tile) -> f64 {
    #[inline(always)]
    fn fold<const HALF: usize>(values: &mut Tile) {
        for row in 0..HALF {
            values[row] += values[row + HALF];
        }
    }
    const { assert!(TILE == 256) };
    fold::<128>(values);
    fold::<64>(values);
    fold::<32>(values);
    fold::<16>(values);
    fold::<8>(values);
    fold::<4>(values);
    fold::<2>(values);
    values[0] + values[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_agree_with_the_standard_library() {
        for x in (-69_000..69_000).map(|step| f64::from(step) / 99.7) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-14, "exp({x})");
            let y = x.exp();
            assert!((ln(y) - y.ln()).abs() <= 1e-13 * x.abs(), "ln({y})");
        }
        assert_eq!((exp(0.0), ln(1.0)), (1.0, 0.0));
        assert!(exp(f64::NEG_INFINITY) < 1e-300 && exp(f64::INFINITY).is_finite());
    }

    #[test]
    fn scales_are_powers_of_two_that_fill_the_bits() {
        assert_eq!(scale_to_bits(3.0, 4), 4.0);
        assert_eq!(scale_to_bits(4.0, 4), 2.0);
        assert_eq!(scale_to_bits(1000.0, 1), 1.0 / 512.0);
    }

    #[test]
    fn folding_adds_every_row() {
        assert_eq!(fold_sum(&mut std::array::from_fn(|row| row as f64)), 255.0 * 128.0);
    }
}
