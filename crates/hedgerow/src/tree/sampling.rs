//! How the rows of one tree are drawn, and the columns of one node.

use std::sync::Arc;

use crate::Sampling;
use crate::kernel::gradients::{Chance, Scale};
use crate::kernel::random::Key;

#[derive(Clone, Copy, Debug)]
pub struct RowSample {
    pub share: f64,
    pub method: Sampling,
}

/// One tree's draw, and the format of its cells.
pub struct Draw {
    /// `None` if every row is kept.
    pub chance: Option<(Chance, Key)>,
    pub scale: Scale,
    /// About what one degree of freedom gains on pure noise, in the units of the cells.
    pub noise: f64,
}

impl RowSample {
    /// The chance and key that a round's rows are drawn by, if they are drawn alike. A round's trees share their rows, as
    /// in Friedman's stochastic boosting.
    pub fn uniform(&self, round: Key) -> Option<(f32, Key)> {
        (self.method == Sampling::Uniform && self.share < 1.0).then(|| (self.share as f32, round.child(0)))
    }

    /// Plans an output's draw from the sums of its gradients' magnitudes and of its hessians.
    pub fn draw(&self, magnitudes: [f64; 2], rows: usize, round: Key, output: usize) -> Draw {
        let (chance, growth) = match self.method {
            Sampling::Gradient if self.share >= 1.0 => (None, 1.0),
            Sampling::Uniform => (self.uniform(round).map(|(chance, key)| (Chance::Uniform(chance), key)), 1.0),
            // Half of the sample goes by gradient and half by hessian, so that neither sum is noisy and the
            // target's scale does not matter. Reweighing raises a row to at most 2 / share times the mean.
            Sampling::Gradient => {
                let factors = magnitudes.map(|sum| (0.5 * self.share * rows as f64 / sum).min(1e30) as f32);
                (Some((Chance::ByGradient(factors), round.child(0).child(output))), 1.0 + 2.0 / self.share)
            }
        };
        let scale = Scale::new(magnitudes.map(|sum| sum * growth), rows);
        // The mean magnitude stands in for the root mean square, which one outlier would swamp.
        let (gradient, hessian) = (magnitudes[0] * scale.gradient, magnitudes[1] * scale.hessian);
        Draw { chance, scale, noise: gradient * gradient / rows as f64 / hessian.max(1.0) }
    }
}

/// The columns that a node may split on.
#[derive(Clone)]
pub struct ColumnSample {
    /// Those that they are drawn from, in ascending order, unless it is all.
    allowed: Option<Arc<[u32]>>,
    places: Places,
}

/// Which places among those were drawn.
#[derive(Clone, Copy)]
enum Places {
    All,
    Bits(u128),
    /// Those that a shuffle of so many puts among the first so many. A wide table's nodes ask about few of them.
    Shuffled {
        key: Key,
        length: u32,
        count: u32,
    },
}

impl ColumnSample {
    /// Draws the share of the allowed columns that `wanted` is of all.
    pub fn draw(allowed: Option<Arc<[u32]>>, wanted: usize, columns: usize, key: Key) -> Self {
        let length = allowed.as_ref().map_or(columns, |allowed| allowed.len());
        let count = (length * wanted).div_ceil(columns);
        // Floyd's algorithm: each step takes a place up to `last`, or that itself if the place is taken.
        let take = |bits: u128, last: usize| {
            let bit = 1 << key.child(last).below(last + 1);
            bits | if bits & bit == 0 { bit } else { 1 << last }
        };
        let places = match length {
            _ if count >= length => Places::All,
            ..=128 => Places::Bits((length - count..length).fold(0, take)),
            _ => Places::Shuffled { key, length: length as u32, count: count as u32 },
        };
        Self { allowed, places }
    }

    #[inline]
    pub fn contains(&self, column: usize) -> bool {
        let place = self.allowed.as_ref().map_or(Ok(column), |allowed| allowed.binary_search(&(column as u32)));
        place.is_ok_and(|place| match self.places {
            Places::All => true,
            Places::Bits(bits) => bits >> place & 1 == 1,
            Places::Shuffled { key, length, count } => key.shuffle(place as u32, length) < count,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_draws_the_wanted_columns_and_each_as_often_as_any() {
        for (wanted, columns) in [(1, 2), (3, 7), (100, 128), (50, 200)] {
            let mut counts = vec![0.0; columns];
            for node in 0..4000 {
                let sample = ColumnSample::draw(None, wanted, columns, Key(0).child(node));
                let drawn = (0..columns).filter(|&column| sample.contains(column));
                assert_eq!(drawn.inspect(|&column| counts[column] += 1.0 / 4000.0).count(), wanted);
            }
            assert!(counts.iter().all(|share: &f64| (share - wanted as f64 / columns as f64).abs() < 0.03));
        }
    }
}
