//! Selects without sorting: by weight, or the highest.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{TILE, Tile, vectorized};

/// A value and its weight.
pub type Weighted = (f64, f64);

/// The least value that, with those below it, has so much weight; or the largest. There must be one.
pub fn select(mut values: &mut [Weighted], mut wanted: f64) -> f64 {
    loop {
        let weight: f64 = values.iter().map(|(_, weight)| weight).sum();
        // Where weights are even this is the place, and elsewhere it keeps clear of the ends.
        let (length, guess) = (values.len(), (wanted / weight * values.len() as f64) as usize);
        let place = guess.clamp(length / 8, length - 1 - length / 8);
        let (below, &mut (value, weight), above) = values.select_nth_unstable_by(place, |a, b| a.0.total_cmp(&b.0));
        let lower: f64 = below.iter().map(|(_, weight)| weight).sum();
        if lower >= wanted && !below.is_empty() {
            values = below;
        } else if lower + weight >= wanted || above.is_empty() {
            return value;
        } else {
            (values, wanted) = (above, wanted - lower - weight);
        }
    }
}

/// For each row of some tiles: which is the first to hold its highest value, and that value's lead over the next.
pub fn leaders(tiles: &[Tile]) -> (Tile, Tile) {
    let (mut places, mut leads) = ([0.0; TILE], [0.0; TILE]);
    vectorized!(simd => for (at, (places, leads)) in places.chunks_mut(8).zip(leads.chunks_mut(8)).enumerate() {
        let [mut highest, mut second] = [f64x8::splat(simd, f64::NEG_INFINITY); 2];
        let [mut best, mut place] = [f64x8::splat(simd, 0.0); 2];
        for tile in tiles {
            let values = f64x8::from_slice(simd, &tile[8 * at..][..8]);
            (best, place) = (values.simd_gt(highest).select(place, best), place + 1.0);
            (highest, second) = (highest.max(values), second.max(highest.min(values)));
        }
        best.store_slice(places);
        (highest - second).store_slice(leads);
    });
    (places, leads)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::testing::on_every_level;

    #[test]
    fn leaders_are_those_that_a_stable_sort_puts_first() {
        on_every_level(|rng| {
            let tiles: [Tile; 5] = std::array::from_fn(|_| std::array::from_fn(|_| rng.random_range(-4..4).into()));
            let (places, leads) = leaders(&tiles);
            for row in 0..TILE {
                let mut order = [0, 1, 2, 3, 4];
                order.sort_by(|&a, &b| tiles[b][row].total_cmp(&tiles[a][row]));
                assert_eq!((places[row], leads[row]), (order[0] as f64, tiles[order[0]][row] - tiles[order[1]][row]));
            }
        });
    }
}
