//! The least value of a function of one number, without derivatives (Brent, 1973).

use crate::Result;

/// The smaller part of the golden section.
const GOLDEN: f64 = 0.381_966_011_250_105;

/// A smooth minimum cannot be placed more finely than the square root of the precision.
const TOLERANCE: f64 = 3e-8;

/// Where a function with one minimum between two bounds is least. `guess` is tried first.
///
/// Each trial is the vertex of the parabola through the best three so far, or a golden section if those stop closing in.
fn least_between(
    mut function: impl FnMut(f64) -> Result<f64>,
    [mut low, mut high]: [f64; 2],
    guess: f64,
) -> Result<f64> {
    let mut best = vec![(guess, function(guess)?)];
    let mut moves = [high - low; 2];
    loop {
        let (x, value) = best[0];
        let least_move = TOLERANCE * (x.abs() + 0.1);
        let to_far_bound = if high - x > x - low { high - x } else { low - x };
        if to_far_bound.abs() <= 2.0 * least_move {
            return Ok(x);
        }
        let is_safe = |step: &f64| step.abs() < moves[0].abs() / 2.0 && low < x + step && x + step < high;
        let step = to_vertex(&best).filter(is_safe).unwrap_or(GOLDEN * to_far_bound);
        let step = if step.abs() < least_move { least_move.copysign(to_far_bound) } else { step };
        moves = [moves[1], step.abs().max(4.0 * least_move)];

        let trial = function(x + step)?;
        let bound = if (trial < value) == (step > 0.0) { &mut low } else { &mut high };
        *bound = if trial < value { x } else { x + step };
        best.insert(best.iter().position(|&(_, value)| trial < value).unwrap_or(best.len()), (x + step, trial));
        best.truncate(3);
    }
}

/// The length, from 0 up to a limit, at which a function with one minimum is least. It may be of any size.
pub fn best_length(mut function: impl FnMut(f64) -> Result<f64>, limit: f64) -> Result<f64> {
    const FACTOR: f64 = 8.0;
    let (start, mut length, mut value) = (function(0.0)?, 1.0, function(1.0)?);
    // A step may be too short to show against rounding.
    while value == start && length * FACTOR <= limit {
        length *= FACTOR;
        value = function(length)?;
    }
    while value >= start || value.is_nan() {
        length /= FACTOR;
        value = function(length)?;
        if value == start || length < 1e-100 {
            return Ok(0.0);
        }
    }
    while length < limit {
        match function((length * FACTOR).min(limit))? {
            further if further < value => (length, value) = ((length * FACTOR).min(limit), further),
            _ => break,
        }
    }
    Ok(length * least_between(|share| function(share * length), [0.0, FACTOR.min(limit / length)], 1.0)?)
}

/// How far the vertex of the parabola through three points is from the first.
fn to_vertex(points: &[(f64, f64)]) -> Option<f64> {
    let &[(x, value), (a, value_a), (b, value_b)] = points else { return None };
    let (p, q) = ((x - a) * (value - value_b), (x - b) * (value - value_a));
    Some(((x - b) * q - (x - a) * p) / (2.0 * (p - q)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_smooth_sharp_and_boundary_minima() {
        let cases: [(fn(f64) -> _, _, _); 4] = [
            (|x| (x - 2.5).powi(2), 2.5, 8),
            (|x| x.exp() - 2.0 * x, std::f64::consts::LN_2, 20),
            (|x| (x - 7.0).abs(), 7.0, 50),
            (|x| -x, 32.0, 50),
        ];
        for (function, expected, most_calls) in cases {
            let mut calls = 0;
            let counted = |x| {
                calls += 1;
                Ok(function(x))
            };
            assert!((least_between(counted, [0.0, 32.0], 1.0).unwrap() / expected - 1.0).abs() < 1e-6);
            assert!(calls <= most_calls, "{calls} calls for {expected}");
        }
    }
}
