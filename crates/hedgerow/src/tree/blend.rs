//! One gradient that stands in for several outputs', so that a tree of vector leaves costs no more to grow than any.
//!
//! A split's gain on a random combination of the outputs' gradients is, on average, the sum of its gains on each
//! (Iosipoi and Vakhrushev, "SketchBoost", 2022).

use crate::Result;
use crate::kernel::gradients::{Pair, weigh};
use crate::kernel::random::Key;
use crate::kernel::sum::Sum;
use crate::kernel::{TILE, Tile, vectorized};
use crate::loss::{Link, Targets};
use crate::tree::Grower;

/// For each output, the factors on its gradient and its hessian.
pub fn factors(magnitudes: &[[f64; 2]], grower: &Grower, key: Key) -> Vec<[f64; 2]> {
    // A negative factor would turn a monotone constraint round.
    let least = if grower.constraints.is_monotone() { 0.0 } else { -1.0 };
    let draws: Vec<f64> =
        (0..magnitudes.len()).map(|output| least + (1.0 - least) * key.child(output).fraction()).collect();
    let squares: f64 = draws.iter().map(|draw| draw * draw).sum();
    let typical = magnitudes.iter().map(|[gradient, _]| gradient).sum::<f64>() / magnitudes.len() as f64;
    let factor = |(draw, &[gradient, _]): (&f64, &[f64; 2])| {
        // Targets in different units have an equal say.
        let evenness = if grower.loss.link == Link::Identity && gradient > 0.0 { typical / gradient } else { 1.0 };
        [draw / squares.sqrt() * evenness, draw * draw / squares]
    };
    draws.iter().zip(magnitudes).map(factor).collect()
}

/// Blends all outputs' pairs into the first's, and returns the sums of their magnitudes.
pub fn blend(pairs: &mut [Tile<Pair>], factors: &[[f64; 2]], targets: &Targets) -> Result<[f64; 2]> {
    let (first, others) = pairs.split_at_mut(pairs.len() / factors.len());
    let tiles = first.len();
    let parts = targets.team.map(first.chunks_mut(16).enumerate(), |(part, first)| {
        let blend_tile = |(tile, blended): (usize, &mut Tile<Pair>)| {
            let (mut gradients, mut hessians) = ([0.0; TILE], [0.0; TILE]);
            let outputs = [&*blended].into_iter().chain(others[tile..].iter().step_by(tiles));
            vectorized!(_ => for (pairs, [on_gradient, on_hessian]) in outputs.zip(factors) {
                for row in 0..TILE {
                    gradients[row] += on_gradient * f64::from(pairs[row][0]);
                    hessians[row] += on_hessian * f64::from(pairs[row][1]);
                }
            });
            weigh(&mut gradients, &mut hessians, &[1.0; TILE], [1.0; 2], blended)
        };
        let mut sums = [Sum::default(); 2];
        for [gradient, hessian] in (16 * part..).zip(first).map(blend_tile) {
            sums[0] += gradient;
            sums[1] += hessian;
        }
        sums.to_vec()
    })?;
    targets.peers().add_up(2, parts).map(|sums| [sums[0].value(), sums[1].value()])
}
