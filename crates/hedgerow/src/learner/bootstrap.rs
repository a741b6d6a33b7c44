//! Draws rows at random. Each row is drawn on its own, by its number, so the draw is the same however rows are shared out.

use crate::Result;
use crate::kernel::math::exp;
use crate::kernel::random::Key;
use crate::loss::Targets;

/// A row that is expected this often is given just that count.
const CERTAIN: f64 = 30.0;

/// How often a row that is expected `mean` times is drawn with replacement. That is Poisson's distribution.
#[inline(always)]
pub fn times_drawn(mean: f64, key: Key) -> f64 {
    if mean >= CERTAIN {
        return mean.round();
    }
    // The count is the number of the distribution's cumulative chances that the draw exceeds. The first few are
    // counted without a branch.
    let (mut rest, mut chance, mut count) = (key.fraction(), exp(-mean), 0.0);
    for next in 1..256 {
        rest -= chance;
        count += f64::from(rest >= 0.0);
        chance *= mean * (1.0 / f64::from(next));
        if next % 4 == 0 && rest < 0.0 {
            break;
        }
    }
    count
}

/// 1 for a row that is kept, with some chance, and otherwise 0.
#[inline]
pub fn is_kept(chance: f64, key: Key) -> f64 {
    f64::from(key.fraction() < chance)
}

/// Each row's weight in a sample, from its position and a key of its own. A sample without weight is drawn again.
pub fn draw(targets: &Targets, key: Key, weigh: impl Fn(usize, Key) -> f64 + Sync) -> Result<Vec<f64>> {
    let rows = targets.values.len();
    for attempt in 0..64 {
        let key = key.child(attempt);
        let weights = targets.team.tabulate(rows, |row| weigh(row, key.child(row)))?;
        if weights.iter().any(|&weight| weight > 0.0) {
            return Ok(weights);
        }
    }
    Err(crate::Error::parameter("subsample", format!("is too small to draw any of {rows} rows")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_follow_poisson() {
        for mean in [0.1, 1.0, 7.0] {
            let counts: Vec<f64> = (0..100_000).map(|row| times_drawn(mean, Key(1).child(row))).collect();
            let average = |term: &dyn Fn(f64) -> f64| counts.iter().map(|&count| term(count)).sum::<f64>() / 1e5;
            assert!((average(&|count| count) / mean - 1.0).abs() < 0.03);
            assert!((average(&|count| (count - mean).powi(2)) / mean - 1.0).abs() < 0.03);
            assert!((average(&|count| f64::from(count == 0.0)) - (-mean).exp()).abs() < 0.005);
        }
    }
}
